"""Whether the errors are bell-shaped."""

from linreg.diagnostics import normality
from linreg.diagnostics.checkup.diagnosis import Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import best_of, p_text, verdict_of
from linreg.model.state import State

_SKEW, _EXCESS_KURTOSIS = 0.5, 1.0


def check(state: State) -> Diagnosis:
    is_short = state.sandwich_observations <= normality.MOST_FOR_SHAPIRO
    test, p_value = best_of(state, normality.shapiro_wilk if is_short else normality.jarque_bera)
    skew, kurtosis = state.remember(normality.shape)
    evidence = (
        f"The residuals have skew {skew:.2f} and kurtosis {kurtosis:.2f}, where normal ones have 0 "
        f"and 3 ({test.name}, {p_text(p_value)})."
    )
    verdict = verdict_of(p_value, abs(skew) >= _SKEW or abs(kurtosis - 3) >= _EXCESS_KURTOSIS)
    fault = Fault.HEAVY_TAILS if kurtosis > 3 else Fault.LIGHT_TAILS
    size = max(abs(skew) / _SKEW, abs(kurtosis - 3) / _EXCESS_KURTOSIS)
    return Diagnosis(verdict, evidence, Fault.SKEW if abs(skew) >= _SKEW else fault, size)

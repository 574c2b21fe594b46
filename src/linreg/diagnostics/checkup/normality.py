"""Whether the errors are bell-shaped."""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.diagnostics import normality
from linreg.diagnostics.checkup.diagnosis import FINE, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    ALPHA,
    Examined,
    p_text,
    price,
    sentence,
    verdict_of,
)
from linreg.diagnostics.checkup.trial import Trial

# Less than these leaves a 95% prediction interval within about a point of its level on each side.
# Long tails change that level less than short ones do.
_LARGE_SKEW, _LONG_TAILS, _SHORT_TAILS = 0.5, 2.0, -1.0
# The laws that are tried: Student's with these df, and lognormals that begin so many standard
# deviations beyond the last residual.
_STUDENT_DF = np.array([[2.0], [3.0], [5.0], [10.0]])
_MARGINS = np.array([[0.005], [0.02], [0.06], [0.2], [0.6], [2.0]])
# With fewer, a fit can line up the lowest rows of normal errors, as if they were a short tail.
_ROWS_PER_COEFFICIENT = 6


def examine(trial: Trial) -> Examined:
    """The test of the residuals' shape. Its gain is that of the best skewed or long-tailed law."""
    errors = trial.residuals[trial.is_free] / trial.sigma
    if trial.sample.absorbed:  # levels of unequal size would pass for heavy tails
        errors /= np.sqrt(1 - trial.leverage[trial.is_free])
    skew, kurtosis = moments = normality.shape_of(errors)
    if math.isnan(skew) or len(errors) < 3:
        return Examined(Diagnosis(UNTESTED, "The residuals are all equal."), trial)
    if len(errors) <= normality.MOST_FOR_SHAPIRO:
        test = normality.shapiro_wilk_of(errors)
    else:
        test = normality.jarque_bera_of(moments, len(errors))
    name, p_value, count = test.name, test.p_value, len(errors)
    size = max(abs(skew) / _LARGE_SKEW, (kurtosis - 3) / _LONG_TAILS, (kurtosis - 3) / _SHORT_TAILS)
    fault, gain = Fault.HEAVY_TAILS if kurtosis > 3 else Fault.LIGHT_TAILS, 0.0
    if size >= 1 or kurtosis >= 4:  # tails that do no harm can still account for far rows
        skewed, long_tailed, is_lopsided = _other_laws(trial, skew)
        gain = count * max(skewed, long_tailed, 0)
        if abs(skew) >= _LARGE_SKEW and (skewed > long_tailed or is_lopsided):
            fault = Fault.SKEW
            if p_value >= ALPHA > (directed := _p_of_skew(skewed, count, trial.df)):
                name, p_value = "likelihood ratio for a skewed law", directed
    verdict = verdict_of(p_value, is_large=size >= 1)
    clause = (
        f"the residuals have skew {skew:.2f} and kurtosis {kurtosis:.2f}, where normal ones have 0 "
        f"and 3 ({name}, {p_text(p_value)})"
    )
    found = Diagnosis(verdict, sentence(trial, clause, verdict), fault, size)
    if verdict == FINE:
        return Examined(found, trial)
    return Examined(found._replace(gain=gain), trial, min(price(1), gain))


def _other_laws(trial: Trial, skew: float) -> tuple[float, float, bool]:
    """A row's gain under a skewed law and a long-tailed one, and whether the middle leans too."""
    resistant = trial.resistant_residuals
    leaning = _leaning_residuals(trial, resistant * math.copysign(1, skew))
    resistant, leaning = resistant[trial.is_free], leaning[trial.is_free]
    spread = np.mean(trial.residuals[trial.is_free] ** 2) / trial.sigma**2
    normal = -math.log(2 * math.pi * math.e * spread) / 2
    # Long tails give a large skew by chance, but they leave the middle of the residuals even.
    low, middle, high = np.quantile(resistant, [0.05, 0.5, 0.95])
    is_lopsided = skew * (high + low - 2 * middle) > 0.15 * abs(skew) * (high - low)
    return _lognormal(leaning) - normal, _student(resistant) - normal, bool(is_lopsided)


def _p_of_skew(gain: float, count: int, df: int) -> float:
    """The approximate p-value of a row's ``gain`` under a law that is skewed either way.

    In few rows it sees the short tail, which least squares blurs. But each coefficient can sharpen
    that tail by chance, so the ratio is shrunk, by what keeps the level in simulations.
    """
    if count < _ROWS_PER_COEFFICIENT * (count - df):
        return 1.0
    return 2 * float(special.chdtrc(1, 2 * count * max(gain, 0) * (df / count) ** 3))


def _leaning_residuals(trial: Trial, errors: Floats) -> Floats:
    """Those of a fit that leans on the lowest rows, which tell most if the right tail is long."""
    for _ in range(5):
        low, middle = np.quantile(errors, [0.1, 0.5])
        errors = errors - low
        errors = trial.reweighted(errors, (errors.clip(0) + max(middle - low, 1e-3) / 2) ** -2)
    return errors


def _lognormal(errors: Floats) -> float:
    """The mean log density of errors with a long right tail, under the best shifted lognormal."""
    if errors.std() < 1e-6:  # a fit through a few repeated rows has left nothing
        return -math.inf
    logs = np.log(errors - errors.min() + _MARGINS * errors.std())
    return float(np.max(-np.log(2 * math.pi * math.e * logs.var(axis=1)) / 2 - logs.mean(axis=1)))


def _student(errors: Floats) -> float:
    """The mean log density under the best Student's t."""
    squares, df = np.square(errors - np.median(errors)), _STUDENT_DF
    variance = np.full_like(df, max(float(np.median(squares)), 1e-3))
    for _ in range(8):
        weights = 1 / (df + squares / variance)
        variance = (weights @ squares / weights.sum(axis=1))[:, None].clip(1e-3)
    tails = (df + 1) / 2 * np.log1p(squares / (df * variance)).mean(axis=1, keepdims=True)
    return float(np.max(-special.betaln(0.5, df / 2) - np.log(df * variance) / 2 - tails))

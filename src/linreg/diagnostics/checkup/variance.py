"""Whether the scatter is the same everywhere."""

from linreg.diagnostics import suspects, variance
from linreg.diagnostics.checkup.diagnosis import ALLOWED, FINE, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    ALPHA,
    adjusted,
    best_of,
    culprits_of,
    size_of,
    verdict_of,
)
from linreg.model.state import State

_VARIANCE_SHARE = 0.02
_WIDEST_FOR_WHITE = 6


def check(state: State) -> Diagnosis:
    state = state.solved  # a column for each level of a large factor would set off false alarms
    # White's test also sees a spread that grows towards both ends.
    white = [variance.white] if state.df_model <= _WIDEST_FOR_WHITE else []
    best, p_value = best_of(state, variance.breusch_pagan, *white)
    if p_value >= ALPHA:
        return Diagnosis(FINE, f"There is no clear sign of a change ({adjusted(best, p_value)}).")
    evidence = (
        f"The predictors explain {size_of(best):.1%} of the variation in the squared residuals "
        f"({adjusted(best, p_value)})."
    )
    verdict = verdict_of(p_value, size_of(best) >= _VARIANCE_SHARE)
    culprits = () if state.absorbed else tuple(culprits_of(suspects.variance_by_term(state)))
    if state.covariance.choice.allows_unequal_variance:
        verdict = ALLOWED
    return Diagnosis(verdict, evidence, Fault.UNEQUAL_SCATTER, size_of(best), terms=culprits)

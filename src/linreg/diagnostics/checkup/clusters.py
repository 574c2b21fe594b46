"""Whether there are clusters enough for clustered errors."""

import numpy as np

from linreg.covariance.effective_clusters import held_concentrations, watched
from linreg.covariance.nested_effects import coefficients_leaning
from linreg.diagnostics.checkup.diagnosis import PROBLEM, Diagnosis, Fault
from linreg.diagnostics.checkup.sample import is_clustered
from linreg.errors import listing
from linreg.model.estimator import Capability
from linreg.model.state import State

# With fewer clusters than this, the usual errors reject a true hypothesis about twice as often as
# they should. Those that are made for few clusters hold out longer.
_FEWEST, _FEWEST_IF_CORRECTED = 15, 5
# The same for the effective number behind one coefficient, which is near the number treated.
_FEWEST_EFFECTIVE, _FEWEST_EFFECTIVE_IF_CORRECTED = 4, 2


def check(state: State) -> Diagnosis | None:
    """A problem if the fit's errors are clustered, and rest on too few clusters."""
    covariance = state.covariance
    if not is_clustered(state):
        return None
    is_corrected = covariance.choice.df_vary or covariance.choice.has_own_tests
    count = min(np.count_nonzero(np.bincount(codes)) for codes in state.rows.clusters.values())
    if state.supports(Capability.SANDWICH) and len(positions := watched(state)):
        effective = 1 / held_concentrations(state.estimator.scoring(state), positions).max(axis=0)
        fewest = _FEWEST_EFFECTIVE_IF_CORRECTED if is_corrected else _FEWEST_EFFECTIVE
        is_few = effective < min(fewest, count / 2)
        if covariance.nested is not None:
            is_alone = coefficients_leaning(state, covariance.nested)[positions]
            effective, is_few = np.where(is_alone, 1.0, effective), is_few | is_alone
        if covariance.fixed_effects is not None:  # nobody reads the errors of those
            is_few &= ~covariance.fixed_effects[positions]
        if is_few.any():
            names, least = state.design.labels()[positions[is_few]], effective[is_few].min()
            evidence = (
                f"Of {count:,} clusters, the estimate of {listing(names, 4, str)} rests in effect "
                f"on {least:.1f}, as when few are treated. Its clustered error is unreliable."
            )
            return Diagnosis(
                PROBLEM, evidence, Fault.FEW_TREATED, 1 / least, terms=tuple(names), gain=np.inf
            )
    if count < (_FEWEST_IF_CORRECTED if is_corrected else _FEWEST):
        evidence = f"With only {count} clusters, the {covariance.name} errors are unreliable."
        return Diagnosis(PROBLEM, evidence, Fault.FEW_CLUSTERS, 1 / count, gain=np.inf)
    return None

"""A sandwich for a fit whose large factors are written as terms, and absorbed."""

import numpy as np

from linreg.arrays import Mask
from linreg.covariance.cluster import CR1
from linreg.covariance.hac import NeweyWest
from linreg.covariance.heteroskedastic import Heteroskedastic
from linreg.design.precedence import NEGLIGIBLE
from linreg.model.covariance import CovarianceType
from linreg.model.written import Written


def can_stay_absorbed(choice: CovarianceType) -> bool:
    """Whether this covariance gives the absorbed fit the errors of the written-out one."""
    if isinstance(choice, NeweyWest):
        return choice.lags is not None
    return choice.is_classical or isinstance(choice, Heteroskedastic | CR1)


def fixed_effects(written: Written) -> Mask | None:
    """`Covariance.fixed_effects`, for all the coefficients."""
    within = written.within
    if not isinstance(within.covariance.choice, CR1):
        return None
    are_nested = within.absorbed_factors.nested_in([*within.rows.clusters.values()])
    is_nested = np.repeat(are_nested, within.absorbed_factors.sizes)
    found, of_slopes = np.zeros(len(written.design.columns), bool), within.covariance.fixed_effects
    for positions, weights in written.runs():
        found[positions] = abs(weights) @ is_nested > NEGLIGIBLE
        if of_slopes is not None:  # whatever has the constant has a small factor's baseline
            found[positions] |= np.abs(weights.sum(axis=1)) > NEGLIGIBLE
    found[written.slopes] = False if of_slopes is None else of_slopes
    return found

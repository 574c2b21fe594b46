"""A sandwich for a fit whose large factors are written as terms, and absorbed."""

from itertools import compress

import numpy as np

from linreg.arrays import Mask
from linreg.covariance.cluster import CR1
from linreg.covariance.driscoll_kraay import LaggedPeriods
from linreg.covariance.hac import NeweyWest
from linreg.covariance.heteroskedastic import Heteroskedastic
from linreg.design.precedence import NEGLIGIBLE
from linreg.model.aliasing import aliased_columns, is_aliased
from linreg.model.covariance import CovarianceType
from linreg.model.written import Written


def can_stay_absorbed(written: Written, choice: CovarianceType) -> bool:
    """Whether this covariance gives the absorbed fit the errors of the written-out one."""
    if isinstance(choice, NeweyWest):
        return choice.lags is not None
    if isinstance(choice, LaggedPeriods) and choice.lags is None:  # the slopes must choose them
        columns = compress(written.within.design.columns, ~is_aliased(written.within))
        return any(column.powers for column in columns)
    return choice.is_classical or isinstance(choice, Heteroskedastic | CR1)


def is_counted_alike(written: Written) -> bool:
    """False if an aliased small factor may be nested in the clusters, and count otherwise in k."""
    within = written.within
    if not isinstance(within.covariance.choice, CR1) or all(_are_nested(written)):
        return True
    return not any(within.design.columns[i].codes for i in aliased_columns(within))


def _are_nested(written: Written) -> list[bool]:
    """For each large factor, whether every level lies within one cluster."""
    within = written.within
    assert within.absorbed is not None
    assert within.absorbed.factors is not None
    return within.absorbed.factors.nested_in([*within.rows.clusters.values()])


def fixed_effects(written: Written) -> Mask | None:
    """`Covariance.fixed_effects`, for all the coefficients."""
    within = written.within
    if not isinstance(within.covariance.choice, CR1):
        return None
    assert within.absorbed is not None
    is_nested = np.repeat(_are_nested(written), np.diff(within.absorbed.starts))
    found, of_slopes = np.zeros(len(written.design.columns), bool), within.covariance.fixed_effects
    for positions, weights in written.runs():
        found[positions] = abs(weights) @ is_nested > NEGLIGIBLE
        if of_slopes is not None:  # whatever has the constant has a small factor's baseline
            found[positions] |= np.abs(weights.sum(axis=1)) > NEGLIGIBLE
    found[written.slopes] = False if of_slopes is None else of_slopes
    return found

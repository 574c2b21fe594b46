"""Student's t: ratios, p-values and intervals."""

import functools
from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level


def t_ratios(estimates: Floats, errors: Floats) -> Floats:
    """NaN for an error of zero, where the ratio would be rounding noise."""
    if np.count_nonzero(errors) < errors.size:
        errors = np.where(errors == 0, np.nan, errors)
    return estimates / errors


def two_sided(t: Floats, df: Any) -> Floats:
    """The p-value of each t statistic."""
    tails: Floats = special.stdtr(df, np.copysign(t, -1.0))
    return tails + tails


def critical_t(df: float, level: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return _critical_t(float(df), check_level(level))


@functools.lru_cache(maxsize=64)
def _critical_t(df: float, level: float) -> float:
    # From the beta distribution, since stdtrit is good to only eight digits before SciPy 1.17.
    inside, outside = (
        special.betaincinv(0.5, df / 2, level),
        special.betainccinv(df / 2, 0.5, level),
    )
    return float(np.sqrt(df * inside / outside))


def t_table(estimates: Floats, errors: Floats, df: Any, critical: Any) -> dict[str, Floats]:
    """The columns of `tidy`, for one fit or for arrays of many."""
    t, margins = t_ratios(estimates, errors), critical * errors
    return {
        "estimate": estimates,
        "se": errors,
        "t": t,
        "p_value": two_sided(t, df),
        "lower": estimates - margins,
        "upper": estimates + margins,
    }

"""Student's t: ratios, p-values and intervals."""

import functools
from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level


def t_ratios(estimates: Floats, errors: Floats) -> Floats:
    """Each estimate over its error; NaN for an error of zero, where it would be rounding noise."""
    if np.count_nonzero(errors) < errors.size:
        errors = np.where(errors == 0, np.nan, errors)
    return estimates / errors


def two_sided(t: Any, df: Any) -> Floats:
    """The p-value of each t statistic. ``df`` is one number, or broadcasts with ``t``."""
    tails: Floats = special.stdtr(df, np.copysign(t, -1.0))
    return tails + tails


def critical_t(df: Any, level: float) -> Any:
    """The half-width in standard errors of a two-sided interval, for one df or for an array."""
    level = check_level(level)
    if not isinstance(df, np.ndarray):
        return _remembered(float(df), level)
    distinct, which = np.unique(df, return_inverse=True)
    return _critical_t(distinct, level)[which].reshape(df.shape)


def t_beyond(df: float, p_value: float) -> float:
    """The |t| that has this two-sided p-value, which may be too small to take from 1."""
    return -float(special.stdtrit(df, p_value / 2))


def _critical_t(df: Any, level: float) -> Any:
    # From the beta distribution, since stdtrit is good to only eight digits before SciPy 1.17.
    df = np.where(df > 0, df, np.nan)
    inside = special.betaincinv(0.5, df / 2, level)
    return np.sqrt(df * inside / special.betainccinv(df / 2, 0.5, level))


@functools.lru_cache(maxsize=64)
def _remembered(df: float, level: float) -> float:
    return float(_critical_t(df, level))


def t_table(estimates: Floats, errors: Floats, df: Any, level: float) -> dict[str, Floats]:
    """Estimates with their errors, t tests and limits, as the columns of a table."""
    t, margins = t_ratios(estimates, errors), critical_t(df, level) * errors
    return {
        "estimate": estimates,
        "se": errors,
        "t": t,
        "p_value": two_sided(t, df),
        "lower": estimates - margins,
        "upper": estimates + margins,
    }

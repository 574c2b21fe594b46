"""Estimates, their errors, and t tests. An aliased coefficient is NaN throughout."""

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level
from linreg.inference.goodness import sigma
from linreg.state import State


def _blank_aliased(state: State, values: Floats) -> Floats:
    if aliased := state.solution.factor.aliased:
        values[list(aliased)] = np.nan
    return values


def estimates(state: State) -> Floats:
    return _blank_aliased(state, state.solution.coefficients.copy())


def standard_errors(state: State) -> Floats:
    """sigma * sqrt(diag((X'WX)^-1))."""
    return _blank_aliased(state, state.solution.unit_errors * sigma(state))


def covariance(state: State) -> Floats:
    root = state.solution.mapped[:-1, state.is_kept] * sigma(state)
    _blank_aliased(state, root)
    with np.errstate(over="ignore"):
        return root @ root.T


def t_values(state: State) -> Floats:
    if not state.residual_length:  # a perfect fit's would be rounding noise
        return np.full(len(state.design.columns), np.nan)
    return state.solution.coefficients / standard_errors(state)


def p_values(state: State) -> Floats:
    """Two-sided."""
    tails: Floats = special.stdtr(state.df_resid, -np.abs(t_values(state)))
    return tails + tails


def critical_t(df: float, level: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    # From the beta distribution, since stdtrit is good to only eight digits before SciPy 1.17.
    level = check_level(level)
    return float(
        np.sqrt(
            df * special.betaincinv(0.5, df / 2, level) / special.betainccinv(df / 2, 0.5, level)
        )
    )


def intervals(state: State, level: float) -> pd.DataFrame:
    centre = estimates(state)
    margin = critical_t(state.df_resid, level) * standard_errors(state)
    limits = {"lower": centre - margin, "upper": centre + margin}
    return pd.DataFrame(limits, index=state.design.labels())


def tidy(state: State, level: float) -> pd.DataFrame:
    table = {
        "estimate": estimates(state),
        "se": standard_errors(state),
        "t": t_values(state),
        "p_value": p_values(state),
    }
    limits = intervals(state, level)
    return pd.DataFrame({**table, "lower": limits["lower"], "upper": limits["upper"]}, limits.index)

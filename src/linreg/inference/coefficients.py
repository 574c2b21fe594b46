"""Estimates, their errors, and t tests. An aliased coefficient is NaN throughout."""

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level
from linreg.inference.axes import axes_of
from linreg.inference.goodness import sigma
from linreg.inference.level_variances import coefficient_errors
from linreg.inference.linear import covariance_of, errors_of
from linreg.state import State


def _blank_aliased(state: State, values: Floats) -> Floats:
    """Given a row for each column of the design, those of the coefficients."""
    if aliased := state.solution.factor.aliased:
        values[list(aliased)] = np.nan
    return values[: state.design.shown] if state.design.tangents else values


def estimates(state: State) -> Floats:
    return _blank_aliased(state, state.solution.coefficients.copy())


def standard_errors(state: State) -> Floats:
    """Classically, sigma * sqrt(diag((X'WX)^-1))."""
    lengths = state.solution.unit_errors
    if state.covariance.meat is None:
        return _blank_aliased(state, lengths * sigma(state))
    return _blank_aliased(state, state.remember(_robust_errors).copy())


def _robust_errors(state: State) -> Floats:
    if (axes := state.remember(axes_of)) is not None:
        return coefficient_errors(state, axes)
    return errors_of(state, _whitened(state), state.solution.unit_errors)


def _whitened(state: State) -> Floats:
    return state.solution.mapped_by(lambda rows: rows[:, state.is_kept])[:-1]


def covariance(state: State) -> Floats:
    return covariance_of(state, _blank_aliased(state, _whitened(state)))


def t_values(state: State) -> Floats:
    errors = standard_errors(state)
    if not errors.all():  # the ratio would be rounding noise
        errors[errors == 0] = np.nan
    return state.solution.coefficients[: len(errors)] / errors


def p_values(state: State) -> Floats:
    """Two-sided."""
    tails: Floats = special.stdtr(state.df_tests, -np.abs(t_values(state)))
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
    margin = critical_t(state.df_tests, level) * standard_errors(state)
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

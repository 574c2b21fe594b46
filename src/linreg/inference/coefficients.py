"""Estimates, their errors, and t tests. An aliased coefficient is NaN throughout."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.data.labels import fixed_labels
from linreg.errors import check_level
from linreg.inference.aliasing import aliased_columns, aliases
from linreg.inference.axes import axes_of
from linreg.inference.goodness import sigma
from linreg.inference.level_variances import coefficient_errors
from linreg.inference.linear import covariance_of, quiet_errors_of
from linreg.inference.reported import reported_solution
from linreg.state import State


def _blank_aliased(state: State, values: Floats) -> Floats:
    """Given a row for each column of the design, those of the coefficients."""
    if state.solution.factor.aliased:
        values[aliased_columns(state)] = np.nan
    return values[: state.design.shown] if state.design.tangents else values


def estimates(state: State) -> Floats:
    return _blank_aliased(state, reported_solution(state).coefficients.copy())


def standard_errors(state: State) -> Floats:
    """Classically, sigma * sqrt(diag((X'WX)^-1))."""
    return state.remember(_errors).copy()


def _errors(state: State) -> Floats:
    solution = reported_solution(state)
    if state.covariance.meat is None:
        errors = solution.unit_errors * sigma(state)
    elif (axes := state.remember(axes_of)) is not None:
        errors = coefficient_errors(state, axes)
        if len(moved := state.remember(aliases).moved):
            errors[moved] = quiet_errors_of(
                state, _whitened(state)[moved], solution.unit_errors[moved]
            )
    else:
        errors = quiet_errors_of(state, _whitened(state), solution.unit_errors)
    return _blank_aliased(state, errors)


def _whitened(state: State) -> Floats:
    solution = reported_solution(state)
    return solution.mapped_by(lambda rows: rows.compress(state.is_kept, axis=1))[:-1]


def covariance(state: State) -> Floats:
    return covariance_of(state, _blank_aliased(state, _whitened(state)))


def t_ratios(estimates: Floats, errors: Floats) -> Floats:
    """NaN for an error of zero, where the ratio would be rounding noise."""
    if np.count_nonzero(errors) < errors.size:
        errors = np.where(errors == 0, np.nan, errors)
    return estimates / errors


def two_sided(t: Floats, df: Any) -> Floats:
    """The p-value of each t statistic."""
    tails: Floats = special.stdtr(df, np.copysign(t, -1.0))
    return tails + tails


def t_values(state: State) -> Floats:
    errors = state.remember(_errors)
    return t_ratios(reported_solution(state).coefficients[: len(errors)], errors)


def p_values(state: State) -> Floats:
    return two_sided(t_values(state), state.df_tests)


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


def tidy(state: State, level: float, names: tuple[str, ...] | None = None) -> pd.DataFrame:
    """The table of coefficients, or its columns with these ``names``."""
    df = state.df_tests
    table = t_table(estimates(state), standard_errors(state), df, critical_t(df, level))
    names = names or tuple(table)
    values = np.array([table[name] for name in names])
    return pd.DataFrame(values.T, state.design.labels(), fixed_labels(names), copy=False)


def intervals(state: State, level: float) -> pd.DataFrame:
    return tidy(state, level, ("lower", "upper"))

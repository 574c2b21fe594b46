"""Estimates, their errors, and t tests. An aliased coefficient is NaN throughout."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import ModelError, check_level
from linreg.inference.combinations import covariance_of, df_of, quiet_errors_of, with_own_tests
from linreg.inference.level_combinations import level_errors
from linreg.model.aliasing import aliased_columns
from linreg.model.effects import weighted_effects
from linreg.model.goodness import sigma
from linreg.model.reported import reported_inverse, reported_solution
from linreg.model.state import State
from linreg.stats.student import t_ratios, t_table, two_sided


def _blank_aliased(state: State, values: Floats) -> Floats:
    """Given a row for each column of the design, those of the coefficients."""
    if state.has_aliases:
        values[aliased_columns(state)] = np.nan
    return values[: state.design.coefficient_count] if state.design.hidden_count else values


def estimates(state: State) -> Floats:
    """The coefficients, shape (p,)."""
    return _blank_aliased(state, (state.written or reported_solution(state)).coefficients.copy())


def standard_errors(state: State) -> Floats:
    """The standard errors, shape (p,): classically, sigma * sqrt(diag((X'WX)^-1))."""
    return state.remember(_errors).copy()


def _errors(state: State) -> Floats:
    if found := state.written and state.remember(_written_errors):
        return _blank_aliased(state, found[0])
    solution = reported_solution(state)
    if state.covariance.meat is None:
        errors = solution.unit_errors * sigma(state)
    else:
        errors = quiet_errors_of(state, _whitened(state), solution.unit_errors)
    return _blank_aliased(state, errors)


def _written_errors(state: State) -> tuple[Floats, Floats] | None:
    """The errors and df, each (p,), where large factors' coefficients are contrasts of effects."""
    assert state.written is not None
    if saved := state.written.saved:
        return saved.errors.copy(), saved.df
    within, slopes = state.written.within, state.written.slopes
    errors, df = np.full((2, len(state.design.columns)), np.nan)
    errors[slopes], df[slopes] = standard_errors(within), degrees_of_freedom(within)
    if state.written.are_all_nested:
        return errors, df
    whitening = reported_inverse(within).take(np.s_[:, :-1])
    for positions, weights in state.written.runs(with_levels=not state.written.is_folded):
        whitened = -weighted_effects(within, weights, whitening)
        try:
            errors[positions], df[positions] = level_errors(within, weights, whitened)
        except ModelError:  # they are out of reach this way, but not from the written-out fit
            return None
    return errors, df


def _whitened(state: State) -> Floats:
    solution = reported_solution(state)
    return solution.mapped_by(lambda rows: rows.compress(state.is_kept, axis=1))[:-1]


def covariance(state: State) -> Floats:
    """The coefficients' covariance matrix, shape (p, p)."""
    return covariance_of(state, _blank_aliased(state, _whitened(state)))


def t_values(state: State) -> Floats:
    """Each coefficient over its standard error, shape (p,)."""
    errors = state.remember(_errors)
    coefficients = (state.written or reported_solution(state)).coefficients
    return t_ratios(coefficients[: len(errors)], errors)


def degrees_of_freedom(state: State) -> Any:
    """The df of the coefficients' t: one number, or shape (p,) if they vary."""
    if not state.covariance.choice.df_vary:
        return state.df_tests
    if found := state.written and state.remember(_written_errors):
        return _blank_aliased(state, found[1].copy())
    return df_of(state, _blank_aliased(state, _whitened(state)))


def p_values(state: State) -> Floats:
    """The two-sided p-values of the coefficients, shape (p,)."""
    if state.covariance.choice.has_own_tests:
        return _table(state, None)["p_value"]
    found = two_sided(t_values(state), degrees_of_freedom(state))
    found[state.estimator.untested_columns(state)] = np.nan
    return found


def _table(state: State, level: float | None) -> dict[str, Floats]:
    df = degrees_of_freedom(state)
    table = t_table(estimates(state), standard_errors(state), df, 0.95 if level is None else level)
    if state.covariance.choice.has_own_tests:
        table = with_own_tests(state, table, _blank_aliased(state, _whitened(state)), level)
    table["p_value"][state.estimator.untested_columns(state)] = np.nan
    return table


def tidy(state: State, level: float, names: tuple[str, ...] | None = None) -> pd.DataFrame:
    """The table of coefficients, or its columns with these ``names``."""
    table = _table(state, check_level(level))
    names = names or tuple(table)
    values = np.array([table[name] for name in names])
    return pd.DataFrame(values.T, state.design.labels(), list(names), copy=False)


def intervals(state: State, level: float) -> pd.DataFrame:
    """The coefficients' confidence limits, a row each."""
    return tidy(state, level, ("lower", "upper"))

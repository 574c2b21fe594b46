"""Tests of whole terms in a fit that absorbs its large factors, without writing those out."""

import math
from collections.abc import Sequence

import numpy as np

from linreg.design.columns import Term
from linreg.design.large_factors import with_terms
from linreg.inference.coefficients import standard_errors
from linreg.inference.level_combinations import _level_meat as level_meat
from linreg.inference.wald import FTest, f_test, is_beyond_rank
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import is_aliased
from linreg.model.state import State, residuals

# With less variance than this in some direction, a meat is left to `wald_test` to judge.
_NEARLY_SINGULAR = 1e-5


def lacks_errors(state: State, columns: range) -> bool:
    """Whether the covariance is blind to one of these coefficients, and so cannot test them."""
    return bool((np.isnan(standard_errors(state)) & ~is_aliased(state))[columns].any())


def with_only(state: State, terms: Sequence[Term]) -> State:
    """The classical fit of the intercept and some of the terms."""
    return state.estimator.fit(with_terms(state.design, terms), state.rows)


def gain(small: State, large: State) -> tuple[int, float]:
    """The df and the root of the sum of squares that a fit adds to one that is nested in it."""
    if not (df := large.rank - small.rank):
        return 0, 0.0
    moves, weights = small.remember(residuals) - large.remember(residuals), large.rows.weights
    return df, row_lengths((moves if weights is None else moves * np.sqrt(weights))[None]).item()


def factor_test(state: State, term: Term) -> tuple[float, FTest] | None:
    """The root of the sum of squares of a large factor after all other terms, and its F test.

    It is None if that takes the meat among all the levels.
    """
    assert state.written is not None
    if term not in state.written.factors or not state.design.model.intercept:
        return None
    if state.kept_rows is None or not state.scale > 0:
        return None
    others = [each for each in state.design.terms if each != term]
    df, length = gain(with_only(state, others), state)
    if not state.has_sandwich:
        f = (length / state.scale) ** 2 / df if df else math.nan
    elif not df or is_beyond_rank(state, df) or lacks_errors(state, term.columns):
        f = math.nan
    else:
        return None
    return length, f_test(f, df, state.df_tests)


def sandwich_f(state: State) -> float | None:
    """Wald's F of all the predictors, or None if it takes the meat among all the levels.

    With one factor and independent rows that part of the meat is diagonal, so it is eliminated.
    The fit's distance from a constant is then the least over all constants.
    """
    within, absorbed = state.solved, state.solved.absorbed
    assert absorbed is not None
    if lacks_errors(state, range(state.design.model.intercept, len(state.design.columns))):
        return math.nan
    if len(absorbed.names) > 1 or state.covariance.choice.allows_dependence:
        return None
    meat, totals = within.remember(level_meat), absorbed.totals
    pulls = meat.across / meat.diagonal[:, None]
    variances, axes = np.linalg.eigh(meat.slopes - meat.across.T @ pulls)
    spectrum = np.append(meat.diagonal / totals, variances)
    if not spectrum.min() > _NEARLY_SINGULAR * spectrum.max():
        return None
    # The products of the indicators and the whitened columns with y, and with a constant.
    factor = within.solution.factor
    on_levels = np.column_stack([absorbed.effects.high[-1], np.ones(len(totals))]) * totals[:, None]
    on_slopes = np.outer(factor.triangle[within.is_kept, -1], [1, 0]) - pulls.T @ on_levels
    y, ones = np.vstack(
        [on_levels / np.sqrt(meat.diagonal)[:, None], (on_slopes.T @ axes / np.sqrt(variances)).T]
    ).T
    length = row_lengths((y - ones * (y @ ones) / (ones @ ones))[None]).item()
    return (length / state.scale) ** 2 / state.df_model

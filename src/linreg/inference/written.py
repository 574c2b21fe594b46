"""Tests of whole terms in a fit that absorbs its large factors, without writing those out."""

import math
from collections.abc import Sequence

import numpy as np

from linreg.design.columns import Term
from linreg.design.large_factors import keeping_terms
from linreg.inference.coefficients import standard_errors
from linreg.inference.level_combinations import level_meat
from linreg.inference.subspaces import length_beyond
from linreg.inference.wald import FTest, f_test, is_beyond_rank
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import is_aliased
from linreg.model.state import State, residuals

# With less variance than this in some direction, a meat is left to `wald_test` to judge.
_NEARLY_SINGULAR = 1e-5
# These sums are in float64, which loses this factor of its precision.
_MOST_GROWTH = 1e4


def lacks_errors(state: State, columns: range) -> bool:
    """Whether the covariance is blind to one of these coefficients, and so cannot test them."""
    return bool((np.isnan(standard_errors(state)) & ~is_aliased(state))[columns].any())


def with_only(state: State, terms: Sequence[Term]) -> State:
    """The classical fit of the intercept and some of the terms."""
    return state.estimator.fit(keeping_terms(state.design, terms), state.rows)


def gain(small: State, large: State) -> tuple[int, float]:
    """The df and the root of the sum of squares that a fit adds to one that is nested in it."""
    if not (df := large.rank - small.rank):
        return 0, 0.0
    moves = small.remember(residuals) - large.remember(residuals)
    return df, row_lengths((moves * large.rows.root_weights)[None]).item()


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
    df, length = gain(without := with_only(state, others), state)
    if not state.has_sandwich:
        f = (length / state.scale) ** 2 / df if df else math.nan
    elif not df or is_beyond_rank(state, df) or lacks_errors(state, term.columns):
        f = math.nan
    elif (distance := _in_errors(state, without)) is None:
        return None
    else:
        f = distance**2 / df
    return length, f_test(f, df, state.df_tests)


def sandwich_f(state: State) -> float | None:
    """Wald's F of all the predictors, or None if it takes the meat among all the levels."""
    if lacks_errors(state, range(state.design.model.intercept, len(state.design.columns))):
        return math.nan
    distance = _in_errors(state, None)
    return None if distance is None else distance**2 / state.df_model


def _in_errors(state: State, without: State | None) -> float | None:
    """The least distance, in standard errors, from the fit to one ``without`` its large factor.

    With None, that is to a constant. It can be had for one factor and independent rows, where the
    meat among the levels is diagonal, and so is eliminated first.
    """
    within, absorbed = state.solved, state.solved.absorbed
    assert absorbed is not None
    if len(absorbed.names) > 1 or state.covariance.choice.allows_dependence:
        return None
    meat, totals = within.remember(level_meat), absorbed.totals
    if not meat.diagonal.all():
        return None
    pulls = meat.across / meat.diagonal[:, None]
    variances, axes = np.linalg.eigh(meat.slopes - meat.across.T @ pulls)
    spectrum = np.append(meat.diagonal / totals, variances)
    factor = within.solution.factor
    if not spectrum.min() > _NEARLY_SINGULAR * spectrum.max() or factor.growth > _MOST_GROWTH:
        return None
    # The products of the indicators and of the whitened columns with a constant, the slopes and y.
    columns = [*([] if without is None else np.flatnonzero(without.is_kept[1:])), -1]
    on_levels = np.vstack([np.ones(len(totals)), absorbed.effects.high[columns]]) * totals
    on_slopes = np.vstack([np.zeros(within.rank), factor.triangle[within.is_kept].T[columns]])
    on_slopes = (on_slopes - on_levels @ pulls) @ axes / np.sqrt(variances)
    scaled = np.hstack([on_levels / np.sqrt(meat.diagonal), on_slopes])
    return length_beyond(scaled[-1], scaled[:-1]) / state.scale

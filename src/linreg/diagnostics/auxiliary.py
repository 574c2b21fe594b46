"""Auxiliary regressions: how much of the residuals, or of their squares, other columns explain.

One pass gives the Gram matrix, which nearly always suffices. If not, another gives a Householder
triangle, whose rank the solver decides as it does a fit's. Columns are scaled to a mean square near
1, so no offset or unit reaches them.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.errors import ModelError
from linreg.inference.result import HypothesisTest
from linreg.linalg.blocks import cross
from linreg.linalg.extended import Pair
from linreg.linalg.factor import ALIASED_BELOW, Factor, cholesky, from_triangle
from linreg.linalg.passes import merge_rows
from linreg.linalg.problem import Problem
from linreg.linalg.solver import PROMISE, solve
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State, residuals, weighted_residuals

# Whitened rows are only as good as the promise, so anything this small may be their rounding.
NEGLIGIBLE = 10 * PROMISE
_BLOCK_ROWS = 4000


class RowBlock(NamedTuple):
    """Some rows of a fit. Times ``roots``, each column has a mean square of 1 over the whole."""

    rows: slice | Integers
    """Where they stand among the fit's rows."""
    places: slice
    """Where they stand in the pass."""
    predictors: Floats
    """Whitened and unweighted, a row for each column that is not aliased."""
    residuals: Floats
    roots: Floats
    """The roots of the precision weights, rescaled."""
    repeats: Floats | float
    """The roots of the frequencies."""


class Explained(NamedTuple):
    """The shares of a sum of squares that some columns explain and leave, with their df."""

    share: float
    rest: float
    df: int
    df_resid: int

    def f_test(self, name: str, null: str) -> HypothesisTest:
        """F = (share / df) / (rest / residual df)."""
        df = self.df, self.df_resid
        statistic = self.share * df[1] / (self.rest * df[0]) if self.rest else math.inf
        p_value = float(special.fdtrc(*df, statistic))
        return HypothesisTest(name, null, "F", statistic, p_value, df, self.share)

    def score_test(self, name: str, null: str, observations: int) -> HypothesisTest:
        """n R², which is chi-squared in large samples."""
        statistic = observations * self.share
        p_value = float(special.chdtrc(self.df, statistic))
        return HypothesisTest(name, null, "chi-squared", statistic, p_value, self.df, self.share)

    def checked(self, name: str) -> "Explained":
        """Refuse a regression in which there is nothing to test, or nothing to test it against."""
        if not self.df:
            raise ModelError(
                f"The {name} does not apply to this model: the columns that it would add are "
                "constant, or repeat the model's own."
            )
        if self.df_resid < 1:
            raise ModelError(
                f"The {name} needs more observations: with its columns, any data would be "
                "fitted exactly."
            )
        return self


def untestable(name: str, null: str, symbol: str, reason: str) -> HypothesisTest:
    """The result where a statistic would be rounding noise."""
    return HypothesisTest(name, null, symbol, math.nan, math.nan, estimate=math.nan, note=reason)


def runs(length: int) -> Iterator[slice]:
    """Slices that cover ``length`` rows, a block at a time."""
    for start in range(0, length, _BLOCK_ROWS):
        yield slice(start, min(start + _BLOCK_ROWS, length))


def whitened_at(state: State, selection: slice | Integers) -> Floats:
    """The whitened predictors of m chosen rows, in any order: shape (r, m), and unweighted."""
    rows = state.rows
    computed = {call: values[selection] for call, values in rows.computed.items()}
    some = replace(rows, values=rows.values[:, selection], computed=computed)
    if not state.rank:
        return np.empty((0, some.length))
    return state.all_rows(state.is_kept, some)


def blocks(state: State, sequence: Integers | None = None) -> Iterator[RowBlock]:
    """The rows of a fit that has residuals; or those in ``sequence``, each counted once."""
    rows, raw = state.rows, state.remember(residuals)
    if state.estimator.has_innovations:
        raw = weighted_residuals(state) / rows.root_precision
    scale = math.sqrt(state.total_weight)
    frequency = rows.frequency if sequence is None else None
    for places in runs(rows.length if sequence is None else len(sequence)):
        chosen = places if sequence is None else sequence[places]
        errors = raw[chosen] / state.residual_length * scale
        roots = np.ones(len(errors))
        if rows.precision is not None:
            roots = np.sqrt(rows.precision[chosen] * (state.observations / state.total_weight))
        repeats = 1.0 if frequency is None else np.sqrt(frequency[chosen])
        yield RowBlock(chosen, places, whitened_at(state, chosen) * scale, errors, roots, repeats)


def factor_of(
    state: State, columns: Callable[[RowBlock], Floats], sequence: Integers | None = None
) -> Factor:
    """The factor of the ``[X y]`` that ``columns`` gives, transposed and with values of order 1.

    Frequency weights are applied here; precision weights are not.
    """

    def parts() -> Iterator[Floats]:
        return (columns(block) * block.repeats for block in blocks(state, sequence))

    gram = functools.reduce(np.add, (cross(part, part) for part in parts()))
    triangle, valid = cholesky(gram)
    with np.errstate(all="ignore"):
        if valid == len(gram):
            # Only the length matters to the estimate of the error; no rows are read.
            summed = _problem(state, triangle)._replace(length=state.observations)
            factor = from_triangle(summed, triangle, np.sqrt(gram.diagonal()), squared=True)
            if factor and factor.errors.predictors + factor.errors.residual <= PROMISE:
                return factor
        triangle = functools.reduce(merge_rows, (part.T for part in parts()), np.zeros_like(gram))
        return solve(_problem(state, triangle)).factor


def _problem(state: State, triangle: Floats) -> Problem:
    """The rows of a triangle, standing in for those that were reduced to it."""
    amplification = NEGLIGIBLE / ALIASED_BELOW
    # A column that should be zero is all rounding, so its own length is no yardstick.
    offsets = np.full(len(triangle), amplification * math.sqrt(state.observations))
    problem = Problem.of_condensed(Pair(triangle.T), state.observations, offsets)
    return problem._replace(amplification=amplification)


def explained_after(factor: Factor, first: int, observations: int) -> Explained:
    """Split what the ``first`` columns leave of y. The shares are NaN if they leave nothing."""
    kept = np.delete(np.arange(len(factor.norms) - 1), factor.aliased)
    added = kept[kept >= first]
    gained = float(np.linalg.norm(factor.triangle[added, -1]))
    left = 0.0 if factor.perfect else factor.residual
    total = math.hypot(gained, left)
    if total <= NEGLIGIBLE * factor.norms[-1]:
        total = math.nan
    return Explained(
        (gained / total) ** 2, (left / total) ** 2, len(added), observations - len(kept)
    )


def less_absorbed(
    state: State, columns: Callable[[RowBlock], Floats], sequence: Integers | None = None
) -> Callable[[RowBlock], Floats]:
    """Columns to be added to the model, less their regression on any absorbed factors."""
    if not state.absorbed:
        return columns
    within = np.hstack([columns(block) for block in blocks(state, sequence)])
    within = less_effects(state, within, sequence)
    return lambda block: within[:, block.places]


def less_effects(state: State, columns: Floats, sequence: Integers | None = None) -> Floats:
    """Unweighted ``columns`` of the rows, or of all observations in ``sequence``, less effects."""
    if sequence is None:
        return state.absorbed_factors.left_of(columns)
    means = np.array([np.bincount(sequence, each) for each in columns]) / np.bincount(sequence)
    return np.asarray(columns - means[:, sequence] + less_effects(state, means)[:, sequence])


def add_columns(
    state: State, columns: Callable[[RowBlock], Floats], sequence: Integers | None = None
) -> Explained:
    """The share of the residual sum of squares that the model would lose with more columns.

    ``columns`` gives them for a block: a row for each, unweighted, with values of order 1. Those
    that repeat the model's or one another do not count in the df. A perfect fit gives NaN.
    """
    if why_no_inference(state):
        return Explained(math.nan, math.nan, 0, state.df_resid)
    columns = less_absorbed(state, columns, sequence)

    def widened(block: RowBlock) -> Floats:
        stacked: Floats = np.vstack([block.predictors, columns(block), block.residuals])
        stacked *= block.roots
        return stacked

    free = state.df_resid + state.rank  # an estimated jump takes a df but has no column
    return explained_after(factor_of(state, widened, sequence), state.rank, free)

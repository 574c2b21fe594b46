"""The sums over a fit's rows from which the sandwich covariances are made.

A row's score is its whitened predictors times its weighted residual, in units of sigma.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross, in_order
from linreg.linalg.extended import Pair
from linreg.model.goodness import sigma
from linreg.model.level_coordinates import (
    LevelCoordinates,
    Points,
    level_coordinates,
    level_reader,
)
from linreg.model.state import State, residuals


def score_factors(state: State, block: slice, errors: Floats) -> Floats:
    """What turns a block's whitened rows into scores: its residuals, weighted and over sigma."""
    precision, unit = state.rows.precision, sigma(state)
    scaled = errors / unit if unit > 0 else errors
    return scaled if precision is None else scaled * precision[block]


def squared_points(points: Points, factors: Floats) -> Floats:
    """sum(u u') for u = factor * point, packed for `whitened_sum`. It overwrites the points."""
    rest, levels, codes, own = points
    rest *= factors
    if not levels:
        return cross(rest, rest)
    # The levels' own square is diagonal, and goes in a first row.
    own, sums = own * factors, np.zeros((1 + len(rest), levels + len(rest)))
    for total, values in zip(sums, (own, *rest), strict=True):
        total[:levels] = np.bincount(codes, own * values, levels)
    sums[1:, levels:] = cross(rest, rest)
    return sums


def whitened_sum(state: State, sums: Floats) -> Floats:
    """A sum of `squared_points` in whitened coordinates, shape (r, r)."""
    if (by_level := state.remember(level_coordinates)) is None:
        return sums
    return whitened_square(by_level, np.diag(sums[0]), sums[1:])


def whitened_square(by_level: LevelCoordinates, square: Floats, last_rows: Floats) -> Floats:
    """Whiten a symmetric matrix in level coordinates, whose rows past the levels come apart."""
    square[len(by_level.family) :], square[:, len(by_level.family) :] = last_rows, last_rows.T
    square = by_level.to_whitened(square)
    return by_level.to_whitened(square.T)


def with_intersection(ways: Sequence[Integers]) -> list[Integers]:
    """The codes of each grouping, and if there are two, then those of the cells that they make."""
    if len(ways) == 1:
        return list(ways)
    return [*ways, pd.factorize(ways[0] * (ways[1].max() + 1) + ways[1])[0]]


class _SplitTotals(NamedTuple):
    """Totals in `LevelCoordinates`. Those of the levels are a sparse matrix."""

    by_level: LevelCoordinates
    levels: Any
    rest: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.by_level.kept), self.rest.shape[1]


Totals = Floats | _SplitTotals


def cluster_totals(state: State, ways: Sequence[Integers]) -> Sequence[Totals]:
    """For each grouping, the scores' sums: a column for each code that occurs, in their order."""
    ways = list(map(without_gaps, ways))
    if (by_level := state.remember(level_coordinates)) is None:
        columns = state.fitted_factor.inverse.take((slice(None), state.whitened_and_residual))
        return _totals(state, columns, ways)
    on_levels, on_rest = (
        _level_totals(state, by_level, ways),
        _totals(state, by_level.combinations, ways),
    )
    return [_SplitTotals(by_level, *parts) for parts in zip(on_levels, on_rest, strict=True)]


def without_gaps(codes: Integers) -> Integers:
    """The codes (n,) renumbered from 0 in their order, so that each one occurs."""
    sizes = np.bincount(codes)
    return codes if np.count_nonzero(sizes) == len(sizes) else (np.cumsum(sizes > 0) - 1)[codes]


def whitened_totals(totals: Totals) -> Floats:
    """The totals of G groups as a dense array, shape (r, G)."""
    if not isinstance(totals, _SplitTotals):
        return totals
    return totals.by_level.to_whitened(np.vstack([totals.levels.toarray(), totals.rest]))


def squared_totals(totals: Totals) -> Floats:
    """sum(s s') over the groups' totals s, shape (r, r)."""
    if not isinstance(totals, _SplitTotals) or 8 * totals.shape[1] < totals.shape[0]:
        whitened = whitened_totals(totals)
        return cross(whitened, whitened)
    by_level, levels, rest = totals
    square = levels @ levels.T
    square.resize(by_level.size, by_level.size)
    last_rows = np.hstack([(levels @ rest.T).T, cross(rest, rest)])
    return whitened_square(by_level, square.toarray(), last_rows)


def _totals(state: State, columns: Pair, ways: Sequence[Integers]) -> list[Floats]:
    """The scores' sums along ``columns`` that end in the residuals', a block of rows at a time."""
    frequency = state.rows.frequency
    totals = [np.zeros((columns.high.shape[1] - 1, codes.max() + 1)) for codes in ways]

    @in_order
    def add_up(block: slice, scores: Floats) -> None:
        for codes, total in zip(ways, totals, strict=True):
            for sums, values in zip(total, scores, strict=True):
                np.add.at(sums, codes[block], values)

    def on_block(block: slice, values: Floats) -> None:
        factors = score_factors(state, block, values[-1])
        values[:-1] *= factors if frequency is None else factors * frequency[block]
        add_up(block, values[:-1])

    state.map_rows(on_block, columns)
    return totals


def _level_totals(state: State, by_level: LevelCoordinates, ways: Sequence[Integers]) -> list[Any]:
    """For each grouping, the scores' sums along a large factor's levels: sparse, (levels, G)."""
    from scipy import sparse

    everything = slice(0, state.rows.length)
    levels, own = level_reader(state, by_level, state.rows)(everything)
    own = own * score_factors(state, everything, state.remember(residuals))
    if state.rows.frequency is not None:
        own *= state.rows.frequency
    return [
        sparse.csr_array((own, (levels, codes)), (len(by_level.family), codes.max() + 1))
        for codes in ways
    ]


def summing_matrix(state: State, codes: Integers, errors: Floats | None = None) -> Any:
    """The sparse (G, n) that gives a column's total scores, for ``errors`` or the residuals."""
    rows, codes = state.rows, without_gaps(codes)
    errors = state.remember(residuals) if errors is None else errors
    factors = score_factors(state, slice(None), errors)
    factors = factors if rows.frequency is None else factors * rows.frequency
    return scipy.sparse.csr_array((factors, (codes, np.arange(rows.length))))

"""The sums over a fit's rows from which the sandwich covariances are made.

A row's score is its whitened predictors times its weighted residual, in units of sigma.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross, in_order
from linreg.model.goodness import sigma
from linreg.model.level_coordinates import level_coordinates, level_reader
from linreg.model.state import State, residuals


def score_factors(state: State, block: slice, errors: Floats) -> Floats:
    """What turns a block's whitened rows into scores: its residuals, weighted and over sigma."""
    precision, unit = state.rows.precision, sigma(state)
    scaled = errors / unit if unit > 0 else errors
    return scaled if precision is None else scaled * precision[block]


def with_intersection(ways: Sequence[Integers]) -> list[Integers]:
    """The codes of each grouping, and if there are two, then those of the cells that they make."""
    if len(ways) == 1:
        return list(ways)
    return [*ways, pd.factorize(ways[0] * (ways[1].max() + 1) + ways[1])[0]]


def cluster_totals(state: State, ways: Sequence[Integers]) -> list[Floats]:
    """For each grouping, the scores' sums, (r, G): a column for each code that occurs, in order."""
    ways = list(map(without_gaps, ways))
    counts = [int(codes.max()) + 1 for codes in ways]
    state.rows.check_room(state.rank, max(counts))
    axes = state.remember(level_coordinates)
    width = state.rank if axes is None else axes.rest.shape[1]
    totals = [np.zeros((width, count)) for count in counts]

    @in_order
    def add_up(block: slice, scores: Floats) -> None:
        for codes, total in zip(ways, totals, strict=True):
            for sums, values in zip(total, scores, strict=True):
                np.add.at(sums, codes[block], values)

    def on_block(block: slice, values: Floats) -> None:
        values[:-1] *= _counted_factors(state, block, values[-1])
        add_up(block, values[:-1])

    state.map_rows(on_block, state.whitened_and_residual if axes is None else axes.combinations)
    if axes is None:
        return totals
    levels, own = level_reader(state, axes, state.rows)(slice(0, state.rows.length))
    own *= _counted_factors(state, slice(None), state.remember(residuals))
    by_level = (
        np.bincount(levels * count + codes, own, len(axes.family) * count).reshape(-1, count)
        for codes, count in zip(ways, counts, strict=True)
    )
    return [axes.to_whitened(np.vstack(parts)) for parts in zip(by_level, totals, strict=True)]


def _counted_factors(state: State, block: slice, errors: Floats) -> Floats:
    """`score_factors` for the sum of all the observations of each row."""
    factors, frequency = score_factors(state, block, errors), state.rows.frequency
    return factors if frequency is None else factors * frequency[block]


def without_gaps(codes: Integers) -> Integers:
    """The codes (n,) renumbered from 0 in their order, so that each one occurs."""
    sizes = np.bincount(codes)
    return codes if np.count_nonzero(sizes) == len(sizes) else (np.cumsum(sizes > 0) - 1)[codes]


def squared_totals(totals: Floats) -> Floats:
    """sum(s s') over the groups' totals s, shape (r, r)."""
    return cross(totals, totals)


def summing_matrix(state: State, codes: Integers, errors: Floats | None = None) -> Any:
    """The sparse (G, n) that gives a column's total scores, for ``errors`` or the residuals."""
    rows, codes = state.rows, without_gaps(codes)
    errors = state.remember(residuals) if errors is None else errors
    factors = _counted_factors(state, slice(None), errors)
    return scipy.sparse.csr_array((factors, (codes, np.arange(rows.length))))

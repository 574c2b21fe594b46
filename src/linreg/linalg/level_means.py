"""The means of a design's other columns within each level of its largest family."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import map_items
from linreg.linalg.extended import Pair, add
from linreg.linalg.problem import Problem
from linreg.linalg.sparse import SparseColumns

# The sums of so many runs of rows are held together, for threads to share the runs.
_RUNS_AT_ONCE = 8


class LevelMeans(NamedTuple):
    """The regression of the ``rest`` of the columns on the absorbed ones."""

    rest: Integers
    family: Integers
    slopes: Floats
    """A row for each of the rest, and a column for each of the family: zero if not absorbed."""
    norms: Floats
    """The length of every column."""

    @property
    def absorbed(self) -> Integers:
        """The family's columns that are neither empty nor among the rest."""
        return np.setdiff1d(self.family[self.norms[self.family] > 0], self.rest)

    def releasing(self, levels: Integers) -> "LevelMeans":
        """The means with these absorbed columns moved among the rest."""
        rest = np.union1d(self.rest, levels)
        slopes = np.zeros((len(rest), len(self.family)))
        slopes[np.searchsorted(rest, self.rest)] = self.slopes
        slopes[:, np.searchsorted(self.family, levels)] = 0.0
        return LevelMeans(rest, self.family, slopes, self.norms)

    def extend(self, combinations: Floats) -> Floats:
        """Combinations of what is left of the rest, as combinations of all the columns."""
        whole = np.zeros((len(self.norms), combinations.shape[1]))
        whole[self.family] = 0.0 - self.slopes.T @ combinations
        whole[self.rest] = combinations
        return whole


def means_by_level(problem: Problem, columns: SparseColumns, rest: Integers) -> LevelMeans:
    """Regress the ``rest`` of the columns on the largest family, in one pass over the rows."""
    family = columns.families[0]
    reached, has_values = np.zeros(len(family), dtype=bool), np.zeros(len(rest), dtype=bool)

    def on_block(rows: slice) -> tuple[Pair, Pair, Floats]:
        block = columns.read(rows, False)
        weights = None if problem.weights is None else problem.weights[rows]
        values, levels = block.columns(rest).high, block.families[0]
        squares = np.einsum("ij,ij->i", values, values if weights is None else values * weights)
        vanished = np.flatnonzero(squares == 0)
        has_values[vanished[values[vanished].any(axis=1)]] = True
        reached[levels.codes[levels.values.high != 0]] = True
        sums = levels.sums(Pair(values), weights, False)
        return sums, levels.products(levels, weights, False), squares

    sums, own, squares = Pair(0.0), Pair(0.0), np.zeros(len(rest))
    runs = columns.runs(problem.length, len(rest))
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        some = runs[start : start + _RUNS_AT_ONCE]
        for part in map_items(on_block, some, (some[-1].stop - some[0].start) * len(rest)):
            sums, own, squares = add(sums, part[0]), add(own, part[1]), squares + part[2]
    norms = np.empty(problem.width)
    # A column whose squares underflow must not pass for an empty one.
    norms[family] = np.sqrt(np.where(reached & (own.high[0] == 0), np.nan, own.high[0]))
    norms[rest] = np.sqrt(np.where(has_values & (squares == 0), np.nan, squares))
    slopes = np.where(reached & ~np.isin(family, rest), sums.high / own.high, 0.0)
    return LevelMeans(rest, family, slopes, norms)

"""One absorbed factor in a stream: each level's means, and the rows about them, condensed.

When two parts share a level, the gap between their means is one more row about the joint mean
(Chan, Golub and LeVeque, 1983). So nothing is ever found as a difference of large sums.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.design.basis import Basis
from linreg.design.condensed import restated
from linreg.formula.model import Model
from linreg.linalg import condensing
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import Pair, add, multiply, subtract
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.problem import Problem
from linreg.linalg.solver import row_lengths
from linreg.model.absorbed import MOST_CANCELLED, Absorbed, Grouping, stored_positions
from linreg.model.transform import read_basis


class RunningLevelMeans(NamedTuple):
    """For w columns and the L levels that have occurred."""

    stored_at: tuple[int, ...]
    """Where the factor's columns are in `Rows.values`."""
    cells: pd.MultiIndex
    """Each level's codes in those."""
    totals: Floats
    counts: Floats
    """The weight and the observations of each level."""
    is_lone: Mask
    """Whether it has one row, whatever its frequency."""
    means: Pair
    """Shape (w, L)."""
    within: Pair
    """Shape (w, w), with the cross products of the rows less their levels' means."""

    @classmethod
    def of(cls, model: Model, basis: Basis, rows: Rows) -> "RunningLevelMeans":
        """Each level's means of a basis's columns, on some rows."""
        stored_at = stored_positions(model, model.absorbed[0])
        parts = [rows.values[i].astype(np.intp) for i in stored_at]
        codes = pd.factorize(parts[0])[0]
        for part in parts[1:]:
            codes = pd.factorize(codes * (part.max() + 1) + part)[0]
        a_row = np.empty(codes.max() + 1, np.intp)
        a_row[codes] = np.arange(rows.length)
        factor = AbsorbedFactors([codes], [len(a_row)], rows.weights)
        columns, means, *_ = factor.within(
            lambda block, exact: read_basis(basis, rows, block, precise=exact, new=False),
            basis.layout.width,
        )
        cells = pd.MultiIndex.from_arrays([part[a_row] for part in parts])
        counts = np.bincount(codes, rows.frequency).astype(float)
        within = _condensed(None, columns, rows.weights, rows.observations)
        return cls(stored_at, cells, factor.totals, counts, np.bincount(codes) == 1, means, within)

    def restated(self, weights: Pair) -> "RunningLevelMeans":
        """In other columns, which are these ``weights`` times the present ones."""
        means, within = restated(self.means, weights), restated(self.within, weights)
        return self._replace(means=means, within=within)

    def recoded(self, old: tuple[Variable, ...], new: tuple[Variable, ...]) -> "RunningLevelMeans":
        """With the codes that other variables give the same levels."""
        parts = []
        for k, i in enumerate(self.stored_at):
            codes = {level: code for code, level in enumerate(new[i].levels)}
            parts.append(np.array([*map(codes.get, old[i].levels)])[self.cells.get_level_values(k)])
        return self._replace(cells=pd.MultiIndex.from_arrays(parts))

    def joined(self, later: "RunningLevelMeans") -> "RunningLevelMeans":
        """The level means of both parts' rows, which have the same columns and codes."""
        places = self.cells.get_indexer(later.cells)
        is_new, at = places < 0, places[places >= 0]
        totals, counts = (
            np.append(own, other[is_new])
            for own, other in ((self.totals, later.totals), (self.counts, later.counts))
        )
        means = Pair(
            *map(np.hstack, zip(self.means, later.means.take(np.s_[:, is_new]), strict=True))
        )
        totals[at] += later.totals[~is_new]
        counts[at] += later.counts[~is_new]
        is_lone = np.append(self.is_lone, later.is_lone[is_new])
        is_lone[at] = False
        shares, earlier = later.totals[~is_new] / totals[at], self.means.take(np.s_[:, at])
        gaps = subtract(later.means.take(np.s_[:, ~is_new]), earlier)
        means.high[:, at], means.low[:, at] = add(earlier, multiply(gaps, Pair(shares)))
        both = Pair(*map(np.hstack, zip(self.within, later.within, strict=True)))
        within = _condensed(both, gaps, self.totals[at] * shares, counts.sum())
        cells = self.cells.append(later.cells[is_new]) if is_new.any() else self.cells
        return RunningLevelMeans(self.stored_at, cells, totals, counts, is_lone, means, within)

    def absorbed(self, name: str, raw_norms: Floats) -> Absorbed:
        """The transform of a fit, given the columns of its basis and its own codes."""
        cells, order = self.cells.sortlevel()
        grouping = Grouping(name, self.stored_at, len(cells), cells if cells.nlevels > 1 else None)
        return Absorbed(
            [grouping],
            self.means.take(np.s_[:, order]),
            self.totals[order],
            np.zeros((2, len(cells))),
            len(cells),
            True,
            int(np.count_nonzero(self.counts == 1)),
            raw_norms,
            bool((raw_norms > MOST_CANCELLED * row_lengths(self.within.high)).any()),
            lone=self.is_lone[order],
        )


def _condensed(earlier: Pair | None, rows: Pair, weights: Floats | None, count: float) -> Pair:
    """A square block with the cross products of ``earlier`` and of weighted ``rows``, (w, m)."""
    width, length = rows.high.shape
    for piece in even_slices(length, -(-length // condensing.LONGEST_PIECE)):
        problem = Problem.of_condensed(rows.take(np.s_[:, piece]), count, np.zeros(width))
        problem = problem._replace(weights=None if weights is None else weights[piece])
        earlier = condensing.condensed(condensing.start(earlier, 0, problem))
    assert earlier is not None
    return earlier if length else condensing.condensed(condensing.start(earlier, count))

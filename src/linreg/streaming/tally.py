"""What a fit knows of its rows besides their cross products, a piece at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.blocks import map_blocks
from linreg.data.rows import Rows
from linreg.estimation import Totals
from linreg.formula.syntax import Node
from linreg.linalg.problem import Problem
from linreg.linalg.sparse import SparseColumns
from linreg.state import CellCounts
from linreg.streaming.moments import Moments


class Tally(NamedTuple):
    totals: Totals
    lowest: Floats
    highest: Floats
    moments: Mapping[Node, Moments]
    """Over the observations, of whatever the cross products do not tell."""
    sizes: Mapping[Node, float]
    """For each atom that is computed, the typical size of what it is computed from."""
    cells: CellCounts

    def joined(self, other: "Tally") -> "Tally":
        share = other.totals.total_weight / (self.totals.total_weight + other.totals.total_weight)
        return Tally(
            Totals(*(a + b for a, b in zip(self.totals, other.totals, strict=True))),  # type: ignore[arg-type]
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
            {node: each.joined(other.moments[node]) for node, each in self.moments.items()},
            {node: size + (other.sizes[node] - size) * share for node, size in self.sizes.items()},
            {group: counts + other.cells[group] for group, counts in self.cells.items()},
        )


class Extremes:
    """Each variable's range. It is taken while a pass has the rows in the cache, if one does."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._found: list[tuple[Floats, Floats]] = []

    def _note(self, some: slice) -> None:
        values = self._rows.values[:, some]
        self._found.append((values.min(axis=1), values.max(axis=1)))

    def watching(self, problem: Problem) -> Problem:
        def block(some: slice) -> Floats:
            self._note(some)
            return problem.block(some)

        return (
            problem if isinstance(problem.block, SparseColumns) else problem._replace(block=block)
        )

    def ranges(self) -> tuple[Floats, Floats]:
        if not self._found:
            map_blocks(self._note, self._rows.length, len(self._rows.values))
        lowest, highest = zip(*self._found, strict=True)
        return np.min(lowest, axis=0), np.max(highest, axis=0)

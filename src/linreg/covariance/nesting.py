"""Which of a model's effects have all their rows in one cluster."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Integers, Mask
from linreg.design.basis import sample_of
from linreg.design.columns import Powers
from linreg.design.design import Design
from linreg.model.row_facts import ranges
from linreg.model.state import State
from linreg.terms.expressions import Frame

# Each factor of a product multiplies the number of origins to try.
_LONGEST_PRODUCT = 3


class Effects(NamedTuple):
    """An effect for each cell of some categories, however they are coded.

    Its column is the cell's indicator times ``prod((atom - origin) ** power)``. With no categories
    there is one cell, of all the rows.
    """

    categories: tuple[int, ...]
    powers: Powers = ()
    origins: tuple[float, ...] = ()

    def shape(self, design: Design) -> list[int]:
        """The number of levels of each category."""
        return [len(design.sources.categories[i].levels) for i in self.categories]


def effects_of(state: State) -> list[Effects]:
    """The `Effects` of each term. A number also counts from either end: a flag may be negated."""
    design, (lowest, highest) = state.design, state.remember(ranges)

    def origins(atom: int, count: int) -> list[float]:
        at, center = design.sources.atoms[atom].stored_at, design.sources.centers.get(atom, 0.0)
        ends = (0.0, 1.0) if at is None else (0.0, float(lowest[at]), float(highest[at]))
        return sorted({center, *ends}) if count <= _LONGEST_PRODUCT else [center]

    products = dict.fromkeys(
        (tuple(sorted(code.category for code in column.codes)), column.powers)
        for column in design.columns
    )
    levels = [Effects(categories) for categories, _ in products if categories]
    slopes = [
        Effects(categories, powers, chosen)
        for categories, powers in products
        if powers
        for chosen in itertools.product(*(origins(atom, len(powers)) for atom, _ in powers))
    ]
    return [*dict.fromkeys(levels), *slopes]


class Nesting(NamedTuple):
    """Where the rows lie on which each cell's effect is not zero."""

    has_rows: Mask
    """One for each cell. The other two have a row for each grouping and a column for each cell."""
    cluster: AnyArray
    """The code or label of the cluster of one of those rows."""
    is_shared: Mask
    """Whether another of them is in another cluster."""

    @property
    def is_nested(self) -> Mask:
        """For each cell, whether one cluster of some grouping holds all its rows."""
        return self.has_rows & ~self.is_shared.all(axis=0)

    @property
    def are_all_nested(self) -> bool:
        """Whether that is so for every cell, and in the same grouping."""
        return not self.is_shared.any(axis=1).all()

    def joined(self, other: "Nesting") -> "Nesting":
        """The nesting in two sets of rows together."""
        differ = self.has_rows & other.has_rows & (self.cluster != other.cluster)
        cluster = np.where(self.has_rows, self.cluster, other.cluster)
        is_shared = self.is_shared | other.is_shared | differ
        return Nesting(self.has_rows | other.has_rows, cluster, is_shared)


FindNesting = Callable[[Sequence[Effects]], Sequence[Nesting]]


def nesting_of(state: State, effects: Sequence[Effects], ways: Sequence[Integers]) -> list[Nesting]:
    """The `Nesting` of each of the ``effects``, given each grouping's codes, shape (n,)."""
    design, rows = state.design, state.rows
    sample, whole = (design.frame(rows, at) for at in (sample_of(rows), slice(None)))
    # For most effects, a few rows already show that they are in several clusters.
    found = (_nesting(design, each, sample, ways) for each in effects)
    return [
        nesting if nesting.is_shared.all() else _nesting(design, each, whole, ways)
        for each, nesting in zip(effects, found, strict=True)
    ]


def cells_of(design: Design, effects: Effects, frame: Frame) -> Integers:
    """The cell of each of the frame's rows."""
    cells = np.zeros(frame.length, np.intp)
    for i, levels in zip(effects.categories, effects.shape(design), strict=True):
        cells = cells * levels + design.sources.categories[i].positions(frame)
    return cells


def _nesting(design: Design, effects: Effects, frame: Frame, ways: Sequence[Integers]) -> Nesting:
    cells, count = cells_of(design, effects, frame), math.prod(effects.shape(design))
    for (atom, _), origin in zip(effects.powers, effects.origins, strict=True):
        cells[frame.column(design.sources.atoms[atom].node) == origin] = count  # a spare cell
    return nesting_in(cells, count, [codes[frame.selection] for codes in ways])


def nesting_in(cells: Integers, count: int, ways: Sequence[Integers]) -> Nesting:
    """The `Nesting` of ``count`` cells, given each row's, (n,), which is ``count`` for none."""
    cluster = np.full((len(ways), count + 1), -1)
    is_shared = np.zeros(cluster.shape, dtype=bool)
    for codes, one, shared in zip(ways, cluster, is_shared, strict=True):
        one[cells] = codes
        shared[cells[one[cells] != codes]] = True
    return Nesting(cluster[0, :-1] >= 0, cluster[:, :-1], is_shared[:, :-1])

"""How a design's columns are computed, and about which atoms' means. It depends on no values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.columns import Atom, Column
from linreg.design.hierarchy import Combination, Hierarchy, Lower
from linreg.terms.categorical import Category

# Beyond these, mapping back costs more than the precise pass that it might save, or the binomial
# coefficients are not exact.
_MOST_SUMMANDS = 256
_LARGEST_WEIGHT = 2.0**53
# A large factor's columns are handled as codes.
# With fewer columns, the matrix product on the written-out ones is as quick.
FEWEST_MEMBERS = 32


class FamilyCells(NamedTuple):
    """Columns that are one numeric product, or 1, within different cells of some categories."""

    columns: Integers
    categories: tuple[int, ...]
    members: Integers
    """For each cell, an axis for each category: its place in ``columns``, or -1 if it has none."""


class Built(NamedTuple):
    """A column that has to be computed."""

    position: int
    column: Column
    moved: frozenset[int]
    lower: list[Lower]


class Layout(NamedTuple):
    """Which columns of ``[X y]`` are stored and which are built, and whose origins may move."""

    width: int
    has_ones: bool
    runs: list[tuple[slice, slice]]
    """Consecutive columns that are just consecutive stored rows, and those rows."""
    built: list[Built]
    constant: Combination
    """The columns that sum to one, if the plain columns after them are moved."""
    fixed_origins: Floats
    """The origin of each column that is not moved, and NaN for the rest."""
    families: tuple[FamilyCells, ...] = ()
    """The built columns that belong to large factors."""

    @property
    def moved(self) -> frozenset[int]:
        """The atoms whose origin is moved in some built column."""
        return frozenset().union(*(built.moved for built in self.built))

    def placed(self, origins: Floats | float) -> Floats:
        """`Basis.origins`, (p + 1, 1): these for the columns that move, else the fixed ones."""
        return np.where(np.isnan(self.fixed_origins), origins, self.fixed_origins)[:, None]


def lay_out(
    columns: Sequence[Column],
    atoms: Sequence[Atom],
    categories: Sequence[Category],
    centers: Mapping[int, float],
    barred: frozenset[int] | None,
    absorbs: bool = False,
) -> Layout:
    """The layout that moves each origin that earlier columns, not ``barred``, make up for.

    Earlier ones only, so that aliasing and sequential sums of squares are unchanged.
    With ``barred`` None, nothing is moved and the columns are the ones that users see.
    If the model ``absorbs`` effects, those make up for any constant.
    """
    absorbs = absorbs and barred is not None
    hierarchy = Hierarchy(columns, categories, absorbs)

    def is_usable(position: int, lower: int, weight: float) -> bool:
        allowed = barred is not None and lower not in barred
        is_exact = weight.is_integer() and abs(weight) < _LARGEST_WEIGHT
        return allowed and lower < position and is_exact

    def expand(position: int, moved: frozenset[int]) -> list[Lower] | None:
        column = columns[position]
        if math.prod(power + 1 for atom, power in column.powers if atom in moved) > _MOST_SUMMANDS:
            return None
        lower = hierarchy.expand(column, moved)
        usable = lower is not None and all(is_usable(position, i, w) for i, w, _ in lower)
        return lower if usable else None

    constant = hierarchy.express((), frozenset()) or {}
    if not all(is_usable(len(columns), *summand) for summand in constant.items()):
        constant = {}
    first_movable = 0 if absorbs else max(constant, default=len(columns)) + 1
    has_ones = columns[0][1:] == Column("")[1:]
    runs: list[tuple[slice, slice]] = []
    built = []
    fixed_origins = np.full(len(columns), np.nan)
    for position in range(has_ones, len(columns)):
        column = columns[position]
        atom, power = column.powers[0] if len(column.powers) == 1 else (0, 0)
        row = atoms[atom].stored_at
        if row is not None and power == 1 and not column.codes and column.scale == 1:
            _extend(runs, position, row)
            if atom in centers or position < first_movable:
                fixed_origins[position] = centers.get(atom, 0.0)
            continue
        moved: frozenset[int] = frozenset()
        lower: list[Lower] = []
        for atom, _ in column.powers:
            if atom not in centers and (found := expand(position, moved | {atom})) is not None:
                moved, lower = moved | {atom}, found
        built.append(Built(position, column, moved, lower))
    families = () if absorbs else _families(built, categories)
    return Layout(len(columns), has_ones, runs, built, constant, fixed_origins, families)


def _extend(runs: list[tuple[slice, slice]], position: int, row: int) -> None:
    first_position, first_row = position, row
    if runs and (runs[-1][0].stop, runs[-1][1].stop) == (position, row):
        first_position, first_row = (part.start for part in runs.pop())
    runs.append((slice(first_position, position + 1), slice(first_row, row + 1)))


def _families(built: Sequence[Built], categories: Sequence[Category]) -> tuple[FamilyCells, ...]:
    """The families among the built columns that are large enough, the largest first."""
    groups: dict[tuple[Any, ...], dict[tuple[int, ...], int]] = {}
    for position, column, moved, _ in built:
        if column.codes:
            used, cell, are_indicators = zip(*sorted(column.codes), strict=True)
            if all(are_indicators):
                groups.setdefault((used, column.powers, moved), {}).setdefault(cell, position)
    found = []
    for (used, _, _), positions in groups.items():
        if len(positions) >= FEWEST_MEMBERS:
            members = np.full([len(categories[i].levels) for i in used], -1)
            members[tuple(np.transpose(list(positions)))] = np.arange(len(positions))
            found.append(FamilyCells(np.array(list(positions.values())), used, members))
    return tuple(sorted(found, key=lambda cells: -len(cells.columns)))

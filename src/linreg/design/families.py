"""Finding the columns of large factors, which are handled as codes and not written out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Integers
from linreg.design.columns import Column
from linreg.terms.categorical import Category

# With fewer columns, the matrix product on the written-out ones is as quick.
FEWEST_MEMBERS = 32


class FamilyCells(NamedTuple):
    """Columns that are one numeric product, or 1, within different cells of some categories."""

    columns: Integers
    categories: tuple[int, ...]
    members: Integers
    """For each cell, an axis for each category: its place in ``columns``, or -1 if it has none."""


def find_families(
    built: Sequence[tuple[int, Column, frozenset[int], Any]], categories: Sequence[Category]
) -> tuple[FamilyCells, ...]:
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

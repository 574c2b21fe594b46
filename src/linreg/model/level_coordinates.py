"""Whitened coordinates turned so that a row has only one for all the levels of a large factor.

A family's columns, scaled to length 1, are orthonormal already. They are the first axes, and what
is orthogonal to them gives the rest. All of it is read from the factor.

They serve what passes over the whitened rows again and again, and so cannot absorb the factor once:
reweighting, the simplex, the search for breaks, and the lagged sums that rescale HAC errors.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.design.sparse_basis import sparse_columns
from linreg.linalg.extended import Pair
from linreg.linalg.points import Points
from linreg.model.state import State

# The turn is made in float64, which loses this factor of its precision.
_MOST_GROWTH = 1e4
_PANEL = 96


class LevelCoordinates(NamedTuple):
    """Orthonormal axes: one for each column of a large factor's ``family``, then the ``rest``."""

    family: Integers
    scales: Floats
    """One over the length of each of the family's columns; zero for an aliased one."""
    rest: Floats
    """The other axes in whitened coordinates, a column each."""
    combinations: Pair
    """The combinations of ``[X y]`` that lie along those, and then the residuals'."""
    triangle: Floats
    kept: Integers
    reach: Floats
    """Where a level's column of the triangle is above the diagonal, it is ``rest @ reach``."""

    @property
    def size(self) -> int:
        return len(self.family) + int(self.rest.shape[1])

    def _panels(self) -> Iterator[tuple[slice, slice, Floats]]:
        """Runs of whitened coordinates, the levels among them, and those levels' axes there."""
        for start in range(0, len(self.kept), _PANEL):
            rows = self.kept[start : start + _PANEL]
            levels = slice(*np.searchsorted(self.family, [rows[0], rows[-1] + 1]))
            corner = self.triangle[np.ix_(rows, self.family[levels])] * self.scales[levels]
            yield slice(start, start + _PANEL), levels, corner

    def to_whitened(self, turned: Floats) -> Floats:
        """The whitened coordinates of each column."""
        whitened = np.empty((len(self.kept), turned.shape[1]))
        later = turned[len(self.family) :].copy()
        for rows, levels, corner in reversed(list(self._panels())):
            whitened[rows] = corner @ turned[levels] + self.rest[rows] @ later
            later += self.reach[:, levels] @ turned[levels]
        return whitened


def level_coordinates(state: State) -> LevelCoordinates | None:
    """The axes of the largest family, if there is one; for use with `State.remember`."""
    factor, families = state.fitted_factor, state.basis.layout.families
    is_plain = not (state.transform or state.design.model.endogenous)
    if not families or not is_plain or not factor.growth < _MOST_GROWTH:
        return None
    family, is_kept, inverse = families[0].columns, state.is_kept, factor.inverse
    kept = np.flatnonzero(is_kept)
    others = np.setdiff1d(kept, family)
    scales = np.divide(1, factor.norms[family], out=np.zeros(len(family)), where=is_kept[family])
    # The other columns' rows of the inverse are orthogonal to the family's columns of the triangle.
    rest, upper = np.linalg.qr(inverse.high[np.ix_(others, kept)].T)
    reach = upper @ (factor.triangle[:, others].T @ factor.triangle)[:, family] * scales
    padded = np.zeros((len(is_kept), len(others)))
    padded[kept] = rest
    high = np.column_stack([inverse.high @ padded, inverse.high[:, -1]])
    low = np.zeros_like(high)
    low[:, -1] = inverse.take((slice(None), -1)).low
    return LevelCoordinates(
        family, scales, np.asarray(rest, float), Pair(high, low), factor.triangle, kept, reach
    )


def level_reader(
    state: State, axes: LevelCoordinates, rows: Rows
) -> Callable[[slice], tuple[Integers, Floats]]:
    """What gives the ``codes`` and ``own`` of the `Points` in a block."""
    read = sparse_columns(state.basis, rows).read_families

    def on_block(block: slice) -> tuple[Integers, Floats]:
        family = read(block, False)[0]
        return family.codes, family.values.high * axes.scales[family.codes]

    return on_block


def all_points(state: State) -> Points:
    """All the whitened rows at once, along the `LevelCoordinates` if the fit has them."""
    rows, axes = state.rows, state.remember(level_coordinates)
    if axes is None:
        return Points(state.all_rows(state.is_kept))
    rest = state.all_rows(axes.combinations.take(np.s_[:, :-1]))
    return Points(rest, len(axes.family), *level_reader(state, axes, rows)(slice(0, rows.length)))


def weighted_points(state: State) -> Points:
    """`all_points` times the roots of their precision weights."""
    points, rows = all_points(state), state.rows
    return points if rows.precision is None else points.times(rows.root_precision)


def of_full_rank(state: State, points: Points) -> tuple[Points, Floats]:
    """The points without aliased levels' axes, and the rotation (r, r) that whitens them again."""
    if (axes := state.remember(level_coordinates)) is None:
        return points, np.eye(points.width)
    is_used = np.append(axes.scales > 0, np.ones(len(points.rest), bool))
    places = is_used[: points.levels].cumsum()
    codes = np.maximum(places - 1, 0)[points.codes]
    turn = axes.to_whitened(np.eye(axes.size)[:, is_used])
    return points._replace(levels=int(places[-1]), codes=codes), turn

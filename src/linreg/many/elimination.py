"""Cholesky's method on many small matrices at once, which lie along the last axis.

Each step is then arithmetic on long contiguous runs, where LAPACK would be called once a matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.factor import RESOLVABLE_GROWTH

_PANEL = 4


class Elimination(NamedTuple):
    """``gram = triangle.T @ diag(pivots) @ triangle``, where the triangle has a unit diagonal.

    A column of the inverse is the combination that leaves what the earlier columns do not explain,
    and the pivot is that leftover's sum of squares. So the last column is ``[-beta, 1]``.
    """

    triangle: Floats
    """Unset below the diagonal; see `upper`."""
    inverse: Floats
    pivots: Floats
    reciprocals: Floats
    """Of the pivots; zero for a column that was passed over, which then explains no later one."""
    squares: Floats
    """The diagonal of the Gram matrix."""

    def take(self, fits: Integers) -> "Elimination":
        return Elimination(*(part.take(fits, axis=-1) for part in self))

    def upper(self) -> Floats:
        """The triangle with its zeros, which the common path has no need to write."""
        return np.triu(self.triangle.transpose(2, 0, 1)).transpose(1, 2, 0)

    def inflations(self) -> Floats:
        """Each leftover's sum of squares if nothing in it cancelled, (k, fits)."""
        sums = np.empty_like(self.squares)
        for j, total in enumerate(sums):
            column = self.inverse[: j + 1, j]
            np.einsum("if,if,if->f", self.squares[: j + 1], column, column, out=total)
        return sums


def packed_rows(packed: Floats) -> list[Floats]:
    """The rows of upper triangles that are stored row after row, each from its diagonal on."""
    width, last = math.isqrt(2 * len(packed)), len(packed)
    return [packed[last - k * (k + 1) // 2 :][:k] for k in range(width, 0, -1)]


def eliminate(
    packed: Floats, skipped: Mask | None = None, out: Floats | None = None
) -> Elimination:
    """Factor Gram matrices (pairs, fits), passing over ``skipped`` columns and weak pivots.

    The triangle and its inverse go in ``out``, (2, k, k, fits), if given.
    """
    rows = packed_rows(packed)
    width, shape = len(rows), (len(rows), packed.shape[1])
    triangle, inverse = np.empty((2, width, *shape)) if out is None else out
    pivots, reciprocals, squares = np.empty((3, *shape))
    for j, row in enumerate(rows):
        squares[j] = row[0]
        if j:
            explained = triangle[j, j:]
            np.einsum("kf,kjf->jf", triangle[:j, j] * pivots[:j], triangle[:j, j:], out=explained)
            row = np.subtract(row, explained, out=explained)
        pivots[j] = row[0]
        is_usable = row[0] * RESOLVABLE_GROWTH > squares[j]
        if skipped is not None and j < len(skipped):
            is_usable &= ~skipped[j]
        np.divide(1.0, row[0], out=reciprocals[j])
        if not is_usable.all():
            reciprocals[j, ~is_usable] = 0.0
        np.multiply(row[1:], reciprocals[j], out=triangle[j, j + 1 :])
        inverse[j, :j], inverse[j, j], triangle[j, j] = 0.0, 1.0, 1.0
    for i in range(width - 2, -1, -1):
        negated = np.negative(triangle[i, i + 1 :])
        inverse[i, i + 1] = negated[0]
        # A few columns at a time, so that few of the zeros below the diagonal are multiplied.
        for start in range(i + 2, width, _PANEL):
            stop = min(start + _PANEL, width)
            own, later = negated[: stop - i - 1], inverse[i + 1 : stop, start:stop]
            np.einsum("kf,kjf->jf", own, later, out=inverse[i, start:stop])
    return Elimination(triangle, inverse, pivots, reciprocals, squares)


def times(a: Floats, b: Floats) -> Floats:
    """The product of each fit's matrices: (i, k, fits) times (k, j, fits)."""
    return np.einsum("ikf,kjf->ijf", a, b)  # type: ignore[no-any-return]


def column_sums(weights: Floats, matrices: Floats) -> Floats:
    """``weights @ matrix`` for each fit: (i, fits) times (i, j, fits)."""
    return np.einsum("if,ijf->jf", weights, matrices)  # type: ignore[no-any-return]


def row_squares(matrices: Floats, weights: Floats) -> Floats:
    """``matrix**2 @ weights`` for each fit, where the matrices are zero below the diagonal."""
    sums = np.empty((len(matrices), weights.shape[-1]))
    for i, total in enumerate(sums):
        np.einsum("jf,jf,jf->f", matrices[i, i:], matrices[i, i:], weights[i:], out=total)
    return sums


def combined(weights: Floats, block: Floats) -> Floats:
    """Each run's combinations (k, j, runs) of the columns in a block (k, runs, rows)."""
    out = np.empty((weights.shape[1], *block.shape[1:]))
    np.matmul(np.ascontiguousarray(weights.T), block.swapaxes(0, 1), out=out.swapaxes(0, 1))
    return out

"""Cholesky's method on many small matrices at once, which lie along the last axis.

Each step is then arithmetic on long contiguous runs, where LAPACK would be called once a matrix.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.linalg.extended import Pair, add, multiply
from linreg.linalg.factor import RESOLVABLE_GROWTH

_PANEL = 4


class Elimination(NamedTuple):
    """``gram = triangle.T @ diag(pivots) @ triangle``, where the triangle has a unit diagonal.

    A column of the inverse is the combination that leaves what the earlier columns do not explain,
    and the pivot is that leftover's sum of squares. So the last column is ``[-beta, 1]``.
    """

    triangle: Floats
    inverse: Floats
    pivots: Floats
    reciprocals: Floats
    """Of the pivots; zero for a column that was passed over, which then explains no later one."""
    squares: Floats
    """The diagonal of the Gram matrix."""


def pairs_in(width: int) -> int:
    """The entries in an upper triangle of this width."""
    return width * (width + 1) // 2


def packed_rows(packed: Floats, width: int) -> list[Floats]:
    """The rows of an upper triangle that is stored row after row, each from its diagonal on."""
    last = pairs_in(width)
    return [packed[last - pairs_in(k) : last - pairs_in(k - 1)] for k in range(width, 0, -1)]


def eliminate(packed: Floats, width: int, skipped: Mask | None = None) -> Elimination:
    """Factor Gram matrices (pairs, fits), passing over ``skipped`` columns and weak pivots."""
    shape = width, packed.shape[-1]
    triangle, inverse = np.empty((width, *shape)), np.empty((width, *shape))
    pivots, reciprocals, squares = np.empty((3, *shape))
    for j, row in enumerate(packed_rows(packed, width)):
        squares[j] = row[0]
        if j:
            row = row - np.einsum("kf,kjf->jf", triangle[:j, j] * pivots[:j], triangle[:j, j:])
        pivots[j] = row[0]
        is_usable = row[0] * RESOLVABLE_GROWTH > squares[j]
        if skipped is not None and j < len(skipped):
            is_usable &= ~skipped[j]
        np.divide(1.0, row[0], out=reciprocals[j])
        if not is_usable.all():
            reciprocals[j, ~is_usable] = 0.0
        np.multiply(row[1:], reciprocals[j], out=triangle[j, j + 1 :])
        triangle[j, :j] = inverse[j, :j] = 0.0
        triangle[j, j] = inverse[j, j] = 1.0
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


def column_squares(weights: Floats, matrices: Floats) -> Floats:
    """``weights @ matrix**2`` for each fit, where the matrices are upper triangles."""
    sums = np.empty_like(weights)
    for j, total in enumerate(sums):
        column = matrices[: j + 1, j]
        np.einsum("if,if,if->f", weights[: j + 1], column, column, out=total)
    return sums


def row_squares(matrices: Floats, weights: Floats) -> Floats:
    """``matrix**2 @ weights`` for each fit, where the matrices are zero below the diagonal."""
    sums = np.empty((len(matrices), weights.shape[-1]))
    for i, total in enumerate(sums):
        np.einsum("jf,jf,jf->f", matrices[i, i:], matrices[i, i:], weights[i:], out=total)
    return sums


def precise_times(a: Floats, b: Floats) -> Pair:
    """The product of each pair of upper triangles, in extended precision."""
    total = Pair(*np.zeros((2, *a.shape)))
    for k in range(len(a)):
        at = np.s_[: k + 1, k:]
        part = multiply(Pair(a[: k + 1, k, None]), Pair(b[None, k, k:]))
        total.high[at], total.low[at] = add(total.take(at), part)
    return total

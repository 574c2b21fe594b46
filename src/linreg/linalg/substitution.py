"""Triangular systems in extended precision."""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.extended import ROUNDOFF, Pair, add, power_of_two, product, product_roundoff
from linreg.linalg.factor import invert

_SLOWEST_CONVERGENCE = 1e-5


def solve_on_right(target: Pair, triangle: Pair, norms: Floats, slices: int) -> Pair:
    """``target @ inverse(triangle)`` for an upper triangle; ``norms`` are its columns' sizes."""
    by_row = power_of_two(norms)
    by_column = 1 / power_of_two(triangle.high.diagonal() * by_row)
    scaled = _times(_times(triangle, by_row[:, None]), by_column)
    return _solved(_times(target, by_column), scaled, max(slices, 1)).scaled(by_row)


def _times(matrix: Pair, scales: Floats) -> Pair:
    return Pair(matrix.high * scales, np.broadcast_to(matrix.low, matrix.high.shape) * scales)


def _solved(target: Pair, triangle: Pair, slices: int) -> Pair:
    """Iterative refinement where that is sure to converge, and else each half in turn."""
    width = len(triangle.high)
    inverse = invert(triangle.high)
    rate = 4 * ROUNDOFF * float((np.abs(inverse).sum(axis=0) @ np.abs(triangle.high)).max())
    if rate < _SLOWEST_CONVERGENCE or width == 1:
        solution = Pair(target.high @ inverse)
        for _ in range(max(round(math.log(product_roundoff(width, slices), rate)) - 1, 1)):
            solution = add(solution, Pair(_less(target, solution, triangle, slices).high @ inverse))
        return solution
    rows, left, right = slice(None), slice(width // 2), slice(width // 2, None)
    first = _solved(target.take((rows, left)), triangle.take((left, left)), slices)
    rest = _less(target.take((rows, right)), first, triangle.take((left, right)), slices)
    second = _solved(rest, triangle.take((right, right)), slices)
    return Pair(*map(np.hstack, zip(first, second, strict=True)))


def _less(target: Pair, a: Pair, b: Pair, slices: int) -> Pair:
    high, low = product(a, b, slices, np.ones(len(b.high)))
    return add(target, Pair(-high, -low))

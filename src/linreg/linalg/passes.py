"""The first pass over the rows: the Gram matrix, or a Householder triangle."""

import functools
import math

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.linalg.blocks import (
    LONGEST_SUM,
    MOST_MERGED,
    WIDEST_NARROW,
    cross,
    map_blocks,
    merge_in_levels,
    sum_blocks,
)
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.problem import Problem, Summed
from linreg.linalg.sparse import SparseColumns

_HOUSEHOLDER_PANEL = 32
# The BLAS's threads, which a wide design uses, are a third slower on pieces of `LONGEST_SUM` rows.
# So up to each number of observations it gets longer ones, whose error seldom costs a second pass.
_LONGER_SUMS = ((60_000, 1024), (250_000, 512))


def summation_error(length: int, longest: int = LONGEST_SUM) -> float:
    """The relative error allowed for in a `blocks.cross` or `blocks.sum_blocks` over so many rows.

    Errors mostly cancel, but those of a column with few distinct values share a sign, and a running
    total then loses a quarter of a roundoff for each term. The first total, which is the BLAS's,
    has at most ``longest`` terms, and each later level at most `MOST_MERGED`.
    """
    levels = math.log(max(length / longest, 1), MOST_MERGED)
    return ROUNDOFF * (8 + (min(length, longest) + levels * MOST_MERGED) / 4)


def gram_error(problem: Problem) -> float:
    """The relative error allowed for in `gram_matrix`."""
    return summation_error(problem.length, _longest_sum(problem))


def _longest_sum(problem: Problem) -> int:
    if problem.width <= WIDEST_NARROW or isinstance(problem.block, SparseColumns):
        return LONGEST_SUM
    return next((rows for most, rows in _LONGER_SUMS if problem.observations <= most), LONGEST_SUM)


def gram_matrix(problem: Problem) -> Floats:
    """The weighted cross products of ``[X y]``, (w, w)."""
    if isinstance(problem.block, SparseColumns):
        return problem.block.gram(problem.length, problem.weights, False).high  # type: ignore[no-any-return]
    known = problem.block
    if isinstance(known, Summed) and known.length == problem.length and problem.weights is None:
        return known.gram.copy()

    def cross_products(rows: slice) -> Floats:
        block = problem.weigh(problem.block(rows), rows)
        return cross(block, block, _longest_sum(problem))

    return sum_blocks(cross_products, problem.length, problem.width)


def householder_triangle(problem: Problem) -> Floats:
    """The triangle of a Householder QR of the weighted ``[X y]``, with a positive diagonal."""
    run = LONGEST_SUM * MOST_MERGED

    def triangle_from(start: int) -> Floats:
        rows = slice(start, min(start + run, problem.length))
        block = problem.weigh(problem.block(rows), rows).T
        # LAPACK's sums over rows are the BLAS's too, so it gets no more of them at once.
        pieces = (block[first : first + LONGEST_SUM] for first in range(0, len(block), LONGEST_SUM))
        return functools.reduce(merge_rows, pieces, np.zeros((problem.width, problem.width)))

    triangle = merge_in_levels(merge_rows, map(triangle_from, range(0, problem.length, run)))
    return triangle * np.copysign(1.0, triangle.diagonal())[:, None]


def merge_rows(triangle: Floats, rows: Floats) -> Floats:
    """The triangle of the rows behind ``triangle`` and these rows, which may be a triangle too."""
    merged: Floats = lapack.dtpqrt(0, min(_HOUSEHOLDER_PANEL, len(triangle)), triangle, rows)[0]
    return merged


def largest_values(problem: Problem) -> Floats:
    """The largest absolute value in each column, times the root of its weight, (w,)."""
    if isinstance(problem.block, SparseColumns):
        return problem.block.largest(problem.length, problem.weights)
    largest = map_blocks(
        lambda rows: np.abs(problem.weigh(problem.block(rows), rows)).max(axis=1),
        problem.length,
        problem.width,
    )
    return np.max(list(largest), axis=0)  # type: ignore[no-any-return]

"""The first pass over the rows: the Gram matrix, or a Householder triangle."""

import functools

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.blocks import cross, map_blocks, map_products, sum_blocks
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.problem import Problem
from linreg.linalg.sparse import SparseColumns

_HOUSEHOLDER_PANEL = 32


def summation_error(length: int) -> float:
    """The relative error allowed for in an inner product over this many rows.

    Errors mostly cancel, but those of a column with few distinct values share a sign for as
    long as the BLAS adds to one accumulator, which is a few hundred rows.
    """
    return ROUNDOFF * (min(8 + length / 4, 64.0) + float(length**0.5) / 100)


def gram_matrix(problem: Problem) -> Floats:
    """The weighted cross products of ``[X y]``."""
    if isinstance(problem.block, SparseColumns):
        return problem.block.gram(problem.length, problem.weights, False).high  # type: ignore[no-any-return]

    def cross_products(rows: slice) -> Floats:
        block = problem.weigh(problem.block(rows), rows)
        return cross(block, block)

    return sum_blocks(cross_products, problem.length, problem.width)


def householder_triangle(problem: Problem) -> Floats:
    """The triangle of a Householder QR of the weighted ``[X y]``, with a positive diagonal."""
    slices = map_products(lambda rows: rows, problem.length, problem.width)
    blocks = (problem.weigh(problem.block(rows), rows).T for rows in slices)
    triangle = functools.reduce(absorb, blocks, np.zeros((problem.width, problem.width)))
    return triangle * np.copysign(1.0, triangle.diagonal())[:, None]


def absorb(triangle: Floats, rows: Floats) -> Floats:
    """The triangle of the rows behind ``triangle`` and these rows, which may be a triangle too."""
    merged: Floats = lapack.dtpqrt(0, min(_HOUSEHOLDER_PANEL, len(triangle)), triangle, rows)[0]
    return merged


def largest_values(problem: Problem) -> Floats:
    """The largest weighted size in each column."""
    if isinstance(problem.block, SparseColumns):
        return problem.block.largest(problem.length, problem.weights)
    largest = map_blocks(
        lambda rows: np.abs(problem.weigh(problem.block(rows), rows)).max(axis=1),
        problem.length,
        problem.width,
    )
    return np.maximum.reduce(list(largest))  # type: ignore[no-any-return]

"""The small object in which every solver ends, and how it is read off a triangle."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.linalg.extended import ROUNDOFF, Pair
from linreg.linalg.passes import gram_error, summation_error
from linreg.linalg.problem import Problem

# A predictor is aliased if what the earlier ones leave of it is this small beside the values that
# cancelled. It allows for data saved with 15 digits, as spreadsheets and R save them.
ALIASED_BELOW = 2.5e-15
# A fit is perfect on a stricter test, since a wrong "yes" would discard real residuals.
PERFECT_BELOW = 2 * ROUNDOFF
# Nearly singular predictors cancel so much that anything could pass for their rounding. So a
# leftover above this share of the column's own size is always real.
LARGEST_LEFTOVER = 1e-4
# The squared growth past which a Cholesky pivot has too few digits left to use.
RESOLVABLE_GROWTH = 1e12
# The error of a sum over rows, for which `growth_of` weighs its stakes.
_USUAL_ERROR = 1e-14
# SciPy has a BLAS of its own. On wider matrices it wakes threads that fight NumPy's for the cores.
_WIDEST_FOR_SCIPY = 60
# Columns outside this range are rescaled, so that squares and products of squares stay in range.
SHORTEST, LONGEST = 1e-60, 1e60


class Errors(NamedTuple):
    """Estimates of how far a factor is from the exact one."""

    predictors: float
    """Relative error of the standard errors, apart from sigma."""
    residual: float
    """Relative error of the residual length."""
    fitted: float
    """Length of the error in the fitted values."""


class Factor(NamedTuple):
    """``[X y] = Q @ triangle``, with weights, for orthonormal Q.

    With an intercept first, the triangle's first row holds the count and the means, and the rest
    is the factor of the centred columns. ``[X y] @ inverse`` has Q in the columns of the kept
    predictors. In those of the aliased predictors and of y, which have a unit diagonal, it has what
    the kept columns before them leave over: so the last column of ``inverse`` is ``[-beta, 1]``.
    """

    triangle: Floats
    inverse: Pair
    norms: Floats
    """Length of each column."""
    magnitudes: Floats
    """Length of each column as its rounding sees it, before any shift."""
    residual: float
    growth: float
    """How much the predictors' whitening amplifies rounding: about their condition number."""
    errors: Errors
    aliased: tuple[int, ...] = ()
    perfect: bool = False
    slices: int = 0
    """The precision that products with ``inverse`` need; see `extended.product`."""


def is_in_range(norms: Floats) -> bool:
    """Whether columns of these lengths can be solved for without rescaling."""
    return len(norms) > 0 and all(SHORTEST < length < LONGEST for length in norms.tolist())


def magnitudes_of(problem: Problem, norms: Floats) -> Floats:
    """`Factor.magnitudes`, (w,), for columns of these lengths."""
    return norms * problem.amplification + problem.offsets


def rounding_limit(factor: Factor, below: float, combinations: Floats, own: Any) -> Any:
    """The most that rounding leaves of k ``own`` columns, from their absolute weights (w, k)."""
    magnitudes = factor.magnitudes
    return np.minimum(below * (magnitudes @ combinations), LARGEST_LEFTOVER * magnitudes[own])


def cholesky(gram: Floats) -> tuple[Floats, int]:
    """The upper Cholesky factor, and how many of its leading columns are valid."""
    if len(gram) > _WIDEST_FOR_SCIPY:
        with contextlib.suppress(np.linalg.LinAlgError):  # only LAPACK itself says where it failed
            return np.asarray(np.linalg.cholesky(gram).T, np.float64), len(gram)
    triangle, failed_at = lapack.dpotrf(gram.T)
    return triangle, failed_at - 1 if failed_at else len(gram)


def invert(triangle: Floats) -> Floats:
    """Invert an upper triangle, with an error that grows as a Cholesky factor's does."""
    if len(triangle) <= _WIDEST_FOR_SCIPY:
        return _invert_stably(triangle)
    half = len(triangle) // 2
    inverse = np.zeros_like(triangle)
    inverse[:half, :half] = first = invert(triangle[:half, :half])
    inverse[half:, half:] = second = invert(triangle[half:, half:])
    inverse[:half, half:] = -first @ triangle[:half, half:] @ second
    return inverse


def _invert_stably(triangle: Floats) -> Floats:
    inverse: Floats = lapack.dtrtri(triangle)[0] if triangle.size else triangle
    return inverse


def growth_of(scaled_inverse: Floats, squares: float, stakes: float) -> float:
    """Estimate the 2-norm of the inverse factor of columns of length 1, given its sum of squares.

    A squared singular value and its reciprocal sum to at least 2, which bounds the largest. That is
    too high when many are large, so power iteration caps it if the ``stakes``, by which the squared
    error is further multiplied, are high enough that it could cost a pass.
    """
    bound = squares - len(scaled_inverse) + 2
    if (bound < 1e3 and bound * stakes < 1e8) or len(scaled_inverse) < 3:
        return math.sqrt(bound)
    vector = scaled_inverse[np.einsum("ij,ij->i", scaled_inverse, scaled_inverse).argmax()]
    for _ in range(4):
        vector = scaled_inverse @ (vector / np.linalg.norm(vector)) @ scaled_inverse
    return math.sqrt(min(bound, 1.5 * float(np.linalg.norm(vector))))


def from_triangle(
    problem: Problem, triangle: Floats, norms: Floats, *, squared: bool
) -> Factor | None:
    """The factor of a Cholesky (``squared``) or Householder triangle, which it takes over.

    None if some column may depend on the others, which takes a closer look.
    """
    residual = triangle.item(-1)
    triangle[-1, -1] = 1.0
    inverse = invert(triangle) if squared else _invert_stably(triangle)
    triangle[-1, -1] = residual
    scaled = inverse * norms[:, None]
    *growths, cancelled = np.square(scaled).sum(axis=0).tolist()
    total, cancelled = sum(growths), math.sqrt(cancelled)
    magnitudes = magnitudes_of(problem, norms)
    *noise, response_noise = magnitudes.dot(np.abs(inverse)).tolist()
    limit = RESOLVABLE_GROWTH if squared else RESOLVABLE_GROWTH**2
    if not (
        total < limit
        and cancelled < residual * math.sqrt(limit)
        and max(noise, default=0) * ALIASED_BELOW < 0.5
        and response_noise * PERFECT_BELOW < 0.5 * residual
    ):
        return None
    unit = gram_error(problem) if squared else summation_error(problem.length)
    stakes = problem.length * (cancelled / residual * max(unit / _USUAL_ERROR, 1)) ** 2
    growth = growth_of(scaled[:-1, :-1], total, stakes)
    if squared:
        errors = Errors(
            unit * growth**2, unit * (cancelled / residual) ** 2, unit * growth * cancelled
        )
    else:
        errors = Errors(
            unit * growth, unit * cancelled / residual, unit * (growth * residual + cancelled)
        )
    return Factor(triangle, Pair(inverse), norms, magnitudes, residual, growth, errors)

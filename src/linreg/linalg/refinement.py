"""Further passes that make a factor more accurate, and decide the rank.

The inverse so far is a preconditioner: ``[X y] @ inverse``, formed precisely enough, is nearly
orthonormal, so its Gram matrix loses nothing, and its Cholesky factor corrects the inverse. This is
Cholesky QR, repeated (Yamamoto, Nakatsukasa, Yanagisawa and Fukaya, 2015).
"""

import math

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.blocks import cross, sum_blocks
from linreg.linalg.extended import (
    ROUNDOFF,
    Pair,
    add,
    multiply,
    product,
    product_roundoff,
    rounded_product,
)
from linreg.linalg.factor import (
    ALIASED_BELOW,
    PERFECT_BELOW,
    RESOLVABLE_GROWTH,
    Errors,
    Factor,
    cholesky,
    growth_of,
    invert,
    magnitudes_of,
    rounding_limit,
)
from linreg.linalg.passes import gram_error, summation_error
from linreg.linalg.problem import Problem
from linreg.linalg.sparse import SparseColumns
from linreg.linalg.sparse_passes import products_by_rows, whitened_products
from linreg.linalg.tiles import tiled_dot, tiled_product

_PANEL = 128


def combination_error(width: int, slices: int) -> float:
    """The relative error allowed for in a combination of the columns."""
    return product_roundoff(width, slices) * (3 + math.sqrt(width))


def gradient_error(problem: Problem, factor: Factor) -> float:
    """The error that `refine_response` leaves in the fitted values, for residuals of length 1."""
    if isinstance(problem.block, SparseColumns):  # its sums are precise
        return 4 * ROUNDOFF + combination_error(problem.length, 1) * factor.growth
    return summation_error(problem.length) * factor.growth


def from_gram(problem: Problem, gram: Floats) -> Factor:
    """The best factor that the Gram matrix alone gives, however nearly singular it is."""
    norms = np.sqrt(gram.diagonal())
    identity = np.eye(problem.width)
    unknown = Errors(math.inf, math.inf, math.inf)
    start = Factor(identity, Pair(identity), norms, magnitudes_of(problem, norms), 0, 1, unknown)
    return _correct(problem, start, gram, gram, gram_error(problem))


def refine(problem: Problem, factor: Factor, slices: int, *, polish: bool) -> Factor:
    """A more accurate factor, from one pass of Cholesky QR with ``slices`` of precision.

    ``polish`` also takes the residuals' cross products precisely. That gets all the digits of a
    coefficient that is tiny beside its standard error; the promise needs it past 1e8 observations.
    """
    unit, factor = summation_error(problem.length), factor._replace(slices=slices)
    if isinstance(problem.block, SparseColumns):
        resolution = combination_error(problem.width, 1) / unit
        products = whitened_products(problem, problem.block, factor, slices, resolution)
        return _correct(problem, factor, *products, unit, polished=True)
    whitening = factor.inverse.transposed()

    def cross_products(rows: slice) -> Floats:
        block = problem.read(rows, slices)
        if polish:
            whitened = product(whitening, block, slices, factor.norms)
            polished = _products_with(problem, whitened, whitened.take(-1), rows)
            rounded = whitened.high
        else:
            rounded = rounded_product(whitening, block, slices, factor.norms)
        weighted = problem.weigh(rounded, rows)
        gram = cross(weighted, weighted)
        if polish:
            gram[-1] = gram[:, -1] = polished
        return np.stack([gram, cross(weighted, problem.weigh(block.high, rows))])

    gram, with_columns = sum_blocks(cross_products, problem.length, problem.width, slices)
    return _correct(problem, factor, gram, with_columns, unit, polished=polish)


def _products_with(problem: Problem, block: Pair, residuals: Pair, rows: slice) -> Floats:
    """The weighted products of each of the block's columns with the residuals, taken precisely."""
    weights = np.ones(len(residuals.high)) if problem.weights is None else problem.weights[rows]
    weighted = residuals if problem.weights is None else multiply(residuals, Pair(weights))
    return rounded_product(block, weighted.take((slice(None), None)), 2, np.sqrt(weights))[:, 0]


def refine_response(
    problem: Problem, factor: Factor, slices: int, *, polish: bool = False
) -> Factor:
    """One step of iterative refinement: a cheaper pass for when only y is in doubt.

    It takes over the factor, since a copy of a wide design's is large.
    ``polish`` means what it does to `refine`.
    """
    combination = factor.inverse.take((slice(None), slice(-1, None))).transposed()

    def cross_products(rows: slice) -> Floats:
        block = problem.read(rows, slices)
        if polish:
            precise = product(combination, block, slices, factor.norms).take(0)
            residuals = precise.high
        else:
            residuals = rounded_product(combination, block, slices, factor.norms)[0]
        weighted = residuals if problem.weights is None else residuals * problem.weights[rows]
        if polish:
            gradient = _products_with(problem, block, precise, rows)
        else:
            gradient = cross(block.high, weighted[None])
        return np.append(gradient, cross(residuals[None], weighted[None]))

    if isinstance(problem.block, SparseColumns):
        square, gradient = products_by_rows(problem, problem.block, factor, [-1], slices)
        sums = np.append(gradient.high, square)
    else:
        sums = sum_blocks(cross_products, problem.length, problem.width, slices)
    whitening = factor.inverse.high
    explained = sums[:-1] @ whitening
    explained[[*factor.aliased, -1]] = 0
    before, moved = math.sqrt(sums[-1]), float(np.linalg.norm(explained))
    high, low = factor.inverse
    # By columns, so that the pages of all but the last are never touched.
    low = low if np.ndim(low) else np.zeros(high.shape, order="F")
    high[:, -1], low[:, -1] = add(Pair(high[:, -1], low[:, -1]), Pair(-(whitening @ explained)))
    factor = factor._replace(inverse=Pair(high, low), slices=slices)
    left = 4 * ROUNDOFF * factor.growth if polish else gradient_error(problem, factor)
    error = left * before + factor.errors.predictors * moved
    square_error = 2 * max(error, summation_error(problem.length) * before) * before
    return _with_residual(factor, before**2 - moved**2, square_error, error)


def _with_residual(factor: Factor, square: float, square_error: float, error: float) -> Factor:
    """Record the residual, given its square and the errors made in summing over rows."""
    combination = np.abs(factor.inverse.high[:, -1])
    cancelled = float(np.linalg.norm(factor.norms * combination))
    unit = combination_error(len(combination), factor.slices)
    residual = math.sqrt(max(square, 0.0))
    at_most = math.sqrt(residual**2 + square_error) + unit * cancelled
    perfect = bool(at_most <= rounding_limit(factor, PERFECT_BELOW, combination, -1))
    errors = factor.errors._replace(
        residual=0.0 if perfect else at_most / residual - 1 if residual else math.inf,
        fitted=error + unit * (cancelled + factor.growth * residual),
    )
    factor.triangle[-1, -1] = residual
    return factor._replace(residual=residual, perfect=perfect, errors=errors)


def _separate(factor: Factor, gram: Floats, lengths: Floats) -> tuple[Integers, Floats, set[int]]:
    """Keep predictors from left to right, setting aside each that the earlier ones explain.

    It gives the kept columns, the inverse of their triangle, and the columns known to be aliased.
    """
    aliased = set(factor.aliased)
    kept = np.setdiff1d(np.flatnonzero(lengths[:-1]), factor.aliased)
    kept = kept[_has_pivot(gram[np.ix_(kept, kept)])]
    while len(kept):
        triangle, valid = cholesky(gram[np.ix_(kept, kept)])
        leading = kept[:valid]
        inverse = invert(triangle[:valid, :valid])
        del triangle
        unresolved = ~(np.square(inverse * lengths[leading, None]).sum(axis=0) < RESOLVABLE_GROWTH)
        first = np.append(unresolved | _is_rounding(factor, leading, inverse), True).argmax()
        if first == len(kept):
            return kept, inverse, aliased
        if first < valid and not unresolved[first]:
            aliased.add(int(kept[first]))
        kept = np.delete(kept, first)
    return kept, np.empty((0, 0)), aliased


def _is_rounding(factor: Factor, columns: Integers, inverse: Floats) -> Mask:
    """Which of the columns the earlier ones explain, given the inverse of their triangle."""
    combinations = tiled_dot(factor.inverse.high[:, columns], inverse)
    np.abs(combinations, out=combinations)
    leftovers = 1 / combinations[columns, np.arange(len(columns))]
    combinations *= leftovers
    return np.asarray(leftovers <= rounding_limit(factor, ALIASED_BELOW, combinations, columns))


def _has_pivot(gram: Floats) -> Mask:
    """One Cholesky sweep that skips the plainly dependent columns, where LAPACK would stop."""
    rows, count = np.zeros_like(gram), 0
    found = np.zeros(len(gram), dtype=bool)
    for start in range(0, len(gram), _PANEL):
        panel, done = slice(start, start + _PANEL), count
        left = gram[panel, start:] - rows[:done, panel].T @ rows[:done, start:]
        for j in range(start, start + len(left)):
            row = left[j - start, j - start :] - rows[done:count, j] @ rows[done:count, j:]
            # A pivot's rounding grows with the number of columns that cancel in it.
            if row[0] * RESOLVABLE_GROWTH > gram[j, j] * (1 + start):
                rows[count, j:], found[j] = row / math.sqrt(row[0]), True
                count += 1
    return found


def _correct(
    problem: Problem,
    factor: Factor,
    gram: Floats,
    with_columns: Floats,
    unit: float,
    *,
    polished: bool = False,
) -> Factor:
    """Improve a factor from the products of ``[X y] @ inverse`` with itself and with ``[X y]``.

    ``unit`` is the relative error of those products.
    """
    width = problem.width
    lengths = np.sqrt(gram.diagonal())
    kept, on_kept, aliased = _separate(factor, gram, lengths)
    aside = np.setdiff1d(np.arange(width), kept)

    # A column set aside is regressed on the kept columns to its left.
    explained = (on_kept.T @ gram[np.ix_(kept, aside)]) * (kept[:, None] < aside)
    step_growth = _growth(problem, on_kept * lengths[kept, None])
    step = np.zeros((width, width))
    step[np.ix_(kept, kept)], step[np.ix_(kept, aside)] = on_kept, -(on_kept @ explained)
    del on_kept
    squares = lengths[aside] ** 2 - np.square(explained).sum(axis=0)
    cancelled = np.hypot(np.linalg.norm(step[:, aside].T * lengths, axis=1), lengths[aside])
    inverse = _apply_step(factor, step, aside, lengths)

    combinations = np.abs(inverse.high[:, aside])
    at_most = np.sqrt(np.maximum(squares, 0) + unit * cancelled**2)
    at_most += combination_error(width, factor.slices) * (factor.norms @ combinations)
    limits = rounding_limit(factor, ALIASED_BELOW, combinations, aside)
    aliased.update(aside[at_most <= limits].tolist())
    aliased.discard(width - 1)
    settled = len(aliased) == len(aside) - 1
    for column in aliased:
        # Later columns may have leant on this one before it was known to be aliased.
        if inverse.high[column, column + 1 :].any():
            inverse.high[column, column + 1 :] = inverse.low[column, column + 1 :] = 0
            settled = False

    step[:, aside] = 0
    triangle = tiled_dot(step.T, with_columns)
    del step
    triangle[np.tri(width, k=-1, dtype=bool)] = 0
    triangle[kept, kept] = 1 / inverse.high[kept, kept]
    growth = _growth(problem, inverse.high[np.ix_(kept, kept)] * factor.norms[kept, None])
    error = unit * step_growth**2 + combination_error(width, factor.slices) * growth
    factor = factor._replace(
        triangle=triangle,
        inverse=inverse,
        growth=growth if settled else max(growth, ROUNDOFF**-0.5),
        errors=factor.errors._replace(predictors=error if settled else math.inf),
        aliased=tuple(sorted(aliased)),
    )
    fitted = unit * step_growth * cancelled[-1]
    if polished:  # what is left is the sum over blocks, and the error of the step itself
        moved = float(np.linalg.norm(explained[:, -1]))
        fitted = min(
            fitted, step_growth * (4 * ROUNDOFF * cancelled[-1] + unit * step_growth * moved)
        )
    return _with_residual(factor, squares[-1], unit * cancelled[-1] ** 2, fitted)


def _apply_step(factor: Factor, step: Floats, aside: Integers, lengths: Floats) -> Pair:
    """Combine the kept columns of the inverse by ``step``, and add them to those set ``aside``."""
    high, low = tiled_product(factor.inverse, Pair(step), factor.slices, 1 / lengths)
    low = low if np.ndim(low) else np.zeros(high.shape)
    own = slice(None), aside
    high[own], low[own] = add(factor.inverse.take(own), Pair(high[own], low[own]))
    return Pair(high, low)


def _growth(problem: Problem, scaled_inverse: Floats) -> float:
    return growth_of(scaled_inverse, float(np.square(scaled_inverse).sum()), problem.length)

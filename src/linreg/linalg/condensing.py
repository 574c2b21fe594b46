"""Any number of rows, seen once, as a few that have their cross products.

A plain sum of cross products loses the square of the condition number, and by then the rows are
gone. So each piece is first multiplied by the inverse factor of the rows before it, as precisely as
that takes. While the sum stays well conditioned, its error is small in every direction, and more
rows can only make it smaller. Once it does not, the rows so far are condensed and the run starts
again from them.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import combine, cross, map_products, sum_blocks
from linreg.linalg.extended import (
    FULL_SLICES,
    ROUNDOFF,
    Pair,
    add,
    exact_sum,
    multiply,
    power_of_two,
    product,
    product_roundoff,
    rounded_product,
)
from linreg.linalg.factor import Errors, Factor, cholesky, growth_of, invert, is_in_range
from linreg.linalg.passes import largest_values, summation_error
from linreg.linalg.problem import Problem
from linreg.linalg.refinement import combination_error
from linreg.linalg.solver import PROMISE, Solution, check_range, is_within, slices_for
from linreg.linalg.sparse import SparseColumns

LONGEST_PIECE = 2**18
"""Rounding errors may add up within a piece, so a longer one would need more precision."""
# What is left of a column below this share of it counts as aliased, and need not be resolved.
RIDGE = 1e-17
_LEAST_EIGENVALUE = 1 / 8
_LEAST_FREE_SHARE = 0.4
# Any value that later turns up in a column of zeros then shows in its square.
_SCALE_OF_ZEROS = 2.0**500
# In place of a number of slices: transform the precise cross products of a large factor's codes,
# and not the rows. That is far quicker, but squares the growth.
_FROM_CODES = -1
_SLOWEST_CONVERGENCE = 1e-5
_GOLDEN = (math.sqrt(5) - 1) / 2

Watcher = Callable[[slice, Floats, float], None]
"""Is shown some rows' unweighted block in a run's terms, and a factor that it was multiplied by."""


class Run(NamedTuple):
    """The cross products of ``[X y] * scales @ inverse`` over the rows so far."""

    scales: Floats
    inverse: Pair
    triangle: Floats
    """The factor of the earlier rows, which ``inverse`` nearly inverts."""
    gram: Pair
    root: Floats
    """The Cholesky factor of ``gram``, shifted so that it is never singular."""
    norms: Floats
    """Of the scaled columns."""
    growth: float
    observations: float

    @property
    def shape(self) -> Floats:
        """A rough `condensed`, which costs far less."""
        return (self.root @ self.triangle / self.scales).T


def start(
    earlier: Pair | None, observations: float, problem: Problem | None = None, turn: int = 0
) -> Run:
    """A run of ``earlier`` rows (w, k), which stand for ``observations``, and of a problem's."""
    largest = np.maximum(
        0.0 if earlier is None else np.abs(earlier.high).max(axis=1),
        0.0 if problem is None else largest_values(problem),
    )
    check_range(largest)
    scales = np.where(largest, 1 / power_of_two(largest), _SCALE_OF_ZEROS)
    eye = np.eye(len(scales))
    run = Run(scales, Pair(eye), eye, Pair(0.0), eye, np.sign(largest), 1.0, observations)
    count = 0 if problem is None else problem.observations
    is_first = True
    while True:
        slices = _slices(run, problem)
        gram = Pair(0.0) if earlier is None else _precise_gram(run, earlier, None, max(slices, 0))
        if problem is not None:
            gram = add(gram, _gram(run, problem, slices, turn))
        run, is_sound = _assessed(run, gram)
        if is_sound and _slices(run, problem) <= slices:
            return run._replace(observations=observations + count)
        if not is_sound:
            run = _stepped(run, max(slices, 0) + 1, sparingly=is_first)
            is_first = False


def _stepped(run: Run, slices: int, *, sparingly: bool) -> Run:
    """A step of shifted Cholesky QR, which gains six digits.

    Often only y depends much on the columns before it, and the others cost less if left alone.
    """
    triangle = run.root
    step, sizes = invert(triangle), 1 / np.abs(triangle).max(axis=0)
    is_free = np.square(triangle.diagonal()) > _LEAST_FREE_SHARE * np.square(triangle).sum(axis=0)
    if sparingly and 0 < 3 * np.count_nonzero(~is_free) <= len(step):
        step = np.where(is_free, np.eye(len(step)), step)
        triangle = invert(step)
    inverse = product(run.inverse, Pair(step), slices, sizes)
    return run._replace(inverse=inverse, triangle=triangle @ run.triangle)


def extended(run: Run, problem: Problem, turn: int, watch: Watcher | None = None) -> Run | None:
    """The run with a problem's rows too, or None if they are too unlike those before them.

    ``watch`` sees the blocks while they are in the cache, where they are written out at all.
    """
    slices = _FROM_CODES - 1
    longer = run
    while (needed := _slices(longer, problem)) > slices:
        slices = needed
        gram = add(run.gram, _gram(run, problem, slices, turn, watch))
        if not gram.high.trace() < 1e100 or gram.high.diagonal()[run.norms == 0].any():
            return None
        longer, is_sound = _assessed(run, gram)
        if not is_sound:
            return None
    return longer._replace(observations=run.observations + problem.observations)


def condensed(run: Run) -> Pair:
    """A block (w, w) whose cross products are those of all the run's rows."""
    slices = slices_for(len(run.norms), run.growth * 1e6)
    rows = solve_on_right(_square_root(run.gram), run.inverse, run.norms, slices)
    return rows.scaled(1 / run.scales).transposed()


def _square_root(gram: Pair) -> Pair:
    """A matrix with these cross products, which may be too singular for a Cholesky factor."""
    lengths = np.sqrt(gram.high.diagonal())
    scales = power_of_two(lengths)
    high, low = (part / scales / scales[:, None] for part in gram)
    squares, vectors = np.linalg.eigh(high)
    roots = np.sqrt(squares.clip(0))
    root = roots[:, None] * vectors.T
    # A step of Newton's method. The directions that it leaves out are those below the ridge.
    square = product(Pair(root.T), Pair(root), 1, np.ones(len(root)))
    error = vectors.T @ ((high - square.high) + (low - square.low)) @ vectors
    sums = roots + roots[:, None]
    step = np.where(sums > 0.01, error / sums.clip(0.01), 0.0) @ vectors.T
    return exact_sum(root, step).scaled(scales * (lengths > 0))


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


def with_inherited_errors(solution: Solution, source: Factor, observations: int) -> Solution | None:
    """A solution on rows condensed from a factor, or None if that one's errors spoil it."""
    factor, (predictors, residual, fitted) = solution.factor, source.errors
    unexplained = math.sqrt(abs(factor.residual - source.residual)) * math.sqrt(2 * factor.residual)
    inherited = (predictors, residual, fitted + predictors * unexplained)
    errors = Errors(*map(max, factor.errors, inherited))
    solution = solution._replace(factor=factor._replace(errors=errors))
    sigma = factor.residual / math.sqrt(observations)
    return solution if factor.perfect or is_within(solution, PROMISE, sigma) else None


def _gram(run: Run, problem: Problem, slices: int, turn: int, watch: Watcher | None = None) -> Pair:
    length, width = problem.length, problem.width
    if slices == _FROM_CODES and isinstance(problem.block, SparseColumns):
        inverse, sizes = run.inverse.transposed().scaled(run.scales), run.norms / run.scales
        return problem.block.combined_gram(inverse, sizes, length, problem.weights)
    if summation_error(length) * math.sqrt(problem.observations) > PROMISE / 16:  # by large freq
        gram = Pair(0.0)
        for rows in map_products(lambda rows: rows, length, width, slices + 1):
            weights = None if problem.weights is None else problem.weights[rows]
            gram = add(gram, _precise_gram(run, problem.precise_block(rows), weights, slices))
        return gram
    # Another factor on each turn makes other rounding errors, even where the rows are the same.
    dither = 1 + turn * _GOLDEN % 1
    inverse = multiply(run.inverse, Pair(dither)).transposed().scaled(run.scales)
    sizes = run.norms / run.scales
    is_mixed = (run.inverse.high != np.eye(width)).any(axis=0) | (run.norms == 0)
    is_sparing = not slices and 3 * np.count_nonzero(is_mixed) <= width
    scales = np.where(is_mixed, 0.0, run.scales * dither)[:, None]

    def cross_products(rows: slice) -> Floats:
        if is_sparing:
            block = problem.block(rows)
            mixed = combine(inverse.high[is_mixed], block) if is_mixed.any() else 0.0
            block *= scales
            block[is_mixed] = mixed
        else:
            block = rounded_product(inverse, problem.read(rows, slices), slices, sizes)
        if watch:
            watch(rows, block, dither)
        problem.weigh(block, rows)
        return cross(block, block)

    return Pair(sum_blocks(cross_products, length, width, slices) / dither**2)


def _precise_gram(run: Run, block: Pair, weights: Floats | None, slices: int) -> Pair:
    inverse = run.inverse.transposed().scaled(run.scales)
    transformed = product(inverse, block, min(slices + 1, FULL_SLICES), run.norms / run.scales)
    if weights is None:
        return product(transformed, transformed.transposed(), 1, np.ones(block.high.shape[1]))
    weighted = multiply(transformed, Pair(weights))
    return product(transformed, weighted.transposed(), 1, np.sqrt(weights))


def _assessed(run: Run, gram: Pair) -> tuple[Run, bool]:
    """The run with these cross products, and whether they lose no digits."""
    squares = gram.high.diagonal()
    norms = np.sqrt(np.einsum("ij,ij->j", gram.high @ run.triangle, run.triangle).clip(0))
    scaled = run.inverse.high * norms[:, None]
    ridge = scaled * RIDGE
    regular = gram.high + ridge.T @ ridge + np.diag(norms == 0)
    is_sound = cholesky(regular - np.diag(squares * _LEAST_EIGENVALUE))[1] == len(norms)
    # The shift outweighs the rounding, so there is a triangle even if the matrix is singular.
    shift = 2 * len(norms) * summation_error(LONGEST_PIECE)
    triangle = cholesky(regular + np.diag(regular.diagonal() * shift))[0]
    scaled = scaled @ invert(triangle)
    total = float(np.square(scaled).sum()) + np.count_nonzero(norms == 0)
    growth = growth_of(scaled, max(total, len(norms)), LONGEST_PIECE)
    return run._replace(gram=gram, root=triangle, norms=norms, growth=growth), is_sound


def _slices(run: Run, problem: Problem | None) -> int:
    """Errors of products add up over one piece. Only those of the rows' own rounding go on."""
    added = 0 if problem is None else problem.observations
    is_coded = problem and isinstance(problem.block, SparseColumns)
    if problem and is_coded and is_in_range(1 / run.scales[run.norms > 0]):  # squared unscaled
        error = combination_error(max(problem.length, problem.width), 1) * run.growth**2
        if error * math.sqrt(added + run.observations) <= PROMISE:
            return _FROM_CODES
    count = math.sqrt(added) + math.sqrt(run.observations) / 32
    return slices_for(len(run.norms), run.growth * count)

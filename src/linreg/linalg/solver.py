"""Choose the cheapest route that keeps the accuracy promise."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import ModelError
from linreg.linalg.absorption import absorbed_factor, is_worth_absorbing
from linreg.linalg.extended import FULL_SLICES, power_of_two
from linreg.linalg.factor import LONGEST, SHORTEST, Factor, cholesky, from_triangle, is_in_range
from linreg.linalg.passes import gram_matrix, householder_triangle, largest_values, summation_error
from linreg.linalg.problem import Problem, Rebase
from linreg.linalg.refinement import (
    combination_error,
    from_gram,
    gradient_error,
    refine,
    refine_response,
)
from linreg.linalg.sparse import SparseColumns

SOLVERS = ("auto", "qr", "normal")
PROMISE = 1e-10
# Up to this size a precise pass costs about a millisecond, so it is run unless each coefficient
# has a digit more than promised, and ten of its own however small it is beside its error.
_SMALL_CELLS = 5000
_SMALL_TOLERANCE = 1e-11
_WIDEST_FOR_SVD = 200
# From this width, it pays to find out which entries of the map are those of the identity.
_WIDE = 64
# Two or three nearly always do. A smooth basis that is singular to rounding can take twenty.
_MOST_PASSES = 40
SMALLEST_VALUE, LARGEST_VALUE = 1e-250, 1e250


class OutOfRangeError(ModelError):
    """The column whose position is ``args[0]`` is too large or too small for float64."""


class Solution(NamedTuple):
    """A factor, and the coefficients that it gives for the reported columns."""

    factor: Factor
    changed: Floats
    """The ``changed_rows`` of `mapped`. Its others are those of the factor's inverse."""
    coefficients: Floats
    """Zero for an aliased column."""
    unit_errors: Floats
    """The standard errors if sigma were 1."""
    method: str
    changed_rows: Integers | None = None
    """None stands for all."""

    @property
    def mapped(self) -> Floats:
        """The factor's inverse in terms of the reported columns; a wide one is made anew."""
        return self.changed if self.changed_rows is None else self.mapped_by(np.copy)

    def mapped_by(self, work: Callable[[Floats], Floats]) -> Floats:
        """``work(mapped)``, for work that makes a new array with a row for each row."""
        if self.changed_rows is None:
            return work(self.changed)
        result = work(self.factor.inverse.high)
        result[self.changed_rows] = work(self.changed)
        return result


def solve(problem: Problem, solver: str = "auto") -> Solution:
    """Solve to the promised accuracy, or raise `ModelError`.

    The caller silences NumPy's floating-point warnings: overflow is detected from the results.
    """
    solution, is_final = _first_solution(problem, solver)
    if is_final:
        return solution
    for passes in range(_MOST_PASSES):
        if _keeps_promise(problem, solution):
            return _without_noise(solution) if solution.factor.perfect else solution
        solution = _refined(problem, solution, solver, passes)
    raise ModelError(
        "The design is too close to singular for ten correct digits. Remove a predictor that "
        "nearly repeats others, or write a polynomial with poly()."
    )


def _first_solution(problem: Problem, solver: str) -> tuple[Solution, bool]:
    """A solution, and whether it is known to need no further pass."""
    if isinstance(problem.block, SparseColumns) and (
        absorbed := _absorbed(problem, problem.block, solver)
    ):
        return absorbed, False
    triangle = householder_triangle(problem) if solver == "qr" else None
    gram = gram_matrix(problem) if triangle is None else np.dot(triangle.T, triangle)
    norms = np.sqrt(gram.diagonal())
    if not is_in_range(norms):
        scales = _scales(problem)
        if (scales != 1).any():
            return _unscaled(solve(_scaled(problem, scales), solver), scales), True

    if triangle is None:
        triangle, valid = cholesky(gram)
    else:
        valid = int(np.count_nonzero(triangle.diagonal()))
    factor = None
    if valid == problem.width:
        factor = from_triangle(problem, triangle, norms, squared=solver != "qr")
    del triangle
    factor = factor or from_gram(problem, gram)
    del gram
    solution = read_solution(problem.rebase, factor, "qr" if solver == "qr" else "normal")

    if solver != "normal" and problem.length * problem.width <= _SMALL_CELLS:
        sigma = factor.residual / math.sqrt(problem.observations)
        if is_within(solution, _SMALL_TOLERANCE, sigma) and is_within(solution, PROMISE, 0.0):
            return solution, True
        if factor.errors.predictors + factor.errors.residual <= _SMALL_TOLERANCE / 10:
            factor, method = refine_response(problem, factor, 2, polish=True), solution.method
        else:
            factor, method = refine(problem, factor, 2, polish=True), "qr"
        solution = read_solution(problem.rebase, factor, method)
    return solution, False


def _absorbed(problem: Problem, columns: SparseColumns, solver: str) -> Solution | None:
    methods = []

    def solve_within(within: Problem) -> Factor | None:
        if not is_worth_absorbing(problem, within.width - len(columns.positions)):
            return None
        solution = solve(within, solver)
        methods.append(solution.method)
        return solution.factor

    if not is_worth_absorbing(problem, sum(map(len, columns.families[1:]))):
        return None
    factor = absorbed_factor(problem, columns, solve_within)
    return factor and read_solution(problem.rebase, factor, methods[-1])


def _keeps_promise(problem: Problem, solution: Solution) -> bool:
    if problem.has_hidden_coefficients:
        solution = solution._replace(coefficients=np.zeros_like(solution.coefficients))
    return is_within(solution, PROMISE, solution.factor.residual / math.sqrt(problem.observations))


def _refined(problem: Problem, solution: Solution, solver: str, passes: int) -> Solution:
    """The solution after one more pass, of the cheapest kind that may be enough."""
    factor, root_count = solution.factor, math.sqrt(problem.observations)
    needed = slices_for(problem.width, _growth(factor) * root_count)
    slices = max(needed, factor.slices, min(passes, FULL_SLICES))
    left = gradient_error(problem, factor) * root_count
    if factor.errors.predictors <= PROMISE and left <= PROMISE / 2 and passes < 4:
        factor = refine_response(problem, factor, slices)
        return read_solution(problem.rebase, factor, solution.method)
    if solver == "normal":
        raise ModelError(
            "The normal equations would lose accuracy on this design: its columns are too "
            "close to collinear. Use solver='auto' or solver='qr'."
        )
    polish = passes > 0 and summation_error(problem.length) * root_count > PROMISE / 4
    return read_solution(problem.rebase, refine(problem, factor, slices, polish=polish), "qr")


def _growth(factor: Factor) -> float:
    """The amplification of rounding in ``[X y] @ inverse``, the residuals' column included."""
    cancelled = _cancelled(factor)
    return factor.growth + (cancelled and cancelled / max(factor.residual, cancelled * 1e-8))


def slices_for(width: int, amplification: float) -> int:
    """The least precision of products at which this amplification keeps the promise."""
    for slices in range(FULL_SLICES):
        if combination_error(width, slices) * amplification <= PROMISE / 2:
            return slices
    return FULL_SLICES


def slices_for_rows(factor: Factor, *, residuals: bool) -> int:
    """The slices of precision needed to whiten rows, and perhaps to take their residuals."""
    growth = _growth(factor) if residuals and not factor.perfect else factor.growth
    return slices_for(len(factor.norms), growth) if factor.slices else 0


def _cancelled(factor: Factor) -> float:
    """The size of the terms that cancel in the residuals."""
    return math.hypot(*(factor.norms * factor.inverse.high[:, -1]).tolist())


def read_solution(rebase: Rebase, factor: Factor, method: str) -> Solution:
    """The reported coefficients and unit errors, (p,), of a factor that ``method`` found."""
    inverse, width = factor.inverse, len(factor.norms)
    if width < _WIDE:
        mapped = rebase.apply(inverse, factor.slices, factor.norms)
        lengths = _kept_lengths(mapped[:-1], factor.aliased)
        return Solution(factor, mapped, 0.0 - mapped[:-1, -1], lengths, method)
    rows, changed = rebase.rows, rebase.changed_rows(inverse, factor.slices, factor.norms).high
    coefficients, lengths = 0.0 - inverse.high[:, -1], _kept_lengths(inverse.high, factor.aliased)
    coefficients[rows], lengths[rows] = 0.0 - changed[:, -1], _kept_lengths(changed, factor.aliased)
    return Solution(factor, changed, coefficients[:-1], lengths[:-1], method, rows)


def _kept_lengths(rows: Floats, aliased: tuple[int, ...]) -> Floats:
    """The length of each row of an inverse in the columns of the kept predictors."""
    if not aliased:
        return row_lengths(rows[:, :-1])
    is_kept = np.ones(rows.shape[1], dtype=bool)
    is_kept[[*aliased, -1]] = False
    parts = (rows[start : start + _WIDE] for start in range(0, max(len(rows), 1), _WIDE))
    return np.concatenate([row_lengths(part.compress(is_kept, axis=1)) for part in parts])


def row_lengths(matrix: Floats) -> Floats:
    """The length of each row, without overflow or underflow in the squares."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    if (extreme := ~((lengths > 1e-140) & (lengths < 1e140))).any():  # hypot is safe but slow
        lengths[extreme] = np.hypot.reduce(matrix[extreme], axis=1, initial=0.0)
    return lengths


def spectral_norm(matrix: Floats) -> float:
    """The largest singular value; of a wide design's matrix, without finding all the others."""
    if len(matrix) <= _WIDEST_FOR_SVD:
        return float(np.linalg.norm(matrix, 2))
    size = max(float(matrix.max()), -float(matrix.min()))  # the square must stay in range
    square = largest_eigenvalue(lambda v: (matrix @ v / size) @ matrix / size, len(matrix))
    return size * math.sqrt(square)


def largest_eigenvalue(times: Callable[[Floats], Floats], size: int) -> float:
    """The largest eigenvalue of a positive semidefinite matrix, given its product ``times``."""
    from scipy.sparse import linalg

    matrix: Any = linalg.LinearOperator((size, size), times, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=size)
    return float(linalg.eigsh(matrix, 1, v0=start, ncv=10, tol=1e-10, return_eigenvectors=False)[0])


def is_within(solution: Solution, tolerance: float, sigma: float) -> bool:
    """Whether errors are within the tolerance of each coefficient or of its standard error."""
    factor = solution.factor
    predictors, residual, fitted = factor.errors
    if not predictors + residual <= tolerance:
        return False
    if fitted <= tolerance * sigma:
        return True
    # The zero coefficients of a perfect fit have no digits to get right.
    width = len(factor.norms)
    if factor.perfect and fitted <= 8 * combination_error(width, 2) * _cancelled(factor):
        return True
    pairs = zip(solution.unit_errors.tolist(), solution.coefficients.tolist(), strict=True)
    return all(float(fitted) / tolerance * error <= abs(value) for error, value in pairs)


def _without_noise(solution: Solution) -> Solution:
    """Report as zero the coefficients of a perfect fit that are smaller than their error."""
    noise = solution.unit_errors * solution.factor.errors.fitted
    coefficients = np.where(np.abs(solution.coefficients) <= noise, 0.0, solution.coefficients)
    return solution._replace(coefficients=coefficients)


def check_range(largest: Floats) -> None:
    """Refuse the first column whose ``largest`` size is too extreme to be rescaled."""
    usable = (largest == 0) | ((largest >= SMALLEST_VALUE) & (largest <= LARGEST_VALUE))
    if not usable.all():
        raise OutOfRangeError(int(usable.argmin()))


def _scales(problem: Problem) -> Floats:
    """Powers of two that bring the extreme columns near 1."""
    largest = largest_values(problem)
    check_range(largest)
    ordinary = (largest > 1e10 * SHORTEST) & (largest < 1e-10 * LONGEST)
    return np.where(ordinary, 1.0, 1 / power_of_two(largest))


def _scaled(problem: Problem, scales: Floats) -> Problem:
    by_row = scales[:, None]
    changed, matrix = problem.rebase
    return problem._replace(
        block=lambda rows: problem.block(rows) * by_row,
        precise_block=lambda rows: problem.precise_block(rows).scaled(by_row),
        rebase=Rebase(changed, matrix.scaled(scales / by_row[changed])),
        offsets=problem.offsets * scales,
    )


def _unscaled(solution: Solution, scales: Floats) -> Solution:
    factor = solution.factor
    response = scales.item(-1)
    # The columns of y and of the aliased predictors keep their unit diagonal.
    own = np.ones_like(scales)
    own[[*factor.aliased, -1]] = scales[[*factor.aliased, -1]]
    mapping = scales[:, None] / own
    factor = factor._replace(
        triangle=factor.triangle / scales,
        inverse=factor.inverse.scaled(mapping),
        norms=factor.norms / scales,
        magnitudes=factor.magnitudes / scales,
        residual=factor.residual / response,
        errors=factor.errors._replace(fitted=factor.errors.fitted / response),
    )
    coefficients = solution.coefficients * mapping[:-1, -1]
    lost = ~np.isfinite(coefficients) | (mapping[:-1, -1] < SMALLEST_VALUE)
    if lost.any():
        raise OutOfRangeError(int(lost.argmax()))
    unit_errors = solution.unit_errors * scales[:-1]
    return Solution(factor, solution.mapped * mapping, coefficients, unit_errors, solution.method)

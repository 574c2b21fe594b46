"""Two fits that R² needs when a design has no intercept of its own."""

import contextlib
from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.errors import ModelError
from linreg.linalg.blocks import map_blocks
from linreg.linalg.extended import Pair
from linreg.linalg.factor import ALIASED_BELOW, rounding_limit
from linreg.linalg.problem import Problem, Rebase
from linreg.linalg.solver import solve
from linreg.linalg.sparse import SparseColumns

Ones = Callable[[], Pair | None] | None
"""For condensed rows, gives what became of a column of ones, unless it is surely not spanned."""


def spans_constant(problem: Problem, ones: Ones) -> bool:
    """Whether some combination of the predictors is constant, as a full set of dummies is."""
    columns: list[int | None] = [*range(problem.width - 1), None]
    if ones is not None:
        return ones() is not None and _is_explained(_select(problem, columns, ones))
    first = min(problem.length, problem.width + 30)
    head = problem.block(slice(0, first))[:-1]
    level = np.flatnonzero((head == head[:, :1]).all(axis=1) & (head[:, 0] != 0))
    if len(level) and _stays_level(problem, level[0], head[level[0], 0]):
        return True
    on_ones = _select(problem, columns, None)
    # The first rows nearly always settle it. If sorted, they can be singular when the whole is not.
    with contextlib.suppress(ModelError):
        if first < problem.length and not _is_explained(on_ones._replace(length=first)):
            return False
    return _is_explained(on_ones)


def _is_explained(problem: Problem) -> bool:
    """Whether the last column would be aliased if it were a predictor."""
    factor = solve(problem._replace(observations=problem.length)).factor
    limit = rounding_limit(factor, ALIASED_BELOW, np.abs(factor.inverse.high[:, -1]), -1)
    return factor.perfect or bool(factor.residual <= limit)


def centred_length(problem: Problem, ones: Ones) -> float:
    """The root of the response's weighted sum of squares about its mean."""
    if isinstance(columns := problem.block, SparseColumns):  # the families need not be read
        problem = problem._replace(
            width=len(columns.positions),
            block=lambda rows: columns.read(rows, False).dense.high,
            precise_block=lambda rows: columns.read(rows, True).dense,
            amplification=np.broadcast_to(problem.amplification, problem.width)[columns.positions],
            offsets=problem.offsets[columns.positions],
        )
    return solve(_select(problem, [None, problem.width - 1], ones)).factor.residual


def _stays_level(problem: Problem, column: int, value: float) -> bool:
    def is_level(rows: slice) -> bool:
        return bool((problem.block(rows)[column] == value).all())

    return all(map_blocks(is_level, problem.length, problem.width))


def _select(problem: Problem, columns: list[int | None], ones: Ones) -> Problem:
    """The problem of some of the columns, where None stands for a column of ones."""
    place = columns.index(None)
    positions = [column or 0 for column in columns]

    constants = (ones and ones()) or Pair(1.0)
    unit, rest = (np.broadcast_to(part, problem.length) for part in constants)

    def pick(values: Floats, constant: Floats | float) -> Floats:
        picked = values[positions]
        picked[place] = constant
        return picked

    def precise_block(rows: slice) -> Pair:
        high, low = problem.precise_block(rows)
        return Pair(pick(high, unit[rows]), pick(low, rest[rows]))

    return problem._replace(
        width=len(columns),
        block=lambda rows: pick(problem.block(rows), unit[rows]),
        precise_block=precise_block,
        rebase=Rebase.identity(len(columns)),
        amplification=pick(np.broadcast_to(problem.amplification, problem.width), 1.0),
        offsets=pick(problem.offsets, 0.0),
    )

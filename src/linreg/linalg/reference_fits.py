"""Two fits that R² needs when a design has no intercept of its own."""

import numpy as np

from linreg.arrays import Floats
from linreg.blocks import map_blocks
from linreg.linalg.extended import Pair
from linreg.linalg.problem import Problem, Rebase
from linreg.linalg.solver import solve


def spans_constant(problem: Problem) -> bool:
    """Whether some combination of the predictors is constant, as a full set of dummies is."""
    first = min(problem.length, problem.width + 30)
    head = problem.block(slice(0, first))[:-1]
    level = np.flatnonzero((head == head[:, :1]).all(axis=1) & (head[:, 0] != 0))
    if len(level) and _stays_level(problem, level[0], head[level[0], 0]):
        return True
    on_ones = _select(problem, [*range(problem.width - 1), None])
    return all(
        solve(on_ones._replace(length=length, observations=length)).factor.perfect
        for length in sorted({first, problem.length})  # the first rows nearly always settle it
    )


def centred_length(problem: Problem) -> float:
    """The root of the response's weighted sum of squares about its mean."""
    return solve(_select(problem, [None, problem.width - 1])).factor.residual


def _stays_level(problem: Problem, column: int, value: float) -> bool:
    def is_level(rows: slice) -> bool:
        return bool((problem.block(rows)[column] == value).all())

    return all(map_blocks(is_level, problem.length, problem.width))


def _select(problem: Problem, columns: list[int | None]) -> Problem:
    """The problem of some of the columns, where None stands for a column of ones."""
    ones = columns.index(None)
    positions = [column or 0 for column in columns]

    def pick(values: Floats, constant: float) -> Floats:
        picked = values[positions]
        picked[ones] = constant
        return picked

    def precise_block(rows: slice) -> Pair:
        high, low = problem.precise_block(rows)
        return Pair(pick(high, 1.0), pick(low, 0.0))

    return problem._replace(
        width=len(columns),
        block=lambda rows: pick(problem.block(rows), 1.0),
        precise_block=precise_block,
        rebase=Rebase(slice(0, 0), Pair(np.empty((0, len(columns))))),
        amplification=pick(np.broadcast_to(problem.amplification, problem.width), 1.0),
        offsets=pick(problem.offsets, 0.0),
    )

"""The highest point of a quadratic within bounds, whatever its shape.

That point is level along the face of the region in which it lies: the inside, a side, an edge or a
corner. So every face is solved, and the highest of the solutions that obey the bounds is exact.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import ArgumentError, OptionError

MOST_VARIABLES = 12
"""There are 3 to this power of faces."""
_SLACK = 1e-10


class Peak(NamedTuple):
    """The best point ``u``, (d,), and the directions (d, f) in which no bound holds it."""

    u: Floats
    free: Floats


def read_bounds(bounds: Any) -> dict[str, Floats]:
    """``bounds=`` as a pair of floats for each name, with NaN for an end that is None."""
    if not isinstance(bounds := {} if bounds is None else bounds, Mapping):
        raise ArgumentError("bounds= is a dict of predictors and pairs, such as {'x': (0, 10)}.")
    pairs = {}
    for name, given in bounds.items():
        ends = list(given) if isinstance(given, tuple | list | np.ndarray) else []
        are_numbers = (
            isinstance(x, int | float | np.integer | np.floating) for x in ends if x is not None
        )
        if len(ends) != 2 or not all(are_numbers) or not np.isfinite([x or 0 for x in ends]).all():
            raise OptionError(
                f"The bounds of {name!r} must be two finite numbers, (lower, upper), and not "
                f"{given!r}. None stands for an end of the data's range."
            )
        pairs[str(name)] = np.array(ends, dtype=float)
    return pairs


def highest_point(
    gradient: Floats, hessian: Floats, steps: Floats, limits: Floats, rounding: float
) -> Peak | None:
    """Maximise g'u + u'Hu / 2 with ``steps @ u`` within ``limits`` (k, 2); None if it cannot be.

    The rows of ``steps`` (k, d) are no longer than 1. A curvature under ``rounding`` counts as 0.
    """
    best, height = None, -np.inf
    for points, free in _level_points(gradient, hessian, steps, limits, rounding):
        places, slack = steps @ points, _SLACK * (1 + np.abs(limits))
        lowest, highest = (limits + slack * [-1, 1]).T[..., None]
        points = points[:, ((lowest <= places) & (places <= highest)).all(axis=0)]
        heights = ((gradient[:, None] + hessian @ points / 2) * points).sum(axis=0)
        # In a tie the earlier face wins, so that no bound is named that holds nothing.
        if len(heights) and heights.max() > height + rounding / 100:
            best, height = Peak(points[:, heights.argmax()], free), heights.max()
    return best


def _level_points(
    gradient: Floats, hessian: Floats, steps: Floats, limits: Floats, rounding: float
) -> Iterator[tuple[Floats, Floats]]:
    """For each set of h variables at their bounds, the 2^h faces' summits and their directions."""
    for count in range(steps.shape[1] + 1):
        sides = np.arange(2**count) >> np.arange(count)[:, None] & 1
        for held in map(list, itertools.combinations(range(len(steps)), count)):
            axes, triangle = np.linalg.qr(steps[held].T, mode="complete")
            if (np.abs(triangle.diagonal()) < _SLACK).any():  # one follows from the others
                continue
            free = axes[:, count:]
            curvatures, turn = np.linalg.eigh(free.T @ hessian @ free)
            if (curvatures > rounding).any():  # the face is highest on its rim
                continue
            ends = np.take_along_axis(limits[held], sides, axis=1)
            start = axes[:, :count] @ np.linalg.solve(triangle[:count].T, ends)
            along = free @ turn
            inverse = along / np.where(curvatures < -rounding, curvatures, np.inf) @ along.T
            yield start - inverse @ (gradient[:, None] + hessian @ start), free

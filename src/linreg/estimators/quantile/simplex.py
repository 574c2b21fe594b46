"""The least check loss on plain arrays, by the simplex method.

A vertex is a fit through as many rows as it has coefficients, its *corners*. A pivot frees one of
them and moves to the least loss along that edge, past any number of rows (Barrodale and Roberts,
1973). A long table starts from the solution for a sample, and pivots among the rows near that fit
only, since the others keep their sides (Portnoy and Koenker, 1997).

The residuals must have no ties.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.points import Points

FREE = -1
"""In place of a corner: a coefficient that no row holds yet."""

_SAMPLED_ONE_IN = 8
# The rows that are pivoted among, over sqrt(rows * rank): about 2.5 errors of a sample's fit.
_NEAR = 7
_FEWEST_NEAR = 600
# An edge is level if its slope is under this share of the most that the rows could make it.
_LEVEL_BELOW = 1e-13
_PIVOTS_PER_INVERSION = 100
_MOST_PIVOTS_PER_CORNER = 1000


class Program(NamedTuple):
    """Minimise sum(weights * check(residuals - step @ points)) over the step."""

    q: float
    points: Points
    """The rows, with orthonormal columns."""
    weights: Floats
    lengths: Floats
    """The length of each point; never zero."""
    on_pivot: Callable[[], object]

    def take(self, rows: Integers) -> "Program":
        points, weights, lengths = (each.take(rows) for each in self[1:4])
        return Program(self.q, points, weights, lengths, self.on_pivot)  # type: ignore[arg-type]

    def pull(self, is_below: Mask, held: Integers) -> Floats:
        """Minus the gradient (r,) of the loss of all rows but those ``held``."""
        scores = (self.q - is_below) * self.weights
        scores[held] = 0
        return self.points.total(scores)


class Vertex(NamedTuple):
    corners: Integers
    """The positions of the r rows that are fitted exactly, or `FREE`."""
    step: Floats
    is_below: Mask
    """The side of the fit on which each row lies."""
    is_least: bool
    """Whether no edge leads down."""
    has_level_edge: bool


def minimize(
    program: Program, residuals: Floats, tilt: Floats, corners: Integers | None = None
) -> Vertex:
    """The vertex of least loss; among equals, that with the least ``tilt @ step``.

    The search starts from ``corners``, or else from the solution for a sample.
    """
    rank, length = program.points.width, len(residuals)
    count = max(int(_NEAR * math.sqrt(length * rank)), _FEWEST_NEAR)
    if corners is None:
        corners = np.full(rank, FREE)
        if length > 2 * count:
            rng = np.random.default_rng(0)
            sample = np.arange(0, length - _SAMPLED_ONE_IN, _SAMPLED_ONE_IN)
            sample += rng.integers(_SAMPLED_ONE_IN, size=len(sample))
            rough = minimize(program.take(sample), residuals[sample], np.zeros(rank)).corners
            corners = np.where(rough == FREE, FREE, sample[rough])
    level = _LEVEL_BELOW * float(np.einsum("i,i", program.weights, program.lengths))
    step = step_through(program, corners, residuals[corners])
    left = residuals - program.points.along(step)
    while True:
        held, is_below = corners[corners != FREE], np.signbit(left)
        near = _nearest(np.abs(left) / program.lengths, held, count)
        is_whole = len(near) == length
        some = program if is_whole else program.take(near)
        outside = np.zeros(rank) if is_whole else program.pull(is_below, near)
        start = np.where(corners == FREE, FREE, near.searchsorted(corners))
        with np.errstate(all="ignore"):  # a residual may be zero
            found = _descend(some, left[near], start, outside, tilt, level)
        corners = np.where(found.corners == FREE, FREE, near[found.corners])
        step += found.step
        left -= program.points.along(found.step)
        has_crossed = np.signbit(left) != is_below
        has_crossed[near], is_below[near] = False, found.is_below
        if is_whole or (found.is_least and not has_crossed.any()):
            return found._replace(corners=corners, step=step, is_below=is_below)
        count += count // 2


def step_through(program: Program, corners: Integers, residuals: Floats) -> Floats:
    """The step (r,) that takes away these ``residuals`` of the corners."""
    moves = np.where(corners == FREE, 0, residuals)
    return np.asarray(np.linalg.solve(_rows_of(program, corners), moves), float)


def _rows_of(program: Program, corners: Integers) -> Floats:
    return np.where(corners == FREE, np.eye(len(corners)), program.points.written_out(corners)).T


def _nearest(distances: Floats, held: Integers, count: int) -> Integers:
    """The positions, in order, of those ``held`` and of about ``count`` nearest rows."""
    if 2 * count >= len(distances):
        return np.arange(len(distances))
    distances[held] = 0
    return np.flatnonzero(distances <= np.partition(distances, count)[count])


def _descend(
    program: Program, left: Floats, corners: Integers, outside: Floats, tilt: Floats, level: float
) -> Vertex:
    """Pivot until no edge leads down, or until one does so beyond the last of these rows.

    ``outside`` is the pull of the other rows. ``left``, the residuals, and ``corners`` are changed.
    """
    points, weights = program.points, program.weights
    rank, held = len(corners), corners[corners != FREE]
    step, own = np.zeros(rank), np.where(corners == FREE, 0.0, weights[corners])
    left[held] = np.inf  # so that no edge reaches them
    is_below = np.signbit(left)
    pull = outside + program.pull(is_below, held[:0])  # in which the corners count as above
    is_least, has_level_edge = not rank, False
    for pivot in range(_MOST_PIVOTS_PER_CORNER * rank):
        if pivot % _PIVOTS_PER_INVERSION == 0:
            edges = np.linalg.inv(_rows_of(program, corners)).T
        # Each edge raises the fit at one corner by 1, or lowers it. The steepest is taken.
        duals, sizes = edges.dot(pull), np.sqrt(np.square(edges).sum(axis=1))
        slopes = np.array([own - duals, duals]) / sizes
        side, freed = divmod(int(slopes.argmin()), rank)
        if slopes[side, freed] >= -level:
            is_level = slopes <= level
            tilts = is_level * np.outer([1, -1], edges @ tilt / sizes)
            side, freed = divmod(int(tilts.argmin()), rank)
            if tilts[side, freed] >= 0:
                is_least, has_level_edge = True, bool(is_level.any())
                break
        direction = -edges[freed] if side else edges[freed]
        rates = points.along(direction)
        row = _turning_row(left, rates, weights, (level - slopes[side, freed]) * sizes[freed])
        if row is None:
            break
        distance = left[row] / rates[row]
        step += distance * direction
        left -= distance * rates
        if corners[freed] != FREE:
            left[corners[freed]] = distance if side else -distance
        corners[freed], own[freed], left[row] = row, weights[row], np.inf
        was_below, is_below = is_below, np.signbit(left)
        (crossed,) = (is_below != was_below).nonzero()
        pull += points.written_out(crossed).dot(np.copysign(weights[crossed], left[crossed]))
        shares = edges.dot(points.written_out(corners[freed : freed + 1])[:, 0])
        edge = edges[freed] / shares[freed]
        edges -= shares[:, None] * edge
        edges[freed] = edge
        program.on_pivot()
    return Vertex(corners, step, is_below, is_least, has_level_edge)


def _turning_row(left: Floats, rates: Floats, weights: Floats, descent: float) -> int | None:
    """The row at which the loss stops falling: each that the fit passes lessens the ``descent``."""
    lateness = -rates / left  # negative for the rows ahead, and least for the first
    count = 64
    while True:
        first = lateness.argpartition(min(count, len(left) - 1))[:count]
        first = first[lateness[first] < 0]
        first = first[lateness[first].argsort()]
        place = (np.abs(rates[first]) * weights[first]).cumsum().searchsorted(descent)
        if place < len(first):
            return int(first[place])
        if len(first) < count:
            return None
        count *= 8

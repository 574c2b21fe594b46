"""The exact vertex for a design and its rows, ties and all.

The simplex runs in float64, on whitened rows whose residuals are jittered to part their ties. Its
last pivot proves the vertex the least for rows on the sides where it had them. So the fit is put
through its corners in extended precision, and it is the least for the real data if no row then lies
on the other side. If one does, the search goes on from there with a finer jitter.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import ModelError
from linreg.estimators.quantile.simplex import FREE, Program, minimize, step_through
from linreg.linalg.extended import FULL_SLICES, ROUNDOFF, Pair, add, rounded_product
from linreg.model.level_coordinates import all_points, of_full_rank
from linreg.model.state import State

_JITTER = 1e-8
# Residuals under this share of the fit's move are computed again, in extended precision.
_IN_DOUBT_BELOW = 1e-8
# Those under this share of a typical response are zero.
_ZERO_BELOW = 1e-18
# Two fits meet at a row where their gap is under this share of the most that it could be.
_MET_BELOW = 1e-11
_MOST_ROUNDS = 40
_CELLS_AT_A_TIME = 50_000


class ExactVertex(NamedTuple):
    """A vertex, with its `Estimate.combination` and its residuals (n,)."""

    combination: Pair
    residuals: Floats
    corners: Integers
    has_level_edge: bool


class VertexSearch:
    """Finds the vertices of one design, given any state of it that has rows."""

    def __init__(self, state: State, on_pivot: Callable[[], object]) -> None:
        rows, self._state = state.rows, state
        self.points, self.turn = of_full_rank(state, all_points(state))
        self._start = state.fitted_factor.inverse.take(np.s_[:, -1]), state.all_rows([-1])[0]
        weights = rows.weights_or_ones
        lengths = np.sqrt(self.points.squared_lengths())
        lengths[lengths == 0] = lengths.max() * ROUNDOFF or 1.0
        self._program = Program(0.5, self.points, weights, lengths, on_pivot)
        self._noise = np.random.default_rng(0).random(rows.length) - 0.5
        observed = state.design.observed(rows)
        sizes = np.abs(observed - state.basis.response_origin)
        sizes = sizes[sizes > 0]
        typical = float(np.median(sizes[:: 1 + len(sizes) // 1000])) if len(sizes) else 0.0
        self._zero = _ZERO_BELOW * typical * max(1.0, state.solution.factor.growth / 1e6)
        self.rounding = 16 * ROUNDOFF * (np.abs(observed) + typical) + self._zero
        """For each row, the residual that may be only the rounding of the data."""
        # Among equal fits the lowest on average is taken, and any tie left is broken by a direction
        # that does not depend on the units, or on the order of the rows.
        mean = self.points.total(weights) / math.sqrt(state.total_weight)
        self._tilt = mean + 1e-5 * np.cos(np.arange(state.rank) + 1.0) @ self.turn

    def lowest(self, q: float) -> ExactVertex:
        """The vertex of least loss; of several, the one whose fitted values are lowest."""
        return self._solve(q, self._tilt, *self._start, None)

    def is_unique(self, q: float, lowest: ExactVertex) -> bool:
        """Whether the highest fit of least loss is the ``lowest`` too. Ties may block its edges."""
        if not lowest.has_level_edge:
            return True
        corners = self._solve(q, -self._tilt, *lowest[:3]).corners
        return bool((np.abs(lowest.residuals[corners]) <= self.rounding[corners]).all())

    def gaps(self, lower: float, upper: float) -> Floats:
        """How far the fit at one quantile is above that at another, (n,); 0 if it is not."""
        below, corners = self.lowest(lower).residuals, self.lowest(upper).corners
        step = step_through(self._program, corners, below[corners])
        gaps = self.points.along(step)
        met = _MET_BELOW * math.hypot(*step) * self._program.lengths + self.rounding.min()
        return np.where(gaps > met, gaps, 0.0)

    def _solve(
        self, q: float, tilt: Floats, fit: Pair, residuals: Floats, corners: Integers | None
    ) -> ExactVertex:
        program, size = self._program._replace(q=q), float(np.abs(residuals).mean())
        for _ in range(_MOST_ROUNDS):
            vertex = minimize(program, residuals + _JITTER * size * self._noise, tilt, corners)
            corners = vertex.corners
            if not vertex.is_least or FREE in corners:
                break
            fit, residuals = self._through(corners, fit, residuals, size)
            is_astray = ((residuals < 0) != vertex.is_below) & (residuals != 0)
            if not is_astray.any():
                return ExactVertex(fit, residuals, corners, vertex.has_level_edge)
            size = float(np.abs(residuals[is_astray]).max())
        raise ModelError(
            "quantreg cannot prove any fit the best, as rounding hides which side some rows are "
            "on. Look for extreme predictors or weights, and drop or transform them."
        )

    def _through(
        self, corners: Integers, combination: Pair, residuals: Floats, size: float
    ) -> tuple[Pair, Floats]:
        """The fit moved to pass through the corners, and its residuals (n,)."""
        state, program, left = self._state, self._program, residuals[corners]
        step = step_through(program, corners, left)
        residuals = residuals - self.points.along(step)
        doubt = _IN_DOUBT_BELOW * (size + math.hypot(*step) * program.lengths)
        near = np.flatnonzero(np.abs(residuals) <= doubt + self._zero)
        held = self._columns(corners)
        inverse = state.solution.factor.inverse.high[:, state.is_kept] @ self.turn
        for _ in range(_MOST_ROUNDS):
            combination = add(combination, Pair(-inverse @ step_through(program, corners, left)))
            left = _precise_residuals(combination, held)
            if np.abs(left).max(initial=0) <= 1e-6 * self._zero:
                break
        for part in np.array_split(near, 1 + len(near) * len(inverse) // _CELLS_AT_A_TIME):
            precise = _precise_residuals(combination, self._columns(part))
            residuals[part] = np.where(np.abs(precise) <= self._zero, 0.0, precise)
        residuals[corners] = 0
        return combination, residuals

    def _columns(self, which: Integers) -> Pair:
        return self._state.basis.precise_block(self._state.rows.take(which), slice(0, len(which)))

    def without_rounding(self, coefficients: Floats) -> Floats:
        """The coefficients, with zero for those that are only rounding, as ties make many."""
        units = self._state.solution.unit_errors * math.sqrt(self._state.total_weight)
        return np.where(np.abs(coefficients) <= self._zero * units, 0.0, coefficients)


def _precise_residuals(combination: Pair, columns: Pair) -> Floats:
    """Each to 30 digits of its own row's terms, however large those of other rows are."""
    sizes = 1 / np.maximum(np.abs(combination.high), 1e-150)
    return rounded_product(combination.take(None), columns, FULL_SLICES, sizes).ravel()

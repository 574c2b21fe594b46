"""The profile likelihood of a power of the response, given the predictors (Box and Cox, 1964)."""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.design.expressions import mean_of
from linreg.linalg.extended import ROUNDOFF
from linreg.state import State

LIMIT = 5.0
"""Powers are sought from -LIMIT to LIMIT."""
_GRID = np.linspace(-LIMIT, LIMIT, 41)
# The likelihood is flat at its peak, so the peak is found as the zero of this central difference.
_HALF_STEP = 2.0**-15


class PowerProfile:
    """The log-likelihood of a positive response y when (y^p - 1) / p follows the model.

    With g the geometric mean of y, and z = g ((y / g)^p - 1) / p, the Jacobian is 1 and

        loglik(p) = -n/2 (ln(2 pi RSS(z) / n) + 1) + sum(ln w) / 2.

    The design must span a constant, which absorbs the 1 and makes the units of y immaterial.
    """

    def __init__(self, state: State, y: Floats) -> None:
        self.state = state
        middle = float(np.median(y))
        logs = np.log(y) - math.log(middle)
        near = np.abs(logs) < 0.5  # where the difference of logarithms would cancel
        logs[near] = np.log1p((y[near] - middle) / middle)
        mean = mean_of(logs, state.rows.frequency)
        self.logs, self.log_geometric_mean = logs - mean, mean + math.log(middle)
        self.extremes = np.array([self.logs.min(), self.logs.max()])
        self.grid, self.heights = _GRID, self.at(_GRID)

    def at(self, powers: Floats) -> Floats:
        """The log-likelihoods, from two passes that project z on the whitened predictors."""
        state, weights, column = self.state, self.state.rows.weights, powers[:, None]
        # Dividing y^p by its largest value, exp(peak), keeps any range of y from overflowing.
        peaks = (column * self.extremes).max(axis=1, keepdims=True)

        def transformed(block: slice) -> Floats:
            z: Floats = np.expm1(column * self.logs[block] - peaks) / np.where(column, column, 1.0)
            z[powers == 0] = self.logs[block]
            return z

        def weighted(block: slice, values: Floats) -> Floats:
            return values if weights is None else values * weights[block]

        def projections(block: slice, whitened: Floats) -> Floats:
            return np.asarray(weighted(block, transformed(block)) @ whitened.T)

        def squares(block: slice, whitened: Floats) -> Floats:
            residuals = transformed(block) - effects @ whitened
            return np.asarray(weighted(block, residuals * residuals).sum(axis=1))

        effects = state.sum_rows(projections, state.is_kept)
        # The floor keeps the likelihood finite at a power that fits exactly.
        rss = state.sum_rows(squares, state.is_kept) + np.square(ROUNDOFF * effects).sum(axis=1)
        n, log_units = state.observations, peaks[:, 0] + self.log_geometric_mean
        log_variance = np.log(2 * math.pi * rss / n) + 2 * log_units
        return np.asarray((state.log_precision - n * (log_variance + 1)) / 2)

    def height(self, power: float) -> float:
        return float(self.at(np.array([power]))[0])

    def peak(self) -> float:
        """The best power, which is ±LIMIT if the likelihood still rises there."""
        from scipy.optimize import brentq

        def rise(power: float) -> float:
            return float(np.diff(self.at(power + np.array([-_HALF_STEP, _HALF_STEP])))[0])

        best = int(self.heights.argmax())
        here = float(self.grid[best])
        slope = rise(here)
        beside = float(self.grid[np.clip(best + (1 if slope > 0 else -1), 0, len(self.grid) - 1)])
        if slope * rise(beside) >= 0:
            return here
        return float(brentq(rise, here, beside, xtol=1e-11))

    def crossing(self, peak: float, height: float, side: int) -> float:
        """The outermost power on one side of the peak at ``height``; infinite if not in range."""
        from scipy.optimize import brentq

        beyond = side * (self.grid - peak) > 0
        powers, heights = self.grid[beyond][::side], self.heights[beyond][::side]
        passed = int(np.flatnonzero(heights >= height).max(initial=-1)) + 1
        if passed == len(powers):
            return side * math.inf
        inner = powers[passed - 1] if passed else peak
        return float(brentq(lambda p: self.height(p) - height, inner, powers[passed], xtol=1e-11))

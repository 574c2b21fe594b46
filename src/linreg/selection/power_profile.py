"""The profile likelihood of a power of the response, given the predictors (Box and Cox, 1964)."""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.inference.partialling import residual_products
from linreg.linalg.extended import ROUNDOFF
from linreg.model.goodness import normal_loglik
from linreg.model.state import State
from linreg.stats.moments import mean_of

LIMIT = 5.0
"""Powers are sought from -LIMIT to LIMIT."""
_GRID = np.linspace(-LIMIT, LIMIT, 41)
# The likelihood is flat at its peak, so the peak is found as the zero of this central difference.
_HALF_STEP = 2.0**-15
_ORDERS = np.arange(1, 48)
_ANGLES = (np.arange(64) + 0.5) * (math.pi / 64)
# The series serves a power whose residuals keep this share of its terms' size, since the terms'
# products square that loss, and whose last term is this small next to the residuals.
_LEAST_LEFT, _NEGLIGIBLE_TERM = 1e-3, 1e-12


def _transformed(logs: Floats, powers: Floats, peaks: Floats) -> Floats:
    """(y^p / exp(peak) - 1) / p, a row for each power."""
    z: Floats = np.expm1(powers[:, None] * logs - peaks[:, None])
    z /= np.where(powers, powers, 1.0)[:, None]
    z[powers == 0] = logs
    return z


class PowerProfile:
    """The log-likelihood of a positive response y when (y^p - 1) / p follows the model.

    With g the geometric mean of y, and z = g ((y / g)^p - 1) / p, the Jacobian is 1 and

        loglik(p) = -n/2 (ln(2 pi RSS(z) / n) + 1) + sum(ln w) / 2.

    The design must span a constant, which absorbs the 1 and makes the units of y immaterial.

    Each z is a smooth function of ln y, and so a short series of Chebyshev polynomials in it. Their
    residuals, found once, give the RSS of nearly every power. The others are regressed on the rows.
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
        self._middle, self._half_range = self.extremes.mean(), np.ptp(self.extremes) / 2
        self._nodes = self._middle + self._half_range * np.cos(_ANGLES)
        steepest = special.ive(_ORDERS, LIMIT * self._half_range)  # the series of y^LIMIT
        self._orders = _ORDERS[: np.count_nonzero(steepest > ROUNDOFF * steepest[0]) + 1]
        self._to_series = np.cos(np.outer(_ANGLES, self._orders)) * (2 / len(_ANGLES))
        products, _ = residual_products(state, self._polynomials)
        variances, vectors = np.linalg.eigh(products)
        self._root = vectors * np.sqrt(np.maximum(variances, 0))
        self.grid, self.heights = _GRID, self.at(_GRID)

    def at(self, powers: Floats, *, alike: bool = False) -> Floats:
        """The log-likelihood at each power. If ``alike``, all by one route, for differencing."""
        state = self.state
        # Dividing y^p by its largest value, exp(peak), keeps any range of y from overflowing.
        peaks = np.maximum(powers * self.extremes[0], powers * self.extremes[1])
        terms = _transformed(self._nodes, powers, peaks) @ self._to_series
        rss = np.square(terms @ self._root).sum(axis=1)
        sizes, left = np.abs(terms), np.sqrt(rss / state.total_weight)
        unserved = (left <= _LEAST_LEFT * sizes.sum(axis=1)) | (
            sizes[:, -1] > _NEGLIGIBLE_TERM * left
        )
        if unserved.any():
            unserved |= alike
            rss[unserved] = self._rss_from_rows(powers[unserved], peaks[unserved])
        n, log_units = state.observations, peaks + self.log_geometric_mean
        log_variance: Floats = np.log(rss / n) + 2 * log_units
        return normal_loglik(log_variance, n, state.log_precision)

    def _polynomials(self, block: slice) -> Floats:
        """T_1, T_2 and so on, without the temporary arrays of NumPy's chebvander."""
        twice = (self.logs[block] - self._middle) * (2 / self._half_range)
        values = np.empty((len(self._orders) + 1, len(twice)))
        values[0], values[1] = 1.0, twice / 2
        for before, last, following in zip(values, values[1:], values[2:], strict=False):
            np.multiply(last, twice, out=following)
            following -= before
        return values[1:]

    def _rss_from_rows(self, powers: Floats, peaks: Floats) -> Floats:
        products, effects = residual_products(
            self.state, lambda run: _transformed(self.logs[run], powers, peaks)
        )
        # The floor keeps the likelihood finite at a power that fits exactly.
        return np.asarray(products.diagonal() + np.square(ROUNDOFF * effects).sum(axis=1))

    def height(self, power: float) -> float:
        """The log-likelihood at one power."""
        return float(self.at(np.array([power]))[0])

    def peak(self) -> float:
        """The best power, which is ±LIMIT if the likelihood still rises there."""
        from scipy.optimize import brentq

        def rise(power: float) -> float:
            below, above = self.at(power + np.array([-_HALF_STEP, _HALF_STEP]), alike=True)
            return float(above - below)

        best = int(self.heights.argmax())
        here = float(self.grid[best])
        slope = rise(here)
        other = float(self.grid[np.clip(best + (1 if slope > 0 else -1), 0, len(self.grid) - 1)])
        if slope * rise(other) >= 0:
            return here
        return float(brentq(rise, here, other, xtol=1e-11))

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

"""Where a fitted curve, and the band about it, reach given heights.

The interval for a height y is the set of x with |y - f(x)| <= t sqrt(se(x)² + noise²).
"""

from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.inference.combinations import covariance_of, errors_of
from linreg.prediction.curve import Curve, bisect
from linreg.stats.student import critical_t

_HEIGHTS_AT_ONCE = 500


class Inverse(NamedTuple):
    """For each height, the x that gives it and the limits of its interval."""

    estimate: Floats
    lower: Floats
    upper: Floats
    solutions: Floats
    """How many x give the height. Unless it is 1, there is no estimate."""


def invert_line(curve: Curve, y: Floats, noise: Floats, level: float) -> Inverse:
    """Fieller's (1954) interval.

    At a distance u from the estimate, and in units that make the slope 1, the limits solve
    u² = t² (V + 2 C u + S u²): V is the variance of y - f at the estimate, S that of the slope and
    C their covariance. They enclose the set only if t² S < 1, that is if the slope is significant.
    """
    lowest, highest = curve.limits
    middle = lowest + (highest - lowest) / 2
    heights, (at_middle, at_end) = curve.whitened(np.array([middle, highest]))
    rise, run = heights[1] - heights[0], highest - middle
    if not rise:
        blank = np.full(len(y), np.nan)
        return Inverse(blank, blank, blank, np.zeros(len(y)))
    rows = np.array([at_middle, at_end - at_middle]) / rise
    t = critical_t(curve.state.df_tests, level)
    (height, cross), (_, slope) = t * t * covariance_of(curve.state, rows)
    steps = (y - heights[0]) / rise
    if slope >= 1:
        below, above = np.full(len(y), -np.inf), np.full(len(y), np.inf)
    else:
        tilt = cross + steps * slope
        variance = height + steps * (cross + tilt) + np.square(t * noise / rise)
        # The nearer limit comes from the product of the two, since a difference would cancel.
        larger = tilt + np.copysign(np.sqrt(tilt * tilt + (1 - slope) * variance), tilt)
        far, near = larger / (1 - slope), -variance / np.where(larger, larger, 1.0)
        below, above = np.minimum(far, near), np.maximum(far, near)
        if curve.state.covariance.meat is not None:  # it may have no variance at the estimate
            is_lost = np.isnan(errors_of(curve.state, rows[0] + steps[:, None] * rows[1]))
            below[is_lost] = above[is_lost] = np.nan
    estimate, lower, upper = (middle + (steps + u) * run for u in (0, below, above))
    return Inverse(estimate, lower, upper, np.ones(len(y)))


def invert_curve(curve: Curve, y: Floats, noise: Floats, level: float) -> Inverse:
    """Bracket each solution and limit on a scan of the curve, then bisect."""
    scan = _ScannedCurve(curve, level)
    has_band = not (np.isnan(scan.errors) & scan.in_range & np.isfinite(scan.heights)).any()
    found = np.full((4, len(y)), np.nan)
    for start in range(0, len(y), _HEIGHTS_AT_ONCE):
        some = np.arange(start, min(start + _HEIGHTS_AT_ONCE, len(y)))
        found[0, some], found[3, some] = scan.estimates(y[some])
        some = some[(found[3, some] == 1) & ~np.isnan(np.max(scan.t) * noise[some]) & has_band]
        found[1:3, some] = scan.limits(y[some], noise[some], found[0, some])
    return Inverse(*found)


class _ScannedCurve:
    def __init__(self, curve: Curve, level: float) -> None:
        self.curve, self.level = curve, level
        self.x = x = curve.scan()
        self.heights, self.errors, self.t = curve.band(x, level)
        self.lowest, self.highest = curve.limits
        self.in_range = (x >= self.lowest) & (x <= self.highest)
        first, last = np.flatnonzero(self.in_range)[[0, -1]]
        # Past a turn outside the data, a polynomial only retraces heights for no good reason.
        self.branch = slice(
            first - _steady_steps(self.heights[first + 1 :: -1]),
            last + _steady_steps(self.heights[last - 1 :]) + 1,
        )

    def estimates(self, y: Floats) -> tuple[Floats, Integers]:
        """The solution for each y, and their number. Those in the fitted range take precedence."""
        x, heights = self.x[self.branch], self.heights[self.branch]
        sides = np.sign(heights - y[:, None])
        owners, before = np.nonzero(sides[:, :-1] * sides[:, 1:] < 0)
        roots, is_real = self._roots(y[owners], x[before], x[before + 1], sides[owners, before])
        exact_owners, exact = np.nonzero(sides == 0)
        owners = np.concatenate([owners[is_real], exact_owners])
        roots = np.concatenate([roots[is_real], x[exact]])
        inside = (roots >= self.lowest) & (roots <= self.highest)
        counted = inside | ~np.isin(owners, owners[inside])
        counts = np.bincount(owners[counted], minlength=len(y))
        estimates = np.empty(len(y))
        estimates[owners[counted]] = roots[counted]
        return np.where(counts == 1, estimates, np.nan), counts

    def _roots(self, y: Floats, left: Floats, right: Floats, side: Floats) -> tuple[Floats, Mask]:
        """Where the curve passes y in each bracket, and whether it does so without a jump."""
        if not len(y):
            return y, np.zeros(0, dtype=bool)

        def miss(x: Floats) -> Floats:
            return (self.curve.whitened(x)[0] - y) * side

        a, b = bisect(lambda x: miss(x) > 0, left, right)
        over, under = miss(a), -miss(b)
        share = np.maximum(8 * (b - a) / (right - left), 1e-3)
        return np.where(over < under, a, b), over + under <= share * (miss(left) - miss(right))

    def limits(self, y: Floats, noise: Floats, estimate: Floats) -> Floats:
        """The ends of the set, counting the piece about the estimate and any in the range."""
        outside = self._excludes(y[:, None], noise[:, None], self.heights, self.errors, self.t)
        limits = np.empty((2, len(y)))
        for limit, sign in zip(limits, (-1, 1), strict=True):
            # Mirrored for the lower limit, so that both searches run upward.
            x, out = sign * self.x[::sign], outside[:, ::sign]
            plausible = np.where(self.in_range[::sign] & ~out, x, -np.inf)
            start = np.maximum(sign * estimate, plausible.max(axis=1))
            ahead = out & (x > start[:, None])
            closes = ahead.any(axis=1)
            stop = ahead[closes].argmax(axis=1)
            last = np.maximum(start[closes], x[np.maximum(stop - 1, 0)])
            limit[:] = sign * np.inf
            limit[closes] = self._edge(y[closes], noise[closes], sign * last, sign * x[stop])
        # A set that leaves by one end and returns by the other is two rays, as Fieller's can be.
        wraps = np.isinf(limits).any(axis=0) & ~outside[:, 0] & ~outside[:, -1]
        limits[:, wraps] = [[-np.inf], [np.inf]]
        return limits

    def _edge(self, y: Floats, noise: Floats, inside: Floats, outside: Floats) -> Floats:
        return bisect(
            lambda x: ~self._excludes(y, noise, *self.curve.band(x, self.level)), inside, outside
        )[0]

    def _excludes(self, y: Floats, noise: Floats, heights: Floats, errors: Floats, t: Any) -> Mask:
        return np.asarray(np.abs(y - heights) > t * np.hypot(errors, noise))


def _steady_steps(heights: Floats) -> int:
    """How many steps after the first go on without reversing its direction."""
    slopes = np.sign(np.diff(heights))
    reverses = slopes[1:] * slopes[0] < 0
    return int(reverses.argmax()) if reverses.any() else len(reverses)

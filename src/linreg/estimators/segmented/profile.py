"""Where a jump may lie, in a form that is small and lists no row's value."""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers

# A gap this much less likely than the best is outside every interval that can be asked for.
LARGEST_DEVIANCE = 80.0
_EXACT_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99, 0.999)
_TAILS = np.array([1e-8, 1e-6, 1e-4, 1e-3, 0.01])
_QUANTILES = np.concatenate([_TAILS, np.arange(1, 40) / 40, 1 - _TAILS])
MOST_STRETCHES = len(_QUANTILES) + 2 * len(_EXACT_LEVELS) + 3
# The grid's steps in each doubling of the distance. Among many gaps, a finer one hides them too.
_FEWEST_STEPS, _MOST_STEPS, _GAPS_PER_STEP = 8, 128, 8
# With every digit, a stretch's chance and deviance would give the widths of its gaps away.
_KEPT_BITS = 10


class Profile(NamedTuple):
    """The profile likelihood of a jump's place, over stretches of the predictor in order."""

    left: Floats
    right: Floats
    deviances: Floats
    """The least in each: its residual sum of squares above the best, over sigma²."""
    chances: Floats
    """Each one's share of the likelihood."""
    se: float
    """The standard deviation of the likelihood."""
    is_rounded: bool = False
    """Whether the ends are the points of a grid. If not, they are values in the data."""

    def interval(self, level: float) -> tuple[float, float]:
        """Hansen's (2000) likelihood-ratio interval."""
        first, last = _ends(self.deviances, level)
        return self.left[first], self.right[last - 1]

    def chance_below(self, x: Floats) -> Floats:
        """The chance that the jump lies below each x. Within a stretch it is spread evenly."""
        reached = self.chances.cumsum()
        ends = np.column_stack([self.left, self.right]).ravel()
        return np.asarray(np.interp(x, ends, np.append(0, reached.repeat(2)[:-1]), right=1.0))


def profile_of(left: Floats, right: Floats, deviances: Floats) -> Profile:
    """The profile, from the ends and the deviance of each likely gap between the values of x."""
    chances = np.exp(-deviances / 2)
    chances /= chances.sum()
    middles = (left - left[0] + (right - left[0])) / 2
    unit = right[-1] - left[0]  # so that squares stay in range
    spreads = ((middles - chances @ middles) / unit) ** 2 + ((right - left) / unit) ** 2 / 12
    return Profile(left, right, deviances, chances, float(unit * math.sqrt(chances @ spreads)))


def rounded(
    profile: Profile, at: float, lowest: float = -math.inf, highest: float = math.inf
) -> Profile:
    """The profile on a grid about the estimate ``at``, within the predictor's range.

    The grid's distances from ``at`` grow by up to 9% a step, and an interval's end moves out to
    the next point.
    """
    if profile.is_rounded:
        return profile
    own = int(np.searchsorted(profile.right[:-1], at, side="right"))
    grid = np.unique(_grid(profile, at, own).clip(lowest, highest))
    # No chance may spill out of the estimate's own gap: times a large jump squared, it would
    # swamp the errors at the two rows beside it.
    left, right = profile.left.copy(), profile.right.copy()
    if len(inner := grid[(grid >= left[own]) & (grid <= right[own])]) > 1:
        left[own], right[own] = inner[0], inner[-1]
    chances = np.diff(profile._replace(left=left, right=right).chance_below(grid)).clip(0)
    firsts = np.searchsorted(profile.right, grid[:-1], side="right")
    lasts = np.searchsorted(profile.left, grid[1:], side="left")
    used = np.flatnonzero(firsts < lasts)
    deviances = np.array([profile.deviances[firsts[i] : lasts[i]].min() for i in used])
    cells = Profile(grid[used], grid[used + 1], deviances, chances[used], profile.se, True)
    return _pooled(cells, np.searchsorted(cells.left, [left[own], right[own]]))


def _pooled(cells: Profile, kept_cuts: Integers) -> Profile:
    """At most `MOST_STRETCHES`, cut at the usual intervals' ends and at quantiles of the chance."""
    left, right, deviances, chances = cells[:4]
    cuts = np.arange(len(left) + 1)
    if len(left) > MOST_STRETCHES:
        ends = np.ravel([_ends(deviances, level) for level in _EXACT_LEVELS])
        quantiles = np.searchsorted(chances.cumsum(), _QUANTILES)
        cuts = np.unique([0, len(left), *kept_cuts, *ends, *quantiles])
    deviances = _shortened(np.minimum.reduceat(deviances, cuts[:-1]), np.floor)
    chances = _shortened(np.add.reduceat(chances, cuts[:-1]), np.rint)
    return Profile(
        left[cuts[:-1]], right[cuts[1:] - 1], deviances, chances / chances.sum(), cells.se, True
    )


def _ends(deviances: Floats, level: float) -> tuple[int, int]:
    inside = np.flatnonzero(deviances <= -2 * math.log(1 - math.sqrt(level)))
    return inside[0], inside[-1] + 1


def _grid(profile: Profile, at: float, own: int) -> Floats:
    """Points on both sides of ``at``, from within its ``own`` stretch to beyond all of them.

    They are multiples of the standard error, which follows the units and is no round number.
    """
    unit = profile.se or 1.0
    nearest = (profile.right[own] - profile.left[own]) / 2
    farthest = max(at - profile.left[0], profile.right[-1] - at)
    steps = min(max(len(profile.left) // _GAPS_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    first, last = steps * (np.log2([nearest, farthest]) - math.log2(unit))
    radii = unit * 2 ** (np.arange(math.floor(first), math.ceil(last) + 1) / steps)
    return np.concatenate([at - radii, at + radii])


def _shortened(values: Floats, to_whole: np.ufunc) -> Floats:
    """Rounded to about three digits."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(to_whole(np.ldexp(fractions, _KEPT_BITS)), exponents - _KEPT_BITS)  # type: ignore[no-any-return]

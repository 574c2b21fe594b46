"""Where a jump may lie, in a size that does not grow with the rows."""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats

# A gap this much less likely than the best is outside every interval that can be asked for.
_LARGEST_DEVIANCE = 80.0
_EXACT_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99, 0.999)
_TAILS = np.array([1e-8, 1e-6, 1e-4, 1e-3, 0.01])
_QUANTILES = np.concatenate([_TAILS, np.arange(1, 40) / 40, 1 - _TAILS])
MOST_STRETCHES = len(_QUANTILES) + 2 * len(_EXACT_LEVELS) + 1


class Profile(NamedTuple):
    """Stretches of the predictor in order, each one gap between its values or a run of them."""

    left: Floats
    right: Floats
    deviances: Floats
    """The least in each: its residual sum of squares above the best, over sigma²."""
    chances: Floats
    """Each one's share of the likelihood."""
    se: float
    """The standard deviation of the likelihood."""

    def interval(self, level: float) -> tuple[float, float]:
        """Hansen's (2000) likelihood-ratio interval."""
        first, last = _ends(self.deviances, level)
        return self.left[first], self.right[last - 1]


def profile_of(left: Floats, right: Floats, deviances: Floats) -> Profile:
    """From every gap. Many are pooled, or a saved fit would hold a whole column of the data."""
    likely = deviances <= _LARGEST_DEVIANCE
    left, right, deviances = left[likely], right[likely], deviances[likely]
    chances = np.exp(-deviances / 2)
    chances /= chances.sum()
    middles = (left - left[0] + (right - left[0])) / 2
    unit = right[-1] - left[0]  # so that squares stay in range
    spreads = ((middles - chances @ middles) / unit) ** 2 + ((right - left) / unit) ** 2 / 12
    cuts = np.arange(len(left) + 1)
    if len(left) > MOST_STRETCHES:
        ends = np.ravel([_ends(deviances, level) for level in _EXACT_LEVELS])
        cuts = np.unique([0, len(left), *ends, *np.searchsorted(chances.cumsum(), _QUANTILES)])
    return Profile(
        left[cuts[:-1]],
        right[cuts[1:] - 1],
        np.minimum.reduceat(deviances, cuts[:-1]),
        np.add.reduceat(chances, cuts[:-1]),
        float(unit * math.sqrt(chances @ spreads)),
    )


def _ends(deviances: Floats, level: float) -> tuple[int, int]:
    inside = np.flatnonzero(deviances <= -2 * math.log(1 - math.sqrt(level)))
    return inside[0], inside[-1] + 1

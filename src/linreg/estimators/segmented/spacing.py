"""How near to each other and to the ends the breaks may be."""

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.estimators.segmented.sample import SortedFit


class Spacing:
    """Each segment needs ``min_size`` observations, and enough distinct values to be identified.

    A hinge on a value counts it for both sides. That closes the set of allowed breaks, so that
    the least RSS is attained.
    """

    def __init__(self, fit: SortedFit, min_size: int):
        self.values, self._before, self.min_size = fit.axis.values, fit.axis.before, min_size
        self.is_hinge = fit.kind == "hinge"
        self.distinct = 1 if fit.kind == "jump" else 2
        self._padded = np.concatenate([[-np.inf], self.values, [np.inf]])

    def earliest(self, previous: Floats | float) -> Floats:
        """The first place for a break after another, or after minus infinity."""
        first = self.values.searchsorted(previous, "left" if self.is_hinge else "right")
        stop, before = first + self.distinct, self._before
        if self.min_size > 1:
            stop = np.maximum(stop, before.searchsorted(before[first] + self.min_size))
        return self._padded.take(stop, mode="clip")

    def latest(self, following: Floats | float) -> Floats:
        """The last place for a break before another, or before infinity."""
        stop = self.values.searchsorted(following, "right")
        first, before = stop - self.distinct, self._before
        if self.min_size > 1:
            enough = before.searchsorted(before[stop] - self.min_size, "right") - 1
            first = np.minimum(first, enough)
        return self._padded.take(first + self.is_hinge, mode="clip")

    def capacity(self, enough: int) -> int:
        """How many breaks fit, counting no further than ``enough``."""
        place, count = self.earliest(-np.inf), 0
        while count < enough and place <= self.latest(np.inf):
            place, count = self.earliest(place), count + 1
        return count

    def repair(self, breaks: Floats) -> Floats:
        """Rows of breaks, sorted and pushed apart until they are allowed."""
        breaks = np.sort(breaks, axis=-1)
        neighbour: Floats | float = -np.inf
        for j in range(breaks.shape[-1]):
            neighbour = breaks[..., j] = np.maximum(breaks[..., j], self.earliest(neighbour))
        neighbour = np.inf
        for j in reversed(range(breaks.shape[-1])):
            neighbour = breaks[..., j] = np.minimum(breaks[..., j], self.latest(neighbour))
        return breaks

    def between(self, previous: Floats, following: Floats, places: Floats) -> Mask:
        """Which of the ``places`` a break may take between two others, which may be infinite."""
        return (places >= self.earliest(previous)) & (places <= self.latest(following))

    def allows(self, fixed: Floats, places: Floats) -> Mask:
        """Which of the ``places`` one more break may take among the sorted ``fixed`` ones."""
        ends = np.concatenate([[-np.inf], fixed, [np.inf]])[:, None]
        return np.asarray(self.between(ends[:-1], ends[1:], places).any(axis=0))

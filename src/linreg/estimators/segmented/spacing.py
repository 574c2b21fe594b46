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
        self.values = values = fit.axis.values
        self.is_hinge = fit.kind == "hinge"
        self.distinct = 1 if fit.kind == "jump" else 2
        size = len(values)
        # By the first value of a segment, the earliest break that can end it; and by one past
        # its last value, the latest break that can begin it.
        unshared = 0 if self.is_hinge else 1
        self._ends = np.concatenate([values[self.distinct - 1 :], np.full(self.distinct, np.inf)])
        padding = np.full(self.distinct + unshared, -np.inf)
        self._beginnings = np.concatenate([padding, values])[: size + 1]
        if min_size > 1:
            counts = np.ones(len(fit.x)) if fit.counts is None else fit.counts
            before = np.concatenate([[0], np.cumsum(fit.axis.totals(counts))])
            padded = np.concatenate([[-np.inf], values, [np.inf]])
            np.maximum(self._ends, padded[before.searchsorted(before + min_size)], out=self._ends)
            first = before.searchsorted(before - min_size, "right") - unshared
            np.minimum(self._beginnings, padded[np.maximum(first, 0)], out=self._beginnings)

    def earliest(self, previous: Floats | float) -> Floats:
        """The first place for a break after another, or after minus infinity."""
        return self._ends[self.values.searchsorted(previous, "left" if self.is_hinge else "right")]

    def latest(self, following: Floats | float) -> Floats:
        """The last place for a break before another, or before infinity."""
        return self._beginnings[self.values.searchsorted(following, "right")]

    def capacity(self, enough: int) -> int:
        """How many breaks fit, counting no further than ``enough``."""
        place, count = self._ends[0], 0
        while count < enough and place <= self._beginnings[-1]:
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

    def openings(self, fixed: Floats) -> tuple[Mask, Mask]:
        """The sites where one more break may be on the value, and where it may be past it."""
        on_value, past_value = np.zeros((2, len(self.values) - 1), bool)
        firsts = self.values.searchsorted(self.earliest(np.append(-np.inf, fixed)))
        stops = self.values.searchsorted(self.latest(np.append(fixed, np.inf)), "right")
        for first, stop in zip(firsts, stops, strict=True):
            on_value[first:stop] = True
            past_value[first : max(stop - 1, 0)] = True
        return on_value, past_value

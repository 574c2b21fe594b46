"""Which rows belong to each fit, and how fits are dealt into batches."""

import itertools
from typing import NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.linalg.extended import exact_sum

# Sizes in one batch differ by less than the factor 2 ** (1 / this), which bounds the padding.
_CLASSES_PER_DOUBLING = 2
# A batch has a fixed cost of about this many rows, so that much padding is worth one batch less.
_FREE_PADDING = 3000


class Spans(NamedTuple):
    """Each fit has the rows ``order[start:stop]``. For solving, neither may ever decrease."""

    starts: Integers
    stops: Integers
    order: Integers | None = None
    """None if the rows are in order already."""

    @property
    def lengths(self) -> Integers:
        return self.stops - self.starts

    def rows_at(self, places: Integers) -> Integers:
        """The rows at these places in the order."""
        return places if self.order is None else self.order.take(places, mode="clip")

    def rows_of(self, fit: int) -> Integers:
        """The rows of one fit."""
        return self.rows_at(np.arange(self.starts[fit], self.stops[fit]))

    def owners(self) -> Integers:
        """Each row's fit, if every row is in exactly one."""
        fits = np.repeat(np.arange(len(self.starts)), self.lengths)
        if self.order is not None:
            fits[self.order] = fits.copy()
        return fits

    def among(self, kept: Integers | None, length: int) -> "Spans":
        """These spans, renumbered over those of the ``length`` rows that were ``kept``."""
        if kept is None:
            return self
        renumbered = np.full(length, -1)
        renumbered[kept] = np.arange(len(kept))
        ordered = self._ordered(renumbered)
        before = _running_total(ordered >= 0)
        order = None if self.order is None else ordered[ordered >= 0]
        return Spans(before[self.starts], before[self.stops], order)

    def repeats(self, among: Mask) -> tuple[Integers, Integers]:
        """Those of the marked fits that have the rows of an earlier one, and the first such."""
        is_repeat = (self.stops[1:] == self.stops[:-1]) & (self.starts[1:] == self.starts[:-1])
        repeats = np.flatnonzero(is_repeat & among[1:] & among[:-1]) + 1
        is_first = np.diff(repeats, prepend=-1) > 1
        return repeats, np.maximum.accumulate((repeats - 1) * is_first)

    def totals(self, counts: AnyArray) -> Integers:
        """Each fit's sum of whole numbers."""
        before = _running_total(self._ordered(counts))
        return before[self.stops] - before[self.starts]

    def lacks(self, codes: Integers, count: int) -> Mask:
        """Whether each fit has no row of each of ``count`` levels, (count, fits)."""
        ordered = self._ordered(codes.astype(np.min_scalar_type(count)))
        places = (np.append(np.flatnonzero(ordered == i), len(ordered)) for i in range(count))
        return np.array([each[each.searchsorted(self.starts)] >= self.stops for each in places])

    def sums(self, values: Floats) -> Floats:
        """Each fit's sum, with the rounding put back that large values of other fits cause."""
        sums, rest = np.zeros(len(self.starts)), self._ordered(values)
        for _ in range(3):
            before = _running_total(rest)
            sums += before[self.stops] - before[self.starts]
            rest = exact_sum(before[:-1], rest).low
        return sums

    def minima(self, values: AnyArray) -> AnyArray:
        """Each fit's least value, from two runs of a power of two rows that cover its span."""
        least = self._ordered(values)
        levels = np.frexp(self.lengths)[1] - 1
        minima = np.zeros(len(levels), values.dtype)
        for level in range(levels.max() + 1):
            run, fits = 1 << level, np.flatnonzero(levels == level)
            minima[fits] = np.minimum(least[self.starts[fits]], least[self.stops[fits] - run])
            least = np.minimum(least[:-run], least[run:])
        return minima

    def _ordered(self, values: AnyArray) -> AnyArray:
        return values if self.order is None else values[self.order]


def _running_total(values: AnyArray) -> AnyArray:
    return np.concatenate([[0], np.cumsum(values)])


def batches_of(sizes: Integers, budget: int) -> list[Integers]:
    """Positions of similar sizes, about as many in each batch as fill the budget when padded."""
    if not len(sizes):
        return []
    classes = (np.log2(sizes) * _CLASSES_PER_DOUBLING).astype(np.int8)
    order = np.argsort(classes, kind="stable")
    edges = [0, *(np.flatnonzero(np.diff(classes[order])) + 1).tolist(), len(order)]
    batches: list[Integers] = []
    first = 0
    for stop, following in itertools.zip_longest(edges[1:], edges[2:]):
        if following and (stop - first) * sizes[order[following - 1]] < _FREE_PADDING:
            continue
        members, first = order[first:stop], stop
        count = -(-len(members) * int(sizes[members].max()) // budget)
        batches += np.array_split(members, min(count, len(members)))
    return batches

"""Exact quantiles in bounded memory: count values by their leading bits, then look closer."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers, Mask

_MOST_BINS = 2**16
_SIGN = np.uint64(1 << 63)


class Histogram(NamedTuple):
    """Counts of the values that agree but for their last ``loose_bits``, in order."""

    least: Floats
    """The least value in each bin."""
    counts: Floats
    loose_bits: int

    @classmethod
    def of(cls, values: Floats, counts: Floats | None, loose_bits: int = 0) -> "Histogram":
        if not len(values):
            return cls(values, values, loose_bits)
        if counts is None:
            values, counts = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values, kind="stable")
            values, counts = values[order], counts[order]
        keys = _keys(values)
        changes = keys[1:] ^ keys[:-1]
        if len(changes) > _MOST_BINS:
            largest_merged = int(np.partition(changes, -_MOST_BINS)[-_MOST_BINS])
            loose_bits = max(loose_bits, largest_merged.bit_length())
        starts = np.append(0, 1 + np.flatnonzero(changes >> np.uint64(loose_bits)))
        return cls(values[starts], np.add.reduceat(counts, starts), loose_bits)

    def joined(self, other: "Histogram") -> "Histogram":
        least, counts = np.append(self.least, other.least), np.append(self.counts, other.counts)
        return Histogram.of(least, counts, max(self.loose_bits, other.loose_bits))

    def take(self, places: Integers) -> "Histogram":
        return Histogram(self.least[places], self.counts[places], self.loose_bits)

    def within(self, values: Floats) -> Mask:
        """Which of the values lie in one of the bins."""
        bits = np.uint64(self.loose_bits)
        own, theirs = _keys(self.least) >> bits, _keys(values) >> bits
        return np.asarray(own[np.searchsorted(own[:-1], theirs)] == theirs)

    def refined(self, coarse: "Histogram", fine: "Histogram") -> "Histogram":
        """With the ``coarse`` bins split into ``fine`` ones, to which alone `loose_bits` holds."""
        others = ~coarse.within(self.least)
        least = np.append(self.least[others], fine.least)
        order = np.argsort(least)
        return Histogram(
            least[order], np.append(self.counts[others], fine.counts)[order], fine.loose_bits
        )


def _keys(values: Floats) -> AnyArray:
    """Whole numbers in the order of the values. Adding zero clears the sign of -0.0."""
    bits = (values + 0.0).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)

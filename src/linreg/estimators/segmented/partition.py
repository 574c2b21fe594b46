"""The exact best jumps when segments share nothing (Bai and Perron, 2003).

The best k segments of the first j values extend the best k - 1 segments of some shorter run. Each
new value updates the fits of all the segments that end there by their recursive residuals. Those
only add to an RSS, so short segments and nearly perfect fits keep their digits.
"""

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, counted
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.spacing import Spacing

# About a minute's work, in passes over one pair of values.
_MOST_PASSES = 1e11


def _check_size(size: int, count: int, has_slopes: bool) -> None:
    passes = (20 if has_slopes else 10) + 2 * count
    most = int((2 * _MOST_PASSES / passes) ** 0.5) // 1000 * 1000
    if size > max(most, 1000):
        raise DataError(
            f"The exact search for {counted(count, 'jump')} among {size:,} distinct x values would "
            f"take minutes. Round x to at most {max(most, 1000):,} distinct values, or ask for one "
            "break, which is quick at any size."
        )


def best_partition(fit: SortedFit, spacing: Spacing, count: int) -> Floats:
    """The ``count`` jumps with the least RSS, each as the value of x to its left."""
    values, has_slopes = fit.axis.values, fit.kind == "both"
    size = len(values)
    _check_size(size, count, has_slopes)
    weights = fit.axis.totals(fit.roots**2)
    # The scatter among tied rows is the same for every partition, so their means suffice.
    means = fit.axis.totals(fit.roots * fit.residuals) / weights
    # How many first values are early enough for a segment that ends at each value.
    choices = spacing.earliest(np.append(-np.inf, values[:-1])).searchsorted(values, "right")
    # Of the segment from each first value so far; x is measured from that value.
    segments = np.zeros((6, size))
    segments[0], segments[1] = weights, means
    least = np.full((count + 2, size + 1), np.inf)
    least[0, 0] = 0
    firsts = np.zeros((count + 1, size + 1), np.intp)
    layers = np.arange(count + 1)
    for last in range(size):
        total, level, rss, centre, spread, slope = segments[:, :last]
        share = weights[last] / (total + weights[last])
        weight = total * share
        total += weights[last]
        surprise = means[last] - level
        level += share * surprise
        if has_slopes:
            distance = values[last] - values[:last] - centre
            centre += share * distance
            surprise -= slope * distance
            pull = weight * distance
            weight *= spread
            spread += pull * distance + np.finfo(float).tiny
            weight /= spread
            slope += pull * surprise / spread
        rss += weight * surprise * surprise
        if choices[last]:
            depth = count + (last == size - 1)  # only the last value ends the last segment
            totals = least[:depth, : choices[last]] + segments[2, : choices[last]]
            firsts[:depth, last + 1] = chosen = totals.argmin(axis=1)
            least[1 : depth + 1, last + 1] = totals[layers[:depth], chosen]
    breaks, stop = np.empty(count), size
    for layer in range(count, 0, -1):
        stop = firsts[layer, stop]
        breaks[layer - 1] = values[stop - 1]
    return breaks

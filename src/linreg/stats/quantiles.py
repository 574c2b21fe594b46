"""Quantiles in which a row counts as often as its frequency."""

import numpy as np

from linreg.arrays import AnyArray, Floats

# The median absolute value of a standard normal, to the digits that R's MASS uses.
_NORMAL_MEDIAN = 0.6745


def quantiles(values: Floats, counts: Floats | None, levels: AnyArray, out_of: int = 1) -> Floats:
    """Quantiles by linear interpolation, as R's and NumPy's default, of the repeated values.

    Whole ``levels`` ``out_of`` a whole number are exact, where a fraction such as 0.1 is not.
    """
    if counts is None:
        ordered, ends = np.sort(values), None
    else:
        order = values.argsort()
        ordered, ends = values[order], counts[order].cumsum()
    ranks, rests = np.divmod(levels * ((len(values) if ends is None else ends[-1]) - 1), out_of)
    below, above = (
        ordered[rank.astype(np.intp) if ends is None else ends.searchsorted(rank, side="right")]
        for rank in (ranks, ranks + (rests > 0))
    )
    return below + (above - below) * (rests / out_of)


def median(values: Floats, counts: Floats | None) -> float:
    """The median of ``values`` (n,), each repeated ``counts`` times. It may reorder them."""
    if counts is not None:
        return float(quantiles(values, counts, np.array([0.5]))[0])
    middle = len(values) // 2
    values.partition(middle)  # np.median partitions at two or three places, which is far slower
    return float(
        values[middle] if len(values) % 2 else (values[middle] + values[:middle].max()) / 2
    )


def median_scale(residuals: Floats, counts: Floats | None) -> float:
    """The median absolute residual, scaled to estimate the sigma of normal errors."""
    return median(np.abs(residuals), counts) / _NORMAL_MEDIAN

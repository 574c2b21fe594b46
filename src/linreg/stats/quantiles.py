"""Quantiles in which a row counts as often as its frequency."""

import numpy as np

from linreg.arrays import AnyArray, Floats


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

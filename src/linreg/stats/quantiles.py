"""Quantiles in which a row counts as often as its frequency."""

import numpy as np

from linreg.arrays import Floats


def quantiles(values: Floats, counts: Floats | None, levels: Floats) -> Floats:
    """Quantiles by linear interpolation, as R's and NumPy's default, of the repeated values."""
    if counts is None:
        ordered, ends = np.sort(values), None
    else:
        order = values.argsort()
        ordered, ends = values[order], counts[order].cumsum()
    places = levels * ((len(values) if ends is None else ends[-1]) - 1)
    below, above = (
        ordered[rank.astype(np.intp) if ends is None else ends.searchsorted(rank, side="right")]
        for rank in (np.floor(places), np.ceil(places))
    )
    return below + (above - below) * (places % 1)  # type: ignore[no-any-return]

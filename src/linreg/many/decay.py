"""Weights that halve with a row's age, and the number of rows that they are worth."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers
from linreg.many.spans import Spans, batches_of

REACH = 50
"""A window ends after so many half-lives, where a weight is under 1e-15."""
_BATCH_ROWS = 100_000


class Decay(NamedTuple):
    """Each row's time, and the half-life: both in rows, or as `moments_of` and in seconds."""

    clock: AnyArray
    halflife: float

    def weights(self, rows: Integers, latest: Integers) -> Floats:
        """The weights of ``rows`` in windows whose ``latest`` row has the weight 1."""
        ages = self.clock[latest] - self.clock[rows]
        if ages.dtype.kind == "c":
            ages = ages.real + ages.imag / 1e9
        return np.asarray(np.exp2(ages / -self.halflife))

    def worth(self, spans: Spans, frequency: Floats | None) -> tuple[Floats, Integers]:
        """Each window's sum of weights, and Kish's effective rows (Σw)² / Σw², rounded."""
        sums, squares = np.zeros(len(spans.starts)), np.ones(len(spans.starts))
        filled = np.flatnonzero(spans.lengths)
        for batch in batches_of(spans.lengths[filled], _BATCH_ROWS):
            fits = filled[batch]
            starts, stops = spans.starts[fits, None], spans.stops[fits, None]
            places = starts + np.arange((stops - starts).max())
            rows = spans.rows_at(np.minimum(places, stops - 1))
            weights = self.weights(rows, rows[:, -1:]) * (places < stops)
            counted = weights if frequency is None else weights * frequency[rows]
            sums[fits], squares[fits] = counted.sum(axis=1), (counted * weights).sum(axis=1)
        return sums, np.rint(sums * sums / squares).astype(np.intp)

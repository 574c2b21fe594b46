"""Weights that halve with a row's age, and the number of rows that they are worth."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers
from linreg.covariance.discounted import effective_rows
from linreg.many.spans import Spans

REACH = 50
"""A window ends after so many half-lives, where a weight is under 1e-15."""


class Decay(NamedTuple):
    """Each row's time, and the half-life: both in rows, or as `moments_of` and in seconds."""

    clock: AnyArray
    halflife: float

    def ages(self, rows: Integers, at: Integers) -> Floats:
        """The half-lives from ``rows`` until the rows ``at``."""
        ages = self.clock.take(at, mode="clip") - self.clock.take(rows, mode="clip")
        if ages.dtype.kind == "c":
            ages = ages.real + ages.imag / 1e9
        return np.asarray(ages / self.halflife)

    def weights(self, rows: Integers, at: Integers) -> Floats:
        """The weights of ``rows``, where those ``at`` have the weight 1."""
        return np.asarray(np.exp2(-self.ages(rows, at)))

    @np.errstate(over="ignore", invalid="ignore")  # in runs across groups, which no window has
    def worth(self, spans: Spans, frequency: Floats | None) -> tuple[Floats, Integers]:
        """Each window's sum of weights and its `effective_rows`, from runs of 1, 2, 4... rows."""
        rows, lengths = spans.rows_at(np.arange(len(self.clock))), spans.lengths
        runs = np.ones((2, len(rows))) * (1.0 if frequency is None else frequency[rows])
        sums, latest = np.zeros((2, len(lengths))), spans.stops - 1
        for run in 1 << np.arange(int(lengths.max()).bit_length()):
            fits = np.flatnonzero(lengths & run)
            ends = latest[fits] - lengths[fits] % run
            weights = self.weights(rows[ends], rows[latest[fits]])
            sums[:, fits] += runs[:, ends] * [weights, weights * weights]
            weights = self.weights(rows[:-run], rows[run:])
            runs[:, run:] += runs[:, :-run] * [weights, weights * weights]
        return sums[0], effective_rows(sums[0], np.maximum(sums[1], 1.0))

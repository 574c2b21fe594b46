"""The sums behind HAC errors, a chunk at a time."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.inference.lagged import bartlett_sum, scores_in_time
from linreg.state import State
from linreg.streaming.reading import Chunk


class Stretch(NamedTuple):
    """Consecutive observations. Only those within ``lags`` of an end meet any others."""

    lags: int
    meat: Floats
    head: Floats
    tail: Floats

    @classmethod
    def of(cls, lags: int, state: State, _: Chunk) -> "Stretch":
        scores = scores_in_time(state)
        return cls(lags, bartlett_sum(scores, lags), *_ends(scores, scores, lags))

    def joined(self, later: "Stretch") -> "Stretch":
        lags, meat = self.lags, self.meat + later.meat
        if lags:
            meat += bartlett_sum(np.hstack([self.tail, later.head]), lags)
            meat -= bartlett_sum(self.tail, lags) + bartlett_sum(later.head, lags)
        heads, tails = np.hstack([self.head, later.head]), np.hstack([self.tail, later.tail])
        return Stretch(lags, meat, *_ends(heads, tails, lags))


def _ends(first: Floats, last: Floats, lags: int) -> tuple[Floats, Floats]:
    return first[:, :lags].copy(), last[:, max(last.shape[1] - lags, 0) :].copy()

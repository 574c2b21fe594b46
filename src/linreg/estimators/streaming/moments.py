"""Means and spreads that merge (Chan, Golub and LeVeque, 1983)."""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.extended import Pair, add, exact_sum
from linreg.linalg.solver import row_lengths


class Moments(NamedTuple):
    """The weighted mean and spread of one column."""

    total: float
    """The sum of the weights."""
    mean: Pair
    length: float
    """The root of the weighted sum of squares about the mean."""

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Moments":
        rough = float(np.average(values, weights=weights))
        deviations = values - rough
        correction = float(np.average(deviations, weights=weights))
        deviations -= correction
        if weights is not None:
            deviations *= np.sqrt(weights)
        total = len(values) if weights is None else float(weights.sum())
        return cls(total, exact_sum(rough, correction), row_lengths(deviations[None]).item())

    def joined(self, other: "Moments") -> "Moments":
        total = self.total + other.total
        gap = add(other.mean, Pair(-self.mean.high, -self.mean.low)).high
        between = gap * math.sqrt(self.total) * math.sqrt(other.total / total)
        mean = add(self.mean, Pair(gap * (other.total / total)))
        return Moments(total, mean, math.hypot(self.length, other.length, between))

    def moved(self, by: float) -> "Moments":
        """With a constant added to every value."""
        return self._replace(mean=add(self.mean, Pair(by)))

    @property
    def mean_and_sd(self) -> tuple[float, float]:
        sd = self.length / math.sqrt(self.total - 1) if self.total > 1 else math.nan
        return self.mean.high, sd

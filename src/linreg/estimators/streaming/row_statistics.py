"""What a fit knows of its rows besides their cross products, a piece at a time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.formula.syntax import Node
from linreg.linalg.extended import Pair, add, exact_sum
from linreg.linalg.solver import row_lengths
from linreg.model.solving import Totals
from linreg.model.state import CellCounts

_SAMPLE = 32


class Moments(NamedTuple):
    """The weighted mean and spread of one column, which merge (Chan, Golub and LeVeque, 1983)."""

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


class RowStatistics(NamedTuple):
    """The totals, each variable's range, means and counts of levels, over some rows."""

    totals: Totals
    lowest: Floats
    highest: Floats
    sample: Floats
    """A few rows: each variable's values, and last their weights."""
    moments: Mapping[Node, Moments]
    """Over the observations, of whatever the cross products do not tell."""
    sizes: Mapping[Node, float]
    """For each atom that is computed, the typical size of what it is computed from."""
    cells: CellCounts

    def joined(self, other: "RowStatistics") -> "RowStatistics":
        share = other.totals.total_weight / (self.totals.total_weight + other.totals.total_weight)
        return RowStatistics(
            Totals(*(a + b for a, b in zip(self.totals, other.totals, strict=True))),  # type: ignore[arg-type]
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
            _thinned(np.hstack([self.sample, other.sample])),
            {node: each.joined(other.moments[node]) for node, each in self.moments.items()},
            {node: size + (other.sizes[node] - size) * share for node, size in self.sizes.items()},
            {group: counts + other.cells[group] for group, counts in self.cells.items()},
        )


def sample_with_weights(rows: Rows) -> Floats:
    """A few evenly spaced rows as columns: each variable's value, and last the weight."""
    values = _thinned(rows.values)
    weights = np.ones(values.shape[1]) if rows.weights is None else _thinned(rows.weights)
    return np.vstack([values, weights])


def _thinned(values: Floats) -> Floats:
    return values[..., :: values.shape[-1] // _SAMPLE or 1]

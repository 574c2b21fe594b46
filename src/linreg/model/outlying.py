"""How far each row's predictors lie from those of the bulk, in a way that no cluster can mask."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.model.state import State
from linreg.stats.quantiles import quantiles
from linreg.stats.robust_distances import distance_limit, robust_distances

_SAMPLE = 200
# Beside a value this many spreads out, whitened rows have too few digits left for the bulk.
_REMOTE = 1e9
_BULK, _BLURRED = 1e5, 1e-13


class Distances(NamedTuple):
    values: Floats
    """Shape (n,)."""
    limit: float
    """A row beyond it is a leverage point. It is infinite if no predictor counts."""


def numeric_predictors(state: State) -> Floats:
    """The expressions (k, n) that the columns are powers, splines or products of.

    One that has the same value in half of the rows, as a flag does, has no spread in the bulk. It
    is left out, as factors are.
    """
    rows, kept = state.rows, []
    frame = state.design.frame(rows)
    for values in map(frame.column, state.design.degrees()):
        middles = quantiles(values, rows.frequency, np.array([0.49, 0.51]))
        if max(np.average(values == each, weights=rows.frequency) for each in middles) < 0.5:
            kept.append(values)
    return np.array(kept, float).reshape(len(kept), rows.length)


def remote_rows(design: Design, rows: Rows) -> Integers:
    """The rows in which a predictor is so far out that it can only be a code or a slip."""
    frame, is_remote = design.frame(rows), np.zeros(rows.length, bool)
    for values in map(frame.column, design.degrees()):
        sample = np.sort(values[:: len(values) // _SAMPLE + 1])
        half = len(sample) // 2
        spread = (sample[half:] - sample[: len(sample) - half]).min()  # of the shortest half
        if 0 < spread < np.ptp(values) / _REMOTE:
            is_far = np.abs(values - sample[half]) > _REMOTE * spread / 2
            # Else the half is one value but for rounding, or the values span many magnitudes.
            if spread > max(np.ptp(values[~is_far]) / _BULK, _BLURRED * abs(sample[half])):
                is_remote |= is_far
    return np.flatnonzero(is_remote)


def predictor_distances(state: State) -> Distances:
    """The robust distances of the `numeric_predictors`; for `State.remember`."""
    values, dimensions = robust_distances(numeric_predictors(state), state.rows.frequency)
    return Distances(values, distance_limit(dimensions))

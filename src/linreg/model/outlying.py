"""How far each row's predictors lie from those of the bulk, in a way that no cluster can mask."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.model.state import State
from linreg.stats.quantiles import quantiles
from linreg.stats.robust_distances import distance_limit, robust_distances
from linreg.terms.expressions import Frame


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
    frame = Frame(state.design.sources.scope, rows)
    for values in map(frame.column, state.design.degrees()):
        middles = quantiles(values, rows.frequency, np.array([0.49, 0.51]))
        if max(np.average(values == each, weights=rows.frequency) for each in middles) < 0.5:
            kept.append(values)
    return np.array(kept, float).reshape(len(kept), rows.length)


def predictor_distances(state: State) -> Distances:
    """The robust distances of the `numeric_predictors`; for `State.remember`."""
    values, dimensions = robust_distances(numeric_predictors(state), state.rows.frequency)
    return Distances(values, distance_limit(dimensions))

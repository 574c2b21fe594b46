"""Whether a stream's dependencies may be the doing of far rows; see `design.swamping`.

The rows are gone, so the fit cannot be tried without the far ones. A dependency is refused if a
value is so far from a sample of the others that none could be told.
"""

import functools
import operator

import numpy as np

from linreg.design.swamping import (
    centre_and_spread,
    doubtful_columns,
    highest_degrees,
    past_a_gap,
    swamped,
)
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.estimators.streaming.row_statistics import RowStatistics
from linreg.formula.syntax import Name
from linreg.model.state import State

# Beside a row this many times their size, the others keep four digits.
_SWAMPING = 1e12
# The rounding of a float32 row this far out is near the size of what a predictor adds to others.
_SWAMPING_IF_NARROW = 1e5
# A smaller value is no fill value. It is far only from zeros that are rounding noise.
_LEAST_FILL = 1e4


def refuse_if_swamped(state: State, statistics: RowStatistics, passes: Passes) -> None:
    """Raise a `DataError` if a far value or weight may be why the fit found a dependency."""
    design = state.design
    if not (doubtful := doubtful_columns(design, state.solution.factor)):
        return
    degrees = highest_degrees(design, doubtful)
    for i, variable in enumerate(design.variables):
        if (degree := degrees.get(Name(0, variable.name))) is None:
            continue
        values = np.append(statistics.sample[i], [statistics.lowest[i], statistics.highest[i]])
        centre, spread = centre_and_spread(values, values)
        with np.errstate(all="ignore"):
            ratios = np.abs(values - centre) / spread
            gap = _SWAMPING if variable.bits == 64 else _SWAMPING_IF_NARROW
            is_far = past_a_gap(ratios, gap ** (1 / degree))
        value = float(values[ratios.argmax()])
        if is_far.any() and abs(value) >= _LEAST_FILL:
            if passes.source.can_repeat:  # to name the row
                passes.fold(functools.partial(_refuse_value, i, value), operator.or_)
            raise swamped(f"{variable.name} is {value:.6g} in some row")
    mean_weight = state.total_weight / statistics.totals.observations
    if mean_weight > _SWAMPING**2 * np.quantile(statistics.sample[-1], 0.25):
        raise swamped(f"Some row has a weight of about {state.total_weight:.1g}")


def _refuse_value(position: int, value: float, chunk: Chunk) -> bool:
    rows = chunk.rows
    if len(found := np.flatnonzero(rows.values[position] == value)):
        raise swamped(f"{rows.variables[position].name} is {value:.6g} in {rows.label(found[0])}")
    return False

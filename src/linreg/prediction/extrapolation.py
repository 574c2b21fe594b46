"""Which new rows lie outside the fitted ones: beyond a range, or with more leverage than any."""

import math
from typing import Any

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Counts, Rows
from linreg.data.variables import Variable, decode
from linreg.data.written import spellings
from linreg.design.design import Design
from linreg.design.knots import arguments_of
from linreg.design.points import names_in
from linreg.errors import PredictionWarning, counted, warn
from linreg.model.leverage import squared_lengths
from linreg.model.row_facts import ranges
from linreg.model.state import State

# Far more than a fitted row's leverage can differ by when it is computed another way.
_ROUNDING = 1e-6


def greatest_leverage(state: State) -> float:
    """The greatest x'(X'WX)⁻¹x in the data, or a bound on it; for use with `State.remember`.

    A row's own weight is left out: it says how well the row was measured, and not where it lies.
    """
    if state.row_facts is not None:
        return state.row_facts.greatest_leverage
    if not state.has_factor:
        return math.inf
    if state.written:
        return float(leverages_of(state, state.rows).max())
    return float(max(state.map_rows(lambda _, q: squared_lengths(q).max(), state.is_kept)))


def leverage_limit(counts: Counts) -> float:
    """A bound on `greatest_leverage`, for when that is not known. Weights remove the bound."""
    return math.inf if counts.has_precision else 1.0


def leverages_of(state: State, new: Rows) -> Floats:
    """x'(X'WX)⁻¹x for each row."""
    if state.written and (absorbed := state.solved.absorbed) and absorbed.has_variances:
        return leverages_of(state.solved, new) + absorbed.variances(new)
    return np.concatenate(state.map_rows(lambda _, q: squared_lengths(q), state.is_kept, new))


def are_remote(state: State, leverages: Floats) -> Mask:
    """Whether each of the ``leverages`` passes the greatest in the data: hidden extrapolation."""
    limit = state.rank / state.total_weight  # the mean, which may spare a pass over the data
    if (leverages > limit).any():
        limit = state.remember(greatest_leverage) * (1 + _ROUNDING)
    return leverages > limit


def outside_range(state: State, new: Rows, values: Floats | None = None) -> Mask:
    """Whether any predictor lies outside its fitted range, in each row or in a block of values."""
    values = new.values if values is None else values
    lowest, highest = _limits(state, new)
    outside = values[: len(lowest)] < lowest[:, None]
    outside |= values[: len(lowest)] > highest[:, None]
    return np.logical_or.reduce(outside)  # type: ignore[no-any-return]


def _limits(state: State, new: Rows) -> tuple[Floats, Floats]:
    """Each predictor's range, which takes in both spellings of an end that is a float32."""
    lowest, highest = state.remember(ranges)
    if narrow := [i for i, each in enumerate(new.variables[: len(lowest)]) if each.bits < 64]:
        lowest, highest = lowest.copy(), highest.copy()
    for i in narrow:
        lowest[i] = min(spellings(lowest[i], new.variables[i].bits))
        highest[i] = max(spellings(highest[i], new.variables[i].bits))
    return lowest, highest


def warn_of_curves(state: State, new: Rows) -> None:
    """Warn where a polynomial or a spline is followed beyond the data, where it goes astray."""
    for position in state.remember(_curved):
        if warn_if_outside(new, position, *(limit[position] for limit in _limits(state, new))):
            return


def warn_if_outside(new: Rows, position: int, lowest: Any, highest: Any) -> bool:
    """Whether it warned of a curved predictor beyond its limits: numbers, or one for each row."""
    values, variable = new.values[position], new.variables[position]
    if not (outside := (values < lowest) | (values > highest)).any():
        return False
    first = int(outside.argmax())
    low, high, value = (
        _written(variable, each[first]) for each in np.broadcast_arrays(lowest, highest, values)
    )
    warn(
        f"Extrapolating a curve: {variable.name} lies outside its fitted range, {low} to {high}, "
        f"in {counted(outside.sum(), 'row')} ({value} at {new.label(first)}).",
        PredictionWarning,
    )
    return True


def _written(variable: Variable, stored: float) -> str:
    """A stored value as the user knows it: a number, or a date."""
    if not variable.holds_dates:
        return f"{stored:g}"
    return str(decode(variable, np.array([stored]), False)[0].round("s")).removesuffix(" 00:00:00")


def _curved(state: State) -> list[int]:
    return curved_predictors(state.design)


def curved_predictors(design: Design) -> list[int]:
    """The positions of the predictors that are in a polynomial or a spline."""
    curved = [node for node, degree in design.degrees().items() if degree > 1]
    names = set().union(*map(names_in, [*curved, *arguments_of(design, "spline")]))
    requests = enumerate(design.model.predictors)
    return [i for i, request in requests if request.name in names and not request.as_levels]

"""Which new rows lie outside the range of the fitted ones."""

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.blocks import map_blocks
from linreg.data.rows import Rows
from linreg.design.piecewise import arguments_of
from linreg.errors import PredictionWarning, counted, warn
from linreg.formula.syntax import Name, walk
from linreg.inference.digest import ranges
from linreg.state import State


def outside_range(state: State, new: Rows) -> Mask:
    """Whether any predictor of each row lies outside its fitted range."""
    blocks = map_blocks(
        lambda block: are_outside(state, new.values[:, block]), new.length, len(new.values)
    )
    return np.concatenate(list(blocks))


def are_outside(state: State, values: Floats) -> Mask:
    """The same for a block of stored values."""
    lowest, highest = state.remember(ranges)
    outside = values[: len(lowest)] < lowest[:, None]
    outside |= values[: len(lowest)] > highest[:, None]
    return np.logical_or.reduce(outside)  # type: ignore[no-any-return]


def warn_of_curves(state: State, new: Rows) -> None:
    """Warn where a polynomial or a spline is followed beyond the data, where it goes astray."""
    if not (curved := state.remember(_curved_variables)):
        return
    for position, request in enumerate(state.design.model.predictors):
        if request.name not in curved or request.as_levels:
            continue
        lowest, highest = (limit[position] for limit in state.remember(ranges))
        values = new.values[position]
        outside = (values < lowest) | (values > highest)
        if outside.any():
            first = int(outside.argmax())
            warn(
                f"Extrapolating a curve: {request.name} lies outside its fitted range, "
                f"{lowest:g} to {highest:g}, in {counted(outside.sum(), 'row')} "
                f"({values[first]:g} at {new.label(first)}).",
                PredictionWarning,
            )
            return


def _curved_variables(state: State) -> set[str]:
    curved = [node for node, degree in state.design.degrees().items() if degree > 1]
    curved += arguments_of(state.design, "spline")
    return {each.name for node in curved for each in walk(node) if isinstance(each, Name)}

"""Facts about the fitted rows that a fit knows whether or not it holds them.

Each fact is for use with `State.remember`.
"""

import functools
import math

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.linalg.blocks import map_blocks
from linreg.model.state import State
from linreg.stats.moments import mean_and_sd, mean_of


def require_rows(state: State, what: str) -> State:
    """The state, if it holds its rows. ``what`` is the user's call that needs them."""
    if state.kept_rows is None:
        raise state.lacks_rows(what)
    return state


def _predictors(state: State) -> Floats:
    return state.rows.values[: len(state.design.model.predictors)]


def all_ranges(state: State) -> tuple[Floats, Floats]:
    """The least and greatest fitted value of each variable. Saved fits lack the response's."""
    if state.row_facts is not None:
        return state.row_facts.ranges
    values = state.rows.values
    ends = map_blocks(
        lambda rows: (values[:, rows].min(axis=1), values[:, rows].max(axis=1)), *values.shape[::-1]
    )
    lowest, highest = zip(*ends, strict=True)
    return functools.reduce(np.minimum, lowest), functools.reduce(np.maximum, highest)


def ranges(state: State) -> tuple[Floats, Floats]:
    """The least and greatest fitted value of each variable on the right-hand side."""
    (lowest, highest), count = state.remember(all_ranges), len(state.design.model.predictors)
    return lowest[:count], highest[:count]


def extreme_rows(state: State) -> Rows:
    """A row with every variable at its least, and one at its greatest; NaN if that is not known.

    They are no observations, so only an expression in a single variable is sure to be defined.
    """
    variables, known = state.design.variables, state.remember(all_ranges)
    values = np.full((len(variables), 2), np.nan)
    values[: len(known[0])] = np.transpose(known)
    return Rows(values, variables, 2, None)


def moments(state: State) -> tuple[Floats, Floats]:
    """Each predictor's mean and standard deviation over the observations."""
    if state.row_facts is not None:
        return state.row_facts.moments
    pairs = [mean_and_sd(values, state.rows.frequency) for values in _predictors(state)]
    means, spreads = np.reshape(pairs, (-1, 2)).T
    return means, spreads


def offset_means(state: State) -> tuple[float, ...]:
    """The mean of each offset over the observations."""
    if state.row_facts is not None:
        return state.row_facts.offset_means
    frame, frequency = state.design.frame(state.rows), state.rows.frequency
    return tuple(mean_of(frame.column(node), frequency) for node in state.design.model.offsets)


def constant_direction(state: State) -> Floats:
    """The whitened coordinates of a constant of length 1, in a design that spans one.

    They are zero if it is absorbed.
    """
    if state.absorbed:
        return np.zeros(state.rank)
    if state.basis.layout.has_ones:
        return np.eye(1, state.rank).ravel()
    if state.written:
        return state.written.written_out.remember(constant_direction)
    if state.row_facts is not None:
        assert state.row_facts.constant is not None
        return state.row_facts.constant
    weights = state.rows.weights

    def on_block(block: slice, whitened: Floats) -> Floats:
        return np.asarray(whitened.sum(axis=1) if weights is None else whitened @ weights[block])

    return state.sum_rows(on_block, state.is_kept) / math.sqrt(state.total_weight)

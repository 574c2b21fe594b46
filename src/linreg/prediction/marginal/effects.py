"""What moving one predictor does to the expected response."""

import functools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.gathering import gather
from linreg.data.rows import Rows
from linreg.data.subclassing import with_note
from linreg.data.tables import as_table
from linreg.design.degree import degrees_in
from linreg.design.points import numeric_names, predictor_names, read_at, rows_at, stored_at
from linreg.errors import (
    DataError,
    OptionError,
    PredictionWarning,
    check_level,
    listing,
    suggestion,
    warn,
)
from linreg.inference.combinations import errors_of, t_table_of
from linreg.inference.flags import flag_names, inputs_of_terms
from linreg.linalg.extended import Pair, exact_sum
from linreg.model.state import State
from linreg.prediction.constraints import constraints_on, equation
from linreg.prediction.derivatives import Slopes, span_of
from linreg.prediction.extra_variance import has_extra_variance, uncertain_x, with_extra_variance
from linreg.prediction.extrapolation import outside_range, warn_of_curves
from linreg.prediction.marginal.averages import (
    Averages,
    estimates_of,
    product_index,
    warn_if_broken,
)
from linreg.prediction.marginal.reference_grid import ReferenceGrid, axis_names, compared_flags

# Stretched further, the rounding in a small difference could pass for a broken dependency.
_MOST_STRETCH = 1e3


class _Starts(NamedTuple):
    """The points from which the predictor moves. It is the first of ``names``, which they set."""

    grid: ReferenceGrid
    names: list[str]
    points: Floats
    labels: pd.Index
    rows: Rows | None = None
    """The complete rows, if the points are those of a table."""


def effect(state: State, name: str, delta: float, at: Any, level: float) -> pd.DataFrame:
    """l'b with error sqrt(l'Vl), for l = row(x + delta) - row(x), or d row / dx if delta is 0."""
    level = check_level(level)
    state = for_effect(state, name := str(name), at)
    check_move(state, name, delta)
    if isinstance(at, pd.Series) and at.index.isin(predictor_names(state.design)).any():
        at = at.to_frame().T.infer_objects()  # one row of a frame, and not values of the predictor
    start = int(delta < 0) if name in state.remember(flag_names) else None
    starts = (_table_starts if is_table(at) else _grid_starts)(state, name, at, start)
    if start is not None:
        check_flag_moves(state, name, starts.points[starts.grid.axes[name].stored_at], delta)
    none = np.empty(0), np.empty(0), np.empty((0, state.rank))
    found = _estimate(starts, float(delta)) if len(starts.labels) else none
    columns, index = t_table_of(state, *found, level), starts.labels
    if (rows := starts.rows) is not None:
        columns = {key: rows.spread(each) for key, each in columns.items()}
        index = rows.source_labels()
    return with_note(pd.DataFrame(columns, index), _note_of_means(starts))


def for_effect(state: State, name: str, at: Any) -> State:
    """The fit that absorbs any large factors, unless the effect's points have to do with them."""
    absorbed = state.solved.absorbed
    return state.solved if absorbed and at is None and name not in absorbed.names else state


def is_table(at: Any) -> bool:
    """Whether ``at=`` holds rows, and not values to combine."""
    return not isinstance(at, Mapping) and hasattr(at, "columns")


def read_starts(name: str, at: Any, known: list[str]) -> dict[str, Any]:
    """An ``at=`` that is no table, as a dict. Bare values are those of ``name``."""
    return read_at(at if at is None or isinstance(at, Mapping) else {name: at}, known)


def _note_of_means(starts: _Starts) -> str:
    """Names the numbers held at their means if the effect curves in them, and so is no average."""
    axes, design = starts.grid.axes, starts.grid.state.design
    held = [name for name in axes if axes[name].labels is None and name not in starts.names]
    own = degrees_in(design, starts.names[:1])

    def degree_in(names: list[str]) -> float:
        return max((k for column, k in degrees_in(design, names).items() if own[column]), default=0)

    if degree_in(held) <= 1:
        return ""
    meeting = set().union(*(each for each in inputs_of_terms(design) if starts.names[0] in each))
    names = listing([name for name in held if name in meeting], 6, str)
    return f"At the mean of {names}, which is not the average effect: for that, average=True."


def check_move(state: State, name: str, delta: Any) -> None:
    """Refuse what is no numeric predictor, or no amount."""
    known = predictor_names(state.design)
    if name not in known:
        raise OptionError(
            f"{name!r} is not a column among the predictors. {suggestion(name, known)}"
        )
    if name not in numeric_names(state.design):
        raise OptionError(
            f"{name!r} has levels in this model, so it cannot move by an amount. To compare "
            f"them, use means({name!r}).pairs(), or for two levels average=True."
        )
    if not isinstance(delta, numbers.Real) or not math.isfinite(delta):
        raise OptionError(f"delta={delta!r} is not valid. Give one number, or 0 for the slope.")


def check_flag_moves(state: State, name: str, x: Floats, delta: float) -> None:
    """Between 0 and 1 and beyond them, only a straight line in a flag means anything."""
    if delta and np.isin([x, x + delta], (0, 1)).all():
        return
    if name in state.remember(compared_flags):
        raise OptionError(
            f"{name!r} is 0 or 1, and this model does not take it as an amount, so it can only "
            f"move from one to the other. Leave out delta=, and leave {name!r} out of at=."
        )


def _grid_starts(state: State, name: str, at: Any, start: int | None) -> _Starts:
    """``start`` is where a flag starts, unless ``at`` says."""
    held = read_starts(name, at, axis_names(state.design))
    if start is not None:
        held.setdefault(name, start)
    grid, names = ReferenceGrid(state, held, (), [name], name), list(dict.fromkeys([name, *held]))
    labels = {each: grid.axes[each].labels or grid.axes[each].values[0].tolist() for each in names}
    return _Starts(grid, names, grid.points(names), product_index(labels))


def _table_starts(state: State, name: str, at: Any, start: int | None) -> _Starts:
    """``start`` is where a flag starts, whatever the table holds."""
    design, table = state.design, as_table(at, "at")
    known = predictor_names(design)
    given = [each for each in known if each in table]
    if not given:
        raise DataError(f"The table at= has none of the predictors, {listing(known)}.")
    stored = [position for each in given for position in stored_at(design, each)]
    requests = tuple(design.model.predictors[i] for i in stored)
    variables = tuple(design.variables[i] for i in stored)
    rows = gather(table, requests, variables, quiet=True)
    names = list(dict.fromkeys([name, *given]))
    grid = ReferenceGrid(state, {}, (), names, name)
    points = np.repeat(grid.points([]), rows.length, axis=1)
    points[stored] = rows.as_written().values
    if start is not None:
        points[grid.axes[name].stored_at] = start
    if rows.length:
        warn_of_curves(state, rows_at(design, points))
    return _Starts(grid, names, points, rows.labels(), rows)


def _estimate(starts: _Starts, delta: float) -> tuple[Floats, Floats, Floats]:
    grid, names, points, labels, _ = starts
    state, name, (position,) = grid.state, names[0], grid.axes[names[0]].stored_at
    if delta:
        warn_of_ends(state, points, position, delta)
    moves = change(functools.partial(grid.averages_at, names), points, name, position, delta)
    values, se, whitened = estimate_moves(state, name, delta, moves, labels)
    if has_extra_variance(state):
        ends = uncertain_ends(state, points, name, delta)
        se = with_extra_variance(state, se, *ends, of_slopes=not delta)
    return values, se, whitened


def estimate_moves(
    state: State, name: str, delta: float, averages: Averages, labels: pd.Index
) -> tuple[Floats, Floats, Floats]:
    """Each `change`'s value, error and whitened row; NaN, with a warning, if it means nothing."""
    span = span_of(state, name)
    stretch = min(span / abs(delta), _MOST_STRETCH) if delta else span
    values, whitened, broken = estimates_of(state, averages, stretch=stretch)
    warn_if_broken(state, f"effect of {name}", labels, broken)
    if (ties := constraints_on(state, [name])) and not broken.all():
        warn(
            f"{name} cannot move alone, since in the fitted data {equation(state, ties[0])}, so "
            "its effect is NaN. Leave out of the model the predictor that is to give way to it.",
            PredictionWarning,
        )
        return values * np.nan, values * np.nan, whitened
    if (steep := np.isnan(values) & ~broken).any():
        where = listing(labels[steep].tolist(), 4)
        warn(f"The slope in {name} is not finite for {where}, so it is NaN.", PredictionWarning)
    if (flat := ~averages.columns.high.any(axis=0) & (averages.offsets == 0)).any():
        values[flat] = np.nan
        warn(
            f"No term of the model changes with {name} for "
            f"{listing(labels[flat].tolist(), 4)}, so the data say nothing of its effect "
            "there, and it is NaN. Choose at= and delta= so as to reach a step or a slope.",
            PredictionWarning,
        )
    se = np.where(np.isnan(values), np.nan, errors_of(state, whitened))
    return values, se, whitened


def uncertain_ends(state: State, points: Floats, name: str, delta: float) -> tuple[Floats, Floats]:
    """The places and weights, for `with_extra_variance`, of each point's move or slope."""
    along = state.estimator.uncertain_along(state)
    assert along is not None
    rows = rows_at(state.design, points)
    x = uncertain_x(state, rows)[None]
    if not delta:
        return x, Slopes(state, rows, name).of(along)
    ends = points.copy()
    ends[stored_at(state.design, name)] += delta
    return np.vstack([x, uncertain_x(state, rows_at(state.design, ends))]), np.array(
        [[-1.0], [1.0]]
    )


def warn_of_ends(state: State, points: Floats, position: int, delta: float) -> None:
    """Warn if a move takes a curve beyond the data."""
    if not outside_range(state, rows_at(state.design, points)).any():  # else it has been said
        ends = points.copy()
        ends[position] += delta
        warn_of_curves(state, rows_at(state.design, ends))


def change(
    columns_at: Callable[..., Averages], points: Floats, name: str, position: int, delta: float
) -> Averages:
    """How the columns change as ``name``, stored at ``position``, moves from each point.

    ``columns_at(points)`` gives the columns, and ``columns_at(points, name)`` their slopes.
    """
    if not delta:
        return columns_at(points, name)
    ends = points.copy()
    ends[position], lost = exact_sum(points[position], delta)
    moved = columns_at(ends).minus(columns_at(points))
    if np.abs(lost).max() <= 1e-13 * abs(delta):
        return moved
    # At a large x, part of delta is rounded away in x + delta. The slope carries that part.
    slopes, offsets = columns_at(ends, name)
    back = np.nan_to_num(slopes.high) * -lost
    return moved.minus(Averages(Pair(back), np.nan_to_num(offsets) * -lost))

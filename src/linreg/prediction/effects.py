"""What moving one predictor does to the expected response."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.gathering import gather
from linreg.data.rows import Rows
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
from linreg.inference.combinations import df_of, errors_of
from linreg.inference.flags import flag_names, inputs_of_terms
from linreg.linalg.extended import Pair, exact_sum
from linreg.model.state import State
from linreg.prediction.constraints import binding, equation
from linreg.prediction.derivatives import Slopes, span_of
from linreg.prediction.extra_variance import has_extra_variance, positions, with_extra_variance
from linreg.prediction.extrapolation import outside_range, warn_of_curves
from linreg.prediction.means import product_index, warn_if_broken, with_note
from linreg.prediction.reference_grid import (
    Averages,
    ReferenceGrid,
    axis_names,
    compared_flags,
    estimates_of,
)
from linreg.stats.student import t_table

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
    _check_movable(state, name := str(name))
    if not isinstance(delta, numbers.Real) or not math.isfinite(delta):
        raise OptionError(f"delta={delta!r} is not valid. Give one number, or 0 for the slope.")
    if isinstance(at, pd.Series) and at.index.isin(predictor_names(state.design)).any():
        at = at.to_frame().T.infer_objects()  # one row of a frame, and not values of the predictor
    is_table = not isinstance(at, Mapping) and hasattr(at, "columns")
    start = int(delta < 0) if name in state.remember(flag_names) else None
    starts = (_table_starts if is_table else _grid_starts)(state, name, at, start)
    if start is not None:
        _check_flag_moves(starts, float(delta))
    estimate, se, df = _estimate(starts, float(delta)) if len(starts.labels) else np.empty((3, 0))
    columns, index = t_table(estimate, se, df, level), starts.labels
    if (rows := starts.rows) is not None:
        columns = {key: rows.spread(each) for key, each in columns.items()}
        index = rows.source_labels()
    return with_note(pd.DataFrame(columns, index), _note_of_means(starts))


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
    return f"At the mean of {names}, which is not the average effect over the rows."


def _check_movable(state: State, name: str) -> None:
    known = predictor_names(state.design)
    if name not in known:
        raise OptionError(
            f"{name!r} is not a column among the predictors. {suggestion(name, known)}"
        )
    if name not in numeric_names(state.design):
        raise OptionError(
            f"{name!r} has levels in this model, so it cannot move by an amount. To compare "
            f"them, use means({name!r}).pairs()."
        )


def _check_flag_moves(starts: _Starts, delta: float) -> None:
    """Between 0 and 1 and beyond them, only a straight line in a flag means anything."""
    name = starts.names[0]
    x = starts.points[starts.grid.axes[name].stored_at]
    if delta and np.isin([x, x + delta], (0, 1)).all():
        return
    if name in starts.grid.state.remember(compared_flags):
        raise OptionError(
            f"{name!r} is 0 or 1, and this model does not take it as an amount, so it can only "
            f"move from one to the other. Leave out delta=, and leave {name!r} out of at=."
        )


def _grid_starts(state: State, name: str, at: Any, start: int | None) -> _Starts:
    """``start`` is where a flag starts, unless ``at`` says."""
    given = at if at is None or isinstance(at, Mapping) else {name: at}
    held = read_at(given, axis_names(state.design))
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
    variables = tuple(design.sources.scope.variables[i] for i in stored)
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


def _estimate(starts: _Starts, delta: float) -> tuple[Floats, Floats, Any]:
    state, name = starts.grid.state, starts.names[0]
    span = span_of(state, name)
    if delta:
        averages, stretch = _change(starts, delta), min(span / abs(delta), _MOST_STRETCH)
    else:
        averages, stretch = starts.grid.averages_at(starts.names, starts.points, name), span
    values, whitened, broken = estimates_of(state, averages, stretch=stretch)
    warn_if_broken(state, f"effect of {name}", starts.labels, broken)
    if (ties := binding(state, [name])) and not broken.all():
        warn(
            f"{name} cannot move alone, since in the fitted data {equation(state, ties[0])}, so "
            "its effect is NaN. Leave out of the model the predictor that is to give way to it.",
            PredictionWarning,
        )
        return (np.full(len(values), np.nan),) * 3
    if (steep := np.isnan(values) & ~broken).any():
        where = listing(starts.labels[steep].tolist(), 4)
        warn(f"The slope in {name} is not finite for {where}, so it is NaN.", PredictionWarning)
    if (flat := ~averages.columns.high.any(axis=0) & (averages.offsets == 0)).any():
        values[flat] = np.nan
        warn(
            f"No term of the model changes with {name} for "
            f"{listing(starts.labels[flat].tolist(), 4)}, so the data say nothing of its effect "
            "there, and it is NaN. Choose at= and delta= so as to reach a step or a slope.",
            PredictionWarning,
        )
    se = np.where(np.isnan(values), np.nan, errors_of(state, whitened))
    return (
        values,
        _widened(starts, delta, se) if has_extra_variance(state) else se,
        df_of(state, whitened),
    )


def _widened(starts: _Starts, delta: float, se: Floats) -> Floats:
    """The errors with the estimator's extra variance at both ends of each move."""
    state, name = starts.grid.state, starts.names[0]
    along = state.estimator.uncertain_along(state)
    assert along is not None
    rows = rows_at(state.design, starts.points)
    x = positions(state, rows)[None]
    if not delta:
        rates = Slopes(state, rows, name).of(along)
        return with_extra_variance(state, se, x, rates, of_slopes=True)
    ends = starts.points.copy()
    ends[starts.grid.axes[name].stored_at] += delta
    x = np.vstack([x, positions(state, rows_at(state.design, ends))])
    return with_extra_variance(state, se, x, np.array([[-1.0], [1.0]]))


def _change(starts: _Starts, delta: float) -> Averages:
    grid, names, points = starts[:3]
    state, ends = grid.state, points.copy()
    (position,) = grid.axes[names[0]].stored_at
    ends[position], lost = exact_sum(points[position], delta)
    if not outside_range(state, rows_at(state.design, points)).any():  # else it has been said
        warn_of_curves(state, rows_at(state.design, ends))
    change = grid.averages_at(names, ends).minus(grid.averages_at(names, points))
    if np.abs(lost).max() <= 1e-13 * abs(delta):
        return change
    # At a large x, part of delta is rounded away in x + delta. The slope carries that part.
    slopes, offsets = grid.averages_at(names, ends, names[0])
    back = np.nan_to_num(slopes.high) * -lost
    return change.minus(Averages(Pair(back), np.nan_to_num(offsets) * -lost))

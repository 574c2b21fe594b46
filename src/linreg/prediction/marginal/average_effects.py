"""The mean over rows of what moving one predictor does, such as an average treatment effect.

The rows count as given, so the mean is one combination l'b, with error sqrt(l'Vl).
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.data.subclassing import with_note
from linreg.design.points import names_in, predictor_names, rows_at, stored_at
from linreg.errors import DataError, OptionError, check_level
from linreg.inference.combinations import t_table_of
from linreg.inference.flags import flag_names
from linreg.linalg.extended import Pair
from linreg.model.row_facts import require_rows
from linreg.model.state import State
from linreg.prediction.derivatives import Slopes
from linreg.prediction.extra_variance import has_extra_variance, with_extra_variance
from linreg.prediction.extrapolation import warn_of_curves
from linreg.prediction.groups import groups_of
from linreg.prediction.marginal import effects
from linreg.prediction.marginal.averages import Averages, product_index
from linreg.prediction.marginal.reference_grid import MOST_NUMBERS, ReferenceGrid
from linreg.terms.categorical import level_text

_ROWS_AT_ONCE = 16_384


class _Move(NamedTuple):
    """What is done to each row."""

    grid: ReferenceGrid
    name: str
    delta: float
    levels: Floats | None
    """For a factor, the stored values of the level that it leaves and of the one that it takes."""


def average_effect(
    state: State, name: str, delta: float, at: Any, by: Any, level: float
) -> pd.DataFrame:
    """`effects.effect` averaged over the fitted rows, or over those of a table in ``at``."""
    state = effects.for_effect(state, str(name), at) if by is None else state
    level, design, name = check_level(level), state.design, str(name)
    table = at if effects.is_table(at) else None
    held = {} if table is not None else effects.read_starts(name, at, predictor_names(design))
    move = _read_move(ReferenceGrid(state, held, (), predictor_names(design)), name, delta)
    if table is None:
        rows = require_rows(state, "effect(average=True) without a table of rows in at=").rows
    else:
        rows = _read_rows(state, table)
    group, groups = groups_of(design, rows, by, table)
    counts = rows.frequency_or_ones
    shares = counts / np.bincount(group, counts)[group]

    points, axes = rows.as_written().values[: len(design.model.predictors)], move.grid.axes
    is_flag = name in state.remember(flag_names)
    if is_flag:
        points[axes[name].stored_at] = delta < 0
    settings = {each: axes[each].labels or [] for each in held}
    labels = _labels(settings, groups, name)
    if len(labels) * state.basis.layout.width > MOST_NUMBERS:
        raise OptionError(f"at= and by= make {len(labels):,} groups, which is too many.")
    changes, extra = [], []
    for setting in move.grid.points([*held]).T:
        for each in held:
            points[axes[each].stored_at] = setting[axes[each].stored_at, None]
        if is_flag:
            effects.check_flag_moves(state, name, points[axes[name].stored_at], delta)
        changes.append(_mean_change(move, points, group, shares))
        extra.append(_extra(move, points, group, shares))
    means = Averages(Pair(np.hstack([each[:-1] for each in changes])), np.hstack(changes)[-1])
    estimate, se, whitened = effects.estimate_moves(
        state, name, 1.0 if move.levels is not None else delta, means, labels
    )
    se = np.hypot(se, np.hstack(extra))
    result = pd.DataFrame(t_table_of(state, estimate, se, whitened, level), labels)
    return with_note(result, f"{_in_words(move, is_flag)}, averaged over {_rows_text(rows, by)}.")


def _read_rows(state: State, table: Any) -> Rows:
    rows = state.design.read(state.design.table_of(table))
    if not rows.length:
        raise DataError("The table at= has no complete row to average over.")
    rows.counts.warn_of_missing()
    warn_of_curves(state, rows)
    return rows


def _read_move(grid: ReferenceGrid, name: str, delta: float) -> _Move:
    design = grid.state.design
    if any(name in names for names in design.model.absorbed):
        raise OptionError(
            f"{name!r} is absorbed, so it cannot move. Write it as a factor: + C({name})."
        )
    levels = grid.stored_levels(name) if name in grid.axes else ()
    if len(levels) != 2:
        effects.check_move(grid.state, name, delta)
        return _Move(grid, name, float(delta), None)
    if name in grid.chosen or np.ndim(delta) or delta not in (1, -1):
        raise OptionError(
            f"{name!r} has two levels, so it can only move from one to the other, or with "
            f"delta=-1 back. Leave {name!r} out of at=."
        )
    own = (each for each in design.sources.categories if each.source in stored_at(design, name))
    base = next((each.reference for each in own if each.contrast == "treatment"), 0)
    return _Move(grid, name, delta, grid.axes[name].values[:, [base, 1 - base][:: int(delta)]])


def _labels(settings: dict[str, list[Any]], groups: pd.Index | None, name: str) -> pd.Index:
    """A label for each group at each setting, the groups varying fastest."""
    if not settings:
        return pd.Index([name]) if groups is None else groups
    outer = product_index(settings)
    if groups is None:
        return outer
    parts = outer.repeat(len(groups)), groups[np.tile(np.arange(len(groups)), len(outer))]
    levels = [each.get_level_values(i) for each in parts for i in range(each.nlevels)]
    return pd.MultiIndex.from_arrays(levels)


def _mean_change(move: _Move, points: Floats, group: Integers, shares: Floats) -> Floats:
    """Each group's mean change in the basis and then in the offset, (p + 2, groups)."""
    grid, name, delta, levels = move
    state, design, stored = grid.state, grid.state.design, grid.axes[name].stored_at
    # Only the columns that hold the predictor change, and a large factor has many others.
    moving = [i for i in range(len(design.columns)) if name in grid.inputs(i)]
    basis, width = grid.only(moving), state.basis.layout.width
    offsets = [node for node in design.model.offsets if name in names_in(node)]

    def columns_at(values: Floats, slope_in: str | None = None) -> Averages:
        rows = rows_at(design, values)
        if slope_in is None:
            block = basis.precise_block(rows, slice(0, rows.length), response=False)
            parts = map(design.frame(rows).column, offsets)
        else:
            slopes = Slopes(state, rows, slope_in)
            block, parts = slopes.of_basis(basis), map(slopes.of, offsets)
        return Averages(block.take(moving), sum(parts, np.zeros(rows.length)))

    def with_level(values: Floats, level: Floats) -> Averages:
        values = values.copy()
        values[stored] = level[:, None]
        return columns_at(values)

    if levels is None and delta:
        effects.warn_of_ends(state, points, stored[0], delta)
    total = np.zeros((width + 1, group.max() + 1))
    step = min(_ROWS_AT_ONCE, MOST_NUMBERS // width)
    for some in (slice(start, start + step) for start in range(0, len(group), step)):
        values = points[:, some]
        if levels is not None:
            change = with_level(values, levels[:, 1]).minus(with_level(values, levels[:, 0]))
        else:
            change = effects.change(columns_at, values, name, stored[0], delta)
        count = values.shape[1]
        weights = scipy.sparse.csr_array(
            (shares[some], (group[some], np.arange(count))), shape=(total.shape[1], count)
        )
        total[[*moving, -1]] += (weights @ np.vstack([change.columns.high, change.offsets]).T).T
    return total


def _extra(move: _Move, points: Floats, group: Integers, shares: Floats) -> Floats:
    """The root of the estimator's extra variance in each group's mean."""
    state, errors = move.grid.state, np.zeros(group.max() + 1)
    if move.levels is None and has_extra_variance(state):
        x, weights = effects.uncertain_ends(state, points, move.name, move.delta)
        weights = np.broadcast_to(weights * shares, x.shape)
        for i in range(len(errors)):
            own = (each[:, group == i].reshape(-1, 1) for each in (x, weights))
            errors[i] = with_extra_variance(state, errors[i], *own, of_slopes=not move.delta)[0]
    return errors


def _in_words(move: _Move, is_flag: bool) -> str:
    grid, name, delta, levels = move
    if levels is not None:
        own = grid.axes[name].values
        first, last = (grid.levels(name)[int((each != own[:, 0]).any())] for each in levels.T)
        return f"{name} from {level_text(first)} to {level_text(last)}"
    if is_flag and abs(delta) == 1 and name not in grid.chosen:
        return f"{name} from {int(delta < 0)} to {int(delta > 0)}"
    return f"{name} moved by {delta:g}" if delta else f"The slope in {name}"


def _rows_text(rows: Rows, by: Any) -> str:
    return f"{rows.observations:,} rows" if by is None else "each group's rows"

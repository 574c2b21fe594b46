"""Forecasts: the regression, plus what a series' last residuals say of a later error.

With weights a on those residuals, a forecast is (x - Σ a x_last)'b + Σ a y_last. Its error is that
of the first part, and what the earlier errors leave unknown (Goldberger, 1962).
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.data.calendar import NUMBER
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.time_order import UNIT, column_or_level, dates_in, name_among, ordering_index
from linreg.errors import PredictionWarning, counted, warn
from linreg.estimators.gls.fitting import findings_of
from linreg.estimators.gls.series import ROWS, SeriesOrder
from linreg.model.estimator import Forecasts
from linreg.model.state import State
from linreg.stats.autoregression import window_starts


def forecasts(state: State, table: Table, rows: Rows) -> Forecasts | None:
    """The `Forecasts` of a table's complete ``rows`` that come after their unit's last time."""
    findings = findings_of(state)
    times = _named(table, findings.time)
    if times is None and findings.calendar.unit != NUMBER:
        times = dates_in(table.ordering_index)
    if times is None:
        why = "the fit has no times" if findings.time == ROWS else "the new rows have no times"
        why += ". Both need the column that time= names, or a date index"
        _warn(rows, _look_later(state, rows), why)
        return None
    steps = findings.calendar.steps(findings.time, times[rows.in_source])
    if (series := findings.series) is None or state.kept_rows is None:
        _warn(rows, steps > findings.end, "a saved fit holds no residuals to carry forward")
        return None
    if (in_table := _last_places(state.rows, series, table)) is None:
        _warn(rows, steps > findings.end, "the new rows do not say which unit they are of")
        return None
    lasts = in_table[rows.in_source]
    is_later = (lasts >= 0) & (steps > series.steps[lasts])
    is_on_step = (steps == np.rint(steps)) & (steps < 2**53)
    _warn(rows, is_later & ~is_on_step, f"the fit's times move in steps of {findings.calendar}")
    if not len(later := np.flatnonzero(is_later & is_on_step)):
        return None

    process, lasts = findings.process, lasts[later]
    starts = window_starts(series.steps, series.is_first, len(process.coefficients))
    depths, positions = lasts - starts[lasts] + 1, np.arange(state.rows.length)[series.positions]
    carried, shares = np.empty((state.rank + 1, len(later))), np.empty(len(later))
    for depth in np.unique(depths):
        own = depths == depth
        places = lasts[own, None] - np.arange(depth)
        weights, left = process.given(steps[later[own], None].astype(int) - series.steps[places])
        used, where = np.unique(positions[places], return_inverse=True)
        past = state.rows.take(used)
        # The whitened rows, and then the residuals.
        values = replace(state, kept_rows=past).all_rows(state.whitened_and_residual)
        values *= past.root_precision
        carried[:, own] = np.einsum("ml,wml->wm", weights, values[:, where.reshape(places.shape)])
        shares[own] = left / process.variance
    return Forecasts(later, carried[-1], carried[:-1], shares)


def _look_later(state: State, rows: Rows) -> Mask:
    """Which of some rows without times go on where the fit's rising labels or predictors end."""
    series, later = state.estimate.findings.series, np.zeros(rows.length, bool)
    if series is None or state.kept_rows is None:
        return later
    pairs = [
        (state.rows.values[position], values)
        for variable, values in zip(rows.variables, rows.values, strict=True)
        for position, fitted in enumerate(state.rows.variables)
        if fitted.name == variable.name and not (fitted.is_factor or variable.is_factor)
    ]
    old, new = state.rows.labels(), rows.labels()
    # Labels that start again from 0, as those of a long grid do, say nothing.
    if old.dtype.kind in "iu" and new.dtype.kind in "iu" and (new > old[-1]).all():
        pairs.append((old.to_numpy(), new.to_numpy()))
    for before, after in pairs:
        if (np.diff(before[series.positions])[~series.is_first[1:]] > 0).all():
            later |= after > before.max()
    return later


def _named(table: Table, name: str) -> pd.Index | None:
    """The column or the level of the index, if the table has it."""
    if name in table or (table.index is not None and name in table.index.names):
        return pd.Index(column_or_level(table, name, name))
    return None


def _last_places(fitted: Rows, series: SeriesOrder, table: Table) -> Integers | None:
    """For each of the table's rows, its unit's last place in time order; -1 for another unit.

    It is None if the table lacks the units.
    """
    lasts = np.flatnonzero(np.roll(series.is_first, -1))
    known: pd.Index | None
    if name := name_among(fitted.named, UNIT):
        known, new = fitted.named[name + UNIT], _named(table, name)
    elif len(lasts) > 1:
        known, new = _without_dates(ordering_index(fitted)), _without_dates(table.ordering_index)
    else:
        return np.full(table.length, lasts[0])
    if new is None or known is None:
        return None
    return np.append(lasts, -1)[known[series.positions][lasts].get_indexer(new)]


def _without_dates(index: pd.Index | None) -> pd.Index | None:
    if not isinstance(index, pd.MultiIndex):
        return None
    dated = [i for i, level in enumerate(index.levels) if dates_in(level) is not None]
    return index.droplevel(dated) if len(dated) < index.nlevels else None


def _warn(rows: Rows, which: Mask, why: str) -> None:
    if which.any():
        warn(
            f"For {counted(which.sum(), 'row')} after the fitted times (first "
            f"{rows.first_label(which)}) the prediction is the regression alone and no "
            f"forecast, since {why}.",
            PredictionWarning,
        )

"""Residuals and predictions of many fits, each row by the fit that it is paired with.

A fit that was solved in a batch is evaluated about its own origin, as it was solved, so offsets
cost no digits and no learned mean or polynomial is needed. Any other, or one whose terms cancel
too far, is solved again by the ordinary solver.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.data.gathering import gather
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.design import Design, too_large
from linreg.errors import DataError
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.solver import PROMISE
from linreg.many.columns import Columns
from linreg.many.powers import as_powers
from linreg.many.results import Results
from linreg.many.source import SharedRows
from linreg.many.whole import whole_values
from linreg.model import state as states
from linreg.prediction.extrapolation import curved_predictors, warn_if_outside
from linreg.prediction.predict import inestimable
from linreg.terms.expressions import Frame


def residuals(source: SharedRows, results: Results, fits: Integers) -> Floats:
    """The residual of each of the source's rows under its one of ``fits`` (n, 1), or all (1, k)."""
    values, is_open = _at_once(source, results, source.rows, fits, is_residual=True)
    if source.responses:
        is_missing = ~source.responses.is_present.T
        values[is_missing], is_open[is_missing] = np.nan, False
    for fit, rows, column in _by_fit(fits, is_open):
        own, found = source.spans.rows_of(fit), states.residuals(source.state(fit))
        values[rows, column] = found[pd.Index(own).get_indexer(pd.Index(rows))]
    return values


def predictions(source: SharedRows, results: Results, table: Table, fits: Integers) -> Floats:
    """The prediction for each of a table's rows by its one of ``fits`` (n, 1), or by all (1, k).

    It is NaN for the fit -1, for a missing value, and for what a fit cannot estimate.
    """
    rows, places = _read(source.design, table)
    whole = np.full((table.length, fits.shape[1]), np.nan)
    if not rows.length:
        return whole
    fits = fits if source.responses else fits[places]
    values, is_open = _at_once(source, results, rows, fits, is_residual=False)
    whole[places] = values + np.reshape(source.design.offset(rows), (-1, 1))
    for fit, which, column in _by_fit(fits, is_open):
        some = predictors_of(source.design, table, places[which])
        whole[places[which], column] = _by_state(source.state(fit), some)
    if (overflows := np.isinf(whole).any(axis=1)).any():
        raise too_large("The prediction", table.label(int(overflows.argmax())))
    return whole


def warn_of_curves(source: SharedRows, results: Results, new: Rows, fits: Integers) -> None:
    """Warn where a curve is followed beyond the rows of one of the ``fits`` that it is asked of."""
    fits = fits if source.responses else fits[new.in_source]
    has_fit = (fits >= 0) & ~results.has_failed[fits]
    for position in curved_predictors(source.design):
        values = source.rows.values[position]
        lowest, highest = (
            sign * source.spans.minima(sign * values)[fits].max(1, where=has_fit, initial=-np.inf)
            for sign in (1, -1)
        )
        if warn_if_outside(new, position, lowest, highest):
            return


def predictors_of(design: Design, table: Table, rows: Integers) -> Table:
    """A copy of the columns that predictions need, at some rows."""
    names = (request.name for request in design.model.predictors)
    arrays = {name: pd.Series(table.column(name), copy=False).array for name in names}
    columns = {name: pd.Series(each.take(rows), copy=False) for name, each in arrays.items()}
    return Table(columns, list(columns), len(rows), None)


def _read(design: Design, table: Table) -> tuple[Rows, Integers]:
    """The complete rows whose levels the design knows, and their places in the table."""
    model, scope = design.model, design.sources.scope
    known = tuple(
        each._replace(takes_unseen=True) for each in scope.variables[: len(model.predictors)]
    )
    rows = gather(table, model.predictors, known, quiet=True, compared=model.compared)
    places = np.arange(table.length)[rows.in_source]
    is_unseen = (rows.values[[i for i, each in enumerate(known) if each.is_factor]] < 0).any(axis=0)
    if is_unseen.any():
        rows, places = rows.take(np.flatnonzero(~is_unseen)), places[~is_unseen]
    return scope.prepare(rows, model.expressions(response=False)), places


def _by_fit(fits: Integers, is_open: Mask) -> Iterator[tuple[int, Integers, int]]:
    """Each fit that has open cells, with their rows and their column."""
    rows, columns = np.nonzero(is_open)
    owners = np.broadcast_to(fits, is_open.shape)[rows, columns]
    order = np.argsort(owners, kind="stable")
    for cells in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(rows) else ():
        yield int(owners[cells[0]]), rows[cells], int(columns[cells[0]])


@np.errstate(all="ignore")
def _by_state(state: states.State, table: Table) -> Floats:
    """One fit's predictions without warnings, since nearly every forecast is an extrapolation."""
    mean, solved = np.full(table.length, np.nan), state.solved
    rows, places = _read(state.design, table)
    if rows.length:
        try:
            left = np.concatenate(solved.map_rows(lambda _, values: values[0], [-1], rows))
        except DataError:  # a level that is computed from the row, and that this fit lacks
            if table.length == 1:
                return mean
            halves = np.array_split(np.arange(table.length), 2)
            parts = (predictors_of(state.design, table, half) for half in halves)
            return np.concatenate([_by_state(state, part) for part in parts])
        mean[places] = solved.basis.response_origin - left + state.design.offset(rows)
        mean[places[np.isnan(mean[places])]] = np.inf  # from terms that overflowed
        for broken, _ in inestimable(state, rows):
            mean[places[broken]] = np.nan
    return mean


@np.errstate(all="ignore")
def _at_once(
    source: SharedRows, results: Results, rows: Rows, fits: Integers, *, is_residual: bool
) -> tuple[Floats, Mask]:
    """Residuals, or predictions less offsets, (n, k), and which are left to the ordinary solver."""
    values, is_open = _about_origins(source, results, rows, fits, is_residual=is_residual)
    if results.is_whole.any():
        values[:, results.is_whole] = whole_values(source, results, rows, is_residual=is_residual)
        is_open &= ~results.is_whole
    return values, is_open


def _about_origins(
    source: SharedRows, results: Results, rows: Rows, fits: Integers, *, is_residual: bool
) -> tuple[Floats, Mask]:
    """`_at_once`, for the fits that were solved in batches."""
    shape = rows.length, fits.shape[1]
    has_fit = (fits >= 0) & ~results.has_failed[fits]
    if not (results.origins >= 0).any():
        return np.full(shape, np.nan), np.broadcast_to(has_fit, shape).copy()
    origins, columns = results.origins[fits], _NewColumns(source, rows)
    total, sizes, is_known = np.zeros(shape), np.zeros(shape), has_fit
    if source.responses:  # those of one origin share their columns
        for origin in np.unique(origins[origins >= 0]):
            own = np.flatnonzero(origins == origin)
            values, bounds = map(np.hstack, zip(*columns.about(origin), strict=True))
            total[:, own] = values @ results.combinations[:-1, own]
            sizes[:, own] = bounds @ np.abs(results.combinations[:-1, own])
    else:
        for j, (values, bounds) in enumerate(columns.about(origins)):
            slopes = results.combinations[j][fits]
            total += slopes * values
            sizes += np.abs(slopes) * bounds
    for j in np.flatnonzero(results.is_absent.any(axis=1)).tolist():
        is_known = is_known & ~(results.is_absent[j][fits] & (columns.levels(j) != 0))
    y = source.responses.values if source.responses else columns.response[None]
    start = y[fits if source.responses else 0, origins] * columns.moves_response
    if is_residual:
        total += y.T - start
        sizes += np.abs(y.T - start)
    else:
        total = start - total
    weights = source.rows.weights
    counts = results.observations if weights is None else source.spans.sums(weights)
    noise = (results.residual / np.sqrt(counts))[fits]
    is_good = 4 * ROUNDOFF * sizes <= PROMISE * np.maximum(np.abs(total), noise)
    if is_residual:
        total, is_good = np.where(noise == 0, 0.0, total), is_good | (noise == 0)
    is_good &= (origins >= 0) & np.isfinite(total)
    return np.where(is_known & is_good, total, np.nan), is_known & ~is_good


class _NewColumns:
    """The `Columns` of some rows, which need not be the fitted ones."""

    def __init__(self, source: SharedRows, rows: Rows) -> None:
        powers = as_powers(source.design)
        assert powers is not None
        scope, _, self._categories, _ = source.design.sources
        self._columns, self._atoms = Columns(source, powers), powers.atoms
        self._frame, self._fitted = Frame(scope, rows), Frame(scope, source.rows)
        self._ones = np.ones((rows.length, 1))
        self._positions = [each.positions(self._frame)[:, None] for each in self._categories]
        self.response = self._fitted.column(powers.atoms[self._columns.response].node)
        self.moves_response = bool(self._columns.all[-1].moved)
        # Days were rounded when they were counted from the earliest of all the rows.
        dates = {i for i, atom in enumerate(powers.atoms) if atom.stored_at in source.dates}
        self._rounded = self._columns.rounded_dates if rows is source.rows else dates

    def levels(self, position: int) -> Floats:
        """The product of a column's codes, (n, 1)."""
        codes = self._columns.all[position].column.codes
        parts = (self._categories[c.category].column(c, self._positions[c.category]) for c in codes)
        return math.prod(parts, start=self._ones)

    def about(self, origins: Any) -> Iterator[tuple[Floats, Floats]]:
        """Each column of X about fitted rows, (n, 1), and the size that bounds its rounding."""
        for position, column, moved, _ in self._columns.all[:-1]:
            values = self.levels(position)
            sizes = np.abs(values)
            for atom, power in column.powers:
                node = self._atoms[atom].node
                own = self._frame.column(node)[:, None]
                origin = self._fitted.column(node)[origins] if atom in moved else 0.0
                part = own - origin
                size = np.abs(own) + np.abs(origin) if atom in self._rounded else np.abs(part)
                values, sizes = values * part**power, sizes * size**power
            yield values, sizes

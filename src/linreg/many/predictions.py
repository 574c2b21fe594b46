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
from linreg.model import state as states
from linreg.prediction.predict import inestimable
from linreg.terms.expressions import Frame


def residuals(source: SharedRows, results: Results, fits: Integers) -> Floats:
    """The residual of each of the source's rows under its one of ``fits`` (n, 1), or all (1, k)."""
    values, is_open = _about_origins(source, results, source.rows, fits, is_residual=True)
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
    values, is_open = _about_origins(source, results, rows, fits, is_residual=False)
    whole[places] = values + np.reshape(source.design.offset(rows), (-1, 1))
    names = tuple(dict(source.design.model.predictors))
    columns = {name: pd.Series(table.column(name), copy=False).array for name in names}
    for fit, which, column in _by_fit(fits, is_open):
        some = {name: pd.Series(each[places[which]]) for name, each in columns.items()}
        own = _by_state(source.state(fit), Table(some, list(some), len(which), None))
        whole[places[which], column] = own
    if (overflows := np.isinf(whole).any(axis=1)).any():
        raise too_large("The prediction", table.label(int(overflows.argmax())))
    return whole


def predictors_of(design: Design, table: Table) -> Table:
    """A copy of the columns that predictions need, with every row."""
    columns = {name: table.column(name).copy() for name, _ in design.model.predictors}
    return Table(columns, list(columns), table.length, None)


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
            raise
        mean[places] = solved.basis.response_origin - left + state.design.offset(rows)
        mean[places[np.isnan(mean[places])]] = np.inf  # from terms that overflowed
        for broken, _ in inestimable(state, rows):
            mean[places[broken]] = np.nan
    return mean


@np.errstate(all="ignore")
def _about_origins(
    source: SharedRows, results: Results, rows: Rows, fits: Integers, *, is_residual: bool
) -> tuple[Floats, Mask]:
    """Residuals, or predictions less offsets, (n, k), and which are left to the ordinary solver."""
    shape = rows.length, fits.shape[1]
    has_fit = (fits >= 0) & ~results.has_failed[fits]
    if not (results.origins >= 0).any():
        return np.full(shape, np.nan), np.broadcast_to(has_fit, shape).copy()
    powers = as_powers(source.design)
    assert powers is not None
    columns, (scope, _, categories, _) = Columns(source, powers), source.design.sources
    frame, fitted, origins = Frame(scope, rows), Frame(scope, source.rows), results.origins[fits]
    levels = [category.positions(frame)[:, None] for category in categories]

    def values_of(atom: int, frame: Frame, at: Integers) -> Any:
        if source.responses and atom == columns.response:
            return source.responses.values[fits, at]
        return frame.column(powers.atoms[atom].node)[at]

    total, sizes, is_known = np.zeros(shape), np.zeros(shape), has_fit
    for j, (_, exponents, codes, _), moved, _ in columns.all[: None if is_residual else -1]:
        level = math.prod(categories[c.category].column(c, levels[c.category]) for c in codes)
        term = results.combinations[j][fits] * level
        size = np.abs(term)
        for atom, power in exponents:
            own = values_of(atom, frame, np.arange(rows.length)[:, None])
            origin = values_of(atom, fitted, origins) if atom in moved else 0.0
            part = (own - origin) ** power
            term = term * part
            # Days were rounded when they were counted from the earliest of all the rows.
            is_rounded = atom in columns.rounded_dates or (
                not is_residual and powers.atoms[atom].stored_at in source.dates
            )
            size = size * ((np.abs(own) + np.abs(origin)) ** power if is_rounded else np.abs(part))
        total += term
        sizes += size
        if codes and results.is_absent[j].any():
            is_known = is_known & ~(results.is_absent[j][fits] & (level != 0))
    if not is_residual:
        is_moved = columns.response in columns.all[-1].moved
        total = (values_of(columns.response, fitted, origins) if is_moved else 0.0) - total
    weights = source.rows.weights
    counts = results.observations if weights is None else source.spans.sums(weights)
    noise = (results.residual / np.sqrt(counts))[fits]
    is_good = 4 * ROUNDOFF * sizes <= PROMISE * np.maximum(np.abs(total), noise)
    if is_residual:
        total, is_good = np.where(noise == 0, 0.0, total), is_good | (noise == 0)
    is_good &= (origins >= 0) & np.isfinite(total)
    return np.where(is_known & is_good, total, np.nan), is_known & ~is_good

"""A fit's rows as series: their order, their units, and their steps in time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.data.calendar import NUMBER, Calendar, calendar_of
from linreg.data.clusters import with_named
from linreg.data.rows import Rows
from linreg.data.time_order import TIME, UNIT, dates_of, name_among, time_order
from linreg.errors import DataError, OptionError

ROWS, INDEX = "the rows", "the index"
"""The names of the times when none are given."""
_POSITIONS = " (position)"


class SeriesOrder(NamedTuple):
    """The rows in time order: unit by unit, and by time within each."""

    positions: Integers | slice
    """Their positions among the fit's rows."""
    steps: Integers
    is_first: Mask
    """Whether each is the first of its unit."""
    time: str
    calendar: Calendar
    by: str
    """What gave the order and the units, in words."""

    @property
    def units(self) -> Integers:
        """The number of each row's unit, from 1."""
        return self.is_first.cumsum()

    @property
    def longest(self) -> int:
        """The most rows that a unit has."""
        return int(np.bincount(self.units).max())

    @property
    def skipped(self) -> Integers:
        """How many steps are missing in each gap."""
        skipped = np.diff(self.steps)[~self.is_first[1:]] - 1
        return skipped[skipped > 0]


def in_series(rows: Rows) -> tuple[Rows, SeriesOrder]:
    """The rows, made to remember their places in time when some are taken, and their series."""
    if rows.frequency is not None and (rows.frequency != 1).any():
        raise OptionError(
            "gls() does not take frequencies, since a row's repeats have no place in time. For "
            "a row that is a mean of several readings, give their number as weights=."
        )
    # A covariance that was chosen after the fit leaves only the codes, or only the values.
    for ending in (TIME, UNIT):
        name = name_among(rows.clusters, ending) or name_among(rows.named, ending)
        if name and not (name + ending in rows.clusters and name + ending in rows.named):
            rows = with_named(rows, {name + ending: name})
    order = time_order(rows)
    turn = slice(None) if order.rows is None else order.rows
    units = np.zeros(rows.length, np.intp) if order.units is None else order.units
    is_first = np.diff(units, prepend=-1) != 0
    name = name_among(rows.clusters, TIME)
    if (times := rows.named[name + TIME] if name else dates_of(rows)) is not None:
        calendar = calendar_of(name := name or INDEX, times)
        steps = calendar.steps(name, times).astype(np.int64)
    else:
        if (key := order.by + _POSITIONS) not in rows.named:
            rows = rows.with_labels(named={**rows.named, key: _positions(rows, order.rows, units)})
        name, calendar, steps = ROWS, Calendar(NUMBER, 0.0, 1.0), rows.named[key].to_numpy()
    return rows, SeriesOrder(turn, steps[turn], is_first, name, calendar, order.by)


def _positions(rows: Rows, turn: Integers | None, units: Integers) -> pd.Index:
    """Steps for rows that have no times. Those that were dropped leave gaps."""
    places = np.arange(rows.source_length)[rows.in_source]
    if turn is None or (np.diff(turn)[np.diff(units) == 0] == 1).all():
        return pd.Index(places)
    if rows.positions is not None:
        raise DataError(
            "Some rows were dropped, and the units' rows are interleaved, so it is not known "
            "where the gaps are. Give time=."
        )
    return pd.Index(np.argsort(turn))

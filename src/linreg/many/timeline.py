"""The rows in the order in which windows pass over them: group by group, and then in time."""

from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Integers
from linreg.data import columns
from linreg.data.tables import Table
from linreg.data.time_order import column_or_level, dates_in, moments_of, ranks
from linreg.errors import DataError
from linreg.many.keys import Groups, spans_of


class Timeline(NamedTuple):
    """A row's place is its position in that order. Rows without a group come first."""

    turn: Integers | None
    """The row at each place; None if the rows are in order already."""
    edges: Integers
    """The first place of each group, and the number of rows."""
    firsts: Integers
    """For each place, the first of its group."""
    name: str
    """What to call the times."""
    times: columns.Reading | None
    ranks: Integers | None
    """Of each row's time."""

    def _rows(self) -> Integers:
        return np.arange(len(self.firsts)) if self.turn is None else self.turn

    def places(self) -> Integers:
        """The place of each row."""
        places = np.arange(len(self.firsts))
        if self.turn is not None:
            places[self.turn] = places.copy()
        return places

    def latest(self) -> Integers:
        """The last row of each group."""
        return self._rows()[self.edges[1:] - 1]

    def previous(self) -> Integers:
        """For each row, the last of its group that has an earlier time, or -1."""
        rows, ties = self._rows(), np.arange(len(self.firsts))
        if self.ranks is not None:  # the first place of each run of equal times
            ties = np.maximum.accumulate(ties * (np.diff(self.ranks[rows], prepend=0) != 0))
        before = np.where(ties > self.firsts, rows[ties - 1], -1)
        before[: self.edges[0]] = -1
        return before if self.turn is None else before[self.places()]

    def moments(self) -> AnyArray:
        """`moments_of` each row, which must have a date."""
        if not isinstance(self.times, columns.Times):
            raise DataError(
                f"A span of time needs dates, and there are none in {self.name}. Name a column of "
                "dates with on=, or convert text with pd.to_datetime."
            )
        return np.asarray(moments_of(self.times))

    def starts_within(self, span: int) -> Integers:
        """For each place, the first of its group that is less than ``span`` nanoseconds before."""
        moments = self.moments()[self._rows()]
        distinct, own = np.unique(moments, return_inverse=True)
        borrowed, nanoseconds = np.divmod(distinct.imag - span % 10**9, 10**9)
        cutoffs = distinct.real - float(span // 10**9) + borrowed + 1j * nanoseconds
        # With the group as the leading digit, one search serves all groups.
        group = self.firsts.astype(np.int64) * len(distinct)
        earliest = distinct.searchsorted(cutoffs, "right")[own]
        return np.asarray((group + own).searchsorted(group + earliest))


def read_timeline(table: Table, on: Any, groups: Groups | None) -> Timeline:
    """The order of the times ``on``, else of a date index, else of the rows as they stand."""
    name = on if isinstance(on, str) else "the index" if on is None else "on"
    if on is None:
        on = dates_in(table.ordering_index)
    times = None if on is None else columns.read(name, column_or_level(table, on, name))
    edges, turn = np.array([0, table.length]), None
    if groups:
        spans = spans_of(groups.of_rows, len(groups.keys))
        edges, turn = np.append(spans.starts, table.length), spans.order
    firsts = np.repeat(np.append(0, edges[:-1]), np.diff(edges, prepend=0))
    line = Timeline(turn, edges, firsts, name, times, None if times is None else ranks(name, times))
    return line if line.ranks is None else _in_time(table, line, line.ranks)


def _in_time(table: Table, line: Timeline, found: Integers) -> Timeline:
    """Sorted by ranks in time. Only in a group that is sorted already can places settle a tie."""
    if found.min(initial=0) < 0:
        row = table.label(int(found.argmin()))
        raise DataError(
            f"The date in {line.name} is missing at {row}, so it has no window. Drop it."
        )
    rows = line._rows()
    keys = line.firsts.astype(np.int64) * (found.max(initial=0) + 1) + found[rows]
    if not len(falls := np.flatnonzero(keys[1:] < keys[:-1]) + 1):
        return line
    order = np.argsort(keys, kind="stable")
    tied = line.firsts[1:][np.diff(keys[order]) == 0]
    if len(wrong := falls[np.isin(line.firsts[falls], tied) & (falls >= line.edges[0])]):
        raise DataError(
            f"The dates in {line.name} go back at {table.label(int(rows[wrong[0]]))}, and some "
            "repeat, so the order of the rows is ambiguous. Sort the data by them first, or if "
            "they are a panel, roll each unit's rows on their own with by=."
        )
    return line._replace(turn=rows[order])

"""The sums behind HAC errors, a chunk at a time."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.lagged import Series, Statistic, series_of
from linreg.data.time_order import TIME, dates_of, time_order
from linreg.errors import DataError
from linreg.estimators.streaming.reading import Chunk
from linreg.linalg.points import Points
from linreg.model.state import State


class StreamTimeline(NamedTuple):
    """The `Timeline` of a fit whose rows have to be read again, as a single series."""

    lengths: Integers
    time: str | None
    """The column that orders the rows, if one is named."""
    fold: Callable[..., "_Stretch"]

    def add_up(self, statistic: Statistic, reach: int) -> tuple[Floats, str]:
        whole = self.fold(
            functools.partial(_stretch_of, self.time, statistic, reach),
            functools.partial(_joined, statistic, reach),
        )
        return whole.total, whole.by


class _Stretch(NamedTuple):
    """Consecutive observations. Only those within reach of an end meet any others."""

    total: Floats
    head: Floats
    """The first observations, a column each: the whitened predictors and then the error."""
    tail: Floats
    by: str
    times: tuple[Any, Any] | None
    """The first and the last, if the rows have times."""


def _stretch_of(
    time: str | None, statistic: Statistic, reach: int, state: State, chunk: Chunk
) -> _Stretch:
    rows, times = state.rows, None
    if time is not None:
        codes, levels, _ = chunk.clusters[0]
        times = levels[codes.min()], levels[codes.max()]
        if isinstance(times[0], str):
            raise DataError(f"{time} holds text. In chunks, times must be numbers or dates.")
        rows = replace(rows, clusters={time + TIME: codes.astype(np.intp)})
    elif (dates := dates_of(rows)) is not None:
        times = dates.min(), dates.max()
    order = time_order(rows)
    if order.units is not None:
        raise DataError("The index shows a panel, and HAC takes chunks as one series. Use Cluster.")
    series = series_of(state, order, None)
    values = np.vstack([series.predictors.rest, series.errors])
    return _Stretch(statistic(series), *_ends(values, values, reach), order.by, times)


def _joined(statistic: Statistic, reach: int, first: _Stretch, second: _Stretch) -> _Stretch:
    times = None
    if first.times or second.times:
        first, second = _in_turn(first, second)
        times = first.times and second.times and (first.times[0], second.times[1])

    def of(values: Floats) -> Floats:
        return statistic(Series(Points(values[:-1]), values[-1]))

    total = first.total + second.total
    if reach:
        total += of(np.hstack([first.tail, second.head])) - of(first.tail) - of(second.head)
    heads, tails = np.hstack([first.head, second.head]), np.hstack([first.tail, second.tail])
    return _Stretch(total, *_ends(heads, tails, reach), first.by, times)


def _in_turn(one: _Stretch, other: _Stretch) -> tuple[_Stretch, _Stretch]:
    """The earlier of two stretches and the later, which must not overlap."""
    try:
        if one.times and other.times and one.times[1] < other.times[0]:
            return one, other
        if one.times and other.times and other.times[1] < one.times[0]:
            return other, one
    except TypeError:  # times of two kinds have no order either
        pass
    spans = (" to ".join(map(str, each.times or ["no dates"])) for each in (one, other))
    raise DataError(
        f"HAC needs the chunks in time order, but some have {next(spans)} and the next have "
        f"{next(spans)}. Sort the data by time. If they are a panel, use Cluster."
    )


def _ends(first: Floats, last: Floats, reach: int) -> tuple[Floats, Floats]:
    return first[:, :reach].copy(), last[:, max(last.shape[1] - reach, 0) :].copy()

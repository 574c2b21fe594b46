"""`rolling`: one fit for the window that ends at each row."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.covariance.choice import Cov, covariance_type
from linreg.data import columns
from linreg.data.tables import Table
from linreg.data.time_order import column_or_level, dates_in, moments_of, ranks
from linreg.data.vectors import in_single_units
from linreg.design.preparation import to_be_fitted
from linreg.errors import DataError, OptionError, check_count, checks_arguments, counted
from linreg.fit.reading import Options
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.results import Results
from linreg.many.solving import solve_all
from linreg.many.source import read_source
from linreg.many.spans import Spans
from linreg.terms.expressions import Functions

_TIME_SPANS = (str, datetime.timedelta, np.timedelta64, pd.offsets.Tick, pd.offsets.Day)
_WINDOWS = "a number of rows, a fixed span of time such as '30D', or 'expanding'"


@checks_arguments
def rolling(
    formula: str,
    data: Any,
    window: int | str | datetime.timedelta | None,
    *,
    on: Any = None,
    min_nobs: int | None = None,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: Cov = "classical",
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fits:
    """Fit one model to the window that ends at each row, as `ols` would on that window alone.

    The result has a row for every row of the data, under the same label and in the same place.

    Parameters
    ----------
    formula, data
        As for `ols`.
    window
        A number of rows; a span of time such as ``"30D"``; or ``"expanding"`` or None, for all
        rows so far. A row that is dropped for a missing value makes its windows smaller.
    on
        The times that order the rows, and that a span is measured on: a column's name or values. By
        default those of ``HAC(time=)``, else a date index, else the rows are taken as they stand.
    min_nobs
        The fewest observations that a window needs. Given, it also lets a window of a number of
        rows be fitted before it has reached that number.
    center, weights, freq, cov, missing, functions
        As for `ols`. Means, bases and knots are learned within each window.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5], "y": [1, 2, 4, 3, 1]}
    >>> lr.rolling("y ~ x", data, window=3).coef["x"].round(2).tolist()
    [nan, nan, 1.5, 0.5, -1.5]
    """
    options = Options(center, weights, freq, cov, missing, functions)
    model, table = to_be_fitted(formula, data, (*options.reserved, on), functions)
    model.check_parts("rolling")
    least = 1 if min_nobs is None else check_count("min_nobs", min_nobs, 1)
    stops = np.arange(1, table.length + 1)
    is_expanding = window is None or (isinstance(window, str) and window == "expanding")
    is_timed = not is_expanding and isinstance(window, _TIME_SPANS)
    if on is None:
        on = covariance_type(cov).time
    name, times = _read_times(table, on)
    turn = None if times is None else _in_turn(table, name, times)
    filling = 0
    if is_expanding:
        starts = np.zeros_like(stops)
    elif is_timed:
        starts = _starts_in_time(_span_of_time(window), name, times, turn)
    else:
        size = check_count("window", window, 1, why=f": {_WINDOWS}")
        if freq is None:
            _check_room(size, least, len(model.terms) + model.intercept)
        if min_nobs is None and size > table.length:
            raise DataError(
                f"The window has {counted(size, 'row')}, but the data have {table.length:,}. Use a "
                "shorter one, or let windows be fitted before they are full with min_nobs=."
            )
        starts = np.maximum(stops - min(size, table.length), 0)
        filling = size - 1 if min_nobs is None else 0
    source = read_source(model, table, options, Spans(starts, stops, turn), {})
    results = solve_all(source, overlapping=True, least=least, filling=filling)
    keys = source.rows.source_labels()
    is_expected = _are_expected(results, starts, min_nobs, filling)
    if turn is not None:  # the windows go back to the places of their last rows
        places = np.argsort(turn)
        results.copy(places, np.arange(len(places)))
        spans, given = (
            Spans(each.starts[places], each.stops[places], each.order)
            for each in (source.spans, source.given)
        )
        source, is_expected = replace(source, spans=spans, given=given), is_expected[places]
    warn_of_reasons(results, keys, "window", is_expected)
    return Fits(source, results, keys, "window")


def _check_room(size: int, least: int, coefficients: int) -> None:
    if size < least:
        raise OptionError(
            f"min_nobs={least} is more than a window of {counted(size, 'row')} holds."
        )
    if size < coefficients:
        raise OptionError(
            f"A window of {counted(size, 'row')} is too short for "
            f"{counted(coefficients, 'coefficient')}. Use a longer one or fewer terms."
        )


def _span_of_time(window: Any) -> pd.Timedelta:
    problem = OptionError(f"window={window!r} is not valid. Give {_WINDOWS}.")
    # Without a unit, 30 would be nanoseconds.
    if isinstance(window, str) and not any(map(str.isalpha, window)):
        raise problem
    if isinstance(window, np.timedelta64) and np.datetime_data(window.dtype)[0] == "generic":
        raise problem
    try:
        is_days = isinstance(window, pd.offsets.Day)
        span = pd.Timedelta(days=window.n) if is_days else pd.Timedelta(in_single_units(window))
    except (ValueError, OverflowError):
        raise problem from None
    if not span > pd.Timedelta(0):
        raise problem
    return span


def _read_times(table: Table, on: Any) -> tuple[str, columns.Reading | None]:
    """What to call the rows' times, and their values if there are any."""
    name = on if isinstance(on, str) else "the index" if on is None else "on"
    index = table.index if table.stored_dates is None else table.stored_dates
    if on is None and (on := dates_in(index)) is None:
        return name, None
    return name, columns.read(name, column_or_level(table, on, name))


def _in_turn(table: Table, name: str, times: columns.Reading) -> Integers | None:
    """The rows in time order; None if they are. Only then can their places settle a tie."""
    found = ranks(name, times)
    if found.min(initial=0) < 0:
        row = table.label(int(found.argmin()))
        raise DataError(f"The date in {name} is missing at {row}, so it has no window. Drop it.")
    if not (falls := found[1:] < found[:-1]).any():
        return None
    turn = np.argsort(found)
    if (np.diff(found[turn]) == 0).any():
        raise DataError(
            f"The dates in {name} go back at {table.label(int(falls.argmax()) + 1)}, and some "
            "repeat, so the order of the rows is ambiguous. Sort the data by them first, or if "
            "they are a panel, roll each unit's rows on their own."
        )
    return turn


def _starts_in_time(
    span: pd.Timedelta, name: str, times: columns.Reading | None, turn: Integers | None
) -> Integers:
    """Each window's first row: the first that is less than the span before its last."""
    if not isinstance(times, columns.Times):
        raise DataError(
            f"A span of time needs dates, and there are none in {name}. Name a column of dates "
            "with on=, or convert text with pd.to_datetime."
        )
    if turn is not None:
        times = times._replace(seconds=times.seconds[turn], nanoseconds=times.nanoseconds[turn])
    seconds, rest = divmod(span, pd.Timedelta(seconds=1))
    borrowed, nanoseconds = np.divmod(times.nanoseconds - rest.value, 10**9)
    cutoffs = times.seconds - seconds + borrowed + 1j * nanoseconds
    return np.asarray(moments_of(times).searchsorted(cutoffs, "right"))


def _are_expected(results: Results, starts: Integers, min_nobs: int | None, filling: int) -> Mask:
    """The windows that lack a fit without surprising anyone: early ones, and those ruled out."""
    is_expected = results.observations < (min_nobs or 0)
    is_expected[:filling] = True
    if not results.has_tests.any():
        return is_expected & ~is_expected.all()
    if not filling:  # windows that are still growing, up to the first that can be fitted
        first = int(results.has_tests.argmax())
        is_expected[:first] |= starts[:first] == 0
    return is_expected

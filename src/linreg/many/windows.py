"""`rolling`: one fit for the window that ends at each row."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.data import columns
from linreg.data.tables import Table
from linreg.design.expressions import Functions
from linreg.errors import DataError, OptionError, check_count, checks_arguments, counted
from linreg.inference.covariance import Cluster
from linreg.inference.hac import HAC
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.ledger import Ledger
from linreg.many.solving import solve_all
from linreg.many.source import Options, read_model, read_source
from linreg.many.spans import Spans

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
    cov: str | Cluster | HAC = "classical",
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fits:
    """Fit one model to the window that ends at each row, as `ols` would on that window alone.

    The result has a row for every row of the data, under the same label.

    Parameters
    ----------
    formula, data
        As for `ols`. The rows are taken in the order in which they stand.
    window
        A number of rows; a span of time such as ``"30D"``; or ``"expanding"`` or None, for all
        rows so far. A row that is dropped for a missing value makes its windows smaller.
    on
        The dates that a span of time is measured on: a column's name or values. By default, the
        index.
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
    model, table = read_model(formula, data, options, on)
    least = 1 if min_nobs is None else check_count("min_nobs", min_nobs, 1)
    stops = np.arange(1, table.length + 1)
    is_expanding = window is None or (isinstance(window, str) and window == "expanding")
    is_timed = not is_expanding and isinstance(window, _TIME_SPANS)
    if on is not None and not is_timed:
        raise OptionError(
            f"on= goes with a span of time of fixed length, such as window='30D', not {window!r}."
        )
    filling = 0
    if is_expanding:
        starts = np.zeros_like(stops)
    elif is_timed:
        starts = _starts_in_time(table, on, _span_of_time(window))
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
    source = read_source(model, table, options, Spans(starts, stops), {})
    ledger = solve_all(source, overlapping=True, least=least, filling=filling)
    keys = source.rows.source_labels()
    warn_of_reasons(ledger, keys, "window", _are_expected(ledger, starts, min_nobs, filling))
    return Fits(source, ledger, keys, "window")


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
        span = pd.Timedelta(days=window.n) if is_days else pd.Timedelta(window)
    except (ValueError, OverflowError):
        raise problem from None
    if not span > pd.Timedelta(0):
        raise problem
    return span


def _starts_in_time(table: Table, on: Any, span: pd.Timedelta) -> Integers:
    """Each window's first row: the first that is less than the span before its last."""
    name = on if isinstance(on, str) else "the index" if on is None else "on"
    times = None
    if isinstance(on, str):
        times = columns.read(name, table.column(on))
    elif on is not None or not (table.index is None or table.index.nlevels > 1):
        times = columns.read(name, table.conform(table.index if on is None else on, name))
    if not isinstance(times, columns.Times):
        raise DataError(
            f"A span of time needs dates, and there are none in {name}. Name a column of dates "
            "with on=, or convert text with pd.to_datetime."
        )
    if times.missing.any():
        row = table.label(int(times.missing.argmax()))
        raise DataError(f"The date in {name} is missing at {row}, so it has no window. Drop it.")
    # Complex numbers are ordered by their real parts first, and hold both whole parts exactly.
    moments = times.seconds + 1j * times.nanoseconds
    if (falls := moments[1:] < moments[:-1]).any():
        row = table.label(int(falls.argmax()) + 1)
        raise DataError(f"The dates in {name} go back at {row}. Sort the data by them first.")
    seconds, rest = divmod(span, pd.Timedelta(seconds=1))
    borrowed, nanoseconds = np.divmod(times.nanoseconds - rest.value, 10**9)
    cutoffs = times.seconds - seconds + borrowed + 1j * nanoseconds
    return np.asarray(moments.searchsorted(cutoffs, "right"))


def _are_expected(ledger: Ledger, starts: Integers, min_nobs: int | None, filling: int) -> Mask:
    """The windows that lack a fit without surprising anyone: early ones, and those ruled out."""
    is_expected = ledger.observations < (min_nobs or 0)
    is_expected[:filling] = True
    has_tests = ledger.is_whole
    if not has_tests.any():
        return is_expected & ~is_expected.all()
    if not filling:  # windows that are still growing, up to the first that can be fitted
        first = int(has_tests.argmax())
        is_expected[:first] |= starts[:first] == 0
    return is_expected

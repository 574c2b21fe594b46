"""`rolling`: one fit for the window that ends at each row."""

import datetime
import math
import numbers
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.covariance.choice import Cov, covariance_type
from linreg.covariance.discounted import Discounted
from linreg.data.vectors import in_single_units
from linreg.design.preparation import model_of, to_be_fitted
from linreg.errors import DataError, OptionError, check_count, checks_arguments, counted
from linreg.fit.reading import Options
from linreg.many.decay import REACH, Decay
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.keys import read_groups
from linreg.many.pairing import Pairing
from linreg.many.predictions import predictors_of
from linreg.many.results import Results
from linreg.many.solving import solve_all
from linreg.many.source import read_source
from linreg.many.spans import Spans
from linreg.many.timeline import Timeline, read_timeline
from linreg.terms.expressions import Functions

_TIME_SPANS = (str, datetime.timedelta, np.timedelta64, pd.offsets.Tick, pd.offsets.Day)
_WINDOWS = "a number of rows, a fixed span of time such as '30D', or 'expanding'"
_HALFLIVES = "a positive number of rows, or a fixed span of time such as '30D'"


@checks_arguments
def rolling(
    formula: str,
    data: Any,
    window: int | str | datetime.timedelta | None = None,
    *,
    on: Any = None,
    by: Any = None,
    halflife: float | str | datetime.timedelta | None = None,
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
    by
        Groups, as for `ols_by`. A window then holds rows of its own group only.
    halflife
        The age at which a row's weight has halved: a number of rows or a span of time. Errors
        do not take old rows for noisier ones, and tests count the rows that the weights are worth.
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
    chosen = cov if halflife is None else _cov_under_decay(cov, weights)
    options = Options(center, weights, freq, chosen, missing, functions)
    model, table = to_be_fitted(formula, data, (*options.reserved, on), functions)
    model.check_parts("rolling")
    groups = None if by is None else read_groups(by, table)
    if groups:
        reserved = table.set_aside((*options.reserved, on, *groups.ways))
        model = model_of(formula, table.names, reserved, functions)
    least = 1 if min_nobs is None else check_count("min_nobs", min_nobs, 1)
    line = read_timeline(table, covariance_type(cov).time if on is None else on, groups)
    stops, is_filling = np.arange(1, table.length + 1), np.zeros(table.length, dtype=bool)
    if window is None or (isinstance(window, str) and window == "expanding"):
        starts = line.firsts
    elif isinstance(window, _TIME_SPANS):
        starts = line.starts_within(_nanoseconds("window", window, _WINDOWS))
    else:
        size = check_count("window", window, 1, why=f": {_WINDOWS}")
        if freq is None:
            _check_room(size, least, len(model.terms) + model.intercept)
        if min_nobs is None and size > (longest := int((stops - line.firsts).max(initial=0))):
            raise DataError(
                f"The window has {counted(size, 'row')}, but the "
                f"{'longest group has' if groups else 'data have'} {longest:,}. Use a shorter one, "
                "or let windows be fitted before they are full with min_nobs=."
            )
        starts = np.maximum(stops - min(size, table.length), line.firsts)
        if min_nobs is None:
            is_filling = stops - starts < size
    decay = None
    if halflife is not None:
        decay, earliest = _decay(halflife, line)
        starts = np.maximum(starts, earliest)
    given = Spans(starts, stops, line.turn)
    source = read_source(model, table, options, given, groups.gaps if groups else {})
    if decay:
        source = replace(source, decay=decay._replace(clock=decay.clock[source.rows.in_source]))
    results = solve_all(source, overlapping=True, least=least, is_filling=is_filling)
    is_expected = _are_expected(results, line, starts, min_nobs, is_filling)
    if line.turn is not None:  # the windows go back to the places of their last rows
        places = line.places()
        results.copy(places, np.arange(len(places)))
        spans, given = (
            Spans(each.starts[places], each.stops[places], each.order)
            for each in (source.spans, source.given)
        )
        source, is_expected = replace(source, spans=spans, given=given), is_expected[places]
    keys = source.rows.source_labels()
    predictors = predictors_of(source.design, table, np.arange(table.length))
    warn_of_reasons(results, keys, "window", is_expected)
    group_keys, columns = (groups.keys, groups.columns) if groups else (None, None)
    pairing = Pairing("window", group_keys, columns, line._replace(times=None), predictors)
    return Fits(source, results, keys, pairing)


def _cov_under_decay(cov: Cov, weights: Any) -> Any:
    """Weights for age are no precisions, as those of a classical weighted fit are."""
    choice = covariance_type(cov)
    if not choice.in_batches:
        raise OptionError(
            f"halflife= does not go with the {choice.name} covariance, whose degrees of freedom "
            "would count rows that have next to no weight. Use 'HC0' to 'HC3', or a plain window."
        )
    if not choice.is_classical:
        return cov
    # A window's fit holds only the product of the two kinds of weight.
    return Discounted() if weights is None else "HC3"


def _decay(halflife: Any, line: Timeline) -> tuple[Decay, Integers]:
    """The weights for all the rows, and the first place that they reach from each window's end."""
    if isinstance(halflife, _TIME_SPANS):
        span = _nanoseconds("halflife", halflife, _HALFLIVES)
        return Decay(line.moments(), span / 1e9), line.starts_within(REACH * span)
    is_number = isinstance(halflife, numbers.Real) and not isinstance(halflife, bool)
    if not (is_number and 0 < halflife < math.inf):
        raise OptionError(f"halflife={halflife!r} is not valid. Give {_HALFLIVES}.")
    count = len(line.firsts)
    reach = math.ceil(min(REACH * float(halflife), count))
    return Decay(line.places(), float(halflife)), np.arange(1, count + 1) - reach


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


def _nanoseconds(option: str, window: Any, valid: str) -> int:
    """The length of a span of time, which the ``option`` gave."""
    problem = OptionError(f"{option}={window!r} is not valid. Give {valid}.")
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
    seconds, rest = divmod(span, pd.Timedelta(seconds=1))
    return seconds * 10**9 + rest.value


def _are_expected(
    results: Results, line: Timeline, starts: Integers, min_nobs: int | None, is_filling: Mask
) -> Mask:
    """The windows that lack a fit without surprising anyone: early ones, and those ruled out."""
    is_expected: Mask = is_filling | (results.observations < (min_nobs or 0))
    if not results.has_tests.any():
        return is_expected & ~is_expected.all()
    is_expected[: line.edges[0]] = True  # the rows without a group, of which a warning has told
    if not is_filling.any():  # windows that are still growing, up to the first that can be fitted
        tested = np.append(np.flatnonzero(results.has_tests), len(starts))
        first = tested[tested.searchsorted(line.edges[:-1])]
        first = np.repeat(np.where(first < line.edges[1:], first, 0), np.diff(line.edges))
        own = slice(line.edges[0], None)
        is_expected[own] |= (np.arange(len(starts))[own] < first) & (starts == line.firsts)[own]
    return is_expected

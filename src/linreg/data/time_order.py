"""The order of the rows in time: by the times given, else by a date index, else as they stand."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.data import columns
from linreg.data.added_columns import kept_column, read_added
from linreg.data.labels import holds_dates
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.vectors import Vector, named_vector
from linreg.errors import DataError, OptionError, listing

TIME, UNIT = " (time)", " (unit)"
"""A fit keeps HAC's time and unit in `Rows.clusters`, under their names with these endings."""

_REMEDY = (
    "In a panel, index the data by unit and date, or with HAC give time= and unit=. If the times "
    "are an index, reset_index() takes the rows as they stand."
)


class TimeOrder(NamedTuple):
    """Rows in turn: unit by unit, and by time within each."""

    rows: Integers | None
    """Their positions; None if they stand in that order already."""
    units: Integers | None
    """The unit of each in turn, which never decreases; None for a single series."""
    by: str
    """What gave the order and the units, in words."""


def time_order(rows: Rows) -> TimeOrder:
    """The order of a fit's rows. Two rows of one unit at the same time are an error."""
    times, by = times_of(rows)
    units, unit_name = units_of(rows, times)
    words = by if units is None else f"{by}, within units ({unit_name})"
    if times is None and units is None:
        return TimeOrder(None, None, words)
    keys = _within(units, np.arange(rows.length) if times is None else times)
    if (keys[1:] > keys[:-1]).all():
        return TimeOrder(None, units, words)
    turn = np.argsort(keys, kind="stable")
    if len(ties := np.flatnonzero(np.diff(keys[turn]) == 0)):
        raise DataError(
            f"Several rows{'' if units is None else ' of one unit'} have the same time in {by} as "
            f"{rows.label(turn[ties[0]])}, so their order is ambiguous. {_REMEDY}"
        )
    return TimeOrder(turn, None if units is None else units[turn], words)


def units_of(rows: Rows, times: Integers | None) -> tuple[Integers | None, str]:
    """A code for each row's unit in a panel, or None, and the unit's name.

    It is HAC's unit; else, if times repeat, what the index's other levels say.
    """
    units, name = _held(rows, UNIT)
    if units is not None or times is None:
        return units, name
    return units_in(ordering_index(rows), times)


def units_in(index: pd.Index | None, times: Integers) -> tuple[Integers | None, str]:
    """Codes of the levels of an index that vary within a time, and their names; or None."""
    if not isinstance(index, pd.MultiIndex):
        return None, ""
    count = len(pd.unique(times))
    varying = {
        str(name or f"level {i}"): pd.factorize(index.get_level_values(i), sort=True)[0]
        for i, name in enumerate(index.names)
        if len(pd.unique(_within(index.codes[i].astype(np.intp), times))) > count
    }
    if not varying or min(codes.min() for codes in varying.values()) < 0:
        return None, ""
    units = np.asarray(pd.DataFrame(varying).groupby(list(varying)).ngroup(), np.intp)
    return (units, ", ".join(varying)) if units.max() + 1 < len(index) else (None, "")


def is_ambiguous(rows: Rows) -> bool:
    """Whether `time_order` refuses these rows."""
    try:
        time_order(rows)
    except DataError:
        return True
    return False


def times_in(rows: Rows, order: Any) -> Integers | None:
    """The ranks of a variable's name or of values; without either, `times_of` the rows."""
    if order is None:
        return times_of(rows)[0]
    if isinstance(order, str):
        return kept_ranks(rows, order, "order={}")
    reading, used = read_added(rows, named_vector(order, "order")[1], "order")
    return ranks("order", reading)[used]


def sorted_by(rows: Rows, order: Any) -> Integers:
    """Positions sorted by a variable's name or by values, unit by unit. Ties stay as they were."""
    times = times_in(rows, order)
    assert times is not None
    keys = _within(_held(rows, UNIT)[0], times)
    if _looks_like_panel(keys):
        keys = _within(units_of(rows, times)[0], times)
    if _looks_like_panel(keys):
        raise DataError(
            "The values of order= repeat as in a panel, so neighbours would be of different "
            "units. Index the data by unit and date, or fit with HAC(time=..., unit=...). To "
            "keep ties as they stand, give order=values.rank(method='first')."
        )
    return np.argsort(keys, kind="stable")


def _looks_like_panel(keys: Integers) -> bool:
    """Whether nearly all rows tie, and regularly: equally often, or in long runs one way."""
    counts, steps = np.unique(keys, return_counts=True)[1], np.diff(keys)
    is_regular = not np.ptp(counts) or min((steps < 0).sum(), (steps > 0).sum()) < len(keys) / 4
    return bool(is_regular and (counts == 1).sum() < len(keys) / 10)


def times_of(rows: Rows) -> tuple[Integers | None, str]:
    """Whole numbers that rise with each row's time, or None; and in words, where they are from."""
    times, name = _held(rows, TIME)
    if times is not None:
        return times, name
    if (dates := dates_of(rows)) is None:
        return None, "the rows"
    times = ranks("the index", columns.read("the index", pd.Series(dates)))
    if times.min() < 0:
        raise DataError(f"The index has no date at {rows.label(int(times.argmin()))}. {_REMEDY}")
    return times, "the index"


def dates_of(rows: Rows) -> pd.Index | None:
    """The dates in the labels of these rows, if they have any."""
    return dates_in(ordering_index(rows))


def ordering_index(rows: Rows) -> pd.Index | None:
    """`Table.ordering_index`, for these of the table's rows."""
    index = rows.source_index if rows.stored_dates is None else rows.stored_dates
    return index if index is None or rows.positions is None else index[rows.positions]


def dates_in(index: pd.Index | None) -> pd.Index | None:
    """An index of dates, periods or durations, or the level that holds them; else None."""
    if index is None:
        return None
    levels = index.levels if isinstance(index, pd.MultiIndex) else [index]
    found = [i for i, level in enumerate(levels) if holds_dates(level)]
    if len(found) > 1:
        raise DataError(f"{len(found)} levels of the index hold dates. {_REMEDY}")
    if not found:
        return None
    dates = index.get_level_values(found[0])
    if isinstance(dates, pd.CategoricalIndex):
        dates = pd.Index(dates.to_numpy())
    if pd.api.types.infer_dtype(dates, skipna=True) == "string":
        return pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True)
    return dates


def ranks(name: str, reading: columns.Reading) -> Integers:
    """Whole numbers from 0 that are ordered and tied as the values are; -1 where one is missing."""
    if isinstance(reading, columns.Labels):
        if not reading.declared:
            raise _text_error(name, reading.levels)
        return reading.codes.astype(np.intp)
    if isinstance(reading, np.ndarray):
        values, missing = reading, np.isnan(reading)
    else:
        values, missing = moments_of(reading), reading.missing
    is_sorted = (values[1:] > values[:-1]).all()
    found = np.arange(len(values)) if is_sorted else np.unique(values, return_inverse=True)[1]
    return np.where(missing, -1, found)


def moments_of(times: columns.Times) -> Any:
    """Times as complex numbers, (n,), which hold both whole parts exactly and sort as times do."""
    return times.seconds + 1j * times.nanoseconds


def column_or_level(table: Table, given: Any, role: str) -> Vector:
    """The values given, or the column that they name, or else that level of the index."""
    if not isinstance(given, str):
        return table.conform(given, role)
    if given in table or table.index is None or list(table.index.names).count(given) != 1:
        return table.column(given)
    return pd.Series(table.index.get_level_values(given))


def kept_ranks(rows: Rows, name: str, usage: str) -> Integers:
    """The `ranks` of a variable of the model. ``usage`` is as for `kept_column`."""
    variable, values = kept_column(rows, name, usage)
    levels = list(variable.levels)
    if levels and all(isinstance(level, str) for level in levels) and levels == sorted(levels):
        raise _text_error(name, levels, f", and pass it, as in {usage.format('values')}")
    return ranks(name, values)


def _text_error(name: str, levels: Any, more: str = "") -> DataError:
    return DataError(
        f"{name} holds text, which would be sorted by its spelling: {listing(levels)}. "
        f"Convert it to numbers, dates or a Categorical{more}."
    )


def time_and_unit(time: Any, unit: Any) -> dict[str, Any]:
    """``time`` and ``unit``, each a name, values or None, by their keys in `Rows.clusters`."""
    found = {}
    for given, ending in ((time, TIME), (unit, UNIT)):
        role = ending.strip(" ()")
        if isinstance(given, str):
            found[given + ending] = given
        elif pd.api.types.is_list_like(given):
            found[f"the given {role}s{ending}"] = named_vector(given, role)[1]
        elif given is not None:
            raise OptionError(f"{role}={given!r} is not valid. Give a name, or a value per row.")
    return found


def name_among(keys: Any, ending: str) -> str | None:
    """The name of the time or of the unit, if one of these keys is its."""
    return next((key.removesuffix(ending) for key in keys if key.endswith(ending)), None)


def _held(rows: Rows, ending: str) -> tuple[Integers | None, str]:
    name = name_among(rows.clusters, ending)
    return (None, "") if name is None else (rows.clusters[name + ending], name)


def _within(units: Integers | None, times: Integers) -> Integers:
    return times if units is None else units.astype(np.int64) * (int(times.max()) + 1) + times

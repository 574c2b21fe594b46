"""What a column holds, whatever its dtype: numbers, labels or times."""

import datetime
import decimal
import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Integers, Mask
from linreg.data.tables import Vector, row_label
from linreg.errors import DataError

_NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)
_ALL_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")


class Labels(NamedTuple):
    """Positions in ``levels``, which are in the model's order; -1 is missing."""

    codes: Integers
    levels: list[Any]
    declared: bool
    """Whether the user said that these are levels, by a Categorical or by ``C()``."""


class Times(NamedTuple):
    """Moments or durations. The parts are whole, so the column's resolution leaves no trace."""

    seconds: AnyArray
    nanoseconds: AnyArray
    missing: Mask
    kind: str


Reading = AnyArray | Labels | Times

DURATIONS = "durations"
LOCAL_DATES = "dates without a time zone"
ZONED_DATES = "dates with a time zone"


def read(name: str, vector: Vector, *, as_levels: bool = False) -> Reading:
    """Read a column. Numbers come back as an array of some real dtype, with NaN for missing."""
    dtype = vector.dtype
    kind = dtype.kind
    if kind in "fiub" and not as_levels and isinstance(dtype, np.dtype):
        return vector if isinstance(vector, np.ndarray) else vector.to_numpy()
    if kind == "c":
        raise _complex_error(name)
    if as_levels or isinstance(dtype, pd.CategoricalDtype):
        return _labels(name, vector, declared=True)
    if kind in "fiub":
        return pd.Series(vector).to_numpy(dtype=np.float64, na_value=np.nan)
    if kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        return _times(pd.Series(vector))
    if isinstance(dtype, pd.StringDtype) or kind in "US":
        return _labels(name, vector, declared=False)
    return _objects(name, np.asarray(vector, dtype=object))


def infinite_error(name: str, row: str) -> DataError:
    return DataError(
        f"Column {name!r} is infinite at {row}. "
        "Correct the value, or set it to NaN to drop the row."
    )


def _complex_error(name: str) -> DataError:
    return DataError(
        f"Column {name!r} holds complex numbers. Use its real part, or its absolute value."
    )


def _objects(name: str, values: AnyArray) -> Reading:
    inferred = pd.api.types.infer_dtype(values, skipna=True)
    if inferred == "string":
        return _labels(name, values, declared=False)
    if inferred == "period":
        return _times(pd.Series(values.tolist()))
    present = ~pd.isna(values)
    types = set() if inferred in _ALL_NUMBERS else set(map(type, values[present]))
    if type(np.ma.masked) in types:
        return _objects(name, np.where([value is np.ma.masked for value in values], None, values))  # type: ignore[call-overload]
    if np.timedelta64 not in types and all(issubclass(kind, _NUMBER_TYPES) for kind in types):
        try:
            return np.where(present, values, np.nan).astype(np.float64)
        except OverflowError:
            raise DataError(f"Column {name!r} holds a number too large for float64.") from None
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise _complex_error(name)
    if all(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in types):
        return _times(pd.Series(pd.to_timedelta(values)))
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in types):
        zoned = {getattr(value, "tzinfo", None) is not None for value in values[present]}
        if len(zoned) > 1:
            raise DataError(f"Column {name!r} mixes dates with and without a time zone.")
        return _times(pd.Series(pd.to_datetime(values, utc=True in zoned)))
    return _labels(name, values, declared=False)


def _labels(name: str, vector: Vector, *, declared: bool) -> Labels:
    if isinstance(vector.dtype, pd.CategoricalDtype):
        assert isinstance(vector, pd.Series)
        return Labels(np.asarray(vector.cat.codes), vector.dtype.categories.tolist(), True)
    if isinstance(vector.dtype, np.dtype) and not vector.dtype.isnative:  # pandas cannot hash these
        vector = vector.astype(vector.dtype.newbyteorder("="))
    try:
        codes, uniques = pd.factorize(pd.Series(vector, dtype=vector.dtype, copy=False))
    except (TypeError, NotImplementedError):
        raise DataError(
            f"Column {name!r} holds lists or other objects. Give one number or label for each row."
        ) from None
    found = uniques.tolist()
    if vector.dtype.kind == "f" and (infinite := np.isinf(found)).any():
        index = vector.index if isinstance(vector, pd.Series) else None
        raise infinite_error(name, row_label(index, int((codes == infinite.argmax()).argmax())))
    # A blank cell is a missing value that the file's reader did not recognise.
    order = [i for i, level in enumerate(found) if level == level and str(level).strip()]
    try:
        order = sorted(order, key=found.__getitem__)
    except TypeError:
        order = sorted(order, key=lambda i: str(found[i]))
    ranks = np.full(len(found) + 1, -1)
    ranks[order] = np.arange(len(order))
    return Labels(ranks[codes], [found[i] for i in order], declared)


def _times(series: pd.Series) -> Times:
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    ticks: AnyArray
    if series.dtype.kind == "m":
        kind, ticks = DURATIONS, pd.TimedeltaIndex(series).to_numpy()
    else:
        moments = pd.DatetimeIndex(series)
        kind = LOCAL_DATES if moments.tz is None else ZONED_DATES
        ticks = (moments if moments.tz is None else moments.tz_convert(None)).to_numpy()
    per_second = int(np.timedelta64(1, "s") / np.timedelta64(1, np.datetime_data(ticks.dtype)[0]))  # type: ignore[call-overload]
    seconds, rest = np.divmod(ticks.view(np.int64), per_second)
    return Times(seconds, rest * (10**9 // per_second), np.isnat(ticks), kind)


def missing_in(reading: Labels | Times) -> Mask:
    return reading.codes < 0 if isinstance(reading, Labels) else reading.missing


def kind_of(reading: Reading) -> str:
    if isinstance(reading, Times):
        return reading.kind
    return "labels" if isinstance(reading, Labels) else "numbers"

"""What a column holds, whatever its dtype: numbers, labels or times."""

import datetime
import decimal
import itertools
import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.errors import OutOfBoundsDatetime, OutOfBoundsTimedelta

from linreg.arrays import AnyArray, Integers, Mask
from linreg.data import interchange
from linreg.data.tables import row_label
from linreg.data.vectors import Vector, in_single_units
from linreg.data.written import NARROW_FLOATS, float_levels
from linreg.errors import DataError

_NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)
_ALL_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")
_RESPELLED = (*NARROW_FLOATS, np.timedelta64, np.datetime64)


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
    if isinstance(dtype := vector.dtype, np.dtype) and dtype.kind in "fiub" and not as_levels:
        return vector if isinstance(vector, np.ndarray) else vector.values  # type: ignore[return-value]
    try:
        return _read(name, vector, as_levels)
    except decimal.InvalidOperation:
        raise DataError(
            f"Column {name!r} holds a signalling NaN. Replace it with None to drop the row."
        ) from None
    except (OutOfBoundsDatetime, OutOfBoundsTimedelta, OverflowError) as error:
        raise DataError(
            f"Column {name!r} holds a value beyond the range of its type ({error}). "
            "Correct it, or give the column as plain numbers."
        ) from None


def _read(name: str, vector: Vector, as_levels: bool) -> Reading:
    if isinstance(vector, pd.Series) and isinstance(vector.dtype, pd.ArrowDtype):
        vector = _from_arrow(name, vector, as_levels)
        if isinstance(vector.dtype, np.dtype):
            return read(name, vector, as_levels=as_levels)
    dtype = vector.dtype
    kind = dtype.kind
    if kind == "c":
        raise _complex_error(name)
    if kind in "mM" and isinstance(dtype, np.dtype):
        _check_unit(name, dtype)
        vector = in_single_units(vector)
    if as_levels or isinstance(dtype, pd.CategoricalDtype):
        return _labels(name, vector, declared=True)
    if kind in "fiub":
        assert isinstance(vector, pd.Series)
        if (plain := getattr(dtype, "numpy_dtype", None)) is not None and not vector.hasnans:
            return np.asarray(vector.array, plain)  # whole numbers keep every digit
        return vector.to_numpy(dtype=dtype.type if kind == "f" else np.float64, na_value=np.nan)
    if kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        return _times(pd.Series(vector))
    if isinstance(dtype, pd.StringDtype) or kind in "US":
        return _labels(name, vector, declared=False)
    return _objects(name, np.asarray(vector, dtype=object))


def _from_arrow(name: str, vector: pd.Series, as_levels: bool) -> Vector:
    if as_levels and vector.dtype.kind == "f":  # it keeps its labels, for the error of an infinity
        return vector
    column = interchange.as_column(vector.array.__arrow_array__(), f"column {name!r}")
    if as_levels or isinstance(column, np.ndarray) or not isinstance(column.dtype, pd.ArrowDtype):
        return column
    return interchange.quantities(column)


def _check_unit(name: str, dtype: np.dtype[Any]) -> None:
    unit = np.datetime_data(dtype)[0]
    if dtype.kind == "m" and unit in ("generic", "Y", "M"):
        raise DataError(
            f"Column {name!r} holds durations without a unit of fixed length. "
            "Give them one, as in .astype('timedelta64[D]')."
        )


def infinite_error(name: str, row: str) -> DataError:
    """The error for an infinity in a column, at a row that `row_label` has named."""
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
            return np.where(present, values, np.nan).astype(_float_type(values[present]))
        except OverflowError:
            raise DataError(f"Column {name!r} holds a number too large for float64.") from None
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise _complex_error(name)
    if not types.isdisjoint([np.timedelta64, np.datetime64]):
        values = np.fromiter(map(in_single_units, values), object)
    if all(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in types):
        for dtype in {each.dtype for each in values[present] if isinstance(each, np.timedelta64)}:
            _check_unit(name, dtype)
        return _times(_converted(values, "timedelta64[{}]"))
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in types):
        zoned = {getattr(value, "tzinfo", None) is not None for value in values[present]}
        if len(zoned) > 1:
            raise DataError(f"Column {name!r} mixes dates with and without a time zone.")
        return _times(_converted(values, f"datetime64[{{}}{', UTC' * (True in zoned)}]"))
    return _labels(name, values, declared=False)


def _converted(times: AnyArray, dtype: str) -> pd.Series:
    """Objects in nanoseconds, or if they lie beyond the 584 years of those, in microseconds."""
    try:
        return pd.Series(times, dtype=dtype.format("ns"))
    except (OutOfBoundsDatetime, OutOfBoundsTimedelta):
        return pd.Series(times, dtype=dtype.format("us"))


def _float_type(numbers: AnyArray) -> type:
    """float64, unless the objects are all narrower floats of one type."""
    first = type(numbers[0]) if len(numbers) else None
    return first if first in NARROW_FLOATS and {*map(type, numbers)} == {first} else np.float64


def _labels(name: str, vector: Vector, *, declared: bool) -> Labels:
    if isinstance(vector.dtype, pd.CategoricalDtype):
        assert isinstance(vector, pd.Series)
        return Labels(vector.array.codes, _as_levels(name, vector.dtype.categories), True)  # type: ignore[attr-defined]
    if isinstance(vector.dtype, np.dtype) and not vector.dtype.isnative:  # pandas cannot hash these
        vector = vector.astype(vector.dtype.newbyteorder("="))
    is_whole = isinstance(vector.dtype, np.dtype) and vector.dtype.kind == "i"
    if is_whole and (counted := _counted_levels(np.asarray(vector, np.int64))):
        return Labels(*counted, declared)
    try:
        codes, uniques = pd.factorize(_hashable(vector))
    except (TypeError, NotImplementedError):
        pd.isna(vector)  # a signalling NaN cannot be hashed either, and has an error of its own
        raise DataError(
            f"Column {name!r} holds lists or other objects. Give one number or label for each row."
        ) from None
    if vector.dtype == object and not {*map(type, uniques)}.isdisjoint(_RESPELLED):
        places, uniques = pd.factorize(np.fromiter(map(_respelled, uniques), object))
        codes = np.append(places, -1)[codes]
    if vector.dtype.kind == "f" and (infinite := np.isinf(np.asarray(uniques, float))).any():
        index = vector.index if isinstance(vector, pd.Series) else None
        raise infinite_error(name, row_label(index, int((codes == infinite.argmax()).argmax())))
    order, levels = _sorted_levels(name, uniques)
    ranks = np.full(len(uniques) + 1, -1)
    ranks[order] = np.arange(len(order))
    return Labels(ranks.take(codes), levels, declared)


def _respelled(label: Any) -> Any:
    """One of NumPy's scalars, as the level that it would be in an array of its own type."""
    return float(str(label)) if type(label) in NARROW_FLOATS else in_single_units(label)


def _counted_levels(values: Integers) -> tuple[Integers, list[int]] | None:
    """The codes and levels of whole numbers, if they lie so close that counting beats hashing."""
    if not len(values):
        return None
    least = int(values.min())
    if (span := int(values.max()) - least) > 2 * len(values):
        return None
    places = values - least
    is_used = np.zeros(span + 1, dtype=bool)
    is_used[places] = True
    codes = places if is_used.all() else (is_used.cumsum() - 1).take(places)
    return codes, (is_used.nonzero()[0] + least).tolist()


def _hashable(vector: Vector) -> Any:
    """What pandas factorises quickest; NumPy's times and text need its conversions first."""
    if isinstance(vector.dtype, np.dtype) and vector.dtype.kind in "fiubO":
        return np.asarray(vector)
    if isinstance(vector, pd.Series) and vector.dtype.type is str:
        return vector.array
    return pd.Series(vector, dtype=None if vector.dtype.kind in "mM" else vector.dtype, copy=False)


def _sorted_levels(name: str, uniques: Any) -> tuple[Integers, list[Any]]:
    """The positions of the distinct values that are levels, in order, and those levels.

    A blank cell is no level, but a missing value that the file's reader did not recognise.
    """
    if uniques.dtype.kind in "fiub":
        plain = np.asarray(uniques)
        order = plain.argsort()[: np.count_nonzero(plain == plain)]  # Arrow's NaN is not a null
        return order, _as_levels(name, plain[order])
    if _is_arrow_text(uniques.dtype):
        # The order of its bytes is that of the code points.
        order = uniques.argsort()
        levels = _as_list(uniques.take(order))
        filled = list(map(bool, map(str.strip, levels)))
        return order[np.array(filled, bool)], list(itertools.compress(levels, filled))
    found = _as_list(uniques)
    kept = [i for i, level in enumerate(found) if level == level and str(level).strip()]
    try:
        kept = sorted(kept, key=found.__getitem__)
    except TypeError:
        kept = sorted(kept, key=lambda i: str(found[i]))
    return np.array(kept, np.intp), [found[i] for i in kept]


def _is_arrow_text(dtype: Any) -> bool:
    return str(getattr(dtype, "storage", "")).startswith("pyarrow") and dtype.type is str


def _as_levels(name: str, values: Any) -> list[Any]:
    return float_levels(name, np.asarray(values)) if values.dtype.kind == "f" else _as_list(values)


def _as_list(values: Any) -> list[Any]:
    """pandas would fetch Arrow's text one value at a time."""
    return list((np.asarray(values, object) if _is_arrow_text(values.dtype) else values).tolist())


def _times(series: pd.Series) -> Times:
    if isinstance(series.dtype, pd.PeriodDtype):
        unit = "ns" if series.dtype.name == "period[ns]" else "us"  # pandas 2 would use ns for all
        starts: AnyArray = series.dt.asfreq(unit, how="start").astype(np.int64).to_numpy()
        series = pd.Series(starts.view(f"datetime64[{unit}]"))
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
    """Which rows have no label or time, (n,)."""
    return reading.codes < 0 if isinstance(reading, Labels) else reading.missing


def kind_of(reading: Reading) -> str:
    """What a column holds, in words: "numbers", "labels", "durations" or a kind of dates."""
    if isinstance(reading, Times):
        return reading.kind
    return "labels" if isinstance(reading, Labels) else "numbers"

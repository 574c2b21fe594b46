"""One view of frames, dicts and arrays: named columns of equal length, matched by label."""

import functools
import re
import statistics
import unicodedata
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_number, is_scalar

from linreg.arrays import AnyArray
from linreg.data import interchange
from linreg.data.labels import holds_dates
from linreg.data.written import LARGEST_EXACT, NARROW_FLOATS
from linreg.errors import ArgumentError, DataError, counted, listing, suggestion

Vector = AnyArray | pd.Series

# Up to this size, a copy of a whole frame costs less than a Series for each of a few columns.
_MOST_COPIED_CELLS, _MOST_COPIED_COLUMNS = 150_000, 200
# NumPy holds these as pandas would, and takes a twentieth of the time to repeat one.
_PLAIN_SCALARS = frozenset([float, int, bool, str, np.float64, np.int64])


class Table:
    """The caller's data, borrowed. A column is only looked at if a model asks for it."""

    __slots__ = (
        "_extra",
        "_found",
        "_keys",
        "_source",
        "_stored_index",
        "index",
        "length",
        "names",
        "stored_dates",
    )

    def __init__(
        self,
        source: Any,
        keys: list[Any] | None,
        length: int,
        index: pd.Index | None,
        stored_index: tuple[str, ...] = (),
    ) -> None:
        self._source, self._stored_index = source, stored_index
        self._keys = keys
        self._extra: dict[str, Vector] = {}
        self._found: dict[str, list[int]] | None = None
        self.length = length
        self.index = index
        self.names = numbered_names(source.shape[1]) if keys is None else tuple(map(str, keys))
        is_stored = stored_index or _unnamed_levels(self.names)
        self.stored_dates = self._read_stored_dates() if is_stored else None

    @property
    def is_named(self) -> bool:
        return self._keys is not None

    def set_aside(self, options: tuple[Any, ...]) -> tuple[str, ...]:
        """The columns that are no part of "all the others".

        They are those that the options name, and an index that pandas stored as columns.
        """
        named = (self.named_by(each) for each in options if each is not None)
        return (*filter(None, named), *self._stored_index, *_unnamed_levels(self.names))

    def _read_stored_dates(self) -> pd.Index | None:
        """A copy of the index that pandas stored as columns, if it has dates to order the rows."""
        names = [name for name in dict.fromkeys(self.set_aside(())) if name in self]
        levels = [self.column(name) for name in names]
        if not any(holds_dates(pd.Index(pd.Series(level).iloc[:100])) for level in levels):
            return None
        if len(levels) == 1:
            return pd.Index(levels[0], name=names[0], copy=True)
        return pd.MultiIndex.from_arrays(levels, names=names)

    def without_stored_index(self) -> "Table":
        if self._keys is None or not (self._stored_index or _unnamed_levels(self.names)):
            return self
        keys = [key for key in self._keys if str(key) not in self.set_aside(())]
        source = self._source[keys] if isinstance(self._source, pd.DataFrame) else self._source
        table = Table(source, keys, self.length, self.index)
        table.stored_dates = self.stored_dates
        return table

    def named_by(self, option: Any) -> str | None:
        """The column that an option names: by text, or by a number that is a column's label."""
        if isinstance(option, str):
            return option
        if isinstance(option, int | np.integer) and self._keys and not isinstance(option, bool):
            return next((str(key) for key in self._keys if is_number(key) and key == option), None)
        return None

    def __contains__(self, name: str) -> bool:
        return name in self._extra or bool(self._positions(name))

    def column(self, name: str) -> Vector:
        if name in self._extra:
            return self._extra[name]
        positions = self._positions(name)
        if not positions:
            raise DataError(f"The data have no column {name!r}. {suggestion(name, self.names)}")
        if len(positions) > 1:
            raise DataError(f"The data have {len(positions)} columns named {name!r}. Rename them.")
        is_frame = isinstance(self._source, pd.DataFrame)
        if self._keys is None:
            return (self._source.iloc if is_frame else self._source)[:, positions[0]]  # type: ignore[no-any-return]
        values: Vector = self._source[self._keys[positions[0]]]
        return values if is_frame else self.conform(values, f"column {name!r}")

    def numbers(self) -> AnyArray | None:
        """All columns at once, a row each, if they are numbers, none boolean, and it is cheap."""
        source, width = self._source, len(self.names)
        if type(source) is np.ndarray:
            return source.T if source.dtype.kind in "fiu" else None
        is_small = width <= _MOST_COPIED_COLUMNS and width * self.length <= _MOST_COPIED_CELLS
        if not (is_small and isinstance(source, pd.DataFrame)):
            return None
        dtypes = set(source.dtypes.values.tolist())
        for dtype in dtypes:
            if not (isinstance(dtype, np.dtype) and dtype.kind in "fiu"):
                return None
            if dtype.type in NARROW_FLOATS:  # a comparison has to know that they were
                return source.to_numpy().T if len(dtypes) == 1 else None
        return source.to_numpy(np.float64).T

    def position(self, name: str) -> int | None:
        """The row of `numbers` that is this column, unless `column` has to look into it."""
        positions = () if name in self._extra else self._positions(name)
        return positions[0] if len(positions) == 1 else None

    def _positions(self, name: str) -> list[int]:
        found = self._found = self._found or _positions_by_name(self.names)
        return found.get(name) or found.get(unicodedata.normalize("NFC", name), [])

    def add(self, name: str, values: Any, role: str) -> None:
        """Attach values given beside the table, such as the response or the weights."""
        self._extra[name] = self.conform(values, role)

    def conform(self, values: Any, role: str) -> Vector:
        """Values as one column in the order of the table's rows. A scalar is repeated."""
        if type(values) is np.ndarray and values.shape == (self.length,):
            return values
        if type(values) in _PLAIN_SCALARS:
            return np.full(self.length, values, object if type(values) is str else None)
        if is_scalar(values):
            return pd.Series([in_single_units(values)]).repeat(self.length)
        vector = as_vector(values, role)
        if len(vector) != self.length:
            raise DataError(
                f"There are {counted(len(vector), 'value')} in {role} but "
                f"{counted(self.length, 'row')} in the rest of the data."
            )
        if isinstance(values, pd.Series | pd.DataFrame):
            assert isinstance(vector, pd.Series)
            if self.index is None:
                self.index = vector.index
            elif not self.index.equals(vector.index):
                return vector.iloc[_order_of(self.index, vector.index, role)]
        return vector

    def renamed(self, names: tuple[str, ...]) -> "Table":
        """The same columns, taken by position under other names."""
        if self._keys is None:
            table = Table(self._source, None, self.length, self.index)
            table.names = names
            return table
        columns = {new: self.column(old) for new, old in zip(names, self.names, strict=True)}
        return Table(columns, list(names), self.length, self.index)

    def label(self, row: int) -> str:
        return row_label(self.index, row)


def unwrapped(numbers: Any) -> Any:
    """The NumPy array under nullable or Arrow-backed numbers, if that loses nothing."""
    if isinstance(numbers.dtype, pd.ArrowDtype):
        return interchange.as_column(numbers.__arrow_array__(), "a column")
    if hasattr(numbers.dtype, "numpy_dtype") and not np.count_nonzero(numbers.isna()):
        return np.asarray(numbers, numbers.dtype.numpy_dtype)
    return numbers


def in_single_units(values: Any) -> Any:
    """NumPy's times in hours for units of 12 hours, and so on: pandas 2 ignores the 12."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit, count = np.datetime_data(dtype)
        return values.astype(f"{dtype.kind}8[{unit}]") if count > 1 else values
    return values


def row_label(index: pd.Index | None, row: int) -> str:
    """How a message names the row at a position."""
    label = row if index is None else index[row : row + 1].tolist()[0]
    return f"row {label!r}" if isinstance(label, str) else f"row {label}"


@functools.lru_cache(maxsize=32)
def numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))


@functools.lru_cache(maxsize=32)
def _unnamed_levels(names: tuple[str, ...]) -> tuple[str, ...]:
    """These show what they are even after polars, which drops pandas' notes on a table."""
    return tuple(
        name for name in names if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name)
    )


@functools.lru_cache(maxsize=32)
def _positions_by_name(names: tuple[str, ...]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)
    for name in list(positions):  # an accent may be typed as one code point or as two
        positions.setdefault(unicodedata.normalize("NFC", name), positions[name])
    return positions


def _order_of(index: pd.Index, other: pd.Index, role: str) -> AnyArray:
    advice = "Give them the same index, or pass .to_numpy() to match them by position."
    if not (index.is_unique and other.is_unique):
        raise DataError(
            f"The row labels of {role} differ from those of the data, and some repeat, so the rows "
            f"cannot be matched. {advice}"
        )
    order = other.get_indexer(index) if index.nlevels == other.nlevels else np.full(len(index), -1)
    if (order < 0).any():
        absent = listing(index[order < 0].tolist(), 3)
        raise DataError(f"The row labels of {role} lack {absent}, which the data have. {advice}")
    return order


def as_array(values: Any, role: str) -> AnyArray:
    """An array of the values, in which a masked entry is missing."""
    if type(values) is np.ndarray and values.ndim:
        return values
    if isinstance(values, np.ma.MaskedArray):
        kind = values.dtype.kind
        blank = (
            np.array("NaT", values.dtype) if kind in "mM" else np.nan if kind in "fiubc" else None
        )
        plain = np.asarray(values)
        plain = plain.astype(object) if kind in "iu" and _has_long_numbers(plain) else plain
        return np.where(np.ma.getmaskarray(values), blank, plain)  # type: ignore[arg-type]
    if not isinstance(values, list | tuple):
        interchange.refuse_unreadable(values, role)
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of {role} are not all the same length.") from None
    if array.ndim == 0:
        raise ArgumentError(
            f"{role} must be a pandas object, a dense NumPy array or a list, "
            f"not {type(values).__name__}."
        )
    # NumPy turns numbers into text when a list also holds text, and rounds them beside a float.
    if isinstance(values, list | tuple) and array.dtype == np.float64 and _has_long_numbers(array):
        objects = np.array(values, dtype=object)
        return array if all(isinstance(each, float) for each in objects.flat) else objects
    return np.array(values, dtype=object) if array.dtype.kind == "U" else array


def _has_long_numbers(values: AnyArray) -> bool:
    return bool((np.abs(values, dtype=np.float64) >= LARGEST_EXACT).any())


def as_vector(values: Any, role: str) -> Vector:
    """One column; a table of a single column will do."""
    if isinstance(values, pd.Series):
        return values
    if interchange.is_arrow(values):
        source, names = interchange.opened(values, role)
        if names is not None and len(names) != 1:
            raise _not_one_column(role, (len(source), len(names)))
        return interchange.as_column(source if names is None else source[names[0]], role)
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    array = as_array(values, role)
    if array.ndim == 1:
        return array
    if array.shape[1:] != (1,):
        raise _not_one_column(role, array.shape)
    return array[:, 0]


def named_columns(values: Any, role: str) -> list[tuple[Any, Any]]:
    """The columns of any library's table, or else the values whole, each with its name or None."""
    if isinstance(values, pd.DataFrame):
        return list(values.items())
    if type(values) is not np.ndarray and interchange.is_arrow(values):
        return interchange.columns_of(values, role)
    return [(getattr(values, "name", None), values)]


def named_vector(values: Any, role: str) -> tuple[Any, Any]:
    """The name of what should be one column, or None, and what to read in its place."""
    found = named_columns(values, role)
    if len(found) != 1:
        raise _not_one_column(role, (len(found[0][1]) if found else 0, len(found)))
    return found[0]


def _not_one_column(role: str, shape: tuple[int, ...]) -> DataError:
    return DataError(f"{role} must be one column of values, but its shape is {shape}.")


def as_table(data: Any, role: str) -> Table:
    """A table of a frame, a dict of columns, or an array with a column for each variable."""
    if type(data) is np.ndarray and data.ndim == 2 and not data.dtype.names:
        return Table(data, None, len(data), None)
    if isinstance(data, pd.DataFrame):
        return Table(data, data.columns.tolist(), len(data), data.index)
    if isinstance(data, pd.Series):
        if data.name is not None:
            return Table({data.name: data}, [data.name], len(data), data.index)
        return Table(data.to_frame(), None, len(data), data.index)
    if type(data) is not np.ndarray:
        if isinstance(data, Mapping):
            return _table_of_columns(data)
        if isinstance(data, list) and data and isinstance(data[0], Mapping):
            return _table_of_records(data, role)
        if interchange.is_arrow(data):
            return _table_of_arrow(data, role)
    array = data if getattr(getattr(data, "dtype", None), "names", None) else as_array(data, role)
    if array.dtype.names:
        return Table(array, list(array.dtype.names), len(array), None)
    if array.ndim not in (1, 2):
        raise DataError(f"{role} must have rows and columns, but its shape is {array.shape}.")
    return Table(array[:, None] if array.ndim == 1 else array, None, len(array), None)


def _table_of_records(records: list[Any], role: str) -> Table:
    """The values stay objects: pandas would round long whole numbers in a column with a gap."""
    if not all(isinstance(record, Mapping) for record in records):
        raise DataError(f"The first row of {role} is a dict, and so must the others be.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    columns = {key: np.fromiter((each.get(key) for each in records), object) for key in keys}
    return Table(columns, keys, len(records), pd.RangeIndex(len(records)))


def _table_of_arrow(data: Any, role: str) -> Table:
    """It has no row labels, so whatever comes with it is matched by position."""
    source, names = interchange.opened(data, role)
    if names is not None:
        return Table(source, names, len(source), None, interchange.stored_index(data))
    if name := getattr(source, "name", None):
        return Table({name: source}, [name], len(source), None)
    column = interchange.as_column(source, role)
    columns = column.to_frame() if isinstance(column, pd.Series) else column[:, None]
    return Table(columns, None, len(column), None)


def _table_of_columns(columns: Mapping[Any, Any]) -> Table:
    """Its rows are in the order of its first Series, if it has one."""
    vectors = [each for each in columns.values() if isinstance(each, Sized) and is_list_like(each)]
    # The length that most have, so that an odd column that goes unused does not matter.
    length = statistics.mode(map(len, vectors)) if vectors else 1
    indexes = (
        each.index for each in vectors if isinstance(each, pd.Series) and len(each) == length
    )
    return Table(columns, list(columns), length, next(indexes, None))

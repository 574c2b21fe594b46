"""One view of frames, dicts and arrays: named columns of equal length, matched by label."""

import functools
import re
import statistics
import unicodedata
from collections.abc import Container, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_number, is_scalar

from linreg.arrays import AnyArray
from linreg.data import interchange
from linreg.data.labels import holds_dates
from linreg.data.vectors import Vector, as_array, as_vector, in_single_units
from linreg.data.written import NARROW_FLOATS
from linreg.errors import DataError, column_advice, counted, listing

# Up to this size, a copy of a whole frame costs less than a Series for each of a few columns.
_MOST_COPIED_CELLS, _MOST_COPIED_COLUMNS = 150_000, 200
# NumPy holds these as pandas would, and takes a twentieth of the time to repeat one.
_PLAIN_SCALARS = frozenset([float, int, bool, str, np.float64, np.int64])


class Table:
    """The caller's data, borrowed. A column is only looked at if a model asks for it."""

    def __init__(
        self,
        source: Any,
        keys: list[Any] | None,
        length: int,
        index: pd.Index | None,
        stored_index: tuple[str, ...] = (),
    ) -> None:
        self._source, self._keys = source, keys
        self._extra: dict[str, Vector] = {}
        self._found: dict[str, list[int]] | None = None
        self.length = length
        self.index = index
        self.names = numbered_names(source.shape[1]) if keys is None else tuple(map(str, keys))
        self._stored_index = stored_index + _unnamed_levels(self.names)
        self.stored_dates = self._read_stored_dates() if self._stored_index else None

    @property
    def is_named(self) -> bool:
        return self._keys is not None

    @property
    def index_levels(self) -> tuple[str, ...]:
        """The names of the index's levels, which are easily taken for columns."""
        names = () if self.index is None else self.index.names
        return tuple(str(name) for name in names if name is not None)

    @property
    def ordering_index(self) -> pd.Index | None:
        """Where to look for the rows' dates and units: the index, or one that pandas stored."""
        return self.index if self.stored_dates is None else self.stored_dates

    def set_aside(self, options: tuple[Any, ...]) -> tuple[str, ...]:
        """The columns that are no part of "all the others".

        They are those that the options name, and an index that pandas stored as columns.
        """
        named = (self.named_by(each) for each in options if each is not None)
        return (*filter(None, named), *self._stored_index)

    def _read_stored_dates(self) -> pd.Index | None:
        """A copy of the index that pandas stored as columns, if it has dates to order the rows."""
        names = [name for name in dict.fromkeys(self._stored_index) if name in self]
        try:
            levels = [self.column(name) for name in names]
        except DataError:  # intervals, say: like any unused column, they must not stop a fit
            return None
        if not any(holds_dates(pd.Index(pd.Series(level).iloc[:100])) for level in levels):
            return None
        if len(levels) == 1:
            return pd.Index(levels[0], name=names[0], copy=True)
        return pd.MultiIndex.from_arrays(levels, names=names)

    def without_stored_index(self) -> "Table":
        """The table less the columns in which pandas stored an index."""
        if self._keys is None or not self._stored_index:
            return self
        keys = [key for key in self._keys if str(key) not in self._stored_index]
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
        """The one column of this name, (n,), as the caller holds it."""
        if name in self._extra:
            return self._extra[name]
        positions = self._positions(name)
        if not positions:
            advice = column_advice(name, self.names, self.index_levels)
            raise DataError(f"The data have no column {name!r}. {advice}")
        if len(positions) > 1:
            raise DataError(f"The data have {len(positions)} columns named {name!r}. Rename them.")
        is_frame = isinstance(self._source, pd.DataFrame)
        if self._keys is None:
            return (self._source.iloc if is_frame else self._source)[:, positions[0]]  # type: ignore[no-any-return]
        values: Vector = self._source[self._keys[positions[0]]]
        return values if is_frame else self.conform(values, f"column {name!r}")

    def chunked(self, name: str) -> interchange.Chunked | None:
        """A long column of an Arrow or polars table, if it is best copied from its chunks."""
        is_long = self.length > _MOST_COPIED_CELLS and interchange.is_arrow(self._source)
        if not is_long or self._keys is None or (position := self.position(name)) is None:
            return None
        return interchange.chunked(self._source[self._keys[position]], f"column {name!r}")

    def numbers(self) -> AnyArray | None:
        """All columns as one array, (columns, n), if they are plain numbers and that is cheap."""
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
        """Attach values that were given apart from the table, such as the response."""
        self._extra[name] = self.conform(values, role)

    def conform(self, values: Any, role: str) -> Vector:
        """Values as one column in the order of the table's rows. A scalar is repeated."""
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
        """This table with its columns taken by position under other names."""
        if self._keys is None:
            table = Table(self._source, None, self.length, self.index)
            table.names = names
            return table
        columns = {new: self.column(old) for new, old in zip(names, self.names, strict=True)}
        return Table(columns, list(names), self.length, self.index)

    def label(self, row: int) -> str:
        """How a message names the row at a position."""
        return row_label(self.index, row)


def row_label(index: pd.Index | None, row: int) -> str:
    """How a message names the row at a position."""
    label = row if index is None else index[row : row + 1].tolist()[0]
    return f"row {label!r}" if isinstance(label, str) else f"row {label}"


@functools.lru_cache(maxsize=32)
def numbered_names(count: int) -> tuple[str, ...]:
    """x1, x2 and so on, for columns that have no names."""
    return tuple(f"x{number}" for number in range(1, count + 1))


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, followed by as many underscores as keep it apart from those ``taken``."""
    while name in taken:
        name += "_"
    return name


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


def as_table(data: Any, role: str) -> Table:
    """A table of a frame, a dict of columns, or an array with a column for each variable."""
    if isinstance(data, pd.DataFrame):
        return Table(data, data.columns.tolist(), len(data), data.index)
    if isinstance(data, pd.Series):
        if data.name is not None:
            return Table({data.name: data}, [data.name], len(data), data.index)
        return Table(data.to_frame(), None, len(data), data.index)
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

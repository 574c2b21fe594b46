"""Other libraries' tables and columns, read through Arrow's C interface.

pyarrow is imported only when such an object is met. Its buffers are borrowed, not copied.
"""

import functools
import graphlib
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats, Integers
from linreg.errors import ArgumentError, DataError, missing_extra

_PANDAS = (pd.DataFrame, pd.Series)


@functools.cache
def _arrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        raise missing_extra("Reading polars or Arrow data", "pyarrow", "tables") from None
    return pyarrow


def is_arrow(values: Any) -> bool:
    """Whether this is a table or a column that is to be read through Arrow."""
    kind = type(values)
    exports = hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")
    return exports and not issubclass(kind, _PANDAS) and not _collector(kind)


def _collector(kind: type) -> str | None:
    """The method that runs a lazy frame. Arrays that have ``compute`` need no such call."""
    if hasattr(kind, "collect"):
        return "collect"
    return "compute" if hasattr(kind, "index") and hasattr(kind, "compute") else None


def refuse_unreadable(values: Any, role: str) -> None:
    """Refuse a table that, as one array, would lose its names and its columns' kinds."""
    kind = type(values)
    if method := _collector(kind):
        raise ArgumentError(
            f"{role} is a lazy {kind.__name__}, whose rows are not in memory. "
            f"Collect it first, with .{method}()."
        )
    if hasattr(kind, "columns") and not isinstance(values, _PANDAS) and not is_arrow(values):
        raise ArgumentError(
            f"{role} is a {kind.__name__} that does not export Arrow data. "
            "Convert it to a pandas DataFrame or a dict of columns."
        )


def opened(values: Any, role: str) -> tuple[Any, list[str] | None]:
    """A table that gives its columns by name, and those names; or one column, and None.

    A bare stream may be readable only once, so use what is returned in its place.
    """
    pa = _arrow()
    if hasattr(type(values), "get_column"):  # so that only the columns that are used get exported
        return values, list(values.columns)
    if isinstance(values, pa.Table | pa.RecordBatch):
        return values, values.schema.names
    if hasattr(values, "dtype") or isinstance(values, pa.Array | pa.ChunkedArray):
        return values, None
    chunks = _chunks(values, role)
    if not pa.types.is_struct(chunks.type):
        return chunks, None
    names = [field.name for field in chunks.type]
    return pa.table(chunks.flatten(), names), names


def stored_index(table: Any) -> tuple[str, ...]:
    """The columns in which pandas stored a frame's index, as its notes on an Arrow table tell."""
    schema = None if hasattr(type(table), "get_column") else getattr(table, "schema", None)
    notes = getattr(schema, "pandas_metadata", None) or {}
    # A range is described there, and has no column.
    return tuple(each for each in notes.get("index_columns", ()) if isinstance(each, str))


def columns_of(values: Any, role: str) -> list[tuple[str | None, Any]]:
    """Each column of a table, or the one column, with its name if it has one."""
    source, names = opened(values, role)
    if names is None:
        return [(getattr(source, "name", None) or None, source)]
    columns = map(source.get_column, names) if hasattr(source, "get_column") else source.columns
    return list(zip(names, columns, strict=True))


def _chunks(values: Any, role: str) -> Any:
    pa = _arrow()
    if isinstance(values, pa.ChunkedArray):
        return values
    try:
        if hasattr(values, "__arrow_c_stream__"):
            return pa.chunked_array(values)
        return pa.chunked_array([values if isinstance(values, pa.Array) else pa.array(values)])
    except (pa.ArrowException, OSError) as error:  # the latter is the exporter's own failure
        raise DataError(
            f"Arrow cannot read {role} ({error}). Cast it to a standard type, such as float64, "
            "or upgrade the library that it comes from."
        ) from None


def as_column(values: Any, role: str) -> AnyArray | pd.Series:
    """One column as NumPy or pandas holds it. Numbers without nulls are a view of the original."""
    own_type = str(getattr(values, "dtype", ""))
    if own_type == "Object":  # the export gives their addresses, or crashes
        raise _objects_error(role)
    pa, chunks = _arrow(), _chunks(values, role)
    types, kind = pa.types, chunks.type
    if types.is_floating(kind) or (_is_whole(kind) and not chunks.null_count):
        return np.asarray(chunks.to_numpy())
    if types.is_null(kind):
        return np.full(len(chunks), np.nan)
    if types.is_dictionary(kind):
        # Polars numbers a Categorical's values as the process first met them, and sorts it as text.
        is_sorted = not kind.ordered and own_type.startswith("Categorical")
        return _categorical(chunks, role, is_sorted=is_sorted)
    if types.is_interval(kind):
        raise DataError(
            f"There are calendar intervals in {role}, and months have no fixed length. "
            "Convert them to durations, or to a number of months."
        )
    if types.is_run_end_encoded(kind):
        from pyarrow.compute import run_end_decode

        return as_column(run_end_decode(chunks), role)
    if types.is_nested(getattr(kind, "storage_type", kind)):
        raise _objects_error(role)
    if types.is_timestamp(kind) or types.is_duration(kind) or hasattr(kind, "storage_type"):
        return pd.Series(chunks.to_pandas())
    if types.is_string_view(kind) or types.is_binary_view(kind):  # pandas cannot work on views
        chunks = chunks.cast(pa.large_string() if types.is_string_view(kind) else pa.large_binary())
    return pd.Series(pd.arrays.ArrowExtensionArray(chunks), copy=False)


class Chunked:
    """Floats that are not one array. Indexed as ``[..., rows]``, it joins only those rows."""

    def __init__(self, chunks: Any) -> None:
        self._chunks, self.dtype = chunks, np.dtype(chunks.type.to_pandas_dtype())

    def __getitem__(self, key: tuple[Any, slice]) -> AnyArray:
        if key[1].step:  # a sample of a few rows, for which Arrow would join all the chunks
            rows = range(len(self._chunks))[key[1]]
            return np.array([self._chunks[row].as_py() for row in rows], self.dtype)
        return np.asarray(self._chunks[key[1]].to_numpy())


def chunked(values: Any, role: str) -> Chunked | None:
    """A table's column, if it holds floats that `as_column` would have to copy."""
    if not is_arrow(values) or str(getattr(values, "dtype", "")) == "Object":
        return None
    chunks = _chunks(values, role)
    is_split = chunks.num_chunks > 1 or chunks.null_count
    return Chunked(chunks) if is_split and _arrow().types.is_floating(chunks.type) else None


def _objects_error(role: str) -> DataError:
    return DataError(
        f"There are lists, records or other objects in {role}. "
        "Give one number or label for each row."
    )


def _is_whole(kind: Any) -> bool:
    types = _arrow().types
    return bool(types.is_integer(kind) or types.is_boolean(kind))


def quantities(column: pd.Series) -> Floats | pd.Series:
    """An Arrow-backed column's numbers or dates, with no Python object made for each row."""
    pa, chunks = _arrow(), column.array.__arrow_array__()
    if pa.types.is_date(chunks.type):
        return pd.Series(chunks.to_numpy())
    if pa.types.is_decimal(chunks.type):  # by way of text, as the direct cast misrounds
        chunks = chunks.cast(pa.large_string())
    elif not _is_whole(chunks.type):
        return column
    return np.asarray(chunks.cast(pa.float64(), safe=False).to_numpy())


def _categorical(chunks: Any, role: str, *, is_sorted: bool) -> pd.Series:
    """Each chunk has its own dictionary, in which a value may be null or may repeat."""
    parts = chunks.chunks
    entries = _arrow().chunked_array([part.dictionary for part in parts], chunks.type.value_type)
    places, levels = pd.factorize(pd.Series(as_column(entries, role)), sort=is_sorted)
    recodings = np.split(places, np.cumsum([len(part.dictionary) for part in parts], dtype=int))
    if chunks.type.ordered and len(parts) > 1:
        order = _merged_order(recodings, len(levels))
        ranks = np.append(np.argsort(order), -1)
        levels, recodings = levels[order], [ranks[recoding] for recoding in recodings]
    codes, start = np.empty(len(chunks), np.int32), 0
    for part, recoding in zip(parts, recodings, strict=False):
        indices = part.indices
        if indices.null_count:
            indices = indices.cast("int64").fill_null(-1)
        target = codes[start : (start := start + len(part))]
        np.append(recoding, -1).astype(np.int32).take(indices.to_numpy(), out=target, mode="wrap")
    dtype = pd.CategoricalDtype(pd.Index(levels.to_numpy()), chunks.type.ordered)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype, validate=False), copy=False)


def _merged_order(orders: list[Integers], count: int) -> Integers:
    """An order that agrees with each of these: that of first appearance, if it does or none can."""
    present = [pd.unique(order[order >= 0]) for order in orders]
    if all((np.diff(order) > 0).all() for order in present):
        return np.arange(count)
    pairs = (pair for order in present for pair in itertools.pairwise(order.tolist()))
    return np.array(agreeing_order(range(count), pairs) or range(count))


def agreeing_order(levels: Iterable[Any], pairs: Iterable[tuple[Any, Any]]) -> list[Any] | None:
    """The levels, with any others in the pairs, so that each pair is in order; None if none can."""
    sorter = graphlib.TopologicalSorter[Any](dict.fromkeys(levels, ()))
    for earlier, later in pairs:
        sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        return None


def take(values: Any, rows: Integers) -> Any:
    """Some rows of what `opened` returned, as the same kind of object."""
    pa = _arrow()
    if isinstance(values, pa.Table | pa.RecordBatch):
        columns = [take(column, rows) for column in values.columns]
        return type(values).from_arrays(columns, schema=values.schema)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return values[rows]
    if pa.types.is_string_view(values.type) or pa.types.is_binary_view(values.type):
        # Views have no take, and those that a cast makes can crash pyarrow when it exports them.
        taken = values.cast(pa.large_binary()).take(rows).to_numpy(zero_copy_only=False)
        part = pa.array(taken, values.type)
        return pa.chunked_array([part]) if isinstance(values, pa.ChunkedArray) else part
    return values.take(rows)

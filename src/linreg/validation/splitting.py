"""`train_test_split`: rows set aside before any fit."""

import math
import numbers
from collections.abc import Mapping, Set, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from linreg.arrays import Integers
from linreg.data import interchange
from linreg.data.folds import generator
from linreg.data.tables import Table, as_table
from linreg.errors import (
    ArgumentError,
    DataError,
    OptionError,
    check_count,
    checks_arguments,
    counted,
)


@checks_arguments
def train_test_split(
    *tables: Any, test_size: float | None = None, seed: Any = 0
) -> tuple[Any, ...]:
    """Split rows at random, and return the training part and then the test part of each table.

    Each part is of its table's type, and keeps the rows' labels and their order.

    Parameters
    ----------
    *tables
        Tables or columns of pandas, polars or Arrow, dicts of columns, arrays or lists, all with
        the same rows. Those with labels are matched by label, and the others by position.
    test_size
        A fraction, rounded up to whole rows, or a number of rows. By default 33% of fewer than
        1,000 rows, 20% of up to 100,000, and 1% of more.
    seed
        The same seed gives the same split. Anything that `numpy.random.default_rng` takes.

    Examples
    --------
    >>> import linreg as lr
    >>> train, test = lr.train_test_split({"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, test_size=1)
    >>> len(train["x"]), len(test["x"])
    (3, 1)
    """
    if not tables:
        raise ArgumentError("Give a table to split: train_test_split(data) or (X, y).")
    roles = [f"table {number}" for number in range(1, len(tables) + 1)]
    tables = tuple(
        interchange.opened(table, role)[0] if interchange.is_arrow(table) else table
        for table, role in zip(tables, roles, strict=True)
    )
    shapes = [as_table(table, role) for table, role in zip(tables, roles, strict=True)]
    length = shapes[0].length
    is_test = generator(seed).permutation(length) < _test_count(test_size, length)
    halves = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    whole, parts = Table({}, [], length, None), []
    for table, shape, role in zip(tables, shapes, roles, strict=True):
        order = _order(whole, shape.length, shape.index, role)
        parts += [_take(table, shape, order[chosen]) for chosen in halves]
    return tuple(parts)


def _test_count(size: Any, length: int) -> int:
    if length < 2:
        raise DataError(f"The data have {counted(length, 'row')}, which cannot be split in two.")
    if size is None:
        size = 0.33 if length < 1000 else 0.2 if length <= 100_000 else 0.01
    if isinstance(size, numbers.Integral):
        return check_count("test_size", size, 1, length - 1)
    if not isinstance(size, numbers.Real) or not 0 < float(size) < 1:
        raise OptionError(
            f"test_size={size!r} is not valid. Give a fraction, such as 0.2, or a number of rows."
        )
    count = math.ceil(float(size) * length * (1 - 1e-12))  # 0.07 * 100 is a little over 7
    if count == length:
        raise OptionError(f"test_size={size!r} leaves none of the {length:,} rows for training.")
    return count


def _order(table: Table, length: int, index: pd.Index | None, role: str) -> Integers:
    """Where each of the table's rows stands among values with these labels."""
    positions = np.arange(length)
    labelled = positions if index is None else pd.Series(positions, index)
    return np.asarray(table.conform(labelled, role))


def _take(values: Any, shape: Table, rows: Integers) -> Any:
    if isinstance(values, Mapping):
        return {name: _of_column(name, column, shape, rows) for name, column in values.items()}
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.take(rows)
    if isinstance(values, list | tuple | range):
        part = [values[row] for row in rows.tolist()]
        return tuple(part) if isinstance(values, tuple) else part
    if isinstance(values, np.ndarray) and values.flags.c_contiguous:
        return values.take(rows, axis=0)  # several times as fast as indexing
    return interchange.take(values, rows) if interchange.is_arrow(values) else values[rows]


def _of_column(name: Any, column: Any, shape: Table, rows: Integers) -> Any:
    if not is_list_like(column):
        return column
    if isinstance(column, Mapping | Set) or not isinstance(column, Sized):
        raise ArgumentError(
            f"Column {name!r} must be a Series, an array or a list, not {type(column).__name__}. "
            "For a dict of dicts, split pandas.DataFrame(data)."
        )
    index = column.index if isinstance(column, pd.Series) else None
    return _take(column, shape, _order(shape, len(column), index, f"column {name!r}")[rows])

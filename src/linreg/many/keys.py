"""Which group each row is in, from the many forms that ``by=`` can take."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Integers, Mask
from linreg.data import columns
from linreg.data.tables import Table
from linreg.data.text import warn_of_lookalikes
from linreg.data.vectors import Vector, named_columns
from linreg.errors import OptionError
from linreg.many.spans import Spans


class Groups(NamedTuple):
    """The groups that occur, in order."""

    keys: pd.Index
    of_rows: Integers
    """Each row's position in the keys; -1 where its key is missing."""
    gaps: dict[str, Mask]
    """Those rows, by the name of the key."""
    ways: tuple[Any, ...]
    """Each key as a column's name or as values."""
    columns: list[str] | None
    """Where new data have the keys; None if any is no column of the table."""


def read_groups(by: Any, table: Table) -> Groups:
    """The groups of a table's rows."""
    names, ways = zip(*_ways(by, table), strict=True)
    codes, levels = zip(*map(_read_key, [table] * len(ways), ways, names), strict=True)
    of_rows, keys = _combine(codes, levels, list(names))
    gaps = {
        f"key {i + 1}" if name is None else str(name): each < 0
        for i, (name, each) in enumerate(zip(names, codes, strict=True))
        if each.min(initial=0) < 0
    }
    are_columns = all(map(_is_column, [table] * len(ways), ways, map(str, names)))
    return Groups(keys, of_rows, gaps, ways, list(map(str, names)) if are_columns else None)


def _is_column(table: Table, way: Any, name: str) -> bool:
    """A name is not enough, since data.year // 10 is still named "year"."""
    if isinstance(way, pd.Series) and table.position(name) is not None:
        return way.equals(table.column(name))  # type: ignore[arg-type]
    return isinstance(way, str)


def _ways(by: Any, table: Table) -> list[tuple[Any, Any]]:
    """Each way of grouping: its name or None, and a column's name or values."""
    given: list[Any]
    if (name := table.named_by(by)) is not None:
        given = [name]
    elif isinstance(by, pd.MultiIndex):
        given = list(map(by.get_level_values, range(by.nlevels)))
    elif isinstance(by, np.ndarray) and by.ndim == 2:
        given = list(by.T)
    elif not isinstance(by, list | tuple):
        given = [by]
    elif not _are_values(by, table):
        given = list(by)
    else:  # NumPy would take tuples for rows of a table
        given = [pd.Index(by, tupleize_cols=False) if isinstance(by[0], tuple) else by]
    ways = [way for each in given for way in named_columns(each, "by")]
    if not ways or not all(
        isinstance(way, str) or pd.api.types.is_list_like(way) for _, way in ways
    ):
        raise OptionError(
            f"by={str(by)[:60]} is not valid. Give a column's name, a value for each row, or a "
            "list of several of those."
        )
    return [(way if isinstance(way, str) else name, way) for name, way in ways]


def _are_values(by: list[Any] | tuple[Any, ...], table: Table) -> bool:
    """Whether a list is the rows' keys themselves, and not several ways of grouping."""
    if not by or (pd.api.types.is_list_like(by[0]) and not isinstance(by[0], tuple)):
        return False
    if not isinstance(by[0], str):
        return True
    are_names = all(isinstance(each, str) and each in table for each in by)
    return len(by) == table.length and not (are_names and len(set(by)) == len(by))


def _read_key(table: Table, way: Any, name: Any) -> tuple[Integers, pd.Index]:
    """Each row's level, or -1, and the levels in order."""
    values: Vector = table.column(way) if isinstance(way, str) else table.conform(way, "by")
    role = "by" if name is None else str(name)
    labels = columns.read(role, values, as_levels=True)
    assert isinstance(labels, columns.Labels)
    if values.dtype.kind not in "fiubmM":
        warn_of_lookalikes(role, labels.levels)
    levels: pd.Index
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = pd.CategoricalIndex(values.dtype.categories, dtype=values.dtype)
    else:
        levels = pd.Index(labels.levels, tupleize_cols=False)
    return labels.codes.astype(np.intp, copy=False), levels


def _combine(
    codes: tuple[Integers, ...], levels: tuple[pd.Index, ...], names: list[Any]
) -> tuple[Integers, pd.Index]:
    """Each row's group among those that occur, or -1, and their keys."""
    groups = codes[0]
    is_used = np.bincount(groups + 1, minlength=len(levels[0]) + 1)[1:] > 0
    parts = [np.flatnonzero(is_used)]
    if not is_used.all():
        groups = np.append(np.cumsum(is_used, dtype=np.intp) - 1, -1)[groups]
    for more, its_levels in zip(codes[1:], levels[1:], strict=True):
        is_whole = (groups >= 0) & (more >= 0)
        found, cells = pd.factorize(
            (groups.astype(np.int64) * len(its_levels) + more)[is_whole], sort=True
        )
        groups = np.full(len(groups), -1, np.intp)
        groups[is_whole] = found
        earlier, last = np.divmod(cells, max(len(its_levels), 1))
        parts = [*(part[earlier] for part in parts), last]
    if len(parts) == 1:
        return groups, levels[0][parts[0]].rename(names[0])
    return groups, pd.MultiIndex(list(levels), parts, names=names)  # type: ignore[arg-type]


def spans_of(groups: Integers, count: int) -> Spans:
    """The rows of each of ``count`` groups. Those without one come first, and are in no span."""
    edges = np.cumsum(np.bincount(groups + 1, minlength=count + 1))
    if (groups[1:] >= groups[:-1]).all():
        return Spans(edges[:-1], edges[1:])
    # Sorting the row's number along with its group is several times quicker than a stable argsort.
    bits = len(groups).bit_length()
    order = groups.astype(np.int64, copy=False) << bits
    order += np.arange(len(groups))
    order.sort()
    order &= (1 << bits) - 1
    return Spans(edges[:-1], edges[1:], order)

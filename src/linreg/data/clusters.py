"""The groups of rows whose errors may be correlated: clusters, and HAC's times and units."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data import columns, interchange
from linreg.data.added_columns import kept_column
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.text import warn_of_lookalikes
from linreg.data.time_order import TIME, UNIT, column_or_level, kept_ranks, name_among, ranks
from linreg.data.variables import decode
from linreg.data.vectors import named_columns
from linreg.data.written import LARGEST_EXACT
from linreg.errors import DataError, OptionError, listing


def readable_again(by: Any) -> Any:
    """Groupings with any Arrow stream read in, since a call looks at them more than once."""
    if isinstance(by, list | tuple) and len(by) <= 2 and any(map(interchange.is_arrow, by)):
        return list(map(readable_again, by))
    return interchange.opened(by, "the clusters")[0] if interchange.is_arrow(by) else by


def as_groupings(by: Any) -> dict[str, Any]:
    """One or two groupings by name, each a column's name or its values."""
    # As labels, a few different texts would be a tiny table with a cluster for each row.
    is_short = isinstance(by, list | tuple) and 2 < len(by) <= 6
    if is_short and all(isinstance(each, str) for each in by) and len(set(by)) == len(by):
        raise OptionError(
            f"Cluster takes one grouping or two, and {listing(by)} name {len(by)}. Choose two, and "
            "leave out any that lies within another. If these are the rows' labels, pass an array."
        )
    if isinstance(by, np.ndarray) and by.ndim == 2:
        given = list(by.T)
    elif isinstance(by, list | tuple) and (len(by) <= 2 or pd.api.types.is_list_like(by[0])):
        given = list(by)
    else:
        given = [by]
    ways = [way for each in given for way in named_columns(each, "the clusters")]
    if len(ways) not in (1, 2) or not all(
        isinstance(way, str) or pd.api.types.is_list_like(way) for _, way in ways
    ):
        raise OptionError(
            "Cluster takes one grouping or a list of two, each a column name or a value per row."
        )
    groupings: dict[str, Any] = {}
    for label, way in ways:
        name = way if isinstance(way, str) else "cluster" if label is None else str(label)
        groupings[f"{name} 2" if name in groupings else name] = way
    return groupings


def read_clusters(
    table: Table, groupings: Mapping[str, Any], read: Mapping[str, columns.Reading] | None = None
) -> dict[str, Integers]:
    """A code for each row's group in each grouping; -1 where it is missing.

    Columns that are already ``read`` as labels, by name, are not coded or checked again.
    """
    codes = {}
    for name, given in groupings.items():
        if name.endswith((TIME, UNIT)):
            values = column_or_level(table, given, name)
        else:
            values = table.column(given) if isinstance(given, str) else table.conform(given, name)
        if name.endswith(TIME):
            time = name.removesuffix(TIME)
            reading = columns.read(time, values)
            if isinstance(reading, np.ndarray) and (infinite := np.isinf(reading)).any():
                raise columns.infinite_error(time, table.label(int(infinite.argmax())))
            codes[name] = ranks(time, reading)
            continue
        labels = read.get(given) if read and isinstance(given, str) else None
        if not isinstance(labels, columns.Labels):
            labels = columns.read(name, values, as_levels=True)
            assert isinstance(labels, columns.Labels)
            if values.dtype.kind not in "fiub":
                warn_of_lookalikes(name, labels.levels)
        codes[name] = labels.codes.astype(np.intp, copy=False)
    return codes


def times_and_units(table: Table, groupings: Mapping[str, Any]) -> dict[str, pd.Index]:
    """Copies of the times and units that the groupings name, since codes keep only their order."""
    return {
        key: pd.Index(column_or_level(table, given, key), copy=True, tupleize_cols=False)
        for key, given in groupings.items()
        if key.endswith((TIME, UNIT)) and isinstance(given, str)
    }


def clusters_of(rows: Rows, groupings: Mapping[str, Any]) -> dict[str, Integers]:
    """A code for each of a fit's rows, (n,), in each grouping that is named or given after it."""
    stored = {variable.name: i for i, variable in enumerate(rows.variables)}
    codes = {}
    for name, given in groupings.items():
        if not isinstance(given, str):
            table, kept = rows.table_for(given)
            codes[name] = read_clusters(table, {name: given})[name][kept]
        else:
            codes[name] = _named(rows, name, given)
        if codes[name].min() < 0:
            raise DataError(
                f"{name!r} is missing at {rows.label(int(codes[name].argmin()))}, which is in the "
                "fit. To drop such rows, give cov= when fitting."
            )
        # data.year // 10 is still named "year", and must not be found later in place of the years.
        if name in stored and not _same_groups(codes[name], rows.values[stored[name]]):
            codes[f"groups of {name}"] = codes.pop(name)
    return codes


def with_named(rows: Rows, wanted: Mapping[str, Any], table: Table | None = None) -> Rows:
    """The rows with the times and units that are ``wanted``, in `Rows.named` and as codes.

    Each is a name or values. A name is sought in the ``table``, and then in what the rows hold.
    """
    endings = tuple(ending for ending in (TIME, UNIT) if name_among(wanted, ending))
    named = {key: _values(rows, key, given, table) for key, given in wanted.items()}
    codes = read_clusters(Table({}, [], rows.length, None), named)
    for key, each in codes.items():
        if each.min() < 0:
            raise DataError(
                f"{key} is missing at {rows.label(int(each.argmin()))}, which is in the fit. "
                "Fill it in, or fit without that row."
            )

    def others(held: Mapping[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in held.items() if not key.endswith(endings)}

    return rows.with_labels(
        named=others(rows.named) | named, clusters=others(rows.clusters) | codes
    )


def _values(rows: Rows, key: str, given: Any, table: Table | None) -> pd.Index:
    values: Any = given
    if isinstance(given, str):
        stored = [variable.name for variable in rows.variables]
        if table is not None and given in table:
            values = table.column(given)
        elif table is not None and table.index is not None and given in table.index.names:
            values = table.index.get_level_values(given).to_series(table.index)
        elif key in rows.named:
            return rows.named[key]
        elif given in stored:
            return cast(pd.Index, pd.Index(decode(*kept_column(rows, given, ""), False)))
        elif rows.source_index is not None and given in rows.source_index.names:
            return rows.labels().get_level_values(given)
        else:
            raise DataError(
                f"The fit does not keep the values of {given!r}. Give data= that has them, or pass "
                f"them as {'time' if key.endswith(TIME) else 'unit'}=."
            )
    source, kept = rows.table_for(values)
    return pd.Index(source.conform(values, key), copy=True, tupleize_cols=False)[kept]


def _named(rows: Rows, key: str, name: str) -> Integers:
    """The codes of a grouping that the rows hold, of a level of their labels, or of a variable."""
    is_time, is_unit = key.endswith(TIME), key.endswith(UNIT)
    for held in (key,) if is_time else (name, name + UNIT, name + TIME):
        if held in rows.clusters:
            return rows.clusters[held]
    is_level = rows.source_index is not None and name in rows.source_index.names
    if (is_time or is_unit) and is_level and all(each.name != name for each in rows.variables):
        return read_clusters(Table({}, [], rows.length, rows.labels()), {key: name})[key]
    if is_time:
        return kept_ranks(rows, name, "HAC(time={})")
    usage = "HAC(unit={})" if is_unit else "Cluster({})"
    values = kept_column(rows, name, usage)[1]
    if (np.abs(values) >= LARGEST_EXACT).any():
        raise DataError(
            f"The fit keeps {name!r} as floats, which lose the last digits of numbers this long. "
            f"Pass its values, as in {usage.format(f'data[{name!r}]')}."
        )
    return pd.factorize(values, sort=True)[0]


def _same_groups(codes: Integers, values: Floats) -> bool:
    if np.array_equal(codes, values):  # as for an absorbed factor, and far quicker to see
        return True
    return np.array_equal(pd.factorize(codes)[0], pd.factorize(values)[0])

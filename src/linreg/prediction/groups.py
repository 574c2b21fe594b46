"""The groups of rows that ``by=`` stands for."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.data.added_columns import kept_column, read_added
from linreg.data.rows import Rows
from linreg.data.tables import as_table
from linreg.data.vectors import as_vector
from linreg.design.design import Design
from linreg.design.points import predictor_names
from linreg.errors import DataError, OptionError, suggestion
from linreg.prediction.cells import computed_factors
from linreg.prediction.profiles import in_own_units


def groups_of(design: Design, rows: Rows, by: Any, table: Any) -> tuple[Integers, pd.Index | None]:
    """Each row's group, (n,), and the labels of the groups that occur, in order.

    ``by`` is a name, several, or a value for each row. ``table`` is the source of new ``rows``.
    """
    group = np.zeros(rows.length, dtype=np.intp)
    if by is None:
        return group, None
    is_several = isinstance(by, list | tuple) and len(by) not in (rows.length, rows.source_length)
    columns = [_column(design, rows, each, table) for each in (by if is_several else [by])]
    if not columns:
        raise OptionError("by= is empty. Name a predictor, or give a value for each row.")
    for codes, labels in columns:
        _, first, group = np.unique(group * len(labels) + codes, True, True)
    index = pd.MultiIndex.from_arrays([labels[codes[first]] for codes, labels in columns])
    return group, index if len(columns) > 1 else index.get_level_values(0)


def _index(values: list[Any], name: Any) -> pd.Index:
    """Labels, in which a flag's are 0 and 1 as `Fit.means` has them."""
    return pd.Index([0, 1] if list(map(repr, values)) == ["0.0", "1.0"] else values, name=name)


def _column(design: Design, rows: Rows, given: Any, table: Any) -> tuple[Integers, pd.Index]:
    """Each row's position among the distinct values, and those."""
    name = given if isinstance(given, str) else getattr(given, "name", None)
    if isinstance(given, str):
        if node := computed_factors(design).get(given):
            codes, values = pd.factorize(design.frame(rows).column(node), sort=True)
            return codes, _index(values.tolist(), name)
        if table is None or given in predictor_names(design):
            variable, stored = kept_column(rows.as_written(), given, "by={}")
            codes, values = pd.factorize(stored, sort=True)
            return codes, _index([in_own_units(variable, each) for each in values], name)
        if given not in (source := as_table(table, "at")):
            known = [*map(str, table.columns)]
            raise DataError(f"The table at= has no column {given!r}. {suggestion(given, known)}")
        given = source.column(given)
    _, used = read_added(rows, given, "by")
    column = pd.Series(as_vector(rows.table_for(given)[0].conform(given, "by"), "by"))
    codes, labels = pd.factorize(column.iloc[used], sort=True)
    return codes, pd.Index(labels, name=name)

"""Columns that are named or given after the fit, for the rows that are in it."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data import columns
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.errors import ArgumentError, DataError, counted, suggestion


def kept_column(rows: Rows, name: str, usage: str) -> tuple[Variable, Floats]:
    """A variable and its stored values.

    ``usage`` shows how to pass values instead, with ``{}`` in their place: ``"order={}"``.
    """
    for variable, values in zip(rows.variables, rows.values, strict=True):
        if variable.name == name:
            return variable, values
    raise DataError(
        f"{name!r} is not a variable of the model, and a fit keeps only the columns that it uses. "
        f"Pass its values, as in {usage.format(f'data[{name!r}]')}. "
        f"{suggestion(name, [*(variable.name for variable in rows.variables), *rows.clusters])}"
    )


def read_added(rows: Rows, given: Any, role: str) -> tuple[columns.Reading, Integers | slice]:
    """The values, and which of them are the fit's rows. Each of those must have a finite one."""
    if pd.api.types.is_scalar(given):
        raise ArgumentError(f"{role} must be a name, or a value for each row, not {given!r}.")
    table, used = rows.table_for(given)
    reading = columns.read(role, table.conform(given, role))
    missing = np.isnan(reading) if isinstance(reading, np.ndarray) else columns.missing_in(reading)
    if len(gaps := np.flatnonzero(missing[used])):
        raise DataError(
            f"{role} is missing in {counted(len(gaps), 'row')} of the fit, such as "
            f"{rows.label(gaps[0])}. Fill it in, or fit without those rows."
        )
    if isinstance(reading, np.ndarray) and (infinite := np.isinf(reading[used])).any():
        row = rows.label(int(infinite.argmax()))
        raise DataError(f"{role} is infinite at {row}. Correct it, or fit without that row.")
    return reading, used

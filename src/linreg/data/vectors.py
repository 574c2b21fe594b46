"""Arrays and single columns, from whatever the caller gives."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray
from linreg.data import interchange
from linreg.data.written import LARGEST_EXACT
from linreg.errors import ArgumentError, DataError

Vector = AnyArray | pd.Series


def as_array(values: Any, role: str) -> AnyArray:
    """An array of the values, in which a masked entry is missing."""
    if type(values) is np.ndarray and values.ndim:  # its text stays as it is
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
        return interchange.as_column(named_vector(values, role)[1], role)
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
    if interchange.is_arrow(values):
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


def in_single_units(values: Any) -> Any:
    """NumPy's times in hours for units of 12 hours, and so on: pandas 2 ignores the 12."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit, count = np.datetime_data(dtype)
        return values.astype(f"{dtype.kind}8[{unit}]") if count > 1 else values
    return values

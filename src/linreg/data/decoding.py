"""A fit's stored columns as the kinds of value that they were read from."""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.data.variables import Request, Variable

_SECONDS_PER_DAY = 86_400
# Up to here, days in float64 still tell nanoseconds apart.
_MOST_DAYS_IN_NANOSECONDS = 50


def decoded_columns(rows: Rows, requests: tuple[Request, ...]) -> dict[str, Any]:
    """Each column that was read for these ``requests``, shape (n,), fit to be read again."""
    columns = {}
    for request, variable, values in zip(requests, rows.variables, rows.values, strict=True):
        if not (request.as_levels and request.name in columns):
            columns[request.name] = _decoded(variable, values, request.as_levels)
    return columns


def _decoded(variable: Variable, values: Floats, as_levels: bool) -> Any:
    if variable.is_factor:
        codes, levels = values.astype(np.intp), variable.levels
        are_numbers = all(isinstance(level, numbers.Real) for level in levels)
        if as_levels and are_numbers and list(levels) == sorted(levels):
            return np.array(levels)[codes]  # as in C(year), where a new formula may take an amount
        return pd.Categorical.from_codes(codes, pd.Index(levels, tupleize_cols=False))
    if variable.kind == "numbers":
        return values.astype(bool if variable.is_boolean else f"float{variable.bits}")
    is_short = np.abs(values).max() < _MOST_DAYS_IN_NANOSECONDS
    unit, per_second = ("ns", 1e9) if is_short or variable.origin[1] % 1000 else ("us", 1e6)
    ticks = np.rint(values * _SECONDS_PER_DAY * per_second).astype(np.int64)
    durations = pd.TimedeltaIndex(ticks.view(f"m8[{unit}]"))
    return (durations if variable.start is None else variable.start + durations).array

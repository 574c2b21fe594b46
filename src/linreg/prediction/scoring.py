"""A fit's error measures, on its own rows or on others."""

from typing import Any

import pandas as pd

from linreg import metrics
from linreg.errors import ArgumentError, DataError
from linreg.model.row_facts import require_rows
from linreg.model.state import State
from linreg.prediction.predict import expected


def score(state: State, data: Any) -> pd.Series:
    """``data`` is None, a table with the response in it, or a pair ``(X, y)``."""
    design = state.design
    if data is None:
        rows = require_rows(state, "metrics() without data").rows
    else:
        is_pair = isinstance(data, tuple) and len(data) == 2 and design.model.from_arrays
        table = design.table_of(data[0] if is_pair else data)
        if is_pair:
            table.add(design.response.name, data[1], "y")
        elif design.model.from_arrays and design.response.name not in table:
            raise ArgumentError("To score a fit of arrays, pass the pair: fit.metrics((X, y)).")
        rows = design.read(table, response=True)
        if not rows.length:
            raise DataError("There is no complete row to score.")
    predicted, _ = expected(state, rows)
    return metrics.all_metrics(design.observed(rows), predicted, rows.frequency)

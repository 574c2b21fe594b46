"""The observations of a fit as a series: sorted if asked, with a row's repeats side by side."""

from typing import Any

import numpy as np

from linreg.arrays import AnyArray, Integers
from linreg.data import columns
from linreg.data.rows import Rows
from linreg.data.tables import as_vector
from linreg.errors import DataError, ModelError, counted, suggestion

_MOST_REPEATED = 10_000_000


def sequence_of(rows: Rows, order: Any = None) -> Integers:
    """The row of each observation in turn. Rows that tie in ``order`` stay as they were."""
    sequence = np.arange(rows.length) if order is None else np.lexsort(_keys(rows, order))
    if rows.frequency is None:
        return sequence
    if rows.observations > max(_MOST_REPEATED, rows.length):
        raise ModelError(
            f"This needs the observations one by one, and the frequencies add up to "
            f"{rows.observations:,}, over the limit of {_MOST_REPEATED:,}. If they are not counts "
            "of consecutive rows, they belong in weights=."
        )
    return sequence.repeat(rows.frequency[sequence].astype(np.intp))


def _keys(rows: Rows, order: Any) -> list[AnyArray]:
    """What to sort the rows by, the least significant first."""
    if isinstance(order, str):
        names = [variable.name for variable in rows.variables]
        if order not in names:
            raise DataError(
                f"order={order!r} is not a variable of the model, and a fit keeps no others. "
                f"{suggestion(order, names)} For another column, pass its values."
            )
        return [rows.values[names.index(order)]]

    vector = as_vector(order, "order")
    table, used = rows.table_for(vector)
    reading = columns.read("order", table.conform(order, "order"))
    if isinstance(reading, np.ndarray):
        keys, missing = [reading], np.isnan(reading)
    elif isinstance(reading, columns.Times):
        keys, missing = [reading.nanoseconds, reading.seconds], reading.missing
    elif reading.declared:
        keys, missing = [reading.codes], columns.missing_in(reading)
    else:
        raise DataError(
            "order holds text, which would be sorted by its spelling. Convert it to numbers, "
            "dates or a Categorical."
        )
    if (gaps := np.flatnonzero(missing[used])).size:
        raise DataError(
            f"order is missing in {counted(len(gaps), 'row')} of the fit, such as "
            f"{rows.label(gaps[0])}. Fill it in, or fit without those rows."
        )
    return [key[used] for key in keys]

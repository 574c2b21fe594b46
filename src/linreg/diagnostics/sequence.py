"""The observations of a fit as a series: sorted if asked, with a row's repeats side by side."""

from typing import Any

import numpy as np

from linreg.arrays import AnyArray, Integers
from linreg.data import columns
from linreg.data.beside import read_beside
from linreg.data.kept import kept_column
from linreg.data.rows import Rows
from linreg.data.tables import named_vector
from linreg.errors import DataError, ModelError, listing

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
        return [kept_column(rows, order, "order={}")[1]]

    reading, used = read_beside(rows, named_vector(order, "order")[1], "order")
    if isinstance(reading, np.ndarray):
        return [reading[used]]
    if isinstance(reading, columns.Times):
        return [reading.nanoseconds[used], reading.seconds[used]]
    if not reading.declared:
        raise DataError(
            f"order holds text, which would be sorted by its spelling: {listing(reading.levels)}. "
            "Convert it to numbers, dates or a Categorical."
        )
    return [reading.codes[used]]

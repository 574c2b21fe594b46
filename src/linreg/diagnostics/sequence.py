"""The observations of a fit as a series: in time order, with a row's repeats side by side."""

from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.data.rows import Rows
from linreg.data.time_order import sorted_by, time_order
from linreg.errors import ModelError

_MOST_REPEATED = 10_000_000


def sequence_of(rows: Rows, order: Any = None) -> Integers:
    """The row of each observation in turn: by ``order`` if that is given, else by time."""
    turn = time_order(rows).rows if order is None else sorted_by(rows, order)
    sequence = np.arange(rows.length) if turn is None else turn
    if rows.frequency is None:
        return sequence
    if rows.observations > max(_MOST_REPEATED, rows.length):
        raise ModelError(
            f"This needs the observations one by one, and the frequencies add up to "
            f"{rows.observations:,}, over the limit of {_MOST_REPEATED:,}. If they are not counts "
            "of consecutive rows, they belong in weights=."
        )
    return sequence.repeat(rows.frequency[sequence].astype(np.intp))

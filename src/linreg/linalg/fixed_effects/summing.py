"""Sums by level, D'x, for all the factors in one pass over a column.

A sparse product is twice as fast as a `numpy.bincount` for each factor, and leaves the interpreter
to other threads.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import even_slices, map_items

# Each run of rows has totals of its own: one long running total would gather rounding errors.
_ROWS_IN_RUN = 2**15
# The pieces of D share their ones, which would otherwise take more memory than the codes.
_ROWS_IN_PIECE = 2**18


def level_sums(codes: Sequence[Integers], sizes: Integers) -> Callable[[Floats], Floats]:
    """A function from values (n,) to their sums (L,), given each factor's codes (n,) and size."""
    length, count = len(codes[0]), len(codes)
    pieces = even_slices(length, length // max(_ROWS_IN_PIECE, 2 * sizes.sum()) + 1)
    longest = length // len(pieces) + 1
    runs = longest // np.maximum(_ROWS_IN_RUN, 16 * sizes) + 1
    starts = np.cumsum([0, *(runs * sizes)]).tolist()
    ones = np.ones(longest * count)
    ends = np.arange(0, len(ones) + 1, count, dtype=np.int32 if len(ones) < 2**31 else np.int64)

    def transposed_indicators(rows: slice) -> Any:
        places = np.empty((height := rows.stop - rows.start, count), ends.dtype)
        for j, each in enumerate(codes):
            for i, run in enumerate(even_slices(height, runs[j])):
                np.add(each[rows][run], starts[j] + i * sizes[j], out=places[run, j])
        parts: Any = ones[: places.size], places.ravel(), ends[: height + 1]
        return scipy.sparse.csc_array(parts, (starts[-1], height))

    matrices = map_items(transposed_indicators, pieces, length * count)

    def sums(values: Floats) -> Floats:
        totals = matrices[0] @ values[pieces[0]]
        for matrix, rows in zip(matrices[1:], pieces[1:], strict=True):
            totals += matrix @ values[rows]
        by_factor = zip(np.split(totals, starts[1:-1]), runs, strict=True)
        return np.concatenate([each.reshape(run, -1).sum(axis=0) for each, run in by_factor])

    return sums

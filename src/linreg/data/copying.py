"""The one pass over the caller's numbers: it copies them, finds their gaps, and may sum them."""

import operator

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers
from linreg.data.interchange import Chunked
from linreg.data.numbers import all_finite
from linreg.data.rows import CrossProducts, sample_step
from linreg.linalg.blocks import (
    FEWEST_THREADED_CELLS,
    copy_block,
    cross,
    map_blocks,
    map_items,
    merge_in_levels,
)

# A wider table's products gain more from the BLAS's threads than from ours.
_WIDEST_SUMMED = 140
# More separate columns gain nothing from short blocks, and each copy has its overhead.
_MOST_COPIED_TOGETHER = 16

Numbers = list[tuple[int | slice, AnyArray | Chunked]]
"""Columns, or arrays with a row for each column, and where each goes among the variables."""


def copy_numbers(
    numbers: Numbers, values: Floats, is_summed: bool
) -> tuple[list[Integers], CrossProducts | None]:
    """Fill ``values`` (v, n). It returns the rows in which one is not finite, if there are any.

    If ``is_summed``, a long table's cross products are taken on the way. The arithmetic
    of one thread then fills the time in which another waits for memory.
    """
    width, length = values.shape
    gaps: list[Integers] = []

    def copy(block: slice) -> Floats:
        for target, source in numbers:
            copy_block(values[target, block], source[..., block])
        return values[:, block]

    def copy_whole(pair: tuple[int | slice, AnyArray | Chunked]) -> bool:
        target, source = pair
        values[target] = source[..., :]
        return all_finite(values[target])

    def gaps_in(block: slice) -> Integers:
        found = np.flatnonzero(~np.isfinite(values[:, block]).all(axis=0))
        if len(found):
            gaps.append(block.start + found)
        return found

    def copy_and_sum(block: slice) -> Floats:
        columns = np.empty((1 + width, block.stop - block.start))
        columns[0] = 1.0
        np.subtract(copy(block), origins, out=columns[1:])
        # Finite sums prove the values finite. Once a gap is known, it is quicker to look first.
        if gaps or not all_finite(sums := cross(columns, columns, unthreaded=True)):
            columns[:, gaps_in(block)] = 0.0
            return cross(columns, columns, unthreaded=True)
        return sums

    products, is_long = None, values.size >= FEWEST_THREADED_CELLS
    is_summed = is_summed and is_long and width <= _WIDEST_SUMMED
    if is_summed and (sample := _complete_sample(numbers, width, length)) is not None:
        with np.errstate(all="ignore"):  # the solver tells overflow from the sums
            origins = sample.mean(axis=1, keepdims=True)
            parts = map_blocks(copy_and_sum, length, 1 + width)
            products = CrossProducts(origins, merge_in_levels(operator.iadd, parts))
    elif is_long and len(numbers) > _MOST_COPIED_TOGETHER:
        if not all(map_items(copy_whole, numbers, values.size)):
            map_blocks(gaps_in, length, width)
    else:
        map_blocks(lambda block: all_finite(copy(block)) or gaps_in(block), length, width)
    return [np.concatenate(sorted(gaps, key=lambda rows: rows[0]))] if gaps else [], products


def _complete_sample(numbers: Numbers, width: int, length: int) -> Floats | None:
    """Enough complete rows to place the origins, (v, m); None if most rows have a gap."""
    step = sample_step(length)
    sample = np.empty((width, len(range(0, length, step))))
    for target, source in numbers:
        sample[target] = source[..., ::step]
    is_complete = np.isfinite(sample).all(axis=0)
    return sample[:, is_complete] if is_complete.mean() > 0.5 else None

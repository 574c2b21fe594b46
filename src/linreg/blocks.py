"""Passes over rows in cache-sized blocks, on several threads where that is faster.

Our threads on top of the BLAS's are far slower than either alone. So a narrow design gets ours,
with matrix products cut into pieces too small for the BLAS to thread; a wide one gets the BLAS's.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from linreg.arrays import Floats

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_BLOCK_CELLS = 250_000
# The BLAS's threads need larger blocks to make up for handing them between cores.
_WIDE_BLOCK_CELLS = 1_200_000
# NumPy buffers arithmetic on shorter runs, which doubles its cost.
_SHORTEST_BLOCK = 3000
# A block near the size of the whole doubles the memory, which the allocator must then fetch anew.
_FEWEST_BLOCKS = 6
# Starting the threads costs about as much as they save on this many cells.
_FEWEST_THREADED_CELLS = 1_000_000
# The passes are bound by memory and by the interpreter lock well before this.
_MOST_THREADS = 4
_WIDEST_NARROW = 48
_MOST_UNTHREADED_MULTIPLIES = 260_000
# Extra precision holds about this many arrays the size of a block, which all have to stay cached.
_COPIES_WHEN_SLICED = 6


def map_blocks(work: Callable[[slice], _Result], length: int, width: int) -> Iterable[_Result]:
    """The results of ``work`` on consecutive slices of ``length`` rows, in order.

    The blocks depend on the shape alone, so a result is the same on any number of cores.
    No thread outlives the call, which keeps a later ``fork`` safe.
    """
    if length * width < 2 * _BLOCK_CELLS or length < 2 * _SHORTEST_BLOCK:
        return (work(slice(0, length)),)
    return map_items(work, _split(length, length * width // _BLOCK_CELLS), length * width)


def map_products(
    work: Callable[[slice], _Result], length: int, width: int, slices: int = 0
) -> Iterable[_Result]:
    """`map_blocks` for work on a copy of each block, with products in ``slices`` of precision."""
    if length < 2 * _SHORTEST_BLOCK:
        return (work(slice(0, length)),)
    cells = length * width * (_COPIES_WHEN_SLICED if slices else 1)
    is_narrow = width <= _WIDEST_NARROW
    count = cells // (_BLOCK_CELLS if is_narrow else _WIDE_BLOCK_CELLS)
    blocks = _split(length, max(count, _FEWEST_BLOCKS))
    return map_items(work, blocks, cells) if is_narrow and not slices else map(work, blocks)


def sum_blocks(work: Callable[[slice], Floats], length: int, width: int, slices: int = 0) -> Floats:
    """The sum of the fresh arrays that `map_products` gives."""
    parts = iter(map_products(work, length, width, slices))
    total = next(parts)
    for part in parts:
        total += part
        del part  # a wide design's is large, and would stay while the next is made
    return total


def _split(length: int, count: int) -> list[slice]:
    count = min(count, length // _SHORTEST_BLOCK)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def map_items(work: Callable[[_Item], _Result], items: list[_Item], cells: int) -> list[_Result]:
    """``work`` on each item, on threads if the items have enough ``cells`` between them."""
    if cells < _FEWEST_THREADED_CELLS:
        return list(map(work, items))
    results: dict[int, _Result] = {}
    queue = iter(list(enumerate(items)))
    settings = np.geterr()  # a new thread does not inherit them

    def drain() -> None:
        with np.errstate(**settings):
            for position, item in queue:
                results[position] = work(item)

    helpers = min(os.cpu_count() or 1, _MOST_THREADS) - 1
    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        running = [pool.submit(drain) for _ in range(helpers)]
        drain()
    for helper in running:
        helper.result()
    return [results[position] for position in range(len(items))]


def cross(a: Floats, b: Floats) -> Floats:
    """``a @ b.T`` for two blocks, whose columns are the data's rows."""
    piece = _piece(len(a), len(b), a.shape[1])
    if not piece or (a is b and len(a) <= 16):  # so narrow a square is never threaded
        return a.dot(b.T)  # type: ignore[no-any-return]
    whole = a.shape[1] // piece * piece
    products = _pieces(a[:, :whole], piece) @ _pieces(b[:, :whole], piece).swapaxes(1, 2)
    return np.add.reduce(products) + np.dot(a[:, whole:], b[:, whole:].T)  # type: ignore[no-any-return]


def combine(weights: Floats, block: Floats) -> Floats:
    """``weights @ block``: combinations of the columns of the data."""
    piece = _piece(len(weights), len(block), block.shape[1])
    if not piece:
        return weights.dot(block)  # type: ignore[no-any-return]
    whole = block.shape[1] // piece * piece
    combined = np.empty((len(weights), block.shape[1]))
    np.matmul(weights, _pieces(block[:, :whole], piece), out=_pieces(combined[:, :whole], piece))
    combined[:, whole:] = np.dot(weights, block[:, whole:])
    return combined


def _piece(height: int, width: int, length: int) -> int:
    """The rows in each piece of a product, or 0 to leave it whole."""
    if max(height, width) > _WIDEST_NARROW or height * width * length < _MOST_UNTHREADED_MULTIPLIES:
        return 0
    # Several pieces at least: matmul only frees the interpreter lock for a large enough result.
    return min(_MOST_UNTHREADED_MULTIPLIES // (height * width), 1024) // 8 * 8


def _pieces(block: Floats, piece: int) -> Floats:
    return block.reshape(len(block), -1, piece).swapaxes(0, 1)

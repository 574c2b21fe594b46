"""Passes over rows in cache-sized blocks, on several threads where that is faster.

Our threads on top of the BLAS's are far slower than either alone. So a narrow design gets ours,
with matrix products cut into pieces too small for the BLAS to thread; a wide one gets the BLAS's.

A BLAS may add up a product's terms in any order, and some add them all to one running total, whose
error grows with their number. So a product over rows is cut into pieces, whose sums we add up.
"""

import contextlib
import functools
import itertools
import math
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from linreg.arrays import AnyArray, Floats

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

LONGEST_SUM = 256
"""The rows in a piece, unless its caller allows for the error of a longer one."""
MOST_MERGED = 16
"""The most partial results that go into one running total."""

_BLOCK_CELLS = 250_000
# Past this many, blocks grow to twice that size: each hands the interpreter lock back and forth.
_MOST_SMALL_BLOCKS = 16
# The BLAS's threads need larger blocks to make up for handing them between cores.
_WIDE_BLOCK_CELLS = 1_200_000
# NumPy buffers arithmetic on shorter runs, which doubles its cost.
_SHORTEST_BLOCK = 3000
# Beside a wide design's products that costs little, and its blocks take much memory.
_SHORTEST_WIDE_BLOCK = 2000
# A block near the size of the whole doubles the memory, which the allocator must then fetch anew.
_FEWEST_BLOCKS = 6
# Starting the threads costs about as much as they save on this many cells.
FEWEST_THREADED_CELLS = 1_000_000
# The passes are bound by memory and by the interpreter lock well before this.
_MOST_THREADS = 4
WIDEST_NARROW = 48
_MOST_UNTHREADED_MULTIPLIES = 260_000
# Extra precision holds about this many arrays the size of a block, which all have to stay cached.
_COPIES_WHEN_SLICED = 6
_TRANSPOSED_CELLS = 48_000


def map_blocks(work: Callable[[slice], _Result], length: int, width: int) -> Iterable[_Result]:
    """The results of ``work`` on consecutive slices of ``length`` rows, in order.

    The blocks depend on the shape alone, so a result is the same on any number of cores.
    No thread outlives the call, which keeps a later ``fork`` safe.
    """
    if length * width < 2 * _BLOCK_CELLS or length < 2 * _SHORTEST_BLOCK:
        return (work(slice(0, length)),)
    blocks = _split(length, _block_count(length * width), _SHORTEST_BLOCK)
    return map_items(work, blocks, length * width)


def map_products(
    work: Callable[[slice], _Result], length: int, width: int, slices: int = 0
) -> Iterable[_Result]:
    """`map_blocks` for work on a copy of each block, with products in ``slices`` of precision."""
    if length < 2 * _SHORTEST_BLOCK:
        return (work(slice(0, length)),)
    cells = length * width * (_COPIES_WHEN_SLICED if slices else 1)
    is_narrow = width <= WIDEST_NARROW
    count = _block_count(cells) if is_narrow else cells // _WIDE_BLOCK_CELLS
    shortest = _SHORTEST_BLOCK if is_narrow else _SHORTEST_WIDE_BLOCK
    blocks = _split(length, max(count, _FEWEST_BLOCKS), shortest)
    return map_items(work, blocks, cells) if is_narrow and not slices else map(work, blocks)


def sum_blocks(work: Callable[[slice], Floats], length: int, width: int, slices: int = 0) -> Floats:
    """The sum of ``work`` over blocks of rows. It must return a fresh array each time."""
    return merge_in_levels(operator.iadd, map_products(work, length, width, slices))


def merge_in_levels(merge: Callable[[Floats, Floats], Floats], parts: Iterable[Floats]) -> Floats:
    """``functools.reduce``, with a rounding error that grows as the log of the number of parts.

    `MOST_MERGED` parts make a total, as many totals make one of the next level, and so on.
    """
    totals: list[Floats] = []
    count = 0
    for part in parts:
        totals.append(merge(totals.pop(), part) if count % MOST_MERGED else part)
        del part  # a wide design's is large, and would stay while the next is made
        count += 1  # noqa: SIM113 (enumerate would hold on to the part too)
        full = MOST_MERGED
        while count % full == 0:
            if count // full % MOST_MERGED != 1:  # else it is the first of its level
                totals.append(merge(totals.pop(-2), totals.pop()))
            full *= MOST_MERGED
    return functools.reduce(merge, totals)


def _block_count(cells: int) -> int:
    small = cells // _BLOCK_CELLS
    return max(min(small, _MOST_SMALL_BLOCKS), small // 2)


def _split(length: int, count: int, shortest: int) -> list[slice]:
    return even_slices(length, min(count, length // shortest))


def even_slices(length: int, count: int) -> list[slice]:
    """``count`` consecutive slices of nearly equal size that cover ``length``."""
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def map_items(work: Callable[[_Item], _Result], items: list[_Item], cells: int) -> list[_Result]:
    """``work`` on each item, on threads if the items have enough ``cells`` between them.

    If several items fail, the error is that of the first, as it would be on one thread.
    """
    if cells < FEWEST_THREADED_CELLS:
        return list(map(work, items))
    results: dict[int, _Result] = {}
    failures: dict[int, BaseException] = {}
    queue = iter(list(enumerate(items)))
    settings = np.geterr()  # a new thread does not inherit them

    def drain() -> None:
        with np.errstate(**settings):
            for position, item in queue:
                try:
                    results[position] = work(item)
                except BaseException as error:
                    failures[position] = error
                if failures:
                    break

    # The pools of concurrent.futures refuse all work once the main thread has ended.
    helpers = []
    with contextlib.suppress(RuntimeError):  # no thread to be had: this one does its share
        for _ in range(min(_thread_limit(), len(items)) - 1):
            helper = threading.Thread(target=drain)
            helper.start()
            helpers.append(helper)
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(items))]


def in_order(use: Callable[[slice, Floats], object]) -> Callable[[slice, Floats], None]:
    """``use``, called on one block at a time and in the order of their rows, from any threads.

    A running total then does not depend on which thread was first. An early block is set aside.
    """
    early: dict[int, tuple[slice, Floats]] = {}
    lock, done = threading.Lock(), 0

    def hand_in(block: slice, values: Floats) -> None:
        nonlocal done
        with lock:
            early[block.start] = block, values
            while done in early:
                block, values = early.pop(done)
                use(block, values)
                done = block.stop

    return hand_in


def copy_block(target: Floats, source: AnyArray) -> Floats:
    """Fill ``target`` (..., m). A source in row order goes in pieces that stay in the cache."""
    is_transposed = source.ndim == 2 and source.strides[0] < source.strides[1]
    for rows in even_slices(target.shape[-1], 1 + is_transposed * target.size // _TRANSPOSED_CELLS):
        target[..., rows] = source[..., rows]
    return target


def _thread_limit() -> int:
    """How many threads may work at once. joblib and Dask set OMP_NUM_THREADS in their workers."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # the outermost level's
    return min(cores, _MOST_THREADS, (asked.isdecimal() and int(asked)) or cores)


def cross(a: Floats, b: Floats, longest: int = LONGEST_SUM, *, unthreaded: bool = False) -> Floats:
    """``a @ b.T``, (j, k), for blocks (j, m) and (k, m), or for two stacks of them.

    The BLAS sums at most ``longest`` rows at once; `linalg.passes.summation_error` is the error.
    ``unthreaded`` cuts a wide product into narrow ones, for a caller that runs on our threads.
    """
    if a.shape[-1] <= longest:
        return a.dot(b.T) if a.ndim == 2 else a @ b.swapaxes(-1, -2)
    height, width = a.shape[-2], b.shape[-2]
    side = 2 * longest  # of the tiles of a wide product, whose partial sums then stay cached
    if unthreaded:
        counts = [math.ceil(size / WIDEST_NARROW) for size in (height, width)]
    elif height * width > 2 * side**2:
        counts = [max(round(size / side), 1) for size in (height, width)]
    else:
        return _cross_in_pieces(a, b, longest)
    products = np.empty((*a.shape[:-1], width))
    tiles = map(even_slices, (height, width), counts)
    for down, across in itertools.product(*tiles):
        if a is b and across.start < down.start:
            products[..., down, across] = products[..., across, down].swapaxes(-1, -2)
        else:
            tile = _cross_in_pieces(a[..., down, :], b[..., across, :], longest)
            products[..., down, across] = tile
    return products


def _cross_in_pieces(a: Floats, b: Floats, longest: int) -> Floats:
    height, width, length = a.shape[-2], b.shape[-2], a.shape[-1]
    piece = min(_piece(height, width, length) or longest, longest)
    whole = length // piece * piece
    left, right = _pieces(a[..., :whole], piece), _pieces(b[..., :whole], piece).swapaxes(-1, -2)
    if max(height, width) > WIDEST_NARROW and min(height, width) > 4:  # too large to stack
        total = merge_in_levels(operator.iadd, map(np.matmul, left, right))
    else:
        products = left @ right
        while (count := len(products)) > MOST_MERGED:
            products[: count // 2] += products[-(count // 2) :]
            products = products[: -(count // 2)]
        total = np.add.reduce(products)
    if whole < length:
        total += a[..., whole:] @ b[..., whole:].swapaxes(-1, -2)
    return total


def combine(weights: Floats, block: Floats, *, unthreaded: bool = False) -> Floats:
    """``weights @ block``, (k, m): k combinations (k, w) of the columns in a block (w, m).

    ``unthreaded`` keeps a wide product off the BLAS's threads too, unless it has very many weights.
    """
    piece = _piece(len(weights), len(block), block.shape[1], unthreaded)
    if not piece:
        return weights.dot(block)  # type: ignore[no-any-return]
    whole = block.shape[1] // piece * piece
    combined = np.empty((len(weights), block.shape[1]), np.result_type(weights, block))
    np.matmul(weights, _pieces(block[:, :whole], piece), out=_pieces(combined[:, :whole], piece))
    combined[:, whole:] = np.dot(weights, block[:, whole:])
    return combined


def _piece(height: int, width: int, length: int, unthreaded: bool = False) -> int:
    """The rows in each piece of a product, or 0 to leave it whole."""
    is_wide = max(height, width) > WIDEST_NARROW and not unthreaded
    if is_wide or height * width * length < _MOST_UNTHREADED_MULTIPLIES:
        return 0
    # Several pieces at least: matmul only frees the interpreter lock for a large enough result.
    return min(_MOST_UNTHREADED_MULTIPLIES // (height * width), 1024) // 8 * 8


def _pieces(block: Floats, piece: int) -> Floats:
    """A view of runs of ``piece`` rows, which lie along a new first axis."""
    runs = block.reshape(*block.shape[:-1], block.shape[-1] // piece, piece)
    return runs.transpose(-2, *range(block.ndim - 1), -1)

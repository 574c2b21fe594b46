"""Passes over rows in cache-sized blocks, on several threads where that is faster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from linreg.arrays import Floats

_Result = TypeVar("_Result")

_BLOCK_CELLS = 200_000
# Shorter blocks starve the matrix products of a wide design.
_SHORTEST_BLOCK = 2048
# Starting the threads costs about as much as this many blocks save.
_FEWEST_THREADED_BLOCKS = 6
# The passes are bound by memory and by the interpreter lock well before this.
_MOST_THREADS = 4
# Above this width the BLAS threads a block's product itself, and two pools slow each other.
_WIDEST_UNTHREADED_PRODUCT = 16


def map_blocks(
    work: Callable[[slice], _Result], length: int, width: int, *, threads: bool
) -> Iterable[_Result]:
    """The results of ``work`` on consecutive slices of ``length`` rows, in order.

    The blocks depend on the shape alone, so a result is the same on any number of cores.
    No thread outlives the call, which keeps a later ``fork`` safe.
    """
    step = max(_BLOCK_CELLS // (width or 1), _SHORTEST_BLOCK)
    if length <= step:
        return (work(slice(0, length)),)
    blocks = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    if not threads or len(blocks) < _FEWEST_THREADED_BLOCKS:
        return map(work, blocks)
    return _on_threads(work, blocks)


def _on_threads(work: Callable[[slice], _Result], blocks: list[slice]) -> list[_Result]:
    results: dict[int, _Result] = {}
    queue: Iterator[tuple[int, slice]] = iter(list(enumerate(blocks)))
    settings = np.geterr()  # a new thread does not inherit them

    def drain() -> None:
        with np.errstate(**settings):
            for position, block in queue:
                results[position] = work(block)

    helpers = min(os.cpu_count() or 1, _MOST_THREADS) - 1
    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        running = [pool.submit(drain) for _ in range(helpers)]
        drain()
    for helper in running:
        helper.result()
    return [results[position] for position in range(len(blocks))]


def is_narrow(width: int) -> bool:
    """Whether matrix products on blocks this wide gain from our threads."""
    return width <= _WIDEST_UNTHREADED_PRODUCT


def sum_blocks(work: Callable[[slice], Floats], length: int, width: int) -> Floats:
    """The sum over all blocks of a fresh array that ``work`` makes by matrix products."""
    parts = iter(map_blocks(work, length, width, threads=is_narrow(width)))
    total = next(parts)
    for part in parts:
        total += part
    return total

"""Products of wide square matrices, a tile at a time.

Extra precision holds a dozen arrays the size of a product's operands. Tiles keep those small, and
skip the zeros, which are half of a triangle and most of a large factor's cross products.
"""

import itertools

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import Pair, product

# Each tile cuts its own operands into slices, which on smaller ones costs more than the product.
SHORTEST_SIDE = 256
_MOST_PER_SIDE = 8


def panels(length: int) -> list[slice]:
    """The slices into which one side of a matrix is cut."""
    return even_slices(length, max(min(length // SHORTEST_SIDE, _MOST_PER_SIDE), 1))


def tiled_product(a: Pair, b: Pair, slices: int, sizes: Floats) -> Pair:
    """``a @ b`` by `extended.product` on tiles. The size of a zero row of ``b`` is not read."""
    shape = len(a.high), b.high.shape[1]
    parts = [np.zeros(shape) for _ in range(2 if slices else 1)]
    if not slices:
        a, b = Pair(a.high), Pair(b.high)
    lefts = [(rows, a.high[rows].any(axis=0)) for rows in panels(shape[0])]
    rights = [(columns, b.high[:, columns].any(axis=1)) for columns in panels(shape[1])]
    for (rows, in_left), (columns, in_right) in itertools.product(lefts, rights):
        if len(used := np.flatnonzero(in_left & in_right)):
            first, stop = used[0], used[-1] + 1
            inner = slice(first, stop) if len(used) == stop - first else used
            tile = product(a.take((rows, inner)), b.take((inner, columns)), slices, sizes[inner])
            for whole, part in zip(parts, tile, strict=False):
                whole[rows, columns] = part
    return Pair(*parts)


def tiled_dot(a: Floats, b: Floats) -> Floats:
    """``a @ b`` in float64, skipping the tiles that are zero."""
    return tiled_product(Pair(a), Pair(b), 0, np.ones(len(b))).high  # type: ignore[no-any-return]

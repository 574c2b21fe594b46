"""From the coefficients of a basis back to those of the design's own columns."""

import functools

import numpy as np

from linreg.design.basis import Basis
from linreg.linalg.extended import Pair, add, multiply
from linreg.linalg.problem import Rebase

_FIRST_ROW = slice(0, 1)


def rebase_of(basis: Basis) -> Rebase:
    """Expand each moved column by the binomial theorem, in extended precision."""
    layout = basis.layout
    moves = -basis.origins.T
    if layout.fixed_origins is not None:
        moves = np.where(np.isnan(layout.fixed_origins), moves, 0.0)
    if layout.has_ones and not layout.built:
        moves[0, 0] = 1.0
        return Rebase(_FIRST_ROW, Pair(moves))

    scales = {
        built.position: built.column.scale for built in layout.built if built.column.scale != 1
    }
    lower_columns = {lower.column for built in layout.built for lower in built.lower}
    rows = np.array(sorted({*layout.constant, *lower_columns, *scales}), dtype=np.intp)
    place = {int(row): i for i, row in enumerate(rows)}
    high, low = np.zeros((2, len(rows), layout.width))
    moved = np.flatnonzero(moves)
    on_constant = np.array([place[column] for column in layout.constant], dtype=np.intp)
    high[on_constant[:, None], moved] = np.outer(list(layout.constant.values()), moves[0, moved])
    high[np.arange(len(rows)), rows] = 1.0

    @functools.cache
    def origin_power(atom: int, power: int) -> Pair:
        origin = Pair(-basis.atom_origins[atom])
        return origin if power == 1 else multiply(origin_power(atom, power - 1), origin)

    for built in layout.built:
        for column, weight, powers in built.lower:
            at = place[column], built.position
            summand = functools.reduce(multiply, (origin_power(*p) for p in powers), Pair(weight))
            high[at], low[at] = add(Pair(high.item(at), low.item(at)), summand)
    for column, scale in scales.items():
        i = place[column]
        high[i], low[i] = multiply(Pair(high[i], low[i]), Pair(1 / scale))
    return Rebase(rows, Pair(high, low))

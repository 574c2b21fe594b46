"""From the coefficients of a basis back to those of the design's own columns."""

import numpy as np

from linreg.design.basis import Basis
from linreg.linalg.extended import Pair, add, multiply
from linreg.linalg.problem import Rebase


def rebase_of(basis: Basis) -> Rebase:
    """The map to the design's own coefficients, by the binomial theorem in extended precision."""
    layout = basis.layout
    moves = np.where(np.isnan(layout.fixed_origins), -basis.origins[:, 0], 0.0)
    scales = {
        built.position: built.column.scale for built in layout.built if built.column.scale != 1
    }
    lower_columns = {lower.column for built in layout.built for lower in built.lower}
    rows = sorted({*layout.constant, *lower_columns, *scales})
    place = {row: i for i, row in enumerate(rows)}
    high, low = np.zeros((2, len(rows), layout.width))
    for column, weight in layout.constant.items():
        high[place[column]] += weight * moves
    for row, i in place.items():
        high[i, row] = 1.0

    ladders = {atom: [Pair(-origin)] for atom, origin in basis.atom_origins.items()}
    for built in layout.built:
        for column, weight, powers in built.lower:
            summand = Pair(weight)
            for atom, power in powers:
                ladder = ladders[atom]
                while len(ladder) < power:
                    ladder.append(multiply(ladder[-1], ladder[0]))
                part = ladder[power - 1]
                summand = part if summand == (1, 0) else multiply(summand, part)
            at = place[column], built.position
            earlier = high.item(at)
            high[at], low[at] = add(Pair(earlier, low.item(at)), summand) if earlier else summand
    for column, scale in scales.items():
        i = place[column]
        high[i], low[i] = multiply(Pair(high[i], low[i]), Pair(1 / scale))
    return Rebase(np.array(rows, dtype=np.intp), Pair(high, low))

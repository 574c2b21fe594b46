"""The sums that refinement needs, for a design whose large factors are codes."""

from collections.abc import Sequence

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import cross
from linreg.linalg.extended import Pair, add
from linreg.linalg.factor import Factor
from linreg.linalg.problem import Problem
from linreg.linalg.sparse import SparseColumns
from linreg.linalg.tiles import panels, tiled_product


def products_by_rows(
    problem: Problem, columns: SparseColumns, factor: Factor, chosen: Sequence[int], slices: int
) -> tuple[Floats, Pair]:
    """The products of ``[X y] @ inverse[:, chosen]`` with itself, and precisely with ``[X y]``."""
    combinations = factor.inverse.take((slice(None), chosen)).transposed()
    gram, with_columns = Pair(0.0), Pair(0.0)
    for block, weights in columns.blocks(problem.length, problem.weights, 4 * len(chosen), True):
        values = block.combine(combinations, slices, factor.norms)
        gram = add(gram, Pair(cross(values, values if weights is None else values * weights)))
        with_columns = add(with_columns, block.cross(Pair(values), weights, True))
    return gram.high, with_columns


def whitened_products(
    problem: Problem, columns: SparseColumns, factor: Factor, slices: int, resolution: float
) -> tuple[Floats, Floats]:
    """The products of ``[X y] @ inverse`` with itself and with ``[X y]``.

    Most come from a precise Gram matrix, with no work for each row. That squares what a column
    of the inverse cancels, so the few that keep less than ``resolution`` of that square are summed
    over the rows.
    """
    inverse, norms = factor.inverse, factor.norms
    sizes = np.where(norms, norms, 1.0)
    gram = columns.gram(problem.length, problem.weights, True)
    with_columns = tiled_product(inverse.transposed(), gram, 1, sizes)
    del gram
    squares = np.einsum("ij,ji->i", with_columns.high, inverse.high)
    cancelled = np.einsum("ij,ij,i->j", inverse.high, inverse.high, norms**2)
    is_delicate = squares < resolution * cancelled
    is_delicate[-1] = True
    delicate = np.flatnonzero(is_delicate).tolist()

    among, exact = products_by_rows(problem, columns, factor, delicate, slices)
    with_columns.high[delicate], with_columns.low[delicate] = exact
    # The product is symmetric, and the inverse a triangle, so the lower halves are enough.
    whitened = np.empty_like(with_columns.high)
    for rows in panels(problem.width):
        first = slice(rows.stop)
        left, right = with_columns.take((rows, first)), inverse.take((first, first))
        whitened[rows, first] = tiled_product(left, right, slices, 1 / sizes[first]).high
        whitened[: rows.start, rows] = whitened[rows, : rows.start].T
    whitened[delicate] = tiled_product(exact, inverse, max(slices, 1), 1 / sizes).high
    whitened[:, delicate] = whitened[delicate].T
    whitened[np.ix_(delicate, delicate)] = among
    return whitened, with_columns.high

"""A basis on some rows, as a problem for the solver."""

import functools
import math
from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.basis import Basis, amplification, size_and_spread
from linreg.design.rebase import rebase_of
from linreg.design.sparse_basis import is_sparse, sparse_columns
from linreg.linalg.problem import Problem, Rebase, Summed


def problem_of(basis: Basis, rows: Rows) -> Problem:
    """The least-squares problem of a basis on these rows, with its rounding and its map back."""
    offsets: Floats = np.abs(basis.origins[:, 0] * math.sqrt(rows.total_weight))
    rebase = rebase_of(basis)
    rounding = amplification(basis, functools.partial(size_and_spread, basis.sources, rows))
    return _problem(basis, rows, rebase, rounding, offsets)


def unmapped_problem(basis: Basis, rows: Rows) -> Problem:
    """A problem with only the blocks and the weights, which is all that condensing reads."""
    width = basis.layout.width
    return _problem(basis, rows, Rebase.identity(width), 1.0, np.zeros(width))


def _problem(
    basis: Basis, rows: Rows, rebase: Rebase, rounding: Floats | float, offsets: Floats
) -> Problem:
    block: Callable[[slice], Floats] = functools.partial(basis.block, rows)
    if is_sparse(basis, rows.length):
        block = sparse_columns(basis, rows)
    elif rows.products and basis.layout.has_ones and not basis.layout.built:
        stored = np.r_[tuple(run for _, run in basis.layout.runs)]
        if np.array_equal(basis.origins[1:], rows.products.origins[stored]):
            places = np.append(0, stored + 1)
            gram = rows.products.gram[np.ix_(places, places)]
            block = Summed(block, rows.length, gram)  # type: ignore[assignment]  # it is callable
    return Problem(
        rows.length,
        basis.layout.width,
        rows.observations,
        block,
        functools.partial(basis.precise_block, rows),
        rows.weights,
        rebase,
        rounding,
        offsets,
    )

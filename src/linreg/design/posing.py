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
from linreg.linalg.problem import Problem


def problem_of(basis: Basis, rows: Rows) -> Problem:
    offsets: Floats = np.abs(basis.origins[:, 0] * math.sqrt(rows.total_weight))
    block: Callable[[slice], Floats] = functools.partial(basis.block, rows)
    if is_sparse(basis, rows.length):
        block = sparse_columns(basis, rows)
    return Problem(
        rows.length,
        basis.layout.width,
        rows.observations,
        block,
        functools.partial(basis.precise_block, rows),
        rows.weights,
        rebase_of(basis),
        amplification(basis, functools.partial(size_and_spread, basis.sources, rows)),
        offsets,
    )

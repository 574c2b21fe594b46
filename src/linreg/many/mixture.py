"""Models without an intercept whose columns add up to one, as the shares of a mixture do."""

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design, unchecked_matrix
from linreg.linalg.factor import ALIASED_BELOW
from linreg.linalg.solver import PROMISE

_SAMPLED_PER_COLUMN = 10


def sums_to_constant(design: Design, rows: Rows) -> bool:
    """Whether one combination is 1 up to each row's own rounding, and so is constant in any fit.

    A test of all the rows together would let the large values of one fit hide another's leftover.
    """
    step = max(rows.length // (_SAMPLED_PER_COLUMN * len(design.columns)), 1)
    sample = unchecked_matrix(design, rows.take(np.arange(0, rows.length, step)))
    if not np.isfinite(sample).all():
        return False
    sizes = np.maximum(np.abs(sample).max(axis=0), np.finfo(float).tiny)
    inverse = np.linalg.pinv(sample / sizes) / sizes[:, None]
    combination = inverse.sum(axis=1)
    combination += inverse @ (1 - sample @ combination)
    # Rounding must not stand in for a zero, since other rows may hold far larger values.
    combination[np.abs(combination) * sizes < PROMISE] = 0.0

    def is_constant(matrix: Floats) -> bool:
        limits = ALIASED_BELOW / 4 * (np.abs(matrix) @ np.abs(combination) + 1)
        return bool((np.abs(1 - matrix @ combination) <= limits).all() and limits.max() < PROMISE)

    return is_constant(sample) and is_constant(unchecked_matrix(design, rows))

"""How nearly the predictors repeat one another."""

import numpy as np
from scipy import linalg

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.state import State


def design_triangle(state: State) -> Floats:
    """The triangular factor of the design's own kept columns, weighted."""
    mapping = np.eye(len(state.design.columns) + 1)
    rows, matrix = rebase_of(state.basis)
    mapping[rows] = matrix.high
    kept = np.ix_(state.is_kept, state.is_kept)
    triangle = state.solution.factor.triangle[kept]
    return linalg.solve_triangular(mapping[kept], triangle.T, trans="T").T


def condition_number(state: State) -> float:
    """The largest singular value of the design over the smallest, without aliased columns.

    The smallest is taken from the inverse, where it is the largest and so is accurate.
    """
    if not state.rank:
        return np.nan
    inverse = state.solution.mapped[np.ix_(state.is_kept, state.is_kept)]
    return float(np.linalg.norm(design_triangle(state), 2)) * float(np.linalg.norm(inverse, 2))

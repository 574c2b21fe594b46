"""The design's columns that go with the `reported` coefficients."""

import numpy as np

from linreg.arrays import Floats
from linreg.inference.subspaces import design_triangle
from linreg.model.aliasing import aliases, null_vectors
from linreg.model.state import State


def reported_columns(state: State) -> Floats:
    """The whitened coordinates, shape (rank, rank), of the columns that are not aliased."""
    triangle, dropped = design_triangle(state), list(state.solution.factor.aliased)
    if not dropped or not len(state.remember(aliases).moved):
        return triangle
    kept, is_solved = state.is_kept[:-1], state.remember(aliases).is_solved
    columns = np.empty((state.rank, len(kept)))
    columns[:, kept] = triangle
    columns[:, dropped] = -triangle @ state.remember(null_vectors)[kept]
    return columns[:, is_solved]

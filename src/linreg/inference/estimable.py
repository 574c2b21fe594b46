"""The combinations of coefficients that do not depend on which columns were called aliased."""

from collections.abc import Sequence

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.design.precedence import NEGLIGIBLE as NEGLIGIBLE
from linreg.inference.subspaces import Subspace, coefficient_rows, combine_coefficients, subspace_of
from linreg.model.aliasing import null_vectors
from linreg.model.state import State


def is_estimable(state: State, weights: Floats) -> Mask:
    """Whether each row of weights is blind to every dependency among the columns."""
    if not state.solution.factor.aliased:
        return np.ones(len(weights), dtype=bool)
    null = state.remember(null_vectors)
    broken = np.abs(weights @ null) > NEGLIGIBLE * (np.abs(weights) @ np.abs(null))
    return np.asarray(~broken.any(axis=1))


def blind_to(state: State, columns: Sequence[int], vectors: Floats) -> Floats:
    """A basis for the weights on these kept coefficients that give zero on all ``vectors``."""
    kept = state.is_kept
    columns = [column for column in columns if kept[column]]
    weights = np.zeros((len(columns), len(state.design.columns)))
    weights[range(len(columns)), columns] = 1
    errors = state.solution.unit_errors[columns, None]
    constraints = vectors[columns] / errors  # free of the columns' units
    involved = constraints.any(axis=1)
    if not involved.any():
        return weights
    free = left_null_space(constraints[involved])
    return np.vstack([weights[~involved], free @ (weights / errors)[involved]])


def left_null_space(matrix: Floats) -> Floats:
    """Orthonormal rows that give zero on every column, whatever the columns' sizes."""
    matrix = matrix[:, matrix.any(axis=0)]
    if not matrix.size:
        return np.eye(len(matrix))
    left, sizes, _ = np.linalg.svd(matrix / np.abs(matrix).max(axis=0))
    return np.asarray(left[:, np.count_nonzero(sizes > NEGLIGIBLE) :].T, float)


def weights_on(state: State, columns: Sequence[int]) -> Floats:
    """A basis for what is lost without these columns: an aliased one may stand in for some."""
    stays = ~np.isin(state.solution.factor.aliased, columns)
    return blind_to(state, columns, state.remember(null_vectors)[:, stays])


def dropping(state: State, columns: Sequence[int]) -> Subspace:
    """The hypothesis that these columns can go."""
    if not state.solution.factor.aliased:
        return subspace_of(state.remember(coefficient_rows).take(list(columns)))
    return subspace_of(combine_coefficients(state, weights_on(state, columns)))

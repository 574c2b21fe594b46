"""Linear combinations of the coefficients, under whichever covariance the fit has.

They are handled in whitened coordinates, those of the factor's Q, in which the classical
covariance is sigma² times the identity, however the predictors are scaled or correlated.
"""

import numpy as np

from linreg.arrays import Floats
from linreg.blocks import combine
from linreg.inference.goodness import sigma
from linreg.linalg.solver import row_lengths
from linreg.state import State


def errors_of(state: State, whitened: Floats, lengths: Floats | None = None) -> Floats:
    """The standard error of each row's combination, given the rows' ``lengths`` if known."""
    lengths = row_lengths(whitened) if lengths is None else lengths
    if state.covariance.meat is None:
        return lengths * sigma(state)
    directions = whitened / np.where(lengths, lengths, 1.0)[:, None]
    errors: Floats = lengths * sigma(state) * np.sqrt(unit_variances(state, directions.T))
    return errors


def unit_variances(state: State, whitened: Floats) -> Floats:
    """The variance of each column's combination, were sigma 1.

    It is NaN where a robust covariance has only rounding, as for the mean of one whole cluster, or
    is negative, as two-way clusters can make it.
    """
    classical: Floats = np.einsum("ij,ij->j", whitened, whitened)
    if (meat := state.covariance.meat) is None:
        return classical
    variances: Floats = np.einsum("ij,ij->j", combine(meat, whitened), whitened)
    variances[variances < rounding_in(meat) * classical] = np.nan
    return variances


def rounding_in(meat: Floats) -> float:
    """The variance that a direction with none can seem to have; the classical one is 1."""
    return 1e-14 * max(float(np.abs(meat).max(initial=0.0)), 1e-6)


def covariance_of(state: State, whitened: Floats) -> Floats:
    """The covariance matrix of the rows' combinations."""
    root, meat = whitened * sigma(state), state.covariance.meat
    with np.errstate(over="ignore"):
        if meat is None:
            return root @ root.T
        covariance = root @ meat @ root.T
        return (covariance + covariance.T) / 2

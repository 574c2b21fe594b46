"""Linear combinations of the coefficients, under whichever covariance the fit has.

They are handled in whitened coordinates, those of the factor's Q, in which the classical
covariance is sigma² times the identity, however the predictors are scaled or correlated.
"""

import numpy as np

from linreg.arrays import Floats
from linreg.inference.goodness import sigma
from linreg.linalg.solver import row_lengths
from linreg.state import State


def errors_of(state: State, whitened: Floats, lengths: Floats | None = None) -> Floats:
    """The standard error of each row's combination, given the rows' ``lengths`` if known."""
    lengths = row_lengths(whitened) if lengths is None else lengths
    meat = state.covariance.meat
    if meat is None:
        return lengths * sigma(state)
    with np.errstate(invalid="ignore"):  # two-way clusters can give a negative variance
        directions = whitened / np.where(lengths, lengths, 1.0)[:, None]
        inflation: Floats = np.sqrt(np.einsum("ij,ij->i", directions @ meat, directions))
    return lengths * sigma(state) * inflation


def covariance_of(state: State, whitened: Floats) -> Floats:
    """The covariance matrix of the rows' combinations."""
    root, meat = whitened * sigma(state), state.covariance.meat
    with np.errstate(over="ignore"):
        if meat is None:
            return root @ root.T
        covariance = root @ meat @ root.T
        return (covariance + covariance.T) / 2

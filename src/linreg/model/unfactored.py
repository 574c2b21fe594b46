"""A state for an estimator that needs no least-squares factor, and may have no use for one.

With more columns than rows there is none, and its p x p arrays would dwarf the data. Of the
factor's inverse such a state keeps the last column, which gives the fitted values. One column of
zeros stands for all the whitened ones. Its variance is NaN, and so is every standard error.
"""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.design.basis import Basis
from linreg.design.rebase import rebase_of
from linreg.linalg.extended import FULL_SLICES, Pair
from linreg.linalg.factor import Errors, Factor
from linreg.linalg.solver import Solution
from linreg.model.covariance import Covariance

NO_COVARIANCE = Covariance("none", np.full((1, 1), np.nan))


def unfactored(basis: Basis, combination: Pair, norms: Floats, residual: float) -> Solution:
    """The solution whose residuals are the basis times ``combination``, (p + 1, 1).

    ``norms`` (p + 1,) and ``residual`` are the lengths of the basis's columns and of the residuals.
    They decide how precisely predictions are summed.
    """
    cancelled = math.hypot(*(norms * combination.high[:, 0]).tolist())
    zeros = np.zeros_like(combination.high)
    inverse = Pair(*(np.hstack([zeros, zeros + part]) for part in combination))
    factor = Factor(
        triangle=np.empty((0, len(norms))),
        inverse=inverse,
        norms=norms,
        magnitudes=norms,
        residual=residual,
        growth=cancelled / norms[-1] if norms[-1] else 1.0,
        errors=Errors(math.nan, math.nan, math.nan),
        slices=FULL_SLICES,
    )
    mapped = rebase_of(basis).apply(inverse, FULL_SLICES, norms)
    return Solution(factor, mapped, 0.0 - mapped[:-1, -1], np.full(len(norms) - 1, np.nan), "path")

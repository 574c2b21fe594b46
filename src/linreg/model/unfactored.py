"""A state for an estimator that needs no least-squares factor, and may have no use for one.

With more columns than rows there is none, and its p x p arrays would dwarf the data. Such a state
has no whitened coordinates: of the factor's inverse only the last column is left, the one that
gives the fitted values. See `State.has_factor`.
"""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.design.basis import Basis
from linreg.design.rebase import rebase_of
from linreg.linalg.extended import FULL_SLICES, Pair
from linreg.linalg.factor import Errors, Factor
from linreg.linalg.solver import Solution


def unfactored(basis: Basis, combination: Pair, norms: Floats, residual: float) -> Solution:
    """The solution whose residuals are the basis times ``combination``, (p + 1, 1).

    ``norms`` (p + 1,) and ``residual`` are the lengths of the basis's columns and of the residuals.
    They decide how precisely predictions are summed.
    """
    cancelled = math.hypot(*(norms * combination.high[:, 0]).tolist())
    factor = Factor(
        triangle=np.empty((0, len(norms))),
        inverse=combination,
        norms=norms,
        magnitudes=norms,
        residual=residual,
        growth=cancelled / norms[-1] if norms[-1] else 1.0,
        errors=Errors(math.nan, math.nan, math.nan),
        slices=FULL_SLICES,
    )
    mapped = rebase_of(basis).apply(combination, FULL_SLICES, norms)
    return Solution(factor, mapped, 0.0 - mapped[:-1, 0], np.full(len(norms) - 1, np.nan), "path")

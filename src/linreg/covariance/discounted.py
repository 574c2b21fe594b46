"""Errors of equal variance, under weights that say how much a row matters, not how precise it is.

The covariance is s² (X'WX)⁻¹ X'W²X (X'WX)⁻¹, as in local regression. With m effective rows, s² is
the weighted mean of the squared residuals times m / (m - p), and tests have m - p df.
"""

from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.covariance.sums import Sums
from linreg.errors import ModelError
from linreg.linalg.blocks import cross
from linreg.model.covariance import Covariance, CovarianceType
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State


def effective_rows(total: Any, squares: Any) -> Any:
    """Kish's (Σw)² / Σw², rounded, from those two sums."""
    return np.rint(total * total / squares).astype(np.intp)


def too_light(effective: int) -> str:
    """Why a fit whose weights are worth no more rows than it has coefficients has no errors."""
    return f"The weights are worth {effective:,} of the rows, which leaves none for the error."


def variance_ratio(total: Any, effective: Any, rank: Any, df_resid: Any) -> Any:
    """s² over the RSS / df of a weighted fit, whose weights sum to ``total``."""
    return df_resid / total * effective / (effective - rank)


class Discounted(CovarianceType):
    """The covariance of the fits of `rolling` with a half-life."""

    name = "discounted"
    in_batches = allows_unequal_variance = True  # the weighted residuals have it by design

    def estimate(self, state: State, sums: Sums) -> Covariance:
        if why_no_inference(state):
            return Covariance(self.name, choice=self)
        rows, counts = state.rows, state.rows.frequency_or_ones
        weights = np.ones(rows.length) if rows.precision is None else rows.precision
        total, squares = (counts * weights).sum(), counts * weights**2
        if (effective := int(effective_rows(total, squares.sum()))) <= state.rank:
            raise ModelError(too_light(effective))

        def on_block(block: slice, whitened: Floats) -> Floats:
            return cross(whitened * squares[block], whitened)

        meat = state.sum_rows(on_block, state.whitened_and_residual[:-1])
        meat *= variance_ratio(total, effective, state.rank, state.df_resid)
        return Covariance(self.name, meat, effective - state.rank, choice=self)

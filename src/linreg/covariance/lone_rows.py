"""Rows of leverage 1, which are to a sandwich what a single treated cluster is to clusters.

Such a row's residual is zero whatever its noise, so the meat has no variance along its whitened
predictors. An estimate that takes in that direction would get only the error of the other rows.
"""

import numpy as np
from scipy import linalg

from linreg.arrays import Floats
from linreg.covariance.nested_effects import may_be_singular, mixtures_of, with_nested
from linreg.covariance.sums import Sums
from linreg.inference.combinations import rounding_in
from linreg.model.covariance import Covariance
from linreg.model.leverage import leverage_of
from linreg.model.state import State

WHY_LONE = (
    "A row of leverage 1 has no residual to show its noise, so estimates that take in its own "
    "effect have no standard error."
)
REMEDY = (
    "The only row of a level or of an event is such a row. Merge it with others, or use the "
    "classical covariance, which takes its variance to be theirs."
)
_NEARLY_ONE = 1 - 1e-8
_NO_RESIDUAL = 1e-16


def with_lone_rows(state: State, covariance: Covariance, sums: Sums) -> Covariance:
    """The covariance with the rows of leverage 1 among its ``nested`` effects."""
    meat = covariance.meat
    if meat is None or not (state.absorbed or may_be_singular(meat)):
        return covariance
    if not (found := sums.add_up(state, _lone_among_absorbed if state.absorbed else _nearly_lone)):
        return covariance
    # The meat tells an outlier from a lone row far more finely than 1 - h can.
    rows = np.vstack(found)
    variances, squares = (np.einsum("ij,ij->i", each, rows) for each in (rows @ meat, rows))
    lone = rows if state.absorbed else rows[variances < rounding_in(meat) * squares]
    return with_nested(covariance, lone)


def lone_without_rows(state: State) -> Floats | None:
    """Mixtures of the directions in which the meat has no variance, as any may be a lone row's."""
    meat = state.covariance.meat
    if meat is None or not meat.size or not np.isfinite(meat).all():
        return None
    empty = linalg.eigh(meat, subset_by_value=(-np.inf, rounding_in(meat)))[1].T
    return mixtures_of(empty) if len(empty) else None


def _lone_among_absorbed(state: State) -> list[Floats]:
    """The whitened rows of leverage 1, which absorbed effects hide from the meat."""
    absorbed, rows = state.absorbed, state.rows
    assert absorbed is not None

    def on_block(block: slice, values: Floats) -> Floats:
        h, residuals = leverage_of(values[:-1], rows, block), values[-1]
        weights = np.ones(len(h)) if rows.precision is None else rows.precision[block]
        near = np.flatnonzero(np.square(residuals / state.scale) * weights < _NO_RESIDUAL * h)
        near = near[h[near] > 1 - _NEARLY_ONE]  # a singleton's is zero
        if len(near) and absorbed.has_variances:
            of_effects = absorbed.variances(rows.take(block.start + near)) * weights[near]
            near = near[h[near] + of_effects > _NEARLY_ONE]
        return values[:-1, near].T

    return [found for found in state.map_rows(on_block, state.whitened_and_residual) if len(found)]


def _nearly_lone(state: State) -> list[Floats]:
    """The whitened rows whose leverage is nearly 1, in pieces of shape (m, r)."""

    def on_block(block: slice, whitened: Floats) -> Floats:
        return whitened.T[leverage_of(whitened, state.rows, block) > _NEARLY_ONE]

    return [rows for rows in state.map_rows(on_block, state.is_kept) if len(rows)]

"""A linear hypothesis as a subspace of the whitened coordinates, and its Wald test."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.errors import ModelError
from linreg.inference.digest import constant_direction
from linreg.inference.goodness import sigma
from linreg.inference.linear import rounding_in
from linreg.linalg.extended import Pair, add, product
from linreg.linalg.factor import invert
from linreg.linalg.solver import row_lengths
from linreg.state import State

_PRECISE = 3
# Nearly parallel rows are made orthogonal in extended precision, which holds out this far.
_MOST_GROWTH = 1e21
# A robust covariance is singular, as it is with too few clusters, below this relative eigenvalue.
_SINGULAR_BELOW = 1e-11


class Subspace(NamedTuple):
    """Orthonormal ``directions``, a row each, along which the fit is ``distances`` off the null.

    The distances' sum of squares is what the hypothesis adds to the residual sum of squares.
    """

    directions: Floats
    distances: Floats


def coefficient_rows(state: State) -> Pair:
    """For each coefficient, its whitened row and then its estimate; for `State.remember`."""
    factor = state.solution.factor
    columns = factor.inverse.take((slice(None), state.whitened_and_residual))
    high, low = columns.high.copy(), columns.low + np.zeros_like(columns.high)
    rows, matrix = rebase_of(state.basis)
    mapped = product(columns.transposed(), matrix.transposed(), _PRECISE, factor.norms)
    high[rows], low[rows] = mapped.transposed()
    high[:, -1] *= -1
    low[:, -1] *= -1
    return Pair(high[:-1], low[:-1])


def combine_coefficients(state: State, weights: Floats, values: Floats | float = 0.0) -> Pair:
    """The same for each row of ``weights @ coefficients - values``."""
    used = np.flatnonzero(weights.any(axis=0) & state.is_kept[:-1])
    rows = state.remember(coefficient_rows).take(used)
    shift = np.zeros((len(weights), state.rank + 1))
    shift[:, -1] -= values
    if not len(used):
        return add(Pair(shift), Pair(0.0))
    sizes = state.solution.unit_errors[used]
    return add(product(Pair(weights[:, used]), rows, _PRECISE, sizes), Pair(shift))


def subspace_of(rows: Pair) -> Subspace:
    """Orthonormalise independent whitened rows, carrying their estimates along."""
    growth = 1.0
    while len(rows.high):
        lengths = row_lengths(rows.high[:, :-1])
        q, triangle = np.linalg.qr((rows.high[:, :-1] / lengths[:, None]).T)
        # Rows parallel in float64 give a zero, and any small number will then precondition.
        np.fill_diagonal(triangle, np.where(triangle.diagonal(), triangle.diagonal(), 1e-17))
        inverse = np.linalg.inv(triangle).T
        step = float(np.abs(inverse).max())
        if step < 1e3:
            return Subspace(np.asarray(q.T, float), inverse @ (rows.high[:, -1] / lengths))
        if not (growth := growth * step) < _MOST_GROWTH:
            raise ModelError(
                "These coefficients are too closely correlated to be tested together accurately. "
                "Use center=True, or an orthogonal poly()."
            )
        rows = product(Pair(inverse / lengths), rows, _PRECISE, lengths)
    return Subspace(rows.high[:, :-1], rows.high[:, -1])


def _beyond(distances: Floats, directions: Floats) -> float:
    """The length of what is left of a vector outside the span of some rows."""
    if len(directions):
        q = np.linalg.qr(directions.T)[0]
        distances = distances - q @ (q.T @ distances)
    return math.hypot(*distances)


def extra_length(whole: Subspace, part: Subspace | None = None) -> float:
    """The root of the sum of squares for a hypothesis, given that a ``part`` of it holds."""
    within = whole.directions[:0] if part is None else part.directions @ whole.directions.T
    return _beyond(whole.distances, within)


def wald_f(state: State, whole: Subspace, part: Subspace | None = None) -> float:
    """The F statistic of the same; NaN if the covariance cannot support it."""
    df = len(whole.distances) - (0 if part is None else len(part.distances))
    if not df or not sigma(state) > 0:
        return math.nan
    meat = state.covariance.meat
    if meat is None:
        length = extra_length(whole, part)
    elif np.isnan(meat).any():
        return math.nan
    else:
        variances, axes = np.linalg.eigh(whole.directions @ meat @ whole.directions.T)
        if variances[0] <= max(_SINGULAR_BELOW * variances[-1], rounding_in(meat)):
            return math.nan
        within = axes[:0] if part is None else part.directions @ whole.directions.T @ axes
        roots = np.sqrt(variances)
        length = _beyond(whole.distances @ axes / roots, within * roots)
    ratio = length / sigma(state)
    return ratio * ratio / df


def f_p_value(state: State, df: int, statistic: float) -> float:
    return float(special.fdtrc(df, state.df_tests, statistic))


def design_triangle(state: State) -> Floats:
    """The triangular factor of the design's own kept columns, weighted."""
    mapping = np.eye(len(state.design.columns) + 1)
    rows, matrix = rebase_of(state.basis)
    mapping[rows] = matrix.high
    kept = np.ix_(state.is_kept, state.is_kept)
    triangle = state.solution.factor.triangle[kept]
    return triangle @ invert(mapping[kept])


def effects(state: State) -> Floats:
    """Q'y: the response's whitened coordinates."""
    shifted = state.solution.factor.triangle[state.is_kept, -1]
    if not (origin := state.basis.response_origin):
        return shifted
    constant = state.remember(constant_direction) * math.sqrt(state.total_weight)
    return np.asarray(shifted + origin * constant)


def regression_subspace(state: State) -> Subspace:
    """That of the hypothesis that the expected response is constant, or zero if it cannot be."""
    directions = np.eye(state.rank)[int(state.basis.layout.has_ones) :]
    if state.spans_constant and not state.basis.layout.has_ones:
        directions = linalg.null_space(state.remember(constant_direction)[None]).T
    return Subspace(directions, directions @ state.solution.factor.triangle[state.is_kept, -1])

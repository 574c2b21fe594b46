"""A linear hypothesis as a subspace of the whitened coordinates."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.errors import ModelError
from linreg.linalg.extended import Pair, add, product
from linreg.linalg.factor import invert
from linreg.linalg.solver import row_lengths
from linreg.model.row_facts import constant_direction
from linreg.model.state import State

_PRECISE = 3
# Nearly parallel rows are made orthogonal in extended precision, which holds out this far.
_MOST_GROWTH = 1e21


class Subspace(NamedTuple):
    """Orthonormal ``directions``, a row each, along which the fit is ``distances`` off the null.

    The distances' sum of squares is what the hypothesis adds to the residual sum of squares.
    """

    directions: Floats
    distances: Floats
    coordinates: slice | None = None
    """The whitened coordinates that are the directions, if these are just some of them."""


def coefficient_rows(state: State) -> Pair:
    """Each coefficient's whitened row and then its estimate, (p, r + 1); for `State.remember`."""
    factor = state.fitted_factor
    columns, rebase = state.whitened_and_residual, rebase_of(state.basis)
    high, low = factor.inverse
    high = high.take(columns, axis=1)
    low = low.take(columns, axis=1) if np.ndim(low) else np.zeros(high.shape)
    mapped = rebase.changed_rows(Pair(high, low), _PRECISE, factor.norms)
    high[rebase.rows], low[rebase.rows] = mapped
    high[:, -1] *= -1
    low[:, -1] *= -1
    return Pair(high[:-1], low[:-1])


def combine_coefficients(state: State, weights: Floats, values: Floats | float = 0.0) -> Pair:
    """For each row of ``weights @ coef - values``, its whitened row and value: (m, r + 1)."""
    used = np.flatnonzero(weights.any(axis=0))
    used = np.setdiff1d(used, state.solution.factor.aliased, assume_unique=True)
    rows = state.remember(coefficient_rows).take(used)
    shift = np.zeros((len(weights), rows.high.shape[1]))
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
        if len(lengths) == 1:
            return Subspace(rows.high[:, :-1] / lengths, rows.high[:, -1] / lengths)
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


def length_beyond(distances: Floats, directions: Floats) -> float:
    """The length of what is left of a vector outside the span of some rows."""
    if len(directions):
        q = np.linalg.qr(directions.T)[0]
        distances = distances - q @ (q.T @ distances)
    return math.hypot(*distances)


def extra_length(whole: Subspace, part: Subspace | None = None) -> float:
    """The root of the sum of squares for a hypothesis, given that a ``part`` of it holds."""
    within = whole.directions[:0] if part is None else part.directions @ whole.directions.T
    return length_beyond(whole.distances, within)


def design_triangle(state: State) -> Floats:
    """The triangular factor of the design's own kept columns, weighted; shape (r, r)."""
    is_kept, (rows, matrix) = state.is_kept, rebase_of(state.basis)
    rows = np.arange(len(is_kept))[rows]
    own, mapping = (np.cumsum(is_kept) - 1)[rows[is_kept[rows]]], matrix.high[is_kept[rows]]
    mapping = mapping[:, is_kept]
    triangle = state.solution.factor.triangle[state.kept_square].copy()
    # The map is the identity outside its own rows, and so is its inverse.
    solved = triangle[:, own] @ invert(mapping[:, own])
    mapping[:, own] = 0
    moved = np.flatnonzero(mapping.any(axis=0))
    triangle[:, moved] -= solved @ mapping[:, moved]
    triangle[:, own] = solved
    return triangle  # type: ignore[no-any-return]


def effects(state: State) -> Floats:
    """Q'y: the response's whitened coordinates, shape (r,)."""
    shifted = state.fitted_factor.triangle[state.is_kept, -1]
    if not (origin := state.basis.response_origin):
        return shifted
    constant = state.remember(constant_direction) * math.sqrt(state.total_weight)
    return np.asarray(shifted + origin * constant)


def regression_subspace(state: State) -> Subspace:
    """The hypothesis that the expected response is constant, or zero if it cannot be."""
    some: slice | None = slice(int(state.basis.layout.has_ones), None)
    directions = np.eye(state.rank)[some]
    if state.spans_constant and not (state.basis.layout.has_ones or state.absorbed):
        directions, some = linalg.null_space(state.remember(constant_direction)[None]).T, None
    return Subspace(directions, directions @ state.fitted_factor.triangle[state.is_kept, -1], some)

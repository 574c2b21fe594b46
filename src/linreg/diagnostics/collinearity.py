"""How nearly the predictors repeat one another."""

import math

import numpy as np
import pandas as pd
from scipy import linalg

from linreg.arrays import Floats
from linreg.design.columns import Term
from linreg.diagnostics.written import between_levels, has_sparse_columns, sparse_condition_number
from linreg.errors import ModelError, check_option
from linreg.inference.reported_columns import reported_columns
from linreg.inference.subspaces import combine_coefficients, subspace_of
from linreg.linalg.solver import row_lengths, spectral_norm
from linreg.model.aliasing import aliases, is_aliased
from linreg.model.reported import reported_solution, reported_weights
from linreg.model.row_facts import constant_direction
from linreg.model.state import State


def _triangle_and_inverse(state: State) -> tuple[Floats, Floats]:
    """The whitened coordinates of the columns that are not aliased, and their inverse."""
    count, inverse = state.rank - state.design.hidden_count, reported_solution(state).mapped
    if state.solution.factor.aliased:
        inverse = inverse[np.ix_(state.remember(aliases).is_solved, state.is_kept)]
    return reported_columns(state)[:count, :count], inverse[:count, :count]


def condition_number(state: State) -> float:
    """The largest singular value of the design over the smallest, without aliased columns.

    The smallest is taken from the inverse, where it is the largest and so is accurate.
    """
    if not state.rank:
        return np.nan
    if state.written and has_sparse_columns(state.written):
        return sparse_condition_number(state.written)
    triangle, inverse = _triangle_and_inverse(state)
    return spectral_norm(triangle) * spectral_norm(inverse)


def _centred(state: State, triangle: Floats) -> Floats:
    """Whitened columns less their means, if the design spans a constant."""
    if not state.spans_constant:
        return triangle
    constant = state.remember(constant_direction)
    return triangle - np.outer(constant, constant @ triangle)


def vif(state: State) -> pd.DataFrame:
    """1 / (1 - R²) of a column on the others; for several, Fox and Monette's (1992) GVIF.

    That is 1 / prod(1 - r²) over the canonical correlations r between the term and the rest.
    Aliased columns are left out, and a term whose columns are all aliased is NaN.
    """
    is_one_factor = state.written and len(state.written.factors) == 1
    values, df = np.reshape((_beside_factor if is_one_factor else _inflations)(state), (-1, 2)).T
    adjusted = values ** (0.5 / np.maximum(df, 1))
    labels = [term.label for term in state.design.terms]
    return pd.DataFrame({"vif": values, "df": df.astype(int), "adjusted": adjusted}, labels)


def _beside_factor(state: State) -> list[tuple[float, int]]:
    """`_inflations` with one large factor: those within its levels, times what the levels take.

    For any columns that is the determinant of their centred cross products over that within the
    levels. The factor's own GVIF is that of all the others together.
    """
    assert state.written is not None
    within, between = state.solved, between_levels(state.written)
    columns, place = reported_columns(within), np.cumsum(within.remember(aliases).is_solved) - 1
    aliased = is_aliased(state)[state.written.slopes]

    def taken(own: Floats) -> float:
        return float(np.prod(1 + np.linalg.svd(between @ own, compute_uv=False) ** 2))

    table = []
    for term, (value, df) in zip(within.design.terms, _inflations(within), strict=True):
        own = columns[:, place[[i for i in term.columns if not aliased[i]]]]
        table.append((value * taken(np.linalg.qr(own)[0]), df))
    of_factor = taken(np.eye(within.rank)), state.rank - within.rank - 1
    table.insert(state.design.terms.index(state.written.factors[0]), of_factor)
    return table


def _inflations(state: State) -> list[tuple[float, int]]:
    """Each term's GVIF, and its number of columns."""
    kept, aliased = state.is_kept, is_aliased(state)
    place = np.cumsum(state.remember(aliases).is_solved) - 1
    centred, unit_errors = (
        _centred(state, reported_columns(state)),
        reported_solution(state).unit_errors,
    )
    table = []
    for term in state.design.terms:
        columns = [column for column in term.columns if not aliased[column]]
        if len(columns) == 1 and (state.basis.layout.has_ones or not state.spans_constant):
            spread = row_lengths(centred[:, place[columns]].T)[0]
            table.append(((spread * unit_errors[columns[0]]) ** 2, 1))
        elif _stands_alone(state, term):
            # The basis then has the same span, and is better conditioned.
            own = state.solution.factor.triangle[kept][:, columns]
            table.append(_generalised_vif(state, columns, _centred(state, own)))
        else:
            table.append(_generalised_vif(state, columns, centred[:, place[columns]]))
    return table


def _stands_alone(state: State, term: Term) -> bool:
    """Whether moving the origins mixes no other term into this one."""
    layout = state.basis.layout
    return all(
        lower.column in term.columns or lower.column in layout.constant
        for built in layout.built
        if built.position in term.columns
        for lower in built.lower
    )


def _generalised_vif(state: State, columns: list[int], centred: Floats) -> tuple[float, int]:
    """From the angles between the term's columns and what the other columns leave of them."""
    if not columns:
        return math.nan, 0
    weights = reported_weights(state, columns)
    left_over = subspace_of(combine_coefficients(state, weights)).directions
    if state.spans_constant:
        on_constant = left_over @ state.remember(constant_direction)
        if np.abs(on_constant).max() > 1e-8:  # the term helps to make the constant
            left_over = linalg.null_space(on_constant[None]).T @ left_over
    if not (df := len(left_over)):
        return math.nan, 0
    span = np.linalg.svd(centred / row_lengths(centred.T), full_matrices=False)[0][:, :df]
    with np.errstate(over="ignore"):
        return float(np.exp(-2 * np.linalg.slogdet(left_over @ span)[1])), df


def _scaled_svd(state: State, center: bool) -> tuple[Floats, Floats, pd.Index]:
    """The singular values of the columns scaled to length 1, their right vectors and names."""
    check_option("center", center, (True, False))
    triangle, inverse = _triangle_and_inverse(state)
    names = state.design.labels()[
        state.remember(aliases).is_solved[: state.design.coefficient_count]
    ]
    center = center and not state.absorbed  # whose columns are centred already
    if center and not state.basis.layout.has_ones:
        raise ModelError("Centred axes need a model with an intercept. See condition_indices().")
    if center:
        triangle, inverse, names = triangle[1:, 1:], inverse[1:, 1:], names[1:]
    if not len(names):
        raise ModelError("The model has no predictor, so there is no collinearity to measure.")
    lengths = row_lengths(triangle.T)
    _, values, vectors = np.linalg.svd(triangle / lengths)
    # A decomposition has its largest values accurately, so the small ones come from the inverse.
    inverse_vectors, inverse_values, _ = np.linalg.svd(inverse * lengths[:, None])
    small = values < math.sqrt(values[0] / inverse_values[0]) / 1e2
    values[small], vectors[small] = 1 / inverse_values[::-1][small], inverse_vectors.T[::-1][small]
    return np.asarray(values, float), np.asarray(vectors, float), names


def condition_indices(state: State, center: bool) -> pd.DataFrame:
    """Belsley, Kuh and Welsch (1980): coefficient j has v_jk² / d_k² of variance from axis k."""
    values, vectors, names = _scaled_svd(state, center)
    parts = np.square(vectors / values[:, None])
    table = np.column_stack([values, values[0] / values, parts / parts.sum(axis=0)])
    return _by_axis(table, ["singular_value", "condition_index"], names)


def principal_axes(state: State) -> pd.DataFrame:
    """Each axis has its largest weight positive."""
    values, vectors, names = _scaled_svd(state, True)
    largest = np.take_along_axis(vectors, np.abs(vectors).round(10).argmax(axis=1)[:, None], axis=1)
    table = np.column_stack([values**2, values**2 / len(values), vectors * np.sign(largest)])
    return _by_axis(table, ["eigenvalue", "share"], names)


def _by_axis(table: Floats, measures: list[str], names: pd.Index) -> pd.DataFrame:
    """A predictor named like a measure gets backticks, as one named Intercept does."""
    columns = [*measures, *(f"`{name}`" if name in measures else name for name in names)]
    return pd.DataFrame(table, pd.RangeIndex(1, len(table) + 1, name="axis"), columns)

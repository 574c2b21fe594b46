"""The `RowMeat.nested` of a fit with absorbed effects: columns along which a sandwich is blind.

They are those that the model spans, and that lie in one cluster or one row. A column is spanned if
it is orthogonal to what the model leaves of random noise.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.nested_effects import MIXTURES
from linreg.covariance.nesting import cells_of, effects_of, nesting_in
from linreg.model.state import State, weighted_residuals

_ROUNDING = 1e-8


def lone_columns(state: State) -> Floats:
    """Mixtures, (3, n), of the rows of leverage 1."""
    rows = state.rows
    if np.abs(weighted_residuals(state)).min() > 10 * _ROUNDING * state.scale:  # theirs is zero
        return np.zeros((MIXTURES, rows.length))
    is_lone = np.abs(_left_of_noise(state)).max(axis=0) < _ROUNDING
    if rows.frequency is not None:
        is_lone &= rows.frequency == 1
    return as_mixtures(
        state, np.random.default_rng(0).normal(size=(MIXTURES, rows.length)) * is_lone
    )


def nested_columns(state: State, ways: Sequence[Integers]) -> Floats:
    """Mixtures, (3, n), of the effects within one cluster of a grouping with these codes (n,)."""
    noise, random = _left_of_noise(state), np.random.default_rng(0)
    roots, mixtures = state.rows.root_weights, np.zeros((MIXTURES, state.rows.length))
    for cells, values in _candidates(state, ways):
        count, values = int(cells.max()) + 1, values * roots
        is_blind = nesting_in(np.where(values, cells, count), count, ways).is_nested
        if is_blind.any():
            lengths = np.sqrt(np.bincount(cells, values**2))
            for each in noise:
                is_blind &= np.abs(np.bincount(cells, values * each)) < _ROUNDING * lengths
            draws = random.normal(size=(MIXTURES, count)) / np.where(is_blind, lengths, np.inf)
            mixtures += draws[:, cells] * values
    return as_mixtures(state, mixtures)


def as_mixtures(state: State, weighted: Floats) -> Floats:
    """Weighted columns (3, n), as rows whose product with an unweighted one is with length 1."""
    lengths = np.linalg.norm(weighted, axis=1, keepdims=True)
    return np.asarray(weighted / np.where(lengths, lengths, 1) * state.rows.root_weights)


def _candidates(
    state: State, ways: Sequence[Integers]
) -> Iterator[tuple[Integers, Floats | float]]:
    """Sets of columns with no row in common, as each row's column and its value there."""
    yield from ((codes, 1.0) for codes in (*state.absorbed_factors.codes, *ways))
    design = state.design
    frame = design.frame(state.rows, slice(None))
    for effects in state.remember(effects_of):
        powers = zip(effects.powers, effects.origins, strict=True)
        values = math.prod(
            (frame.column(design.sources.atoms[atom].node) - origin) ** power
            for (atom, power), origin in powers
        )
        yield cells_of(design, effects, frame), values / (np.abs(values).max() or 1)


def _left_of_noise(state: State) -> Floats:
    """The weighted residuals, (2, n), of two responses that are noise of variance 1."""
    roots = state.rows.root_weights
    noise = np.random.default_rng(1).normal(size=(2, len(roots))) / roots
    left = state.absorbed_factors.left_of(noise)
    left, whitened = left * roots, state.all_rows(state.is_kept) * roots
    return np.asarray(left - left @ whitened.T @ whitened)

"""Estimates that take in absorbed effects: d'effects + a'slopes, for sparse weights d on L levels.

Such an estimate is the weighted sum of y times the column v = Dg + Qc, where g = (D'WD)⁻d and c is
its whitened row. Dg is orthogonal to Q, so the classical variance is sigma² (d'g + c'c). That of a
sandwich is sigma² times a quadratic form in v, which the covariance gives as a `RowMeat`.

Everywhere, ``levels`` is d, sparse and (m, L), and ``common`` (L,) is added to each of its rows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Mask
from linreg.inference.combinations import leans, rounding_in
from linreg.linalg.extended import (
    FULL_SLICES,
    Pair,
    add,
    multiply,
    power_of_two,
    rounded_product,
    subtract,
)
from linreg.linalg.fixed_effects.combinations import Solutions, slices_of, solutions, weighted
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.fixed_effects.rank import is_estimable
from linreg.linalg.solver import row_lengths
from linreg.model.goodness import sigma
from linreg.model.state import State


def combine_levels(
    state: State, levels: Any, columns: Pair | None = None, common: Floats | None = None
) -> tuple[Floats, Floats]:
    """The estimates (m,), NaN if the levels' part is not estimable, and whitened rows (m, r).

    ``columns`` (p + 1, m) weighs the columns of the basis, and the effects are those of the basis.
    """
    assert state.absorbed is not None
    effects, factor = state.absorbed.effects, state.fitted_factor
    levels = scipy.sparse.csr_array(levels)
    taken = _combined(effects, levels)
    if common is not None:
        taken = add(taken, _combined(effects, scipy.sparse.csr_array(common[None])))
    within = taken.scaled(-1) if columns is None else subtract(columns, taken)
    inverse = factor.inverse.take(np.s_[:, state.whitened_and_residual]).transposed()
    values = rounded_product(inverse, within, FULL_SLICES, factor.norms)
    return np.where(_is_estimable(state, levels, common), -values[-1], np.nan), values[:-1].T


def level_errors(
    state: State, levels: Any, whitened: Floats, common: Floats | None = None
) -> tuple[Floats, Any]:
    """The standard errors (m,), and the df of t: one number, or shape (m,) if they vary.

    An error is NaN if the estimate is not estimable, or the covariance is blind to some of it.
    """
    variances, df = level_variances(state, levels, whitened, common)
    return np.sqrt(variances) * sigma(state), df


def level_variances(
    state: State, levels: Any, whitened: Floats, common: Floats | None = None
) -> tuple[Floats, Any]:
    """`level_errors`, but with the variances were sigma 1 in place of the errors."""
    assert state.absorbed is not None
    levels, totals = scipy.sparse.csr_array(levels), state.absorbed.totals
    known = np.flatnonzero(_is_estimable(state, levels, common) & np.isfinite(whitened).all(axis=1))
    common = np.zeros(len(totals)) if common is None else common
    variances, df = np.full(len(whitened), np.nan), np.full(len(whitened), float(state.df_tests))
    levels, whitened = levels[known], whitened[known]
    if state.covariance.meat is None and len(state.absorbed.names) == 1:  # it needs no rows
        inverse = 1 / np.where(totals > 0, totals, np.nan)
        of_common = np.where(common, common * inverse, 0)
        of_levels = levels**2 @ inverse + 2 * (levels @ of_common) + common @ of_common
        variances[known] = of_levels + row_lengths(whitened) ** 2
    elif len(known):
        for solved in solutions(_factors(state), levels, common):
            for places, *found in _variances(state, solved, whitened):
                variances[known[places]], df[known[places]] = found
    return variances, df if state.covariance.choice.df_vary else state.df_tests


def _is_estimable(state: State, levels: Any, common: Floats | None) -> Mask:
    assert state.absorbed is not None
    null = state.absorbed.null_vectors
    if common is None:
        return is_estimable(null, levels)
    ones = scipy.sparse.csr_array(np.ones((levels.shape[0], 1)))
    with_common = scipy.sparse.hstack([levels, ones], "csr")
    return is_estimable(np.column_stack([null, null @ common]), with_common)


def _combined(effects: Pair, levels: Any) -> Pair:
    """``effects @ levels.T`` in extended precision: the terms' leading parts add up exactly."""
    high, low = multiply(effects.take(np.s_[:, levels.indices]), Pair(levels.data.astype(float)))
    terms = np.diff(levels.indptr).max(initial=0)
    rounder = power_of_two(2 * terms * np.abs(high).max(axis=1, keepdims=True, initial=0))
    leading = (high + rounder) - rounder
    adding = scipy.sparse.csr_array(
        (np.ones(levels.nnz), np.arange(levels.nnz), levels.indptr), (levels.shape[0], levels.nnz)
    )
    return add(Pair(leading @ adding.T), Pair((high - leading + low) @ adding.T))


def _factors(state: State) -> AbsorbedFactors:
    if state.kept_rows is None or not (state.absorbed and state.absorbed.factors):
        raise state.lacks_rows("The error of an estimate that takes in absorbed effects")
    return state.absorbed.factors


class _LevelMeat(NamedTuple):
    """A `RowMeat` as it meets g (L,) and c (r,)."""

    totals: Any
    """The sums of the scores of each level's indicator, sparse and (G, L)."""
    kernel: Any
    diagonal: Floats
    """The variance along each level's indicator, (L,)."""
    across: Floats
    """Its covariances with the whitened columns, (L, r)."""
    slopes: Floats
    probes: tuple[Floats, Floats]
    """The products of the indicators, (L, j), and of the whitened columns, (r, j), with the
    ``nested`` columns and then any ``axes`` of the ``meat_variance``."""
    nested_count: int
    meat_variance: Any

    def times(self, solved: Floats) -> Floats:
        """The meat among the levels times each of the solutions (k, L), as columns: (L, k)."""
        pieces = (solved[some].T for some in slices_of(len(solved), self.totals.shape[0]))
        return np.hstack([self.totals.T @ (self.kernel @ (self.totals @ g)) for g in pieces])


def level_meat(state: State) -> _LevelMeat:
    """The sandwich's meat over the absorbed levels and the slopes; for `State.remember`."""
    factors, scoring = _factors(state), state.estimator.scoring(state)
    sums, kernel, probes, variance = state.covariance.choice.row_meat(scoring)
    nested_count = len(probes)
    if variance is not None:
        probes = np.vstack([probes, variance.axes])
    indicators, whitened = factors.indicators(factors.codes), scoring.all_rows(state.is_kept).T
    totals = sums @ indicators
    assert state.covariance.meat is not None
    return _LevelMeat(
        totals,
        kernel,
        totals.multiply(kernel @ totals).sum(axis=0),
        totals.T @ (kernel @ (sums @ whitened)),
        state.covariance.meat,
        (indicators.T @ probes.T, whitened.T @ probes.T),
        nested_count,
        variance,
    )


def _variances(
    state: State, solved: Solutions, whitened: Floats
) -> Iterator[tuple[slice, Floats, Floats]]:
    """For each part of the solutions: its places, their variances were sigma 1, and their df."""
    shared = solved.shared
    if meat := state.covariance.meat is not None and state.remember(level_meat):
        pulled = meat.times(shared)
        among, across, probes = shared @ pulled, shared @ meat.across, shared @ meat.probes[0]
    for part in solved.parts:
        places, levels, own, weights, of_levels = part
        c = whitened[places]
        classical = of_levels + _dots(c, c)
        df = np.full(len(own), float(state.df_tests))
        if not meat:
            yield places, classical, df
            continue
        variances = own**2 * meat.diagonal[levels]
        variances += _dots(2 * own[:, None] * pulled[levels] + weighted(weights, among), weights)
        variances += _dots(2 * part.times(meat.across, across) + c @ meat.slopes, c)
        along, lengths = part.times(meat.probes[0], probes) + c @ meat.probes[1], np.sqrt(classical)
        is_lost = leans(along[:, : meat.nested_count].T, lengths)
        is_lost |= variances < rounding_in(np.append(meat.slopes, 1.0)) * classical
        if meat.meat_variance is not None:
            df[is_lost], has_df = np.nan, ~is_lost & (lengths > 0)
            directions = along[has_df, meat.nested_count :] / lengths[has_df, None]
            df[has_df] = 2 / meat.meat_variance.of_contrasts(directions)
        yield places, np.where(is_lost, np.nan, variances), df


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)  # type: ignore[no-any-return]

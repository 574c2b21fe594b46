"""The directions in which clustered errors are blind: those of effects nested in the clusters.

The residuals are orthogonal to every effect. If all of an effect's rows lie in one cluster, each
cluster's total score along it is therefore zero, and the sandwich sees none of its noise. What it
gives for an estimate that takes in such an effect is only the error of the other coefficients.

An estimate is free of these effects if it is orthogonal to them all, and so to a few random
mixtures of them. Those are what a fit keeps, as there may be thousands of effects.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from linreg.arrays import Floats, Mask
from linreg.covariance.nesting import Effects, FindNesting, effects_of, nesting_in
from linreg.design.columns import Column
from linreg.design.hierarchy import Hierarchy
from linreg.design.large_factors import category_of, fixed_factors
from linreg.design.rebase import rebase_of
from linreg.inference.coefficients import standard_errors
from linreg.inference.combinations import leans, rounding_in
from linreg.linalg.extended import Pair
from linreg.linalg.factor import cholesky
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import is_aliased
from linreg.model.covariance import Covariance
from linreg.model.goodness import sigma
from linreg.model.reported import reported_solution
from linreg.model.row_facts import constant_direction
from linreg.model.state import State
from linreg.model.written import Written
from linreg.terms.categorical import Code

WHY_NESTED = (
    "Effects nested within the clusters, and estimates that take them in, have no standard error: "
    "the clusters cannot measure it."
)
MIXTURES = 3
"""One could be nearly orthogonal to an estimate by chance; three cannot."""
_SINGULAR_BELOW = 1e-10
_ZERO_SUM = 1e-8
_ROUNDING = 1e-13

_TotalsOf = Callable[[State], Sequence[Floats]]


class Nested(NamedTuple):
    """What is nested in a fit's clusters. The first two are fields of its `Covariance`."""

    mixtures: Floats | None = None
    fixed_effects: Mask | None = None
    uncounted: int = 0
    """How many parameters the small-sample correction leaves out, besides fixed effects."""


def find_nested(
    state: State,
    ways: Sequence[Floats],
    meats: Sequence[Floats],
    find_nesting: FindNesting,
    totals_of: _TotalsOf,
) -> Nested:
    """What is nested in either grouping, given the totals of the scores and the meat of each."""
    # Absorbed effects spread a nested column over other clusters, which gives the meat noise.
    if not (state.absorbed or any(map(may_be_singular, meats))):
        return Nested()
    effects = state.remember(effects_of)
    every = zip(effects, find_nesting(effects), strict=True)
    found = {each: nesting for each, nesting in every if nesting.is_nested.any()}
    factors = [each for each in found if not each.powers and found[each].are_all_nested]
    columns = _spanned(state, {each: nesting.is_nested for each, nesting in found.items()})
    mixed = _mixed(state, columns)
    indicators = {each: columns[each] for each in factors if each in columns}
    # A factor that is wholly nested spans each of its clusters, so there is no need to look.
    own_means = [] if len(indicators) >= len(ways) else _own_means(state, ways, totals_of)
    whole = _merged([mixed[each] for each in mixed if Effects(each.categories) in factors])
    return Nested(
        _merged([*mixed.values(), *own_means]),
        None if whole is None else coefficients_leaning(state, whole),
        _uncounted(state, indicators),
    )


def _uncounted(state: State, indicators: Mapping[Effects, Any]) -> int:
    """The rank that nested factors' indicators add to a constant and the fixed effects."""
    design = state.design
    categories = (category_of(design, term) for term in fixed_factors(design))
    fixed = [Effects((design.sources.categories.index(each),)) for each in categories]
    if not (others := [indicators[each] for each in indicators if each not in fixed]):
        return 0
    own = [*_spanned(state, {each: np.ones(each.shape(design), bool) for each in fixed}).values()]
    rank = _rank_within if state.absorbed else _rank
    return rank(state, others + own) - (rank(state, own) if own or state.absorbed else 1)


def _own_means(state: State, ways: Sequence[Floats], totals_of: _TotalsOf) -> list[Floats]:
    """For each grouping, mixtures of the clusters whose means the model fits, with any terms.

    Indicators made by hand do that, and so do enough predictors that are constant within clusters.
    """
    if not state.spans_constant or state.absorbed:
        return []
    constant, factor = state.remember(constant_direction), state.solution.factor
    if not any(np.abs(constant @ each).min() < _ZERO_SUM for each in ways):
        return []  # no cluster's residuals sum to zero
    # With a constant in place of the residuals, each total is the cluster's indicator, projected.
    ones = Pair(factor.inverse.high[:, state.is_kept] @ constant * sigma(state), 0.0)
    mixtures = []
    for totals in totals_of(replace(state, estimate=state.estimate._replace(combination=ones))):
        shares = constant @ totals  # of the total weight, and so the squared lengths
        spanned = totals.T[row_lengths(totals.T) ** 2 > (1 - _SINGULAR_BELOW) * shares]
        if len(spanned):
            mixtures.append(mixtures_of(spanned))
    return mixtures


def nested_without_rows(state: State, clusters: Sequence[str]) -> Floats | None:
    """The mixtures of the terms that name a grouping, or along which the meat is zero."""
    design, meat = state.design, state.covariance.meat
    if meat is None:
        return None
    terms = (each for each in effects_of(state) if each.categories)
    columns = _spanned(state, {each: np.ones(each.shape(design), dtype=bool) for each in terms})
    return _merged(
        [
            mixtures
            for each, mixtures in _mixed(state, columns).items()
            if mixtures.any()
            if any(design.sources.categories[i].name in clusters for i in each.categories)
            or np.abs(mixtures @ meat @ mixtures.T).max() < rounding_in(meat)
        ]
    )


def takes_in_nested(state: State) -> Mask:
    """The coefficients that take in a nested effect, as the intercept does."""
    if state.written and state.written.saved:
        return state.written.saved.takes_in_nested
    if state.written and state.has_sandwich:
        found = np.isnan(standard_errors(state)) & ~is_aliased(state)
        found &= _may_be_nested(state.written)
        found[state.written.slopes] = takes_in_nested(state.solved)
        return found
    if (mixtures := state.covariance.nested) is None:
        return np.zeros(state.design.coefficient_count, dtype=bool)
    return coefficients_leaning(state, mixtures)


def _may_be_nested(written: Written) -> Mask:
    """The levels' coefficients, (p,), that lack an error for this reason if they lack one."""
    within, found = written.within, np.ones(len(written.design.columns), dtype=bool)
    is_clustered = written.fixed_effects is not None
    if is_clustered and within.covariance.nested is None:
        assert within.absorbed is not None
        factors, ways = within.absorbed.groupings, [*within.rows.clusters.values()]
        cells = ((each.codes(within.rows, slice(None)), each.size) for each in factors)
        is_nested = np.concatenate([nesting_in(*each, ways).is_nested for each in cells])
        for positions, weights in written.runs():
            found[positions] = abs(weights) @ is_nested > _ZERO_SUM
    return found


def coefficients_leaning(state: State, mixtures: Floats) -> Mask:
    """Which coefficients, shape (p,), are not orthogonal to the whitened ``mixtures``."""
    solution, count = reported_solution(state), state.design.coefficient_count
    padded = np.zeros((len(state.is_kept), MIXTURES))
    padded[state.is_kept] = mixtures.T
    products = solution.mapped_by(lambda rows: rows @ padded)[:count].T
    return leans(products, solution.unit_errors[:count]) & ~is_aliased(state)


def may_be_singular(meat: Floats) -> bool:
    """False only if the meat, shape (r, r), clearly has variance in every direction."""
    if not meat.size or not np.isfinite(meat).all():
        return True
    least = _SINGULAR_BELOW * max(float(np.linalg.norm(meat, 1)), 1.0)  # it bounds any variance
    return cholesky(meat - least * np.eye(len(meat)))[1] < len(meat)


def _spanned(state: State, chosen: Mapping[Effects, Mask]) -> dict[Effects, Any]:
    """The `_columns` of each, unless the design spans none of its chosen cells."""
    hierarchy = state.design.hierarchy()
    columns = {each: _columns(state, hierarchy, each, cells) for each, cells in chosen.items()}
    return {each: found for each, found in columns.items() if found.shape[1]}


def _columns(state: State, hierarchy: Hierarchy, effects: Effects, chosen: Mask) -> Any:
    """A sparse column for each chosen cell that the design spans: its effect's coefficients."""
    from scipy import sparse

    design, shape = state.design, effects.shape(state.design)
    shifts = {
        atom: shift
        for (atom, _), origin in zip(effects.powers, effects.origins, strict=True)
        if (shift := origin - design.sources.centers.get(atom, 0.0))
    }
    weights, positions, ends = [], [], [0]
    for cell in np.argwhere(chosen.reshape(shape)).tolist():
        codes = frozenset(Code(i, k, True) for i, k in zip(effects.categories, cell, strict=True))
        top = hierarchy.express(effects.powers, codes)
        lower = hierarchy.expand(Column("", effects.powers, codes), shifts)
        if top is None or lower is None:
            continue
        moved = [(i, w * math.prod((-shifts[a]) ** k for a, k in powers)) for i, w, powers in lower]
        for position, weight in (*top.items(), *moved):
            weights.append(weight / design.columns[position].scale)
            positions.append(position)
        ends.append(len(weights))
    return sparse.csc_array((weights, positions, ends), (len(design.columns) + 1, len(ends) - 1))


def _mixed(state: State, columns: Mapping[Effects, Any]) -> dict[Effects, Floats]:
    """For each set of columns, `MIXTURES` whitened rows of length 1 that mix them at random."""
    if not columns:
        return {}
    rng = np.random.default_rng(0)
    coefficients = np.hstack(
        [each @ rng.normal(size=(each.shape[1], MIXTURES)) for each in columns.values()]
    )
    rows, (rebase, _) = rebase_of(state.basis)
    own, coefficients[rows] = coefficients[rows].copy(), 0
    if len(own):  # SciPy 1.12 refuses an empty system
        coefficients[rows] = linalg.solve_triangular(rebase[:, rows], own - rebase @ coefficients)
    # Not by the triangle: the estimates' rows are the inverse's, and must be exactly orthogonal.
    whitened = linalg.solve_triangular(state.solution.factor.inverse.high, coefficients)
    whitened = whitened[state.is_kept].T
    if state.absorbed:  # of an effect that they span, only rounding is left
        sizes = state.solution.factor.magnitudes @ np.abs(coefficients)
        whitened[row_lengths(whitened) <= _ROUNDING * sizes] = 0
    mixtures = _unit(whitened).reshape(len(columns), MIXTURES, state.rank)
    return dict(zip(columns, mixtures, strict=True))


def mixtures_of(rows: Floats) -> Floats:
    """`MIXTURES` rows of length 1 that mix the whitened ``rows``, shape (m, r), at random."""
    return _unit(np.random.default_rng(1).normal(size=(MIXTURES, len(rows))) @ _unit(rows))


def with_nested(covariance: Covariance, effects: Floats) -> Covariance:
    """The covariance with these whitened ``effects``, (m, r), among its ``nested`` ones."""
    if not len(effects):
        return covariance
    earlier = [] if covariance.nested is None else [covariance.nested]
    return covariance._replace(nested=_merged([*earlier, mixtures_of(effects)]))


def _merged(mixtures: Sequence[Floats]) -> Floats | None:
    """Several sets of mixtures as one. With equal weights, two of one effect could cancel."""
    if not mixtures:
        return None
    weights = np.random.default_rng(2).normal(size=(len(mixtures), MIXTURES, 1))
    return _unit((weights * mixtures).sum(axis=0))


def _unit(rows: Floats) -> Floats:
    lengths = row_lengths(rows)
    unit: Floats = rows / np.where(lengths, lengths, 1.0)[:, None]
    return unit


def _rank(state: State, factors: Sequence[Any]) -> int:
    """The rank of several factors' indicators together. Those of each are orthogonal."""
    if len(factors) < 2:
        return sum(each.shape[1] for each in factors)
    triangle = state.solution.factor.triangle[state.is_kept]
    *smaller, largest = sorted((_unit(each.T @ triangle.T) for each in factors), key=len)
    others = np.vstack(smaller)
    shared = others @ largest.T
    beyond = np.linalg.eigvalsh(others @ others.T - shared @ shared.T)
    return len(largest) + int(np.count_nonzero(beyond > _SINGULAR_BELOW))


def _rank_within(state: State, factors: Sequence[Any]) -> int:
    """The rank that factors' indicators add to the absorbed effects'."""
    if not (factors and state.rank):
        return 0
    factor = state.solution.factor
    whitened = np.vstack([each.T @ factor.triangle[state.is_kept].T for each in factors])
    sizes = np.concatenate([abs(each).T @ factor.magnitudes for each in factors])
    return int(np.linalg.matrix_rank(whitened / np.where(sizes, sizes, 1)[:, None], _ZERO_SUM))

"""The directions in which clustered errors are blind: those of effects nested in the clusters.

The residuals are orthogonal to every effect. If all of an effect's rows lie in one cluster, each
cluster's total score along it is therefore zero, and the sandwich sees none of its noise. What it
gives for an estimate that takes in such an effect is only the error of the other coefficients.

An estimate is free of these effects if it is orthogonal to them all, and so to a few random
mixtures of them. Those are what a fit keeps, as there may be thousands of effects.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from linreg.arrays import Floats, Mask
from linreg.design.categorical import Code
from linreg.design.columns import Column
from linreg.design.hierarchy import Hierarchy
from linreg.design.rebase import rebase_of
from linreg.inference.digest import constant_direction
from linreg.inference.linear import coefficients_leaning, rounding_in
from linreg.inference.nesting import Effects, FindHomes, effects_of
from linreg.linalg.solver import row_lengths
from linreg.state import State

MIXTURES = 3
"""One could be nearly orthogonal to an estimate by chance; three cannot."""
_WIDEST_FOR_EIGENVALUES = 200
_SINGULAR_BELOW = 1e-10


class Nested(NamedTuple):
    """What is nested in a fit's clusters. The first two are fields of its `Covariance`."""

    mixtures: Floats | None = None
    fixed_effects: Mask | None = None
    uncounted: int = 0
    """How many parameters the small-sample correction leaves out."""


def find_nested(state: State, meats: Sequence[Floats], find_homes: FindHomes) -> Nested:
    """What is nested in either grouping, given the meat of each."""
    if not any(map(_may_be_singular, meats)):
        return Nested()
    effects = state.remember(effects_of)
    every = zip(effects, find_homes(effects), strict=True)
    if not (found := {each: homes for each, homes in every if homes.is_nested.any()}):
        return Nested()
    factors = [each for each in found if not each.powers and found[each].are_all_nested]
    hierarchy = Hierarchy(state.design.columns, state.design.sources.categories)
    columns = {each: _columns(state, hierarchy, each, found[each].is_nested) for each in found}
    if not (columns := {each: cells for each, cells in columns.items() if cells.shape[1]}):
        return Nested()
    mixed = dict(zip(columns, _mixed(state, [*columns.values()]), strict=True))
    mixtures = np.sum([*mixed.values()], axis=0)
    # Indicators made by hand leave out one cluster, whose effect is then in the constant.
    if state.spans_constant:
        constant = state.remember(constant_direction)
        if any(_is_blind(meat, constant[None]) for meat in meats):
            mixtures += np.outer(np.random.default_rng(1).normal(size=MIXTURES), constant)
    whole = [mixed[each] for each in mixed if Effects(each.categories) in factors]
    fixed_effects = coefficients_leaning(state, _unit(np.sum(whole, axis=0))) if whole else None
    levels = _rank(state, [columns[each] for each in factors if each in columns])
    return Nested(_unit(mixtures), fixed_effects, max(levels - 1, 0))


def nested_without_rows(state: State, clusters: Sequence[str]) -> Floats | None:
    """The mixtures of the terms that name a grouping, or along which the meat is zero."""
    design, meat = state.design, state.covariance.meat
    hierarchy = Hierarchy(design.columns, design.sources.categories)
    every = {
        each: _columns(state, hierarchy, each, np.ones(math.prod(each.shape(design)), dtype=bool))
        for each in effects_of(state)
        if each.categories
    }
    if meat is None or not every:
        return None
    nested = [
        mixtures
        for each, mixtures in zip(every, _mixed(state, [*every.values()]), strict=True)
        if mixtures.any()
        if any(design.sources.categories[i].name in clusters for i in each.categories)
        or _is_blind(meat, mixtures)
    ]
    return _unit(np.sum(nested, axis=0)) if nested else None


def nested_in_clusters(state: State) -> Mask:
    """The coefficients that take in a nested effect, as the intercept does."""
    return coefficients_leaning(state, state.covariance.nested)


def _may_be_singular(meat: Floats) -> bool:
    if not 0 < len(meat) <= _WIDEST_FOR_EIGENVALUES or not np.isfinite(meat).all():
        return True
    variances = np.linalg.eigvalsh(meat)
    return bool(variances[0] <= _SINGULAR_BELOW * max(variances[-1], 1.0))


def _is_blind(meat: Floats, directions: Floats) -> bool:
    return bool(np.abs(directions @ meat @ directions.T).max() < rounding_in(meat))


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


def _mixed(state: State, columns: Sequence[Any]) -> Floats:
    """For each set of columns, `MIXTURES` whitened rows of length 1 that mix them at random."""
    rng = np.random.default_rng(0)
    coefficients = np.hstack(
        [each @ rng.normal(size=(each.shape[1], MIXTURES)) for each in columns]
    )
    rows, (rebase, _) = rebase_of(state.basis)
    own, coefficients[rows] = coefficients[rows].copy(), 0
    coefficients[rows] = linalg.solve_triangular(rebase[:, rows], own - rebase @ coefficients)
    # Not by the triangle: the estimates' rows are the inverse's, and must be exactly orthogonal.
    whitened = linalg.solve_triangular(state.solution.factor.inverse.high, coefficients)
    return _unit(whitened[state.is_kept].T).reshape(len(columns), MIXTURES, -1)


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

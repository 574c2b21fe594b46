"""The null space of the indicators: what is left free, and so the rank and what is estimable.

For two factors it has a dimension for each connected component. More can have other dependencies,
as age, period and cohort do, and random effects that the solver fails to recover reveal those.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects.components import Components, with_heaviest, with_references
from linreg.linalg.fixed_effects.equations import LevelEquations
from linreg.linalg.fixed_effects.sweeping import not_converged, sweep

# Random effects have a size of about one, and are recovered far better than this.
_RECOVERED = 1e-6
# The most multiplications to spend on recovering them, a few seconds' worth.
_MOST_WORK = 4e9
_MOST_DENSE_LEVELS = 2000


class NullSpace(NamedTuple):
    """The effects that sum to zero on every row."""

    is_free: Mask
    """(L,): levels whose effects can all be set to zero. The others' number is the rank."""
    is_whole: bool
    """False if more levels may be free, so that the rank is an upper bound."""
    others: Floats
    """Up to two random null vectors, (2, L), that the components do not account for."""


def null_space(equations: LevelEquations, components: list[Components]) -> NullSpace:
    """The `NullSpace` of the factors, given their `components_of`."""
    is_free = equations.totals == 0
    components = [with_heaviest(each, equations.totals) for each in components]
    for each in components:
        is_free[each.references[each.references >= 0]] = True
    if len(components) < 2:
        return NullSpace(is_free, True, np.zeros((0, len(is_free))))
    weights = equations.weights
    if weights is not None and weights.max() > 1e4 * weights.min():  # they would blur the answer
        equations = LevelEquations(equations.codes, list(np.diff(equations.starts)), None)
    random, rest = np.random.default_rng(0), equations.rest
    # The first trial needs no pass over the rows. Rounding can only make it fail.
    for trial in (_missed_by_levels, functools.partial(_null_vectors, count=1, precision=1e-12)):
        if np.abs(trial(equations, components, random)).max() < _RECOVERED / 100:
            return NullSpace(is_free, True, np.zeros((0, len(is_free))))
    vectors = _null_vectors(equations, components, random, 2, 1e-18)
    if len(rest) <= _MOST_DENSE_LEVELS:
        is_free[_dependent_levels(equations, is_free)] = True
        return NullSpace(is_free, True, vectors)
    work = 3 * (40 * len(equations.codes[0]) + equations.work)
    while True:  # until there are more vectors than dimensions
        triangle, order = scipy.linalg.qr(vectors[:, rest], mode="r", pivoting=True)
        count, found = len(vectors), int(np.sum(np.abs(triangle.diagonal()) > _RECOVERED))
        if found < count or 2 * count * (work + count * len(rest)) > _MOST_WORK:
            is_free[rest[order[:found]]] = True
            return NullSpace(is_free, found < count, vectors[: 2 if found else 0])
        vectors = np.vstack([vectors, _null_vectors(equations, components, random, count, 1e-18)])


def _dependent_levels(equations: LevelEquations, is_free: Mask) -> Integers:
    """The further levels that are free, by Cholesky's method with pivoting on S."""
    is_kept = ~is_free[equations.rest]
    kept = equations.rest[is_kept]
    scales = np.sqrt(equations.inverse_totals[kept])
    matrix = equations.matrix().toarray()[np.ix_(is_kept, is_kept)] * scales * scales[:, None]
    _, pivots, rank, _ = scipy.linalg.lapack.dpstrf(matrix, tol=1e-11)
    rank *= matrix.max() > 1e-11  # LAPACK accepts any positive first pivot
    return kept[pivots[rank:] - 1]  # type: ignore[no-any-return]


def _missed_by_levels(
    equations: LevelEquations, components: list[Components], random: np.random.Generator
) -> Floats:
    """Random effects (1, R) less those that are recovered from their product with S."""
    rest, missed = equations.rest, np.zeros((1, len(equations.totals)))
    effects = (random.uniform(-8, 8, len(rest)) * (equations.totals[rest] > 0))[:, None]
    enough = 1e-13 * np.sqrt(equations.totals[rest].sum(keepdims=True))
    missed[:, rest] = (effects - equations.solve_reduced(equations.times(effects), enough)).T
    return with_references(components, missed)[:, rest]


def _null_vectors(
    equations: LevelEquations,
    components: list[Components],
    random: np.random.Generator,
    count: int,
    precision: float,
) -> Floats:
    """Random effects (count, L) less those that are recovered from their sums on the rows."""
    effects = np.zeros((count, len(equations.totals)))
    draws = random.integers(-(2**30), 2**30, (count, len(equations.rest)))  # they add up exactly
    effects[:, equations.rest] = draws / 2**27 * (equations.totals[equations.rest] > 0)
    columns = sum(effects[:, equations.levels[j]][:, equations.codes[j]] for j in equations.others)
    swept, _ = sweep(equations, components, Pair(np.ascontiguousarray(columns)), 0, precision)
    if swept.columns.high.any():
        raise not_converged()
    missed: Floats = with_references(components, effects) - swept.effects.high
    missed[:, equations.totals == 0] = 0
    return missed


def random_null_vectors(components: list[Components], space: NullSpace, totals: Floats) -> Floats:
    """Two random vectors of the null space, (2, L), for `is_estimable`."""
    random = np.random.default_rng(1)
    vectors = np.zeros((2, len(totals)))
    vectors[:, totals == 0] = random.normal(size=(2, np.count_nonzero(totals == 0)))
    vectors[: len(space.others)] += space.others
    for each in components:
        constants = random.normal(size=(2, len(each.references)))
        vectors[:, each.levels] += constants[:, each.labels]
        vectors[:, each.partner_levels] -= constants[:, each.partner_labels]
    return vectors


def is_estimable(null_vectors: Floats, combinations: Any) -> Mask:
    """Whether each of the ``combinations`` of effects, (m, L) and perhaps sparse, is estimable.

    One that is not is orthogonal to random null vectors with probability zero.
    """
    sizes = abs(combinations) @ (1 + np.abs(null_vectors.T))
    return (np.abs(combinations @ null_vectors.T) <= 1e-9 * sizes).all(axis=1)  # type: ignore

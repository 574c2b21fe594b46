"""How many clusters a coefficient really rests on (Carter, Schnepel and Steigerwald, 2017).

Were the errors independent, cluster g would give the share c[g] of a coefficient's variance. The
effective number of clusters is 1 / sum(c²). With two treated clusters it is little over 2.
"""

from collections.abc import Callable, Sequence

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.nested_effects import coefficients_leaning
from linreg.data.rows import Rows
from linreg.errors import listing
from linreg.linalg.extended import Pair
from linreg.model.aliasing import is_aliased
from linreg.model.reported import reported_solution
from linreg.model.state import State

# Too few is under 4, and also under a quarter of the clusters, whose number the df allow for.
_FEWEST = 4
_SAMPLE = 2000

Concentrations = Callable[[Integers], Floats]
"""Given the positions of m `watched` coefficients, their sum(c²), shape (groupings, m)."""


def watched(state: State) -> Integers:
    """The coefficients to check for few clusters: all but the intercept and large factors."""
    is_watched = np.zeros(len(state.design.columns), dtype=bool)
    is_watched[: state.design.coefficient_count] = ~is_aliased(state)
    is_watched[: int(state.design.has_intercept)] = False
    for family in state.basis.layout.families:
        is_watched[family.columns] = False
    return np.flatnonzero(is_watched)


def few_clusters_warning(
    state: State, nested: Floats | None, counts: Sequence[int], concentrations: Concentrations
) -> tuple[str, tuple[str, ...]]:
    """A warning of the coefficients that rest on too few of ``counts`` clusters; their names."""
    positions = watched(state)
    if nested is not None:  # those have no errors
        positions = positions[~coefficients_leaning(state, nested)[positions]]
    if not len(positions) or max(counts) <= _FEWEST:
        return "", ()
    effective = 1 / concentrations(positions)
    is_few = effective < np.minimum(np.array(counts)[:, None] / _FEWEST, _FEWEST)
    if not is_few.any():
        return "", ()
    doubted = tuple(state.design.labels()[positions[is_few.any(axis=0)]])
    names = listing(doubted, 4, str)
    warning = (
        f"The clustered errors of {names} rest in effect on as few as {effective[is_few].min():.1f}"
        " clusters, as when only a few are treated. They are likely to be too small, and the "
        "p-values with them."
    )
    return warning, doubted


def variance_shares(
    state: State, positions: Integers, rows: Rows, ways: Sequence[Integers]
) -> list[Floats]:
    """For each grouping of the ``rows``, c for these coefficients and each code: shape (m, G)."""
    solution = reported_solution(state)
    directions = solution.mapped[positions][:, state.is_kept].T / solution.unit_errors[positions]
    columns = state.solution.factor.inverse.high[:, state.is_kept] @ directions
    found = [np.empty((len(positions), codes.max() + 1)) for codes in ways]
    new = None if rows is state.kept_rows else rows  # only its own rows have a first stage
    for start in range(0, len(positions), step := max(10_000_000 // rows.length, 8)):
        squares = state.all_rows(Pair(columns[:, start : start + step]), new) ** 2
        if rows.weights is not None:
            squares *= rows.weights
        for codes, each in zip(ways, found, strict=True):
            each[start : start + step] = [np.bincount(codes, row) for row in squares]
    return found


def held_concentrations(state: State, positions: Integers) -> Floats:
    """The `Concentrations` of a fit with rows. One that a sample shows to be low is rough."""
    rows, ways = state.rows, [*state.rows.clusters.values()]
    found = np.ones((len(ways), len(positions)))
    if rows.length > 2 * _SAMPLE:
        some = np.random.default_rng(0).integers(rows.length, size=_SAMPLE)
        codes = [np.unique(way[some], return_inverse=True)[1] for way in ways]
        sampled = variance_shares(state, positions, rows.take(some), codes)
        for rough, seen in zip(found, sampled, strict=True):
            # The shares sum to 1, and what the sample misses may all be in one cluster.
            seen *= rows.length / _SAMPLE
            rough[:] = np.square(seen).sum(axis=1) + (1 - seen.sum(axis=1)) ** 2
    if (in_doubt := found.max(axis=0) > 0.5 / _FEWEST).any():
        exact = variance_shares(state, positions[in_doubt], rows, ways)
        found[:, in_doubt] = [np.square(each).sum(axis=1) for each in exact]
    return found

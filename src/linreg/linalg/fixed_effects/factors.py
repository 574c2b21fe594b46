"""Absorbed factors: all that a fit needs to know of their indicators."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects.components import Components, components_of
from linreg.linalg.fixed_effects.equations import LevelEquations, indicators
from linreg.linalg.fixed_effects.rank import NullSpace, null_space, random_null_vectors
from linreg.linalg.fixed_effects.sweeping import Within, not_converged, within
from linreg.linalg.fixed_effects.variances import is_affordable, out_of_reach, remaining_variances

# Each takes about as long as absorbing a column.
_MOST_SOLVED = 100


class AbsorbedFactors:
    """Factors with these codes, each (n,), and numbers of levels, on rows of positive weight."""

    def __init__(self, codes: Sequence[Integers], sizes: Sequence[int], weights: Floats | None):
        self.codes = [np.ascontiguousarray(each, np.intp) for each in codes]
        self.sizes, self.weights = list(sizes), weights
        self._equations = LevelEquations(self.codes, sizes, weights)
        self.starts = self._equations.starts
        """Where each factor's levels begin among all L, and then L."""
        self.totals = self._equations.totals
        """The weight of each level, (L,)."""
        self.largest = self._equations.levels[self._equations.first]
        """The levels of the factor that has the most."""

    def within(self, read: Callable[[slice, bool], Pair], width: int) -> Within:
        """Columns less their effects, where ``read(rows, exact)`` gives unweighted blocks (w, m).

        In each factor but the largest, the first level of each connected component has effect zero.
        """
        return within(self._equations, self._components, read, width)

    def left_of(self, columns: Floats) -> Floats:
        """Unweighted ``columns`` (w, n) less their effects, in float64."""
        within = self.within(lambda block, _: Pair(columns[:, block]), len(columns))
        return np.asarray(within.columns.high)

    def split(self, values: AnyArray) -> list[AnyArray]:
        """Values for all the levels, (..., L), as an array for each factor."""
        return [values[..., levels] for levels in self._equations.levels]

    def indicators(self, codes: Sequence[Integers]) -> Any:
        """The sparse rows of D, (m, L), for each factor's ``codes`` (m,)."""
        return indicators(codes, self.sizes)

    @functools.cached_property
    def _components(self) -> list[Components]:
        return components_of(self._equations)

    @functools.cached_property
    def _null_space(self) -> NullSpace:
        return null_space(self._equations, self._components)

    @property
    def rank(self) -> int:
        """The rank of D, or an upper bound: see `is_rank_exact`."""
        return int(np.count_nonzero(~self._null_space.is_free))

    @property
    def is_rank_exact(self) -> bool:
        """True but for three or more factors that have too many dependencies to count."""
        return self._null_space.is_whole

    @functools.cached_property
    def null_vectors(self) -> Floats:
        """Random effects (2, L) that sum to zero on every row, for `rank.is_estimable`."""
        return random_null_vectors(self._components, self._null_space, self.totals)

    def nested_in(self, ways: Sequence[Integers]) -> list[bool]:
        """For each factor, whether one of these groupings (n,) has each level in one cluster."""
        return [
            any(is_nested_in(codes, size, clusters) for clusters in ways)
            for codes, size in zip(self.codes, self.sizes, strict=True)
        ]

    def rank_outside(self, are_nested: Sequence[bool]) -> int:
        """The rank of a constant and the factors that are not nested, as `nested_in` tells."""
        kept = [j for j, is_nested in enumerate(are_nested) if not is_nested]
        if len(kept) == len(self.codes):
            return self.rank
        if not kept:
            return 1
        codes, sizes = [self.codes[j] for j in kept], [self.sizes[j] for j in kept]
        return AbsorbedFactors(codes, sizes, None).rank

    def singletons(self, repeated: Mask | None = None) -> Mask:
        """The rows that are alone in a level, or are once others are gone; never a ``repeated``."""
        factors = list(zip(self.codes, self.sizes, strict=True))
        if self.weights is None:
            counts = self.split(self.totals.astype(np.intp))
        else:
            counts = [np.bincount(codes, minlength=size) for codes, size in factors]
        is_single = np.zeros(len(self.codes[0]), dtype=bool)
        if not any((count == 1).any() for count in counts):
            return is_single
        # The sum of the numbers of a level's rows is, when it has only one, that row's number.
        numbers = np.arange(len(is_single), dtype=float)
        sums = [np.bincount(codes, numbers, size) for codes, size in factors]
        lone = [total[count == 1] for total, count in zip(sums, counts, strict=True)]
        while len(rows := np.unique(np.concatenate(lone)).astype(np.intp)):
            rows = rows if repeated is None else rows[~repeated[rows]]
            is_single[rows], lone = True, []
            for codes, count, total in zip(self.codes, counts, sums, strict=True):
                levels = codes[rows]
                np.subtract.at(count, levels, 1)
                np.subtract.at(total, levels, rows.astype(float))
                lone.append(total[levels[count[levels] == 1]])
        return is_single

    @property
    def has_variances(self) -> bool:
        """Whether `variances` can be had: all the factors but the largest must be small."""
        return len(self.codes) == 1 or (is_affordable(self._equations) and self.is_rank_exact)

    def variances(self, codes: Sequence[Integers]) -> Floats:
        """d'(D'WD)⁻d, (m,), for estimable rows d with these ``codes``, each (m,).

        Without `has_variances`, they can be had for only a few distinct rows.
        """
        equations, first = self._equations, self._equations.first
        if not self.has_variances:
            places, distinct = pd.MultiIndex.from_arrays(codes).factorize()
            if len(distinct) > _MOST_SOLVED:
                raise out_of_reach(equations)
            rows = (self.indicators([*np.transpose([levels])]).toarray() for levels in distinct)
            return np.array([np.vdot(d, self.solve(d)) for d in rows]).take(places)
        variances = equations.inverse_totals[equations.levels[first]][codes[first]]
        if equations.others:
            is_free = self._null_space.is_free[equations.rest]
            variances += remaining_variances(equations, is_free, codes)
        return variances

    @property
    def links(self) -> Any:
        """D'WD off its diagonal, in the rows of the largest factor only: sparse, (L, L)."""
        equations, first = self._equations, self._equations.first
        blocks = [[scipy.sparse.csr_array((m, n)) for n in self.sizes] for m in self.sizes]
        for j in equations.others:
            blocks[first][j] = scipy.sparse.csr_array(equations.tables[first, j])
        return scipy.sparse.block_array(blocks, format="csr")

    def times_inverse(self, sums: Floats) -> Floats:
        """Any ``sums`` (w, L) times one symmetric (D'WD)⁻, given `has_variances`."""
        equations = self._equations
        rest, inverse, effects = equations.rest, equations.inverse_totals, np.zeros_like(sums)
        effects[:, self.largest] = sums[:, self.largest] * inverse[self.largest]
        if len(rest):
            links, totals = self.links[:, rest], self.totals[rest]
            added = np.where(self._null_space.is_free[rest], np.where(totals > 0, totals, 1), 0.0)
            right, band = (sums[:, rest] - effects @ links).T, equations.band_order
            if band is not None and 8 * band[1].sum() < len(rest) ** 2:
                effects[:, rest] = equations.factorise(added)(right).T
            else:  # the factor is nearly full, and a dense one is far quicker
                matrix = equations.matrix().toarray() + np.diag(added)
                effects[:, rest] = np.linalg.solve(matrix, right).T
            effects -= effects[:, rest] @ links.T * inverse
        return effects

    def solve(self, sums: Floats) -> Floats:
        """Effects g (w, L) with D'WD g = ``sums``, which must be estimable; by refinement."""
        indicators, effects, left = self.indicators(self.codes), np.zeros_like(sums), sums.copy()
        enough = np.sqrt(np.square(sums) @ self._equations.inverse_totals) * 1e-14
        for _ in range(10):
            effects += (step := self._equations.solve(left, enough))
            moved = indicators @ step.T
            weighted = moved if self.weights is None else moved * self.weights[:, None]
            squares = np.einsum("ij,ij->j", moved, weighted)
            if (squares <= 1e-20 * np.einsum("ij,ij->i", effects, sums)).all():
                return effects
            left -= weighted.T @ indicators
        raise not_converged()


def is_nested_in(codes: Integers, size: int, clusters: Integers) -> bool:
    """Whether each of ``size`` levels has all its rows in one cluster; both codes are (n,)."""
    if np.array_equal(codes, clusters):  # the usual case, and far quicker to see
        return True
    cluster_of = np.empty(size, clusters.dtype)
    for rows in (slice(10_000), slice(None)):  # a few rows are enough to rule out most factors
        cluster_of[codes[rows]] = clusters[rows]
        if (cluster_of[codes[rows]] != clusters[rows]).any():
            return False
    return True

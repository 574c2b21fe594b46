"""Absorbed factors: all that a fit needs to know of their indicators."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.errors import ModelError
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects.equations import LevelEquations
from linreg.linalg.fixed_effects.rank import (
    Components,
    NullSpace,
    components_of,
    null_space,
    random_null_vectors,
    with_references,
)
from linreg.linalg.fixed_effects.sweeping import Within, within

# The most multiplications to spend on leverages, and the most numbers to hold at once.
_MOST_WORK = 2e10
_MOST_HELD = 4_000_000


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

    def within(self, read: Callable[[slice, bool], Pair], width: int) -> Within:
        """Columns less their effects, where ``read(rows, exact)`` gives unweighted blocks (w, m).

        In each factor but the largest, the first level of each connected component has effect zero.
        """
        result = within(self._equations, read, width)
        with_references(self._components, result.effects)
        return result

    def split(self, values: AnyArray) -> list[AnyArray]:
        """Values for all the levels, (..., L), as an array for each factor."""
        return [values[..., levels] for levels in self._equations.levels]

    def indicators(self, codes: Sequence[Integers]) -> Any:
        """The sparse rows of D, (m, L), for each factor's ``codes`` (m,)."""
        columns = (np.column_stack(codes) + self.starts[:-1]).ravel()
        starts = np.arange(0, len(columns) + 1, len(codes))
        shape = len(starts) - 1, len(self.totals)
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=shape)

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
            any(_is_nested(codes, size, clusters) for clusters in ways)
            for codes, size in zip(self.codes, self.sizes, strict=True)
        ]

    def rank_outside(self, ways: Sequence[Integers]) -> int:
        """The rank of a constant and the factors that are not `nested_in` these groupings."""
        kept = [j for j, is_nested in enumerate(self.nested_in(ways)) if not is_nested]
        if len(kept) == len(self.codes):
            return self.rank
        if not kept:
            return 1
        return AbsorbedFactors(
            [self.codes[j] for j in kept], [self.sizes[j] for j in kept], None
        ).rank

    def singletons(self, repeated: Mask | None = None) -> Mask:
        """The rows that are alone in a level, or are once others are gone; never a ``repeated``."""
        counts = [
            np.bincount(*each) for each in zip(self.codes, [None] * len(self.codes), self.sizes)
        ]
        is_single = np.zeros(len(self.codes[0]), dtype=bool)
        if not any((count == 1).any() for count in counts):
            return is_single
        # The sum of the numbers of a level's rows is, when it has only one, that row's number.
        numbers = np.arange(len(is_single), dtype=float)
        sums = [
            np.bincount(c, numbers, size) for c, size in zip(self.codes, self.sizes, strict=True)
        ]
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
        equations = self._equations
        if not equations.others:
            return True
        if len(equations.rest) * len(self.codes[0]) > _MOST_WORK or equations.band_order is None:
            return False
        return (
            self.is_rank_exact and len(equations.rest) * equations.band_order[1].sum() <= _MOST_WORK
        )

    def variances(self, codes: Sequence[Integers]) -> Floats:
        """d'(D'WD)⁻d for estimable rows d with these ``codes``, each (m,).

        Times its weight, that is the effects' part of a fitted row's leverage. It is 1 / (the
        weight of its level of the largest factor) + u'S⁻u, where u is d less that level's mean.
        """
        equations, first = self._equations, codes[self._equations.first]
        inverse = equations.inverse_totals[equations.levels[equations.first]]
        variances = inverse[first]
        if not equations.others:
            return variances
        if not self.has_variances:
            raise ModelError(
                f"Leverages are out of reach with {len(equations.rest):,} absorbed levels beside "
                "those of the largest factor. Clustered and HC1 errors do not need them."
            )
        rest, totals = equations.rest, self.totals[equations.rest]
        solve = equations.factorise(
            self._null_space.is_free[rest] * np.where(totals > 0, totals, 1)
        )
        tables = [sparse.csr_array(equations.tables[equations.first, j]) for j in equations.others]
        used, level = np.unique(first, return_inverse=True)
        means = sparse.diags_array(inverse[used]) @ sparse.hstack(tables, format="csr")[used]
        own = self.indicators(codes)[:, rest]
        columns_of_means, columns_of_own = means.tocsc(), own.tocsc()
        positions = own.indices.reshape(len(first), -1)
        of_means = np.zeros(len(used))
        # u'Gu = d'Gd - 2 d'Gm + m'Gm, with a few columns of G = S⁻ at a time.
        blocks = len(rest) * max(len(used), len(rest)) // _MOST_HELD + 1
        for block in even_slices(len(rest), min(blocks, len(rest))):
            g = solve(np.eye(len(rest), block.stop - block.start, -block.start))
            mg = means @ g
            m, d = columns_of_means[:, block].tocoo(), columns_of_own[:, block].tocoo()
            of_means += np.bincount(m.row, m.data * mg[m.row, m.col], len(used))
            dg = g[positions[d.row], d.col[:, None]].sum(axis=1)
            np.add.at(variances, d.row, dg - 2 * mg[level[d.row], d.col])
        return variances + of_means[level]  # type: ignore[no-any-return]


def _is_nested(codes: Integers, size: int, clusters: Integers) -> bool:
    cluster_of = np.empty(size, clusters.dtype)
    for rows in (slice(10_000), slice(None)):  # a few rows are enough to rule out most factors
        cluster_of[codes[rows]] = clusters[rows]
        if (cluster_of[codes[rows]] != clusters[rows]).any():
            return False
    return True

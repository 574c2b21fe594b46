"""g = (D'WD)⁻d for many combinations d of the levels. Their estimate is the sum of Dg times Wy.

A level of the largest factor is solved for by dividing by its weight. What that leaves of d lies
on levels that the combinations share, such as a reference level or those of the other factors, and
each of these is solved for once. If they are too many, each combination is solved for by itself.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.errors import ModelError
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.fixed_effects.factors import AbsorbedFactors

_MOST_SHARED = 30_000_000
_MOST_HELD = 4_000_000
# The most combinations times rows to solve for one by one, which is about a minute's worth.
_MOST_WORK = 2e9
_ALWAYS_SOLVED = 100


class SolvedPart(NamedTuple):
    """Of the combinations at ``places``: g = ``own`` at ``levels``, plus ``weights`` @ shared."""

    places: slice
    levels: Integers
    own: Floats
    weights: Floats
    """Shape (m, k)."""
    variances: Floats
    """d'g, shape (m,)."""

    def times(self, sums: Floats, shared_sums: Floats) -> Floats:
        """g @ sums, (m, j), given ``sums`` (L, j) and the shared solutions times them, (k, j)."""
        return self.own[:, None] * sums[self.levels] + self.weights @ shared_sums


class Solutions(NamedTuple):
    """Some ``parts`` of the combinations, and the k solutions that they share."""

    shared: Floats
    """Shape (k, L)."""
    parts: Iterator[SolvedPart]


def weighted(weights: Floats, square: Floats) -> Floats:
    """``weights @ square``, which is quicker as a sparse product if few levels have any weight."""
    is_sparse = 30 * np.count_nonzero(weights) < weights.size
    return np.asarray((scipy.sparse.csr_array(weights) if is_sparse else weights) @ square)


def slices_of(count: int, width: int) -> list[slice]:
    """Runs of ``count`` items, so short that ``width`` numbers for each take little memory."""
    return even_slices(count, min(count * width // _MOST_HELD + 1, max(count, 1)))


def solutions(factors: AbsorbedFactors, d: Any, common: Floats) -> Iterator[Solutions]:
    """Solve for estimable combinations: each row of the sparse ``d`` (m, L) plus ``common``."""
    count, length = d.shape[0], len(factors.codes[0])
    if shared := _with_shared_levels(factors, d, common):
        yield shared
        return
    if count > _ALWAYS_SOLVED and count * length > _MOST_WORK:
        raise ModelError(
            f"The errors of {count:,} estimates are out of reach when several factors have so many "
            f"levels. Ask for up to {max(int(_MOST_WORK / length), _ALWAYS_SOLVED):,} at a time."
        )
    for places in slices_of(count, max(length, 2000)):
        sums, size = d[places].toarray() + common, places.stop - places.start
        solved = factors.solve(sums)
        variances = np.einsum("ij,ij->i", solved, sums)
        part = SolvedPart(places, np.zeros(size, np.intp), np.zeros(size), np.eye(size), variances)
        yield Solutions(solved, iter([part]))


def _with_shared_levels(factors: AbsorbedFactors, d: Any, common: Floats) -> Solutions | None:
    """None if that would be slower, take too much memory or lose promised digits."""
    count, size = d.shape
    levels, entries = _own_levels(factors, d)
    own, links = entries / np.where(entries, factors.totals[levels], 1), factors.links
    taken = scipy.sparse.csr_array((entries, levels, np.arange(count + 1)), d.shape)
    left = d - taken
    is_used = abs(left).sum(axis=0) + links.T @ np.bincount(levels, entries != 0, size) > 0
    used = np.flatnonzero(is_used)
    if len(used) >= count or len(used) * size > _MOST_SHARED or not factors.has_variances:
        return None
    sums = np.zeros((len(used) + 1, size))
    sums[range(len(used)), used], sums[-1] = 1, common
    shared = factors.times_inverse(sums)
    products = np.column_stack([shared[:, used], shared @ common])
    if (products.diagonal()[:-1] * factors.totals[used]).max(initial=0) * ROUNDOFF > 1e-11:
        return None
    left, links = left[:, used], links[:, used]

    def part(at: slice) -> SolvedPart:
        weights = np.ones((at.stop - at.start, len(sums)))
        weights[:, :-1] = left[at].toarray() - links[levels[at]].toarray() * own[at, None]
        variances = own[at] * (entries[at] + 2 * common[levels[at]])
        variances += np.einsum("ij,ij->i", weighted(weights, products), weights)
        return SolvedPart(at, levels[at], own[at], weights, variances)

    return Solutions(shared, map(part, slices_of(count, len(sums))))


def _own_levels(factors: AbsorbedFactors, d: Any) -> tuple[Integers, Floats]:
    """In each row, the level of the largest factor that the fewest rows use, and its entry or 0."""
    entries = d.tocoo()
    rarity = 1 / np.bincount(entries.col)[entries.col]
    among = np.flatnonzero(
        (entries.col >= factors.largest.start) & (entries.col < factors.largest.stop)
    )
    among = among[np.lexsort((-rarity[among], entries.row[among]))]
    rows, first = np.unique(entries.row[among], return_index=True)
    levels, own = np.zeros(d.shape[0], np.intp), np.zeros(d.shape[0])
    levels[rows], own[rows] = entries.col[among[first]], entries.data[among[first]]
    return levels, own

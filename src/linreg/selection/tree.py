"""Branch and bound over independent columns (Furnival and Wilson, 1974), with nodes in batches.

A node is a model, some of whose columns are still open. Its two children keep and drop the open
column that matters most, so that the larger subtrees have the worst bounds: the preordering of
Gatu and Kontoghiorghes (2006), redone at every node. All nodes of one depth have one shape.

Nodes carry rows of the inverse factor. Dropping a column projects its row out of the others,
which does not square the condition number as sweeping a cross-product matrix does.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.factor import invert

# Large enough to hide the interpreter, and small enough for the cache.
_BATCH_CELLS = 200_000
_FEWEST_SAMPLED = 48
# Beyond this, even estimating the size of the tree is slow.
WIDEST = 150
# The work of a node or of a listed subset that does not grow with its size, in cells.
_OVERHEAD = 300


class _Nodes(NamedTuple):
    rss: Floats
    included: Mask
    # The rest have an entry for each open column.
    columns: Integers
    rows: Floats
    coefficients: Floats
    costs: Floats
    """What dropping the column alone adds to the RSS."""
    must_stay: Mask
    must_go: Mask

    def take(self, which: Any) -> "_Nodes":
        return _Nodes(*(field[which] for field in self))


class Tree:
    """The subsets of the columns of a ``triangle`` of ``[X y]``.

    ``needs[i, j]`` says that column i cannot stand without column j. ``to_beat`` has the RSS that
    a subset of each size must get below; ``offer`` takes subsets with their RSS, and lowers it.
    Searches yield the work that they do, in cells of a matrix.
    """

    def __init__(
        self,
        triangle: Floats,
        needs: Mask,
        to_beat: Floats,
        offer: Callable[[Mask, Floats], None],
    ) -> None:
        self.triangle, self.needs, self.to_beat, self.offer = triangle, needs, to_beat, offer
        self.width = len(needs)
        self._spread = 1.0

    def plan(self, most: float) -> tuple[float, Iterator[int]]:
        """The cheaper way to search, with an estimate of its work that may stop at ``most``."""
        sizes = np.flatnonzero(self.to_beat[1 : self.width + 1] > 0) + 1
        listing = sum(math.comb(self.width, k) * self._subset_work(k) for k in sizes.tolist())
        may_branch = self.width <= WIDEST and listing > _BATCH_CELLS
        branching = self._estimate(min(listing, most)) if may_branch else math.inf
        if listing <= branching:
            return listing if listing <= most else math.inf, self._list(sizes.tolist())
        return branching, self._branch_and_bound()

    def _subset_work(self, size: int) -> int:
        return _OVERHEAD + self.width * (size + 1) * (size + 4) // 4

    def _list(self, sizes: list[int]) -> Iterator[int]:
        """Try every subset, for bounds that come down from all the columns say little of a few."""
        # A short subset is padded with the response, which is the last column and needs nothing.
        needs = np.zeros((self.width + 1, self.width + 1), dtype=bool)
        needs[:-1, :-1], needs[-1, -1] = self.needs, True
        for batch, work in self._batches(sizes):
            padding = (-1,) * (len(batch[-1]) + 1)
            columns = np.array([(subset + padding)[: len(padding)] for subset in batch])
            included = np.zeros((len(batch), self.width + 1), dtype=bool)
            included[np.arange(len(batch))[:, None], columns] = True
            is_whole = (needs[columns].any(axis=1) == included).all(axis=1)
            if is_whole.any():
                chosen = included[is_whole, :-1]
                triangles = np.linalg.qr(self.triangle.T[columns[is_whole]].swapaxes(1, 2), "r")
                diagonals = np.asarray(triangles, float).diagonal(axis1=1, axis2=2)
                self.offer(chosen, diagonals[np.arange(len(chosen)), chosen.sum(axis=1)] ** 2)
            yield work

    def _batches(self, sizes: list[int]) -> Iterator[tuple[list[tuple[int, ...]], int]]:
        """The subsets from the smallest up, with their work. Sizes with few share a batch."""
        batch: list[tuple[int, ...]] = []
        work = 0
        for size in sizes:
            subsets, each = itertools.combinations(range(self.width), size), self._subset_work(size)
            while more := list(itertools.islice(subsets, (_BATCH_CELLS - work) // each + 1)):
                batch, work = batch + more, work + len(more) * each
                if work >= _BATCH_CELLS:
                    yield batch, work
                    batch, work = [], 0
        if batch:
            yield batch, work

    def _estimate(self, most: float) -> float:
        """Knuth's estimate, from a random sample of the nodes at each depth."""
        random = np.random.default_rng(0)
        nodes, weight, work = self._root(), 1.0, 0.0
        while (count := len(nodes.rss)) and work <= most:
            sampled = max(_BATCH_CELLS // nodes.rows[0].size, _FEWEST_SAMPLED)
            work += weight * self._work(nodes)
            if count > sampled:
                nodes = nodes.take(random.choice(count, sampled, replace=False))
                weight *= count / sampled
            nodes = self._children(nodes)
        return work if work <= most else math.inf

    def _branch_and_bound(self) -> Iterator[int]:
        pending = [self._root()]
        while pending:
            nodes = pending.pop()
            if not (count := len(nodes.rss)):
                continue
            if count > 1 and nodes.rows.size > 2 * _BATCH_CELLS:
                pending += [nodes.take(slice(count // 2, None)), nodes.take(slice(count // 2))]
            else:
                yield self._work(nodes)
                pending.append(self._children(nodes))

    def _work(self, nodes: _Nodes) -> int:
        return nodes.rows.size + _OVERHEAD * len(nodes.rss)

    def _root(self) -> _Nodes:
        rows = invert(self.triangle[:-1, :-1])
        rows = np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
        # Projections only shrink the rows, so this bounds their Gram matrix at every node.
        self._spread = float(np.linalg.norm(rows, 2)) ** 2
        coefficients = (rows @ self.triangle[:-1, -1])[None]
        rss, nothing = self.triangle[-1:, -1] ** 2, np.zeros((1, self.width), dtype=bool)
        self.offer(~nothing, rss)
        columns, costs = np.arange(self.width)[None], coefficients**2
        root = _Nodes(rss, ~nothing, columns, rows[None], coefficients, costs, nothing, nothing)
        return self._promising(root)

    def _children(self, nodes: _Nodes) -> _Nodes:
        """Decide one column of each node, which is used up. One with no choice goes first."""
        each = np.arange(len(nodes.rss))
        chosen = np.where(nodes.must_stay | nodes.must_go, np.inf, nodes.costs).argmax(axis=1)
        column, row, coefficient, cost, must_stay, must_go = (f[each, chosen] for f in nodes[2:])
        for field in nodes[2:]:
            field[each, chosen] = field[:, -1]
        rest = _Nodes._make([*nodes[:2], *(field[:, :-1] for field in nodes[2:])])

        kept = rest._replace(must_stay=rest.must_stay | self.needs[column[:, None], rest.columns])

        shares = (rest.rows @ row[:, :, None])[:, :, 0] / np.square(row).sum(axis=1)[:, None]
        rows = rest.rows - np.einsum("ni,nj->nij", shares, row)
        coefficients = rest.coefficients - shares * coefficient[:, None]
        dropped = rest._replace(
            rss=rest.rss + cost,
            included=rest.included & (np.arange(self.width) != column[:, None]),
            rows=rows,
            coefficients=coefficients,
            costs=coefficients**2 / np.einsum("nij,nij->ni", rows, rows),
            must_go=rest.must_go | self.needs[rest.columns, column[:, None]],
        )
        is_whole = ~must_stay & ~dropped.must_go.any(axis=1)
        self.offer(dropped.included[is_whole], dropped.rss[is_whole])
        pairs = zip(
            self._promising(kept, ~must_go), self._promising(dropped, ~must_stay), strict=True
        )
        return _Nodes._make(map(np.concatenate, pairs))

    def _promising(self, nodes: _Nodes, allowed: Mask | bool = True) -> _Nodes:
        """Those that might beat a record by dropping some number d of their open columns.

        That costs at least as much as the dearest of them does alone, and at least the sum of
        their squared coefficients over the largest eigenvalue of the coefficients' covariance.
        """
        barred = np.where(nodes.must_stay, np.inf, 0.0)
        dearest = np.sort(nodes.costs + barred, axis=1)
        together = np.sort(nodes.coefficients**2 + barred, axis=1).cumsum(axis=1) / self._spread
        bounds = nodes.rss[:, None] + np.maximum(dearest, together)
        sizes = nodes.included.sum(axis=1)[:, None] - np.arange(1, bounds.shape[1] + 1)
        return nodes.take((bounds < self.to_beat[sizes]).any(axis=1) & allowed)

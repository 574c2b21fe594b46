"""The normal equations of the effects, D'WD a = g, which have a row for each level.

The largest factor's block of D'WD is diagonal, so it is eliminated exactly. That leaves S, the
Schur complement, on the R other levels: for two factors, the Laplacian of the graph that links
levels through the largest factor's. S is singular, and any solution will do.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.blocks import combine, cross, even_slices, map_items
from linreg.linalg.fixed_effects.iterating import conjugate_gradients, forest_preconditioner

MOST_ENTRIES = 30_000_000
"""Of S, or of its factor."""
# A factor is the surer way, but its result takes one more pass over the rows to check.
_FEW_LEVELS = 300
_FEW_ROWS = 100_000
# Well-connected levels need fewer steps of conjugate gradients than this.
_QUICK_STEPS = 50
_MOST_STEPS = 20_000
# A share of each level's weight that is added to make S regular: just above its rounding.
_SHIFT = 2.0**-46


def indicators(codes: Sequence[Integers], sizes: Sequence[int] | Integers) -> Any:
    """The sparse indicators (m, levels) of factors with these codes (m,) and numbers of levels."""
    starts = np.cumsum([0, *sizes])
    columns = (np.column_stack(codes) + starts[:-1]).ravel()
    rows = np.arange(0, len(columns) + 1, len(codes))
    return scipy.sparse.csr_array(
        (np.ones(len(columns)), columns, rows), (len(rows) - 1, starts[-1])
    )


def cell_weights(a: Integers, b: Integers, shape: tuple[int, int], weights: Floats | None) -> Any:
    """The weight in each cell of two factors' codes: an array if it is narrow, or else sparse."""
    if shape[1] <= 64 and shape[0] * shape[1] <= 2 * len(a):
        totals = np.bincount(a * shape[1] + b, weights, shape[0] * shape[1])
        return totals.reshape(shape).astype(float)
    cells = a.astype(np.int32), b.astype(np.int32)  # SciPy's graphs and factors need these
    return scipy.sparse.csr_array((np.ones(len(a)) if weights is None else weights, cells), shape)


class LevelEquations:
    """The equations for factors with these codes, each (n,), and numbers of levels."""

    def __init__(self, codes: Sequence[Integers], sizes: Sequence[int], weights: Floats | None):
        self.codes, self.weights = list(codes), weights
        self.starts = np.cumsum([0, *sizes])
        self.levels = [slice(*ends) for ends in itertools.pairwise(self.starts)]
        self.order = sorted(range(len(sizes)), key=lambda j: -sizes[j])
        self.first, *self.others = self.order
        self.rest = np.r_[(slice(0), *(self.levels[j] for j in self.others))].astype(np.intp)
        """The positions of the R levels among all L."""
        pairs, cells = list(itertools.combinations(self.order, 2)), len(codes[0]) * (len(sizes) - 1)

        def table_of(pair: tuple[int, int]) -> Any:
            i, j = pair
            return cell_weights(codes[i], codes[j], (sizes[i], sizes[j]), weights)

        self.tables = dict(zip(pairs, map_items(table_of, pairs, cells), strict=True))
        totals = map_items(
            lambda j: np.bincount(codes[j], weights, sizes[j]), [*range(len(sizes))], cells
        )
        self.totals: Floats = np.concatenate(totals, dtype=float)
        self.inverse_totals = 1 / np.where(self.totals > 0, self.totals, np.inf)
        ends = itertools.pairwise(np.cumsum([0, *(sizes[j] for j in self.others)]))
        self._places = {j: slice(*pair) for j, pair in zip(self.others, ends, strict=True)}
        tables = {j: self.tables[self.first, j] for j in self.others}
        self.crowded = {
            j: table for j, table in tables.items() if _pairs(table) > 4 * len(codes[j])
        }
        """The table of each factor whose part of S, -T' T / totals, is too full to form."""
        self.factor: Any = None
        self.inflation = 1.0
        """The squared error that a unit of squared residual may stand for, as far as is known."""
        if weights is not None and self.others:  # a link of slight weight can go unseen
            self.inflation = weights.mean() / max(weights.min(), 1e-16 * weights.mean())
        self.work = 0
        """The most multiplications that iterating has taken for one column."""

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"factor": None}  # SuperLU does not pickle

    def solve(self, sums: Floats, enough: Floats) -> Floats:
        """Effects (w, L) for these ``sums`` (w, L), leaving residuals of about ``enough`` (w,)."""
        first, inverse = self.levels[self.first], self.inverse_of_first
        effects = sums.copy()
        if self.others:
            tables = [self.tables[self.first, j] for j in self.others]
            means = np.multiply(sums[:, first].T, inverse[:, None], order="C")
            reduced = sums[:, self.rest].T - np.vstack([_cross(table, means) for table in tables])
            del means  # with millions of levels it is large
            effects[:, self.rest] = self.solve_reduced(reduced, enough).T
            for j, table in zip(self.others, tables, strict=True):
                effects[:, first] -= _combine(effects[:, self.levels[j]], table)
        effects[:, first] *= inverse
        return effects

    def solve_reduced(self, right: Floats, enough: Floats) -> Floats:
        """Solve S x = right, (R, w), from a sparse factor if iterating does not pay."""
        if self.factor is None:
            is_small = len(right) <= _FEW_LEVELS and len(self.codes[0]) <= _FEW_ROWS
            x = None if is_small and not self.crowded else self._iterate(right, enough)
            if x is not None:
                return x
            self.factor = self.factorise(_SHIFT * self.totals[self.rest] + self._fillers)
        x = self.factor(right)
        return x + self.factor(right - self.times(x))  # type: ignore[no-any-return]

    def _iterate(self, right: Floats, enough: Floats) -> Floats | None:
        """The solution by conjugate gradients, or None once a factor would have been cheaper."""
        iterate = functools.partial(conjugate_gradients, self.times, self.diagonal, enough)
        x, steps, inflation = iterate(right, None, _QUICK_STEPS)
        if steps == _QUICK_STEPS:
            most = _MOST_STEPS
            if self.band_order is not None:
                work_of_factor = (self.band_order[1] ** 2).sum()
                most = min(most, int(work_of_factor / self.work_of_step / (len(enough) + 2)))
            if most < _QUICK_STEPS:
                return None
            blocks = [self._formed[at, at] for at in self._places.values()]
            forest = forest_preconditioner(scipy.sparse.block_diag(blocks), self.diagonal)
            more, taken, worst = iterate(right - self.times(x), forest, most)
            if taken == most and self.band_order is not None:
                return None
            # If it is unfinished, the caller's check of the residuals says so.
            x, steps, inflation = x + more, steps + taken, max(inflation, worst)
        # Fifteen digits take at most about 16 steps times the root of the condition number.
        self.inflation = max(self.inflation, inflation, (steps / 16) ** 2)
        self.work = max(self.work, steps * self.work_of_step)
        return x

    @property
    def work_of_step(self) -> int:
        """The multiplications in a step of conjugate gradients, for one column."""
        unformed = sum(table.nnz for table in self.crowded.values())
        return int(self._formed.nnz + 2 * unformed + 10 * len(self.rest))

    @property
    def inverse_of_first(self) -> Floats:
        """One over the weight of each level of the largest factor, or zero for an empty one."""
        return self.inverse_totals[self.levels[self.first]]

    def times(self, vectors: Floats) -> Floats:
        """S times ``vectors``, (R, w)."""
        product: Floats = self._formed @ vectors
        if self.crowded:
            taken = functools.partial(self._through_first, vectors)
            for parts in map_items(taken, self._halves, self.work_of_step):
                for j, part in parts.items():
                    product[self._places[j]] -= part
        return product

    def _through_first(self, vectors: Floats, half: tuple[slice, Any]) -> dict[int, Floats]:
        """T' T / totals times ``vectors``, for each `crowded` factor, over one of the `_halves`."""
        rows, tables = half
        means = functools.reduce(np.add, (tables[j] @ vectors[self._places[j]] for j in tables))
        means *= self.inverse_of_first[rows, None]
        return {j: table.T @ means for j, table in tables.items()}

    @functools.cached_property
    def _halves(self) -> list[tuple[slice, Any]]:
        """Each half of the largest factor's levels, with its part of the `crowded` tables."""
        halves = even_slices(len(self.inverse_of_first), 2)
        return [(rows, {j: table[rows] for j, table in self.crowded.items()}) for rows in halves]

    @functools.cached_property
    def diagonal(self) -> Floats:
        """The diagonal of S, (R,). It is zero for a level that the largest factor's make up."""
        diagonal: Floats = self._formed.diagonal()
        for j, table in self.crowded.items():
            is_link = np.diff(table.indptr) > 1
            kept = _scaled(table, self.inverse_of_first)  # the share of each cell that is left
            np.subtract(1, kept.data, out=kept.data)
            kept.data *= table.data
            diagonal[self._places[j]] = np.maximum(kept.T @ is_link, 0)
        return diagonal

    @property
    def _fillers(self) -> Floats:
        """Something to put on the diagonal of S where it is zero."""
        totals = self.totals[self.rest]
        return np.where(self.diagonal > 0, 0, np.where(totals > 0, totals, 1))

    @functools.cached_property
    def _formed(self) -> Any:
        """S as a sparse matrix, but for the part of the `crowded` factors."""
        blocks: dict[tuple[int, int], Any] = {}
        inverse = self.inverse_of_first
        for j in self.others:
            if j in self.crowded:
                blocks[j, j] = scipy.sparse.diags_array(self.totals[self.levels[j]])
                continue
            # A Laplacian's diagonal is the sum of the rest of its row, which cancels nothing.
            table = self.tables[self.first, j]
            links: Any = scipy.sparse.csr_array(_cross(table, _scaled(table, inverse)))
            links -= scipy.sparse.diags_array(links.diagonal())
            blocks[j, j] = scipy.sparse.diags_array(links.sum(axis=1)) - links
        for i, j in itertools.combinations(self.others, 2):
            block = self.tables[i, j]
            if not {i, j} <= self.crowded.keys():
                left, right = self.tables[self.first, i], self.tables[self.first, j]
                block = block - _cross(left, _scaled(right, inverse))
            blocks[i, j] = scipy.sparse.csr_array(block)
            blocks[j, i] = blocks[i, j].T
        rows = [[blocks[i, j] for j in self.others] for i in self.others]
        return scipy.sparse.block_array(rows, format="csr")

    @functools.cached_property
    def band_order(self) -> tuple[Integers, Floats] | None:
        """An order of the R levels, and bounds on the entries in each row of S's factor.

        None if the factor could be too large, as it is for many well-connected levels.
        """
        if min(sum(map(_pairs, self.crowded.values())), len(self.rest) ** 2) > MOST_ENTRIES:
            return None
        matrix = self.matrix()
        counts = np.diff(matrix.indptr)
        is_hub: Mask = counts > max(10 * np.sqrt(len(counts)), 10 * np.median(counts))
        plain = np.flatnonzero(~is_hub)  # a hub, such as a year, would spoil any band: it goes last
        band = scipy.sparse.csgraph.reverse_cuthill_mckee(
            matrix[plain][:, plain], symmetric_mode=True
        )
        order = np.r_[plain[band], np.flatnonzero(is_hub)]
        entries, position = matrix.tocoo(), np.argsort(order)
        leftmost = np.arange(len(order))
        np.minimum.at(leftmost, position[entries.row], position[entries.col])
        heights = np.cumsum(np.bincount(leftmost, minlength=len(order))) - np.arange(len(order))
        return (order, heights.astype(float)) if heights.sum() <= MOST_ENTRIES else None

    def matrix(self) -> Any:
        """S, sparse."""
        if not self.crowded:
            return self._formed
        empty = {j: scipy.sparse.csr_array(self.tables[self.first, j].shape) for j in self.others}
        table = scipy.sparse.hstack(list((empty | self.crowded).values()), format="csr")
        return scipy.sparse.csr_array(
            self._formed - table.T @ _scaled(table, self.inverse_of_first)
        )

    def factorise(self, added: Floats) -> Any:
        """A function that solves with S plus the diagonal ``added`` (R,), given a `band_order`."""
        assert self.band_order is not None
        order = self.band_order[0]
        matrix = scipy.sparse.csr_array(self.matrix() + scipy.sparse.diags_array(added))
        banded, options = matrix[order][:, order].tocsc(), {"SymmetricMode": True}
        lu = scipy.sparse.linalg.splu(banded, "NATURAL", diag_pivot_thresh=0, options=options)
        position = np.argsort(order)
        return lambda right: lu.solve(right[order])[position]


def _pairs(table: Any) -> float:
    """The products that go into table' table, if it is sparse."""
    if isinstance(table, np.ndarray):
        return 0
    return float(np.square(np.diff(table.indptr), dtype=float).sum())


def _cross(a: Any, b: Any) -> Any:
    """a' b. Arrays go in pieces, or the BLAS would wake threads that then spin against ours."""
    return cross(a.T, b.T) if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) else a.T @ b


def _combine(effects: Floats, table: Any) -> Any:
    """``effects`` times table', in pieces like `_cross`."""
    return combine(effects, table.T) if isinstance(table, np.ndarray) else effects @ table.T


def _scaled(table: Any, scales: Any) -> Any:
    """Each row of the table times its scale."""
    if isinstance(table, np.ndarray):
        return table * scales[:, None]
    values = np.repeat(scales, np.diff(table.indptr))
    values *= table.data
    return scipy.sparse.csr_array((values, table.indices, table.indptr), shape=table.shape)

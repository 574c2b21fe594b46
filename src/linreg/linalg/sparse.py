"""Blocks of ``[X y]`` in which the columns of a large factor are codes, and their products."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.blocks import combine, cross
from linreg.linalg.extended import Pair, add, multiply, power_of_two, product

_SHORTEST_RUN = 2**15
_MOST_RUN_CELLS = 4_000_000


class ColumnFamily(NamedTuple):
    """Columns of which at most one is not zero in any row, as a factor's indicators are."""

    columns: Integers
    codes: Integers
    """Which of ``columns`` that is. Any will do for a row that is zero in all."""
    values: Pair
    is_plain: bool
    """Whether each value is 0 or 1, so that products with it are exact."""

    def spread(self, by_level: Pair, precise: bool) -> Pair:
        """``by_level @ family``: values (k, levels) looked up for each row, (k, m)."""
        picked = Pair(*(_gather(part, self.codes) for part in by_level))
        return _times(picked, self.values, precise and not self.is_plain)

    def sums(self, vectors: Pair, weights: Floats | None, precise: bool) -> Pair:
        """``vectors @ (weights * family).T``. Unless ``precise``, each product is rounded.

        Rounding errors would pile up along a level's rows. So each term is cut into a part short
        enough to sum exactly, and a rest too small to matter.
        """
        factors, count = self.values, len(self.columns)
        scales: Floats | float = 1.0
        if weights is not None:
            factors = _times(factors, Pair(weights), precise and not self.is_plain)
        if is_scaled := weights is not None or not self.is_plain:
            # Levels of very different weight then lose the same share to the cut.
            totals = np.bincount(self.codes, np.abs(factors.high), count)
            scales = power_of_two(np.asarray(totals, float))
            factors = _times(factors, Pair(1 / scales[self.codes]), False)
        high, low = np.empty((2, len(vectors.high), count))
        for i in range(len(high)):
            terms, rest = _times(vectors.take(i), factors, precise and is_scaled)
            rounder = max(terms.max(), -terms.min()) * 4 * len(terms)
            leading = terms + rounder
            leading -= rounder
            terms -= leading
            high[i] = np.bincount(self.codes, leading, count)
            if np.ndim(rest):
                terms += rest
            # Nothing is left of another factor's indicator.
            low[i] = np.bincount(self.codes, terms, count) if terms.any() else 0.0
        return Pair(high * scales, low * scales)

    def products(self, other: "ColumnFamily", weights: Floats | None, precise: bool) -> Pair:
        """The weighted cross products with another family, or with itself as a single row."""
        values = other.values.take(None)
        if other is self:
            return self.sums(values, weights, precise)
        shape = len(self.columns), len(other.columns)
        cells, codes = np.unique(self.codes * shape[1] + other.codes, return_inverse=True)
        sums = self._replace(columns=cells, codes=codes).sums(values, weights, precise)
        table = np.zeros((2, shape[0] * shape[1]))
        table[:, cells] = np.vstack(sums)
        return Pair(*table.reshape(2, *shape))


def _gather(by_level: Floats | float, codes: Integers) -> Floats | float:
    if not isinstance(by_level, np.ndarray) or not by_level.ndim:
        return by_level
    # Taking along the contiguous axis is far quicker for a few rows, and far slower for many.
    return by_level.take(codes, axis=1) if by_level.flags.c_contiguous else by_level[:, codes]


def _times(a: Pair, b: Pair, precise: bool) -> Pair:
    """Without ``precise``, the product is only exact if ``b`` is zero or a power of two."""
    if precise:
        return multiply(a, b)
    return Pair(a.high * b.high, a.low * b.high if np.ndim(a.low) else 0.0)


class SparseBlock(NamedTuple):
    """Some rows of ``[X y]``: the dense columns, a row for each, and the families."""

    width: int
    positions: Integers
    dense: Pair
    families: list[ColumnFamily]

    def combine(self, weights: Pair, slices: int, sizes: Floats) -> Floats:
        """``weights @ block``, (k, m), for weights (k, w); see `extended.rounded_product`."""
        on_dense, sizes = weights.take((slice(None), self.positions)), sizes[self.positions]
        if slices:
            total = product(on_dense, self.dense, slices, sizes)
        else:
            total, weights = Pair(combine(on_dense.high, self.dense.high)), Pair(weights.high)
        for family in self.families:
            in_place = family._replace(codes=family.columns[family.codes])
            part = in_place.spread(weights, bool(slices))
            total = add(total, part) if slices else Pair(np.add(total.high, part.high, total.high))
        return total.high  # type: ignore[no-any-return]

    def cross(self, vectors: Pair, weights: Floats | None, precise: bool) -> Pair:
        """The weighted products of ``vectors`` (k, m) with every column, (k, w)."""
        high, low = np.zeros((2, len(vectors.high), self.width))
        weighted = vectors if weights is None else _times(vectors, Pair(weights), precise)
        if precise:
            roots = np.ones(vectors.high.shape[1]) if weights is None else np.sqrt(weights)
            sums = product(weighted, self.dense.transposed(), 2, 1 / roots)
            high[:, self.positions], low[:, self.positions] = sums
        else:
            high[:, self.positions] = cross(weighted.high, self.dense.high)
        for family in self.families:
            high[:, family.columns], low[:, family.columns] = family.sums(vectors, weights, precise)
        return Pair(high, low)

    def absolute(self) -> "SparseBlock":
        """The block of the absolute values, in float64."""
        families = [each._replace(values=Pair(np.abs(each.values.high))) for each in self.families]
        return self._replace(dense=Pair(np.abs(self.dense.high)), families=families)

    def columns(self, wanted: Integers) -> Pair:
        """These columns written out. They are in order, and include all the dense ones."""
        if len(wanted) == len(self.positions):
            return self.dense
        places = np.full(self.width, -1)
        places[wanted] = np.arange(len(wanted))

        def write(part: int) -> Floats:
            values = np.zeros((len(wanted), self.dense.high.shape[1]))
            values[places[self.positions]] = self.dense[part]
            for family in self.families:
                targets = places[family.columns][family.codes]
                rows = np.flatnonzero((targets >= 0) & (family.values[part] != 0))
                if len(rows):
                    values[targets[rows], rows] = family.values[part][rows]
            return values

        return Pair(write(0), write(1) if np.ndim(self.dense.low) else 0.0)


@dataclass(frozen=True)
class SparseColumns:
    """A `Problem.block` that can also give its rows without writing out the families.

    Being the block itself, it cannot outlast the columns that it describes when they are replaced.
    """

    written_out: Callable[[slice], Floats]
    read: Callable[[slice, bool], SparseBlock]
    """The block of these rows, with what rounding took from it if the second argument is true."""
    read_families: Callable[[slice, bool], list[ColumnFamily]]
    positions: Integers
    """The positions of the dense columns."""
    families: list[Integers]
    """The columns of each family, the largest first."""
    is_rounded: Mask
    """Which columns are rounded in a block that is not precise."""

    def __call__(self, rows: slice) -> Floats:
        return self.written_out(rows)

    def blocks(
        self, length: int, weights: Floats | None, height: int, precise: bool
    ) -> Iterator[tuple[SparseBlock, Floats | None]]:
        """Blocks with their weights, for work on ``height`` vectors besides the dense columns."""
        for rows in self.runs(length, height):
            yield self.read(rows, precise), None if weights is None else weights[rows]

    def runs(self, length: int, height: int) -> list[slice]:
        """The rows of each of the `blocks`."""
        # A block's sums are as long as a family, and should cost little beside its rows.
        step = max(_SHORTEST_RUN, 8 * len(self.families[0]))
        step = max(min(step, _MOST_RUN_CELLS // (height + len(self.positions))), 1000)
        return [slice(start, min(start + step, length)) for start in range(0, length, step)]

    def largest(self, length: int, weights: Floats | None) -> Floats:
        """The largest weighted size in each column."""
        largest = np.zeros(len(self.is_rounded))
        for block, own in self.blocks(length, weights, 0, False):
            roots = 1.0 if own is None else np.sqrt(own)
            np.maximum.at(largest, self.positions, np.abs(block.dense.high * roots).max(axis=1))
            for columns, codes, values, _ in block.families:
                np.maximum.at(largest, columns[codes], np.abs(values.high * roots))
        return largest

    def gram(self, length: int, weights: Floats | None, precise: bool) -> Pair:
        """The weighted cross products of all the columns."""
        with_dense = Pair(0.0)
        for block, own in self.blocks(length, weights, 0, precise):
            with_dense = add(with_dense, block.cross(block.dense, own, precise))
        width = with_dense.high.shape[1]
        gram = [np.zeros((width, width)) for _ in range(1 + precise)]

        def enter(rows: Integers, columns: Integers, sums: Pair) -> None:
            for matrix, part in zip(gram, add(sums, Pair(0.0)), strict=False):
                matrix[rows, columns] = matrix[columns, rows] = part

        enter(self.positions[:, None], np.arange(width), with_dense)
        families = self.read_families(slice(0, length), precise)
        for a, b in itertools.combinations_with_replacement(families, 2):
            rows = a.columns[None] if a is b else a.columns[:, None]
            enter(rows, b.columns, a.products(b, weights, precise))
        return Pair(*gram)

    def combined_gram(
        self, combinations: Pair, sizes: Floats, length: int, weights: Floats | None
    ) -> Pair:
        """The weighted cross products of ``combinations`` (k, w) of columns of these ``sizes``.

        It is far quicker than combining each row, but squares the growth of its one slice's error.
        """
        half = product(combinations, self.gram(length, weights, True), 1, sizes)
        return product(combinations, half.transposed(), 1, sizes)

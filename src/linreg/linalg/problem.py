"""What the solver is given: the matrix ``[X y]`` in blocks, and how to read the answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.extended import Pair, add, product, rounded_product


class Rebase(NamedTuple):
    """The map from coefficients of the columns solved for to the coefficients reported.

    It is the identity but for the listed rows, which are those of ``matrix``.
    """

    rows: Integers
    matrix: Pair

    @classmethod
    def identity(cls, width: int) -> "Rebase":
        """The map that leaves all ``width`` coefficients as they are."""
        return cls(np.empty(0, np.intp), Pair(np.empty((0, width))))

    def apply(self, coefficients: Pair, slices: int, norms: Floats) -> Floats:
        """Map each column of ``coefficients`` (w, k); ``norms`` are the data's column lengths."""
        mapped: Floats = coefficients.high.copy()
        if slices:
            left, right = coefficients.transposed(), self.matrix.transposed()
            mapped[self.rows] = rounded_product(left, right, slices, norms).T
        else:  # from the copy, whose order in memory, and so its rounding, is a saved fit's too
            mapped[self.rows] = self.matrix.high @ mapped
        return mapped

    def changed_rows(self, coefficients: Pair, slices: int, norms: Floats) -> Pair:
        """The listed rows of the map, from only those coefficients that move another."""
        own = self.rows
        is_entry = self.matrix.high != 0
        diagonal = np.arange(len(own)), own
        is_entry[diagonal] = self.matrix.high[diagonal] != 1
        is_used = is_entry.any(axis=0)
        is_used[-1] = True  # so that there is one
        used, stays = np.flatnonzero(is_used), ~is_used[own]
        moves = self.matrix.take((slice(None), used)).transposed()
        moved = product(coefficients.take(used).transposed(), moves, slices, norms[used])
        if not slices:
            total = coefficients.high[own]
            total[~stays] = 0
            total += moved.high.T
            return Pair(total)
        return add(coefficients.take(own).scaled(stays[:, None]), moved.transposed())


class Summed(NamedTuple):
    """A `Problem.block` whose unweighted cross products over ``length`` rows are already known."""

    block: Callable[[slice], Floats]
    length: int
    gram: Floats

    def __call__(self, rows: slice) -> Floats:
        return self.block(rows)


class Problem(NamedTuple):
    """Minimise the weighted residuals of the last column on the others.

    Blocks are transposed, a row for each column of ``[X y]``, so that a column is contiguous.
    A column's values were rounded, before they reached us, as numbers of size
    ``amplification * norm + offset`` would be: that decides what counts as zero.
    """

    length: int
    width: int
    observations: float
    block: Callable[[slice], Floats]
    precise_block: Callable[[slice], Pair]
    weights: Floats | None
    rebase: Rebase
    amplification: Floats | float
    offsets: Floats
    has_hidden_coefficients: bool = False
    """Whether others will be derived from the solution, so that a large one excuses no error."""

    @classmethod
    def of_condensed(cls, block: Pair, observations: float, offsets: Floats) -> "Problem":
        """The problem of a few unweighted rows, (w, m), that stand in for the ``observations``."""
        (width, length), low = block.high.shape, np.broadcast_to(block.low, block.high.shape)
        return cls(
            length,
            width,
            observations,
            lambda rows: block.high[:, rows].copy(),
            lambda rows: Pair(block.high[:, rows].copy(), low[:, rows].copy()),
            None,
            Rebase.identity(width),
            0.0,
            offsets,
        )

    def weigh(self, block: Floats, rows: slice) -> Floats:
        """Scale a block, in place, by the roots of its weights."""
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows])
        return block

    def read(self, rows: slice, slices: int) -> Pair:
        """A block as precise as a product with this many slices can use."""
        return self.precise_block(rows) if slices else Pair(self.block(rows))

"""What the solver is given: the matrix ``[X y]`` in blocks, and how to read the answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.extended import Pair, rounded_product


class Rebase(NamedTuple):
    """The map from coefficients of the columns solved for to the coefficients reported.

    It is the identity but for the listed rows, which are those of ``matrix``.
    """

    rows: Integers | slice
    matrix: Pair

    def apply(self, coefficients: Pair, slices: int, norms: Floats) -> Floats:
        """Map each column of ``coefficients``; ``norms`` are the lengths of the data's columns."""
        mapped: Floats = coefficients.high.copy()
        if slices:
            mapped[self.rows] = rounded_product(
                coefficients.transposed(), self.matrix.transposed(), slices, norms
            ).T
        else:
            mapped[self.rows] = np.dot(self.matrix.high, mapped)
        return mapped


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

    def weigh(self, block: Floats, rows: slice) -> Floats:
        """Scale a block, in place, by the roots of its weights."""
        if self.weights is not None:
            block *= np.sqrt(self.weights[rows])
        return block

    def read(self, rows: slice, slices: int) -> Pair:
        """A block as precise as a product with this many slices can use."""
        return self.precise_block(rows) if slices else Pair(self.block(rows))

"""What the search is given: the fit of the base model, the one without breaks, in order of x."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.points import Points

Kind: TypeAlias = Literal["hinge", "jump", "both"]
"""Each break t adds the column ``max(x - t, 0)``, the column ``x > t``, or both."""


class XAxis(NamedTuple):
    """The distinct values of x. A break without a hinge is held as the value to its left.

    x is scaled by a power of two and not shifted, so it is never rounded. Only its differences
    enter any sum, which makes an offset harmless.
    """

    values: Floats
    starts: Integers
    """The first sorted row of each value, and then the number of rows."""
    before: Floats | Integers
    """The same in observations."""
    exponent: int
    """The power of two that restores x's units."""

    def totals(self, terms: Floats, first: int = 0) -> Floats:
        """Sums by value of ``terms`` (m,), which are for the rows from the ``first`` value on."""
        stop = self.starts.searchsorted(self.starts[first] + len(terms))
        if stop - first == len(terms):
            return terms
        return np.add.reduceat(terms, self.starts[first:stop] - self.starts[first])

    def sites(self, breaks: Floats) -> Integers:
        """The last value at or below each break. A site is a value with the gap after it."""
        return self.values.searchsorted(breaks, "right") - 1


class SortedFit(NamedTuple):
    """A fit with its rows sorted, and multiplied by the roots of their weights."""

    axis: XAxis
    kind: Kind
    is_plain: bool
    """Whether the base is just ``[1]`` for jumps, or just ``[1, x]`` for the other kinds."""
    x: Floats
    roots: Floats
    residuals: Floats
    """The base's have length 1, or are all zero for a perfect fit."""
    basis: Points
    """Orthonormal columns that span the model. Those of a large factor are held as codes."""
    mirrored: int = 0
    """Breaks at sites before this one use the columns ``max(t - x, 0)`` and ``x <= t``.

    Where the base spans the difference the model is the same, and the shorter column does not
    vanish in cancellation as the break nears the first row.
    """

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return squared_length(self.residuals)

    def part(self, rows: slice) -> "SortedFit":
        """A view of some of the rows, with the axis of all."""
        x, roots, residuals = self.x[rows], self.roots[rows], self.residuals[rows]
        return self._replace(x=x, roots=roots, residuals=residuals, basis=self.basis.take(rows))


def squared_length(column: Floats) -> float:
    """The sum of squares of a vector."""
    return float(np.einsum("i,i", column, column))  # dot would wake the BLAS's threads


def sorted_fit(
    kind: Kind,
    is_plain: bool,
    x: Floats,
    residuals: Floats,
    basis: Points,
    weights: Floats | None,
    counts: Floats | None,
) -> SortedFit:
    """The `SortedFit`, as yet unmirrored, of rows with positive ``weights`` and these ``counts``.

    The ``residuals`` and ``basis`` are weighted already. They are sorted in place, to save a copy.
    """
    order = np.argsort(x)
    for column in (residuals, *basis.rest, *((basis.codes, basis.own) if basis.levels else ())):
        column[:] = column.take(order)
    x = x.take(order)
    roots = np.broadcast_to(1.0, len(x)) if weights is None else np.sqrt(weights.take(order))
    counts = None if counts is None else counts.take(order)
    del order
    exponent = math.frexp(max(-x[0], x[-1]))[1]
    np.ldexp(x, -exponent, out=x)
    starts = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1], [True]]))
    before = starts if counts is None else np.append(0, counts.cumsum())[starts]
    axis = XAxis(x if len(starts) > len(x) else x[starts[:-1]], starts, before, exponent)
    return SortedFit(axis, kind, is_plain, x, roots, residuals, basis)

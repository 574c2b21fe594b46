"""What the search is given, and the same rows in order of x."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import combine, cross

Kind: TypeAlias = Literal["hinge", "jump", "both"]
"""Each break t adds the column ``max(x - t, 0)``, the column ``x > t``, or both."""

# A column is in a span if this share of its squared length is all that a projection leaves.
SPANNED_BELOW = 1e-20


class Sample(NamedTuple):
    """A fit of the base model, the one without breaks."""

    x: Floats
    residuals: Floats
    """Unweighted, and scaled so that ``sum(w r**2)`` is 1. All zero for a perfect fit."""
    basis: Floats
    """The base model's columns, one to a row, whitened so that ``sum(w q q')`` is the identity."""
    weights: Floats | None
    """Precision times frequency."""
    counts: Floats | None
    """Observations in each row."""
    is_plain: bool
    """Whether the base is just ``[1]`` for jumps, or just ``[1, x]`` for the other kinds."""


class XAxis(NamedTuple):
    """The distinct values of x. A break without a hinge is held as the value to its left.

    x is scaled by a power of two and not shifted, so it is never rounded. Only its differences
    enter any sum, which makes an offset harmless.
    """

    values: Floats
    starts: Integers
    """The first sorted row of each value."""
    exponent: int
    """The power of two that restores x's units."""

    def totals(self, rows: Floats) -> Floats:
        """Sums over the sorted rows that share a value."""
        if rows.shape[-1] == len(self.values):
            return rows
        return np.add.reduceat(rows, self.starts, axis=-1)

    def sites(self, breaks: Floats) -> Integers:
        """The last value at or below each break. A site is a value with the gap after it."""
        return self.values.searchsorted(breaks, "right") - 1


class SortedFit(NamedTuple):
    """A fit with its rows sorted, and multiplied by the roots of their weights."""

    axis: XAxis
    kind: Kind
    x: Floats
    roots: Floats
    residuals: Floats
    basis: Floats
    mirrored: int
    """Breaks at sites before this one use the columns ``max(t - x, 0)`` and ``x <= t``.

    Where the base spans the difference the model is the same, and the shorter column does not
    vanish in cancellation as the break nears the first row.
    """
    counts: Floats | None
    is_plain: bool

    @property
    def rss(self) -> float:
        """The weighted residual sum of squares."""
        return squared_length(self.residuals)


def squared_length(column: Floats) -> float:
    """The sum of squares of a vector."""
    return float(np.einsum("i,i", column, column))  # dot would wake the BLAS's threads


def leftover(column: Floats, basis: Floats) -> Floats:
    """The residuals of a column (n,) on an orthonormal basis (r, n)."""
    if not len(basis):
        return column
    return column - combine(cross(column[None], basis), basis)[0]  # type: ignore[no-any-return]


def sorted_fit(sample: Sample, kind: Kind) -> SortedFit:
    """The sample's rows that carry weight, in order of x, for breaks of this kind."""
    order = np.argsort(sample.x)
    if sample.weights is not None and not sample.weights.all():
        order = order[sample.weights[order] > 0]
    x = sample.x.take(order)
    exponent = math.frexp(max(-x[0], x[-1]))[1]
    np.ldexp(x, -exponent, out=x)
    starts = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1]]))
    axis = XAxis(x if len(starts) == len(x) else x[starts], starts, exponent)
    counts = None if sample.counts is None else sample.counts.take(order)
    residuals, basis = sample.residuals.take(order), sample.basis.take(order, axis=1)
    if sample.weights is None:
        weights = roots = np.ones(len(x))
    else:
        weights = sample.weights.take(order)
        roots = np.sqrt(weights)
        residuals *= roots
        basis *= roots
    if kind == "jump":
        running = np.cumsum(weights)
        centre = x[running.searchsorted(running[-1] / 2)]
    else:
        centre = x[0] + np.average(x - x[0], weights=weights)
    can_mirror = sample.is_plain or (
        _spans(basis, roots) and (kind == "jump" or _spans(basis, roots * (x - centre)))
    )
    mirrored = min(int(axis.values.searchsorted(centre)), len(axis.values) - 1) if can_mirror else 0
    return SortedFit(axis, kind, x, roots, residuals, basis, mirrored, counts, sample.is_plain)


def _spans(basis: Floats, column: Floats) -> bool:
    return squared_length(leftover(column, basis)) <= SPANNED_BELOW * squared_length(column)

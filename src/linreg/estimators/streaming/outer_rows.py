"""What a single pass can keep of its outermost rows, so as to know their leverage at the end.

Leverage depends on rows that are yet to come. So the few rows that have the most so far are kept,
with an ellipsoid about all the others. At the end, one of the kept rows usually has more than any
point of the ellipsoid, and the result is exact. If not, it is an upper bound.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.linalg.blocks import combine, map_products
from linreg.linalg.solver import row_lengths

_MOST_KEPT, _FEWEST_KEPT = 4000, 1000
# An ellipsoid's least width, in columns of length 1. Thinner ones could not be inverted.
_THINNEST = 1e-8
_MOST_STRETCH = 1.25
# Beyond this many numbers, a large factor's columns are not written out, and no outer is kept.
_MOST_WRITTEN_OUT = 1_000_000

_Condensed = Callable[[], Floats]
"""Gives a block with the cross products of the predictors so far."""


class OuterRows(NamedTuple):
    """Each row so far is a column of ``points``, or is ``axes @ u`` for some u no longer than 1."""

    points: Floats
    axes: Floats
    whitening: Floats | None = None
    """The inverse of ``axes``, where it is at hand."""
    upright: Floats | None = None
    """Weights on a row's squares. If their sum is at most 1, it is inside: a quicker test."""

    @classmethod
    def empty(cls, width: int) -> "OuterRows":
        return cls(np.empty((width, 0)), np.zeros((width, 1)))

    def restated(self, weights: Floats) -> "OuterRows":
        """In other columns, each of which is a row of ``weights`` on the present ones."""
        return OuterRows(weights @ self.points, weights @ self.axes)

    def greatest_square(self) -> float:
        """No row has a greater squared length."""
        on_ellipsoid = np.linalg.norm(self.axes, 2) ** 2
        return float(np.square(self.points).sum(axis=0).max(initial=on_ellipsoid))

    def joined(self, other: "OuterRows", condensed: Floats) -> "OuterRows":
        axes = self.axes if self.axes.any() else other.axes
        if self.axes.any() and other.axes.any():
            axes = _covering(self.axes, other.axes, _scales(condensed))
        return OuterRows(np.hstack([self.points, other.points]), axes)._thinned(lambda: condensed)

    def with_rows(self, basis: Basis, rows: Rows, condensed: _Condensed) -> "OuterRows":
        outer, start = self, 0
        while start < rows.length:
            # Without an ellipsoid, or with one that the rows outgrow, nearly all are copied.
            stop = min(start + max(2 * _MOST_KEPT, 8 * start), rows.length)
            if not start and outer.whitening is not None:
                stop = rows.length
            outside = outer._outside(basis, rows.between(start, stop))
            if any(each.size for each in outside):
                outer = outer._replace(points=np.hstack([outer.points, *outside]))._thinned(
                    condensed
                )
            start = stop
        return outer

    def _outside(self, basis: Basis, rows: Rows) -> list[Floats]:
        def on_block(block: slice) -> Floats:
            points = basis.block(rows, block, response=False)[:-1]
            if self.upright is not None:
                suspects = np.flatnonzero(~(self.upright @ np.square(points) <= 1))
                points = points.take(suspects, axis=1)
            if self.whitening is None:
                return points
            return points.take(np.flatnonzero(~(_squares(self.whitening, points) <= 1)), axis=1)

        return list(map_products(on_block, rows.length, basis.layout.width))

    def _thinned(self, condensed: _Condensed) -> "OuterRows":
        """With the ellipsoid grown over all but the points of most leverage, if they are many."""
        if self.points.shape[1] <= _MOST_KEPT:
            return self
        scales = _scales(shape := condensed())
        shape, whitening = _with_inverse(shape, scales)
        leverages = _squares(whitening, self.points)
        limit = np.partition(leverages, -_FEWEST_KEPT)[-_FEWEST_KEPT]
        # The margin lets in the repeats of a row that lies on the surface.
        axes = _covering(shape * math.sqrt(limit * (1 + 1e-7)), self.axes, scales)
        axes, whitening = _with_inverse(axes, scales)
        return OuterRows(self.points[:, leverages > limit], axes, whitening, _upright(whitening))


def is_affordable(basis: Basis, observations: float) -> bool:
    layout = basis.layout
    return not layout.families or layout.width * max(observations, layout.width) < _MOST_WRITTEN_OUT


def _squares(whitening: Floats, points: Floats) -> Floats:
    whitened = combine(whitening, points)
    return np.einsum("ij,ij->j", whitened, whitened)  # type: ignore[no-any-return]


def _upright(whitening: Floats) -> Floats | None:
    """An ellipsoid inside this one, along the columns' own axes, if it is nearly as large."""
    lengths = row_lengths(whitening.T)
    stretch = np.linalg.norm(whitening / lengths, 2)
    is_safe = lengths.min() > 1e-100 and lengths.max() < 1e100
    return np.square(lengths * stretch) if is_safe and stretch < _MOST_STRETCH else None


def _scales(condensed: Floats) -> Floats:
    """Each column's length. Any value that turns up in a column of zeros is then far outside."""
    return np.maximum(row_lengths(condensed), 1e-150)[:, None]


def _with_inverse(axes: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The ellipsoid's principal axes, widened where it is flat, and their inverse."""
    directions, widths = _principal(axes / scales)
    widths = np.maximum(widths, _THINNEST * widths[0])
    return scales * directions * widths, (directions / widths / scales).T


def _covering(first: Floats, second: Floats, scales: Floats) -> Floats:
    """An ellipsoid about both: where the first is a ball, the longer of each pair of axes."""
    first, whitening = _with_inverse(first, scales)
    directions, widths = _principal(whitening @ second)
    return first @ directions * np.maximum(widths, 1)


def _principal(axes: Floats) -> tuple[Floats, Floats]:
    directions, widths, _ = np.linalg.svd(axes)
    return directions, np.pad(widths, (0, len(axes) - len(widths)))

"""What a single pass can keep of its outermost rows, so as to know their leverage at the end.

Leverage depends on rows that are yet to come. So the few rows that have the most so far are kept,
with an ellipsoid about all the others. At the end, one of the kept rows usually has more than any
point of the ellipsoid, and the result is exact. If not, it is an upper bound.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.linalg import condensing
from linreg.linalg.blocks import combine
from linreg.linalg.solver import row_lengths
from linreg.model.leverage import squared_lengths

_MOST_KEPT, _FEWEST_KEPT = 4000, 1000
# An ellipsoid's least width, in columns of length 1. Thinner ones could not be inverted.
_THINNEST = 1e-8
# Rounding in float32 stays far inside the margin of a screen, up to this condition number.
_MARGIN, _WELL_CONDITIONED = 1.02, 1000
# Beyond this many numbers, a large factor's columns are not written out, and no rows are kept.
_MOST_WRITTEN_OUT = 1_000_000


class OuterRows(NamedTuple):
    """Each row so far is a column of ``points`` (p, k), or is ``axes @ u`` with ``|u| <= 1``."""

    points: Floats
    axes: Floats
    inverse: Floats | None = None
    """Of ``axes``, where it is at hand."""
    screen: Floats | None = None
    """The ``inverse`` in a run's terms, as a quick test that only rows inside can pass."""

    def restated(self, weights: Floats) -> "OuterRows":
        """In other columns, each of which is a row of ``weights`` on the present ones."""
        return OuterRows(weights @ self.points, weights @ self.axes)

    def greatest_length(self) -> float:
        """No row is longer."""
        longest_axis = np.linalg.svd(self.axes, compute_uv=False).max(initial=0)
        return float(row_lengths(self.points.T).max(initial=longest_axis))

    def joined(self, other: "OuterRows", run: condensing.Run) -> "OuterRows":
        """The outermost of both sets of rows, which the run has."""
        axes = self.axes if self.axes.any() else other.axes
        if self.axes.any() and other.axes.any():
            axes = _covering(self.axes, other.axes, _scales(run))
        both = OuterRows(np.hstack([self.points, other.points]), axes)
        return both._thinned(run) if both.points.shape[1] > _MOST_KEPT else both

    def are_inside(self, points: Floats, dither: float) -> Mask | bool:
        """True for most points (p, m) of the ellipsoid, given as a `condensing.Watcher` is."""
        if self.screen is None:
            return False
        # A number too large for float32 gives inf or NaN, and so does not pass.
        return _squares(self.screen, points.astype(self.screen.dtype, copy=False)) <= dither**2

    def with_rows(
        self, basis: Basis, rows: Rows, run: condensing.Run, one_in: int = 1
    ) -> "OuterRows | None":
        """With these rows too, which the run has. None if writing them out would cost too much.

        If they are a sample of ``one_in`` so many, as much fewer are left outside the ellipsoid.
        """
        width = basis.layout.width
        if basis.layout.families and width * max(run.observations, width) >= _MOST_WRITTEN_OUT:
            return None
        outer, start = self, 0
        while start < rows.length:
            # Few at first: without an ellipsoid, or with one that they outgrow, all are copied.
            stop = min(start + max(2 * _MOST_KEPT, min(8 * start, 10**7 // width)), rows.length)
            points, start = basis.block(rows, slice(start, stop), response=False)[:-1], stop
            if outer.inverse is not None:
                points = points.compress(~(_squares(outer.inverse, points) <= 1), axis=1)
            outer = outer._replace(points=np.hstack([outer.points, points]))
            if outer.points.shape[1] > _MOST_KEPT:
                outer = outer._thinned(run, _FEWEST_KEPT // one_in)
        if outer.screen is None and outer.inverse is not None:
            outer = outer._replace(screen=_screen(outer.inverse, run))
        return outer

    def _thinned(self, run: condensing.Run, count: int = _FEWEST_KEPT) -> "OuterRows":
        """With the ellipsoid grown over all but the ``count`` points of most leverage."""
        scales = _scales(run)
        shape, inverse = _with_inverse(run.shape[:-1, :-1], scales)
        leverages = _squares(inverse, self.points)
        limit = np.partition(leverages, -count)[-count]
        # The margin lets in the repeats of a row that lies on the surface.
        axes = _covering(shape * math.sqrt(limit * (1 + 1e-7)), self.axes, scales)
        return OuterRows(self.points[:, leverages > limit], *_with_inverse(axes, scales))


def _screen(inverse: Floats, run: condensing.Run) -> Floats:
    to_ball: Floats = _MARGIN * inverse / run.scales[:-1] @ run.triangle[:-1, :-1].T
    most, least = np.linalg.svd(to_ball / row_lengths(to_ball.T), compute_uv=False)[[0, -1]]
    return to_ball.astype(np.float32 if most < _WELL_CONDITIONED * least else np.float64)


def _squares(inverse: Floats, points: Floats) -> Floats:
    in_ball = combine(inverse, points)
    return squared_lengths(in_ball)


def _scales(run: condensing.Run) -> Floats:
    """Each column's length. Any value that turns up in a column of zeros is then far outside."""
    return np.maximum(row_lengths(run.shape[:-1]), 1e-150)[:, None]


def _with_inverse(axes: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The ellipsoid's principal axes, widened where it is flat, and their inverse."""
    directions, widths = _principal(axes / scales)
    widths = np.maximum(widths, _THINNEST * widths[0])
    return scales * directions * widths, (directions / widths / scales).T


def _covering(first: Floats, second: Floats, scales: Floats) -> Floats:
    """An ellipsoid about both: where the first is a ball, the longer of each pair of axes."""
    first, inverse = _with_inverse(first, scales)
    directions, widths = _principal(inverse @ second)
    return first @ directions * np.maximum(widths, 1)


def _principal(axes: Floats) -> tuple[Floats, Floats]:
    directions, widths, _ = np.linalg.svd(axes)
    return directions, np.pad(widths, (0, len(axes) - len(widths)))

"""Running sums that give the inner products of any break's columns without a pass over rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.estimators.segmented.sample import SortedFit


class RunningSums(NamedTuple):
    """For each site, sums over the rows where a break's columns are not zero.

    The step is 1 on those rows, and the hinge is the distance from the anchor.
    """

    anchors: Floats
    sides: Floats
    """1 where the rows lie to the right, and -1 where the site is mirrored."""
    steps: Floats
    """The step's products with itself, the residuals, then each column of the basis."""
    hinges: Floats
    """The hinge's products with the step, the residuals, then each column of the basis."""
    squares: Floats
    """The hinge's product with itself."""

    def at(self, sites: Integers | slice | int) -> "RunningSums":
        """The sums of some of the sites."""
        return RunningSums(*(field[..., sites] for field in self))

    def moved(self, places: Floats) -> "RunningSums":
        """The sums for hinges at other ``places``, each within its site's gap."""
        shift = np.abs(places - self.anchors)
        hinges = self.hinges + shift * self.steps
        squares = self.squares + shift * (self.hinges[0] + hinges[0])
        return RunningSums(places, self.sides, self.steps, hinges, squares)

    def accumulate(self) -> "RunningSums":
        """Turn what each site adds into the sums from each end inwards, in place.

        Moving the anchor a gap at a time makes each moment a sum of positive terms. Expanding
        ``(x - t)**2`` about one origin would lose the short segments.
        """
        split = np.count_nonzero(self.sides < 0)
        for half in (self.at(np.s_[:split]), self.at(np.s_[split:]).at(np.s_[::-1])):
            anchors, _, steps, hinges, squares = half
            gaps = np.abs(anchors[1:] - anchors[:-1])
            moves = gaps * steps.cumsum(axis=1, out=steps)[:, :-1]
            hinges[:, 1:] += moves
            squares[1:] += gaps * (2 * hinges.cumsum(axis=1, out=hinges)[0, :-1] + moves[0])
            squares.cumsum(out=squares)
        return self


def _empty_sums(fit: SortedFit, sites: Integers, height: int) -> RunningSums:
    """Zeros for ``height`` columns at sorted sites, anchored at the nearest value they include."""
    is_right, shape = sites >= fit.mirrored, (height, len(sites))
    anchors, sides = fit.axis.values[sites + is_right], 2.0 * is_right - 1
    return RunningSums(anchors, sides, np.zeros(shape), np.zeros(shape), np.zeros(len(sites)))


def _add_by_site(fit: SortedFit, terms: Floats, first: int, sums: Floats) -> None:
    """Add the ``terms`` of rows to the ``sums`` of the sites from ``first``, each at its anchor."""
    totals, split = fit.axis.totals(terms, first), max(fit.mirrored - first, 0)
    sums[:split] += totals[:-1][:split]
    sums[split:] += totals[1:][split:]


def running_sums(fit: SortedFit, size: int) -> Iterator[tuple[slice, RunningSums]]:
    """Runs of ``size`` sites from the ends inwards, with their sums but for a factor's codes."""
    axis, columns = fit.axis, (fit.roots, fit.residuals, *fit.basis.rest)
    count, middle = len(axis.values) - 1, fit.mirrored // size * size
    edges: dict[int, RunningSums] = {}
    for first in sorted(range(0, count, size), key=lambda first: -abs(first - middle)):
        stop = min(first + size, count)
        sums = _empty_sums(fit, np.arange(first, stop), len(columns))
        rows = slice(axis.starts[first], axis.starts[stop + 1])
        for steps, column in zip(sums.steps, columns, strict=True):
            _add_by_site(fit, column[rows] * fit.roots[rows], first, steps)
        for end, outer, side in ((0, first - 1, -1), (-1, stop, 1)):
            if outer in edges and sums.sides[end] == side:  # it goes on from that run
                reached = edges[outer].moved(sums.anchors[end])
                for own, more in zip(sums[2:], reached[2:], strict=True):
                    own[..., end] += more
        ends = sums.accumulate().at(np.array([0, -1]))
        edges[first], edges[stop - 1] = ends.at(0), ends.at(1)
        yield slice(first, stop), sums


def sums_by_level(fit: SortedFit, sites: Integers) -> RunningSums:
    """At a few sorted sites, the products of the step and the hinge with each level's column."""
    sums, terms = _empty_sums(fit, sites, fit.basis.levels), fit.basis.own * fit.roots
    # The sites cut the rows into stretches. No sum reaches the one between the two sides.
    lengths = np.diff(fit.axis.starts[sites + 1], prepend=0, append=len(fit.x))
    middle = sites.searchsorted(fit.mirrored)
    stretches = np.insert(np.arange(len(sites)), middle, -1).repeat(lengths)
    terms[stretches < 0] = 0
    cells = fit.basis.codes * len(sites) + stretches.clip(0)
    np.add.at(sums.steps.ravel(), cells, terms)
    np.add.at(sums.hinges.ravel(), cells, terms * np.abs(fit.x - sums.anchors[stretches]))
    return sums.accumulate()


def level_part(fit: SortedFit) -> RunningSums:
    """At every site, the products of what the levels fit of the step and of the hinge.

    They are sums over the levels of S², SH and H², where S and H are the `sums_by_level`. A row
    adds u to the S of one level, and so u(2S + u) to the first and uH to the second.
    """
    places, split = np.arange(len(fit.x)), fit.axis.starts[fit.mirrored]
    inwards = np.append(places[:split], places[split:][::-1])
    rows = pd.DataFrame({"x": fit.x[inwards], "u": (fit.basis.own * fit.roots)[inwards]})
    groups = 2 * fit.basis.codes[inwards] + (places < split)
    steps = rows.u.groupby(groups).cumsum().groupby(groups).shift(fill_value=0)
    hinges = (steps * rows.x.groupby(groups).diff().fillna(0).abs()).groupby(groups).cumsum()
    sums = _empty_sums(fit, places[: len(fit.axis.values) - 1], 1)
    for field, terms in ((sums.steps, 2 * steps + rows.u), (sums.hinges, hinges)):
        _add_by_site(fit, (rows.u * terms).to_numpy()[inwards], 0, field[0])
    return sums.accumulate()

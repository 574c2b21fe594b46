"""Running sums that give the inner products of any break's columns without a pass over rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.estimators.segmented.sample import SortedFit

_CELLS_AT_ONCE, _FEWEST_SITES = 60_000, 1000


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

    def at(self, sites: Integers | slice) -> "RunningSums":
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


def running_sums(fit: SortedFit) -> Iterator[tuple[slice, RunningSums]]:
    """Runs of sites from each end inwards, with their sums. A factor's codes are left out."""
    axis, columns = fit.axis, (fit.roots, fit.residuals, *fit.basis.rest)
    size = max(_CELLS_AT_ONCE // len(columns), _FEWEST_SITES)
    for is_right, (low, high) in enumerate(
        [(0, fit.mirrored), (fit.mirrored, len(axis.values) - 1)]
    ):
        outer, inner = (np.s_[-1:], np.s_[:1]) if is_right else (np.s_[:1], np.s_[-1:])
        reached = None
        for first in sorted(range(low, high, size), reverse=bool(is_right)):
            stop = min(first + size, high)
            sums = _empty_sums(fit, np.arange(first, stop), len(columns))
            rows = slice(axis.starts[first + is_right], axis.starts[stop + is_right])
            for steps, column in zip(sums.steps, columns, strict=True):
                steps[:] = axis.totals(column[rows] * fit.roots[rows], first + is_right)
            if reached:
                carried = reached.moved(sums.anchors[outer])
                for field, more in zip(sums[2:], carried[2:], strict=True):
                    field[..., outer] += more
            reached = sums.accumulate().at(inner)
            yield slice(first, stop), sums


def level_sums(fit: SortedFit, sites: Integers) -> RunningSums:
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

    They are sums over the levels of S², SH and H², where S and H are the `level_sums`. A row adds
    u to the S of one level, and so u(2S + u) to the first and uH to the second.
    """
    axis, places = fit.axis, np.arange(len(fit.x))
    split = axis.starts[fit.mirrored]
    inwards = np.append(places[:split], places[split:][::-1])
    rows = pd.DataFrame({"x": fit.x[inwards], "u": (fit.basis.own * fit.roots)[inwards]})
    groups = 2 * fit.basis.codes[inwards] + (places < split)
    steps = rows.u.groupby(groups).cumsum().groupby(groups).shift(fill_value=0)
    hinges = (steps * rows.x.groupby(groups).diff().fillna(0).abs()).groupby(groups).cumsum()
    sums = _empty_sums(fit, places[: len(axis.values) - 1], 1)
    for field, terms in ((sums.steps, 2 * steps + rows.u), (sums.hinges, hinges)):
        field[0] = np.delete(axis.totals((rows.u * terms).to_numpy()[inwards]), fit.mirrored)
    return sums.accumulate()

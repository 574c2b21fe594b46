"""Running sums that give the inner products of any break's columns without a pass over rows."""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.estimators.segmented.sample import SortedFit

# Sums cannot tell a column from the base's span if it keeps less than this of its squared length.
UNRESOLVED_BELOW = 1e-12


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


def running_sums(fit: SortedFit) -> RunningSums:
    """Sums from each end inwards, anchored at the nearest value that they include.

    Moving the anchor a gap at a time makes each moment a sum of positive terms. Expanding
    ``(x - t)**2`` about one origin would lose the short segments.
    """
    values, split = fit.axis.values, fit.mirrored
    rows = np.vstack([fit.roots, fit.residuals, fit.basis])
    rows *= fit.roots
    totals = fit.axis.totals(rows)
    shape = len(totals), len(values) - 1
    sums = RunningSums(
        np.delete(values, split),
        np.ones(shape[1]),
        np.empty(shape),
        np.zeros(shape),
        np.zeros(shape[1]),
    )
    sums.sides[:split] = -1
    halves = (
        (sums.at(slice(split)), totals[:, :split]),
        (sums.at(slice(split, None)).at(slice(None, None, -1)), totals[:, :split:-1]),
    )
    for half, terms in halves:
        np.cumsum(terms, axis=1, out=half.steps)
        if fit.kind != "jump":
            gaps = np.abs(np.diff(half.anchors))
            np.multiply(half.steps[:, :-1], gaps, out=terms[:, 1:])
            np.cumsum(terms[:, 1:], axis=1, out=half.hinges[:, 1:])
            gaps *= half.hinges[0, :-1] + half.hinges[0, 1:]
            np.cumsum(gaps, out=half.squares[1:])
    return sums

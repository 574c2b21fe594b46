"""Fits with given breaks from the rows themselves, which keep the digits that sums cancel."""

import itertools

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.estimators.segmented.sample import SPANNED_BELOW, SortedFit, leftover, squared_length
from linreg.linalg.blocks import cross


def _step(fit: SortedFit, place: float) -> Floats:
    """The column of a jump, which is minus the derivative of `_hinge` in its place."""
    if place < fit.axis.values[fit.mirrored]:
        return -fit.roots * (fit.x <= place)
    return fit.roots * (fit.x > place)


def _hinge(fit: SortedFit, place: float) -> Floats:
    return _step(fit, place) * (fit.x - place)


def _ramp(fit: SortedFit, low: float, high: float) -> Floats:
    """The difference of two hinges, which is level outside them."""
    origin = high if high < fit.axis.values[fit.mirrored] else low
    ramp: Floats = fit.x.clip(low, high) - origin
    return fit.roots * ramp


def extend(fit: SortedFit, columns: list[Floats]) -> tuple[SortedFit, Mask]:
    """The fit with more columns, and which of them added to its span."""
    size = len(fit.basis)
    basis = np.empty((size + len(columns), len(fit.x)))
    basis[:size] = fit.basis
    is_new = np.zeros(len(columns), bool)
    for j, column in enumerate(columns):
        # A second pass removes what the first one's rounding left along the basis.
        rest = leftover(leftover(column, basis[:size]), basis[:size])
        squared = squared_length(rest)
        if squared > SPANNED_BELOW * squared_length(column):
            basis[size] = rest / np.sqrt(squared)
            is_new[j] = True
            size += 1
    basis = basis[:size]
    return fit._replace(basis=basis, residuals=leftover(fit.residuals, basis)), is_new


def with_breaks(fit: SortedFit, breaks: Floats) -> tuple[SortedFit, bool]:
    """The fit with these breaks in its base, and whether all their columns added to it."""
    if not len(breaks):
        return fit, True
    columns = [_step(fit, place) for place in breaks if fit.kind != "hinge"]
    if fit.kind != "jump":
        # One hinge and the ramps between the breaks span what all the hinges do, and a far row
        # cannot make the ramps look alike.
        ordered = np.sort(breaks)
        columns += [_ramp(fit, *ends) for ends in itertools.pairwise(ordered)]
        columns.append(_hinge(fit, ordered[-1]))
    extended, is_new = extend(fit, columns)
    return extended, bool(is_new.all())


def rss_at(fit: SortedFit, breaks: Floats) -> float:
    """The RSS with these breaks, or infinity if one of their columns is redundant."""
    extended, is_identified = with_breaks(fit, breaks)
    return extended.rss if is_identified else np.inf


def settle(fit: SortedFit, breaks: Floats) -> Floats:
    """The best hinges in the same gaps, with those on a value held there.

    Within a gap a hinge is linear in its place, so one Gauss-Newton step is exact.
    """
    values, sites = fit.axis.values, fit.axis.sites(breaks)
    free = np.flatnonzero(breaks != values[sites])
    if not len(free):
        return breaks
    columns = [_hinge(fit, place) for place in breaks] + [_step(fit, t) for t in breaks[free]]
    extended, is_new = extend(fit, columns)
    if not is_new.all():
        return breaks
    products = cross(extended.basis[len(fit.basis) :], np.array([*columns, fit.residuals]))
    slopes = np.linalg.solve(np.triu(products[:, :-1]), products[:, -1])
    if not slopes[free].all():
        return breaks
    settled = breaks.copy()
    settled[free] -= slopes[len(breaks) :] / slopes[free]
    return np.clip(settled, values[sites], values[sites + 1])

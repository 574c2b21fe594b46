"""Fits with given breaks from the rows themselves, which keep the digits that sums cancel."""

import itertools
from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.segmented.sample import SortedFit, squared_length
from linreg.linalg.points import Points

# A column is in a span if this share of its squared length is all that a projection leaves.
_SPANNED_BELOW = 1e-20
_ROWS_AT_ONCE = 25_000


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


def _columns(fit: SortedFit, breaks: Floats) -> list[Floats]:
    """Columns that span what these sorted breaks add to the model."""
    steps = [_step(fit, place) for place in breaks if fit.kind != "hinge"]
    if fit.kind == "jump":
        return steps
    # One hinge and the ramps between the breaks span what all the hinges do, and a far row
    # cannot make the ramps look alike.
    ramps = [_ramp(fit, *ends) for ends in itertools.pairwise(breaks)]
    return steps + ramps + [_hinge(fit, breaks[-1])]


def _leftover(column: Floats, basis: Points) -> Floats:
    return column - basis.along(basis.total(column))


def extend(fit: SortedFit, columns: list[Floats]) -> SortedFit:
    """The fit with those of the columns that add to its span."""
    basis = fit.basis
    for column in columns:
        # A second pass removes what the first one's rounding left along the basis.
        rest = _leftover(_leftover(column, basis), basis)
        if (squared := squared_length(rest)) > _SPANNED_BELOW * squared_length(column):
            basis = basis._replace(rest=np.vstack([basis.rest, rest / np.sqrt(squared)]))
    return fit._replace(basis=basis, residuals=_leftover(fit.residuals, basis))


def with_fixed(fit: SortedFit, breaks: Floats) -> SortedFit:
    """The fit with these sorted breaks in its base."""
    return extend(fit, _columns(fit, breaks)) if len(breaks) else fit


def _triangle(fit: SortedFit, columns: Callable[[SortedFit], list[Floats]]) -> Floats | None:
    """R of the QR of what the fit leaves of k columns and its residuals, (k + 1, k + 1).

    It is None if a column is redundant. ``columns`` gives them for a part of the rows at a time.
    """
    parts = [fit.part(slice(i, i + _ROWS_AT_ONCE)) for i in range(0, len(fit.x), _ROWS_AT_ONCE)]
    effects = np.sum([[*map(p.basis.total, [*columns(p), p.residuals])] for p in parts], axis=0)
    upper = np.zeros((len(effects), len(effects)))
    for part in parts:
        left = np.hstack([upper.T, [*columns(part), part.residuals]])
        for column, effect in zip(left[:, len(upper) :], effects, strict=True):
            column -= part.basis.along(effect)
        upper[:] = np.linalg.qr(left.T, mode="r")
    lengths = np.square(effects).sum(axis=1) + np.square(upper).sum(axis=0)
    return upper if (upper.diagonal() ** 2 > _SPANNED_BELOW * lengths)[:-1].all() else None


def mirror(fit: SortedFit) -> SortedFit:
    """The fit with the breaks on the left of its centre mirrored, if its base allows that."""
    if fit.kind == "jump":
        running = np.cumsum(fit.roots**2)
        centre = fit.x[running.searchsorted(running[-1] / 2)]
    else:
        moment = np.einsum("i,i,i", fit.roots, fit.roots, fit.x - fit.x[0])
        centre = fit.x[0] + moment / squared_length(fit.roots)
    lines = [lambda part: [part.roots], lambda part: [part.roots * (part.x - centre)]]
    needed = lines[:1] if fit.kind == "jump" else lines
    if not fit.is_plain and any(_triangle(fit, line) is not None for line in needed):
        return fit
    return fit._replace(mirrored=int(fit.axis.values[:-1].searchsorted(centre)))


def rss_at(fit: SortedFit, breaks: Floats) -> float:
    """The RSS with these sorted breaks, or infinity if one of their columns is redundant."""
    upper = _triangle(fit, lambda part: _columns(part, breaks))
    return np.inf if upper is None else float(upper[-1, -1] ** 2)


def settle(fit: SortedFit, breaks: Floats) -> Floats:
    """The best hinges in the same gaps, with those on a value held there.

    Within a gap a hinge is linear in its place, so one Gauss-Newton step is exact.
    """
    values, sites = fit.axis.values, fit.axis.sites(breaks)
    free = np.flatnonzero(breaks != values[sites])

    def columns(part: SortedFit) -> list[Floats]:
        return [_hinge(part, t) for t in breaks] + [_step(part, t) for t in breaks[free]]

    if not len(free) or (upper := _triangle(fit, columns)) is None:
        return breaks
    slopes = np.linalg.solve(upper[:-1, :-1], upper[:-1, -1])
    if not slopes[free].all():
        return breaks
    settled = breaks.copy()
    settled[free] -= slopes[len(breaks) :] / slopes[free]
    return np.clip(settled, values[sites], values[sites + 1])

"""The exact best place for one break (Hudson, 1966).

With the base partialled out, a column h lowers the RSS by ``(h'r)**2 / h'h``. Within a gap a hinge
is ``h + d * step``, so that gain has one maximum in d, where the unconstrained lines meet. The best
hinge is therefore at such a meeting point or on a value of x.
"""

from collections.abc import Iterator

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.segmented.direct import rss_at, settle, with_fixed
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.spacing import Spacing
from linreg.estimators.segmented.sums import RunningSums, level_part, running_sums

# Sums cannot tell a column from the base's span if it keeps less than this of its squared length.
_UNRESOLVED_BELOW = 1e-12
# The relative rounding of a running sum, with room to spare.
_ROUNDING = 1e-14
# Candidates are told apart until the RSS is within this share of the least. Nearer ones tie.
RSS_TOLERANCE = 1e-11
_MOST_RECHECKS = 8
# An RSS below this share of the base's is known to the sums with too few digits.
_NEARLY_PERFECT = 1e-4
_SITES_AT_ONCE = 8000


def _scan(fit: SortedFit) -> Iterator[tuple[slice, RunningSums, RunningSums]]:
    """Runs of sites with the sums of their whole columns, and of what the base leaves of them."""
    levels = level_part(fit) if fit.basis.levels else None
    for sites, (anchors, sides, steps, hinges, squares) in running_sums(fit, _SITES_AT_ONCE):
        net = RunningSums(anchors, sides, steps[:2].copy(), hinges[:2].copy(), squares.copy())
        net.steps[0] -= np.einsum("ij,ij->j", steps[2:], steps[2:])
        net.hinges[0] -= np.einsum("ij,ij->j", steps[2:], hinges[2:])
        net.squares[:] -= np.einsum("ij,ij->j", hinges[2:], hinges[2:])
        if levels:
            net.steps[0] -= levels.steps[0, sites]
            net.hinges[0] -= levels.hinges[0, sites]
            net.squares[:] -= levels.squares[sites]
        yield sites, RunningSums(anchors, sides, steps[:1], hinges[:1], squares), net


def _gain(product: Floats, left: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """The fall in RSS from a column that keeps ``left`` of its squared length, and its error."""
    gain = product * product / left
    error = _ROUNDING * gain * whole / left
    unresolved = ~(left > _UNRESOLVED_BELOW * whole)
    gain[unresolved], error[unresolved] = -np.inf, 0
    return gain, error


def _gains(
    fit: SortedFit, whole: RunningSums, net: RunningSums, places: Floats
) -> tuple[Floats, Floats]:
    """The `_gain` of a break at each of the ``places``, one to a site."""
    if fit.kind == "hinge":
        net = net.moved(places)
        return _gain(net.hinges[1], net.squares, whole.moved(places).squares)
    gain, error = _gain(net.steps[1], net.steps[0], whole.steps[0])
    if fit.kind == "jump":
        return gain, error
    along = net.hinges[0] / net.steps[0]
    product, left = net.hinges[1] - along * net.steps[1], net.squares - along * net.hinges[0]
    more, its_error = _gain(product, left, whole.squares)
    return gain + more, error + its_error


def _meeting_points(whole: RunningSums, net: RunningSums) -> Floats:
    """NaN where the step adds nothing to the hinge, so that the RSS is level across the gap."""
    step_left, shared, hinge_left = net.steps[0], net.hinges[0], net.squares
    jump = hinge_left * net.steps[1] - shared * net.hinges[1]
    slope = step_left * net.hinges[1] - shared * net.steps[1]
    rounding = _ROUNDING * (whole.squares * np.abs(step_left) + whole.steps[0] * np.abs(hinge_left))
    slope[hinge_left * step_left - shared * shared <= rounding] = np.nan
    return net.anchors - net.sides * jump / slope  # type: ignore[no-any-return]


def jump_rss(fit: SortedFit) -> Floats:
    """The RSS with a jump in each gap, or infinity if the base spans it."""
    rss = np.full(len(fit.axis.values) - 1, fit.rss)
    with np.errstate(all="ignore"):
        for sites, whole, net in _scan(fit):
            rss[sites] -= _gains(fit, whole, net, net.anchors)[0]
    return rss


def _shortlist(before: float, places: Floats, gains: Floats, errors: Floats) -> Floats:
    """The candidates that rounding leaves in doubt, best first, as rows of the same three.

    Of too many, the best stay, and the first, which would win a tie.
    """
    least = np.max(gains - errors, initial=0.0)
    close = np.flatnonzero(gains + errors >= least - RSS_TOLERANCE * abs(before - least))
    close = close[np.argsort(-gains[close], kind="stable")]
    if len(rest := close[_MOST_RECHECKS:]):
        close = np.append(close[:_MOST_RECHECKS], rest[places[rest].argmin()])
    return np.array([places[close], gains[close], errors[close]])


def _settle_tie(fit: SortedFit, places: Floats, rss: Floats) -> float:
    """The first of the best places, and one within a gap before any on a value.

    A minimum within a gap is a true one, which dense values beside it only approach. The first
    place of a level stretch has that stretch to its right, where the fit looks for the break's
    standard error, and so finds that there is none.
    """
    tied = places[rss <= rss.min() * (1 + RSS_TOLERANCE)]
    within = tied[tied != fit.axis.values[fit.axis.sites(tied)]]
    return float((within if len(within) else tied).min())


def best_addition(base: SortedFit, spacing: Spacing, fixed: Floats) -> float | None:
    """The best place for one more break, given the ``fixed`` ones; None if none can be used."""
    fit = with_fixed(base, fixed)
    before, found = fit.rss, []
    for sites, whole, net in _scan(fit):
        lefts, rights = fit.axis.values[sites], fit.axis.values[1:][sites]
        gains, errors = _gains(fit, whole, net, lefts)
        gains[~spacing.allows(fixed, lefts)] = -np.inf
        found.append(_shortlist(before, lefts, gains, errors))
        if fit.kind == "hinge":
            meetings = _meeting_points(whole, net)
            inside = np.flatnonzero((lefts < meetings) & (meetings < rights))
            inside = inside[spacing.allows(fixed, meetings[inside])]
            gains, errors = _gains(fit, whole.at(inside), net.at(inside), meetings[inside])
            found.append(np.array([meetings[inside], gains, errors]))
    places, gains, errors = _shortlist(before, *np.hstack(found))
    if not len(places):
        return None
    rss = before - gains[0]
    if rss > _NEARLY_PERFECT * before and (len(places) == 1 or errors.max() < RSS_TOLERANCE * rss):
        return _settle_tie(fit, places, before - gains)
    trials = np.array([settle(fit, place) for place in places[:, None]])
    checked = np.array([rss_at(fit, trial) for trial in trials])
    return _settle_tie(fit, trials[:, 0], checked) if checked.min() < np.inf else None

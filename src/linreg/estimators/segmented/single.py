"""The exact best place for one break (Hudson, 1966).

With the base partialled out, a column h lowers the RSS by ``(h'r)**2 / h'h``. Within a gap a hinge
is ``h + d * step``, so that gain has one maximum in d, where the unconstrained lines meet. The best
hinge is therefore at such a meeting point or on a value of x.
"""

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.segmented.direct import rss_at, settle, with_breaks
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.spacing import Spacing
from linreg.estimators.segmented.sums import UNRESOLVED_BELOW, RunningSums, running_sums
from linreg.linalg.blocks import map_blocks

# The relative rounding of a running sum, with room to spare.
_ROUNDING = 1e-14
# Candidates are told apart until the RSS is within this share of the least. Nearer ones tie.
RSS_TOLERANCE = 1e-11
_MOST_RECHECKS = 8
# An RSS below this share of the base's is known to the sums with too few digits.
_NEARLY_PERFECT = 1e-4
# The arrays alive at once for each site, by which the blocks are sized to stay cached.
_TEMPORARIES = 24


def _inner(a: Floats, b: Floats) -> Floats:
    """The base's part of the product of two columns."""
    return np.einsum("ij,ij->j", a[2:], b[2:])  # type: ignore[no-any-return]


def _gain(product: Floats, left: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """The fall in RSS from a column that keeps ``left`` of its squared length, and its error."""
    gain = product * product / left
    error = _ROUNDING * gain * whole / left
    unresolved = ~(left > UNRESOLVED_BELOW * whole)
    gain[unresolved], error[unresolved] = -np.inf, 0
    return gain, error


def _hinge_gains(sums: RunningSums) -> tuple[Floats, Floats]:
    return _gain(sums.hinges[1], sums.squares - _inner(sums.hinges, sums.hinges), sums.squares)


def _jump_gains(sums: RunningSums, has_hinge: bool) -> tuple[Floats, Floats]:
    steps, hinges = sums.steps, sums.hinges
    step_left = steps[0] - _inner(steps, steps)
    gain, error = _gain(steps[1], step_left, steps[0])
    if not has_hinge:
        return gain, error
    shared = hinges[0] - _inner(steps, hinges)
    along = shared / step_left
    hinge_left = sums.squares - _inner(hinges, hinges) - along * shared
    more, its_error = _gain(hinges[1] - along * steps[1], hinge_left, sums.squares)
    return gain + more, error + its_error


def _meeting_points(sums: RunningSums) -> Floats:
    """NaN where the step adds nothing to the hinge, so that the RSS is level across the gap."""
    steps, hinges = sums.steps, sums.hinges
    shared = hinges[0] - _inner(steps, hinges)
    hinge_left, step_left = sums.squares - _inner(hinges, hinges), steps[0] - _inner(steps, steps)
    jump = hinge_left * steps[1] - shared * hinges[1]
    slope = step_left * hinges[1] - shared * steps[1]
    rounding = _ROUNDING * (sums.squares * np.abs(step_left) + steps[0] * np.abs(hinge_left))
    slope[hinge_left * step_left - shared * shared <= rounding] = np.nan
    return sums.anchors - sums.sides * jump / slope  # type: ignore[no-any-return]


def jump_gains(fit: SortedFit) -> Floats:
    """The fall in RSS from a jump in each gap, or minus infinity if the base spans it."""
    with np.errstate(all="ignore"):
        return _jump_gains(running_sums(fit), fit.kind == "both")[0]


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
    fit = with_breaks(base, fixed)[0]
    sums, before = running_sums(fit), fit.rss
    on_value, past_value = spacing.openings(fixed)
    lefts, rights = fit.axis.values[:-1], fit.axis.values[1:]

    def scan(block: slice) -> Floats:
        part, places = sums.at(block), lefts[block]
        if fit.kind == "hinge":
            gains, errors = _hinge_gains(part.moved(places))
        else:
            gains, errors = _jump_gains(part, fit.kind == "both")
        gains[~on_value[block]] = -np.inf
        found = _shortlist(before, places, gains, errors)
        if fit.kind != "hinge":
            return found
        meetings = _meeting_points(part)
        inside = np.flatnonzero(
            past_value[block] & (places < meetings) & (meetings < rights[block])
        )
        meetings = meetings[inside]
        between = _shortlist(before, meetings, *_hinge_gains(part.at(inside).moved(meetings)))
        return np.hstack([found, between])

    with np.errstate(all="ignore"):
        found = np.hstack(list(map_blocks(scan, len(lefts), _TEMPORARIES)))
    places, gains, errors = _shortlist(before, *found)
    if not len(places):
        return None
    rss = before - gains[0]
    if rss > _NEARLY_PERFECT * before and (len(places) == 1 or errors.max() < RSS_TOLERANCE * rss):
        return _settle_tie(fit, places, before - gains)
    trials = np.array([settle(fit, place) for place in places[:, None]])
    checked = np.array([rss_at(fit, trial) for trial in trials])
    return _settle_tie(fit, trials[:, 0], checked) if checked.min() < np.inf else None

"""The least-squares places of breaks in a regression, without starting values."""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, counted
from linreg.estimators.segmented.direct import extend, rss_at, with_breaks
from linreg.estimators.segmented.partition import best_partition
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.several import finish, search_several
from linreg.estimators.segmented.single import best_addition, jump_gains
from linreg.estimators.segmented.spacing import Spacing

# A far row keeps the pull of one this many times the length of the near rows' x away.
_REACH = 300


def _require_room(fit: SortedFit, spacing: Spacing, count: int, min_size: int) -> None:
    room, distinct = spacing.capacity(count), len(fit.axis.values)
    if room == count:
        return
    needed = count + 2 if fit.kind == "hinge" else (count + 1) * spacing.distinct
    if distinct < needed:
        raise DataError(
            f"Too few distinct x values for {counted(count, 'break')}: that takes {needed:,}, "
            f"and the data have {distinct:,}."
            + (f" Ask for at most {counted(room, 'break')}." if room else "")
        )
    raise DataError(
        f"Too few rows for {counted(count, 'break')} with {min_size:,} observations in every "
        f"segment: there is room for {counted(room, 'break')}. Lower min_size"
        + (", or ask for fewer breaks." if room else ".")
    )


def _views_of(fit: SortedFit) -> list[SortedFit]:
    """The fit, followed by a copy with its far rows weighted down if it has any.

    Every hinge that reaches a row whose x is very far from the rest is almost nothing but that
    row, so running sums, which square the columns, cannot tell one hinge from another. But the row
    only fixes the slope of its end of the line. It still does with a far smaller weight, at which
    the sums keep their digits. The copy is only a guide: its breaks are judged on the fit itself.
    """
    values = fit.axis.values
    middle = len(values) // 2
    # The half-width of the nearer of the two quarters beside the middle value.
    quarter = max(len(values) // 4, 1)
    quartiles = values.take([middle - quarter, middle + quarter], mode="clip")
    spread = np.abs(quartiles - values[middle]).min()
    reach = _REACH * math.sqrt(len(fit.x)) * spread
    if fit.kind == "jump" or not 0 < reach < np.abs(values[[0, -1]] - values[middle]).max():
        return [fit]
    shares = reach / np.maximum(np.abs(fit.x - values[middle]), reach)
    unfitted = fit._replace(
        roots=fit.roots * shares,
        residuals=fit.residuals * shares,
        basis=fit.basis[:0],
        mirrored=fit.mirrored and middle,
    )
    view = extend(unfitted, list(fit.basis * shares))[0]
    return [fit, view._replace(residuals=view.residuals / (math.sqrt(view.rss) or 1))]


def _best_single(views: list[SortedFit], spacing: Spacing) -> Floats | None:
    places = [best_addition(view, spacing, np.empty(0)) for view in views]
    sets = np.array([[place] for place in places if place is not None])
    if not len(sets):
        return None
    return sets[0] if len(views) == 1 else finish(views, spacing, sets)


def find_breaks(fit: SortedFit, count: int, min_size: int) -> Floats:
    """The sorted breaks with the least RSS. A jump is put at the middle of its gap.

    One break, and any number of jumps in a plain model, are the global optimum. Otherwise they
    are the best that `several` finds, and no single break can be moved to a better place.
    """
    spacing = Spacing(fit, min_size)
    _require_room(fit, spacing, count, min_size)
    if count == 1:
        breaks = _best_single(_views_of(fit), spacing)
    elif fit.is_plain and fit.kind != "hinge":
        breaks = best_partition(fit, spacing, count)
    else:
        breaks = search_several(_views_of(fit), spacing, count)
    if breaks is None:
        raise DataError(
            f"There is no place for {counted(count, 'break')} that the model's other terms do not "
            "already fit. Remove terms that depend on x, or use data with more distinct x values."
        )
    if fit.kind != "hinge":
        following = fit.axis.values[fit.axis.sites(breaks) + 1]
        middles = (breaks + following) / 2
        breaks = np.where(middles < following, middles, breaks)  # adjacent floats have no middle
    return np.asarray(np.ldexp(breaks, fit.axis.exponent), np.float64)


def jump_profile(
    base: SortedFit, breaks: Floats, which: int, min_size: int
) -> tuple[Floats, Floats, Floats]:
    """The ends of each gap that one jump may take between its fixed neighbours, and the RSS."""
    axis, spacing = base.axis, Spacing(base, min_size)
    sites = axis.sites(np.ldexp(breaks, -axis.exponent))
    places = axis.values[sites]
    fit = with_breaks(base, np.delete(places, which))[0]
    profile = fit.rss - jump_gains(fit)
    # The least RSS is the yardstick for the rest, and the one that cancels most.
    profile[sites[which]] = rss_at(fit, places[[which]])
    previous, _, following = np.concatenate([[-np.inf], places, [np.inf]])[which : which + 3]
    lefts, rights = axis.values[:-1], axis.values[1:]
    allowed = (lefts >= spacing.earliest(previous)) & (lefts <= spacing.latest(following))
    allowed &= np.isfinite(profile)
    lefts, rights = np.ldexp([lefts[allowed], rights[allowed]], axis.exponent)
    return lefts, rights, np.maximum(profile[allowed], 0)

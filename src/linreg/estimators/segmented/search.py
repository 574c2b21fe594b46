"""The least-squares places of breaks in a regression, without starting values."""

import itertools
import math

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, counted
from linreg.estimators.segmented.direct import extend, rss_at, settle, with_fixed
from linreg.estimators.segmented.partition import best_partition
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.several import LEAST_IMPROVEMENT, MOST_ROUNDS, finalists
from linreg.estimators.segmented.single import RSS_TOLERANCE, best_addition, jump_rss
from linreg.estimators.segmented.spacing import Spacing

# A far row keeps the pull of one this many times the length of the near rows' x away.
_REACH = 300


def _require_room(fit: SortedFit, spacing: Spacing, count: int) -> None:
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
        f"Too few rows for {counted(count, 'break')} with {spacing.min_size:,} observations in "
        f"every segment: there is room for {counted(room, 'break')}. Lower min_size"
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
    basis = fit.basis._replace(rest=fit.basis.rest[:0])
    if basis.levels:
        lengths = np.sqrt(np.bincount(basis.codes, (basis.own * shares) ** 2))
        basis = basis._replace(own=basis.own * shares / np.where(lengths, lengths, 1)[basis.codes])
    unfitted = fit._replace(
        roots=fit.roots * shares,
        residuals=fit.residuals * shares,
        basis=basis,
        mirrored=fit.mirrored and middle,
    )
    view = extend(unfitted, list(fit.basis.rest * shares))
    return [fit, view._replace(residuals=view.residuals / (math.sqrt(view.rss) or 1))]


def _finish(views: list[SortedFit], spacing: Spacing, sets: Floats) -> Floats | None:
    """The best of the sets, with each break moved as any view suggests while the RSS falls."""
    fit = views[0]
    checked = [rss_at(fit, breaks) for breaks in sets]
    breaks, rss = sets[np.argmin(checked)], min(checked)
    for _ in range(MOST_ROUNDS):
        before = rss
        for view, j in itertools.product(views, range(len(breaks) + 1)):
            if j < len(breaks):
                others = np.delete(breaks, j)
                place = best_addition(view, spacing, others)
                trial = breaks if place is None else np.sort(np.append(others, place))
            else:
                trial = settle(fit, breaks)
            if not np.array_equal(trial, breaks):
                trial_rss = rss_at(fit, trial)
                # A tie is settled as it is for one break. Within a gap, it is only rounding.
                is_tie = trial_rss <= rss * (1 + RSS_TOLERANCE)
                is_on_value = np.isin(trial[trial != breaks], fit.axis.values).all()
                if trial_rss < rss or rss == np.inf or (is_tie and is_on_value):
                    breaks, rss = trial, trial_rss
        if not rss < before * (1 - LEAST_IMPROVEMENT):
            break
    return breaks if rss < np.inf else None


def _best_breaks(fit: SortedFit, spacing: Spacing, count: int) -> Floats | None:
    if count > 1 and fit.is_plain and fit.kind != "hinge":
        return best_partition(fit, spacing, count)
    views = _views_of(fit)
    if count > 1:
        return _finish(views, spacing, np.vstack([finalists(v, spacing, count) for v in views]))
    places = [best_addition(view, spacing, np.empty(0)) for view in views]
    sets = np.array([[place] for place in places if place is not None])
    if not len(sets):
        return None
    return sets[0] if len(views) == 1 else _finish(views, spacing, sets)


def find_breaks(fit: SortedFit, count: int, min_size: int) -> Floats:
    """The sorted breaks with the least RSS. A jump is put at the middle of its gap.

    One break, and any number of jumps in a plain model, are the global optimum. Otherwise they
    are the best that `several` finds, and no single break can be moved to a better place.
    """
    spacing = Spacing(fit, min_size)
    _require_room(fit, spacing, count)
    with np.errstate(all="ignore"):  # redundant columns divide by zero, and are then passed over
        breaks = _best_breaks(fit, spacing, count)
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
    base: SortedFit, breaks: Floats, which: int, min_size: int, within: float = math.inf
) -> tuple[Floats, Floats, Floats]:
    """The ends of each gap that one jump may take between its fixed neighbours, and the RSS.

    Only the gaps whose RSS is ``within`` so much of the least are given.
    """
    axis = base.axis
    sites = axis.sites(np.ldexp(breaks, -axis.exponent))
    places = axis.values[sites]
    previous, _, following = np.concatenate([[-np.inf], places, [np.inf]])[which : which + 3]
    is_allowed = Spacing(base, min_size).between(previous, following, axis.values[:-1])
    fit = with_fixed(base, np.delete(places, which))
    rss = jump_rss(fit)
    # The least RSS is the yardstick for the rest, and the one that cancels most.
    rss[sites[which]] = rss_at(fit, places[[which]])
    rss.clip(0, out=rss)[~is_allowed] = np.inf
    kept = np.flatnonzero(rss < rss.min() + within)
    lefts, rights = np.ldexp(axis.values[[kept, kept + 1]], axis.exponent)
    return lefts, rights, rss[kept]

"""The least-squares places of breaks in a regression, without starting values."""

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, counted
from linreg.estimators.segmented.direct import rss_at, with_breaks
from linreg.estimators.segmented.far_rows import views_of
from linreg.estimators.segmented.partition import best_partition
from linreg.estimators.segmented.sample import Kind, Sample, SortedFit, arrange, sort_axis
from linreg.estimators.segmented.several import finish, search_several
from linreg.estimators.segmented.single import best_addition, jump_gains
from linreg.estimators.segmented.spacing import Spacing


def _prepare(sample: Sample, count: int, kind: Kind, min_size: int) -> tuple[SortedFit, Spacing]:
    axis, order, x = sort_axis(sample)
    spacing = Spacing(sample, kind, min_size, axis, order)
    room = spacing.capacity(count)
    if room == count:
        return arrange(sample, kind, axis, order, x), spacing
    needed = count + 2 if kind == "hinge" else (count + 1) * spacing.distinct
    if len(axis.values) < needed:
        raise DataError(
            f"Too few distinct x values for {counted(count, 'break')}: that takes {needed:,}, "
            f"and the data have {len(axis.values):,}."
            + (f" Ask for at most {counted(room, 'break')}." if room else "")
        )
    raise DataError(
        f"Too few rows for {counted(count, 'break')} with {min_size:,} observations in every "
        f"segment: there is room for {counted(room, 'break')}. Lower min_size"
        + (", or ask for fewer breaks." if room else ".")
    )


def most_breaks(sample: Sample, kind: Kind, min_size: int) -> int:
    """How many breaks leave every segment identified, and with ``min_size`` observations."""
    axis, order, _ = sort_axis(sample)
    return Spacing(sample, kind, min_size, axis, order).capacity(len(axis.values))


def _best_single(views: list[SortedFit], spacing: Spacing) -> Floats | None:
    places = [best_addition(view, spacing, np.empty(0)) for view in views]
    sets = np.array([[place] for place in places if place is not None])
    if not len(sets):
        return None
    return sets[0] if len(views) == 1 else finish(views, spacing, sets)


def find_breaks(sample: Sample, count: int, kind: Kind, min_size: int) -> Floats:
    """The sorted breaks with the least RSS. A jump is put at the middle of its gap.

    One break, and any number of jumps in a plain model, are the global optimum. Otherwise they
    are the best that `several` finds, and no single break can be moved to a better place.
    """
    if count == 0:
        return np.empty(0)
    fit, spacing = _prepare(sample, count, kind, min_size)
    if count == 1:
        breaks = _best_single(views_of(fit), spacing)
    elif sample.is_plain and kind != "hinge":
        breaks = best_partition(fit, spacing, count)
    else:
        breaks = search_several(views_of(fit), spacing, count)
    if breaks is None:
        raise DataError(
            f"There is no place for {counted(count, 'break')} that the model's other terms do not "
            "already fit. Remove terms that depend on x, or use data with more distinct x values."
        )
    if kind != "hinge":
        following = fit.axis.values[fit.axis.sites(breaks) + 1]
        middles = (breaks + following) / 2
        breaks = np.where(middles < following, middles, breaks)  # adjacent floats have no middle
    return np.asarray(np.ldexp(breaks, fit.axis.exponent), np.float64)


def jump_profile(
    sample: Sample, breaks: Floats, which: int, kind: Kind, min_size: int
) -> tuple[Floats, Floats, Floats]:
    """The ends of each gap that one jump may take between its fixed neighbours, and the RSS."""
    base, spacing = _prepare(sample, len(breaks), kind, min_size)
    axis = base.axis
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
    return (
        np.ldexp(lefts[allowed], axis.exponent),
        np.ldexp(rights[allowed], axis.exponent),
        np.maximum(profile[allowed], 0),
    )

"""What the order of the rows shows: a clock, or the units of a panel that has not named them."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers, Mask

FEWEST_UNITS = 5
"""A grouping of fewer levels is likelier a treatment than the units of a panel."""
# Unrelated units make a squared step between them 1 / (1 - rho) times one within: here rho = 1/3.
_LEAST_JUMP = 1.5
# A false panel would get the wrong remedy, so it must be beyond doubt.
_LEVEL = 0.001
# Rows in no order rise by chance for fewer than this.
_SHORTEST_SERIES = 6


class Units(NamedTuple):
    """Runs of rows that belong together."""

    codes: Integers
    length: int
    """The rows of the data in each; 0 if that varies."""


def step_of(values: Floats) -> float:
    """A clock's step from row to row, or 0 if these values are none. It may skip a few steps."""
    steps = np.diff(values)
    if not len(steps) or steps.min() <= 0:
        return 0.0
    is_usual = np.abs(steps / np.median(steps) - 1) < 0.1  # months differ in length by less
    return float(steps[is_usual].mean()) if is_usual.mean() > 0.9 else 0.0


def _at_most_one(values: Floats) -> Floats:
    """The values in a unit in which their squares cannot overflow."""
    return values / (np.abs(values).max() or 1.0)


def is_slow(values: Floats, correlation: float = 0.5) -> bool:
    """Whether neighbours correlate by so much, as they do in most series in time."""
    values = _at_most_one(values)
    return bool(np.mean(np.diff(values) ** 2) < 2 * (1 - correlation) * values.var())


def keeps_moving(values: Floats) -> bool:
    """Whether most rows differ from the last, as those of a flag or a sorted factor do not."""
    return bool(np.mean(np.diff(values) != 0) > 0.5)


def units_in(
    places: Integers, total: int, errors: Floats, series: Sequence[Floats]
) -> Units | None:
    """The runs of rows that look like a panel's units, if there are such.

    ``errors`` and each of the predictors' ``series`` are (m,), for the rows at ``places`` among
    the ``total`` rows of the data.
    """
    is_link = np.diff(places) == 1
    if not (series and is_link.any()):
        return None
    restarts = next(filter(None, (_restarts(places, each) for each in series)), None)
    if not (units := restarts or _equal_runs(places, total, errors, series)):
        return None
    is_end = np.diff(units.codes) > 0
    levels = [len(np.unique(each)) for each in series if not np.diff(each)[~is_end].any()]
    jumps = (_jump(np.diff(x), is_end, is_link) for x in series if keeps_moving(x) and is_slow(x))
    # Runs in which nothing changes are replicates. If a slow predictor carries on, they are years.
    if len(levels) == len(series) or any(each <= _LEAST_JUMP for each in jumps):
        return None
    if len(levels) > 1 and math.prod(levels) == is_end.sum() + 1:  # the cells of a factorial
        return None
    is_named = is_end.sum() + 1 in levels
    return units if not restarts or is_named or _means_differ(errors, units.codes) else None


def _restarts(places: Integers, values: Floats) -> Units | None:
    """The runs in which a predictor rises from its least value, as the time in a panel does."""
    starts = np.diff(values, prepend=np.inf) <= 0
    if not FEWEST_UNITS <= starts.sum() < len(starts) / 2.5:
        return None
    codes, length = starts.cumsum() - 1, int(np.median(np.diff(places[starts])))
    units = Units(codes, length * np.array_equal(np.diff(places // length) > 0, starts[1:]))
    return units if np.mean(values[starts] == values.min()) > 0.75 else None


def stacked(values: Floats) -> Integers | None:
    """The series of each row, if a rising predictor starts again too seldom for a panel."""
    steps = np.diff(values, prepend=values[0])
    ends = np.flatnonzero(steps < 0)
    if not 0 < len(ends) < FEWEST_UNITS - 1 or not keeps_moving(values):
        return None
    runs = np.split(values, ends)
    # A series that mostly grows also falls now and then, but not most of the way back.
    falls_back = all(b[0] < np.median(a) for a, b in itertools.pairwise(runs))
    return (steps < 0).cumsum() if falls_back and min(map(len, runs)) >= _SHORTEST_SERIES else None


def _means_differ(errors: Floats, codes: Integers) -> bool:
    """The F test of the runs' means, beside a mean for each place in a run."""
    places = np.arange(len(codes)) - codes.searchsorted(codes)
    errors = errors - (np.bincount(places, errors) / np.bincount(places))[places]
    means = np.bincount(codes, errors) / np.bincount(codes)
    left = min((errors - means[codes]).var() / max(errors.var(), 1e-300), 1)
    df = len(codes) - len(means) - places.max()
    return bool(special.betainc(df / 2, (len(means) - 1) / 2, left) < _LEVEL)


def _equal_runs(
    places: Integers, total: int, errors: Floats, series: Sequence[Floats]
) -> Units | None:
    """The runs, of a length that divides the data, at whose ends residuals and predictors jump."""
    if not is_slow(errors, 0.1):
        return None
    is_link, steps = np.diff(places) == 1, np.diff(errors)
    scaled = map(_at_most_one, (errors, *series))
    sizes = np.sum([np.abs(np.diff(each)) / each.std() for each in scaled], axis=0)
    ranks = (np.argsort(np.argsort(sizes[is_link])) + 0.5) / is_link.sum() - 0.5

    def z(length: int) -> float:
        """Wilcoxon's, since one great shock in a single series must not pass for an end."""
        is_end = places[1:] % length == 0
        count = np.sum(is_end & is_link)
        if not FEWEST_UNITS - 1 <= count < len(ranks):
            return 0.0
        # A series carries on across the ends, but for a season's fall, which is the same each year.
        within = np.mean(steps[is_link & ~is_end] ** 2)
        if steps[is_end].var() <= max(_LEAST_JUMP * within, errors.var()):
            return 0.0
        return float(ranks[is_end[is_link]].sum() / np.sqrt(count * (1 - count / len(ranks)) / 12))

    lengths = np.arange(2, total // FEWEST_UNITS + 1)
    tried = lengths[total % lengths == 0].tolist()
    clear = [each for each in tried if special.ndtr(-z(each)) * len(tried) < _LEVEL]
    # A divisor or a multiple of the true length may be clear too, but has less contrast.
    length = max(clear, key=lambda x: _jump(sizes, places[1:] % x == 0, is_link), default=0)
    return Units(places // length, length) if length else None


def _jump(steps: Floats, is_end: Mask, is_link: Mask) -> float:
    """The mean squared step between runs, over that within them."""
    between, within = (np.mean(steps[which] ** 2) for which in (is_end, ~is_end & is_link))
    return float(between / max(within, 1e-12 * between, 1e-300))

"""A deterministic search for several breaks, where no quick exact method is known.

Sets are grown from the best smaller ones on a grid and climb to local optima together. The best
then have one, two or three breaks taken out and placed anew, until that stops helping. Exact
moves of single breaks, on the rows themselves, finish the search.
"""

import itertools

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.segmented.batches import Scorer
from linreg.estimators.segmented.direct import rss_at, settle
from linreg.estimators.segmented.grid import BreakGrid, nodes_near, spread_nodes
from linreg.estimators.segmented.sample import SortedFit
from linreg.estimators.segmented.single import RSS_TOLERANCE, best_addition
from linreg.estimators.segmented.spacing import Spacing

# Two breaks need one table of pairs and more need dozens, so two can afford a finer grid.
_GRID_FOR_TWO, _GRID = 256, 128
_PARENTS = 3
_PEAKS = 6
_CLIMBERS = 24
_FINALISTS = 4
# A climb costs about the fourth power of the count, so many breaks get fewer climbers, and a cap.
_MANY, MOST_BREAKS = 8, 40
_MOST_ROUNDS = 30
_LEAST_IMPROVEMENT = 1e-11


def _best(scorer: Scorer, sets: list[Floats], most: int) -> Floats:
    pool = np.vstack(sets)
    return scorer.ranked(pool, scorer.gains(pool))[0][:most]


def _grow(grid: BreakGrid, count: int) -> Floats:
    scorer = grid.scorer
    levels = [np.empty((1, 0))]
    for size in range(1, count + 1):
        # Even spacing is the one start that is sure to exist, however tight the segments are.
        even = np.quantile(grid.nodes, np.arange(1, size + 1) / (size + 1), method="lower")
        sets = [scorer.spacing.repair(even[None])]
        for added in (1, 2)[:size]:
            parents = levels[size - added][:_PARENTS]
            most = _PEAKS * _PARENTS // len(parents)
            sets += [grid.additions(parent, added, most) for parent in parents]
        sets += [grid.runs(levels[size - run][0], run, 2) for run in (2, 3) if run <= size]
        levels.append(_best(scorer, sets, _CLIMBERS))
    return levels[-1]


def _exchanges(grid: BreakGrid, breaks: Floats) -> list[Floats]:
    count, scorer = len(breaks), grid.scorer
    sets = [grid.additions(np.delete(breaks, j), 1, _PEAKS) for j in range(count)]
    is_coarse = len(scorer.axis.values) > _GRID
    fine = BreakGrid(scorer, nodes_near(scorer, breaks, _GRID)) if is_coarse else None
    for first, second in itertools.combinations(range(count), 2):
        others = np.delete(breaks, [first, second])
        is_adjacent = second == first + 1
        # Two breaks have had every pair tried. Among many, distant ones barely interact.
        if count > 2 and (is_adjacent or count <= _MANY):
            sets.append(grid.additions(others, 2, _PEAKS))
        if fine and is_adjacent:
            sets.append(fine.additions(others, 2, _PEAKS))
    for run in (2, 3):
        if run < count:
            firsts = range(count - run + 1)
            sets += [grid.runs(np.delete(breaks, range(j, j + run)), run, 2) for j in firsts]
    return sets


def _climb(scorer: Scorer, starts: Floats) -> tuple[Floats, Floats]:
    """A few short moves for every start, then moves of all lengths for the best."""
    longest = max(len(scorer.axis.values) // 32, 8)
    lengths = np.unique(np.geomspace(1, longest, 2 * longest.bit_length()).round().astype(np.intp))
    short = lengths[:1] if scorer.is_hinge else lengths[::2]
    thinning = _FINALISTS if starts.shape[1] > _MANY else 1
    sets = scorer.climb(starts[: _CLIMBERS // thinning], np.append(short, -short), rounds=4)[0]
    return scorer.climb(sets[: _FINALISTS // thinning], np.append(lengths, -lengths), _MOST_ROUNDS)


def finish(views: list[SortedFit], spacing: Spacing, sets: Floats) -> Floats | None:
    """The best of the sets, with each break moved as any view suggests while the RSS falls."""
    fit = views[0]
    checked = [rss_at(fit, breaks) for breaks in sets]
    breaks, rss = sets[np.argmin(checked)], min(checked)
    for _ in range(_MOST_ROUNDS):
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
        if not rss < before * (1 - _LEAST_IMPROVEMENT):
            break
    return breaks if rss < np.inf else None


def finalists(fit: SortedFit, spacing: Spacing, count: int) -> Floats:
    """The best few sets that the running sums can find."""
    scorer = Scorer(fit, spacing)
    with np.errstate(all="ignore"):  # redundant columns divide by zero, and are then passed over
        grid = BreakGrid(scorer, spread_nodes(scorer, _GRID_FOR_TWO if count == 2 else _GRID))
        sets, gains = _climb(scorer, _grow(grid, count))
        for _ in range(_MOST_ROUNDS):
            starts = _best(scorer, [sets[:1], *_exchanges(grid, sets[0])], _CLIMBERS)
            found, found_gains = _climb(scorer, starts)
            if found_gains[0] <= gains[0] + _LEAST_IMPROVEMENT:
                break
            sets, gains = found, found_gains
    return sets

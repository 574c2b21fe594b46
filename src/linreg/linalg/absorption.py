"""The factor of a design with one large family, at little more than the cost of the other columns.

A family's columns are orthogonal, so regressing the others on them only takes means by level. What
is left is a narrow problem for the solver (Frisch, Waugh and Lovell), free of the near-dependence
between an intercept and treatment contrasts. Rotations then put the columns back in their order.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import map_items
from linreg.linalg.extended import Pair, add
from linreg.linalg.factor import (
    ALIASED_BELOW,
    Errors,
    Factor,
    is_in_range,
    magnitudes_of,
    rounding_limit,
)
from linreg.linalg.passes import summation_error
from linreg.linalg.problem import Problem, Rebase
from linreg.linalg.refinement import combination_error
from linreg.linalg.sparse import SparseColumns

_LEVELS_AT_ONCE = 48
_MOST_ATTEMPTS = 8
# The sums of so many runs of rows are held together, for threads to share the runs.
_RUNS_AT_ONCE = 8


class LevelMeans(NamedTuple):
    """The regression of the ``rest`` of the columns on the absorbed ones."""

    rest: Integers
    family: Integers
    slopes: Floats
    """A row for each of the rest, and a column for each of the family: zero if not absorbed."""
    norms: Floats
    """The length of every column."""

    @property
    def absorbed(self) -> Integers:
        """The family's columns that are neither empty nor among the rest."""
        return np.setdiff1d(self.family[self.norms[self.family] > 0], self.rest)

    def releasing(self, levels: Integers) -> "LevelMeans":
        """The means with these absorbed columns moved among the rest."""
        rest = np.union1d(self.rest, levels)
        slopes = np.zeros((len(rest), len(self.family)))
        slopes[np.searchsorted(rest, self.rest)] = self.slopes
        slopes[:, np.searchsorted(self.family, levels)] = 0.0
        return LevelMeans(rest, self.family, slopes, self.norms)

    def extend(self, combinations: Floats) -> Floats:
        """Combinations of what is left of the rest, as combinations of all the columns."""
        whole = np.zeros((len(self.norms), combinations.shape[1]))
        whole[self.family] = 0.0 - self.slopes.T @ combinations
        whole[self.rest] = combinations
        return whole


def _means_by_level(problem: Problem, columns: SparseColumns, rest: Integers) -> LevelMeans:
    """Regress the ``rest`` of the columns on the largest family, in one pass over the rows."""
    family = columns.families[0]
    reached, has_values = np.zeros(len(family), dtype=bool), np.zeros(len(rest), dtype=bool)

    def on_block(rows: slice) -> tuple[Pair, Pair, Floats]:
        block = columns.read(rows, False)
        weights = None if problem.weights is None else problem.weights[rows]
        values, levels = block.columns(rest).high, block.families[0]
        squares = np.einsum("ij,ij->i", values, values if weights is None else values * weights)
        vanished = np.flatnonzero(squares == 0)
        has_values[vanished[values[vanished].any(axis=1)]] = True
        reached[levels.codes[levels.values.high != 0]] = True
        sums = levels.sums(Pair(values), weights, False)
        return sums, levels.products(levels, weights, False), squares

    sums, own, squares = Pair(0.0), Pair(0.0), np.zeros(len(rest))
    runs = columns.runs(problem.length, len(rest))
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        some = runs[start : start + _RUNS_AT_ONCE]
        for part in map_items(on_block, some, (some[-1].stop - some[0].start) * len(rest)):
            sums, own, squares = add(sums, part[0]), add(own, part[1]), squares + part[2]
    norms = np.empty(problem.width)
    # A column whose squares underflow must not pass for an empty one.
    norms[family] = np.sqrt(np.where(reached & (own.high[0] == 0), np.nan, own.high[0]))
    norms[rest] = np.sqrt(np.where(has_values & (squares == 0), np.nan, squares))
    slopes = np.where(reached & ~np.isin(family, rest), sums.high / own.high, 0.0)
    return LevelMeans(rest, family, slopes, norms)


def is_worth_absorbing(problem: Problem, written_out: int) -> bool:
    """Whether writing out so many coded columns costs less than factoring the whole Gram matrix."""
    width = problem.width
    # The wider that matrix, the likelier a second pass, which costs ten times the first.
    whole = width**2 * (width + 2000) / 3 * max(1, width / 1300) ** 2
    return problem.length * written_out * (written_out + 300) < whole


def absorbed_factor(
    problem: Problem,
    columns: SparseColumns,
    solve: Callable[[Problem], Factor | None],
) -> Factor | None:
    """The factor by way of the largest family, or None if that, or ``solve``, gives up."""
    rest = np.setdiff1d(np.arange(problem.width), columns.families[0])
    if len(rest) == 1:  # the solver needs a predictor
        rest = np.union1d(rest, columns.families[0][-1:])
    means = _means_by_level(problem, columns, rest)
    if not is_in_range(means.norms[means.norms != 0]):
        return None
    within = solve(_within(problem, columns, means))
    for _ in range(_MOST_ATTEMPTS):
        if within is None:
            break
        later = _aliased_levels(means, within)
        if not len(later):
            return _in_order(problem, columns, means, within)
        wider = means.releasing(later)
        on_rows = _within(problem, columns, wider)
        if within.perfect:  # its triangle does not tell residuals from rounding
            within = solve(on_rows)
        else:
            block = _condensed(means, within, wider)
            on_block = Problem.of_condensed(block, on_rows.observations, on_rows.offsets)
            condensed = solve(on_block._replace(has_hidden_coefficients=True))
            if condensed is None:
                break
            # Rows that were condensed from a factor carry its errors.
            errors = Errors(*map(operator.add, within.errors, condensed.errors))
            within = condensed._replace(errors=errors)
        means = wider
    return None


def _within(problem: Problem, columns: SparseColumns, means: LevelMeans) -> Problem:
    """What the absorbed columns leave of the rest."""
    rest, negated = means.rest, Pair(-means.slopes)

    def block(rows: slice) -> Floats:
        whole = columns.read(rows, False)
        values: Floats = whole.columns(rest).high
        values += whole.families[0].spread(negated, False).high
        return values

    def precise_block(rows: slice) -> Pair:
        whole = columns.read(rows, True)
        return add(whole.columns(rest), whole.families[0].spread(negated, True))

    return Problem(
        problem.length,
        len(rest),
        4 * problem.observations,  # which halves the tolerance, to leave room for the other steps
        block,
        precise_block,
        problem.weights,
        Rebase.identity(len(rest)),
        0.0,
        # This leaves out the family's rounding, so a borderline case is left to a later pass.
        magnitudes_of(problem, means.norms)[rest],
        has_hidden_coefficients=True,
    )


def _condensed(means: LevelMeans, within: Factor, wider: LevelMeans) -> Pair:
    """`_within` for ``wider`` in a few rows: the triangle so far, and the released levels."""
    kept = np.setdiff1d(np.arange(len(means.rest) - 1), within.aliased)
    # The inverse, unlike the triangle, has been refined in the columns that are not kept.
    on_kept = -within.inverse.high[kept]
    on_kept[:, kept] = np.eye(len(kept))
    released = np.setdiff1d(wider.rest, means.rest)
    own = means.slopes[:, np.searchsorted(means.family, released)].T * means.norms[released, None]

    rows = np.zeros((len(kept) + len(released) + 1, len(wider.rest)))
    places = np.searchsorted(wider.rest, means.rest)
    rows[:-1, places] = np.vstack([within.triangle[np.ix_(kept, kept)] @ on_kept, own])
    rows[len(kept) : -1, np.searchsorted(wider.rest, released)] = np.diag(means.norms[released])
    rows[-1, -1] = within.residual
    return Pair(rows.T)


def _aliased_levels(means: LevelMeans, within: Factor) -> Integers:
    """Absorbed columns that may be the aliased ones, since an earlier column leans on them."""
    null = within.inverse.high[:, within.aliased]
    limits = rounding_limit(within, ALIASED_BELOW, np.abs(null), list(within.aliased))
    parts = (means.slopes.T @ null * means.norms[means.family, None]) ** 2
    parts *= means.family[:, None] > means.rest[list(within.aliased)]
    is_needed = np.cumsum(parts[::-1], axis=0)[::-1] > limits**2
    found: set[int] = set()
    for part, needed, limit in zip(parts.T, is_needed.T, limits, strict=True):
        # Each dependency takes a column of its own: the last that it needs and that is still free.
        used = means.family[needed & (part > limit**2 / len(part))]
        found.update([j for j in used[-len(found) - 1 :].tolist() if j not in found][-1:])
    return np.array(sorted(found), dtype=np.intp)


def _in_order(
    problem: Problem, columns: SparseColumns, means: LevelMeans, within: Factor
) -> Factor:
    """The factor of all the columns in their own order, from that of the rest ``within`` levels."""
    rest, family, _, norms = means
    width = problem.width
    empty = np.setdiff1d(family[norms[family] == 0], rest)
    is_kept = np.ones(len(rest), dtype=bool)
    is_kept[[*within.aliased, -1]] = False
    extended = means.extend(within.inverse.high)

    triangle, inverse = np.zeros((width, width)), np.zeros((width, width))
    rows = np.zeros((len(rest), width))
    rows[:, rest] = within.triangle
    on_rest = within.inverse.high.copy()
    _rotate(means, np.flatnonzero(is_kept), rows, on_rest, triangle, inverse)
    triangle[rest] = rows * (rest[:, None] <= np.arange(width))
    inverse[:, rest] = means.extend(on_rest) * (np.arange(width)[:, None] <= rest)
    inverse[empty, empty] = 1.0

    scaled = extended * norms[:, None]
    growth = 1 + _largest_stretch(scaled[:, is_kept])
    cancelled = float(np.linalg.norm(scaled[:, -1]))
    # The solver took the blocks for exact, but they were rounded before the means came off.
    unit = combination_error(len(rest), 0)
    is_rounded = columns.is_rounded[rest] | columns.is_rounded[family[0]]
    rounding_growth = _largest_stretch(scaled[np.ix_(rest[is_rounded], is_kept)])
    errors = Errors(
        within.errors.predictors + summation_error(problem.length) * growth,
        0.0 if within.perfect else within.errors.residual + unit * cancelled / within.residual,
        within.errors.fitted + unit * (cancelled + rounding_growth * within.residual),
    )
    aliased = np.union1d(rest[list(within.aliased)], empty)
    return Factor(
        triangle,
        Pair(inverse),
        norms,
        magnitudes_of(problem, norms),
        within.residual,
        growth,
        errors,
        tuple(aliased.tolist()),
        within.perfect,
    )


def _largest_stretch(matrix: Floats) -> float:
    return math.sqrt(np.linalg.eigvalsh(matrix.T @ matrix).max(initial=0.0))


def _rotate(
    means: LevelMeans,
    kept: Integers,
    rows: Floats,
    on_rest: Floats,
    triangle: Floats,
    inverse: Floats,
) -> None:
    """Move the absorbed columns, the last first, behind the ``kept`` ones that precede them.

    That fills in their rows of ``triangle`` and columns of ``inverse``, and updates the rest's own
    ``rows`` of the triangle and their part of the inverse, ``on_rest``.
    """
    rest, norms = means.rest, means.norms
    slopes = np.zeros((len(norms), len(rest)))
    slopes[means.family] = means.slopes.T
    for run in _runs_backwards(means.absorbed, rest[kept]):
        before = kept[rest[kept] < run[0]]
        count, first, stop = len(before), run[0], run[-1] + 1
        own = slopes[run] * norms[run, None]
        corner = np.diag(np.append(np.zeros(count), norms[run]))
        corner[:, :count] = np.vstack([rows[np.ix_(before, rest[before])], own[:, before]])
        turn, upper = np.linalg.qr(corner)
        turn *= np.copysign(1.0, upper.diagonal())
        above, below = turn[:count], turn[count:]

        carried = rows[before]
        on_columns = above.T @ carried[:, rest] + below.T @ own
        triangle[run, stop:] = above[:, count:].T @ carried[:, stop:]
        carried[:, stop:] = above[:, :count].T @ carried[:, stop:]
        carried[:, run], carried[:, rest] = below[:, :count].T * norms[run], on_columns[:count]
        rows[before] = carried
        triangle[run[:, None], run] = np.triu(below[:, count:].T * norms[run])
        triangle[run[:, None], rest] = on_columns[count:] * (run[:, None] < rest)

        turned = on_rest[np.ix_(before, before)] @ above
        on_rest[np.ix_(before, before)] = np.triu(turned[:, :count])
        part = -slopes[:stop, before] @ turned[:, count:]
        part[rest[before]] = turned[:, count:]
        part[run] += below[:, count:] / norms[run, None]
        part[first:] *= np.arange(first, stop)[:, None] <= run
        inverse[:stop, slice(first, stop) if len(run) == stop - first else run] = part


def _runs_backwards(absorbed: Integers, kept: Integers) -> Iterator[Integers]:
    """The absorbed columns a few at a time, with none of the ``kept`` ones in between."""
    runs = np.split(absorbed, np.searchsorted(absorbed, kept))
    for before, between in reversed(list(enumerate(runs))):
        step = max(_LEVELS_AT_ONCE, before)  # each turn costs the cube of the two together
        for stop in range(len(between), 0, -step):
            yield between[max(stop - step, 0) : stop]

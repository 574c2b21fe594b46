"""The pairs bootstrap: the covariance of refits to rows or clusters drawn with replacement.

A draw is a count for each row or cluster. Its refit is a *step* from the estimate, in whitened
coordinates. If it misses a level, or otherwise loses rank, it also has a *gap*: a random mixture of
the directions that it leaves undetermined. An estimate gets an error only if it is orthogonal to
the gaps of all the draws that are used.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, special

from linreg.arrays import Floats, Integers, Mask
from linreg.covariance.bootstrap import Resampling, is_least_squares
from linreg.covariance.effective_clusters import few_clusters_warning
from linreg.covariance.nested_effects import find_nested, mixtures_of
from linreg.covariance.sums import Sums
from linreg.data.rows import Rows
from linreg.errors import LinregError, ModelError
from linreg.inference.combinations import leans
from linreg.inference.subspaces import coefficient_rows
from linreg.linalg.extended import FULL_SLICES, Pair, add, product, subtract
from linreg.linalg.solver import row_lengths
from linreg.model.covariance import Covariance
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

_MOST_LEFT_OUT = 0.1
_CELLS_AT_A_TIME = 4_000_000
# With more parameters than this share of the rows, the draws leave many levels a single row.
_MOST_SHARE_BY_ROWS = 0.3
# Beyond this rank a refit, which keeps a large factor's levels as codes, is the quicker.
_WIDEST_FOR_SUMS = 100
# The eigenvalues of a draw's Q'Q are near 1. Between these, only a refit can tell them from zero.
_ROUNDING, _CLEAR = 1e-13, 1e-5
_MOST_OBSERVATIONS_PER_ROW = 100


class PairsBootstrap(Resampling):
    """The type behind ``Bootstrap("pairs")``."""

    name = "pairs bootstrap"
    refits = True
    why_nested = (
        "Estimates that many of the draws cannot determine, as they miss a level or a cluster, "
        "have no standard error."
    )
    remedy = "Merge the levels that have few rows or clusters, or use another covariance."

    def estimate(self, state: State, sums: Sums) -> Covariance:
        codes, units = self.units(state)
        df = None if self.by is None else units - 1
        if why_no_inference(state) or not state.rank:
            return Covariance(self.name, state.covariance.meat, df, choice=self)
        listed = self._every_draw(units)
        chances = np.full(self.draws, 1 / self.draws) if listed is None else _chances(listed)
        draws = self._random_draws(state.rows, units) if listed is None else iter(listed)
        by_sums = is_least_squares(state) and state.rank <= _WIDEST_FOR_SUMS
        by_sums = by_sums and not self.splits_effects(state)
        with self.bar(len(chances)) as advance:
            steps, gaps = _refits(state, None if df is None else codes, draws, by_sums, advance)
        is_used = _usable(state, steps, gaps, chances)
        spread = np.cov(
            steps[is_used].T / state.scale, aweights=chances[is_used], ddof=listed is None
        )
        gaps = gaps[is_used & gaps.any(axis=1)]
        nested = mixtures_of(gaps) if len(gaps) else None

        detail = f"Errors are from a {self.in_words(units, 0 if listed is None else len(listed))}"
        detail += "." if df is None else f", and tests have {df:,} df."
        if left_out := np.count_nonzero(~is_used):
            detail += f" It leaves out {left_out:,} that could not determine the coefficients."
        warning, fixed_effects = "", None
        doubted: tuple[str, ...] = ()
        has_effects = state.absorbed or state.fixed_levels
        if df is None and has_effects and state.parameters > _MOST_SHARE_BY_ROWS * units:
            warning = (
                "The fixed effects have so few rows that drawing rows overstates the errors. "
                "Draw whole units, as in Bootstrap(cluster='firm')."
            )
        if df is not None:
            _, find_nesting, concentrations, *_ = sums.by_cluster(state)
            warning, doubted = few_clusters_warning(state, nested, [units], concentrations)
            if nested is not None:  # a meat of zero makes it look at the terms
                found = find_nested(state, [], [np.zeros((1, 1))], find_nesting, lambda _: [])
                fixed_effects = found.fixed_effects
        meat, detail = np.atleast_2d(spread), f"{detail} {warning}".strip()
        return Covariance(
            self.name, meat, df, detail, self, nested, fixed_effects, warning, doubted
        )

    def _every_draw(self, units: int) -> Integers | None:
        """The counts of every distinct draw of so many clusters, unless these are too many."""
        if self.by is None or special.comb(2 * units - 1, units) > self.draws:
            return None
        choices = itertools.combinations_with_replacement(range(units), units)
        return np.array([np.bincount(each, minlength=units) for each in choices])

    def _random_draws(self, rows: Rows, units: int) -> Iterator[Integers]:
        """How often each cluster is drawn, or each row, which stands for all its observations."""
        rng, repeats = np.random.default_rng(self.seed), rows.frequency if self.by is None else None
        for _ in range(self.draws):
            if repeats is not None and units > _MOST_OBSERVATIONS_PER_ROW * rows.length:
                yield rng.multinomial(units, repeats / units)
                continue
            counts = np.bincount(rng.integers(units, size=units), minlength=units)
            if repeats is not None:
                counts = np.add.reduceat(counts, (np.cumsum(repeats) - repeats).astype(np.intp))
            yield counts


def _chances(counts: Integers) -> Floats:
    """The multinomial probability of each draw, a row of ``counts``."""
    units = counts.shape[1]
    return np.asarray(math.factorial(units) / units**units / special.factorial(counts).prod(axis=1))


def _refits(
    state: State,
    codes: Integers | None,
    draws: Iterator[Integers],
    by_sums: bool,
    advance: Callable[[int], Any],
) -> tuple[Floats, Floats]:
    """Each draw's step and gap, (draws, r) each. The step is NaN if the estimator failed."""
    products = _cross_products(state, codes) if by_sums else None
    units = state.rows.length if codes is None else codes.max() + 1
    size = max(_CELLS_AT_A_TIME // max(units, state.rank**2 * by_sums), 8)
    rng, found, done = np.random.default_rng(0), [], 0
    while len(counts := np.array(list(itertools.islice(draws, size)), float)):
        both, is_open = np.empty((2, len(counts), state.rank)), np.ones(len(counts), dtype=bool)
        if products is not None:
            both[0], both[1], is_open = _solve(products(counts), rng)
        changes = []
        for i in np.flatnonzero(is_open).tolist():
            changes.append(_refit(state, _drawn(state.rows, counts[i], codes), rng))
            advance(done + i)
        if changes:
            high, low, gaps = np.array(changes).transpose(1, 2, 0)
            both[:, is_open] = _whitened(state, Pair(high, low)), _whitened(state, Pair(gaps))
        found.append(both)
        advance(done := done + len(counts))
    steps, gaps = np.concatenate(found, axis=1)
    return steps, gaps


def _cross_products(state: State, codes: Integers | None) -> Callable[[Floats], Floats]:
    """A function from the counts of b draws to their Q'[Q e], shape (b, r, r + 1)."""
    rows, rank = state.rows, state.rank
    values = state.all_rows(state.whitened_and_residual)
    if (weights := rows.precision if codes is None else rows.weights) is not None:
        values *= np.sqrt(weights)
    first, second = np.triu_indices(rank, m=rank + 1)
    if codes is not None:
        pairs = zip(first, second, strict=True)
        totals = np.array([np.bincount(codes, values[i] * values[j]) for i, j in pairs])

    def products(counts: Floats) -> Floats:
        if codes is None:
            size = _CELLS_AT_A_TIME // 16 // len(first)
            blocks = (slice(start, start + size) for start in range(0, rows.length, size))
            sums = sum(counts[:, b] @ (values[first, b] * values[second, b]).T for b in blocks)
        else:
            sums = counts @ totals.T
        square = np.empty((len(counts), rank + 1, rank + 1))
        square[:, first, second] = square[:, second, first] = sums
        return square[:, :-1]

    return products


def _solve(products: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Mask]:
    """The steps and gaps of least squares, (b, r) each, and which draws are in doubt."""
    sizes, axes = np.linalg.eigh(products[:, :, :-1])
    is_lost = sizes < _CLEAR
    along = np.einsum("bij,bi->bj", axes, products[:, :, -1]) / np.where(is_lost, np.inf, sizes)
    mixed = is_lost * rng.normal(size=sizes.shape)
    steps, gaps = (np.einsum("bij,bj->bi", axes, each) for each in (along, mixed))
    return steps, gaps, np.asarray((is_lost & (sizes > _ROUNDING)).any(axis=1))


def _drawn(rows: Rows, counts: Floats, codes: Integers | None) -> Rows:
    """The rows of a draw, given the count of each row, or of each cluster in ``codes``."""
    counts = counts if codes is None else counts[codes]
    if rows.frequency is None:
        return rows.take(np.repeat(np.arange(rows.length), counts.astype(np.intp)))
    counts = counts if codes is None else counts * rows.frequency
    return rows.take(np.flatnonzero(counts)).with_frequency(counts[counts > 0])


def _refit(state: State, rows: Rows, rng: np.random.Generator) -> Floats:
    """The coefficients' change, as its high and low parts, and then the gap in them: (3, r)."""
    found, count = np.zeros((3, len(state.design.columns))), state.design.coefficient_count
    try:
        draw, found[0, count:] = state.estimator.on_draw(state, rows)
    except LinregError:
        found[0] = np.nan
        return found[:, state.is_kept[:-1]]
    new, old = (each.remember(coefficient_rows).take(np.s_[:count, -1]) for each in (draw, state))
    found[:2, :count] = subtract(new, old)
    lost = [i for i in draw.solution.factor.aliased if i < count and state.is_kept[i]]
    shares = rng.normal(size=len(lost)) * state.solution.unit_errors[lost]
    found[2, :count] = draw.solution.mapped[:count, lost] @ shares
    return found[:, state.is_kept[:-1]]


def _whitened(state: State, changes: Pair) -> Floats:
    """The steps (b, r) that make these changes (r, b) in the kept coefficients.

    The solution is refined, as the changes of an intercept and a far predictor nearly cancel.
    """
    rows = state.remember(coefficient_rows).take(np.s_[state.is_kept[:-1], :-1])
    lengths, failed = row_lengths(rows.high)[:, None], np.isnan(changes.high).any(axis=0)
    left = changes = Pair(np.nan_to_num(changes.high), changes.low)
    factors, steps = linalg.lu_factor(rows.high / lengths), Pair(np.zeros(changes.high.shape))
    for _ in range(8):
        correction = linalg.lu_solve(factors, left.high / lengths)
        steps = add(steps, Pair(correction))
        if np.abs(correction).max() <= 1e-10 * np.abs(steps.high).max():
            return np.where(failed, np.nan, steps.high).T
        left = subtract(changes, product(rows, steps, FULL_SLICES, np.ones(state.rank)))
    raise ModelError(
        "These coefficients are too closely correlated for their refits to be compared "
        "accurately. Use center=True, or an orthogonal poly()."
    )


def _usable(state: State, steps: Floats, gaps: Floats, chances: Floats) -> Mask:
    """The draws to use: all but the few that failed, or lack a coefficient that is seldom lacked.

    A coefficient that is often lacked gets no error, and so costs the others no draws.
    """
    rows = state.remember(coefficient_rows).high[state.is_kept[:-1], :-1]
    lacks = leans((rows @ gaps.T)[None], np.outer(row_lengths(rows), row_lengths(gaps)))
    failed = np.isnan(steps).any(axis=1)
    for seldom in (_MOST_LEFT_OUT, _MOST_LEFT_OUT / 10, 0):
        left_out = failed | lacks[lacks @ chances <= seldom].any(axis=0)
        if chances @ left_out <= _MOST_LEFT_OUT:
            return np.asarray(~left_out)
    raise ModelError(
        f"{state.estimator.name} could not fit {chances @ failed:.0%} of the bootstrap's draws, "
        "which have too few distinct rows for this model. Simplify it, or use another covariance."
    )

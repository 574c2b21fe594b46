"""From sums over the rows of a batch of fits to their estimates, and whether to trust each.

The error model is that of `linalg.factor.from_triangle`, and the test that of `linalg.solver`.
"""

import functools
import math

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.narrow_floats import roundoff_of
from linreg.linalg.extended import ROUNDOFF, Pair, add, exact_sum, multiply
from linreg.linalg.factor import ALIASED_BELOW, LARGEST_LEFTOVER, PERFECT_BELOW
from linreg.linalg.solver import PROMISE
from linreg.many.columns import Columns, Preconditioner, Sums
from linreg.many.elimination import column_sums, eliminate, row_squares, times
from linreg.many.powers import learn_polynomials
from linreg.many.results import Results, singular
from linreg.model.degeneracy import why_exact

# Outside these, squares and their products may leave the range of float64.
_FEWEST_SQUARES, _MOST_SQUARES = 1e-100, 1e100
# Whether a leftover is rounding is decided here only if it is this far from the limit.
_MARGIN = 2.0
# The ordinary solver measures a built column's spread about another origin, and from a sample.
_BUILT_MARGIN = 30.0
# For taking the mean out of the fitted values, where no intercept has done so.
_R_SQUARED_TOLERANCE = 1e-7


class Batch:
    """The estimates of some fits, along the last axis. ``is_good`` marks those to be trusted."""

    def __init__(
        self,
        columns: Columns,
        results: Results,
        fits: Integers,
        origins: Integers,
        sums: Sums,
        first: Preconditioner | None,
        unit: float,
    ) -> None:
        """Solve the ``fits`` from ``sums`` about their ``origins``, of relative error ``unit``."""
        self.columns, self.results, self.fits = columns, results, fits
        self.sums, self._first, self._unit = sums, first, unit
        self._is_precise = bool(first and first.is_precise)
        # A slice is several times quicker.
        self._at = at = slice(fits[0], fits[-1] + 1) if (np.diff(fits) == 1).all() else fits
        self.is_absent, self.rank = results.is_absent[:, at], results.rank[at]
        self.count = results.observations[at]
        self.df = self.count - self.rank
        self._spans_constant = columns.spans_constant | (self.df == 0)
        self._origins = columns.origin_values(origins, fits)
        out = columns.buffers.get("work", 2, columns.width, columns.width, len(fits))
        self.factor = factor = eliminate(sums["columns"], self.is_absent, out)
        self.weights = factor.reciprocals[:-1]
        self._inverse, self._squares = factor.inverse, factor.squares
        self.effects = factor.triangle[:-1, -1]
        if first:
            rough = first.rough["columns"]
            self._inverse = times(rough.inverse, factor.inverse)
            self._squares = self._totals("squares")
            self.effects = times(factor.upper()[:-1], rough.triangle[:, -1:])[:, 0]
        self.effects = self.effects * np.sqrt(factor.pivots[:-1] * (self.weights > 0))
        """Q'y, (p, fits)."""
        self._weight = sums.get("weight", self._squares[0])
        self._inflations = factor.inflations()
        self._growth = np.einsum("jf,jf->f", self._inflations[:-1], self.weights)
        is_dependent = self._surely_dependent()
        self._is_aliased = is_dependent[:-1] & ~self.is_absent
        self.is_exact = is_dependent[-1] | (self.df == 0)
        self.residual = np.sqrt(np.where(self.is_exact, 0.0, factor.pivots[-1]))
        self.sigma = self.residual / np.sqrt(self.df)

        self._polynomials = {
            i: learn_polynomials(sums["powers", i], first and first.rough["powers", i], unit)
            for i in columns.polynomials
        }
        # Before the inverse is mapped in place. They count only for a fit that is given an origin.
        results.combinations[:, at] = self._inverse[:, -1]
        spans, decay = columns.source.spans, columns.source.decay
        self._origin_rows, self.latest_weight = spans.rows_at(origins), np.ones(1)
        if decay:  # the sums give the weight 1 to the origin, and the results to the latest row
            latest = spans.rows_at(spans.stops[at] - 1)
            self.latest_weight = decay.weights(latest, self._origin_rows)
        self.mapped, doubt = self._mapped()
        self.unit_errors = np.sqrt(row_squares(self.mapped[:, :-1], self.weights))
        self.errors = self.unit_errors * self.sigma
        self.is_good = self._is_accurate(doubt) & self._is_clear_of_rounding()
        self.explained = self._explained()

    @functools.cached_property
    def _absolute(self) -> Floats:
        """The inverse as its rounding sees it: with no cancellation between its two factors."""
        own: Floats = np.abs(self.factor.inverse)
        return times(np.abs(self._first.rough["columns"].inverse), own) if self._first else own

    def _totals(self, kind: str) -> Floats:
        return np.array([self.sums[kind, j] for j in range(self.columns.width)])

    def _mapped(self) -> tuple[Floats, Floats | None]:
        """The inverse for the design's own columns, (p, p + 1, fits), and its error if notable."""
        columns, first, own = self.columns, self._first, self.factor.inverse
        shifts = {atom: Pair(origin) for atom, origin in self._origins.items()}
        for atom in columns.centred:
            # The mean is rounded, as `ols` rounds the one that it subtracts.
            mean = self._origins[atom] + self.sums["mean", atom] / self.count
            shifts[atom] = exact_sum(self._origins[atom], -mean)
        moves = columns.moves(shifts, {i: its.triangle for i, its in self._polynomials.items()})
        mapped = first.rough["columns"].inverse if first and self._is_precise else self._inverse
        is_simple = columns.has_ones and columns.source.cov.is_classical
        # Otherwise nothing reads the inverse again.
        if first or columns.polynomials or columns.rounded_dates or not is_simple:
            mapped = mapped.copy()
        if self.is_absent.any():
            mapped[:-1] *= ~self.is_absent[:, None]
        if self._is_precise:  # what cancels is in the rough factor, which is exact as it stands
            pair = Pair(mapped, np.zeros_like(mapped))
            for target, j, factors in moves:
                part = functools.reduce(multiply, [*factors, pair.take(np.s_[j, j:])])
                at = np.s_[target, j:]
                pair.high[at], pair.low[at] = add(pair.take(at), part)
            mapped, doubt = times(mapped, own), 4 * ROUNDOFF * times(np.abs(mapped), np.abs(own))
        else:  # this rounds no more than the columns were rounded, which the errors allow for
            for target, j, factors in moves:
                mapped[target, j:] += math.prod(each.high for each in factors) * mapped[j, j:]
            if not (columns.polynomials or (first and columns.centred)):
                return mapped[:-1], None
            doubt = np.zeros_like(mapped)
        # An error in a mean or in a polynomial passes a share of each coefficient to lower ones.
        shifts = dict.fromkeys(shifts, Pair(0.0))
        for atom in columns.centred if first else ():
            shifts[atom] = Pair(4 * ROUNDOFF * self.sums["deviation", atom] / self.count)
        shares = {atom: its.shares() for atom, its in self._polynomials.items()}
        for target, j, factors in columns.moves(shifts, shares):
            doubt[target] += np.abs(math.prod(each.high for each in factors) * mapped[j])
        return mapped[:-1], doubt[:-1]

    def _surely_dependent(self) -> Mask:
        """The columns, y last, that `ols` is sure to find that the earlier ones determine."""
        columns, is_dependent = self.columns, self._squares == 0
        if is_dependent.any() and columns.squares_can_underflow:
            is_dependent[:] = False
        if not self._is_precise:
            return np.asarray(is_dependent)
        # No more than `Factor.magnitudes`, however far the origin is from the mean.
        sizes, means = np.sqrt(self._spreads()), self._totals("sum") / self._weight
        for j, origin in self._plain_origins():
            sizes[j] += np.abs(origin + means[j]) * np.sqrt(self._weight)
        below = np.array([*[ALIASED_BELOW] * (columns.width - 1), PERFECT_BELOW])[:, None]
        limits = below * column_sums(sizes, np.abs(self._inverse))
        limits = np.minimum(limits, LARGEST_LEFTOVER * sizes)
        # A product about an outlying row can be far larger than it is about the means.
        limits /= np.float_power(self.count, max(columns.degree - 1, 0))
        for j, _ in self._plain_origins():  # whose own share no origin changes
            limits[j] = np.maximum(limits[j], below[j] * sizes[j])
        leftovers = np.abs(self.factor.pivots) + self._unit * self._inflations
        if (is_rounding := (leftovers < (limits / _MARGIN) ** 2) & self._is_in_range()).any():
            is_dependent |= is_rounding & ~columns.has_far_rows[self.fits]
        return np.asarray(is_dependent)

    def _spreads(self) -> Floats:
        """No more than the columns' sums of squares about their means."""
        explained = self._totals("sum") ** 2 / self._weight
        return np.asarray(np.maximum(self._squares * (1 - 4 * self._unit) - explained, 0.0))

    def _plain_origins(self) -> list[tuple[int, Floats]]:
        built = {each.position for each in self.columns.built}
        plain = (each for each in self.columns.all if each.position not in built)
        return [(each.position, self._origins[atom]) for each in plain for atom in each.moved]

    def _is_in_range(self) -> Mask | bool:
        squares = self._squares
        if squares.min() > _FEWEST_SQUARES and squares.max() < _MOST_SQUARES:
            return True
        is_usable = (squares < _MOST_SQUARES) & ((squares > _FEWEST_SQUARES) | (squares == 0))
        return np.asarray(is_usable.all(axis=0))

    def _is_accurate(self, doubt: Floats | None) -> Mask:
        columns, first, weights = self.columns, self._first, self.weights
        # Squared, as those of a sum of squares are; see `factor.growth_of` for the bound.
        growth = self._growth - (self.rank - 2)
        cancelled = np.sqrt(self._inflations[-1])
        relative = np.where(self.is_exact, 0.0, cancelled / self.residual)
        self.error = self._unit * (growth + relative * relative)
        self.fitted_error = self._unit * np.sqrt(growth) * cancelled
        for polynomials in self._polynomials.values():
            self.error += polynomials.error
        if first or self._polynomials:
            # The product with the rough inverse rounds each row as Householder's QR would.
            rounding = ROUNDOFF * (2 + 2 * columns.degree)
            rounding *= columns.width * ROUNDOFF if self._is_precise else 1.0
            self._allow_for(rounding * np.sqrt(self._squares))
        if columns.rounded_dates:
            self._allow_for(self._lost_in_dates())
        floor, errors = self.residual / np.sqrt(self.count), self.fitted_error
        if doubt is not None:
            shares = np.sqrt(row_squares(doubt[:, :-1], weights)) / self.unit_errors
            self.error += np.where(self.is_absent, 0.0, shares).max(axis=0)
            errors = errors + doubt[:, -1] / self.unit_errors
        is_within = errors <= PROMISE * floor
        if not is_within.all():
            is_within = is_within | (
                errors * self.unit_errors <= PROMISE * np.abs(self.mapped[:, -1])
            )
        is_within = ((is_within & (weights > 0)) | self.is_absent).all(axis=0)
        is_finite = np.isfinite(self.mapped[:, -1].sum(axis=0) + self.unit_errors.sum(axis=0))
        return np.asarray(is_within & is_finite & (self.error <= PROMISE))

    def _lost_in_dates(self) -> Floats:
        """How far the columns move when days are rounded. Where that shows, only `ols` will do."""
        dates, lengths = set(self.columns.rounded_dates), np.sqrt(self._squares)
        is_dated = [[not dates.isdisjoint(dict(each.column.powers))] for each in self.columns.all]
        unmoved: Floats = lengths * is_dated
        days = {atom: Pair(origin * (atom in dates)) for atom, origin in self._origins.items()}
        for target, j, factors in self.columns.moves(days, {}):
            unmoved[j] += np.abs(math.prod(each.high for each in factors)) * lengths[target]
        return 2 * ROUNDOFF * self.columns.degree * unmoved

    def _allow_for(self, changes: Floats) -> None:
        """Add to the errors the effect of changes of these lengths in the columns."""
        lost = column_sums(changes, self._absolute)
        in_predictors = np.sqrt(np.einsum("jf,jf,jf->f", lost[:-1], lost[:-1], self.weights))
        self.error += in_predictors + np.where(self.is_exact, 0.0, lost[-1] / self.residual)
        self.fitted_error += in_predictors * self.residual + lost[-1]

    def _is_clear_of_rounding(self) -> Mask:
        """Whether the ordinary solver would find no aliased column and no perfect fit here."""
        # Each column's `Factor.magnitudes` over its length, squared and halved, or more.
        ratios, squares = np.ones_like(self._squares), self._squares
        for j, origin in self._plain_origins():
            ratios[j] += origin * origin * self._weight / squares[j]
        ratios[squares == 0] = 1.0
        for j, column, _, _ in self.columns.built:
            for atom, power in column.powers:
                size, spread = self.sums["size", atom], self.sums["spread", atom]
                ratios[j] += _BUILT_MARGIN * power * np.where(spread > 0, size / spread, 1.0)
            ratios[j] **= 2
        if self._first:
            sizes = column_sums(np.sqrt(ratios * squares), np.abs(self._inverse))
            noise, response = (sizes[:-1] ** 2 * self.weights).max(axis=0), sizes[-1] ** 2
        else:  # bounds by the Cauchy-Schwarz inequality, which save a pass over the matrices
            total = ratios.sum(axis=0)
            noise, response = total * self._growth, total * self._inflations[-1]
        self._response_noise = _MARGIN * PERFECT_BELOW * np.sqrt(2 * response)
        below = max(ALIASED_BELOW, roundoff_of(self.columns.source.rows.variables))
        is_clear = 2 * noise < (_MARGIN * below) ** -2
        is_clear &= self.is_exact | (self._response_noise < self.residual)
        return np.asarray(is_clear & self._is_in_range() & ~self._is_aliased.any(axis=0))

    def _explained(self) -> Floats:
        """The root of the explained sum of squares. A fit for which it is in doubt is not good."""
        effects = self.effects[int(self.columns.has_ones) :]
        if not self.columns.has_ones:
            ones = column_sums(self._totals("sum"), self._inverse)[:-1]
            ones *= np.sqrt(self.weights / self._weight)
            lost = self._unit * column_sums(np.sqrt(self._squares), self._absolute)[:-1]
            doubt = self.error + np.einsum("jf,jf->f", lost, np.sqrt(self.weights))
            level = np.einsum("jf,jf->f", ones, effects) * self._spans_constant
            effects = (effects - ones * level) * (self.count > 1)
            length = np.hypot.reduce([*effects, self.residual])
            self.is_good &= np.where(
                self._spans_constant,
                (doubt * np.abs(level) <= _R_SQUARED_TOLERANCE * length) | (self.count == 1),
                # Numeric columns may sum to a constant, which the ordinary solver can tell.
                1 - np.einsum("jf,jf->f", ones, ones) > 10 * doubt,
            )
        explained: Floats = np.sqrt(np.einsum("jf,jf->f", effects, effects))
        if self.is_exact.any():
            is_constant = (self._squares[-1] == 0) | (self.count == 1)
            self.is_good &= ~self.is_exact | is_constant | (explained > 4 * self._response_noise)
        return explained

    def record(self) -> None:
        """Enter the good fits and the singular ones in the results. The rest stay open."""
        results, fits, at, good = self.results, self.fits, self._at, self.is_good
        design, is_kept = self.columns.source.design, good & ~self.is_absent
        scales = np.array([[1 / column.scale] for column in design.columns])
        if self._polynomials or not is_kept.all():
            scales = np.where(is_kept, scales, np.nan)
        for j, column, _, _ in self.columns.all:
            for atom, power in column.powers:
                if atom in self._polynomials:
                    scales[j] *= self._polynomials[atom].lengths[power]
        results.coefficients[:, at] = 0.0 - self.mapped[:, -1] * scales
        results.errors[:, at] = self.errors * np.abs(scales)
        results.residual[at] = np.where(good, self.residual / np.sqrt(self.latest_weight), np.nan)
        results.origins[at] = np.where(good, self._origin_rows, -1)
        results.explained[at] = self.explained / np.sqrt(self.latest_weight)
        results.spans_constant[at] = self._spans_constant
        results.is_open[at], results.has_tests[at] = ~good, good & ~self.is_exact
        if (exact := good & self.is_exact).any():
            causes = np.where(self.df == 0, self.count, -1 * (self.explained == 0))
            results.explain(fits[exact], causes[exact], _why_exact)
        # `ols` may refuse a polynomial before it comes to the aliased column.
        if self._is_aliased.any() and not self._polynomials:
            aliased, at = self._is_aliased.any(axis=0), self._is_aliased.argmax(axis=0)
            results.is_singular[fits] |= aliased
            if design.sources.categories:  # only `ols` can tell what lies within a factor
                spreads = self._spreads() if self._is_precise else self._squares
                aliased &= spreads[at, np.arange(len(at))] == 0
            results.refuse(fits[aliased], at[aliased], lambda j: singular(design.columns[j].name))


def _why_exact(cause: int) -> str:
    """The cause is the observations if no df are left; else -1 for a constant response, or 0."""
    return why_exact(cause, int(cause <= 0), is_constant=cause < 0)

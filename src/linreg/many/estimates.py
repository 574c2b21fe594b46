"""From sums over the rows of a batch of fits to their estimates, and whether to trust each.

The error model is that of `linalg.factor.from_triangle`, and the test that of `linalg.solver`.
"""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.narrow_floats import roundoff_of
from linreg.linalg.extended import ROUNDOFF, Pair, exact_sum
from linreg.linalg.factor import ALIASED_BELOW, LARGEST_LEFTOVER, PERFECT_BELOW
from linreg.linalg.solver import PROMISE
from linreg.many.columns import ColumnBuilder, Preconditioner
from linreg.many.elimination import (
    column_squares,
    column_sums,
    eliminate,
    precise_times,
    row_squares,
    times,
)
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


class BatchSums(NamedTuple):
    """What was summed over the rows of a batch of fits, which lie along the last axis."""

    fits: Integers
    origins: Integers
    gram: Floats
    """Packed upper triangles."""
    extras: Mapping[Any, Floats]
    preconditioner: Preconditioner | None
    rounding: float
    """The relative error of the sums; see `passes.summation_error`."""


class BatchEstimates:
    """A batch's estimates. ``is_good`` marks the fits that keep the promise."""

    def __init__(self, builder: ColumnBuilder, results: Results, sums: BatchSums) -> None:
        self.builder, self.results, self.sums = builder, results, sums
        first, last = sums.fits[0], sums.fits[-1]
        is_run = last - first == len(sums.fits) - 1 and (np.diff(sums.fits) == 1).all()
        self.fits = fits = slice(first, last + 1) if is_run else sums.fits
        self.is_absent, self.rank = results.is_absent[:, fits], results.rank[fits]
        self.count = results.observations[fits]
        self.df = self.count - self.rank
        self._lacks_levels = bool(self.is_absent.any())
        self._unit = sums.rounding
        self._is_precise = bool(sums.preconditioner and sums.preconditioner.is_precise)
        skipped = self.is_absent if self._lacks_levels else None
        self.factor = factor = eliminate(sums.gram, builder.width, skipped)
        self.weights = factor.reciprocals[:-1]
        self._origins = builder.origin_values(sums.origins, fits)

        self.inverse, self.effects = factor.inverse, factor.triangle[:-1, -1]
        self._squares = factor.squares
        if sums.preconditioner:
            rough = sums.preconditioner.rough
            self.inverse = times(rough.inverse, factor.inverse)
            self.effects = times(factor.triangle[:-1], rough.triangle[:, -1:])[:, 0]
            self._squares = self._extras("squares")
        self._weight = sums.extras.get("weight", self._squares[0])
        self._inflations = column_squares(factor.squares, factor.inverse)
        self._total_growth = np.einsum("jf,jf->f", self._inflations[:-1], self.weights)
        self.singular_at, self._is_perfect = self._dependencies()
        self.is_exact = self._is_perfect | (self.df == 0)
        self.residual = np.sqrt(np.where(self.is_exact, 0.0, factor.pivots[-1]))
        self.sigma = self.residual / np.sqrt(self.df)

        self.mapped = self._mapped()
        self.coefficients = 0.0 - self.mapped[:, -1]
        self.unit_errors = np.sqrt(row_squares(self.mapped[:, :-1], self.weights))
        self.errors = self.unit_errors * self.sigma
        self.wald_f: Floats | float = np.nan
        self.is_good = self._is_accurate() & self._is_clear_of_rounding()
        self.explained = self._explained()

    @functools.cached_property
    def _absolute(self) -> Floats:
        """The inverse as its rounding sees it: with no cancellation between its two factors."""
        own: Floats = np.abs(self.factor.inverse)
        first = self.sums.preconditioner
        return times(np.abs(first.rough.inverse), own) if first else own

    def _extras(self, kind: str) -> Floats:
        return np.array([self.sums.extras[kind, j] for j in range(self.builder.width)])

    @functools.cached_property
    def _shifts(self) -> list[Pair]:
        """Each atom's origin, measured from where the design's own columns have their zero."""
        shifts = list(map(Pair, self._origins))
        for atom in self.builder.centred:
            # The mean is rounded, as `ols` rounds the one that it subtracts.
            mean = self._origins[atom] + self.sums.extras["mean", atom] / self.count
            shifts[atom] = exact_sum(self._origins[atom], -mean)
        return shifts

    def _mapped(self) -> Floats:
        """The inverse in terms of the design's own columns."""
        first, builder = self.sums.preconditioner, self.builder
        if not (first and first.is_precise):
            is_needed_later = (
                first or not builder.layout.has_ones or builder.has_sandwich or builder.rounds_dates
            )
            mapped = self._without_absent(self.inverse.copy() if is_needed_later else self.inverse)
            self.builder.move_back(mapped, [shift.high for shift in self._shifts])
            return mapped[:-1]
        inverse = precise_times(first.rough.inverse, self.factor.inverse)
        inverse = Pair(*map(self._without_absent, inverse))
        self.builder.move_back_precisely(inverse, self._shifts)
        return np.asarray(inverse.high[:-1])

    def _mapped_bounds(self) -> Floats:
        """`_mapped` without cancellation. A mean is as uncertain as the deviations behind it."""
        shifts = [np.abs(shift.high) for shift in self._shifts]
        for atom in self.builder.centred:
            shifts[atom] += self.sums.extras["deviation", atom] / self.count
        bounds = self._without_absent(self._absolute.copy())
        self.builder.move_back(bounds, shifts, bound=True)
        return bounds[:-1]

    def _without_absent(self, matrices: Floats) -> Floats:
        if self._lacks_levels:
            matrices[:-1] *= ~self.is_absent[:, None]
        return matrices

    def _dependencies(self) -> tuple[Integers, Mask]:
        """The first column that is surely aliased, or -1, and whether the fit is surely perfect."""
        is_dependent = self._squares == 0
        self._has_zeros = bool(is_dependent.any())
        if self._has_zeros and self.builder.squares_can_underflow:
            is_dependent[:] = False
        if self._is_precise:
            sizes = self._least_magnitudes()
            below = np.array([*[ALIASED_BELOW] * (self.builder.width - 1), PERFECT_BELOW])[:, None]
            limits = below * column_sums(sizes, np.abs(self.inverse))
            limits = np.minimum(limits, LARGEST_LEFTOVER * sizes) / _MARGIN
            # A product about an outlying row can be far larger than it is about the means.
            limits /= np.float_power(self.count, max(self.builder.degree - 1, 0))
            for position, _ in self._plain_origins():  # whose own share no origin changes
                own = below[position] * sizes[position] / _MARGIN
                np.maximum(limits[position], own, out=limits[position])
            leftovers = np.abs(self.factor.pivots) + self._unit * self._inflations
            if (is_rounding := (leftovers < limits**2) & self._is_in_range()).any():
                is_dependent |= is_rounding & ~self.builder.has_far_rows[self.fits]
        is_aliased = is_dependent[:-1] & ~self.is_absent
        first = np.full(len(self.count), -1)
        if is_aliased.any():
            first = np.where(is_aliased.any(axis=0), is_aliased.argmax(axis=0), -1)
        return first, is_dependent[-1]

    def _squares_about_mean(self) -> Floats:
        """No more than the true ones."""
        means = self._extras("sum") / self._weight
        return np.asarray(self._squares * (1 - 4 * self._unit) - means * means * self._weight)

    def _least_magnitudes(self) -> Floats:
        """No more than `Factor.magnitudes`, however far the origin is from the mean."""
        means = self._extras("sum") / self._weight
        sizes: Floats = np.sqrt(np.maximum(self._squares_about_mean(), 0.0))
        for position, origin in self._plain_origins():
            sizes[position] += np.abs(origin + means[position]) * np.sqrt(self._weight)
        return sizes

    def _plain_origins(self) -> list[tuple[int, Floats]]:
        built = {each.position for each in self.builder.layout.built}
        plain = (each for each in self.builder.columns if each.position not in built)
        return [(each.position, self._origins[atom]) for each in plain for atom in each.moved]

    def _is_in_range(self) -> Mask | bool:
        squares = self._squares
        if squares.min() > _FEWEST_SQUARES and squares.max() < _MOST_SQUARES:
            return True
        is_usable = (squares < _MOST_SQUARES) & ((squares > _FEWEST_SQUARES) | (squares == 0))
        return np.asarray(is_usable.all(axis=0))

    def _is_accurate(self) -> Mask:
        weights, preconditioner = self.weights, self.sums.preconditioner
        # Squared, as those of a sum of squares are; see `factor.growth_of` for the bound.
        growth = self._total_growth - (self.rank - 2)
        cancelled = np.sqrt(self._inflations[-1])
        relative = np.where(self.is_exact, 0.0, cancelled / self.residual)
        self.error = self._unit * (growth + relative * relative)
        self.fitted_error = self._unit * np.sqrt(growth) * cancelled
        # `ols` rounds days and means, and where that shows, only `ols` can give its answer.
        if self.builder.rounds_dates:
            self._allow_for(self.builder.lost_in_dates(np.sqrt(self._squares), self._origins))
        slack: Any = 0.0
        if preconditioner:
            plain = rounding = ROUNDOFF * (2 + 2 * self.builder.degree)
            if preconditioner.is_precise:
                rounding *= self.builder.width * ROUNDOFF
            # The product with the rough inverse rounds each row as Householder's QR would.
            self._allow_for(rounding * np.sqrt(self._squares))
            # So do the product of the two inverses, and the way back to the design's columns.
            bounds = (plain if self.builder.centred else rounding) * self._mapped_bounds()
            shares = np.sqrt(row_squares(bounds[:, :-1], weights)) / self.unit_errors
            self.error += np.where(self.is_absent, 0.0, shares).max(axis=0)
            slack = bounds[:, -1]
        is_within = self.fitted_error <= PROMISE * self.residual / np.sqrt(self.count)
        if preconditioner or not is_within.all():
            floor = self.unit_errors * (self.residual / np.sqrt(self.count))
            allowed = PROMISE * np.maximum(np.abs(self.coefficients), floor)
            each = self.fitted_error * self.unit_errors + slack <= allowed
            is_within = (each | self.is_absent).all(axis=0)
        is_within &= np.isfinite(self.coefficients.sum(axis=0) + self.unit_errors.sum(axis=0))
        is_within &= ((weights > 0) | self.is_absent).all(axis=0)
        return np.asarray(is_within & (self.error <= PROMISE))

    def _allow_for(self, changes: Floats) -> None:
        """Add to the errors the effect of changes of these lengths in the columns."""
        lost = column_sums(changes, self._absolute)
        in_predictors = np.sqrt(np.einsum("jf,jf,jf->f", lost[:-1], lost[:-1], self.weights))
        self.error += in_predictors + np.where(self.is_exact, 0.0, lost[-1] / self.residual)
        self.fitted_error += in_predictors * self.residual + lost[-1]

    def _is_clear_of_rounding(self) -> Mask:
        """Whether the ordinary solver would find no aliased column and no perfect fit here."""
        extras, squares = self.sums.extras, self._squares
        if self._has_zeros:
            squares = np.where(squares > 0, squares, np.inf)
        # Each column's `Factor.magnitudes` over its length, squared and halved, or more.
        ratios = np.ones_like(squares)
        for position, origin in self._plain_origins():
            ratios[position] += origin * origin * self._weight / squares[position]
        for position, column, _, _ in self.builder.layout.built:
            for atom, power in column.powers:
                size, spread = extras["size", atom], extras["spread", atom]
                ratios[position] += _BUILT_MARGIN * power * np.where(spread > 0, size / spread, 1.0)
            ratios[position] **= 2
        if self.sums.preconditioner:
            sizes = column_sums(np.sqrt(ratios * self._squares), np.abs(self.inverse))
            noise, response = (sizes[:-1] ** 2 * self.weights).max(axis=0), sizes[-1] ** 2
        else:  # bounds by the Cauchy-Schwarz inequality, which save a pass over the matrices
            total = ratios.sum(axis=0)
            noise, response = total * self._total_growth, total * self._inflations[-1]
        self._response_noise = _MARGIN * PERFECT_BELOW * np.sqrt(2 * response)
        below = max(ALIASED_BELOW, roundoff_of(self.builder.source.rows.variables))
        is_clear = 2 * noise < (_MARGIN * below) ** -2
        is_clear &= self.is_exact | (self._response_noise < self.residual)
        return np.asarray(is_clear & self._is_in_range() & (self.singular_at < 0))

    def _explained(self) -> Floats:
        """The root of the explained sum of squares. A fit for which it is in doubt is not good."""
        layout = self.builder.layout
        effects = self.factor.pivots[:-1] * np.sqrt(self.weights)
        effects *= self.effects
        if layout.has_ones:
            effects = effects[1:]
        else:
            ones = column_sums(self._extras("sum"), self.inverse)[:-1]
            ones *= np.sqrt(self.weights / self._weight)
            lost = self._unit * column_sums(np.sqrt(self._squares), self._absolute)[:-1]
            doubt = self.error + np.einsum("jf,jf->f", lost, np.sqrt(self.weights))
            if self.builder.spans_constant:
                level = np.einsum("jf,jf->f", ones, effects)
                effects -= ones * level
                length = np.hypot.reduce([*effects, self.residual])
                self.is_good &= doubt * np.abs(level) <= _R_SQUARED_TOLERANCE * length
            else:  # numeric columns may sum to a constant, which the ordinary solver can tell
                self.is_good &= 1 - np.einsum("jf,jf->f", ones, ones) > 10 * doubt
        explained: Floats = np.sqrt(np.einsum("jf,jf->f", effects, effects))
        if self.is_exact.any():
            is_real = (explained > 4 * self._response_noise) | (self._squares[-1] == 0)
            self.is_good &= ~self.is_exact | is_real
        return explained

    def record(self) -> None:
        """Enter the good fits and the singular ones in the results. The rest stay open."""
        results, fits, good = self.results, self.fits, self.is_good
        design = self.builder.source.design
        scales = np.array([[column.scale] for column in design.columns])
        if self._lacks_levels or not good.all():
            scales = np.where(good & ~self.is_absent, scales, np.nan)
        results.coefficients[:, fits] = self.coefficients / scales
        results.errors[:, fits] = self.errors / np.abs(scales)
        results.residual[fits] = np.where(good, self.residual, np.nan)
        results.explained[fits] = self.explained
        results.wald_f[fits] = self.wald_f
        results.spans_constant[fits] = self.builder.spans_constant
        results.is_open[fits] = ~good
        results.has_tests[fits] = good & ~self.is_exact
        if (exact := good & self.is_exact).any():
            causes = np.where(self.df == 0, self.count, -1 * (self.explained == 0))
            results.explain(self.sums.fits[exact], causes[exact], _why_exact)
        if (aliased := self.singular_at >= 0).any():
            results.is_singular[fits] |= aliased
            if design.sources.categories:  # only `ols` can tell what lies within a factor
                spreads = self._squares_about_mean() if self._is_precise else self._squares
                aliased &= spreads[self.singular_at, np.arange(len(aliased))] <= 0
            results.refuse(
                self.sums.fits[aliased],
                self.singular_at[aliased],
                lambda column: singular(design.columns[column].name),
            )


def _why_exact(cause: int) -> str:
    """The cause is the observations if no df are left; else -1 for a constant response, or 0."""
    return why_exact(cause, int(cause <= 0), is_constant=cause < 0)

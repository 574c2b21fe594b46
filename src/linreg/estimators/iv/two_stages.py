"""Two-stage least squares: b = (Xhat'Xhat)⁻¹Xhat'y, for Xhat the fit of X on the instruments.

With V = X - Xhat, least squares of y - Vb on Xhat gives b again, and its residuals are the
structural ones, y - Xb. So the usual solver finds the factor, the scale and every score.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.design.design import Design
from linreg.errors import ModelError, counted, listing
from linreg.estimators.iv.auxiliary import columns_of, last_columns, reduced_form
from linreg.linalg.blocks import combine, cross, map_products, sum_blocks
from linreg.linalg.extended import Pair, add, multiply, power_of_two, product, subtract
from linreg.linalg.passes import summation_error
from linreg.linalg.refinement import combination_error
from linreg.linalg.solver import PROMISE, OutOfRangeError, row_lengths
from linreg.model.absorbed import absorb
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Estimator
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.model.transform import Transform, read_basis

_SLICES = 2
_MOST_ROUNDS = 4
_SAMPLE = 256
# Below this singular value, columns of length 1 are too nearly dependent to be judged in float64.
_LEAST_SINGULAR = 1e-7

_Read = Callable[[slice, bool], Pair]
"""Gives the columns on a run of rows, and if asked, in extended precision."""


@dataclass(eq=False)
class Projected(Transform):
    """``[Xhat, y - Vb]``, after any absorbed effects. New rows keep their own X."""

    inner: Transform | None
    endogenous: Integers
    """The positions of the k columns that change."""
    fitted: Pair
    """The endogenous columns of Xhat, (k, n)."""
    slopes: Pair
    """The endogenous columns' part of b, (k,), in the basis."""
    raw_norms: Floats
    is_delicate: bool
    """Whether float64 would lose promised digits."""

    def __post_init__(self) -> None:
        if self.inner:
            self.absorbed, self.parameters = self.inner.absorbed, self.inner.parameters

    def read(self, basis: Basis, rows: Rows, block: slice, *, precise: bool, new: bool) -> Pair:
        precise |= self.is_delicate
        read = self.inner.read if self.inner else read_basis
        columns, own = read(basis, rows, block, precise=precise, new=new), self.endogenous
        if new:
            return columns
        fitted, (high, low) = self.fitted.take(np.s_[:, block]), columns
        if precise:
            left = subtract(columns.take(own), fitted)
            moved = product(self.slopes.take(None), left, _SLICES, self.raw_norms[own])
            high[-1], low[-1] = subtract(columns.take(-1), moved.take(0))
            high[own], low[own] = fitted
        else:
            high[-1] -= np.einsum("k,km->m", self.slopes.high, high[own] - fitted.high)
            high[own] = fitted.high
        return columns


class FirstStage(NamedTuple):
    """What a fit with its rows keeps of the first stage."""

    projected: Projected
    redundant: list[str]
    """The instruments' columns that others determine."""


def two_stage(estimator: Estimator, design: Design, rows: Rows) -> State:
    """The fit, whose factor is that of Xhat but whose rows are read as X."""
    model = design.model
    reduced_design, rows = reduced_form(design, rows)
    reduced, own = least_squares(reduced_design, rows), columns_of(design, model.endogenous)
    if set(own) & set(design.layout(frozenset()).constant) and not reduced.spans_constant:
        raise ModelError(
            "Without an intercept, the levels of an endogenous factor stand in for it, and the "
            "instruments have no constant to match. Keep the intercept."
        )
    slopes = None

    def transformer(basis: Basis, some: Rows) -> Projected:
        first = reduced if some is rows else least_squares(*reduced_form(design, some))
        projected = _project(first, design, basis, own)
        return projected if slopes is None else replace(projected, slopes=slopes)

    # The residuals are off by V times the error in the slopes that were assumed. The first guess
    # nearly always does, and each round gains as many digits again.
    for _ in range(_MOST_ROUNDS):
        state = least_squares(design, rows, transformer=transformer)
        projected, factor = cast(Projected, state.transform), state.solution.factor
        slopes = factor.inverse.take((own, -1)).scaled(-1)
        error = np.abs(subtract(slopes, projected.slopes).high) @ projected.raw_norms[own]
        projected.slopes = slopes
        if factor.perfect or error <= PROMISE / 10 * factor.residual:
            break
    excluded = last_columns(reduced, len(model.exogenous))
    redundant = [reduced_design.names[i] for i in excluded if not reduced.is_kept[i]]
    if factor.aliased and state.rank < (plain := least_squares(design, rows)).rank:
        raise _unidentified(plain, len(excluded) - len(redundant), redundant)
    return with_estimate(
        replace(state, transform=projected.inner),
        estimator,
        scale=state.scale,
        explained=state.explained,
        findings=FirstStage(projected, redundant),
    )


def _unidentified(plain: State, count: int, redundant: list[str]) -> ModelError:
    design = plain.design
    names = [
        design.names[i] for i in columns_of(design, design.model.endogenous) if plain.is_kept[i]
    ]
    if count >= len(names):
        return ModelError(
            f"The instruments do not identify {listing(names, 6, str)}: beyond the exogenous "
            "terms, they explain nothing of it, or of some combination. Use other instruments."
        )
    lost = (
        f" {listing(redundant, 6, str)} cannot count, being determined by the exogenous terms, "
        "any absorbed effects and the earlier instruments."
    )
    return ModelError(
        f"Too few instruments: the model has {counted(len(names), 'endogenous column')} "
        f"({listing(names, 6, str)}) and {counted(count, 'instrument')} besides the exogenous "
        f"terms.{lost if redundant else ''} Give at least one instrument for each."
    )


def _reader(transform: Transform | None, basis: Basis, rows: Rows) -> _Read:
    read = transform.read if transform else read_basis
    return lambda block, precise: read(basis, rows, block, precise=precise, new=False)


def _project(reduced: State, design: Design, basis: Basis, own: Integers) -> Projected:
    """The first stage of a basis's ``own`` columns. ``reduced`` is y's fit on the instruments."""
    rows, factor = reduced.rows, reduced.solution.factor
    inner = absorb(design.model, basis, rows) if design.model.absorbed else None
    read, instruments = _reader(inner, basis, rows), _reader(reduced.transform, reduced.basis, rows)
    # In these units no square overflows.
    units = power_of_two(np.abs(read(slice(0, min(rows.length, _SAMPLE)), False).high).max(axis=1))

    outside = [*own, -1]  # the other columns are among the instruments

    def cross_products(block: slice) -> Floats:
        columns = read(block, False).high
        columns *= 1 / units[:, None]
        weighted = columns if rows.weights is None else columns * rows.weights[block]
        with_instruments = cross(instruments(block, False).high, weighted)
        return np.vstack([cross(columns[outside], weighted), with_instruments])

    sums = sum_blocks(cross_products, rows.length, len(units) + len(factor.norms))
    whitening = factor.inverse.high[:, reduced.is_kept]
    whitened = whitening.T @ sums[len(outside) :]
    gram = whitened.T @ whitened
    gram[outside] = gram.T[outside] = sums[: len(outside)]
    if not np.isfinite(gram.diagonal()).all():
        raise OutOfRangeError(int(gram.diagonal().argmax()))
    guess, is_delicate = _first_guess(reduced, whitened, gram, own)
    coefficients = Pair((whitening @ whitened[:, own] * units[own]).T)
    norms = np.sqrt(gram.diagonal()) * units
    for _ in range(2 if is_delicate and reduced.rank else 0):
        coefficients = _refined(reduced, instruments, read, own, coefficients, units[own])

    high = rows.room_for(len(own))
    low = np.empty_like(high) if is_delicate else 0.0

    def fill(block: slice) -> None:
        values = instruments(block, is_delicate)
        if isinstance(low, np.ndarray):
            high[:, block], low[:, block] = product(coefficients, values, _SLICES, factor.norms)
        else:
            high[:, block] = combine(coefficients.high, values.high)

    list(map_products(fill, rows.length, len(factor.norms), _SLICES * is_delicate))
    slopes = Pair(guess[own] * units[-1] / units[own])
    raw_norms = inner.raw_norms if inner else norms
    return Projected(inner, own, Pair(high, low), slopes, raw_norms, is_delicate)


def _first_guess(
    reduced: State, whitened: Floats, gram: Floats, own: Integers
) -> tuple[Floats, bool]:
    """b, (p,), from Q'[X y] and the Gram matrix of [X y]; and whether it needs extra precision."""
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    left, singular, right = np.linalg.svd(whitened[:, :-1] / norms[:-1], full_matrices=False)
    is_clear = singular > _LEAST_SINGULAR
    inverse = right[is_clear].T / singular[is_clear] @ left[:, is_clear].T
    guess = inverse @ whitened[:, -1] / norms[:-1]
    combination = np.append(-guess, 1)
    variance = combination @ gram @ combination / reduced.observations
    if np.count_nonzero(is_clear) < len(guess) or not variance > 0:
        return guess, True
    # An error in Xhat counts beside what the other columns leave of it, which weak instruments
    # make small. It moves b by as much again for each sigma of the residuals that they explain.
    factor, sigma = reduced.solution.factor, math.sqrt(variance)
    in_first = factor.errors.predictors + summation_error(reduced.rows.length) * factor.growth
    in_second = row_lengths(inverse[own]).sum() * (
        1 + np.linalg.norm(whitened @ combination) / sigma
    )
    in_residuals = combination_error(len(norms), 0) * np.linalg.norm(norms * combination) / sigma
    return guess, not in_first * in_second + in_residuals <= PROMISE / 2


def _refined(
    reduced: State,
    instruments: _Read,
    read: _Read,
    own: Integers,
    coefficients: Pair,
    units: Floats,
) -> Pair:
    """The first stage's coefficients, (k, w), plus those of its residuals on the instruments."""
    rows, factor, weights = reduced.rows, reduced.solution.factor, reduced.rows.weights_or_ones

    def cross_products(block: slice) -> Pair:
        values = instruments(block, True)
        fitted = product(coefficients, values, _SLICES, factor.norms)
        left = subtract(read(block, True).take(own), fitted).scaled(1 / units[:, None])
        weighted = multiply(left, Pair(weights[block])).transposed()
        return product(values, weighted, _SLICES, np.sqrt(weights[block]))

    parts = map_products(cross_products, rows.length, len(factor.norms), _SLICES)
    whitening = factor.inverse.take(np.s_[:, reduced.is_kept]).transposed()
    whitened = product(whitening, functools.reduce(add, parts), _SLICES, factor.norms)
    step = product(whitened.transposed(), whitening, _SLICES, np.ones(reduced.rank))
    return add(coefficients, step.scaled(units[:, None]))

"""A design's columns as the penalised solvers take them, and their slopes as coefficients."""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.numbers import all_finite
from linreg.data.rows import Rows
from linreg.design.basis import Basis, place_origins, sample_of
from linreg.design.conversion import NotSpannedError, Span
from linreg.design.design import NOTHING_BARRED, Design
from linreg.design.layout import Layout
from linreg.design.rebase import rebase_of
from linreg.design.swamping import LOST_BEYOND, far_rows, swamped
from linreg.estimators.penalized.sample import ReducedSample, squares
from linreg.linalg.blocks import cross, map_blocks
from linreg.linalg.extended import FULL_SLICES, Pair, add, multiply, product
from linreg.linalg.solver import LARGEST_VALUE, SMALLEST_VALUE
from linreg.model.refitting import condensed_of
from linreg.model.solving import out_of_range
from linreg.model.state import State

# Up to this many times its spread from zero, a column's mean keeps all the digits that count.
_NEAR_ZERO = 1e3
_SAME = 1e-10


class PenalizedColumns(NamedTuple):
    """The columns of ``[X y]`` but for the intercept. Each is the basis's less a constant."""

    design: Design
    basis: Basis
    sample: ReducedSample
    shifts: Floats
    """The basis's columns less the sample's, (p + 1,)."""

    @property
    def means(self) -> Pair:
        """The weighted means of the basis's columns, (p + 1,)."""
        return add(Pair(self.sample.means), Pair(self.shifts))

    @property
    def sizes(self) -> Floats:
        """The root mean square of each column of the basis, with any intercept's."""
        sizes = np.hypot(self.means.high, self.sample.scales)
        return np.append(1.0, sizes) if self.design.has_intercept else sizes

    def combinations(self, slopes: Floats, slices: int = FULL_SLICES) -> Pair:
        """``[-beta, 1]`` in the basis, a column for each row of ``slopes`` (k, p)."""
        high, low = np.zeros((2, len(slopes), len(self.sizes)))
        high[:, self.design.has_intercept : -1], high[:, -1] = -slopes, 1.0
        if self.design.has_intercept:  # it gives the residuals a mean of zero
            means = self.means.take(np.s_[:, None])
            high[:, :1], low[:, :1] = product(Pair(-high[:, 1:]), means, slices, self.sizes[1:])
        return Pair(high, low).transposed()

    def coefficients(self, slopes: Floats) -> Floats:
        """The design's own coefficients, a row for each row of ``slopes``."""
        mapped = rebase_of(self.basis).apply(self.combinations(slopes, 0), 0, self.sizes)
        return 0.0 - mapped[:-1].T

    def twins(self, chosen: Mask) -> list[tuple[int, int]]:
        """Pairs of a column that is left out and a ``chosen`` (p,) one that it repeats.

        Two random sums over the root's rows tell the penalised, standardised columns apart.
        """
        x, _, penalized, _, _ = self.sample.standardized
        probes = np.random.default_rng(0).uniform(-1, 1, (2, x.shape[1]))
        first, second = cross(probes, x, unthreaded=True)
        first, second = np.abs(first), second * np.sign(first)
        left, pairs = np.flatnonzero(~chosen[penalized]), []
        for i in np.flatnonzero(chosen[penalized]).tolist():
            distances = np.hypot(first[left] - first[i], second[left] - second[i])
            is_same = distances <= _SAME * math.hypot(first[i], second[i])
            pairs += [(j, penalized[i]) for j in penalized[left[is_same]].tolist()]
        return pairs


def of_rows(design: Design, rows: Rows, free: Mask, folds: Integers | None) -> PenalizedColumns:
    """The columns on some rows. ``free`` (p,) marks those without a penalty."""
    first = int(design.has_intercept)
    with np.errstate(all="ignore"):
        basis = place_origins(design.sources, _layout(design), rows, resistant=False)
        values, shifts = _stored(basis, rows) or _computed(design, basis, rows)
        sample = ReducedSample.of_rows(values, rows.weights, free, bool(first), folds)
        columns = _in_range(PenalizedColumns(design, basis, sample, shifts))
    if folds is not None:
        _refuse_if_swamped(design, rows, sample)
    return columns


def _refuse_if_swamped(design: Design, rows: Rows, sample: ReducedSample) -> None:
    """Without the fold of a fill value, a column would be only its mean's rounding."""
    spreads = np.sqrt(np.median([squares(f.root) / f.weight for f in sample.folds], axis=0))
    every = (*design.columns[design.has_intercept :], design.response)
    suspects = [every[j] for j in np.flatnonzero(spreads * LOST_BEYOND < sample.scales)]
    if suspects and (far := far_rows(design, rows, suspects)):
        raise swamped(far.farthest)


def of_factor(state: State, free: Mask) -> PenalizedColumns:
    """The columns of a least-squares fit that holds no rows."""
    design, condensed = state.design, state.remember(condensed_of)
    first, layout, total = int(design.has_intercept), _layout(design), state.total_weight
    try:
        if (ones := condensed.ones()) is None:
            raise NotSpannedError
        basis = condensed.problem_for(design, state.observations, layout)[0]
        rows = condensed.in_terms_of(Span((*design.columns, design.response), basis))[0]
    except NotSpannedError:
        raise state.lacks_rows("Without an intercept, standardising the columns") from None
    rows = rows.take(np.s_[first:])
    means = rows.high @ ones.high / total
    root = add(rows, multiply(Pair(-means[:, None]), ones)).high
    sample = ReducedSample.of_root(root, means, total, free, bool(first))
    return _in_range(PenalizedColumns(design, basis, sample, np.zeros(len(means))))


def _layout(design: Design) -> Layout:
    """Only the intercept may make up for a moved origin, or the penalty would change with it."""
    layout = design.layout(NOTHING_BARRED)
    if design.has_intercept and not layout.built:
        return layout
    return design.layout(frozenset(range(design.has_intercept, layout.width)))


def _stored(basis: Basis, rows: Rows) -> tuple[Floats, Floats] | None:
    """The rows' own array and the shifts, if it holds the columns, which saves a copy."""
    if basis.layout.built or len(basis.layout.runs) != 1:
        return None
    ((columns, stored),) = basis.layout.runs
    values, origins = rows.values[stored], basis.origins[columns, 0]
    is_near = np.abs(origins) <= _NEAR_ZERO * np.ptp(values[:, sample_of(rows)], axis=1)
    return (values, -origins) if basis.layout.has_ones and is_near.all() else None


def _computed(design: Design, basis: Basis, rows: Rows) -> tuple[Floats, Floats]:
    """The columns and the shifts. Powers and products stay unrounded until they are shifted."""
    first = int(design.has_intercept)
    values = rows.room_for(basis.layout.width - first)
    degrees = (sum(power for _, power in each.column.powers) for each in basis.layout.built)
    is_precise = first and max(degrees, default=0) > 1
    shifts = basis.block(rows, slice(0, 1))[first:] if is_precise else np.zeros((len(values), 1))

    def fill(block: slice) -> None:
        if is_precise:
            high, low = basis.precise_block(rows, block).take(np.s_[first:])
            values[:, block] = (high - shifts) + low
        else:
            values[:, block] = basis.block(rows, block)[first:]

    list(map_blocks(fill, rows.length, basis.layout.width))
    if not all_finite(values):
        raise _out_of_range(design, np.asarray(~np.isfinite(values).all(axis=1)))
    return values, shifts[:, 0]


def _in_range(columns: PenalizedColumns) -> PenalizedColumns:
    """The solvers work on squares."""
    scales = columns.sample.scales
    is_usable = (math.sqrt(SMALLEST_VALUE) < scales) & (scales < math.sqrt(LARGEST_VALUE))
    _, (moves, _) = rebase_of(columns.basis)  # which hold a constant column's value
    is_vast = np.abs(moves).max(axis=0, initial=0)[-len(scales) :] > LARGEST_VALUE
    is_vast |= np.abs(columns.sample.means) > math.sqrt(LARGEST_VALUE)
    if (is_outside := is_vast | (~is_usable & (scales != 0))).any():
        raise _out_of_range(columns.design, is_outside)
    return columns


def _out_of_range(design: Design, is_outside: Mask) -> Exception:
    columns = (*design.columns[design.has_intercept :], design.response)
    return out_of_range(f"{columns[is_outside.argmax()].name} squared")

"""The within transform: columns less their regression on the factors' indicators.

Each round sums the columns by level, solves for effects and subtracts them. The sums that are left
measure the error, and are the next round's right side, so this is iterative refinement. A round's
effects are rounded so that those of a row add up exactly: what is subtracted lies in the span of
the indicators, however large the columns' offsets are.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import ModelError
from linreg.linalg.blocks import cross, even_slices, map_blocks, map_items, sum_blocks
from linreg.linalg.extended import ROUNDOFF, Pair, add, multiply, power_of_two
from linreg.linalg.fixed_effects.components import Components, with_references
from linreg.linalg.fixed_effects.equations import LevelEquations
from linreg.linalg.fixed_effects.summing import level_sums

# The error allowed in any combination of the columns, as a share of its length.
_TOLERANCE = 1e-11
# Extended precision aims at this share of each column, which is enough for any collinearity.
_FINEST = 1e-24
# Conjugate gradients can bring a residual down to this share of the numbers that were summed.
_SOLVED = 1e-15
_MOST_ROUNDS = 30
_ROWS_AT_ONCE = 2**15


class Within(NamedTuple):
    """Columns as ``columns`` (w, n) plus the ``effects`` (w, L) of each row's levels."""

    columns: Pair
    """Unweighted. ``low`` is zero unless collinearity or poor connections call for it."""
    effects: Pair
    norms: Floats
    """The weighted length of each column as it was read."""
    lengths: Floats
    """The weighted length of each column less its effects."""


def within(
    equations: LevelEquations,
    components: list[Components],
    read: Callable[[slice, bool], Pair],
    width: int,
) -> Within:
    """Sweep the factors out of columns, of which ``read(rows, exact)`` gives blocks (w, m)."""
    high = np.empty((width, len(equations.codes[0])))

    def attempt(columns: Pair, tolerance: float) -> tuple[Within, float, float]:
        scales = _fill(columns, read)
        result, error = sweep(equations, components, columns, tolerance)
        independence = 0.0
        # Some rows give a lower bound, which is nearly always enough.
        for count in (min(_ROWS_AT_ONCE, high.shape[1]), high.shape[1]):
            if np.isfinite(error) and error >= _TOLERANCE * independence:
                independence = _independence(equations, high[:, :count], result.lengths)
        if (scales != 1).any():
            effects = result.effects.scaled(scales[:, None])
            result = Within(
                _scaled(columns, scales), effects, result.norms * scales, result.lengths * scales
            )
        return result, error, independence

    result, error, independence = attempt(Pair(high), _TOLERANCE / 10)
    if error <= _TOLERANCE * independence or not np.isfinite(result.norms).all():
        return result
    needed = max(_TOLERANCE / 1000 * (independence - 1000 * error), _FINEST)
    result, error, independence = attempt(Pair(high, np.empty_like(high)), needed)
    if not error <= _TOLERANCE * max(independence, 1e-3):
        raise not_converged()
    return result


def not_converged() -> ModelError:
    """The error for effects that could not be found to the promised accuracy."""
    return ModelError(
        "The absorbed effects did not converge: some of their levels are linked too weakly to the "
        "rest. Look for rows of extreme weight, or absorb fewer factors."
    )


def _fill(columns: Pair, read: Callable[[slice, bool], Pair]) -> Floats:
    """Read the columns, divided by the returned scales (w,) so that their squares are in range."""
    is_extended = np.ndim(columns.low) > 0

    def copy(rows: slice) -> Floats:
        block = read(rows, is_extended)
        columns.high[:, rows] = block.high
        if is_extended:
            columns.low[:, rows] = block.low
        return np.maximum(block.high.max(axis=1), -block.high.min(axis=1))  # type: ignore[no-any-return]

    scales = power_of_two(np.max(list(map_blocks(copy, *columns.high.shape[::-1])), axis=0) / 2)
    scales[(scales > 1e-30) & (scales < 1e30)] = 1
    if (scales != 1).any():
        _scaled(columns, 1 / scales)
    return scales


def _scaled(columns: Pair, scales: Floats) -> Pair:
    for part in columns if np.ndim(columns.low) else columns[:1]:
        part *= scales[:, None]
    return columns


def sweep(
    equations: LevelEquations,
    components: list[Components],
    columns: Pair,
    tolerance: float,
    negligible: float = _FINEST,
) -> tuple[Within, float]:
    """Sweep ``columns`` (w, n) in place, in extended precision if they have a low part.

    Also returns the largest error in a column, over its length: at most ``tolerance``, if that can
    be reached. A column that falls to a ``negligible`` share of its length is set to zero.
    """
    is_extended = np.ndim(columns.low) > 0
    width, cells = len(columns.high), columns.high.size * len(equations.codes)
    effects = Pair(*np.zeros((2, width, len(equations.totals))))
    norms, errors, rounding = np.zeros(width), np.full(width, np.inf), np.zeros(width)
    lengths, previous, active = np.ones(width), errors.copy(), np.arange(width)
    by_level = level_sums(equations.codes, np.diff(equations.starts))
    sums_of = functools.partial(_sums, by_level, equations.weights)
    for turn in range(_MOST_ROUNDS):
        found = map_items(sums_of, [columns.take(j) for j in active], cells)
        sums, lengths[active] = (np.array(each) for each in zip(*found, strict=True))
        del found  # with millions of levels it is large
        if not turn:
            norms = lengths.copy()
        if not is_extended:  # of the last subtraction, or at first of what `read` computed
            rounding[active] += ROUNDOFF * lengths[active]
        residuals = np.sqrt(np.einsum("ij,j,ij->i", sums, equations.inverse_totals, sums))
        is_falling, previous[active] = residuals < previous[active] / 2, residuals
        if turn and equations.factor is None:
            errors[active] = residuals * np.sqrt(equations.inflation)
        is_zero = lengths[active] <= negligible * norms[active]
        for j in active[is_zero]:
            columns.high[j] = errors[j] = rounding[j] = lengths[j] = 0
            if is_extended:
                columns.low[j] = 0
        is_open = errors[active] > tolerance * lengths[active]
        if turn and equations.factor is None:
            is_open &= is_falling
        active, sums = active[is_open], sums if is_open.all() else sums[is_open]
        if not len(active):
            break
        summed = 1000 * residuals[is_open] if is_extended else lengths[active]
        step = with_references(components, equations.solve(sums, _SOLVED * summed))
        is_measured = turn > 0 and equations.factor is not None
        subtract = functools.partial(_subtract, equations, is_measured)
        pairs = [(columns.take(j), row) for j, row in zip(active, step, strict=True)]
        moves = np.array(map_items(subtract, pairs, cells))
        if turn:
            effects.high[active], effects.low[active] = add(effects.take(active), Pair(step))
        else:
            effects.high[active] = step
        del sums, step, pairs  # they are as large, and would stay while the next are made
        if is_measured:
            # A factor finds even the errors that leave hardly any sums, so its step measures them.
            is_open = (moves > tolerance * lengths[active]) & (moves < 0.9 * errors[active])
            errors[active] = moves
            active = active[is_open]
            if not len(active):
                break
    shares = (errors + rounding) / np.where(lengths > 0, lengths, 1)
    return Within(columns, effects, norms, lengths), float(shares.max(initial=0))


def _sums(
    by_level: Callable[[Floats], Floats], weights: Floats | None, column: Pair
) -> tuple[Floats, float]:
    """A column's weighted sums by level, (L,), and its weighted length."""
    weighted = column.high if weights is None else column.high * weights
    length = np.sqrt(np.einsum("i,i", weighted, column.high))
    parts = [weighted]
    if np.ndim(column.low):
        rest, low = column if weights is None else multiply(column, Pair(weights))
        parts = []
        for _ in range(2):  # leading parts, so short that their sums are exact
            parts.append(_on_grid(rest, len(rest)))
            rest = rest - parts[-1]
        parts.append(rest + low)
    return functools.reduce(np.add, map(by_level, parts)), length


def _on_grid(values: Floats, terms: int) -> Floats:
    """Each row of values, rounded just enough that any ``terms`` of them add up exactly."""
    rounder = power_of_two(np.abs(values).max(axis=-1, keepdims=True) * 2 * terms)
    rounded: Floats = values + rounder
    rounded -= rounder
    return rounded


def _subtract(equations: LevelEquations, is_measured: bool, pair: tuple[Pair, Floats]) -> float:
    """Round a column's effects (L,) in place, and take each row's from the column.

    It returns the length of what was taken, if that ``is_measured``.
    """
    (column, effects), weights, squares = pair, equations.weights, 0.0
    effects[:] = _on_grid(effects, len(equations.codes))
    (codes, own), *others = zip(
        equations.codes, (effects[at] for at in equations.levels), strict=True
    )
    for rows in even_slices(len(codes), len(codes) // _ROWS_AT_ONCE + 1):
        fitted = own.take(codes[rows], mode="clip")
        for other_codes, other in others:
            fitted += other.take(other_codes[rows], mode="clip")
        if np.ndim(column.low):
            column.high[rows], column.low[rows] = add(column.take(rows), Pair(-fitted))
        else:
            column.high[rows] -= fitted
        if is_measured:
            weighted = fitted if weights is None else fitted * weights[rows]
            squares += np.einsum("i,i", weighted, fitted)
    return float(np.sqrt(squares))


def _independence(equations: LevelEquations, columns: Floats, lengths: Floats) -> float:
    """The least singular value of the first m rows of columns, (w, m), over their ``lengths``.

    Columns of no length are left out.
    """
    weights = equations.weights

    def products(rows: slice) -> Floats:
        block = columns[:, rows]
        return cross(block if weights is None else block * weights[rows], block)

    gram = sum_blocks(products, columns.shape[1], len(columns))
    kept = np.flatnonzero(lengths)
    values = np.linalg.eigvalsh(gram[np.ix_(kept, kept)] / lengths[kept] / lengths[kept, None])
    return float(np.sqrt(max(values.min(initial=1), 0)))

"""Leverage, and what leaving out one observation does to the residuals, without a refit.

With frequency weights, the observation is one of the row's repeats.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.linalg.blocks import combine, cross
from linreg.linalg.extended import ROUNDOFF, Pair
from linreg.linalg.refinement import combination_error
from linreg.linalg.solver import slices_for_rows
from linreg.model.estimator import Capability
from linreg.model.state import State, residuals, weighted_residuals

# Past these, 1 - h and RSS - e²/(1 - h) cancel, and are summed over the other rows instead.
ORDINARY_LEVERAGE = 0.99
_LEAST_ORDINARY_SHARE = 1e-3
_FEWEST_AT_ONCE = 64
ROUNDING_OF_EFFECTS = 1e-10
# Nearer to 1, ten digits of 1 - h take a sum over all the other rows, which a chunk lacks.
_LEAST_REMAINDER_IN_CHUNK = 1e-5


class Deletions(NamedTuple):
    leverage: Floats
    """h, the diagonal of the hat matrix."""
    remainder: Floats
    """1 - h, or NaN if that is zero."""
    share: Floats
    """The residual sum of squares without the observation, over that with it."""


def squared_lengths(whitened: Floats) -> Floats:
    """q'q, shape (m,), for each column q of ``whitened`` (r, m)."""
    return np.einsum("ij,ij->j", whitened, whitened)  # type: ignore[no-any-return]


def leverage_of(whitened: Floats, rows: Rows, block: slice) -> Floats:
    """h = w q'q for one observation at each row of a block, given its ``whitened`` q, (r, m)."""
    squares = squared_lengths(whitened)
    return squares if rows.precision is None else squares * rows.precision[block]


def leverages(state: State) -> Floats:
    """The diagonal of the hat matrix, shape (n,)."""
    state = with_leverages(state)
    blocks = state.map_rows(lambda block, q: leverage_of(q, state.rows, block), state.is_kept)
    leverage = np.concatenate(blocks)
    if state.absorbed:
        leverage += state.remember(absorbed_leverages)
    return leverage.clip(max=1.0)


def hat_matrix(state: State) -> Floats:
    """H = X(X'WX)⁻¹X'W, shape (n, n), which takes the response to the fitted values."""
    state, rows = with_leverages(state), state.rows
    hat, whitened = rows.room_for(rows.length), state.all_rows(state.is_kept)
    np.matmul(whitened.T, whitened, out=hat)
    for some in np.array_split(np.arange(rows.length), rows.length // _FEWEST_AT_ONCE + 1):
        if (of_effects := _hat_of_effects(state, some)) is not None:
            hat[some] += of_effects
    if rows.weights is not None:
        hat *= rows.weights
    return hat


def with_leverages(state: State) -> State:
    """The fit that absorbs any large factors, unless its leverages are out of reach."""
    return state.solved if state.solved.supports(Capability.DELETION) else state


def absorbed_leverages(state: State) -> Floats:
    """The absorbed effects' part of each leverage, shape (n,); for `State.remember`."""
    assert state.absorbed is not None
    variances, precision = state.absorbed.variances(state.rows), state.rows.precision
    return variances if precision is None else variances * precision


def is_absorbed_whole(state: State) -> Mask:
    """Which rows the absorbed effects alone give leverage 1, as they do a singleton."""
    return state.remember(absorbed_leverages) > 1 - ROUNDING_OF_EFFECTS


def precise_remainders(state: State) -> tuple[Floats, float]:
    """1 - h to ten digits, shape (n,), and the limit at or under which it is NaN instead."""
    is_streamed = state.absorbed and not state.absorbed.factors
    if state.rows.observations == state.observations and not is_streamed:
        return state.remember(deletions).remainder, 0.0
    remainders, least = 1 - leverages(state), _LEAST_REMAINDER_IN_CHUNK
    return np.where(remainders > least, remainders, np.nan), least


def deletions(state: State) -> Deletions:
    """What leaving out each observation does, in arrays of shape (n,); for `State.remember`."""
    if (solved := with_leverages(state)) is not state:
        return solved.remember(deletions)
    leverage = leverages(state)
    if not state.df_resid:
        return Deletions(np.ones_like(leverage), *np.full((2, len(leverage)), np.nan))
    remainder = 1 - leverage
    with np.errstate(all="ignore"):
        scaled = weighted_residuals(state) / (state.residual_length or math.nan)
        share = 1 - scaled**2 / remainder
        cancels = (share < _LEAST_ORDINARY_SHARE) & (state.df_resid > 1)
        is_delicate = (leverage > ORDINARY_LEVERAGE) | cancels
        if is_delicate.any():
            alone = is_delicate & (is_absorbed_whole(state) if state.absorbed else False)
            remainder[alone] = share[alone] = np.nan
            delicate = np.flatnonzero(is_delicate & ~alone)
            # About as many at once as a block has coordinates, so that their products fit in one.
            step = max(state.rank, _FEWEST_AT_ONCE)
            for start in range(0, len(delicate), step):
                some = delicate[start : start + step]
                remainder[some], share[some] = _from_others(state, some, leverage, scaled)
    leverage[np.isnan(remainder)] = 1.0
    return Deletions(leverage, remainder, share)


def polished_residuals(state: State) -> Floats:
    """The weighted residuals, fit to be divided by 1 - h; for use with `State.remember`.

    Near leverage 1 a residual is as small as the error in the fitted values. That error lies in
    the span of the predictors, so regressing the residuals on them once more removes it.
    """
    is_near_one = (state.remember(deletions).remainder < 1 - ORDINARY_LEVERAGE).any()
    if with_leverages(state).absorbed or not is_near_one:
        return weighted_residuals(state)
    rows, raw = state.rows, state.remember(residuals)
    scores = raw if rows.weights is None else raw * rows.weights
    error = state.sum_rows(lambda block, q: cross(scores[None, block], q), state.is_kept)
    moves = state.map_rows(lambda _, q: combine(error, q)[0], state.is_kept)
    return rows.times_root_precision(raw - np.concatenate(moves))


def _from_others(
    state: State, delicate: Integers, leverage: Floats, scaled: Floats
) -> tuple[Floats, Floats]:
    """h(1 - h) is the sum of the other h_ij², and the others' residuals move by h_ij e/(1 - h)."""
    rows = state.rows
    roots, repeats = rows.root_precision, rows.frequency_or_ones

    def inside(block: slice) -> Integers:
        return np.flatnonzero((delicate >= block.start) & (delicate < block.stop))

    def pick(block: slice, whitened: Floats) -> Floats:
        return whitened[:, delicate[inside(block)] - block.start]

    own = np.hstack(state.map_rows(pick, state.is_kept))
    of_effects = _hat_of_effects(state, delicate)

    def sum_over_others(slope: Floats | float, level: float) -> Floats:
        def on_block(block: slice, whitened: Floats) -> Floats:
            hat = combine(own.T, whitened)
            if of_effects is not None:
                hat += of_effects[:, block]
            hat *= roots[block] * roots[delicate, None]
            squares = np.square(hat * slope + level * scaled[block] if level else hat)
            counts = np.ones_like(squares) * repeats[block]
            counts[inside(block), delicate[inside(block)] - block.start] -= 1
            return np.einsum("ij,ij->i", squares, counts)  # type: ignore[no-any-return]

        return state.sum_rows(on_block, state.is_kept)

    noise = _whitening_error(state) ** 2
    spread = sum_over_others(1.0, 0.0)
    remainder = np.where(spread > noise, spread / leverage[delicate], np.nan)
    share = sum_over_others((scaled[delicate] / remainder)[:, None], 1.0)
    return remainder, np.where(share <= noise / remainder, 0.0, share)


def _hat_of_effects(state: State, some: Integers) -> Floats | None:
    """d'(D'WD)⁻d between some rows and all, (m, n), if there are absorbed effects."""
    if not (state.absorbed and (factors := state.absorbed.factors)):
        return None
    units = state.room_for_rows(len(some))
    np.equal.outer(some, np.arange(state.rows.length), out=units)
    units /= 1 if state.rows.weights is None else state.rows.weights
    left = factors.within(lambda block, _: Pair(units[:, block]), len(some)).columns
    return np.asarray(units - left.high - left.low)


def _whitening_error(state: State) -> float:
    """The error in a row of the hat matrix: the factor's, and that of the products with it."""
    factor = state.fitted_factor
    slices = slices_for_rows(factor, residuals=True)
    in_products = combination_error(len(factor.norms), slices) * factor.growth
    if state.absorbed:
        in_products += ROUNDING_OF_EFFECTS
    return 10 * factor.errors.predictors + in_products + 100 * ROUNDOFF

"""Leverage, and what leaving out one observation does to the residuals, without a refit.

With frequency weights, the observation is one of the row's repeats.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.blocks import combine
from linreg.linalg.extended import ROUNDOFF
from linreg.state import State, weighted_residuals

# Past these, 1 - h and RSS - e²/(1 - h) cancel, and are summed over the other rows instead.
ORDINARY_LEVERAGE = 0.99
_LEAST_ORDINARY_SHARE = 1e-3


class Deletions(NamedTuple):
    leverage: Floats
    """h, the diagonal of the hat matrix."""
    remainder: Floats
    """1 - h, or NaN if that is zero."""
    share: Floats
    """The residual sum of squares without the observation, over that with it."""


def deletions(state: State) -> Deletions:
    """For use with `State.remember`."""
    squares = state.map_rows(lambda _, q: np.einsum("ij,ij->j", q, q), state.is_kept)
    leverage = np.concatenate(squares)
    if state.rows.precision is not None:
        leverage *= state.rows.precision
    np.minimum(leverage, 1.0, out=leverage)
    if not state.df_resid:
        return Deletions(np.ones_like(leverage), *np.full((2, len(leverage)), np.nan))
    remainder = 1 - leverage
    with np.errstate(all="ignore"):
        residuals = weighted_residuals(state) / (state.residual_length or math.nan)
        share = 1 - residuals**2 / remainder
        cancels = (share < _LEAST_ORDINARY_SHARE) & (state.df_resid > 1)
        delicate = np.flatnonzero((leverage > ORDINARY_LEVERAGE) | cancels)
        if len(delicate):
            remainder[delicate], share[delicate] = _from_others(
                state, delicate, leverage, residuals
            )
    leverage[np.isnan(remainder)] = 1.0
    return Deletions(leverage, remainder, share)


def _from_others(
    state: State, delicate: Integers, leverage: Floats, residuals: Floats
) -> tuple[Floats, Floats]:
    """h(1 - h) is the sum of the other h_ij², and the others' residuals move by h_ij e/(1 - h)."""
    rows = state.rows
    roots = np.ones(rows.length) if rows.precision is None else np.sqrt(rows.precision)

    def inside(block: slice) -> Integers:
        return np.flatnonzero((delicate >= block.start) & (delicate < block.stop))

    picked = state.map_rows(lambda b, q: q[:, delicate[inside(b)] - b.start], state.is_kept)
    own = (np.hstack(picked) * roots[delicate]).T

    def sum_over_others(slope: Floats | float, level: float) -> Floats:
        def on_block(block: slice, whitened: Floats) -> Floats:
            hat = combine(own, whitened) * roots[block]
            squares = np.square(hat * slope + level * residuals[block] if level else hat)
            counts = np.ones_like(squares) * (
                1 if rows.frequency is None else rows.frequency[block]
            )
            counts[inside(block), delicate[inside(block)] - block.start] -= 1
            return np.einsum("ij,ij->i", squares, counts)  # type: ignore[no-any-return]

        return state.sum_rows(on_block, state.is_kept)

    noise = (10 * state.solution.factor.errors.predictors + 100 * ROUNDOFF) ** 2
    spread = sum_over_others(1.0, 0.0)
    remainder = np.where(spread > noise, spread / leverage[delicate], np.nan)
    share = sum_over_others((residuals[delicate] / remainder)[:, None], 1.0)
    return remainder, np.where(share <= noise / remainder, 0.0, share)

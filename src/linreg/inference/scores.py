"""The sums over a fit's rows from which the sandwich covariances are made.

A row's score is its whitened predictors times its weighted residual, in units of sigma.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.blocks import cross
from linreg.errors import ModelError
from linreg.inference.goodness import sigma
from linreg.inference.leverage import ORDINARY_LEVERAGE
from linreg.state import State

_MOST_REPEATED_CELLS = 200_000_000


def _scores(state: State) -> Floats:
    """The score of one observation at each row, a row for each whitened coordinate."""
    scores = np.empty((state.rank, state.rows.length))

    def on_block(block: slice, values: Floats) -> None:
        np.multiply(values[:-1], _score_factors(state, block, values[-1]), out=scores[:, block])

    state.map_rows(on_block, state.whitened_and_residual)
    return scores


def _score_factors(state: State, block: slice, residuals: Floats) -> Floats:
    precision, unit = state.rows.precision, sigma(state)
    scaled = residuals / unit if unit > 0 else residuals
    return scaled if precision is None else scaled * precision[block]


def squared_scores(state: State, power: int, remainders: Callable[[State], Floats]) -> Floats:
    """sum(u u' / (1 - h)^power). ``remainders`` gives 1 - h, and is only asked if that cancels."""
    rows = state.rows
    exact_remainders = functools.cache(lambda: remainders(state))

    def on_block(block: slice, values: Floats) -> Floats:
        whitened, factors = values[:-1], _score_factors(state, block, values[-1])
        if power:
            leverage = np.einsum("ij,ij->j", whitened, whitened)
            leverage *= 1.0 if rows.precision is None else rows.precision[block]
            is_ordinary = leverage.max() <= ORDINARY_LEVERAGE
            factors /= (1 - leverage if is_ordinary else exact_remainders()[block]) ** (power / 2)
        whitened *= factors if rows.frequency is None else factors * np.sqrt(rows.frequency[block])
        return cross(whitened, whitened)

    return state.sum_rows(on_block, state.whitened_and_residual)


def with_intersection(ways: Sequence[Integers]) -> list[Integers]:
    """The codes of each grouping, and if there are two, then those of the cells that they make."""
    if len(ways) == 1:
        return list(ways)
    return [*ways, pd.factorize(ways[0] * (ways[1].max() + 1) + ways[1])[0]]


def group_totals(state: State, ways: Sequence[Integers]) -> list[Floats]:
    """For each grouping, the scores' sums: a column for each code that occurs, in their order."""
    scores = _scores(state)
    if state.rows.frequency is not None:
        scores *= state.rows.frequency

    def totals_by(codes: Integers) -> Floats:
        sizes = np.bincount(codes)
        totals = np.empty((len(scores), len(sizes)))
        for total, score in zip(totals, scores, strict=True):
            total[:] = np.bincount(codes, score)
        return totals if sizes.all() else totals[:, sizes > 0]

    return list(map(totals_by, ways))


def scores_in_time(state: State) -> Floats:
    """The score of each observation in order, so with each row repeated as ``freq`` says."""
    counts = state.rows.frequency
    if counts is None:
        return _scores(state)
    if (n := state.rows.observations) * state.rank > _MOST_REPEATED_CELLS:
        raise ModelError(f"HAC repeats each row as freq says, and {n:,} observations are too many.")
    return _scores(state).repeat(counts.astype(np.intp), axis=1)


def bartlett_sum(scores: Floats, lags: int) -> Floats:
    """Products of scores j apart, weighted 1 - j / (lags + 1): the mean square of moving sums."""
    n = scores.shape[1]
    sums = np.empty((len(scores), n + lags))
    for moving, score in zip(sums, scores, strict=True):
        moving[:n] = np.cumsum(score)
        moving[n:] = moving[n - 1]
        moving[lags + 1 :] -= moving[: n - 1].copy()
    return cross(sums, sums) / (lags + 1)

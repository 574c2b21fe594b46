"""Sums of products of scores that are near in time."""

from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.blocks import cross
from linreg.errors import ModelError
from linreg.inference.axes import axes_of
from linreg.inference.scores import level_scores, row_scores, whitened_square
from linreg.state import State

_MOST_REPEATED_CELLS = 200_000_000


def scores_in_time(state: State) -> Floats:
    """The score of each observation in order, so with each row repeated as ``freq`` says."""
    scores: Floats = _repeated(state, row_scores(state, state.whitened_and_residual))
    return scores


def _repeated(state: State, by_row: Any) -> Any:
    if (counts := state.rows.frequency) is None:
        return by_row
    if (n := state.rows.observations) * len(by_row) > _MOST_REPEATED_CELLS:
        raise ModelError(f"HAC repeats each row as freq says, and {n:,} observations are too many.")
    return by_row.repeat(counts.astype(np.intp), axis=1)


def lagged_scores(state: State, lags: int) -> Floats:
    """`bartlett_sum` of `scores_in_time`, without writing out those of a large factor."""
    if (axes := state.remember(axes_of)) is None:
        return bartlett_sum(scores_in_time(state), lags)
    codes, own = (_repeated(state, part[None])[0] for part in level_scores(state, axes))
    rest, n = _repeated(state, row_scores(state, axes.combinations)), len(own)
    square = np.zeros((axes.size, axes.size))
    for lag in range(lags + 1):
        weight = 1 - lag / (lags + 1) if lag else 0.5  # adding the transpose doubles it
        cells = codes[: n - lag] * axes.size + codes[lag:]
        np.add.at(square.ravel(), cells, weight * own[: n - lag] * own[lag:])
    square += square.T
    last_rows = np.empty((len(rest), axes.size))
    last_rows[:, len(axes.family) :] = bartlett_sum(rest, lags)
    for row, score in zip(last_rows[:, : len(axes.family)], rest, strict=True):
        nearby = _moving_sums(_moving_sums(score, lags), lags)[lags : lags + n] / (lags + 1)
        row[:] = np.bincount(codes, own * nearby, len(row))
    return whitened_square(axes, square, last_rows)


def bartlett_sum(scores: Floats, lags: int) -> Floats:
    """Products of scores j apart, weighted 1 - j / (lags + 1): the mean square of moving sums."""
    sums = np.empty((len(scores), scores.shape[1] + lags))
    for moving, score in zip(sums, scores, strict=True):
        moving[:] = _moving_sums(score, lags)
    return cross(sums, sums) / (lags + 1)


def _moving_sums(values: Floats, lags: int) -> Floats:
    """The sum of every run of ``lags + 1`` that overlaps the values."""
    n = len(values)
    moving = np.empty(n + lags)
    np.cumsum(values, out=moving[:n])
    moving[n:] = moving[n - 1]
    moving[lags + 1 :] -= moving[: n - 1].copy()
    return moving

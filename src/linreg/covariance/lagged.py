"""Sums of products of observations that are near in time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy import linalg

from linreg.arrays import Floats, Integers
from linreg.data.time_order import TimeOrder, time_order
from linreg.errors import ModelError
from linreg.linalg.blocks import cross
from linreg.linalg.points import Points
from linreg.model.goodness import sigma
from linreg.model.level_coordinates import LevelCoordinates, level_coordinates, level_reader
from linreg.model.state import State

_MOST_REPEATED_CELLS = 200_000_000
_NEGLIGIBLE_WEIGHT = 1e-14
_BLOCK = 128


class Kernel(NamedTuple):
    """Observations of one unit that are j apart have the weight (1 - j / (lags + 1)) decay^j."""

    lags: float = math.inf
    decay: float = 1.0

    def reach(self, longest: int) -> int:
        """The greatest lag with any weight, in a series of this length."""
        size = max(abs(self.decay), _NEGLIGIBLE_WEIGHT)
        faded = math.log(_NEGLIGIBLE_WEIGHT, size) if size < 1 else math.inf
        return int(min(self.lags, longest - 1, faded))

    def weights(self, lags: Integers) -> Floats:
        """The weight at each of these lags."""
        return np.asarray(np.maximum(1 - lags / (self.lags + 1), 0) * self.decay**lags)

    def matrix(self, count: int, units: Integers | None = None) -> Any:
        """The weights among ``count`` observations in time order, of these ``units``: sparse."""
        reach = self.reach(count if units is None else int(np.bincount(units).max()))
        if count * reach > _MOST_REPEATED_CELLS / 10:
            raise ModelError(
                f"With {count:,} observations, {reach:,} lags are too many for the errors of "
                "absorbed effects. Use fewer lags."
            )
        lags = np.arange(-reach, reach + 1)
        bands = [
            np.full(count - lag, weight) * (units is None or units[lag:] == units[: count - lag])
            for lag, weight in zip(abs(lags), self.weights(abs(lags)), strict=True)
        ]
        return scipy.sparse.diags_array(bands, offsets=lags, format="csr")


class Series(NamedTuple):
    """Weighted observations in time order, a column each."""

    predictors: Points
    """Whitened, or in the coordinates ``by_level`` if there are any."""
    errors: Floats
    """The residuals, in units of sigma."""
    units: Integers | None = None
    by_level: LevelCoordinates | None = None

    @property
    def scores(self) -> Points:
        return self.predictors.times(self.errors)


Statistic = Callable[[Series], Floats]


class Timeline(Protocol):
    """A fit's observations in time order, wherever they are."""

    @property
    def lengths(self) -> Integers:
        """The number of observations of each unit."""

    def add_up(self, statistic: Statistic, reach: int) -> tuple[Floats, str]:
        """A sum over pairs that are at most ``reach`` apart, and in words what gave the order."""


class HeldTimeline:
    """The `Timeline` of a fit that has its rows."""

    def __init__(self, state: State) -> None:
        self._order = time_order(state.rows)
        self._series = series_of(state, self._order, state.remember(level_coordinates))
        units = self._series.units
        sizes = np.array([state.observations]) if units is None else np.bincount(units)
        self.lengths = sizes[sizes > 0]

    def add_up(self, statistic: Statistic, reach: int) -> tuple[Floats, str]:
        return statistic(self._series), self._order.by


def series_of(state: State, order: TimeOrder, by_level: LevelCoordinates | None) -> Series:
    """The state's observations, with each row repeated as ``freq`` says."""
    rows, (turn, units, _) = state.rows, order
    values = state.all_rows(
        state.whitened_and_residual if by_level is None else by_level.combinations
    )
    values[-1] /= sigma(state)
    if rows.precision is not None:
        values *= np.sqrt(rows.precision)
    if rows.frequency is not None:
        if (n := rows.observations) * max(len(values) - 1, 1) > _MOST_REPEATED_CELLS:
            raise ModelError(
                f"HAC repeats each row as freq says, and {n:,} observations are too many."
            )
        turn = np.arange(rows.length) if turn is None else turn
        counts = rows.frequency[turn].astype(np.intp)
        turn, units = turn.repeat(counts), None if units is None else units.repeat(counts)
    values = values if turn is None else values.take(turn, axis=1)
    if by_level is None:
        return Series(Points(values[:-1]), values[-1], units)
    codes, own = level_reader(state, by_level, rows)(slice(0, rows.length))
    own = rows.times_root_precision(own)
    codes, own = (codes, own) if turn is None else (codes[turn], own[turn])
    return Series(
        Points(values[:-1], len(by_level.family), codes, own), values[-1], units, by_level
    )


def neighbour_products(series: Series) -> Floats:
    """sum(e[t] e[t-1]) and sum(q[t]' q[t-1]) within units, for errors e and predictors q."""
    (rest, levels, codes, own), errors, units, _ = series
    products = np.einsum("ij,ij->j", rest[:, 1:], rest[:, :-1])
    if levels:
        products += own[1:] * own[:-1] * (codes[1:] == codes[:-1])
    same = True if units is None else units[1:] == units[:-1]
    return np.array([np.sum(each, where=same) for each in (errors[1:] * errors[:-1], products)])


def kernel_sum(series: Series, points: Points, kernel: Kernel) -> Floats:
    """The sum of weight(s - t) a[s] a[t]' over a series' scores or predictors a: (r, r)."""
    (rest, levels, codes, own), units, by_level = points, series.units, series.by_level
    n = rest.shape[1]
    reach = kernel.reach(n if units is None else int(np.bincount(units).max()))
    nearby = _smoothed(rest, kernel, reach, units)
    square = cross(nearby, rest)
    square = (square + square.T) / 2
    if by_level is None:
        return square
    # A large factor's columns are never written out side by side.
    among_levels = np.zeros((by_level.size, by_level.size))
    if reach < 2 * levels:
        for lag, weight in enumerate(kernel.weights(np.arange(reach + 1))):
            products = (weight if lag else 0.5) * own[: n - lag] * own[lag:]
            if units is not None:
                products *= units[: n - lag] == units[lag:]
            np.add.at(
                among_levels.ravel(), codes[: n - lag] * by_level.size + codes[lag:], products
            )
    else:
        for level in range(levels):
            near = _smoothed((own * (codes == level))[None], kernel, reach, units)[0]
            among_levels[level] = np.bincount(codes, own * near, by_level.size) / 2
    among_levels += among_levels.T
    with_levels = np.array([np.bincount(codes, own * near, levels) for near in nearby])
    last_rows = np.hstack([with_levels.reshape(-1, levels), square])
    among_levels[levels:], among_levels[:, levels:] = last_rows, last_rows.T
    return by_level.to_whitened(by_level.to_whitened(among_levels).T)


def _smoothed(values: Floats, kernel: Kernel, reach: int, units: Integers | None) -> Floats:
    """For each observation, the weighted sum of those of its unit, itself included."""
    if not values.size or not reach:
        return values
    if kernel.lags == math.inf:
        return _by_recursion(values, kernel.decay, units)
    if kernel.decay != 1 or units is not None or reach < kernel.lags:
        return _by_blocks(values, kernel.weights(np.arange(reach + 1)), units)
    smoothed = np.empty_like(values)
    for row, each in zip(smoothed, values, strict=True):  # a triangle is a run's sum, taken twice
        row[:] = _moving_sums(_moving_sums(each, reach), reach)[reach:-reach] / (reach + 1)
    return smoothed


def _by_recursion(values: Floats, decay: float, units: Integers | None) -> Floats:
    """s[t] = a[t] + decay s[t-1], forwards and backwards, is a solve with two diagonals."""
    band = np.full((2, values.shape[1]), -decay, order="F")
    if units is not None:
        band[1, :-1] *= units[1:] == units[:-1]
    forwards, backwards = (
        linalg.lapack.dtbtrs(band, values.T, uplo="L", trans=way, diag="U")[0].T for way in "NT"
    )
    smoothed: Floats = forwards + backwards - values
    return smoothed


def _by_blocks(values: Floats, weights: Floats, units: Integers | None) -> Floats:
    """Multiply by the banded matrix of weights, whose blocks of columns are all alike."""
    n, reach = values.shape[1], len(weights) - 1
    column = np.concatenate([weights[:0:-1], weights, np.zeros(min(_BLOCK, n) - 1)])
    band = linalg.toeplitz(column, np.zeros(min(_BLOCK, n)))
    smoothed = np.empty_like(values)
    for start in range(0, n, _BLOCK):
        stop = min(start + _BLOCK, n)
        first, last = max(start - reach, 0), min(stop + reach, n)
        if units is not None:
            first = max(first, int(units.searchsorted(units[start])))
            last = min(last, int(units.searchsorted(units[stop - 1], "right")))
        part = band[first - start + reach : last - start + reach, : stop - start]
        if units is not None and units[start] != units[stop - 1]:
            part = part * (units[first:last, None] == units[start:stop])
        smoothed[:, start:stop] = values[:, first:last] @ part
    return smoothed


def _moving_sums(values: Floats, lags: int) -> Floats:
    """The sum of every run of ``lags + 1`` that overlaps the values."""
    n = len(values)
    moving = np.empty(n + lags)
    np.cumsum(values, out=moving[:n])
    moving[n:] = moving[n - 1]
    moving[lags + 1 :] -= moving[: n - 1].copy()
    return moving

"""The MM-estimate (Yohai, 1987) on arrays: a fit that up to half of the rows cannot carry away.

The S-estimate has the least robust scale of residuals. It is sought as by Salibián-Barrera and
Yohai (2006): exact fits to random sets of rows are improved on a sample, and the best on all rows.
A bisquare M-estimate then starts from it, and holds its scale.

Arrays have a row for each column of the design, or for each candidate fit.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross
from linreg.linalg.factor import cholesky
from linreg.linalg.points import Points

S_TUNING = 1.54764
"""With this constant the mean bisquare loss of a standard normal is 1/2, the breakdown point."""
MM_TUNING = 4.685061
"""The bisquare's constant that gives 95% efficiency under normal errors."""
LEAST_SUPPORT = 1e-11
"""Weights leave a direction without data if its sum of squares, 1 without them, is under this."""
MOST_FOR_RANDOM_STARTS = 8
"""With more columns, and many outliers, perhaps no random start is free of them."""

_STARTS, _SURVIVORS, _FINALISTS = 500, 12, 4
# A start costs the cube of the number of columns, and with many it is seldom free of outliers.
_MOST_START_WORK, _MOST_ROUGH_WORK = 5e7, 1e6
_SMALL_SAMPLE, _LARGE_SAMPLE, _ROWS_PER_COLUMN = 300, 2000, 20
# A sample may misjudge which of two fits has the smaller scale, unless by more than this factor.
_CLOSE = 1.15
_HIGH_CHANCE = 4  # that of a row with three times the mean leverage
_INDEPENDENT = 1e-10
_ROUNDING = 1e-13
# Converged: the estimating equations hold to about this many standard errors.
_TOLERANCE, _ROUGH_TOLERANCE = 1e-8, 0.2
_MOST_STEPS = 200


class MMEstimate(NamedTuple):
    """An MM-estimate, with the scale and residuals of the S-estimate that it started from."""

    coefficients: Floats
    """Shape (p,)."""
    residuals: Floats
    """Shape (n,)."""
    scale: float
    """The S-estimate's scale. It is ``floor`` if over half of the rows are fitted exactly."""
    floor: float
    """The least scale that can be told from rounding."""
    s_residuals: Floats
    """The S-estimate's residuals, shape (n,)."""
    iterations: int
    converged: bool


class _Data(NamedTuple):
    columns: Points
    response: Floats
    counts: Floats
    target: float
    """What the losses add up to at the S-scale."""
    floor: float
    on_step: Callable[[], object]
    rows: Integers | slice = slice(None)
    """Where these rows stand among all."""

    def residuals(self, coefficients: Floats) -> Floats:
        fitted = self.columns.along(coefficients)
        return np.subtract(self.response, fitted, out=fitted)

    def sample(self, order: Integers, chances: Floats, size: int) -> "_Data":
        """Rows evenly through ``order`` by their ``chances``, with counts that undo those."""
        if self.counts.sum() <= size:
            rows, counts = order, self.counts[order]
        else:
            drawn = _at_shares((chances * self.counts)[order], (np.arange(size) + 0.5) / size)
            places, times = np.unique(drawn, return_counts=True)
            rows = order[places]
            counts = times / chances[rows]
            counts *= self.counts.sum() / counts.sum()
        columns, response = self.columns.take(rows), self.response[rows]
        return self._replace(columns=columns, response=response, counts=counts, rows=rows)


def mm_estimate(
    columns: Floats | Points,
    response: Floats,
    counts: Floats | None = None,
    *,
    noise: float = 0.0,
    trust: Floats | None = None,
    tuning: float = MM_TUNING,
    most_iterations: int = _MOST_STEPS,
    rough: bool = False,
    on_step: Callable[[], object] = lambda: None,
) -> MMEstimate:
    """The MM-regression of ``response`` (n,) on ``columns`` (p, n), whatever the order of the rows.

    The columns are orthonormal, if each row counts ``counts`` (n,) times, and the response is best
    given as least-squares residuals. A scale under ``noise`` is rounding. ``trust`` (n,), from 0
    to 1, adds a start from least absolute deviations so weighted, which serves where there are too
    many columns for random starts; by default it falls with the leverage. A ``rough`` estimate is
    that of a sample, which is enough to tell the outliers; its residuals are those of all rows.
    ``on_step`` is called at each step of a descent.
    """
    columns = columns if isinstance(columns, Points) else Points(columns)
    width, length = columns.width, len(response)
    counts = np.ones(length) if counts is None else counts
    total, sizes = float(counts.sum()), np.abs(response)
    unit = float(np.median(sizes[:: length // _LARGE_SAMPLE + 1])) or float(sizes.max()) or 1.0
    floor = max(noise / unit, _ROUNDING)
    data = _Data(columns, response / unit, counts, (total - width) / 2, floor, on_step)
    # Rows are drawn in an order of their own, which no change of units or origin alters. Those of
    # high leverage are drawn more often, or a sample would miss the rare levels of a factor.
    chances = 1 + columns.squared_lengths() * (total / max(width, 1))
    order = np.argsort(sizes * (math.sqrt(total) / (sizes.max() or 1.0)) + chances)
    small = data.sample(order, chances, max(_SMALL_SAMPLE, _ROWS_PER_COLUMN * width))
    large = data.sample(order, chances, max(_LARGE_SAMPLE, 2 * _ROWS_PER_COLUMN * width))
    if trust is None and width > MOST_FOR_RANDOM_STARTS and chances.max() > _HIGH_CHANCE:
        trust = np.minimum(_HIGH_CHANCE / chances, 1.0) ** 4
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        finalists = _search(small, large, trust, rough)
        last, tolerance = (large, _ROUGH_TOLERANCE) if rough else (data, _TOLERANCE)
        found = (_minimise(last, each, None, S_TUNING, tolerance) for each in finalists)
        start = end = min(found, key=lambda each: each.scale)
        if start.scale > floor:
            end = _minimise(last, start.fit, start.scale, tuning, tolerance, most_iterations)
    residuals, s_residuals = data.residuals(np.array([end.fit, start.fit])) * unit
    converged = start.converged and end.converged
    scales = start.scale * unit, floor * unit
    return MMEstimate(end.fit * unit, residuals, *scales, s_residuals, end.steps, converged)


def bisquare_root(residuals: Floats, reach: Floats | float) -> Floats:
    """r = 1 - (residual / reach)², or 0 beyond. The bisquare has weight r² and loss 1 - r³."""
    left: Floats = residuals * (1 / reach)
    left *= left
    return np.maximum(np.subtract(1, left, out=left), 0, out=left)


def _at_shares(sizes: Floats, shares: Floats) -> Integers:
    """The items that lie at these shares of the way through their ``sizes``, laid end to end."""
    ends = sizes.cumsum()
    return np.asarray(ends.searchsorted(shares * ends[-1]))


def _search(small: _Data, large: _Data, trust: Floats | None, rough: bool) -> Floats:
    """The few fits (m, p) that are worth carrying to convergence, from two samples of the rows."""
    width = small.columns.width
    count = (_MOST_ROUGH_WORK if rough else _MOST_START_WORK) / max(width, 1) ** 3
    if rough:  # enough for a few clean starts, if half of the rows are bad
        count = min(count, max(4 << width, 32))
    fits = np.vstack([np.zeros((1, width)), _exact_fits(small, int(min(count, _STARTS)))])
    fits = _best(small, fits, 1, _SURVIVORS)
    if trust is not None:
        fits = np.vstack([fits, _least_absolute(large, trust[large.rows])])
    if rough:
        return _best(large, fits, 1, 1)
    fits = _best(large, fits, 8, _FINALISTS)
    found = [_minimise(large, each, None, S_TUNING, 1e-4) for each in fits]
    least = min(each.scale for each in found)
    distinct = {round(each.scale / least, 6): each.fit for each in found}
    return np.array([fit for ratio, fit in distinct.items() if ratio < _CLOSE])


def _exact_fits(data: _Data, count: int) -> Floats:
    """Fits (count, p) through p random rows each, none of which the earlier ones determine.

    With factors nearly every set that is drawn blindly is singular (Koller and Stahel, 2017).
    """
    width, random = data.columns.width, np.random.default_rng(0)
    least = _INDEPENDENT * np.sqrt(data.columns.squared_lengths())
    fits, axes = np.zeros((count, width)), np.zeros((count, width, width))

    def new_part(vectors: Floats, known: Floats) -> Floats:
        for _ in range(2):  # once leaves too much rounding
            along = np.einsum("mkp,mp->mk", known, vectors)
            vectors = vectors - np.einsum("mk,mkp->mp", along, known)
        return vectors

    for step, shares in enumerate(random.random((width, count)) if count else ()):
        rows, known = _at_shares(data.counts, shares), axes[:, :step]
        points = data.columns.written_out(rows).T
        new = new_part(points, known)
        if len(stuck := np.flatnonzero(np.linalg.norm(new, axis=1) <= least[rows])):
            probes = new_part(random.normal(size=(len(stuck), width)), known[stuck])
            ends = ((np.abs(data.columns.along(probes)) > least) * data.counts).cumsum(axis=1)
            rows[stuck] = (ends > random.random((len(stuck), 1)) * ends[:, -1:]).argmax(axis=1)
            points[stuck] = data.columns.written_out(rows[stuck]).T
            new[stuck] = new_part(points[stuck], known[stuck])
        lengths = np.linalg.norm(new, axis=1)
        lengths[lengths <= least[rows]] = np.inf  # the sample has no such row
        axes[:, step] = new / lengths[:, None]
        misses = data.response[rows] - np.einsum("mp,mp->m", points, fits)
        fits += axes[:, step] * (misses / lengths)[:, None]
    return fits


def _scales(data: _Data, residuals: Floats, guesses: Floats | None, within: float) -> Floats:
    """The S-scale (m,) of each row of ``residuals`` (m, n), to about ``within`` squared.

    The total loss is concave in 1 / scale², so Newton's method closes in on that from below.
    """
    if guesses is None:
        sizes = np.abs(residuals[:, :: residuals.shape[1] // _LARGE_SAMPLE + 1])
        guesses = 1.5 * np.sort(sizes, axis=1)[:, sizes.shape[1] // 2]
    scales, spare = np.maximum(guesses, data.floor), data.counts.sum() - data.target
    unsettled = np.arange(len(scales))
    for _ in range(_MOST_STEPS):
        old = scales[unsettled]
        left = bisquare_root(residuals, S_TUNING * old[:, None])
        weights = left * left
        squares = np.einsum("mn,n->m", weights, data.counts)
        cubes = np.einsum("mn,mn,n->m", weights, left, data.counts)
        growth = 1 + (cubes - spare) / np.maximum(3 * (squares - cubes), _ROUNDING)
        scales[unsettled] = new = np.maximum(old / np.sqrt(np.maximum(growth, 0.1)), data.floor)
        if not (is_open := np.abs(new - old) > within * old).any():
            break
        if not is_open.all():
            unsettled, residuals = unsettled[is_open], residuals[is_open]
    return scales


def _reweighted(data: _Data, residuals: Floats, weights: Floats) -> Floats:
    """The regression (m, p) of each row of ``residuals`` (m, n) under its own ``weights``."""
    width = data.columns.width
    if len(weights) > width:
        columns = data.columns.written_out()
        products = (columns[:, None] * columns).reshape(width**2, columns.shape[1])
        grams = cross(weights, products, unthreaded=True).reshape(len(weights), width, width)
    else:
        grams = np.array([data.columns.gram(each) for each in weights])
    scores = data.columns.total(weights * residuals)
    return np.asarray(
        np.linalg.solve(grams + _ROUNDING * np.eye(width), scores[..., None])[..., 0], np.float64
    )


def _best(data: _Data, fits: Floats, steps: int, count: int) -> Floats:
    """The ``count`` of the fits (m, p) that have the least scale after ``steps`` reweightings."""
    residuals = data.residuals(fits)
    scales = _scales(data, residuals, None, 0.2)
    for _ in range(steps):
        weights = bisquare_root(residuals, S_TUNING * scales[:, None]) ** 2 * data.counts
        fits = fits + _reweighted(data, residuals, weights)
        residuals = data.residuals(fits)
        scales = _scales(data, residuals, scales, 0.05)
    return fits[scales.argsort(kind="stable")[:count]]


def _least_absolute(data: _Data, trust: Floats) -> Floats:
    """Nearly the fit (1, p) of least weighted absolute deviations (Hubert and Rousseeuw, 1997)."""
    fit, weights = np.zeros((1, data.columns.width)), trust[None]
    residuals = data.response[None]
    for _ in range(15):
        fit += _reweighted(data, residuals, weights * data.counts)
        residuals = data.residuals(fit)
        least = _scales(data, residuals, None, 0.05) / 4
        weights = trust * least / np.maximum(np.abs(residuals), least)
    return fit


class _Minimum(NamedTuple):
    fit: Floats
    scale: float
    steps: int
    converged: bool


def _minimise(
    data: _Data,
    fit: Floats,
    held: float | None,
    tuning: float,
    tolerance: float,
    most_steps: int = _MOST_STEPS,
) -> _Minimum:
    """Descend to a minimum of the bisquare loss at a ``held`` scale, or if None of the S-scale.

    Reweighting always descends, but slowly. So Newton's step is tried first, and kept if it does.
    """
    columns, counts = data.columns, data.counts

    def at(fit: Floats, guess: Floats | None) -> tuple[Floats, Floats, Floats, float]:
        residuals = data.residuals(fit[None])
        scale = np.array([held]) if held else _scales(data, residuals, guess, tolerance**0.75)
        left = bisquare_root(residuals[0], tuning * scale[0])
        loss = -np.einsum("n,n,n->", left * left, left, counts) if held else scale[0]
        return residuals[0], scale, left, float(loss)

    residuals, scale, left, loss = at(fit, None)
    for steps in range(most_steps + 1):
        data.on_step()
        weights = left * left * counts
        score = columns.total(weights * residuals)
        imbalance = math.hypot(*score)
        enough = max(tolerance * scale[0], data.floor)
        if imbalance <= enough or steps == most_steps:
            break
        curvature = columns.gram(left * (5 * left - 4) * counts)
        root, definite = cholesky(curvature + LEAST_SUPPORT * np.eye(len(fit)))
        trial = None
        if definite == len(fit):
            step = lapack.dpotrs(root, score)[0]
            trial = at(fit + step, scale)
        if trial is None or not trial[-1] <= loss + _ROUNDING * abs(loss):
            step = _reweighted(data, residuals[None], weights[None])[0]
            trial = at(fit + step, scale)
        fit, (residuals, scale, left, loss) = fit + step, trial
    return _Minimum(fit, float(scale[0]), steps, bool(imbalance <= enough))

"""Ridge, lasso and elastic net solutions along a path of penalties, and their held-out errors.

With W the total weight and s the columns' standard deviations, they minimise
Σ w e² / 2W + penalty * Σ (l1_ratio * |s b| + (1 - l1_ratio) * (s b)² / 2) over the penalised b.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.penalized.active_set import elastic_net, hat_trace
from linreg.estimators.penalized.sample import ReducedSample, squares
from linreg.linalg.blocks import combine, even_slices, map_items

_BLOCK_ROWS, _WIDEST_ON_OUR_THREADS = 2000, 175
# 1 - leverage below this is rounding.
_EXACT = 1e-11


class Path(NamedTuple):
    """The solutions at k penalties."""

    coefficients: Floats
    """(k, p), in the columns' own units."""
    df: Floats
    """(k,): the trace of the hat matrix on the active and free columns, without the intercept."""
    mse: Floats
    """(k,): the weighted mean of the squared residuals."""


def penalty_grid(sample: ReducedSample, l1_ratio: float, count: int = 100) -> Floats:
    """Decreasing penalties, evenly spaced in the log, from an empty model to a nearly free one."""
    x, y, *_ = sample.standardized
    if l1_ratio:
        largest = np.abs(x @ y).max(initial=0.0) / l1_ratio or 1.0
        is_wide = sample.rows is not None and len(sample.rows[1]) <= len(x)
        # The squares shrink by (1 - l1_ratio) * penalty in any units, which must get small too.
        least = (1e-2 if is_wide else 1e-4) / max(1.0, (1 - l1_ratio) * largest)
        return largest * np.geomspace(1, least, count)
    spectrum = sample.principal_axes[1] ** 2
    if not len(spectrum):
        spectrum = np.ones(1)
    return np.geomspace(1e3 * spectrum[0], 1e-4 * spectrum[-1], count)


def solve_path(sample: ReducedSample, l1_ratio: float, penalties: Floats) -> Path:
    """The exact solution at each of some decreasing, positive penalties."""
    x, y, _, free, _ = sample.standardized
    path = _solutions(sample, l1_ratio, penalties)
    l2 = penalties * (1 - l1_ratio)
    if l1_ratio == 1:  # the active columns are independent
        df = np.count_nonzero(path, axis=1).astype(float)
    elif l1_ratio:
        df = np.array([hat_trace(x[b != 0], ridge) for b, ridge in zip(path, l2, strict=True)])
    else:
        spectrum = sample.principal_axes[1] ** 2
        df = (spectrum / (spectrum + l2[:, None])).sum(axis=1)
    residuals = y - combine(path, x, unthreaded=True)
    return Path(sample.in_raw_units(path), df + len(free), squares(residuals))


def fold_errors(
    sample: ReducedSample,
    l1_ratio: float,
    penalties: Floats,
    ordered: bool = False,
    report: Callable[[int], object] = lambda _: None,
) -> Floats:
    """(folds, k): each fold's weighted mean squared error, as predicted from the other folds.

    Each training part is standardised by its own rows. If ``ordered`` it is the earlier folds, and
    the first fold has no row. ``report`` is told how many folds are done.
    """
    errors = []
    for fold in range(ordered, len(sample.folds)):
        held, later = sample.folds[fold], [] if ordered else sample.folds[fold + 1 :]
        training = replace(sample, folds=sample.folds[:fold] + later, rows=None)
        slopes = training.in_raw_units(_solutions(training, l1_ratio, penalties))
        means = held.means + (-training.whole.means if sample.intercept else sample.origin)
        fitted = combine(slopes, held.root[:-1], unthreaded=True)
        spread = squares(held.root[-1] - fitted) / held.weight
        errors.append(spread + (means[-1] - np.einsum("kp,p->k", slopes, means[:-1])) ** 2)
        report(len(errors))
    return np.array(errors)


def leave_one_out(
    sample: ReducedSample, penalties: Floats, frequency: Floats | None = None
) -> tuple[Floats, Floats]:
    """Ridge's weighted mean squared leave-one-out error (k,), and its standard error (k,).

    A row's error is its residual over 1 - its leverage, which holds the scales and the total
    penalty fixed. With ``frequency`` (n,), one of a row's observations leaves at a time. A row that
    the free columns fit exactly cannot be predicted without itself, and does not count.
    """
    assert sample.rows is not None
    values, weights = sample.rows
    counts = np.ones(len(weights)) if frequency is None else frequency
    shares, unit = weights / weights.sum(), sample.scales[-1] or 1.0
    loadings, singular, effects = _loadings(sample, unit)
    shrinkage = penalties[:, None] / (singular**2 + penalties[:, None])

    def on_block(block: slice) -> tuple[float, float, Floats, Floats] | None:
        rows = values[:, block]
        if sample.intercept:
            rows = rows - sample.origin[:, None]
            rows -= sample.whole.means[:, None]
        scores, own = combine(loadings, rows, unthreaded=True), shares[block] / counts[block]
        principal, on_free, (residuals,) = np.split(scores, [len(singular), -1])
        leverages = principal**2 * own
        beside_free = 1 - own * (sample.intercept + squares(on_free.T))
        beside_all = beside_free - leverages.sum(axis=0)
        # Where least squares fits a row exactly, rounding would swamp what the penalty adds.
        is_fitted, is_counted = beside_all < _EXACT, beside_free >= _EXACT
        beside_all[is_fitted] = residuals[is_fitted] = 0.0
        beside_all[~is_counted] = np.inf
        errors = combine(shrinkage * effects, principal, unthreaded=True) + residuals
        errors /= combine(shrinkage, leverages, unthreaded=True) + beside_all
        if not is_counted.any():
            return None
        moments = _moments(np.square(errors, out=errors), shares[block] * is_counted)
        return counts[block][is_counted].sum(), *moments

    blocks = even_slices(len(weights), -(-len(weights) // _BLOCK_ROWS))
    # A wide product takes the BLAS's threads, and ours on top of those would be far slower.
    cells = len(weights) * len(penalties) if len(values) <= _WIDEST_ON_OUR_THREADS else 0
    found = [each for each in map_items(on_block, blocks, cells) if each]
    if (count := sum(each[0] for each in found)) < 2:
        return np.full(len(penalties), np.nan), np.full(len(penalties), np.nan)
    _, totals, means, variances = zip(*found, strict=True)
    mean = np.average(means, axis=0, weights=totals)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=totals)
    return unit**2 * mean, unit**2 * np.sqrt(variance / (count - 1))


def _moments(values: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    """The total weight, and the weighted mean and variance of each row. It overwrites them."""
    total = weights.sum()
    means = values @ weights / total
    values -= means[:, None]
    return total, means, np.square(values, out=values) @ weights / total


def _loadings(sample: ReducedSample, unit: float) -> tuple[Floats, Floats, Floats]:
    """The combinations (r + f + 1, p + 1) of a row's values that `leave_one_out` needs.

    They give its r principal components and its f free columns, all uncorrelated and of mean
    square 1, and then its least squares residual. Beside them are the components' singular values
    (r,) and the response's slopes on them (r,). The response is in multiples of ``unit``.
    """
    _, y, penalized, free, on_free = sample.standardized
    directions, singular, right = sample.principal_axes
    components, effects = (directions / singular).T, right @ y
    combinations = np.vstack([components, -effects @ components])
    loadings = np.zeros((len(singular) + len(free) + 1, len(sample.means)))
    places = np.r_[: len(singular), -1]
    loadings[np.ix_(places, penalized)] = combinations / sample.scales[penalized]
    loadings[np.ix_(places, free)] = -combinations @ on_free[:-1]
    loadings[-1, free] -= on_free[-1]
    loadings[-1, -1] = 1.0
    loadings[-1] /= unit
    root = sample.whole.root[free] / np.sqrt(sample.whole.weight)
    if not sample.intercept:
        root = np.column_stack([root, sample.means[free]])
    loadings[len(singular) : -1, free] = np.linalg.inv(np.linalg.qr(root.T, mode="r")).T
    return loadings, singular, effects / unit


def _solutions(sample: ReducedSample, l1_ratio: float, penalties: Floats) -> Floats:
    """(k, q): the coefficients of the standardised problem."""
    x, y, *_ = sample.standardized
    if l1_ratio:
        return elastic_net(x, y, penalties * l1_ratio, penalties * (1 - l1_ratio))
    directions, singular, right = sample.principal_axes
    return (singular * (right @ y) / (singular**2 + penalties[:, None])) @ directions.T

"""Ridge, lasso and elastic net solutions along a path of penalties, and their held-out errors.

With W the total weight and s the columns' standard deviations, they minimise
Σ w e² / 2W + penalty * Σ (l1_ratio * |s b| + (1 - l1_ratio) * (s b)² / 2) over the penalised b.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.estimators.penalized.active_set import elastic_net
from linreg.estimators.penalized.sample import Sample, squares
from linreg.linalg.blocks import even_slices

__all__ = ["Path", "Sample", "fold_errors", "leave_one_out", "penalty_grid", "solve_path"]


class Path(NamedTuple):
    """The solutions at k penalties."""

    coefficients: Floats
    """(k, p), in the columns' own units."""
    df: Floats
    """(k,): the trace of the hat matrix on the active and free columns, without the intercept."""
    mse: Floats
    """(k,): the weighted mean of the squared residuals."""


def penalty_grid(sample: Sample, l1_ratio: float, count: int = 100) -> Floats:
    """Decreasing penalties, evenly spaced in the log, from an empty model to a nearly free one."""
    x, y, *_ = sample.standardized
    if l1_ratio:
        largest = np.abs(x @ y).max(initial=0.0) / l1_ratio or 1.0
        is_wide = sample.rows is not None and len(sample.rows[1]) <= len(x)
        return largest * np.geomspace(1, 1e-2 if is_wide else 1e-4, count)  # type: ignore[no-any-return]
    spectrum = _singular_values(x) ** 2
    if not len(spectrum):
        spectrum = np.ones(1)
    return np.geomspace(1e3 * spectrum[0], 1e-4 * spectrum[-1], count)


def solve_path(sample: Sample, l1_ratio: float, penalties: Floats) -> Path:
    """The exact solution at each of some decreasing, positive penalties."""
    x, y, _, free, _ = sample.standardized
    path = _solutions(sample, l1_ratio, penalties)
    l2 = penalties * (1 - l1_ratio)
    if l1_ratio == 1:  # the active columns are independent
        df = np.count_nonzero(path, axis=1).astype(float)
    else:
        df, active, spectrum = np.empty(len(path)), None, np.empty(0)
        for k, is_active in enumerate((path != 0) | (l1_ratio == 0)):
            if active is None or (is_active != active).any():
                active, spectrum = is_active, _singular_values(x[is_active]) ** 2
            df[k] = (spectrum / (spectrum + l2[k])).sum()
    return Path(sample.in_raw_units(path), df + len(free), squares(y - path @ x))


def fold_errors(
    sample: Sample,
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
        spread = squares(held.root[-1] - slopes @ held.root[:-1]) / held.weight
        errors.append(spread + (means[-1] - slopes @ means[:-1]) ** 2)
        report(len(errors))
    return np.array(errors)


def leave_one_out(
    sample: Sample, penalties: Floats, frequency: Floats | None = None
) -> tuple[Floats, Floats]:
    """Ridge's weighted mean squared leave-one-out error (k,), and its standard error (k,).

    A row's error is its residual over 1 - its leverage, which holds the scales and the total
    penalty fixed. With ``frequency`` (n,), one of a row's observations leaves at a time.
    """
    assert sample.rows is not None
    values, weights = sample.rows
    x, y, penalized, free, on_free = sample.standardized
    counts = np.ones(len(weights)) if frequency is None else frequency
    shares = weights / weights.sum()
    directions, singular, right = _svd(x)
    # Each row's scores on the principal components and the free columns, and its least squares
    # residual, are all combinations of its values.
    loadings = np.zeros((len(singular) + len(free) + 1, len(values)))
    standardized = np.vstack([(directions / singular).T, -directions @ (right @ y / singular)])
    components = np.r_[: len(singular), -1]
    loadings[np.ix_(components, penalized)] = standardized / sample.scales[penalized]
    loadings[np.ix_(components, free)] = -standardized @ on_free[:-1]
    loadings[-1, free] -= on_free[-1]
    loadings[-1, -1] = 1.0
    root = sample.whole.root[free] / np.sqrt(weights.sum())
    if not sample.intercept:
        root = np.column_stack([root, sample.means[free]])
    loadings[len(singular) : -1, free] = np.linalg.inv(np.linalg.qr(root.T, mode="r")).T
    shrinkage = penalties[:, None] / (singular**2 + penalties[:, None])
    moments = []
    for block in even_slices(len(weights), -(-len(weights) // 2000)):
        rows = values[:, block]
        if sample.intercept:
            rows = rows - sample.origin[:, None]
            rows -= sample.whole.means[:, None]
        scores, own = loadings @ rows, shares[block] / counts[block]
        unexplained = 1 - own * (sample.intercept + squares(scores[:-1].T))
        # Least squares fits such a row exactly, and rounding would swamp what the penalty adds.
        is_fitted = unexplained < 1e-11
        unexplained[is_fitted] = scores[-1, is_fitted] = 0.0
        principal = scores[: len(singular)]
        errors = (shrinkage * (right @ y)) @ principal + scores[-1]
        errors /= shrinkage @ (principal**2 * own) + np.where(is_fitted, 1e-300, unexplained)
        errors **= 2
        mean = errors @ shares[block] / shares[block].sum()
        errors -= mean[:, None]
        errors **= 2
        moments.append((np.full(len(mean), shares[block].sum()), mean, errors @ shares[block]))
    share, means, within = np.moveaxis(moments, 1, 0)
    mean = (share * means).sum(axis=0)
    variance = (within + share * (means - mean) ** 2).sum(axis=0)
    return mean, np.sqrt(variance / (counts.sum() - 1))


def _solutions(sample: Sample, l1_ratio: float, penalties: Floats) -> Floats:
    """(k, q): the coefficients of the standardised problem."""
    x, y, *_ = sample.standardized
    if l1_ratio:
        return elastic_net(x, y, penalties * l1_ratio, penalties * (1 - l1_ratio))
    directions, singular, right = _svd(x)
    return (singular * (right @ y) / (singular**2 + penalties[:, None])) @ directions.T  # type: ignore[no-any-return]


def _svd(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition, without the directions that are only rounding."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    kept = singular > 1e-13 * singular.max(initial=0.0)
    return left[:, kept], singular[kept], right[kept]


def _singular_values(x: Floats) -> Floats:
    singular = np.linalg.svd(x, compute_uv=False)
    return singular[singular > 1e-13 * singular.max(initial=0.0)]  # type: ignore[no-any-return]

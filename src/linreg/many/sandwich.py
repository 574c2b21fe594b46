"""Errors other than the classical ones, for a batch of fits."""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.discounted import variance_ratio
from linreg.linalg.blocks import cross
from linreg.linalg.solver import PROMISE
from linreg.many.elimination import combined, eliminate, row_squares, times
from linreg.many.estimates import Batch
from linreg.model.leverage import squared_lengths

# A meat nearer to singular than this is left to the ordinary solver, which may call it so.
_MOST_SPREAD = 1e8
# So is a row that may have leverage 1.
_NEARLY_ONE = 1 - 1e-6


def apply_scores(batch: Batch, block: Floats, rows: Integers) -> None:
    """Replace a batch's classical errors by those of a covariance with `score_weights`, as HC3 has.

    ``block`` (p + 1, fits, rows) holds the weighted columns of the ``rows`` (fits, rows).
    """
    columns, factor, cov = batch.columns, batch.factor, batch.columns.source.cov
    size = columns.width - 1
    roots = np.sqrt(batch.weights)
    values = combined(factor.inverse * np.vstack([roots, 1 / batch.sigma]), block)
    whitened, factors = values[:-1], values[-1]
    # The block's weights count each repeat of a row, and a score is that of one repeat.
    frequency = columns.source.rows.frequency
    counts = 1.0 if frequency is None else frequency.take(rows, mode="clip")
    factors /= np.sqrt(counts)
    leverage = squared_lengths(whitened.reshape(size, -1)).reshape(factors.shape) / counts
    n, df = batch.count[:, None], batch.df[:, None]
    factors *= np.sqrt(cov.score_weights(1 - leverage, n, df))
    # A weight that depends on the leverage passes on the error in 1 - h.
    least_remainder = 1 - leverage.max(axis=1)
    if np.array_equal(cov.score_weights(0.5, n, df), cov.score_weights(1.0, n, df), equal_nan=True):
        least_remainder[:] = 1.0
    scores = (whitened * factors).swapaxes(0, 1)
    meat = np.ascontiguousarray(cross(scores, scores).transpose(1, 2, 0))
    # A residual's error is at most that of the fitted values times the root of its leverage.
    in_residuals = batch.fitted_error / batch.sigma * leverage.max(axis=1)
    least, largest = _apply(batch, meat)
    error = batch.error * np.sqrt(largest / least) + in_residuals / np.sqrt(least)
    error = error / least_remainder + 1e-15 * size * largest / least
    batch.is_good &= batch.is_exact | ((leverage.max(axis=1) < _NEARLY_ONE) & (error <= PROMISE))


def apply_discounts(batch: Batch) -> None:
    """Replace a batch's classical errors by those of `Discounted`, which need no rows."""
    size, packed = batch.columns.width - 1, batch.sums["discounted"]
    gram, (i, j) = np.empty((size, size, len(batch.fits))), np.triu_indices(size)
    gram[i, j] = gram[j, i] = packed
    whitening = batch.factor.inverse[:-1, :-1] * np.sqrt(batch.weights)
    total, effective = (each[batch.fits] for each in batch.columns.source.worth)
    # A window that is too light for errors loses them later.
    ratio = variance_ratio(total, np.maximum(effective, batch.rank + 1), batch.rank, batch.df)
    meat = times(whitening.swapaxes(0, 1), times(gram, whitening)) * (ratio / batch.latest_weight)
    least, _ = _apply(batch, meat)
    # No weight exceeds the latest, so these sums are rounded no more than the columns' own.
    batch.is_good &= batch.is_exact | (batch.error * (1 + ratio / least) <= PROMISE)


def _apply(batch: Batch, meat: Floats) -> tuple[Floats, Floats]:
    """Set the errors and F from a meat (p, p, fits). Returns its least variance, and its size."""
    directions = batch.mapped[:, :-1] * np.sqrt(batch.weights) / batch.unit_errors[:, None]
    variances = np.einsum("ijf,ijf->if", times(directions, meat), directions)
    least = variances.min(axis=0, where=~batch.is_absent, initial=np.inf)
    largest = np.maximum(meat.max(axis=(0, 1)), 1.0)

    first = int(batch.columns.has_ones)
    tested = meat[first:, first:][np.triu_indices(len(meat) - first)]
    wald = eliminate(tested, batch.is_absent[first:])
    statistic = row_squares(times(batch.effects[None, first:], wald.inverse), wald.reciprocals)[0]
    spread = row_squares(wald.inverse, wald.reciprocals).sum(axis=0) * largest
    is_regular = ((wald.reciprocals > 0) | batch.is_absent[first:]).all(axis=0)

    batch.is_good &= batch.is_exact | (is_regular & (spread < _MOST_SPREAD))
    batch.errors = np.where(batch.is_exact, batch.errors, batch.errors * np.sqrt(variances))
    batch.results.wald_f[batch.fits] = statistic / batch.sigma**2 / (batch.rank - first)
    return least, largest

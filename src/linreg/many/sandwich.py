"""Heteroskedasticity-consistent errors for a batch of fits."""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross
from linreg.linalg.solver import PROMISE
from linreg.many.elimination import combined, eliminate, row_squares, times
from linreg.many.estimates import Batch
from linreg.model.leverage import ORDINARY_LEVERAGE, squared_lengths

# A meat nearer to singular than this is left to the ordinary solver, which may call it so.
_MOST_SPREAD = 1e8
# So is a row that may have leverage 1.
_NEARLY_ONE = 1 - 1e-6


def apply_sandwich(batch: Batch, block: Floats, rows: Integers) -> None:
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

    directions = batch.mapped[:, :-1] * roots / batch.unit_errors[:, None]
    variances = np.einsum("ijf,ijf->if", times(directions, meat), directions)
    variances[batch.is_absent] = 1.0
    largest = np.maximum(meat.max(axis=(0, 1)), 1.0)
    least = variances.min(axis=0)
    # A residual's error is at most that of the fitted values times the root of its leverage.
    in_residuals = batch.fitted_error / batch.sigma * leverage.max(axis=1)
    error = batch.error * np.sqrt(largest / least) + in_residuals / np.sqrt(least)
    error = error / least_remainder + 1e-15 * size * largest / least

    first = int(columns.has_ones)
    wald = eliminate(meat[first:, first:][np.triu_indices(size - first)], batch.is_absent[first:])
    statistic = row_squares(times(batch.effects[None, first:], wald.inverse), wald.reciprocals)[0]
    spread = row_squares(wald.inverse, wald.reciprocals).sum(axis=0) * largest
    is_regular = ((wald.reciprocals > 0) | batch.is_absent[first:]).all(axis=0)
    is_regular &= (spread < _MOST_SPREAD) & (least_remainder >= 1 - ORDINARY_LEVERAGE)
    is_regular &= leverage.max(axis=1) < _NEARLY_ONE

    is_exact = batch.is_exact
    batch.is_good &= is_exact | (is_regular & (error <= PROMISE))
    batch.errors = np.where(is_exact, batch.errors, batch.errors * np.sqrt(variances))
    batch.results.wald_f[batch.fits] = statistic / batch.sigma**2 / (batch.rank - first)

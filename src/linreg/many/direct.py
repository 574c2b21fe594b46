"""Fits summed from their own rows: those of similar sizes are padded to one, and go to the BLAS."""

from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross, map_items, merge_in_levels
from linreg.linalg.passes import summation_error
from linreg.linalg.solver import PROMISE
from linreg.many.columns import ColumnBuilder, Preconditioner, combined
from linreg.many.elimination import Elimination, eliminate, row_squares, times
from linreg.many.estimates import BatchEstimates, BatchSums
from linreg.many.results import Results
from linreg.many.spans import batches_of
from linreg.model.level_coordinates import Points
from linreg.model.leverage import ORDINARY_LEVERAGE

BATCH_CELLS = 250_000
# Stages after the first are preconditioned, and these say whether in extended precision.
STAGES = (None, False, True)
# A meat nearer to singular than this is left to the ordinary solver, which may call it so.
_MOST_SPREAD = 1e8
# So is a row that may have leverage 1.
_NEARLY_ONE = 1 - 1e-6


def solve_directly(builder: ColumnBuilder, results: Results, stage: bool | None) -> None:
    """Try the open fits, but for those so long that the ordinary solver is as quick."""
    lengths = builder.source.spans.lengths
    fits = np.flatnonzero(results.is_open & (lengths * builder.width <= BATCH_CELLS))
    # A short fit's matrices take more room than its rows.
    sizes = np.maximum(lengths[fits], builder.width)
    map_items(
        lambda batch: _solve(builder, results, fits[batch], stage),
        batches_of(sizes, BATCH_CELLS // min(builder.width, 8)),
        int(sizes.sum()) * builder.width,
    )


def _solve(builder: ColumnBuilder, results: Results, fits: Integers, stage: bool | None) -> None:
    spans = builder.source.spans
    starts, stops = spans.starts[fits], spans.stops[fits]
    origins = (starts + stops) // 2
    preconditioner = None
    if stage is not None:
        preconditioner = Preconditioner(rough_factors(builder, starts, stops, origins), stage)
    places, block, extras = padded(builder, starts, stops, origins, preconditioner)
    sums = BatchSums(
        fits, origins, grams(block), extras, preconditioner, summation_error(places.shape[1])
    )
    batch = BatchEstimates(builder, results, sums)
    if builder.has_sandwich:
        _apply_sandwich(batch, block, spans.rows_at(places))
    batch.record()


def padded(
    builder: ColumnBuilder,
    starts: Integers,
    stops: Integers,
    origins: Integers,
    preconditioner: Preconditioner | None = None,
    part: slice = slice(None),
) -> tuple[Integers, Floats, dict[Any, Floats]]:
    """Runs of rows filled up with zeros: their places, their columns, and their extras' sums."""
    lengths = stops - starts
    places = starts[:, None] + np.arange(*part.indices(lengths.max()))
    is_used = None
    if lengths.min() < lengths.max():
        is_used = places < stops[:, None]
        np.minimum(places, stops[:, None] - 1, out=places)
    block, extras = builder.block(places, origins, is_used, preconditioner)
    return places, block, {name: values.sum(axis=1) for name, values in extras.items()}


def grams(block: Floats) -> Floats:
    """Each run's packed cross products (pairs, runs), from a block (p + 1, runs, rows)."""
    runs = block.swapaxes(0, 1)
    rows, columns = np.triu_indices(len(block))
    return np.ascontiguousarray(cross(runs, runs)[:, rows, columns].T)


def rough_factors(
    builder: ColumnBuilder, starts: Integers, stops: Integers, origins: Integers
) -> Elimination:
    """A factor of each run, to precondition with. Long runs go in parts, to bound the memory."""
    step = BATCH_CELLS // min(builder.width, 8)
    parts = (slice(first, first + step) for first in range(0, (stops - starts).max(), step))
    sums = (grams(padded(builder, starts, stops, origins, part=part)[1]) for part in parts)
    return eliminate(merge_in_levels(np.add, sums), builder.width)


def _apply_sandwich(batch: BatchEstimates, block: Floats, rows: Integers) -> None:
    """Replace a batch's classical errors by those of a covariance with `score_weights`, as HC3 has.

    ``block`` (p + 1, fits, rows) holds the weighted columns of the ``rows`` (fits, rows).
    """
    builder, factor, cov = batch.builder, batch.factor, batch.builder.source.cov
    size = builder.width - 1
    roots = np.sqrt(batch.weights)
    values = combined(factor.inverse * np.vstack([roots, 1 / batch.sigma]), block)
    whitened, factors = values[:-1], values[-1]
    # The block's weights count each repeat of a row, and a score is that of one repeat.
    frequency = builder.source.rows.frequency
    counts = 1.0 if frequency is None else frequency[rows]
    factors /= np.sqrt(counts)
    leverage = Points(whitened.reshape(size, -1)).squares().reshape(factors.shape) / counts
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

    first = int(builder.layout.has_ones)
    slopes = meat[first:, first:][np.triu_indices(size - first)]
    wald = eliminate(slopes, size - first, batch.is_absent[first:])
    effects = (batch.effects * np.sqrt(np.abs(factor.pivots[:-1])) * (roots > 0))[None, first:]
    statistic = row_squares(times(effects, wald.inverse), wald.reciprocals)[0]
    spread = row_squares(wald.inverse, wald.reciprocals).sum(axis=0) * largest
    is_regular = ((wald.reciprocals > 0) | batch.is_absent[first:]).all(axis=0)
    is_regular &= (spread < _MOST_SPREAD) & (least_remainder >= 1 - ORDINARY_LEVERAGE)
    is_regular &= leverage.max(axis=1) < _NEARLY_ONE

    is_exact = batch.is_exact
    batch.is_good &= is_exact | (is_regular & (error <= PROMISE))
    batch.errors = np.where(is_exact, batch.errors, batch.errors * np.sqrt(variances))
    batch.wald_f = statistic / batch.sigma**2 / (batch.rank - first)

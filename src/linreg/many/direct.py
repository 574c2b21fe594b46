"""Fits summed from their own rows: those of similar sizes are padded to one, and go to the BLAS."""

from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross, map_items, merge_in_levels
from linreg.linalg.passes import summation_error
from linreg.many.columns import ColumnBuilder, Preconditioner
from linreg.many.elimination import Elimination, eliminate
from linreg.many.estimates import BatchEstimates, BatchSums
from linreg.many.results import Results
from linreg.many.sandwich import apply_sandwich
from linreg.many.spans import batches_of

BATCH_CELLS = 250_000
# Stages after the first are preconditioned, and these say whether in extended precision.
STAGES = (None, False, True)


def solve_directly(builder: ColumnBuilder, results: Results, stage: bool | None) -> None:
    """Try the open fits, but for those so long that the ordinary solver is as quick."""
    lengths = builder.source.spans.lengths
    fits = np.flatnonzero(results.is_open & (lengths * builder.width <= BATCH_CELLS))
    if not len(fits):
        return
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
        apply_sandwich(batch, block, spans.rows_at(places))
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

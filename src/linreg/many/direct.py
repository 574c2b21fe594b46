"""Fits summed from their own rows: those of similar sizes are padded to one, and go to the BLAS."""

from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross, map_items, merge_in_levels
from linreg.linalg.passes import summation_error
from linreg.many.elimination import Elimination, eliminate
from linreg.many.ledger import Ledger
from linreg.many.reading import Reading, Sums
from linreg.many.recipe import Preconditioner, Recipe
from linreg.many.sandwich import make_robust
from linreg.many.spans import batches_of

BATCH_CELLS = 250_000
# Stages after the first are preconditioned, and these say whether in extended precision.
STAGES = (None, False, True)


def solve_directly(recipe: Recipe, ledger: Ledger, stage: bool | None) -> None:
    """Try the open fits, but for those so long that the ordinary solver is as quick."""
    lengths = recipe.source.spans.lengths
    fits = np.flatnonzero(ledger.is_open & (lengths * recipe.width <= BATCH_CELLS))
    if not len(fits):
        return
    # A short fit's matrices take more room than its rows.
    sizes = np.maximum(lengths[fits], recipe.width)
    map_items(
        lambda batch: _solve(recipe, ledger, fits[batch], stage),
        batches_of(sizes, BATCH_CELLS // min(recipe.width, 8)),
        int(sizes.sum()) * recipe.width,
    )


def _solve(recipe: Recipe, ledger: Ledger, fits: Integers, stage: bool | None) -> None:
    spans = recipe.source.spans
    starts, stops = spans.starts[fits], spans.stops[fits]
    origins = (starts + stops) // 2
    preconditioner = None
    if stage is not None:
        preconditioner = Preconditioner(rough_factors(recipe, starts, stops, origins), stage)
    places, block, extras = padded(recipe, starts, stops, origins, preconditioner)
    sums = Sums(
        fits, origins, grams(block), extras, preconditioner, summation_error(places.shape[1])
    )
    reading = Reading(recipe, ledger, sums)
    if recipe.is_robust:
        make_robust(reading, block, spans.rows_at(places))
    reading.record()


def padded(
    recipe: Recipe,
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
    block, extras = recipe.block(places, origins, is_used, preconditioner)
    return places, block, {name: values.sum(axis=1) for name, values in extras.items()}


def grams(block: Floats) -> Floats:
    """Each run's packed cross products (pairs, runs), from a block (p + 1, runs, rows)."""
    runs = block.swapaxes(0, 1)
    rows, columns = np.triu_indices(len(block))
    return np.ascontiguousarray(cross(runs, runs)[:, rows, columns].T)


def rough_factors(
    recipe: Recipe, starts: Integers, stops: Integers, origins: Integers
) -> Elimination:
    """A factor of each run, to precondition with. Long runs go in parts, to bound the memory."""
    step = BATCH_CELLS // min(recipe.width, 8)
    parts = (slice(first, first + step) for first in range(0, (stops - starts).max(), step))
    sums = (grams(padded(recipe, starts, stops, origins, part=part)[1]) for part in parts)
    return eliminate(merge_in_levels(np.add, sums), recipe.width)

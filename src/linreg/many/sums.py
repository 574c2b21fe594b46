"""Sums over runs of rows, and fits solved from their own rows. Runs are padded to one length."""

import enum

import numpy as np

from linreg.arrays import Integers
from linreg.linalg.blocks import cross, map_items
from linreg.linalg.passes import summation_error
from linreg.many.columns import Columns, Preconditioner, Summands, Sums
from linreg.many.elimination import eliminate
from linreg.many.estimates import Batch
from linreg.many.results import Results
from linreg.many.sandwich import apply_discounts, apply_scores
from linreg.many.spans import batches_of

BATCH_CELLS = 250_000


class Stage(enum.Enum):
    """The ways to sum, from the cheapest. A fit that one leaves in doubt goes on to the next."""

    PLAIN = enum.auto()
    PRECONDITIONED = enum.auto()
    PRECISE = enum.auto()


def solve_directly(columns: Columns, results: Results, stage: Stage) -> None:
    """Try the open fits, but for those so long that the ordinary solver is as quick."""
    spans, width = columns.source.spans, columns.width
    open_fits = np.flatnonzero(results.is_open & (spans.lengths * width <= BATCH_CELLS))

    def solve(batch: Integers) -> None:
        fits, first = open_fits[batch], None
        starts, stops = spans.starts[fits], spans.stops[fits]
        origins = stops - 1 if columns.source.decay else (starts + stops) // 2
        if stage is not Stage.PLAIN:
            plain = summed(padded(columns, starts, stops, origins, None, fits))
            first = preconditioner(plain, stage)
        summands = padded(columns, starts, stops, origins, first, fits)
        block = summands["columns"]
        unit = summation_error(block.shape[-1])
        solved = Batch(columns, results, fits, origins, summed(summands), first, unit)
        if "discounted" in summands:
            apply_discounts(solved)
        elif not columns.source.cov.is_classical:
            apply_scores(solved, block, spans.rows_at(starts[:, None] + np.arange(block.shape[-1])))
        solved.record()

    # A short fit's matrices take more room than its rows.
    sizes = np.maximum(spans.lengths[open_fits], width)
    map_items(solve, batches_of(sizes, BATCH_CELLS // min(width, 8)), int(sizes.sum()) * width)


def padded(
    columns: Columns,
    starts: Integers,
    stops: Integers,
    origins: Integers,
    first: Preconditioner | None,
    fits: Integers | None = None,
) -> Summands:
    """The summands on each run of rows, about its origin, filled up with zeros."""
    places = starts[:, None] + np.arange(max((stops - starts).max(), 1))
    is_used = places < stops[:, None]
    # Zero times another fit's row would be NaN if that overflowed.
    np.copyto(places, origins[:, None], where=~is_used)
    return columns.summands(places, origins, is_used, first, fits)


def summed(summands: Summands) -> Sums:
    """The sums over each run."""
    sums = {}
    for name, values in summands.items():
        if values.ndim == 2:
            sums[name] = values.sum(axis=1)
        else:
            runs, is_upper = values.swapaxes(0, 1), np.tri(len(values), dtype=bool).T
            sums[name] = np.ascontiguousarray(cross(runs, runs)[:, is_upper].T)
    return sums


def preconditioner(sums: Sums, stage: Stage) -> Preconditioner:
    """The rough factors of plain sums, for a later stage."""
    grams = {name: gram for name, gram in sums.items() if gram.ndim == 2 and name != "discounted"}
    rough = {name: eliminate(gram) for name, gram in grams.items()}
    return Preconditioner(rough, stage is Stage.PRECISE)

"""The sums of many responses that have gaps or need more digits, as a few large matrix products.

The design's columns are built once. A response's sums over its own rows are the products of those
columns times its mask of present rows, so no row is ever subtracted, whatever is missing.
"""

from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import WIDEST_NARROW, cross
from linreg.linalg.passes import summation_error
from linreg.many.columns import Columns, Summands, Sums
from linreg.many.elimination import eliminate, packed_rows
from linreg.many.estimates import Batch
from linreg.many.powers import as_powers
from linreg.many.results import Results
from linreg.many.spans import Spans
from linreg.many.sums import BATCH_CELLS, Stage, preconditioner, summed
from linreg.many.whole import squares

# The numbers in a batch's responses or matrices. Fewer responses would not repay the products.
_BATCH_CELLS, _FEWEST_RESPONSES = 500_000, 16


def solve_responses(columns: Columns, results: Results, stage: Stage) -> None:
    """Try the open fits about one row; if preconditioned, by one rough factor of the design."""
    source, open_fits = columns.source, np.flatnonzero(results.is_open)
    spans, length, one = source.spans, source.rows.length, open_fits[:1]
    if length * columns.width > BATCH_CELLS and len(open_fits) < 2 * columns.width:
        return  # the ordinary solver is quicker on so few
    origin = (spans.starts[one] + spans.stops[one]) // 2
    row, powers = spans.rows_at(origin), as_powers(source.design)
    assert powers is not None
    whole = Columns(replace(source, spans=Spans(np.array([0]), np.array([length]))), powers)
    run = np.arange(length)[None], row, np.ones((1, length), dtype=bool)
    plain = whole.summands(*run, None, one)
    plain["columns"] = plain["columns"].copy()  # out of the buffer
    shared = None if stage is Stage.PLAIN else preconditioner(summed(plain), stage)
    rotated = whole.summands(*run, shared, one) if shared else plain
    step = max(_BATCH_CELLS // max(length, columns.width**2), _FEWEST_RESPONSES)
    for fits in np.split(open_fits, range(step, len(open_fits), step)):
        y, mask = _responses(columns, fits, row)
        sums, first = _sums(columns, plain, y, y, mask), None
        if shared:
            slopes = -eliminate(sums["columns"], results.is_absent[:, fits]).inverse[:-1, -1]
            first = shared.take(0 * fits)
            rough = first.rough["columns"]
            rough.triangle[:-1, -1] = shared.rough["columns"].upper()[:-1, :-1, 0] @ slopes
            rough.inverse[:-1, -1] = -slopes
            left = (y - slopes.T @ plain["columns"][:-1, 0]) * mask
            sums = _sums(columns, rotated, y, left, mask)
        origins = origin.repeat(len(fits))
        Batch(columns, results, fits, origins, sums, first, summation_error(length)).record()


def _responses(columns: Columns, fits: Integers, origin: Integers) -> tuple[Floats, Floats]:
    """The weighted responses about a row, (fits, n), and their mask: one row, if none has a gap."""
    responses, weights = columns.source.responses, columns.source.rows.weights
    assert responses is not None
    y, mask = responses.values[fits], np.ones((1, columns.source.rows.length))
    if columns.response in columns.all[-1].moved:
        y -= y[:, origin]
    if weights is not None:
        y *= np.sqrt(weights)
    if columns.source.spans.order is not None:
        y *= (mask := responses.is_present[fits].astype(np.float64))
    return y, mask


def _sums(columns: Columns, summands: Summands, y: Floats, last: Floats, mask: Floats) -> Sums:
    """Each response's sums, with ``last`` (fits, n) as the last of the block of columns."""
    sums, count, at = {}, len(y), columns.width - 1
    is_narrow = columns.width <= WIDEST_NARROW
    for name, values in summands.items():
        if values.ndim == 2:
            sums[name] = np.broadcast_to(cross(values, mask)[0], count).copy()
            continue
        block = values[:, 0]
        sums[name] = np.empty((len(block) * (len(block) + 1) // 2, count))
        for j, products in enumerate(packed_rows(sums[name])):
            products[:] = cross(block[j] * block[j:], mask, unthreaded=is_narrow)
    ends = np.cumsum(np.arange(columns.width, 0, -1)) - 1  # of the packed rows
    sums["columns"][ends[:-1]] = cross(summands["columns"][:-1, 0], last, unthreaded=is_narrow)
    sums["columns"][-1] = squares(last)
    if ("sum", at) in sums:
        sums["sum", at] = cross(np.sqrt(summands["weight"]), y)[0]
        sums["squares", at] = squares(y)
    return sums

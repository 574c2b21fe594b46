"""Overlapping windows in time that is linear in the rows, without ever subtracting a row.

Consecutive windows that all hold one row form a bundle, and that row is their origin. A window's
sums are a running sum from the origin back to its first row plus one forward to its last. So they
hold its own rows alone, and a huge value leaves no trace once it has passed.

A bundle too long for one batch is cut into pieces, whose running sums start from the two ends of
the rows that all their windows share.
"""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.extended import exact_sum
from linreg.linalg.passes import summation_error
from linreg.many.columns import Buffers, Columns, Preconditioner, Sums
from linreg.many.elimination import packed_rows
from linreg.many.estimates import Batch
from linreg.many.results import Results
from linreg.many.sandwich import apply_discounts
from linreg.many.source import SharedRows
from linreg.many.spans import batches_of
from linreg.many.sums import Stage, padded, preconditioner, summed

# Smaller batches let the interpreter set the pace, and larger ones leave the cache.
_BATCH_SUMS, _FEWEST_ROWS, _MOST_ROWS, _MOST_SUMS = 700_000, 3000, 30_000, 3_000_000
# Running sums are taken within strides and then across them, which is quicker and rounds less.
_STRIDE = 16
# Across more, the errors could add up to over `summation_error`, so they are summed and put back.
_MOST_PLAIN_STRIDES = 64
# A bundle's windows share a preconditioner, so they may not outgrow the first by more than this.
_MOST_GROWTH = 4
# Nor may they end more half-lives after their origin, which would be far from the rows that count.
_MOST_HALFLIVES = 10


def solve_running(columns: Columns, results: Results, stage: Stage) -> None:
    """Try the open windows, by running sums."""
    fits, spans = np.flatnonzero(results.is_open), columns.source.spans
    starts, stops = spans.starts[fits], spans.stops[fits]
    firsts, ends = _bundles(starts, stops, _eras(columns.source, stops))
    origins, middles = stops[firsts] - 1, (firsts + ends) // 2
    sizes = np.maximum(stops[ends - 1] - starts[firsts], _STRIDE)
    pairs = math.comb(columns.width + 1, 2)
    budget = min(max(_BATCH_SUMS // pairs, _FEWEST_ROWS), _MOST_ROWS, _MOST_SUMS // pairs)

    def solve(windows: Integers, own: Integers, sums: Sums, first: Preconditioner | None) -> None:
        unit = summation_error(int((stops[windows] - starts[windows]).max()))
        solved = Batch(columns, results, fits[windows], own, sums, first, unit)
        if "discounted" in sums:
            apply_discounts(solved)
        solved.record()

    def solve_short(bundles: Integers) -> None:
        own, middle, first = origins[bundles], middles[bundles], None
        if stage is not Stage.PLAIN:
            plain = summed(padded(columns, starts[middle], stops[middle], own, None))
            first = preconditioner(plain, stage)
        counts = ends[bundles] - firsts[bundles]
        owners = np.repeat(np.arange(len(bundles)), counts)
        windows = np.arange(len(owners)) + (ends[bundles] - np.cumsum(counts))[owners]
        sums = _arms(columns, own, own, own, first, owners, starts[windows], stops[windows])
        solve(windows, own[owners], sums, first and first.take(owners))

    def solve_long(bundle: int) -> None:
        own, middle, first, step = origins[[bundle]], middles[bundle], None, budget // 4
        if stage is not Stage.PLAIN:
            plain = _Totals(columns, own, None, step).of(starts.item(middle), stops.item(middle))
            first = preconditioner(plain, stage)
        totals = _Totals(columns, own, first, step)
        every = np.arange(firsts[bundle], ends[bundle])
        moved = starts[every] - starts[every[0]], stops[every] - stops[every[0]]
        cuts = np.diff(moved[0] // (budget // 2) + moved[1] // (budget // 2))
        for windows in np.split(every, np.flatnonzero(cuts) + 1):
            left, right, owners = starts[windows[-1:]], stops[windows[:1]] - 1, 0 * windows
            core = totals.of(left.item() + 1, right.item() + 1)
            sums = _arms(columns, left, right, own, first, owners, starts[windows], stops[windows])
            for name, values in sums.items():
                values += core[name]
            solve(windows, own[owners], sums, first and first.take(owners))

    # Threads would gain nothing: the steps are too short to run free of the interpreter lock.
    short = np.flatnonzero(sizes <= budget)
    for batch in batches_of(sizes[short], budget):
        solve_short(short[batch])
    for bundle in np.flatnonzero(sizes > budget).tolist():
        solve_long(bundle)


@dataclass
class _Totals:
    """Sums over long runs of rows, cut at round multiples of ``step`` so that runs share parts."""

    columns: Columns
    origin: Integers
    first: Preconditioner | None
    step: int
    known: dict[tuple[int, int], Sums] = field(default_factory=dict)

    def of(self, start: int, stop: int) -> Sums:
        if (start, stop) in self.known:
            return self.known[start, stop]
        low, high = start // self.step, (stop - 1) // self.step
        if low >= high:
            run = np.array([start]), np.array([stop])
            sums = summed(padded(self.columns, *run, self.origin, self.first))
        else:
            level = (low ^ high).bit_length() - 1
            cut = (high >> level << level) * self.step
            before, after = self.of(start, cut), self.of(cut, stop)
            sums = {name: before[name] + after[name] for name in before}
        if low >= high or start % self.step == stop % self.step == 0:
            self.known[start, stop] = sums
        return sums


def _eras(source: SharedRows, stops: Integers) -> Floats | None:
    """With a half-life, a number for each window that rises every few of them."""
    if not source.decay:
        return None
    latest = source.spans.rows_at(stops - 1)
    steps = source.decay.ages(np.append(latest[0], latest[:-1]), latest).clip(0, _MOST_HALFLIVES)
    return np.asarray(np.cumsum(steps) // _MOST_HALFLIVES)


def _bundles(starts: Integers, stops: Integers, eras: Floats | None) -> tuple[Integers, Integers]:
    """The first window of each bundle, and the one after its last. None spans two eras."""
    edges = [0]
    while (first := edges[-1]) < len(starts):
        start, stop = starts.item(first), stops.item(first)
        end = int(starts.searchsorted(stop))
        if stops.item(end - 1) > (farthest := start + _MOST_GROWTH * max(stop - start, _STRIDE)):
            end = int(stops.searchsorted(farthest, "right"))
        if eras is not None:
            end = min(end, int(eras.searchsorted(eras.item(first), "right")))
        edges.append(end)
    return np.array(edges[:-1]), np.array(edges[1:])


def _arms(
    columns: Columns,
    lefts: Integers,
    rights: Integers,
    origins: Integers,
    first: Preconditioner | None,
    owners: Integers,
    starts: Integers,
    stops: Integers,
) -> Sums:
    """Each window's sums from its start up to its owner's left row, and after the right one.

    ``lefts``, ``rights`` and ``origins`` are (owners,); the last three arguments are (windows,).
    """
    found: Sums = {}
    for rows, step, lasts in ((lefts, -1, starts), (rights, 1, stops - 1)):
        reaches = (lasts - rows[owners]) * step
        strides = int(reaches.max()) // _STRIDE + 1
        along = np.arange(strides * _STRIDE)
        places, is_used = rows[:, None] + step * along, (along > 0) | (step < 0)
        at = (along % _STRIDE * len(rows) * strides + along // _STRIDE)[reaches] + owners * strides
        for name, values in columns.summands(places, origins, is_used, first).items():
            sums = _running_sums(values, columns.buffers)
            out = columns.buffers.get((name, step), *sums.shape[:-1], len(at))
            sums.take(at, -1, out, "clip")
            found[name] = np.add(found[name], out, out=found[name]) if name in found else out
    return found


def _running_sums(values: Floats, buffers: Buffers) -> Floats:
    """The running `Sums` of `Summands`, in the order of place within a stride, run and stride."""
    # With the place first, each step adds long contiguous runs.
    columns = values.reshape(-1, values.shape[-2], values.shape[-1] // _STRIDE, _STRIDE)
    sums = columns = np.ascontiguousarray(columns.transpose(0, 3, 1, 2))
    if values.ndim == 3:
        sums = buffers.get("work", math.comb(len(columns) + 1, 2), *columns.shape[1:])
        for j, row in enumerate(packed_rows(sums)):
            np.multiply(columns[j], columns[j:], out=row)
    for earlier, later in itertools.pairwise(sums.swapaxes(0, 1)):
        later += earlier
    totals, before = sums[:, -1, :, :-1], np.zeros_like(sums[:, 0])
    np.cumsum(totals, axis=-1, out=before[..., 1:])
    if before.shape[-1] > _MOST_PLAIN_STRIDES:
        before[..., 1:] += np.cumsum(exact_sum(before[..., :-1], totals).low, axis=-1)
    sums += before[:, None]
    return sums.reshape(len(sums), -1) if values.ndim == 3 else sums.ravel()

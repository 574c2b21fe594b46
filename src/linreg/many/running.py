"""Overlapping windows in time that is linear in the rows, without ever subtracting a row.

Consecutive windows that all hold one row form a bundle, and that row is their origin. A window's
sums are a running sum from the origin back to its first row plus one forward to its last. So they
hold its own rows alone, and a huge value leaves no trace once it has passed.

A bundle too long for one batch is cut into pieces. The rows that all windows of a piece share, its
core, are summed from segments that the pieces have in common.
"""

import functools
import itertools
import operator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.extended import Pair, add, exact_sum
from linreg.linalg.passes import summation_error
from linreg.many.columns import ColumnBuilder, Preconditioner
from linreg.many.direct import BATCH_CELLS, grams, padded, rough_factors
from linreg.many.elimination import packed_rows, pairs_in
from linreg.many.estimates import BatchEstimates, BatchSums
from linreg.many.results import Results
from linreg.many.spans import batches_of

# Smaller batches let the interpreter set the pace; the memory of larger ones is fetched anew.
_BATCH_SUMS, _FEWEST_ROWS, _MOST_SUMS = 700_000, 4000, 3_000_000
# Running sums are taken within strides and then across them, which is quicker and rounds less.
_STRIDE = 16
# Across more, the errors could add up to over `summation_error`, so they are summed and put back.
_MOST_PLAIN_STRIDES = 64
# A bundle's windows share a preconditioner, so they may not outgrow the first by more than this.
_MOST_GROWTH = 4
# With fewer the interpreter sets the pace, so arms of like lengths are summed in one go.
_FEW_WINDOWS = 1000


class _Windows(NamedTuple):
    """The open fits and their spans, what builds their columns, and where their results go."""

    fits: Integers
    starts: Integers
    stops: Integers
    builder: ColumnBuilder
    results: Results


class _Pieces(NamedTuple):
    """Each has the windows from ``firsts`` up to ``ends``, and sums them in two arms.

    One goes back from the row ``lefts``; the other goes on from the row after ``rights``.
    """

    firsts: Integers
    ends: Integers
    origins: Integers
    lefts: Integers
    rights: Integers


class _Arm(NamedTuple):
    """Running sums from each piece's row in one direction, and how far each window reaches."""

    rows: Integers
    step: int
    reaches: Integers
    strides: int

    @classmethod
    def of(cls, rows: Integers, step: int, reaches: Integers) -> "_Arm":
        return cls(rows, step, reaches, int(reaches.max()) // _STRIDE + 1)


def solve_running(builder: ColumnBuilder, results: Results, stage: bool | None) -> None:
    """Try the open windows by running sums, at one of the `direct.STAGES`."""
    fits, spans = np.flatnonzero(results.is_open), builder.source.spans
    windows = _Windows(fits, spans.starts[fits], spans.stops[fits], builder, results)
    firsts, ends = _bundles(windows.starts, windows.stops)
    origins = windows.stops[firsts] - 1
    bundles = _Pieces(firsts, ends, origins, origins, origins)
    sizes = np.maximum(windows.stops[ends - 1] - windows.starts[firsts], _STRIDE)
    pairs = pairs_in(builder.width)
    budget = min(max(_BATCH_SUMS // pairs, _FEWEST_ROWS), _MOST_SUMS // pairs)

    def precondition(some: _Pieces) -> Preconditioner | None:
        if stage is None:
            return None
        middle = (some.firsts + some.ends) // 2
        starts, stops = windows.starts[middle], windows.stops[middle]
        return Preconditioner(rough_factors(builder, starts, stops, some.origins), stage)

    # Threads would gain nothing: the steps are too short to run free of the interpreter lock.
    short = np.flatnonzero(sizes <= budget)
    for batch in batches_of(sizes[short], budget):
        some = _Pieces(*(part[short[batch]] for part in bundles))
        _solve(windows, some, precondition(some))
    for long in np.flatnonzero(sizes > budget):
        bundle = _Pieces(*(part[long : long + 1] for part in bundles))
        _solve_long(windows, bundle, precondition(bundle), budget // 2)


def _bundles(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """The first window of each bundle, and the one after its last."""
    edges = [0]
    while (first := edges[-1]) < len(starts):
        start, stop = starts.item(first), stops.item(first)
        end = int(starts.searchsorted(stop))
        if stops.item(end - 1) > (farthest := start + _MOST_GROWTH * max(stop - start, _STRIDE)):
            end = int(stops.searchsorted(farthest, "right"))
        edges.append(end)
    return np.array(edges[:-1]), np.array(edges[1:])


def _solve_long(
    windows: _Windows, bundle: _Pieces, preconditioner: Preconditioner | None, arm: int
) -> None:
    first, end = bundle.firsts.item(), bundle.ends.item()
    starts, stops = windows.starts[first:end], windows.stops[first:end]
    changes = np.diff((starts - starts[0]) // arm + (stops - stops[0]) // arm)
    edges = np.array([0, *(np.flatnonzero(changes) + 1), end - first])
    lefts, rights = starts[edges[1:] - 1], stops[edges[:-1]] - 1
    regular = np.arange(lefts[0], rights[-1], BATCH_CELLS // windows.builder.width)
    cuts = np.unique(np.concatenate([lefts, rights, regular])) + 1

    def sum_segment(i: int) -> Floats:
        start, stop = cuts[i : i + 1], cuts[i + 1 : i + 2]
        _, block, extras = padded(windows.builder, start, stop, bundle.origins, preconditioner)
        return np.vstack([grams(block), *extras.values()])

    segments = list(map(sum_segment, range(len(cuts) - 1)))
    # Each core holds the origin, so it too is a running sum back from there plus one forward.
    middle = int(cuts.searchsorted(rights[0] + 1))
    # There may be thousands of segments, so each sum carries its rounding error along.
    back, forward = (
        [total.high for total in itertools.accumulate(map(Pair, some), add, initial=Pair(0.0))]
        for some in (segments[:middle][::-1], segments[middle:])
    )
    for i in range(len(lefts)):
        own = slice(i, i + 1)
        bounds = first + edges[:-1][own], first + edges[1:][own]
        piece = _Pieces(*bounds, bundle.origins, lefts[own], rights[own])
        start, stop = cuts.searchsorted([lefts[i] + 1, rights[i] + 1])
        core = back[middle - start] + forward[stop - middle]
        _solve(windows, piece, preconditioner, core)


def _solve(
    windows: _Windows, pieces: _Pieces, preconditioner: Preconditioner | None, core: Any = None
) -> None:
    builder = windows.builder
    counts = pieces.ends - pieces.firsts
    owners = np.repeat(np.arange(len(counts)), counts)  # the piece of each window
    which = np.arange(len(owners)) + (pieces.ends - np.cumsum(counts))[owners]
    starts, stops = windows.starts[which], windows.stops[which]
    back = _Arm.of(pieces.lefts, -1, pieces.lefts[owners] - starts)
    forward = _Arm.of(pieces.rights, 1, stops - 1 - pieces.rights[owners])

    def sum_arms(*arms: _Arm) -> tuple[Floats, list[object]]:
        along = np.arange(max(arm.strides for arm in arms) * _STRIDE)
        places = np.concatenate([arm.rows[:, None] + arm.step * along for arm in arms])
        runs = np.arange(len(places)) % len(pieces.origins)
        each = preconditioner and preconditioner.take(runs)
        block, extras = builder.block(places, pieces.origins[runs], None, each)
        is_forward = np.array([arm.step > 0 for arm in arms]).repeat(len(pieces.origins))
        sums = _running_sums(block, list(extras.values()), skips_first=is_forward)

        def reached(i: int) -> Floats:
            stride, place = np.divmod(arms[i].reaches, _STRIDE)
            at = (place * len(runs) + owners + i * len(pieces.origins)) * sums.shape[-1] + stride
            return np.asarray(sums.reshape(len(sums), -1).take(at, axis=1, mode="clip"))

        return functools.reduce(operator.iadd, map(reached, range(len(arms)))), list(extras)

    if len(which) < _FEW_WINDOWS and 2 * back.strides >= forward.strides >= back.strides / 2:
        totals, names = sum_arms(back, forward)
    else:
        totals, names = sum_arms(back)
        totals += sum_arms(forward)[0]
    if core is not None:
        totals += core
    pairs = pairs_in(builder.width)
    extras = dict(zip(names, totals[pairs:], strict=True))
    each = preconditioner and preconditioner.take(owners)
    rounding = summation_error(int((stops - starts).max()))
    sums = BatchSums(
        windows.fits[which], pieces.origins[owners], totals[:pairs], extras, each, rounding
    )
    BatchEstimates(builder, windows.results, sums).record()


def _running_sums(block: Floats, extras: list[Floats], *, skips_first: Mask) -> Floats:
    """Running sums of cross products and extras, by place within a stride, run and stride."""
    width, runs, length = block.shape
    strides, pairs = length // _STRIDE, pairs_in(width)

    def interleaved(values: Floats) -> Floats:
        """With the place within a stride first, so that each step adds long contiguous runs."""
        return values.reshape(-1, runs, strides, _STRIDE).transpose(3, 0, 1, 2)

    columns = np.ascontiguousarray(interleaved(block).swapaxes(0, 1))
    sums = np.empty((pairs + len(extras), _STRIDE, runs, strides))
    for j, row in enumerate(packed_rows(sums, width)):
        np.multiply(columns[j], columns[j:], out=row)
    for row, values in zip(sums[pairs:], extras, strict=True):
        row[:] = interleaved(values)[:, 0]
    sums[:, 0, skips_first, 0] = 0.0
    for earlier, later in itertools.pairwise(sums.swapaxes(0, 1)):
        later += earlier
    before = np.zeros((len(sums), 1, runs, strides))
    totals, running = sums[:, -1, :, :-1], before[:, 0]
    np.cumsum(totals, axis=-1, out=running[..., 1:])
    if strides > _MOST_PLAIN_STRIDES:
        running[..., 1:] += np.cumsum(exact_sum(running[..., :-1], totals).low, axis=-1)
    sums += before
    return sums

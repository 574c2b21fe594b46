"""Copy the columns that a model uses, and drop the rows that it cannot."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.data import columns, variables, written
from linreg.data.clusters import read_clusters, times_and_units
from linreg.data.copying import Numbers, copy_numbers
from linreg.data.labels import own_copy
from linreg.data.numbers import all_finite, read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.variables import Request, Variable
from linreg.data.vectors import Vector
from linreg.errors import DataError, OptionError
from linreg.linalg.blocks import map_blocks, map_items

MISSING_POLICIES = ("drop", "raise")
# Beyond this, a copy is bound by the way to and from memory.
_MOST_CACHED_CELLS = 200_000
_MOVED_AT_ONCE = 50_000

Others = dict[int, columns.Labels | columns.Times]
Inspector = Callable[[Rows, Integers], object]
"""Sees the rows as they were copied, and the positions of those that are to be dropped."""


def gather(
    table: Table,
    requests: tuple[Request, ...],
    known: tuple[Variable, ...] | None = None,
    *,
    quiet: bool = False,
    **options: Any,
) -> Rows:
    """Copy the complete rows of the requested columns. The ``options`` are `copy_complete`'s.

    Levels and origins are learned from those rows, unless they are ``known`` from a fit.
    """
    rows, others = copy_complete(table, requests, known, **options)
    if rows.missing_count and not quiet:
        rows.counts.warn_of_missing()
    if others and rows.length:
        kept = rows.in_source
        encode_others(rows, others, known or variables.learn(rows.variables, others, kept))
    return rows


def encode_others(rows: Rows, others: Others, known: tuple[Variable, ...]) -> None:
    """Write the labels and times into the rows that `copy_complete` began, as numbers."""
    kept = rows.in_source
    finished = list(rows.variables)
    for position, reading in others.items():
        finished[position] = known[position]
        rows.values[position] = variables.encode(known[position], reading, kept)
    rows.variables, rows.are_all_numbers = tuple(finished), False


def copy_complete(
    table: Table,
    requests: tuple[Request, ...],
    known: tuple[Variable, ...] | None,
    weights: Any = None,
    freq: Any = None,
    groupings: Mapping[str, Any] | None = None,
    missing: str = "drop",
    borrow: bool = False,
    compared: Collection[str] = (),
    inspect: Inspector | None = None,
    summed: bool = False,
) -> tuple[Rows, Others]:
    """The complete rows with their numbers in place, and the labels and times yet to be encoded.

    With ``borrow``, for rows that will not be kept, a long array that needs no change is not
    copied. The ``compared`` columns keep every digit of long whole numbers, in `Rows.computed`.
    With ``summed``, for a model of just these columns, the rows may get their `Rows.products`.
    """
    index = None if table.index is None else own_copy(table.index)
    values = np.empty((len(requests), table.length))
    rows = Rows(values, (), table.length, index, stored_dates=table.stored_dates)
    if weights is not None:
        rows.weights = rows.precision = _read_weights(table, requests, weights, "weights")
    if freq is not None:
        rows.frequency = counts = _read_weights(table, requests, freq, "freq")
        rows.weights = counts if rows.precision is None else counts * rows.precision
    numbers, others, rows.variables = _read(table, requests, known)
    is_plain = borrow and rows.weights is None and not groupings and not compared
    if is_plain and (matrix := _ready(numbers, values.shape)) is not None:
        rows.values = matrix
        return rows, others
    suspects = []
    if rows.weights is not None and not rows.weights.min(initial=1) > 0:
        suspects.append(np.flatnonzero(~(rows.weights > 0)))
    if groupings:
        read = {requests[position].name: reading for position, reading in others.items()}
        rows.clusters = read_clusters(table, groupings, read)
        rows.named = times_and_units(table, groupings)
        gaps = (np.flatnonzero(codes < 0) for codes in rows.clusters.values())
        suspects += filter(len, gaps)
    summed = summed and rows.weights is None and not others and not suspects
    incomplete, rows.products = copy_numbers(numbers, values, summed)
    suspects += incomplete
    for position, (name, as_levels) in enumerate(requests) if compared else ():
        if name in compared and not as_levels:
            lost = written.remainders(table.column(name), values[position])
            if lost is not None:
                rows = rows.with_computed(written.remainder_of(name), lost)
    dropped = functools.reduce(np.union1d, suspects) if suspects else np.empty(0, np.intp)
    if suspects:
        _account_for(rows, dropped, missing)
    if inspect:
        inspect(rows, dropped)
    if suspects:
        _remove(rows, dropped)
    return rows, others


def _read_weights(table: Table, requests: tuple[Request, ...], given: Any, role: str) -> Floats:
    name = None if isinstance(given, str) else table.named_by(given)
    if name is not None and name in dict(requests):
        raise OptionError(
            f"{role}={given} could be the column named {name}, which the model uses, or {name} for "
            f"every row. Write {role}={name!r} for the column, or {role}={name}.0 for the number."
        )
    return read_weights(table, given, role)


def _read(
    table: Table, requests: tuple[Request, ...], known: tuple[Variable, ...] | None
) -> tuple[Numbers, Others, tuple[Variable, ...]]:
    """The numbers to copy with where they go, the labels or times, and the numbers' types."""
    numbers: Numbers = []
    others: Others = {}
    found = list(known or variables.plain_variables(requests))
    start = 0
    if (
        (matrix := table.numbers()) is not None
        and requests[: len(matrix)] == variables.plain_requests(table.names)
        and (not table.is_named or len(set(table.names)) == len(matrix))
        and (known is None or all(variable.kind == "numbers" for variable in known))
    ):
        start = len(matrix)
        numbers.append((slice(0, start), matrix))
    for position in range(start, len(requests)):
        name, as_levels = requests[position]
        row = None if matrix is None or as_levels else table.position(name)
        is_number = known is None or known[position].kind == "numbers"
        if matrix is not None and row is not None and is_number:
            numbers.append((position, matrix[row]))
            continue
        if is_number and not as_levels and (chunked := table.chunked(name)):
            numbers.append((position, chunked))
            continue
        raw = table.column(name)
        if known is None:
            reading = columns.read(name, raw, as_levels=as_levels)
        else:
            reading = columns.read(name, raw, as_levels=known[position].is_factor)
            reading = variables.of_same_kind(known[position], reading, raw)
        if not isinstance(reading, np.ndarray):
            # Until it is encoded, its place only says which rows are missing.
            others[position], gaps = reading, columns.missing_in(reading)
            reading = np.where(gaps, np.nan, 0.0) if gaps.any() else gaps
        elif known is None and _holds_booleans(raw):
            found[position] = found[position]._replace(is_boolean=True)
        numbers.append((position, reading))
    for target, source in numbers:
        if source.dtype.type in written.NARROW_FLOATS:
            for i in range(start) if isinstance(target, slice) else [target]:
                found[i] = found[i]._replace(bits=min(8 * source.dtype.itemsize, found[i].bits))
    return numbers, others, tuple(found)


def _holds_booleans(raw: Vector) -> bool:
    kind = raw.dtype.kind
    return kind == "b" or (kind == "O" and pd.api.types.infer_dtype(raw) == "boolean")


def _ready(numbers: Numbers, shape: tuple[int, ...]) -> Floats | None:
    """The one long array that already holds all the values, as finite float64, if there is one."""
    if len(numbers) != 1 or not isinstance(matrix := numbers[0][1], np.ndarray):
        return None
    if matrix.size <= _MOST_CACHED_CELLS or matrix.shape != shape or matrix.dtype != np.float64:
        return None
    checks = map_blocks(lambda block: all_finite(matrix[:, block]), shape[1], shape[0])
    return matrix if all(checks) else None


def _account_for(rows: Rows, suspects: Integers, missing: str) -> None:
    """Count the rows that have a missing value. The rest have a zero weight, or an infinity."""
    values = rows.values.take(suspects, axis=1)
    is_nan = np.isnan(values)
    gaps: dict[str, Mask] = {
        rows.variables[i].name: is_nan[i] for i in np.nonzero(is_nan.any(axis=1))[0].tolist()
    }
    for role, weights in (("the weights", rows.precision), ("freq", rows.frequency)):
        if weights is not None and (gap := np.isnan(weights[suspects])).any():
            gaps[role] = gap
    for name, codes in rows.clusters.items():
        if (gap := codes[suspects] < 0).any():
            gaps[name] = gap | gaps.get(name, False)
    if gaps and missing == "raise":
        name, gap = next(iter(gaps.items()))
        raise DataError(
            f"There is a missing value in {name!r} at {rows.label(suspects[gap.argmax()])}. "
            "Fill it in, or use missing='drop'."
        )
    dropped = functools.reduce(np.logical_or, gaps.values(), np.zeros(len(suspects), dtype=bool))
    rows.missing_count = int(np.count_nonzero(dropped))
    rows.missing_in = {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()}
    if rows.weights is not None:
        dropped |= rows.weights[suspects] == 0
    if np.count_nonzero(dropped) < len(dropped):
        at = int(dropped.argmin())
        name = rows.variables[int(np.isinf(values[:, at]).argmax())].name
        raise columns.infinite_error(name, rows.label(suspects[at]))


def _remove(rows: Rows, dropped: Integers) -> None:
    kept = np.ones(rows.length, dtype=bool)
    kept[dropped] = False
    positions = kept.nonzero()[0]
    count = len(positions)

    def close_gaps(column: Floats) -> None:
        for start in range(0, count, _MOVED_AT_ONCE):
            some = positions[start : start + _MOVED_AT_ONCE]
            column[start : start + len(some)] = column.take(some, mode="clip")

    # One variable at a time and in place, so that the rows are never held twice.
    map_items(close_gaps, list(rows.values), rows.values.size)
    rows.values, rows.positions = rows.values[:, :count], positions
    for name, values in rows.per_row(kept).items():
        setattr(rows, name, values)

"""A model's own copy of the complete rows of the columns it uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.blocks import map_blocks
from linreg.data import columns, variables
from linreg.data.columns import Reading
from linreg.data.numbers import read_weights
from linreg.data.tables import Table, row_label
from linreg.data.variables import Request, Variable
from linreg.errors import DataError, DataWarning, counted, listing, warn

MISSING_POLICIES = ("drop", "raise")


@dataclass(slots=True)
class Rows:
    """Finite float64 values, a row of ``values`` for each variable. Never changed once built."""

    values: Floats
    variables: tuple[Variable, ...]
    source_length: int
    source_index: pd.Index | None
    positions: Integers | None = None
    """Where these rows stand in the source; None if they are all of it."""
    precision: Floats | None = None
    frequency: Floats | None = None
    weights: Floats | None = None
    """The product of precision and frequency."""
    missing_count: int = 0
    are_all_numbers: bool = True
    computed: Mapping[str, Floats] = field(default_factory=dict)
    """What the caller's own functions returned, by the text of the call."""

    @property
    def length(self) -> int:
        return self.values.shape[1]  # type: ignore[no-any-return]

    @property
    def observations(self) -> int:
        return self.length if self.frequency is None else int(self.frequency.sum())

    @property
    def total_weight(self) -> float:
        return self.length if self.weights is None else float(self.weights.sum())

    def source_labels(self) -> pd.Index:
        if self.source_index is None:
            return pd.RangeIndex(self.source_length)
        return self.source_index.copy(deep=True)

    def labels(self) -> pd.Index:
        labels = self.source_labels()
        return labels if self.positions is None else labels[self.positions]

    def dropped_labels(self) -> pd.Index:
        labels = self.source_labels()
        return labels[:0] if self.positions is None else labels.delete(self.positions)

    def label(self, row: int) -> str:
        return row_label(self.source_index, row if self.positions is None else self.positions[row])

    def spread(self, values: AnyArray, blank: object = np.nan) -> AnyArray:
        """Values for these rows, placed among blanks for the source's other rows."""
        if self.positions is None:
            return values
        whole = np.full((self.source_length, *values.shape[1:]), blank, dtype=values.dtype)
        whole[self.positions] = values
        return whole

    def with_computed(self, call: str, values: Floats) -> "Rows":
        return replace(self, computed={**self.computed, call: values})


def gather(
    table: Table,
    requests: Sequence[Request],
    known: tuple[Variable, ...] | None = None,
    *,
    weights: Any = None,
    freq: Any = None,
    missing: str = "drop",
    quiet: bool = False,
) -> Rows:
    """Copy the complete rows of the requested columns.

    Levels and origins are learned from those rows, unless they are ``known`` from a fit.
    """
    precision = None if weights is None else read_weights(table, weights, "weights")
    frequency = None if freq is None else read_weights(table, freq, "freq")
    values = np.empty((len(requests), table.length))
    numbers, others = _read(table, requests, known)
    gaps = {} if _copy(numbers, values) else _gaps_in_numbers(requests, values)
    for position, reading in others.items():
        gaps[requests[position].name] = columns.missing_in(reading)
    product = (
        precision
        if frequency is None
        else frequency
        if precision is None
        else precision * frequency
    )
    index = None if table.index is None else table.index.copy(deep=True)
    rows = Rows(values, (), table.length, index, None, precision, frequency, product)

    kept: Mask | slice = slice(None)
    if gaps or product is not None:
        kept = _drop_rows(rows, gaps, requests, missing, quiet=quiet)
    if known is None:
        if not rows.length:
            others = {}  # nothing to learn; the caller reports the counts
        known = tuple(
            variables.learn(name, others[position], kept) if position in others else Variable(name)
            for position, (name, _) in enumerate(requests)
        )
    rows.variables, rows.are_all_numbers = known, not others
    for position, reading in others.items():
        rows.values[position] = variables.encode(known[position], reading, kept)
    return rows


def _read(
    table: Table, requests: Sequence[Request], known: tuple[Variable, ...] | None
) -> tuple[list[tuple[int | slice, AnyArray]], dict[int, columns.Labels | columns.Times]]:
    """The numeric columns with where they go, and the other columns by position."""
    numbers: list[tuple[int | slice, AnyArray]] = []
    others = {}
    start = 0
    whole = len(table.names)
    if (
        table.matrix is not None
        and tuple(requests[:whole]) == variables.plain_requests(table.names)
        and (known is None or all(variable.kind == "numbers" for variable in known[:whole]))
    ):
        numbers.append((slice(0, whole), table.matrix))
        start = whole
    for position in range(start, len(requests)):
        name, as_levels = requests[position]
        raw = table.column(name)
        was_factor = known is not None and known[position].is_factor
        reading: Reading = columns.read(name, raw, as_levels=as_levels or was_factor)
        if known is not None:
            reading = variables.of_same_kind(known[position], reading, raw)
        if isinstance(reading, np.ndarray):
            numbers.append((position, reading))
        else:
            others[position] = reading
    if others:
        numbers += [(position, np.broadcast_to(0.0, table.length)) for position in others]
    return numbers, others


def _copy(numbers: list[tuple[int | slice, AnyArray]], values: Floats) -> bool:
    """Copy the numbers into ``values``, and say whether all are finite."""

    def copy_block(block: slice) -> bool:
        for target, source in numbers:
            values[target, block] = source[..., block]
        return bool(np.isfinite(values[:, block]).all())

    return all(list(map_blocks(copy_block, values.shape[1], len(values), threads=True)))


def _gaps_in_numbers(requests: Sequence[Request], values: Floats) -> dict[str, Mask]:
    return {
        request.name: np.isnan(column)
        for request, column in zip(requests, values, strict=True)
        if not np.isfinite(column).all()
    }


def _drop_rows(
    rows: Rows,
    gaps: dict[str, Mask],
    requests: Sequence[Request],
    missing: str,
    *,
    quiet: bool,
) -> Mask | slice:
    """Remove the rows with a missing value or no weight, and refuse infinity in the rest."""
    suspects = set(gaps)
    for role, weights in (("weights", rows.precision), ("freq", rows.frequency)):
        if weights is not None:
            gaps[f"the {role}"] = np.isnan(weights)
    counts = {name: count for name, gap in gaps.items() if (count := np.count_nonzero(gap))}
    dropped = np.zeros(rows.length, dtype=bool)
    for name in counts:
        dropped |= gaps[name]
    rows.missing_count = int(np.count_nonzero(dropped))
    if counts and missing == "raise":
        name = next(iter(counts))
        raise DataError(
            f"There is a missing value in {name if name not in suspects else repr(name)} at "
            f"{rows.label(int(gaps[name].argmax()))}. Fill it in, or use missing='drop'."
        )
    if rows.weights is not None:
        dropped |= rows.weights == 0
    kept: Mask | slice = slice(None)
    if dropped.any():
        kept = ~dropped
        _keep(rows, np.flatnonzero(kept))
    for position, (name, _) in enumerate(requests):
        if name in suspects:
            infinite = np.isinf(rows.values[position])
            if infinite.any():
                raise DataError(
                    f"Column {name!r} is infinite at {rows.label(int(infinite.argmax()))}. "
                    "Correct the value, or set it to NaN to drop the row."
                )
    if counts and rows.length and not quiet:
        where = listing((f"{name} ({count:,})" for name, count in counts.items()), 6, str)
        warn(
            f"Dropped {rows.missing_count:,} of {counted(rows.source_length, 'row')} for missing "
            f"values in {where}.",
            DataWarning,
        )
    return kept


def _keep(rows: Rows, positions: Integers) -> None:
    # One variable at a time and in place, so that the rows are never held twice.
    for column in rows.values:
        column[: len(positions)] = column[positions]
    rows.values = rows.values[:, : len(positions)]
    rows.positions = positions
    rows.precision, rows.frequency, rows.weights = (
        None if weights is None else weights[positions]
        for weights in (rows.precision, rows.frequency, rows.weights)
    )

"""A model's own copy of the complete rows of the columns it uses."""

import math
from collections import Counter
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.data.labels import own_copy
from linreg.data.tables import Table, row_label
from linreg.data.variables import Variable
from linreg.data.written import as_written
from linreg.errors import DataWarning, ModelError, counted, listing, warn
from linreg.linalg.blocks import copy_block

_NANOSECONDS_PER_DAY = 86_400e9
# An array of n x p numbers is refused past this size, unless the data are nearly as large.
_MOST_HELD_CELLS = 1_000_000_000
_MOST_TIMES_THE_DATA = 10
_SAMPLE = 128


@dataclass(frozen=True)
class Weighting:
    """The expression that gave the precision weights, and the columns that it uses."""

    text: str
    columns: tuple[str, ...]


class Counts(NamedTuple):
    """How many rows were used and dropped, and how they were weighted."""

    length: int
    source_length: int
    missing_count: int
    missing_in: Mapping[str, int]
    has_precision: bool
    has_frequency: bool
    weighting: Weighting | None = None

    @property
    def missing_text(self) -> str:
        return listing((f"{name} ({count:,})" for name, count in self.missing_in.items()), 6, str)

    def warn_of_missing(self) -> None:
        """Warn of the rows that were dropped, unless all were."""
        if self.missing_count and self.length:
            warn(
                f"Dropped {self.missing_count:,} of {counted(self.source_length, 'row')} for "
                f"missing values in {self.missing_text}.",
                DataWarning,
            )


class CrossProducts(NamedTuple):
    """The plain ``gram``, (v + 1, v + 1), of ones and the variables less ``origins`` (v, 1)."""

    origins: Floats
    gram: Floats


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
    """How many rows were dropped for a missing value."""
    missing_in: Mapping[str, int] = field(default_factory=dict)
    """How many of those values each column had."""
    are_all_numbers: bool = True
    clusters: Mapping[str, Integers] = field(default_factory=dict)
    computed: Mapping[str, Floats] = field(default_factory=dict)
    """What the caller's own functions returned, by the text of the call; `written.remainders`."""
    stored_dates: pd.Index | None = None
    """The source's `Table.stored_dates`, which order the rows but do not label them."""
    named: Mapping[str, pd.Index] = field(default_factory=dict)
    """The values themselves of the `Estimator.columns`, such as times, by their keys."""
    weighting: Weighting | None = None
    products: CrossProducts | None = field(default=None, init=False)
    """The cross products taken during the copy. ``replace`` drops them."""

    @property
    def length(self) -> int:
        return self.values.shape[1]  # type: ignore[no-any-return]

    @property
    def in_source(self) -> Integers | slice:
        """The index that picks these rows from a column of the source."""
        return slice(None) if self.positions is None else self.positions

    @property
    def observations(self) -> int:
        return self.length if self.frequency is None else int(self.frequency.sum())

    @property
    def total_weight(self) -> float:
        return self.length if self.weights is None else float(self.weights.sum())

    @property
    def frequency_or_ones(self) -> Floats:
        return np.ones(self.length) if self.frequency is None else self.frequency

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(self.length) if self.weights is None else self.weights

    @property
    def root_precision(self) -> Floats:
        """What gives each row's error one variance, (n,); ones without precision weights."""
        return np.ones(self.length) if self.precision is None else np.sqrt(self.precision)

    @property
    def root_weights(self) -> Floats:
        """What makes plain sums of squares the weighted ones, (n,); ones without weights."""
        return np.ones(self.length) if self.weights is None else np.sqrt(self.weights)

    def times_root_precision(self, values: Floats) -> Floats:
        """``values * root_precision``, (..., n), which without such weights makes no copy."""
        return values if self.precision is None else values * np.sqrt(self.precision)

    @property
    def counts(self) -> Counts:
        return Counts(
            self.length,
            self.source_length,
            self.missing_count,
            self.missing_in,
            self.precision is not None,
            self.frequency is not None,
            self.weighting,
        )

    def source_labels(self) -> pd.Index:
        """A copy of the labels of all the source's rows, or their numbers."""
        if self.source_index is None:
            return pd.RangeIndex(self.source_length)
        return own_copy(self.source_index)

    def labels(self) -> pd.Index:
        """The labels of these rows, (n,)."""
        labels = self.source_labels()
        return labels if self.positions is None else labels[self.positions]

    def dropped_labels(self) -> pd.Index:
        """The labels of the source's other rows."""
        labels = self.source_labels()
        return labels[:0] if self.positions is None else labels.delete(self.positions)

    def label(self, row: int) -> str:
        """How a message names the row at a position."""
        return row_label(self.source_index, row if self.positions is None else self.positions[row])

    def first_label(self, which: Mask) -> str:
        """How a message names the first of the rows that are marked."""
        return self.label(int(which.argmax()))

    def marked(self, which: Mask) -> str:
        """How a message names all the rows that are marked: their count, and the first."""
        return f"{counted(which.sum(), 'row')} (first {self.first_label(which)})"

    def room_for(self, count: int) -> Floats:
        """An empty array of ``count`` numbers for each row, unless that is far too large."""
        self.check_room(count, self.length)
        return np.empty((count, self.length))

    def check_room(self, count: int, length: int) -> None:
        """Refuse an array of ``count`` numbers for each of ``length`` rows, if it is too large."""
        if count > _MOST_TIMES_THE_DATA * len(self.values) and count * length > _MOST_HELD_CELLS:
            raise ModelError(
                f"This needs {count:,} numbers for each of {length:,} rows, which take "
                f"{8 * count * length / 1e9:.3g} GB. Merge levels, or use a sample of the rows."
            )

    def spread(self, values: AnyArray, blank: object = np.nan) -> AnyArray:
        """Values for these rows, placed among blanks for the source's other rows."""
        if self.positions is None:
            return values
        self.check_room(math.prod(values.shape[1:]), self.source_length)
        whole = np.full((self.source_length, *values.shape[1:]), blank, dtype=values.dtype)
        whole[self.positions] = values
        return whole

    def table_for(self, values: Any) -> tuple[Table, Integers | slice]:
        """A table to match values given after the fit with, and which of its rows are these.

        The values may be for all the source's rows or for these alone.
        """
        is_labelled = self.source_index is not None  # else they are matched by position
        if self.positions is None or (isinstance(values, Sized) and len(values) == self.length):
            return Table({}, [], self.length, self.labels() if is_labelled else None), slice(None)
        return Table({}, [], self.source_length, self.source_index), self.positions

    def take(self, which: Integers) -> "Rows":
        """Some of the rows, as if they were all the data. Levels that they lack stay known."""
        places = which if self.positions is None else self.positions[which]
        return Rows(
            self.values.take(which, axis=1),
            self.variables,
            len(which),
            pd.Index(places) if self.source_index is None else self.source_index[places],
            are_all_numbers=self.are_all_numbers,
            stored_dates=None if self.stored_dates is None else self.stored_dates[places],
            weighting=self.weighting,
            **self.per_row(which),
        )

    def within(self, parent: "Rows") -> "Rows":
        """These rows, which were read from the parent's, as rows of the parent's own source."""
        kept = self.in_source
        return replace(
            self,
            source_length=parent.source_length,
            source_index=parent.source_index,
            stored_dates=parent.stored_dates,
            positions=self.positions if parent.positions is None else parent.positions[kept],
            missing_count=parent.missing_count + self.missing_count,
            missing_in=Counter(parent.missing_in) + Counter(self.missing_in),
            clusters={key: codes[kept] for key, codes in parent.clusters.items()}
            | {**self.clusters},
            named={key: values[kept] for key, values in parent.named.items()},
        )

    def between(self, start: int, stop: int) -> "Rows":
        """A run of the rows, without a copy."""
        if stop - start == self.length:
            return self
        some = slice(start, stop)
        positions = np.arange(start, stop) if self.positions is None else self.positions[some]
        return replace(self, values=self.values[:, some], positions=positions, **self.per_row(some))

    def per_row(self, which: AnyArray | slice) -> dict[str, Any]:
        """The weights, clusters and computed values of some rows, by the names of those fields."""
        weights = {name: getattr(self, name) for name in ("precision", "frequency", "weights")}
        return {
            **{name: each[which] for name, each in weights.items() if each is not None},
            "clusters": {name: codes[which] for name, codes in self.clusters.items()},
            "named": {key: values[which] for key, values in self.named.items()},
            "computed": {call: values[which] for call, values in self.computed.items()},
        }

    def packed(self, block: slice) -> tuple["Rows", slice]:
        """Rows in which each variable is contiguous, and where ``block`` is in them.

        Those that borrow an array in row order are copied, a block at a time.
        """
        if not self.values.size or self.values.strides[1] == self.values.itemsize:
            return self, block
        some = self.between(block.start, block.stop)
        values = copy_block(np.empty(some.values.shape), some.values)
        return replace(some, values=values), slice(0, some.length)

    def without_one(self, row: int) -> "Rows":
        """The rows less one observation, which may be one of the repeats of a row."""
        if self.frequency is None or self.frequency[row] == 1:
            return self.take(np.delete(np.arange(self.length), row))
        counts = self.frequency.copy()
        counts[row] -= 1
        return self.with_frequency(counts)

    def with_frequency(self, counts: Floats) -> "Rows":
        """The rows with each standing for this many observations, (n,)."""
        weights = counts if self.precision is None else counts * self.precision
        return replace(self, frequency=counts, weights=weights)

    def with_dates_from(self, other: "Rows") -> "Rows":
        """The rows with their dates counted from the earliest in ``other``, as its fit counts."""
        dates = [i for i, variable in enumerate(self.variables) if variable.start is not None]
        if not dates or not (days := float(other.values[dates].min())):
            return self
        values, variables = self.values.copy(), list(self.variables)
        values[dates] -= days
        seconds, nanoseconds = variables[dates[0]].origin
        more, nanoseconds = divmod(nanoseconds + round(days * _NANOSECONDS_PER_DAY), 10**9)
        for i in dates:
            variables[i] = variables[i]._replace(origin=(seconds + more, nanoseconds))
        return replace(self, values=values, variables=tuple(variables))

    def as_written(self) -> "Rows":
        """The rows with each float32 or float16 number as its shortest decimal."""
        values = self.values.copy()
        for i, variable in enumerate(self.variables):
            if variable.bits < 64:
                values[i] = as_written(values[i], variable.bits)
        variables = tuple(variable._replace(bits=64) for variable in self.variables)
        return replace(self, values=values, variables=variables)

    def with_labels(self, **labels: Any) -> "Rows":
        """These rows with other `clusters` or `named` values, which leave the `products` true."""
        rows = replace(self, **labels)
        rows.products = self.products
        return rows

    def with_computed(self, call: str, values: Floats) -> "Rows":
        """These rows with one more computed column, (n,)."""
        return replace(self, computed={**self.computed, call: values})


def sample_step(length: int) -> int:
    """The step that leaves enough rows to place an origin. It is odd, as patterns seldom are."""
    return length // _SAMPLE | 1


def no_rows(variables: tuple[Variable, ...]) -> Rows:
    """Rows of these variables, with n = 0."""
    return Rows(np.empty((len(variables), 0)), variables, 0, None)

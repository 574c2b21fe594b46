"""A model's own copy of the complete rows of the columns it uses."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats, Integers
from linreg.data.tables import Table, row_label
from linreg.data.variables import Variable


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
    missing_in: str = ""
    """The columns in which those values were, as text."""
    are_all_numbers: bool = True
    clusters: Mapping[str, Integers] = field(default_factory=dict)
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

    def table_for(self, values: Any) -> tuple[Table, Integers | slice]:
        """A table to match values given after the fit with, and which of its rows are these.

        The values may be for all the source's rows or for these alone.
        """
        is_labelled = self.source_index is not None  # else they are matched by position
        if self.positions is None or (isinstance(values, Sized) and len(values) == self.length):
            return Table({}, [], self.length, self.labels() if is_labelled else None), slice(None)
        return Table({}, [], self.source_length, self.source_index), self.positions

    def with_computed(self, call: str, values: Floats) -> "Rows":
        return replace(self, computed={**self.computed, call: values})

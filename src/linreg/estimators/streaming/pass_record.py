"""What any pass finds out about the chunks: their counts, kinds, levels and earliest date."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pandas.util import hash_array

from linreg.arrays import AnyArray, Integers
from linreg.data import columns
from linreg.data.gathering import Others
from linreg.data.rows import Counts, Rows
from linreg.data.text import refuse_disguised, warn_of_lookalikes
from linreg.data.totals import Ending
from linreg.data.variables import Variable, earliest_of, used_levels
from linreg.estimators.streaming.labels import Order, Spelling, changed_kind

# With this many, a column of numbers read as text is refused before it fills the memory.
_MANY_LEVELS = 200
_ODD = np.uint64(0x9E3779B97F4A7C15)


class PassRecord(NamedTuple):
    """What a pass has seen in consecutive chunks, apart from their cross products."""

    counts: Counts
    checksum: int
    """Of the rows' values in any order, to notice a stream that differs when read again."""
    variables: tuple[Variable, ...] | None
    """Levels are in order of appearance, so no code ever changes. None until a row is usable."""
    orders: Mapping[int, Order]
    earliest: tuple[int, int] | None
    spellings: Mapping[str, Spelling]
    """Of the factors and the clusters."""
    ending: Ending | None
    """Only the first pass takes it."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        others: Others,
        clusters: Mapping[str, columns.Labels],
        checked: bool,
        ending: Ending | None,
    ) -> "PassRecord":
        """The record of one chunk, before its labels and times are encoded."""
        if not rows.length:
            return cls(rows.counts, 0, None, {}, None, {}, ending)
        kept = rows.in_source
        variables, orders = list(rows.variables), {}
        earliest = earliest_of(others, kept)
        spellings = {name: Spelling.of(labels) for name, labels in clusters.items()}
        for i, reading in others.items():
            variables[i] = variables[i]._replace(kind=columns.kind_of(reading))
            if isinstance(reading, columns.Labels):
                variables[i] = variables[i]._replace(levels=used_levels(reading, kept))
                orders[i], spellings[variables[i].name] = Order.of(reading), Spelling.of(reading)
        checksum = _checksum(rows, others, kept, clusters) if checked else 0
        found = dated(variables, earliest)
        return cls(rows.counts, checksum, found, orders, earliest, spellings, ending)

    def joined(self, later: "PassRecord") -> "PassRecord":
        counts = _joined_counts(self.counts, later.counts)
        checksum = (self.checksum + later.checksum) % 2**64
        ending = self.ending and later.ending and self.ending.joined(later.ending)
        if self.variables is None or later.variables is None:
            usable = self if self.variables else later
            return usable._replace(counts=counts, checksum=checksum, ending=ending)
        variables = joined_variables(self.variables, later.variables)
        orders = {i: order.joined(later.orders[i]) for i, order in self.orders.items()}
        earliest = self.earliest and later.earliest and min(self.earliest, later.earliest)
        spellings = {
            name: each.joined(later.spellings[name], name) for name, each in self.spellings.items()
        }
        return PassRecord(counts, checksum, variables, orders, earliest, spellings, ending)

    def refuse_disguised(self, before: "PassRecord | None" = None) -> None:
        """Refuse numbers and dates read as text; given the record ``before``, only if urgent."""
        for i, order in self.orders.items():
            assert self.variables is not None
            name, levels = self.variables[i].name, self.variables[i].levels
            known = len(before.variables[i].levels) if before and before.variables else 0
            if not order.declared and (before is None or len(levels) > max(known, _MANY_LEVELS)):
                refuse_disguised(name, _sorted(name, levels))

    def final_variables(self) -> tuple[Variable, ...]:
        """The variables with the order of levels and the origin of dates of a fit in memory."""
        assert self.variables is not None
        self.refuse_disguised()
        variables = list(self.variables)
        for i, order in self.orders.items():
            name, levels = variables[i].name, variables[i].levels
            ordered = order.arranged(levels) or _sorted(name, levels)
            variables[i] = variables[i]._replace(levels=tuple(ordered))
            warn_of_lookalikes(name, variables[i].levels)
        return dated(variables, self.earliest)


def dated(variables: Sequence[Variable], origin: tuple[int, int] | None) -> tuple[Variable, ...]:
    """The variables, with those of dates counted from ``origin`` (seconds, nanoseconds)."""
    return tuple(
        each._replace(origin=origin) if origin and each.holds_dates else each for each in variables
    )


def joined_variables(
    earlier: tuple[Variable, ...], later: tuple[Variable, ...]
) -> tuple[Variable, ...]:
    """The earlier variables, with the levels that the later ones add at the end."""
    return earlier if earlier == later else tuple(map(_joined_variable, earlier, later))


def _joined_variable(earlier: Variable, later: Variable) -> Variable:
    if earlier.kind != later.kind:
        example = next(
            (f", such as {_oddest(v.levels)!r}" for v in (earlier, later) if v.levels), ""
        )
        labels_first = earlier.is_factor
        raise changed_kind(
            earlier.name,
            earlier.kind + example * labels_first,
            later.kind + example * (not labels_first),
        )
    if not earlier.is_factor:
        return earlier._replace(bits=min(earlier.bits, later.bits))
    return earlier._replace(levels=joined_levels(earlier.levels, later.levels))


def joined_levels(earlier: tuple[Any, ...], later: tuple[Any, ...]) -> tuple[Any, ...]:
    """The earlier levels, and then those that only the later ones have."""
    return earlier + tuple(itertools.filterfalse(set(earlier).__contains__, later))


def _checksum(
    rows: Rows, others: Others, kept: Integers | slice, clusters: Mapping[str, columns.Labels]
) -> int:
    """A row's values are mixed before they are summed, so it matters which of them go together."""
    # Each variable has its own odd multiplier, so a value cannot move to another unnoticed.
    multipliers = hash_array(np.arange(1, len(rows.values) + 1)) | np.uint64(1)
    mixed = np.einsum("i,ij->j", multipliers, rows.values.view(np.uint64))
    parts = [_hashes(labels) for labels in clusters.values()]
    for reading in others.values():
        if isinstance(reading, columns.Labels):
            parts.append(_hashes(reading)[kept])
        else:
            parts += [reading.seconds[kept], reading.nanoseconds[kept]]
    parts += [each for each in (rows.precision, rows.frequency) if each is not None]
    for part in (*parts, *rows.computed.values()):
        mixed = _scrambled(mixed) ^ part.view(np.uint64)
    return int(_scrambled(mixed).sum())


def _scrambled(bits: AnyArray) -> AnyArray:
    """In place, and one to one. Small whole floats have only leading bits, which this spreads."""
    bits ^= bits >> np.uint64(32)
    bits *= _ODD
    bits ^= bits >> np.uint64(29)
    return bits


def _hashes(labels: columns.Labels) -> AnyArray:
    """One for each row's label: the same in every chunk and process, and for 1 as for 1.0."""
    plain = (int(each) if _is_whole(each) else each for each in labels.levels)
    texts = [str(each).encode(errors="backslashreplace") for each in plain]
    hashes: AnyArray = hash_array(np.array(texts, object), categorize=False)
    return hashes[labels.codes]


def _is_whole(label: Any) -> bool:
    return isinstance(label, bool) or (isinstance(label, float) and label.is_integer())


def _oddest(levels: Sequence[Any]) -> Any:
    return max(levels[:1000], key=lambda level: not str(level)[-1].isdigit())


def _joined_counts(a: Counts, b: Counts) -> Counts:
    return a._replace(
        length=a.length + b.length,
        source_length=a.source_length + b.source_length,
        missing_count=a.missing_count + b.missing_count,
        missing_in=dict(Counter(a.missing_in) + Counter(b.missing_in)),
    )


def _sorted(name: str, levels: Sequence[Any]) -> list[Any]:
    reading = columns.read(name, np.fromiter(levels, object), as_levels=True)
    assert isinstance(reading, columns.Labels)
    return reading.levels

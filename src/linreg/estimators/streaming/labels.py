"""How the chunks write and order a column's labels, whichever way they are cut and merged."""

import datetime
import itertools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from linreg.data.columns import Labels
from linreg.data.interchange import agreeing_order
from linreg.errors import DataError

_LARGEST_EXACT = 2**53


class Spelling(NamedTuple):
    """A reader that guesses each chunk's types can give 7 in one for the "007" of another."""

    examples: Mapping[object, Any]
    """A label of each sort. Those of different sorts are never equal."""
    long: Mapping[bool, Any]
    """By whether it is a float, a number too long for a float to keep its last digit."""

    @classmethod
    def of(cls, labels: Labels) -> "Spelling":
        ends = (labels.levels[-1], labels.levels[0])
        long = (
            each for each in ends if isinstance(each, int | float) and abs(each) >= _LARGEST_EXACT
        )
        return cls(
            {_sort_of(each): each for each in ends},
            {isinstance(each, float): each for each in long},
        )

    def joined(self, later: "Spelling", name: str) -> "Spelling":
        if self.examples.keys().isdisjoint(later.examples):
            old, new = (list(each.examples.values())[-1] for each in (self, later))
            raise changed_kind(name, f"labels such as {old!r}", f"labels such as {new!r}")
        long = {**later.long, **self.long}
        if len(long) > 1:
            raise DataError(
                f"Column {name!r} holds whole numbers such as {long[False]}, and also floats such "
                f"as {long[True]!r}, which have lost their last digits. A missing value makes a "
                f"reader do that. Give it the type, as in read_csv(dtype={{{name!r}: 'Int64'}})."
            )
        return Spelling({**later.examples, **self.examples}, long)


def _sort_of(label: Any) -> object:
    if isinstance(label, datetime.datetime):
        return datetime.datetime, label.tzinfo is None
    sorts = (str, numbers.Number, datetime.date)
    return next((sort for sort in sorts if isinstance(label, sort)), object)


def changed_kind(name: str, earlier: str, later: str) -> DataError:
    """The error for a column whose kind of value differs between chunks."""
    return DataError(
        f"Column {name!r} holds {later} here, but earlier it held {earlier}. Give the reader the "
        f"column's type, as in read_csv(dtype={{{name!r}: str}}), or its marks for missing values "
        "with na_values=."
    )


class Order(NamedTuple):
    """All that the chunks say of the order of the levels."""

    neighbours: frozenset[tuple[Any, Any]] | None
    """Pairs in which the second comes next in some chunk. None once two chunks disagree."""
    declared: bool

    @classmethod
    def of(cls, labels: Labels) -> "Order":
        return cls(frozenset(itertools.pairwise(labels.levels)), labels.declared)

    def joined(self, other: "Order") -> "Order":
        declared, known = self.declared and other.declared, self.neighbours
        if known is None or other.neighbours is None:
            return Order(None, declared)
        new = other.neighbours - known
        if any(pair[::-1] in known for pair in new):
            return Order(None, declared)
        return Order(known | new if new else known, declared)

    def arranged(self, levels: Sequence[Any]) -> list[Any] | None:
        """These levels in the only order that suits every chunk, if there is just one."""
        if self.neighbours is None:
            return None
        ordered = agreeing_order(levels, self.neighbours)
        if ordered is None or not self.neighbours.issuperset(itertools.pairwise(ordered)):
            return None
        # 1 equals 1.0 and True, so the levels keep the spelling that they came with.
        places = {level: place for place, level in enumerate(ordered)}
        return sorted(levels, key=places.__getitem__)

"""What a model remembers of a column, so that new data become the same numbers."""

import functools
import itertools
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats, Integers
from linreg.data.columns import DURATIONS, ZONED_DATES, Labels, Reading, Times, kind_of
from linreg.data.text import refuse_disguised, warn_of_lookalikes
from linreg.data.vectors import Vector
from linreg.data.written import LARGEST_EXACT, find_level, lost_digits
from linreg.errors import DataError, listing

_SECONDS_PER_DAY = 86_400
# Up to here, days in float64 still tell nanoseconds apart.
_MOST_DAYS_IN_NANOSECONDS = 50


class Request(NamedTuple):
    """A column that a model uses, and whether its values are to be levels whatever they are."""

    name: str
    as_levels: bool = False


class Variable(NamedTuple):
    """A column's kind. Labels become their position in ``levels``; times, days since ``origin``."""

    name: str
    kind: str = "numbers"
    levels: tuple[Any, ...] = ()
    origin: tuple[int, int] = (0, 0)
    bits: int = 64
    """The width of the floats that its numbers came as, which comparisons allow for."""
    is_boolean: bool = False
    """Whether its zeros and ones came as False and True."""
    takes_unseen: bool = False
    """Whether a level that the fit has not seen becomes -1, and not an error."""

    @property
    def is_factor(self) -> bool:
        return self.kind == "labels"

    @property
    def holds_dates(self) -> bool:
        return self.kind.startswith("dates")

    def days_to(self, other: "Variable") -> float:
        """From this one's origin to the other's."""
        seconds, nanoseconds = (b - a for a, b in zip(self.origin, other.origin, strict=True))
        return (seconds + nanoseconds / 1e9) / _SECONDS_PER_DAY

    @property
    def start(self) -> pd.Timestamp | None:
        """The moment from which a column of dates is counted."""
        if not self.holds_dates:
            return None
        seconds, nanoseconds = self.origin
        start = pd.Timestamp(seconds, unit="s", tz="UTC" if self.kind == ZONED_DATES else None)
        return start + pd.Timedelta(nanoseconds, "ns") if nanoseconds else start


@functools.lru_cache(maxsize=32)
def plain_requests(names: tuple[str, ...]) -> tuple[Request, ...]:
    """A request for each of these columns as it is, not as levels."""
    return tuple(map(Request, names))


@functools.lru_cache(maxsize=32)
def plain_variables(requests: tuple[Request, ...]) -> tuple[Variable, ...]:
    return tuple(Variable(name) for name, _ in requests)


def learn(
    plain: tuple[Variable, ...], readings: Mapping[int, Labels | Times], kept: Integers | slice
) -> tuple[Variable, ...]:
    """Learn levels and the dates' origin from the rows that stay in the fit."""
    origin = earliest_of(readings, kept) or (0, 0)
    learned = list(plain)
    for position, reading in readings.items():
        name = plain[position].name
        if isinstance(reading, Labels):
            if not reading.declared:
                refuse_disguised(name, reading.levels)
            learned[position] = Variable(name, "labels", used_levels(reading, kept))
            warn_of_lookalikes(name, learned[position].levels)
        else:
            start = (0, 0) if reading.kind == DURATIONS else origin
            learned[position] = Variable(name, reading.kind, (), start)
    return tuple(learned)


def earliest_of(
    readings: Mapping[int, Labels | Times], kept: Integers | slice
) -> tuple[int, int] | None:
    """One origin for all columns of dates, so that they can be subtracted and compared."""
    dates = (r for r in readings.values() if isinstance(r, Times) and r.kind != DURATIONS)
    return min((_earliest(reading, kept) for reading in dates), default=None)


def _earliest(dates: Times, kept: Integers | slice) -> tuple[int, int]:
    seconds, nanoseconds = dates.seconds[kept], dates.nanoseconds[kept]
    first = seconds.min()
    return int(first), int(nanoseconds[seconds == first].min())


def used_levels(labels: Labels, kept: Integers | slice) -> tuple[Any, ...]:
    """The levels that the kept rows have, in order."""
    is_used = np.zeros(len(labels.levels), dtype=bool)
    is_used[labels.codes[kept]] = True
    return tuple(itertools.compress(labels.levels, is_used.tobytes()))


def of_same_kind(variable: Variable, reading: Reading, raw: Vector) -> Reading:
    """Refuse new data in which a column holds another kind of value than it did in the fit."""
    if kind_of(reading) == variable.kind:
        return reading
    present = pd.Series(raw).dropna()
    if present.empty:  # a column with nothing in it has no kind
        return np.full(len(raw), np.nan)
    first = present.head(1000).tolist()
    oddest = pd.to_numeric(pd.Series(first, dtype=object), errors="coerce").isna().argmax()
    how = " with pd.to_datetime" if variable.holds_dates and isinstance(reading, Labels) else ""
    raise DataError(
        f"Column {variable.name!r} held {variable.kind} in the fit, but now holds "
        f"{kind_of(reading)}, such as {first[oddest]!r}. Convert it first{how}."
    )


def encode(variable: Variable, reading: Labels | Times, kept: Integers | slice) -> AnyArray:
    """The numbers that stand for the kept rows of a column of labels or times."""
    if isinstance(reading, Times):
        seconds = reading.seconds[kept] - variable.origin[0]
        nanoseconds = reading.nanoseconds[kept] - variable.origin[1]
        days: Floats = (seconds + nanoseconds / 1e9) / _SECONDS_PER_DAY
        return days
    codes = reading.codes[kept]
    for level in (*reading.levels[:1], *reading.levels[-1:]):
        is_long = isinstance(level, float) and abs(level) >= LARGEST_EXACT
        if is_long and isinstance(variable.levels[-1], int):
            raise lost_digits(variable.name, level)
    if variable.levels == tuple(reading.levels):
        return codes.astype(np.float64)
    position = {level: float(i) for i, level in enumerate(variable.levels)}
    places = np.array([position.get(level, -1.0) for level in reading.levels])
    for code in pd.unique(codes[places[codes] < 0]) if places.min(initial=0) < 0 else ():
        if isinstance(level := reading.levels[code], float) and not level.is_integer():
            places[code] = find_level(level, variable.levels)
        if places[code] < 0 and not variable.takes_unseen:
            raise unseen_level(variable.name, reading.levels[code], variable.levels)
    return places.take(codes)


def decode(variable: Variable, values: Floats, as_levels: bool) -> Any:
    """Stored values, (n,), as the kind of value that they were read from, to be read again."""
    if variable.is_factor:
        codes, levels = values.astype(np.intp), variable.levels
        are_numbers = all(isinstance(level, numbers.Real) for level in levels)
        if as_levels and are_numbers and list(levels) == sorted(levels):
            return np.array(levels)[codes]  # as in C(year), where a new formula may take an amount
        return pd.Categorical.from_codes(codes, pd.Index(levels, tupleize_cols=False))
    if variable.kind == "numbers":
        return values.astype(bool if variable.is_boolean else f"float{variable.bits}")
    is_short = np.abs(values).max() < _MOST_DAYS_IN_NANOSECONDS
    unit, per_second = ("ns", 1e9) if is_short or variable.origin[1] % 1000 else ("us", 1e6)
    ticks = np.rint(values * _SECONDS_PER_DAY * per_second).astype(np.int64)
    durations = pd.TimedeltaIndex(ticks.view(f"m8[{unit}]"))
    return (durations if variable.start is None else variable.start + durations).array


def unseen_level(name: str, level: object, levels: tuple[Any, ...]) -> DataError:
    """The error for a level in new data that is not among those of the fit."""
    return DataError(
        f"Column {name!r} has the level {level!r}, which the fit has not seen. "
        f"Its levels are {listing(levels, 10)}."
    )

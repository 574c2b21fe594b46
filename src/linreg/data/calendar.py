"""Times as whole steps: of a number, of months, of business days, of days or of the clock."""

from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data import columns
from linreg.errors import DataError

NUMBER, MONTH, BUSINESS_DAY, DAY, SECOND = UNITS = "", "month", "business day", "day", "second"
# Months written as decimal years are often rounded, which moves them by up to this much of a step.
_SLACK = 0.07
# With neighbours more steps apart than this, the step is an accident of irregular times.
_LONGEST_USUAL_GAP = 1000
# Whole numbers that spell a year and a part of it: what the year is multiplied by, the last part.
_CODES = ((10, 4), (100, 53), (10_000, 1231))


class Calendar(NamedTuple):
    """Step k is at ``origin + k * step``, counted in a ``unit``."""

    unit: str
    origin: float
    step: float

    def __str__(self) -> str:
        return f"{self.step:.6g} {self.unit}{'s' * bool(self.unit and self.step != 1)}".strip()

    def steps(self, name: str, times: pd.Index) -> Floats:
        """The step of each time, (n,): a whole number if it is on the calendar, NaN if missing."""
        steps = (_counts(name, times, self.unit) - self.origin) / self.step
        return np.where(np.abs(steps - np.rint(steps)) <= _SLACK, np.rint(steps), steps)


def calendar_of(name: str, times: pd.Index) -> Calendar:
    """The calendar with the longest step that fits these times, which may repeat."""
    distinct = _plain(
        times if times.is_monotonic_increasing and times.is_unique else times.unique()
    )
    unit = _unit(name, distinct)
    counts = np.sort(_counts(name, distinct, unit))
    if len(counts) < 2:
        raise DataError(f"All the rows have the same time in {name}, so they form no series.")
    if unit == NUMBER:
        _refuse_codes(name, counts)
    gaps = np.diff(counts)
    guesses = [gaps[gaps <= 1.4 * gaps.min()].mean()]
    if not (gaps % 1).any() and gaps.max() < 2**53:
        guesses.append(np.gcd.reduce(gaps.astype(np.int64)))
    for guess in guesses:
        if not (gaps.min() > 0 and np.median(gaps) <= _LONGEST_USUAL_GAP * guess):
            continue
        steps = np.append(0, np.rint(gaps / guess).cumsum())
        step = (counts[-1] - counts[0]) / steps[-1]
        if np.abs((counts - counts[0]) / step - steps).max() <= _SLACK and steps[-1] < 2**53:
            return Calendar(unit, float(counts[0]), float(step))
    raise DataError(
        f"The times in {name} are not whole steps apart: the distances between neighbours run "
        f"from {Calendar(unit, 0, gaps.min())} to {Calendar(unit, 0, gaps.max())}. Round them to "
        "their period, as by .dt.to_period('D'), or give time= the number of each row's step."
    )


def _plain(times: pd.Index) -> pd.Index:
    """Categories as their numbers or dates, or else as their places in the declared order."""
    if not isinstance(times, pd.CategoricalIndex):
        return times
    if times.categories.dtype.kind in "fiumM" or isinstance(times.categories, pd.PeriodIndex):
        return cast(pd.Index, pd.Index(times.to_numpy()))
    return pd.Index(np.where(times.codes < 0, np.nan, times.codes))


def _unit(name: str, times: pd.Index) -> str:
    reading = columns.read(name, pd.Series(times))
    if not isinstance(reading, columns.Times):
        return NUMBER
    local = np.sort(_on_the_wall(times, reading))
    days = local.astype("datetime64[D]")
    if reading.kind == columns.DURATIONS or not len(gaps := np.diff(days).astype(int)):
        return SECOND
    if not gaps.min() or np.ptp(local - days) > np.timedelta64(6, "h"):
        return SECOND
    # Near enough to one place in the month: its end, its first business day, its third Friday.
    if gaps.min() >= 25 and np.ptp((days - days.astype("datetime64[M]")).astype(int)) < 7:
        return MONTH
    return BUSINESS_DAY if gaps.min() == 1 < gaps.max() and np.is_busday(days).all() else DAY


def _on_the_wall(times: pd.Index, reading: columns.Times) -> Any:
    """As the local clock shows them, on which summer time does not change a day's length."""
    if isinstance(times, pd.DatetimeIndex):
        return times.tz_localize(None).to_numpy()
    return reading.seconds.astype("datetime64[s]")


def _counts(name: str, times: pd.Index, unit: str) -> Floats:
    """Each time in the unit, from a fixed origin; NaN where it is missing."""
    reading = columns.read(name, pd.Series(times := _plain(times)))
    if isinstance(reading, np.ndarray) and unit == NUMBER:
        return reading.astype(float)
    if not isinstance(reading, columns.Times) or unit == NUMBER:
        wanted = "numbers" if unit == NUMBER else "dates"
        raise DataError(
            f"{name} holds {columns.kind_of(reading)}, but the fit's times are {wanted}."
        )
    if unit == SECOND:
        return np.where(reading.missing, np.nan, reading.seconds + reading.nanoseconds / 1e9)
    days = np.where(reading.missing, np.datetime64(0, "D"), _on_the_wall(times, reading))
    counts = days.astype("datetime64[M]" if unit == MONTH else "datetime64[D]")
    if unit == BUSINESS_DAY:  # a weekend lies between two steps
        counts = np.busday_count(np.datetime64(0, "D"), counts) - ~np.is_busday(counts) / 2
    return np.where(reading.missing, np.nan, counts.astype(float))


def _refuse_codes(name: str, numbers: Floats) -> None:
    """As numbers, 202012 and 202101 would have a long gap between them."""
    for size, last in _CODES:
        if 1000 <= numbers[0] // size < numbers[-1] // size < 3000:
            parts = numbers % size
            if (parts % 1 == 0).all() and 1 <= parts.min() < parts.max() <= last:
                raise DataError(
                    f"The times in {name}, such as {numbers[0]:.0f}, look like a year and a part "
                    "of it, which as numbers would leave a gap at each new year. Convert them to "
                    "dates or periods."
                )

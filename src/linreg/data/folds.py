"""Which rows are held out together."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from linreg.arrays import Integers
from linreg.data.added_columns import kept_column
from linreg.data.rows import Rows
from linreg.data.time_order import TIME, UNIT, times_of
from linreg.errors import DataError, OptionError, check_count, check_option, counted

_MOST_REPEATS = 1000
_MICROSECONDS_PER_DAY = 86_400e6


class Folds(NamedTuple):
    """A partition of a fit's rows, with no fold empty."""

    codes: Integers
    """Each row's fold, as a position in ``labels``."""
    labels: pd.Index
    ordered: bool = False
    """Whether a fold is predicted from the earlier folds alone, and so the first not at all."""
    one_by_one: bool = False
    """Whether each observation is left out alone, even one of the repeats of a row."""

    @property
    def tested(self) -> range:
        """The positions of the folds that are predicted."""
        return range(int(self.ordered), len(self.labels))

    def training(self, rows: Rows, fold: int) -> Rows:
        """The rows from which a fold is predicted."""
        if self.one_by_one:
            return rows.without_one(fold)
        return rows.take(np.flatnonzero(self.codes < fold if self.ordered else self.codes != fold))


def generator(seed: Any) -> np.random.Generator:
    """NumPy's generator for a ``seed=``, or an error that says what one is."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise OptionError(f"seed={seed!r} is not valid. Give a whole number from 0 up.") from None


def partitions(
    rows: Rows, folds: Any, repeats: int, groups: Any, ordered: bool, seed: Any
) -> list[Folds]:
    """The folds of each repeat, from the arguments of `cross_validate`."""
    check_option("ordered", ordered, (True, False))
    repeats, random = check_count("repeats", repeats, 1, _MOST_REPEATS), generator(seed)
    if repeats > 1 and (ordered or is_list_like(folds) or isinstance(folds, str)):
        raise OptionError("repeats= is for random folds. These would be the same every time.")
    if is_list_like(folds):
        if groups is not None:
            raise OptionError("Give groups= or a fold for each row, not both.")
        return [Folds(*read_labels(rows, folds, "folds"), bool(ordered))]
    noun = "row" if groups is None else "group"
    if groups is None and ordered and (times := times_of(rows)[0]) is not None:
        # Rows of one time stay together, or some would be predicted from their own period.
        distinct, units = np.unique(times, return_inverse=True)
        names, noun = _numbered(len(distinct)), "distinct time"
    elif groups is None:
        units, names = np.arange(rows.length), _numbered(rows.length)
    else:
        units, names = read_labels(rows, groups, "groups")
    if isinstance(folds, str):
        if folds != "loo":
            raise OptionError(
                f"folds={folds!r} is not valid. Give a number, 'loo', or a label for each row, "
                "such as a column of the data."
            )
        if ordered:
            raise OptionError("With ordered=True, give a number of folds or a label for each row.")
        return [Folds(units, names, one_by_one=groups is None)]
    count = check_count("folds", folds, 1 if ordered else 2, 10**9)
    if len(names) < count + ordered:
        have = counted(len(names), noun)
        raise OptionError(f"The fit has {have}, too few for folds={count}. Use fewer, or 'loo'.")
    if ordered:
        # Folds of one size, counted from the end, so that what is left over goes to training.
        from_end = (len(names) - 1 - units) // (len(names) // (count + 1))
        return [Folds(np.maximum(count - from_end, 0), pd.RangeIndex(count + 1), True)]
    in_turn = np.tile(np.arange(count), len(names) // count + 1)[: len(names)]
    dealt = (random.permutation(in_turn) for _ in range(repeats))
    return [Folds(each if groups is None else each[units], _numbered(count)) for each in dealt]


def _numbered(count: int) -> pd.Index:
    return pd.RangeIndex(1, count + 1)


def read_labels(rows: Rows, given: Any, role: str) -> tuple[Integers, pd.Index]:
    """A code for each row, and the labels in order."""
    if isinstance(given, str):
        values = _stored(rows, given)
    else:
        table, kept = rows.table_for(given)
        values = pd.Series(table.conform(given, role)).iloc[kept]
    try:
        codes, labels = pd.factorize(values, sort=True)
    except TypeError:
        raise DataError(f"The labels in {role} cannot be sorted. Use numbers or text.") from None
    if codes.min() < 0:
        raise DataError(f"{role} has no label at {rows.label(int(codes.argmin()))}. Give it one.")
    if len(labels) < 2:
        raise DataError(f"{role} has one label for all rows, which leaves none for training.")
    return codes, pd.Index(labels)


def _stored(rows: Rows, name: str) -> pd.Series:
    if all(variable.name != name for variable in rows.variables):
        for key in (name, name + TIME, name + UNIT):
            if key in rows.clusters:
                return pd.Series(rows.clusters[key])
    variable, values = kept_column(rows, name, "groups={}")
    if variable.is_factor:
        return pd.Series(pd.Categorical.from_codes(values.astype(int), pd.Index(variable.levels)))
    if variable.kind == "numbers":
        return pd.Series(values)
    # Dates are stored as days, which would mean little as a fold's label.
    elapsed = pd.Series((values * _MICROSECONDS_PER_DAY).round().astype("timedelta64[us]"))
    return elapsed if variable.start is None else elapsed + variable.start

"""Numbers that float64 does not hold as they were written.

As float64, a float32 0.2 is 0.20000000298, and whole numbers beyond 2^53 lose their last digits.
Arithmetic can bear that. A level or a comparison cannot.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats
from linreg.errors import DataError

LARGEST_EXACT = 2**53
NARROW_FLOATS = (np.float32, np.float16)


def as_written(values: AnyArray, bits: int) -> Floats:
    """The values, each that a float of this many bits holds as its shortest decimal."""
    codes, distinct = pd.factorize(values.astype(np.float64), use_na_sentinel=False)
    with np.errstate(over="ignore", under="ignore"):
        narrow = distinct.astype(f"float{bits}")
    return np.where(narrow == distinct, narrow.astype(str).astype(np.float64), distinct)[codes]


def float_levels(name: str, levels: AnyArray) -> list[float]:
    """Distinct floats as levels. Long identifiers that have been rounded are an error."""
    kind = np.finfo(levels.dtype)
    for level in levels[np.abs(levels) >= 2.0 ** (kind.nmant + 1)]:
        digits = np.format_float_scientific(level, sign=True).partition("e")[0][2:]
        if len(digits) > kind.precision and abs(float(level)) < 2.0**64:
            raise lost_digits(name, level)
    return list((as_written(levels, kind.bits) if kind.bits < 64 else levels).tolist())


def spellings(value: float, bits: int) -> list[float]:
    """The value; and if it is a narrow float or its shortest decimal, both of those."""
    with np.errstate(over="ignore", under="ignore"):
        narrow = np.dtype(f"float{bits}").type(value)
    both = [float(narrow), float(str(narrow))]
    return [value, *both] if value in both else [value]


def find_level(value: Any, levels: Sequence[Any]) -> int:
    """A value's position among the levels, or -1. Either may be a float32 that was widened."""
    is_fraction = isinstance(value, float) and not value.is_integer()
    candidates = spellings(value, 32) if is_fraction else [value]
    return next((levels.index(each) for each in candidates if each in levels), -1)


def remainder_of(name: str) -> str:
    """The key under which rows keep a column's `remainders`."""
    return f"remainder of {name}"


def remainders(given: AnyArray | pd.Series, rounded: Floats) -> Floats | None:
    """What float64 took from each whole number; NaN for a long float. None if none is long."""
    if not (is_long := np.isfinite(rounded) & (np.abs(rounded) >= LARGEST_EXACT)).any():
        return None
    found = np.zeros(len(rounded))
    found[is_long] = [
        np.nan if isinstance(exact, float | np.floating) else int(exact) - int(near)
        for exact, near in zip(given[is_long].tolist(), rounded[is_long].tolist(), strict=True)
    ]
    return found


def lost_digits(name: str, value: Any) -> DataError:
    """The error for identifiers that were rounded to floats, such as this value."""
    return DataError(
        f"Column {name!r} holds floats such as {value!s}, which are too long to have kept their "
        "last digits, so different values may have become one. A missing value makes a reader do "
        f"that. Give it whole numbers or text, as in read_csv(dtype={{{name!r}: 'Int64'}})."
    )

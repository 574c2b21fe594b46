"""Numbers and matrices as JSON values, and the checked reading of any value."""

import json
import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, listing

Json = Any

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_LARGEST_COUNT = 2**63 - 1


class DamageError(DataError):
    """The text is not a fit as it was saved."""


def damaged(reason: str) -> DamageError:
    """The error for a saved fit that cannot be read, for this reason."""
    return DamageError(
        f"The saved fit is damaged: {reason}. Restore it from a copy, or fit and save it again."
    )


def parse(text: str | bytes | bytearray) -> Json:
    """JSON with every number as a float, so that 1 and 1.0 are the same."""
    return json.loads(text, parse_int=float)


def write_number(value: float) -> Json:
    """A number as JSON: text if it is not finite, and zero unsigned, as databases keep it."""
    if math.isfinite(value):
        return float(value) or 0
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def write_numbers(values: Any) -> list[Json]:
    """A vector as a JSON list."""
    return list(map(write_number, np.asarray(values, dtype=np.float64).tolist()))


def write_matrix(matrix: Floats, *, trimmed: bool = False) -> Json:
    """A square matrix by rows, each without its leading zeros or what mirrors an earlier row.

    Unless it is ``trimmed``, the upper half is written whole.
    """
    is_symmetric = np.array_equal(matrix, matrix.T, equal_nan=True)
    kept = np.triu(matrix) if is_symmetric else matrix
    starts = np.logical_and.accumulate(kept == 0, axis=1).sum(axis=1)
    if not trimmed:
        starts = np.minimum(starts, np.arange(len(kept)))
    return {
        "rows": [write_numbers(row[start:]) for row, start in zip(kept, starts, strict=True)],
        "symmetric": is_symmetric,
        # The order in memory decides the order of a BLAS's sums, and so the last bit.
        "column_major": not matrix.flags.c_contiguous,
    }


class Field(NamedTuple):
    """A value from a file, with its place there.

    Each method that is named for a kind of value returns the value if it is of that kind, and
    otherwise raises an error that names the place.
    """

    value: Json
    place: str = ""

    def wrong(self, expected: str) -> DamageError:
        return damaged(f"{self.place[:200]} should be {expected}")

    def require(self, holds: object, expected: str) -> None:
        if not holds:
            raise self.wrong(expected)

    @property
    def is_null(self) -> bool:
        return self.value is None

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def get(self, key: str) -> "Field":
        self.require(self.has(key), f"an object with {key!r}")
        return Field(self.value[key], f"{self.place}.{key}")

    def optional(self, key: str) -> "Field":
        """The entry ``key``, which counts as null if it is absent."""
        return self.get(key) if self.has(key) else Field(None, f"{self.place}.{key}")

    def items(self, count: int | None = None) -> list["Field"]:
        return [Field(each, f"{self.place}[{i}]") for i, each in enumerate(self._list(count))]

    def _list(self, count: int | None) -> list[Json]:
        self.require(isinstance(self.value, list), "a list")
        self.require(count in (None, len(self.value)), f"a list of {count}")
        return self.value  # type: ignore[no-any-return]

    def text(self) -> str:
        self.require(isinstance(self.value, str), "text")
        return str(self.value)

    def text_or_null(self) -> str | None:
        return None if self.is_null else self.text()

    def texts(self) -> tuple[str, ...]:
        return tuple(each.text() for each in self.items())

    def choice(self, valid: Collection[str]) -> str:
        self.require(self.text() in valid, f"one of {listing(valid, 20)}")
        return self.text()

    def flag(self) -> bool:
        self.require(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def number(self, least: float = -math.inf, *, finite: bool = True) -> float:
        value = self.value
        if not finite and isinstance(value, str):
            value = _NOT_FINITE.get(value)
        self.require(isinstance(value, float), "a number")
        self.require(not value < least, f"at least {least:g}")
        return float(value)

    def positive(self) -> float:
        self.require(self.number() > 0, "positive")
        return self.number()

    def whole(self, least: int = 0, most: int = _LARGEST_COUNT) -> int:
        value = self.number()
        if not (value.is_integer() and least <= value <= most):
            raise self.wrong(f"a whole number from {least} to {most}")
        return int(value)

    def whole_or_null(self, least: int = 0, most: int = _LARGEST_COUNT) -> int | None:
        return None if self.is_null else self.whole(least, most)

    def numbers(self, count: int | None = None, *, finite: bool = True) -> Floats:
        if not set(map(type, self._list(count))) <= {float}:
            return np.array([each.number(finite=finite) for each in self.items()])
        return np.array(self.value, dtype=np.float64)

    def rows(self, height: int, width: int, *, finite: bool = True) -> Floats:
        rows = [row.numbers(width, finite=finite) for row in self.items(height)]
        return np.reshape(rows, (height, width))

    def lengths(self, count: int) -> Floats:
        values = self.numbers(count)
        self.require((values >= 0).all(), "numbers that are not negative")
        return values

    def matrix(self, size: int, *, finite: bool = True) -> Floats:
        rows = self.get("rows").items(size)
        matrix = np.zeros((size, size), order="F" if self.get("column_major").flag() else "C")
        is_symmetric = self.get("symmetric").flag()
        for i, row in enumerate(rows):
            values = row.numbers(finite=finite)
            start = size - len(values)
            row.require(start >= (i if is_symmetric else 0), "shorter")
            matrix[i, start:] = values
            if is_symmetric:
                matrix[start:, i] = values
        return matrix

    def triangle(self, size: int) -> Floats:
        """An upper triangle. It must be whole, so that a short file cannot ask for much memory."""
        for i, row in enumerate(self.get("rows").items(size)):
            row._list(size - i)
        return self.matrix(size)

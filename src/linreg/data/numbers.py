"""Columns that can only be numbers: weights, and values to be scored."""

from typing import Any

import numpy as np

from linreg.arrays import AnyArray, Floats, Mask
from linreg.data import columns
from linreg.data.tables import Table
from linreg.data.text import refuse_disguised
from linreg.data.vectors import Vector
from linreg.errors import DataError

# Beyond this, a product of weights and squares can leave the range of float64.
LIGHTEST, HEAVIEST = 1e-100, 1e100
_MOST_OBSERVATIONS = 2**53


def all_finite(values: AnyArray) -> bool:
    """Whether no value is NaN or infinite."""
    return bool(np.isfinite(values).all())


def read_numbers(name: str, vector: Vector) -> Floats:
    """A fresh float64 copy of a column, with NaN for missing."""
    reading = columns.read(name, vector)
    if isinstance(reading, columns.Labels) and not reading.declared:
        refuse_disguised(name, reading.levels)
    if not isinstance(reading, np.ndarray):
        raise DataError(f"{name!r} must hold numbers, but it holds {columns.kind_of(reading)}.")
    return reading.astype(np.float64)


def read_weights(table: Table, given: Any, role: str) -> Floats:
    """Precision (``weights``) or frequency (``freq``) weights, from a column name or values."""
    if (name := table.named_by(given)) is not None:
        weights = read_numbers(name, table.column(name))
    else:
        weights = read_numbers(role, table.conform(given, role))

    def refuse(wrong: Mask, rule: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            named = role if name is None else f"{role}={given!r}"
            raise DataError(f"{named} is {weights[row]:g} at {table.label(row)}. {rule}")

    if not (weights.min(initial=1) >= LIGHTEST and weights.max(initial=1) <= HEAVIEST):
        refuse(weights < 0, "Weights cannot be negative.")
        refuse(np.isinf(weights), "Weights cannot be infinite.")
        extreme = (weights > HEAVIEST) | ((weights > 0) & (weights < LIGHTEST))
        refuse(extreme, f"Weights must be 0, or between {LIGHTEST} and {HEAVIEST}.")
    if role == "freq":
        refuse(
            weights > np.floor(weights),
            "Frequencies count repeated rows, so they must be whole; other weights go in weights=.",
        )
        if (total := np.nansum(weights)) > _MOST_OBSERVATIONS:
            raise DataError(
                f"The frequencies add up to {total:.3g}, which is too many to count: the limit is "
                f"{_MOST_OBSERVATIONS:.3g}. If they are not counts, they belong in weights=."
            )
    return weights

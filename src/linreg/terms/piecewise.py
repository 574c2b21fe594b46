"""``hinge`` and ``jump``: columns that are zero up to a knot."""

import contextlib
import datetime
import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.columns import Times, read
from linreg.data.variables import encode
from linreg.formula.calls import bind, builtin_name, whole_number
from linreg.formula.syntax import Call, Node, Number, error_at, render
from linreg.terms.expressions import Member, Scope
from linreg.terms.polynomial import HIGHEST_DEGREE


class Knot(NamedTuple):
    """``(argument - at) ** degree`` where the argument exceeds ``at``, and else 0."""

    argument: Node
    at: float
    """In the argument's stored units, which for dates are days since their origin.

    A whole number that is too long for a float is an int.
    """
    degree: int
    """0 for a jump."""

    def atom(self) -> tuple[Member, int]:
        """An atom and its power. A higher hinge is a power of the first, and so goes unrounded."""
        family = Beyond(float(self.at), is_step=not self.degree)
        knot = Number(0, family.at, str(self.at))
        return Member(self.argument.at, self.argument, family, 0, knot), self.degree or 1


@dataclass(frozen=True)
class Beyond:
    """How far a value lies beyond a knot, or only whether it does."""

    kind: ClassVar[str] = "knot"
    width: ClassVar[int] = 1
    at: float
    is_step: bool

    def degree_of(self, position: int) -> int:
        return 0 if self.is_step else 1

    def evaluate(self, x: Floats) -> Floats:
        return np.where(x > self.at, 1.0 if self.is_step else x - self.at, 0.0)[None]


def read_knot(text: str, scope: Scope, part: Node) -> Knot | None:
    """The knot of a call of ``hinge`` or ``jump``; None for any other part of a term."""
    function = builtin_name(part, scope.functions)
    if function not in ("hinge", "jump"):
        return None
    assert isinstance(part, Call)
    (argument,), options = bind(text, part, scope.functions)
    at = place(text, scope, part, argument, options["t"])
    at = options["t"] if isinstance(options["t"], int) else at
    if function == "jump":
        return Knot(argument, at, 0)
    return Knot(argument, at, whole_number(text, part, "degree", options["degree"], HIGHEST_DEGREE))


def place(text: str, scope: Scope, call: Call, argument: Node, knot: object) -> float:
    """A knot as a value of the argument. A date becomes days by the same steps as the column."""
    if isinstance(knot, float | int) and not isinstance(knot, bool) and math.isfinite(knot):
        return float(knot)
    variable = scope.variable(argument)
    if not (isinstance(knot, str) and variable and variable.holds_dates):
        message = (
            f"{str(knot)[:40]!r} cannot be a knot of {render(argument)[:40]}. Give a finite "
            "number, or for a column of dates a date in quotes."
        )
        raise error_at(text, call.at, message)
    # Only ISO 8601 is read, since 03/04/2020 is two dates, and "today" a new one each day.
    moment = pd.to_datetime(pd.Series([knot]), format="ISO8601", errors="coerce")
    if moment.isna().any():  # pandas 2 parses only the years from 1677 to 2262
        with contextlib.suppress(ValueError):
            moment = pd.Series([datetime.datetime.fromisoformat(knot)])
    if not knot[:1].isdigit() or moment.isna().any():
        raise error_at(text, call.at, f"{knot[:40]!r} is not a date such as '2020-03-15'.")
    reading = read(variable.name, moment)
    assert isinstance(reading, Times)
    if reading.kind != variable.kind:
        message = (
            f"Column {variable.name!r} holds {variable.kind}, and its knots must be the same. "
            "A time zone is written as in '2020-03-15 00:00+01:00'."
        )
        raise error_at(text, call.at, message)
    return float(encode(variable, reading, slice(None))[0])

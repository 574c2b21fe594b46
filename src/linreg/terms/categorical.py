"""Categorical predictors and their codings."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.variables import unseen_level
from linreg.data.written import find_level
from linreg.errors import DataError, FormulaError, check_option, listing
from linreg.formula.syntax import Node
from linreg.terms.expressions import Frame
from linreg.terms.polynomial import OrthogonalPolynomials

CONTRASTS = ("treatment", "sum", "helmert", "poly")
# Beyond this the recurrence on equally spaced points loses its orthogonality.
_MOST_POLYNOMIAL_LEVELS = 25


class Code(NamedTuple):
    """One column's worth of a category: a level's indicator, or another kind of contrast."""

    category: int
    number: int
    is_indicator: bool


@dataclass(frozen=True)
class Category:
    """A predictor with levels. ``source`` is a row of stored codes, or an expression."""

    name: str
    source: int | Node
    levels: tuple[Any, ...]
    contrast: str = "treatment"
    reference: int = 0

    @classmethod
    def learn(
        cls, name: str, source: int | Node, levels: tuple[Any, ...], ref: Any, contrast: Any
    ) -> "Category":
        """The category for the options of ``C()``, which are checked against its levels."""
        check_option("contrast", contrast, CONTRASTS)
        if len(levels) < 2:
            raise DataError(
                f"{name!r} has only one level, {levels[0]!r}, in the rows used, so there is "
                "nothing to compare. Remove it from the model."
            )
        if contrast == "poly" and len(levels) > _MOST_POLYNOMIAL_LEVELS:
            raise FormulaError(
                f"{name!r} has {len(levels)} levels, and polynomial contrasts take at most "
                f"{_MOST_POLYNOMIAL_LEVELS}. Use poly() on a numeric column."
            )
        if ref is None:
            return cls(name, source, levels, contrast, len(levels) - 1 if contrast == "sum" else 0)
        if contrast not in ("treatment", "sum"):
            raise FormulaError(f"{contrast} contrasts of {name!r} have no reference level.")
        for candidates in (levels, tuple(map(level_text, levels))):
            if (reference := find_level(ref, candidates)) >= 0:
                return cls(name, source, levels, contrast, reference)
        raise FormulaError(
            f"ref={ref!r} is not a level of {name!r} in the rows used. "
            f"Its levels are {listing(levels, 10)}."
        )

    def codes(self, position: int, *, full: bool) -> list[Code]:
        """Its columns in a term: an indicator for every level if ``full``, else contrasts."""
        numbers = range(len(self.levels))
        if full:
            return [Code(position, number, True) for number in numbers]
        is_indicator = self.contrast == "treatment"
        return [Code(position, k, is_indicator) for k in numbers if k != self.reference]

    def in_contrasts(self, code: Code) -> Iterator[tuple[Code | None, float]]:
        """Weights on a constant (None) and the contrasts that make an indicator they leave out."""
        count, is_treatment = len(self.levels), self.contrast == "treatment"
        if not code.is_indicator or (is_treatment and code.number != self.reference):
            return
        yield None, 1.0 if is_treatment else 1 / count
        for other in self.codes(code.category, full=False):
            if is_treatment:
                yield other, -1.0
            elif self.contrast == "sum":
                yield other, (other.number == code.number) - 1 / count
            else:  # these contrasts are orthogonal
                values = self.column(other, np.arange(count))
                yield other, float(values[code.number] / (values @ values))

    def label(self, code: Code) -> str:
        """A column's name, such as ``g[b]``."""
        if self.contrast == "poly" and not code.is_indicator:
            return f"{self.name}[^{code.number}]"
        mark = "" if code.is_indicator else f"{self.contrast[0].upper()}."
        return f"{self.name}[{mark}{level_text(self.levels[code.number])}]"

    def positions(self, frame: Frame) -> Integers:
        """Each row's level, as a position in ``levels``."""
        if isinstance(self.source, int):
            return frame.stored(self.source).astype(np.intp)
        levels = np.array(self.levels)
        for evaluate in (frame.column, frame.as_levels):
            values = evaluate(self.source)
            positions = np.searchsorted(levels[:-1], values)
            if not (unseen := levels[positions] != values).any():
                return positions
        raise unseen_level(self.name, float(values[unseen.argmax()]), self.levels)

    def column(self, code: Code, positions: Integers) -> Floats:
        """One column's values, (n,), for rows whose levels are at these positions."""
        if code.is_indicator:
            return np.asarray(positions == code.number, dtype=np.float64)
        if self.contrast == "poly":
            return self._polynomials[code.number - 1][positions]  # type: ignore[no-any-return]
        by_level = np.zeros(len(self.levels))
        if self.contrast == "sum":
            by_level[code.number], by_level[self.reference] = 1, -1
        else:
            by_level[: code.number], by_level[code.number] = -1, code.number
        return by_level[positions]

    @functools.cached_property
    def _polynomials(self) -> Floats:
        scores = np.arange(float(len(self.levels)))
        return OrthogonalPolynomials.learn(self.name, scores, len(scores) - 1).evaluate(scores)


def level_text(level: Any) -> str:
    """A level as it appears in a coefficient's name: the same for 4 as for 4.0."""
    if isinstance(level, float) and level.is_integer() and abs(level) < 1e15:
        return str(int(level))
    if isinstance(level, pd.Timestamp) and level == level.normalize():
        return str(level.date())
    return str(level)

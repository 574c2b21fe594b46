"""Numbers as text, with their significant digits whatever their size."""

import math
from collections.abc import Iterable, Mapping

MARKS = {"***": 0.001, "**": 0.01, "*": 0.05, "+": 0.1}
_WIDEST_FIXED = 11
_SMALLEST_P = 1e-300


def number(value: float, digits: int = 5) -> str:
    """A number to ``digits`` significant digits; all its whole digits if it is under 1e9."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    if value == 0:
        return "0"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")


def number_column(values: Iterable[float], digits: int = 5) -> list[str]:
    """Numbers with the same decimals, so that the points line up, if that stays narrow."""
    values = list(values)
    sizes = [math.floor(math.log10(abs(v))) for v in values if v and math.isfinite(v)]
    if sizes:
        decimals = max(digits - 2 - min(sizes), digits - 1 - max(sizes), 0)
        if max(*sizes, 0) + decimals + 3 <= _WIDEST_FIXED:
            return [f"{v:.{decimals}f}" if math.isfinite(v) else number(v) for v in values]
    return [number(value, digits) for value in values]


def fraction(value: float, digits: int = 4) -> str:
    """A share such as R-squared, with more digits while it would round to 1."""
    texts = (number(value, each) for each in range(digits, 13))
    return next((text for text in texts if float(text) != 1), f"{1:.{digits}f}")


def criterion(value: float) -> str:
    """A log-likelihood or an AIC, of which only differences matter, to two decimals."""
    return f"{value:.2f}" if abs(value) < 1e9 else number(value)


def t_value(value: float) -> str:
    """A statistic to three decimals, unless it is huge."""
    return f"{value:.3f}" if abs(value) < 1e5 else number(value, 3)


def p_value(value: float) -> str:
    """A p-value to three significant digits, and never as zero."""
    if value < _SMALLEST_P:
        return f"<{_SMALLEST_P}"
    return f"{value:.2e}" if value < 1e-3 else number(value, 3)


def mark(p: float, marks: Mapping[str, float] = MARKS) -> str:
    """The first of the marks whose threshold a p-value is under."""
    return next((each for each, threshold in marks.items() if p < threshold), "")


def legend(marks: Mapping[str, float] = MARKS) -> str:
    """The line that says what the marks mean."""
    return "Marks: " + ", ".join(f"{each} p < {threshold:g}" for each, threshold in marks.items())

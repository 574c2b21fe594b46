"""Calls of the functions that the caller gave in ``functions=``."""

from typing import TYPE_CHECKING

import numpy as np

from linreg.arrays import Floats
from linreg.data.numbers import read_numbers
from linreg.data.variables import Request
from linreg.data.vectors import as_vector
from linreg.errors import DataError, FormulaError, LinregError
from linreg.formula.calls import truth_value
from linreg.formula.syntax import Call, Node, Text, render

if TYPE_CHECKING:
    from linreg.terms.expressions import Frame


def call_own(frame: "Frame", call: Call) -> Floats:
    """What one of the caller's functions gives for a frame's rows, (n,), checked."""

    def argument(node: Node) -> object:
        if isinstance(node, Text):
            return node.value
        if (truth := truth_value(node)) is not None:
            return truth
        variable = frame.scope.variable(node)
        if variable and variable.is_factor:
            codes = frame.stored(frame.scope.positions[Request(variable.name)])
            return np.array(variable.levels, dtype=object)[codes.astype(np.intp)]
        values = frame.evaluate(node)
        if np.ndim(values):
            return values.copy()
        return int(values) if float(values).is_integer() else float(values)

    if not frame.length:  # many functions cannot take an empty array
        return np.empty(0)
    text = render(call)
    with np.errstate(all="ignore"):
        arguments = list(map(argument, call.arguments))
        keywords = {key: argument(node) for key, node in call.keywords}
        try:
            result = frame.scope.functions[call.function](*arguments, **keywords)
        except Exception as error:
            raise FormulaError(
                f"{text} raised {type(error).__name__}: {error}. A function in functions= gets "
                "each column as one NumPy array, with dates as days."
            ) from error
    values = read_numbers(text, as_vector(result, f"The result of {text}"))
    if len(values) != frame.length:
        raise DataError(f"{text} returned {len(values):,} values for {frame.length:,} rows.")
    return frame.finite(call, values, ())  # type: ignore[no-any-return]


def is_row_by_row(frame: "Frame", call: Call, values: Floats) -> bool:
    """Whether a call that gave ``values``, (n,), gives the same for some rows without the rest."""
    # A sample can share its mean or its maximum with the whole; both extremes, alone, cannot.
    alone = [slice(row, row + 1) for row in (int(values.argmin()), int(values.argmax()))]
    slack = 1e-12 * np.abs(values).max()
    try:
        return all(
            np.allclose(call_own(frame.part(some), call), values[some], 1e-9, slack)
            for some in (slice(1, None, max(2, frame.length // 500)), *alone)
        )
    except LinregError:  # it needs the other rows
        return False

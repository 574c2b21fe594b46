"""Predictions of a transformed response, taken back to the column's own units.

The transformation is undone a step at a time, from the outside in. Each step is monotone over the
fitted values, so it carries quantiles, and with them medians and the ends of intervals.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.variables import Request
from linreg.errors import ModelError, PredictionWarning, check_option, counted, warn
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import Call, Chain, Name, Node, Prefix, children, render
from linreg.model.row_facts import extreme_rows
from linreg.model.state import State
from linreg.terms.expressions import Frame
from linreg.terms.polynomial import varies

SCALES = ("model", "original")

_Step = Callable[[Floats], tuple[Floats, Any]]
"""Gives the inverse and the size of its slope. Out of range, these are the limit and NaN."""


def on_scale(
    state: State, scale: str, predicted: pd.Series | pd.DataFrame
) -> pd.Series | pd.DataFrame:
    """For a response g(y): g⁻¹ of the fit and of the interval's ends, and se times |dg⁻¹|."""
    response = response_on(state, "model")
    if response_on(state, scale) == response:
        return predicted
    fit, slopes = undone(state, predicted if isinstance(predicted, pd.Series) else predicted["fit"])
    if (beyond := np.isnan(slopes) & ~np.isnan(fit)).any():
        warn(
            f"The prediction is a value that {render(response)} cannot take in "
            f"{counted(beyond.sum(), 'row')} (first {predicted.index[beyond].tolist()[0]!r}), so "
            f"on the original scale it is the limit, {fit[beyond][0]:g}.",
            PredictionWarning,
        )
    if isinstance(predicted, pd.Series):
        return pd.Series(fit, predicted.index, name=predicted.name)
    ends = undone(state, predicted["lower"])[0], undone(state, predicted["upper"])[0]
    se = predicted["se"] * slopes
    return predicted.assign(fit=fit, se=se, lower=np.minimum(*ends), upper=np.maximum(*ends))


def response_on(state: State, scale: str) -> Node:
    """The response as the formula writes it, or on the original scale the column in it."""
    check_option("scale", scale, SCALES)
    node, own = state.design.model.response, state.design.sources.scope.functions
    assert node is not None
    if scale == "original" and not isinstance(node, Name):
        list(_steps(state, node))  # refuses what cannot be undone
        while not isinstance(node, Name):
            node = next(part for part in children(node) if varies(part, own))
    return node


def undone(state: State, values: Any) -> tuple[Floats, Floats]:
    """g⁻¹ and |dg⁻¹| of values of a response g(y). Out of its range, the limit and NaN."""
    values, slopes = np.asarray(values, np.float64), np.ones(np.shape(values))
    with np.errstate(all="ignore"):
        for step in _steps(state, response_on(state, "model")):
            values, slope = step(values)
            slopes = slopes * slope
    return values, slopes


def is_monotone(state: State, node: Node) -> bool:
    """Whether an expression is known only to rise, or only to fall, with a single variable."""
    try:
        list(_steps(state, node))
    except ModelError:
        return False
    return True


def _steps(state: State, response: Node) -> Iterator[_Step]:
    """What is monotone in a column has its extremes where the column has, so no rows are needed."""
    scope, ends = state.design.sources.scope, extreme_rows(state)

    def at_ends(node: Node) -> Floats:
        return Frame(scope, scope.prepare(ends, (node,))).column(node)

    def refusal(reason: str) -> ModelError:
        return ModelError(
            f"scale='original' cannot undo the response {render(response)}: {reason}. Predict "
            "with scale='model', and transform the result yourself."
        )

    def raised(inner: Node, power: float) -> Iterator[_Step]:
        is_odd = power % 2 == 1
        if power % 1 or (power > 0 and is_odd):  # a fractional power has no negative base
            yield _odd_root(power) if is_odd else _root(power)
            return
        if column is not None and np.isnan(ends.values[column, 0]):
            raise state.lacks_rows(f"scale='original' for {render(response)}")
        values = at_ends(inner)
        if not power or values.min() < 0 < values.max():
            raise refusal(f"the power {power:g} of {render(inner)} is not monotone over the data")
        if values.min() < 0:
            yield from (_linear(-1.0 if is_odd else 1.0), _root(power), _linear(-1.0))
        else:
            yield _root(power)

    path, node = [], response
    while not isinstance(node, Name):
        moving = [i for i, part in enumerate(children(node)) if varies(part, scope.functions)]
        if len(moving) != 1:
            raise refusal("it must use one column, once")
        if isinstance(node, Call) and node.function in scope.functions:
            raise refusal(f"{render(node)} has no known inverse")
        path.append((node, moving[0]))
        node = children(node)[moving[0]]
    column = scope.positions.get(Request(node.name))

    for node, place in path:
        parts, function = children(node), builtin_name(node, scope.functions)
        inner = parts[place]
        if isinstance(node, Chain) and node.operators[0] in "+-*/^":
            constants = [math.nan if part is inner else float(at_ends(part)[0]) for part in parts]
            symbol = node.operators[place - 1] if place else ""
            if symbol == "^" and constants[0] > 0 and constants[0] != 1:
                yield from (_logarithm, _linear(math.log(constants[0])))
            elif node.operators[0] == "^" and not place:
                yield from raised(inner, constants[1])
            elif node.operators[0] in "+-":
                yield _linear(-1.0 if symbol == "-" else 1.0, _rest(node, constants, place, 0.0))
            elif symbol != "^" and (factor := _rest(node, constants, place, 1.0)):
                yield _linear(factor)
                yield from raised(inner, -1.0) if symbol == "/" else ()
            else:
                raise refusal(f"{render(node)} has no inverse")
        elif isinstance(node, Prefix) and node.operator != "!":
            yield _linear(-1.0 if node.operator == "-" else 1.0)
        elif function in ("center", "scale"):
            mean, sd = scope.moments[node]
            yield from (_linear(1 / sd if function == "scale" else 1.0), _linear(1.0, -mean))
        elif function == "log" and len(parts) == 2 and not place:
            yield from (_linear(1 / math.log(at_ends(parts[1])[0])), _INVERSES["log"])
        elif function in _INVERSES and not place:
            yield _INVERSES[function]
        else:
            raise refusal(f"{render(node)} has no known inverse")


def _rest(chain: Chain, constants: list[float], place: int, neutral: float) -> float:
    """The value of a sum or a product with the operand at ``place`` made neutral."""
    total, *others = (neutral if i == place else value for i, value in enumerate(constants))
    for symbol, value in zip(chain.operators, others, strict=True):
        if symbol in "+-":
            total += value if symbol == "+" else -value
        else:
            total = total * value if symbol == "*" else total / value
    return total


def _linear(factor: float, shift: float = 0.0) -> _Step:
    """Undoes factor * y + shift."""
    return lambda v: ((v - shift) / factor, 1 / abs(factor))


def _root(power: float) -> _Step:
    """Undoes y^power for y ≥ 0."""

    def step(v: Floats) -> tuple[Floats, Floats]:
        slope = np.where(v < 0, np.nan, np.abs(v) ** (1 / power - 1) / abs(power))
        return np.where(v <= 0, 0.0, v) ** (1 / power), slope

    return step


def _odd_root(power: float) -> _Step:
    def step(v: Floats) -> tuple[Floats, Floats]:
        size, slope = _root(power)(np.abs(v))
        return np.copysign(size, v), slope

    return step


def _logarithm(v: Floats) -> tuple[Floats, Floats]:
    return np.log(np.maximum(v, 0.0)), np.where(v > 0, 1 / v, np.nan)


_INVERSES: dict[str | None, _Step] = {
    "I": _linear(1.0),
    "log": lambda v: (np.exp(v), np.exp(v)),
    "log2": lambda v: (2.0**v, 2.0**v * math.log(2)),
    "log10": lambda v: (10.0**v, 10.0**v * math.log(10)),
    "log1p": lambda v: (np.expm1(v), np.exp(v)),
    "exp": _logarithm,
    "sqrt": _root(0.5),
}

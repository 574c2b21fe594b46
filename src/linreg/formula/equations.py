"""Linear equations in named unknowns, such as ``2*x3 + g[b] = 1``."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from linreg.errors import suggestion
from linreg.formula.parser import parse_equations
from linreg.formula.syntax import Call, Chain, Name, Node, Number, Prefix, error_at, render

# A weight for each name, and under None the constant.
_Linear = dict[str | None, float]


class Equation(NamedTuple):
    """``sum(weight * name) = value``."""

    weights: dict[str, float]
    value: float


def equations(text: str, names: Collection[str]) -> Iterator[Equation]:
    """``a = b = c`` is two equations, commas separate more, and a lone side equals zero."""
    for sides in parse_equations(text, names):
        forms = [_linear(text, side, names) for side in sides]
        for i, right in enumerate(forms[1:] or [{}]):
            difference = _sum(dict(forms[i]), right, -1)
            if not all(map(math.isfinite, difference.values())):
                raise error_at(text, sides[i].at, "A number here is too large.")
            weights = {name: w for name, w in difference.items() if name is not None and w}
            if not weights:
                raise error_at(text, sides[i].at, "This says nothing about any coefficient.")
            yield Equation(weights, 0.0 - difference.get(None, 0.0))


def _sum(total: _Linear, other: _Linear, factor: float) -> _Linear:
    for name, weight in other.items():
        total[name] = total.get(name, 0.0) + factor * weight
    return total


def _linear(text: str, node: Node, names: Collection[str]) -> _Linear:
    if isinstance(node, Number):
        return {None: node.value}
    if isinstance(node, Prefix) and node.operator != "!":
        return _sum({}, _linear(text, node.operand, names), -1 if node.operator == "-" else 1)
    if isinstance(node, Name | Call) or (isinstance(node, Chain) and node.operators[0] == ":"):
        name = node.name if isinstance(node, Name) else render(node)
        if name not in names:
            message = f"There is no coefficient {name!r}. {suggestion(name, names)}"
            raise error_at(text, node.at, message)
        return {name: 1.0}
    if not isinstance(node, Chain) or node.operators[0] not in "+-*/":
        raise error_at(text, node.at, "A hypothesis is a linear equation, such as 2*a + b = 1.")
    total = _linear(text, node.operands[0], names)
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        other = _linear(text, operand, names)
        if symbol in "+-":
            _sum(total, other, -1 if symbol == "-" else 1)
            continue
        if symbol == "*" and set(total) == {None}:
            total, other = other, total
        if set(other) != {None} or (symbol == "/" and not other[None]):
            message = "A coefficient can only be multiplied or divided by a number other than 0."
            raise error_at(text, operand.at, f"{message} An interaction's name has a colon: a:b.")
        number = other[None]
        total = {name: w * number if symbol == "*" else w / number for name, w in total.items()}
    return total

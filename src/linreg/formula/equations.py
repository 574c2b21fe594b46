"""Linear equations in named unknowns, such as ``2*x3 + g[b] = 1``."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from linreg.formula.parser import parse_equations
from linreg.formula.syntax import Call, Chain, Name, Node, Number, Prefix, error_at, label

# A weight for each name, and under None the constant.
_Linear = dict[str | None, float]
_Finder = Callable[[str, int], str]
"""From a name as it is written, and its place in the text, to the unknown that it stands for."""


class Equation(NamedTuple):
    """``sum(weight * name) = value``."""

    weights: dict[str, float]
    value: float


def equations(text: str, words: Collection[str], find: _Finder) -> Iterator[Equation]:
    """``a = b = c`` is two equations, commas separate more, and a lone side equals zero.

    The ``words``, such as ``g[b]``, need no backticks.
    """
    for sides in parse_equations(text, words):
        forms = [_linear(text, side, find) for side in sides]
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


def _linear(text: str, node: Node, find: _Finder) -> _Linear:
    if isinstance(node, Number):
        return {None: node.value}
    if isinstance(node, Prefix) and node.operator != "!":
        return _sum({}, _linear(text, node.operand, find), -1 if node.operator == "-" else 1)
    if isinstance(node, Name | Call):
        return {find(label(node), node.at): 1.0}
    if isinstance(node, Chain) and node.operators[0] == ":":
        first, *rest = node.operands
        if isinstance(first, Prefix):  # a sign binds tighter than a colon
            product = Chain(node.at, node.operators, (first.operand, *rest))
            return _linear(text, Prefix(first.at, first.operator, product), find)
        return {find(":".join(map(label, node.operands)), node.at): 1.0}
    if not isinstance(node, Chain) or node.operators[0] not in "+-*/":
        raise error_at(text, node.at, "A hypothesis is a linear equation, such as 2*a + b = 1.")
    total = _linear(text, node.operands[0], find)
    for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
        other = _linear(text, operand, find)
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

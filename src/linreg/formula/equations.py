"""Equations in named unknowns, such as ``2*x3 + g[b] = 1`` or ``treat / Intercept = 0.1``.

One that is not linear is replaced by its tangent at the estimates, which the chain rule gives.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from linreg.formula.calls import ELEMENTARY, builtin_name
from linreg.formula.parser import parse_equations
from linreg.formula.syntax import Call, Chain, Name, Node, Number, Prefix, error_at, label, render

# A weight for each name, and under None the constant.
_Linear = dict[str | None, float]
_UNSMOOTH_AT_ZERO = ("log", "log2", "log10", "sqrt", "abs")


class Unknowns(Protocol):
    """What the names in an equation stand for."""

    def named(self, written: str) -> str | None:
        """The unknown that is written so, if there is one."""

    def why_unknown(self, written: str) -> str:
        """The message for a name that stands for none."""

    def estimate(self, equation: "Equation") -> float:
        """The equation's left side less its right, at the estimates."""


class Equation(NamedTuple):
    """``sum(weight * name) = value``. The other fields are set if that is only a tangent."""

    weights: dict[str, float]
    value: float
    function: str = ""
    """The function of the unknowns that the equation is about, as text."""
    estimate: float = math.nan
    singular: tuple[tuple[str, "Equation"], ...] = ()
    """Each part, such as a denominator, at whose zero the function is not smooth."""


def equations(text: str, words: Collection[str], unknowns: Unknowns) -> Iterator[Equation]:
    """``a = b = c`` is two equations, commas separate more, and a lone side equals zero.

    The ``words``, such as ``g[b]``, need no backticks.
    """
    for sides in parse_equations(text, words):
        for left, right in zip(sides, sides[1:] or [Number(0, 0.0, "0")], strict=False):
            yield _Reader(text, unknowns).equation(left, right)


def _sum(total: _Linear, other: _Linear, factor: float) -> _Linear:
    for name, weight in other.items():
        total[name] = total.get(name, 0.0) + factor * weight
    return total


def _is_number(form: _Linear) -> bool:
    return form.keys() == {None}


def _equal_to_zero(form: _Linear) -> Equation:
    weights = {name: w for name, w in form.items() if name is not None and w}
    return Equation(weights, 0.0 - form.get(None, 0.0))


class _Reader:
    """Reads one equation."""

    def __init__(self, text: str, unknowns: Unknowns) -> None:
        self.text, self.unknowns = text, unknowns
        self.is_linear = True
        self.singular: dict[str, Equation] = {}

    def equation(self, left: Node, right: Node) -> Equation:
        with np.errstate(all="ignore"):
            first, second = self.form(left), self.form(right)
        difference = self.checked(left, _sum(dict(first), second, -1))
        found = _equal_to_zero(difference)
        if not found.weights:
            where = "" if self.is_linear else " near the estimates, where its slope is zero"
            raise error_at(self.text, left.at, f"This says nothing about any coefficient{where}.")
        if self.is_linear:
            return found
        if _is_number(first):
            return _Reader(self.text, self.unknowns).equation(right, left)
        for side in (left, right):
            self.refuse_term(side)
        function = left if _is_number(second) else Chain(0, ("-",), (left, right))
        return found._replace(
            function=render(function).replace("`", ""),
            estimate=self.value(left, first if _is_number(second) else difference),
            singular=tuple(self.singular.items()),
        )

    def refuse_term(self, side: Node) -> None:
        """``a*b`` or ``x^2`` alone is taken for a slip if the model has ``a:b`` or ``I(x^2)``."""
        if not isinstance(side, Chain):
            return
        spellings = [f"I({render(side)})"]
        if set(side.operators) == {"*"}:
            spellings.append(":".join(map(label, side.operands)))
        for name in filter(None, map(self.unknowns.named, spellings)):
            raise error_at(
                self.text,
                side.at,
                f"For the coefficient of this term, write {name}. If you do mean arithmetic on "
                "the coefficients of its parts, put 1* before it.",
            )

    def checked(self, node: Node, form: _Linear) -> _Linear:
        if not all(map(math.isfinite, form.values())):
            raise error_at(self.text, node.at, "A number here is too large.")
        return form

    def value(self, node: Node, form: _Linear) -> np.float64:
        """A form at the estimates."""
        if _is_number(form):
            return np.float64(form[None])
        return np.float64(self.unknowns.estimate(_equal_to_zero(self.checked(node, form))))

    def form(self, node: Node) -> _Linear:
        """An expression, or its tangent, as weights and a constant."""
        if isinstance(node, Number):
            return {None: node.value}
        if isinstance(node, Prefix) and node.operator != "!":
            return _sum({}, self.form(node.operand), -1 if node.operator == "-" else 1)
        if isinstance(node, Call) and self.unknowns.named(label(node)) is None:
            function = builtin_name(node, ())
            if function in ELEMENTARY and len(node.arguments) == 1 and not node.keywords:
                return self.of_function(node, function)
        if isinstance(node, Name | Call):
            return self.unknown(label(node), node.at)
        if isinstance(node, Chain) and node.operators[0] == ":":
            first, *rest = node.operands
            if isinstance(first, Prefix):  # a sign binds tighter than a colon
                product = Chain(node.at, node.operators, (first.operand, *rest))
                return self.form(Prefix(first.at, first.operator, product))
            return self.unknown(":".join(map(label, node.operands)), node.at)
        if not isinstance(node, Chain) or node.operators[0] not in "+-*/^":
            message = "A hypothesis is an equation, such as 2*a + b = 1 or a / b = 2."
            raise error_at(self.text, node.at, message)
        total = self.form(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            total = self.of_operation(node, total, symbol, operand)
        return total

    def unknown(self, written: str, at: int) -> _Linear:
        if (name := self.unknowns.named(written)) is None:
            raise error_at(self.text, at, self.unknowns.why_unknown(written))
        return {name: 1.0}

    def of_operation(self, node: Chain, left: _Linear, symbol: str, operand: Node) -> _Linear:
        right = self.form(operand)
        if symbol in "+-":
            return _sum(left, right, -1 if symbol == "-" else 1)
        if symbol == "*" and _is_number(left):
            return _sum({}, right, left[None])
        if symbol == "*" and _is_number(right):
            return _sum({}, left, right[None])
        if symbol == "/" and _is_number(right):
            if not right[None]:
                raise error_at(self.text, operand.at, "Divide by a number other than 0.")
            return {name: weight / right[None] for name, weight in left.items()}
        u, v = self.value(node, left), self.value(operand, right)
        if symbol == "*":
            return self.tangent(node, u * v, (left, u, v), (right, v, u))
        if symbol == "/":
            self.mark_singular(operand, right)
            return self.tangent(node, u / v, (left, u, 1 / v), (right, v, -u / v / v))
        if not (_is_number(right) and v >= 0 and v.is_integer()):
            self.mark_singular(node.operands[0], left)
        return self.tangent(node, u**v, (left, u, v * u ** (v - 1)), (right, v, u**v * np.log(u)))

    def of_function(self, node: Call, function: str) -> _Linear:
        inner = self.form(argument := node.arguments[0])
        if function in _UNSMOOTH_AT_ZERO:
            self.mark_singular(argument, inner)
        u = self.value(argument, inner)
        return self.tangent(node, getattr(np, function)(u), (inner, u, ELEMENTARY[function](u)))

    def mark_singular(self, node: Node, form: _Linear) -> None:
        if (zero := _equal_to_zero(form)).weights:
            self.singular[render(node).replace("`", "")] = zero

    def tangent(self, node: Node, height: float, *inputs: tuple[_Linear, float, float]) -> _Linear:
        """height + sum(slope * (form - value)), given each input's form, value and slope."""
        total: _Linear = {None: height}
        for form, value, slope in inputs:
            if not _is_number(form):
                self.is_linear = False
                _sum(total, _sum({None: -value}, form, 1), slope)
        if not all(map(math.isfinite, total.values())):
            raise error_at(
                self.text, node.at, "At the estimates, this has no finite value or slope."
            )
        return {name: float(weight) for name, weight in total.items()}

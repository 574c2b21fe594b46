"""The tree of a formula, and its text in standard form."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from linreg.data.written import LARGEST_EXACT
from linreg.errors import FormulaError

# Everything but space and ASCII punctuation, so that any script's letters and accents count.
_LETTER = r"[^\s\x00-\x40\x5b-\x5e\x60\x7b-\x7f\u2018-\u201f\u2212\u2013\u00d7]"
NAME_PATTERN = rf"(?:{_LETTER}|\.(?!\d))(?:{_LETTER}|[\d.])*"
TRUTH = {"True": True, "TRUE": True, "False": False, "FALSE": False}

# R's precedence, loosest first.
PRECEDENCE = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4),
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
    "%in%": 7,
    ":": 8,
    "^": 10,
}
PREFIX_PRECEDENCE = {"!": 3, "+": 9, "-": 9}
_TIGHT = ("/", ":", "^")


@dataclass(frozen=True)
class Node:
    """Nodes are equal when they read the same, wherever they stand."""

    at: int = field(compare=False)


@dataclass(frozen=True)
class Name(Node):
    """A column's name."""

    name: str
    quoted: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Number(Node):
    """A number, with its text as it was written."""

    value: float
    text: str = field(compare=False)
    whole: int | None = field(init=False, default=None)
    """The number with all its digits, if it is written whole and is too long for a float."""

    def __post_init__(self) -> None:
        is_long = LARGEST_EXACT <= abs(self.value) < math.inf
        if is_long and re.fullmatch("-?[0-9]{1,309}", self.text) and float(self.text) == self.value:
            object.__setattr__(self, "whole", int(self.text))


@dataclass(frozen=True)
class Text(Node):
    """A quoted string."""

    value: str


@dataclass(frozen=True)
class Prefix(Node):
    """An operator before its one operand, as in ``-x``."""

    operator: str
    operand: Node


@dataclass(frozen=True)
class Chain(Node):
    """Operators of one precedence, applied left to right. Flat, so a long sum is not deep."""

    operators: tuple[str, ...]
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Call(Node):
    """A function's call, as in ``poly(x, 2, raw=True)``."""

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Items(Node):
    """A list in square brackets, which only an option such as ``knots=`` can take."""

    items: tuple[Node, ...]


def is_condition(node: Node) -> bool:
    """Whether an expression is a comparison, or some joined by & or |, and so is 0 or 1."""
    return isinstance(node, Chain) and PRECEDENCE[node.operators[0]] < PRECEDENCE["+"]


def number(value: float) -> Number:
    """A number that the library writes itself, with no needless ``.0``."""
    return Number(0, float(value), repr(float(value)).removesuffix(".0"))


def raised(base: Node, power: int) -> Node:
    """``I(base^power)``, or for the first power, the base as it may stand in a term."""
    if power == 1:
        return base if isinstance(base, Name | Call) else Call(0, "I", (base,))
    return Call(0, "I", (Chain(0, ("^",), (base, number(power))),))


def constant_of(node: Node) -> float | None:
    """The value of a number, which may have a minus sign. A long whole one is an int."""
    if isinstance(node, Prefix) and node.operator == "-" and isinstance(node.operand, Number):
        return -(node.operand.whole or node.operand.value)
    return (node.whole or node.value) if isinstance(node, Number) else None


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below this one, from left to right."""
    if isinstance(node, Chain):
        return node.operands
    if isinstance(node, Items):
        return node.items
    if isinstance(node, Call):
        return (*node.arguments, *(value for _, value in node.keywords))
    return (node.operand,) if isinstance(node, Prefix) else ()


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, from left to right."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(children(node)))


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if name != "." and re.fullmatch(NAME_PATTERN, name) else in_backticks(name)


def in_backticks(name: str) -> str:
    """A name between backticks, with any of its own doubled."""
    return f"`{name.replace('`', '``')}`"


def label(node: Node) -> str:
    """The text by which a term is known: a plain column keeps its own name."""
    return node.name if isinstance(node, Name) else render(node)


def render(node: Node, inside: int = 0) -> str:
    """The node in R's spacing, bracketed if it stands ``inside`` a tighter operator."""
    if isinstance(node, Name):
        return f"`{node.name}`" if node.quoted and node.name in TRUTH else quote(node.name)
    if isinstance(node, Number):
        return node.text
    if isinstance(node, Text):
        return repr(node.value)
    if isinstance(node, Items):
        return f"[{', '.join(map(render, node.items))}]"
    if isinstance(node, Call):
        parts = [render(argument) for argument in node.arguments]
        parts += [f"{keyword}={render(value)}" for keyword, value in node.keywords]
        return f"{node.function}({', '.join(parts)})"
    if isinstance(node, Prefix):
        precedence = PREFIX_PRECEDENCE[node.operator]
        text = node.operator + render(node.operand, precedence)
    else:
        assert isinstance(node, Chain)
        precedence = PRECEDENCE[node.operators[0]]
        parts = [render(node.operands[0], precedence)]
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            is_signed_power = operator == "^" and isinstance(operand, Prefix)
            parts.append(operator if operator in _TIGHT else f" {operator} ")
            parts.append(render(operand, 8 if is_signed_power else precedence))
        text = "".join(parts)
    return f"({text})" if precedence <= inside else text


def error_at(text: str, position: int, message: str) -> FormulaError:
    """An error that shows the formula with a caret under the place."""
    start = max(position - 36, 0)
    lead = "..." if start else ""
    excerpt = re.sub(r"\s", " ", text[start : start + 72])
    trail = "..." if start + 72 < len(text) else ""
    caret = " " * (len(lead) + position - start) + "^"
    return FormulaError(f"{message}\n    {lead}{excerpt}{trail}\n    {caret}")

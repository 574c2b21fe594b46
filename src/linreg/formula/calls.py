"""The functions that a formula may call, and the arguments that each takes."""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from linreg.errors import suggestion
from linreg.formula import dialects
from linreg.formula.syntax import (
    TRUTH,
    Call,
    Items,
    Name,
    Node,
    Text,
    children,
    constant_of,
    error_at,
)

ELEMENTARY: dict[str, Callable[[Any], Any]] = {
    "log": lambda u: 1 / u,
    "log2": lambda u: 1 / (u * math.log(2)),
    "log10": lambda u: 1 / (u * math.log(10)),
    "log1p": lambda u: 1 / (1 + u),
    "exp": np.exp,
    "sqrt": lambda u: 0.5 / np.sqrt(u),
    "abs": np.sign,
    "sin": np.cos,
    "cos": lambda u: -np.sin(u),
}
"""The functions of one value, by NumPy's names, each with its derivative."""
EXTREMES = ("pmin", "pmax")
CONSTANTS = {"pi": math.pi, "np.pi": math.pi}
"""Names that are numbers, unless the data have such a column."""
LEARNING = ("mean", "sd", "center", "scale")
_REQUIRED = object()

# What each takes after its values. Options are constants, never columns.
_OPTIONS: dict[str, dict[str, Any]] = {
    **{function: {} for function in (*ELEMENTARY, *EXTREMES, *LEARNING, "I", "offset")},
    "C": {"ref": None, "contrast": "treatment"},
    "poly": {"degree": _REQUIRED, "raw": False},
    "quadratic": {"interactions": True},
    "hinge": {"t": _REQUIRED, "degree": 1.0},
    "jump": {"t": _REQUIRED},
    "bs": {"df": None, "knots": None, "degree": 3.0, "intercept": False, "boundary": None},
    "ns": {"df": None, "knots": None, "intercept": False, "boundary": None},
}
_R_KEYWORDS = {"Boundary.knots": "boundary"}
_OTHER_NAMES = {"factor": "C", "np.minimum": "pmin", "np.maximum": "pmax"}
_TAKE_SEVERAL = ("quadratic", "poly", *EXTREMES)
WHOLE_TERMS = ("C", "poly", "quadratic", "hinge", "jump", "bs", "ns", "offset")
"""Functions that cannot stand inside arithmetic."""


def builtin_name(node: Node, own: Collection[str]) -> str | None:
    """The built-in function that a node calls. The caller's ``own`` functions come first."""
    if not isinstance(node, Call) or node.function in own:
        return None
    name = _OTHER_NAMES.get(node.function) or node.function.removeprefix("np.")
    return name if name in _OPTIONS else None


def standard_spelling(text: str, own: Collection[str]) -> str:
    """Text in which each built-in function has one name: the same for log(x) as for np.log(x)."""

    def respelled(function: re.Match[str]) -> str:
        name = builtin_name(Call(0, function[0], ()), own)
        return f"np.{name}" if name else function[0]

    return re.sub(r"(?<![\w.])[\w.]+(?=\()", respelled, text)


def truth_value(node: Node) -> bool | None:
    """The value of ``True`` or ``False``, in Python's or R's spelling; None for any other node."""
    return TRUTH.get(node.name) if isinstance(node, Name) and not node.quoted else None


def bind(text: str, call: Call, own: Collection[str]) -> tuple[tuple[Node, ...], dict[str, Any]]:
    """The values that a built-in function is applied to, and all its options."""
    name = builtin_name(call, own)
    if name is None:
        raise error_at(text, call.at, _no_such_function(call, own))
    if name == "C" and (advice := dialects.for_coding(call)):
        raise error_at(text, call.at, f"C() takes its coding as ref= and contrast=. {advice}")
    if name == "log":  # its base is a value like any other, as in log(x, base=exp(1))
        keywords = [keyword for keyword, _ in call.keywords]
        if (len(call.arguments), keywords) not in ((1, []), (2, []), (1, ["base"])):
            message = "log() has the wrong arguments. Write log(x) or log(x, base)."
            raise error_at(text, call.at, message)
        return children(call), {}
    options = dict(_OPTIONS[name])
    count = len(call.arguments) if name in _TAKE_SEVERAL else 1
    if name == "poly":  # its variables end where its degree stands
        count = next((i for i in range(1, count) if _is_constant(call.arguments[i])), count)
    values, positional = call.arguments[:count], call.arguments[count:]
    listed = [key if value is _REQUIRED else f"{key}={value!r}" for key, value in options.items()]
    listed = [each.removesuffix(".0") for each in listed]
    usage = f"Write {name}({', '.join(['x, ...' if name in _TAKE_SEVERAL else 'x', *listed])})."
    if len(values) < (2 if name in EXTREMES else 1) or len(positional) > len(options):
        raise error_at(text, call.at, f"{name}() has the wrong number of arguments. {usage}")
    given = dict(zip(options, positional, strict=False))
    for written, node in call.keywords:
        keyword = _R_KEYWORDS.get(written, written)
        if keyword not in options or keyword in given:
            raise error_at(text, node.at, f"{name}() cannot take {written}= here. {usage}")
        given[keyword] = node
    options.update({keyword: _constant(text, node, usage) for keyword, node in given.items()})
    for keyword, value in options.items():
        if value is _REQUIRED:
            raise error_at(text, call.at, f"{name}() needs its {keyword}. {usage}")
        if isinstance(_OPTIONS[name][keyword], bool) and not isinstance(value, bool):
            raise error_at(text, given[keyword].at, f"{keyword}= is True or False. {usage}")
    return values, options


def _no_such_function(call: Call, own: Collection[str]) -> str:
    message = f"There is no function {call.function!r}."
    if advice := dialects.for_function(call):
        return f"{message} {advice}"
    if "." in call.function:
        message = f"A formula cannot reach attributes or modules. {message}"
    known = suggestion(call.function, [*map(str, own), *_OPTIONS])
    return f"{message} {known} Your own functions go in functions=."


def whole_number(text: str, call: Call, option: str, value: object, most: int) -> int:
    """The value of an option that counts from 1 to ``most``."""
    if not isinstance(value, float) or not value.is_integer() or not 1 <= value <= most:
        raise error_at(text, call.at, f"The {option} must be a whole number from 1 to {most:,}.")
    return int(value)


def _is_constant(node: Node) -> bool:
    if isinstance(node, Name | Call):
        return truth_value(node) is not None
    return all(map(_is_constant, children(node)))


def _constant(text: str, node: Node, usage: str) -> Any:
    if isinstance(node, Items) or (
        isinstance(node, Call) and node.function == "c" and not node.keywords
    ):
        return tuple(_constant(text, item, usage) for item in children(node))
    if isinstance(node, Text):
        return node.value
    if (number := constant_of(node)) is not None:
        return number
    if (truth := truth_value(node)) is not None:
        return truth
    raise error_at(text, node.at, f"Expected a number, True, False or text in quotes. {usage}")

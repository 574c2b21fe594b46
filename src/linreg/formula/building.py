"""Nodes of a formula that the library writes itself, and so has no text to parse."""

from linreg.formula.syntax import Call, Chain, Name, Node, Number


def number(value: float) -> Number:
    """A number, written with no needless ``.0``."""
    return Number(0, float(value), repr(float(value)).removesuffix(".0"))


def raised(base: Node, power: int) -> Node:
    """``I(base^power)``, or for the first power, the base as it may stand in a term."""
    if power == 1:
        return base if isinstance(base, Name | Call) else Call(0, "I", (base,))
    return Call(0, "I", (Chain(0, ("^",), (base, number(power))),))

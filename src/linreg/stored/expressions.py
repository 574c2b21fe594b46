"""A formula's expressions as trees.

Text would not do: an array's column may have a backtick in its name, and an estimated knot has more
digits than its label shows.
"""

from linreg.formula.calls import truth_value
from linreg.formula.parser import DEEPEST_NESTING
from linreg.formula.syntax import (
    PRECEDENCE,
    PREFIX_PRECEDENCE,
    Call,
    Chain,
    Items,
    Name,
    Node,
    Number,
    Prefix,
    Text,
)
from linreg.stored.fields import Field, Json, write_number

_OPERATORS = [symbol for symbol in PRECEDENCE if symbol not in (":", "%in%")]
# The library wraps an expression in a few more levels, as in quadratic() or for a break.
_DEEPEST = DEEPEST_NESTING + 10


def write_expression(node: Node) -> Json:
    """An expression as nested JSON objects, in which a bare string is a column's name."""
    if isinstance(node, Name):
        return node.name if truth_value(node) is None else {"truth": node.name}
    if isinstance(node, Number):
        return {"number": write_number(node.value), "written": node.text}
    if isinstance(node, Text):
        return {"text": node.value}
    if isinstance(node, Prefix):
        return {"prefix": node.operator, "operand": write_expression(node.operand)}
    if isinstance(node, Chain):
        return {"operators": list(node.operators), "operands": write_expressions(node.operands)}
    if isinstance(node, Items):
        return {"list": write_expressions(node.items)}
    assert isinstance(node, Call)
    return {
        "call": node.function,
        "arguments": write_expressions(node.arguments),
        "keywords": [[keyword, write_expression(value)] for keyword, value in node.keywords],
    }


def write_expressions(nodes: tuple[Node, ...]) -> list[Json]:
    """Several expressions as a JSON list."""
    return list(map(write_expression, nodes))


def read_expression(field: Field, depth: int = 0) -> Node:
    """The expression in a field that lies ``depth`` levels inside another."""
    field.require(depth <= _DEEPEST, "nested less deeply")
    if isinstance(field.value, str):
        return Name(0, field.value, quoted=True)
    if field.has("truth"):
        truth = Name(0, field.get("truth").text())
        field.require(truth_value(truth) is not None, "True or False")
        return truth
    if field.has("number"):
        return Number(0, field.get("number").number(), field.get("written").text())
    if field.has("text"):
        return Text(0, field.get("text").text())
    if field.has("prefix"):
        operand = read_expression(field.get("operand"), depth + 1)
        return Prefix(0, field.get("prefix").choice(PREFIX_PRECEDENCE), operand)
    if field.has("operators"):
        symbols = tuple(each.choice(_OPERATORS) for each in field.get("operators").items())
        operands = read_expressions(field.get("operands"), depth + 1)
        is_chain = len({PRECEDENCE[symbol] for symbol in symbols}) == 1 and "^" not in symbols[1:]
        field.require(is_chain and len(operands) == len(symbols) + 1, "operators of one kind")
        return Chain(0, symbols, operands)
    if field.has("list"):
        return Items(0, read_expressions(field.get("list"), depth + 1))
    field.require(field.has("call"), "an expression")
    pairs = (each.items(2) for each in field.get("keywords").items())
    return Call(
        0,
        field.get("call").text(),
        read_expressions(field.get("arguments"), depth + 1),
        tuple((keyword.text(), read_expression(value, depth + 1)) for keyword, value in pairs),
    )


def read_expressions(field: Field, depth: int = 0) -> tuple[Node, ...]:
    """The expressions in a field that is a list."""
    return tuple(read_expression(each, depth) for each in field.items())

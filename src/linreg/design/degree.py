"""The degree of a model as a polynomial in some of its predictors."""

import math
from collections.abc import Collection

from linreg.design.design import Design
from linreg.design.points import names_in
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import Chain, Name, Node, Number, Prefix, children, render
from linreg.terms.expressions import Member


def degrees_in(design: Design, names: Collection[str]) -> dict[str, float]:
    """The total degree of each column and offset, by name; infinite if it is no polynomial."""
    scope, atoms, categories, _ = design.sources

    def degree(node: Node) -> float:
        function = builtin_name(node, scope.functions)
        if function in ("mean", "sd") or names_in(node).isdisjoint(names):
            return 0
        if isinstance(node, Name):
            return 1
        if isinstance(node, Member):
            return math.inf if node.is_piecewise else node.degree * degree(node.argument)
        inner = [degree(child) for child in children(node)]
        is_signed = isinstance(node, Prefix) and node.operator != "!"
        if is_signed or function in ("I", "center", "scale") or not any(inner):
            return inner[0]
        return _of_chain(node, inner) if isinstance(node, Chain) else math.inf

    found = {}
    for column in design.columns[: design.coefficient_count]:
        sources = (categories[code.category].source for code in column.codes)
        steps = any(degree(source) for source in sources if not isinstance(source, int))
        total = sum(power * degree(atoms[atom].node) for atom, power in column.powers)
        found[column.name] = math.inf if steps else total
    return found | {f"offset({render(node)})": degree(node) for node in design.model.offsets}


def _of_chain(node: Chain, inner: list[float]) -> float:
    symbol, last = node.operators[0], node.operands[-1]
    if symbol in ("+", "-"):
        return max(inner)
    if symbol in ("*", "/"):
        divides = (k and sign == "/" for sign, k in zip(node.operators, inner[1:], strict=True))
        return math.inf if any(divides) else sum(inner)
    if symbol == "^" and isinstance(last, Number) and last.value >= 1 and not last.value % 1:
        return inner[0] * last.value
    return math.inf

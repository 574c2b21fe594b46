"""The parts of a formula after a bar: absorbed factors, endogenous terms and instruments."""

from collections.abc import Collection, Mapping, Sequence

from linreg.data.variables import Request
from linreg.errors import FormulaError
from linreg.formula.algebra import Expansion, dots_in
from linreg.formula.calls import builtin_name, truth_value
from linreg.formula.syntax import Chain, Name, Node, children, error_at, render, walk

Product = tuple[Node, ...]

# Each pair of factors has a table of its cells.
_MOST_ABSORBED = 50


def spelled(term: Product) -> str:
    """A term as a formula has it."""
    return ":".join(map(render, term))


def terms_after_bar(text: str, tree: Node | None, own: Collection[str]) -> tuple[Product, ...]:
    """The terms of one part, in which ``0`` and ``1`` stand for none."""
    if tree is None:
        return ()
    if dots := dots_in(tree):
        raise error_at(text, dots[0], "After a bar there is no '.'. Name the columns.")
    expansion = Expansion(text, tree, (), own)
    for part in expansion.parts:
        if builtin_name(part, own) == "offset":
            raise error_at(text, part.at, "An offset goes before the first bar.")
    return expansion.terms


def absorbed_terms(text: str, tree: Node | None, own: Collection[str]) -> tuple[Product, ...]:
    """The absorbed factors, each a product of bare names: ``C(firm)`` is ``firm``."""
    for node in walk(tree) if tree else ():
        if isinstance(node, Chain) and node.operators[0] == "^":
            crossed = ":".join(map(render, node.operands))[:80].replace("^", ":")
            raise error_at(text, node.at, f"For an effect of each combination, write {crossed}.")

    def column(part: Node) -> Node:
        is_declared = builtin_name(part, own) == "C" and len(children(part)) == 1
        name = children(part)[0] if is_declared else part
        if not isinstance(name, Name) or truth_value(name) is not None:
            message = (
                f"{render(part)[:40]} cannot be absorbed: name a column, whose values are taken as "
                "levels. Instruments are written y ~ x | endogenous ~ instruments."
            )
            raise error_at(text, part.at, message)
        return name

    terms = (tuple(dict.fromkeys(map(column, term))) for term in terms_after_bar(text, tree, own))
    found = tuple({frozenset(term): term for term in terms}.values())
    if tree and len(found) > _MOST_ABSORBED:
        message = f"These are {len(found):,} absorbed factors, and the limit is {_MOST_ABSORBED}."
        raise error_at(text, tree.at, message)
    return found


def check_roles(
    text: str,
    exogenous: Sequence[Product],
    endogenous: Sequence[Product],
    instruments: Sequence[Product],
    uses: Mapping[Node, Sequence[Request]],
) -> None:
    """Refuse what is both endogenous and not. ``uses`` has the columns of each part of a term."""

    def columns(term: Product) -> set[str]:
        return {name for part in term for name, _ in uses[part]}

    if not endogenous or not instruments:
        lacking = "instrument after" if endogenous else "endogenous term before"
        raise FormulaError(f"The formula {text!r} has no {lacking} its second ~.")
    for term in endogenous:
        for other in exogenous:
            if columns(term) <= columns(other):
                cause = "is endogenous" if {*term} == {*other} else f"depends on {spelled(term)}"
                message = (
                    f"{spelled(other)} {cause}, so it cannot be among the exogenous terms. Write "
                    "it only before the second ~, and give each term there an instrument."
                )
                raise error_at(text, other[0].at, message)
        for other in instruments:
            if {*term} == {*other}:
                raise error_at(text, other[0].at, f"{spelled(term)} cannot be its own instrument.")

"""Formulas that the library writes: from terms, or from another formula with ``.`` for its own."""

from collections.abc import Iterable, Iterator

from linreg.errors import ArgumentError
from linreg.formula.algebra import Expansion, dots_in, is_dot
from linreg.formula.calls import builtin_name
from linreg.formula.model import Model
from linreg.formula.parser import parse
from linreg.formula.parts import Product, spelled
from linreg.formula.syntax import Chain, Node, Prefix, children, error_at, quote, render, walk

# Each is a copy of a part of the old formula.
_MOST_DOTS = 20


def right_side(terms: Iterable[tuple[Node, ...]], offsets: Iterable[Node], intercept: bool) -> str:
    """The text after the ``~`` for these terms, each a product of parts."""
    summands = [] if intercept else ["0"]
    summands += map(spelled, terms)
    summands += [f"offset({render(node)})" for node in offsets]
    return " + ".join(summands) or "1"


def written_out(model: Model) -> str:
    """The model's formula with a summand for each term."""
    assert model.response is not None
    terms = right_side(model.exogenous, model.offsets, model.intercept)
    return f"{render(model.response)} ~ {terms}{_after_bars(*_parts(model))}"


def _parts(model: Model) -> tuple[str, str, str]:
    """The text of the absorbed factors, the endogenous terms and the instruments, or ""."""
    return (
        " + ".join(":".join(map(quote, term)) for term in model.absorbed),
        " + ".join(map(spelled, model.endogenous)),
        " + ".join(map(spelled, model.instruments)),
    )


def _after_bars(absorbed: str, endogenous: str, instruments: str) -> str:
    return (absorbed and f" | {absorbed}") + (endogenous and f" | {endogenous} ~ {instruments}")


def _subtracted(node: Node) -> Iterator[Node]:
    """Whatever follows a minus among the terms, however deep in brackets."""
    if isinstance(node, Prefix):
        yield from [node.operand] if node.operator == "-" else _subtracted(node.operand)
    elif isinstance(node, Chain):
        for operator, operand in zip(("+", *node.operators), node.operands, strict=True):
            yield from [operand] if operator == "-" else _subtracted(operand)


def _terms_in(text: str, tree: Node | None) -> dict[frozenset[Node], Product]:
    """The terms of one part, by a key that ignores the order of a product and any ``C()``."""

    def bare(part: Node) -> Node:
        return children(part)[0] if builtin_name(part, ()) == "C" and children(part) else part

    terms = Expansion(text, tree, (), ()).terms if tree else ()
    return {frozenset(map(bare, term)): term for term in terms}


def _check_removals(text: str, filled: str, old: Model) -> None:
    """Refuse to subtract before the bar what is only after it, and stays in the ``filled`` text."""
    new, written = parse(filled), written_out(old)
    before_bar = _terms_in(written, parse(written).terms)
    for tree, remedy in (
        (new.absorbed, "is absorbed. Write '~ . | . - {}'."),
        (new.instruments, "is an instrument. Write '~ . | . ~ . - {}'."),
    ):
        staying = _terms_in(filled, tree)
        for node in _subtracted(parse(text).terms):
            for key in _terms_in(text, node):
                if key in staying and key not in before_bar:
                    name = spelled(staying[key])
                    raise error_at(text, node.at, f"{name} {remedy.format(name)}")


def with_dots_filled(text: str, old: Model) -> tuple[str, bool]:
    """The formula with each ``.`` replaced by that part of the old one, and if the right had any.

    No left side stands for a dot there. A formula with a dot on either side keeps the parts after
    a bar that it does not write, and a dot on the right leaves out what it makes endogenous.
    """
    if not isinstance(text, str):
        raise ArgumentError(f"A formula is text such as '. ~ . + z', not {type(text).__name__}.")
    assert old.response is not None
    given, new, were = text, parse(text), _parts(old)
    if len(dots := [at for tree in new if tree for at in dots_in(tree)]) > _MOST_DOTS:
        raise error_at(text, dots[-1], f"An update takes at most {_MOST_DOTS} dots.")
    terms = right_side(old.exogenous, old.offsets, old.intercept)
    if new.endogenous:
        endogenous = render(new.endogenous).replace(quote("."), f"({were[1] or 1})")
        terms += f" - ({endogenous}) {'+' if old.intercept else '-'} 1"
    fillings = {
        at: f"({filling or 1})"
        for tree, filling in zip(new[1:], (terms, *were), strict=True)
        for at in (dots_in(tree) if tree else ())
    }
    has_dot, left = bool(fillings), new.response
    keeps_parts = has_dot or left is None or bool(dots_in(left))
    for node in walk(new.terms) if keeps_parts and not new.endogenous else ():
        if (node,) in old.endogenous and not is_dot(node):
            message = f"{render(node)} is endogenous. Change it after the bar, as in '~ . | e ~ .'."
            raise error_at(text, node.at, message)
    if left:
        fillings |= dict.fromkeys(dots_in(left), render(old.response, 0 if is_dot(left) else 10))
    for at in sorted(fillings, reverse=True):
        text = text[:at] + fillings[at] + text[at + 1 :]
    if left is None:
        text = f"{render(old.response)} ~ {text.lstrip().removeprefix('~').lstrip()}"
    if keeps_parts and any(were):
        new = parse(text)
        kept = (render(tree) if tree else was for tree, was in zip(new[2:], were, strict=True))
        text = f"{render(new.response or old.response)} ~ {render(new.terms)}{_after_bars(*kept)}"
        _check_removals(given, text, old)
    return text, has_dot

"""Formulas that the library writes: from terms, or from another formula with ``.`` for its own."""

from collections.abc import Iterable

from linreg.errors import ArgumentError
from linreg.formula.algebra import dots_in, is_dot
from linreg.formula.model import Model
from linreg.formula.parser import parse
from linreg.formula.syntax import Node, render


def right_side(terms: Iterable[tuple[Node, ...]], offsets: Iterable[Node], intercept: bool) -> str:
    """The text after the ``~`` for these terms, each a product of parts."""
    summands = [] if intercept else ["0"]
    summands += [":".join(map(render, term)) for term in terms]
    summands += [f"offset({render(node)})" for node in offsets]
    return " + ".join(summands) or "1"


def written_out(model: Model) -> str:
    """The model's formula with a summand for each term."""
    assert model.response is not None
    return f"{render(model.response)} ~ {right_side(model.terms, model.offsets, model.intercept)}"


def with_dots_filled(text: str, old: Model) -> tuple[str, bool]:
    """The formula with each ``.`` replaced by that side of the old one, and if the right had any.

    A formula with no left side keeps the old response.
    """
    if not isinstance(text, str):
        raise ArgumentError(f"A formula is text such as '. ~ . + z', not {type(text).__name__}.")
    assert old.response is not None
    left, right = parse(text)
    response, terms = render(old.response, 10), right_side(old.terms, old.offsets, old.intercept)
    fillings = dict.fromkeys(dots_in(right), f"({terms})")
    has_dot = bool(fillings)
    if left is not None:
        fillings |= dict.fromkeys(dots_in(left), render(old.response) if is_dot(left) else response)
    for at in sorted(fillings, reverse=True):
        text = text[:at] + fillings[at] + text[at + 1 :]
    if left is None:
        text = f"{render(old.response)} ~ {text.lstrip().removeprefix('~').lstrip()}"
    return text, has_dot

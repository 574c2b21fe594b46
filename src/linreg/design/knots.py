"""Finding the knots and splines among a design's terms, and the predictor for a new break."""

from typing import Any

from linreg.design.design import Design
from linreg.errors import OptionError, suggestion
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import Name, Node
from linreg.terms.expressions import Member
from linreg.terms.piecewise import Knot, read_knot


def knot_of(design: Design, part: Node) -> Knot | None:
    """The knot of a part of one of the design's terms, if that part is a hinge or a jump."""
    return read_knot(design.model.text, design.sources.scope, part)


def arguments_of(design: Design, kind: str) -> set[Node]:
    """The expressions of which the design has a family of this kind, such as ``"spline"``."""
    members = (atom.node for atom in design.sources.atoms if isinstance(atom.node, Member))
    return {member.argument for member in members if member.family.kind == kind}


def choose_predictor(design: Design, on: Any) -> Node:
    """The numeric column or term that ``on=`` names; by default the model's only one."""
    scope = design.sources.scope
    terms = {
        term.label: term.parts[0]
        for term in design.terms
        if len(term.parts) == len(term.columns) == 1 and not term.categorical
    }
    columns: dict[str, Node] = {
        request.name: Name(0, request.name, quoted=True)
        for request, variable in zip(design.model.predictors, scope.variables, strict=False)
        if not variable.is_factor
    }
    functions = {name: builtin_name(part, scope.functions) for name, part in terms.items()}
    # A basis is no quantity to break along, even if it has only one column.
    bases = ("poly", "bs", "ns", "hinge", "jump")
    choices = columns | {name: terms[name] for name in terms if functions[name] not in bases}
    if on is None and not choices:
        raise OptionError("The model has no numeric predictor along which to look for a break.")
    if on is None and len(columns) == 1:
        is_own_scale = len(terms) == 1 and not {*functions.values()} & {*bases, "center", "scale"}
        return next(iter((terms if is_own_scale else columns).values()))
    if on is None:
        raise OptionError(f"Say where to look for a break with on=. {suggestion('', choices)}")
    if str(on) not in choices:
        raise OptionError(f"on={on!r} is not a numeric predictor. {suggestion(str(on), choices)}")
    return choices[str(on)]

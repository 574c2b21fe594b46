"""Finding the knots and splines among a design's terms."""

from linreg.design.design import Design
from linreg.formula.syntax import Node
from linreg.terms.expressions import Member
from linreg.terms.piecewise import Knot, read_knot


def knot_of(design: Design, part: Node) -> Knot | None:
    """The knot of a part of one of the design's terms, if that part is a hinge or a jump."""
    return read_knot(design.model.text, design.sources.scope, part)


def arguments_of(design: Design, kind: str) -> set[Node]:
    """The expressions of which the design has a family of this kind, such as ``"spline"``."""
    members = (atom.node for atom in design.sources.atoms if isinstance(atom.node, Member))
    return {member.argument for member in members if member.family.kind == kind}

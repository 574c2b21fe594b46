"""Whether a design would span the same functions had it been learned from other rows.

The answer errs on the side of no, which only costs a refit.
"""

from linreg.design.dependence import is_learned
from linreg.design.design import Design
from linreg.formula.calls import bind, builtin_name
from linreg.formula.syntax import Call, Chain, Name, Node
from linreg.terms.expressions import Member, Scope
from linreg.terms.polynomial import varies


def has_fixed_span(design: Design) -> bool:
    """Whether the data set only origins and units, and lower-order terms absorb the origins."""
    scope, atoms, categories, centers = design.sources
    whole = [atoms[atom].node for atom, _ in design.response.powers]
    whole += [each.source for each in categories if isinstance(each.source, Node)]
    if any(is_learned(scope, node) for node in whole) or _places_knots(design):
        return False
    moved = set(centers)
    for position, atom in enumerate(atoms):
        node = atom.node
        if isinstance(node, Member):
            if node.is_piecewise and is_learned(scope, node.argument):
                return False
            if not node.is_piecewise:
                moved.add(position)
            node = node.argument
        if is_learned(scope, node):
            if not _only_moves(scope, node):
                return False
            moved.add(position)
    if not moved:
        return True
    hierarchy = design.hierarchy()
    return all(hierarchy.expand(column, moved) is not None for column in design.columns)


def _only_moves(scope: Scope, node: Node) -> bool:
    """Whether it is a + b f, where the data may set a and b but not the function f."""
    if isinstance(node, Name) or not is_learned(scope, node):
        return True
    if isinstance(node, Call) and builtin_name(node, scope.functions) in ("I", "center", "scale"):
        return _only_moves(scope, node.arguments[0])
    if isinstance(node, Chain) and node.operators[0] in ("+", "-", "*", "/"):
        operands = zip(("", *node.operators), node.operands, strict=True)
        varying = [(symbol, each) for symbol, each in operands if varies(each, scope.functions)]
        return len(varying) == 1 and varying[0][0] != "/" and _only_moves(scope, varying[0][1])
    return False


def _places_knots(design: Design) -> bool:
    """Whether a spline leaves its knots or its boundary to the data."""
    own = design.sources.scope.functions
    for part in design.model.expressions(response=False):
        if isinstance(part, Call) and builtin_name(part, own) in ("bs", "ns"):
            options = bind(design.model.text, part, own)[1]
            if options["knots"] is None or options["boundary"] is None:
                return True
    return False

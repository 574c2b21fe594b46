"""Whether an expression gives a row a value that depends on which other rows are in the fit."""

from linreg.formula.syntax import Call, Name, Node, walk
from linreg.terms.expressions import Member, Scope


def is_learned(scope: Scope, root: Node | int) -> bool:
    """Whether an expression uses a basis, a mean, several rows, or the origin of dates.

    A number stands for a factor's stored codes, which depend on nothing.
    """
    if isinstance(root, int):
        return False
    if isinstance(root, Member):
        return root.family.kind != "knot" or is_learned(scope, root.argument)
    dates = {variable.name for variable in scope.variables if variable.holds_dates}
    return any(
        node.name in dates
        if isinstance(node, Name)
        else isinstance(node, Call)
        and (node in scope.moments or scope.own_calls.get(node) is False)
        for node in walk(root)
    )

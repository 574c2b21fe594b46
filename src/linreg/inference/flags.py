"""Flags: columns and comparisons that are 0 or 1. They enter as numbers, but mean two levels."""

from collections.abc import Collection

from linreg.design.design import Design
from linreg.design.points import names_in, numeric_names, predictor_names, stored_at
from linreg.formula.syntax import Chain, Name, Node, Number, Prefix, is_condition
from linreg.model.row_facts import moments, ranges
from linreg.model.state import State
from linreg.terms.polynomial import monomial

# A score of more items than this is a number: their combinations are too many to average over.
MOST_FLAGS_TOGETHER = 10
_ROUNDING = 1e-11


def flag_names(state: State) -> frozenset[str]:
    """The columns of booleans or of zeros and ones, with both; for use with `State.remember`."""
    design, count = state.design, state.observations
    lowest, highest = state.remember(ranges)

    def is_flag(position: int) -> bool:
        if design.variables[position].kind != "numbers":
            return False
        if (lowest[position], highest[position]) != (0, 1):
            return False
        # Between 0 and 1, the variance is m(1 - m) only if every value is at an end.
        mean, sd = (each[position] for each in state.remember(moments))
        return bool(mean * (1 - mean) - sd**2 * (count - 1) / count < _ROUNDING)

    numbers = set(numeric_names(design))
    scores = (each for each in inputs_of_terms(design) if len(each & numbers) > MOST_FLAGS_TOGETHER)
    return frozenset(
        name for name in numbers.difference(*scores) if is_flag(stored_at(design, name)[0])
    )


def inputs_of_terms(design: Design) -> list[set[str]]:
    """The data's columns that each term uses, and then each offset."""
    terms = (*(term.parts for term in design.terms), *zip(design.model.offsets))
    known = set(predictor_names(design))
    return [known.intersection(set().union(*map(names_in, parts))) for parts in terms]


def flag_parts(design: Design, columns: Collection[str] = ()) -> dict[Node, int]:
    """Each part of a term that is a comparison or one of the 0/1 ``columns``, with its atom.

    It may be negated in any way. A comparison within arithmetic, as in a hinge that is written
    out, is no part.
    """
    functions = design.sources.scope.functions
    atoms = {atom.node: i for i, atom in reversed(list(enumerate(design.sources.atoms)))}

    def base_of(node: Node) -> Node | None:
        powers = monomial(node, functions)[1]
        return next(iter(powers)) if sum(powers.values()) == 1 else None

    def is_flag(node: Node | None) -> bool:
        if isinstance(node, Prefix):
            return node.operator == "!"
        if not isinstance(node, Chain):
            return isinstance(node, Name) and node.name in columns
        first, last = node.operands[0], node.operands[-1]
        if node.operators == ("-",) and isinstance(first, Number) and first.value == 1:
            return is_flag(last)
        return is_condition(node)

    parts = (part for term in design.terms for part in term.parts if part not in term.categorical)
    bases = {part: base_of(part) for part in parts}
    return {part: atoms[base] for part, base in bases.items() if base in atoms and is_flag(base)}

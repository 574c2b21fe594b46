"""A design's columns, each a product of powers of numeric atoms and of category codes."""

from typing import NamedTuple

from linreg.formula.syntax import Node
from linreg.terms.categorical import Code

Powers = tuple[tuple[int, int], ...]


class Atom(NamedTuple):
    """A numeric expression that is not itself a power or a product, such as ``x`` or ``log(x)``."""

    label: str
    node: Node
    stored_at: int | None
    """Its row in the stored values, if it is just a column."""
    can_center: bool


class Column(NamedTuple):
    """``scale`` times the atoms to their powers times the codes; with none, the intercept."""

    name: str
    powers: Powers = ()
    """Pairs of an atom's position and its power, in the order of the positions."""
    codes: frozenset[Code] = frozenset()
    scale: float = 1.0


class Term(NamedTuple):
    """One term of the formula, and the positions of its columns in the design."""

    label: str
    parts: tuple[Node, ...]
    categorical: frozenset[Node]
    """The parts that have levels."""
    columns: range

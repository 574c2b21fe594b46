"""Orthogonal polynomials for many fits: solved as plain powers, which all fits share.

Each fit's own polynomials then follow from the Cholesky factor of its powers' cross products.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.variables import Request
from linreg.design.columns import Atom, Column
from linreg.design.dependence import is_learned
from linreg.design.design import Design
from linreg.linalg.extended import ROUNDOFF
from linreg.many.elimination import Elimination, eliminate, times
from linreg.terms.expressions import Member


class Powers(NamedTuple):
    """The columns of ``[X y]``, with each orthogonal polynomial as a power of a new atom."""

    columns: list[Column]
    atoms: list[Atom]
    degrees: dict[int, int]
    """The highest power of each new atom."""


def as_powers(design: Design) -> Powers | None:
    """The design's `Powers`; None if anything else in it is learned from a fit's rows."""
    scope, own, categories, _ = design.sources
    atoms, degrees, places = list(own), {}, {}
    for (node, degree), family in scope.polynomials.items():
        variable = scope.variable(node)
        places[id(family)], degrees[len(atoms)] = len(atoms), degree
        atoms.append(Atom("", node, variable and scope.positions[Request(variable.name)], False))

    def as_power(atom: int, power: int) -> tuple[int, int]:
        node = atoms[atom].node
        if isinstance(node, Member) and id(node.family) in places and power == 1:
            return places[id(node.family)], node.degree
        return atom, power

    columns = [
        column._replace(powers=tuple(sorted(as_power(*each) for each in column.powers)))
        for column in (*design.columns, design.response)
    ]
    used = (atoms[atom] for column in columns for atom, _ in column.powers)
    nodes = [*(a.node for a in used if a.stored_at is None), *(c.source for c in categories)]
    # A product of two polynomials of one family is not the polynomial of their summed degrees.
    has_repeats = any(len(dict(column.powers)) < len(column.powers) for column in columns)
    if has_repeats or any(is_learned(scope, node) for node in nodes):
        return None
    return Powers(columns, atoms, degrees)


class Polynomials(NamedTuple):
    """Each fit's monic orthogonal polynomials in one atom, from degree 0 up."""

    triangle: Floats
    """(k, k, fits): a column holds the weights with which they sum to that power."""
    lengths: Floats
    """(k, fits), on the fit's rows."""
    error: Floats
    """(fits,): how far they may be from orthonormal, once divided by their lengths."""

    def shares(self) -> Floats:
        """How much of one's coefficient (by column) that error may pass to another's (by row)."""
        return self.error * self.lengths / self.lengths[:, None]


def learn_polynomials(gram: Floats, rough: Elimination | None, unit: float) -> Polynomials:
    """From the cross products (pairs, fits), of relative error ``unit``, of an atom's powers.

    If those were multiplied by the inverse of a ``rough`` factor first, it is given too.
    """
    own = eliminate(gram)
    triangle, error = own.upper(), unit * (own.inflations() / np.abs(own.pivots)).sum(axis=0)
    if rough:
        triangle = times(triangle, rough.upper())
    sizes = np.sqrt(np.einsum("if,ijf,ijf->jf", own.pivots, triangle, triangle))
    lengths = np.sqrt(own.pivots)
    # The powers are rounded, here and in the recurrence of `ols`, before most of them cancels.
    return Polynomials(
        triangle, lengths, error + 4 * len(sizes) * ROUNDOFF * (sizes / lengths).sum(axis=0)
    )

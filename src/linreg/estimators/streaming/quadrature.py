"""A few weighted points that have the same orthogonal polynomials as a whole column.

They are the nodes of its Gauss quadrature (Golub and Welsch, 1969): with d + 1 of them, every
moment up to the power 2d + 1 is the column's. So the points of two chunks merge into such points.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from linreg.arrays import Floats
from linreg.terms.polynomial import OrthogonalPolynomials, distinct_values

# So few values are kept as they are. They may be all that there are, and must then be counted.
_MOST_PER_DEGREE = 8


class Quadrature(NamedTuple):
    """Nodes and weights that stand for a column in polynomials up to ``degree``."""

    degree: int
    origin: float
    values: Floats
    """Less the origin, which may be so large that the nodes would round."""
    weights: Floats

    @classmethod
    def of(
        cls, degree: int, values: Floats, weights: Floats | None, origin: float = 0
    ) -> "Quadrature":
        most = _MOST_PER_DEGREE * (degree + 1)
        if distinct_values(values, most + 1) <= most:
            distinct, places = np.unique(values, return_inverse=True)
            return cls(degree, origin, distinct, np.bincount(places, weights).astype(np.float64))
        family = OrthogonalPolynomials.recurrence(values, degree + 1, weights)
        nodes = linalg.eigvalsh_tridiagonal(family.centres, family.lengths[1:-1])
        at_nodes = replace(family.up_to(degree), mean=0.0, sd=1.0).evaluate(
            np.asarray(nodes, np.float64)
        )
        shares = 1 / (family.constant**2 + np.square(at_nodes).sum(axis=0))
        centre = origin + family.mean
        rest = math.fsum([origin, family.mean, -centre])
        return cls(degree, centre, nodes * family.sd + rest, shares)

    def joined(self, other: "Quadrature") -> "Quadrature":
        origin = self.origin or other.origin
        values = np.concatenate([each.values + (each.origin - origin) for each in (self, other)])
        return Quadrature.of(self.degree, values, np.append(self.weights, other.weights), origin)

    def polynomials(self, name: str) -> OrthogonalPolynomials:
        """The column's orthogonal polynomials; ``name`` is for an error's message."""
        family = OrthogonalPolynomials.learn(name, self.values, self.degree, self.weights)
        mean = self.origin + family.mean
        rest = math.fsum([self.origin, family.mean, -mean]) / family.sd
        return replace(family, mean=mean, centres=tuple(each + rest for each in family.centres))

"""Powers and products, and orthogonal polynomials."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError
from linreg.formula.algebra import MOST_COLUMNS, too_many_columns
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import Call, Chain, Name, Node, Number, Prefix, children
from linreg.linalg.blocks import cross, sum_blocks
from linreg.stats.moments import mean_and_sd, mean_of

HIGHEST_DEGREE = 100
# The inner products of orthonormal columns are right to ten digits within this.
_MOST_DEPARTURE = 5e-10

Monomial = tuple[float, dict[Node, int]]


def monomial(node: Node, own: Collection[str]) -> Monomial:
    """Read an expression as a constant times whole powers of simpler ones.

    Powers and products that are seen as such can be centred, and need not be rounded.
    """
    if isinstance(node, Call) and builtin_name(node, own) == "I":
        node = node.arguments[0]
        if isinstance(node, Call):
            return monomial(node, own)
    scale, powers = _factors(node, own) if isinstance(node, Chain | Prefix) else (1.0, {node: 1})
    if (
        powers
        and 1e-100 < abs(scale) < 1e100
        and max(powers.values()) <= HIGHEST_DEGREE
        and all(varies(part, own) for part in powers)
    ):
        return scale, powers
    return 1.0, {node: 1}


def _factors(node: Chain | Prefix, own: Collection[str]) -> Monomial:
    opaque: Monomial = (1.0, {node: 1})
    if isinstance(node, Prefix):
        scale, powers = monomial(node.operand, own)
        return (-scale, powers) if node.operator == "-" else opaque
    if node.operators[0] == "^":
        base, exponent = node.operands
        if not (isinstance(exponent, Number) and exponent.value in range(1, HIGHEST_DEGREE + 1)):
            return opaque
        scale, powers = monomial(base, own)
        degree = int(exponent.value)
        return math.prod([scale] * degree), {part: k * degree for part, k in powers.items()}
    if node.operators[0] not in ("*", "/"):
        return opaque
    scale, powers = 1.0, {}
    for symbol, operand in zip(("*", *node.operators), node.operands, strict=True):
        if isinstance(operand, Prefix) and operand.operator == "-":
            scale, operand = -scale, operand.operand
        if isinstance(operand, Number) and operand.value:
            scale = scale * operand.value if symbol == "*" else scale / operand.value
            continue
        if symbol == "/":
            return opaque
        inner_scale, inner = monomial(operand, own)
        scale *= inner_scale
        for part, power in inner.items():
            powers[part] = powers.get(part, 0) + power
    return scale, powers


def varies(node: Node, own: Collection[str]) -> bool:
    """Whether an expression's value depends on the row."""
    if builtin_name(node, own) in ("mean", "sd"):
        return False
    return isinstance(node, Name) or any(varies(child, own) for child in children(node))


def exponents(variables: int, degree: int) -> list[dict[int, int]]:
    """The power of each variable in every product of degree 1 to ``degree``.

    As in R's ``poly``, the first variable's power varies fastest.
    """
    if math.comb(variables + degree, degree) - 1 > MOST_COLUMNS:
        raise too_many_columns(f"over {MOST_COLUMNS:,}", "Use a lower degree or fewer variables.")
    products = [
        factors
        for total in range(1, degree + 1)
        for factors in itertools.combinations_with_replacement(range(variables), total)
    ]
    return [Counter(factors) for factors in sorted(products, key=lambda factors: factors[::-1])]


def distinct_values(x: Floats, enough: int) -> int:
    """How many distinct values there are. Counting may stop once there are ``enough``."""
    early = len(np.unique(x[: 50 * enough]))
    return early if early >= enough else len(np.unique(x))


@dataclass(frozen=True)
class OrthogonalPolynomials:
    """Polynomials of degree 1 and up that are orthonormal on the fitted rows, as R's ``poly``.

    They are held as Stieltjes's three-term recurrence in the standardised variable.
    """

    kind: ClassVar[str] = "polynomial"
    mean: float
    sd: float
    constant: float
    centres: tuple[float, ...]
    lengths: tuple[float, ...]

    @classmethod
    def learn(
        cls,
        name: str,
        x: Floats,
        degree: int,
        frequency: Floats | None = None,
        row_label: Callable[[int], str] | None = None,
    ) -> "OrthogonalPolynomials":
        """The polynomials that are orthonormal on x, (n,); an error if they cannot be."""
        if (distinct := distinct_values(x, degree + 1)) <= degree:
            raise DataError(
                f"A polynomial of degree {degree} needs {degree + 1} distinct values, but {name} "
                f"has {distinct}. Lower the degree."
            )
        family = cls.recurrence(x, degree, frequency)
        if degree > 1 and (sound := family.sound_degree(x, frequency)) < degree:
            far = int(np.abs(x - np.median(x)).argmax())
            such_as = f", such as {x[far]:.6g} in {row_label(far)}" if row_label else ""
            raise DataError(
                f"Orthogonal polynomials in {name} are accurate only up to degree {sound}, not "
                f"{degree}, as some of its values lie far from the rest{such_as}. Lower the "
                "degree, transform the variable, or use raw powers: poly(..., raw=True)."
            )
        return family

    @classmethod
    def recurrence(
        cls, x: Floats, degree: int, frequency: Floats | None
    ) -> "OrthogonalPolynomials":
        """The polynomials that are orthonormal on x, (n,), without `learn`'s checks."""
        mean, sd = mean_and_sd(x, frequency)
        count = len(x) if frequency is None else float(frequency.sum())
        z = (x - mean) / sd
        centres, lengths = [], [0.0]
        before, current = np.zeros_like(z), np.full_like(z, count**-0.5)
        for _ in range(degree):
            centres.append(count * mean_of(z * current**2, frequency))
            following = (z - centres[-1]) * current - lengths[-1] * before
            lengths.append(math.sqrt(count * np.average(following**2, weights=frequency)))
            before, current = current, following / lengths[-1]
        return cls(mean, sd, count**-0.5, tuple(centres), tuple(lengths))

    def sound_degree(self, x: Floats, frequency: Floats | None) -> int:
        """The highest degree up to which the columns are orthonormal on these rows.

        At an isolated value each step magnifies the rounding of the stored numbers themselves
        (Paige, 1980), so learning them more carefully would not help.
        """

        def inner_products(block: slice) -> Floats:
            values = self._from_constant(x[block])
            return cross(values, values if frequency is None else values * frequency[block])

        with np.errstate(all="ignore"):
            found = sum_blocks(inner_products, len(x), self.width + 1)
        departures = np.tril(np.abs(found - np.eye(self.width + 1))).max(axis=1)
        return int(np.append(departures[1:] <= _MOST_DEPARTURE, False).argmin())

    @property
    def width(self) -> int:
        return len(self.centres)

    def up_to(self, degree: int) -> "OrthogonalPolynomials":
        """These polynomials without those of a higher degree."""
        return replace(self, centres=self.centres[:degree], lengths=self.lengths[: degree + 1])

    def degree_of(self, position: int) -> int:
        return position + 1

    def evaluate(self, x: Floats) -> Floats:
        return self._from_constant(x)[1:]

    def slopes(self, x: Floats) -> Floats:
        """The columns' derivatives at x, (width, n), from the recurrence's own."""
        z, values = (x - self.mean) / self.sd, self._from_constant(x)
        slopes = np.zeros((len(values) + 1, len(x)))
        for k, centre in enumerate(self.centres):
            following = values[k] + (z - centre) * slopes[k + 1] - self.lengths[k] * slopes[k]
            slopes[k + 2] = following / self.lengths[k + 1]
        return slopes[2:] / self.sd

    def _from_constant(self, x: Floats) -> Floats:
        z = (x - self.mean) / self.sd
        values = np.empty((len(self.centres) + 2, len(x)))
        values[0], values[1] = 0.0, self.constant
        for k, centre in enumerate(self.centres):
            following = (z - centre) * values[k + 1] - self.lengths[k] * values[k]
            np.divide(following, self.lengths[k + 1], out=values[k + 2])
        return values[1:]

"""One basis in terms of another: about other origins, with other levels, or with fewer terms."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linreg.design.basis import Basis, Sources
from linreg.design.columns import Column
from linreg.design.hierarchy import Hierarchy
from linreg.design.layout import Layout
from linreg.errors import ModelError
from linreg.formula.syntax import Name, Node
from linreg.linalg.extended import Pair, add, exact_sum, multiply
from linreg.terms.categorical import Category, Code
from linreg.terms.expressions import Member
from linreg.terms.polynomial import OrthogonalPolynomials

_Moved = tuple[Node, float]
"""An atom less an origin."""
_Powers = list[tuple[_Moved, int]]


class NotSpannedError(ModelError):
    """A column is no combination of those that were condensed."""


def identity(node: Node) -> Node:
    """An atom's node, the same whatever the degree of the ``poly()`` that it is part of."""
    if isinstance(node, Member) and isinstance(node.family, OrthogonalPolynomials):
        return replace(node, family=node.family.up_to(node.degree))
    return node


class Span(NamedTuple):
    """The columns of ``[X y]``, and the basis that says about which origins they are formed."""

    columns: Sequence[Column]
    basis: Basis

    def powers(self) -> Iterator[_Powers]:
        """For each column, its atoms, each with its origin and its power."""
        basis, nodes = self.basis, [identity(atom.node) for atom in self.basis.sources.atoms]
        built = {each.position: each for each in basis.layout.built}
        origins = basis.origins[:, 0].tolist()
        for i, column in enumerate(self.columns):
            yield [
                ((nodes[atom], basis.origin(built[i], atom) if i in built else origins[i]), k)
                for atom, k in column.powers
            ]


class Converter:
    """Finds the combinations of an ``old`` span's columns that make up other columns."""

    def __init__(self, old: Span) -> None:
        self._old = old
        self._numbers: dict[_Moved, int] = {}
        columns = []
        for column, powers in zip(old.columns, old.powers(), strict=True):
            numbered = [(self._numbers.setdefault(x, len(self._numbers)), k) for x, k in powers]
            columns.append(Column("", tuple(sorted(numbered)), column.codes))
        self._hierarchy = Hierarchy(columns, old.basis.sources.categories)
        # An origin of zero is that of a column that could not be moved.
        self._origins = dict(sorted(self._numbers, key=lambda moved: moved[1] != 0))

    def basis_for(self, sources: Sources, layout: Layout) -> Basis:
        """A basis with the old span's origins, so that its columns need the least change."""
        old, nodes = self._old.basis, [identity(atom.node) for atom in sources.atoms]
        plain = {
            old.sources.scope.variables[row].name: old.origins.item(column)
            for run in old.layout.runs
            for column, row in zip(*(range(each.start, each.stop) for each in run), strict=True)
        }
        origins = np.zeros(layout.width)
        for columns, stored in layout.runs:
            names = [variable.name for variable in sources.scope.variables[stored]]
            origins[columns] = [plain.get(n, self._origins.get(Name(0, n), 0.0)) for n in names]
        atom_origins = {atom: self._origins.get(nodes[atom], 0.0) for atom in layout.moved}
        return Basis(sources, layout, layout.placed(origins), atom_origins)

    def constant(self) -> Pair:
        """The weights that give a column of ones, as a row."""
        return self._matrix([self._combination([], [])])

    def matrix(self, new: Span) -> Pair:
        """A row of weights for each new column. It raises `NotSpannedError` if one has none."""
        recoders = [self._recoder(category) for category in new.basis.sources.categories]
        return self._matrix(
            [
                self._combination(powers, [recoders[c.category](c) for c in column.codes])
                for column, powers in zip(new.columns, new.powers(), strict=True)
            ]
        )

    def _matrix(self, combinations: list[dict[int, Pair]]) -> Pair:
        high, low = np.zeros((2, len(combinations), len(self._old.columns)))
        for row, combination in enumerate(combinations):
            for column, weight in combination.items():
                high[row, column], low[row, column] = weight
        return Pair(high, low)

    def _recoder(self, category: Category) -> Callable[[Code], list[tuple[Code, float]]]:
        olds = self._old.basis.sources.categories
        named = [i for i, old in enumerate(olds) if old.name == category.name]
        position = max(named, key=lambda i: _coding(olds[i]) == _coding(category))
        if _coding(olds[position]) == _coding(category):
            return lambda code: [(code._replace(category=position), 1.0)]
        levels = enumerate(olds[position].levels)
        indicators = {level: Code(position, number, True) for number, level in levels}
        return functools.partial(_recoded, category, indicators)

    def _combination(
        self, powers: _Powers, codes: list[list[tuple[Code, float]]]
    ) -> dict[int, Pair]:
        """As the column stands if the old span has it so, and else expanded about its origins."""
        own = {node: origin for (node, origin), _ in powers}
        for origins in (own, self._origins):
            if not all((node, origins.get(node)) in self._numbers for node in own):
                continue
            ladders = [
                _binomial(self._numbers[node, origins[node]], exact_sum(origins[node], -origin), k)
                for (node, origin), k in powers
            ]
            if (found := self._sum(ladders, codes)) is not None:
                return found
        raise NotSpannedError("The model has a column that the condensed rows do not determine.")

    def _sum(
        self, ladders: list[list[tuple[int, int, Pair]]], codes: list[list[tuple[Code, float]]]
    ) -> dict[int, Pair] | None:
        total: dict[int, Pair] = {}
        for rungs, cell in itertools.product(
            itertools.product(*ladders), itertools.product(*codes)
        ):
            powers = tuple(sorted((number, power) for number, power, _ in rungs if power))
            both = frozenset(code for code, _ in cell)
            indicated = [code.category for code in both if code.is_indicator]
            if len(set(indicated)) < len(indicated):  # no row has two levels of one factor
                continue
            combination = self._hierarchy.express(powers, both)
            if combination is None:
                return None
            factors = [*(weight for _, _, weight in rungs), *(Pair(value) for _, value in cell)]
            weight = functools.reduce(multiply, factors, Pair(1.0))
            for column, share in combination.items():
                total[column] = add(total.get(column, Pair(0.0)), multiply(weight, Pair(share)))
        return total


def _coding(category: Category) -> tuple[object, ...]:
    return category.levels, category.contrast, category.reference


def _recoded(category: Category, old: dict[Any, Code], code: Code) -> list[tuple[Code, float]]:
    """A code as a sum of the ``old`` indicators of its levels. A level without one had no rows."""
    values = [(category.levels[code.number], 1.0)]
    if not code.is_indicator:
        by_level = category.column(code, np.arange(len(category.levels))).tolist()
        values = list(zip(category.levels, by_level, strict=True))
    return [(old[level], value) for level, value in values if value and level in old]


def _binomial(number: int, move: Pair, degree: int) -> list[tuple[int, int, Pair]]:
    """``(atom + move) ** degree``: the atom's number, each power of it, and that one's weight."""
    summands, power = [], Pair(1.0)
    for taken in range(degree + 1 if move.high else 1):
        count = math.comb(degree, taken)
        weight = multiply(power, Pair(float(count), float(count - int(float(count)))))
        summands.append((number, degree - taken, weight))
        power = multiply(power, move)
    return summands

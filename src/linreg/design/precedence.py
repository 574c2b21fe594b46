"""Which column of a dependency goes without a coefficient.

The solver drops the last one. If that is one level among many, the terms that the levels
determine get coefficients which depend on how the levels are labelled. So such a term gives way
instead, wherever it is written. Within a term, so does the level that ``ref=`` names.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.formula.syntax import Call, label
from linreg.terms.categorical import Code

# Dependencies are known to far better than this, and real differences are far larger.
NEGLIGIBLE = 1e-9


class Dependency(NamedTuple):
    """An exact linear relation among a design's columns."""

    column: int
    """The one that has no coefficient."""
    weights: Floats
    """The combination of the design's columns that is zero, with weight 1 on that one."""


def eliminate(vectors: Floats, i: int, column: int) -> None:
    """Give row ``i`` weight 1 on a column, and use it to clear that from the others, in place."""
    vectors[i] /= vectors[i, column]
    others = np.flatnonzero(vectors[:, column])
    cells = np.ix_(others[others != i], np.flatnonzero(vectors[i]))
    taken = vectors[cells[0], column] * vectors[i, cells[1]]
    left = vectors[cells] - taken
    vectors[cells] = left * (np.abs(left) > NEGLIGIBLE * np.abs(taken))


class Precedence:
    """Orders a design's terms, given the columns that the solver dropped and their null vectors."""

    def __init__(self, design: Design, dropped: tuple[int, ...], null: Floats) -> None:
        self._design, self._dropped, self._null = design, dropped, null
        self._owners = np.full(len(design.columns), -1)
        for position, term in enumerate(design.terms):
            self._owners[term.columns] = position
        self._parts = [frozenset(term.parts) for term in design.terms]
        self._in_model = set(self._parts)
        is_dropped, is_zero = np.zeros((2, len(design.columns)), dtype=bool)
        is_dropped[list(dropped)], is_zero[list(dropped)] = True, np.count_nonzero(null, 0) == 1
        self._sizes = [self._size(term, is_dropped, is_zero) for term in design.terms]

    def dependencies(self) -> list[Dependency]:
        """One for each dropped column, in the same order, by Gauss-Jordan elimination."""
        vectors, columns = self._null.T.copy(), []
        for i, last in enumerate(self._dropped):
            columns.append(column := self._as_asked(vectors[i], self._giving_way(vectors[i], last)))
            eliminate(vectors, i, column)
        return list(map(Dependency, columns, vectors))

    def within_factors(self, found: list[Dependency]) -> dict[int, list[Term]]:
        """The columns that lie within a larger factor, each with the terms that determine it."""
        within = {each.column: terms for each in found if (terms := self._determining(each))}
        for term in self._design.terms:
            left = [column for column in term.columns if column not in within]
            if len(left) == 1 and self._has_every_level(term):
                # Of sex in 0 + sex + id, what is left would be the mean of the first id.
                within[left[0]] = within[term.columns[left[0] == term.columns[0]]]
        return within

    def _determining(self, dependency: Dependency) -> list[Term]:
        """The other terms of a dependency, if one of them is a larger factor; else none."""
        own = self._owners[dependency.column]
        others = [each for each in self._terms_in(dependency.weights) if each != own]
        unrelated = (each for each in others if not self._parts[each] < self._parts[own])
        if not any(self._sizes[each] > self._sizes[own] for each in unrelated):
            return []
        highest = (i for i in others if not any(self._parts[i] < self._parts[j] for j in others))
        return [self._design.terms[each] for each in highest]

    def _giving_way(self, weights: Floats, last: int) -> int:
        """The last column of the smallest term in a dependency that no other one there needs."""
        terms, size = self._terms_in(weights), self._sizes[self._owners[last]]
        smaller = [each for each in reversed(terms) if self._sizes[each] < size]
        for term in sorted(smaller, key=self._sizes.__getitem__):
            if not any(self._is_margin(term, other) for other in terms):
                return int(np.flatnonzero((weights != 0) & (self._owners == term))[-1])
        return last

    def _as_asked(self, weights: Floats, column: int) -> int:
        """The column, unless its term has one for every level and ``ref=`` names another."""
        if (owner := self._owners[column]) < 0:
            return column
        term, design = self._design.terms[owner], self._design
        calls = (part for part in term.categorical if isinstance(part, Call))
        named = {label(call.arguments[0]) for call in calls if "ref" in dict(call.keywords)}
        references = {
            Code(i, category.reference, True)
            for i, category in enumerate(design.sources.categories)
            if category.name in named
        }
        own = np.flatnonzero((weights != 0) & (self._owners == owner)).tolist() if named else []
        return max((i for i in own if design.columns[i].codes & references), default=column)

    def _terms_in(self, weights: Floats) -> list[int]:
        owners: Integers = np.unique(self._owners[weights != 0])
        return [each for each in owners.tolist() if each >= 0]

    def _is_margin(self, term: int, higher: int) -> bool:
        """As ``a`` is of ``a:b`` in ``a * b``, but not in ``a / b``, where ``a:b`` is a factor."""
        if not self._parts[term] < self._parts[higher]:
            return False
        terms, rest = self._design.terms, self._parts[higher] - self._parts[term]
        is_nesting = terms[term].categorical and rest <= terms[higher].categorical
        return not is_nesting or rest in self._in_model

    def _size(self, term: Term, is_dropped: Mask, is_zero: Mask) -> float:
        """The number of contrasts among the cells that have rows; 0 for a numeric term."""
        if not term.categorical:
            return 0
        if len(term.parts) > 1 and is_dropped[term.columns].all():
            return 0.5  # dropping a whole interaction singles out no level
        cells = {self._design.columns[i].codes for i in term.columns if not is_zero[i]}
        return len(cells) - self._has_every_level(term)

    def _has_every_level(self, term: Term) -> bool:
        cells = {self._design.columns[i].codes for i in term.columns}
        codes = self._design.columns[term.columns.start].codes
        categories = (self._design.sources.categories[code.category] for code in codes)
        return len(cells) == math.prod(len(each.levels) for each in categories) > 1

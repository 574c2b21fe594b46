"""The columns that a stream sums, before it knows the means and levels of the final ones.

They are every product of lower order that a term holds, with an indicator for each level but the
first to appear. Any centring and any coding of the levels is a combination of them.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.data.rows import Rows, no_rows
from linreg.data.variables import Variable
from linreg.design.basis import Basis, Sources
from linreg.design.columns import Column, Powers
from linreg.design.conversion import Span
from linreg.design.design import Design
from linreg.design.large_factors import has_every_level, large_factors, within_design
from linreg.design.layout import lay_out
from linreg.design.learning import Learner
from linreg.formula.algebra import MOST_COLUMNS, too_many_columns
from linreg.formula.calls import bind, builtin_name
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Name, Node
from linreg.terms.categorical import Category, Code
from linreg.terms.expressions import Frame, Scope

Levels = Mapping[str, tuple[Any, ...]]
"""The levels of each category, by its name, in order of appearance."""
# Beside an absorbed factor, other large ones are written out. So it must be this many times larger.
_DOMINANT = 8


class _Unnamed(Learner):
    """Contrasts wait for the levels, so two codings of a factor would give columns one name."""

    def categorical(self, *arguments: Any, **options: Any) -> Any:
        part = super().categorical(*arguments, **options)
        return part._replace(category=replace(part.category, name=str(part.position)))


def _provisional_design(model: Model, learned: Scope, variables: tuple[Variable, ...]) -> Design:
    """The design with the levels so far, and two at least, since one would make no column."""
    padded = tuple(
        each._replace(levels=(*each.levels, object())) if len(each.levels) == 1 else each
        for each in variables
    )
    computed: dict[Node, tuple[float, ...]] = dict.fromkeys(
        _computed_factors(model, learned), (0.0, 1.0)
    )
    return _Unnamed(model, no_rows(padded), replace(learned, levels=computed)).design()


def _dominant_factor(design: Design, length: int) -> str | None:
    factors = large_factors(design, length)
    for term in factors:
        others = sum(len(each.columns) for each in factors if each is not term)
        spans_constant = design.model.intercept or has_every_level(design, term)
        if spans_constant and len(term.columns) >= _DOMINANT * others:
            return term.label
    return None


class SummedColumns:
    """A model's atoms, categories and products, none of which depend on its levels.

    One factor that is written as a term may be absorbed instead. ``absorb`` is its label, or True
    for any that the ``first`` rows show to be large.
    """

    def __init__(self, model: Model, learned: Scope, first: Rows, absorb: str | bool) -> None:
        design = _provisional_design(model, learned, first.variables)
        self.large = _dominant_factor(design, first.length) if absorb is True else absorb or None
        large = [term for term in design.terms if term.label == self.large]
        self.design = design = within_design(design, large) if large else design
        self.atoms = design.sources.atoms
        self.categories = list({each.name: each for each in design.sources.categories}.values())
        numbers = {category.name: i for i, category in enumerate(self.categories)}
        products: dict[tuple[Powers, tuple[int, ...]], None] = {((), ()): None}
        for column in design.columns:
            used = sorted(
                {numbers[design.sources.categories[c.category].name] for c in column.codes}
            )
            _check_width(math.prod(k + 1 for _, k in column.powers) << len(used))
            products.update(dict.fromkeys(_divisors(column.powers, used)))
            _check_width(len(products))
        self._products = sorted(
            products, key=lambda each: (len(each[1]), sum(dict(each[0]).values()))
        )

    def label(self, column: Column) -> str:
        """A column's powers of atoms, such as ``x^2:z``, for a message."""
        parts = (self.atoms[atom].label + f"^{k}" * (k > 1) for atom, k in column.powers)
        return ":".join(parts)

    def levels_in(self, scope: Scope, rows: Rows) -> Levels:
        """The levels of each category that are known with these rows."""
        return {
            each.name: rows.variables[each.source].levels
            if isinstance(each.source, int)
            else Frame(scope, rows).levels(each.source)
            for each in self.categories
        }

    def span(
        self, variables: tuple[Variable, ...], levels: Levels, origins: Mapping[Node, float]
    ) -> Span:
        """The columns for these levels, with each atom less its origin, and last the response."""
        categories = []
        for each in self.categories:
            # An expression's level is looked up by its value, which takes them sorted.
            own = levels[each.name] if isinstance(each.source, int) else sorted(levels[each.name])
            categories.append(Category(each.name, each.source, tuple(own)))
        counts = [len(each.levels) for each in categories]
        _check_width(sum(math.prod(counts[i] - 1 for i in used) for _, used in self._products))
        columns = [
            Column("", powers, frozenset(cell))
            for powers, used in self._products
            for cell in itertools.product(
                *([Code(i, number, True) for number in range(1, counts[i])] for i in used)
            )
        ]
        columns.append(self.design.response)
        layout = lay_out(columns, self.atoms, categories, {}, None)
        moved = [each._replace(moved=frozenset(dict(each.column.powers))) for each in layout.built]
        by_atom = {i: origins[atom.node] for i, atom in enumerate(self.atoms)}
        by_column = np.zeros((len(columns), 1))
        for run, _ in layout.runs:
            by_column[run, 0] = [by_atom[column.powers[0][0]] for column in columns[run]]
        scope = replace(self.design.sources.scope, variables=variables)
        sources = Sources(scope, self.atoms, categories, {})
        return Span(columns, Basis(sources, layout._replace(built=moved), by_column, by_atom))


def _computed_factors(model: Model, scope: Scope) -> list[Node]:
    calls = (part for part in model.expressions(response=False) if isinstance(part, Call))
    factors = (call for call in calls if builtin_name(call, scope.functions) == "C")
    values = (bind(model.text, call, scope.functions)[0][0] for call in factors)
    return [value for value in values if not isinstance(value, Name)]


def _divisors(powers: Powers, used: list[int]) -> list[tuple[Powers, tuple[int, ...]]]:
    ladders = itertools.product(*([(atom, k) for k in range(power + 1)] for atom, power in powers))
    subsets = [each for k in range(len(used) + 1) for each in itertools.combinations(used, k)]
    return [
        (tuple(pair for pair in rungs if pair[1]), subset)
        for rungs in ladders
        for subset in subsets
    ]


def _check_width(count: int) -> None:
    if count > MOST_COLUMNS:
        raise too_many_columns(
            f"at least {count:,}",
            "In a stream, that counts every level so far, and the lower orders of each product. "
            "Is one of its columns an identifier?",
        )

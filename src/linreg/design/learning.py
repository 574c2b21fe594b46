"""Turn a model's terms into columns, learning from the rows what each needs."""

import functools
import itertools
import math
import weakref
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from linreg.data.rows import Rows, no_rows
from linreg.data.variables import Request, Variable
from linreg.design.basis import Sources
from linreg.design.columns import Atom, Column, Term
from linreg.design.design import Design
from linreg.errors import DataError, FormulaError
from linreg.formula.algebra import MOST_COLUMNS, too_many_columns
from linreg.formula.calls import ELEMENTARY, EXTREMES, bind, builtin_name, truth_value, whole_number
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Chain, Name, Node, Number, is_condition, label, render, walk
from linreg.terms.categorical import Category
from linreg.terms.expressions import Frame, Functions, Member, Scope
from linreg.terms.piecewise import read_knot
from linreg.terms.polynomial import (
    HIGHEST_DEGREE,
    OrthogonalPolynomials,
    exponents,
    monomial,
    varies,
)
from linreg.terms.splines import learn_splines, plan_splines

INTERCEPT = "Intercept"
_MOST_CACHED_LEVELS = 64
_PLAIN_LEVELS = {str, int, float, bool}


class _Categorical(NamedTuple):
    position: int
    category: Category


def learn_design(model: Model, rows: Rows, functions: Functions) -> tuple[Design, Rows]:
    """The design, and the rows with the results of the caller's functions added."""
    if not functions and _learns_only_levels(model):
        if rows.are_all_numbers:
            return _design_of_numbers(model, rows.variables), rows
        if (spelling := _spelling(rows.variables)) is not None:
            return _design_with_labels(model, rows.variables, spelling), rows
    learner = Learner(model, rows, Scope({}, (), functions))
    return learner.design(), learner.rows


def recall_design(model: Model, variables: tuple[Variable, ...], learned: Scope) -> Design:
    """The design without any rows, from a scope that has already learned all that it needs."""
    return Learner(model, no_rows(variables), learned).design()


@functools.lru_cache(maxsize=64)
def _learns_only_levels(model: Model) -> bool:
    """Whether the design follows from the columns' kinds and levels, whatever their values."""

    def learns(node: Node) -> bool:
        if not isinstance(node, Call):
            return False
        if (function := builtin_name(node, ())) == "C":
            value = bind(model.text, node, ())[0][0]
            return not isinstance(value, Name) or truth_value(value) is not None
        return function not in ("I", *ELEMENTARY, *EXTREMES)

    return not any(learns(node) for root in model.expressions(response=True) for node in walk(root))


def _spelling(variables: tuple[Variable, ...]) -> str | None:
    """What tells the levels 1, 1.0 and True apart; None unless they are few, and text does."""
    if sum(len(variable.levels) for variable in variables) > _MOST_CACHED_LEVELS:
        return None
    levels = [level for variable in variables for level in variable.levels]
    return repr(levels) if {*map(type, levels)} <= _PLAIN_LEVELS else None


@functools.lru_cache(maxsize=32)
def _design_of_numbers(model: Model, variables: tuple[Variable, ...]) -> Design:
    return recall_design(model, variables, Scope({}, (), {}))


class _UntilCollected:
    """Refers to itself, and so lasts just until the next garbage collection."""

    def __init__(self, design: Design) -> None:
        self.design, self.itself = design, self


_RECENT = weakref.WeakValueDictionary[object, _UntilCollected]()


def _design_with_labels(model: Model, variables: tuple[Variable, ...], spelling: str) -> Design:
    """Cached for a run of fits, but weakly: labels are data, and must not outlast their fit."""
    if (recent := _RECENT.get(key := (model, variables, spelling))) is None:
        recent = _RECENT[key] = _UntilCollected(recall_design(model, variables, Scope({}, (), {})))
    return recent.design


class Learner:
    """Learns from the rows whatever the scope that it is given has not ``learned``."""

    def __init__(self, model: Model, rows: Rows, learned: Scope) -> None:
        self.model, self.rows = model, rows
        self.scope = learned.for_columns(model.requests, rows.variables)
        self.atoms: list[Atom] = []
        self.atom_positions: dict[Node, int] = {}
        self.categories: list[Category] = []

    def design(self) -> Design:
        """The model's design. Afterwards ``rows`` has the results of the caller's functions."""
        model = self.model
        parts = {part: self.part(part) for part in dict.fromkeys(itertools.chain(*model.terms))}
        factors = {part for part, found in parts.items() if isinstance(found, _Categorical)}
        columns = [Column(INTERCEPT)] if model.intercept and not model.absorbed else []
        terms = []
        for term, full in zip(model.terms, _fully_coded(model, factors), strict=True):
            choices = [_choices(parts[part], full=part in full) for part in term]
            name = ":".join(map(label, term))
            count = math.prod(map(len, choices))
            if len(columns) + count > MOST_COLUMNS:
                hint = " Is one of its columns an identifier? To absorb it, write y ~ x | id."
                hint *= bool(factors.intersection(term))
                cause = f"The term {name[:80]} makes {count:,} of them.{hint}"
                raise too_many_columns(f"at least {len(columns) + count:,}", cause)
            span = range(len(columns), len(columns) + count)
            terms.append(Term(name, term, frozenset(factors.intersection(term)), span))
            # As in R, the first part varies fastest.
            columns += [_product(cell[::-1]) for cell in itertools.product(*choices[::-1])]
        _refuse_repeated_names(columns)
        response = self.response()
        sources = Sources(self.scope, tuple(self.atoms), tuple(self.categories), {})
        return Design(model, sources, tuple(columns), response, tuple(terms))

    def response(self) -> Column:
        response, offsets = self.model.response or Number(0, 0.0, "0"), self.model.offsets
        variable = self.scope.variable(response)
        if variable and variable.holds_dates:
            raise DataError(
                f"The response {variable.name!r} holds dates. Subtract a date to get durations."
            )
        node = Chain(0, ("-",) * len(offsets), (response, *offsets)) if offsets else response
        self.rows = self.scope.learn(node, self.rows)
        self.atoms.append(self.new_atom(node)._replace(can_center=False))
        return Column(label(response), ((len(self.atoms) - 1, 1),))

    def part(self, node: Node) -> list[Column] | _Categorical:
        own = self.scope.functions
        function = builtin_name(node, own)
        if knot := read_knot(self.model.text, self.scope, node):
            self.rows = self.scope.learn(knot.argument, self.rows)
            Frame(self.scope, self.rows, slice(1)).column(knot.argument)  # a misuse fails at once
            return [self.column(label(node), *knot.atom())]
        if function in ("C", "poly", "bs", "ns"):
            assert isinstance(node, Call)
            values, options = bind(self.model.text, node, own)
            for value in values:
                self.rows = self.scope.learn(value, self.rows)
            if function == "C":
                return self.categorical(values[0], True, **options)
            if function == "poly":
                return self.polynomial(node, values, **options)
            return self.splines(node, values[0])
        variable = self.scope.variable(node)
        if variable and variable.is_factor:
            return self.categorical(node, False)
        if not variable:
            self.rows = self.scope.learn(node, self.rows)
        is_reserved = label(node) == INTERCEPT and self.model.intercept
        return [self.column(f"`{INTERCEPT}`" if is_reserved else label(node), node)]

    def column(self, name: str, node: Node, power: int = 1) -> Column:
        scale, powers = monomial(node, self.scope.functions)
        for part, k in powers.items():
            if k > 1 and (variable := self.scope.variable(part)) and variable.is_factor:
                raise DataError(
                    f"Column {variable.name!r} holds labels, such as {variable.levels[0]!r}, which "
                    "have no powers. Keep it out of quadratic() and I(), and add it as a term of "
                    f"its own: + {render(part)}."
                )
        pairs = sorted((self.atom(part), k * power) for part, k in powers.items())
        return Column(name, tuple(pairs), scale=math.prod([scale] * power))

    def atom(self, node: Node) -> int:
        if node not in self.atom_positions:
            self.atom_positions[node] = len(self.atoms)
            self.atoms.append(self.new_atom(node))
        return self.atom_positions[node]

    def new_atom(self, node: Node) -> Atom:
        if isinstance(node, Member):
            return Atom(label(node.argument), node, None, False)
        variable = self.scope.variable(node)
        if variable and not variable.is_factor:
            return Atom(variable.name, node, self.scope.positions[Request(variable.name)], True)
        Frame(self.scope, self.rows, slice(1)).column(node)  # so that a misuse fails at once
        is_amount = varies(node, self.scope.functions) and not is_condition(node)
        return Atom(label(node), node, None, is_amount)

    def categorical(
        self, node: Node, declared: bool, ref: object = None, contrast: object = "treatment"
    ) -> _Categorical:
        source: int | Node = node
        if isinstance(node, Name) and (node.name, declared) in self.scope.positions:
            source = self.scope.positions[Request(node.name, declared)]
            levels = self.rows.variables[source].levels
        else:
            if node not in self.scope.levels:
                self.scope.levels[node] = Frame(self.scope, self.rows).levels(node)
            levels = self.scope.levels[node]
        name = label(node) if isinstance(node, Name | Call) else f"C({label(node)})"
        if self.scope.awaits_levels:
            self.categories.append(Category(name, source, levels))
        else:
            self.categories.append(Category.learn(name, source, levels, ref, contrast))
        return _Categorical(len(self.categories) - 1, self.categories[-1])

    def polynomial(
        self, call: Call, values: tuple[Node, ...], degree: object, raw: bool
    ) -> list[Column]:
        highest = whole_number(self.model.text, call, "degree", degree, HIGHEST_DEGREE)
        products = exponents(len(values), highest)
        ladders = [self.ladder(value, highest, raw) for value in values]
        columns, name = [], label(call)
        for powers in products:
            product = _product(tuple(ladders[i][k - 1] for i, k in powers.items()))
            suffix = ".".join(str(powers.get(i, 0)) for i in range(len(values)))
            columns.append(product._replace(name=f"{name}[{suffix}]"))
        return columns

    def ladder(self, value: Node, degree: int, raw: bool) -> list[Column]:
        """The polynomials in one variable, from degree 1 up, as yet without names."""
        if raw:
            return [self.column("", value, k + 1) for k in range(degree)]
        known = self.scope.polynomials
        if (value, degree) not in known:
            x, name = Frame(self.scope, self.rows).column(value), label(value)
            known[value, degree] = OrthogonalPolynomials.learn(
                name, x, degree, self.rows.frequency, self.rows.label
            )
        family = known[value, degree]
        return [self.column("", Member(value.at, value, family, k)) for k in range(degree)]

    def splines(self, call: Call, value: Node) -> list[Column]:
        if call not in self.scope.splines:
            x = Frame(self.scope, self.rows).column(value)
            plan = plan_splines(self.model.text, self.scope, call)
            self.scope.splines[call] = learn_splines(plan, x, self.rows.frequency)
        family, name = self.scope.splines[call], label(call)
        members = (Member(call.at, value, family, k) for k in range(family.width))
        return [self.column(f"{name}[{each.position + 1}]", each) for each in members]


def _fully_coded(model: Model, factors: Collection[Node]) -> list[set[Node]]:
    """The categorical parts of each term that get an indicator for every level, by R's rule.

    A part gets contrasts if the rest of its term is empty or lies within an earlier term.
    Without an intercept, the first categorical part of all is fully coded.
    """
    full: list[set[Node]] = []
    earlier: dict[Node, int] = {}  # the terms that hold each part, as bits
    needs_constant = not (model.intercept or model.absorbed)
    for position, term in enumerate(model.terms):
        full.append(set())
        for part in term:
            if part in factors:
                holders = (earlier.get(other, 0) for other in term if other != part)
                if needs_constant or not functools.reduce(int.__and__, holders, -1):
                    full[-1].add(part)
                needs_constant = False
        for part in term if factors else ():
            earlier[part] = earlier.get(part, 0) | 1 << position
    return full


def _choices(part: list[Column] | _Categorical, *, full: bool) -> list[Column]:
    if not isinstance(part, _Categorical):
        return part
    codes = part.category.codes(part.position, full=full)
    return [Column(part.category.label(code), codes=frozenset([code])) for code in codes]


def _product(columns: tuple[Column, ...]) -> Column:
    if len(columns) == 1:
        return columns[0]
    powers: Counter[int] = Counter()
    for column in columns:
        powers.update(dict(column.powers))
    return Column(
        ":".join(column.name for column in columns),
        tuple(sorted(powers.items())),
        frozenset().union(*(column.codes for column in columns)),
        math.prod(column.scale for column in columns),
    )


def _refuse_repeated_names(columns: list[Column]) -> None:
    for name, count in Counter(column.name for column in columns).most_common(1):
        if count > 1:
            raise FormulaError(
                f"Two coefficients would be named {name!r}. Rename a column or a level, or do not "
                "enter the same predictor twice."
            )

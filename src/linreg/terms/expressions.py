"""The values of an expression on some rows, and what it learns from the fitted ones."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.data.variables import Request, Variable
from linreg.data.written import find_level, float_levels
from linreg.errors import DataError, FormulaError, listing
from linreg.formula.calls import ELEMENTARY, EXTREMES, LEARNING, builtin_name, truth_value
from linreg.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    children,
    constant_of,
    render,
    walk,
)
from linreg.stats.moments import mean_and_sd
from linreg.terms.comparisons import fewest_bits, remainder, sides, written_frame
from linreg.terms.own_functions import call_own, is_row_by_row

Functions = Mapping[str, Callable[..., Any]]

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
_ARITHMETIC = "+-*/^"


class Family(Protocol):
    """Columns made from one variable, each a polynomial in it, or one between any two knots."""

    @property
    def kind(self) -> str:
        """``"polynomial"``, ``"spline"``, or ``"knot"`` for a hinge or a jump."""

    @property
    def width(self) -> int:
        """The number of columns."""

    def degree_of(self, position: int) -> int:
        """The highest degree among a column's pieces."""

    def evaluate(self, x: Floats) -> Floats:
        """The columns at x, (width, n)."""


@dataclass(frozen=True)
class Member(Node):
    """One column of a family."""

    argument: Node
    family: Family
    position: int
    knot: Number | None = None
    """Where a hinge or a jump begins."""

    @property
    def degree(self) -> int:
        return self.family.degree_of(self.position)

    @property
    def is_piecewise(self) -> bool:
        return self.family.kind != "polynomial"


@dataclass
class Scope:
    """All that expressions need besides rows. Filled while a design is learned, then fixed."""

    positions: Mapping[Request, int]
    variables: tuple[Variable, ...]
    functions: Functions
    moments: dict[Node, tuple[float, float]] = field(default_factory=dict)
    """The mean and standard deviation behind each mean(), sd(), center() and scale()."""
    own_calls: dict[Call, bool] = field(default_factory=dict)
    """Calls of the caller's functions, inner ones first, and whether each works row by row."""
    polynomials: dict[tuple[Node, int], Family] = field(default_factory=dict)
    """The orthogonal polynomials in an expression, up to a degree."""
    splines: dict[Call, Family] = field(default_factory=dict)
    levels: dict[Node, tuple[float, ...]] = field(default_factory=dict)
    """The values that each expression in ``C()`` takes."""
    awaits_levels: bool = False
    """Whether rows still to come may bring more levels, as in a stream."""

    def for_columns(
        self, requests: tuple[Request, ...], variables: tuple[Variable, ...]
    ) -> "Scope":
        """A scope that starts out knowing all that this one has learned."""
        return Scope(
            {request: position for position, request in enumerate(requests)},
            variables,
            self.functions,
            dict(self.moments),
            dict(self.own_calls),
            dict(self.polynomials),
            dict(self.splines),
            dict(self.levels),
            self.awaits_levels,
        )

    def variable(self, node: Node) -> Variable | None:
        """The column that a node names, if it is just a name."""
        if isinstance(node, Name) and truth_value(node) is None:
            return self.variables[self.positions[Request(node.name)]]
        return None

    def learn(self, root: Node, rows: Rows) -> Rows:
        """Take an expression's statistics, and call the caller's functions in it, once."""
        for node in reversed(list(walk(root))):
            if not isinstance(node, Call) or node in self.moments:
                continue
            if node.function in self.functions:
                if node in self.own_calls and render(node) in rows.computed:
                    continue
                values = call_own(Frame(self, rows), node)
                if self.own_calls.setdefault(node, True) and rows.length:
                    self.own_calls[node] = is_row_by_row(Frame(self, rows), node, values)
                rows = rows.with_computed(render(node), values)
            elif builtin_name(node, ()) in LEARNING:
                values = Frame(self, rows).column(node.arguments[0])
                self.moments[node] = mean_and_sd(values, rows.frequency)
        return rows

    def prepare(self, rows: Rows, roots: tuple[Node, ...]) -> Rows:
        """Call, on new rows, those of the caller's functions that the expressions need."""
        needed = {node for root in roots for node in walk(root)}
        for call, row_by_row in self.own_calls.items():
            if call not in needed:
                continue
            if not row_by_row:
                raise FormulaError(
                    f"{render(call)} gives a row a value that depends on the other rows, so new "
                    "data would be put on another scale. Compute it as a column before fitting."
                )
            rows = rows.with_computed(render(call), call_own(Frame(self, rows), call))
        return rows


def _logarithm(x: Floats, base: Floats) -> Floats:
    """Whole powers of the bases 2 and 10 are exact, as comparisons and levels need them to be."""
    return np.where(base == 10, np.log10(x), np.log2(x) / np.log2(np.where(base, base, np.nan)))


class Frame:
    """Evaluates expressions on a selection of rows. A value that is not finite is an error."""

    def __init__(self, scope: Scope, rows: Rows, selection: slice = slice(None)) -> None:
        self.scope, self.rows, self.selection = scope, rows, selection
        self.length = len(range(rows.length)[selection])
        self._families: dict[int, Floats] = {}

    def part(self, selection: slice) -> "Frame":
        """A frame for another selection from the same rows."""
        return Frame(self.scope, self.rows, selection)

    def stored(self, position: int) -> Floats:
        """The stored values of the variable at a position, (n,)."""
        return self.rows.values[position, self.selection]

    def column(self, node: Node) -> Floats:
        """The expression's value on each row. It may be a view of the rows: do not write to it."""
        with np.errstate(all="ignore"):
            values = self.evaluate(node)
        return np.asarray(values) if np.ndim(values) else np.full(self.length, values)

    def magnitude(self, node: Node) -> Floats:
        """The size of the numbers whose rounding the value carries: a - b has that of a + b."""
        function = builtin_name(node, self.scope.functions)
        if isinstance(node, Call) and function in ("I", "center", "scale"):
            sd = self.scope.moments[node][1] if function == "scale" else 1.0
            return self.magnitude(node.arguments[0]) / sd
        if isinstance(node, Chain) and node.operators[0] in "+-*/":
            total = self.magnitude(node.operands[0])
            for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
                size = np.abs(self.column(operand)) if symbol == "/" else self.magnitude(operand)
                total = _OPERATORS["+" if symbol == "-" else symbol](total, size)
            return total
        return np.abs(self.column(node))

    def as_levels(self, node: Node) -> Floats:
        """`column` for ``C()``: the same values from a float32 0.2 as from a float64 one."""
        values = self.column(node)
        if fewest_bits(self, node) == 64 or (values == np.rint(values)).all():
            return values
        return written_frame(self, np.arange(self.length)).column(node)

    def levels(self, node: Node) -> tuple[float, ...]:
        """The values that an expression in ``C()`` takes, in order."""
        return tuple(float_levels(render(node), np.unique(self.as_levels(node))))

    def evaluate(self, node: Node) -> Any:
        """An expression's values, (n,), or one number if it is constant."""
        if isinstance(node, Name):
            return self._name(node)
        if isinstance(node, Number):
            return self.finite(node, node.value, ())
        if isinstance(node, Chain):
            return self._chain(node)
        if isinstance(node, Call):
            return self._call(node)
        if isinstance(node, Prefix):
            value = self.evaluate(node.operand)
            if node.operator == "!":
                return np.equal(value, 0) * 1.0
            return -value if node.operator == "-" else value
        if isinstance(node, Member):
            key = id(node.family)
            if key not in self._families:
                argument, knot = node.argument, node.knot
                x = sides(self, argument, knot)[0] if knot else self.column(argument)
                self._families[key] = node.family.evaluate(x)
            return self._families[key][node.position]
        raise FormulaError(f"The text {render(node)} can only be compared with a column of labels.")

    def _name(self, node: Name) -> Floats | float:
        variable = self.scope.variable(node)
        if variable is None:
            return float(bool(truth_value(node)))
        if variable.is_factor:
            raise DataError(
                f"Column {node.name!r} holds labels, such as {variable.levels[0]!r}, where the "
                f"model needs numbers. Convert it, or compare it: I({render(node)} == "
                f"{variable.levels[0]!r})."
            )
        return self.stored(self.scope.positions[Request(node.name)])

    def _chain(self, node: Chain) -> Any:
        if node.operators[0] not in f"{_ARITHMETIC}&|":
            return self._comparison(node)
        value = self.evaluate(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            value = _OPERATORS[symbol](value, self.evaluate(operand))
        if symbol in "+-" and self.rows.computed:
            for sign, operand in zip(("+", *node.operators), node.operands, strict=True):
                if (lost := remainder(self, operand)) is not None:
                    value = _OPERATORS[sign](value, np.nan_to_num(lost))
        return self.finite(node, value, node.operands) if symbol in _ARITHMETIC else value * 1.0

    def _comparison(self, node: Chain) -> Any:
        if len(node.operators) > 1:
            raise FormulaError(f"In {render(node)}, join two comparisons with &.")
        compare = _OPERATORS[node.operators[0]]
        for column, level in (node.operands, node.operands[::-1]):
            variable = self.scope.variable(column)
            value = level.value if isinstance(level, Text) else constant_of(level)
            is_level = value is not None and node.operators[0] in ("==", "!=")
            if variable and variable.is_factor and is_level:
                if (code := find_level(value, variable.levels)) < 0:
                    if self.scope.awaits_levels:
                        return np.full(self.length, compare(0, 1) * 1.0)
                    raise FormulaError(
                        f"In {render(node)}, {render(level)} is not a level of {variable.name!r} "
                        f"in the rows used. Its levels are {listing(variable.levels, 10)}."
                    )
                codes = self.stored(self.scope.positions[Request(variable.name)])
                return compare(codes, code) * 1.0
        return compare(*sides(self, *node.operands)) * 1.0

    def _call(self, call: Call) -> Any:
        function = builtin_name(call, self.scope.functions)
        if function is None:
            return self.rows.computed[render(call)][self.selection]
        if function in ("mean", "sd"):
            return self.finite(call, self.scope.moments[call][function == "sd"], ())
        value, *others = map(self.evaluate, children(call))
        if function in EXTREMES:
            return functools.reduce(np.minimum if function == "pmin" else np.maximum, others, value)
        if others:
            return self.finite(call, _logarithm(value, *others), children(call))
        if function in ELEMENTARY:
            return self.finite(call, getattr(np, function)(value), call.arguments)
        if function == "I":
            return value
        mean, sd = self.scope.moments[call]
        if function == "scale" and not sd > 0:
            raise DataError(f"{render(call)} divides by zero: the values are all the same.")
        return value - mean if function == "center" else (value - mean) / sd

    def finite(self, node: Node, values: Any, inputs: tuple[Node, ...]) -> Any:
        """The values, or an error that names the first row where one is not finite."""
        finite = np.isfinite(values)
        if finite.all() or not self.length:
            return values
        at = int(finite.argmin())
        given = [
            f"{render(each)} = {self.column(each)[at]:g}"
            for each in inputs[:4]
            if not isinstance(each, Number)
        ]
        raise DataError(
            f"{render(node)[:200]} is not a finite number at "
            f"{self.rows.label(range(self.rows.length)[self.selection][at])}"
            f"{', where ' if given else ''}{' and '.join(given)}. "
            "Correct or remove such rows, or use another transformation."
        )

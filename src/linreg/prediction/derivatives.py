"""Derivatives of expressions and of the basis in one predictor.

They follow from the chain rule, and so are exact, except for the caller's functions, which are
differenced. At a corner the derivative is the one towards larger values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.design.points import names_in, rows_at, stored_at
from linreg.errors import DataError, FormulaError
from linreg.formula.calls import ELEMENTARY, EXTREMES, builtin_name
from linreg.formula.syntax import Call, Chain, Name, Node, Prefix, children
from linreg.linalg.extended import ROUNDOFF, Pair, add, multiply, power_of_two
from linreg.model.row_facts import ranges
from linreg.model.state import State
from linreg.terms.expressions import Frame, Member
from linreg.terms.piecewise import Beyond
from linreg.terms.polynomial import OrthogonalPolynomials
from linreg.terms.splines import Splines

_DERIVATIVES: dict[str, Callable[[Floats], Any]] = {
    "I": np.ones_like,
    "center": np.ones_like,
    "mean": np.zeros_like,
    "sd": np.zeros_like,
    **ELEMENTARY,
}
_STEPS = 0.5 ** np.arange(2, 50)
_EXTRAPOLATIONS = 4


def span_of(state: State, name: str) -> float:
    """The width of a numeric predictor's fitted range, or its size if it has one value."""
    lowest, highest = (each[stored_at(state.design, name)[0]] for each in state.remember(ranges))
    return float(highest - lowest or abs(highest) or 1.0)


class Slopes:
    """Differentiates in the predictor ``name``, at some rows."""

    def __init__(self, state: State, rows: Rows, name: str) -> None:
        self.state, self.rows, self.name = state, rows, name
        (self.position,) = stored_at(state.design, name)
        self.frame = state.design.frame(rows)
        self._shifted: dict[float, Frame] = {}

    def of_basis(self, basis: Basis) -> Pair:
        """The derivative of `Basis.precise_block`, by the product rule."""
        layout, length = basis.layout, self.rows.length
        high, low = np.zeros((2, layout.width, length))
        for columns, stored in layout.runs:
            if stored.start <= self.position < stored.stop:
                high[columns.start + self.position - stored.start] = 1.0
        for built in layout.built:
            for atom, power in built.column.powers:
                node = basis.sources.atoms[atom].node
                if self.name not in names_in(node):
                    continue
                lowered = ((each, k - (each == atom)) for each, k in built.column.powers)
                rest = built.column._replace(powers=tuple(pair for pair in lowered if pair[1]))
                term = multiply(Pair(self.of(node)), Pair(float(power)))
                if rest.powers or rest.codes:
                    alone = layout._replace(runs=[], built=[built._replace(column=rest)])
                    block = basis._replace(layout=alone).precise_block(self.rows, slice(0, length))
                    term = multiply(term, block.take(built.position))
                so_far = Pair(high[built.position], low[built.position])
                high[built.position], low[built.position] = add(so_far, term)
        return Pair(high, low)

    def of(self, node: Node) -> Floats:
        """An expression's derivative on each row; NaN where it has no finite one."""
        if self.name not in names_in(node):
            return np.zeros(self.rows.length)
        with np.errstate(all="ignore"):
            slopes = self._of(node) + np.zeros(self.rows.length)
        return np.where(np.isfinite(slopes), slopes, np.nan)

    def _of(self, node: Node) -> Any:
        scope = self.frame.scope
        if isinstance(node, Name):
            return 1.0
        if isinstance(node, Prefix):
            return {"+": 1, "-": -1, "!": 0}[node.operator] * self.of(node.operand)
        if isinstance(node, Chain):
            return self._of_chain(node)
        if isinstance(node, Member) and isinstance(node.family, OrthogonalPolynomials | Splines):
            slopes = node.family.slopes(self.frame.column(node.argument))
            return slopes[node.position] * self.of(node.argument)
        if isinstance(node, Member) and isinstance(node.family, Beyond):
            past, du = self.frame.column(node.argument) - node.family.at, self.of(node.argument)
            return 0.0 if node.family.is_step else du * (np.where(past, past, du) > 0)
        function = builtin_name(node, scope.functions)
        if function in EXTREMES:
            return self._of_extreme(node, np.minimum if function == "pmin" else np.maximum)
        if function == "log" and len(parts := children(node)) == 2:
            (u, base), (du, dbase) = map(self.frame.column, parts), map(self.of, parts)
            return (du / u - self.frame.column(node) * dbase / base) / np.log(base)
        if not isinstance(node, Call) or function not in (*_DERIVATIVES, "scale"):
            forward = self._differenced(node, 1.0)
            if not (blocked := np.isnan(forward)).any():  # as at the end of a function's domain
                return forward
            return np.where(blocked, self._differenced(node, -1.0), forward)
        u, du = self.frame.column(node.arguments[0]), self.of(node.arguments[0])
        if function == "scale":
            return du / scope.moments[node][1]
        if function == "abs":
            return np.where(u, np.sign(u) * du, np.abs(du))
        return _times(du, _DERIVATIVES[function](u))

    def _of_extreme(self, node: Node, extreme: np.ufunc) -> Any:
        """The slope of the value that is taken; among ties, of the one that will be taken next."""
        taken = self.frame.column(node)
        is_taken = np.array([self.frame.column(part) == taken for part in children(node)])
        slopes = np.array([self.of(part) for part in children(node)])
        beaten = np.inf if extreme is np.minimum else -np.inf
        return extreme.reduce(np.where(is_taken, slopes, beaten))

    def _of_chain(self, node: Chain) -> Any:
        if node.operators[0] not in "+-*/^":  # a comparison is flat wherever it has a slope
            return 0.0
        u, du = self.frame.column(node.operands[0]), self.of(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            v, dv = self.frame.column(operand), self.of(operand)
            if symbol in "+-":
                u, du = (u + v, du + dv) if symbol == "+" else (u - v, du - dv)
            elif symbol == "*":
                u, du = u * v, du * v + u * dv
            elif symbol == "/":
                u, du = u / v, (du - u / v * dv) / v
            else:
                u, du = u**v, _times(du * v, u ** (v - 1)) + _times(dv * u**v, np.log(u))
        return du

    def _differenced(self, node: Node, direction: float) -> Floats:
        """One-sided differences on halving steps, extrapolated as Richardson's are.

        Each row takes the step at which its neighbours agree best, allowing for rounding, so that
        a corner close by is not stepped over.
        """
        x, here = self.rows.values[self.position], self.frame.column(node)
        steps = direction * power_of_two(np.array(span_of(self.state, self.name))) * _STEPS
        there = np.array([self._column_at(node, step) for step in steps.tolist()])
        taken = (x + steps[:, None]) - x
        slopes = (there - here) / taken
        for order in range(1, _EXTRAPOLATIONS + 1):
            wide, narrow = taken[:-order], taken[order:]
            slopes = slopes[1:] + np.diff(slopes, axis=0) * narrow / (wide - narrow)
        gaps = np.abs(np.diff(slopes, axis=0))
        size = np.fmax.reduce(np.abs([here, *there[_EXTRAPOLATIONS:]]))
        errors = gaps[:-1] + gaps[1:] + 16 * ROUNDOFF * size / np.abs(narrow[1:-1])
        best = np.where(np.isnan(errors), np.inf, errors).argmin(axis=0)
        return np.take_along_axis(slopes[1:-1], best[None], axis=0).ravel()

    def _column_at(self, node: Node, step: float) -> Floats:
        try:
            if step not in self._shifted:
                values = self.rows.values.copy()
                values[self.position] += step
                self._shifted[step] = Frame(self.frame.scope, rows_at(self.state.design, values))
            return self._shifted[step].column(node)
        except (DataError, FormulaError):  # the step left the domain
            return np.full(self.rows.length, np.nan)


def _times(inner: Floats, outer: Floats) -> Floats:
    """The chain rule's product, which is zero for what does not move even if ``outer`` is not."""
    return np.where(inner, inner * outer, 0.0)

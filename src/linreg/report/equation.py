"""The fitted equation as text, in the data's own variables.

Orthogonal polynomials become powers, splines become powers and hinges, and contrasts become
indicators. They are multiplied out in exact fractions, and rounded only to be written.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import NamedTuple

import numpy as np

from linreg.errors import ModelError, check_count
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import (
    PRECEDENCE,
    Call,
    Chain,
    Node,
    Prefix,
    is_condition,
    number,
    quote,
    render,
)
from linreg.inference.coefficients import estimates
from linreg.model.aliasing import dependencies
from linreg.model.row_facts import extreme_rows
from linreg.model.state import State
from linreg.prediction.back_transform import is_monotone
from linreg.terms.categorical import Code, level_text
from linreg.terms.expressions import Frame, Member, Scope
from linreg.terms.piecewise import Beyond
from linreg.terms.polynomial import OrthogonalPolynomials
from linreg.terms.splines import Splines

# The most that rounding may move a prediction. In a near-perfect fit it is the second, since the
# coefficients are promised to ten digits.
_OF_SIGMA, _OF_SPREAD = 1e-6, 1e-10
_FEWEST_DIGITS, _ALL_DIGITS = 4, 17
_EPSILON = float(np.finfo(np.float64).eps)
_POWER, _HINGE, _FLAG = range(3)


class _Part(NamedTuple):
    """What the equation's terms are products of: x - origin, its positive part, or a 0/1 flag."""

    kind: int
    text: str
    """x as it may stand in a product, or the flag's condition."""
    origin: float = 0.0
    size: float = 1.0
    """Its greatest absolute value over the data."""

    def rounded(self, digits: int) -> float:
        return float(f"{self.origin:.{digits}g}")

    def written(self, digits: int) -> str:
        origin = self.rounded(digits)
        shift = f" {'-' if origin > 0 else '+'} {number(abs(origin)).text}" if origin else ""
        if self.kind == _HINGE:
            return f"max({self.text}{shift}, 0)"
        return f"({self.text}{shift})" if shift or self.kind == _FLAG else self.text


_Polynomial = dict[tuple[_Part, ...], Fraction]
"""The coefficient of each product, whose parts are sorted, and repeated for a power."""


def equation(state: State, digits: int | None) -> str:
    """The equation, by default with the fewest digits that reproduce the predictions."""
    if digits is not None:
        digits = check_count("digits", digits, 1, _ALL_DIGITS)
    state.refuse_absorbed("equation()")
    if state.has_aliases:
        raise ModelError(
            f"equation() has no one answer, since in the fitted data {dependencies(state)}. "
            "Drop the aliased terms."
        )
    tolerance = _tolerance(state)
    for is_raw in (True, False):  # raw powers read best, but those of calendar years cancel
        terms = _multiplied_out(state, is_raw)
        for enough in range(_FEWEST_DIGITS, _ALL_DIGITS + 1):
            if _greatest_error(terms, enough) <= tolerance:
                return _written(state, terms, digits or enough, max(digits or 0, enough))
    raise ModelError(
        "equation() cannot reproduce the predictions with any number of digits, because its terms "
        "cancel. Fit with center=True, or with a lower degree or fewer knots; or use predict()."
    )


def _tolerance(state: State) -> float:
    """A share of the errors' scatter, but no less than the response's own digits allow."""
    solved, scatter, spread = state.solved, state.scale * math.sqrt(state.observations), 0.0
    if state.has_factor:  # below the constant's row, the response's column is about its mean
        spread = math.hypot(*solved.fitted_factor.triangle[int(solved.basis.layout.has_ones) :, -1])
        scatter = scatter if scatter > 0 else solved.solution.factor.residual
    share = np.fmax(_OF_SIGMA * scatter, _OF_SPREAD * spread) / math.sqrt(state.total_weight)
    return float(max(share, 100 * _EPSILON * abs(solved.basis.origins[-1].item())))


def _greatest_error(terms: _Polynomial, digits: int) -> float:
    """A bound, over the data's ranges, on what rounding the numbers and the arithmetic does."""
    error = 0.0
    for parts, coefficient in terms.items():
        value = float(coefficient)
        slip = abs(float(f"{value:.{digits}g}") - value) + _EPSILON * abs(value)
        moves = sum(abs(part.rounded(digits) - part.origin) / part.size for part in parts)
        error += (slip + abs(value) * moves) * math.prod(part.size for part in parts)
    return error


def _written(state: State, terms: _Polynomial, digits: int, digits_of_origins: int) -> str:
    design, scope, pieces = state.design, state.design.sources.scope, []
    for parts in sorted(terms, key=bool):  # the constant first
        value = float(f"{float(terms[parts]):.{digits}g}")
        powers = (
            part.written(digits_of_origins) + f"^{power}" * (power > 1)
            for part, power in Counter(parts).items()
        )
        product = " * ".join([number(abs(value)).text, *powers])
        pieces.append(f"{'-' if value < 0 else '+'} {product}")
    pieces += [f"+ {_text(scope, node, '+')}" for node in design.model.offsets]
    right = " ".join(pieces or ["+ 0"])
    assert design.model.response is not None
    left = render(_spelled_out(scope, design.model.response))
    line = f"{left} = {right[0].strip('+')}{right[2:]}"
    dates = (f"where {quote(k)} is in days since {v}" for k, v in design.date_origins.items())
    return "\n".join([line, *dates])


def _text(scope: Scope, node: Node, operator: str) -> str:
    """An expression as it may stand beside an operator."""
    return render(_spelled_out(scope, node), PRECEDENCE[operator])


def _spelled_out(scope: Scope, node: Node) -> Node:
    """The expression without ``I()``, and with the numbers that it learned from the data."""
    if isinstance(node, Chain):
        return replace(node, operands=tuple(_spelled_out(scope, each) for each in node.operands))
    if isinstance(node, Prefix):
        return replace(node, operand=_spelled_out(scope, node.operand))
    if not isinstance(node, Call):
        return node
    arguments = tuple(_spelled_out(scope, each) for each in node.arguments)
    function = builtin_name(node, scope.functions)
    if node not in scope.moments:
        return arguments[0] if function == "I" else replace(node, arguments=arguments)
    mean, sd = scope.moments[node]
    if function in ("mean", "sd"):
        value = number(abs(mean) if function == "mean" else sd)
        return Chain(0, ("-",), (number(0), value)) if function == "mean" and mean < 0 else value
    centred = Chain(0, ("+" if mean < 0 else "-",), (arguments[0], number(abs(mean))))
    return centred if function == "center" else Chain(0, ("/",), (centred, number(sd)))


# Multiplying out


def _sum(weighted: Iterable[tuple[float | Fraction, _Polynomial]]) -> _Polynomial:
    total: _Polynomial = defaultdict(Fraction)
    for weight, polynomial in weighted:
        for parts, coefficient in polynomial.items():
            total[parts] += Fraction(weight) * coefficient
    return {parts: coefficient for parts, coefficient in total.items() if coefficient}


def _times(left: _Polynomial, right: _Polynomial) -> _Polynomial:
    return _sum(
        (weight, {tuple(sorted(own + parts)): value for parts, value in right.items()})
        for own, weight in left.items()
    )


def _product(*parts: _Part) -> _Polynomial:
    return {parts: Fraction(1)}


def _multiplied_out(state: State, is_raw: bool) -> _Polynomial:
    """The sum of the columns times their coefficients."""
    sources = state.design.sources

    @functools.cache
    def of_atom(position: int) -> _Polynomial:
        node, centre = sources.atoms[position].node, sources.centers.get(position, 0.0)
        if isinstance(node, Member):
            return _sum([(1, _of_member(state, node, is_raw)), (-centre, _product())])
        return _product(_part(state, node, _POWER, centre))

    weighted = []
    for column, estimate in zip(state.design.columns, estimates(state), strict=False):
        factors = [of_atom(atom) for atom, power in column.powers for _ in range(power)]
        factors += [_of_code(state, code) for code in sorted(column.codes)]
        product = functools.reduce(_times, factors, _product())
        weighted.append((Fraction(estimate) * Fraction(column.scale), product))
    return _sum(weighted)


def _ends(state: State, node: Node) -> tuple[float, float]:
    """The least and greatest value of an expression over the data."""
    scope, rows = state.design.sources.scope, state.kept_rows
    if is_condition(_spelled_out(scope, node)):
        return 0.0, 1.0
    if rows is None:
        if not is_monotone(state, node):
            raise state.lacks_rows(f"equation() with {render(node)}")
        rows = extreme_rows(state)
    values = Frame(scope, rows).column(node)
    return float(values.min()), float(values.max())


def _part(state: State, node: Node, kind: int, origin: float) -> _Part:
    low, high = _ends(state, node)
    size = max(abs(high - origin), abs(low - origin) if kind == _POWER else 0) or high - low or 1.0
    return _Part(kind, _text(state.design.sources.scope, node, "^"), origin, size)


def _of_code(state: State, code: Code) -> _Polynomial:
    """A contrast, as the indicators of the levels times its value at each."""
    sources = state.design.sources
    category = sources.categories[code.category]
    if isinstance(category.source, int):
        name = quote(sources.scope.variables[category.source].name)
    else:
        name = _text(sources.scope, category.source, "==")

    def flag(level: object) -> _Polynomial:
        text = level_text(level) if isinstance(level, Real | np.bool_) else repr(level_text(level))
        return _product(_Part(_FLAG, f"{name} == {text}"))

    values = category.column(code, np.arange(len(category.levels)))
    return _sum((values[k], flag(category.levels[k])) for k in np.flatnonzero(values))


def _of_member(state: State, member: Member, is_raw: bool) -> _Polynomial:
    """One column of a family, in powers of x, or unless ``is_raw`` of x less a round number."""
    family, argument = member.family, member.argument
    if isinstance(family, Beyond):
        if not family.is_step:
            return _product(_part(state, argument, _HINGE, family.at))
        name = _text(state.design.sources.scope, argument, ">")
        return _product(_Part(_FLAG, f"{name} > {number(family.at).text}"))
    low, high = _ends(state, argument)
    origin = 0.0 if is_raw else round((low + high) / 2, 1 - math.floor(math.log10(high - low)))
    x = _product(_part(state, argument, _POWER, origin))

    def less(value: Fraction) -> _Polynomial:
        return _sum([(Fraction(origin) - value, _product()), (1, x)])

    if isinstance(family, OrthogonalPolynomials):
        sd, before, current = Fraction(family.sd), _sum([]), _sum([(family.constant, _product())])
        for k in range(member.degree):
            moved = _times(current, less(Fraction(family.mean) + sd * Fraction(family.centres[k])))
            following = _sum([(1 / sd, moved), (-family.lengths[k], before)])
            before, current = current, _sum([(1 / Fraction(family.lengths[k + 1]), following)])
        return current
    assert isinstance(family, Splines)
    taylor, hinges = family.truncated_powers(member.position)
    powers = [_product()]
    for _ in taylor[1:]:
        powers.append(_times(powers[-1], less(Fraction(family.boundary[0]))))
    beyond = [(c, _product(*[_part(state, argument, _HINGE, at)] * k)) for at, k, c in hinges]
    return _sum([*zip(taylor, powers, strict=True), *beyond])

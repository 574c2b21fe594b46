"""What a model's calls learned from the data: means, polynomials, knots and levels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg.errors import FormulaError
from linreg.formula.calls import LEARNING, WHOLE_TERMS, bind, builtin_name, whole_number
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Name, Node, render, walk
from linreg.stored.expressions import read_expression, write_expression
from linreg.stored.fields import Field, Json, write_number, write_numbers
from linreg.terms.expressions import Functions, Scope
from linreg.terms.polynomial import HIGHEST_DEGREE, OrthogonalPolynomials
from linreg.terms.splines import Splines, plan_splines

_KINDS = ("moments", "function", "polynomial", "spline", "levels")


def _needs(model: Model, own: Functions) -> Iterator[tuple[str, Node, int]]:
    """Each kind of thing to be learned, of which expression, and a polynomial's degree.

    Inner calls come first. A scope may know more, of terms that selection has dropped.
    """
    for part in dict.fromkeys(model.expressions(response=True)):
        function, values = builtin_name(part, own), [part]
        if isinstance(part, Call) and function in WHOLE_TERMS:
            bound, options = bind(model.text, part, own)
            values = list(bound)
        for node in (node for value in values for node in reversed(list(walk(value)))):
            if isinstance(node, Call) and node.function in own:
                yield "function", node, 0
            elif builtin_name(node, own) in LEARNING:
                yield "moments", node, 0
        if function in ("bs", "ns"):
            yield "spline", part, 0
        elif function == "C" and not isinstance(values[0], Name):
            yield "levels", values[0], 0
        elif isinstance(part, Call) and function == "poly" and not options["raw"]:
            degree = whole_number(model.text, part, "degree", options["degree"], HIGHEST_DEGREE)
            yield from (("polynomial", value, degree) for value in values)


def write_learned(model: Model, scope: Scope) -> list[Json]:
    """An entry for each thing that the model's calls learned."""
    return [
        {"kind": kind, "of": write_expression(node), **_write(scope, kind, node, degree)}
        for kind, node, degree in dict.fromkeys(_needs(model, scope.functions))
    ]


def _write(scope: Scope, kind: str, node: Any, degree: int) -> dict[str, Json]:
    if kind == "function":
        return {"row_by_row": bool(scope.own_calls[node])}
    if kind == "moments":
        mean, sd = write_numbers(scope.moments[node])
        return {"mean": mean, "sd": sd}
    if kind == "levels":
        return {"values": write_numbers(scope.levels[node])}
    if kind == "spline":
        splines = scope.splines[node]
        assert isinstance(splines, Splines)
        return {"knots": write_numbers(splines.knots), "boundary": write_numbers(splines.boundary)}
    polynomials = scope.polynomials[node, degree]
    assert isinstance(polynomials, OrthogonalPolynomials)
    return {
        "mean": write_number(polynomials.mean),
        "sd": write_number(polynomials.sd),
        "constant": write_number(polynomials.constant),
        "a": write_numbers(polynomials.centres),
        "b": write_numbers(polynomials.lengths[1:]),
    }


def read_learned(field: Field, model: Model, scope: Scope) -> None:
    """Fill the scope from the entries, so that nothing is left to learn from rows."""
    entries = {}
    for entry in field.items():
        kind = entry.get("kind").choice(_KINDS)
        degree = len(entry.get("a").items()) if kind == "polynomial" else 0
        entries[kind, read_expression(entry.get("of")), degree] = entry
    for kind, node, degree in _needs(model, scope.functions):
        if (kind, node, degree) not in entries:
            raise FormulaError(f"Nothing was learned of {render(node)[:80]}")
        _read(entries[kind, node, degree], model, scope, kind, node, degree)


def _read(entry: Field, model: Model, scope: Scope, kind: str, node: Any, degree: int) -> None:
    if kind == "function":
        scope.own_calls[node] = entry.get("row_by_row").flag()
    elif kind == "moments":
        scope.moments[node] = entry.get("mean").number(), entry.get("sd").number(0, finite=False)
    elif kind == "levels":
        values = entry.get("values").numbers()
        entry.require(len(values) and (values[1:] > values[:-1]).all(), "values that rise")
        scope.levels[node] = tuple(values.tolist())
    elif kind == "spline":
        plan = plan_splines(model.text, scope, node)
        knots = entry.get("knots").numbers(plan.knot_count)
        low, high = entry.get("boundary").numbers(2).tolist()
        is_inside = low < high and ((low < knots) & (knots < high)).all()
        entry.require(is_inside and np.array_equal(knots, np.sort(knots)), "knots in order")
        scope.splines[node] = Splines(
            tuple(knots.tolist()), (low, high), plan.degree, plan.is_natural, plan.has_intercept
        )
    else:
        scope.polynomials[node, degree] = OrthogonalPolynomials(
            entry.get("mean").number(),
            entry.get("sd").positive(),
            entry.get("constant").positive(),
            tuple(entry.get("a").numbers().tolist()),
            (0.0, *(each.positive() for each in entry.get("b").items(degree))),
        )

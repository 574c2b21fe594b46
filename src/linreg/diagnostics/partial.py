"""One term's share in a fit, with the others allowed for. Nothing is refitted."""

from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.design.columns import Term
from linreg.design.points import names_in, predictor_names, rows_at
from linreg.design.term_names import term_named
from linreg.diagnostics.scaled import plain_residuals
from linreg.errors import ArgumentError, ModelError, OptionError, listing, suggestion
from linreg.linalg.blocks import combine
from linreg.model.aliasing import dependencies, is_aliased
from linreg.model.estimator import Capability
from linreg.model.reported import reported_residual, reported_solution
from linreg.model.state import State
from linreg.prediction.profiles import Observed, Setting, predictor
from linreg.stats.moments import mean_of

_ROWS_AT_ONCE = 50_000
_POINTS_ON_CURVE = 201


class AddedVariable(NamedTuple):
    """The n points of an added-variable plot, and their slope, which is the coefficient."""

    name: str
    x: Floats
    y: Floats
    slope: float


def added_variable(state: State, term: Any) -> AddedVariable:
    """The residuals of one column, and of the response, on all other columns.

    With C = (X'WX)^-1, the first is X C[:, j] / C[j, j], and the second is e plus b[j] times the
    first (Frisch and Waugh, 1933). Both are multiplied by the roots of the precision weights.
    """
    state.require(Capability.SUMS_OF_SQUARES, "The added-variable plot")
    names, solution = state.design.names, reported_solution(state)
    own = {each.label: [names[i] for i in each.columns] for each in state.design.terms}
    term = _known_name(state, term, [*own, *names])
    if len(found := [term] if term in names else own[term]) > 1:
        raise OptionError(
            f"{term} has {len(found)} columns, and an added-variable plot shows one. Name one of "
            f"{listing(found)}, or use partial_residuals()."
        )
    column = names.index(found[0])
    _require_estimated(state, term, [column])
    length = solution.unit_errors[column]
    direction = solution.mapped[[column]][:, state.is_kept] / length
    x = np.concatenate(state.map_rows(lambda _, q: combine(direction, q)[0], state.is_kept))
    x /= length
    slope = float(solution.coefficients[column])
    roots = state.rows.root_precision
    return AddedVariable(found[0], x * roots, (plain_residuals(state) + slope * x) * roots, slope)


class PartialResiduals(NamedTuple):
    """A predictor and the partial residual in each of n rows, and the fitted component."""

    x: Observed
    y: Floats
    along: Floats
    component: Floats
    """At each of ``along``."""


def partial_residuals(state: State, term: Any) -> PartialResiduals:
    """The residuals plus all the terms in one predictor, about their mean.

    Those terms are read as the prediction with the other predictors held, where powers of a
    predictor far from zero do not cancel.
    """
    design, predictors = state.design, predictor_names(state.design)
    inputs = {each.label: _inputs(each) & {*predictors} for each in design.terms}
    term = _known_name(state, term, [*predictors, *inputs])
    names = {term} if term in predictors else inputs[term]
    own = [each for each in design.terms if inputs[each.label] & names]
    if shared := [each.label for each in own if len(inputs[each.label]) > 1]:
        raise ModelError(
            f"Partial residuals need a predictor that acts alone, and {shared[0]} joins several. "
            "Use curve(x, by=), or added_variable()."
        )
    if not own:
        raise ModelError(f"{term} has no term of its own in a predictor.")
    _require_estimated(state, term, [column for each in own for column in each.columns])
    (name,) = names
    x, setting = predictor(state, name, "term"), Setting(state, [name], None)
    residual = reported_residual(state)

    def component(values: Floats) -> Floats:
        parts = np.split(values, range(_ROWS_AT_ONCE, len(values), _ROWS_AT_ONCE))
        rows = (rows_at(design, setting.points({name: part})) for part in parts)
        blocks = [b for each in rows for b in state.map_rows(lambda _, v: -v[0], residual, each)]
        return np.concatenate(blocks)

    fitted, along = component(x.values), setting.span(name, _POINTS_ON_CURVE)
    mean = mean_of(fitted, state.rows.frequency)
    return PartialResiduals(
        x, fitted - mean + plain_residuals(state), along, component(along) - mean
    )


def _inputs(term: Term) -> set[str]:
    return set().union(*map(names_in, term.parts))


def _known_name(state: State, term: Any, known: list[str]) -> str:
    if not isinstance(term, str):
        raise ArgumentError(f"term= is the name of a term, not {type(term).__name__}.")
    if term in known:
        return term
    if found := term_named(state.design, term):
        return found.label
    raise OptionError(f"{term!r} is not a term of the model. {suggestion(term, known)}")


def _require_estimated(state: State, term: str, columns: list[int]) -> None:
    if is_aliased(state)[columns].all():
        raise ModelError(f"{term} is aliased, since in the fitted data {dependencies(state)}.")

"""The same estimator on another design, or on other rows."""

from dataclasses import replace

import numpy as np

from linreg.data.rows import Rows
from linreg.design.centering import why_model_changed
from linreg.design.condensed import Condensed
from linreg.design.conversion import NotSpannedError, Span
from linreg.design.design import Design
from linreg.design.preparation import learn_like
from linreg.errors import ModelError
from linreg.linalg.condensing import with_inherited_errors
from linreg.linalg.extended import FULL_SLICES, rounded_product
from linreg.model.covariance import Covariance
from linreg.model.solving import Totals, least_squares_condensed
from linreg.model.state import State


def on_rows(state: State, rows: Rows) -> State:
    """The fit that the same call gives on other rows, with all learned anew; classical errors."""
    design = state.estimator.written_design(state)
    return state.estimator.fit(*learn_like(design, design.model, rows))


def uncentered(state: State) -> State:
    """The fit in raw units, solved again as that can need more precision.

    With rows, it has the estimator's own covariance.
    """
    if not state.design.sources.centers:
        return state
    if reason := why_model_changed(state.design):
        raise ModelError(
            f"The centred model is not the same model in raw units: {reason} Add what it lacks, "
            "or fit without center=."
        )
    design = state.design.with_centers({})
    keywords = {key: value for key, value in state.keywords.items() if key != "center"}
    if state.kept_rows is not None:
        return replace(state.estimator.refit(state, design), note=state.note, keywords=keywords)
    solved = from_factor(state, design, "uncentered()")
    estimate = state.estimate._replace(coefficients=solved.estimate.coefficients, combination=None)
    return replace(
        solved, estimate=estimate, covariance=_carried_over(state, solved), note=state.note
    )


def _carried_over(old: State, new: State) -> Covariance:
    """The old covariance in the whitened coordinates of another basis of the same span.

    They turn if a column is formed about another origin and comes before those that absorb it.
    """
    meat, factor = old.covariance.meat, new.solution.factor
    if meat is None or np.array_equal(meat, meat.flat[:1] * np.eye(len(meat)), equal_nan=True):
        return old.covariance
    rows = old.remember(condensed_of).in_terms_of(_span(new))[0]
    whitening = factor.inverse.take((slice(None), new.is_kept)).transposed()
    turn = rounded_product(whitening, rows, FULL_SLICES, factor.norms)[:, old.is_kept]
    turned = turn @ meat @ turn.T
    if (nested := old.covariance.nested) is not None:
        nested = nested @ turn.T
    if (tests := old.covariance.saved_tests) is not None:
        tests = tests._replace(directions=tests.directions @ turn.T)
    meat = (turned + turned.T) / 2
    return old.covariance._replace(meat=meat, nested=nested, saved_tests=tests)


def from_factor(state: State, design: Design, what: str) -> State:
    """Least squares on a design within the span of a fit that holds no rows."""
    old, row_facts = state.require_factor(f"Without rows, {what}").design, state.row_facts
    assert row_facts is not None
    (lowest, highest), (means, spreads) = row_facts.ranges, row_facts.moments
    stored = [old.sources.scope.positions[request] for request in design.model.requests]
    ranged = [i for i in stored if i < len(lowest)]
    averaged = stored[: len(design.model.predictors)]
    row_facts = row_facts._replace(
        ranges=(lowest[ranged], highest[ranged]), moments=(means[averaged], spreads[averaged])
    )
    totals = Totals(state.observations, state.total_weight, state.log_precision)
    try:
        solved = least_squares_condensed(design, state.remember(condensed_of), totals, row_facts)
    except NotSpannedError:
        raise state.lacks_rows(f"With columns that the fit does not determine, {what}") from None
    solution = with_inherited_errors(solved.solution, state.fitted_factor, state.observations)
    if solution is None:
        raise state.lacks_rows(f"To keep ten digits in a coefficient near zero, {what}")
    return replace(solved, solution=solution)


def _span(state: State) -> Span:
    return Span((*state.design.columns, state.design.response), state.basis)


def condensed_of(state: State) -> Condensed:
    """Rows that stand in for the fit's own, from its factor; for `State.remember`."""
    return Condensed.of_factor(_span(state), state.fitted_factor, state.spans_constant)

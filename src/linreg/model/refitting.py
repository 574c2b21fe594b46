"""The same estimator on another design, or on other rows."""

from dataclasses import replace

from linreg.covariance.choice import with_covariance
from linreg.data.rows import Rows
from linreg.design.centering import why_model_changed
from linreg.design.condensed import Condensed, NotSpannedError
from linreg.design.conversion import Span
from linreg.design.design import Design
from linreg.design.preparation import learn_like
from linreg.errors import ModelError
from linreg.estimators.robust.m_estimation import m_estimate
from linreg.estimators.segmented.fitting import search_again
from linreg.estimators.segmented.hidden_columns import without_hidden
from linreg.linalg.condensing import with_inherited_errors
from linreg.linalg.extended import FULL_SLICES, rounded_product
from linreg.model.solving import Totals, estimate, estimate_condensed
from linreg.model.state import Covariance, State


def solved_like(state: State, design: Design, rows: Rows) -> State:
    """By least squares, or by the state's own robust loss."""
    if (robust := state.robustness) is None:
        return estimate(design, rows)
    return m_estimate(design, rows, robust.loss, robust.tuning, robust.most_iterations)


def on_rows(state: State, rows: Rows) -> State:
    """The fit that the same call gives on other rows, with all learned anew; classical errors."""
    design = state.design if state.breaks is None else state.breaks.without
    solved = solved_like(state, *learn_like(design, design.model, rows))
    return solved if state.breaks is None else search_again(solved, state.breaks)


def uncentered(state: State) -> State:
    """Solved again, since raw coefficients can need more precision than centred ones have."""
    if not state.design.sources.centers:
        return state
    if reason := why_model_changed(state.design):
        raise ModelError(
            f"The centred model is not the same model in raw units: {reason} Add what it lacks, "
            "or fit without center=."
        )
    design = state.design.with_centers({})
    if state.kept_rows is None:
        solved = from_factor(state, design, "uncentered()")
    else:
        solved = solved_like(state, design, state.rows)
        if state.robustness is not None:
            return solved
    if state.breaks is not None:
        solved = without_hidden(solved, not state.residual_length)
    solved = replace(solved, breaks=state.breaks, note=state.note)
    if state.kept_rows is None:
        return replace(solved, covariance=_carried_over(state, solved), robustness=state.robustness)
    return with_covariance(solved, state.covariance.choice)


def _carried_over(old: State, new: State) -> Covariance:
    """The old covariance in the whitened coordinates of another basis of the same span.

    They turn if a column is formed about another origin and comes before those that absorb it.
    """
    meat, factor = old.covariance.meat, new.solution.factor
    if meat is None or old.robustness is not None:  # it is the same in every direction
        return old.covariance
    rows = old.remember(_condensed).in_terms_of(_span(new))[0]
    whitening = factor.inverse.take((slice(None), new.is_kept)).transposed()
    turn = rounded_product(whitening, rows, FULL_SLICES, factor.norms)[:, old.is_kept]
    turned = turn @ meat @ turn.T
    if (nested := old.covariance.nested) is not None:
        nested = nested @ turn.T
    return old.covariance._replace(meat=(turned + turned.T) / 2, nested=nested)


def from_factor(state: State, design: Design, what: str) -> State:
    """Least squares on a design within the span of a fit that holds no rows."""
    old, row_facts = state.design, state.row_facts
    assert row_facts is not None
    (lowest, highest), (means, spreads) = row_facts.ranges, row_facts.moments
    stored = [old.sources.scope.positions[request] for request in design.model.requests]
    ranged, averaged = (
        [i for i in stored if i < len(lowest)],
        stored[: len(design.model.predictors)],
    )
    row_facts = row_facts._replace(
        ranges=(lowest[ranged], highest[ranged]), moments=(means[averaged], spreads[averaged])
    )
    totals = Totals(state.observations, state.total_weight, state.log_precision)
    try:
        solved = estimate_condensed(design, state.remember(_condensed), totals, row_facts)
    except NotSpannedError:
        raise state.lacks_rows(f"With columns that the fit does not determine, {what}") from None
    solution = with_inherited_errors(solved.solution, state.solution.factor, state.observations)
    if solution is None:
        raise state.lacks_rows(f"To keep ten digits in a coefficient near zero, {what}")
    return replace(solved, solution=solution)


def _span(state: State) -> Span:
    return Span((*state.design.columns, state.design.response), state.basis)


def _condensed(state: State) -> Condensed:
    return Condensed.of_factor(_span(state), state.solution.factor, state.spans_constant)

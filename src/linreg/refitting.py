"""The same estimator on another design, or on other rows."""

from dataclasses import replace

from linreg.data.rows import Rows
from linreg.design.centering import why_model_changed
from linreg.design.design import Design
from linreg.design.preparation import learn_like
from linreg.errors import ModelError
from linreg.estimation import estimate
from linreg.inference.covariance import with_covariance
from linreg.m_estimation import m_estimate
from linreg.segmentation import search_again
from linreg.state import State
from linreg.tangents import without_tangents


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
    solved = solved_like(state, state.design.with_centers({}), state.rows)
    if state.robustness is not None:
        return solved
    if state.breaks is not None:
        solved = without_tangents(solved, not state.residual_length)
    solved = replace(solved, breaks=state.breaks, note=state.note)
    return with_covariance(solved, state.covariance.choice)

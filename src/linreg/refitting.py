"""The same estimator on another design."""

from dataclasses import replace

from linreg.design.centering import why_model_changed
from linreg.errors import ModelError
from linreg.estimation import estimate
from linreg.inference.covariance import with_covariance
from linreg.m_estimation import m_estimate
from linreg.state import State
from linreg.tangents import without_tangents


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
    if (robust := state.robustness) is not None:
        return m_estimate(design, state.rows, robust.loss, robust.tuning, robust.most_iterations)
    solved = estimate(design, state.rows)
    if state.breaks is not None:
        solved = without_tangents(solved, not state.residual_length)
    solved = replace(solved, breaks=state.breaks, note=state.note)
    return with_covariance(solved, state.covariance.choice)

"""Fits whose coefficients are fine but that need a word of caution."""

import numpy as np

from linreg.design.rebase import rebase_of
from linreg.errors import ModelWarning, counted, warn
from linreg.estimation import out_of_range
from linreg.inference.aliasing import dependencies
from linreg.linalg.solver import LARGEST_VALUE
from linreg.state import State


def why_no_inference(state: State) -> str | None:
    """Why the fit has no tests, if it has none."""
    if state.residual_length and state.df_resid:
        return None
    if state.df_resid and state.robustness is not None:
        return "Over half of the rows are fitted exactly, so the scale is 0, and tests are NaN."
    return why_exact(state.observations, state.df_resid, is_constant=not state.explained)


def why_exact(observations: int, df_resid: int, *, is_constant: bool) -> str:
    """The same for a least-squares fit that is known to leave no residuals."""
    if not df_resid:
        return (
            f"There are as many coefficients as observations ({observations:,}), so the fit "
            "is exact, and sigma, standard errors and tests are NaN."
        )
    if is_constant:
        return "The response is constant, so sigma is 0, and R-squared and tests are NaN."
    return "The fit is perfect up to rounding, so sigma is 0, and tests and likelihoods are NaN."


def require_in_range(state: State) -> State:
    """Refuse a huge constant column, before the coefficients are moved and mapped back with it.

    The solver sees it about its origin, as zeros, and so finds it only aliased.
    """
    if aliased := list(state.solution.factor.aliased):
        origins = np.abs(rebase_of(state.basis).matrix.high[:, aliased]).max(axis=0, initial=0)
        if origins.max() > LARGEST_VALUE:
            raise out_of_range(state.design.columns[aliased[origins.argmax()]].name)
    return state


def warn_if_degenerate(state: State) -> None:
    if aliased := state.solution.factor.aliased:
        warn(
            f"Aliased: {counted(len(aliased), 'coefficient')} cannot be estimated and will be NaN, "
            f"because in these data {dependencies(state)}.",
            ModelWarning,
        )
    if reason := why_no_inference(state):
        warn(reason, ModelWarning)

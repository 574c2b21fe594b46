"""Fits whose coefficients are fine but that need a word of caution."""

import numpy as np

from linreg.design.rebase import rebase_of
from linreg.errors import ModelError, ModelWarning, counted, warn
from linreg.linalg.solver import LARGEST_VALUE
from linreg.model.aliasing import aliased_columns, dependencies
from linreg.model.solving import out_of_range
from linreg.model.state import State

# A dependency in which so much cancels is lost in the rounding of its columns.
_MOST_CANCELLED = 1e12
# From here on, a level that is still aliased may be so only by that rounding.
_MOST_IF_ALIASED = 1e8
_SMALLEST_FACTORIAL = 8


def why_no_inference(state: State) -> str | None:
    """Why the fit has no tests, if it has none."""
    if state.scale != 0 and state.df_resid:
        return None
    if (state.df_resid or not state.has_factor) and (reason := state.estimator.why_no_scale):
        return reason
    return why_exact(state.observations, state.df_resid, is_constant=not state.explained)


def why_exact(observations: int, df_resid: int, *, is_constant: bool) -> str:
    """Why a least-squares fit that leaves no residuals has no tests, as a sentence for the user."""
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


def _require_clear_levels(state: State, aliased: set[int]) -> None:
    """The last few levels can hardly tell a spline's columns apart, so rounding would decide."""
    factor = state.solution.factor
    dropped, cancelled = list(factor.aliased), np.zeros(len(factor.norms))
    sizes = factor.norms @ np.abs(factor.inverse.high[:, dropped])
    cancelled[dropped] = sizes / np.where(factor.norms[dropped], factor.norms[dropped], np.inf)
    for term in state.design.terms:
        most = _MOST_CANCELLED if aliased.isdisjoint(term.columns) else _MOST_IF_ALIASED
        if term.categorical and cancelled[term.columns].max() > most:
            raise ModelError(
                f"The terms before {term.label} follow from its levels, and are too nearly alike "
                f"to be told from them accurately. Remove them, or write {term.label} first."
            )


def warn_if_degenerate(state: State) -> None:
    """Warn of a new fit's aliased columns, and if it has no residuals to judge it by."""
    if aliased := aliased_columns(state):
        if not state.written:  # whose levels need not be told from the terms within them
            _require_clear_levels(state, set(aliased))
        warn(
            f"Aliased: {counted(len(aliased), 'coefficient')} cannot be estimated and will be NaN, "
            f"because in these data {dependencies(state)}.",
            ModelWarning,
        )
    if reason := why_no_inference(state):
        advice = " To judge the effects of a two-level factorial, use diagnostics.lenth()."
        is_saturated = not state.df_resid and state.observations >= _SMALLEST_FACTORIAL
        warn(reason + advice * is_saturated, ModelWarning)

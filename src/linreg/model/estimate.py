"""How an estimator turns a least-squares state, which knows the design, into its own."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.linalg.extended import Pair, add
from linreg.linalg.solver import Solution, read_solution
from linreg.model.covariance import Covariance
from linreg.model.estimator import Capability, Estimator
from linreg.model.state import State, residuals

# Moved coefficients may leave far smaller residuals, which then need extended precision.
_LEAST_SLICES = 2


def moved(state: State, step: Floats) -> Pair:
    """`Estimate.combination` once the fitted values move by ``step``, whitened, shape (r,)."""
    change = state.solution.factor.inverse.high[:, state.is_kept] @ step
    return add(state.fitted_factor.inverse.take(np.s_[:, -1]), Pair(-change))


def with_estimate(
    state: State, estimator: Estimator, combination: Pair | None = None, **fields: Any
) -> State:
    """The state with this estimator's result in place of that of least squares.

    ``combination`` gives new coefficients, as `moved` does. ``fields`` are those of `Estimate`.
    The scale and the sums of squares are NaN unless they are given or the estimator has sums of
    squares, and so is every standard error until the state is given a covariance.
    """
    estimate, factor = state.estimate._replace(estimator=estimator), state.solution.factor
    if Capability.SUMS_OF_SQUARES not in estimator.capabilities:
        estimate = estimate._replace(scale=math.nan, residual_length=math.nan, explained=math.nan)
    if combination is not None:
        rebase, slices = rebase_of(state.basis), max(factor.slices, _LEAST_SLICES)
        if slices > factor.slices:
            solution = read_solution(rebase, factor._replace(slices=slices), state.solution.method)
            state = replace(state, solution=solution)
        column = combination.take(np.s_[:, None])
        coefficients = 0.0 - rebase.apply(column, slices, factor.norms)[:-1, 0]
        estimate = estimate._replace(coefficients=coefficients, combination=combination)
    covariance = state.covariance
    if Capability.SANDWICH not in estimator.capabilities:
        covariance = Covariance("none", np.broadcast_to(np.nan, (state.rank, state.rank)))
    state = replace(state, estimate=estimate._replace(**fields), covariance=covariance)
    if Capability.SUMS_OF_SQUARES not in estimator.capabilities:
        return state
    scale = root_mean_square(state.residual_length, state.df_resid)
    return replace(state, estimate=state.estimate._replace(scale=scale))


def with_scale(state: State) -> State:
    """The state with a sigma: that of its residuals, if the estimator has none of its own."""
    if not math.isnan(state.scale):
        return state
    length = float(np.linalg.norm(state.remember(residuals) * state.rows.root_weights))
    scale = root_mean_square(length, state.df_resid)
    return replace(state, estimate=state.estimate._replace(scale=scale))


def fitted_solution(state: State) -> Solution:
    """The solution whose factor is `State.fitted_factor`, which is what a fit keeps when saved."""
    coefficients = state.estimate.coefficients
    return state.solution._replace(factor=state.fitted_factor, coefficients=coefficients)


def root_mean_square(length: float, df: int) -> float:
    """sqrt(sum of squares / df), from the root of that sum; NaN without any df."""
    return length / math.sqrt(df) if df > 0 else math.nan

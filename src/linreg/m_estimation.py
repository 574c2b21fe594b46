"""M-estimation by iteratively reweighted least squares (Huber, 1981).

The iteration runs on the whitened predictors of the least-squares fit. They are orthonormal, so
each step is a small, well-conditioned solve whatever the design's offsets, units and correlations.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.blocks import combine, cross, sum_blocks
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.design.rebase import rebase_of
from linreg.diagnostics.normality import quantiles
from linreg.errors import ModelError
from linreg.estimation import estimate
from linreg.linalg.extended import ROUNDOFF, Pair, add
from linreg.linalg.solver import read_solution
from linreg.state import Covariance, Robustness, State, weighted_residuals

# The median absolute value of a standard normal, rounded as R's MASS rounds it.
_NORMAL_MEDIAN = 0.6745
# Converged: the fitted values move by less than this many standard errors.
_TOLERANCE = 1e-8
# Residuals updated step by step lose the digits by which they shrink, so are then recomputed.
_MOST_SHRINKAGE = 1e3
_LEAST_SUPPORT = 1e-10


class Loss(NamedTuple):
    tuning: float
    """The constant that gives 95% efficiency under normal errors."""
    weight: Callable[[Floats], Floats]
    """psi(u) / u, as a function of abs(u) / tuning."""
    slope: Callable[[Floats], Floats]
    """The derivative of psi, likewise."""


def _bisquare_slope(size: Floats) -> Floats:
    square: Floats = np.minimum(size, 1.0) ** 2
    return (1 - square) * (1 - 5 * square)


LOSSES = {
    "huber": Loss(
        1.345, lambda size: 1 / np.maximum(size, 1.0), lambda size: (size <= 1).astype(float)
    ),
    "bisquare": Loss(4.685, lambda size: (1 - np.minimum(size, 1.0) ** 2) ** 2, _bisquare_slope),
}


def m_estimate(design: Design, rows: Rows, loss: str, tuning: float, most_iterations: int) -> State:
    """Start from least squares, and take the scale anew at each step from the median residual."""
    state = estimate(design, rows, resistant=True)
    whitened = np.hstack(state.map_rows(lambda _, values: values, state.is_kept))
    if rows.precision is not None:
        whitened *= np.sqrt(rows.precision)
    residuals = weighted_residuals(state)
    noise = 4 * ROUNDOFF * _median(np.abs(design.observed(rows) * _roots(rows)), rows)
    scale = anchor = _scale(residuals, rows) if state.residual_length else 0.0
    moved, iterations, converged = np.zeros(state.rank), 0, False
    while scale > noise and not converged and iterations < most_iterations:
        weights = LOSSES[loss].weight(np.abs(residuals) / (scale * tuning))
        step = _step(
            whitened, residuals, weights if rows.frequency is None else weights * rows.frequency
        )
        residuals -= combine(step[None], whitened)[0]
        moved += step
        scale, iterations = _scale(residuals, rows), iterations + 1
        converged = math.hypot(*step) <= _TOLERANCE * scale
        if scale * _MOST_SHRINKAGE < anchor:
            state, moved = _moved(state, moved, max(scale, noise)), np.zeros(state.rank)
            residuals = weighted_residuals(state)
            scale = anchor = _scale(residuals, rows)

    if scale <= noise:
        weights = (
            (np.abs(residuals) <= _MOST_SHRINKAGE * noise).astype(float)
            if iterations
            else np.ones(rows.length)
        )
        scale, converged, meat = 0.0 if state.df_resid else math.nan, True, None
    else:
        size = np.abs(residuals) / (scale * tuning)
        weights = LOSSES[loss].weight(size)
        meat = np.eye(state.rank) * _variance(
            state, weights * size * tuning, LOSSES[loss].slope(size)
        )
    detail = "Sigma is the median absolute residual over 0.6745. R-squared and AIC do not apply."
    return replace(
        _moved(state, moved, scale),
        covariance=Covariance("M-estimate", meat, detail=detail),
        robustness=Robustness(loss, tuning, scale, weights, iterations, most_iterations, converged),
    )


def _roots(rows: Rows) -> Floats | float:
    return 1.0 if rows.precision is None else np.sqrt(rows.precision)


def _median(values: Floats, rows: Rows) -> float:
    """Reorders ``values``."""
    if rows.frequency is not None:
        return float(quantiles(values, rows.frequency, np.array([0.5]))[0])
    middle = len(values) // 2
    values.partition(middle)  # np.median partitions at two or three places, which is far slower
    return float(
        values[middle] if len(values) % 2 else (values[middle] + values[:middle].max()) / 2
    )


def _scale(residuals: Floats, rows: Rows) -> float:
    return _median(np.abs(residuals), rows) / _NORMAL_MEDIAN


def _step(whitened: Floats, residuals: Floats, weights: Floats) -> Floats:
    """The weighted regression of the residuals on the whitened predictors."""

    def on_block(block: slice) -> Floats:
        weighted = whitened[:, block] * weights[block]
        return np.hstack(
            [cross(weighted, whitened[:, block]), cross(weighted, residuals[None, block])]
        )

    sums = sum_blocks(on_block, len(weights), len(whitened))
    supports, axes = np.linalg.eigh(sums[:, :-1])
    if len(supports) and supports[0] <= _LEAST_SUPPORT * supports[-1]:
        raise ModelError(
            "The loss rejects every row that determines some coefficient, as it can when a level "
            "has a few scattered rows. Use loss='huber', or merge such levels."
        )
    return axes @ (sums[:, -1] @ axes / supports)  # type: ignore[no-any-return]


def _variance(state: State, psi: Floats, slopes: Floats) -> float:
    """Huber's K² mean(psi²) / mean(psi')², with K = 1 + k var(psi') / (n mean(psi')²)."""
    n, counts = state.observations, state.rows.frequency
    slope = float(np.average(slopes, weights=counts))
    if slope <= 0:
        return math.nan
    spread = float(np.average((slopes - slope) ** 2, weights=counts)) * n / (n - 1)
    correction = 1 + state.rank * spread / (n * slope**2)
    return (
        (correction / slope) ** 2 * float(np.average(psi**2, weights=counts)) * n / state.df_resid
    )


def _moved(state: State, step: Floats, scale: float) -> State:
    """The state with its whitened coefficients moved, and with residuals of about this size."""
    factor, kept = state.solution.factor, state.is_kept
    change = np.zeros_like(factor.inverse.high)
    change[:, -1] = -factor.inverse.high[:, kept] @ step
    inverse = add(factor.inverse, Pair(change))
    triangle = factor.triangle.copy()
    triangle[:-1, -1] = -triangle[:-1, :-1] @ inverse.high[:-1, -1]
    factor = factor._replace(
        triangle=triangle,
        inverse=inverse,
        residual=scale * math.sqrt(state.df_resid) if scale > 0 else 0.0,
        perfect=not scale > 0,
        slices=max(factor.slices, 2),
    )
    return replace(
        state, solution=read_solution(rebase_of(state.basis), factor, state.solution.method)
    )

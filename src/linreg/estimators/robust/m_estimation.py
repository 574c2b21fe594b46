"""M-estimation by iteratively reweighted least squares (Huber, 1981).

The iteration runs on the whitened predictors of the least-squares fit. They are orthonormal, so
each step is a small, well-conditioned solve whatever the design's offsets, units and correlations.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ModelError
from linreg.linalg.blocks import cross, sum_blocks
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.points import Points
from linreg.model.covariance import Covariance
from linreg.model.degeneracy import require_in_range
from linreg.model.estimate import moved, with_estimate
from linreg.model.estimator import Estimator
from linreg.model.level_coordinates import level_coordinates, weighted_points
from linreg.model.solving import least_squares
from linreg.model.state import State, weighted_residuals
from linreg.stats.quantiles import median, median_scale

# Converged: the estimating equations hold to about this many standard errors.
_TOLERANCE = 1e-8
# Residuals updated step by step carry the rounding of those steps, so they are recomputed once the
# steps have been this many times the scale.
MOST_DRIFT = 1e3
# A row counts as fitted exactly within this many times the rounding of the response.
EXACT_WITHIN = 1e3
# The weights leave some coefficient next to no data below this relative eigenvalue.
_LEAST_SUPPORT = 1e-10
# The iteration brings the fit at least this near, in tuning constants, to a row that sets it.
_MET_WITHIN = 1e-6


class Loss(NamedTuple):
    """A loss rho of the residual u in sigmas, given by its derivative psi."""

    tuning: float
    """By default, the constant that gives 95% efficiency under normal errors."""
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


class Reweighting(NamedTuple):
    """The findings of an M-estimate."""

    weights: Floats
    """Shape (n,), or empty in a fit that was saved."""
    iterations: int
    capturing: int | None = None
    """How many rows have captured it, in a fit that was saved. Else the rows tell."""


def m_estimate(
    estimator: Estimator, design: Design, rows: Rows, loss: Loss, most_iterations: int
) -> State:
    """Start from least squares, and take the scale anew at each step from the median residual."""
    state = require_in_range(least_squares(design, rows, resistant=True))
    noise, tuning = noise_of(design, rows), loss.tuning
    if state.residual_length:
        state, residuals, iterations = _iterate(estimator, state, loss, most_iterations, noise)
    else:
        state = with_estimate(state, estimator, scale=state.scale)
        residuals, iterations = np.zeros(rows.length), 0
    if state.scale > 0:
        size = np.abs(residuals) / (state.scale * tuning)
        weights, slopes = loss.weight(size), loss.slope(size)
        meat = np.eye(state.rank) * _variance(state, weights * size * tuning, slopes)
    else:
        weights, meat = (np.abs(residuals) <= EXACT_WITHIN * noise).astype(float), None
    detail = "Sigma is the median absolute residual over 0.6745. R-squared and AIC do not apply."
    findings = Reweighting(weights, iterations)
    state = with_estimate(state, estimator, scale=state.scale, findings=findings)
    return replace(state, covariance=Covariance("M-estimate", meat, detail=detail))


def _iterate(
    estimator: Estimator, state: State, loss: Loss, most_iterations: int, noise: float
) -> tuple[State, Floats, int]:
    """The fit, its weighted residuals (n,) and the number of steps, once the estimate settles.

    A scale that is only ``noise`` counts as 0.
    """
    rows, root_count, tuning = state.rows, math.sqrt(state.observations), loss.tuning
    points, axes = weighted_points(state), state.remember(level_coordinates)
    counts = 1.0 if rows.frequency is None else rows.frequency
    residuals, drift = weighted_residuals(state), state.residual_length / root_count
    scale = median_scale(residuals, rows.frequency)
    steps = np.zeros(points.width)
    iterations, converged = 0, False

    def moved_by(step: Floats, scale: float) -> State:
        whitened = step if axes is None else axes.to_whitened(step[:, None])[:, 0]
        return with_estimate(
            state, estimator, moved(state, whitened), scale=scale, converged=converged
        )

    while True:
        if drift > MOST_DRIFT * scale:
            state, steps = moved_by(steps, max(scale, noise)), np.zeros_like(steps)
            residuals = weighted_residuals(state)
            scale, drift, converged = median_scale(residuals, rows.frequency), 0.0, False
        if converged or scale <= noise or iterations == most_iterations:
            break
        size = np.abs(residuals) / (scale * tuning)
        step, imbalance = _step(points, residuals, loss.weight(size) * counts)
        is_rescue = step is None
        if step is None:
            # One gross outlier drags its whole level away, and the bisquare then rejects all of
            # those rows. Huber's weights are never zero, so they bring the level back.
            weights = LOSSES["huber"].weight(size) * counts
            step, imbalance = _step(points, residuals, weights, graded=True)
            assert step is not None
        converged = imbalance <= _TOLERANCE * scale * min(tuning, 1.0)
        if converged and is_rescue and not loss.weight(size).all():
            raise ModelError(
                "The loss rejects every row that determines some coefficient, as it can when a "
                "level has a few scattered rows. Use loss='huber', or merge such levels."
            )
        residuals -= points.along(step)
        steps += step
        drift += math.hypot(*step) / root_count
        scale, iterations = median_scale(residuals, rows.frequency), iterations + 1
    if scale <= noise:
        scale, converged = 0.0, True
    return moved_by(steps, scale), residuals, iterations


def undecided(state: State, loss: Loss) -> str:
    """Why a converged bisquare estimate has rivals, if it plainly does. Its loss is not convex.

    Two rows of one cell that lie far apart start equally far from the fit. That is a ridge of the
    loss, from which rounding may tip the iteration towards either row.
    """
    tuning, scale, weights = loss.tuning, state.scale, state.estimate.findings.weights
    if not scale > 0:
        return ""
    rows, points = state.rows, weighted_points(state)
    counts = rows.frequency_or_ones
    size = np.abs(weighted_residuals(state)) / (scale * tuning)
    if _step(points, size, loss.slope(size) * counts)[0] is None:
        return "it lies between rows that disagree, where the loss has no minimum"
    is_met = (size < _MET_WITHIN) & (counts == 1)
    if weights.all() or not is_met.any():
        return ""
    # A row that alone sets a coefficient is fitted exactly whatever its response.
    probe = is_met * (2 + np.cos(np.arange(rows.length)))

    def is_alone(given: Floats) -> Mask:
        step = _step(points, probe, given)[0]
        if step is None:
            return np.zeros(rows.length, dtype=bool)
        return np.asarray(is_met & (np.abs(probe - points.along(step)) < _MET_WITHIN))

    if (chosen := is_alone(weights * counts) & ~is_alone(counts)).any():
        row = rows.first_label(chosen)
        return f"a coefficient rests on {row} alone, as the other rows that bear on it are rejected"
    return ""


def noise_of(design: Design, rows: Rows) -> float:
    """The rounding of a typical response, or of the smallest other one if most are zero."""
    sizes = np.abs(rows.times_root_precision(design.observed(rows)))
    typical = median(sizes, rows.frequency) or sizes.min(where=sizes > 0, initial=sizes.max())
    return 4 * ROUNDOFF * float(typical)


def _step(
    points: Points, residuals: Floats, weights: Floats, *, graded: bool = False
) -> tuple[Floats | None, float]:
    """The weighted regression of the residuals on the whitened predictors, and its score's length.

    Unless ``graded``, there is no regression if the weights leave some coefficient next to no data.
    """
    rest, levels, codes, own = points
    if not levels:
        return (_graded_step if graded else _plain_step)(rest, residuals, weights)
    # The levels' axes stay orthogonal under any weights, so they come off as means.
    weighted, imbalance = own * weights, math.hypot(*points.total(weights * residuals))
    supports = np.bincount(codes, own * weighted, levels)
    largest, is_used = supports.max(), np.bincount(codes, own != 0, levels) > 0
    if not graded and (supports[is_used] <= _LEAST_SUPPORT * largest).any():
        return None, imbalance
    within = np.vstack([rest, residuals])
    means = np.array([np.bincount(codes, weighted * row, levels) for row in within], float)
    means /= np.where(supports, supports, 1.0)
    within -= own * means[:, codes]
    if graded and len(rest):
        step: Floats | None = _graded_step(within[:-1], within[-1], weights)[0]
    else:
        step = _plain_step(within[:-1], within[-1], weights, largest)[0]
    return None if step is None else np.append(means[-1] - step @ means[:-1], step), imbalance


def _plain_step(
    whitened: Floats, residuals: Floats, weights: Floats, largest: float = 0.0
) -> tuple[Floats | None, float]:
    """`_step` on written-out columns, given the ``largest`` support of any other column."""

    def on_block(block: slice) -> Floats:
        columns = whitened[:, block]
        weighted = columns * weights[block]
        return np.hstack([cross(weighted, columns), cross(weighted, residuals[None, block])])

    sums = sum_blocks(on_block, len(weights), len(whitened))
    supports, axes = np.linalg.eigh(sums[:, :-1])
    score = sums[:, -1]
    if len(supports) and supports[0] <= _LEAST_SUPPORT * max(supports[-1], largest):
        return None, math.hypot(*score)
    return axes @ (score @ axes / supports), math.hypot(*score)


def _graded_step(whitened: Floats, residuals: Floats, weights: Floats) -> tuple[Floats, float]:
    """`_step` for positive weights whose range is too wide for their cross-products."""
    triangle = np.linalg.qr((whitened * np.sqrt(weights)).T, mode="r")
    _, roots, axes = np.linalg.svd(triangle)
    score = whitened @ (weights * residuals)
    supports = np.maximum(roots, ROUNDOFF * roots[0]) ** 2
    return (axes @ score / supports) @ axes, math.hypot(*score)


def _variance(state: State, psi: Floats, slopes: Floats) -> float:
    """Huber's K² mean(psi²) / mean(psi')², with K = 1 + k var(psi') / (n mean(psi')²)."""
    n, counts = state.observations, state.rows.frequency
    slope = float(np.average(slopes, weights=counts))
    if slope <= 0:
        return math.nan
    spread = float(np.average((slopes - slope) ** 2, weights=counts)) * n / (n - 1)
    correction = 1 + state.rank * spread / (n * slope**2)
    mean_square = float(np.average(psi**2, weights=counts))
    return (correction / slope) ** 2 * mean_square * n / state.df_resid

"""The MM-estimate of a design, and its covariance. `linalg.high_breakdown` does the search."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.design.basis import place_origins, sample_of
from linreg.design.design import NOTHING_BARRED, Design
from linreg.design.swamping import refuse_far_means
from linreg.errors import ModelError
from linreg.estimators.robust.m_estimation import EXACT_WITHIN, MOST_DRIFT, Reweighting, noise_of
from linreg.linalg.high_breakdown import (
    LEAST_SUPPORT,
    MOST_FOR_RANDOM_STARTS,
    S_TUNING,
    MMEstimate,
    bisquare_root,
    mm_estimate,
)
from linreg.linalg.points import Points
from linreg.model.covariance import Covariance
from linreg.model.degeneracy import require_in_range
from linreg.model.estimate import moved, with_estimate
from linreg.model.estimator import Estimator
from linreg.model.level_coordinates import of_full_rank, weighted_points
from linreg.model.outlying import numeric_predictors, predictor_distances, remote_rows
from linreg.model.solving import Totals, least_squares
from linreg.model.state import State, weighted_residuals
from linreg.stats.robust_distances import line_distances

# Each search gains at least ten digits on an outlier that dwarfs the other residuals.
_MOST_SEARCHES = 40
_MOST_FOR_MCD, _FAR_ON_A_LINE = 15, 3.0
_ALONE, _HIGH_LEVERAGE = 1 - 1e-6, 0.2
# Beside a value _FAR times a column's usual size, the others' squares keep only six digits.
_FAR, _DRAWN_TO = 1e5, 1e4
_LEAST_SHRINKAGE = 1e-140  # whose square is still in range
_DETAIL = "Sigma is the scale of the S-estimate. R-squared and AIC do not apply."
_FEW_ROWS = " Some coefficients rest on few rows, so their standard errors may be too small."


def mm_fit(
    estimator: Estimator,
    design: Design,
    rows: Rows,
    tuning: float,
    most_iterations: int,
    on_step: Callable[[], object],
) -> State:
    """The state of an MM-estimate, whose last stage has the bisquare with this ``tuning``.

    The other rows would be lost in the rounding of one whose predictors are very far out, so a
    small weight draws it in. If it is rejected even so, the estimate is that of the true rows: the
    weight can only lower the loss of a fit, and has not lowered that of the best. A row that can
    only hold a code is rejected unseen, or it would pin a weak slope to zero.
    """
    refuse_far_means(design, rows)
    codes, shrinkage = remote_rows(design, rows), _shrinkage(design, rows)
    shrinkage[codes] /= _DRAWN_TO**2
    if shrinkage.min() < _LEAST_SHRINKAGE:
        raise ModelError(
            f"A predictor in {rows.label(int(shrinkage.argmin()))} is too far out to compute with. "
            "Mend it or drop the row; if it is a code for a missing value, use NaN."
        )
    fit = functools.partial(_fit, estimator, design, tuning, most_iterations, on_step, codes)
    while (is_far := shrinkage < 1).any():
        precision, weights = (
            shrinkage**2 * (1.0 if given is None else given)
            for given in (rows.precision, rows.weights)
        )
        state, is_rejected = fit(replace(rows, precision=precision, weights=weights))
        if is_rejected[is_far].all():
            _, weight, log_precision = Totals.of(rows)
            return replace(state, kept_rows=rows, total_weight=weight, log_precision=log_precision)
        shrinkage[~is_rejected] = 1.0
    return fit(rows)[0]


def _shrinkage(design: Design, rows: Rows) -> Floats:
    """What each row is multiplied by, (n,), to draw in any of its columns that is too far out."""
    shrinkage = np.ones(rows.length)
    with np.errstate(all="ignore"):
        basis = place_origins(design.sources, design.layout(NOTHING_BARRED), rows, resistant=True)
        for column in basis.block(rows, slice(0, rows.length))[:-1]:
            sample = np.sort(column[sample_of(rows)])
            sizes = np.abs(column - sample[len(sample) // 2])
            sample = np.sort(sizes[sample_of(rows)])
            usual = sample[sample > 0]  # a level's column, or its slope's, is mostly zero
            unit = usual[len(usual) // 4] if len(usual) else np.inf
            far = np.flatnonzero(sizes > _FAR * unit)
            shrinkage[far] = np.minimum(shrinkage[far], _DRAWN_TO * unit / sizes[far])
    return shrinkage


def _fit(
    estimator: Estimator,
    design: Design,
    tuning: float,
    most_iterations: int,
    on_step: Callable[[], object],
    codes: Integers,
    rows: Rows,
) -> tuple[State, Mask]:
    """The estimate, and the rows (n,) that both of its stages reject, among them the ``codes``."""
    state = require_in_range(least_squares(design, rows, resistant=True))
    if not state.residual_length:
        findings = Reweighting(np.ones(rows.length), 0)
        state = with_estimate(state, estimator, scale=state.scale, findings=findings)
        covariance = Covariance("MM-estimate", detail=_DETAIL)
        return replace(state, covariance=covariance), np.zeros(rows.length, bool)
    columns, turn = of_full_rank(state, weighted_points(state))
    noise, trust = noise_of(design, rows), _trust(state)
    if len(codes):
        columns = columns.times(np.bincount(codes, minlength=rows.length) == 0)
    for _ in range(_MOST_SEARCHES):
        response = weighted_residuals(state).copy()
        response[codes] = _FAR * np.abs(response).max()
        found = mm_estimate(
            columns,
            response,
            rows.frequency,
            noise=noise,
            trust=trust,
            tuning=tuning,
            most_iterations=most_iterations,
            on_step=on_step,
        )
        combination = moved(state, turn @ found.coefficients)
        state = with_estimate(state, estimator, combination, scale=found.scale)
        drift = math.hypot(*found.coefficients) / math.sqrt(state.observations)
        # After a long move the residuals are mostly its rounding, so the search is made again.
        if drift <= MOST_DRIFT * found.scale:
            break
    if found.scale > found.floor:
        scale, weights = found.scale, bisquare_root(found.residuals, tuning * found.scale) ** 2
    else:
        scale, weights = 0.0, (np.abs(found.residuals) <= EXACT_WITHIN * found.floor).astype(float)
    counts = rows.frequency_or_ones
    leverages = _leverages(rows, columns, weights, counts)
    is_alone = leverages > _ALONE
    meat = _meat(columns, turn, counts, found, tuning, is_alone) if scale else None
    findings, converged = Reweighting(weights, found.iterations), found.converged or not scale
    state = with_estimate(state, estimator, scale=scale, converged=converged, findings=findings)
    # The sandwich is too small by a share of about k / n. So much wider is t on n / k df.
    df = max(min(state.observations // max(state.rank, 1), state.df_resid), 1)
    detail = f"{_DETAIL} Tests take {df:,} df, the observations for each coefficient."
    detail += _FEW_ROWS * bool((leverages[~is_alone] > _HIGH_LEVERAGE).any())
    is_rejected = (weights == 0) & (np.abs(found.s_residuals) > S_TUNING * scale)
    return replace(state, covariance=Covariance("MM-estimate", meat, df, detail)), is_rejected


def _trust(state: State) -> Floats | None:
    """Weights (n,) that leave leverage points out of a start, if random ones may not do."""
    if state.rank <= MOST_FOR_RANDOM_STARTS:
        return None
    distances, limit = predictor_distances(state)
    excess = np.maximum(distances / limit, 1.0)
    if len(state.design.degrees()) > _MOST_FOR_MCD and len(points := numeric_predictors(state)):
        excess = np.maximum(excess, line_distances(points) / _FAR_ON_A_LINE)
    return excess**-4


def _leverages(rows: Rows, columns: Points, weights: Floats, counts: Floats) -> Floats:
    """The leverages (n,) under the robust weights; an error if these leave a coefficient out."""
    supports, axes = np.linalg.eigh(columns.gram(weights * counts))
    if (supports < LEAST_SUPPORT).any():
        row = rows.label(int(np.abs(columns.along(axes[:, 0])).argmax()))
        raise ModelError(
            f"The MM-estimate rejects {row}, and the rows that it keeps say next to nothing of "
            "some coefficient. If a predictor there is far out, as a code for a missing value is, "
            "mend it or drop the row. If its level has a few scattered rows, merge that level."
        )
    return weights * columns.quadratic((axes / supports) @ axes.T)


def _meat(
    columns: Points, turn: Floats, counts: Floats, found: MMEstimate, tuning: float, is_alone: Mask
) -> Floats:
    """The sandwich of Croux, Dhaene and Hoorelbeke (2003), which allows for the estimated scale.

    With u and u0 the MM and S residuals in sigmas, a row's influence is

        inverse(sum(psi'(u) qq')) (psi(u) q - (rho(u0) - 1/2) d),

    where d = sum(psi'(u) u q) / sum(rho'(u0) u0) carries the scale's error to the coefficients.
    """
    u, left = found.residuals / found.scale, bisquare_root(found.residuals, tuning * found.scale)
    psi, slopes = u * left**2, left * (5 * left - 4)
    s_left = bisquare_root(found.s_residuals, S_TUNING * found.scale)
    rho = 1 - s_left * s_left * s_left
    d, shared = columns.total(np.array([slopes * u, psi * rho]) * counts)
    d /= np.sum(6 * s_left**2 * (1 - s_left) * counts)
    squares = psi**2
    if is_alone.any():
        # Such a row is fitted exactly whatever its error, so it is given that of a typical row.
        others = counts * ~is_alone
        typical = np.average(squares, weights=others) / np.average(slopes, weights=others) ** 2
        squares[is_alone] = typical
    filling = columns.gram(squares * counts) - np.outer(d, shared) - np.outer(shared, d)
    filling += np.sum((rho**2 - 0.25) * counts) * np.outer(d, d)
    if (np.linalg.eigvalsh(filling) < 0).any():
        # Their formula takes the mean of rho for 1/2, which in few rows can make a variance
        # negative. This term completes the sum of the squared influences.
        filling += np.sum((0.5 - rho) * counts) * np.outer(d, d)
    curvatures, axes = np.linalg.eigh(columns.gram(slopes * counts))
    if (curvatures <= 0).any():  # no minimum, and so no errors
        return np.full(filling.shape, np.nan)
    bread = turn @ (axes / curvatures) @ axes.T
    meat: Floats = bread @ filling @ bread.T
    return (meat + meat.T) / 2

"""Wald's F test of a `Subspace`, under whichever covariance the fit has."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from linreg.arrays import Floats
from linreg.inference.combinations import leans, rounding_in
from linreg.inference.subspaces import Subspace, extra_length, length_beyond
from linreg.linalg.solver import spectral_norm
from linreg.model.goodness import sigma
from linreg.model.state import State

# A sandwich is singular, as it is with too few clusters, below this relative eigenvalue.
_SINGULAR_BELOW = 1e-11
_WIDEST_FOR_EIGENVALUES = 200


class FTest(NamedTuple):
    """An F statistic with its two degrees of freedom."""

    statistic: float
    df: int
    denominator_df: float
    p_value: float


def f_test(statistic: float, df: int, denominator_df: float) -> FTest:
    """An F statistic with its p-value."""
    return FTest(statistic, df, denominator_df, float(special.fdtrc(df, denominator_df, statistic)))


def wald_test(state: State, whole: Subspace, part: Subspace | None = None) -> FTest:
    """Test a hypothesis, given that a ``part`` of it holds; NaN if the covariance cannot."""
    df = len(whole.distances) - (0 if part is None else len(part.distances))
    if not df or not sigma(state) > 0 or is_beyond_rank(state, len(whole.distances)):
        return f_test(math.nan, df, state.df_tests)
    if math.isnan(ratio := _length(state, whole, part) / sigma(state)):
        return f_test(math.nan, df, state.df_tests)
    tests = state.covariance.tests
    scale, denominator_df = tests.joint_df(state, whole.directions)
    found = f_test(scale * ratio * ratio / df, df, denominator_df)
    if not state.covariance.choice.has_own_tests:
        return found
    directions, distances, _ = whole
    if part is not None and len(part.distances) and (meat := state.covariance.meat) is not None:
        # What is tested is the rest of the hypothesis, which is uncorrelated with the part.
        beyond = linalg.null_space(part.directions @ meat @ directions.T).T
        directions, distances = beyond @ directions, beyond @ distances
    return found._replace(p_value=tests.joint_p_value(state, directions, distances))


def is_beyond_rank(state: State, equations: int) -> bool:
    """Whether these are more equations than the covariance can test together."""
    return equations > state.covariance.choice.greatest_rank(state)


def _length(state: State, whole: Subspace, part: Subspace | None) -> float:
    """`extra_length` in the metric of the meat; NaN if that is singular along the hypothesis."""
    meat, nested = state.covariance.meat, state.covariance.nested
    if nested is not None and leans(nested @ whole.directions.T, 1.0).any():
        return math.nan
    if meat is None:
        return extra_length(whole, part)
    variance, rounding = _meat_along(meat, whole), rounding_in(meat)
    if np.isnan(variance).any():
        return math.nan
    if part is None and len(variance) > _WIDEST_FOR_EIGENVALUES:
        return _length_by_cholesky(variance, whole.distances, rounding)
    variances, vectors = np.linalg.eigh(variance)
    if variances[0] <= max(_SINGULAR_BELOW * variances[-1], rounding):
        return math.nan
    within = vectors[:0] if part is None else part.directions @ whole.directions.T @ vectors
    roots = np.sqrt(variances)
    return length_beyond(whole.distances @ vectors / roots, within * roots)


def _meat_along(meat: Floats, subspace: Subspace) -> Floats:
    if subspace.coordinates is not None:
        return meat[subspace.coordinates, subspace.coordinates]
    return subspace.directions @ meat @ subspace.directions.T


def _length_by_cholesky(variance: Floats, distances: Floats, rounding: float) -> float:
    """The distances' length in standard errors, by Cholesky; NaN if the variance is singular."""
    lowered = variance.copy()
    if rounding < np.abs(variance.diagonal()).max():
        rounding = max(_SINGULAR_BELOW * spectral_norm(variance), rounding)
    np.fill_diagonal(lowered, variance.diagonal() - rounding)
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return math.nan
    return math.hypot(*linalg.solve_triangular(np.linalg.cholesky(variance), distances, lower=True))

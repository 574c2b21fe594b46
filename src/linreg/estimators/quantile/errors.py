"""Hendricks and Koenker's (1992) sandwich, which R calls "nid".

V = q (1 - q) H⁻¹ J H⁻¹, with J = Σ w² xx' and H = Σ w f xx'. A row's density f at its quantile is
2h over the gap there between the fits at q + h and q - h.
"""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.covariance.nested_effects import mixtures_of
from linreg.errors import ModelWarning, counted, warn
from linreg.estimators.quantile.vertex import VertexSearch
from linreg.model.covariance import Classical, Covariance
from linreg.model.state import State, residuals

_FEWEST_BEYOND = 5
_TAIL = 0.2
_THIN_TAIL = (
    f"With under {_FEWEST_BEYOND} observations beyond the quantile for each coefficient, the "
    "errors run small: a 95% interval may cover only 80% to 90%."
)
# Steps of one error add a twelfth to the variance, and make the densities coarse too.
_LONGEST_JUMP = 1
# Under this share of the greatest density, a direction has none.
_NO_DENSITY_BELOW = 1e-13


class LocalDensity(Classical):
    """What the default ``cov=`` stands for in a quantile regression."""

    name = "nid"
    why_nested = (
        "An estimate has no standard error where the response has no measurable density at the "
        "quantile: with heavy ties, or too few rows beyond it or in a level."
    )

    def why_no_variance(self) -> str:
        return self.why_nested


NID = LocalDensity()


def bandwidth(q: float, observations: int) -> float:
    """Hall and Sheather's h for 95% intervals, halved until q ± h are quantiles."""
    z = special.ndtri(q)
    shape = 1.5 * math.exp(-z * z) / (2 * math.pi) / (2 * z * z + 1)
    h = math.cbrt(special.ndtri(0.975) ** 2 * shape / observations)
    while h >= min(q, 1 - q):
        h /= 2
    return h


def why_no_errors(state: State, q: float, on_fit: int) -> str:
    """Why no estimate is near normal, if that is so, given the observations that are ``on_fit``."""
    n, rank = state.observations, state.rank
    if (beyond := n * min(q, 1 - q)) < (needed := max(_FEWEST_BEYOND, rank)) - 1e-9:
        return (
            f"{beyond:.3g} of the {n:,} observations are expected beyond the quantile {q:g}, and "
            f"errors need {needed}. Use more rows, or a q nearer to 0.5."
        )
    # Then the response moves in steps of over two standard errors, in each of `rank` equal cells.
    if on_fit - rank > 2 * math.sqrt(rank * n * q * (1 - q)):
        return (
            f"{on_fit:,} of the {n:,} observations are tied on the fit, so the estimates move in "
            "jumps. Model the mean with ols, or spread whole numbers over their unit by adding "
            "uniform noise."
        )
    return ""


def without_errors(state: State, reason: str) -> Covariance:
    """The covariance in which every error is NaN, for this reason."""
    reason = f"Standard errors are NaN: {reason}"
    unknown = np.full((state.rank, state.rank), np.nan)
    return Covariance(NID.name, unknown, None, reason, NID, mixtures_of(np.eye(state.rank)))


def sandwich(state: State, q: float, search: VertexSearch) -> Covariance:
    """The covariance of the fit at ``q``. A row where the two other fits meet has no density."""
    rows, points, h = state.rows, search.points, bandwidth(q, state.observations)
    gaps = search.gaps(q - h, q + h)
    is_open = gaps > 0
    densities = np.divide(2 * h * state.scale, gaps, out=np.zeros(rows.length), where=is_open)
    weights = rows.weights_or_ones
    sizes, axes = np.linalg.eigh(points.gram(weights * densities))
    is_known = sizes > _NO_DENSITY_BELOW * sizes[-1]
    bread = search.turn @ axes[:, is_known] / sizes[is_known] @ axes[:, is_known].T
    variance = q * (1 - q) * points.gram(weights * rows.root_precision**2)
    meat = bread @ variance @ bread.T
    detail, nested = "", None
    if closed := int(rows.frequency_or_ones[~is_open].sum()):
        detail = (
            f"The fits at {q - h:.3g} and {q + h:.3g}, from which the errors come, meet or cross "
            f"at {counted(closed, 'observation')}."
        )
    if not is_known.all():
        nested = mixtures_of((search.turn @ axes[:, ~is_known]).T)
        warn(f"Some standard errors are NaN. {detail} {NID.why_nested}", ModelWarning)
    tail = min(q, 1 - q)
    is_thin = tail < _TAIL and tail * state.observations < _FEWEST_BEYOND * state.rank
    for doubt in filter(None, (_THIN_TAIL * is_thin, _about_ties(state, search, variance))):
        warn(doubt, ModelWarning)
        detail = f"{detail} {doubt}".strip()
    return Covariance(NID.name, (meat + meat.T) / 2, None, detail, NID, nested)


def _about_ties(state: State, search: VertexSearch, variance: Floats) -> str:
    """Sentences on ties that make the fit jump at some row, given the scores' ``variance`` (r, r).

    The fit stays on its tied rows until the sum of the scores has changed by all of theirs. Along
    a row, that change over its standard deviation is the jump there, in standard errors.
    """
    rows = state.rows
    tied = np.flatnonzero(np.abs(state.remember(residuals)) <= search.rounding)
    counts = rows.frequency_or_ones[tied]
    if counts.sum() <= state.rank:
        return ""
    points, precision = search.points.take(tied), rows.root_precision[tied] ** 2
    # A row's own score is no tie.
    others = points.along(points.total(precision * counts)) - precision * points.squared_lengths()
    deviations = np.sqrt(points.quadratic(variance))
    jumps = others / np.where(deviations, deviations, np.inf)
    if jumps.max() <= _LONGEST_JUMP:
        return ""
    return (
        f"Responses are tied on the fit, which at {rows.label(int(tied[jumps.argmax()]))} moves in "
        f"jumps of about {jumps.max():.1f} standard errors: the errors may run small, and more "
        "so with longer jumps. Spread whole numbers over their unit by adding uniform noise."
    )

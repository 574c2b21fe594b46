"""The distribution of the largest |t| among comparisons with one control (Dunnett, 1955)."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import ModelError
from linreg.stats.student import critical_t, two_sided

MOST_COMPARISONS = 50
_GREATEST_LOADING = 0.999  # the grid grows without bound as a loading nears 1
_WIDEST = 40.0  # the normal tail has underflowed here
_SAMPLE_POINTS = 50_000
_SAMPLING_ERROR = 1e-4


def dunnett(t: Floats, covariance: Floats, df: int, level: float) -> tuple[Floats, float]:
    """The p-values of one family, and the half-width of its intervals in standard errors."""
    from scipy.optimize import brentq

    errors = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(errors, errors)
    ratio: Callable[[Floats], Floats]
    if (loadings := _loadings(correlation, errors)) is not None:
        ratio, tolerance = functools.partial(_integrated, loadings, df), 1e-12
    elif np.linalg.eigvalsh(correlation)[0] > -1e-10:
        ratio, tolerance = functools.partial(_sampled, correlation, df), _SAMPLING_ERROR
    else:
        raise ModelError(
            "The covariance of these comparisons is not positive, as two-way clusters can make it, "
            "so Dunnett's adjustment does not exist. Use adjust='holm'."
        )

    def tails(q: Floats) -> Floats:
        """P(max abs(T) > q), which lies between the tail of one comparison and Bonferroni's."""
        found: Floats = two_sided(q, df) * ratio(q).clip(1, len(t))
        return found.clip(max=1)

    least, most = critical_t(df, level), critical_t(df, 1 - (1 - level) / len(t))
    critical = brentq(
        lambda q: tails(np.array([q]))[0] - (1 - level), 0.99 * least, 1.01 * most, rtol=tolerance
    )
    return tails(np.abs(t)), float(critical)


def _loadings(correlation: Floats, errors: Floats) -> Floats | None:
    """The λ for which each correlation is λᵢλⱼ, as it is if the means are uncorrelated."""
    shared = abs(correlation[0, -1]) if len(errors) > 1 else 0.0
    if len(errors) <= 2:  # the sign of a single correlation does not matter
        loadings = np.full(len(errors), math.sqrt(shared))
    else:
        loadings = math.sqrt(shared * errors[0] * errors[-1]) / errors
        if np.abs(np.triu(correlation - np.outer(loadings, loadings), 1)).max() > 1e-11:
            return None
    return loadings if loadings.max() < _GREATEST_LOADING else None


def _integrated(loadings: Floats, df: int, q: Floats) -> Floats:
    """P(max |T| > q) / P(|T| > q). Given s and the control's error z, the T are independent."""
    from scipy.integrate import quad_vec

    distinct, repeats = np.unique(loadings.round(14), return_counts=True)
    own, width = np.sqrt(1 - distinct**2), 1 / math.sqrt(2 * df)
    step = own.min() / 5
    q = np.minimum(np.append(q, 0.0), 1e150)  # the tail at 0 is the density's normaliser
    peak = -np.log(np.hypot(1, q / math.sqrt(df)))
    single = np.maximum(two_sided(q, df), 1e-300)

    def integrand(x: float) -> Floats:
        log_s = np.minimum(peak + width * x, 50)
        w = np.minimum(q * np.exp(log_s), _WIDEST)
        density = np.exp(df * (log_s - np.expm1(2 * log_s) / 2))
        z = np.arange(step / 2, w.max(where=density > 0, initial=0) + 9, step)
        shift, w = z[:, None] * distinct, w[:, None, None]
        beyond = special.ndtr((shift - w) / own) + special.ndtr((-shift - w) / own)
        some_beyond = -np.expm1(np.log1p(-np.minimum(beyond, 1 - 1e-16)) @ repeats)
        values: Floats = some_beyond @ np.exp(-z * z / 2) * density / single
        return values

    # In widths of its peak, the density of log s falls slowest to the left, and with 1 df.
    totals: Floats = quad_vec(integrand, -12 - 40 / math.sqrt(df), 10, epsrel=1e-10, points=[0])[0]
    return totals[:-1] / totals[-1]  # type: ignore[no-any-return]


def _sampled(correlation: Floats, df: int, q: Floats) -> Floats:
    """P(max |T| > q) / P(|T| > q) for any correlations, by seeded quasi-Monte Carlo."""
    from scipy.stats import multivariate_t

    def inside(limit: float) -> float:
        corner = np.full(len(correlation), limit)
        distribution = multivariate_t(shape=correlation, df=df, allow_singular=True, seed=0)
        return float(distribution.cdf(corner, maxpts=_SAMPLE_POINTS, lower_limit=-corner))

    # A tail that the sampling cannot resolve keeps Bonferroni's bound.
    ratios, single = np.full(len(q), float(len(correlation))), two_sided(q, df)
    for i in np.flatnonzero(single * ratios > _SAMPLING_ERROR):
        ratios[i] = (1 - inside(q[i])) / single[i]
    return ratios

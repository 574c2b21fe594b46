"""P-values and intervals for a family of pairwise comparisons."""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.inference.combinations import covariance_of, errors_of
from linreg.model.state import State
from linreg.stats import studentized_range
from linreg.stats.dunnett import dunnett
from linreg.stats.student import critical_t, two_sided

ADJUSTMENTS = ("tukey", "dunnett", "holm", "bonferroni", "none")


def adjusted(t: Floats, means: int, df: Floats, adjust: str, level: float) -> tuple[Floats, Floats]:
    """The p-values of comparisons, and the half-width of their intervals in standard errors.

    Each row of ``t`` and ``df`` is a family of m comparisons among k ``means``; a NaN counts too.
    Tukey's p-values refer sqrt(2) |t| to the studentized range of k means. Holm's multiply the i-th
    least by m - i + 1 and keep them in order; having no intervals, they take Bonferroni's.
    Bonferroni's multiply each by m. Dunnett's need the covariances too: see `with_control`.
    """
    if adjust == "tukey" and means > 2:
        tails, critical = np.full((2, *t.shape), np.nan)
        for each in np.unique(df[df > 0]).tolist():
            own = df == each
            tails[own] = studentized_range.upper_tail(math.sqrt(2) * np.abs(t[own]), means, each)
            critical[own] = studentized_range.quantile(level, means, each) / math.sqrt(2)
        return tails, critical
    p_values = two_sided(t, df)
    if adjust not in ("holm", "bonferroni"):
        return p_values, critical_t(df, level)
    count = t.shape[1]
    critical = critical_t(df, 1 - (1 - level) / count)
    if adjust == "bonferroni":
        return (p_values * count).clip(max=1.0), critical
    return holm(p_values), critical


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values, for families along the last axis."""
    order, found = np.argsort(p_values), np.empty_like(p_values)
    scaled = np.take_along_axis(p_values, order, -1) * np.arange(order.shape[-1], 0, -1)
    np.put_along_axis(found, order, np.maximum.accumulate(scaled, -1).clip(max=1.0), -1)
    return found


def with_control(
    state: State, t: Floats, df: Floats, whitened: Floats, level: float
) -> tuple[Floats, Floats]:
    """Dunnett's p-values and half-widths, in the shape of ``t``, whose rows are families.

    ``whitened`` has the combination behind each t. A NaN has no correlations, and is left out.
    """
    p_values, critical = np.full((2, *t.shape), np.nan)
    for family, known in enumerate(np.isfinite(t)):
        for each in np.unique(df[family, known]).tolist():
            rows = whitened[family, known]
            # Only the correlations matter, and the squares of extreme units would overflow.
            covariance = covariance_of(state, rows / errors_of(state, rows).max())
            tails, half_width = dunnett(t[family, known], covariance, each, level)
            own = df[family] == each
            p_values[family, known & own], critical[family, own] = tails[own[known]], half_width
    return p_values, critical

"""P-values and intervals for a family of pairwise comparisons."""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.inference import studentized_range
from linreg.inference.coefficients import critical_t

ADJUSTMENTS = ("tukey", "holm", "none")


def adjusted(t: Floats, means: int, df: int, adjust: str, level: float) -> tuple[Floats, float]:
    """The p-values of comparisons, and the half-width of their intervals in standard errors.

    Each row of ``t`` is a family of m comparisons among k ``means``; a NaN still counts in it.
    Tukey's p-values refer sqrt(2) |t| to the studentized range of k means. Holm's multiply the i-th
    least by m - i + 1 and keep them in order; having no intervals, they take Bonferroni's.
    """
    if not df:
        return np.full(t.shape, np.nan), math.nan
    if adjust == "tukey" and means > 2:
        tails = studentized_range.upper_tail(math.sqrt(2) * np.abs(t).ravel(), means, df)
        return tails.reshape(t.shape), studentized_range.quantile(level, means, df) / math.sqrt(2)
    p_values: Floats = 2 * special.stdtr(df, -np.abs(t))
    if adjust != "holm":
        return p_values, critical_t(df, level)
    order, count = np.argsort(p_values), t.shape[1]
    scaled = np.take_along_axis(p_values, order, 1) * np.arange(count, 0, -1)
    np.put_along_axis(p_values, order, np.maximum.accumulate(scaled, 1).clip(max=1.0), 1)
    return p_values, critical_t(df, 1 - (1 - level) / count)

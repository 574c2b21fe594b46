"""The shape of the residuals' distribution. Frequency weights count as repeated rows.

The singletons of fixed effects are left out: their residuals are zero whatever their errors.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from linreg.arrays import Floats
from linreg.covariance.fixed_levels import level_codes
from linreg.design.large_factors import MOST_ORDINARY_LEVELS
from linreg.errors import ModelError
from linreg.inference.result import HypothesisTest
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.model.absorbed import singletons
from linreg.model.state import State, weighted_residuals
from linreg.stats.quantiles import quantiles

_NORMAL = "the errors are normal"
_FEWEST_FOR_OMNIBUS = 8
# The range of Royston's approximation to the p-value.
_FEWEST_FOR_SHAPIRO, MOST_FOR_SHAPIRO = 3, 5000


class Shape(NamedTuple):
    skew: float
    kurtosis: float
    """3 for a normal distribution."""


def _counts(state: State) -> Floats | None:
    """How many times each row counts, (n,); None for once each."""
    counts, (codes, sizes) = state.rows.frequency, level_codes(state)
    if not any((np.bincount(each) == 1).any() for each in codes):
        return counts
    is_single = singletons(AbsorbedFactors(codes, sizes, None), state.rows)
    return np.where(is_single, 0.0, 1 if counts is None else counts)


def observations_of(state: State) -> int:
    """How many the tests count."""
    counts = state.remember(_counts)
    return state.observations if counts is None else int(counts.sum())


def _errors(state: State) -> Floats:
    """The weighted residuals, (n,), each over the root of what large factors leave of its variance.

    Otherwise levels of unequal size would pass for heavy tails.
    """
    rows, values = state.rows, weighted_residuals(state) / state.residual_length
    precision = 1.0 if rows.precision is None else rows.precision
    for codes, size in zip(*level_codes(state), strict=True):
        if size > MOST_ORDINARY_LEVELS:
            left = 1 - precision / np.bincount(codes, rows.weights)[codes]
            values /= np.sqrt(np.where(left > 0, left, 1))
    return values


def shape(state: State) -> Shape:
    """The residuals' skew m3 / m2^1.5 and kurtosis m4 / m2^2, from their central moments."""
    if not state.residual_length:
        return Shape(math.nan, math.nan)
    return shape_of(_errors(state) * math.sqrt(state.observations), state.remember(_counts))


def shape_of(values: Floats, counts: Floats | None = None) -> Shape:
    """The `shape` of ``values`` (n,) whose mean square is near 1, each taken ``counts`` times."""
    values = values - np.average(values, weights=counts)
    squares = values * values
    m2, m3, m4 = (
        float(np.average(power, weights=counts))
        for power in (squares, squares * values, squares * squares)
    )
    if m2 < 1e-24:  # all equal, which a fit without a constant allows
        return Shape(math.nan, math.nan)
    return Shape(m3 / m2**1.5, m4 / m2**2)


def _chi_squared_test(name: str, statistic: float) -> HypothesisTest:
    return HypothesisTest(name, _NORMAL, "chi-squared", statistic, math.exp(-statistic / 2), 2)


def jarque_bera(state: State) -> HypothesisTest:
    """`jarque_bera_of` the residuals."""
    return jarque_bera_of(state.remember(shape), observations_of(state))


def jarque_bera_of(moments: Shape, n: int) -> HypothesisTest:
    """n/6 (skew² + (kurtosis - 3)² / 4) (Jarque and Bera, 1980)."""
    statistic = n / 6 * (moments.skew**2 + (moments.kurtosis - 3) ** 2 / 4)
    return _chi_squared_test("Jarque-Bera test", statistic)


def omnibus(state: State) -> HypothesisTest:
    """D'Agostino and Pearson's K²: the squared normal scores of skew and kurtosis, summed."""
    skew, kurtosis = state.remember(shape)
    n = float(observations_of(state))
    statistic = math.nan
    if n >= _FEWEST_FOR_OMNIBUS:
        statistic = _skew_score(skew, n) ** 2 + _kurtosis_score(kurtosis, n) ** 2
    return _chi_squared_test("Omnibus test", statistic)


def _skew_score(skew: float, n: float) -> float:
    """D'Agostino (1970)."""
    y = skew * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    # The excess kurtosis of the skew, and W² - 1, in forms that do not cancel at large n.
    excess = 36 * (n - 7) * (n * n + 2 * n - 5) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w2_less_1 = 2 * excess / (math.sqrt(4 + 2 * excess) + 2)
    return math.asinh(y * math.sqrt(w2_less_1 / 2)) / math.sqrt(math.log1p(w2_less_1) / 2)


def _kurtosis_score(kurtosis: float, n: float) -> float:
    """Anscombe and Glynn (1983)."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    root = math.cbrt((1 - 2 / a) / (1 + x * math.sqrt(2 / (a - 4))))
    return (1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a))


def shapiro_wilk(state: State) -> HypothesisTest:
    """`shapiro_wilk_of` the residuals."""
    n, counts = observations_of(state), state.remember(_counts)
    if not _FEWEST_FOR_SHAPIRO <= n <= MOST_FOR_SHAPIRO:
        advice = " Use jarque_bera()." if n > MOST_FOR_SHAPIRO else ""
        raise ModelError(
            f"The Shapiro-Wilk test takes {_FEWEST_FOR_SHAPIRO} to {MOST_FOR_SHAPIRO:,} "
            f"observations, and this fit has {n:,}.{advice}"
        )
    if math.isnan(state.remember(shape).skew):
        return HypothesisTest("Shapiro-Wilk test", _NORMAL, "W", math.nan, math.nan)
    values = _errors(state)
    return shapiro_wilk_of(values if counts is None else values.repeat(counts.astype(np.intp)))


def shapiro_wilk_of(values: Floats) -> HypothesisTest:
    """W, the squared correlation of the sorted ``values`` with normal scores (Royston, 1995)."""
    values = np.sort(values)
    values -= values.mean()
    coefficients = _shapiro_coefficients(len(values))
    # 1 - W is what the scores leave over, which does not cancel as W nears 1.
    misfit = values - (coefficients @ values) * coefficients
    shortfall = float(misfit @ misfit / (values @ values))
    p_value = _shapiro_p_value(shortfall, len(values))
    return HypothesisTest("Shapiro-Wilk test", _NORMAL, "W", 1 - shortfall, p_value)


def _shapiro_coefficients(n: int) -> Floats:
    """Blom's normal scores, of length 1, with Royston's corrections to the outer pairs.

    SciPy's test takes the scores to seven digits only, which shows in the p-value.
    """
    scores: Floats = special.ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    scores /= np.linalg.norm(scores)
    if n == _FEWEST_FOR_SHAPIRO:
        return scores
    corrections = (
        (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
        (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    )[n <= 5 :]
    ends = len(corrections)
    outer = scores[-ends:] + [polyval(n**-0.5, each) for each in corrections]
    inner = scores[ends:-ends]
    inner *= math.sqrt((1 - 2 * outer @ outer) / (inner @ inner))
    return np.concatenate([-outer[::-1], inner, outer])


def _shapiro_p_value(shortfall: float, n: int) -> float:
    """Exact for 3 observations; beyond that, a transformation of 1 - W is close to normal."""
    if n == _FEWEST_FOR_SHAPIRO or not shortfall:
        return max(1 - 6 / math.pi * math.asin(math.sqrt(shortfall)), 0.0)
    score = math.log(shortfall)
    if n <= 11:
        score = -math.log(0.459 * n - 2.273 - score)
        mean = polyval(n, (0.544, -0.39978, 0.025054, -0.0006714))
        log_sd = polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        mean = polyval(math.log(n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(math.log(n), (-0.4803, -0.082676, 0.0030302))
    return float(special.ndtr((mean - score) / math.exp(log_sd)))


def residual_quartiles(state: State) -> Floats:
    """The least, the three quartiles and the greatest of the weighted residuals."""
    if not state.residual_length:
        return np.zeros(5)
    return quantiles(weighted_residuals(state), state.rows.frequency, np.linspace(0, 1, 5))

"""Correlation coefficients and their tests.

Each function takes k variables as (k, n), with NaN for missing, and gives (k, k). A pair uses the
observations that have both, and its coefficient is NaN where a variable does not vary over them.
"""

import itertools
import math

import numpy as np
from scipy import special

from linreg.arrays import AnyArray, Floats
from linreg.linalg.blocks import cross, map_items
from linreg.stats.student import two_sided

# A pair's own variance, as a share of its sum of squares about the column's mean, below which the
# subtraction that gives it has lost too many digits.
_CANCELLED_BELOW = 1e-2
# R's cor.test has the same limit.
_EXACT_KENDALL_BELOW = 50
# Sorting a value takes about as long as a plain pass over this many.
_SORTING_COST = 20


def pair_counts(values: Floats, frequency: Floats | None) -> Floats:
    """The number of observations that have both variables of each pair."""
    present = ~np.isnan(values)
    if present.all():
        total = values.shape[1] if frequency is None else frequency.sum()
        return np.full((len(values), len(values)), float(total))
    counts: Floats = (present * (1.0 if frequency is None else frequency)) @ (present * 1.0).T
    return counts


def pearson(values: Floats, weights: Floats | None) -> Floats:
    """r = Σ w (x - mean x)(y - mean y) / sqrt(Σ w (x - mean x)² Σ w (y - mean y)²)."""
    present = ~np.isnan(values)
    if is_complete := present.all():
        deviations = _deviations(values, weights)
    else:
        deviations = np.zeros(values.shape)
        for row, x, has in zip(deviations, values, present, strict=True):
            row[has] = _deviations(x[None, has], None if weights is None else weights[has])[0]
    weighted = deviations if weights is None else deviations * weights
    products = cross(weighted, deviations)
    with np.errstate(all="ignore"):
        if is_complete:
            return _normalised(products, products.diagonal()[:, None])
        shared = present.T * 1.0
        sums, raw = weighted @ shared, (weighted * deviations) @ shared
        means = sums / pair_counts(values, weights)
        squares = raw - sums * means
        r = _normalised(products - sums * means.T, squares)
    doubtful = ~(squares > _CANCELLED_BELOW * raw)
    for i, j in np.argwhere(np.triu(doubtful | doubtful.T)):
        r[i, j] = r[j, i] = pearson(*_shared(values, weights, i, j))[0, 1]
    return r


def _deviations(values: Floats, weights: Floats | None) -> Floats:
    """From each row's mean, in units of about the largest. A constant gives exact zeros."""
    if not values.size:
        return values
    heaviest = 0 if weights is None else int(weights.argmax())
    shifted: Floats = values - values[:, heaviest, None]
    largest = np.maximum(shifted.max(axis=1), -shifted.min(axis=1))
    shifted /= np.where(largest, largest, 1.0)[:, None]
    shifted -= np.average(shifted, axis=1, weights=weights)[:, None]
    return shifted


def _normalised(products: Floats, squares: Floats) -> Floats:
    lengths = np.sqrt(squares)
    r = np.clip(products / lengths / lengths.T, -1.0, 1.0)
    np.fill_diagonal(r, np.where(np.isnan(r.diagonal()), np.nan, 1.0))
    return (r + r.T) / 2


def _shared(values: Floats, weights: Floats | None, i: int, j: int) -> tuple[Floats, Floats | None]:
    """Two variables and the weights, on the observations that have both."""
    both = ~(np.isnan(values[i]) | np.isnan(values[j]))
    return values[[i, j]].compress(both, axis=1), None if weights is None else weights[both]


def spearman(values: Floats, frequency: Floats | None) -> Floats:
    """Pearson's r of the ranks, which are taken anew where a pair lacks some observations."""
    present = ~np.isnan(values)
    ranks = np.full(values.shape, np.nan)

    def rank(i: int) -> None:
        has = slice(None) if present[i].all() else present[i]
        ranks[i, has] = _ranks(values[i, has], None if frequency is None else frequency[has])

    map_items(rank, list(range(len(values))), _SORTING_COST * values.size)
    r = pearson(ranks, frequency)
    counts = pair_counts(values, None)
    lacking = counts < counts.diagonal()
    for i, j in np.argwhere(np.triu(lacking | lacking.T)):
        r[i, j] = r[j, i] = spearman(*_shared(values, frequency, i, j))[0, 1]
    return r


def _ranks(x: Floats, frequency: Floats | None) -> Floats:
    """Tied observations share the mean of their ranks."""
    group = np.unique(x, return_inverse=True)[1]
    sizes = np.bincount(group, frequency)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]  # type: ignore[no-any-return]


def t_test(r: Floats, counts: Floats) -> Floats:
    """Two-sided p-values from t = r sqrt((n - 2) / (1 - r²)), on n - 2 degrees of freedom."""
    df = np.where(counts > 2, counts - 2, np.nan)
    with np.errstate(divide="ignore"):
        t = np.abs(r) * np.sqrt(df / ((1 - r) * (1 + r)))
    return two_sided(t, df)


def kendall(values: Floats, frequency: Floats | None) -> tuple[Floats, Floats]:
    """Tau-b, and its two-sided p-value."""
    tau, p_values = np.full((2, len(values), len(values)), np.nan)

    def fill(places: tuple[int, int]) -> None:
        i, j = places
        pair, counts = _shared(values, frequency, i, j)
        if pair.size and (pair.min(axis=1) < pair.max(axis=1)).all():
            found = (1.0, math.nan) if i == j else _kendall(pair[0], pair[1], counts)
            tau[i, j], p_values[i, j] = tau[j, i], p_values[j, i] = found

    pairs = list(itertools.combinations_with_replacement(range(len(values)), 2))
    map_items(fill, pairs, _SORTING_COST * values.size)
    return tau, p_values


def _kendall(x: Floats, y: Floats, frequency: Floats | None) -> tuple[float, float]:
    from scipy import stats

    if frequency is None or (frequency == 1).all():
        is_exact = len(x) < _EXACT_KENDALL_BELOW and len(set(x)) == len(set(y)) == len(x)
        result = stats.kendalltau(x, y, method="exact" if is_exact else "asymptotic")
        return float(result.statistic), float(result.pvalue)
    # Two rows stand for the product of their frequencies in pairs, so none need be repeated.
    weigh = frequency.tolist().__getitem__
    tau = float(stats.weightedtau(x, y, rank=False, weigher=weigh, additive=False).statistic)
    ties = (np.bincount(np.unique(each, return_inverse=True)[1], frequency) for each in (x, y))
    return tau, _kendall_normal_test(tau, float(frequency.sum()), *ties)


def _kendall_normal_test(tau: float, n: float, *ties: AnyArray) -> float:
    """From the variance of S, concordant less discordant pairs, given the sizes of the ties.

    With A the ordered pairs and B the ordered triples that are not wholly tied in a variable,
    var S = A_x A_y / (2 n (n - 1)) + B_x B_y / (9 n (n - 1)(n - 2)).
    """
    pairs = math.prod(float(t @ (n - t)) for t in ties)
    triples = math.prod(float((t * (n - t)) @ (n + t - 3)) for t in ties)
    variance = (pairs / 2 + triples / (9 * (n - 2))) / (n * (n - 1))
    return 2 * float(special.ndtr(-abs(tau) * math.sqrt(pairs / variance) / 2))

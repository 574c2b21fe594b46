"""What AR(1) errors imply for Newey-West, which `HAC()` and `DriscollKraay` correct by default.

``lengths`` has the number of observations in each of the series.
"""

import math

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.lagged import Kernel


def autocorrelations(
    products: Floats, lengths: Integers, rank: int, df_resid: int
) -> tuple[float, float]:
    """The lag-1 autocorrelation of the errors, less its bias of order 1 / n, and the residuals'.

    ``products`` are sum(e[t] e[t-1]) / sigma² and sum(q[t]' q[t-1]). With m pairs of neighbours,
    they add up to about rho (m - 2 rank - 2).
    """
    n = int(lengths.sum())
    if not (pairs := n - len(lengths)):
        return 0.0, 0.0
    rho = products.sum() / max(pairs - 2 * rank - 2, pairs / 2)
    limit = 1 - 0.3 / math.sqrt(n)  # 0.97 for 100 observations
    both = np.clip([rho, products[0] / df_resid * n / pairs], -limit, limit)
    return float(both[0]), float(both[1])


def residual_variance(fitted: float, n: int, df_resid: int) -> float:
    """The mean variance of the residuals of unit errors e, if those of Q'e sum to ``fitted``."""
    return max(n - fitted, df_resid / 10) / n


def kernel_df(lags: int, rho: float, lengths: Integers, *, of_products: bool) -> int:
    """The df of t, 2 or more: how many independent pieces the lags or the AR(1) ``rho`` leave."""
    bartlett, ar, longest = Kernel(lags), Kernel(decay=rho), int(lengths.max())
    # A product of a predictor and an error has heavy tails, and so about half the df.
    apart, tails = np.arange(max(bartlett.reach(longest), ar.reach(longest)) + 1), 1 + of_products
    overlap = np.maximum(tails * bartlett.weights(apart) ** 2, ar.weights(apart))
    return max(int(int(lengths.sum()) ** 2 / over_pairs(overlap, lengths) + 1e-9), 2)


def wald_factor(df: int, restrictions: int) -> float:
    """What scales F: the inverse of a matrix with v df is too large, by about (v + q - 1) / v."""
    return df / (df + restrictions - 1)


def over_pairs(weights: Floats, lengths: Integers) -> float:
    """The sum of the weight for their lag, over all ordered pairs of observations within series."""
    apart = np.arange(len(weights))
    both_ways = np.where(apart, 2, 1) * weights
    sizes, counts = np.unique(lengths, return_counts=True)
    return float(counts @ [(size - apart[:size]) @ both_ways[:size] for size in sizes])

"""The distribution of Q = W / s: the range W of k standard normals over an independent estimate s
of their standard deviation.

SciPy integrates twice, adaptively, for each value. Here the inner integral is tabulated once for
each k, and both are trapezoid sums, which converge geometrically on integrands this smooth. Upper
tails are summed as such, so that small p-values keep their digits.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.stats.student import critical_t

# P(W > w) is near exp(-w² / 4), which soon after this underflows.
_WIDEST_RANGE = 52.0
_LARGEST_Q = 1e150
_CELLS_AT_ONCE = 200_000
# At this step the table is as accurate as the integral.
_TABLE_STEP = 0.002
# Smaller tails feel the cut at the widest range.
_LEAST_SMOOTH_TAIL = 1e-260


@functools.lru_cache(maxsize=16)
def _log_range_tail(k: int) -> Callable[[Floats], Floats]:
    """log P(W > w), where P(W > w) = k ∫ φ(z) [Φ(z)^(k-1) - (Φ(z) - Φ(z - w))^(k-1)] dz."""
    from scipy.interpolate import make_interp_spline

    w = np.linspace(0, _WIDEST_RANGE, 1501)[:, None]
    step = 0.09
    z = w / 2 + step * np.arange(-100, 101)  # given a wide range, the largest lies near w / 2
    below = special.ndtr(z)
    with np.errstate(divide="ignore"):
        some_far = -np.expm1((k - 1) * np.log1p(-np.minimum(special.ndtr(z - w) / below, 1)))
    integrand = np.exp(-z * z / 2) * below ** (k - 1) * some_far
    tail = integrand.sum(axis=1) * k * step / math.sqrt(2 * math.pi)
    return make_interp_spline(w[:, 0], np.log(tail), k=7)


def upper_tail(q: Floats, k: int, df: float) -> Floats:
    """P(Q > q) for each q. For very many, its log is interpolated in log(1 + q)."""
    from scipy.interpolate import make_interp_spline

    places = np.log1p(np.minimum(q, _LARGEST_Q))
    count = math.ceil(np.fmax.reduce(places, initial=1.0) / _TABLE_STEP) + 2
    if len(q) < 2 * count:
        return _integrated_tail(q, k, df)
    nodes = np.arange(count) * _TABLE_STEP
    table = _integrated_tail(np.expm1(nodes), k, df)
    smooth = np.count_nonzero(table > _LEAST_SMOOTH_TAIL)
    is_inside, tails = places <= nodes[smooth - 1], np.zeros(len(q))
    spline = make_interp_spline(nodes[:smooth], np.log(table[:smooth]), k=7)
    tails[is_inside] = np.exp(spline(places[is_inside]).clip(max=0.0))
    is_left = ~(is_inside | (places > nodes[table == 0].min(initial=np.inf)))
    tails[is_left] = _integrated_tail(q[is_left], k, df)
    return tails


def _integrated_tail(q: Floats, k: int, df: float) -> Floats:
    """P(Q > q) = E[P(W > q s)], integrated over v = log s."""

    def log_density(v: Floats) -> Floats:
        return df * (v - np.expm1(2 * v) / 2)

    # The integrand is within a factor k² of that for two means, which has the density's shape
    # about a known peak. The step resolves both the density and the fall of P(W > w).
    depth = 40 + 2 * math.log(k)
    step = 0.5 / math.hypot(math.sqrt(2 * df), 4 * math.log(k) + 2)
    reach = math.sqrt(depth / df)
    left, right = math.ceil((reach + reach**2) / step), math.ceil(reach / step)
    nodes: Floats = np.arange(-left, right + 1, dtype=np.float64) * step
    nodes = nodes[log_density(nodes) > -depth]
    total = np.exp(log_density(nodes)).sum()

    def integrate(some: Floats) -> Floats:
        v = nodes - np.log(np.hypot(1, some / math.sqrt(2 * df)))[:, None]
        w = some[:, None] * np.exp(v)
        terms = np.exp(log_density(v) + _log_range_tail(k)(np.minimum(w, _WIDEST_RANGE)))
        return terms.sum(axis=1, where=~(w > _WIDEST_RANGE))  # type: ignore[no-any-return]

    pieces = np.array_split(np.minimum(q, _LARGEST_Q), len(q) * len(nodes) // _CELLS_AT_ONCE + 1)
    tails: Floats = np.concatenate([integrate(some) for some in pieces]) / total
    return tails.clip(max=1.0)


def quantile(level: float, k: int, df: float) -> float:
    """The q with P(Q <= q) = level."""
    from scipy.optimize import brentq

    def excess(q: float) -> float:
        return _integrated_tail(np.array([q]), k, df).item() - (1 - level)

    highest = 2 * critical_t(df, level)
    while excess(highest) > 0:
        highest *= 2
    return float(brentq(excess, 0.0, highest, xtol=1e-14))

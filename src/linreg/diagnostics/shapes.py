"""Summaries of many values that a plot can draw. ``counts`` stand for repeated values."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.errors import OptionError, check_count
from linreg.stats.quantiles import quantiles

_SPAN = 2 / 3
_MOST_KNOTS, _POINTS_ON_SMOOTH, _FEWEST_TO_SMOOTH = 500, 100, 8
_MOST_RANKS, _RANKS_IN_TAIL = 1000, 100
_MOST_BARS, _MOST_BARS_ASKED, _POINTS_ON_DENSITY = 80, 10_000, 1024
_QUARTILES = np.array([0.25, 0.5, 0.75])
_NORMAL_IQR = 2 * float(special.ndtri(0.75))


def smooth(x: Floats, y: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
    """Local lines with tricube weights over the nearest two thirds of the rows (Cleveland, 1979).

    Runs of neighbouring x are replaced by their means first, so the cost is that of one sort. With
    few distinct x, the result is the mean at each, and is empty if those are single rows.
    """
    known = np.isfinite(x) & np.isfinite(y) & (True if counts is None else counts > 0)
    weights = np.ones(known.sum()) if counts is None else counts[known]
    values, runs = np.unique(x[known], return_inverse=True)
    if len(values) < 2 or (len(values) < _FEWEST_TO_SMOOTH and weights.sum() < 2 * len(values)):
        return np.empty(0), np.empty(0)
    if len(values) > _MOST_KNOTS:
        runs = runs * _MOST_KNOTS // len(values)
    start, width = values[0], values[-1] - values[0]
    sizes = np.bincount(runs, weights)
    u, v = (np.bincount(runs, weights * z) / sizes for z in ((x[known] - start) / width, y[known]))
    if len(values) < _FEWEST_TO_SMOOTH:
        return values, v
    at = np.linspace(u[0], u[-1], _POINTS_ON_SMOOTH)
    offsets = u - at[:, None]
    nearest = np.abs(offsets).argsort(axis=1)
    last = np.maximum((sizes[nearest].cumsum(axis=1) < _SPAN * sizes.sum()).sum(axis=1), 4)
    each = np.arange(len(at))
    reach = np.abs(offsets[each, nearest[each, last]])
    kernel = sizes * (1 - np.minimum(np.abs(offsets) / reach[:, None], 1) ** 3) ** 3 + 1e-300
    kernel /= kernel.sum(axis=1, keepdims=True)
    middle = (kernel * offsets).sum(axis=1)
    offsets -= middle[:, None]
    slopes = (kernel * offsets) @ v / ((kernel * offsets**2).sum(axis=1) + 1e-12 * reach**2)
    return start + width * at, kernel @ v - slopes * middle


class Scores(NamedTuple):
    """The points of a QQ plot, with the line and the band at each score."""

    rows: Integers
    """The position of the value at each rank that is kept."""
    scores: Floats
    line: Floats
    lower: Floats
    upper: Floats


def quantile_scores(values: Floats, counts: Floats | None, level: float, df: int | None) -> Scores:
    """Blom's scores, the line through the quartiles, and a pointwise band about it.

    They are normal, or given ``df`` those of t. The i-th of n uniform values is Beta(i, n + 1 - i).
    Of a long sample, the ranks kept are both tails and even steps of the score between them.
    """

    def quantile(chance: Any) -> Any:
        return special.ndtri(chance) if df is None else special.stdtrit(df, chance)

    known = np.flatnonzero(np.isfinite(values))
    order = known[values[known].argsort()]
    repeats = np.ones(len(order)) if counts is None else counts[order]
    ends = repeats.cumsum()
    n = ends[-1]
    if n <= _MOST_RANKS:
        ranks = np.arange(1, n + 1)
    else:
        tail, edge = np.arange(1.0, _RANKS_IN_TAIL + 1), special.ndtri(1 / n)
        steps = np.ceil(n * special.ndtr(np.linspace(edge, -edge, _MOST_RANKS // 2)))
        ranks = np.unique([*tail, *steps, *(n + 1 - tail)])
    low, _, high = quantiles(values[order], None if counts is None else repeats, _QUARTILES)
    centre, slope = (low + high) / 2, (high - low) / (2 * quantile(0.75)) or 1.0
    scores = quantile((ranks - 0.375) / (n + 0.25))
    lower, upper = (
        centre + slope * quantile(special.betaincinv(ranks, n + 1 - ranks, chance))
        for chance in ((1 - level) / 2, (1 + level) / 2)
    )
    line = centre + slope * scores
    return Scores(order[ends.searchsorted(ranks)], scores, line, lower, upper)


class Density(NamedTuple):
    """A histogram's edges and bars, and two density curves over ``at``."""

    edges: Floats
    bars: Floats
    at: Floats
    kernel: Floats
    normal: Floats


def density(values: Floats, counts: Floats | None, sd: float, bins: Any = None) -> Density:
    """A histogram, a Gaussian kernel estimate, and the normal density of mean 0 and this ``sd``.

    ``bins`` is a count or the edges. By default the bars follow Freedman and Diaconis or Sturges,
    whichever are narrower. The bandwidth follows Silverman's rule of thumb.
    """
    n = len(values) if counts is None else counts.sum()
    low, _, high = quantiles(values, counts, _QUARTILES)
    least, most = min(values.min(), -sd / 100), max(values.max(), sd / 100)
    spread = min((high - low) / _NORMAL_IQR, sd) or sd
    wanted = max((most - least) * n ** (1 / 3) / (2 * _NORMAL_IQR * spread), math.log2(n) + 1)
    bins = math.ceil(min(wanted, _MOST_BARS)) if bins is None else _checked_bins(bins)
    bars, edges = np.histogram(values, bins, (least, most), weights=counts)
    bandwidth = 0.9 * spread * n**-0.2
    limits = least - 3 * bandwidth, most + 3 * bandwidth
    fine, cuts = np.histogram(values, _POINTS_ON_DENSITY, limits, weights=counts)
    at, step = (cuts[1:] + cuts[:-1]) / 2, cuts[1] - cuts[0]
    bump = np.exp(-((np.arange(1 - len(at), len(at)) * step / bandwidth) ** 2) / 2)
    kernel = np.convolve(fine, bump / bump.sum(), "valid") / (n * step)
    normal = np.exp(-((at / sd) ** 2) / 2) / (sd * math.sqrt(2 * math.pi))
    return Density(edges, bars / (n * np.diff(edges)), at, kernel, normal)


def _checked_bins(bins: Any) -> Any:
    edges = np.asarray(bins)
    if not edges.ndim:
        return check_count("bins", bins, 1, _MOST_BARS_ASKED)
    are_numbers = edges.ndim == 1 and edges.dtype.kind in "iuf" and np.isfinite(edges).all()
    if not (are_numbers and len(edges) > 1 and (edges[1:] > edges[:-1]).all()):
        raise OptionError("bins= is a number of bars, or their edges in rising order.")
    return edges


class Box(NamedTuple):
    quartiles: Floats
    whiskers: tuple[float, float]
    beyond: Integers
    """The positions of the values that are over 1.5 interquartile ranges outside the box."""


def box(values: Floats, counts: Floats | None) -> Box:
    """Tukey's box and whiskers for n values."""
    quartiles = quantiles(values, counts, _QUARTILES)
    low, _, high = quartiles
    inside = (values >= low - 1.5 * (high - low)) & (values <= high + 1.5 * (high - low))
    whiskers = values[inside].min(initial=low), values[inside].max(initial=high)
    return Box(quartiles, whiskers, np.flatnonzero(~inside))


def white_noise_limit(n: int, level: float) -> float:
    """What an autocorrelation of independent errors stays within, at one lag."""
    return float(special.ndtri((1 + level) / 2)) / math.sqrt(n)

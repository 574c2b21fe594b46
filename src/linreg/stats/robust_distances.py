"""Distances from the bulk of some points, by the minimum covariance determinant (MCD).

The search is that of Rousseeuw and Van Driessen (1999), from many starts at once.
"""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers

_STARTS, _SURVIVORS, _MOST_STEPS = 200, 10, 30
_MOST_START_WORK = 1e5
_SMALL_SAMPLE, _LARGE_SAMPLE, _ROWS_PER_COLUMN = 300, 2000, 10
_LEAST_VARIANCE = 1e-13
_COVERED = 0.975


def distance_limit(dimensions: int) -> float:
    """The distance within which 97.5% of normal points lie."""
    return math.sqrt(special.chdtri(dimensions, 1 - _COVERED)) if dimensions else math.inf


def robust_distances(points: Floats, counts: Floats | None = None) -> tuple[Floats, int]:
    """The distance (n,) of each column of ``points`` (k, n), and the dimensions that they span.

    Each point counts ``counts`` (n,) times. The half of them with the least volume gives a first
    centre and covariance, and all within `distance_limit` of it give the final ones.
    """
    counts = np.ones(points.shape[1]) if counts is None else counts
    total = float(counts.sum())
    given, points = points, _whitened(points, counts / total)
    if not (width := len(points)):
        return np.zeros(len(counts)), 0
    order = np.argsort(np.einsum("kn,kn->n", points, points))  # the same for any order of the rows
    ends = counts[order].cumsum()

    def sample(size: int) -> Integers:
        size = int(min(total, max(size, _ROWS_PER_COLUMN * width)))
        return order[ends.searchsorted((np.arange(size) + 0.5) * total / size)]

    some_rows = sample(_SMALL_SAMPLE)
    small, large = points[:, some_rows], points[:, sample(_LARGE_SAMPLE)]
    count = min(_STARTS, int(_MOST_START_WORK / width**2))
    ranks = np.random.default_rng(0).random((count, small.shape[1])).argsort(axis=1)
    central = _nearest_half(_outlyingness(given[:, some_rows], small), width)
    shapes = _shapes(small, np.vstack([central, ranks <= width]))
    for some, steps, survivors in (small, 2, _SURVIVORS), (large, _MOST_STEPS, 1):
        for _ in range(steps):
            before, shapes = shapes, _shapes(some, _nearest_half(_squares(some, *shapes), width))
            if np.array_equal(before[0], shapes[0]):
                break
        best = np.argsort(-np.linalg.slogdet(shapes[1])[1], kind="stable")[:survivors]
        shapes = shapes[0][best], shapes[1][best]
    # A subset of normal points is too tight by a known factor, and by more if they are few.
    half = (total + width + 1) // 2
    squares = _squares(points, *shapes) * _shrinkage(half / total, width)
    few = (1 + (width + 1) / (total - width) + 2 / max(total - 1 - 3 * width, 1)) ** 2
    is_near = squares <= few * distance_limit(width) ** 2
    squares = _squares(points, *_shapes(points, is_near * counts))
    return np.sqrt(squares[0] * _shrinkage(_COVERED, width)), width


def line_distances(points: Floats) -> Floats:
    """The most median deviations (n,) by which each point lies out on a line that shows clusters.

    In many dimensions a cluster adds too little volume for the MCD to leave it out.
    """
    whitened = _whitened(points, np.full(points.shape[1], 1 / points.shape[1]))
    return np.asarray(np.sqrt(_outlyingness(points, whitened)[1:].max(axis=0)))


def _whitened(points: Floats, shares: Floats) -> Floats:
    """The points along uncorrelated axes of variance 1, less any that the others determine."""
    points = points - points[:, :1]
    points -= np.einsum("kn,n->k", points, shares)[:, None]
    points /= np.maximum(np.abs(points).max(axis=1, keepdims=True), np.finfo(float).tiny)
    variances, axes = np.linalg.eigh((points * shares) @ points.T)
    is_kept = variances > _LEAST_VARIANCE * variances.max(initial=0)
    return np.asarray((axes[:, is_kept] / np.sqrt(variances[is_kept])).T @ points)


def _outlyingness(points: Floats, whitened: Floats) -> Floats:
    """Rough measures (m, n) that give starts, since with many columns no random one is clean.

    They are the distance from the medians, and that along each of the lines on which a cluster
    would show: the most skewed column, the main axis, and the direction of skew.
    """

    def scores(values: Floats) -> Floats:
        values = values - np.median(values, axis=1, keepdims=True)
        spreads = np.median(np.abs(values), axis=1, keepdims=True)
        return np.asarray(values / np.where(spreads, spreads, np.inf))

    columns = scores(points)
    main = np.linalg.eigh(columns @ columns.T)[1][:, -1] @ columns
    skew = whitened @ np.sum(whitened**2, axis=0) @ whitened
    most_skewed = columns[np.abs(np.sum(columns**3, axis=1)).argmax()]
    lines = scores(np.array([most_skewed, main, skew]))
    return np.vstack([np.sum(columns**2, axis=0), lines**2])


def _shrinkage(share: float, width: int) -> float:
    """The variance of the central ``share`` of standard normal points."""
    return float(special.chdtr(width + 2, special.chdtri(width, 1 - share))) / share


def _nearest_half(squares: Floats, width: int) -> Floats:
    last = (squares.shape[1] + width + 1) // 2 - 1
    return np.asarray(squares <= np.partition(squares, last, axis=1)[:, last, None], float)


def _shapes(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each row of ``weights`` (m, n), the mean (m, k, 1) and what whitens, (m, k, k)."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    centres = points @ shares[..., None]
    centred = points - centres
    covariances = (centred * shares[:, None]) @ centred.swapaxes(1, 2)
    ridge = _LEAST_VARIANCE * np.maximum(np.trace(covariances, axis1=1, axis2=2), _LEAST_VARIANCE)
    covariances += ridge[:, None, None] * np.eye(len(points))
    return centres, np.linalg.inv(np.linalg.cholesky(covariances))


def _squares(points: Floats, centres: Floats, whitenings: Floats) -> Floats:
    whitened = whitenings @ (points - centres)
    return np.asarray(np.einsum("mkn,mkn->mn", whitened, whitened))

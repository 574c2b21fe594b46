"""Seeded problems, and slow fits of them that share nothing with the search."""

import itertools
from typing import NamedTuple

import numpy as np

from linreg.estimators.segmented.direct import mirror
from linreg.estimators.segmented.sample import sorted_fit
from linreg.estimators.segmented.search import find_breaks
from linreg.linalg.points import Points


class Problem(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    kind: str = "hinge"
    base: np.ndarray | None = None
    """The columns of a base that is not plain."""
    weights: np.ndarray | None = None
    counts: np.ndarray | None = None
    min_size: int = 1

    def columns(self, breaks=()):
        x = self.x
        plain = [np.ones(len(x))] + ([] if self.kind == "jump" else [x - x.min()])
        columns = plain if self.base is None else list(self.base)
        columns += [np.maximum(x - t, 0) for t in breaks if self.kind != "jump"]
        columns += [1.0 * (x > t) for t in breaks if self.kind != "hinge"]
        return np.reshape(columns, (-1, len(x))).T

    def roots(self):
        return np.ones(len(self.x)) if self.weights is None else np.sqrt(self.weights)

    def solve(self, columns):
        design, y = columns * self.roots()[:, None], self.y * self.roots()
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths == 0] = 1
        beta = np.linalg.lstsq(design / lengths, y, rcond=1e-12)[0] / lengths
        return beta, np.sum((y - design @ beta) ** 2)

    def rss(self, breaks=()):
        return self.solve(self.columns(breaks))[1]

    def sorted(self, x=None):
        roots = self.roots()
        q = np.linalg.qr(self.columns() * roots[:, None])[0]
        residuals = self.y * roots
        for _ in range(2):
            residuals = residuals - q @ (q.T @ residuals)
        residuals /= np.linalg.norm(residuals) or 1
        given = self.x if x is None else x, residuals, Points(q.T), self.weights, self.counts
        return mirror(sorted_fit(self.kind, self.base is None, *given))

    def find(self, count):
        return find_breaks(self.sorted(), count, self.min_size)

    def allows(self, breaks):
        counts = np.ones(len(self.x)) if self.counts is None else self.counts
        for low, high in itertools.pairwise([-np.inf, *breaks, np.inf]):
            inside = (self.x >= low if self.kind == "hinge" else self.x > low) & (self.x <= high)
            if len(set(self.x[inside])) < (1 if self.kind == "jump" else 2):
                return False
            if counts[inside].sum() < self.min_size:
                return False
        return True

    def least_rss(self, count):
        """Every way to put the breaks in gaps and, for hinges, on values."""
        values = np.unique(self.x)
        places = (values[1:] + values[:-1]) / 2
        if self.kind == "hinge":
            places = np.union1d(places, values)
        sets = filter(self.allows, itertools.combinations(places, count))
        return min(self._least_in_gaps(np.array(breaks), values) for breaks in sets)

    def _least_in_gaps(self, breaks, values):
        free = np.flatnonzero(~np.isin(breaks, values))
        if self.kind != "hinge" or not len(free):
            return self.rss(breaks)
        steps = self.x[:, None] > breaks[free]
        beta = self.solve(np.hstack([self.columns(breaks), steps]))[0][-len(breaks) - len(free) :]
        moved = breaks.copy()
        with np.errstate(all="ignore"):
            moved[free] -= beta[len(breaks) :] / beta[free]
        stays = np.array_equal(values.searchsorted(moved), values.searchsorted(breaks))
        return self.rss(moved) if stays else np.inf


def varied(seed, kind, sizes=(16, 50), is_plain=None):
    """Ties, offsets, units, weights, other columns and a least size, each in some of them."""
    rng = np.random.default_rng(seed)
    n = rng.integers(*sizes)
    u = rng.uniform(0, 1, n) ** rng.choice([1, 3])
    if rng.random() < 0.4:
        u = rng.permutation(np.arange(n) * 2 // 3) / n * 1.5
    x = [u, 1.7e9 + 1e4 * u, 1e-9 * u, -5e12 * u][rng.integers(4)]
    y = rng.normal(size=n) * rng.choice([0.01, 0.2, 2])
    for place in rng.uniform(0, 1, 2):
        y += rng.normal(0, 3) * np.maximum(u - place, 0) + rng.choice([0, 1]) * (u > place)
    counts = rng.integers(1, 4, n).astype(float) if rng.random() < 0.3 else None
    weights = counts
    if rng.random() < 0.4:
        weights = rng.lognormal(0, 1.5, n) * (1 if counts is None else counts)
    base = None
    if not (rng.random() < 0.5 if is_plain is None else is_plain):
        z = rng.normal(size=(2, n)) + u
        y += z[0]
        line = np.array([np.ones(n), x - x.min()])
        base = np.vstack([line[[[0, 1], [0, 1], [0], [1]][rng.integers(4)]], z])
    return Problem(x, y, kind, base, weights, counts, int(rng.choice([1, 1, 2, 3])))


def bent(seed):
    """A problem for the peers, and how many hinges to fit: not always as many as there are."""
    rng = np.random.default_rng(seed)
    n = rng.choice([15, 30, 60, 120, 300, 1000])
    x = [rng.uniform(0, 10, n), np.linspace(0, 10, n), rng.lognormal(1, 0.6, n)][seed % 3]
    if seed % 7 == 0:
        x = x.round(1)
    u = (x - x.min()) / np.ptp(x)
    places = np.quantile(u, rng.uniform(0.05, 0.95, rng.integers(1, 5)))
    broken = np.maximum(u[:, None] - places, 0) @ rng.normal(0, 3, len(places))
    shape = [broken, broken, broken, np.sin(9 * u), broken + (u > places[0]), u][rng.integers(6)]
    noise = rng.standard_t(rng.choice([3, 30]), n) * rng.choice([0.01, 0.1, 0.5])
    return Problem(x, shape + noise), 2 + seed % 2

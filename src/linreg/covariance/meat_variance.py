"""How much CR2's meat V would vary from sample to sample, were the errors independent and normal.

A Wishart matrix of q rows with v df has entries whose variances sum to q (q + 1) / v. Matching that
gives the df of Bell and McCaffrey (2002) for one contrast, and of Tipton and Pustejovsky (2015) for
several. With P a cluster's share of Q'Q and T = P (I - P)^(-1/2), the adjusted scores of clusters g
and h have the covariance M = P[g] if g = h, and otherwise -T[g] T[h]. Then

    cov(V[s, t], V[u, v]) = sum over g and h of M[s, u] M[t, v] + M[s, v] M[t, u].

All is in k orthonormal coordinates, which leave out the effects nested in the clusters and take in
any other absorbed ones. The ``axes``, shape (k, r), map a whitened contrast to them.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats

_CELLS_AT_ONCE = 1_000_000


class PooledVariance(NamedTuple):
    """The covariances of the meat's entries. Their size goes as k⁴, whatever the clusters."""

    axes: Floats
    entries: Floats
    """A row and a column for each entry of the meat's upper half."""

    def of_contrasts(self, contrasts: Floats) -> Floats:
        """var(c'Vc), shape (m,), for each row c of ``contrasts``, shape (m, k)."""
        s, t = np.triu_indices(len(self.axes))
        variances = []
        for some in np.array_split(contrasts, len(contrasts) * len(s) // _CELLS_AT_ONCE + 1):
            weights = some[:, s] * some[:, t] * np.where(s == t, 1, 2)
            variances.append(np.einsum("ij,ij->i", weights @ self.entries, weights))
        return np.concatenate(variances)

    def of_directions(self, directions: Floats) -> float:
        """The sum of the variances of the entries of DVD', for ``directions`` D, shape (q, k)."""
        s, t = np.triu_indices(len(self.axes))
        onto, times = directions.T @ directions, np.where(s == t, 1, 2)
        weights = onto[s][:, s] * onto[t][:, t] + onto[s][:, t] * onto[t][:, s]
        return float(times @ (self.entries * weights) @ times) / 2


class VarianceByCluster(NamedTuple):
    """What `PooledVariance` gives, from each cluster's matrices, for a model too wide for that.

    The sum over all pairs of clusters factorises, and those with g = h are then taken out again.
    That would cancel for the few whose leverage is nearly 1, so their pairs are summed one by one.
    """

    axes: Floats
    shares: Floats
    """P, shape (G, k, k)."""
    links: Floats
    """T, in the same shape, with the ``heavy`` clusters first."""
    heavy: int

    def of_contrasts(self, contrasts: Floats) -> Floats:
        return np.array([self.of_directions(each[None]) for each in contrasts])

    def of_directions(self, directions: Floats) -> float:
        links = directions @ self.links
        light = links[self.heavy :]
        total = _traces(directions @ self.shares @ directions.T)
        total -= _traces(light @ light.swapaxes(1, 2))
        for g in range(self.heavy):
            total += 2 * _traces(links[g + 1 :] @ links[g].T)
        for along_one in light.swapaxes(0, 1):
            sums = np.tensordot(along_one, light, (0, 0))
            total += float(np.vdot(sums, sums + sums.T))
        return total

    def pooled(self) -> PooledVariance:
        links, light, k = self.links, self.links[self.heavy :], len(self.axes)
        of_light = _kronecker_sum(light)
        total = _kronecker_sum(self.shares) + of_light @ of_light - _kronecker_sum(light @ light)
        for g in range(self.heavy):
            one_way = _kronecker_sum(links[g + 1 :] @ links[g])
            total += one_way + one_way.T
        s, t = np.triu_indices(k)
        entries = total[s * k + t][:, s * k + t] + total[s * k + t][:, t * k + s]
        return PooledVariance(self.axes, (entries + entries.T) / 2)


def _traces(matrices: Floats) -> float:
    """The sum of trace(M M) + trace(M)² over a stack of square matrices."""
    traces = np.einsum("gss->g", matrices)
    return float(np.einsum("gst,gts->", matrices, matrices) + traces @ traces)


def _kronecker_sum(matrices: Floats) -> Floats:
    """The sum of M ⊗ M, shape (k², k²), over a stack of shape (G, k, k)."""
    count, k, _ = matrices.shape
    flat = matrices.reshape(count, k * k)
    return (flat.T @ flat).reshape(k, k, k, k).swapaxes(1, 2).reshape(k * k, k * k)

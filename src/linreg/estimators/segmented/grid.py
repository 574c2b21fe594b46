"""Promising places for one, two or three more breaks, from an exhaustive look at a grid."""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.estimators.segmented.batches import Scorer

# Bounds the work in one look at runs: the places tried, times the breaks in each set.
_MOST_RUN_BREAKS = 12_000


def spread_nodes(scorer: Scorer, size: int) -> Floats:
    """At most ``size`` places that cover the whole range."""
    values = scorer.axis.values
    if len(values) <= size:
        is_sparse = scorer.is_hinge and 2 * len(values) <= size
        return np.union1d(values, (values[1:] + values[:-1]) / 2) if is_sparse else values
    # Evenly in rank; evenly in x, for where the values are sparse; and closely at the ends.
    ranks = np.linspace(0, len(values) - 1, size * 3 // 4).astype(np.intp)
    spaced = values.searchsorted(np.linspace(values[0], values[-1], size // 8, endpoint=False))
    ends = np.geomspace(1, len(values) / 16, size // 16).astype(np.intp)
    sites: Integers = np.unique(np.concatenate([ranks, spaced, ends, len(values) - 1 - ends]))
    return values[sites]


def nodes_near(scorer: Scorer, breaks: Floats, size: int) -> Floats:
    """About ``size`` values in all, the nearest to each break."""
    reach = max(size // (2 * len(breaks)), 1)
    sites = scorer.axis.sites(breaks)[:, None] + np.arange(1 - reach, reach + 1)
    return scorer.axis.values.take(sites.ravel(), mode="clip")


def _eliminate(gram: list[list[Floats]], targets: list[Floats]) -> Floats:
    """``t' inv(G) t`` for arrays of small systems, given by the entries of their upper rows."""
    gain = np.zeros(())
    for i, row in enumerate(gram):
        gain = gain + np.where(row[i] > 0, targets[i] ** 2 / row[i], -np.inf)
        for j in range(i + 1, len(gram)):
            ratio = row[j] / row[i]
            targets[j] = targets[j] - ratio * targets[i]
            for k in range(j, len(gram)):
                gram[j][k] = gram[j][k] - ratio * row[k]
    return gain


def _peaks(gains: Floats, most: int) -> tuple[Integers, ...]:
    """The indices of the highest local maxima."""
    highest = gains
    for axis in range(gains.ndim):
        source = highest.swapaxes(0, axis)
        spread = source.copy(order="K")
        np.fmax(spread[1:], source[:-1], out=spread[1:])
        np.fmax(spread[:-1], source[1:], out=spread[:-1])
        highest = spread.swapaxes(0, axis)
    peaks = np.flatnonzero((gains == highest) & (gains > -np.inf))
    return np.unravel_index(
        peaks[np.argsort(-gains.flat[peaks], kind="stable")[:most]], gains.shape
    )


class BreakGrid:
    """Places for a break, with the products of all their columns."""

    def __init__(self, scorer: Scorer, nodes: Floats):
        self.scorer = scorer
        spacing = scorer.spacing
        self.nodes = nodes = np.unique(spacing.repair(nodes[:, None]))
        self._gram, self._targets = scorer.equations(nodes)
        self._too_close = nodes < spacing.earliest(nodes)[:, None]

    def additions(self, fixed: Floats, count: int, most: int) -> Floats:
        """Up to ``most`` sets of the fixed breaks and ``count`` more, which is one or two."""
        gram, targets, nodes = self._gram, self._targets, self.nodes
        spacing, size = self.scorer.spacing, len(self.nodes)
        if len(fixed):
            own, their_targets = self.scorer.equations(fixed)
            shared = self.scorer.products(fixed, nodes)
            scales = np.diag(own) ** -0.5
            inverse = np.linalg.pinv(own * scales * scales[:, None], hermitian=True)
            along = (inverse * scales * scales[:, None]) @ shared
            gram, targets = gram - shared.T @ along, targets - their_targets @ along
        is_open = (nodes >= spacing.earliest(fixed)[:, None]) | (
            nodes <= spacing.latest(fixed)[:, None]
        )
        targets = np.where(is_open.all(axis=0), targets.reshape(-1, size), np.nan)
        blocks = gram.reshape(len(targets), size, len(targets), size)
        # The first new break runs down the table of gains, and the second across it.
        shapes = [(size, 1), (1, size)] if count == 2 else [(size,)]
        columns = [(shape, part) for shape in shapes for part in range(len(targets))]
        entries = [
            [
                blocks[i, :, j].diagonal().reshape(first) if first is second else blocks[i, :, j]
                for second, j in columns
            ]
            for first, i in columns
        ]
        gains = _eliminate(entries, [targets[part].reshape(shape) for shape, part in columns])
        if count == 2:
            gains[self._too_close] = -np.inf
        return self._joined(fixed, nodes[np.transpose(_peaks(gains, most))])

    def runs(self, fixed: Floats, count: int, most: int) -> Floats:
        """The best sets with ``count`` more breaks as close together as they may be.

        Such runs fit a step or an outlier, and none of their breaks gains much without the others.
        """
        values = self.scorer.axis.values
        # One value off misses an outlier altogether, so the nodes are too few.
        places = values[:: 1 + len(values) * (len(fixed) + count) // _MOST_RUN_BREAKS]
        sets = self._joined(fixed, np.repeat(places[:, None], count, axis=1))
        return sets[_peaks(self.scorer.gains(sets), most)]

    def _joined(self, fixed: Floats, added: Floats) -> Floats:
        return self.scorer.spacing.repair(np.hstack([np.tile(fixed, (len(added), 1)), added]))

"""Rows that have one coordinate among all the levels of a large factor, and their products."""

from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import combine, cross, sum_blocks


class Points(NamedTuple):
    """A matrix X (p, n) with a column for each point. Its first rows may be held as codes."""

    rest: Floats
    levels: int = 0
    """How many axes come before those of ``rest``."""
    codes: Any = None
    """The only one of these on which each point is not zero."""
    own: Any = None
    """Each point's coordinate on the axis of its own level."""

    @property
    def width(self) -> int:
        return self.levels + len(self.rest)

    def take(self, which: Integers | slice) -> "Points":
        """Some of the points."""
        rest = self.rest[:, which] if isinstance(which, slice) else self.rest.take(which, axis=1)
        if not self.levels:
            return Points(rest)
        return Points(rest, self.levels, self.codes[which], self.own[which])

    def times(self, factors: Floats) -> "Points":
        """Each point multiplied by its factor, (n,)."""
        return self._replace(
            rest=self.rest * factors, own=self.own * factors if self.levels else None
        )

    def written_out(self, which: Integers | None = None) -> Floats:
        """X, or its columns for some of the points."""
        rest = self.rest if which is None else self.rest.take(which, axis=1)
        if not self.levels:
            return rest
        some, whole = slice(None) if which is None else which, np.zeros((self.width, rest.shape[1]))
        whole[self.codes[some], np.arange(rest.shape[1])] = self.own[some]
        whole[self.levels :] = rest
        return whole

    def squared_lengths(self) -> Floats:
        """The squared length of each point, (n,)."""
        squares: Floats = np.einsum("ij,ij->j", self.rest, self.rest)
        return squares + self.own**2 if self.levels else squares

    def total(self, weights: Floats) -> Floats:
        """``weights @ X.T``, for weights (n,) or (m, n)."""
        if weights.ndim == 1:
            return self.total(weights[None])[0]  # type: ignore[no-any-return]
        on_rest = cross(weights, self.rest, unthreaded=len(weights) > 1)
        if not self.levels:
            return on_rest
        by_level = [np.bincount(self.codes, self.own * each, self.levels) for each in weights]
        return np.hstack([np.reshape(by_level, (-1, self.levels)), on_rest])

    def along(self, vectors: Floats) -> Floats:
        """``vectors @ X``, for vectors (p,) or (m, p)."""
        if vectors.ndim == 1:
            return self.along(vectors[None])[0]  # type: ignore[no-any-return]
        values = combine(vectors[:, self.levels :], self.rest)
        if self.levels:
            values += self.own * vectors.take(self.codes, axis=1)
        return values

    def gram(self, weights: Floats) -> Floats:
        """X diag(weights) X', (p, p), for weights (n,) of either sign."""
        rest, levels = self.rest, self.levels
        among_rest = sum_blocks(
            lambda block: cross(rest[:, block] * weights[block], rest[:, block]),
            len(weights),
            len(rest),
        )
        if not levels:
            return among_rest
        gram, weighted = np.zeros((self.width, self.width)), self.own * weights
        gram[levels:, levels:] = among_rest
        np.fill_diagonal(gram[:levels], np.bincount(self.codes, weighted * self.own, levels))
        for i, values in enumerate(rest, levels):
            gram[i, :levels] = gram[:levels, i] = np.bincount(self.codes, weighted * values, levels)
        return gram

    def quadratic(self, matrix: Floats) -> Floats:
        """x'Mx for each point x, (n,), given a symmetric ``matrix`` M."""
        levels, codes, own = self[1:]
        mapped = combine(matrix[levels:, levels:], self.rest)
        if levels:
            mapped += 2 * own * matrix[levels:].take(codes, axis=1)
        forms: Floats = np.einsum("ij,ij->j", mapped, self.rest)
        return forms + own**2 * matrix.diagonal()[codes] if levels else forms

"""The effects' part of a row's variance, d'(D'WD)⁻d. Times the row's weight, it is a leverage.

It is 1 / t + u'S⁻u. Here t is the weight of the row's level of the largest factor, and u = d - m
is its indicators of the R other levels, less their means over that level.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import ModelError
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.fixed_effects.equations import LevelEquations, indicators

# The most multiplications to spend, some seconds' worth, and the most numbers to hold at once.
_MOST_WORK = 2e10
_MOST_HELD = 4_000_000


def is_affordable(equations: LevelEquations) -> bool:
    """Whether S is small enough, or has a sparse enough factor, for all its inverse to be found."""
    count = len(equations.rest)
    if count * len(equations.codes[0]) > _MOST_WORK:
        return False
    if count**3 / 2 <= _MOST_WORK:  # even a full factor will do
        return True
    order = None if equations.crowded else equations.band_order  # or even asking is slow
    return order is not None and bool(count * order[1].sum() <= _MOST_WORK)


def out_of_reach(equations: LevelEquations) -> ModelError:
    """The refusal of variances that cost too much."""
    return ModelError(
        f"Leverages are out of reach with {len(equations.rest):,} absorbed levels beside those of "
        "the largest factor. Clustered and HC1 errors do not need them, and predictions can have "
        "intervals a few rows at a time."
    )


def remaining_variances(
    equations: LevelEquations, is_free: Mask, codes: Sequence[Integers]
) -> Floats:
    """u'S⁻u for rows with these ``codes``, each (m,). S is regular without the free levels (R,)."""
    tables = [
        scipy.sparse.csr_array(equations.tables[equations.first, j]) for j in equations.others
    ]
    inverse = equations.inverse_of_first
    means = scipy.sparse.diags_array(inverse) @ scipy.sparse.hstack(tables, format="csr")
    variances, condition = _from_inverse(equations, is_free, means, codes)
    if condition * ROUNDOFF < 1e-11:
        return variances
    if len(equations.rest) ** 2 * len(equations.codes[0]) > 10 * _MOST_WORK:
        raise out_of_reach(equations)
    return _from_rows(equations, is_free, means, codes)


def _own(equations: LevelEquations, codes: Sequence[Integers]) -> Any:
    """The rows' indicators d, (m, R)."""
    sizes = np.diff(equations.starts)
    return indicators([codes[j] for j in equations.others], sizes[equations.others])


def _from_inverse(
    equations: LevelEquations, is_free: Mask, means: Any, codes: Sequence[Integers]
) -> tuple[Floats, float]:
    """d'Gd - 2 d'Gm + m'Gm, by a few columns of G = S⁻ at a time, and how G magnifies rounding."""
    totals, count = equations.totals[equations.rest], len(is_free)
    solve = equations.factorise(np.where(is_free, np.where(totals > 0, totals, 1), 0.0))
    used, level = np.unique(codes[equations.first], return_inverse=True)
    means, own = means[used], _own(equations, codes)
    positions = own.indices.reshape(len(level), len(equations.others))
    columns_of_means, columns_of_own = means.tocsc(), own.tocsc()
    of_rows, of_means, diagonal = np.zeros(len(level)), np.zeros(len(used)), np.empty(count)
    for block in even_slices(count, min(count * max(len(used), count) // _MOST_HELD + 1, count)):
        g = solve(np.eye(count, block.stop - block.start, -block.start))
        diagonal[block], mg = g[block].diagonal(), means @ g
        m, d = columns_of_means[:, block].tocoo(), columns_of_own[:, block].tocoo()
        of_means += np.bincount(m.row, m.data * mg[m.row, m.col], len(used))
        dg = g[positions[d.row], d.col[:, None]].sum(axis=1)
        np.add.at(of_rows, d.row, dg - 2 * mg[level[d.row], d.col])
    return of_rows + of_means[level], np.abs(diagonal * totals).max()


def _from_rows(
    equations: LevelEquations, is_free: Mask, means: Any, codes: Sequence[Integers]
) -> Floats:
    """|R⁻ᵀu|², from the QR of the fitted rows' u, which loses only half as many digits as G."""

    def deviations(codes: Sequence[Integers], rows: slice) -> Floats:
        some = [each[rows] for each in codes]
        return (_own(equations, some) - means[some[equations.first]]).toarray()[:, ~is_free]  # type: ignore[no-any-return]

    def blocks(length: int) -> list[slice]:
        return even_slices(length, length // max(_MOST_HELD // len(is_free), len(is_free)) + 1)

    length, weights = len(equations.codes[0]), equations.weights
    roots = np.ones(length) if weights is None else np.sqrt(weights)
    r = np.empty((0, np.count_nonzero(~is_free)))
    for rows in blocks(length):
        block = deviations(equations.codes, rows) * roots[rows, None]
        r = np.linalg.qr(np.vstack([r, block]), mode="r")  # type: ignore[assignment]
    whitened = (solve_triangular(r, deviations(codes, at).T, "T") for at in blocks(len(codes[0])))
    return np.concatenate([(each**2).sum(axis=0) for each in whitened])

"""The rows of a penalised fit, reduced to what any penalty needs, and put on a common scale.

A *root* of some rows is an array (columns, m) with ``root @ root.T`` equal to their cross products.
Few rows are their own root and many reduce to a square one, so one solver serves both shapes.
"""

import contextlib
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats, Integers, Mask
from linreg.linalg.blocks import combine, cross, even_slices, map_items

# Correlations with so small an eigenvalue cost five digits. Below it, QR takes over from Cholesky.
_LEAST_EIGENVALUE = 1e-5
# A spread this small beside the mean is the rounding of the values themselves.
_CONSTANT = 4 * np.finfo(float).eps
# A column that keeps less than this share of its length beside the free ones depends on them.
_DEPENDENT = 1e-11
# A singular value below this share of the largest is rounding.
_NULL = 1e-13
_BLOCK_CELLS = 1_200_000
# Beside a busy core, each call that wakes the BLAS's threads waits for them. Only with more
# columns than this is a call long enough to gain by them.
_WIDEST_UNTHREADED = 500


def squares(rows: Floats) -> Floats:
    """The sum of squares of each row of a matrix."""
    return np.einsum("ij,ij->i", rows, rows)  # type: ignore[no-any-return]


def packed_cholesky(gram: Floats) -> Floats:
    """The upper factor of a matrix's upper triangle; `LinAlgError` if it is not definite.

    The usual routine's threads meet so often that one busy core stalls it a hundredfold. The packed
    routine has none, and is about as fast while the matrix stays cached.
    """
    size = len(gram)
    if size > _WIDEST_UNTHREADED:  # NumPy's, as SciPy's threads would wait for those of a product
        return np.asarray(np.linalg.cholesky(gram.T).T, np.float64)
    packed, failed = lapack.dpptrf(size, lapack.dtrttp(gram)[0], overwrite_ap=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return lapack.dtpttr(size, packed)[0]  # type: ignore[no-any-return]


def gram_of(root: Floats) -> Floats:
    """``root @ root.T``."""
    return root @ root.T if len(root) > _WIDEST_UNTHREADED else cross(root, root, unthreaded=True)


def reduced(root: Floats, gram: Floats | None = None) -> Floats:
    """A root of the same cross products, the ``gram``, that is no wider than it is tall."""
    size, width = root.shape
    if width <= size:
        return root
    gram = gram_of(root) if gram is None else gram.copy()
    lengths = np.sqrt(gram.diagonal())
    gram[lengths == 0, lengths == 0] = 1.0
    units = np.where(lengths > 0, lengths, 1.0)
    gram /= np.outer(units, units)
    with contextlib.suppress(np.linalg.LinAlgError):
        upper = packed_cholesky(gram.T)
        if lapack.dpocon(upper, 1.0)[0] > _LEAST_EIGENVALUE:
            return upper.T * lengths[:, None]
    return np.triu(lapack.dgeqrt(min(size, 32), root.T)[0][:size]).T  # type: ignore[no-any-return]


class ReducedRows(NamedTuple):
    """Some rows: their total weight, their means less an origin, and a root about those means."""

    weight: float
    means: Floats
    root: Floats
    gram: Floats | None = None
    """The root's cross products, if it is square: every training set that has it adds them."""

    @classmethod
    def of_rows(
        cls, values: Floats, weights: Floats, rows: Integers, origin: Floats
    ) -> "ReducedRows":
        """The part made of the given ``rows`` of ``values`` (p + 1, n)."""
        block, weights = values.take(rows, axis=1), weights[rows]
        # From one of its own rows, so that a column that is constant here becomes exactly zero.
        first = block[:, weights.argmax()].copy()
        block -= first[:, None]
        means = np.einsum("ij,j->i", block, weights / weights.sum())
        block -= means[:, None]
        if (weights != 1).any():
            block *= np.sqrt(weights)
        gram = gram_of(block) if len(rows) > len(block) else None
        return cls(weights.sum(), first - origin + means, reduced(block, gram), gram)

    @classmethod
    def merged(cls, parts: list["ReducedRows"]) -> "ReducedRows":
        """The rows of all the parts. Taking a fold from the whole instead could cancel."""
        if len(parts) == 1:
            return parts[0]
        weights = np.array([part.weight for part in parts])
        offsets = np.array([part.means - parts[0].means for part in parts])
        shift = weights @ offsets / weights.sum()
        between = (offsets - shift) * np.sqrt(weights)[:, None]
        root = np.hstack([*(part.root for part in parts), between.T])
        grams = [part.gram for part in parts if part.gram is not None]
        gram = None
        if len(grams) == len(parts):
            gram = sum(grams, combine(between.T, between, unthreaded=True))
        return cls(weights.sum(), parts[0].means + shift, reduced(root, gram), gram)


class Standardized(NamedTuple):
    """The problem in the penalised coefficients alone: the mean squared error is |y - b @ x|²."""

    x: Floats
    """(q, m): the penalised columns over their scales, less their fit on the free columns."""
    y: Floats
    """(m,): the response, less its fit on the free columns."""
    penalized: Integers
    """(q,): which columns those are."""
    free: Integers
    """(f,): the free columns that no earlier ones determine."""
    on_free: Floats
    """(q + 1, f): the coefficients of those fits, the response's last."""


@dataclass(frozen=True, eq=False)
class ReducedSample:
    """The p columns and the response of a penalised fit, whole and fold by fold."""

    folds: list[ReducedRows]
    origin: Floats
    free: Mask
    intercept: bool
    rows: tuple[Floats, Floats] | None = None
    """The values and weights, if there are any."""

    @classmethod
    def of_rows(
        cls,
        values: Floats,
        weights: Floats | None,
        free: Mask,
        intercept: bool,
        folds: Integers | None = None,
    ) -> "ReducedSample":
        """From ``values`` (p + 1, n), y last, with positive ``weights`` and fold numbers (n,)."""
        size, count = values.shape
        weights = np.ones(count) if weights is None else weights
        origin = values[:, weights.argmax()].copy()
        folds = np.zeros(count, np.intp) if folds is None else folds
        longest = max(_BLOCK_CELLS // size, 8 * size)

        def of_fold(fold: int) -> ReducedRows:
            rows = np.flatnonzero(folds == fold)
            blocks = even_slices(len(rows), -(-len(rows) // longest))
            pieces = [ReducedRows.of_rows(values, weights, rows[block], origin) for block in blocks]
            return ReducedRows.merged(pieces)

        cells = values.size if size <= _WIDEST_UNTHREADED else 0  # else the BLAS has the cores
        parts = map_items(of_fold, list(range(folds.max() + 1)), cells)
        return cls(parts, origin, free, intercept, (values, weights))

    @classmethod
    def of_root(
        cls, root: Floats, means: Floats, total_weight: float, free: Mask, intercept: bool
    ) -> "ReducedSample":
        """From a root (p + 1, m) of the weighted cross products about the ``means``."""
        return cls([ReducedRows(total_weight, np.zeros_like(means), root)], means, free, intercept)

    @functools.cached_property
    def whole(self) -> ReducedRows:
        """All the folds together."""
        return ReducedRows.merged(self.folds)

    @property
    def means(self) -> Floats:
        """(p + 1,): the weighted means."""
        return self.origin + self.whole.means

    @functools.cached_property
    def scales(self) -> Floats:
        """(p + 1,): the standard deviations, with the total weight as divisor; 0 if constant."""
        scales = np.sqrt(squares(self.whole.root) / self.whole.weight)
        return np.where(scales > _CONSTANT * np.abs(self.means), scales, 0.0)

    @property
    def redundant(self) -> Mask:
        """(p,): the free columns that the intercept and earlier free columns determine."""
        redundant = self.free.copy()
        redundant[self.standardized.free] = False
        return redundant

    @functools.cached_property
    def standardized(self) -> Standardized:
        """The problem that is left once the intercept and the free columns are fitted."""
        varies = self.scales > 0
        units = np.where(varies, self.scales, 1.0)
        units[-1] = 1.0
        root = self.whole.root * (varies / units / np.sqrt(self.whole.weight))[:, None]
        if not self.intercept:
            root = np.column_stack([root, self.means / units])
        is_penalized = ~self.free & varies[:-1]
        penalized = np.flatnonzero(is_penalized)
        if is_penalized.all():
            return Standardized(root[:-1], root[-1], penalized, penalized[:0], root[:, :0])
        # Values far from zero carry rounding of their own, which is no information either.
        noise = _DEPENDENT * np.sqrt(squares(root)) + _CONSTANT * np.abs(self.means) / units
        free, basis = _independent(root, np.flatnonzero(~is_penalized), noise)
        others = np.append(penalized, -1)
        along = root[others] @ basis.T
        rest = root[others] - along @ basis
        rest[np.sqrt(squares(rest)) <= noise[others]] = 0.0
        on_free = np.linalg.solve(basis @ root[free].T, along.T).T / units[free]
        return Standardized(rest[:-1], rest[-1], penalized, free, on_free)

    @functools.cached_property
    def principal_axes(self) -> tuple[Floats, Floats, Floats]:
        """The singular value decomposition of the standardised x, without what is only rounding."""
        left, singular, right = np.linalg.svd(self.standardized.x, full_matrices=False)
        kept = singular > _NULL * singular.max(initial=0.0)
        return left[:, kept], singular[kept], right[kept]

    def in_raw_units(self, standardized: Floats) -> Floats:
        """All the coefficients (k, p), from those (k, q) of the standardised problem."""
        _, _, penalized, free, on_free = self.standardized
        coefficients = np.zeros((len(standardized), len(self.free)))
        coefficients[:, penalized] = standardized / self.scales[penalized]
        coefficients[:, free] = on_free[-1] - standardized @ on_free[:-1]
        return coefficients


def _independent(root: Floats, columns: Integers, noise: Floats) -> tuple[Integers, Floats]:
    """The ``columns`` that earlier ones do not determine, and orthonormal rows that span them."""
    kept: list[int] = []
    basis = np.empty((len(columns), root.shape[1]))
    for column in columns:
        rest, earlier = root[column], basis[: len(kept)]
        for _ in range(2):  # Gram-Schmidt is orthogonal to rounding the second time
            rest = rest - earlier @ rest @ earlier
        if (length := np.linalg.norm(rest)) > noise[column]:
            basis[len(kept)] = rest / length
            kept.append(column)
    return np.array(kept, np.intp), basis[: len(kept)]

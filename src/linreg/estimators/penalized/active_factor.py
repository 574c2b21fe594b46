"""The Cholesky factor of the active columns' products, which changes in place as they do."""

import numpy as np
from scipy.linalg import blas, qr_delete

from linreg.arrays import Floats

# Fresh memory costs more than an update, so there is room for this many columns more.
_SPARE = 48


class ActiveFactor:
    """An upper triangle U of ``size`` columns, followed by spare ones of the identity."""

    def __init__(self, upper: Floats) -> None:
        self._upper, self.size = np.asfortranarray(upper), len(upper)

    def divided(self, values: Floats, *, transposed: bool = False) -> Floats:
        """U⁻¹ values, or U⁻ᵀ values."""
        if not self.size:
            return values
        padded = np.zeros(len(self._upper))
        padded[: self.size] = values
        return blas.dtrsv(self._upper, padded, trans=transposed, overwrite_x=True)[: self.size]

    def solved(self, values: Floats) -> Floats:
        """(U'U)⁻¹ values."""
        return self.divided(self.divided(values, transposed=True))

    def append(self, above: Floats, diagonal: float) -> None:
        """Add a last column."""
        size = self.size
        if size == len(self._upper):
            self._upper, full = np.eye(size + min(size + 8, _SPARE), order="F"), self._upper
            self._upper[:size, :size] = full
        self._upper[:size, size], self._upper[size, size] = above, diagonal
        self.size += 1

    def remove(self, j: int) -> None:
        """Take out column j, whose row is folded into the triangle below it."""
        upper, last = self._upper, self.size - 1
        if j < last:
            # Rotations: LAPACK's blocked update wakes the BLAS's threads, which costs more than it.
            identity = np.eye(self.size - j, order="F")
            corner = np.asfortranarray(upper[j : self.size, j : self.size])
            upper[:j, j:last] = upper[:j, j + 1 : self.size]
            upper[j : self.size, j:last] = qr_delete(
                identity, corner, 0, which="col", overwrite_qr=True, check_finite=False
            )[1]
        upper[:last, last], upper[last, last] = 0.0, 1.0
        self.size = last

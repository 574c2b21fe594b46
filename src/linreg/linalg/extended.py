"""About twice the precision of float64, from float64 alone.

``np.longdouble`` is no help: it is float64 on Windows and on Apple silicon. The sums and products
are the error-free ones of Knuth and Dekker; the matrix product is Ozaki's splitting, which leaves
the work to the BLAS.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import combine

ROUNDOFF = 2.0**-53
FULL_SLICES = 3
"""With this many, a product is as precise as a `Pair` can be."""
_FINEST_ROUNDOFF = 2.0**-104
_SPLITTER = 2.0**27 + 1


class Pair(NamedTuple):
    """A number or an array held as an unevaluated sum, with ``low`` far smaller than ``high``."""

    high: Any
    low: Any = 0.0

    def transposed(self) -> "Pair":
        """Both parts of a matrix, transposed."""
        return Pair(self.high.T, self.low.T if isinstance(self.low, np.ndarray) else self.low)

    def take(self, key: Any) -> "Pair":
        """Both parts indexed by ``key``. A scalar ``low`` stays as it is."""
        return Pair(self.high[key], self.low[key] if np.ndim(self.low) else self.low)

    def scaled(self, scales: Any) -> "Pair":
        """Both parts times ``scales``, which is exact for zeros and powers of two."""
        has_low = np.ndim(self.low) or self.low  # a scalar zero must not take the scales' shape
        return Pair(self.high * scales, self.low * scales if has_low else 0.0)


def exact_sum(a: Any, b: Any) -> Pair:
    """``a + b`` and its rounding error."""
    total = a + b
    b_error = a - total
    error = total + b_error
    error *= -1  # in place from here: fresh arrays cost more than the arithmetic
    error += a
    b_error += b
    error += b_error
    return Pair(total, error)


def add(a: Pair, b: Pair) -> Pair:
    """``a + b`` by element, in extended precision."""
    total, error = exact_sum(a.high, b.high)
    return exact_sum(total, error + a.low + b.low)


def subtract(a: Pair, b: Pair) -> Pair:
    """``a - b`` by element, in extended precision."""
    return add(a, Pair(-b.high, -b.low))


def multiply(a: Pair, b: Pair) -> Pair:
    """``a * b`` by element, in extended precision."""
    product = a.high * b.high
    a1, a2 = _halves(a.high)
    b1, b2 = _halves(b.high)
    error = ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2
    error = error + (a.high * b.low + a.low * b.high)
    high = product + error
    return Pair(high, error - (high - product))


def _halves(a: Any) -> tuple[Any, Any]:
    scaled = a * _SPLITTER
    leading = scaled - (scaled - a)
    return leading, a - leading


def power_of_two(values: Floats) -> Floats:
    """Scales near ``values`` by which multiplying and dividing are exact; 1 for a zero."""
    return np.ldexp(1.0, np.frexp(values)[1])


def product_roundoff(inner: int, slices: int) -> float:
    """The unit roundoff of a `product` that sums ``inner`` terms for each entry."""
    return max(ROUNDOFF * 2.0 ** (-slices * _slice_bits(inner)), _FINEST_ROUNDOFF)


def product(a: Pair, b: Pair, slices: int, sizes: Floats) -> Pair:
    """``a @ b`` as a `Pair`; `rounded_product` explains ``slices`` and ``sizes``."""
    return exact_sum(*_product_parts(a, b, slices, sizes)) if slices else Pair(a.high @ b.high)


def rounded_product(a: Pair, b: Pair, slices: int, sizes: Floats) -> Floats:
    """The matrix product ``a @ b``, with about 22 more bits for each slice.

    Each row of ``a`` and column of ``b`` is cut into slices so short that their products sum
    without rounding. ``sizes`` is the typical size of each row of ``b``: evening those out first
    makes the error independent of units.
    """
    if not slices:
        return combine(a.high, b.high)
    high, low = _product_parts(a, b, slices, sizes)
    high += low
    return high


def _product_parts(a: Pair, b: Pair, slices: int, sizes: Floats) -> tuple[Floats, Floats]:
    bits = _slice_bits(len(sizes))
    scales = power_of_two(sizes)
    a_slices, a_rests = _cut(a, scales, 1, slices, bits)
    b_slices, b_rests = _cut(b, 1 / scales[:, None], 0, slices, bits)
    high = combine(a_slices[0], b_slices[0])
    low = combine(a_rests[slices], b_rests[0])
    for i, a_slice in enumerate(a_slices):
        low += combine(a_slice, b_rests[slices - i])
        for b_slice in b_slices[0 if i else 1 : slices - i]:
            high, error = exact_sum(high, combine(a_slice, b_slice))
            low += error
    return high, low


def _slice_bits(inner: int) -> int:
    return (51 - math.ceil(math.log2(inner + 1))) // 2


def _cut(
    matrix: Pair, scales: Floats, axis: int, count: int, bits: int
) -> tuple[list[Floats], list[Floats]]:
    """Leading slices of the scaled matrix, and what is left after none, one, ... of them."""
    rest, low = matrix.high * scales, matrix.low * scales
    # Adding and subtracting a large number rounds to that number's last place.
    rounder = np.abs(rest).max(axis, keepdims=True) * 2.0 ** (53 - bits)
    slices, rests = [], [rest]
    for _ in range(count):
        leading = rest + rounder
        leading -= rounder
        rest = rest - leading
        slices.append(leading)
        rests.append(np.add(rest, low, out=rest if len(slices) == count else None))
        rounder *= 2.0**-bits
    return slices, rests

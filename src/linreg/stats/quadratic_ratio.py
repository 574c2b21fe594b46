"""The distribution of z'Az / z'z for standard normal z, from the eigenvalues of A.

The ratio is below c when z'(A - c)z is negative, and that form's moment generating function is a
determinant. Imhof (1961) inverts it along the imaginary axis, which gives one half less an
integral and so loses a small tail. A parallel line through the saddlepoint gives the tail itself.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import cross

# The integrand is analytic within pi/4 of the path, so the trapezoidal rule errs by about
# exp(-pi² / (2 step)).
_STEP = 0.125
_POINTS_AT_ONCE = 8
_NEAREST_TO_POLE = 0.9995
# A power series in s is the quicker way to M(s) where its terms fall by at least this ratio.
_SLOWEST_FALL = 0.4


class Spectrum(NamedTuple):
    """Eigenvalues, each counted some number of times, which need not be whole."""

    values: Floats
    counts: Floats
    removed: Floats | None = None
    """Orthonormal rows, in the eigenvectors' coordinates, to which z is kept orthogonal. Then
    ``counts`` is what they leave of each eigenvector, and only serves to place the path."""

    @property
    def mean(self) -> float:
        """The mean of the eigenvalues, which is that of the ratio."""
        return float(np.average(self.values, weights=self.counts))

    @property
    def variance(self) -> float:
        """The variance of the eigenvalues, not of the ratio."""
        return float(np.average(np.square(self.values - self.mean), weights=self.counts))


def tails(spectrum: Spectrum, ratio: float) -> tuple[float, float]:
    """The chances of a ratio below and above this one. The smaller keeps its relative accuracy."""
    if ratio <= spectrum.mean:
        below = _chance_of_positive(spectrum._replace(values=ratio - spectrum.values))
        return below, 1 - below
    above = _chance_of_positive(spectrum._replace(values=spectrum.values - ratio))
    return 1 - above, above


def quantile(spectrum: Spectrum, level: float) -> float:
    """The ratio that has this chance below it."""
    from scipy.optimize import brentq

    # Cantelli's inequality brackets it, which saves many steps when the distribution is narrow.
    sd = math.sqrt(2 * spectrum.variance / (spectrum.counts.sum() + 2))
    odds = math.sqrt(level / (1 - level))
    low = max(spectrum.mean - sd / odds, spectrum.values.min())
    high = min(spectrum.mean + sd * odds, spectrum.values.max())
    return float(brentq(lambda ratio: tails(spectrum, ratio)[0] - level, low, high))


def _chance_of_positive(form: Spectrum) -> float:
    """(1/pi) times the integral over t > 0 of Re(M(s) / s), at s = saddlepoint + it."""
    if form.values.max() <= 0:
        return 0.0
    form = form._replace(values=form.values / form.values.max())  # the pole is then at s = 1/2
    saddle, width = _saddlepoint(form)
    log_generating = _Generating(form).log
    peak = float(log_generating(np.array([saddle + 0j]))[0].real)
    if peak < -750:  # M(s) bounds the chance, which is thus too small for float64
        return 0.0
    total = 0.0
    for start in itertools.count(0, _POINTS_AT_ONCE):
        # t = width sinh(u) turns the slow decay that few eigenvalues give into an exponential one.
        u = _STEP * (np.arange(start, start + _POINTS_AT_ONCE) + 0.5)
        s = saddle + 1j * width * np.sinh(u)
        terms = np.exp(log_generating(s) - peak) * np.cosh(u) / s
        total += float(terms.real.sum())
        if not abs(terms[-1]) > 1e-16 * abs(total):
            break
    return min(max(math.exp(peak) * total * width * _STEP / math.pi, 0.0), 1.0)


def _saddlepoint(form: Spectrum) -> tuple[float, float]:
    """Where M(s) / s is least on the real axis, and the width of its peak across that axis."""
    from scipy.optimize import brentq

    def tilted(s: float) -> Floats:
        return form.values / (1 - 2 * s * form.values)

    def slope(s: float) -> float:
        return s * float(np.einsum("i,i", form.counts, tilted(s))) - 1

    saddle = _NEAREST_TO_POLE / 2
    if slope(saddle) > 0:
        saddle = float(brentq(slope, 0.0, saddle, rtol=1e-6))
    curvature = 2 * float(form.counts @ np.square(tilted(saddle))) + 1 / saddle**2
    return saddle, 1 / math.sqrt(curvature)


class _Generating:
    """M(s) = det(B)^(-1/2) for B = I - 2sA.

    Orthogonal to the rows of Q, the determinant is det(B) det(Q B⁻¹ Q'). The eigenvalues of both
    have positive real parts, so their principal logarithms add up to the continuous branch.
    """

    def __init__(self, form: Spectrum) -> None:
        self.form, self._largest = form, float(np.abs(form.values).max())
        self._power = np.ones(len(form.values))
        self._traces: list[float] = []
        self._moments: list[Floats] = []

    def log(self, s: Any) -> Any:
        """log M(s) at each complex s."""
        values, counts, rows = self.form
        if rows is None:
            return -np.einsum("ij,j", _logs(1 - 2 * s[:, None] * values), counts) / 2
        if (fall := 2 * np.abs(s).max() * self._largest) <= _SLOWEST_FALL:
            whole, small = self._by_series(rows, s, fall)
        else:
            diagonals = 1 - 2 * s[:, None] * values
            whole = _logs(diagonals).sum(axis=1)
            small = [
                (rows * each.real) @ rows.T + 1j * ((rows * each.imag) @ rows.T)
                for each in 1 / diagonals
            ]
        return -(whole + np.log(np.linalg.eigvals(small)).sum(axis=1)) / 2

    def _by_series(self, rows: Floats, s: Any, fall: float) -> tuple[Any, Any]:
        """log det(B) and Q B⁻¹ Q' from the powers of A, whose sums serve every s."""
        count = math.ceil(math.log(1e-16 / len(self._power), fall))
        while len(self._traces) < count:
            self._power *= self.form.values / self._largest
            self._traces.append(float(self._power.sum()))
            self._moments.append(cross(rows * self._power, rows))
        orders = np.arange(1, len(self._traces) + 1)
        factors = (2 * self._largest * s[:, None]) ** orders
        small = np.eye(len(rows)) + np.einsum("ij,jkl", factors, self._moments)
        return -(factors / orders) @ self._traces, small


def _logs(values: Any) -> Any:
    return np.log(np.abs(values)) + 1j * np.angle(values)  # faster than a complex log

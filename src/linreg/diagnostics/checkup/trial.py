"""A quick least-squares fit to a sample, with whatever faults have been allowed for so far."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.diagnostics.checkup.sample import Sample
from linreg.linalg.fixed_effects.factors import AbsorbedFactors

LEAST_SIGMA = 1e-12
"""In units of the fit's sigma. A trial with no more than this has only rounding errors left."""
# Of a column of length 1, less than this is the rounding of the whitened design.
_NEGLIGIBLE = 1e-8
# Cross products square the condition number, so past this ratio they leave too few digits.
_WELL_CONDITIONED = 1e-6


@dataclass
class Trial:
    """Generalised least squares of a sample's errors on its columns and any ``added`` ones.

    The results are those of the transformed model, whose errors should be independent and alike.
    """

    sample: Sample
    added: tuple[Floats, ...] = ()
    """Blocks (k, m) of more columns."""
    rho: float = 0.0
    """The errors are AR(1) with this correlation."""
    weights: Floats | float = 1.0
    """Precisions, besides the sample's own."""
    allowed: tuple[str, ...] = ()
    """What has been allowed for, in words."""

    basis: Floats = field(init=False)
    """Orthonormal, (k, m), and orthogonal to any absorbed effects."""
    residuals: Floats = field(init=False)
    leverage: Floats = field(init=False)
    """Of several absorbed factors, it takes in the largest exactly and the others on average."""
    df: int = field(init=False)
    log_determinant: float = field(init=False)
    """That of X'WX, for the restricted likelihood."""

    def __post_init__(self) -> None:
        sample, self._factors = self.sample, None
        self._carried = self.rho ** np.diff(sample.times, prepend=-np.inf).clip(max=1e5)
        self._roots = np.sqrt(self.weights / (1 - self._carried**2))
        weights = sample.precision * self.weights
        if sample.absorbed:
            codes = [np.unique(each, return_inverse=True)[1] for each in sample.absorbed]
            self._factors = AbsorbedFactors(codes, [each.max() + 1 for each in codes], weights)
        columns = self._transformed(np.vstack([sample.columns, *self.added, sample.errors]))
        lengths = np.linalg.norm(columns[:-1], axis=1)
        lengths[lengths == 0] = 1.0
        self.basis, sizes = orthonormal(columns[:-1] / lengths[:, None])
        self.residuals = self._left(self._left(columns[-1]))  # twice, as outliers may be huge
        self.leverage = np.einsum("ij,ij->j", self.basis, self.basis)
        self.df = len(sample) - len(self.basis) - sample.other_parameters
        self.log_determinant = 2 * float(np.log(sizes).sum() + np.log(lengths).sum())
        if self._factors:
            totals = np.bincount(codes[0], weights)
            self.leverage += weights / totals[codes[0]]
            others = self._factors.rank - len(totals)
            self.leverage += (1 - self.leverage) * others / max(self.df - len(totals), 1)
            self.df -= self._factors.rank
            self.log_determinant += float(np.log(totals).sum())

    def allowing(self, what: str, **changes: object) -> "Trial":
        """The trial with these changes, which allow for the fault that ``what`` names."""
        return replace(self, allowed=(*dict.fromkeys((*self.allowed, what)),), **changes)  # type: ignore[arg-type]

    def _transformed(self, columns: Floats) -> Floats:
        if self._factors:
            columns = self._factors.left_of(columns)
        columns = columns * np.sqrt(self.sample.precision)
        if self.rho:
            columns[:, 1:] -= self._carried[1:] * columns[:, :-1]
        columns *= self._roots
        return columns

    def _left(self, columns: Floats) -> Floats:
        return np.asarray(columns - columns @ self.basis.T @ self.basis)

    def new_parts(self, blocks: Sequence[Floats]) -> list[Floats]:
        """For each block (k, m) of columns, an orthonormal basis of what it adds to the model."""
        columns = np.vstack(blocks)
        sizes = np.sqrt(np.square(columns) @ (self.sample.precision * self._roots**2))
        columns = self._left(self._transformed(columns / np.where(sizes, sizes, 1.0)[:, None]))
        ends = np.cumsum([len(each) for each in blocks])
        return [orthonormal(each, 100 * _NEGLIGIBLE)[0] for each in np.split(columns, ends[:-1])]

    @property
    def sigma(self) -> float:
        """Never zero, so that a trial which fits exactly can be compared with others."""
        return max(math.sqrt(self.residuals @ self.residuals / max(self.df, 1)), LEAST_SIGMA)

    @property
    def is_free(self) -> Mask:
        """Which observations have a residual, as those of leverage 1 do not."""
        return self.leverage < 1 - 1e-6

    @property
    def fitted(self) -> Floats:
        """The fitted values of the response, (m,), in a trial without ``rho``."""
        roots = np.sqrt(self.sample.precision * self.weights)
        return np.asarray(self.sample.observed - self.residuals / roots)

    def reweighted(self, errors: Floats, weights: Floats) -> Floats:
        """What is left of ``errors`` (m,) by their regression on the basis, with ``weights``."""
        weighted = self.basis * weights
        step = np.linalg.solve(weighted @ self.basis.T, weighted @ errors)
        return np.asarray(errors - step @ self.basis)

    @functools.cached_property
    def resistant_residuals(self) -> Floats:
        """Over sigma, from a fit that weighs far rows less. Least squares spreads their errors."""
        errors = self.residuals / self.sigma
        for _ in range(5):
            reach = max(np.quantile(np.abs(errors), 0.8), 1e-3)
            errors = self.reweighted(errors, 1 / (2 + np.square(errors / reach)))
        return errors

    @property
    def resistant_fitted(self) -> Floats:
        """The `fitted` values of that fit."""
        roots = np.sqrt(self.sample.precision * self.weights)
        return np.asarray(self.sample.observed - self.resistant_residuals * self.sigma / roots)

    @property
    def log_spread(self) -> float:
        """The mean log of the errors' standard deviations: the less, the likelier the data."""
        return math.log(self.sigma) - float(np.log(self._roots).mean())

    @property
    def restricted_likelihood(self) -> float:
        """The log of the REML likelihood, but for a constant."""
        spread = self.df * math.log(self.sigma) - float(np.log(self._roots).sum())
        return -spread - self.log_determinant / 2


def orthonormal(columns: Floats, least: float = _NEGLIGIBLE) -> tuple[Floats, Floats]:
    """A basis (j, m) of ``columns`` (k, m) whose length is at most 1, and their singular values."""
    squares, axes = np.linalg.eigh(columns @ columns.T)
    if len(squares) and squares[0] < _WELL_CONDITIONED * squares[-1]:
        triangle = np.asarray(np.linalg.qr(columns.T, mode="r"))
        axes, sizes, _ = np.linalg.svd(triangle.T, full_matrices=False)
    else:
        sizes = np.sqrt(squares.clip(0))
    kept = sizes > least
    return (axes[:, kept] / sizes[kept]).T @ columns, sizes[kept]

"""The Durbin-Watson test (Durbin and Watson, 1950 and 1951).

The statistic is e'Ae / e'e, where A = D'D and D takes differences. The eigenvalues of A are
4 sin²(pi j / 2n) for j from 0 to n - 1, and its eigenvectors are the cosines of the DCT-II. The
distribution is set by the eigenvalues that A has within the space of the residuals.
"""

import functools
import itertools
import math
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy import linalg

from linreg.arrays import Floats, Integers
from linreg.diagnostics.autocorrelation import (
    durbin_watson_statistic,
    first_autocorrelation,
    sequence_of,
)
from linreg.diagnostics.auxiliary import NEGLIGIBLE, less_effects, runs, untestable, whitened_at
from linreg.diagnostics.panel import other_effects
from linreg.errors import check_level, check_option
from linreg.inference.result import HypothesisTest
from linreg.linalg.blocks import cross
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State
from linreg.stats.quadratic_ratio import Spectrum, quantile, tails

_NAME = "Durbin-Watson test"
_NULLS = {
    "two-sided": "the errors of neighbouring rows are uncorrelated",
    "positive": "the errors of neighbouring rows are not positively correlated",
    "negative": "the errors of neighbouring rows are not negatively correlated",
}
# Each exact route is taken as far as it costs about a second.
_MOST_EIGENVALUES = 2000
_LONGEST_EXACT = 100_000
_MOST_EXACT_MULTIPLIES = 50_000_000
# Up to here the eigenvalues themselves are cheaper than determinants, whatever the rank.
_SHORT = 500
_NODES = 200


def durbin_watson(
    state: State, alternative: str = "two-sided", order: Any = None, alpha: float = 0.05
) -> HypothesisTest:
    """d = sum((e[t] - e[t-1])²) / sum(e²), with its p-value under normal errors for this design."""
    check_option("alternative", alternative, _NULLS)
    alpha = check_level(alpha, "alpha")
    state = state.solved
    null, sequence = _NULLS[alternative], sequence_of(state.rows, order)
    if reason := why_no_inference(state):
        return untestable(_NAME, null, "d", reason)
    n, rank, is_exact = state.observations, state.hat_rank, True
    if n <= _SHORT or (50 * rank > n and n - state.rank <= _MOST_EIGENVALUES):
        spectrum = by_eigenvalues(_with_absorbed(state, sequence))
    elif n <= _LONGEST_EXACT and n * rank**2 <= _MOST_EXACT_MULTIPLIES:
        spectrum = by_cosines(_with_absorbed(state, sequence))
    else:
        spectrum, is_exact = by_moments(state, sequence), False
    if np.ptp(spectrum.values) <= NEGLIGIBLE:
        return untestable(_NAME, null, "d", "With so few rows, the design alone determines d.")

    statistic = durbin_watson_statistic(state, sequence)
    below, above = tails(spectrum, statistic)
    p_value = {"positive": below, "negative": above}.get(alternative, 2 * min(below, above))
    precision = state.rows.precision
    has_constant = state.spans_constant and (precision is None or not np.ptp(precision))
    lower, upper = bounds(n, rank, has_constant, alpha)
    note = f"Bounds at the one-sided level {alpha:g}: dL = {lower:.4f}, dU = {upper:.4f}."
    return HypothesisTest(
        _NAME,
        null,
        "d",
        statistic,
        p_value,
        estimate=first_autocorrelation(state, sequence),
        lower=lower,
        upper=upper,
        note=note if is_exact else f"{note} The p-value is a large-sample approximation.",
    )


@functools.lru_cache(maxsize=64)
def bounds(n: int, rank: int, has_constant: bool, alpha: float) -> tuple[float, float]:
    """dL and dU: the least and greatest critical value that any design of this shape can have.

    They come from the lowest and the highest n - rank eigenvalues of A. A constant removes the
    eigenvalue 0; without one, the lower bound is that of Farebrother (1980).
    """
    lower, upper = (
        quantile(_consecutive(n, first, n - rank), alpha) for first in (int(has_constant), rank)
    )
    return lower, upper


def by_eigenvalues(design: Floats) -> Spectrum:
    """The eigenvalues of A in the space orthogonal to the rows of Q', shape (r, n)."""
    complement = np.linalg.qr(design.T, mode="complete")[0][:, len(design) :]
    steps = np.diff(complement, axis=0)
    values = np.asarray(np.linalg.eigvalsh(steps.T @ steps), np.float64)
    return Spectrum(values, np.ones(len(values)))


def by_cosines(design: Floats) -> Spectrum:
    """The distribution of d from the known eigenvalues of A, and Q' (r, n) in its coordinates."""
    from scipy.fft import dct

    n = design.shape[1]
    removed = np.asarray(dct(design, norm="ortho"), np.float64)
    left = np.maximum(1 - np.einsum("ij,ij->j", removed, removed), 0.0)
    return Spectrum(_eigenvalues(n, np.arange(n, dtype=np.float64)), left, removed)


def by_moments(state: State, sequence: Integers) -> Spectrum:
    """Eigenvalues shaped as those of A, moved and stretched to give d its exact mean and variance.

    In the space orthogonal to Q, the eigenvalues sum to tr(A) - tr(Q'AQ), and their squares to
    tr(A²) - 2 |AQ|² + |Q'AQ|².
    """
    n, count = state.observations, state.df_resid
    trace, squares, inner_squares = (_sums_by_level if state.absorbed else _sums)(state, sequence)
    mean = (2 * n - 2 - trace) / count
    variance = (6 * n - 8 - 2 * squares + inner_squares) / count - mean**2
    shape = _consecutive(count, 0, count)
    stretch = math.sqrt(max(variance, 0) / shape.variance) if count > 1 else 0.0
    return shape._replace(values=mean + (shape.values - shape.mean) * stretch)


def _sums(state: State, sequence: Integers) -> tuple[float, float, float]:
    """tr(Q'AQ), |AQ|² and |Q'AQ|²."""
    n = state.observations
    inner, squares = np.zeros((state.rank, state.rank)), 0.0
    for run in runs(n):
        # A takes second differences, with the first and last rows as their own outer neighbours.
        design = _orthonormal(
            state, sequence[np.arange(run.start - 1, run.stop + 1).clip(0, n - 1)]
        )
        applied = -np.diff(design, 2)
        inner += cross(design[:, 1:-1], applied)
        squares += float(np.einsum("ij,ij", applied, applied))
    return inner.trace(), squares, np.square(inner).sum()


def _sums_by_level(state: State, sequence: Integers) -> tuple[float, float, float]:
    """`_sums` with absorbed effects: Q is the largest factor's sparse columns U, and others Y."""
    factors, n = state.absorbed_factors, len(sequence)
    largest = int(np.argmax(factors.sizes))
    roots = state.rows.root_precision[sequence]
    codes = factors.codes[largest][sequence]
    units = scipy.sparse.csr_array(
        (roots / np.sqrt(np.bincount(codes, roots**2))[codes], codes, np.arange(n + 1))
    )
    steps = scipy.sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n))
    a, slopes = steps.T @ steps, _orthonormal(state, sequence)
    of_units = a @ units
    inner = units.T @ of_units
    sums = np.array([inner.trace(), (of_units**2).sum(), (inner**2).sum()])
    others = (y[sequence] * roots for y in other_effects(factors, largest))
    for y in itertools.chain(slopes, others):
        applied = a @ y
        in_effects = applied - less_effects(state, applied[None] / roots, sequence)[0] * roots
        # Q'Ay is a column of Q'AQ, and U'Ay is also part of its row.
        parts = in_effects, slopes @ applied, applied @ units
        sums += y @ applied, applied @ applied, sum(each @ each for each in parts)
    return sums[0], sums[1], sums[2]


def _orthonormal(state: State, sequence: Integers) -> Floats:
    """Q of the weighted design at these observations, transposed."""
    design = np.hstack([whitened_at(state, sequence[run]) for run in runs(len(sequence))])
    if state.rows.precision is not None:
        design *= np.sqrt(state.rows.precision[sequence])
    return design


def _with_absorbed(state: State, sequence: Integers) -> Floats:
    """`_orthonormal`, with rows that span any absorbed effects too."""
    if not (state.absorbed and (factors := state.absorbed.factors)):
        return _orthonormal(state, sequence)
    precision = state.rows.precision
    indicators = factors.indicators([each[sequence] for each in factors.codes]).toarray()
    if precision is not None:
        indicators *= np.sqrt(precision[sequence, None])
    span = linalg.qr(indicators, mode="economic", pivoting=True)[0][:, : factors.rank]
    return np.vstack([span.T, _orthonormal(state, sequence)])


def _eigenvalues(n: int, positions: Floats) -> Floats:
    return 4 * np.square(np.sin(positions * (math.pi / (2 * n))))


def _consecutive(n: int, first: int, count: int) -> Spectrum:
    """A run of the eigenvalues of A; if it is long, the Gauss rule for sums over that run.

    The rule comes from the recurrence of Gram's polynomials, by Golub and Welsch (1969).
    """
    if count <= _NODES:
        return Spectrum(_eigenvalues(n, first + np.arange(float(count))), np.ones(count))
    j = np.arange(1.0, _NODES)
    couplings = j / 2 * np.sqrt((count**2 - j**2) / (4 * j**2 - 1))
    nodes, vectors = linalg.eigh_tridiagonal(np.zeros(_NODES), couplings)
    positions = np.asarray(first + (count - 1) / 2 + nodes, np.float64)
    return Spectrum(_eigenvalues(n, positions), count * np.square(vectors[0]))

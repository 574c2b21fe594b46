"""The exact likelihood of a regression with stationary AR(p) errors, and its maximum.

Given the past, an error depends only on those back to the last p at consecutive times: its
*window*. Rows whose windows have the same lags share one filter, so that their lagged cross
products are all that the likelihood needs. Without gaps, all but a series' first p rows do.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import ModelError
from linreg.linalg.blocks import cross, sum_blocks

HIGHEST_ORDER = 60
LIMIT = math.atanh(1 - 1e-7)
"""The search is over the atanh of the partial autocorrelations, up to this size."""
_STARTS = (-2.0, -1.0, -0.3, 0.3, 0.7, 1.2, 2.0, 3.0, 4.5, 6.0, 7.5)
_STEP = 1e-4  # of the differences that stand for derivatives
_MOST_NEWTON_STEPS = 10
_FAR_FROM_UNIT_ROOT = 200  # in deviance, which moving the other coordinates will not make good
_LONGEST_WINDOW = 200
_MOST_WINDOW_CELLS = 5_000_000


class Process(NamedTuple):
    """A stationary autoregression whose innovations have variance 1."""

    coefficients: Floats
    correlations: Floats
    """At the lags 0 to p."""
    variance: float

    @classmethod
    def of(cls, partials: Floats) -> "Process":
        """From the partial autocorrelations (p,), by Durbin and Levinson's recursion."""
        phi, rho, left = np.empty(0), np.ones(1), 1.0
        for partial in partials.tolist():
            rho = np.append(rho, partial * left + phi @ rho[:0:-1])
            phi = np.append(phi - partial * phi[::-1], partial)
            left *= (1 - partial) * (1 + partial)
        return cls(phi, rho, 1 / left)

    @property
    def companion(self) -> Floats:
        """The matrix (p, p) that moves the last p values on by one step."""
        return np.vstack([self.coefficients, np.eye(len(self.coefficients))[:-1]])

    def correlation(self, lags: Integers) -> Floats:
        """The autocorrelations at lags of any shape and size, none of them negative."""
        if lags.max() < len(self.correlations):
            return self.correlations[lags]
        left, places = np.unique(lags, return_inverse=True)
        recent, power = np.tile(self.correlations[:-1], (len(left), 1)), self.companion.T
        while left.any():
            recent = np.where(left[:, None] % 2, recent @ power, recent)
            left, power = left // 2, power @ power
        return np.asarray(recent[places.reshape(lags.shape), 0])

    def given(self, lags: Integers) -> tuple[Floats, Floats]:
        """The best prediction of an error from those at each row of rising ``lags``, (k, L).

        The results are its weights (k, L), and the variance that it leaves (k,). A lag of 0 fills
        out a short row, and gets no weight.
        """
        lags = np.hstack([np.zeros((len(lags), 1), lags.dtype), lags])
        is_real = lags > 0
        is_real[:, 0] = True
        joint = self.correlation(np.abs(lags[:, :, None] - lags[:, None]))
        joint = np.where(is_real[:, :, None] & is_real[:, None], joint, np.eye(lags.shape[1]))
        weights = np.asarray(np.linalg.solve(joint[:, 1:, 1:], joint[:, 1:, :1])[..., 0], float)
        return weights, self.variance * (1 - (weights * joint[:, 0, 1:]).sum(axis=1))


class Windows(NamedTuple):
    """Rows that each depend on the L rows before them."""

    rows: Integers
    lags: Integers
    """The distinct patterns of those rows' distances in time, (k, L)."""
    patterns: Integers
    """Which of them each row has."""

    @property
    def places(self) -> Integers:
        """The positions of each row and then of its window, (L + 1, m). Fillers may wrap round."""
        return self.rows - np.arange(self.lags.shape[1] + 1)[:, None]

    def filters(self, process: Process) -> tuple[Floats, Floats]:
        """Each pattern's weights (k, L + 1) that give an innovation, and its standard deviation."""
        weights, variances = process.given(self.lags)
        return np.hstack([np.ones((len(weights), 1)), -weights]), np.sqrt(variances)


class TimeSpacing(NamedTuple):
    """Which rows follow p others without a gap, and the windows of the rest."""

    order: int
    is_regular: Mask
    others: list[Windows]


def window_starts(times: Integers, is_first: Mask, order: int) -> Integers:
    """For each row, where the window of a row that came after it in its series would start."""
    places = np.arange(len(times))
    breaks = is_first | (np.diff(times, prepend=times[0]) != 1)
    ends_run = places - np.maximum.accumulate(places * breaks) >= order - 1
    return np.maximum.accumulate(np.where(ends_run, places - order + 1, places * is_first))


def spacing_of(times: Integers, is_first: Mask, order: int) -> TimeSpacing:
    """``times`` (n,) are whole steps that rise within a series; ``is_first`` marks its start."""
    places = np.arange(len(times))
    depths = np.where(is_first, 0, places - np.roll(window_starts(times, is_first, order), 1))
    is_regular = (depths == order) & (times - np.roll(times, order) == order)
    rest, others = np.flatnonzero(~is_regular), []
    is_sparse = order > 1 and 10 * np.count_nonzero(np.diff(times) == 1) < (~is_first).sum()
    if is_sparse or depths.max() > _LONGEST_WINDOW:
        raise _too_many_gaps(order)
    sizes = np.maximum(depths[rest], order)  # the short windows are filled out, to make one batch
    for size in np.unique(sizes):
        rows, back = rest[sizes == size], np.arange(1, size + 1)
        lags = (times[rows, None] - times[rows[:, None] - back]) * (back <= depths[rows, None])
        lags, patterns = np.unique(lags, axis=0, return_inverse=True)
        others.append(Windows(rows, lags, patterns.ravel()))
    if sum(each.lags.size * each.lags.shape[1] for each in others) > _MOST_WINDOW_CELLS:
        raise _too_many_gaps(order)
    return TimeSpacing(order, is_regular, others)


def _too_many_gaps(order: int) -> ModelError:
    return ModelError(
        f"The times have too many gaps for AR({order}) errors: {order} in a row are too rare. "
        "Use a lower order; AR(1) takes any gaps."
    )


def _root(gram: Floats) -> Floats:
    """A few rows, as columns, that have these cross products."""
    values, vectors = np.linalg.eigh(gram)
    return np.asarray(vectors * np.sqrt(values.clip(min=0)))


class ProfileLikelihood:
    """The likelihood of the partial autocorrelations, at the best coefficients and variance.

    ``columns`` is ``[X y]`` transposed, (w, n), in time order. X must have full rank, and be well
    conditioned: orthonormal columns beside their least-squares residuals are ideal.
    """

    def __init__(self, columns: Floats, spacing: TimeSpacing) -> None:
        (self.width, self.length), order = columns.shape, spacing.order

        def lagged_products(block: slice) -> Floats:
            start, stop = block.start + order, block.stop + order
            lagged = np.vstack([columns[:, start - lag : stop - lag] for lag in range(order + 1)])
            lagged[:, np.flatnonzero(~spacing.is_regular[start:stop])] = 0
            return cross(lagged, lagged)

        gram = sum_blocks(lagged_products, self.length - order, self.width * (order + 1))
        self._regular = _root(gram).reshape(order + 1, -1)
        self._others = [(each, *self._condensed(columns, each)) for each in spacing.others]

    def _condensed(self, columns: Floats, windows: Windows) -> tuple[Floats, Integers, Integers]:
        """Stand-ins for the rows, (L + 1, w, m), with their patterns; and each pattern's count."""
        lagged = columns[:, windows.places].swapaxes(0, 1).reshape(-1, len(windows.rows))
        counts = np.bincount(windows.patterns)
        is_rare = (counts <= len(lagged))[windows.patterns]
        parts, patterns = [lagged[:, is_rare]], [windows.patterns[is_rare]]
        for pattern in np.flatnonzero(counts > len(lagged)):
            some = lagged[:, windows.patterns == pattern]
            parts.append(_root(cross(some, some)))
            patterns.append(np.full(len(lagged), pattern))
        whole = np.concatenate(patterns)
        return np.hstack(parts).reshape(-1, self.width, len(whole)), whole, counts

    def deviance(self, point: Floats, reml: bool) -> float:
        """-2 log-likelihood, less a constant, at the partial autocorrelations tanh(point)."""
        process, log_determinant = Process.of(np.tanh(point)), 0.0
        parts = [(np.append(1, -process.coefficients) @ self._regular).reshape(self.width, -1)]
        try:
            for windows, lagged, patterns, counts in self._others:
                filters, deviations = windows.filters(process)
                scaled = (filters / deviations[:, None])[patterns]
                parts.append(np.einsum("ml,lwm->wm", scaled, lagged))
                log_determinant += 2 * float(counts @ np.log(deviations))
            whitened = np.hstack(parts)
            logs = 2 * np.log(np.linalg.cholesky(cross(whitened, whitened)).diagonal())
        except np.linalg.LinAlgError:  # so near several unit roots that rounding is all there is
            return math.inf
        total = log_determinant + (self.length - reml * (self.width - 1)) * logs[-1]
        return float(np.nan_to_num(total + reml * logs[:-1].sum(), nan=math.inf, posinf=math.inf))


class Maximum(NamedTuple):
    """Where a `ProfileLikelihood` is greatest."""

    partials: Floats
    """The partial autocorrelations, (p,). For AR(1) that is the coefficient."""
    covariance: Floats
    """The covariance (p, p) of atanh(partials), from the curvature; NaN if one is at its limit."""
    deviance: float
    """-2 log-likelihood, less a constant that only n and, for REML, the columns of X change."""
    from_unit_root: float
    """How much greater the REML deviance is with a unit root: below 3.84, there may be one."""
    converged: bool


def maximum(
    columns: Floats,
    spacing: TimeSpacing,
    *,
    reml: bool = True,
    on_step: Callable[[], object] = lambda: None,
) -> Maximum:
    """Estimate the errors' autoregression by REML or ML.

    ``columns`` are as for `ProfileLikelihood`. ``on_step`` is called at each point that is tried.
    """
    likelihood, order = ProfileLikelihood(columns, spacing), spacing.order

    def deviance(point: Floats, reml: bool = reml) -> float:
        on_step()
        return likelihood.deviance(point, reml)

    restricted = functools.partial(deviance, reml=True)
    with np.errstate(all="ignore"):
        point = np.zeros(order)
        for axis in np.eye(order):
            point = min((point + start * axis for start in (0, *_STARTS)), key=deviance)
        point = _descended(deviance, point, likelihood.length)
        # If every gap is even, the data cannot tell the process from one of alternating signs.
        mirrored = point * (-1) ** np.arange(1, order + 1)
        if point[0] < 0 and deviance(mirrored) < deviance(point) + 1e-8:
            point = mirrored
        point, covariance, converged = _polished(deviance, point)
        edge = min(_at_limits(point), key=restricted)
        if order > 1 and restricted(edge) < restricted(point) + _FAR_FROM_UNIT_ROOT:
            edge = _descended(restricted, edge, likelihood.length)
        # REML levels off towards a unit root, where the search would stop anywhere.
        if deviance(edge) < deviance(point) + 1e-5:
            unknown = np.full((order, order), np.nan)
            return Maximum(np.tanh(edge), unknown, deviance(edge), 0.0, True)
        distance = max(restricted(edge) - restricted(point), 0.0)
        return Maximum(np.tanh(point), covariance, deviance(point), distance, converged)


def _descended(deviance: Callable[[Floats], float], start: Floats, length: int) -> Floats:
    """A point near the least deviance. A coordinate that starts at its limit stays there."""
    from scipy import optimize

    def per_row(point: Floats) -> float:  # whose curvature is near 1, as the search assumes
        return min(deviance(point) / length, 1e3)

    bounds = [(each, each) if abs(each) == LIMIT else (-LIMIT, LIMIT) for each in start]
    if (np.abs(start) == LIMIT).all():
        return start
    options: Any = {"ftol": 1e-13, "gtol": 1e-7, "maxcor": 30, "maxiter": 200, "maxfun": 10**6}
    return optimize.minimize(per_row, start, jac="3-point", bounds=bounds, options=options).x


def _polished(deviance: Callable[[Floats], float], point: Floats) -> tuple[Floats, Floats, bool]:
    """The point after Newton's steps, its covariance, and whether the steps became negligible."""
    for _ in range(_MOST_NEWTON_STEPS):
        slope, curvature = _derivatives(deviance, point)
        if not (np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0):
            break
        covariance = np.asarray(2 * np.linalg.inv(curvature), float)
        step = covariance @ slope / 2
        if np.abs(step).max() < _STEP:
            return point - step, covariance, True
        trials = (np.clip(point - step / 4**k, -LIMIT, LIMIT) for k in range(4))
        point = min(trials, key=deviance)
    return point, np.full((len(point), len(point)), np.nan), False


def _at_limits(point: Floats) -> Iterator[Floats]:
    """The point with each coordinate in turn at its nearer limit, which makes a unit root."""
    return (np.where(axis, np.copysign(LIMIT, point), point) for axis in np.eye(len(point)))


def _derivatives(function: Callable[[Floats], float], point: Floats) -> tuple[Floats, Floats]:
    """The gradient and the Hessian, by central differences."""

    def slope(at: Floats, step: float) -> Floats:
        moves = step * np.eye(len(at))
        return np.array([(function(at + move) - function(at - move)) / 2 / step for move in moves])

    wide = 20 * _STEP  # second differences magnify rounding more
    moves = wide * np.eye(len(point))
    changes = np.array([slope(point + move, wide) - slope(point - move, wide) for move in moves])
    return slope(point, _STEP), (changes + changes.T) / (4 * wide)

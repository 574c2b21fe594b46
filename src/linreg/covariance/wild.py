"""The restricted wild bootstrap (MacKinnon, Nielsen and Webb, 2023), by clusters or by rows.

A draw fits the null hypothesis, gives each cluster's residuals a random sign, and works out Wald's
statistic again. Done plainly, that rejects too often when some clusters have much leverage. The
jackknife can correct the residuals (WCR-S) or the statistic's errors (WCR-V). Each fails in designs
where the other holds, so the p-value is the larger of the two.

Both need only sums by cluster: its score s, its share P of Q'Q, and J = P (I - P)⁻¹. For
orthonormal directions D along which the fit is d off the null, the null's score is u = s + PD'd.
With signs v, the refit moves by b = sum(v u), and has the scores v Du - DPb along D.

- WCR-V multiplies those by (I - P)⁻¹, as CR3 does, which gives v Dx - DJb for x = u + Ju.
- WCR-S takes u from the null's fit without the cluster, which gives x - JD'(I + DJD')⁻¹Dx.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.covariance.bootstrap import Resampling, is_least_squares
from linreg.covariance.cluster import CR1
from linreg.covariance.cluster_leverage import cluster_leverages, weighted_rows
from linreg.covariance.heteroskedastic import Heteroskedastic
from linreg.covariance.scores import cluster_totals
from linreg.covariance.sums import HeldSums, Sums
from linreg.errors import ModelError
from linreg.inference.combinations import unit_variances
from linreg.model.covariance import Covariance, CovarianceType
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

_CELLS_AT_A_TIME = 100_000
# With 1 - leverage under this, the other clusters cannot stand in for one that is left out.
_ALONE_BELOW = 1e-12
# A draw that repeats the data's statistic counts against it, however the two were rounded.
_TIE = 1 - 1e-9
# A limit that is further than this many standard errors away is infinite.
_FURTHEST = 1e5
_IF_FEW = "The wild bootstrap does so only roughly."


class _UnitSums(NamedTuple):
    """The G clusters or observations, along k ``axes`` in whitened coordinates, shape (k, r)."""

    axes: Floats
    scores: Floats
    """s, in units of sigma, shape (G, k)."""
    roots: Floats
    """F, with P = FF' and orthogonal columns, shape (G, k, m)."""
    stretches: Floats
    """1 / (1 - leverage) for each of those columns, shape (G, m)."""

    def times(self, vectors: Floats, stretches: Floats | float = 1.0) -> Floats:
        """Px, or with the ``stretches`` Jx, for n vectors in each unit: (n, G or 1, k)."""
        along = np.einsum("gkm,ngk->ngm", self.roots, vectors) * stretches
        return np.asarray(np.einsum("gkm,ngm->ngk", self.roots, along))


class _Scheme(NamedTuple):
    """One of the two bootstraps, of n nulls along q directions. One of n and q is 1."""

    scores: Floats
    """What the signs multiply, shape (n, G, k)."""
    along: Floats
    """What the sign multiplies in the unit's own score along D, shape (n, q, G)."""
    pulls: Floats
    """DP or DJ, shape (q, G, k)."""
    observed: Floats
    """The data's scores along D, shape (q, G)."""


class WildBootstrap(Resampling):
    """The type behind ``Bootstrap("wild")``."""

    name = "wild bootstrap"
    has_own_tests = True

    @property
    def _sandwich(self) -> CovarianceType:
        """What gives the standard errors, of the data and of each draw."""
        return Heteroskedastic("HC1") if self.by is None else CR1(self.by)

    @property
    def why_nested(self) -> str:  # type: ignore[override]
        return self._sandwich.why_nested

    @property
    def remedy(self) -> str:  # type: ignore[override]
        return self._sandwich.remedy

    def estimate(self, state: State, sums: Sums) -> Covariance:
        if not is_least_squares(state):
            raise ModelError(
                "The wild bootstrap needs least squares on fixed columns, which a fit from "
                f"{state.estimator.name} does not have. Use Bootstrap('pairs')."
            )
        count = self.units(state)[1]
        units = None if why_no_inference(state) else _units(state, self.allows_dependence)

        def totals_of(fit: State, ways: Sequence[Integers]) -> Sequence[Floats]:
            """The errors need no second pass over the rows."""
            if units is None or fit is not state:
                return cluster_totals(fit, ways)
            return [units.axes.T @ units.scores.T]

        covariance = self._sandwich.estimate(state, HeldSums(totals_of))
        # A cluster of singletons has no residuals, so its sign changes no draw.
        groups = count if self.by is None or covariance.df is None else covariance.df + 1
        enumerated = 2**groups if self._enumerates(count) else 0
        errors = "HC1" if self.by is None else f"clustered, with {covariance.df:,} df"
        detail = (
            f"Tests and their intervals are from a {self.in_words(groups, enumerated)}, under each "
            f"null hypothesis. Standard errors and other intervals are {errors}."
        )
        if enumerated and 2 / enumerated > 0.01:
            detail += f" No p-value can be under {2 / enumerated:.3g}."
        warning = covariance.warning and f"{covariance.warning} {_IF_FEW}"
        detail = f"{detail} {warning}".strip()
        return covariance._replace(
            name=self.name, detail=detail, choice=self, warning=warning, units=units
        )

    def t_test(
        self, state: State, direction: Floats, t: float, level: float | None
    ) -> tuple[float, float, float]:
        units = state.covariance.units
        se = math.sqrt(unit_variances(state, direction[:, None])[0])
        along = direction[None] @ units.axes.T
        # The null's scores are the fit's, plus t times those that are one error along it. So one
        # set of draws of each part gives the statistics under every null.
        nulls = np.array([units.scores, se * units.times(along[:, None])[0]])
        quartics = []  # in t: each is a draw's statistic less the data's, times its variance
        for moves, variances, observed in self._draws(units, nulls, along):
            (a, b), (aa, ab, _, bb) = moves.T, variances.reshape(-1, 4).T
            data = _TIE * se**2 / observed.item()
            quartics.append([a * a, 2 * a * b, b * b - data * aa, -2 * data * ab, -data * bb])
        by_power = np.array(quartics)

        def p_value(t: float) -> float:
            return self._share(t ** np.arange(5.0) @ by_power < 0, units)

        if level is None:
            return p_value(t), math.nan, math.nan
        alpha = round(1 - level, 14)  # 1 - 0.9 is just under the p-value 0.1
        below = _limit(lambda size: p_value(size) > alpha, t)
        return p_value(t), below, _limit(lambda size: p_value(-size) > alpha, -t)

    def joint_p_value(self, state: State, directions: Floats, distances: Floats) -> float:
        known, key = state.remember(_joint_p_values), (directions.tobytes(), distances.tobytes())
        if key not in known:
            units, distances = state.covariance.units, distances / state.scale
            along = directions @ units.axes.T
            null = units.scores + units.times((distances @ along)[None, None])
            is_less = []
            for moves, variances, observed in self._draws(units, null, along):
                sizes, axes = np.linalg.eigh(variances)
                sizes = np.maximum(sizes, 1e-16 * sizes[:, -1:])
                wald = (np.einsum("bij,bi->bj", axes, moves) ** 2 / sizes).sum(axis=1)
                is_less.append(wald < _TIE * distances @ np.linalg.solve(observed, distances))
            known[key] = self._share(is_less, units)
        return known[key]

    def _draws(
        self, units: _UnitSums, nulls: Floats, directions: Floats
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each `_Scheme`, the draws' moves and sandwiches, and the data's sandwich.

        With m = nq their shapes are (draws, m), (draws, m, m) and (q, q). Draws whose signs all
        agree are left to `_share`.
        """
        schemes, count = _schemes(units, nulls, directions), len(units.scores)
        found: list[list[tuple[Floats, Floats]]] = [[] for _ in schemes]
        for signs in self._signs(count, max(_CELLS_AT_A_TIME // schemes[0].along.size, 32)):
            for (scores, along, pulls, _), own in zip(schemes, found, strict=True):
                moves = scores.swapaxes(1, 2) @ signs
                refitted = pulls @ moves
                refitted -= along.reshape(-1, count, 1) * signs
                variances = np.einsum("igb,jgb->bij", refitted, refitted)
                own.append((np.vstack([*directions @ moves]).T, variances))
        for scheme, own in zip(schemes, found, strict=True):
            moves, variances = map(np.concatenate, zip(*own, strict=True))
            yield moves, variances, scheme.observed @ scheme.observed.T

    def _enumerates(self, units: int) -> bool:
        return units < self.draws.bit_length()

    def _count(self, units: int) -> int:
        """The draws besides the data's own. Of two with opposite signs, one stands for both."""
        return 2 ** (units - 1) - 1 if self._enumerates(units) else self.draws

    def _signs(self, units: int, size: int) -> Iterator[Floats]:
        """The draws' signs, (units, ``size``) at a time, less any that only repeat the data."""
        source, count = np.random.PCG64(self.seed), self._count(units)
        with self.bar(count) as advance:
            for start in range(0, count, size):
                numbers: Any = np.arange(start, min(start + size, count))[:, None] + 1
                if not self._enumerates(units):
                    numbers = source.random_raw((len(numbers), -(-units // 64)))
                bits = np.unpackbits(numbers.astype("<u8").view(np.uint8), 1, units, "little")
                signs = 1 - 2 * bits.T.astype(np.int8, order="C")
                yield signs.compress((signs != signs[0]).any(axis=0), axis=1).astype(float)
                advance(start + len(numbers))

    def _share(self, is_less: Any, units: _UnitSums) -> float:
        """The larger p-value, given for each scheme which draws have a smaller statistic.

        The data count as a draw, as does any that repeats them.
        """
        total = self._count(len(units.scores)) + 1
        return (total - int(min(map(np.count_nonzero, is_less)))) / total


def _units(state: State, is_clustered: bool) -> _UnitSums:
    """The sums that every test needs."""
    if is_clustered:
        axes, _, scores, remainders, vectors = cluster_leverages(state, "The wild bootstrap")
        roots = vectors * np.sqrt((1 - remainders).clip(0))[:, None]
    else:
        rows = weighted_rows(state, None, "The wild bootstrap")
        axes, values = rows.axes, rows.whole()
        if (repeats := state.rows.frequency) is not None:
            values = np.repeat(values / np.sqrt(repeats), repeats.astype(np.intp), axis=1)
        scores, roots = (values[:-1] * values[-1]).T / state.scale, values[:-1].T[..., None]
        remainders = 1 - np.square(roots).sum(axis=1)
    stretches = 1 / np.where(remainders < _ALONE_BELOW, np.inf, remainders)
    return _UnitSums(axes, scores, roots, stretches)


def _schemes(units: _UnitSums, nulls: Floats, directions: Floats) -> tuple[_Scheme, _Scheme]:
    """WCR-S and WCR-V, for the scores u of some ``nulls``, (n, G, k), and D, (q, k)."""
    jackknifed = functools.partial(units.times, stretches=units.stretches)

    def along(vectors: Floats) -> Floats:
        return directions @ vectors.swapaxes(1, 2)

    pulls, x = jackknifed(directions[:, None]), nulls + jackknifed(nulls)
    held = np.linalg.solve(np.eye(len(directions)) + along(pulls).T, along(x).T)
    left_out = x - np.einsum("qgk,gqn->ngk", pulls, held)
    own = units.scores[None]
    return (
        _Scheme(left_out, along(left_out), units.times(directions[:, None]), along(own)[0]),
        _Scheme(nulls, along(x), pulls, along(own + jackknifed(own))[0]),
    )


def _joint_p_values(state: State) -> dict[tuple[bytes, bytes], float]:
    """Room for those that have been worked out, as a summary asks for the same one twice."""
    return {}


def _limit(is_accepted: Callable[[float], bool], tested: float) -> float:
    """The t from 0 up at which the test starts to reject.

    Should it do so more than once, the limit is one that agrees with the verdict at ``tested``.
    """

    def between(inside: float, outside: float) -> float:
        while outside - inside > 1e-12 * (1 + inside):
            middle = min((inside + outside) / 2, 2 * inside + 1)
            inside, outside = (middle, outside) if is_accepted(middle) else (inside, middle)
        return inside if inside < _TIE * _FURTHEST else math.inf

    limit = between(0.0, _FURTHEST)
    if tested <= 0 or is_accepted(tested) == (tested <= limit):
        return limit
    return between(0.0, tested) if tested <= limit else between(tested, _FURTHEST)

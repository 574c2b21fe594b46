"""The restricted wild bootstrap (MacKinnon, Nielsen and Webb, 2023), by clusters or by rows.

A draw fits the null hypothesis, gives each cluster's residuals a random sign, and works out Wald's
statistic again. That needs only sums by cluster. For orthonormal directions D along which the fit
is d off the null, the null's residuals are e + QD'd. So cluster g has the score s + Kd, where s is
its own and K = Q'QD' over its rows. With signs v, the refit moves by b = sum(v (s + Kd)), and has
the scores v D(s + Kd) - K'b along D. Absorbed effects that cross the clusters take off Tv too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.covariance.bootstrap import Resampling, is_least_squares
from linreg.covariance.cluster import CR1
from linreg.covariance.heteroskedastic import Heteroskedastic
from linreg.covariance.scores import cluster_totals, whitened_totals
from linreg.covariance.sums import Sums
from linreg.errors import ModelError
from linreg.inference.combinations import unit_variances
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.model.covariance import Covariance, CovarianceType
from linreg.model.state import State

_CELLS_AT_A_TIME = 250_000
_MOST_CELLS = 200_000_000
# A draw that repeats the data's statistic counts against it, however the two were rounded.
_TIE = 1 - 1e-9
# A limit that is further than this many standard errors away is infinite.
_FURTHEST = 1e5
_IF_FEW = "The wild bootstrap does so only roughly."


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
        units = self.units(state)[1]
        _require_room(
            units * (max(state.rows.length, units) if self.splits_effects(state) else state.rank)
        )
        covariance = self._sandwich.estimate(state, sums)
        enumerated = 2**units if self._enumerates(units) else 0
        errors = "HC1" if self.by is None else f"clustered, with {covariance.df:,} df"
        detail = (
            f"Tests and their intervals are from a {self.in_words(units, enumerated)}, under each "
            f"null hypothesis. Standard errors and other intervals are {errors}."
        )
        if enumerated and 2 / enumerated > 0.01:
            detail += f" No p-value can be under {2 / enumerated:.3g}."
        warning = covariance.warning and f"{covariance.warning} {_IF_FEW}"
        detail = f"{detail} {warning}".strip()
        return covariance._replace(name=self.name, detail=detail, choice=self, warning=warning)

    def t_test(
        self, state: State, direction: Floats, t: float, level: float | None
    ) -> tuple[float, float, float]:
        own, pulls = state.remember(_own_scores), _pulls(state, direction)
        se = math.sqrt(unit_variances(state, direction[:, None])[0])
        # The null's residuals are the fit's, plus t times those that are one error along it. So
        # one set of draws of each part gives the statistics under every null.
        parts = np.array([[*0 * direction, 1], [*se * direction, 0]])
        taken = self._taken_by_effects(state, direction, parts)
        moves, variances = self._draws(
            np.array([own, se * pulls]), np.array([direction] * 2), np.array([pulls] * 2), taken
        )
        (a, b), (aa, ab, _, bb) = moves.T.copy(), variances.reshape(-1, 4).T.copy()
        correction = se**2 / np.sum((direction @ own) ** 2)  # which the draws' variances lack

        def p_value(t: float) -> float:
            data = _TIE * correction * t**2
            return self._share((a + t * b) ** 2 >= data * (aa + t * (2 * ab + t * bb)), own)

        if level is None:
            return p_value(t), math.nan, math.nan
        alpha = round(1 - level, 14)  # 1 - 0.9 is just under the p-value 0.1
        below = _limit(lambda size: p_value(size) > alpha, t)
        return p_value(t), below, _limit(lambda size: p_value(-size) > alpha, -t)

    def joint_p_value(self, state: State, directions: Floats, distances: Floats) -> float:
        known, key = state.remember(_joint_p_values), (directions.tobytes(), distances.tobytes())
        if key not in known:
            own, distances = state.remember(_own_scores), distances / state.scale
            width = own.shape[1] if self.splits_effects(state) else state.rank
            _require_room(own.shape[1] * width * len(directions))
            null = np.append(distances @ directions, 1)[None]
            taken = [
                each for row in directions for each in self._taken_by_effects(state, row, null)
            ]
            pulls = np.array([_pulls(state, each) for each in directions])
            scores = own + np.tensordot(distances, pulls, 1)
            moves, variances = self._draws(scores[None], directions, pulls, taken)
            data = distances @ np.linalg.solve(np.inner(*[directions @ own] * 2), distances)
            sizes, axes = np.linalg.eigh(variances)
            sizes = np.maximum(sizes, 1e-16 * sizes[:, -1:])
            wald = (np.einsum("bij,bi->bj", axes, moves) ** 2 / sizes).sum(axis=1)
            known[key] = self._share(wald >= _TIE * data, own)
        return known[key]

    def _taken_by_effects(self, state: State, direction: Floats, nulls: Floats) -> list[Floats]:
        """T', (G, G), for each of some residuals, given as weights on [Q, e / sigma]: (k, r + 1).

        There are none if the absorbed effects, which each draw must fit again, stay in clusters.
        """
        if not (state.absorbed and state.absorbed.factors and self.splits_effects(state)):
            return []
        rows, codes = state.rows, self.units(state)[0]
        values = state.all_rows(state.whitened_and_residual)
        along, residuals = direction @ values[:-1], nulls[:, :-1] @ values[:-1]
        residuals += nulls[:, -1:] * values[-1] / state.scale
        if rows.weights is not None:
            residuals *= rows.weights
        taken = np.empty((len(nulls), *[codes.max() + 1] * 2))
        for start in range(0, codes.max() + 1, 16):
            # Cluster g's score loses what the effects fit of the direction within g alone.
            parts = along * np.equal.outer(np.arange(codes.max() + 1)[start : start + 16], codes)
            for g, fitted in enumerate(_fitted_by(state.absorbed.factors, parts), start):
                taken[:, :, g] = [np.bincount(codes, fitted * each) for each in residuals]
        return [_by_observation(state, _by_observation(state, each).T).T for each in taken]

    def _draws(
        self, scores: Floats, directions: Floats, pulls: Floats, taken: list[Floats]
    ) -> tuple[Floats, Floats]:
        """Each draw's moves along m directions, (draws, m), and their sandwich, (draws, m, m).

        For each direction, ``scores`` has those of the null and ``pulls`` has K: (m, r, G) each,
        unless one set of scores serves all. Draws whose signs all agree are left to `_share`.
        """
        along = (directions[:, None] @ scores)[:, 0]
        moves, variances = [], []
        for signs in self._signs(along.shape[1], max(_CELLS_AT_A_TIME // along.size, 8)):
            refitted = signs @ scores.transpose(0, 2, 1) @ pulls
            refitted -= signs * along[:, None]
            for own, by_effects in zip(refitted, taken, strict=False):
                own += signs @ by_effects
            moves.append(signs @ along.T)
            variances.append(refitted.transpose(1, 0, 2) @ refitted.transpose(1, 2, 0))
        return np.concatenate(moves), np.concatenate(variances)

    def _enumerates(self, units: int) -> bool:
        return units < self.draws.bit_length()

    def _count(self, units: int) -> int:
        """The draws besides the data's own. Of two with opposite signs, one stands for both."""
        return 2 ** (units - 1) - 1 if self._enumerates(units) else self.draws

    def _signs(self, units: int, size: int) -> Iterator[Floats]:
        """The draws' signs, ``size`` draws at a time, less any that only repeat the data."""
        source, count = np.random.PCG64(self.seed), self._count(units)
        with self.bar(count) as advance:
            for start in range(0, count, size):
                numbers: Any = np.arange(start, min(start + size, count))[:, None] + 1
                if not self._enumerates(units):
                    numbers = source.random_raw((len(numbers), -(-units // 64)))
                bits = np.unpackbits(numbers.astype("<u8").view(np.uint8), 1, units, "little")
                yield 1.0 - 2.0 * bits[bits.any(axis=1) & ~bits.all(axis=1)]
                advance(start + len(numbers))

    def _share(self, is_as_large: Any, scores: Floats) -> float:
        """The p-value, in which the data count as a draw, as does any that repeats them."""
        total = self._count(scores.shape[1]) + 1
        return (total - int(np.count_nonzero(~is_as_large))) / total

    def settings(self) -> dict[str, Any]:
        raise ModelError(
            "to_json() keeps no rows, and the wild bootstrap needs them for each test. Use pickle, "
            "or save the fit with another covariance."
        )


def _require_room(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise ModelError(
            f"The wild bootstrap would need {8 * cells / 1e9:.3g} GB for so many clusters or "
            "observations and coefficients. Use fewer, larger clusters, Cluster(by) or 'HC3'."
        )


def _fitted_by(factors: AbsorbedFactors, columns: Floats) -> Floats:
    """What the absorbed effects fit of some columns, (m, n)."""
    left = factors.within(lambda block, _: Pair(columns[:, block]), len(columns))
    return np.asarray(columns - left.columns.high)


def _joint_p_values(state: State) -> dict[tuple[bytes, bytes], float]:
    """Room for those that have been worked out, as a summary asks for the same one twice."""
    return {}


def _own_scores(state: State) -> Floats:
    """The score of each cluster, or of each observation, in units of sigma: (r, G)."""
    choice = state.covariance.choice
    assert isinstance(choice, Resampling)
    totals = cluster_totals(state, [choice.units(state)[0]])[0]
    return _by_observation(state, whitened_totals(totals))


def _by_observation(state: State, totals: Floats) -> Floats:
    """Share a column for each row among its repeats. Those of clusters stay as they are."""
    if state.covariance.choice.allows_dependence or (repeats := state.rows.frequency) is None:
        return totals
    return np.repeat(totals / repeats, repeats.astype(np.intp), axis=1)


def _pulls(state: State, direction: Floats) -> Floats:
    """K for one direction, (r, G): the scores, were the residuals the rows along it."""
    column = state.solution.factor.inverse.high[:, state.is_kept] @ direction * state.scale
    return _own_scores(replace(state, estimate=state.estimate._replace(combination=Pair(column))))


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

"""Driscoll and Kraay's (1998) errors: Newey-West on the total score of each period of a panel.

With no lags they are CR1 by period, but as in fixest every effect counts in the correction. By
default the totals are taken for AR(1) series, and the most persistent sets the lags, the df and a
factor for what the lags miss, as `HAC()` would for a mean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.covariance.autoregressive import (
    autocorrelations,
    kernel_df,
    over_pairs,
    residual_variance,
    wald_factor,
)
from linreg.covariance.cluster import CR1
from linreg.covariance.lagged import Kernel, Series, kernel_sum
from linreg.covariance.scores import summing_matrix
from linreg.data.time_order import TIME, name_among, time_and_unit
from linreg.errors import DataError, OptionError, check_count
from linreg.inference.combinations import rounding_in
from linreg.linalg.fixed_effects.combinations import slices_of
from linreg.linalg.points import Points
from linreg.model.aliasing import is_aliased
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.state import State


@dataclass(frozen=True, eq=False)
class DriscollKraay:
    """Errors of a long panel that may be correlated across units and over nearby periods.

    Parameters
    ----------
    time
        Each row's period: the name of a column or of a level of the index, or values.
    lags
        The last lag, in periods that have rows; tests then have T - 1 df, for T periods. By default
        the lags, an allowance for the autocorrelation beyond them, and the df come from the data.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"y": [1, 2, 4, 5, 9, 7, 8, 12], "x": range(8), "year": [1, 2, 3, 4] * 2}
    >>> lr.ols("y ~ x", data, cov=lr.DriscollKraay("year", lags=1)).test("x = 0").df
    3
    """

    time: Any
    lags: int | None = None

    def __post_init__(self) -> None:
        if self.time is None:
            raise OptionError("DriscollKraay needs time: a column's name, or a value per row.")
        if self.lags is not None:
            check_count("lags", self.lags, 0, why=", or None")


@dataclass(frozen=True, eq=False)
class LaggedPeriods(CR1):
    """The type behind `DriscollKraay`, with the same fields."""

    time: Any = None
    lags: int | None = None

    name = "Driscoll-Kraay"
    why_nested = (
        "Effects that lie within one period, and estimates that take them in, have no standard "
        "error: the periods' totals cannot measure it."
    )
    remedy = "A dummy for a single period is such an effect. Merge it with others, or use Cluster."
    if_few = "Under Driscoll-Kraay errors, the clusters are the periods."
    require_chunks = CovarianceType.require_chunks

    def adjusted(self, state: State, plain: Covariance, totals: Floats, count: int) -> Covariance:
        lags, factor, df, remark = self._bandwidth(state, totals, count)
        series = Series(Points(totals), np.ones(totals.shape[1]))
        correction = (state.sandwich_observations - 1) / state.df_resid * factor
        meat = kernel_sum(series, series.predictors, Kernel(lags)) * correction
        detail = (
            f"Errors are Driscoll-Kraay, with lags up to {lags:,} over the {count:,} periods of "
            f"{self.time}{remark}. Tests have {df:,} df."
        )
        return plain._replace(meat=meat, df=df, detail=detail, corrections=(correction,), lags=lags)

    def _bandwidth(self, state: State, scores: Floats, periods: int) -> tuple[int, float, int, str]:
        """The lags, a factor for the meat, the df, and a remark on them for the summary."""
        if self.lags is not None:
            return int(self.lags), periods / (periods - 1), periods - 1, ""
        lengths, apart = np.array([periods]), np.arange(periods)
        products = np.array([_persistence(state, scores), 1 / periods]) * (periods - 1)
        rho, of_totals = np.maximum(autocorrelations(products, lengths, 1, periods - 1), 0)
        # Andrews's (1991) rule for Bartlett's kernel, from the lags of fixest and plm up.
        wanted = int(1.1447 * (periods * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3))
        lags = max(min(wanted, periods // 3), math.isqrt(math.isqrt(periods)))
        true, expected = (
            over_pairs(kernel.weights(apart), lengths) / periods
            for kernel in (Kernel(decay=rho), Kernel(lags, of_totals))
        )
        factor = true / expected / residual_variance(true, periods, periods - 1)
        df = min(kernel_df(lags, rho, lengths, of_products=True), periods - 1)
        return lags, factor, df, f", rescaled for an autocorrelation of {rho:.2f}"

    def row_meat(self, state: State) -> RowMeat:
        plain = super().row_meat(state)
        weights = Kernel(state.covariance.lags).matrix(plain.sums.shape[0])
        return plain._replace(kernel=plain.kernel @ weights)

    def df_and_detail(self, counts: Sequence[int]) -> tuple[int, str]:
        (periods,) = counts
        if periods < 2:
            raise DataError(f"Driscoll-Kraay needs at least 2 periods, but {self.time!r} has one.")
        if self.lags is not None and self.lags >= periods:
            raise OptionError(f"lags={self.lags} is too many for {periods:,} periods.")
        return periods - 1, ""

    def joint_df(self, state: State, directions: Floats) -> tuple[float, float]:
        df = state.df_tests
        return (wald_factor(df, len(directions)) if self.lags is None else 1.0), df

    def greatest_rank(self, state: State) -> int:
        return state.rank  # beyond T - 1 the meat is singular, which the test finds

    def why_no_variance(self) -> str:
        return CovarianceType.why_no_variance(self)

    def columns(self) -> dict[str, Any]:
        return time_and_unit(self.time, None)

    def with_keys(self, keys: Sequence[str]) -> Self:
        return replace(self, time=name_among(keys, TIME), stands_for_values=self.has_values())

    def with_index(self, index: pd.Index) -> Self:
        is_level = isinstance(self.time, str) and self.time in index.names
        return replace(self, time=index.get_level_values(self.time)) if is_level else self

    def settings(self) -> dict[str, Any]:
        return {"lags": None if self.lags is None else int(self.lags), "time": self.time}

    def with_settings(self, field: Any) -> Self:
        return replace(self, lags=field.get("lags").whole_or_null(), time=field.get("time").text())

    def infer_nested(self, state: State) -> Floats | None:
        return None


def _persistence(state: State, scores: Floats) -> float:
    """The greatest autocorrelation at lag 1 of any combination of the slopes' ``scores`` (r, T).

    Among k series of T, chance alone makes one persistent. So as k nears T / 2, this gives way to
    the autocorrelation of them all together.
    """
    if len(directions := _slope_directions(state)):
        scores = directions @ scores
    elif state.absorbed:  # a model of nothing but fixed effects goes by theirs
        scores = np.vstack([scores, _scores_of_levels(state)])
    _, sizes, series = np.linalg.svd(scores, full_matrices=False)
    if not (is_seen := sizes**2 > rounding_in(sizes**2)).any():
        return 0.0
    lagged = series[is_seen, 1:] @ series[is_seen, :-1].T
    greatest = np.linalg.eigvalsh(lagged + lagged.T)[-1] / 2
    pooled = np.average(lagged.diagonal(), weights=sizes[is_seen] ** 2)
    return float(np.interp(len(lagged) - 1, [0, scores.shape[1] / 2], [greatest, pooled]))


def _scores_of_levels(state: State) -> Floats:
    """Rows (T, T) whose products between periods are those of the levels' whitened scores."""
    factors, (periods,) = state.absorbed_factors, state.rows.clusters.values()
    totals = summing_matrix(state, periods) @ factors.indicators(factors.codes)
    solved = (factors.solve(totals[some].toarray()) for some in slices_of(*totals.shape))
    squares, vectors = np.linalg.eigh(np.hstack([totals @ each.T for each in solved]))
    return np.asarray((vectors * np.sqrt(squares.clip(0))).T)


def _slope_directions(state: State) -> Floats:
    """Orthonormal whitened rows, (k, r), for the coefficients other than fixed effects.

    Leaving those out, and their intercept, gives the same errors whether or not they are absorbed.
    """
    design, is_slope = state.design, state.is_kept[:-1].copy()
    is_slope[: design.coefficient_count] &= ~is_aliased(state)
    for term in design.terms:
        if len(term.columns) > 1 and term.categorical.issuperset(term.parts):
            is_slope[term.columns] = is_slope[: int(design.has_intercept)] = False
    rows = state.solution.factor.inverse.high[:-1][is_slope][:, state.is_kept]
    return np.linalg.qr(rows.T)[0].T

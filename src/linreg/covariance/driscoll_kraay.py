"""Driscoll and Kraay's (1998) errors: Newey-West on the total score of each period of a panel.

With no lags they are CR1 by period, but as in fixest every effect counts in the correction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.covariance.cluster import CR1
from linreg.covariance.lagged import Kernel, Series, kernel_sum
from linreg.covariance.scores import Totals, whitened_totals
from linreg.data.time_order import TIME, name_among, time_and_unit
from linreg.errors import DataError, OptionError, check_count
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.level_coordinates import Points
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
        it is the whole part of T^(1/4), and the df are fewer, to allow for the lags' noise.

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

    def adjusted(self, state: State, plain: Covariance, totals: Totals, count: int) -> Covariance:
        scores, kernel = Points(whitened_totals(totals)), Kernel(self._lags(count))
        meat = kernel_sum(Series(scores, np.ones(totals.shape[1])), scores, kernel)
        correction = (state.sandwich_observations - 1) / state.df_resid * count / (count - 1)
        return plain._replace(meat=meat * correction, corrections=(correction,))

    def row_meat(self, state: State) -> RowMeat:
        plain = super().row_meat(state)
        count = plain.sums.shape[0]
        return plain._replace(kernel=plain.kernel @ Kernel(self._lags(count)).matrix(count))

    def df_and_detail(self, counts: Sequence[int]) -> tuple[int, str]:
        (periods,), lags = counts, self._lags(counts[0])
        if periods < 2:
            raise DataError(f"Driscoll-Kraay needs at least 2 periods, but {self.time!r} has one.")
        if lags >= periods:
            raise OptionError(f"lags={lags} is too many for {periods:,} periods.")
        # The sum of Bartlett's squared weights is the variance of the meat over that with no lags.
        noise = 1 if self.lags is not None else 1 + lags * (2 * lags + 1) / (3 * lags + 3)
        df = max(int((periods - 1) / noise), 1)
        return df, (
            f"Errors are Driscoll-Kraay, with lags up to {lags:,} over the {periods:,} periods of "
            f"{self.time}. Tests have {df:,} df."
        )

    def _lags(self, periods: int) -> int:
        return math.isqrt(math.isqrt(periods)) if self.lags is None else int(self.lags)

    def joint_df(self, state: State, directions: Floats) -> tuple[float, float]:
        """The inverse of a matrix with v df is too large, by about (v + q - 1) / v."""
        v = state.df_tests
        return (v / (v + len(directions) - 1) if self.lags is None else 1.0), v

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

"""HC0 to HC3: errors that are independent, but of unequal variance (MacKinnon and White, 1985).

The meat is sum(weight u u'), where a row's score u is its whitened predictors times its residual.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.covariance.blind_columns import lone_columns
from linreg.covariance.lone_rows import REMEDY, WHY_LONE, lone_without_rows, with_lone_rows
from linreg.covariance.scores import score_factors, squared_points, summing_matrix, whitened_sum
from linreg.covariance.sums import Sums
from linreg.errors import ModelError
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.degeneracy import why_no_inference
from linreg.model.level_coordinates import Points, on_points
from linreg.model.leverage import (
    ORDINARY_LEVERAGE,
    is_absorbed_whole,
    leverage_of,
    precise_remainders,
)
from linreg.model.state import State


@dataclass(frozen=True, repr=False)
class Heteroskedastic(CovarianceType):
    """One of ``"HC0"`` to ``"HC3"``."""

    name: str
    allows_unequal_variance = in_batches = True
    why_nested, remedy = WHY_LONE, REMEDY

    def __repr__(self) -> str:
        return repr(self.name)

    def score_weights(self, remainders: Any, n: Any, df_resid: Any) -> Any:
        match self.name:
            case "HC0":
                return 1.0
            case "HC1":
                return n / df_resid
            case "HC2":
                return 1 / remainders
            case _:
                return 1 / remainders**2

    def estimate(self, state: State, sums: Sums) -> Covariance:
        if why_no_inference(state):
            return Covariance(self.name, choice=self)
        covariance = Covariance(self.name, sums.add_up(state, self._meat), choice=self)
        return covariance if self._uses_leverage else with_lone_rows(state, covariance, sums)

    def row_meat(self, state: State) -> RowMeat:
        rows = state.rows
        remainders = self._precise_remainders(state) if self._uses_leverage else None
        weights = self.score_weights(remainders, state.sandwich_observations, state.df_resid)
        counts = np.ones(rows.length) if rows.frequency is None else rows.frequency
        sums = summing_matrix(state, np.arange(rows.length))
        return RowMeat(sums, scipy.sparse.diags_array(weights / counts), lone_columns(state))

    def infer_nested(self, state: State) -> Floats | None:
        return None if self._uses_leverage else lone_without_rows(state)

    def require_chunks(self, piece: str) -> None:
        """The meat is a plain sum over the rows."""

    @property
    def _uses_leverage(self) -> bool:
        return self.name in ("HC2", "HC3")

    def _meat(self, state: State) -> Floats:
        rows, precise = state.rows, functools.cache(lambda: self._precise_remainders(state))

        def on_block(block: slice, points: Points, residuals: Floats) -> Floats:
            remainders = None
            if self._uses_leverage and state.absorbed:
                remainders = precise()[block]
            elif self._uses_leverage:
                h = leverage_of(points, rows, block)
                remainders = 1 - h if h.max() <= ORDINARY_LEVERAGE else precise()[block]
            weights = self.score_weights(remainders, state.sandwich_observations, state.df_resid)
            if rows.frequency is not None:
                weights = weights * rows.frequency[block]
            return squared_points(points, score_factors(state, block, residuals) * np.sqrt(weights))

        return whitened_sum(state, state.sum_rows(*on_points(state, on_block)))

    def _precise_remainders(self, state: State) -> Floats:
        remainders, within = precise_remainders(state)
        if state.absorbed and not state.design.model.absorbs_terms:
            # A row that the effects fit exactly has no score, as a singleton has none.
            remainders = np.where(is_absorbed_whole(state), 1.0, remainders)
        if (is_one := np.isnan(remainders)).any():
            raise ModelError(
                f"{self.name} divides by 1 - leverage, and {state.rows.label(int(is_one.argmax()))}"
                f" has leverage 1{f', or within {within:g} of it' if within else ''}: it alone "
                "determines a coefficient, as the only row of a level does. Drop it, merge the "
                "level, or use HC1, which leaves only the estimates that rest on it without errors."
            )
        return remainders

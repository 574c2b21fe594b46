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
from linreg.covariance.fixed_levels import is_fitted_by_levels
from linreg.covariance.lagged import Kernel, Series, kernel_sum
from linreg.covariance.lone_rows import REMEDY, WHY_LONE, lone_without_rows, with_lone_rows
from linreg.covariance.scores import score_factors, summing_matrix
from linreg.covariance.sums import Sums
from linreg.design.sparse_basis import sparse_columns
from linreg.errors import ModelError
from linreg.linalg.blocks import cross
from linreg.linalg.factor import is_in_range
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.degeneracy import why_no_inference
from linreg.model.level_coordinates import level_coordinates, weighted_points
from linreg.model.leverage import ORDINARY_LEVERAGE, leverage_of, precise_remainders
from linreg.model.state import State, weighted_residuals

_WIDEST_HELD = 100
_COST_OF_PRECISION = 10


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
        has_refused_them = self._uses_leverage and not state.fixed_levels
        return covariance if has_refused_them else with_lone_rows(state, covariance, sums)

    def row_meat(self, state: State) -> RowMeat:
        rows = state.rows
        remainders = self._precise_remainders(state) if self._uses_leverage else None
        weights = self.score_weights(remainders, state.sandwich_observations, state.df_resid)
        counts = rows.frequency_or_ones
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

        def roots(block: slice, remainders: Floats | None) -> Any:
            weights = self.score_weights(remainders, state.sandwich_observations, state.df_resid)
            return np.sqrt(weights if rows.frequency is None else weights * rows.frequency[block])

        def on_block(block: slice, values: Floats) -> Floats:
            scores, remainders = values[:-1], None
            if self._uses_leverage and state.absorbed:
                remainders = precise()[block]
            elif self._uses_leverage:
                h = leverage_of(scores, rows, block)
                remainders = 1 - h if h.max() <= ORDINARY_LEVERAGE else precise()[block]
            scores *= score_factors(state, block, values[-1]) * roots(block, remainders)
            return cross(scores, scores)

        by_level = state.remember(level_coordinates)
        is_held = by_level is not None and by_level.rest.shape[1] <= _WIDEST_HELD
        if by_level is None or not (is_held or _is_mostly_codes(state)):
            return state.sum_rows(on_block, state.whitened_and_residual)
        errors = weighted_residuals(state) / state.scale
        errors *= roots(slice(None), precise() if self._uses_leverage else None)
        if is_held:  # Newey-West with no lags, which keeps a slope for each level as codes
            series = Series(weighted_points(state), errors, None, by_level)
            return kernel_sum(series, series.scores, Kernel(0))
        factor, columns = state.solution.factor, sparse_columns(state.basis, rows)
        whitening = factor.inverse.take(np.s_[:, state.is_kept]).transposed()
        weights = rows.times_root_precision(errors) ** 2
        meat: Floats = columns.combined_gram(whitening, factor.norms, rows.length, weights).high
        return (meat + meat.T) / 2

    def _precise_remainders(self, state: State) -> Floats:
        remainders, within = precise_remainders(state)
        # A row that the fixed effects fit exactly has no score, as a singleton has none.
        remainders = np.where(is_fitted_by_levels(state), 1.0, remainders)
        if (is_one := np.isnan(remainders)).any():
            raise ModelError(
                f"{self.name} divides by 1 - leverage, and {state.rows.first_label(is_one)}"
                f" has leverage 1{f', or within {within:g} of it' if within else ''}: it alone "
                "determines a coefficient, as the only row of a level does. Drop it, merge the "
                "level, or use HC1, which leaves only the estimates that rest on it without errors."
            )
        return remainders


def _is_mostly_codes(state: State) -> bool:
    """Whether precise products of the columns cost less than plain ones of the whitened rows."""
    layout, length = state.basis.layout, state.rows.length
    dense = layout.width - sum(len(family.columns) for family in layout.families)
    work = _COST_OF_PRECISION * (length * dense**2 + layout.width**3)
    return work < length * layout.width**2 and is_in_range(state.solution.factor.norms)

"""Errors that allow for autocorrelation: Newey and West's (1987), plain or rescaled.

Newey-West leaves out the longer lags, and takes the shorter ones from residuals, which are less
alike than the errors are. Both make it too small. For errors that are AR(1) the shortfall follows
from the design, so `HAC()` makes it good, as HC2 does for errors of equal variance.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg

from linreg.arrays import Floats, Integers
from linreg.covariance.autoregressive import (
    autocorrelations,
    kernel_df,
    residual_variance,
    wald_factor,
)
from linreg.covariance.blind_columns import lone_columns
from linreg.covariance.lagged import Kernel, Series, Timeline, kernel_sum, neighbour_products
from linreg.covariance.lone_rows import REMEDY, WHY_LONE, lone_without_rows, with_lone_rows
from linreg.covariance.nested_effects import find_nested
from linreg.covariance.nesting import nesting_of
from linreg.covariance.scores import cluster_totals, squared_totals, summing_matrix
from linreg.covariance.sums import Sums
from linreg.data.time_order import (
    TIME,
    UNIT,
    dates_in,
    name_among,
    time_and_unit,
    time_order,
    times_of,
    units_in,
    units_of,
)
from linreg.errors import OptionError, check_count
from linreg.inference.combinations import rounding_in
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

# The work grows with the lags, and the rescaling stands in for those left out.
_MOST_LAGS = 500


@dataclass(frozen=True)
class HAC:
    """Errors that may be autocorrelated, and of unequal variance: ``cov=HAC()``.

    Parameters
    ----------
    lags
        The last lag of plain Newey-West errors. By default the lags, an allowance for the
        autocorrelation beyond them, and the tests' degrees of freedom come from the data.
    time
        What orders the rows: the name of a column or of a level of the index, or values. By default
        a date index, and without one the rows as they stand. Lags count observations, not dates.
    unit
        In a panel, whose series each row belongs to, given likewise. Lags stay within a unit.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, 4, 5, 6], [1, 2, 4, 5, 9, 7], cov=lr.HAC(lags=1)).se.round(2).tolist()
    [0.55, 0.23]
    >>> data = {"year": [6, 1, 3, 2, 5, 4], "y": [7, 1, 4, 2, 9, 5]}
    >>> lr.ols("y ~ year", data, cov=lr.HAC(1, time="year")).se.round(2).tolist()
    [0.55, 0.23]
    """

    lags: int | None = None
    time: Any = None
    unit: Any = None

    def __post_init__(self) -> None:
        if self.lags is not None:
            check_count("lags", self.lags, 0, why=", or None")


@dataclass(frozen=True, eq=False)
class NeweyWest(CovarianceType):
    """The type behind `HAC`, with the same fields."""

    lags: int | None = None
    time: Any = None
    unit: Any = None
    stands_for_values: bool = False

    name = "HAC"
    allows_unequal_variance = allows_dependence = True
    why_nested = f"{WHY_LONE} Nor have the effects of a panel's units, if those are short."
    remedy = REMEDY

    def estimate(self, state: State, sums: Sums) -> Covariance:
        n, lags = state.observations, self.lags
        if lags is not None and lags >= n:
            raise OptionError(f"lags={lags} is too many for {n:,} observations.")
        if why_no_inference(state):
            return Covariance(self.name, choice=self)
        if lags is None:  # they would bias its estimate of the autocorrelation
            state.refuse_absorbed("HAC() without lags", "Give lags=, or cluster by unit.")
        timeline = sums.timeline(state, self.time)
        if lags is None:
            return with_lone_rows(state, _rescaled(state, self, timeline), sums)
        meat, by = timeline.add_up(functools.partial(_newey_west, Kernel(lags)), lags)
        detail = f"{_in_words(lags, by)}."
        meat *= state.sandwich_observations / state.df_resid
        return with_lone_rows(state, Covariance(self.name, meat, None, detail, self), sums)

    def row_meat(self, state: State) -> RowMeat:
        assert self.lags is not None
        rows, (turn, units, _) = state.rows, time_order(state.rows)
        turn = np.arange(rows.length) if turn is None else turn
        sums = summing_matrix(state, np.arange(rows.length))[turn]
        if rows.frequency is not None:  # each repeat has its own share of the row's total
            repeats = np.arange(rows.length).repeat(rows.frequency[turn].astype(np.intp))
            sums = sums.multiply(1 / rows.frequency).tocsr()[repeats]
            units = None if units is None else units[repeats]
        kernel = Kernel(self.lags).matrix(sums.shape[0], units)
        correction = state.sandwich_observations / state.df_resid
        return RowMeat(sums, kernel * correction, lone_columns(state))

    def joint_df(self, state: State, directions: Floats) -> tuple[float, float]:
        df = state.df_tests
        return (wald_factor(df, len(directions)) if self.lags is None else 1.0), df

    def infer_nested(self, state: State) -> Floats | None:
        return lone_without_rows(state)

    def columns(self) -> dict[str, Any]:
        return time_and_unit(self.time, self.unit)

    def with_keys(self, keys: Sequence[str]) -> Self:
        lags = None if self.lags is None else int(self.lags)
        time, unit = name_among(keys, TIME), name_among(keys, UNIT)
        return replace(self, lags=lags, time=time, unit=unit, stands_for_values=self.has_values())

    def with_index(self, index: pd.Index) -> Self:
        if self.time is not None or (time := dates_in(index)) is None:
            return self
        unit = units_in(index, pd.factorize(time)[0])[0] if self.unit is None else self.unit
        return replace(self, time=time, unit=unit)

    def require_chunks(self, piece: str) -> None:
        if self.unit is not None:
            raise OptionError(
                f"HAC(unit=) needs all of a unit's rows together, which a {piece} need not "
                "have. Use Cluster, which allows for any correlation within a unit."
            )

    def settings(self) -> dict[str, Any]:
        return {"lags": self.lags, "time": self.time, "unit": self.unit}

    def with_settings(self, field: Any) -> Self:
        time, unit = (field.optional(key).text_or_null() for key in ("time", "unit"))
        return replace(self, lags=field.get("lags").whole_or_null(), time=time, unit=unit)


def _newey_west(kernel: Kernel, series: Series) -> Floats:
    return kernel_sum(series, series.scores, kernel)


def _in_words(lags: int, by: str) -> str:
    return f"Errors are Newey-West, with lags up to {lags:,} in the order of {by}"


def _rescaled(state: State, cov: NeweyWest, timeline: Timeline) -> Covariance:
    """Newey-West times the ratio of the true covariance to its expectation, for AR(1) errors."""
    n, lengths = state.observations, timeline.lengths
    longest, lags = int(lengths.max()), _lags(lengths)
    products = timeline.add_up(neighbour_products, 1)[0] if longest > 1 else np.zeros(2)
    rho, of_residuals = autocorrelations(products, lengths, state.rank, state.df_resid)
    bartlett, ar = Kernel(lags), Kernel(decay=rho)
    sums = functools.partial(_sums, bartlett, ar, Kernel(lags, of_residuals))
    reach = max(bartlett.reach(longest), ar.reach(longest))
    (observed, true, expected), by = timeline.add_up(sums, reach)
    meat = _stretched(observed, expected * residual_variance(true.trace(), n, state.df_resid), true)
    df = min(kernel_df(lags, rho, lengths, of_products=bool(state.df_model)), state.df_resid)
    detail = (
        f"{_in_words(min(lags, longest - 1), by)}, rescaled for an autocorrelation of "
        f"{round(rho, 2) + 0:.2f}. Tests have {df:,} df."
    )
    covariance = Covariance(cov.name, meat, df, detail, cov)
    are_long = len(lengths) == 1 or 5 * lags < longest
    return covariance if are_long else _as_clusters(state, covariance)


def _as_clusters(state: State, covariance: Covariance) -> Covariance:
    """Lags that span much of each unit see as little of its own effects as clusters would."""
    codes = units_of(state.rows, times_of(state.rows)[0])[0]
    assert codes is not None
    units = [codes]
    totals_of = functools.partial(cluster_totals, ways=units)
    ways, find_nesting = totals_of(state), functools.partial(nesting_of, state, ways=units)
    found = find_nested(state, ways, [squared_totals(ways[0])], find_nesting, totals_of)
    nested, fixed_effects, _ = found
    if nested is None:
        return covariance
    detail = f"{covariance.detail} The units are so short that they act as clusters."
    return covariance._replace(detail=detail, nested=nested, fixed_effects=fixed_effects)


def _lags(lengths: Integers) -> int:
    """sqrt(n units) / 5. Units of unequal length count as n² / sum(length²)."""
    n, squares = int(lengths.sum()), float(np.square(lengths, dtype=float).sum())
    return min(max(int(math.sqrt(n**3 / squares) / 5 + 1e-9), 1), _MOST_LAGS)


def _sums(bartlett: Kernel, true: Kernel, expected: Kernel, series: Series) -> Floats:
    of_design = (kernel_sum(series, series.predictors, kernel) for kernel in (true, expected))
    return np.array([_newey_west(bartlett, series), *of_design])


def _stretched(observed: Floats, expected: Floats, true: Floats) -> Floats:
    """A observed A, for the one positive definite A with A expected A = true.

    It turns with the whitened coordinates, so no recoding of the design changes the result.
    Directions with no variance, such as that of a level's only row, are left without one.
    """
    if not observed.size:
        return observed
    variances, vectors = np.linalg.eigh(observed)
    is_seen = variances > rounding_in(observed)
    variances, vectors = variances[is_seen], vectors[:, is_seen]
    lower = np.linalg.cholesky(vectors.T @ expected @ vectors)
    outer = vectors @ lower
    squares, turn = np.linalg.eigh(outer.T @ true @ outer)
    half = linalg.solve_triangular(lower, turn * squares.clip(0) ** 0.25, trans="T", lower=True)
    root = vectors @ half @ half.T * np.sqrt(variances)
    return np.asarray(root @ root.T)

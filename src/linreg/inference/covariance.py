"""Sandwich covariances. In whitened coordinates the bread is the identity, so only meat is left.

A row's score is its whitened predictors times its weighted residual, in units of sigma.
"""

import functools
import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.blocks import cross
from linreg.data.clusters import as_groupings, clusters_of
from linreg.errors import DataError, ModelError, ModelWarning, OptionError, listing, warn
from linreg.inference.coefficients import standard_errors
from linreg.inference.degeneracy import why_no_inference
from linreg.inference.goodness import sigma
from linreg.inference.leverage import ORDINARY_LEVERAGE, deletions
from linreg.state import Covariance, State

_NAMED = ("classical", "HC0", "HC1", "HC2", "HC3")
_MOST_REPEATED_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Cluster:
    """Errors that may be correlated within groups: ``cov=Cluster("firm")``.

    ``by`` is a column's name or its values, or a list of two for two-way clusters. The estimator is
    CR1, and tests have one degree of freedom fewer than there are groups.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"y": [1, 2, 4, 5, 9, 7], "x": [1, 2, 3, 4, 5, 6], "g": list("aabbcc")}
    >>> lr.ols("y ~ x", data, cov=lr.Cluster("g")).test("x = 0").df
    2
    """

    by: Any


@dataclass(frozen=True)
class HAC:
    """Newey and West's errors, for rows in time order whose errors may be autocorrelated.

    ``lags`` is by default floor(4 (n / 100) ** (2/9)).

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, 4, 5, 6], [1, 2, 4, 5, 9, 7], cov=lr.HAC(lags=1)).se.round(2).tolist()
    [0.55, 0.23]
    """

    lags: int | None = None

    def __post_init__(self) -> None:
        lags = self.lags
        is_whole = isinstance(lags, numbers.Integral) and not isinstance(lags, bool)
        if lags is not None and not (is_whole and lags >= 0):
            raise OptionError(f"lags={lags!r} is not valid. Give a whole number from 0, or None.")


def groupings_of(cov: Any) -> dict[str, Any]:
    """Check a choice of covariance, and return the groupings that it needs."""
    if isinstance(cov, Cluster):
        return as_groupings(cov.by)
    if not isinstance(cov, HAC) and not (isinstance(cov, str) and cov in _NAMED):
        raise OptionError(
            f"cov={cov!r} is not valid. Use one of {listing(_NAMED)}, Cluster(by) or HAC(lags)."
        )
    return {}


def as_stored(cov: Any) -> Any:
    """The same choice for rows that were gathered with its groupings, and so hold their values."""
    return Cluster(list(groupings_of(cov))) if isinstance(cov, Cluster) else cov


def with_covariance(state: State, cov: Any) -> State:
    """The same solution under another covariance."""
    state.require_least_squares("A choice of covariance")
    groupings = groupings_of(cov)
    if isinstance(cov, Cluster):
        rows = replace(state.rows, clusters=clusters_of(state.rows, groupings))
        state = replace(state, kept_rows=rows)
        covariance = _clustered(state)
    elif isinstance(cov, HAC):
        covariance = _newey_west(state, cov.lags)
    else:
        covariance = Covariance() if cov == "classical" else _heteroskedastic(state, cov)
    state = replace(state, covariance=covariance)
    if covariance.meat is not None:
        _warn_of_unusable_errors(state, is_two_way=len(groupings) == 2)
    return state


def _warn_of_unusable_errors(state: State, *, is_two_way: bool) -> None:
    unusable = np.isnan(standard_errors(state)) & state.is_kept[: state.design.shown]
    if unusable.any():
        warn(
            f"The {state.covariance.name} covariance finds "
            f"{'a zero or negative' if is_two_way else 'no'} variance for "
            f"{listing(state.design.labels()[unusable], 4, str)}, so the standard error is NaN. "
            "That happens with too few groups, or when an estimate rests on single rows or on "
            "whole clusters. Merge such levels, or use another covariance.",
            ModelWarning,
        )


def _scores(state: State) -> Floats:
    """The score of one observation at each row, a row for each whitened coordinate."""
    scores = np.empty((state.rank, state.rows.length))

    def on_block(block: slice, values: Floats) -> None:
        np.multiply(values[:-1], _score_factors(state, block, values[-1]), out=scores[:, block])

    state.map_rows(on_block, state.whitened_and_residual)
    return scores


def _score_factors(state: State, block: slice, residuals: Floats) -> Floats:
    precision = state.rows.precision
    return residuals / sigma(state) * (1.0 if precision is None else precision[block])


def _heteroskedastic(state: State, name: str) -> Covariance:
    """sum(u u' / (1 - h)^d), with d 1 for HC2 and 2 for HC3 (MacKinnon and White, 1985)."""
    if why_no_inference(state):
        return Covariance(name, choice=name)
    rows, power = state.rows, {"HC2": 0.5, "HC3": 1.0}.get(name)
    exact_remainders = functools.cache(lambda: _remainders(state, name))

    def on_block(block: slice, values: Floats) -> Floats:
        whitened, factors = values[:-1], _score_factors(state, block, values[-1])
        if power:
            leverage = np.einsum("ij,ij->j", whitened, whitened)
            leverage *= 1.0 if rows.precision is None else rows.precision[block]
            is_ordinary = leverage.max() <= ORDINARY_LEVERAGE
            factors /= (1 - leverage if is_ordinary else exact_remainders()[block]) ** power
        whitened *= factors if rows.frequency is None else factors * np.sqrt(rows.frequency[block])
        return cross(whitened, whitened)

    meat = state.sum_rows(on_block, state.whitened_and_residual)
    return Covariance(name, meat * (_df_correction(state) if name == "HC1" else 1), choice=name)


def _remainders(state: State, name: str) -> Floats:
    remainders = state.remember(deletions).remainder
    if np.isnan(remainders).any():
        row = state.rows.label(int(np.isnan(remainders).argmax()))
        raise ModelError(
            f"{name} divides by 1 - leverage, and {row} has leverage 1: it alone determines a "
            "coefficient, as the only row of a level does. Drop it, merge the level, or use HC1."
        )
    return remainders


def _df_correction(state: State) -> float:
    return state.observations / state.df_resid


def _clustered(state: State) -> Covariance:
    """CR1. Two ways are the sum of each less their intersection (Cameron, Gelbach and Miller)."""
    groupings = state.rows.clusters
    counts = [int(np.count_nonzero(np.bincount(codes))) for codes in groupings.values()]
    for name, count in zip(groupings, counts, strict=True):
        if count < 2:
            raise DataError(f"Clustered errors need at least 2 groups, but {name!r} has only one.")
    by = " and ".join(f"{name} ({n:,} groups)" for name, n in zip(groupings, counts, strict=True))
    df = min(counts) - 1
    detail = f"Errors are clustered by {by}, so tests have {df:,} df."
    covariance = Covariance("clustered", None, df, detail, Cluster(list(groupings)))
    if why_no_inference(state):
        return covariance
    scores = _scores(state)
    if state.rows.frequency is not None:
        scores *= state.rows.frequency
    ways = list(groupings.values())
    meat = sum(_between_groups(scores, codes) for codes in ways)
    if len(ways) == 2:
        cells = pd.factorize(ways[0] * (ways[1].max() + 1) + ways[1])[0]
        meat -= _between_groups(scores, cells)
    return covariance._replace(meat=np.multiply(meat, (state.observations - 1) / state.df_resid))


def _between_groups(scores: Floats, codes: Integers) -> Floats:
    sizes = np.bincount(codes)
    totals = np.empty((len(scores), len(sizes)))
    for total, score in zip(totals, scores, strict=True):
        total[:] = np.bincount(codes, score)
    groups = int(np.count_nonzero(sizes))
    return cross(totals, totals) * (groups / (groups - 1))


def _newey_west(state: State, lags: int | None) -> Covariance:
    """Bartlett's weights 1 - j / (lags + 1), as the mean square of the scores' moving sums."""
    n = state.observations
    lags = min(math.floor(4 * (n / 100) ** (2 / 9) + 1e-9), n - 1) if lags is None else int(lags)
    if lags >= n:
        raise OptionError(f"lags={lags} is too many for {n:,} observations.")
    detail = f"Errors are Newey-West, with lags up to {lags} in the order of the rows."
    covariance = Covariance("HAC", None, None, detail, HAC(lags))
    if why_no_inference(state):
        return covariance
    counts = state.rows.frequency
    if counts is not None and n * state.rank > _MOST_REPEATED_CELLS:
        raise ModelError(f"HAC repeats each row as freq says, and {n:,} observations are too many.")
    sums = np.empty((state.rank, n + lags))
    for moving, score in zip(sums, _scores(state), strict=True):
        moving[:n] = np.cumsum(score if counts is None else score.repeat(counts.astype(np.intp)))
        moving[n:] = moving[n - 1]
        moving[lags + 1 :] -= moving[: n - 1].copy()
    return covariance._replace(meat=cross(sums, sums) * (_df_correction(state) / (lags + 1)))

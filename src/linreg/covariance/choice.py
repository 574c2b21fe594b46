"""Sandwich covariances. In whitened coordinates the bread is the identity: only meat is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.covariance.hac import HAC, autocorrelated
from linreg.covariance.lagged import HeldTimeline, Timeline
from linreg.covariance.nested_effects import find_nested, nested_in_clusters
from linreg.covariance.nesting import FindHomes, homes_of
from linreg.covariance.scores import (
    Totals,
    cluster_totals,
    squared_scores,
    squared_totals,
    with_intersection,
)
from linreg.data.clusters import as_groupings, clusters_of
from linreg.data.time_order import TIME, UNIT, name_among, time_and_unit
from linreg.errors import (
    DataError,
    ModelError,
    ModelWarning,
    OptionError,
    listing,
    warn,
)
from linreg.inference.coefficients import standard_errors
from linreg.model.aliasing import is_aliased
from linreg.model.degeneracy import why_no_inference
from linreg.model.estimator import Capability
from linreg.model.leverage import deletions
from linreg.model.state import Covariance, State

POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}
"""The power of 1 - leverage by which each divides a squared score."""
_NAMED = ("classical", *POWERS)


@dataclass(frozen=True, eq=False)
class Cluster:
    """Errors that may be correlated within groups: ``cov=Cluster("firm")``.

    ``by`` is a column's name or its values, or a list of two for two-way clusters. The estimator is
    CR1, and tests have one degree of freedom fewer than there are groups. Effects nested in the
    clusters, such as ``C(firm)``, do not count in its correction, and their own errors are NaN.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"y": [1, 2, 4, 5, 9, 7], "x": [1, 2, 3, 4, 5, 6], "g": list("aabbcc")}
    >>> lr.ols("y ~ x", data, cov=lr.Cluster("g")).test("x = 0").df
    2
    """

    by: Any


def groupings_of(cov: Any) -> dict[str, Any]:
    """Check a choice of covariance, and return the groupings that it needs."""
    if isinstance(cov, Cluster):
        return as_groupings(cov.by)
    if isinstance(cov, HAC):
        return time_and_unit(cov.time, cov.unit)
    if not (isinstance(cov, str) and cov in _NAMED):
        raise OptionError(
            f"cov={cov!r} is not valid. Use one of {listing(_NAMED)}, Cluster(by) or HAC()."
        )
    return {}


def as_stored(cov: Any) -> Any:
    """The same choice for rows that were gathered with its groupings, and so hold their values."""
    return _by_names(cov, list(groupings_of(cov)))


def _by_names(cov: Any, keys: list[str]) -> Any:
    if isinstance(cov, HAC):
        return HAC(cov.lags, name_among(keys, TIME), name_among(keys, UNIT))
    return Cluster(keys) if isinstance(cov, Cluster) else cov


def with_covariance(state: State, cov: Any, *, quiet: bool = False) -> State:
    """The same solution under another covariance; if ``quiet``, with no warning of NaN errors."""
    state.require(Capability.SANDWICH, "A choice of covariance")
    groupings = groupings_of(cov)
    if cov == "classical":
        return replace(state, covariance=Covariance())
    if state.kept_rows is None:
        raise state.lacks_rows("Another covariance")
    if isinstance(cov, Cluster | HAC):
        clusters, held = clusters_of(state.rows, groupings), state.rows.clusters
        if list(clusters) != list(held) or any(clusters[key] is not held[key] for key in held):
            state = replace(state, kept_rows=replace(state.rows, clusters=clusters))
        cov = _by_names(cov, list(clusters))
    return with_sandwich(state, cov, _RowSums(state), quiet=quiet)


class Sums(Protocol):
    """Sums of scores, as `covariance.scores` defines them, over rows wherever they are."""

    def squares(self, name: str) -> Floats:
        """Those of the covariance with this name, from HC0 to HC3."""

    def totals(self, state: State) -> tuple[Sequence[Totals], FindHomes]:
        """Those of a fit to these rows, and a way to find the clusters that hold its effects.

        They are by each grouping, and then by their intersection if there are two.
        """

    def timeline(self, cov: HAC) -> Timeline: ...


class _RowSums(NamedTuple):
    state: State

    def squares(self, name: str) -> Floats:
        return squared_scores(self.state, POWERS[name], lambda state: _remainders(state, name))

    def totals(self, state: State) -> tuple[Sequence[Totals], FindHomes]:
        ways = [*state.rows.clusters.values()]
        totals = cluster_totals(state, with_intersection(ways))
        return totals, lambda effects: homes_of(state, effects, ways)

    def timeline(self, cov: HAC) -> Timeline:
        return HeldTimeline(self.state)


def with_sandwich(
    state: State, cov: str | Cluster | HAC, sums: Sums, *, quiet: bool = False
) -> State:
    """The state under a robust covariance, whose clusters are given by their names."""
    if isinstance(cov, Cluster):
        covariance = _clustered(state, cov, sums)
    elif isinstance(cov, HAC):
        covariance = autocorrelated(state, cov, sums.timeline)
    else:
        covariance = _heteroskedastic(state, cov, sums)
    state = replace(state, covariance=covariance)
    if covariance.meat is not None and not quiet:
        _warn_of_unusable_errors(state, is_two_way=isinstance(cov, Cluster) and len(cov.by) == 2)
    return state


def unexpected_nan_errors(state: State) -> Mask:
    """The coefficients with no error. Nested fixed effects are meant to have none."""
    has_error = ~np.isnan(standard_errors(state))
    unusable = ~has_error & ~is_aliased(state)
    if (expected := state.covariance.fixed_effects) is not None and has_error.any():
        unusable &= ~expected
    return unusable


def _warn_of_unusable_errors(state: State, *, is_two_way: bool) -> None:
    unusable = unexpected_nan_errors(state)
    if not np.count_nonzero(unusable):
        return
    nested = unusable & state.remember(nested_in_clusters)
    if nested.any():
        warn(
            f"The {state.covariance.name} covariance finds no variance for "
            f"{listing(state.design.labels()[nested], 4, str)}, so the standard error is NaN. Each "
            "takes in an effect nested within the clusters, such as a level or a treatment whose "
            "rows are all in one cluster, and the clusters cannot measure its error. Merge such a "
            "level with another, or use finer clusters.",
            ModelWarning,
        )
    if (unusable := unusable & ~nested).any():
        warn(
            f"The {state.covariance.name} covariance finds "
            f"{'a zero or negative' if is_two_way else 'no'} variance for "
            f"{listing(state.design.labels()[unusable], 4, str)}, so the standard error is NaN. "
            "That happens with too few groups, or when an estimate rests on single rows or on "
            "whole clusters. Merge such levels, or use another covariance.",
            ModelWarning,
        )


def _heteroskedastic(state: State, name: str, sums: Sums) -> Covariance:
    """sum(u u' / (1 - h)^d), with d 1 for HC2 and 2 for HC3 (MacKinnon and White, 1985)."""
    if why_no_inference(state):
        return Covariance(name, choice=name)
    meat = sums.squares(name) * (_df_correction(state) if name == "HC1" else 1)
    return Covariance(name, meat, choice=name)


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


def _clustered(state: State, cov: Cluster, sums: Sums) -> Covariance:
    """CR1. Two ways are the sum of each less their intersection (Cameron, Gelbach and Miller)."""
    ways, find_homes = sums.totals(state)
    counts = {name: totals.shape[1] for name, totals in zip(cov.by, ways, strict=False)}
    for name, count in counts.items():
        if count < 2:
            raise DataError(f"Clustered errors need at least 2 groups, but {name!r} has only one.")
    by = " and ".join(f"{name} ({count:,} groups)" for name, count in counts.items())
    df = min(counts.values()) - 1
    detail = f"Errors are clustered by {by}, so tests have {df:,} df."
    covariance = Covariance("clustered", None, df, detail, cov)
    if why_no_inference(state):
        return covariance
    meats = list(map(_between_groups, ways))
    nested, fixed_effects, uncounted = find_nested(
        state, ways[:2], meats[:2], find_homes, lambda other: sums.totals(other)[0][:2]
    )
    meat = meats[0] if len(meats) == 1 else meats[0] + meats[1] - meats[2]
    meat *= (state.observations - 1) / (state.df_resid + uncounted)
    return covariance._replace(meat=meat, nested=nested, fixed_effects=fixed_effects)


def _between_groups(totals: Totals) -> Floats:
    groups: int = totals.shape[1]
    return squared_totals(totals) * (groups / (groups - 1))

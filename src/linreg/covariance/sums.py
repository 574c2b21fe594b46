"""How a covariance reads a fit's rows, whether they are held or come in chunks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from linreg.arrays import Floats
from linreg.covariance.effective_clusters import Concentrations, held_concentrations
from linreg.covariance.fixed_levels import level_codes
from linreg.covariance.lagged import HeldTimeline, Timeline
from linreg.covariance.nesting import FindNesting, nesting_of
from linreg.covariance.scores import cluster_totals, with_intersection
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.model.absorbed import singletons
from linreg.model.state import State


class ClusterSums(NamedTuple):
    """What one pass gives for the groupings in `Rows.clusters`."""

    totals: Sequence[Floats]
    """The scores' sums by each grouping, and then by their intersection if there are two."""
    find_nesting: FindNesting
    concentrations: Concentrations
    counts: Sequence[int]
    """The number of clusters behind each of the totals, but for those of singletons alone."""
    absorbed_within: int
    """How many fixed effects are nested in the clusters, but for singletons and a constant."""


class Sums(Protocol):
    """Sums over the rows of a fit, wherever they are."""

    def add_up(self, state: State, statistic: Callable[[State], Any]) -> Any:
        """The sum of ``statistic`` over the chunks, each given as the fit with just those rows."""

    def by_cluster(self, state: State) -> ClusterSums:
        """The sums within clusters."""

    def timeline(self, state: State, time: str | None) -> Timeline:
        """The rows in the order of the column ``time``, or in their own."""


class HeldSums:
    """The `Sums` of a fit that has its rows. ``totals_of`` may stand in for `cluster_totals`."""

    def __init__(self, totals_of: Callable[..., Sequence[Floats]] = cluster_totals) -> None:
        self._totals_of = totals_of

    def add_up(self, state: State, statistic: Callable[[State], Any]) -> Any:
        return statistic(state)

    def by_cluster(self, state: State) -> ClusterSums:
        ways = [*state.rows.clusters.values()]
        totals = self._totals_of(state, crossed := with_intersection(ways))
        counts, within = [each.shape[1] for each in totals], 0
        if fixed := state.fixed_levels or state.absorbed:
            factors: Any = fixed.factors
            if state.fixed_levels:  # whose factors have a row for each cell, not each row
                factors = AbsorbedFactors(*level_codes(state), None)
            rank = factors.rank - fixed.singleton_count  # each singleton adds one
            if fixed.singleton_count:
                others = ~singletons(factors, state.rows)
                codes, crossed = ([x[others] for x in each] for each in (factors.codes, crossed))
                factors = AbsorbedFactors(codes, factors.sizes, None)
                counts = [int(np.count_nonzero(np.bincount(each))) for each in crossed]
            if len(crossed[0]):
                within = rank - factors.rank_outside(factors.nested_in(crossed[:2]))
        return ClusterSums(
            totals,
            lambda effects: nesting_of(state, effects, ways),
            lambda positions: held_concentrations(state, positions),
            counts,
            within,
        )

    def timeline(self, state: State, time: str | None) -> Timeline:
        return HeldTimeline(state)

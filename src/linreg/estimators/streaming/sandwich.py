"""The sums behind a sandwich covariance, from a pass after the fit."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats
from linreg.covariance.effective_clusters import variance_shares, watched
from linreg.covariance.fixed_levels import level_codes
from linreg.covariance.nesting import Effects, Nesting, effects_of, nesting_in, nesting_of
from linreg.covariance.scores import cluster_totals, with_intersection
from linreg.covariance.sums import ClusterSums
from linreg.data.text import warn_of_lookalikes
from linreg.estimators.streaming.lagged import StreamTimeline
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.estimators.streaming.sources import Merge, Summary
from linreg.model.leverage import is_absorbed_whole
from linreg.model.state import State


class StreamSums(NamedTuple):
    """The `covariance.sums.Sums` of a fit whose rows have to be read again."""

    passes: Passes

    def add_up(self, state: State, statistic: Callable[[State], Any]) -> Any:
        return self._fold(state, functools.partial(_without_chunk, statistic), operator.add)

    def by_cluster(self, state: State) -> ClusterSums:
        effects = state.remember(effects_of)  # looked for now, to save a pass
        groups = self._fold(state, functools.partial(_Groups.of, effects), _Groups.joined)
        cells = groups.pooled().pieces[0]
        for name, labels in zip(self.passes.reader.groupings, cells.labels, strict=True):
            if isinstance(labels[0], str):
                warn_of_lookalikes(name, pd.unique(labels).tolist())
        ways = [cells._replace(labels=[labels]).pooled() for labels in cells.labels]
        crossed = ways if len(ways) == 1 else [*ways, cells]
        squares = np.array([np.square(each.totals[state.rank : -1]).sum(axis=1) for each in ways])
        return ClusterSums(
            [each.totals[: state.rank] for each in crossed],
            lambda asked: [groups.nesting[each] for each in asked],
            lambda positions: squares[:, watched(state).searchsorted(positions)],
            [int(np.count_nonzero(each.totals[-1])) for each in crossed],
            _within(state, groups.fixed),
        )

    def timeline(self, state: State, time: str | None) -> StreamTimeline:
        fold = functools.partial(self._fold, state)
        return StreamTimeline(np.array([state.observations]), time, fold)

    def _fold(
        self, state: State, of_state: Callable[[State, Chunk], Summary], merge: Merge[Summary]
    ) -> Summary:
        return self.passes.fold(functools.partial(_on_chunk, state, of_state), merge)[1]


def _within(state: State, nestings: list[Nesting]) -> int:
    """`ClusterSums.absorbed_within`, given the nesting of each of the fixed effects."""
    are_nested = [each.are_all_nested for each in nestings]
    if not any(are_nested):
        return 0
    if levels := state.fixed_levels:
        return int(levels.counted.rank - levels.counted.rank_outside(are_nested))
    assert state.absorbed is not None
    return max(state.absorbed.parameters - state.absorbed.singleton_count - 1, 0)


def _on_chunk(state: State, of_state: Callable[[State, Chunk], Summary], chunk: Chunk) -> Summary:
    design = state.design
    rows = design.sources.scope.prepare(chunk.rows, design.model.expressions(response=True))
    return of_state(replace(state, kept_rows=rows, row_facts=None), chunk)


def _without_chunk(statistic: Callable[[State], Any], state: State, _: Chunk) -> Any:
    return statistic(state)


class _Cells(NamedTuple):
    """Totals of scores, `variance_shares` and rows but singletons; a column for each cell."""

    labels: list[AnyArray]
    totals: Floats

    def pooled(self) -> "_Cells":
        """With each combination once."""
        codes = with_intersection([pd.factorize(each)[0] for each in self.labels])[-1]
        firsts = np.unique(codes, return_index=True)[1]
        totals = np.array([np.bincount(codes, each) for each in self.totals], np.float64)
        return _Cells([each[firsts] for each in self.labels], totals)


class _Groups(NamedTuple):
    pieces: tuple[_Cells, ...]
    nesting: dict[Effects, Nesting]
    fixed: list[Nesting]
    """The nesting of each of the `level_codes`, but for singletons."""

    @classmethod
    def of(cls, effects: list[Effects], state: State, chunk: Chunk) -> "_Groups":
        ways = [each.codes.astype(np.intp) for each in chunk.clusters]
        levels = [np.fromiter(each.levels, object) for each in chunk.clusters]
        codes = with_intersection(ways)[-1]
        _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
        labels = [each[way[firsts]] for each, way in zip(levels, ways, strict=True)]

        def by_label(found: Nesting) -> Nesting:
            return found._replace(cluster=np.array([*map(np.take, levels, found.cluster)]))

        nesting = dict(zip(effects, map(by_label, nesting_of(state, effects, ways)), strict=True))
        (of_factors, sizes), counted = level_codes(state), np.ones(len(codes), dtype=bool)
        if state.fixed_levels:
            counted = state.fixed_levels.is_counted(of_factors)
        elif state.absorbed:
            counted = ~is_absorbed_whole(state)
        factors = zip(of_factors, sizes, strict=True)
        fixed = [nesting_in(np.where(counted, each, size), size, ways) for each, size in factors]
        scores = cluster_totals(state, [codes])[0]
        own_shares = variance_shares(state, watched(state), state.rows, [codes])[0]
        totals = np.vstack([scores, own_shares, np.bincount(codes, counted)])
        return cls((_Cells(labels, totals),), nesting, [*map(by_label, fixed)])

    def joined(self, later: "_Groups") -> "_Groups":
        """Pooled only when the pieces have doubled, or the cost would go as chunks times groups."""
        nesting = {each: found.joined(later.nesting[each]) for each, found in self.nesting.items()}
        fixed = [*map(Nesting.joined, self.fixed, later.fixed)]
        groups = _Groups(self.pieces + later.pieces, nesting, fixed)
        first, *rest = (piece.totals.shape[1] for piece in groups.pieces)
        return groups.pooled() if sum(rest) >= first else groups

    def pooled(self) -> "_Groups":
        labels, totals = zip(*self.pieces, strict=True)
        cells = _Cells([*map(np.concatenate, zip(*labels, strict=True))], np.hstack(totals))
        return self._replace(pieces=(cells.pooled(),))

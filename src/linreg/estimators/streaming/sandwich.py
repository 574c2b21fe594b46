"""The sums behind a sandwich covariance, from a pass after the fit."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats
from linreg.covariance.effective_clusters import shares, watched
from linreg.covariance.nesting import Effects, Nesting, effects_of, nesting_in, nesting_of
from linreg.covariance.scores import cluster_totals, with_intersection
from linreg.covariance.sums import ClusterSums
from linreg.data.text import warn_of_lookalikes
from linreg.estimators.streaming.lagged import StreamTimeline
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.estimators.streaming.sources import Merge, Summary
from linreg.model.leverage import is_absorbed_whole
from linreg.model.state import State

_ABSORBED = Effects(())
"""The key of the absorbed factor's nesting, which no term has."""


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
        within = 0
        if (absorbed := state.absorbed) and groups.nesting[_ABSORBED].are_all_nested:
            within = max(absorbed.parameters - absorbed.singleton_count - 1, 0)
        squares = np.array([np.square(each.totals[state.rank : -1]).sum(axis=1) for each in ways])
        return ClusterSums(
            [each.totals[: state.rank] for each in crossed],
            lambda asked: [groups.nesting[each] for each in asked],
            lambda positions: squares[:, watched(state).searchsorted(positions)],
            [int(np.count_nonzero(each.totals[-1])) for each in crossed],
            within,
        )

    def timeline(self, state: State, time: str | None) -> StreamTimeline:
        fold = functools.partial(self._fold, state)
        return StreamTimeline(np.array([state.observations]), time, fold)

    def _fold(
        self, state: State, of_state: Callable[[State, Chunk], Summary], merge: Merge[Summary]
    ) -> Summary:
        return self.passes.fold(functools.partial(_on_chunk, state, of_state), merge)[1]


def _on_chunk(state: State, of_state: Callable[[State, Chunk], Summary], chunk: Chunk) -> Summary:
    design = state.design
    rows = design.sources.scope.prepare(chunk.rows, design.model.expressions(response=True))
    return of_state(replace(state, kept_rows=rows, row_facts=None), chunk)


def _without_chunk(statistic: Callable[[State], Any], state: State, _: Chunk) -> Any:
    return statistic(state)


class _Cells(NamedTuple):
    """Totals of scores, `shares` and rows but singletons; a column for each set of labels."""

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

    @classmethod
    def of(cls, effects: list[Effects], state: State, chunk: Chunk) -> "_Groups":
        ways = [each.codes.astype(np.intp) for each in chunk.clusters]
        levels = [np.fromiter(each.levels, object) for each in chunk.clusters]
        codes = with_intersection(ways)[-1]
        _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
        labels = [each[way[firsts]] for each, way in zip(levels, ways, strict=True)]
        by_code, counted = dict(zip(effects, nesting_of(state, effects, ways), strict=True)), None
        if state.absorbed:
            (factor,), counted = state.absorbed.groupings, ~is_absorbed_whole(state)
            by_code[_ABSORBED] = nesting_in(
                factor.codes(state.rows, slice(None)), factor.size, ways
            )
        nesting = {
            each: found._replace(cluster=np.array([*map(np.take, levels, found.cluster)]))
            for each, found in by_code.items()
        }
        scores = cluster_totals(state, [codes])[0]
        own_shares = shares(state, watched(state), state.rows, [codes])[0]
        totals = np.vstack([scores, own_shares, np.bincount(codes, counted)])
        return cls((_Cells(labels, totals),), nesting)

    def joined(self, later: "_Groups") -> "_Groups":
        """Pooled only when the pieces have doubled, or the cost would go as chunks times groups."""
        nesting = {each: found.joined(later.nesting[each]) for each, found in self.nesting.items()}
        groups = _Groups(self.pieces + later.pieces, nesting)
        first, *rest = (piece.totals.shape[1] for piece in groups.pieces)
        return groups.pooled() if sum(rest) >= first else groups

    def pooled(self) -> "_Groups":
        labels, totals = zip(*self.pieces, strict=True)
        cells = _Cells([*map(np.concatenate, zip(*labels, strict=True))], np.hstack(totals))
        return self._replace(pieces=(cells.pooled(),))

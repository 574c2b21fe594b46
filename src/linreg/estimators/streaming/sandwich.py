"""The sums behind a robust covariance, from a pass after the fit."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats
from linreg.covariance.choice import POWERS
from linreg.covariance.hac import HAC
from linreg.covariance.nesting import Effects, FindHomes, Homes, effects_of, homes_of
from linreg.covariance.scores import group_totals, squared_scores, with_intersection
from linreg.data.text import warn_of_lookalikes
from linreg.errors import ModelError
from linreg.estimators.streaming.lagged import StreamTimeline
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.estimators.streaming.sources import Summary
from linreg.model.level_coordinates import on_points
from linreg.model.state import State

# Nearer to 1, ten digits of 1 - h would take a sum over all the other rows.
_LEAST_REMAINDER = 1e-5


class StreamSums(NamedTuple):
    """`covariance.Sums` for a fit whose rows have to be read again."""

    state: State
    passes: Passes

    def squares(self, name: str) -> Floats:
        return self._fold(functools.partial(_squares, name), np.add)

    def totals(self, state: State) -> tuple[list[Floats], FindHomes]:
        effects = state.remember(effects_of)  # looked for now, to save a pass
        groups = self._replace(state=state)._fold(
            functools.partial(_Groups.of, self.passes.reader.groupings, effects), _Groups.joined
        )
        cells = groups.pooled().pieces[0]
        for name, labels in zip(groups.names, cells.labels, strict=True):
            if isinstance(labels[0], str):
                warn_of_lookalikes(name, pd.unique(labels).tolist())
        ways = [cells._replace(labels=[labels]).pooled() for labels in cells.labels]
        totals = [each.totals for each in (ways if len(ways) == 1 else [*ways, cells])]
        return totals, lambda asked: [groups.homes[each] for each in asked]

    def timeline(self, cov: HAC) -> StreamTimeline:
        return StreamTimeline(np.array([self.state.observations]), cov.time, self._fold)

    def _fold(
        self,
        of_state: Callable[[State, Chunk], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        summary = self.passes.fold(functools.partial(_on_chunk, self.state, of_state), merge)[1]
        assert summary is not None
        return summary


def _on_chunk(state: State, of_state: Callable[[State, Chunk], Summary], chunk: Chunk) -> Summary:
    design = state.design
    rows = design.sources.scope.prepare(chunk.rows, design.model.expressions(response=True))
    return of_state(replace(state, kept_rows=rows, row_facts=None), chunk)


def _squares(name: str, state: State, _: Chunk) -> Floats:
    return squared_scores(state, POWERS[name], functools.partial(_remainders, name))


def _remainders(name: str, state: State) -> Floats:
    squares = np.concatenate(state.map_rows(*on_points(state, lambda _, q, __: q.squares())))
    precision = state.rows.precision
    remainders: Floats = 1 - (squares if precision is None else squares * precision)
    if remainders.min() < _LEAST_REMAINDER:
        raise ModelError(
            f"{name} divides by 1 - leverage, and {state.rows.label(int(remainders.argmin()))} has "
            f"leverage 1, or within {_LEAST_REMAINDER:g} of it: it alone determines a coefficient, "
            "as the only row of a level does. Drop it, merge the level, or use HC1."
        )
    return remainders


class _Cells(NamedTuple):
    """Totals of scores, a column for each combination of the groupings' labels."""

    labels: list[AnyArray]
    totals: Floats

    def pooled(self) -> "_Cells":
        """With each combination once."""
        codes = with_intersection([pd.factorize(each)[0] for each in self.labels])[-1]
        firsts = np.unique(codes, return_index=True)[1]
        totals = np.array([np.bincount(codes, each) for each in self.totals], np.float64)
        return _Cells([each[firsts] for each in self.labels], totals)


class _Groups(NamedTuple):
    names: tuple[str, ...]
    pieces: tuple[_Cells, ...]
    homes: dict[Effects, Homes]

    @classmethod
    def of(
        cls, names: tuple[str, ...], effects: list[Effects], state: State, chunk: Chunk
    ) -> "_Groups":
        ways = [each.codes.astype(np.intp) for each in chunk.clusters]
        levels = [np.fromiter(each.levels, object) for each in chunk.clusters]
        codes = with_intersection(ways)[-1]
        firsts = np.unique(codes, return_index=True)[1]
        labels = [each[way[firsts]] for each, way in zip(levels, ways, strict=True)]
        homes = {
            each: found._replace(cluster=np.array([*map(np.take, levels, found.cluster)]))
            for each, found in zip(effects, homes_of(state, effects, ways), strict=True)
        }
        return cls(names, (_Cells(labels, group_totals(state, [codes])[0]),), homes)

    def joined(self, later: "_Groups") -> "_Groups":
        """Pooled only when the pieces have doubled, or the cost would go as chunks times groups."""
        homes = {each: found.joined(later.homes[each]) for each, found in self.homes.items()}
        groups = self._replace(pieces=self.pieces + later.pieces, homes=homes)
        first, *rest = (piece.totals.shape[1] for piece in groups.pieces)
        return groups.pooled() if sum(rest) >= first else groups

    def pooled(self) -> "_Groups":
        labels, totals = zip(*self.pieces, strict=True)
        cells = _Cells([*map(np.concatenate, zip(*labels, strict=True))], np.hstack(totals))
        return self._replace(pieces=(cells.pooled(),))

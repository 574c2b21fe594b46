"""The pass that makes the fit: it condenses the rows, and notes what else a fit knows of them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linreg.data.variables import Variable
from linreg.design.basis import sample_of
from linreg.design.centering import atoms_to_center
from linreg.design.condensed import restated
from linreg.design.conversion import Converter, Span
from linreg.design.problem import unmapped_problem
from linreg.estimators.streaming.learning import frame_of
from linreg.estimators.streaming.level_means import RunningLevelMeans
from linreg.estimators.streaming.outer_rows import OuterRows
from linreg.estimators.streaming.pass_record import joined_levels, joined_variables
from linreg.estimators.streaming.reading import Chunk
from linreg.estimators.streaming.row_statistics import (
    Extremes,
    Moments,
    RowStatistics,
    sample_with_weights,
)
from linreg.estimators.streaming.summed_columns import Levels, SummedColumns
from linreg.formula.model import Model
from linreg.formula.syntax import Name, Node
from linreg.linalg import condensing
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import Pair, exact_sum
from linreg.linalg.solver import OutOfRangeError, row_lengths
from linreg.model.solving import Totals, out_of_range
from linreg.prediction.cells import cell_groups, count_cells
from linreg.terms.expressions import Frame, Scope


class Part(NamedTuple):
    """Some rows, condensed."""

    variables: tuple[Variable, ...]
    levels: Levels
    origins: Mapping[Node, float]
    rows: Pair
    """In the summed columns for those levels and origins."""
    statistics: RowStatistics
    outer: OuterRows | None
    """In the same span, without the response. None if it would cost too much."""
    level_means: RunningLevelMeans | None = None
    """In the same span, if a factor is absorbed."""

    def in_span(self, summed: SummedColumns, span: Span) -> tuple[Pair, OuterRows | None]:
        """The condensed and outermost rows in the columns of another span."""
        own = summed.span(self.variables, self.levels, self.origins)
        weights = Converter(own).matrix(span)
        rows = restated(self.rows, weights)
        return rows, self.outer and weights and self.outer.restated(weights.high[:-1, :-1])

    def level_means_in(self, summed: SummedColumns, span: Span) -> RunningLevelMeans | None:
        """The `level_means` in the columns of another span."""
        own = summed.span(self.variables, self.levels, self.origins)
        return self.level_means and self.level_means.restated(Converter(own).matrix(span))

    def weighted_moments(self, summed: SummedColumns) -> dict[Node, Moments]:
        """Each atom's mean and spread, from its regression on the column of ones."""
        span = summed.span(self.variables, self.levels, self.origins)
        rows, moments = self.rows.high, {}
        ones = rows[0]
        for i, (_, powers, codes, _) in enumerate(span.columns):
            if len(powers) == 1 and powers[0][1] == 1 and not codes:
                node = summed.atoms[powers[0][0]].node
                shift = float(rows[i] @ (ones / (ones @ ones)))
                mean = exact_sum(self.origins[node], shift)
                length = row_lengths(rows[i : i + 1] - shift * ones).item()
                moments[node] = Moments(self.statistics.totals.total_weight, mean, length)
        return moments


@dataclass(frozen=True)
class Accumulation:
    """How to condense and merge the rows of one model. It travels to the workers."""

    model: Model
    learned: Scope
    center: Any

    def summarise(self, chunks: Iterable[Chunk]) -> Part | None:
        """Condense consecutive chunks; None if there are none."""
        running = None
        with np.errstate(all="ignore"):
            for chunk in chunks:
                running = running or _Running(self, chunk.rows.variables)
                running.add(chunk)
                del chunk
            return running.part() if running else None

    def merge(self, earlier: Part, later: Part) -> Part:
        """Condense two neighbouring parts into one, about their common means."""
        variables = joined_variables(earlier.variables, later.variables)
        later = redated(later, variables)
        levels = {
            name: joined_levels(own, later.levels[name]) for name, own in earlier.levels.items()
        }
        summed = SummedColumns(self.model, self.learned, variables)
        statistics = earlier.statistics.joined(later.statistics)
        origins = _means(earlier.weighted_moments(summed), later.weighted_moments(summed))
        span = summed.span(variables, levels, origins)
        (first, outer), (second, other) = earlier.in_span(summed, span), later.in_span(summed, span)
        stacked = Pair(*map(np.hstack, zip(first, second, strict=True)))
        with np.errstate(all="ignore"):
            rows = condensing.condensed(condensing.start(stacked, statistics.totals.observations))
            outer = outer and other and outer.joined(other, rows.high[:-1])
            means, more = (each.level_means_in(summed, span) for each in (earlier, later))
            means = means and more and means.joined(more.recoded(later.variables, variables))
        return Part(variables, levels, origins, rows, statistics, outer, means)


def _means(earlier: Mapping[Node, Moments], later: Mapping[Node, Moments]) -> dict[Node, float]:
    return {node: each.joined(later[node]).mean.high for node, each in earlier.items()}


def redated(part: Part, variables: tuple[Variable, ...]) -> Part:
    """The part with its dates counted as these variables count theirs."""
    pairs = list(zip(part.variables, variables, strict=True))
    days = np.array([new.days_to(old) for old, new in pairs])
    by_node: dict[Node, float] = {
        Name(0, old.name): new.days_to(old) for old, new in pairs if old.holds_dates
    }
    own = part.statistics
    statistics = own._replace(
        lowest=own.lowest + days,
        highest=own.highest + days,
        sample=own.sample + np.append(days, 0)[:, None],
        moments={node: each.moved(by_node.get(node, 0)) for node, each in own.moments.items()},
    )
    return part._replace(
        variables=tuple(old._replace(origin=new.origin) for old, new in pairs),
        origins={node: origin + by_node.get(node, 0) for node, origin in part.origins.items()},
        statistics=statistics,
    )


class _Running:
    """Consecutive chunks, summed in one span for as long as that serves."""

    def __init__(self, plan: Accumulation, variables: tuple[Variable, ...]) -> None:
        self._plan, self._summed = plan, SummedColumns(plan.model, plan.learned, variables)
        self._part: Part | None = None
        """Its rows are stale: those so far are in the run."""
        self._span: Span
        self._run: condensing.Run
        self._outer: OuterRows | None
        self._means: RunningLevelMeans | None = None
        self._turn = 0
        self._groups = cell_groups(self._summed.design)
        model, nodes = plan.model, [atom.node for atom in self._summed.atoms]
        numeric = [
            Name(0, each.name) for each in variables[: len(model.predictors)] if not each.is_factor
        ]
        centred = [nodes[i] for i in atoms_to_center(self._summed.design, plan.center)]
        self._averaged = list(dict.fromkeys([*numeric, *model.offsets, *centred]))
        self._not_atoms = [node for node in self._averaged if node not in nodes]

    def part(self) -> Part:
        assert self._part is not None
        return self._part._replace(rows=condensing.condensed(self._run))

    def add(self, chunk: Chunk) -> None:
        model, length = self._plan.model, chunk.rows.length
        frame = frame_of(model, self._plan.learned, chunk.rows, model.expressions(response=True))
        self._turn += chunk.number
        for piece in even_slices(length, math.ceil(length / condensing.LONGEST_PIECE)):
            rows = frame.rows.between(piece.start, piece.stop)
            self._turn += 1
            try:
                self._add(Frame(frame.scope, rows))
            except OutOfRangeError as error:
                column = self._span.columns[error.args[0]]
                raise out_of_range(self._summed.label(column)) from None

    def _add(self, frame: Frame) -> None:
        rows, before = frame.rows, self._part
        levels, extremes, run = self._summed.levels_in(frame.scope, rows), Extremes(rows), None
        if before is not None and levels != before.levels:
            levels = {name: joined_levels(own, levels[name]) for name, own in before.levels.items()}
        is_inside = np.zeros(rows.length, dtype=bool)
        if before is not None and (levels, rows.variables) == (before.levels, before.variables):
            problem = extremes.watching(unmapped_problem(self._span.basis, rows))
            watch = self._outer and self._outer.watcher(is_inside)
            run = condensing.extended(self._run, problem, self._turn, watch)
            origins = before.origins
        if run is None:
            run, origins = self._restarted(frame, levels)
        statistics = self._statistics(frame, extremes)
        statistics = statistics if before is None else before.statistics.joined(statistics)
        others = rows.take(np.flatnonzero(~is_inside)) if is_inside.any() else rows
        self._run = run
        self._outer = self._outer and self._outer.with_rows(self._span.basis, others, run)
        if self._plan.model.absorbed:
            own = RunningLevelMeans.of(self._plan.model, self._span.basis, rows)
            self._means = self._means.joined(own) if self._means else own
        self._part = Part(
            rows.variables, levels, origins, Pair(0.0), statistics, self._outer, self._means
        )

    def _restarted(self, frame: Frame, levels: Levels) -> tuple[condensing.Run, dict[Node, float]]:
        """A run in a new span, about the means so far, and those means."""
        summed, rows = self._summed, frame.rows
        before = self._part and self.part()
        own = {
            atom.node: Moments.of(frame.column(atom.node), rows.weights) for atom in summed.atoms
        }
        origins = _means(before.weighted_moments(summed) if before else own, own)
        self._span = span = summed.span(rows.variables, levels, origins)
        if before:
            earlier, self._outer = before.in_span(summed, span)
            self._means = before.level_means_in(summed, span)
            observations = before.statistics.totals.observations
        else:
            earlier, observations, width = None, 0, len(span.columns) - 1
            outer = OuterRows(np.empty((width, 0)), np.zeros((width, 1)))
            self._outer = None if self._plan.model.absorbed else outer
        problem = unmapped_problem(span.basis, rows)
        return condensing.start(earlier, observations, problem, self._turn), origins

    def _statistics(self, frame: Frame, extremes: Extremes) -> RowStatistics:
        rows = frame.rows
        averaged = self._not_atoms if rows.precision is None else self._averaged
        sample = Frame(frame.scope, rows, sample_of(rows))
        return RowStatistics(
            Totals.of(rows),
            *extremes.ranges(),
            sample_with_weights(rows),
            {node: Moments.of(frame.column(node), rows.frequency) for node in averaged},
            {
                atom.node: float(sample.magnitude(atom.node).mean())
                for atom in self._summed.atoms
                if atom.stored_at is None
            },
            {group: count_cells(self._summed.design, frame, group) for group in self._groups},
        )

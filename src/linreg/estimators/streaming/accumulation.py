"""The pass that makes the fit: it condenses the rows, and notes what else a fit knows of them."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.design.basis import sample_of
from linreg.design.centering import atoms_to_center
from linreg.design.columns import Term
from linreg.design.condensed import restated
from linreg.design.conversion import Converter, Span
from linreg.design.design import Design
from linreg.design.large_factors import has_every_level, large_factors, within_design
from linreg.design.problem import unmapped_problem
from linreg.errors import DataError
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
from linreg.estimators.streaming.summed_columns import Levels, SummedColumns, provisional_design
from linreg.formula.model import Model
from linreg.formula.syntax import Name, Node
from linreg.linalg import condensing
from linreg.linalg.blocks import even_slices
from linreg.linalg.extended import Pair, exact_sum
from linreg.linalg.solver import OutOfRangeError, row_lengths
from linreg.model.solving import Totals, out_of_range
from linreg.prediction.cells import cell_groups, count_cells
from linreg.terms.expressions import Frame, Scope

# A sample with this many rows, and as many for each cross product, shows what the others are like.
_SAMPLED, _SAMPLED_EACH = 5000, 20
# Beside an absorbed factor, other large ones are written out. So it must be this many times larger.
_DOMINANT = 8


@dataclass(frozen=True)
class Part:
    """Some rows, condensed, in the summed columns for these levels and origins."""

    summed: SummedColumns
    variables: tuple[Variable, ...]
    levels: Levels
    origins: Mapping[Node, float]
    rows: Pair
    statistics: RowStatistics
    outer: OuterRows | None
    """Without the response. None if it would cost too much."""
    level_means: RunningLevelMeans | None
    """If a factor is absorbed."""
    large: str | None
    """The label of that factor, if it is written as a term."""
    is_whole: bool = True
    """False once it has met a part that chose another ``large`` factor, or none."""

    @functools.cached_property
    def span(self) -> Span:
        return self.summed.span(self.variables, self.levels, self.origins)

    def in_span(self, span: Span) -> tuple[Pair, OuterRows | None, RunningLevelMeans | None]:
        """The `rows`, `outer` and `level_means` in the columns of another span."""
        weights = Converter(self.span).matrix(span)
        outer = self.outer and self.outer.restated(weights.high[:-1, :-1])
        means = self.level_means and self.level_means.restated(weights)
        return restated(self.rows, weights), outer, means

    def weighted_moments(self) -> dict[Node, Moments]:
        """Each atom's mean and spread, from its regression on the column of ones."""
        rows, moments = self.rows.high, {}
        ones = rows[0]
        for i, (_, powers, codes, _) in enumerate(self.span.columns):
            if len(powers) == 1 and powers[0][1] == 1 and not codes:
                node = self.summed.atoms[powers[0][0]].node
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
    may_absorb: bool
    """Whether to absorb a large factor that is written as a term."""
    large: str | None = None
    """The label of one that every part is to absorb. Without it, each goes by its first chunk."""

    def large_factor(self, design: Design, length: int) -> Term | None:
        """The term to absorb, given the design of a first chunk of so many rows."""
        if self.large or not self.may_absorb:
            return next((term for term in design.terms if term.label == self.large), None)
        factors = large_factors(design, length)
        total = sum(len(term.columns) for term in factors)
        for term in factors:
            is_dominant = len(term.columns) >= _DOMINANT * (total - len(term.columns))
            if is_dominant and (design.model.intercept or has_every_level(design, term)):
                return term
        return None

    def summarise(self, chunks: Iterable[Chunk]) -> Part | None:
        """Condense consecutive chunks; None if there are none."""
        running = None
        with np.errstate(all="ignore"):
            for chunk in chunks:
                running = running or _Running(self, chunk.rows)
                running.add(chunk)
                del chunk
            return running.part() if running else None

    def merge(self, earlier: Part, later: Part) -> Part:
        """Condense two neighbouring parts into one, about their common means."""
        if earlier.large != later.large or not (earlier.is_whole and later.is_whole):
            return replace(earlier if earlier.large else later, is_whole=False)
        variables = joined_variables(earlier.variables, later.variables)
        later = redated(later, variables)
        levels = {
            name: joined_levels(own, later.levels[name]) for name, own in earlier.levels.items()
        }
        statistics = earlier.statistics.joined(later.statistics)
        origins = _means(earlier.weighted_moments(), later.weighted_moments())
        span = earlier.summed.span(variables, levels, origins)
        (first, outer, means), (second, other, more) = earlier.in_span(span), later.in_span(span)
        stacked = Pair(*map(np.hstack, zip(first, second, strict=True)))
        with np.errstate(all="ignore"):
            rows = condensing.condensed(condensing.start(stacked, statistics.totals.observations))
            outer = outer and other and outer.joined(other, rows.high[:-1])
            means = means and more and means.joined(more.recoded(later.variables, variables))
        columns = earlier.summed, variables, levels, origins
        return Part(*columns, rows, statistics, outer, means, earlier.large)


def _means(earlier: Mapping[Node, Moments], later: Mapping[Node, Moments]) -> dict[Node, float]:
    return {node: each.joined(later[node]).mean.high for node, each in earlier.items()}


def redated(part: Part, variables: tuple[Variable, ...]) -> Part:
    """The part with its dates counted as these variables count theirs."""
    if not any(each.holds_dates for each in variables):
        return part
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
    return replace(
        part,
        variables=tuple(old._replace(origin=new.origin) for old, new in pairs),
        origins={node: origin + by_node.get(node, 0) for node, origin in part.origins.items()},
        statistics=statistics,
    )


class _Running:
    """Consecutive chunks, summed in one span for as long as that serves."""

    def __init__(self, plan: Accumulation, first: Rows) -> None:
        design = provisional_design(plan.model, plan.learned, first.variables)
        self._large = large = plan.large_factor(design, first.length)
        self._plan = plan
        self._summed = SummedColumns(within_design(design, [large]) if large else design)
        self._variables: tuple[Variable, ...] = ()
        self._levels: Levels = {}
        self._origins: dict[Node, float]
        self._span: Span
        self._run: condensing.Run
        self._statistics: RowStatistics | None = None
        self._outer: OuterRows | None
        self._means: RunningLevelMeans | None = None
        self._turn = 0
        self._groups = cell_groups(self._summed.design)
        model, nodes = plan.model, [atom.node for atom in self._summed.atoms]
        predictors = first.variables[: len(model.predictors)]
        numeric = [Name(0, each.name) for each in predictors if not each.is_factor]
        centred = [nodes[i] for i in atoms_to_center(self._summed.design, plan.center)]
        self._averaged = list(dict.fromkeys([*numeric, *model.offsets, *centred]))
        self._not_atoms = [node for node in self._averaged if node not in nodes]

    def part(self) -> Part:
        assert self._statistics is not None
        columns = self._summed, self._variables, self._levels, self._origins
        rows, large = condensing.condensed(self._run), self._large and self._large.label
        return Part(*columns, rows, self._statistics, self._outer, self._means, large)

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
        rows, model = frame.rows, self._summed.design.model
        levels = {
            name: joined_levels(self._levels.get(name, ()), own)
            for name, own in self._summed.levels_in(frame.scope, rows).items()
        }
        if self._statistics is None:
            self._start_from_sample(frame, levels)
        extremes, is_inside, run = Extremes(rows), np.zeros(rows.length, dtype=bool), None
        if (rows.variables, levels) == (self._variables, self._levels):
            problem = extremes.watching(unmapped_problem(self._span.basis, rows))
            watch = self._outer and self._outer.watcher(is_inside)
            run = condensing.extended(self._run, problem, self._turn, watch)
        if run is None and self._statistics is None:  # the sample's ellipsoid goes with its run
            is_inside[:] = False
        self._run = run or self._restarted(frame, levels)
        statistics = self._statistics_of(frame, extremes)
        self._statistics = self._statistics.joined(statistics) if self._statistics else statistics
        outside = _some(rows, np.flatnonzero(~is_inside)) if is_inside.any() else rows
        self._outer = self._outer and self._outer.with_rows(self._span.basis, outside, self._run)
        if model.absorbed:
            own = RunningLevelMeans.of(model, self._span.basis, rows)
            self._means = self._means.joined(own) if self._means else own

    def _start_from_sample(self, frame: Frame, levels: Levels) -> None:
        """Starting a run reads its rows several times, and extending one only once."""
        width = len(self._summed.design.columns) + sum(map(len, levels.values()))
        step = frame.rows.length // max(_SAMPLED, _SAMPLED_EACH * width**2)
        if step > 2:  # and odd, as patterns in data seldom are
            sample = _some(frame.rows, np.arange(0, frame.rows.length, step | 1))
            try:
                run = self._restarted(Frame(frame.scope, sample), levels)
            except (DataError, OutOfRangeError):  # it is for all the rows to say what is wrong
                self._variables = ()
                return
            self._outer = self._outer and self._outer.with_rows(self._span.basis, sample, run, step)
            self._run = run._replace(gram=Pair(0.0), observations=0)

    def _restarted(self, frame: Frame, levels: Levels) -> condensing.Run:
        """A run in a new span, about the means so far."""
        summed, rows = self._summed, frame.rows
        before = self._statistics and self.part()
        own = {
            atom.node: Moments.of(frame.column(atom.node), rows.weights) for atom in summed.atoms
        }
        self._variables, self._levels = rows.variables, levels
        self._origins = _means(before.weighted_moments() if before else own, own)
        self._span = span = summed.span(rows.variables, levels, self._origins)
        if before:
            earlier, self._outer, self._means = before.in_span(span)
            observations = before.statistics.totals.observations
        else:
            earlier, observations, width = None, 0, len(span.columns) - 1
            self._outer = OuterRows(np.empty((width, 0)), np.zeros((width, 1)))
        problem = unmapped_problem(span.basis, rows)
        return condensing.start(earlier, observations, problem, self._turn)

    def _statistics_of(self, frame: Frame, extremes: Extremes) -> RowStatistics:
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


def _some(rows: Rows, which: Integers) -> Rows:
    """Some rows, without their labels. `Rows.take` would first copy the whole of a piece."""
    values = np.array([each.take(which) for each in rows.values])
    return replace(rows, values=values, **rows.per_row(which))

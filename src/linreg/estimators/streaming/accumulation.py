"""The pass that makes the fit: it condenses the rows, and notes what else a fit knows of them."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.design.basis import sample_of
from linreg.design.centering import atoms_to_center
from linreg.design.condensed import restated
from linreg.design.conversion import Converter, Span
from linreg.design.problem import unmapped_problem
from linreg.estimators.streaming.census import joined_levels, joined_variables
from linreg.estimators.streaming.closure import Levels, Skeleton
from linreg.estimators.streaming.hull import Hull, is_affordable
from linreg.estimators.streaming.moments import Moments
from linreg.estimators.streaming.reading import Chunk
from linreg.estimators.streaming.survey import frame_of
from linreg.estimators.streaming.tally import Extremes, Tally, sample_with_weights
from linreg.formula.model import Model
from linreg.formula.syntax import Name, Node
from linreg.linalg import condensing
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
    """In the skeleton's span for those levels and origins."""
    tally: Tally
    hull: Hull | None
    """In the same span, without the response. None if it would cost too much."""


@dataclass(frozen=True)
class Accumulation:
    """How to condense and merge the rows of one model. It travels to the workers."""

    model: Model
    learned: Scope
    center: Any

    def summarise(self, chunks: Iterable[Chunk]) -> Part | None:
        running = None
        with np.errstate(all="ignore"):
            for chunk in chunks:
                running = running or _Running(self, chunk.rows.variables)
                running.add(chunk)
                del chunk
            return running.part() if running else None

    def merge(self, earlier: Part, later: Part) -> Part:
        variables = joined_variables(earlier.variables, later.variables)
        later = redated(later, variables)
        levels = {
            name: joined_levels(own, later.levels[name]) for name, own in earlier.levels.items()
        }
        skeleton, tally = self.skeleton(variables), earlier.tally.joined(later.tally)
        means = (self.weighted_moments(skeleton, each) for each in (earlier, later))
        origins = _means(*means)
        span = self.span(skeleton, variables, levels, origins)
        (first, hull), (second, other) = (self.in_span(skeleton, x, span) for x in (earlier, later))
        stacked = Pair(*map(np.hstack, zip(first, second, strict=True)))
        with np.errstate(all="ignore"):
            rows = condensing.condensed(condensing.start(stacked, tally.totals.observations))
            hull = hull and other and hull.joined(other, rows.high[:-1])
        return Part(variables, levels, origins, rows, tally, hull)

    def skeleton(self, variables: tuple[Variable, ...]) -> Skeleton:
        return Skeleton(self.model, self.learned, variables)

    def span(
        self,
        skeleton: Skeleton,
        variables: tuple[Variable, ...],
        levels: Levels,
        origins: Mapping[Node, float],
    ) -> Span:
        return skeleton.span(
            replace(skeleton.design.sources.scope, variables=variables), levels, origins
        )

    def in_span(self, skeleton: Skeleton, part: Part, span: Span) -> tuple[Pair, Hull | None]:
        """The part's rows and hull in the columns of another span."""
        own = self.span(skeleton, part.variables, part.levels, part.origins)
        weights = Converter(own).matrix(span)
        rows = restated(part.rows, weights)
        return rows, part.hull and weights and part.hull.restated(weights.high[:-1, :-1])

    def weighted_moments(self, skeleton: Skeleton, part: Part) -> dict[Node, Moments]:
        """Those of each atom, from its regression on the column of ones."""
        span = self.span(skeleton, part.variables, part.levels, part.origins)
        rows, moments = part.rows.high, {}
        ones = rows[0]
        for i, (_, powers, codes, _) in enumerate(span.columns):
            if len(powers) == 1 and powers[0][1] == 1 and not codes:
                node = skeleton.atoms[powers[0][0]].node
                shift = float(rows[i] @ (ones / (ones @ ones)))
                mean = exact_sum(part.origins[node], shift)
                length = row_lengths(rows[i : i + 1] - shift * ones).item()
                moments[node] = Moments(part.tally.totals.total_weight, mean, length)
        return moments


def _means(earlier: Mapping[Node, Moments], later: Mapping[Node, Moments]) -> dict[Node, float]:
    return {node: each.joined(later[node]).mean.high for node, each in earlier.items()}


def redated(part: Part, variables: tuple[Variable, ...]) -> Part:
    """The part with its dates counted as these variables count theirs."""
    pairs = list(zip(part.variables, variables, strict=True))
    days = np.array([new.days_to(old) for old, new in pairs])
    by_node: dict[Node, float] = {
        Name(0, old.name): new.days_to(old) for old, new in pairs if old.holds_dates
    }
    tally = part.tally._replace(
        lowest=part.tally.lowest + days,
        highest=part.tally.highest + days,
        sample=part.tally.sample + np.append(days, 0)[:, None],
        moments={
            node: each.moved(by_node.get(node, 0)) for node, each in part.tally.moments.items()
        },
    )
    return part._replace(
        variables=tuple(old._replace(origin=new.origin) for old, new in pairs),
        origins={node: origin + by_node.get(node, 0) for node, origin in part.origins.items()},
        tally=tally,
    )


class _Running:
    """Consecutive chunks, summed in one span for as long as that serves."""

    def __init__(self, plan: Accumulation, variables: tuple[Variable, ...]) -> None:
        self._plan, self._skeleton = plan, plan.skeleton(variables)
        self._part: Part | None = None
        """Its rows are stale: those so far are in the run."""
        self._span: Span
        self._run: condensing.Run
        self._hull: Hull | None
        self._turn = 0
        self._groups = cell_groups(self._skeleton.design)
        model, nodes = plan.model, [atom.node for atom in self._skeleton.atoms]
        numeric = [
            Name(0, each.name) for each in variables[: len(model.predictors)] if not each.is_factor
        ]
        centred = [nodes[i] for i in atoms_to_center(self._skeleton.design, plan.center)]
        self._averaged = list(dict.fromkeys([*numeric, *model.offsets, *centred]))
        self._not_atoms = [node for node in self._averaged if node not in nodes]

    def part(self) -> Part:
        assert self._part is not None
        return self._part._replace(rows=condensing.condensed(self._run))

    def add(self, chunk: Chunk) -> None:
        plan, length = self._plan, chunk.rows.length
        frame = frame_of(
            plan.model, plan.learned, chunk.rows, plan.model.expressions(response=True)
        )
        count = math.ceil(length / condensing.LONGEST_PIECE)
        self._turn += chunk.number
        for i in range(count):
            rows = frame.rows.between(length * i // count, length * (i + 1) // count)
            self._turn += 1
            try:
                self._add(Frame(frame.scope, rows))
            except OutOfRangeError as error:
                column = self._span.columns[error.args[0]]
                raise out_of_range(self._skeleton.label(column)) from None

    def _add(self, frame: Frame) -> None:
        rows, before = frame.rows, self._part
        levels, extremes, run = self._skeleton.levels_in(frame.scope, rows), Extremes(rows), None
        if before is not None and levels != before.levels:
            levels = {name: joined_levels(own, levels[name]) for name, own in before.levels.items()}
        if before is not None and (levels, rows.variables) == (before.levels, before.variables):
            problem = extremes.watching(unmapped_problem(self._span.basis, rows))
            run, origins = condensing.extended(self._run, problem, self._turn), before.origins
        if run is None:
            run, origins = self._restarted(frame, levels)
        tally = self._tally(frame, extremes)
        tally = tally if before is None else before.tally.joined(tally)
        self._run, self._hull = run, self._hull_with(rows, run)
        self._part = Part(rows.variables, levels, origins, Pair(0.0), tally, self._hull)

    def _hull_with(self, rows: Rows, run: condensing.Run) -> Hull | None:
        @functools.cache
        def condensed() -> Floats:
            return condensing.condensed(run).high[:-1]  # type: ignore[no-any-return]

        if self._hull is None or not is_affordable(self._span.basis, run.observations):
            return None
        return self._hull.with_rows(self._span.basis, rows, condensed)

    def _restarted(self, frame: Frame, levels: Levels) -> tuple[condensing.Run, dict[Node, float]]:
        """A run in a new span, about the means so far, and those means."""
        plan, skeleton, rows = self._plan, self._skeleton, frame.rows
        before = self._part and self.part()
        own = {
            atom.node: Moments.of(frame.column(atom.node), rows.weights) for atom in skeleton.atoms
        }
        origins = _means(plan.weighted_moments(skeleton, before) if before else own, own)
        self._span = span = plan.span(skeleton, rows.variables, levels, origins)
        earlier, self._hull = (
            plan.in_span(skeleton, before, span)
            if before
            else (None, Hull.empty(len(span.columns) - 1))
        )
        observations = before.tally.totals.observations if before else 0
        problem = unmapped_problem(span.basis, rows)
        return condensing.start(earlier, observations, problem, self._turn), origins

    def _tally(self, frame: Frame, extremes: Extremes) -> Tally:
        rows = frame.rows
        averaged = self._not_atoms if rows.precision is None else self._averaged
        sample = Frame(frame.scope, rows, sample_of(rows))
        return Tally(
            Totals.of(rows),
            *extremes.ranges(),
            sample_with_weights(rows),
            {node: Moments.of(frame.column(node), rows.frequency) for node in averaged},
            {
                atom.node: float(sample.magnitude(atom.node).mean())
                for atom in self._skeleton.atoms
                if atom.stored_at is None
            },
            {group: count_cells(self._skeleton.design, frame, group) for group in self._groups},
        )

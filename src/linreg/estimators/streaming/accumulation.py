"""The pass that makes the fit: it condenses the rows, and notes what else a fit knows of them."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.design.basis import sample_of
from linreg.design.centering import atoms_to_center
from linreg.design.problem import unmapped_problem
from linreg.errors import DataError
from linreg.estimators.streaming.learning import frame_of
from linreg.estimators.streaming.level_means import RunningLevelMeans
from linreg.estimators.streaming.outer_rows import OuterRows
from linreg.estimators.streaming.part import Part, means_of
from linreg.estimators.streaming.pass_record import joined_levels
from linreg.estimators.streaming.reading import Chunk
from linreg.estimators.streaming.row_statistics import Moments, RowStatistics, sample_with_weights
from linreg.estimators.streaming.summed_columns import Levels, SummedColumns
from linreg.formula.model import Model
from linreg.formula.syntax import Name
from linreg.linalg import condensing
from linreg.linalg.blocks import even_slices
from linreg.linalg.condensing import Run
from linreg.linalg.extended import Pair
from linreg.model.solving import Totals
from linreg.prediction.cells import cell_groups, count_cells
from linreg.terms.expressions import Frame, Scope

# A sample with this many rows, and as many for each cross product, shows what the others are like.
_SAMPLED, _SAMPLED_EACH = 5000, 20


@dataclass(frozen=True)
class Accumulation:
    """How to condense the rows of one model. It travels to the workers."""

    model: Model
    learned: Scope
    center: Any
    absorb: str | bool
    """As for `SummedColumns`."""

    def summarise(self, chunks: Iterable[Chunk]) -> Part | None:
        """Condense consecutive chunks; None if there are none."""
        running = None
        with np.errstate(all="ignore"):
            for chunk in chunks:
                running = running or _Running(self, chunk.rows)
                running.add(chunk)
                del chunk
            return running.part() if running else None


class _Running:
    """Consecutive chunks, summed in one span for as long as that serves."""

    def __init__(self, plan: Accumulation, first: Rows) -> None:
        self._plan, self._summed = plan, SummedColumns(plan.model, plan.learned, first, plan.absorb)
        self._so_far: tuple[Part, Run] | None = None
        """The part's `rows` are stale: those so far are in the run."""
        self._turn = 0
        self._groups = cell_groups(self._summed.design)
        model, nodes = plan.model, [atom.node for atom in self._summed.atoms]
        predictors = first.variables[: len(model.predictors)]
        numeric = [Name(0, each.name) for each in predictors if not each.is_factor]
        centred = [nodes[i] for i in atoms_to_center(self._summed.design, plan.center)]
        self._averaged = list(dict.fromkeys([*numeric, *model.offsets, *centred]))
        self._not_atoms = [node for node in self._averaged if node not in nodes]

    def part(self) -> Part:
        assert self._so_far is not None
        part, run = self._so_far
        part.rows = condensing.condensed(run)
        return part

    def add(self, chunk: Chunk) -> None:
        model, length = self._plan.model, chunk.rows.length
        frame = frame_of(model, self._plan.learned, chunk.rows, model.expressions(response=True))
        self._turn += chunk.number
        for piece in even_slices(length, math.ceil(length / condensing.LONGEST_PIECE)):
            rows = frame.rows.between(piece.start, piece.stop)
            self._turn += 1
            self._add(Frame(frame.scope, rows))

    def _add(self, frame: Frame) -> None:
        rows, before = frame.rows, self._so_far and self._so_far[0]
        levels = self._summed.levels_in(frame.scope, rows)
        if before and levels != before.levels:
            levels = {name: joined_levels(own, levels[name]) for name, own in before.levels.items()}
        part, run = self._so_far or self._from_sample(frame, levels) or (None, None)
        is_inside = np.zeros(rows.length, dtype=bool)
        ends: list[Floats] = []

        def watch(some: slice, block: Floats, dither: float) -> None:
            values = rows.values[:, some]
            ends.extend((values.min(axis=1), values.max(axis=1)))
            if part and part.outer:
                is_inside[some] = part.outer.are_inside(block[:-1], dither)

        is_alike = part and (part.variables, part.levels) == (rows.variables, levels)
        if part and run and is_alike:
            problem = unmapped_problem(part.span.basis, rows)
            run = condensing.extended(run, problem, self._turn, watch)
        if not (part and run and is_alike):
            part, run = self._started(frame, levels)
            is_inside &= bool(before)  # a sample's ellipsoid goes with its run
        own = self._statistics(frame, np.transpose(ends) if ends else rows.values)
        part.statistics = before.statistics.joined(own) if before else own
        outside = _some(rows, np.flatnonzero(~is_inside)) if is_inside.any() else rows
        part.outer = part.outer and part.outer.with_rows(part.span.basis, outside, run)
        if (model := self._summed.design.model).absorbed:
            with part.naming_columns():
                means = RunningLevelMeans.of(model, part.span.basis, rows)
                part.level_means = part.level_means.joined(means) if part.level_means else means
        self._so_far = part, run

    def _from_sample(self, frame: Frame, levels: Levels) -> tuple[Part, Run] | None:
        """An empty run that suits these rows. Starting one reads its rows several times."""
        length, width = frame.rows.length, len(self._summed.design.columns)
        if (step := length // max(_SAMPLED, _SAMPLED_EACH * width**2)) > 2:
            sample = _some(frame.rows, np.arange(0, length, step | 1))  # patterns are seldom odd
            with contextlib.suppress(DataError):  # it is for all the rows to say what is wrong
                part, run = self._started(Frame(frame.scope, sample), levels)
                part.outer = part.outer and part.outer.with_rows(part.span.basis, sample, run, step)
                return part, run._replace(gram=Pair(0.0), observations=0)
        return None

    def _started(self, frame: Frame, levels: Levels) -> tuple[Part, Run]:
        """A new run of the rows so far and these, about their means."""
        summed, rows, earlier, count = self._summed, frame.rows, None, 0
        own = {x.node: Moments.of(frame.column(x.node), rows.weights) for x in summed.atoms}
        if self._so_far:
            part = self.part()
            part = part.moved(rows.variables, levels, means_of(part.weighted_moments(), own))
            earlier, count = part.rows, part.statistics.totals.observations
        else:
            statistics = self._statistics(frame, rows.values)
            part = Part(summed, rows.variables, levels, means_of(own), Pair(0.0), statistics, None)
            width = len(part.span.columns) - 1
            part.outer = OuterRows(np.empty((width, 0)), np.zeros((width, 1)))
        problem = unmapped_problem(part.span.basis, rows)
        with part.naming_columns():
            return part, condensing.start(earlier, count, problem, self._turn)

    def _statistics(self, frame: Frame, ends: Floats) -> RowStatistics:
        """``ends`` (v, k) include each variable's least and greatest value."""
        rows = frame.rows
        averaged = self._not_atoms if rows.precision is None else self._averaged
        sample = Frame(frame.scope, rows, sample_of(rows))
        return RowStatistics(
            Totals.of(rows),
            ends.min(axis=1),
            ends.max(axis=1),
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

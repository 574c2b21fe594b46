"""The candidates of a forward search, whose largest model may be too wide to fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.basis import place_origins
from linreg.design.design import NOTHING_BARRED, Design
from linreg.linalg.extended import Pair
from linreg.model.estimator import Estimator
from linreg.model.solving import LeastSquares, Totals, out_of_range
from linreg.model.state import Estimate, State
from linreg.model.unfactored import unfactored
from linreg.selection.candidates import Candidate
from linreg.selection.marginality import members
from linreg.selection.submodel import with_subset

# What is left of a column of length 1 is rounding below this, and so is a difference in RSS.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Unfitted(Estimator):
    """Reads a model and estimates nothing. Its submodels are fitted by least squares."""

    name = "stepwise"

    def fit(self, design: Design, rows: Rows) -> State:
        layout, totals = design.layout(NOTHING_BARRED), Totals.of(rows)
        has_constant = layout.has_ones or bool(layout.constant)
        with np.errstate(all="ignore"):
            basis = place_origins(design.sources, layout, rows, resistant=False)
            y = basis.block(rows, slice(0, rows.length))[-1]
            y -= has_constant * np.average(y, weights=rows.weights)
        total = float(np.hypot.reduce(y * rows.root_weights))
        response = Pair(np.eye(layout.width, 1, 1 - layout.width))
        solution = unfactored(basis, response, np.ones(layout.width), total)
        estimate = Estimate(LeastSquares(), solution.coefficients, math.nan, total, 0.0)
        count, weight, log_precision = totals
        return State(
            design, basis, solution, estimate, count, weight, has_constant, log_precision, rows
        )


class RowCandidates:
    """Like `Candidates`, but from the rows of an `Unfitted` state, and for a model that only grows.

    Every column is kept less its fit on the model (Gram-Schmidt), which ranks all terms at once.
    The best are then fitted, so that a step's rank and RSS are those that `ols` gives.
    """

    def __init__(self, state: State) -> None:
        self.state, design, rows = state, state.design, state.rows
        self.groups = [term.columns for term in design.terms]
        self.always = [0] if design.has_intercept else []
        with np.errstate(all="ignore"):
            left = state.basis.block(rows, slice(0, rows.length))
            if rows.weights is not None:
                left *= np.sqrt(rows.weights)
            largest = np.abs(left).max(axis=1)
        if not (is_finite := np.isfinite(largest)).all():
            raise out_of_range((*design.columns, design.response)[is_finite.argmin()].name)
        largest[largest == 0] = 1.0
        left /= largest[:, None]  # or the squares could overflow
        lengths = np.maximum(np.linalg.norm(left, axis=1), 1.0)
        left /= lengths[:, None]
        self.unit = float(largest[-1] * lengths[-1])
        self._left, self._fitted = left, 0
        self._take_out(self.always)

    def solve(self, terms: int) -> Candidate:
        """The rank and RSS of the model with this set of terms."""
        if not terms and not self.always:
            return Candidate(0, 0, float(self._left[-1] @ self._left[-1]))
        state = with_subset(self.state, terms)
        return Candidate(terms, state.rank, (state.residual_length / self.unit) ** 2)

    def with_each(self, model: Candidate, terms: Sequence[int]) -> list[Candidate]:
        """The model plus the term that fits best, among those that add each number of df.

        At one df all criteria agree. Of terms that tie, the first is taken.
        """
        for term in members(model.terms ^ self._fitted):
            self._take_out(self.groups[term])
        self._fitted = model.terms
        added, explained = self._gains([self.groups[term] for term in terms])
        found = []
        for df in np.unique(added[model.rank + added < self.state.observations]):
            waiting = np.flatnonzero(added == df)
            while len(waiting):
                gains = explained[waiting]
                best = int(np.argmax(gains >= gains.max() - _ROUNDING * model.rss))
                larger = self.solve(model.terms | 1 << terms[waiting[best]])
                is_same = larger.rank == model.rank  # then rounding must not decide
                found.append(model._replace(terms=larger.terms) if is_same else larger)
                if larger.rank >= model.rank + df:
                    break
                waiting = np.delete(waiting, best)  # the solver found some of it aliased
        return found

    def _take_out(self, columns: Sequence[int]) -> None:
        for column in columns:
            if (length := np.linalg.norm(self._left[column])) > _ROUNDING:
                direction = self._left[column] / length
                self._left -= np.outer(np.einsum("jn,n->j", self._left, direction), direction)

    def _gains(self, groups: list[Sequence[int]]) -> tuple[Floats, Floats]:
        """The df that each group of columns would add, and the RSS that it would explain."""
        sizes = np.array(list(map(len, groups)))
        added, explained = np.zeros((2, len(groups)))
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            stack = self._left[np.array([list(groups[i]) for i in alike], np.intp).T]
            for j, columns in enumerate(stack):  # the jth of every group
                lengths = np.sqrt(np.einsum("gn,gn->g", columns, columns))
                columns /= np.where(lengths > _ROUNDING, lengths, np.inf)[:, None]
                added[alike] += lengths > _ROUNDING
                explained[alike] += np.einsum("gn,n->g", columns, self._left[-1]) ** 2
                if len(later := stack[j + 1 :]):
                    later -= np.einsum("kgn,gn->kg", later, columns)[..., None] * columns
        return added, explained

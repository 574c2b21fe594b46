"""The passes before the fit, for what a formula learns from all the rows: means, bases, knots.

A pass answers every question whose inputs are known by then, so most formulas take one. A
question is `about` an expression. It can `summarise` a chunk's values, as something with a `joined`
method, and `settle` the whole summary: teach the scope the answer, or return the next question.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows, no_rows
from linreg.design.preparation import too_few_rows
from linreg.estimators.streaming.moments import Moments
from linreg.estimators.streaming.quadrature import Quadrature
from linreg.estimators.streaming.quantiles import Histogram
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.formula.calls import LEARNING, bind, builtin_name, whole_number
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Node, label, render, walk
from linreg.terms.expressions import Frame, Scope
from linreg.terms.polynomial import HIGHEST_DEGREE
from linreg.terms.splines import SplinePlan, learn_splines, plan_splines, quantile_places


@dataclass(frozen=True)
class _Mean:
    about: Node
    call: Call

    def summarise(self, values: Floats, frequency: Floats | None) -> Moments:
        return Moments.of(values, frequency)

    def settle(self, summary: Moments, scope: Scope) -> None:
        scope.moments[self.call] = summary.mean_and_sd


@dataclass(frozen=True)
class _Polynomials:
    about: Node
    degree: int

    def summarise(self, values: Floats, frequency: Floats | None) -> Quadrature:
        return Quadrature.of(self.degree, values, frequency)

    def settle(self, summary: Quadrature, scope: Scope) -> None:
        scope.polynomials[self.about, self.degree] = summary.polynomials(label(self.about))


@dataclass(frozen=True)
class _Distribution:
    bins: Histogram
    highest: float

    def joined(self, other: "_Distribution") -> "_Distribution":
        return _Distribution(self.bins.joined(other.bins), max(self.highest, other.highest))


@dataclass(frozen=True)
class _Knots:
    about: Node
    call: Call
    text: str
    scope: Scope
    known: _Distribution | None = None
    wanted: Histogram | None = None

    @functools.cached_property
    def plan(self) -> SplinePlan:
        return plan_splines(self.text, self.scope, self.call)

    def summarise(self, values: Floats, frequency: Floats | None) -> _Distribution:
        low, high = self.plan.boundary or (-np.inf, np.inf)
        used = (values >= low) & (values <= high)
        if self.wanted is not None:
            used &= self.wanted.within(values)
        bins = Histogram.of(values[used], None if frequency is None else frequency[used])
        return _Distribution(bins, float(values[used].max(initial=-np.inf)))

    def settle(self, summary: _Distribution, scope: Scope) -> "_Knots | None":
        bins, highest, plan = summary.bins, (self.known or summary).highest, self.plan
        if self.known is not None and self.wanted is not None:
            bins = self.known.bins.refined(self.wanted, bins)
        if bins.loose_bits and plan.knots is None and plan.knot_count:
            places = quantile_places(np.cumsum(bins.counts), plan.knot_count)[0]
            return replace(
                self, known=_Distribution(bins, highest), wanted=bins.take(np.unique(places))
            )
        x, counts = np.append(bins.least, highest), np.append(bins.counts, 0)
        scope.splines[self.call] = learn_splines(plan, x[np.isfinite(x)], counts[np.isfinite(x)])
        return None


_Question = _Mean | _Polynomials | _Knots


def learn_in_passes(passes: Passes, scope: Scope) -> None:
    """Teach the scope all that the model learns from rows, apart from levels."""
    model = passes.reader.model
    waiting = {call: list(_questions(model, scope, call)) for call in _calls(model)}
    waiting = {call: questions for call, questions in waiting.items() if questions}
    for call in waiting:
        passes.source.require_repeats(f"{render(call)[:80]} learns from all the rows, so it")
    while waiting:
        ready = [call for call in waiting if waiting.keys().isdisjoint(list(walk(call))[1:])]
        asked = [(call, question) for call in ready for question in waiting.pop(call)]
        questions = [question for _, question in asked]
        record, answers = passes.fold(functools.partial(_answers, model, scope, questions), _joined)
        if answers is None:
            raise too_few_rows(record.counts, 0, len(model.terms) + model.intercept)
        for (call, question), answer in zip(asked, answers, strict=True):
            if further := question.settle(answer, scope):
                waiting[call] = [further]


def _calls(model: Model) -> list[Call]:
    nodes = (node for root in model.expressions(response=True) for node in walk(root))
    return [node for node in dict.fromkeys(nodes) if isinstance(node, Call)]


def _questions(model: Model, scope: Scope, call: Call) -> Iterator[_Question]:
    function = builtin_name(call, scope.functions)
    if function in LEARNING:
        yield _Mean(call.arguments[0], call)
    elif function == "poly":
        values, options = bind(model.text, call, scope.functions)
        degree = whole_number(model.text, call, "degree", options["degree"], HIGHEST_DEGREE)
        yield from (_Polynomials(value, degree) for value in values if not options["raw"])
    elif function in ("bs", "ns"):
        question = _Knots(call.arguments[0], call, model.text, scope)
        plan = question.plan
        if plan.boundary is None or (plan.knots is None and plan.knot_count):
            yield question
        else:  # the formula says it all
            scope.splines[call] = learn_splines(
                plan, np.linspace(plan.boundary[0], plan.boundary[1], plan.width + 1), None
            )


def _answers(model: Model, scope: Scope, questions: list[_Question], chunk: Chunk) -> list[Any]:
    frame = frame_of(model, scope, chunk.rows, tuple(question.about for question in questions))
    return [each.summarise(frame.column(each.about), chunk.rows.frequency) for each in questions]


def frame_of(model: Model, learned: Scope, rows: Rows, roots: tuple[Node, ...]) -> Frame:
    """The rows, ready for these expressions. Each of the caller's functions must go row by row."""
    scope = learned.for_columns(model.requests, rows.variables)
    for root in roots:
        rows = scope.learn(root, rows)
    scope.prepare(no_rows(rows.variables), roots)
    return Frame(scope, rows)


def _joined(earlier: list[Any], later: list[Any]) -> list[Any]:
    return [a.joined(b) for a, b in zip(earlier, later, strict=True)]

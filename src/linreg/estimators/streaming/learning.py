"""The passes before the fit, for what a formula learns from all the rows: means, bases, knots.

A pass answers every question whose inputs are known by then, so most formulas take one. A
question is `about` an expression. It can `summarise` a chunk's values, as something with a `joined`
method, and `settle` the whole summary: teach the scope the answer, or return the next question.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.data.rows import Rows, no_rows
from linreg.estimators.streaming.reading import Chunk, Passes
from linreg.estimators.streaming.row_statistics import Moments
from linreg.formula.calls import LEARNING, bind, builtin_name, whole_number
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Node, label, render, walk
from linreg.stats.quantiles import quantiles
from linreg.terms.expressions import Frame, Scope
from linreg.terms.polynomial import HIGHEST_DEGREE, OrthogonalPolynomials, distinct_values
from linreg.terms.splines import SplinePlan, learn_splines, plan_splines

# So few values are kept as they are. They may be all that there are, and must then be counted.
_MOST_PER_DEGREE = 8
_MOST_BINS = 2**16
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True)
class _Mean:
    about: Node
    call: Call

    def summarise(self, values: Floats, frequency: Floats | None) -> Moments:
        return Moments.of(values, frequency)

    def settle(self, summary: Moments, scope: Scope) -> None:
        scope.moments[self.call] = summary.mean_and_sd


class Quadrature(NamedTuple):
    """Nodes and weights that stand for a column in polynomials up to ``degree``.

    They are its Gauss quadrature (Golub and Welsch, 1969): with d + 1 nodes, every moment up to the
    power 2d + 1 is the column's. So the nodes of two chunks merge into such nodes.
    """

    degree: int
    origin: float
    values: Floats
    """Less the origin, which may be so large that the nodes would round."""
    weights: Floats

    @classmethod
    def of(
        cls, degree: int, values: Floats, weights: Floats | None, origin: float = 0
    ) -> "Quadrature":
        most = _MOST_PER_DEGREE * (degree + 1)
        if distinct_values(values, most + 1) <= most:
            distinct, places = np.unique(values, return_inverse=True)
            return cls(degree, origin, distinct, np.bincount(places, weights).astype(np.float64))
        family = OrthogonalPolynomials.recurrence(values, degree + 1, weights)
        nodes = linalg.eigvalsh_tridiagonal(family.centres, family.lengths[1:-1])
        at_nodes = replace(family.up_to(degree), mean=0.0, sd=1.0).evaluate(
            np.asarray(nodes, np.float64)
        )
        shares = 1 / (family.constant**2 + np.square(at_nodes).sum(axis=0))
        centre = origin + family.mean
        rest = math.fsum([origin, family.mean, -centre])
        return cls(degree, centre, nodes * family.sd + rest, shares)

    def joined(self, other: "Quadrature") -> "Quadrature":
        origin = self.origin or other.origin
        values = np.concatenate([each.values + (each.origin - origin) for each in (self, other)])
        return Quadrature.of(self.degree, values, np.append(self.weights, other.weights), origin)


@dataclass(frozen=True)
class _Polynomials:
    about: Node
    degree: int

    def summarise(self, values: Floats, frequency: Floats | None) -> Quadrature:
        return Quadrature.of(self.degree, values, frequency)

    def settle(self, summary: Quadrature, scope: Scope) -> None:
        degree, origin, values, weights = summary
        family = OrthogonalPolynomials.learn(label(self.about), values, degree, weights)
        mean = origin + family.mean
        rest = math.fsum([origin, family.mean, -mean]) / family.sd
        centres = tuple(each + rest for each in family.centres)
        scope.polynomials[self.about, degree] = replace(family, mean=mean, centres=centres)


class Histogram(NamedTuple):
    """Counts of the values that agree but for their last ``loose_bits``, in order.

    It gives exact quantiles in bounded memory: count by the leading bits, then look closer.
    """

    least: Floats
    """The least value in each bin."""
    counts: Floats
    loose_bits: int
    highest: float

    @classmethod
    def of(cls, values: Floats, counts: Floats | None, loose_bits: int = 0) -> "Histogram":
        if not len(values):
            return cls(values, values, loose_bits, -np.inf)
        if counts is None:
            values, counts = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values, kind="stable")
            values, counts = values[order], counts[order]
        keys = _keys(values)
        changes = keys[1:] ^ keys[:-1]
        if len(changes) > _MOST_BINS:
            largest_merged = int(np.partition(changes, -_MOST_BINS)[-_MOST_BINS])
            loose_bits = max(loose_bits, largest_merged.bit_length())
        starts = np.append(0, 1 + np.flatnonzero(changes >> np.uint64(loose_bits)))
        return cls(values[starts], np.add.reduceat(counts, starts), loose_bits, float(values[-1]))

    def joined(self, other: "Histogram") -> "Histogram":
        least, counts = np.append(self.least, other.least), np.append(self.counts, other.counts)
        both = Histogram.of(least, counts, max(self.loose_bits, other.loose_bits))
        return both._replace(highest=max(self.highest, other.highest))

    def take(self, places: Integers) -> "Histogram":
        return self._replace(least=self.least[places], counts=self.counts[places])

    def within(self, values: Floats) -> Mask:
        """Which of the values lie in one of the bins."""
        bits = np.uint64(self.loose_bits)
        own, theirs = _keys(self.least) >> bits, _keys(values) >> bits
        return np.asarray(own[np.searchsorted(own[:-1], theirs)] == theirs)

    def refined(self, coarse: "Histogram", fine: "Histogram") -> "Histogram":
        """With the ``coarse`` bins split into ``fine`` ones, to which alone `loose_bits` holds."""
        others = ~coarse.within(self.least)
        least = np.append(self.least[others], fine.least)
        counts = np.append(self.counts[others], fine.counts)
        order = np.argsort(least)
        return Histogram(least[order], counts[order], fine.loose_bits, self.highest)


def _keys(values: Floats) -> AnyArray:
    """Whole numbers in the order of the values. Adding zero clears the sign of -0.0."""
    bits = (values + 0.0).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


@dataclass(frozen=True)
class _Knots:
    about: Node
    call: Call
    text: str
    scope: Scope
    known: Histogram | None = None
    wanted: Histogram | None = None

    @functools.cached_property
    def plan(self) -> SplinePlan:
        return plan_splines(self.text, self.scope, self.call)

    def summarise(self, values: Floats, frequency: Floats | None) -> Histogram:
        low, high = self.plan.boundary or (-np.inf, np.inf)
        used = (values >= low) & (values <= high)
        if self.wanted is not None:
            used &= self.wanted.within(values)
        return Histogram.of(values[used], None if frequency is None else frequency[used])

    def settle(self, bins: Histogram, scope: Scope) -> "_Knots | None":
        plan = self.plan
        if self.known is not None and self.wanted is not None:
            bins = self.known.refined(self.wanted, bins)
        if bins.loose_bits and plan.knots is None and plan.knot_count:
            # A quantile of the bins' positions lies between those of the bins that its knot needs.
            positions, steps = np.arange(float(len(bins.counts))), np.arange(1, plan.knot_count + 1)
            between = quantiles(positions, bins.counts, steps, plan.knot_count + 1)
            wanted = np.union1d(np.floor(between), np.ceil(between)).astype(np.intp)
            return replace(self, known=bins, wanted=bins.take(wanted))
        x, counts = np.append(bins.least, bins.highest), np.append(bins.counts, 0)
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
        _, answers = passes.fold(functools.partial(_answers, model, scope, questions), _joined)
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

"""From a model without breaks to the same model with its best ones."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.design.knots import knot_of
from linreg.design.points import names_in
from linreg.design.preparation import learn_like, too_few_rows
from linreg.errors import DataError
from linreg.estimators.segmented.breaks import Break, Breaks, with_breaks
from linreg.estimators.segmented.direct import mirror
from linreg.estimators.segmented.profile import LARGEST_DEVIANCE, profile_of, rounded
from linreg.estimators.segmented.sample import Kind, SortedFit, sorted_fit
from linreg.estimators.segmented.search import find_breaks, jump_profile
from linreg.estimators.segmented.spacing import Spacing
from linreg.formula.syntax import Call, Chain, Node, Number, label, render
from linreg.linalg.extended import Pair, add
from linreg.linalg.factor import PERFECT_BELOW, rounding_limit
from linreg.model.degeneracy import require_in_range
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Estimator
from linreg.model.goodness import bic
from linreg.model.level_coordinates import weighted_points
from linreg.model.solving import least_squares
from linreg.model.state import State, residuals

# Left free, the choice would put two breaks round each outlier.
_LEAST_SHARE_WHEN_CHOOSING, _FEWEST_WHEN_CHOOSING = 0.05, 4


class BreakSearch:
    """The breaks along one variable that best improve a fit."""

    def __init__(
        self, estimator: Estimator, base: State, on: Node, jump: bool, min_size: int | None
    ) -> None:
        self.estimator = estimator
        self.base, self.on, self.jump, self.min_size = require_in_range(base), on, jump, min_size
        self.x = base.design.frame(base.rows).column(on)
        parts = [part for term in base.design.terms for part in term.parts]
        has_slope = any(names_in(part) & names_in(on) for part in parts)
        self.kind: Kind = "hinge" if not jump else "both" if has_slope else "jump"
        line = [] if self.kind == "jump" else [on]
        self.is_plain = base.design.model.intercept and parts == line

    @functools.cached_property
    def _sorted(self) -> SortedFit:
        base, rows = self.base, self.base.rows
        scaled, basis = residuals(base) / (base.residual_length or math.inf), weighted_points(base)
        if rows.weights is not None:
            scaled *= np.sqrt(rows.weights)
        if rows.frequency is not None:
            for columns in (basis.rest, basis.own) if basis.levels else (basis.rest,):
                columns *= np.sqrt(rows.frequency)
        given = self.x, scaled, basis, rows.weights, rows.frequency
        return mirror(sorted_fit(self.kind, self.is_plain, *given))

    def fit(self, count: int, default_size: int = 1) -> State:
        if not count:
            return self._with(self.base, ())
        min_size = self.min_size or default_size
        try:
            places = find_breaks(self._sorted, count, min_size)
        except DataError as error:
            raise DataError(f"{error} Here x is {label(self.on)}.") from None
        state = self._jumps(places, min_size) if self.jump else self._bends(places)
        if state.df_resid < 0:
            raise too_few_rows(state.counts, state.observations, state.parameters)
        return state

    @property
    def size_when_choosing(self) -> int:
        share = math.ceil(_LEAST_SHARE_WHEN_CHOOSING * self.base.observations)
        return self.min_size or max(share, _FEWEST_WHEN_CHOOSING)

    def choose(self, limit: int) -> State:
        """The number of breaks with the least BIC, in which each break is a parameter too."""
        per_break, min_size = 3 if self.kind == "both" else 2, self.size_when_choosing
        # With hardly any residual df left, the likelihood grows without bound.
        most = min(limit, self.base.df_resid // (2 * per_break))
        most = Spacing(self._sorted, min_size).capacity(most)
        fits = [self.fit(0)]
        while len(fits) <= most and fits[-1].residual_length:
            fits.append(self.fit(len(fits), min_size))
        best = min(fits, key=bic) if fits[-1].residual_length else fits[-1]
        scores = ", ".join(f"{count}: {bic(each):.2f}" for count, each in enumerate(fits))
        note = f"The number of breaks was chosen by BIC ({scores}); the errors ignore that choice."
        return replace(best, note=note)

    def _with(self, state: State, found: Sequence[Break]) -> State:
        return with_breaks(state, self.estimator, Breaks(self.on, tuple(found), self.base.design))

    def _design(self, places: Floats) -> tuple[Design, Rows, list[dict[int, int]]]:
        """The design with these knots, and for each the position of its column of each degree."""
        base = self.base.design
        functions = ("hinge", "jump") if self.kind == "both" else (self.kind,)
        numbers = _numbers(places, float(np.ptp(self.x)))
        added = tuple((Call(0, name, (self.on, at)),) for at in numbers for name in functions)
        terms = tuple(sorted((*base.model.terms, *added), key=len))
        text = " + ".join([base.model.text, *(render(part) for (part,) in added)])
        model = replace(base.model, text=text, terms=terms)
        design, rows = learn_like(base, model, self.base.rows)
        columns: dict[float, dict[int, int]] = {}
        for term in design.terms:
            if term.parts in added and (knot := knot_of(design, term.parts[0])):
                columns.setdefault(knot.at, {})[knot.degree] = term.columns.start
        return design, rows, [columns[at] for at in places.tolist()]

    def _jumps(self, places: Floats, min_size: int) -> State:
        design, rows, columns = self._design(places)
        found = [
            Break(at, own.get(1), own[0], None)
            for at, own in zip(places.tolist(), columns, strict=True)
        ]
        state = self._with(least_squares(design, rows), found)
        share = (state.residual_length / (self.base.residual_length or 1.0)) ** 2
        # The profile comes from running sums, which cannot tell differences as small as this.
        variance, x = max(share / max(state.df_resid, 1), 1e-12), self.x
        within = LARGEST_DEVIANCE * variance
        for i, each in enumerate(found):
            left, right, rss = jump_profile(self._sorted, places, i, min_size, within)
            profile = profile_of(left, right, (rss - rss.min()) / variance)
            found[i] = each._replace(profile=rounded(profile, each.at, x.min(), x.max()))
        return self._with(state, found)

    def _bends(self, places: Floats) -> State:
        """Fit with the hidden columns, whose coefficients give the breaks their last digits."""
        x = self.x
        wide, found, moves = self._with_hidden(places)
        rounding = 4 * np.spacing(np.abs(places) + np.ptp(x))
        is_interior = all(
            not ((x >= min(at, moved)) & (x <= max(at, moved))).any()
            for at, moved in zip(places, places + moves, strict=True)
            if abs(moved - at) > 1e-9 * _nearby_spread(x, at)
        )
        # With a break that nothing pins down, a step off a value would only seem to pin it.
        is_held = wide.design.hidden_count < len(places) and any(at in x for at in places)
        if (
            is_interior
            and not is_held
            and (np.abs(moves) > rounding).any()
            and _hidden_columns_matter(wide)
        ):
            wide, found, moves = self._with_hidden(places + moves)
        is_perfect = wide.solution.factor.perfect and bool((np.abs(moves) <= rounding).all())
        return without_hidden(self._with(wide, found), is_perfect)

    def _with_hidden(self, places: Floats) -> tuple[State, tuple[Break, ...], Floats]:
        """The fit, its breaks, and the Gauss-Newton step for each."""
        design, rows, columns = self._design(places)
        steps = [Chain(0, (">",), (self.on, Number(0, at, repr(at)))) for at in places.tolist()]
        free = list(range(len(places)))
        while True:
            wide = least_squares(design.with_hidden([steps[i] for i in free]), rows)
            hidden = {i: column for column, i in enumerate(free, design.coefficient_count)}
            free = [i for i in free if hidden[i] not in wide.solution.factor.aliased]
            if len(free) == len(hidden):
                break
        found = tuple(
            Break(at, columns[i][1], None, hidden.get(i)) for i, at in enumerate(places.tolist())
        )
        coefficients, moves = wide.solution.coefficients, np.zeros(len(places))
        for i, column in hidden.items():
            change = coefficients[found[i].hinge]
            moves[i] = -coefficients[column] / change if change else 0.0
        return wide, found, moves


def _hidden_effects(wide: State) -> Floats:
    """What the hidden columns explain, from their own coefficients, where it does not cancel."""
    factor, own = wide.solution.factor, slice(wide.design.coefficient_count, -1)
    return -factor.triangle[own, own] @ factor.inverse.high[own, -1]  # type: ignore[no-any-return]


def _hidden_columns_matter(wide: State) -> bool:
    """Whether the hidden columns would move the fit by a noticeable part of a standard error."""
    sigma = wide.residual_length / math.sqrt(wide.observations)
    return math.hypot(*_hidden_effects(wide)) > 1e-8 * sigma


def without_hidden(wide: State, is_perfect: bool) -> State:
    """The fit with the hidden coefficients at zero, as they are unless a break is on a row."""
    factor, own = wide.solution.factor, slice(wide.design.coefficient_count, -1)
    effects = _hidden_effects(wide)
    change = Pair(factor.inverse.high[:, own] @ effects)
    combination = add(factor.inverse.take(np.s_[:, -1]), change)
    combination.high[own] = combination.low[own] = 0
    lost = math.hypot(*effects)
    if factor.perfect and not is_perfect:
        # Where the line does not bend, the break's step is rounding over rounding, and no guide.
        cancelled = np.abs(factor.inverse.high[:, -1])
        is_perfect = bool(lost <= rounding_limit(factor, PERFECT_BELOW, cancelled, -1))
    share = min(lost / wide.explained, 1.0) if wide.explained else 0.0
    return with_estimate(
        wide,
        wide.estimator,
        combination,
        residual_length=0.0 if is_perfect else math.hypot(factor.residual, lost),
        explained=wide.explained * math.sqrt((1 - share) * (1 + share)),
    )


def _nearby_spread(x: Floats, at: float) -> float:
    """The lower quartile of the distances from a break, which no far value of x inflates."""
    distances = np.abs(x[:: len(x) // 1000 | 1] - at)
    return float(np.quantile(distances, 0.25))


def _numbers(places: Floats, width: float) -> list[Number]:
    """The knots, written with the fewest digits that place them well and tell them apart."""
    for digits in range(6, 18):
        texts = [f"{at:.{digits}g}" for at in places]
        error = np.abs(np.array(texts, dtype=float) - places).max()
        if error <= 1e-5 * width and len(set(texts)) == len(texts):
            break
    return [Number(0, at, text) for at, text in zip(places.tolist(), texts, strict=True)]

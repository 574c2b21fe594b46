"""From a design and its rows to a solved state."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Counts, Rows
from linreg.design.basis import Basis, place_origins
from linreg.design.columns import Term
from linreg.design.condensed import Condensed
from linreg.design.conversion import Span
from linreg.design.counting import rows_needed
from linreg.design.design import NOTHING_BARRED, Design
from linreg.design.large_factors import absorbable, fixed_factors, large_factors, within_design
from linreg.design.layout import Layout
from linreg.design.narrow_floats import blurred_columns
from linreg.design.preparation import learn_like, too_few_rows
from linreg.design.problem import problem_of
from linreg.design.swamping import dependent_columns, doubtful_columns, far_rows, swamped
from linreg.errors import DataError, LinregError, ModelError, check_option
from linreg.linalg.extended import FULL_SLICES, rounded_product
from linreg.linalg.factor import ALIASED_BELOW, PERFECT_BELOW, Factor
from linreg.linalg.problem import Problem
from linreg.linalg.reference_fits import Ones, centred_length, spans_constant
from linreg.linalg.solver import (
    LARGEST_VALUE,
    SMALLEST_VALUE,
    SOLVERS,
    OutOfRangeError,
    Solution,
    solve,
)
from linreg.model.absorbed import absorb
from linreg.model.effects import AbsorbedDetails, level_effects, r2_within, within_explained
from linreg.model.estimate import root_mean_square
from linreg.model.estimator import Capability, Estimator
from linreg.model.state import Estimate, RowFacts, State
from linreg.model.transform import Transform
from linreg.model.written import SavedErrors, Written

_SetUp = Callable[[Layout], tuple[Basis, Problem]]
Transformer = Callable[[Basis, Rows], Transform]
"""Learns a `Transform` for a basis's columns on some rows."""


@dataclass(frozen=True)
class LeastSquares(Estimator):
    """The estimator that has every capability, and from which the others start."""

    name = "ols"
    title = "Least squares"
    capabilities = frozenset(Capability)
    takes_absorbed = drops_instruments = True
    solver: str = "auto"

    def __post_init__(self) -> None:
        check_option("solver", self.solver, SOLVERS)

    def fit(self, design: Design, rows: Rows) -> State:
        if not (factors := large_factors(design, rows.length)):
            return least_squares(design, rows, self.solver)
        within = least_squares(within_design(design, factors), rows, self.solver)
        return as_written(design, factors, within, self.solver)

    def heading(self, state: State) -> str:
        return "Weighted least squares" if state.counts.has_precision else self.title

    def write(self, state: State) -> None:
        """The common sections hold it all."""

    @classmethod
    def read(cls, field: object, state: State) -> State:
        return _as_within(state) if state.absorbed else state


@dataclass(frozen=True)
class WithinEstimator(LeastSquares):
    """Least squares with absorbed effects."""

    capabilities = frozenset(Capability) - {Capability.SUBMODELS}

    def why_not(self, what: str, capability: Capability) -> str:
        if capability is Capability.DELETION:
            return (
                f"{what} needs leverages, which are out of reach with so many levels in several "
                "absorbed factors."
            )
        return f"{what} does not take absorbed effects. Write them as factors: + C(firm)."

    def details(self, state: State) -> AbsorbedDetails:
        return AbsorbedDetails(level_effects(state), r2_within(state))

    def facts(self, state: State) -> list[tuple[str, str]]:
        return [("Within R-squared", f"{r2_within(state):.4f}")]


@dataclass(frozen=True)
class _WithinWithoutLeverage(WithinEstimator):
    capabilities = WithinEstimator.capabilities - {Capability.DELETION}


def _as_within(state: State) -> State:
    assert state.absorbed is not None
    estimator = WithinEstimator() if state.absorbed.has_variances else _WithinWithoutLeverage()
    return replace(state, estimate=state.estimate._replace(estimator=estimator))


_LEAST_SQUARES = LeastSquares()


def as_written(
    design: Design,
    factors: list[Term],
    within: State,
    solver: str = "auto",
    saved: SavedErrors | None = None,
) -> State:
    """The design's state, given its fit ``within`` its `large_factors`."""
    solve = functools.partial(_written_out, solver)
    written = Written(design, factors, within, _LEAST_SQUARES, solve, saved=saved)
    return written.state() if written.is_faithful else solve(written)


def absorbing(state: State) -> State:
    """A least-squares fit with its `fixed_factors` absorbed, whichever way it was solved."""
    design = state.design
    if state.written or not (factors := absorbable(design, fixed_factors(design))):
        return state.solved
    return least_squares(within_design(design, factors), state.rows)


def _written_out(solver: str, written: Written) -> State:
    within = written.within
    if within.row_facts is None:
        return least_squares(written.design, within.rows, solver)
    if written.saved:
        raise within.lacks_rows("With so many levels, the covariance of their effects")
    totals = Totals(within.observations, within.total_weight, within.log_precision)
    return least_squares_condensed(written.design, written.condensed(), totals, within.row_facts)


def estimate_of(solution: Solution, observations: int, explained: float) -> Estimate:
    """The least-squares estimate, given the root of the ``explained`` sum of squares."""
    factor = solution.factor
    length = 0.0 if factor.perfect else factor.residual
    df = observations - len(solution.coefficients) + len(factor.aliased)
    scale = root_mean_square(length, df)
    return Estimate(_LEAST_SQUARES, solution.coefficients, scale, length, explained)


class Totals(NamedTuple):
    """The sums over the rows that a state has besides its factor."""

    observations: int
    total_weight: float
    log_precision: float

    @classmethod
    def of(cls, rows: Rows) -> "Totals":
        count, log_precision = rows.observations, 0.0
        if rows.precision is not None:
            logs = np.log(rows.precision)
            log_precision = count * float(np.average(logs, weights=rows.frequency))
        return cls(count, rows.total_weight, log_precision)


def least_squares(
    design: Design,
    rows: Rows,
    solver: str = "auto",
    *,
    resistant: bool = False,
    transformer: Transformer | None = None,
) -> State:
    """Solve, without a warning for what is found. ``resistant`` origins ignore outliers."""
    state = _on_rows(design, rows, solver, resistant, transformer)
    factor = state.solution.factor
    if factor.aliased or factor.perfect:
        _refuse_if_swamped(design, rows, factor, transformer)
    return state


def _refuse_if_swamped(
    design: Design, rows: Rows, factor: Factor, transformer: Transformer | None
) -> None:
    """A dependency among all the rows must hold without the far ones, or it is their doing."""
    doubtful = doubtful_columns(design, factor)
    if not doubtful or not (far := far_rows(design, rows, doubtful)):
        return
    try:
        own, near = learn_like(design, design.model, rows.take(np.flatnonzero(~far.is_far)))
        checked = _on_rows(own, near, "auto", False, transformer).solution.factor
    except LinregError:  # too little is left to tell
        return
    before, after = dependent_columns(design, factor), dependent_columns(own, checked)
    # They are counted, since a dependency may only pass to another column. A level's column may
    # have gone with the far rows, and does not count.
    names = {column.name for column in before}
    if sum(bool(column.powers) or column.name in names for column in after) < len(before):
        raise swamped(far.farthest)


def _on_rows(
    design: Design, rows: Rows, solver: str, resistant: bool, transformer: Transformer | None
) -> State:
    totals = Totals.of(rows)
    if totals.observations < len(design.columns):
        ranges = rows.values.min(axis=1, initial=np.inf), rows.values.max(axis=1, initial=-np.inf)
        _require_enough(design, rows, ranges, rows.counts, totals.observations)

    if design.model.absorbed and transformer is None:
        transformer = functools.partial(absorb, design.model)
    transforms: dict[int, Transform] = {}  # the solver may try several bases

    def set_up(layout: Layout) -> tuple[Basis, Problem]:
        basis = place_origins(design.sources, layout, rows, resistant)
        if transformer is None:
            return basis, problem_of(basis, rows)
        transforms[id(basis)] = transform = transformer(basis, rows)
        return basis, transform.problem(problem_of(basis, rows), basis, rows)

    state = _state_of(design, set_up, None, solver, totals, rows, rows.values)
    return with_transform(state, transforms[id(state.basis)]) if transforms else state


def with_transform(state: State, transform: Transform) -> State:
    """A state that was solved on changed columns, with the df and the sums that follow."""
    state, explained = replace(state, transform=transform), state.explained
    if absorbed := transform.absorbed:
        mean = abs(absorbed.means[-1]) * math.sqrt(state.total_weight)
        total = _other_side(absorbed.raw_norms[-1], mean)
        is_flat = total <= 4 * PERFECT_BELOW * state.solution.factor.magnitudes[-1]
        explained = 0.0 if is_flat else _other_side(total, state.residual_length)
        explained = max(explained, within_explained(state))
    scale = root_mean_square(state.residual_length, state.df_resid)
    state.estimate = state.estimate._replace(scale=scale, explained=explained)
    return _as_within(state) if absorbed else state


def _other_side(hypotenuse: float, side: float) -> float:
    share = min(side / hypotenuse, 1.0) if hypotenuse else 1.0
    return float(hypotenuse) * math.sqrt((1 - share) * (1 + share))


def least_squares_condensed(
    design: Design,
    condensed: Condensed,
    totals: Totals,
    row_facts: RowFacts,
    solver: str = "auto",
    sample: Floats | None = None,
) -> State:
    """Least squares from condensed rows; `NotSpannedError` if they do not tell enough.

    ``sample`` is for `blurred_columns`. A factor's rows need none: its magnitudes allow for them.
    """
    if totals.observations < len(design.columns):
        _require_enough(design, condensed, row_facts.ranges, row_facts.counts, totals.observations)
    set_up = functools.partial(condensed.problem_for, design, totals.observations)
    state = _state_of(design, set_up, condensed.ones, solver, totals, None, sample)
    constant = None
    if state.spans_constant and not state.basis.layout.has_ones and (ones := condensed.ones()):
        rows = condensed.in_terms_of(Span((*design.columns, design.response), state.basis))[0]
        factor = state.solution.factor
        whitening = factor.inverse.take((slice(None), state.is_kept)).transposed()
        whitened = rounded_product(whitening, rows, FULL_SLICES, factor.norms)
        constant = whitened @ ones.high / math.sqrt(totals.total_weight)
    return replace(state, row_facts=row_facts._replace(constant=constant))


def _require_enough(
    design: Design,
    rows: Rows | Condensed,
    ranges: tuple[Floats, Floats],
    counts: Counts,
    observations: int,
) -> None:
    width = len(design.columns)
    needed = rows_needed(design, rows, ranges) if observations else width
    if observations < needed:
        raise too_few_rows(counts, observations, width, width - needed)


def _state_of(
    design: Design,
    set_up: _SetUp,
    ones: Ones,
    solver: str,
    totals: Totals,
    rows: Rows | None,
    values: Floats | None,
) -> State:
    with np.errstate(all="ignore"):
        try:
            basis, problem, solution = _solved(design, set_up, solver, values, NOTHING_BARRED)
            has_constant, explained = True, math.nan  # `with_transform` knows it
            if not design.model.absorbed:
                has_constant, explained = _explained(basis.layout, problem, ones, solution.factor)
        except OutOfRangeError as error:
            raise out_of_range((*design.columns, design.response)[error.args[0]].name) from None
    count, weight, log_precision = totals
    estimate = estimate_of(solution, count, explained)
    return State(
        design, basis, solution, estimate, count, weight, has_constant, log_precision, rows
    )


def out_of_range(name: str) -> DataError:
    """The error for a column, or its coefficient, that is too large or small for float64."""
    return DataError(
        f"The values of {name}, or its coefficient, lie outside the range from "
        f"{SMALLEST_VALUE} to {LARGEST_VALUE}. Change its units."
    )


def _solved(
    design: Design, set_up: _SetUp, solver: str, values: Floats | None, barred: frozenset[int]
) -> tuple[Basis, Problem, Solution]:
    basis, problem = set_up(design.layout(barred))
    solution = solve(problem, solver)
    while values is not None and (blurred := blurred_columns(design, solution.factor, values)):
        # They get a magnitude of which the solver takes twice their rounding for zero.
        offsets = problem.offsets.copy()
        offsets[list(blurred)] += np.array(list(blurred.values())) * 2 / ALIASED_BELOW
        problem = problem._replace(offsets=offsets)
        solution = solve(problem, solver)
    factor = solution.factor
    if factor.aliased and _maps_onto(basis, factor.aliased):
        return _solved(design, set_up, solver, values, barred.union(factor.aliased))
    if factor.aliased and _may_be_aliased_by_moving(basis, factor):
        with contextlib.suppress(ModelError):
            unmoved = _solved(design, set_up, solver, values, frozenset(range(len(design.columns))))
            if len(unmoved[2].factor.aliased) < len(factor.aliased):
                return unmoved
    return basis, problem, solution


def _explained(layout: Layout, problem: Problem, ones: Ones, factor: Factor) -> tuple[bool, float]:
    """Whether the design spans a constant, and the root of the explained sum of squares."""
    has_constant = layout.has_ones or bool(layout.constant) or spans_constant(problem, ones)
    if has_constant and not layout.has_ones:
        explained = _other_side(centred_length(problem, ones), factor.residual)
    else:
        explained = math.hypot(*factor.triangle[int(has_constant) : -1, -1].tolist())
    is_flat = factor.perfect and explained <= 2 * PERFECT_BELOW * factor.magnitudes[-1]
    return has_constant, 0.0 if is_flat else explained


def _may_be_aliased_by_moving(basis: Basis, factor: Factor) -> bool:
    """Powers about an origin far from a group's own values look alike within that group."""
    return any(
        built.moved
        and built.position in factor.aliased
        and factor.norms[built.position]
        and sum(power for _, power in built.column.powers) > 1
        for built in basis.layout.built
    )


def _maps_onto(basis: Basis, aliased: tuple[int, ...]) -> bool:
    """Whether mapping back would hand part of a coefficient to a column that has none."""
    layout = basis.layout
    targets = {
        lower.column
        for built in layout.built
        if built.position not in aliased
        for lower in built.lower
    }
    return not targets.union(layout.constant).isdisjoint(aliased)

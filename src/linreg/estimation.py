"""From a design and its rows to a solved state."""

import contextlib
import math

import numpy as np

from linreg.data.rows import Rows
from linreg.design.basis import Basis, place_origins
from linreg.design.design import NOTHING_BARRED, Design
from linreg.design.posing import problem_of
from linreg.design.preparation import too_few_rows
from linreg.errors import DataError, ModelError
from linreg.linalg.factor import PERFECT_BELOW, Factor
from linreg.linalg.reference_fits import centred_length, spans_constant
from linreg.linalg.solver import LARGEST_VALUE, SMALLEST_VALUE, OutOfRangeError, solve
from linreg.state import State


def estimate(design: Design, rows: Rows, solver: str = "auto", *, resistant: bool = False) -> State:
    """Solve, without a warning for what is found. ``resistant`` origins ignore outliers."""
    if rows.observations < len(design.columns):
        raise too_few_rows(rows.counts, rows.observations, len(design.columns))
    with np.errstate(all="ignore"):
        try:
            return _estimate(design, rows, solver, NOTHING_BARRED, resistant)
        except OutOfRangeError as error:
            name = (*design.columns, design.response)[error.args[0]].name
            raise DataError(
                f"The values of {name}, or its coefficient, lie outside the range from "
                f"{SMALLEST_VALUE} to {LARGEST_VALUE}. Change its units."
            ) from None


def _estimate(
    design: Design, rows: Rows, solver: str, barred: frozenset[int], resistant: bool
) -> State:
    basis = place_origins(design.sources, design.layout(barred), rows, resistant)
    problem = problem_of(basis, rows)
    solution = solve(problem, solver)
    factor = solution.factor
    if factor.aliased and _maps_onto(basis, factor.aliased):
        return _estimate(design, rows, solver, barred.union(factor.aliased), resistant)
    if factor.aliased and _may_be_aliased_by_moving(basis, factor):
        with contextlib.suppress(ModelError):
            unmoved = _estimate(
                design, rows, solver, frozenset(range(len(design.columns))), resistant
            )
            if len(unmoved.solution.factor.aliased) < len(factor.aliased):
                return unmoved

    effects = factor.triangle[:-1, -1].tolist()
    has_constant = basis.layout.has_ones or bool(basis.layout.constant) or spans_constant(problem)
    if has_constant and not basis.layout.has_ones:
        total = centred_length(problem)
        share = min(factor.residual / total, 1.0) if total else 1.0
        explained = total * math.sqrt((1 - share) * (1 + share))
    else:
        explained = math.hypot(*effects[has_constant:])
    if factor.perfect and explained <= 2 * PERFECT_BELOW * factor.magnitudes[-1]:
        explained = 0.0
    count = rows.observations
    log_precision = 0.0
    if rows.precision is not None:
        log_precision = count * float(np.average(np.log(rows.precision), weights=rows.frequency))
    return State(
        design,
        basis,
        solution,
        count,
        rows.total_weight,
        has_constant,
        explained,
        log_precision,
        rows,
    )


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

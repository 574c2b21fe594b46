"""The breaks of a segmented fit: how well the data place them, and what its summary says."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.errors import check_level
from linreg.estimators.segmented.profile import Profile
from linreg.formula.syntax import Node
from linreg.inference.combinations import df_of, errors_of
from linreg.linalg.solver import PROMISE
from linreg.model.estimate import with_estimate
from linreg.model.estimator import INTERVAL_COLUMNS, Estimator
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.prediction.profiles import in_own_units
from linreg.report.document import TextTable
from linreg.report.numbers import number_column
from linreg.report.summary import limit_columns
from linreg.stats.student import critical_t


class Break(NamedTuple):
    """An estimated breakpoint, and the positions of the columns that go with it."""

    at: float
    hinge: int | None
    jump: int | None
    hidden: int | None
    """None for a jump, and for a bend that the data do not pin down."""
    profile: Profile | None = None
    """For a jump, where it may lie."""


class Breaks(NamedTuple):
    """The findings of a segmented fit."""

    on: Node
    found: tuple[Break, ...]
    without: Design
    """The model without the breaks."""


def breaks_of(state: State) -> Breaks:
    """The `Breaks` that a segmented fit found."""
    breaks: Breaks = state.estimate.findings
    return breaks


def with_breaks(state: State, estimator: Estimator, breaks: Breaks) -> State:
    """A fit with known knots as one in which each was estimated, and so takes a df."""
    names = tuple(f"break {i}" for i in range(1, len(breaks.found) + 1))
    return with_estimate(state, estimator, other_parameters=names, findings=breaks)


def breakpoints(state: State, level: float = 0.95) -> pd.DataFrame:
    """`INTERVAL_COLUMNS` for each break, numbered from 1."""
    level = check_level(level)
    found = breaks_of(state).found
    lines = [
        (each.at, jump.se, *jump.interval(level))
        if (jump := each.profile)
        else (each.at, *_bend(state, each, level))
        for each in found
    ]
    index = pd.RangeIndex(1, len(lines) + 1, name="break")
    return pd.DataFrame(np.reshape(lines, (-1, 4)), index, INTERVAL_COLUMNS)


def _bend(state: State, bend: Break, level: float) -> tuple[float, float, float]:
    """The hidden column's standard error over the change of slope (Muggeo, 2003)."""
    se = margin = math.nan
    change = abs(float(state.estimate.coefficients[bend.hinge]))
    if bend.hidden is not None and change > _rounding(state, bend.hinge):
        row = state.solution.mapped[[bend.hidden]][:, state.is_kept]
        se = errors_of(state, row).item() / change
        margin = np.asarray(critical_t(df_of(state, row), level) * se).item()
    return se, bend.at - margin, bend.at + margin


def _rounding(state: State, column: int | None) -> float:
    """How large the coefficient of a column that a perfect fit does not need can seem."""
    if state.residual_length:
        return 0.0
    return float(PROMISE * state.solution.factor.norms[-1] * state.solution.unit_errors[column])


def misplacement_variance(
    state: State, x: Floats, weights: Floats | float, *, of_slopes: bool
) -> Floats:
    """What not knowing the jumps' places adds to the variance of sum(weights * f(x)), over sigma².

    Each column of ``x`` gives one sum. For a single point it is the chance that the point is on a
    jump's other side, times the jump squared. A jump that has passed one point has passed all
    those nearer to it, so their errors add up, or cancel, before they are squared.
    """
    coefficients = state.estimate.coefficients / (sigma(state) or math.inf)
    total = np.zeros(x.shape[1])
    for at, hinge, jump, _, profile in breaks_of(state).found:
        assert profile is not None
        passed = profile.chance_below(x)
        bend = 0.0 if hinge is None else coefficients[hinge]
        errors = weights * (bend + 0 * x if of_slopes else coefficients[jump] + bend * (x - at))
        for chance in (np.where(x > at, 1 - passed, 0).clip(0), np.where(x > at, 0, passed)):
            if len(x) == 1:
                total += chance[0] * errors[0] ** 2
                continue
            order = np.argsort(-chance, axis=0)
            ending_here = -np.diff(np.take_along_axis(chance, order, 0), axis=0, append=0)
            total += (ending_here * np.take_along_axis(errors, order, 0).cumsum(0) ** 2).sum(0)
    return total


def break_rows(state: State, level: float) -> TextTable:
    """A row for each break, with its date if it lies along dates."""
    table = breakpoints(state, level)
    # Enough digits to tell the limits apart, however far from zero the break lies.
    ratio = (table["estimate"].abs() / table["se"]).replace(math.inf, math.nan).max()
    digits = min(max(round(math.log10(ratio)) + 3, 5), 15) if ratio > 0 else 7
    columns = {
        "estimate": number_column(table["estimate"], digits),
        "se": number_column(table["se"], 4),
        **limit_columns(table, level, digits),
    }
    variable = state.design.sources.scope.variable(breaks_of(state).on)
    if variable and variable.holds_dates:
        moments = (in_own_units(variable, days) for days in table["estimate"])
        columns["date"] = [f"{moment:%Y-%m-%d %H:%M:%S}" for moment in moments]
    return TextTable([f"Break {i}" for i in table.index], columns)

"""How well the data place each estimated break."""

import math

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.errors import check_level
from linreg.inference.combinations import errors_of
from linreg.linalg.solver import PROMISE
from linreg.model.goodness import sigma
from linreg.model.state import Break, State
from linreg.stats.student import critical_t
from linreg.terms.expressions import Frame


def breakpoints(state: State, level: float = 0.95) -> pd.DataFrame:
    level = check_level(level)
    found = () if state.breaks is None else state.breaks.found
    lines = [
        (each.at, jump.se, *jump.interval(level))
        if (jump := each.profile)
        else (each.at, *_bend(state, each, level))
        for each in found
    ]
    index = pd.RangeIndex(1, len(lines) + 1, name="break")
    return pd.DataFrame(np.reshape(lines, (-1, 4)), index, ["estimate", "se", "lower", "upper"])


def _bend(state: State, bend: Break, level: float) -> tuple[float, float, float]:
    """The tangent's standard error over the change of slope (Muggeo, 2003)."""
    se = math.nan
    change = abs(float(state.solution.coefficients[bend.hinge]))
    if bend.hidden is not None and change > _rounding(state, bend.hinge):
        se = float(errors_of(state, state.solution.mapped[[bend.hidden]][:, state.is_kept])[0])
        se /= change
    margin = critical_t(state.df_tests, level) * se
    return se, bend.at - margin, bend.at + margin


def _rounding(state: State, column: int | None) -> float:
    """How large the coefficient of a column that a perfect fit does not need can seem."""
    if state.residual_length:
        return 0.0
    return float(PROMISE * state.solution.factor.norms[-1] * state.solution.unit_errors[column])


def has_jumps(state: State) -> bool:
    return state.breaks is not None and state.breaks.jump and bool(state.breaks.found)


def positions(state: State, rows: Rows) -> Floats:
    """Where each row lies along the variable with the breaks."""
    assert state.breaks is not None
    return Frame(state.design.sources.scope, rows).column(state.breaks.on)


def misplacement_variance(
    state: State, x: Floats, weights: Floats | float = 1.0, *, of_slopes: bool = False
) -> Floats:
    """What not knowing the jumps' places adds to the variance of sum(weights * f(x)), over sigma².

    Each column of ``x`` gives one sum. For a single point it is the chance that the point is on a
    jump's other side, times the jump squared. A jump that has passed one point has passed all
    those nearer to it, so their errors add up, or cancel, before they are squared.
    """
    assert state.breaks is not None
    coefficients = state.solution.coefficients / (sigma(state) or math.inf)
    total = np.zeros(x.shape[1])
    for at, hinge, jump, _, profile in state.breaks.found:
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


def with_misplacement(
    state: State, se: Floats, x: Floats, weights: Floats | float = 1.0, *, of_slopes: bool = False
) -> Floats:
    """Standard errors that hold the jumps in place, widened by `misplacement_variance`."""
    variance = misplacement_variance(state, x, weights, of_slopes=of_slopes)
    return np.hypot(se, sigma(state) * np.sqrt(variance))

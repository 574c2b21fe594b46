"""How well the data place each estimated break."""

import math

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import check_level
from linreg.estimators.segmented.breaks import Break, breaks_of
from linreg.inference.combinations import df_of, errors_of
from linreg.linalg.solver import PROMISE
from linreg.model.estimator import INTERVAL_COLUMNS
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.stats.student import critical_t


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

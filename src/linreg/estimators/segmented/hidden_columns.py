"""The derivatives by the breakpoints, as columns: see `Design.hidden_count`."""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.extended import Pair, add
from linreg.linalg.factor import PERFECT_BELOW, rounding_limit
from linreg.model.estimate import with_estimate
from linreg.model.state import State


def _hidden_effects(wide: State) -> Floats:
    """What the hidden columns explain, from their own coefficients, where it does not cancel."""
    factor, own = wide.solution.factor, slice(wide.design.coefficient_count, -1)
    return -factor.triangle[own, own] @ factor.inverse.high[own, -1]  # type: ignore[no-any-return]


def hidden_columns_matter(wide: State) -> bool:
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

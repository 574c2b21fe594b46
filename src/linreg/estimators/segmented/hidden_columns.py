"""The hidden columns of a segmented fit: see `Design.hidden_count`."""

import math
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats
from linreg.design.rebase import rebase_of
from linreg.linalg.factor import PERFECT_BELOW, rounding_limit
from linreg.linalg.solver import read_solution
from linreg.model.state import State


def _hidden_effects(wide: State) -> Floats:
    """What the tangents explain, from their own coefficients, where it does not cancel."""
    factor, own = wide.solution.factor, slice(wide.design.coefficient_count, -1)
    return -factor.triangle[own, own] @ factor.inverse.high[own, -1]  # type: ignore[no-any-return]


def hidden_columns_matter(wide: State) -> bool:
    """Whether the tangents would move the fit by a noticeable part of a standard error."""
    sigma = wide.residual_length / math.sqrt(wide.observations)
    return math.hypot(*_hidden_effects(wide)) > 1e-8 * sigma


def without_hidden(wide: State, is_perfect: bool) -> State:
    """The fit with the tangents' coefficients at zero, as they are unless a break is on a row."""
    factor, own = wide.solution.factor, slice(wide.design.coefficient_count, -1)
    effects = _hidden_effects(wide)
    inverse = factor.inverse_moved(-factor.inverse.high[:, own] @ effects)
    inverse.high[own, -1] = inverse.low[own, -1] = 0
    lost = math.hypot(*effects)
    if factor.perfect and not is_perfect:
        # Where the line does not bend, the break's step is rounding over rounding, and no guide.
        cancelled = np.abs(factor.inverse.high[:, -1])
        is_perfect = bool(lost <= rounding_limit(factor, PERFECT_BELOW, cancelled, -1))
    triangle = factor.triangle.copy()
    triangle[own, -1], triangle[-1, -1] = 0, math.hypot(factor.residual, lost)
    factor = factor._replace(
        triangle=triangle, inverse=inverse, residual=triangle.item(-1), perfect=is_perfect
    )
    share = min(lost / wide.explained, 1.0) if wide.explained else 0.0
    return replace(
        wide,
        solution=read_solution(rebase_of(wide.basis), factor, wide.solution.method),
        explained=wide.explained * math.sqrt((1 - share) * (1 + share)),
    )

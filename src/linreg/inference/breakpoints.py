"""How well the data place each estimated break."""

import math

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.expressions import Frame
from linreg.errors import check_level
from linreg.inference.coefficients import critical_t
from linreg.inference.goodness import sigma
from linreg.inference.linear import errors_of
from linreg.state import Break, State


def breakpoints(state: State, level: float = 0.95) -> pd.DataFrame:
    level = check_level(level)
    found = () if state.breaks is None else state.breaks.found
    lines = [
        (each.at, *(_bend(state, each, level) if each.gaps is None else _jump(each.gaps, level)))
        for each in found
    ]
    index = pd.RangeIndex(1, len(lines) + 1, name="break")
    return pd.DataFrame(np.reshape(lines, (-1, 4)), index, ["estimate", "se", "lower", "upper"])


def _bend(state: State, bend: Break, level: float) -> tuple[float, float, float]:
    """The tangent's standard error over the change of slope (Muggeo, 2003)."""
    se = math.nan
    change = abs(float(state.solution.coefficients[bend.hinge]))
    if bend.tangent is not None and change:
        se = float(errors_of(state, state.solution.mapped[[bend.tangent]][:, state.is_kept])[0])
        se /= change
    margin = critical_t(state.df_tests, level) * se
    return se, bend.at - margin, bend.at + margin


def _chances(deviances: Floats) -> Floats:
    likelihoods: Floats = np.exp(-deviances / 2)
    likelihoods /= likelihoods.sum()
    return likelihoods


def _jump(gaps: Floats, level: float) -> tuple[float, float, float]:
    """The spread of the likelihood over the gaps, and Hansen's (2000) likelihood-ratio interval."""
    left, right, deviances = gaps
    chances, middles = _chances(deviances), (left - left[0] + (right - left[0])) / 2
    unit = right[-1] - left[0]  # so that squares stay in range
    spreads = ((middles - chances @ middles) / unit) ** 2 + ((right - left) / unit) ** 2 / 12
    inside = deviances <= -2 * math.log(1 - math.sqrt(level))
    return unit * math.sqrt(chances @ spreads), left[inside][0], right[inside][-1]


def misplacement_variance(state: State, rows: Rows) -> Floats:
    """The chance that a row is on a jump's other side, times the jump squared, over sigma²."""
    assert state.breaks is not None
    x = Frame(state.design.sources.scope, rows).column(state.breaks.on)
    coefficients, total = state.solution.coefficients / (sigma(state) or math.inf), np.zeros(len(x))
    for at, hinge, jump, _, gaps in state.breaks.found:
        assert gaps is not None
        chances = _chances(gaps[2])
        reached = np.column_stack([chances.cumsum() - chances, chances.cumsum()])
        passed = np.interp(x, gaps[:2].T.ravel(), reached.ravel(), right=1.0)
        height = coefficients[jump] + (0.0 if hinge is None else coefficients[hinge] * (x - at))
        total += np.where(x > at, 1 - passed, passed).clip(0) * height**2
    return total

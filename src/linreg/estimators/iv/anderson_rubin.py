"""The slopes that Anderson and Rubin's (1949) test does not reject.

It is the F of the instruments in the regression of y - bd on them and the exogenous terms, and
holds its size however weak they are.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from linreg.arrays import Floats
from linreg.errors import ModelError, listing
from linreg.estimators.iv.auxiliary import (
    endogenous_columns,
    last_subspace,
    on_instruments,
    partialled,
    under_covariance,
)
from linreg.estimators.iv.checks import last_terms_f
from linreg.inference.hypotheses import why_untestable
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State, residuals

_QUARTER = math.pi / 2
_CLOSE_ENOUGH = 1e-10


@dataclass(frozen=True)
class ConfidenceSet:
    """The values of a coefficient that a test does not reject. ``value in it`` tells of one.

    Attributes
    ----------
    name, level
        The coefficient, and the confidence level.
    intervals
        The (lower, upper) ends of each piece, in order. An end may be infinite.
    lower, upper
        The least and the greatest value; NaN if there is none.
    bounded, empty
        Whether no end is infinite, and whether every value is rejected.
    """

    name: str
    level: float
    intervals: tuple[tuple[float, float], ...]

    @property
    def lower(self) -> float:
        return self.intervals[0][0] if self.intervals else math.nan

    @property
    def upper(self) -> float:
        return self.intervals[-1][1] if self.intervals else math.nan

    @property
    def bounded(self) -> bool:
        return not (math.isinf(self.lower) or math.isinf(self.upper))

    @property
    def empty(self) -> bool:
        return not self.intervals

    def __contains__(self, value: float) -> bool:
        return any(lower <= value <= upper for lower, upper in self.intervals)

    def __repr__(self) -> str:
        pieces = ", and ".join(f"{lower:.5g} to {upper:.5g}" for lower, upper in self.intervals)
        head = f"{100 * self.level:.6g}% Anderson-Rubin set for {self.name}: {pieces or 'empty'}"
        if self.empty:
            return f"{head}\nEvery value is rejected, which is evidence against the instruments."
        return head if self.bounded else f"{head}\nIt is unbounded: the instruments are too weak."


def anderson_rubin(state: State, level: float) -> ConfidenceSet:
    """The set for the one endogenous column's coefficient."""
    if len(own := endogenous_columns(state)) != 1:
        raise ModelError(
            "anderson_rubin() needs exactly one endogenous column with a coefficient, and this fit "
            f"has {listing(own, 6, str) or 'none'}."
        )
    if reason := why_no_inference(state):
        raise ModelError(f"anderson_rubin() needs residuals. {reason}")
    (name, column), earlier = *own.items(), len(state.design.model.exogenous)
    errors, endogenous = state.remember(residuals), partialled(state, column)
    error_size, size = float(np.abs(errors).max()), float(np.abs(endogenous).max())
    errors, endogenous, unit = errors / error_size, endogenous / size, error_size / size

    # A slope is the estimate plus unit * tan(angle), which brings infinity within reach.
    @functools.cache
    def test_at(angle: float) -> _SlopeTest:
        along = 0.0 if abs(angle) == _QUARTER else math.cos(angle)
        values = along * errors - math.sin(angle) * endogenous
        fit = under_covariance(state, on_instruments(state, values))
        return _SlopeTest.of(fit, earlier)

    def margin(angle: float) -> float:
        return test_at(angle).p_value - (1 - level)

    def slope(angle: float) -> float:
        step = math.copysign(math.inf, angle) if abs(angle) == _QUARTER else math.tan(angle)
        return float(state.estimate.coefficients[column]) + unit * step

    ends = list(map(slope, _ends(margin, _crossings(test_at, level))))
    return ConfidenceSet(name, level, tuple(zip(ends[::2], ends[1::2], strict=True)))


class _SlopeTest(NamedTuple):
    """The test of one slope: the instruments' l whitened coefficients, and their covariance."""

    distances: Floats
    variance: Floats
    p_value: float
    scale: float
    """The factor for F, which with ``df`` comes from the covariance's `joint_df`."""
    df: float

    @classmethod
    def of(cls, fit: State, earlier: int) -> "_SlopeTest":
        directions, distances, some = last_subspace(fit, earlier)
        if math.isnan(p_value := last_terms_f(fit, earlier).p_value):
            reason = why_no_inference(fit) or why_untestable(fit)
            raise ModelError(f"anderson_rubin() cannot test the instruments together. {reason}")
        if (meat := fit.covariance.meat) is None:
            return cls(distances, fit.scale**2 * np.eye(len(distances)), p_value, 1.0, fit.df_tests)
        scale, df = fit.covariance.choice.joint_df(fit, directions)
        return cls(distances, fit.scale**2 * meat[some, some], p_value, scale, df)


def _crossings(test_at: Callable[[float], _SlopeTest], level: float) -> list[float]:
    """The angles at which F is critical, if the covariance is quadratic in the response.

    With t = tan(angle), they solve det(c V(t) - a(t) a(t)') = 0: a quadratic eigenvalue problem.
    """
    readings = [test_at(angle) for angle in (0.0, _QUARTER / 2, _QUARTER)]
    count, (*_, scale, df) = len(readings[0].distances), readings[0]
    critical = count * special.fdtri(count, df, level) / scale
    constant, between, square = (
        critical * each.variance - np.outer(each.distances, each.distances) for each in readings
    )
    linear, zero, one = 2 * between - constant - square, np.zeros((count, count)), np.eye(count)
    roots = linalg.eigvals(
        np.block([[zero, one], [-constant, -linear]]), np.block([[one, zero], [zero, square]])
    )
    return sorted(np.arctan(roots[np.isfinite(roots) & (roots.imag == 0)].real).tolist())


def _ends(margin: Callable[[float], float], crossings: list[float]) -> list[float]:
    """The ends of the runs of angles with a ``margin`` of 0 or more, each checked by the test."""
    marks = itertools.pairwise([-_QUARTER, *crossings, _QUARTER])
    probes = sorted({-_QUARTER, 0.0, _QUARTER, *((a + b) / 2 for a, b in marks)})
    ends = []
    for a, b in itertools.pairwise(probes):
        if (margin(a) >= 0) != (margin(b) >= 0):
            found = [t for t in crossings if a <= t <= b and abs(margin(t)) < _CLOSE_ENOUGH]
            ends.append(found[0] if found else optimize.brentq(margin, a, b, xtol=1e-14))
    return [-_QUARTER, *ends, _QUARTER] if margin(_QUARTER) >= 0 else ends

"""``bs`` and ``ns``: B-splines and natural cubic splines, with the columns that R gives them."""

import functools
import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import DataError, counted
from linreg.formula.calls import bind, builtin_name, whole_number
from linreg.formula.syntax import Call, error_at, render
from linreg.linalg.solver import LARGEST_VALUE
from linreg.stats.quantiles import quantiles
from linreg.terms.expressions import Scope
from linreg.terms.piecewise import place
from linreg.terms.polynomial import distinct_values

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

HIGHEST_SPLINE_DEGREE = 20
MOST_SPLINE_COLUMNS = 1000


@dataclass(frozen=True)
class Splines:
    """Beyond the boundary the end pieces go on, or for natural splines their tangents."""

    kind: ClassVar[str] = "spline"
    knots: tuple[float, ...]
    """The interior knots, in order."""
    boundary: tuple[float, float]
    degree: int
    is_natural: bool
    has_intercept: bool

    @property
    def width(self) -> int:
        return len(self.knots) + _fewest_columns(self.degree, self.is_natural, self.has_intercept)

    @property
    def unit(self) -> float:
        """A power of two near the range: it rounds nothing, and keeps derivatives finite."""
        return math.ldexp(0.5, math.frexp(self.boundary[1] - self.boundary[0])[1])

    def degree_of(self, position: int) -> int:
        return self.degree

    def slopes(self, x: Floats) -> Floats:
        """The columns' derivatives at x, (width, n)."""
        within = np.clip(x, *self.boundary) if self.is_natural else x
        return np.asarray(self._curves(within / self.unit, 1).T / self.unit)

    def evaluate(self, x: Floats) -> Floats:
        curves = self._curves
        within = np.clip(x, *self.boundary) if self.is_natural else x
        values: Floats = curves(within / self.unit).T
        if len(beyond := np.flatnonzero(within != x)):
            slopes = curves(within[beyond] / self.unit, 1).T
            values[:, beyond] += slopes * ((x[beyond] - within[beyond]) / self.unit)
        return np.ascontiguousarray(values)

    def truncated_powers(self, column: int) -> tuple[list[float], list[tuple[float, int, float]]]:
        """A column's coefficients in powers of x less the lower boundary, and its hinges.

        A hinge (t, k, c) adds c max(x - t, 0)^k, where c is the jump in the kth derivative over k!.
        """

        def taylor(x: float, k: int) -> float:
            return float(self._curves(x / self.unit, k)[column] / self.unit**k / math.factorial(k))

        (low, high), degree = self.boundary, self.degree
        hinges = [
            (knot, k, taylor(knot, k) - taylor(math.nextafter(knot, low), k))
            for knot, repeats in Counter(self.knots).items()
            for k in range(degree + 1 - repeats, degree + 1)
        ]
        if self.is_natural:  # it is a line beyond the boundary
            hinges = [(low, 3, taylor(low, 3)), *hinges, (high, 3, -taylor(high, 3))]
        powers = [taylor(low, k) for k in range(2 if self.is_natural else degree + 1)]
        return powers, [hinge for hinge in hinges if hinge[2]]

    @functools.cached_property
    def _curves(self) -> "BSpline[np.float64]":
        """All the columns, as one spline with a vector for its value."""
        from scipy.interpolate import BSpline

        ends, order = np.array(self.boundary) / self.unit, self.degree + 1
        knots = np.sort(np.concatenate([ends.repeat(order), np.array(self.knots) / self.unit]))
        # The B-splines sum to one, so the model's intercept takes the place of the first.
        weights = np.eye(len(knots) - order)[:, 0 if self.has_intercept else 1 :]
        if self.is_natural:
            # Keep the combinations with no curvature at the ends. Adding zero clears any -0.0,
            # whose sign would turn a reflection round and give other columns than R's.
            curvature = BSpline(knots, weights, self.degree)(ends, 2) + 0.0
            weights = weights @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
        return BSpline(knots, weights, self.degree)


def _fewest_columns(degree: int, is_natural: bool, has_intercept: bool) -> int:
    return degree + has_intercept - 2 * is_natural


class SplinePlan(NamedTuple):
    """What a call of ``bs`` or ``ns`` asks for. None is left to the data."""

    text: str
    call: Call
    knots: list[float] | None
    boundary: list[float] | None
    width: int
    degree: int
    is_natural: bool
    has_intercept: bool

    @property
    def knot_count(self) -> int:
        return self.width - _fewest_columns(self.degree, self.is_natural, self.has_intercept)


def plan_splines(text: str, scope: Scope, call: Call) -> SplinePlan:
    """Read and check the options of a call of ``bs`` or ``ns`` in the formula ``text``."""
    (argument,), options = bind(text, call, scope.functions)
    is_natural, has_intercept = builtin_name(call, scope.functions) == "ns", options["intercept"]
    degree = whole_number(text, call, "degree", options.get("degree", 3.0), HIGHEST_SPLINE_DEGREE)
    fewest = _fewest_columns(degree, is_natural, has_intercept)

    def placed(given: Any) -> list[float] | None:
        listed = given if isinstance(given, tuple) else (given,)
        if given is None:
            return None
        return sorted(place(text, scope, call, argument, knot) for knot in listed)

    knots, boundary = placed(options["knots"]), placed(options["boundary"])
    if boundary is not None and (len(boundary) != 2 or boundary[0] == boundary[1]):
        raise error_at(text, call.at, "boundary= is two different values, such as [0, 10].")
    if boundary is not None and boundary[1] - boundary[0] > LARGEST_VALUE:
        raise error_at(text, call.at, f"boundary= can span at most {LARGEST_VALUE}. Narrow it.")
    width = _width(text, call, options["df"], knots, fewest)
    return SplinePlan(text, call, knots, boundary, width, degree, is_natural, has_intercept)


def learn_splines(plan: SplinePlan, x: Floats, frequency: Floats | None) -> Splines:
    """The splines of a plan, with the knots and boundary that it leaves open taken from x, (n,)."""
    text, call, knots, boundary, width, degree, is_natural, has_intercept = plan
    name = render(call.arguments[0])[:80]
    needed = width + (not has_intercept)
    if (distinct := distinct_values(x, needed)) < needed:
        raise DataError(
            f"{render(call)[:80]} needs {needed:,} distinct values, but {name} has {distinct:,}. "
            "Use fewer knots or a lower degree, or make it categorical with C()."
        )
    low, high = boundary or (float(x.min()), float(x.max()))
    if knots is None:
        inside = (x >= low) & (x <= high)
        counts = None if frequency is None else frequency[inside]
        knots = _knots_at_quantiles(name, x[inside], counts, plan.knot_count, (low, high))
    for knot, repeats in Counter(knots).items():
        if not low < knot < high:
            raise DataError(
                f"The knot {knot:.15g} is not strictly within the boundary of {name}, "
                f"{low:.15g} to {high:.15g}. Move it, or set boundary=."
            )
        if repeats > degree:
            message = (
                f"The knot {knot:.15g} is given {repeats} times, which would break a spline of "
                f"degree {degree} apart. For a step, add jump()."
            )
            raise error_at(text, call.at, message)
    return Splines(tuple(knots), (low, high), degree, is_natural, has_intercept)


def _width(text: str, call: Call, df: object, knots: list[float] | None, fewest: int) -> int:
    width = fewest + len(knots or ())
    if width > MOST_SPLINE_COLUMNS:
        message = f"A spline can have {MOST_SPLINE_COLUMNS:,} columns. Use fewer knots."
        raise error_at(text, call.at, message)
    if df is None:
        return width
    asked = whole_number(text, call, "df", df, MOST_SPLINE_COLUMNS)
    if knots is not None and asked != width:
        message = f"These knots make {counted(width, 'column')}, not {asked}. Give df= or knots=."
        raise error_at(text, call.at, message)
    if asked < fewest:
        message = f"df={asked} is too few: with no knot at all, this spline has {fewest} columns."
        raise error_at(text, call.at, message)
    return asked


def _knots_at_quantiles(
    name: str, x: Floats, frequency: Floats | None, count: int, boundary: tuple[float, float]
) -> list[float]:
    """Evenly spaced quantiles of the observations, by R's default (Hyndman and Fan's type 7)."""
    if not len(x):
        raise DataError(f"No value of {name} lies within boundary=. Widen it.")
    if not count:
        return []
    knots: list[float] = quantiles(x, frequency, np.arange(1, count + 1), count + 1).tolist()
    tied, repeats = Counter([*knots, *boundary]).most_common(1)[0]
    if repeats > 1:
        raise DataError(
            f"So many values of {name} are tied at {tied:.15g} that knots at its quantiles "
            "coincide there. Lower df=, or choose the knots with knots=."
        )
    return knots

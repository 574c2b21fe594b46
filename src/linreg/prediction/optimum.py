"""The stationary or the best point of a second-order surface, and its canonical analysis.

The surface is read from the basis's slopes and not from the coefficients, so it does not matter how
the model is written. It is held in coordinates u = (x - mean) / sd, in which no offset cancels.
Where the predictors obey a constraint, as a mixture's do, it is followed only along that plane.
"""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.linalg

from linreg.arrays import Floats
from linreg.design.degree import degrees_in
from linreg.design.points import check_predictor, numeric_names, read_at, stored_at
from linreg.errors import (
    ModelError,
    OptionError,
    PredictionWarning,
    check_level,
    check_option,
    listing,
    warn,
)
from linreg.inference.combinations import df_of, errors_of
from linreg.inference.flags import flag_names
from linreg.linalg.extended import ROUNDOFF, Pair, add, multiply
from linreg.model.aliasing import dependencies
from linreg.model.row_facts import moments, ranges
from linreg.model.state import State
from linreg.prediction.constraints import constraints, constraints_on, equation
from linreg.prediction.extrapolation import are_remote
from linreg.prediction.marginal.averages import Averages, estimates_of, warn_if_broken
from linreg.prediction.marginal.reference_grid import ReferenceGrid, axis_names
from linreg.prediction.region import MOST_VARIABLES, highest_point, read_bounds
from linreg.stats.student import critical_t

_RIDGE_BELOW = 0.1
_RIDGE_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Optimum:
    """The stationary or the best point of a second-order model, as `Fit.optimum` returns it.

    Attributes
    ----------
    point, se
        Where every slope is zero or, with a ``goal``, the best setting within the bounds, in the
        data's units; and its errors by the delta method, which are NaN at a bound.
    value, lower, upper, level
        The expected response there, with its confidence interval.
    kind
        The surface's shape: ``"maximum"``, ``"minimum"``, ``"saddle"``, ``"ridge"`` or ``"plane"``.
    eigenvalues, axes
        A distance w from the stationary point along a column of ``axes`` adds its eigenvalue
        times w².
    inside
        Whether the point lies within the data: each coordinate in its fitted range, and with no
        more leverage than a fitted row has.
    constraints
        The equations that the data obey and the point keeps, such as ``"a + b + c = 1"``.
    goal, at_bounds
        ``"max"``, ``"min"`` or None; and ``"lower"`` or ``"upper"`` for each variable that is at
        a bound.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols("y ~ poly(x, 2)", {"x": [1, 2, 3, 4, 5], "y": [1, 5, 7, 6, 3]}).optimum()
    Maximum, within the range of the data
    x = 3.20588 (se 0.0233)
    Expected response 6.88004, 95% interval 6.37723 to 7.38285
    """

    point: pd.Series
    se: pd.Series
    value: float
    lower: float
    upper: float
    level: float
    kind: str
    eigenvalues: pd.Series
    axes: pd.DataFrame
    inside: bool
    constraints: tuple[str, ...] = ()
    goal: str | None = None
    at_bounds: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        if self.point.isna().any():
            return "Rising ridge, with no stationary point"
        where = "within" if self.inside else "OUTSIDE"
        title = f"{self.kind.capitalize()}, {where} the range of the data"
        if self.goal:
            best = "Highest" if self.goal == "max" else "Lowest"
            shape = f"{'has' if self.kind.endswith('mum') else 'is'} a {self.kind}"
            title = f"{best} point within the bounds, {where} the data; the surface {shape}"
        places = (
            f"{name} = {x:.12g} (at its {self.at_bounds[name]} bound)"
            if name in self.at_bounds
            else f"{name} = {_figure(x, se)} (se {se:.3g})"
            for name, x, se in zip(self.point.index, self.point, self.se, strict=True)
        )
        margin = self.upper - self.value
        value, lower, upper = (_figure(x, margin) for x in (self.value, self.lower, self.upper))
        return "\n".join(
            [
                title,
                *(f"Subject to {each}" for each in self.constraints),
                *places,
                f"Expected response {value}, {100 * self.level:g}% interval {lower} to {upper}",
            ]
        )


def _figure(value: float, error: float) -> str:
    """Six digits, or more if an offset would hide those that the error bears on."""
    ratio = abs(value) / error if error > 0 else 0.0
    return f"{value:.{min(math.ceil(math.log10(ratio)) + 2, 15) if ratio > 1e4 else 6}g}"


class _Surface(NamedTuple):
    """height + gradient'u + u'Hu / 2. Each entry is a vector: its value, then its whitened row."""

    centre: Floats
    steps: Floats
    """The point is ``centre + steps @ u``."""
    height: Floats
    gradient: Floats
    hessian: Floats


def optimum(
    state: State, at: Any, level: float, goal: str | None = None, bounds: Any = None
) -> Optimum:
    """The stationary point or, with a ``goal``, the best one within ``bounds``."""
    state.refuse_absorbed("optimum()")
    level = check_level(level)
    check_option("goal", goal, (None, "max", "min"))
    if goal is None and bounds is not None:
        raise OptionError("bounds= needs goal='max' or goal='min'.")
    held, bounds = read_at(at, axis_names(state.design)), read_bounds(bounds)
    names = _settable_names(state, held, bounds) if goal else _surface_names(state, held)
    if beyond := [column for column, k in degrees_in(state.design, names).items() if k > 2]:
        raise ModelError(
            f"optimum() needs a second-order model, and this one is not second order in "
            f"{listing(names, 6, str)}, because of {listing(beyond, 3, str)}. Drop such terms, "
            "hold their predictors with at=, or follow the slope with effect(name, 0, at)."
        )
    surface = _surface(state, names, held)
    stored = [stored_at(state.design, name)[0] for name in names]
    lowest, highest = (each[stored] for each in state.remember(ranges))
    if goal:
        limits = np.array([bounds.get(name, [np.nan] * 2) for name in names])
        limits = np.where(np.isnan(limits), np.transpose([lowest, highest]), limits)
        u, point, se, at_bounds = _best(state, surface, names, goal, limits)
    else:
        u, se = _stationary(state, surface)
        point, at_bounds = surface.centre + surface.steps @ u, {}
    there = surface.height + u @ (surface.gradient + u @ surface.hessian / 2)
    value = float(there[0] + state.basis.response_origin)
    row = there[None, 1:]
    margin = (critical_t(df_of(state, row), level) * errors_of(state, row)).item()
    eigenvalues, axes = _canonical(surface, names)
    return Optimum(
        pd.Series(point, names, name="point"),
        pd.Series(se, names, name="se"),
        value,
        value - margin,
        value + margin,
        level,
        _kind(state, surface),
        eigenvalues,
        axes,
        bool(((lowest <= point) & (point <= highest)).all())
        and not are_remote(state, there[None, 1:] @ there[1:]).item(),
        tuple(equation(state, each) for each in constraints_on(state, names)),
        goal,
        at_bounds,
    )


def _settable_names(state: State, held: dict[str, Any], bounds: dict[str, Floats]) -> list[str]:
    """The numeric predictors that are not held. A flag is one of them only if it has bounds."""
    numeric = numeric_names(state.design)
    for name in bounds:
        check_predictor("bounds", name, axis_names(state.design))
        if name in held:
            raise OptionError(f"{name!r} is in both at= and bounds=. Give it in one.")
        if name not in numeric:
            raise OptionError(f"{name!r} has levels, and so no bounds. Choose one with at=.")
    fixed = {*held, *state.remember(flag_names)} - bounds.keys()
    if not (names := [name for name in numeric if name not in fixed]):
        raise ModelError(
            "optimum() has no numeric predictor left to set. A column of zeros and ones counts "
            "only if it is in bounds=. To compare levels, use means()."
        )
    if len(names) > MOST_VARIABLES:
        raise ModelError(
            f"optimum(goal=) sets at most {MOST_VARIABLES} variables, since each one triples the "
            f"exact search, and there are {len(names):,}. Hold some with at=."
        )
    return names


def _surface_names(state: State, held: dict[str, Any]) -> list[str]:
    """The free predictors that enter a power or a product, and any that must move with those."""
    design, fixed = state.design, {*held, *state.remember(flag_names)}
    free = [name for name in numeric_names(design) if name not in fixed]
    curved = [column for column, k in degrees_in(design, free).items() if 2 <= k < math.inf]
    names = [name for name in free if any(map(degrees_in(design, [name]).get, curved))]
    if not names:
        raise ModelError(
            "optimum() needs a second-order model, and this one has no square or product of "
            f"numeric predictors{' that at= leaves free' if held else ''}. Add quadratic(a, b) "
            "or poly(x, 2), or give goal= for the best point within bounds."
        )
    for _ in state.remember(constraints):  # one may lead to another
        tied = set(names).union(*constraints_on(state, names))
        names = [name for name in free if name in tied]
    return names


def _surface(state: State, names: list[str], held: dict[str, Any]) -> _Surface:
    """The gradient is linear, so its differences give the Hessian exactly."""
    grid = ReferenceGrid(state, held, (), names)
    if several := [name for name in held if grid.axes[name].size > 1]:
        raise OptionError(f"at= takes one value for each predictor, and {several[0]!r} has more.")
    stored = [grid.axes[name].stored_at[0] for name in names]
    start = grid.points([])[:, 0]
    centre, steps = _plane(state, names, start)
    points = np.repeat(start[:, None], steps.shape[1] + 1, axis=1)
    points[stored] = centre[:, None]
    points[stored, 1:] += steps

    def vectors(averages: Averages, step: Floats) -> Floats:
        values, whitened, broken = estimates_of(state, averages)
        if broken.any() or not step.any():
            name = listing([names[i] for i in np.flatnonzero(step)] or names, 6, str)
            raise ModelError(
                f"The fit cannot estimate the shape of the surface in {name}, since in the fitted "
                f"data {dependencies(state) or 'a predictor is constant'}."
            )
        return np.column_stack([values, whitened])

    gradient, hessian = [], []
    first, others = np.zeros(1, dtype=np.intp), np.arange(1, points.shape[1])
    partials = [grid.averages_at(names, points, name) for name in names]
    for step in steps.T:
        slopes = _along(partials, step)
        gradient.append(vectors(slopes.take(first), step)[0])
        hessian.append(vectors(slopes.take(others).minus(slopes.take(0 * others)), step))
    values, whitened, broken = estimates_of(state, grid.averages_at(names, points[:, :1]))
    warn_if_broken(state, "expected response", pd.Index(["the stationary point"]), broken)
    return _Surface(centre, steps, np.append(values, whitened), *map(np.array, (gradient, hessian)))


def _plane(state: State, names: list[str], start: Floats) -> tuple[Floats, Floats]:
    """The point nearest to ``start`` that obeys the constraints, and steps along them, as columns.

    The steps are orthonormal in standard deviations.
    """
    stored = [stored_at(state.design, name)[0] for name in names]
    means, spreads = state.remember(moments)
    centre = start[stored]
    units = (centre + spreads[stored]) - centre  # as they will be rounded
    if not (kept := constraints_on(state, names)):
        return centre, np.diag(units)
    weights = np.zeros((len(kept), len(means)))
    for row, constraint in zip(weights, kept, strict=True):
        row[[stored_at(state.design, name)[0] for name in constraint]] = [*constraint.values()]
    weights /= np.abs(weights[:, stored] * units).max(axis=1, keepdims=True)
    normals = weights[:, stored] * units
    directions = scipy.linalg.null_space(normals, 1e-10)
    if not directions.size:
        raise ModelError(
            f"Nothing is left to choose for {listing(names, 6, str)}, since in the fitted data "
            f"{'; '.join(equation(state, each) for each in kept)}. Hold fewer with at=."
        )
    used = weights.any(axis=0)
    shortfall = weights[:, used] @ (means - start[: len(means)])[used]
    back = np.linalg.lstsq(normals, shortfall, rcond=1e-10)[0]
    return centre + units * back, units[:, None] * directions


def _along(partials: list[Averages], step: Floats) -> Averages:
    """The derivative along a step, from that in each predictor."""
    pairs = list(zip(partials, step.tolist(), strict=True))
    columns = (multiply(each.columns, Pair(size)) for each, size in pairs)
    offsets = np.sum([each.offsets * size for each, size in pairs], axis=0)
    return Averages(functools.reduce(add, columns), offsets)


def _rounding(state: State, surface: _Surface) -> float:
    """The size up to which a slope or a curvature may be rounding alone."""
    largest = max(np.linalg.norm(surface.hessian[..., 0], 2), np.abs(surface.gradient[:, 0]).max())
    response_size = state.solution.factor.magnitudes[-1] / math.sqrt(state.total_weight)
    return float(1e-11 * largest + 8 * ROUNDOFF * response_size)


def _stationary(state: State, surface: _Surface) -> tuple[Floats, Floats]:
    """u = -H⁻¹g, and the point's errors. On a level ridge, the point nearest to the centre."""
    curvatures, axes = np.linalg.eigh(surface.hessian[..., 0])
    slopes, rounding = surface.gradient[:, 0] @ axes, _rounding(state, surface)
    straight = np.abs(curvatures) <= rounding
    u = -axes @ (slopes / np.where(straight, np.inf, curvatures))
    if (np.abs(slopes[straight]) > rounding).any():
        warn(
            "The surface rises in a straight line along one axis, so it has no stationary point, "
            "and the point is NaN. For the best point within bounds, give goal=.",
            PredictionWarning,
        )
        u *= np.nan
    return u, _errors(state, surface, u, np.eye(len(u)))


def _best(
    state: State, surface: _Surface, names: list[str], goal: str, limits: Floats
) -> tuple[Floats, Floats, Floats, dict[str, str]]:
    """u, the point, its errors, and the ``limits`` (k, 2) that it is at."""
    for name, (lower, upper) in zip(names, limits, strict=True):
        if lower > upper:
            raise OptionError(
                f"The lower bound of {name!r}, {lower:g}, is over the upper, {upper:g}."
            )
    sign, stored = 1 if goal == "max" else -1, [stored_at(state.design, x)[0] for x in names]
    units = state.remember(moments)[1][stored, None]
    steps, ends = surface.steps / units, (limits - surface.centre[:, None]) / units
    gradient, hessian = sign * surface.gradient[:, 0], sign * surface.hessian[..., 0]
    if not (peak := highest_point(gradient, hessian, steps, ends, _rounding(state, surface))):
        kept = "; ".join(equation(state, each) for each in constraints_on(state, names))
        raise OptionError(f"No point within the bounds has {kept}, as the data do. Widen them.")
    is_at = np.isclose((steps @ peak.u)[:, None], ends, 1e-10, 1e-10)
    point = np.select([*is_at.T], [*limits.T], surface.centre + surface.steps @ peak.u)
    se = np.where(is_at.any(axis=1), np.nan, _errors(state, surface, peak.u, peak.free))
    at_bounds = {names[i]: ("lower", "upper")[side] for i, side in np.argwhere(is_at)}
    return peak.u, point, se, at_bounds


def _errors(state: State, surface: _Surface, u: Floats, free: Floats) -> Floats:
    """The errors of a point that is level along the ``free`` directions; NaN if one is straight.

    They are the errors of H⁻¹ times the gradient there, with H and u taken as fixed.
    """
    curvatures, axes = np.linalg.eigh(free.T @ surface.hessian[..., 0] @ free)
    if not len(axes) or (np.abs(curvatures) <= _rounding(state, surface)).any():
        return np.full(len(surface.centre), np.nan)
    inverse = free @ axes / curvatures @ (free @ axes).T
    rows = surface.steps @ inverse @ (surface.gradient + u @ surface.hessian)[:, 1:]
    return errors_of(state, rows)


def _kind(state: State, surface: _Surface) -> str:
    curvatures, axes = np.linalg.eigh(surface.hessian[..., 0])
    sizes = np.abs(curvatures)
    if (straight := sizes <= _rounding(state, surface)).any():
        return "plane" if straight.all() else "ridge"
    rows = np.einsum("ia,ja,ijr->ar", axes, axes, surface.hessian[..., 1:])
    in_doubt = sizes < critical_t(df_of(state, rows), _RIDGE_LEVEL) * errors_of(state, rows)
    if (in_doubt & (sizes < _RIDGE_BELOW * sizes.max())).any():
        return "ridge"
    return "maximum" if curvatures[-1] < 0 else "minimum" if curvatures[0] > 0 else "saddle"


def _canonical(surface: _Surface, names: list[str]) -> tuple[pd.Series, pd.DataFrame]:
    """The eigenvalues of half the Hessian in raw units, from the greatest, and their axes."""
    plane, lengths = np.linalg.qr(surface.steps)
    back = np.linalg.inv(lengths)
    half = back.T @ surface.hessian[..., 0] @ back / 2
    # With the large entries first, a small eigenvalue keeps its digits when the units differ.
    order = np.argsort(np.abs(lengths.diagonal()))
    values, axes = np.linalg.eigh(half[np.ix_(order, order)])
    values, axes = values[::-1], plane[:, order] @ axes[:, ::-1]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(len(values))])
    labels = [f"w{i + 1}" for i in range(len(values))]
    return pd.Series(values, labels, name="eigenvalue"), pd.DataFrame(axes, names, labels)

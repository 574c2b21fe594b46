"""The expected response along one or two predictors, with the others held at stated values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.variables import Variable
from linreg.design.points import (
    check_predictor,
    names_in,
    numeric_names,
    predictor_names,
    read_at,
    rows_at,
    stored_at,
)
from linreg.errors import ArgumentError, ModelError, OptionError, check_level
from linreg.formula.syntax import Name, Node
from linreg.model.aliasing import dependencies, inestimable_rows
from linreg.model.goodness import sigma
from linreg.model.row_facts import extreme_rows, moments, require_rows
from linreg.model.state import State, residuals
from linreg.prediction.back_transform import undone
from linreg.prediction.curve import Curve, bisect
from linreg.prediction.marginal.reference_grid import ReferenceGrid, compared_flags
from linreg.prediction.new_weights import unit_noise
from linreg.prediction.optimum import Optimum, optimum
from linreg.prediction.predict import df_at, expected
from linreg.prediction.scoring import observed_on
from linreg.stats.student import critical_t
from linreg.terms.expressions import Member
from linreg.terms.piecewise import Beyond
from linreg.terms.splines import Splines

_POINTS_ON_CURVE, _POINTS_ON_SIDE = 201, 61
_MOST_VALUES_AS_LEVELS = 5
# Of a predictor's range: more than float32 rounds by, and less than a plot can show.
_SAME_PLACE = 1e-6


class Observed(NamedTuple):
    """A variable and its stored value in each fitted row; without rows, only its two extremes."""

    variable: Variable
    values: Floats


def predictor(state: State, name: Any, option: str) -> Observed:
    """A predictor that is used both as numbers and as levels counts as levels."""
    if not isinstance(name, str):
        raise ArgumentError(f"{option}= is the name of a predictor, not {type(name).__name__}.")
    check_predictor(option, name, predictor_names(state.design))
    variables = state.design.variables
    position = max(stored_at(state.design, name), key=lambda i: variables[i].is_factor)
    rows = state.kept_rows or extreme_rows(state)
    return Observed(variables[position], rows.values[position])


def main_predictor(state: State) -> str:
    """The predictor with the estimated breaks, or else the first numeric one, or the first."""
    search = state.estimator.knot_search(state)
    broken = [] if search is None else sorted(names_in(search.along))
    for name in (*broken, *numeric_names(state.design), *predictor_names(state.design)):
        return name
    raise ModelError("The model has no predictor to draw against.")


def in_own_units(variable: Variable, stored: float) -> Any:
    """The level, date, duration or number that a stored value stands for."""
    if variable.is_factor:
        return variable.levels[int(stored)]
    if variable.kind == "numbers":
        return float(stored)
    elapsed = pd.Timedelta(np.timedelta64(round(stored * 86_400), "s"))  # pandas 2 would use ns
    return elapsed if variable.start is None else variable.start + elapsed


def _commonest_levels(state: State, predictors: dict[str, Observed]) -> dict[str, Any]:
    """Each factor's commonest level. If an empty cell may have no estimate, it is avoided."""
    counts = None if state.kept_rows is None else state.rows.frequency
    needs_rows = state.kept_rows is not None and (state.solution.factor.aliased or state.absorbed)
    found = {}
    for name, (variable, codes) in predictors.items():
        if variable.is_factor:
            code = np.bincount(codes.astype(np.intp), counts).argmax()
            found[name] = variable.levels[code]
            if needs_rows:
                counts = (codes == code) * (1.0 if counts is None else counts)
    if (absorbed := state.absorbed) and absorbed.withheld:  # it knows too little of a lone level
        lone = np.split(absorbed.is_lone, absorbed.starts[1:-1])
        for name, is_lone in zip(absorbed.names, lone, strict=True):
            if name in found:
                found[name] = predictors[name][0].levels[is_lone.argmin()]
    return found


class Setting:
    """Values for the predictors that are not ``free``: as given, or the mean or commonest level.

    Without rows the commonest level is not known, and the first is taken.
    """

    def __init__(self, state: State, free: list[str], at: Any) -> None:
        self.state, names = state, predictor_names(state.design)
        if len(set(free)) < len(free):
            raise OptionError(f"{free[0]!r} is named twice. Name two different predictors.")
        self.given = read_at(at, names)
        others = {name: predictor(state, name, "at") for name in names if name not in free}
        commonest = _commonest_levels(state, others)
        for name in state.remember(compared_flags) & others.keys():  # its mean means nothing
            share = state.remember(moments)[0][stored_at(state.design, name)].item()
            commonest[name] = int(share > 0.5)
        chosen = {name: [level] for name, level in commonest.items()} | self.given
        grid = ReferenceGrid(state, chosen, (), names)
        self.axes, self.fixed = grid.axes, grid.points([])[: len(state.design.model.predictors)]
        self.held: dict[str, Any] = {}
        for name, (variable, _) in others.items():
            if (axis := self.axes[name]).size > 1:
                raise OptionError(f"at= holds {name!r} at one value. For a line each, use by=.")
            self.held[name] = (
                axis.labels[0] if axis.labels else in_own_units(variable, axis.values[0, 0])
            )

    def stored(self, name: str, values: Floats) -> Floats:
        """All the stored rows of a predictor, given the one that `predictor` returns."""
        if len(self.axes[name].stored_at) == 1:
            return values[None]
        return ReferenceGrid(self.state, {}, ()).axes[name].values[:, values.astype(np.intp)]

    def points(self, moving: dict[str, Floats]) -> Floats:
        """Stored values, a column for each point, with the ``moving`` predictors as given."""
        points = np.repeat(self.fixed, len(next(iter(moving.values()))), axis=1)
        for name, values in moving.items():
            points[self.axes[name].stored_at] = self.stored(name, values)
        return points

    def chosen(self, name: str) -> Floats:
        """The stored values that ``at=`` gives a free predictor, or else all of a factor's."""
        axis, variables = self.axes[name], self.state.design.variables
        values: Floats = axis.values[np.argmax([variables[i].is_factor for i in axis.stored_at])]
        return values

    def span(self, name: str, count: int) -> Floats:
        """A factor's levels, or even steps over the fitted range or over the one in ``at=``."""
        variable, values = predictor(self.state, name, "x")
        if variable.is_factor:
            return np.sort(self.chosen(name))
        values = self.chosen(name) if name in self.given else values
        if values.min() == values.max():
            raise OptionError(f"{name!r} has one value. Give it a range: at={{{name!r}: [0, 1]}}.")
        return np.linspace(values.min(), values.max(), count)

    def expected(self, moving: dict[str, Floats], *, band: bool = True) -> tuple[Floats, Floats]:
        """The mean and, for a ``band``, its variance were sigma 1; NaN where not estimable."""
        state, points = self.state, self.points(moving)
        mean, variance = np.full((2, points.shape[1]), np.nan)
        known = np.ones(len(mean), dtype=bool)
        if state.solution.factor.aliased:
            known = ~inestimable_rows(state, rows_at(state.design, points))
        if known.any():
            rows = rows_at(state.design, points[:, known])
            mean[known], found = expected(state, rows, variance=band)
            variance[known] = found if band else np.nan
        return mean, variance

    def require_estimable(self, means: Floats, name: str) -> None:
        """An aliased fit may know a curve at single points, which would draw as nothing."""
        is_factor = predictor(self.state, name, "x").variable.is_factor
        known = np.isfinite(means)
        if not (known if is_factor else known[..., 1:] & known[..., :-1]).any():
            raise ModelError(
                f"The fit cannot move {name} with the other predictors held, since in the fitted "
                f"data {dependencies(self.state)}. Drop the aliased terms."
            )

    def knots(self, name: str, x: Floats) -> Floats:
        """Where, within ``x``, the knots of hinges, jumps and splines lie, even in ``log(x)``."""
        design = self.state.design
        curve = Curve(self.state, self.axes[name].stored_at[0], self.fixed[:, 0])

        def crossings(argument: Node, at: float) -> Floats:
            def is_past(values: Floats) -> Any:
                return design.frame(curve.rows(values)).column(argument) > at

            past = is_past(x)
            steps = np.flatnonzero(past[1:] != past[:-1])
            if isinstance(argument, Name) or not len(steps):
                return np.full(len(steps), at)
            return bisect(is_past, x[steps + past[steps + 1]], x[steps + past[steps]])[1]

        places: set[tuple[Node, float]] = set()
        for node in (atom.node for atom in design.sources.atoms):
            if not isinstance(node, Member) or names_in(node) != {name}:
                continue
            if isinstance(node.family, Beyond):
                places.add((node.argument, node.family.at))
            elif isinstance(node.family, Splines):
                places.update((node.argument, at) for at in node.family.knots)
        return np.unique([float(at) for place in places for at in crossings(*place)])


class Curves(NamedTuple):
    """What a plot of the fitted curve draws: one line, or one for each value of ``by``."""

    x: Observed
    y: Floats | None
    """The response of each fitted row, if there are rows."""
    is_adjusted: bool
    """Whether ``y`` is what it would have been at the held values, with the same residual."""
    knots: Floats
    held: dict[str, Any]
    names: list[Any]
    """The value of ``by`` on each line."""
    spans: list[tuple[Any, Any]]
    """The least and greatest ``by`` of each line's rows, if the lines are at its percentiles."""
    line_of_row: Integers
    """The line that each fitted row belongs to; -1 if none."""
    along: Floats
    means: Floats
    """A row for each line."""
    confidence: Floats
    """The two edges of the band, each with a row for each line."""
    prediction: Floats | None
    """The prediction band's edges; None if they depend on the new row's unknown weight."""


def curves(
    state: State, x: Any, by: Any, at: Any, level: float, most_lines: int, adjusted: bool = False
) -> Curves:
    """The fit and its bands along ``x``, with the other predictors held."""
    check_level(level)
    x = main_predictor(state) if x is None else x
    observed = predictor(state, x, "x")
    groups = None if by is None else predictor(state, by, "by")
    setting = Setting(state, [x] if by is None else [x, by], at)
    along, knots = setting.span(x, _POINTS_ON_CURVE), np.empty(0)
    if not observed.variable.is_factor:
        knots = setting.knots(x, along)  # a point on either side keeps corners and jumps sharp
        along = np.unique([*along, *knots, *np.nextafter(knots, np.inf)])
    moving, of_rows, names = {x: along}, {x: observed.values}, [None]
    spans: list[tuple[Any, Any]] = []
    line_of_row = np.zeros(len(observed.values), dtype=np.intp)
    if groups is not None:
        lines, line_of_row, spans = _lines(setting, groups)
        if len(lines) > most_lines:
            raise OptionError(
                f"{by!r} has {len(lines):,} values, and over {most_lines} lines cannot be told "
                f"apart. Choose some with at={{{by!r}: [...]}}."
            )
        moving = {x: np.tile(along, len(lines)), by: lines.repeat(len(along))}
        of_rows[by] = lines[line_of_row] if spans else groups.values
        names = [in_own_units(groups.variable, value) for value in lines]
    means, variances = (each.reshape(len(names), -1) for each in setting.expected(moving))
    setting.require_estimable(means, x)
    points = rows_at(state.design, setting.points(moving))
    critical = np.broadcast_to(critical_t(df_at(state, points), level) * sigma(state), means.size)
    sides = np.multiply.outer([-1, 1], critical.reshape(means.shape))
    noise = unit_noise(state, points, means)
    wide = None if noise is None else means + sides * np.sqrt(variances + noise)
    bands = means + sides * np.sqrt(variances), wide
    y = None if state.kept_rows is None else state.design.observed(state.rows)
    if adjusted := adjusted and y is not None and bool(setting.held or spans):
        y = setting.expected(of_rows, band=False)[0] + state.remember(residuals)
    return Curves(
        observed, y, adjusted, knots, setting.held, names, spans, line_of_row, along, means, *bands
    )


def _lines(setting: Setting, by: Observed) -> tuple[Floats, Integers, list[tuple[Any, Any]]]:
    """The value of ``by`` on each line, and the ``line_of_row`` and ``spans`` of `Curves`."""
    variable, values = by
    if variable.is_factor or variable.name in setting.given:
        lines = np.sort(setting.chosen(variable.name))
    else:
        require_rows(setting.state, f"plot.curve(by={variable.name!r}) without its values in at=")
        lines, places = np.unique(values, return_inverse=True)
        if len(lines) > _MOST_VALUES_AS_LEVELS:
            ends = np.bincount(places, setting.state.rows.frequency).cumsum()
            lines = np.unique(lines[ends.searchsorted(ends[-1] * np.array([0.1, 0.5, 0.9]))])
            nearest = _nearest(lines, values)
            own = [values[nearest == line] for line in range(len(lines))]
            spans = [tuple(in_own_units(variable, end) for end in (v.min(), v.max())) for v in own]
            return lines, nearest, spans
    nearest = _nearest(lines, values)
    is_on_line = np.abs(lines[nearest] - values) <= _SAME_PLACE * np.ptp(values)
    return lines, np.where(is_on_line, nearest, -1), []


def _nearest(lines: Floats, values: Floats) -> Integers:
    return np.searchsorted((lines[1:] + lines[:-1]) / 2, values)


def on_original_scale(state: State, found: Curves) -> Curves:
    """The curves and rows in the units of the response's column; NaN where that is infinite."""

    def undo(values: Any) -> Any:
        if values is None:
            return None
        original = undone(state, values)[0]
        return np.where(np.isinf(original), np.nan, original)

    y = undo(found.y)
    if y is not None and not found.is_adjusted:  # these need not take any rounding
        y = observed_on(state, state.rows, "original")
    bands = {"confidence": undo(found.confidence), "prediction": undo(found.prediction)}
    return found._replace(y=y, means=undo(found.means), **bands)


class Surface(NamedTuple):
    """What the plots of a surface and of its contours draw."""

    x: Observed
    y: Observed
    held: dict[str, Any]
    across: Floats
    up: Floats
    heights: Floats
    """A row for each of ``up``."""
    optimum: Optimum | None


def surface(state: State, x: Any, y: Any, at: Any) -> Surface:
    """The fit on a grid of two predictors, with the others held, and its optimum if any.

    Those not named are the first numeric ones.
    """
    spare = [name for name in numeric_names(state.design) if name not in (x, y)]
    if len(spare) < (x is None) + (y is None):
        raise ModelError("A surface needs two numeric predictors. Use plot.curve().")
    x, y = (spare.pop(0) if name is None else name for name in (x, y))
    sides = predictor(state, x, "x"), predictor(state, y, "y")
    for variable, _ in sides:
        if variable.is_factor:
            raise OptionError(
                f"A surface needs numbers, and {variable.name!r} has levels. Use curve(by=)."
            )
    setting = Setting(state, [x, y], at)
    across, up = (setting.span(name, _POINTS_ON_SIDE) for name in (x, y))
    moving = {x: np.tile(across, len(up)), y: up.repeat(len(across))}
    heights = setting.expected(moving, band=False)[0].reshape(len(up), -1)
    setting.require_estimable(heights, x)
    setting.require_estimable(heights.T, y)
    try:
        best = optimum(state, setting.held, 0.95)
    except ModelError:  # the surface is not of the second order
        return Surface(*sides, setting.held, across, up, heights, None)
    is_point = best.point.count() == 2
    return Surface(*sides, setting.held, across, up, heights, best if is_point else None)

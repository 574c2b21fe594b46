"""The residuals: against other values, in order, and as a distribution."""

import math
import textwrap
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.data.time_order import sorted_by, time_order, times_in, units_of
from linreg.data.variables import Variable
from linreg.design.points import predictor_names
from linreg.diagnostics import autocorrelation, influence, scaled, shapes
from linreg.errors import ModelError, OptionError, check_level, check_option, listing
from linreg.model.degeneracy import why_no_inference
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.plot import marks
from linreg.plot.canvas import (
    BLUE,
    GUIDE,
    RED,
    Axes,
    Figure,
    axes,
    escaped,
    grid,
    legend,
    name_axes,
    plain,
    rim,
)
from linreg.prediction.profiles import Observed, in_own_units, predictor

LABELLED = 3
_MOST_BOXES, _MOST_PANELS, _MOST_JOINED = 60, 25, 500
_MOST_BEYOND_WHISKERS = 200


def says_why_empty(state: State, ax: Axes) -> bool:
    """If the fit has no errors to show, write the reason where they would have been."""
    if reason := why_no_inference(state):
        text = escaped(textwrap.fill(reason, 40))
        ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, size="small")
        ax.set(xticks=[], yticks=[])
    return bool(reason)


def draw_smooth(
    state: State, ax: Axes, x: Floats, y: Floats, weights: Floats | None, dash: str = "-"
) -> Any:
    """Draw a local linear smooth of y on x, and return its line."""
    # The rows that did not pull the fit must not pull this.
    if (own := state.estimator.row_weights(state)) is not None:
        weights = own * (1 if weights is None else weights)
    at, heights = shapes.smooth(x, y, weights)
    return ax.plot(at, heights, dash, color=RED, path_effects=rim(ax), label="smooth")[0]


def _residual_name(state: State) -> str:
    if state.estimator.has_innovations:
        return "Scaled innovation"
    return "Residual" if state.rows.precision is None else "Weighted residual"


def _standardized_name(state: State) -> str:
    if state.estimator.has_innovations:
        return "standardized innovation"
    return "standardized residual" if state.supports(Capability.DELETION) else "residual / scale"


def _fitted_values(state: State) -> Observed:
    variable, values = scaled.fitted_values(state)
    return Observed(variable, marks.levelled(values, np.abs(scaled.plain_residuals(state)).max()))


def _trend(
    state: State, ax: Axes, against: Observed, y: Floats, sizes: Floats, y_name: str, title: str
) -> None:
    x, counts = marks.placed(*against), state.rows.frequency
    marks.points(ax, x, y, counts)
    draw_smooth(state, ax, x, y, counts)
    name_axes(ax, against.variable, y_name, title)
    marks.label_rows(ax, state.rows, marks.largest(sizes, LABELLED), x, y)


def residuals(state: State, against: Any, ax: Any) -> Axes:
    """Draw the residuals against the fitted values, a predictor, or other values."""
    if against is None:
        x, title = _fitted_values(state), "Residuals against fitted values"
    else:
        x = scaled.variable_of(state, against, "against")
        title = f"Residuals against {x.variable.name}"
    if x.variable.is_factor:
        return _boxes(state, x, ax)
    y, drawn = scaled.equalized_residuals(state), axes(ax)
    drawn.axhline(0, **GUIDE)
    _trend(state, drawn, x, y, np.abs(y), _residual_name(state), title)
    return drawn


def residuals_by_predictor(state: State, ax: Any) -> Figure:
    """Draw the residuals against each predictor and the fitted values, on a grid."""
    variables = (predictor(state, name, "x").variable for name in predictor_names(state.design))
    names = [*(each.name for each in variables if len(each.levels) <= _MOST_BOXES), None]
    if len(names) > _MOST_PANELS:
        raise OptionError(
            f"{len(names) - 1:,} predictors are too many for one figure. Draw each with "
            "plot.residuals(name)."
        )
    columns = len(names) if len(names) <= 3 else math.ceil(math.sqrt(len(names)))
    rows = math.ceil(len(names) / columns)
    figure, cells = grid(ax, rows, columns, (3.6 * columns, 3 * rows))
    for i, (name, cell) in enumerate(zip(names, cells, strict=False)):
        residuals(state, name, cell).set_title("")
        if i % columns:
            cell.set_ylabel("")
    for cell in cells[len(names) :]:
        cell.set_axis_off()
    if ax is None:
        figure.suptitle(plain(state.design.formula, 90))
    return figure


def residuals_in_order(state: State, order: Any, ax: Any) -> Axes:
    """Draw the residuals in turn, joined within each unit of a panel."""
    rows, y = state.rows, scaled.equalized_residuals(state)
    turn = time_order(rows).rows if order is None else sorted_by(rows, order)
    x = np.arange(1.0, rows.length + 1)
    if turn is not None:
        x[turn] = x.copy()
    elif rows.positions is not None:  # a run that was dropped leaves a gap
        x = rows.positions + 1.0
    drawn, title = axes(ax), "Residuals in run order"
    drawn.axhline(0, **GUIDE)
    runs = Observed(Variable("Run order"), x)
    _trend(state, drawn, runs, y, np.abs(y), _residual_name(state), title)
    drawn.locator_params(axis="x", integer=True)
    if rows.length <= _MOST_JOINED:
        turn, units = x.argsort(), units_of(rows, times_in(rows, order))[0]
        ends: Any = [] if units is None else np.flatnonzero(np.diff(units[turn])) + 1
        joined = (np.insert(values[turn], ends, np.nan) for values in (x, y))
        drawn.plot(*joined, color=BLUE, linewidth=0.6, alpha=0.6)
    return drawn


def scale_location(state: State, ax: Any) -> Axes:
    """Draw the roots of the standardized residuals' sizes against the fitted values."""
    x, drawn = _fitted_values(state), axes(ax)
    names = f"√|{_standardized_name(state)}|", "Scale-location"
    name_axes(drawn, x.variable.name, *names)
    if not says_why_empty(state, drawn):
        y = np.sqrt(np.abs(scaled.standardized_residuals(state)))
        drawn.update_datalim([(x.values[0], 0)])
        _trend(state, drawn, x, y, y, *names)
    return drawn


def qq(state: State, level: float, ax: Any, distribution: str = "normal") -> Axes:
    """Draw standardized residuals against normal scores, or studentized ones against t's."""
    check_option("distribution", distribution, ("normal", "t"))
    names = "Normal quantile", _standardized_name(state).capitalize(), "Normal QQ"
    df, residuals_of = None, scaled.standardized_residuals
    if distribution == "t":
        state.require(Capability.DELETION, "A QQ plot against t")
        if state.df_resid < 2:
            raise ModelError("Studentized residuals need 2 residual degrees of freedom or more.")
        df, residuals_of = state.df_resid - 1, influence.student_residuals
        names = f"Quantile of t on {df:,} df", "Studentized residual", "QQ against t"
    level, rows, drawn = check_level(level), state.rows, axes(ax)
    name_axes(drawn, *names)
    if says_why_empty(state, drawn):
        return drawn
    values = residuals_of(state)
    if len(infinite := rows.labels()[np.flatnonzero(np.isinf(values))]):
        title = f"{names[2]} (off the scale: {listing(infinite, 3, marks.as_text)})"
        name_axes(drawn, *names[:2], title)
    kept, scores, line, lower, upper = shapes.quantile_scores(values, rows.frequency, level, df)
    marks.points(drawn, scores, values[kept], None)
    band = drawn.fill_between(scores, lower, upper, color=BLUE, alpha=0.15, lw=0, zorder=0)
    drawn.plot(scores, line, **GUIDE)
    legend(drawn, [(band, f"{100 * level:g}% pointwise band")], loc="upper left", frameon=False)
    x, outermost = np.full(rows.length, np.nan), np.abs(scores).argsort()
    x[kept[outermost]] = scores[outermost]  # of a row's repeats, the last one written stays
    marks.label_rows(drawn, rows, marks.largest(np.abs(values), LABELLED), x, values)
    return drawn


def histogram(state: State, bins: Any, ax: Any) -> Axes:
    """Draw the residuals' histogram, with a kernel estimate and the normal density."""
    values, drawn = scaled.equalized_residuals(state), axes(ax)
    name_axes(drawn, _residual_name(state), "Density", "Distribution of the residuals")
    if says_why_empty(state, drawn):
        return drawn
    found = shapes.density(values, state.rows.frequency, scaled.residual_scale(state), bins)
    drawn.stairs(found.bars, found.edges, fill=True, color=BLUE, alpha=0.3)
    (kernel,) = drawn.plot(found.at, found.kernel, color=BLUE)
    (normal,) = drawn.plot(found.at, found.normal, "--", color=RED)
    legend(drawn, [(kernel, "kernel estimate"), (normal, "normal")])
    return drawn


def box(state: State, by: Any, ax: Any) -> Axes:
    """Draw a box plot of the residuals, one for each group of ``by``."""
    if by is None:
        whole = Variable("", "labels", ("all rows",))
        return _boxes(state, Observed(whole, np.zeros(state.rows.length)), ax)
    return _boxes(state, scaled.variable_of(state, by, "by"), ax)


def _boxes(state: State, groups: Observed, ax: Any) -> Axes:
    variable, y, counts = groups.variable, scaled.equalized_residuals(state), state.rows.frequency
    values, codes = np.unique(groups.values, return_inverse=True)
    if len(values) > _MOST_BOXES:
        raise OptionError(
            f"{variable.name!r} has {len(values):,} values, and at most {_MOST_BOXES} boxes fit. "
            "Pass coarser groups, as values."
        )
    levels = tuple(marks.as_text(in_own_units(variable, value)) for value in values)
    drawn, boxes, beyond = axes(ax), [], []
    for code in range(len(levels)):
        rows = np.flatnonzero(codes == code)
        found = shapes.box(y[rows], None if counts is None else counts[rows])
        beyond.append(rows[found.beyond])
        out = y[marks.thinned(y, y, beyond[-1], _MOST_BEYOND_WHISKERS)]
        (q1, med, q3), (low, high) = found.quartiles, found.whiskers
        boxes.append({"q1": q1, "med": med, "q3": q3, "whislo": low, "whishi": high, "fliers": out})
    lines = {"color": BLUE}
    drawn.bxp(
        boxes,
        range(len(boxes)),
        widths=0.5,
        manage_ticks=False,
        boxprops=lines,
        whiskerprops=lines,
        capprops=lines,
        medianprops={"color": RED, "linewidth": 2},
        flierprops={"markeredgecolor": BLUE, "markersize": 4},
    )
    drawn.axhline(0, **GUIDE)
    title = f"Residuals by {variable.name}" if variable.name else "Residuals"
    name_axes(drawn, Variable(variable.name, "labels", levels), _residual_name(state), title)
    far = np.concatenate(beyond)
    chosen = far[marks.largest(np.abs(y[far]), LABELLED)]
    marks.label_rows(drawn, state.rows, chosen, codes.astype(np.float64), y)
    return drawn


def acf(state: State, lags: int | None, order: Any, level: float, ax: Any) -> Axes:
    """Draw the residuals' autocorrelations, with the limits for independent errors."""
    if not (has_innovations := state.estimator.has_innovations):
        state.require(Capability.SUMS_OF_SQUARES, "The autocorrelation function")
    limit = shapes.white_noise_limit(state.observations, check_level(level))
    # Lag 0 is always 1, and would flatten the rest.
    values, drawn = autocorrelation.acf(state, lags, order).iloc[1:], axes(ax)
    what = "innovations" if has_innovations else "residuals"
    name_axes(drawn, "Lag", "Autocorrelation", f"Autocorrelation of the {what}")
    if says_why_empty(state, drawn):
        return drawn
    drawn.plot(values.index, values, "o", color=BLUE, markersize=4)
    drawn.vlines(values.index, 0, values, color=BLUE, rasterized=len(values) > marks.MOST_MARKS)
    band = drawn.axhspan(-limit, limit, color=BLUE, alpha=0.15, linewidth=0)
    drawn.axhline(0, **GUIDE)
    drawn.locator_params(axis="x", integer=True)
    drawn.margins(y=0.15)
    legend(drawn, [(band, f"{100 * level:g}% limits if independent")], loc="upper right")
    return drawn

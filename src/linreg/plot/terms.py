"""The model term by term: each term's own evidence, and the predictors in pairs."""

from typing import Any

import numpy as np

from linreg.data.variables import Variable
from linreg.design.points import predictor_names
from linreg.diagnostics import partial
from linreg.diagnostics.scaled import equalized_residuals
from linreg.errors import ArgumentError, ModelError, OptionError
from linreg.model.state import State
from linreg.plot import marks
from linreg.plot.canvas import (
    BLUE,
    RED,
    Axes,
    Figure,
    axes,
    grid,
    legend,
    name_axes,
    name_scale,
    plain,
    rim,
)
from linreg.plot.curves import response_name
from linreg.plot.residuals import LABELLED, draw_smooth
from linreg.prediction.profiles import Observed, predictor

_MOST_IN_PAIRS = 8


def added_variable(state: State, term: Any, ax: Any) -> Axes:
    """Draw the response against one column, each less its fit on the other columns."""
    (name, x, y, slope), drawn = partial.added_variable(state, term), axes(ax)
    marks.points(drawn, x, y, state.rows.frequency)
    ends = np.array([x.min(), x.max()])
    if not marks.levelled(slope * ends, np.abs(y).max()).any():
        slope = 0.0
    drawn.plot(ends, slope * ends, color=RED, path_effects=rim(drawn))
    names = (f"{each} | others" for each in (name, state.design.response.name))
    name_axes(drawn, next(names), next(names), f"Added variable: slope {slope:.4g}")
    # The rows furthest from the line, and those with the most leverage on it.
    far = [*marks.largest(np.abs(y - slope * x), 2), *marks.largest(np.abs(x), 2)]
    marks.label_rows(drawn, state.rows, np.unique(far), x, y)
    return drawn


def partial_residuals(state: State, term: Any, ax: Any) -> Axes:
    """Draw one predictor's component of the fit, and that plus the residuals."""
    found, drawn = partial.partial_residuals(state, term), axes(ax)
    variable, x = found.x.variable, marks.scattered(*found.x)
    along = marks.placed(variable, found.along)
    marks.points(drawn, x, found.y, state.rows.frequency)
    ink = drawn.xaxis.label.get_color()
    entries: list[tuple[Any, str]]
    if variable.is_factor:
        entries = [(drawn.hlines(found.component, along - 0.3, along + 0.3, ink), "fit")]
    else:
        line = drawn.plot(along, found.component, color=ink, path_effects=rim(drawn))[0]
        smooth = draw_smooth(state, drawn, x, found.y, state.rows.weights, "--")
        entries = [(line, "fit"), (smooth, "smooth")]
    name_axes(drawn, variable, "Component + residual", f"Partial residuals of {variable.name}")
    legend(drawn, entries)
    chosen = marks.largest(np.abs(equalized_residuals(state)), LABELLED)
    marks.label_rows(drawn, state.rows, chosen, x, found.y)
    return drawn


def pairs(state: State, names: Any, ax: Any) -> Figure:
    """The lower triangle, with the response in the last row and histograms on the diagonal."""
    names = predictor_names(state.design) if names is None else names
    if not isinstance(names, list | tuple):
        raise ArgumentError(f"names= is a list of predictors, not {type(names).__name__}.")
    if not names:
        raise ModelError("There is no predictor to draw against.")
    if len(names) > _MOST_IN_PAIRS:
        raise OptionError(
            f"{len(names):,} predictors are too many to read in pairs. Choose up to "
            f"{_MOST_IN_PAIRS} with names=."
        )
    columns = [predictor(state, name, "names") for name in names]
    columns.append(Observed(Variable(response_name(state)), state.design.observed(state.rows)))
    count, counts = len(columns), state.rows.frequency
    values = [marks.scattered(*column) for column in columns]
    figure, cells = grid(ax, count, count, (max(5, 1.5 * count),) * 2)
    bars: dict[str, Any] = {"color": BLUE, "alpha": 0.4, "edgecolor": cells[0].get_facecolor()}
    for i, cell in enumerate(cells):
        row, column = divmod(i, count)
        if column > row:
            cell.set_axis_off()
            continue
        variable, x = columns[column].variable, values[column]
        cell.tick_params(labelsize="small")
        cell.locator_params(nbins=3)
        if column < row:
            marks.points(cell, x, values[row], counts, size=9)
            name_scale(cell.yaxis, columns[row].variable)
        else:
            bins = np.arange(len(variable.levels) + 1) - 0.5 if variable.is_factor else 15
            heights, edges = np.histogram(x, bins, weights=counts)
            cell.bar(edges[:-1], heights, np.diff(edges), align="edge", **bars)
            cell.set(yticks=[], ylabel=plain(variable.name))
        name_scale(cell.xaxis, variable)
        for axis, is_outer in ((cell.xaxis, row == count - 1), (cell.yaxis, not column)):
            if not is_outer:
                axis.set_label_text("")
                axis.set_tick_params(label1On=False)
                axis.get_offset_text().set_visible(False)
    return figure

"""The data with what was fitted to them: curves, their bands, and contours."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.points import rows_at
from linreg.errors import ModelError, OptionError, counted, listing
from linreg.formula.syntax import label
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.plot import marks
from linreg.plot.canvas import (
    BLUE,
    GREY,
    MOST_SERIES,
    RED,
    Axes,
    axes,
    legend,
    name_axes,
    rim,
    series_style,
)
from linreg.prediction import profiles
from linreg.prediction.bins import binned
from linreg.prediction.predict import expected

_MARKS_IN_ALL_SERIES = 1500


def _held(held: dict[str, Any]) -> str:
    values = [f"{name} = {marks.as_text(value)}" for name, value in held.items()]
    return f"At {listing(values, 4, str)}" if values else ""


def response_name(state: State) -> str:
    """The response as the formula writes it."""
    assert state.design.model.response is not None
    return label(state.design.model.response)


def _line(ax: Axes, x: Any, y: Any, colour: str, dash: Any, width: float = 1.8) -> Any:
    return ax.plot(x, y, color=colour, ls=dash, lw=width, path_effects=rim(ax), zorder=3)[0]


def _knots(ax: Axes, found: profiles.Curves, colour: str = GREY) -> list[tuple[Any, str]]:
    places = marks.placed(found.x.variable, found.knots)
    lines = [ax.axvline(at, color=colour, linestyle=":", label="knot") for at in places]
    return [(line, "knot") for line in lines[:1]]


def _rows_of_line(
    ax: Axes, state: State, found: profiles.Curves, line: int | None, shifts: Floats
) -> None:
    """The rows that are nearest to one of several lines, or with None all of them."""
    across = marks.scattered(*found.x, 0.3 / len(shifts)) + shifts[found.line_of_row]
    y, counts = state.design.observed(state.rows), state.rows.frequency
    if line is None:
        marks.points(ax, across, y, counts)
        return
    rows = np.flatnonzero(found.line_of_row == line)
    rows = marks.thinned(across, y, rows, _MARKS_IN_ALL_SERIES // len(shifts))
    marks.series(ax, across, y, counts, rows, *series_style(line)[:2])


def curve(state: State, x: Any, by: Any, at: Any, level: float, ax: Any) -> Axes:
    """Draw the rows, and the fit with its bands along ``x``, a line for each value of ``by``."""
    found = profiles.curves(state, x, by, at, level, MOST_SERIES)
    variable, lines, drawn = found.x.variable, len(found.names), axes(ax)
    along = marks.placed(variable, found.along)
    shifts = (np.arange(lines) - (lines - 1) / 2) * (0.6 / lines if variable.is_factor else 0)
    entries = []
    first_bands: list[tuple[Any, str]] = []
    bands: dict[str, Any] = {}
    for i, (name, mean) in enumerate(zip(found.names, found.means, strict=True)):
        colour, marker, dash = series_style(i) if by is not None else (RED, "o", "-")
        if state.kept_rows is not None:
            _rows_of_line(drawn, state, found, None if by is None else i, shifts)
        # Several prediction bands would hide each other.
        wide = None if found.prediction is None or lines > 1 else found.prediction[i]
        narrow, place = found.confidence[i], along + shifts[i]
        if variable.is_factor:
            joined = dash if lines > 1 else "none"
            line = drawn.plot(place, mean, color=colour, marker=marker, ms=8, ls=joined)[0]
            bands["confidence"] = drawn.vlines(place, mean - narrow, mean + narrow, colour, lw=3)
            if wide is not None:
                bands["prediction"] = drawn.vlines(place, mean - wide, mean + wide, colour, "--")
        else:
            line = _line(drawn, place, mean, colour, dash)
            bands["confidence"] = drawn.fill_between(
                place, mean - narrow, mean + narrow, color=colour, alpha=0.2, linewidth=0
            )
            for edge in () if wide is None else (mean - wide, mean + wide):
                bands["prediction"] = _line(drawn, place, edge, colour, "--", 1)
        key = line if by is None else (line, drawn.scatter([], [], color=colour, marker=marker))
        entries.append((key, "fit" if by is None else f"{by} = {marks.as_text(name)}"))
        if not first_bands and np.isfinite(narrow).any():
            first_bands = [(band, f"{100 * level:g}% {kind}") for kind, band in bands.items()]
    name_axes(drawn, variable, response_name(state), _held(found.held))
    _legend_clear_of(drawn, [*entries, *first_bands, *_knots(drawn, found)])
    return drawn


def binned_means(state: State, x: Any, bins: Any, at: Any, level: float, ax: Any) -> Axes:
    """Draw the mean response in bins of ``x``, and the fit with its band between any jumps."""
    found, drawn = binned(state, x, bins, at, level), axes(ax)
    centres, means = np.hstack([piece[:2] for piece in found.pieces])
    dots = drawn.scatter(marks.placed(found.x, centres), means, 28, color=BLUE, zorder=4)
    entries: dict[str, Any] = {f"means of {counted(len(means), 'bin')}": dots}
    for *_, along, mean, margin in found.pieces:
        place = marks.placed(found.x, along)
        entries["fit"] = _line(drawn, place, mean, RED, "-")
        if np.isfinite(margin).any():
            entries[f"{100 * level:g}% confidence"] = drawn.fill_between(
                place, mean - margin, mean + margin, color=RED, alpha=0.2, linewidth=0
            )
    for place in marks.placed(found.x, np.array(found.jumps)):
        entries["jump"] = drawn.axvline(place, color=GREY, linestyle=":")
    title = _held(found.held).replace("At", "Adjusted to", 1)
    name_axes(drawn, found.x, response_name(state), title)
    legend(drawn, [(artist, name) for name, artist in entries.items()])
    return drawn


def _legend_clear_of(ax: Axes, entries: list[tuple[Any, str]]) -> None:
    """A long legend goes beside the axes, where it hides nothing."""
    outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(entries) > 6 else {}
    legend(ax, entries, handlelength=3, **outside)


def _curve_like(example: profiles.Curves, state: State, x: Any) -> profiles.Curves:
    """A fit's curve. One with no predictor is level, over the range of the example."""
    if state.design.model.predictors:
        return profiles.curves(state, x, None, None, 0.95, 1)
    level = expected(state, rows_at(state.design, np.empty((0, 1))), variance=False)[0]
    return example._replace(means=np.full_like(example.means, level[0]), knots=np.empty(0), held={})


def overlay(states: Sequence[State], names: Sequence[Any], x: Any, ax: Any) -> Axes:
    """Each fit's curve. Rows are drawn once, unless a fit has others than the first with any."""
    if len(states) > MOST_SERIES:
        raise OptionError(f"Over {MOST_SERIES} curves cannot be told apart. Draw fewer fits.")
    if len(responses := dict.fromkeys(map(response_name, states))) > 1:
        raise ModelError(
            f"The fits have different responses, {listing(responses)}. Draw each alone."
        )
    sloped = [state for state in states if state.design.model.predictors] or states
    x = profiles.main_predictor(sloped[0]) if x is None else x
    example = profiles.curves(sloped[0], x, None, None, 0.95, 1)
    found = [example if state is sloped[0] else _curve_like(example, state, x) for state in states]
    if len({(each.x.variable.kind, each.x.variable.levels) for each in found}) > 1:
        raise ModelError(f"The fits hold different kinds or levels of {x!r}. Draw each alone.")
    drawn, entries = axes(ax), []
    data = {
        i: (marks.scattered(*found[i].x), state.design.observed(state.rows))
        for i, state in enumerate(states)
        if state.kept_rows is not None and state in sloped
    }
    first = min(data, default=0)
    if data:
        marks.points(drawn, *data[first], states[first].rows.frequency)
    for i, (state, name, each) in enumerate(zip(states, names, found, strict=True)):
        colour, marker, _ = series_style(i + 1)  # the first colour is that of the rows
        if i in data and not all(map(np.array_equal, data[i], data[first])):
            rows = np.arange(state.rows.length)
            rows = marks.thinned(*data[i], rows, _MARKS_IN_ALL_SERIES // len(states))
            marks.series(drawn, *data[i], state.rows.frequency, rows, colour, marker)
        along = marks.placed(each.x.variable, each.along)
        line = _line(drawn, along, each.means[0], colour, series_style(i)[2])
        _knots(drawn, each, colour)
        entries.append((line, f"{name} ({_held(each.held)})" if each.held else name))
    name_axes(drawn, example.x.variable, response_name(states[0]))
    _legend_clear_of(drawn, entries)
    return drawn


def contour(state: State, x: Any, y: Any, at: Any, ax: Any) -> Axes:
    """Draw the contours of the fit over two predictors, with the rows and any optimum."""
    found, drawn = profiles.surface(state, x, y, at), axes(ax)
    sides = found.x.variable, found.y.variable
    across, up = map(marks.placed, sides, (found.across, found.up))
    if state.kept_rows is not None:
        marks.points(drawn, marks.placed(*found.x), marks.placed(*found.y), state.rows.frequency)
    # The scatter of one row of average weight.
    scatter = sigma(state) * math.sqrt(state.observations / state.total_weight)
    heights = marks.levelled(found.heights, scatter if state.df_resid else 0.0)
    if np.nanmax(heights) > np.nanmin(heights):
        ink = drawn.xaxis.label.get_color()
        lines = drawn.contour(across, up, heights, 10, colors=ink, linewidths=0.8)
        for text in drawn.clabel(lines, fontsize=8):
            text.set_path_effects(rim(drawn))
        lines.sticky_edges.x.clear()  # or the outermost rows would be cut in half
        lines.sticky_edges.y.clear()
    held = _held(found.held)
    title = f"Expected {response_name(state)} {held[:1].lower()}{held[1:]}".strip()
    if (best := found.optimum) is not None:
        # It is told in the title, since a star in a legend would pass for the point itself.
        point = best.point[[x, y]].to_numpy()
        places = marks.as_text(tuple(map(profiles.in_own_units, sides, point)))
        title += f"\n{best.kind.capitalize()} {marks.as_text(best.value)} at ({places})"
        left, height = marks.placed(sides[0], point[:1]), marks.placed(sides[1], point[1:])
        if across[0] <= left[0] <= across[-1] and up[0] <= height[0] <= up[-1]:
            drawn.plot(left, height, "*", color=RED, markersize=14)
        else:
            title += ", off the plot"
    drawn.margins(0.03)
    name_axes(drawn, *sides, title)
    return drawn

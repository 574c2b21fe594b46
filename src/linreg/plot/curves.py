"""The data with what was fitted to them: curves and their bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.points import rows_at
from linreg.errors import ModelError, OptionError, check_option, counted, listing
from linreg.formula.syntax import label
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
from linreg.prediction.back_transform import response_on
from linreg.prediction.bins import binned
from linreg.prediction.predict import expected

_MARKS_IN_ALL_SERIES = 1500


def held_at(held: dict[str, Any], lead: str = "At") -> str:
    """The values of the held predictors in words, or nothing if there are none."""
    values = [f"{name} = {marks.as_text(value)}" for name, value in held.items()]
    return f"{lead} {listing(values, 4, str)}" if values else ""


def response_name(state: State, scale: str = "model") -> str:
    """The response as the formula writes it, or on the original scale its column."""
    return label(response_on(state, scale))


def _is_undone(state: State, scale: str) -> bool:
    return response_on(state, scale) != response_on(state, "model")


def _line(ax: Axes, x: Any, y: Any, colour: str, dash: Any, width: float = 1.8) -> Any:
    return ax.plot(x, y, color=colour, ls=dash, lw=width, path_effects=rim(ax), zorder=3)[0]


def _knots(ax: Axes, found: profiles.Curves, colour: str = GREY) -> list[tuple[Any, str]]:
    places = marks.placed(found.x.variable, found.knots)
    lines = [ax.axvline(at, color=colour, linestyle=":", label="knot") for at in places]
    return [(line, "knot") for line in lines[:1]]


def _rows_of_line(
    ax: Axes, state: State, found: profiles.Curves, line: int, shifts: Floats, style: Any
) -> None:
    """The rows of one line, in a ``style`` of colour and marker, or with None as the only ones."""
    if (y := found.y) is None:
        return
    across = marks.scattered(*found.x, 0.3 / len(shifts)) + shifts[line] * (line >= 0)
    if style is None:
        marks.points(ax, across, y, state.rows.frequency)
        return
    rows = np.flatnonzero(found.line_of_row == line)
    rows = marks.thinned(across, y, rows, _MARKS_IN_ALL_SERIES // len(shifts))
    marks.series(ax, across, y, state.rows.frequency, rows, *style)


def _name_of_line(found: profiles.Curves, by: str, line: int) -> str:
    name = f"{by} = {marks.as_text(found.names[line])}"
    if not found.spans or found.spans[line][0] == found.spans[line][1]:
        return name
    return f"{name} (rows at {' to '.join(map(marks.as_text, found.spans[line]))})"


def _keep_in_view(ax: Axes, found: profiles.Curves) -> None:
    """A band that is taken back past a pole, as that of 1/y can be, would flatten all else."""
    shown = np.append(found.means, [] if found.y is None else found.y)
    if len(shown := shown[np.isfinite(shown)]) and (reach := np.ptp(shown)):
        low, high = shown.min(), shown.max()
        bottom, top = ax.get_ylim()
        if bottom < low - 2 * reach or top > high + 2 * reach:
            ax.set_ylim(low - reach / 4, high + reach / 4)


def curve(
    state: State, x: Any, by: Any, at: Any, level: float, scale: str, adjusted: bool, ax: Any
) -> Axes:
    """Draw the rows, and the fit with its bands along ``x``, a line for each value of ``by``."""
    check_option("adjusted", adjusted, (True, False))
    found = profiles.curves(state, x, by, at, level, MOST_SERIES, adjusted)
    if is_undone := _is_undone(state, scale):
        found = profiles.on_original_scale(state, found)
    variable, lines, drawn = found.x.variable, len(found.names), axes(ax)
    along = marks.placed(variable, found.along)
    shifts = (np.arange(lines) - (lines - 1) / 2) * (0.6 / lines if variable.is_factor else 0)
    entries: list[tuple[Any, str]] = []
    first_bands: list[tuple[Any, str]] = []
    bands: dict[str, Any] = {}
    for i, mean in enumerate(found.means):
        colour, marker, dash = series_style(i) if by is not None else (RED, "o", "-")
        _rows_of_line(drawn, state, found, i, shifts, None if by is None else (colour, marker))
        # Several prediction bands would hide each other.
        wide = None if found.prediction is None or lines > 1 else found.prediction[:, i]
        (lower, upper), place = found.confidence[:, i], along + shifts[i]
        if variable.is_factor:
            joined = dash if lines > 1 else "none"
            line = drawn.plot(place, mean, color=colour, marker=marker, ms=8, ls=joined)[0]
            bands["confidence"] = drawn.vlines(place, lower, upper, colour, lw=3)
            if wide is not None:
                bands["prediction"] = drawn.vlines(place, wide[0], wide[1], colour, "--")
        else:
            line = _line(drawn, place, mean, colour, dash)
            bands["confidence"] = drawn.fill_between(
                place, lower, upper, color=colour, alpha=0.2, linewidth=0
            )
            for edge in () if wide is None else wide:
                bands["prediction"] = _line(drawn, place, edge, colour, "--", 1)
        if by is None:
            entries.append((line, "fit, transformed back" if is_undone else "fit"))
        else:
            key = line, drawn.scatter([], [], color=colour, marker=marker)
            entries.append((key, _name_of_line(found, by, i)))
        if not first_bands and np.isfinite(lower).any():
            first_bands = [(band, f"{100 * level:g}% {kind}") for kind, band in bands.items()]
    has_others = found.y is not None and found.line_of_row.min() < 0
    # Levels that were not asked for are left out, but a number's rows lie between its lines.
    if has_others and not profiles.predictor(state, by, "by").variable.is_factor:
        _rows_of_line(drawn, state, found, -1, shifts, (GREY, "o"))
        entries.append((drawn.collections[-1], f"other values of {by}"))
    if is_undone:
        _keep_in_view(drawn, found)
    title = held_at(found.held, "Adjusted to" if found.is_adjusted else "At")
    if found.is_adjusted and found.spans:
        title = f"{title}, and to the nearest line" if title else "Adjusted to the nearest line"
    name_axes(drawn, variable, response_name(state, scale), title)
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
    name_axes(drawn, found.x, response_name(state), held_at(found.held, "Adjusted to"))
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
    means = np.full_like(example.means, level[0])
    return example._replace(y=None, means=means, knots=np.empty(0), held={})


def overlay(states: Sequence[State], names: Sequence[Any], x: Any, scale: str, ax: Any) -> Axes:
    """Each fit's curve. Rows are drawn once, unless a fit has others than the first with any."""
    if len(states) > MOST_SERIES:
        raise OptionError(f"Over {MOST_SERIES} curves cannot be told apart. Draw fewer fits.")
    if len(responses := dict.fromkeys(response_name(state, scale) for state in states)) > 1:
        raise ModelError(
            f"The fits have different responses, {listing(responses)}. Draw each alone, or if "
            "these are transformations of one column, give scale='original'."
        )
    sloped = [state for state in states if state.design.model.predictors] or states
    x = profiles.main_predictor(sloped[0]) if x is None else x
    example = profiles.curves(sloped[0], x, None, None, 0.95, 1)
    found = [example if state is sloped[0] else _curve_like(example, state, x) for state in states]
    if len({(each.x.variable.kind, each.x.variable.levels) for each in found}) > 1:
        raise ModelError(f"The fits hold different kinds or levels of {x!r}. Draw each alone.")
    found = [
        profiles.on_original_scale(state, each) if _is_undone(state, scale) else each
        for state, each in zip(states, found, strict=True)
    ]
    drawn, entries = axes(ax), []
    data = {i: (marks.scattered(*f.x), f.y) for i, f in enumerate(found) if f.y is not None}
    first, is_held_alike = min(data, default=0), len({held_at(each.held) for each in found}) == 1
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
        is_plain = is_held_alike or not each.held
        entries.append((line, name if is_plain else f"{name} ({held_at(each.held)})"))
    title = held_at(example.held) if is_held_alike else ""
    name_axes(drawn, example.x.variable, response_name(states[0], scale), title)
    _legend_clear_of(drawn, entries)
    return drawn

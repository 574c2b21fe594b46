"""The fit over two predictors: its contours, and the surface in three dimensions."""

import math
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import ArgumentError
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.plot import marks
from linreg.plot.canvas import RED, Axes, Figure, axes, grid, name_axes, plain, pyplot, rim
from linreg.plot.curves import held_at, response_name
from linreg.prediction import profiles


def contour(state: State, x: Any, y: Any, at: Any, ax: Any) -> Axes:
    """Draw the contours of the fit over two predictors, with the rows and any optimum."""
    return _contours(state, profiles.surface(state, x, y, at), axes(ax))


def surface(state: State, x: Any, y: Any, at: Any, ax: Any) -> Figure:
    """Draw the fit over two predictors in three dimensions, and beside that its contours."""
    found = profiles.surface(state, x, y, at)
    if ax is None:
        made = pyplot().figure(figsize=(10, 4.6), layout="constrained")
        ax = made.add_subplot(1, 2, 1, projection="3d"), made.add_subplot(1, 2, 2)
    figure, cells = grid(ax, 1, 2, None)
    if [cell.name == "3d" for cell in cells] != [True, False]:
        raise ArgumentError("ax= takes an Axes made with projection='3d', and then a plain one.")
    solid: Any = cells[0]
    sides = found.x.variable, found.y.variable
    across, up = np.meshgrid(*map(marks.placed, sides, (found.across, found.up)))
    style = {"cmap": "viridis", "edgecolor": (1, 1, 1, 0.3), "linewidth": 0.3}
    heights = _heights(state, found)
    solid.plot_surface(across, up, heights, rcount=30, ccount=30, **style)
    # From over its lowest corner, a slope faces the reader and is not seen edge on.
    lowest = np.nan_to_num(heights[[0, 0, -1, -1], [-1, 0, -1, 0]], nan=np.inf).argmin()
    solid.view_init(azim=(-60, -120, 60, 120)[lowest])
    solid.locator_params(nbins=5)
    name_axes(solid, *sides, _title(state, found))
    solid.set_zlabel(plain(response_name(state)))
    solid.set_box_aspect(None, zoom=0.88)  # the layout leaves no room for the third label
    _contours(state, found, cells[1])
    return figure


def _heights(state: State, found: profiles.Surface) -> Floats:
    # The scatter of one row of average weight.
    scatter = sigma(state) * math.sqrt(state.observations / state.total_weight)
    return marks.levelled(found.heights, scatter if state.df_resid else 0.0)


def _title(state: State, found: profiles.Surface) -> str:
    return f"Expected {response_name(state)} {held_at(found.held, 'at')}".strip()


def _contours(state: State, found: profiles.Surface, drawn: Axes) -> Axes:
    sides = found.x.variable, found.y.variable
    across, up = map(marks.placed, sides, (found.across, found.up))
    if state.kept_rows is not None:
        marks.points(drawn, marks.placed(*found.x), marks.placed(*found.y), state.rows.frequency)
    heights = _heights(state, found)
    if np.nanmax(heights) > np.nanmin(heights):
        ink = drawn.xaxis.label.get_color()
        lines = drawn.contour(across, up, heights, 10, colors=ink, linewidths=0.8)
        for text in drawn.clabel(lines, fontsize=8):
            text.set_path_effects(rim(drawn))
        lines.sticky_edges.x.clear()  # or the outermost rows would be cut in half
        lines.sticky_edges.y.clear()
    title = _title(state, found)
    if (best := found.optimum) is not None:
        # It is told in the title, since a star in a legend would pass for the point itself.
        point = best.point[[side.name for side in sides]].to_numpy()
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

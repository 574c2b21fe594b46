"""Rows as marks, however many there are, on scales of numbers, dates or levels."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.variables import Variable
from linreg.plot.canvas import BLUE, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKS = 3000
_CELLS = 110
_SPARSE = 2
_THIN, _THINNEST = "#59a3cd", "#a6cde4"
_MOST_AS_VECTORS = 300
_MOST_LEVEL_TICKS = 40
_GOLDEN = (5**0.5 - 1) / 2
_ROUNDING, _NEGLIGIBLE = 32 * np.finfo(np.float64).eps, 1e-10


def placed(variable: Variable, stored: Floats) -> Floats:
    """Where stored values lie on an axis. Only dates move, to matplotlib's own count of days."""
    if variable.start is None:
        return stored
    from matplotlib import dates

    untyped: Any = dates
    start: float = untyped.date2num(variable.start.to_datetime64())
    return stored + start


def scattered(variable: Variable, stored: Floats, width: float = 0.3) -> Floats:
    """Where stored values lie on an axis, with a level's rows spread sideways, reproducibly."""
    if not variable.is_factor:
        return placed(variable, stored)
    return stored + width * (np.arange(len(stored)) * _GOLDEN % 1 - 0.5)


def levelled(values: Floats, scale: float) -> Floats:
    """One value for all, if they differ by rounding or by nothing that counts beside ``scale``.

    An axis would stretch such differences over its whole length, where they look like a pattern.
    """
    low, high = np.nanmin(values), np.nanmax(values)
    noise = max(_ROUNDING * abs(high), _NEGLIGIBLE * scale)
    if high - low > noise:
        return values
    return np.where(np.isnan(values), np.nan, high if abs(high) > noise else 0.0)


def name_scale(axis: Any, variable: Variable) -> None:
    """Give an axis the variable's name, and ticks that show its dates or levels."""
    from matplotlib import dates

    is_duration = variable.kind not in ("numbers", "labels") and variable.start is None
    axis.set_label_text(plain(variable.name) + (" (days)" if is_duration else ""))
    if variable.start is not None:
        untyped: Any = dates
        locator = untyped.AutoDateLocator(minticks=3, maxticks=8)
        axis.set_major_locator(locator)
        axis.set_major_formatter(untyped.ConciseDateFormatter(locator))
    elif variable.is_factor:
        ticks = range(0, len(variable.levels), len(variable.levels) // _MOST_LEVEL_TICKS + 1)
        set_names(axis, ticks, [plain(variable.levels[i], 24) for i in ticks])
        getattr(axis.axes, f"set_{axis.axis_name}lim")(-0.6, len(variable.levels) - 0.4)


def set_names(axis: Any, ticks: Any, names: list[str]) -> None:
    """Names as tick labels, slanted if they would not fit side by side."""
    room = axis.axes.bbox.width / axis.axes.figure.dpi * 11
    slanted = axis.axis_name == "x" and max(map(len, names), default=0) * len(names) > room
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(ticks, names, **slant)


def as_text(value: Any) -> str:
    """A value of the data, or a row's label, as short as it can be written."""
    if isinstance(value, float):
        return f"{round(value, 1):.15g}" if 1e3 <= abs(value) < 1e14 else f"{value:.4g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return ", ".join(map(as_text, value)) if isinstance(value, tuple) else str(value)


def points(ax: "Axes", x: Floats, y: Floats, counts: Floats | None, size: float = 18) -> None:
    """A mark for each row; or, of many rows, their density, with marks where they are sparse."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) > MOST_MARKS:
        repeats = None if counts is None else counts[known]
        known = known[_density(ax, x[known], y[known], repeats)]
        ax.scatter(x[known], y[known], s=size / 5, color=_THIN, linewidths=0, rasterized=True)
    else:
        series(ax, x, y, counts, known, BLUE, "o", size)


def series(
    ax: "Axes",
    x: Floats,
    y: Floats,
    counts: Floats | None,
    rows: Integers,
    colour: str,
    marker: Any,
    size: float = 18,
) -> None:
    """Marks for some rows. Their areas grow with the frequency weights."""
    is_crowd = len(rows) > _MOST_AS_VECTORS
    areas = np.full(len(rows), size / 2 if is_crowd else size, dtype=np.float64)
    if counts is not None:
        areas *= 1 + 5 * (counts[rows] - 1) / max(counts.max() - 1, 5)
    style: dict[str, Any] = {"alpha": 0.4 if is_crowd else 0.75, "rasterized": is_crowd}
    ax.scatter(x[rows], y[rows], areas, color=colour, marker=marker, linewidths=0, **style)


def _cells(values: Floats) -> tuple[Integers, Floats]:
    low, high = values.min(), values.max()
    if high == low:
        low, high = low - (abs(low) or 1) / 100, high + (abs(low) or 1) / 100
    cells = ((values - low) * (_CELLS / (high - low))).astype(np.intp)
    return np.minimum(cells, _CELLS - 1, out=cells), np.linspace(low, high, _CELLS + 1)


def _density(ax: "Axes", x: Floats, y: Floats, counts: Floats | None) -> Integers:
    """Shade the crowded cells of a grid, on a log scale, and return the rows in the others."""
    from matplotlib import colors

    (across, x_edges), (up, y_edges) = _cells(x), _cells(y)
    cells = up * _CELLS + across
    rows = np.bincount(cells, minlength=_CELLS**2)
    totals = rows if counts is None else np.bincount(cells, counts, _CELLS**2)
    if (rows > _SPARSE).any():
        crowded = np.where(rows > _SPARSE, totals, np.nan).reshape(_CELLS, _CELLS)
        shades = colors.LinearSegmentedColormap.from_list("rows", [_THINNEST, BLUE])
        mesh = ax.pcolormesh(x_edges, y_edges, crowded, cmap=shades, norm="log", rasterized=True)
        mesh.sticky_edges.x.clear()  # or the outermost marks would be cut in half
        mesh.sticky_edges.y.clear()
    return np.flatnonzero(rows[cells] <= _SPARSE)


def thinned(x: Floats, y: Floats, rows: Integers, most: int) -> Integers:
    """About ``most`` of the rows, evenly through the data, and those at the ends of x and y."""
    if len(rows) <= most:
        return rows
    # Steps of the golden ratio do not fall in with any cycle in the order of the rows.
    kept = [(np.arange(most) * _GOLDEN % 1 * len(rows)).astype(np.intp)]
    ends = max(most // 40, 1)
    for values in (x[rows], y[rows]):
        order = values.argpartition([ends, -ends])
        kept += [order[:ends], order[-ends:]]
    return rows[np.unique(np.concatenate(kept))]


def largest(values: Floats, count: int) -> Integers:
    """The positions of the greatest values that are above zero, the greatest first."""
    rows = np.flatnonzero(values > 0)
    if len(rows) > count:
        rows = rows[values[rows].argpartition(-count)[-count:]]
    return rows[np.argsort(-values[rows], kind="stable")]

"""Rows as marks and labels, however many there are, on scales of numbers, dates or levels."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.plot.canvas import BLUE, GREY, Axes, escaped, rim, shortened

MOST_MARKS = 3000
_CELLS = 110
_SPARSE = 2
_THIN, _THINNEST = "#59a3cd", "#a6cde4"
_MOST_AS_VECTORS = 300
_MOST_ABOVE_LINES = 100
_GOLDEN = (5**0.5 - 1) / 2
_ROUNDING, _NEGLIGIBLE = 32 * np.finfo(np.float64).eps, 1e-10
# The lengths of labels are in points.
_FONT_SIZE = 8
_GAPS = np.array([1.0, 9, 18, 30, 45])
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200])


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


def as_text(value: Any) -> str:
    """A value of the data, or a row's label, as short as it can be written."""
    if isinstance(value, float):
        return f"{round(value, 1):.15g}" if 1e3 <= abs(value) < 1e14 else f"{value:.4g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return ", ".join(map(as_text, value)) if isinstance(value, tuple) else str(value)


def points(ax: Axes, x: Floats, y: Floats, counts: Floats | None, size: float = 18) -> None:
    """A mark for each row; or, of many rows, their density, with marks where they are sparse."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) > MOST_MARKS:
        repeats = None if counts is None else counts[known]
        known = known[_density(ax, x[known], y[known], repeats)]
        ax.scatter(x[known], y[known], s=size / 5, color=_THIN, linewidths=0, rasterized=True)
    else:
        series(ax, x, y, counts, known, BLUE, "o", size)


def series(
    ax: Axes,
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
    # A line's rim would hide the marks that it passes through, and of a few each one counts.
    style["zorder"] = 3.5 if len(x) <= _MOST_ABOVE_LINES else 1
    ax.scatter(x[rows], y[rows], areas, color=colour, marker=marker, linewidths=0, **style)


def _cells(values: Floats) -> tuple[Integers, Floats]:
    low, high = values.min(), values.max()
    if high == low:
        low, high = low - (abs(low) or 1) / 100, high + (abs(low) or 1) / 100
    cells = ((values - low) * (_CELLS / (high - low))).astype(np.intp)
    return np.minimum(cells, _CELLS - 1, out=cells), np.linspace(low, high, _CELLS + 1)


def _density(ax: Axes, x: Floats, y: Floats, counts: Floats | None) -> Integers:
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


def label_rows(
    ax: Axes, rows: Rows, chosen: Integers, x: Floats, y: Floats, radii: Floats | None = None
) -> None:
    """Label the ``chosen`` rows from the data's index, by `label_marks`."""
    texts = [shortened(as_text(label), 24) for label in rows.labels()[chosen]]
    label_marks(ax, texts, chosen, x, y, radii)


def label_marks(
    ax: Axes, texts: list[str], chosen: Integers, x: Floats, y: Floats, radii: Floats | None = None
) -> None:
    """Label the ``chosen`` marks, each where it covers no other label and as few marks as it can.

    Call it once all else is drawn. If room runs out, the first have it.
    """
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    ax.autoscale_view()
    scale, font = 72 / ax.figure.dpi, FontProperties(size=_FONT_SIZE)
    corner, far_corner = ax.bbox.get_points() * scale
    sample = np.union1d(chosen, np.arange(0, len(x), len(x) // MOST_MARKS + 1))
    marks = ax.transData.transform(np.column_stack([x[sample], y[sample]])) * scale
    spots = marks[sample.searchsorted(chosen)]
    radii = np.full(len(chosen), 3.0) if radii is None else radii
    taken = [(spot, np.full(2, 0.7 * radius)) for spot, radius in zip(spots, radii, strict=True)]
    directions = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
    gaps = _GAPS.repeat(len(_ANGLES))
    for row, text, spot, radius in zip(chosen, texts, spots, radii, strict=True):
        if not np.isfinite(spot).all():
            continue
        width = text_to_path.get_text_width_height_descent(text, font, False)[0]
        half = np.array([width / 2 + 2, _FONT_SIZE / 2 + 1.5])
        outward = directions / np.abs(directions).max(axis=1, keepdims=True)
        centres = spot + directions * (radius + gaps)[:, None] + outward * half
        free = ((centres - half >= corner) & (centres + half <= far_corner)).all(axis=1)
        for middle, reach in taken:
            free &= ~(np.abs(centres - middle) < half + reach).all(axis=1)
        if not free.any():
            continue
        covered = (np.abs(centres[:, None] - marks) < half + 1).all(axis=2).sum(axis=1)
        best = np.where(free, np.minimum(covered, 4) * 10 + gaps, np.inf).argmin()
        taken.append((centres[best], half))
        leader = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0, "shrinkB": radius}
        ax.annotate(
            escaped(text),
            (x[row], y[row]),
            tuple(centres[best] - spot),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=_FONT_SIZE,
            arrowprops=leader if gaps[best] > _GAPS[0] else None,
            bbox={"pad": 0.5, "facecolor": "none", "edgecolor": "none"},
            path_effects=rim(ax),
            in_layout=False,
        )

"""Row labels, each put where it covers no other and as few marks as it can."""

from typing import TYPE_CHECKING

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.plot.canvas import GREY, as_written, rim, shortened
from linreg.plot.marks import MOST_MARKS, as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths are in points.
_FONT_SIZE = 8
_GAPS = np.array([1.0, 9, 18, 30, 45])
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200])


def label_rows(
    ax: "Axes", rows: Rows, chosen: Integers, x: Floats, y: Floats, radii: Floats | None = None
) -> None:
    """Label the ``chosen`` rows, once all else is drawn. If room runs out, the first have it."""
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
    for row, label, spot, radius in zip(chosen, rows.labels()[chosen], spots, radii, strict=True):
        if not np.isfinite(spot).all():
            continue
        text = shortened(as_text(label), 24)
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
            as_written(text),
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

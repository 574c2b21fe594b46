"""Axes to draw on, the colours, and text that is shown as it is written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg.errors import ArgumentError, missing_extra
from linreg.report.tex import escape, with_letters

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette for colour-blind readers. Each series has a shape and a dash too.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#808080"
_COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY)
_MARKERS = "os^DvPX*<>ph"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MOST_SERIES = len(_MARKERS)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
_LONGEST_TEXT = 60


def pyplot() -> Any:
    """matplotlib.pyplot, or an error that says how to install it."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise missing_extra("A plot", "matplotlib", "plot") from error
    return plt


def axes(ax: Any, size: tuple[float, float] | None = None) -> "Axes":
    """The caller's axes, or those of a new figure."""
    found: Axes = grid(ax, 1, 1, size)[1][0]
    return found


def grid(
    ax: Any, rows: int, columns: int, size: tuple[float, float] | None
) -> tuple["Figure", list["Axes"]]:
    """The caller's axes, row by row, or those of a new figure."""
    plt, count = pyplot(), rows * columns
    if ax is None:
        figure, made = plt.subplots(
            rows, columns, figsize=size, squeeze=False, layout="constrained"
        )
        return figure, list(made.flat)
    given = _flattened(ax)
    if len(given) != count or not all(isinstance(each, plt.Axes) for each in given):
        wanted = "one matplotlib Axes" if count == 1 else f"{count} matplotlib Axes"
        raise ArgumentError(f"ax= takes {wanted}, as plt.subplots({rows}, {columns}) makes.")
    return given[0].figure.figure, given


def _flattened(ax: Any) -> list[Any]:
    if isinstance(ax, list | tuple) or np.ndim(ax):
        return [each for part in ax for each in _flattened(part)]
    return [ax]


def plain(text: object, longest: int = _LONGEST_TEXT) -> str:
    """A user's name, cut to a length that fits, as matplotlib must have it to show it as text."""
    return as_written(shortened(text, longest))


def shortened(text: object, longest: int) -> str:
    """Text of at most ``longest`` characters, with its middle cut out if need be."""
    whole = str(text)
    if len(whole) <= longest:
        return whole
    return f"{whole[: longest // 2]}…{whole[-((longest - 1) // 2) :]}"


def as_written(text: str) -> str:
    """Escape text, which matplotlib would read as LaTeX between dollars or under ``usetex``."""
    from matplotlib import rcParams

    if rcParams["text.usetex"]:
        return "\n".join(with_letters(escape(line), "{}") for line in text.split("\n"))
    return text.replace("$", r"\$")


def name_axes(ax: "Axes", x: object, y: object, title: str = "") -> None:
    """Label both axes and set any title, all as plain text."""
    ax.set_xlabel(plain(x))
    ax.set_ylabel(plain(y))
    if title:
        ax.set_title(plain(title, 3 * _LONGEST_TEXT), fontsize="medium", wrap=True)


def legend(ax: "Axes", entries: Sequence[tuple[Any, object]], **options: Any) -> None:
    """Draw a legend from pairs of an artist and its name."""
    # The texts are set afterwards, since matplotlib may drop a label that starts with _.
    handles = [handle for handle, _ in entries]
    made = ax.legend(handles, ["-"] * len(entries), **{"fontsize": "small", **options})
    for text, (_, name) in zip(made.get_texts(), entries, strict=True):
        text.set_text(plain(name))


def rim(ax: "Axes") -> list[Any]:
    """Path effects that set a line or a text off from a dense cloud, also in grey."""
    from matplotlib.patheffects import withStroke

    return [withStroke(linewidth=3, foreground=ax.get_facecolor())]


def series_style(number: int) -> tuple[str, str, Any]:
    """The colour, marker and dash of one of several series."""
    return (
        _COLOURS[number % len(_COLOURS)],
        _MARKERS[number % len(_MARKERS)],
        _DASHES[number % len(_DASHES)],
    )

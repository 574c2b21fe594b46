"""Axes to draw on, the colours, and text that is shown as it is written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linreg.data.variables import Variable
from linreg.errors import ArgumentError, missing_extra
from linreg.report.tex import escape, with_letters

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure
else:
    Axes = Figure = Any

# From Okabe and Ito's palette for colour-blind readers. Each series has a shape and a dash too.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#808080"
_COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY)
_MARKERS = "os^DvPX*<>ph"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MOST_SERIES = len(_MARKERS)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}
_LONGEST_TEXT = 60
_MOST_LEVEL_TICKS = 40


def pyplot() -> Any:
    """matplotlib.pyplot, or an error that says how to install it."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise missing_extra("A plot", "matplotlib", "plot") from error
    return plt


def axes(ax: Any, size: tuple[float, float] | None = None) -> Axes:
    """The caller's axes, or those of a new figure."""
    return grid(ax, 1, 1, size)[1][0]


def grid(
    ax: Any, rows: int, columns: int, size: tuple[float, float] | None
) -> tuple[Figure, list[Axes]]:
    """The caller's axes, row by row, or those of a new figure."""
    plt, count = pyplot(), rows * columns
    if ax is None:
        figure, made = plt.subplots(
            rows, columns, figsize=size, squeeze=False, layout="constrained"
        )
        return figure, list(made.flat)
    from matplotlib.cbook import flatten

    given = list(flatten([ax]))
    if len(given) != count or not all(isinstance(each, plt.Axes) for each in given):
        wanted = "one matplotlib Axes" if count == 1 else f"{count} matplotlib Axes"
        raise ArgumentError(f"ax= takes {wanted}, as plt.subplots({rows}, {columns}) makes.")
    return given[0].figure.figure, given


def plain(text: object, longest: int = _LONGEST_TEXT) -> str:
    """A user's name, cut to a length that fits, as matplotlib must have it to show it as text."""
    return escaped(shortened(text, longest))


def shortened(text: object, longest: int) -> str:
    """Text of at most ``longest`` characters, with its middle cut out if need be."""
    whole = str(text)
    if len(whole) <= longest:
        return whole
    return f"{whole[: longest // 2]}…{whole[-((longest - 1) // 2) :]}"


def escaped(text: str) -> str:
    """Escape text, which matplotlib would read as LaTeX between dollars or under ``usetex``."""
    from matplotlib import rcParams

    if rcParams["text.usetex"]:
        return "\n".join(with_letters(escape(line), "{}") for line in text.split("\n"))
    return text.replace("$", r"\$")


def name_axes(ax: Axes, x: object, y: object, title: str = "") -> None:
    """Label both axes, each with text or with a `Variable` and its scale, and set any title."""
    for axis, name in ((ax.xaxis, x), (ax.yaxis, y)):
        if isinstance(name, Variable):
            name_scale(axis, name)
        else:
            axis.set_label_text(plain(name))
    if title:
        ax.set_title(plain(title, 3 * _LONGEST_TEXT), fontsize="medium", wrap=True)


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


def legend(ax: Axes, entries: Sequence[tuple[Any, object]], **options: Any) -> None:
    """Draw a legend from pairs of an artist and its name."""
    # The texts are set afterwards, since matplotlib may drop a label that starts with _.
    handles = [handle for handle, _ in entries]
    made = ax.legend(handles, ["-"] * len(entries), **{"fontsize": "small", **options})
    for text, (_, name) in zip(made.get_texts(), entries, strict=True):
        text.set_text(plain(name))


def rim(ax: Axes) -> list[Any]:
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

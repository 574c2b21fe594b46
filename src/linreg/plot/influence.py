"""What single rows do to the fit, and the panel that sets this beside the residuals."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.diagnostics import influence as measures
from linreg.diagnostics import outlier_map as kinds_of_row
from linreg.diagnostics.scaled import plain_residuals, suspects
from linreg.errors import listing
from linreg.model.estimator import Capability
from linreg.model.leverage import deletions
from linreg.model.outlying import predictor_distances
from linreg.model.state import State
from linreg.plot import marks, residuals
from linreg.plot.canvas import BLUE, GUIDE, RED, Axes, Figure, axes, grid, legend, name_axes, plain

_MOST_LABELS, _FEW_LABELS = 14, 5
_MOST_BUBBLES = 100
_MOST_STEMS = 500
_LEAST_AREA, _MOST_AREA = 8, 260
_KIND_STYLES = ("#e69f00", "^"), ("#009e73", "s"), (RED, "D")


def _left_out(state: State, values: Floats) -> str:
    """The rows with no finite measure are the most influential, so they must not just vanish."""
    labels = state.rows.labels()[np.flatnonzero(~np.isfinite(values))]
    return f" (off the scale: {listing(labels, 3, marks.as_text)})" if len(labels) else ""


def influence(state: State, ax: Any) -> Axes:
    """Draw studentized residuals against leverage, with Cook's distance as the marks' area."""
    state.require(Capability.DELETION, "The influence plot")
    rows, drawn = state.rows, axes(ax)
    names = "Leverage", "Studentized residual"
    name_axes(drawn, *names, "Influence")
    if residuals.says_why_empty(state, drawn):
        return drawn
    leverage, y = state.remember(deletions).leverage, state.remember(measures.student_residuals)
    x = marks.levelled(leverage, leverage.max())  # in a balanced design, all are equal
    remark = _left_out(state, y) or ": area shows Cook's distance"
    name_axes(drawn, *names, f"Influence{remark}")
    known, distances = np.isfinite(y), np.nan_to_num(measures.cooks(state))
    areas = _LEAST_AREA + _MOST_AREA * distances / (distances[known].max(initial=0) or 1)
    strong, harmless = (each[known[each]] for each in suspects(state))
    is_long = rows.length > marks.MOST_MARKS
    if is_long:
        marks.points(drawn, x, y, rows.frequency)
        strong, harmless, areas = strong[:_MOST_BUBBLES], harmless[:0], areas / 3
    else:
        rest = np.setdiff1d(np.flatnonzero(known), [*strong, *harmless])
        drawn.scatter(x[rest], y[rest], areas[rest], color=BLUE, alpha=0.5, linewidths=0)
    entries = []
    kinds = (strong, "influential", "o", RED), (harmless, "unusual only", "s", "none")
    for chosen, name, marker, fill in kinds:
        style: dict[str, Any] = {"marker": marker, "fc": fill, "ec": "#404040", "alpha": 0.7}
        if len(chosen):
            drawn.scatter(x[chosen], y[chosen], areas[chosen], label=name, **style)
            entries.append((drawn.scatter([], [], 30, **style), name))
    for height in (-2, 2):
        drawn.axhline(height, **GUIDE)
    if (twice := 2 * state.hat_rank / state.observations) < x.max():
        drawn.axvline(twice, **GUIDE)
    drawn.margins(0.1)
    drawn.locator_params(axis="x", nbins=6)
    if entries:  # in a strip of its own, since any corner may hold the row that matters
        low, high = drawn.get_ylim()
        drawn.set_ylim(low - 0.1 * (high - low), high)
        legend(drawn, entries, loc="lower center", ncols=2, borderpad=0.3)
    remote = marks.largest(np.where(known, x - twice, 0), 2)
    chosen = pd.unique(np.concatenate([strong, harmless, remote, marks.largest(distances, 1)]))
    chosen = chosen[: _FEW_LABELS if is_long else _MOST_LABELS]
    marks.label_rows(drawn, rows, chosen, x, y, np.sqrt(areas[chosen]) / 2 + 1)
    return drawn


def cooks_distance(state: State, ax: Any) -> Axes:
    """Draw each row's Cook's distance as a stem, and label the tallest."""
    state.require(Capability.DELETION, "Cook's distance")
    rows, drawn = state.rows, axes(ax)
    names = "Position of the row", "Cook's distance"
    name_axes(drawn, *names, "Cook's distances")
    if residuals.says_why_empty(state, drawn):
        return drawn
    y, x = measures.cooks(state), _positions(state)
    name_axes(drawn, *names, f"Cook's distances{_left_out(state, y)}")
    # Of stems too close to tell apart, only the tallest would show.
    run = -(-len(y) // _MOST_STEMS)
    padded = np.pad(np.nan_to_num(y), (0, -len(y) % run)).reshape(-1, run)
    tallest = padded.argmax(axis=1) + run * np.arange(len(padded))
    drawn.vlines(x[tallest], 0, y[tallest], color=BLUE, linewidth=1)
    strong = suspects(state).influential[: _FEW_LABELS if run > 1 else _MOST_LABELS]
    chosen = marks.largest(y, max(len(strong), 3))
    drawn.plot(x[chosen], y[chosen], "o", color=RED, markersize=4)
    drawn.margins(y=0.1)
    drawn.set_ylim(bottom=0)
    drawn.locator_params(axis="x", integer=True)
    marks.label_rows(drawn, rows, chosen, x, y)
    return drawn


def robust_weights(state: State, y: Floats, ax: Any) -> Axes:
    """The weights ``y`` that an estimator gave the rows, shape (n,), in place of influence."""
    x, drawn = _positions(state), axes(ax)
    marks.points(drawn, x, y, state.rows.frequency)
    drawn.set_ylim(-0.08, 1.08)
    name_axes(drawn, "Position of the row", "Robust weight", "Robust weights")
    marks.label_rows(drawn, state.rows, marks.largest(1 - y, _FEW_LABELS), x, y)
    return drawn


def outlier_map(state: State, ax: Any) -> Axes:
    """Draw robust residuals against robust distances, with a mark for each kind of row."""
    table, drawn = kinds_of_row.outlier_map(state, "plot.outlier_map()"), axes(ax)
    name_axes(drawn, "Robust distance of the predictors", "Standardized residual", "Outlier map")
    if residuals.says_why_empty(state, drawn):
        return drawn
    x, y, rows = table["distance"].to_numpy(), table["std_residual"].to_numpy(), state.rows
    codes, entries = table["kind"].cat.codes.to_numpy(), []
    marks.points(drawn, np.where(codes, np.nan, x), y, rows.frequency)
    for code, (colour, marker) in enumerate(_KIND_STYLES, 1):
        if len(chosen := marks.thinned(x, y, np.flatnonzero(codes == code), marks.MOST_MARKS)):
            marks.series(drawn, x, y, rows.frequency, chosen, colour, marker, 28)
            entries.append((drawn.collections[-1], kinds_of_row.KINDS[code]))
    across, up = state.remember(predictor_distances).limit, kinds_of_row.RESIDUAL_LIMIT
    for height in (-up, up):
        drawn.axhline(height, **GUIDE)
    if np.isfinite(across):
        drawn.axvline(across, **GUIDE)
    drawn.margins(0.1)
    if entries:
        low, high = drawn.get_ylim()
        drawn.set_ylim(low - 0.1 * (high - low), high)
        legend(drawn, entries, loc="lower center", ncols=3, borderpad=0.3)
    beyond = np.maximum(np.abs(y) / up, x / across) - 1
    most = _FEW_LABELS if rows.length > marks.MOST_MARKS else _MOST_LABELS
    marks.label_rows(drawn, rows, marks.largest(beyond, most), x, y)
    return drawn


def _positions(state: State) -> Floats:
    """In the caller's data, so that dropped rows leave gaps."""
    rows = state.rows
    return np.asarray(np.arange(rows.length) if rows.positions is None else rows.positions, float)


def panel(state: State, ax: Any) -> Figure:
    """The four plots to look at first."""
    plain_residuals(state)  # a fit without rows fails here, before a figure is opened
    figure, cells = grid(ax, 2, 2, (9.5, 7.5))
    residuals.residuals(state, None, cells[0])
    residuals.qq(state, 0.95, cells[1])
    residuals.scale_location(state, cells[2])
    if state.supports(Capability.DELETION):
        influence(state, cells[3])
    elif (weights := state.estimator.row_weights(state)) is not None:
        robust_weights(state, weights, cells[3])
    else:
        cells[3].set_axis_off()
    if ax is None:
        figure.suptitle(plain(state.design.formula, 90))
    return figure

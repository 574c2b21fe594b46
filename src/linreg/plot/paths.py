"""A criterion along a search: the steps of a selection, or the powers of Box and Cox."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.plot.canvas import BLUE, GUIDE, RED, Axes, axes, legend, name_axes, plain, set_names

_NAMES = {"aic": "AIC", "bic": "BIC", "cp": "Cp", "adj_r2": "Adjusted R²", "p_value": "p-value"}
_MOST_TICKS = 40


def selection_path(table: pd.DataFrame, criterion: str, ax: Any, *, best: int) -> Axes:
    """``table[criterion]`` against the index, with each step's ``term`` if there is that column.

    ``best`` is the index label to mark.
    """
    values = table[criterion].to_numpy(dtype=np.float64)
    x, drawn = table.index.to_numpy(), axes(ax)
    drawn.plot(x, values, marker="o", markersize=4, color=BLUE)
    if criterion == "p_value" and (values > 0).any() and not (values == 0).any():
        drawn.set_yscale("log")
    ring = drawn.plot([best], values[x == best], "o", ms=12, mfc="none", mec=RED, mew=1.5)
    legend(drawn, [(ring[0], "best")])
    # On the axis, names cannot collide with each other or with the line.
    every = slice(None, None, len(x) // _MOST_TICKS + 1)
    names = [plain(label, 30) for label in table.index[every]]
    if "term" in table:
        terms = table["term"].iloc[every].astype(object).fillna("")
        names = [f"{n}: {plain(t, 30)}" if t else n for n, t in zip(names, terms, strict=True)]
    set_names(drawn.xaxis, x[every], names)
    name_axes(drawn, str(table.index.name or "step").capitalize(), _NAMES.get(criterion, criterion))
    return drawn


def power_profile(
    profile: pd.DataFrame, power: float, lower: float, upper: float, level: float, ax: Any
) -> Axes:
    """The log-likelihood near its peak, since the far tails would flatten what counts."""
    drawn, powers, heights = axes(ax), profile["power"], profile["loglik"]
    ends = np.clip([lower, upper], powers.min(), powers.max())
    near = profile[powers.between(*(power + 2.001 * (ends - power)))]
    drawn.plot(near["power"], near["loglik"], color=BLUE)
    span = drawn.axvspan(ends[0], ends[1], color=BLUE, alpha=0.15, linewidth=0)
    peak = drawn.axvline(power, **GUIDE)
    drawn.plot([power], [heights.max()], "o", color=RED)
    interval = f"{100 * level:g}% interval {lower:.3f} to {upper:.3f}"
    legend(drawn, [(peak, f"power {power:.3f}"), (span, interval)], loc="lower center")
    name_axes(drawn, "Power", "Log-likelihood", "Box-Cox profile")
    return drawn

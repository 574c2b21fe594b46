"""A fit's coefficients and its held-out error, along the penalties that were tried."""

from typing import Any

import numpy as np

from linreg.errors import ModelError
from linreg.model.state import State
from linreg.plot.canvas import BLUE, GREY, GUIDE, Axes, axes, legend, name_axes, series_style

_MOST_NAMED = 10


def path(state: State, ax: Any) -> Axes:
    """Draw each coefficient times its column's standard deviation, and name the largest."""
    details, first = _details(state, "plot.path()"), int(state.design.has_intercept)
    table = (details.path * details.scales).iloc[:, first:]
    drawn = axes(ax)
    from matplotlib.collections import LineCollection

    values, x = table.to_numpy().T, table.index.to_numpy()
    # The largest at the fit's own penalty, and then those that enter first.
    order = np.lexsort((-np.count_nonzero(values, axis=1), -table.loc[details.penalty].abs()))
    order = order[values.any(axis=1)[order]]
    others = [np.column_stack([x, values[i]]) for i in order[_MOST_NAMED:]]
    drawn.add_collection(LineCollection(others, colors=GREY, linewidths=0.5, alpha=0.5))
    entries = []
    for number, i in enumerate(order[:_MOST_NAMED]):
        colour, _, dash = series_style(number)
        entries.append(
            (drawn.plot(x, values[i], color=colour, linestyle=dash)[0], table.columns[i])
        )
    entries.append(_own_penalty(drawn, details))
    legend(drawn, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    name_axes(drawn, "Penalty", "Coefficient per standard deviation", "Path of the coefficients")
    return drawn


def validation(state: State, ax: Any) -> Axes:
    """Draw the held-out mean squared error, in a band of one standard error."""
    details = _details(state, "plot.validation()")
    if "mse" not in details.curve:
        raise ModelError(
            f"plot.validation() needs a penalty that was chosen, and this fit from "
            f"{state.estimator.name} was given one. Use fit.update(penalty='cv')."
        )
    x, (mse, se) = details.curve.index.to_numpy(), details.curve[["mse", "se"]].to_numpy().T
    drawn = axes(ax)
    drawn.plot(x, mse, color=BLUE)
    band = drawn.fill_between(x, mse - se, mse + se, color=BLUE, alpha=0.15, linewidth=0)
    legend(drawn, [(band, "±1 SE"), _own_penalty(drawn, details)])
    name_axes(drawn, "Penalty", "Held-out mean squared error", "Validation curve")
    return drawn


def _details(state: State, what: str) -> Any:
    details = state.estimator.details(state)
    if not getattr(details, "penalty", 0):
        raise ModelError(
            f"{what} needs a penalty, and this fit from {state.estimator.name} has none."
        )
    return details


def _own_penalty(ax: Axes, details: Any) -> tuple[Any, str]:
    """Mark it on a logarithmic axis, and return its entry for a legend."""
    ax.set_xscale("log")
    return ax.axvline(details.penalty, **GUIDE), f"{details.penalty:.3g} ({details.df:.3g} df)"

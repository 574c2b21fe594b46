"""The effects of a factorial against what noise alone would give (Daniel, 1959)."""

from typing import Any

import numpy as np
from scipy import special

from linreg.diagnostics.factorial import lenth
from linreg.model.state import State
from linreg.plot.canvas import BLUE, GREY, RED, Axes, axes, legend, name_axes, shortened
from linreg.plot.marks import label_marks

_MOST_LABELS = 12


def half_normal(state: State, ax: Any) -> Axes:
    """Draw the effects' sizes, the line of noise and Lenth's margins. Name those past the first."""
    table = lenth(state)
    table = table.iloc[np.argsort(table["effect"].abs().to_numpy(), kind="stable")]
    sizes, count, pse = table["effect"].abs().to_numpy(), len(table), table.attrs["pse"]
    quantiles = special.ndtri(0.5 + (np.arange(count) + 0.5) / (2 * count))
    drawn = axes(ax)
    drawn.plot(quantiles, sizes, "o", color=BLUE, zorder=3)
    end = 1.08 * quantiles[-1]
    if pse > 0:
        entries = [(drawn.plot([0, end], [0, pse * end], color=GREY)[0], f"Noise: PSE = {pse:.4g}")]
        for key, dash, name in (
            ("margin", "--", "Margin"),
            ("simultaneous_margin", ":", "Simultaneous margin"),
        ):
            line = drawn.axhline(table.attrs[key], color=RED, linewidth=1, linestyle=dash)
            entries.append((line, f"{name} at 5%"))
        legend(drawn, entries[::-1], loc="upper left")
    drawn.set_xlim(0, end)
    drawn.set_ylim(0, 1.04 * drawn.get_ylim()[1])
    is_named = table["p_value"] < 0.05 if pse > 0 else sizes > 0
    chosen = np.flatnonzero(is_named)[::-1][:_MOST_LABELS]
    effects = table["effect"].iloc[chosen]
    names = [shortened(str(name), 30) + " (negative)" * (e < 0) for name, e in effects.items()]
    label_marks(drawn, names, chosen, quantiles, sizes)
    name_axes(drawn, "Half-normal quantile", "Size of the effect", "Half-normal plot of effects")
    return drawn

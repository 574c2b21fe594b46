"""Effects over time, against a reference period."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import listing
from linreg.inference.event_study import period_effects
from linreg.model.state import State
from linreg.plot.canvas import BLUE, GUIDE, Axes, axes, name_axes, plain, set_names
from linreg.plot.curves import response_name
from linreg.terms.categorical import level_text

_MOST_TICKS = 16


def event_study(state: State, term: Any, level: float, ax: Any) -> Axes:
    """Draw each period's estimate and interval, and the reference period at zero."""
    time, table = period_effects(state, term, level)
    is_reference, is_known = np.arange(len(table)) == time.reference, table["estimate"].notna()
    names, x = np.array([level_text(each) for each in time.levels]), _places(time.levels)
    drawn, shown = axes(ax), (is_known & ~is_reference).to_numpy()
    estimate, lower, upper = table[shown].to_numpy().T
    drawn.plot(x[shown], estimate, "o", color=BLUE)
    drawn.vlines(x[shown], lower, upper, BLUE)
    drawn.plot(x[is_reference], [0.0], "o", color=BLUE, mfc=drawn.get_facecolor(), zorder=3)
    drawn.axhline(0, **GUIDE)
    ticks = np.flatnonzero(is_known)[:: is_known.sum() // (_MOST_TICKS + 1) + 1]
    set_names(drawn.xaxis, x[ticks], [plain(name, 24) for name in names[ticks]])
    title = f"Against {time.name} = {names[time.reference]}"
    remarks = {"Not estimable": names[~is_known]}
    if np.isfinite(lower).any():
        title += f", with {100 * level:g}% intervals"
        remarks["No interval"] = names[shown][np.isnan(lower)]
    notes = [f"{remark}: {listing(own, 6, str)}" for remark, own in remarks.items() if len(own)]
    name_axes(drawn, time.name, f"Effect on {response_name(state)}", "\n".join([title, *notes]))
    return drawn


def _places(levels: tuple[Any, ...]) -> Any:
    """Numbers, even as text, and times keep their spacing. Other levels are one apart."""
    places = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy(float)
    if np.isfinite(places).all():
        return places
    return np.arange(float(len(levels)))

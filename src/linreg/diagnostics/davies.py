"""Whether there is a break at all.

Without a break its place means nothing, so the usual t test does not apply. This takes the largest
t over a grid of places, and bounds its p-value by the length of the path that the added column
traces (Davies, 2002; Hotelling, 1939). The bound holds at any sample size for normal errors.
"""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.blocks import cross
from linreg.design.expressions import Frame
from linreg.design.preparation import choose_predictor
from linreg.diagnostics.auxiliary import untestable
from linreg.diagnostics.normality import quantiles
from linreg.errors import check_option
from linreg.estimation import estimate
from linreg.formula.syntax import label
from linreg.inference.degeneracy import why_no_inference
from linreg.inference.result import HypothesisTest
from linreg.state import State

_NAME = "Davies test"
_PLACES = 24
# A column that the model explains this closely leaves only rounding to test.
_LEAST_LEFT = 1e-10


def break_test(state: State, on: str | None, jump: bool | None) -> HypothesisTest:
    check_option("jump", jump, (None, True, False))
    if (breaks := state.breaks) is not None and on in (None, label(breaks.on)):
        variable, jump = breaks.on, breaks.jump if jump is None else jump
        state = estimate(breaks.without, state.rows)
    else:
        variable = choose_predictor(state.design, on)
    null = f"there is no {'break' if jump else 'change of slope'} along {label(variable)}"
    if reason := why_no_inference(state):
        return untestable(_NAME, null, "t", reason)
    x = Frame(state.design.sources.scope, state.rows).column(variable)
    levels = np.linspace(0, 1, _PLACES + 2)[1:-1]
    places = np.unique(quantiles(x, state.rows.frequency, levels))
    paths = [_along(state, x, places, degree) for degree in ((0, 1) if jump else (1,))]
    found = [path for path in paths if path is not None]
    if not found or state.df_resid < 2:
        return untestable(_NAME, null, "t", "There are too few distinct values for a break.")
    p_value, t, place = min(found)
    note = f"The evidence is strongest near {label(variable)} = {place:.7g}."
    p_value = min(p_value * len(found), 1.0)
    return HypothesisTest(_NAME, null, "t", t, p_value, state.df_resid - 1, place, note=note)


def _along(
    state: State, x: Floats, places: Floats, degree: int
) -> tuple[float, float, float] | None:
    """The p-value, the largest t and its place, for jumps (degree 0) or hinges (1)."""
    weights, width = state.rows.weights, float(np.ptp(x)) or 1.0

    def on_block(block: slice, values: Floats) -> Floats:
        beyond = (x[block] - places[:, None]) / width
        added = np.maximum(beyond, 0) if degree else beyond > 0
        values[-1] /= state.residual_length
        stacked = np.vstack([added, values], dtype=np.float64)
        own = stacked[: len(places)]
        return cross(own if weights is None else own * weights[block], stacked)

    sums = state.sum_rows(on_block, state.whitened_and_residual)
    own, on_model, on_residuals = np.split(sums, [len(places), -1], axis=1)
    left = own - on_model @ on_model.T
    usable = np.flatnonzero(left.diagonal() > _LEAST_LEFT * own.diagonal())
    if not len(usable):
        return None
    lengths = np.sqrt(left.diagonal()[usable])
    turns = np.abs(left[usable[:-1], usable[1:]]) / (lengths[:-1] * lengths[1:])
    path = float(np.arccos(np.minimum(turns, 1)).sum())
    correlations = on_residuals[usable, 0] / lengths
    best = int(np.abs(correlations).argmax())
    df, rest = state.df_resid - 1, max(1 - float(correlations[best]) ** 2, 0.0)
    t = float(correlations[best]) * (math.sqrt(df / rest) if rest else math.inf)
    crossings = path / math.pi * rest ** (max(df - 1, 0) / 2)
    return 2 * float(special.stdtr(df, -abs(t))) + crossings, t, float(places[usable[best]])

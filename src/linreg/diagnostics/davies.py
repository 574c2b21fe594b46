"""Whether there is a break at all.

Without a break its place means nothing, so the usual t test does not apply. This takes the largest
t over a grid of places, and bounds its p-value by the length of the path that the added column
traces (Davies, 2002; Hotelling, 1939). The bound holds at any sample size for normal errors.
"""

import math

import numpy as np

from linreg.arrays import Floats
from linreg.design.knots import choose_predictor
from linreg.diagnostics.auxiliary import untestable
from linreg.errors import check_option
from linreg.formula.syntax import label
from linreg.inference.partialling import residual_products
from linreg.inference.result import HypothesisTest
from linreg.model.degeneracy import why_no_inference
from linreg.model.solving import least_squares
from linreg.model.state import State, residuals
from linreg.stats.quantiles import quantiles
from linreg.stats.student import two_sided

_NAME = "Davies test"
_PLACES = 24
# A column that the model explains this closely leaves only rounding to test.
_LEAST_LEFT = 1e-10


def break_test(state: State, on: str | None, jump: bool | None) -> HypothesisTest:
    """Davies's test for a change of slope along ``on``, and with ``jump`` for a step too."""
    check_option("jump", jump, (None, True, False))
    state.refuse_absorbed(f"The {_NAME}")
    if (search := state.estimator.knot_search(state)) and on in (None, label(search.along)):
        variable, jump = search.along, search.jump if jump is None else jump
        state = least_squares(state.estimator.written_design(state), state.rows)
    else:
        variable = choose_predictor(state.design, on)
    null = f"there is no {'break' if jump else 'change of slope'} along {label(variable)}"
    if reason := why_no_inference(state):
        return untestable(_NAME, null, "t", reason)
    x = state.design.frame(state.rows).column(variable)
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
    width, errors = float(np.ptp(x)) or 1.0, state.remember(residuals)

    def added_and_residuals(run: slice) -> Floats:
        columns = np.empty((len(places) + 1, len(x[run])))
        added = np.subtract(x[run], places[:, None], out=columns[:-1])
        if degree:
            np.maximum(added, 0, out=added)
            added /= width
        else:
            np.greater(added, 0, out=added)
        columns[-1] = errors[run] / state.residual_length
        return columns

    products, on_model = residual_products(state, added_and_residuals)
    left, on_residuals = products[:-1, :-1], products[:-1, -1]
    explained = np.square(on_model[:-1]).sum(axis=1)
    usable = np.flatnonzero(left.diagonal() > _LEAST_LEFT * explained)
    if not len(usable):
        return None
    lengths = np.sqrt(left.diagonal()[usable])
    turns = np.abs(left[usable[:-1], usable[1:]]) / (lengths[:-1] * lengths[1:])
    path = float(np.arccos(np.minimum(turns, 1)).sum())
    correlations = on_residuals[usable] / lengths
    best = int(np.abs(correlations).argmax())
    df, rest = state.df_resid - 1, max(1 - float(correlations[best]) ** 2, 0.0)
    t = float(correlations[best]) * (math.sqrt(df / rest) if rest else math.inf)
    crossings = path / math.pi * rest ** (max(df - 1, 0) / 2)
    return float(two_sided(t, df)) + crossings, t, float(places[usable[best]])

"""The straight pieces of a model with hinges or jumps."""

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.expressions import Frame
from linreg.design.piecewise import Knot, knot_of
from linreg.errors import ModelError, OptionError, listing, suggestion
from linreg.formula.syntax import Node, label
from linreg.inference.coefficients import critical_t
from linreg.inference.estimable import is_estimable
from linreg.inference.linear import errors_of
from linreg.inference.points import names_in
from linreg.inference.subspaces import combine_coefficients
from linreg.state import State


def segments(state: State, on: str | None, level: float) -> pd.DataFrame:
    """Past a knot t, the slope gains b_hinge, and the intercept b_jump - t * b_hinge."""
    variable, knots = _knots(state, on)
    x = Frame(state.design.sources.scope, state.rows).column(variable)
    lowest, highest = float(x.min()), float(x.max())
    inside = {knot.at for knot in knots.values() if lowest <= knot.at < highest}
    starts = sorted({lowest, *inside})
    intercepts, slopes = np.zeros((2, len(starts), len(state.design.columns)))
    intercepts[:], slopes[:] = _first_line(state, variable)
    for column, (_, at, degree) in knots.items():
        past = np.array(starts) >= at
        intercepts[past, column], slopes[past, column] = (-at, 1) if degree else (1, 0)
    table = {"start": np.array(starts), "end": np.array([*starts[1:], highest])}
    for name, weights in (("intercept", intercepts), ("slope", slopes)):
        rows = combine_coefficients(state, weights).high
        rows[~is_estimable(state, weights)] = np.nan
        estimate, se = rows[:, -1], errors_of(state, rows[:, :-1])
        margin = critical_t(state.df_tests, level) * se
        table |= {name: estimate, f"{name}_se": se}
        table |= {f"{name}_lower": estimate - margin, f"{name}_upper": estimate + margin}
    return pd.DataFrame(table, pd.RangeIndex(1, len(starts) + 1, name="segment"))


def _knots(state: State, on: str | None) -> tuple[Node, dict[int, Knot]]:
    """The variable, and its knots by column. A tangent counts as the jump that it is."""
    design, breaks = state.design, state.breaks
    found: dict[Node, dict[int, Knot]] = {} if breaks is None else {breaks.on: {}}
    for term in design.terms:
        if len(term.parts) == 1 and (knot := knot_of(design, term.parts[0])):
            found.setdefault(knot.argument, {})[term.columns.start] = knot
    if breaks is not None:
        bends = (each for each in breaks.found if each.tangent is not None)
        found[breaks.on] |= {each.tangent or 0: Knot(breaks.on, each.at, 0) for each in bends}
    by_name = {label(node): node for node in found}
    if not found:
        raise ModelError("The model has no segments. Add hinge() or jump(), or use lr.segmented.")
    if on is None and len(found) > 1 and breaks is None:
        raise OptionError(f"There are knots in {listing(by_name)}. Choose one with on=.")
    if on is not None and on not in by_name:
        raise OptionError(f"There is no knot in {on!r}. {suggestion(str(on), by_name)}")
    variable = next(iter(found)) if on is None else by_name[on]
    return variable, found[variable]


def _first_line(state: State, variable: Node) -> tuple[Floats, Floats]:
    """The weights that give the intercept and the slope before any knot, with other terms at 0."""
    design, inputs = state.design, names_in(variable)
    intercept, slope = np.zeros((2, len(design.columns)))
    intercept[0] = design.model.intercept
    for term in design.terms:
        if not all(names_in(part) & inputs for part in term.parts):
            continue
        first = design.columns[term.columns.start]
        knot = knot_of(design, term.parts[0]) if len(term.parts) == 1 else None
        if term.parts == (variable,):
            center = design.sources.centers.get(first.powers[0][0], 0.0)
            slope[term.columns.start] = 1
            intercept[term.columns.start] = -center * first.scale
        elif knot is None or knot.argument != variable or knot.degree > 1:
            raise ModelError(f"The pieces are not straight, since the model has {term.label}.")
    return intercept, slope

"""Whether the predictors can be told apart."""

import itertools
import math

import numpy as np
import pandas as pd

from linreg.design.centering import why_model_changed, with_means
from linreg.design.design import Design
from linreg.design.knots import arguments_of, knot_of
from linreg.diagnostics import collinearity
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, Diagnosis, Fault
from linreg.formula.syntax import label
from linreg.model.aliasing import aliased_names
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.terms.expressions import Frame

# The textbook's limit: intervals are then over three times as wide as they need be.
_VIF = 10
_ROWS_COMPARED = 1000


def check(state: State) -> Diagnosis:
    """Aliased columns, weak instruments, or a large VIF."""
    design = state.design
    if design.model.endogenous and (weakness := state.estimator.caution(state)):
        return Diagnosis(PROBLEM, weakness, Fault.WEAK_INSTRUMENTS, math.inf, gain=math.inf)
    if design.model.endogenous:  # whose own VIFs would only repeat the first stage
        state = least_squares(design, state.rows)
    if aliased := aliased_names(state):
        evidence = "Some columns are exact combinations of others, and were left out."
        return Diagnosis(PROBLEM, evidence, Fault.ALIASED, math.inf, terms=tuple(aliased))
    inflation = _inflation(state)
    if len(inflation) < 2:
        return Diagnosis(FINE, "With fewer than two terms there is none.")
    evidence = (
        f"The largest VIF is {inflation.iloc[0]:,.1f}, for {inflation.index[0]}: its intervals are "
        f"{math.sqrt(inflation.iloc[0]):,.1f} times as wide as with unrelated predictors."
    )
    culprits = tuple(inflation.index[inflation > _VIF])

    def harmless(why: str) -> Diagnosis:
        return Diagnosis(SLIGHT, f"{evidence} {why}", size=inflation.iloc[0], terms=culprits)

    if culprits and _are_one_broken_curve(design, culprits):
        return harmless("A variable and its hinges overlap by construction; the curve is unharmed.")
    if culprits and _are_stored_squares(state, culprits):
        return harmless("A variable and its square overlap by construction; the curve is unharmed.")
    if culprits and _are_crossed_factors(design, culprits):
        return harmless("Factors overlap with their interactions by their coding alone.")
    has_products = any(len(term.parts) > 1 for term in design.terms) or any(
        power > 1 for column in design.columns for _, power in column.powers
    )
    if culprits and has_products:
        centred = with_means(design, state.rows)
        if (
            not why_model_changed(centred)
            and _inflation(least_squares(centred, state.rows)).max() <= _VIF
        ):
            return harmless("It comes from powers and products alone, and center=True removes it.")
    verdict = PROBLEM if culprits else FINE
    return Diagnosis(verdict, evidence, Fault.OVERLAP, inflation.iloc[0], terms=culprits)


def _inflation(state: State) -> pd.Series:
    """Each term's VIF, on the scale of a single column's, the largest first."""
    return (collinearity.vif(state)["adjusted"] ** 2).dropna().sort_values(ascending=False)


def _are_one_broken_curve(design: Design, labels: tuple[str, ...]) -> bool:
    """Whether these terms are only one variable and hinges or jumps in it."""
    parts = (part for term in design.terms if term.label in labels for part in term.parts)
    variables = {knot.argument if (knot := knot_of(design, part)) else part for part in parts}
    return len(variables) == 1 and variables <= arguments_of(design, "knot")


def _are_crossed_factors(design: Design, labels: tuple[str, ...]) -> bool:
    """Whether each of these terms is an interaction of factors, or a factor that is in one."""
    crossed = [set(t.parts) for t in design.terms if 1 < len(t.parts) == len(t.categorical)]
    culprits = (set(term.parts) for term in design.terms if term.label in labels)
    return all(any(parts <= each for each in crossed) for parts in culprits)


def _are_stored_squares(state: State, labels: tuple[str, ...]) -> bool:
    """Whether each of these terms is the square of another, or has one as its square."""
    frame = Frame(state.design.sources.scope, state.rows, slice(_ROWS_COMPARED))
    values = {label(x): frame.column(x) for x in state.design.degrees() if label(x) in labels}
    paired = set[str]()
    for first, second in itertools.permutations(values, 2):
        if np.allclose(values[first] ** 2, values[second], rtol=1e-4, atol=0):
            paired |= {first, second}
    is_varied = all(len(np.unique(each)) > 2 for each in values.values())
    return is_varied and paired == set(labels)

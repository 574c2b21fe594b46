"""What to do about each fault."""

from linreg.design.design import Design
from linreg.design.knots import arguments_of
from linreg.diagnostics.checkup.diagnosis import ALLOWED, Diagnosis, Fault
from linreg.formula.syntax import Node, render
from linreg.model.state import State

_ADVICE = {
    Fault.BENT_RESPONSE: "Try an interaction between predictors, or the log of the response.",
    Fault.NO_INTERCEPT: "The model has no intercept, which can look like a curve: add one first.",
    Fault.UNEQUAL_SCATTER: 'Use fit.with_cov("HC3"), give weights=, or log the response.',
    Fault.AUTOCORRELATION: (
        "If the rows are in time order, use fit.with_cov(lr.HAC()); if they come in groups, "
        "lr.Cluster."
    ),
    Fault.WITHIN_UNITS: (
        "If the rows of a unit are in time order, cluster by the units with lr.Cluster."
    ),
    Fault.ALIASED: "Remove them; fit.summary() shows why.",
    Fault.HINGES: "A variable and its hinges overlap by construction; the curve is unharmed.",
    Fault.UNCENTRED: "It comes from powers and products alone, and center=True removes it.",
    Fault.OVERLAP: (
        "Predictions are unharmed, but these coefficients are hard to tell apart. Drop or combine "
        "some, or test them together with fit.test(...)."
    ),
}


def advice(state: State, found: Diagnosis) -> str:
    """What to do about a diagnosis of this fit; empty if there is nothing to do."""
    if found.fault is None:
        return ""
    if found.verdict == ALLOWED:
        if found.fault in (Fault.FUNNEL, Fault.UNEQUAL_SCATTER):
            return f"The {state.covariance.name} errors allow for it; prediction intervals do not."
        return state.covariance.detail
    if found.fault is Fault.CURVE:
        if (search := state.estimator.knot_search(state)) and search.along == found.variables[0]:
            name = render(search.along)
            return f'Allow more breaks, as with breaks="auto", or try a curve: ns({name}, df=4).'
        return _how_to_bend(state.design, found.variables[0])
    if found.fault in (Fault.OUTLIERS, Fault.LEVERAGE):
        other = "one without them" if state.absorbed else "lr.rlm(formula, data)"
        return (
            "Check those rows for errors: fit.diagnostics.outliers(). If they are right, compare "
            f"the fit with {other}."
        )
    if found.fault in (Fault.SKEW, Fault.HEAVY_TAILS, Fault.LIGHT_TAILS):
        return (
            f"Try a transformed response{'' if state.absorbed else ', or lr.rlm(formula, data)'}."
        )
    return _ADVICE.get(found.fault, "")


def _how_to_bend(design: Design, variable: Node) -> str:
    name, degree = render(variable), design.degrees()[variable] + 1
    if variable in arguments_of(design, "spline"):
        return f"Give the spline in {name} more knots, by df= or knots=."
    if variable in arguments_of(design, "knot"):
        if degree == 1:
            return f"Add {name} itself, so that the response can slope between its jumps."
        return f"Move the knots in {name} or add one, or try a smooth curve: ns({name}, df=4)."
    return f"Replace {name} with poly({name}, {degree}), or try its log or the response's."

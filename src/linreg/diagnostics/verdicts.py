"""A verdict on each assumption, in plain words.

A departure is a problem if it is both significant and large. With many rows almost any is
significant, so one that is too small to matter is called slight.
"""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from linreg.design.centering import why_model_changed, with_means
from linreg.design.design import Design
from linreg.design.knots import arguments_of, knot_of
from linreg.diagnostics import collinearity, influence, normality, specification, suspects, variance
from linreg.diagnostics.durbin_watson import durbin_watson
from linreg.diagnostics.panel import wooldridge
from linreg.errors import DataError, ModelError, counted
from linreg.formula.syntax import Node, label, render
from linreg.inference.result import HypothesisTest
from linreg.model.aliasing import aliased_names
from linreg.model.degeneracy import why_no_inference
from linreg.model.solving import least_squares
from linreg.model.state import State

_Key = TypeVar("_Key")

FINE, SLIGHT, PROBLEM, ALLOWED, UNTESTED = "fine", "slight", "problem", "allowed for", "not tested"
# Five tests at this level leave about one clean data set in twenty with a false alarm.
ALPHA = 0.01
_CURVED_SHARE = 0.01
_VARIANCE_SHARE = 0.02
_AUTOCORRELATION = 0.1
_SKEW, _EXCESS_KURTOSIS = 0.5, 1.0
_STANDARD_ERRORS_MOVED = 0.5
_VIF = 10
_WIDEST_FOR_WHITE = 6
_FEWEST_UNITS = 50


class Finding(NamedTuple):
    verdict: str
    evidence: str
    at_fault: tuple[object, ...] = ()
    """Row labels or terms."""
    advice: str = ""


def findings(state: State) -> dict[str, Finding]:
    """In the order in which to mend them, since an early fault can set off the later alarms."""
    checks = {
        "linearity": _linearity,
        "influence": _influence,
        "equal variance": _equal_variance,
        "independence": _independence,
        "normality": _normality,
        "collinearity": _collinearity,
    }
    found = {}
    for name, check in checks.items():
        try:
            if check is not _collinearity and (reason := why_no_inference(state)):
                raise ModelError(reason)
            finding = check(state)
        except (ModelError, DataError) as error:
            finding = Finding(UNTESTED, str(error))
        found[name] = finding if finding.verdict != FINE else Finding(FINE, finding.evidence)
    return found


def _verdict(p_value: float, is_large: bool) -> str:
    return FINE if p_value >= ALPHA else PROBLEM if is_large else SLIGHT


def _p(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def _adjusted(best: HypothesisTest, p_value: float) -> str:
    return f"{best.name}, {'adjusted ' * (p_value != best.p_value)}{_p(p_value)}"


def _available(state: State, *tests: Callable[[State], HypothesisTest]) -> list[HypothesisTest]:
    found = []
    for test in tests:
        with contextlib.suppress(ModelError):
            found.append(test(state))
    return [result for result in found if not math.isnan(result.p_value)]


def _best(state: State, *tests: Callable[[State], HypothesisTest]) -> tuple[HypothesisTest, float]:
    """`_strongest` of the available tests. With absorbed effects, a refusal gives its reason."""
    if not (found := _available(state, *tests)) and state.absorbed:
        tests[0](state)
    return _strongest(found)


def _strongest(tests: list[HypothesisTest]) -> tuple[HypothesisTest, float]:
    """The test with the least p-value, and that p-value allowing for there being several."""
    if not tests:
        raise ModelError("The model has too few rows or predictors for this check, or needs none.")
    best = min(tests, key=lambda test: (test.p_value, -_size(test)))
    return best, min(best.p_value * len(tests), 1.0)


def _size(test: HypothesisTest) -> float:
    return test.estimate or 0.0


def _culprits(tests: Mapping[_Key, HypothesisTest]) -> list[_Key]:
    """Those that are significant alone, and not far behind the worst, which they may only echo."""
    least = max(map(_size, tests.values()), default=0.0) / 3
    ranked = sorted(tests, key=lambda key: -_size(tests[key]))
    return [k for k in ranked if tests[k].p_value * len(tests) < 0.05 and _size(tests[k]) >= least]


def _linearity(state: State) -> Finding:
    by_variable = suspects.curvature_by_variable(state.solved)
    tests = [*_available(state, specification.reset), *by_variable.values()]
    best, p_value = _strongest(tests)
    if p_value >= ALPHA:
        return Finding(FINE, f"There is no clear sign of a curve ({_adjusted(best, p_value)}).")
    share, culprits = max(map(_size, tests)), _culprits(by_variable)
    if len(variables := state.design.degrees()) == 1 and not state.design.sources.categories:
        culprits = list(variables)  # whichever test saw the curve, nothing else can be behind it
    advice = "Try an interaction between predictors, or the log of the response."
    if culprits:
        advice = _how_to_bend(state.design, culprits[0])
        if (search := state.estimator.knot_search(state)) and search.along == culprits[0]:
            name = render(culprits[0])
            advice = f'Allow more breaks, as with breaks="auto", or try a curve: ns({name}, df=4).'
    if not state.spans_constant:
        advice = f"The model has no intercept, which can look like a curve: add one first. {advice}"
    evidence = f"A curve would explain {share:.1%} of what is left ({_adjusted(best, p_value)})."
    verdict = _verdict(p_value, share >= _CURVED_SHARE)
    return Finding(verdict, evidence, tuple(map(label, culprits)), advice)


def _how_to_bend(design: Design, variable: Node) -> str:
    name, degree = render(variable), design.degrees()[variable] + 1
    if variable in arguments_of(design, "spline"):
        return f"Give the spline in {name} more knots, by df= or knots=."
    if variable in arguments_of(design, "knot"):
        if degree == 1:
            return f"Add {name} itself, so that the response can slope between its jumps."
        return f"Move the knots in {name} or add one, or try a smooth curve: ns({name}, df=4)."
    return f"Replace {name} with poly({name}, {degree}), or try its log or the response's."


def _influence(state: State) -> Finding:
    table = influence.outliers(state, ALPHA)
    distances = table["cooks_distance"]
    moves_far = distances * state.hat_rank > _STANDARD_ERRORS_MOVED**2
    serious = (distances > 1) | (table["outlier"] & moves_far)
    is_lone = table["leverage"] == 1
    if state.absorbed and is_lone.sum() == state.absorbed.singleton_count:
        is_lone &= False  # singletons move no slope
    minor = table["outlier"] | is_lone
    largest = pd.Series(influence.cooks(state)).max()
    evidence = (
        f"The largest Cook's distance is {largest:.2g}; the Bonferroni test finds "
        f"{counted(table['outlier'].sum(), 'outlier')}."
    )
    if is_lone.any():
        evidence += " A row of leverage 1 alone determines a coefficient."
    advice = "Check those rows for errors: fit.diagnostics.outliers()."
    if serious.any():
        other = "one without them" if state.absorbed else "lr.rlm(formula, data)"
        advice += f" If they are right, compare the fit with {other}."
        return Finding(PROBLEM, evidence, tuple(table.index[serious].tolist()), advice)
    rows = tuple(table.index[minor].tolist())
    return Finding(SLIGHT if rows else FINE, evidence, rows, advice)


def _equal_variance(state: State) -> Finding:
    state = state.solved  # a column for each level of a large factor would set off false alarms
    # White's test also sees a spread that grows towards both ends.
    white = [variance.white] if state.df_model <= _WIDEST_FOR_WHITE else []
    best, p_value = _best(state, variance.breusch_pagan, *white)
    if p_value >= ALPHA:
        return Finding(FINE, f"There is no clear sign of a change ({_adjusted(best, p_value)}).")
    evidence = (
        f"The predictors explain {_size(best):.1%} of the variation in the squared residuals "
        f"({_adjusted(best, p_value)})."
    )
    verdict = _verdict(p_value, _size(best) >= _VARIANCE_SHARE)
    culprits = () if state.absorbed else tuple(_culprits(suspects.variance_by_term(state)))
    if state.covariance.choice.allows_unequal_variance:
        advice = f"The {state.covariance.name} errors allow for it; prediction intervals do not."
        return Finding(ALLOWED, evidence, culprits, advice)
    advice = 'Use fit.with_cov("HC3"), give weights=, or try the log of the response.'
    return Finding(verdict, evidence, culprits, advice)


def _independence(state: State) -> Finding:
    if state.observations > state.rows.length:
        raise ModelError("Rows with frequency weights are in no order of time.")
    in_panel = _available(state, wooldridge) if state.solved.absorbed else []
    if in_panel and np.max(in_panel[0].df or 0) + 1 >= _FEWEST_UNITS:
        test, p_value = _strongest(in_panel)
        evidence = (
            f"Within a unit, neighbouring residuals correlate by {_size(test):.2f} more than the "
            f"effects explain ({test.name}, {_p(p_value)})."
        )
    else:
        test, p_value = _best(state, durbin_watson)
        evidence = (
            f"Their residuals correlate by {_size(test):.2f} "
            f"(Durbin-Watson {test.statistic:.2f}, {_p(p_value)})."
        )
    verdict = _verdict(p_value, abs(_size(test)) >= _AUTOCORRELATION)
    if verdict != FINE and state.covariance.choice.allows_dependence:
        return Finding(ALLOWED, evidence, (), state.covariance.detail)
    advice = (
        "If the rows are in time order, use fit.with_cov(lr.HAC()); if they come in groups, "
        "lr.Cluster. If they are sorted by a predictor, a curve is missing; if by the response, "
        "this means nothing."
    )
    if state.solved.absorbed:
        advice = "If the rows of a unit are in time order, cluster by the units with lr.Cluster."
    return Finding(verdict, evidence, (), advice)


def _normality(state: State) -> Finding:
    is_short = state.sandwich_observations <= normality.MOST_FOR_SHAPIRO
    test, p_value = _best(state, normality.shapiro_wilk if is_short else normality.jarque_bera)
    skew, kurtosis = state.remember(normality.shape)
    evidence = (
        f"The residuals have skew {skew:.2f} and kurtosis {kurtosis:.2f}, where normal ones have 0 "
        f"and 3 ({test.name}, {_p(p_value)})."
    )
    verdict = _verdict(p_value, abs(skew) >= _SKEW or abs(kurtosis - 3) >= _EXCESS_KURTOSIS)
    if verdict == FINE:
        return Finding(FINE, evidence)
    extreme: tuple[object, ...] = ()
    if not state.absorbed or state.absorbed.has_variances:
        table = influence.outliers(state, ALPHA)
        sizes = table["student_residual"][table["beyond_fences"]].abs()
        extreme = tuple(sizes.nlargest(10).index.tolist())
    advice = f"Try a transformed response{'' if state.absorbed else ', or lr.rlm(formula, data)'}."
    if state.df_resid > 100:
        advice += " With this many rows it harms prediction intervals far more than tests."
    return Finding(verdict, evidence, extreme, advice)


def _inflation(state: State) -> pd.Series:
    """Each term's VIF, on the scale of a single column's, the largest first."""
    return (collinearity.vif(state)["adjusted"] ** 2).dropna().sort_values(ascending=False)


def _are_one_broken_curve(design: Design, labels: tuple[str, ...]) -> bool:
    """Whether these terms are only one variable and hinges or jumps in it."""
    parts = (part for term in design.terms if term.label in labels for part in term.parts)
    variables = {knot.argument if (knot := knot_of(design, part)) else part for part in parts}
    return len(variables) == 1 and variables <= arguments_of(design, "knot")


def _collinearity(state: State) -> Finding:
    design = state.design
    if aliased := aliased_names(state):
        evidence = "Some columns are exact combinations of others, and were left out."
        return Finding(PROBLEM, evidence, tuple(aliased), "Remove them; fit.summary() shows why.")
    inflation = _inflation(state)
    if len(inflation) < 2:
        return Finding(FINE, "With fewer than two terms there is none.")
    evidence = (
        f"The largest VIF is {inflation.iloc[0]:,.1f}, for {inflation.index[0]}: its intervals are "
        f"{math.sqrt(inflation.iloc[0]):,.1f} times as wide as with unrelated predictors."
    )
    culprits = tuple(inflation.index[inflation > _VIF])
    if culprits and _are_one_broken_curve(design, culprits):
        advice = "A variable and its hinges overlap by construction; the fitted curve is unharmed."
        return Finding(SLIGHT, evidence, culprits, advice)
    has_products = any(len(term.parts) > 1 for term in design.terms) or any(
        power > 1 for column in design.columns for _, power in column.powers
    )
    if culprits and has_products:
        centred = with_means(design, state.rows)
        if (
            not why_model_changed(centred)
            and _inflation(least_squares(centred, state.rows)).max() <= _VIF
        ):
            advice = "It comes from powers and products alone, and center=True removes it."
            return Finding(SLIGHT, evidence, culprits, advice)
    advice = (
        "Predictions are unharmed, but these coefficients are hard to tell apart. Drop or combine "
        "some, or test them together with fit.test(...)."
    )
    return Finding(PROBLEM if culprits else FINE, evidence, culprits, advice)

"""Tests of hypotheses about the coefficients; nonlinear ones by the delta method."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, OptionError, check_level
from linreg.formula.equations import Equation
from linreg.inference.combinations import df_of, quiet_errors_of, why_no_variance
from linreg.inference.restrictions import (
    as_rows,
    check_distinct,
    independent,
    read_restriction,
    term_in,
)
from linreg.inference.result import HypothesisTest
from linreg.inference.subspaces import combine_coefficients, regression_subspace, subspace_of
from linreg.inference.wald import FTest, f_test, is_beyond_rank, wald_test
from linreg.inference.written import factor_test, lacks_errors, sandwich_f
from linreg.model.aliasing import in_words
from linreg.model.estimator import Capability
from linreg.model.goodness import classical_f
from linreg.model.state import State
from linreg.stats.student import critical_t, two_sided

# Nearer to zero than this many errors, a denominator leaves a ratio far from normal.
_CLEAR_OF_ZERO = 3


def regression_f(state: State) -> FTest:
    """The F of all the predictors. Classically it is (ESS / model df) / (RSS / residual df).

    Absorbed effects are no part of it.
    """
    if state.absorbed:
        return wald_test(state, regression_subspace(state))
    if state.written and state.written.saved:
        return FTest(*state.written.saved.overall)
    if is_beyond_rank(state, tested := state.rank - state.spans_constant):
        return f_test(math.nan, tested, state.df_tests)
    if not state.has_sandwich:
        return f_test(classical_f(state), state.df_model, state.df_tests)
    if state.written and (f := sandwich_f(state)) is not None:
        return f_test(f, tested, state.df_tests)
    return wald_test(state, regression_subspace(state))


def overall_f(state: State) -> HypothesisTest:
    """The test that no predictor matters."""
    null = "no predictor matters" if state.spans_constant else "every coefficient is zero"
    null += " beyond the absorbed effects" * bool(state.absorbed)
    found = _in_words(state, "Overall F test", null, regression_f(state))
    note = "" if math.isnan(found.statistic) else state.estimator.note_on_f(state)
    return replace(found, note=note) if note else found


def _in_words(state: State, name: str, null: str, found: FTest) -> HypothesisTest:
    statistic, df, denominator_df, p_value = found
    is_unsupported = df and math.isnan(statistic) and state.scale > 0
    note = why_untestable(state) if is_unsupported else ""
    return HypothesisTest(name, null, "F", statistic, p_value, (df, denominator_df), note=note)


def why_untestable(state: State) -> str:
    """Sentences on why this fit's covariance gives some hypothesis no F."""
    covariance = state.covariance
    if covariance.choice.is_classical and covariance.nested is not None:  # an estimator's own
        return "It takes in an estimate that has no standard error, so it cannot be tested."
    why = (
        f"The {covariance.name} covariance has no positive variance in some direction of this "
        "hypothesis, as with fewer groups than equations, so it cannot be tested."
    )
    if state.written:
        every = range(len(state.design.columns))
        has_nested = np.any(covariance.fixed_effects) or lacks_errors(state, every)
    else:
        has_nested = covariance.nested is not None
    return f"{why} {covariance.choice.why_nested}" if has_nested else why


def test(state: State, hypotheses: tuple[Any, ...], value: Any, level: float) -> HypothesisTest:
    """t with an interval for one equation, and F for several."""
    check_level(level)
    state.require(Capability.WALD, "test()")
    if value is not None and (len(hypotheses) != 1 or isinstance(hypotheses[0], str)):
        raise OptionError("value= goes with one matrix. In words, write it in: 'x1 + x2 = 1'.")
    if not hypotheses:
        return overall_f(state)
    if state.written and (found := _absorbing(state, hypotheses, value, level)):
        return found
    parts = [read_restriction(state, each, value) for each in hypotheses]
    null = "; ".join(each.text for each in parts)
    weights = np.vstack([each.weights for each in parts])
    values = np.concatenate([each.values for each in parts])
    tangents = [tangent for each in parts for tangent in each.tangents]
    # Powers of two bring every equation to one size without rounding it.
    sizes = np.ldexp(0.5, np.frexp(np.abs(weights).max(axis=1))[1])
    try:
        with np.errstate(over="raise"):
            weights, values = weights / sizes[:, None], values / sizes
            kept = independent(weights, values)
            if len(kept) == 1:
                tangent = tangents[0] if len(tangents) == len(weights) else None
                size = float(sizes[0])
                found = _t_test(state, null, weights[:1], values[:1], size, level, tangent)
            else:
                if tangents:
                    check_distinct(state, hypotheses, kept)
                subspace = subspace_of(combine_coefficients(state, weights[kept], values[kept]))
                found = _in_words(state, "F test", null, wald_test(state, subspace))
    except FloatingPointError:
        raise OptionError(f"The numbers in {null!r} are too far apart in size.") from None
    untested = state.estimator.untested_columns(state)
    on_others = np.delete(weights, untested, axis=1).any(axis=1)
    if (~on_others & (values == 0)).any() or (
        tangents and as_rows(state, tangents)[0][:, untested].any()
    ):
        return replace(found, p_value=math.nan, note=state.estimator.why_untested)
    return _by_delta_method(state, found, tangents, level) if tangents else found


def _absorbing(
    state: State, hypotheses: tuple[Any, ...], value: Any, level: float
) -> HypothesisTest | None:
    """The test of one large factor, or of other terms alone, if it needs no column per level."""
    first, *more = hypotheses
    term = isinstance(first, str) and not more and term_in(state, first)
    if term and (found := factor_test(state, term)) and found[1].df > 1:
        return _in_words(state, "F test", f"the coefficients of {term.label} are zero", found[1])
    try:
        return test(state.solved, hypotheses, value, level)
    except LinregError:  # it names a level or the intercept, or the whole fit has to say why not
        return None


def _by_delta_method(
    state: State, found: HypothesisTest, tangents: list[Equation], level: float
) -> HypothesisTest:
    """The test of the tangents, named for what it is, with a note of where it may fail."""
    notes, near = [found.note], []
    for part, zero in dict(each for tangent in tangents for each in tangent.singular).items():
        own = _t_test(state, part, *as_rows(state, [zero]), 1.0, level)
        if abs(own.statistic) < _CLEAR_OF_ZERO or own.p_value > 1 - level:
            near.append(f"{part} is not clearly away from zero (t = {own.statistic:.3g}).")
    if near:
        advice = "Test a linear form if there is one, such as a = 2*b for a / b = 2."
        notes += [*near, f"So the delta method is not to be trusted here. {advice}"]
    return replace(found, name=f"{found.name} by the delta method", note="\n".join(notes).strip())


def _t_test(
    state: State,
    null: str,
    weights: Floats,
    values: Floats,
    size: float,
    level: float,
    tangent: Equation | None = None,
) -> HypothesisTest:
    """For one equation, which was divided by ``size``."""
    # The combination less its value, and then as it is: a difference of the two would cancel.
    twice = np.vstack([weights, weights])
    combined = combine_coefficients(state, twice, np.append(values, 0.0)).high
    se = float(quiet_errors_of(state, combined[:1, :-1])[0])
    t = float(combined[0, -1]) / se if se else math.nan
    estimate, se = size * float(combined[1, -1]), size * se
    subject = in_words(state, size * weights[0])
    if tangent is not None:
        subject, estimate = tangent.function, float(tangent.estimate)
    df = np.ravel(df_of(state, combined[:1, :-1]))[0].item()
    p_value, below, above = float(two_sided(t, df)), *[critical_t(df, level)] * 2
    if (choice := state.covariance.choice).has_own_tests and math.isfinite(t):
        direction = combined[0, :-1] / math.hypot(*combined[0, :-1])
        p_value, below, above = state.covariance.tests.t_test(state, direction, t, level)
    lower, upper = estimate - below * se, estimate + above * se
    note = (
        f"Estimate of {subject}: {estimate:.6g} (se {se:.4g}), "
        f"{100 * level:.6g}% interval {lower:.6g} to {upper:.6g}"
    )
    if math.isnan(se) and state.scale > 0:
        note += f"\n{why_no_variance(state)}"
    elif choice.has_own_tests:
        note += f"\nThe p-value and interval are from the {choice.name}."
    return HypothesisTest("t test", null, "t", t, p_value, df, estimate, se, lower, upper, note)

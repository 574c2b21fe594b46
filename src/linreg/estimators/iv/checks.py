"""Tests of the instruments, each under the fit's own choice of covariance."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.covariance.choice import with_covariance
from linreg.covariance.scores import cluster_totals, squared_totals, with_intersection
from linreg.errors import ModelError
from linreg.estimators.iv.auxiliary import (
    endogenous_columns,
    first_stages,
    last_subspace,
    on_instruments,
    partialled,
    regression,
    under_covariance,
    whitened_response,
)
from linreg.inference.hypotheses import why_untestable
from linreg.inference.result import HypothesisTest
from linreg.inference.subspaces import Subspace
from linreg.inference.wald import FTest, f_test, wald_test
from linreg.linalg.solver import row_lengths
from linreg.model.covariance import Covariance
from linreg.model.degeneracy import why_no_inference
from linreg.model.estimate import moved, with_estimate
from linreg.model.state import State, residuals

# The first stages' residuals have ten digits, so what is smaller than this in them is rounding.
_DEPENDENT_BELOW = 1e-9


class Checks(NamedTuple):
    """All the tests, which a saved fit keeps. The first two are by endogenous column."""

    weak_instruments: dict[str, HypothesisTest]
    conditional_f: dict[str, HypothesisTest]
    endogeneity: HypothesisTest
    overidentification: HypothesisTest


def last_terms_f(fit: State, earlier: int) -> FTest:
    """Wald's F for all but so many ``earlier`` terms; infinite if they make the fit perfect."""
    subspace = last_subspace(fit, earlier)
    if not fit.scale and fit.df_resid and len(subspace.distances):
        return f_test(math.inf, len(subspace.distances), fit.df_tests)
    return wald_test(fit, subspace)


def _f_in_words(state: State, fit: State, earlier: int, name: str, null: str) -> HypothesisTest:
    try:
        fit = under_covariance(state, fit)
    except ModelError as error:
        return HypothesisTest(name, null, "F", math.nan, math.nan, note=str(error))
    statistic, df, denominator_df, p_value = last_terms_f(fit, earlier)
    note = (why_no_inference(fit) or why_untestable(fit)) if math.isnan(statistic) else ""
    return HypothesisTest(name, null, "F", statistic, p_value, (df, denominator_df), note=note)


def weak_instruments(state: State) -> dict[str, HypothesisTest]:
    """The F of the instruments in each first stage."""
    earlier = len(state.design.model.exogenous)
    return {
        name: _f_in_words(
            state, fit, earlier, "First-stage F test", f"the instruments explain nothing of {name}"
        )
        for name, fit in state.remember(first_stages).items()
    }


def conditional_f(state: State) -> dict[str, HypothesisTest]:
    """Sanderson and Windmeijer's (2016) F: the first stage of what the other columns leave.

    Instruments may be strong for each of two columns, and yet be unable to tell them apart.
    """
    own, earlier = endogenous_columns(state), len(state.design.model.exogenous)
    if len(own) < 2:
        return state.remember(weak_instruments)
    tests = {}
    for name, column in own.items():
        null = f"the instruments explain nothing of {name} beyond the other endogenous columns"
        fit = on_instruments(state, partialled(state, column))
        found = _f_in_words(state, fit, earlier, "Conditional F test", null)
        if isinstance(found.df, tuple):
            count, df = int(found.df[0]), max(fit.rank - state.rank, 0) + 1
            statistic, _, denominator, p = f_test(found.statistic * count / df, df, found.df[1])
            found = replace(found, statistic=statistic, p_value=p, df=(df, denominator))
        tests[name] = found
    return tests


def endogeneity(state: State) -> HypothesisTest:
    """Wu and Hausman's F for adding the first stages' residuals to the least-squares fit."""
    name, null = "Wu-Hausman test", "the instrumented terms are exogenous"
    fits = [each for each in state.remember(first_stages).values() if each.scale > 0]
    reason = "" if fits else "The instruments fit every endogenous column exactly."
    if reason := why_no_inference(state) or reason:
        return HypothesisTest(name, null, "F", math.nan, math.nan, note=reason)
    left = np.array([each.remember(residuals) for each in fits])
    _, singular, directions = np.linalg.svd(left / row_lengths(left)[:, None], full_matrices=False)
    added = directions[singular > _DEPENDENT_BELOW]
    columns = {f"(first stage {i})": values for i, values in enumerate(added)}
    # The structural residuals differ from y by a combination of the terms, and have no offset.
    terms = state.design.model.terms
    fit = regression(state, terms, columns | {"(residual)": state.remember(residuals)})
    return _f_in_words(state, fit, len(terms), name, null)


def overidentification(state: State) -> HypothesisTest:
    """Sargan's n R² of the residuals on the instruments, or under a sandwich, Hansen's J."""
    is_classical = state.covariance.choice.is_classical
    name = "Sargan test" if is_classical else "Hansen's J test"
    result: Callable[..., HypothesisTest] = functools.partial(
        HypothesisTest, name, "the instruments are uncorrelated with the errors", "chi-squared"
    )
    fit = on_instruments(state, state.remember(residuals))
    df = fit.rank - state.rank
    reason = "" if df else "It needs more instruments than endogenous columns."
    if reason := reason or why_no_inference(state) or why_no_inference(fit) or "":
        return result(math.nan, math.nan, df, note=reason)
    if is_classical:
        explained = math.hypot(*whitened_response(fit))
        statistic = _free_rows(fit) * (explained / math.hypot(explained, fit.residual_length)) ** 2
    else:
        statistic = _hansen(state, fit, df)
    note = "The covariance of the instruments' scores is singular, as with too few groups."
    p_value = float(special.chdtrc(df, statistic))
    return result(statistic, p_value, df, note=note if math.isnan(statistic) else "")


def _free_rows(fit: State) -> int:
    """The observations less the absorbed effects but one. With n, short panels would reject."""
    return fit.observations - (fit.absorbed.parameters - 1 if fit.absorbed else 0)


def _hansen(state: State, fit: State, df: int) -> float:
    """The score test along the ``df`` directions of the instruments that Xhat does not use.

    ``fit`` is that of the residuals on the instruments. The result is the J of two-step GMM.
    """
    earlier = len(state.design.model.exogenous)
    whole, stages = last_subspace(fit, earlier), state.remember(first_stages).values()
    used = np.reshape(
        [last_subspace(each, earlier).distances for each in stages], (-1, len(whole.distances))
    )
    unused = np.linalg.svd(used / row_lengths(used)[:, None])[2][-df:]
    # Under the null the coefficients are zero, and the scores have the structural residuals.
    fit = with_estimate(fit, fit.estimator, moved(fit, -whitened_response(fit)))
    ways = list(fit.rows.clusters.values()) if getattr(state.covariance.choice, "by", None) else []
    if any(len(np.unique(codes)) <= len(whole.distances) for codes in ways):
        return math.nan
    fit.covariance = Covariance(meat=_plain_meat(state, fit, ways))
    return df * wald_test(fit, Subspace(unused @ whole.directions, unused @ whole.distances))[0]


def _plain_meat(state: State, fit: State, ways: list[Integers]) -> Floats | None:
    """The meat for the dependence that the state's covariance allows, without its corrections."""
    if ways:
        meats = list(map(squared_totals, cluster_totals(fit, with_intersection(ways))))
        return meats[0] if len(meats) == 1 else meats[0] + meats[1] - meats[2]
    choice = state.covariance.choice
    if choice.allows_dependence:
        return with_covariance(fit, choice, quiet=True).covariance.meat
    fit = with_covariance(fit, "HC0", quiet=True)
    meat = fit.covariance.meat
    return None if meat is None else meat * (fit.sandwich_observations / _free_rows(fit))

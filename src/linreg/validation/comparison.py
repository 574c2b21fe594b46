"""`compare`: the criteria of several fits side by side, with F tests where they are nested."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.errors import DataError, ModelWarning, checks_arguments, counted, listing, warn
from linreg.fit.arguments import named_fits
from linreg.inference.subspaces import effects
from linreg.inference.wald import f_test, wald_test
from linreg.model.estimator import Capability
from linreg.model.goodness import loglik
from linreg.model.row_facts import constant_direction
from linreg.model.state import State, residuals
from linreg.validation.nesting import SAME_WITHIN, lies_within, restriction, restriction_by_terms

_CRITERIA = ("nobs", "df_resid", "sigma", "r2", "adj_r2", "rss", "loglik", "aic", "aicc", "bic")


class _Test(NamedTuple):
    df: float = math.nan
    f: float = math.nan
    p_value: float = math.nan
    reason: str = ""
    """Why there is no F."""
    chi_squared: float = math.nan


@checks_arguments
def compare(*fits: Any) -> pd.DataFrame:
    """Compare fits of one response on the same rows.

    Fits that hold no rows are matched by their counts and sums of squares, and nested by terms.

    Parameters
    ----------
    *fits
        The fits, a list of them, or a dict of them by name.

    Returns
    -------
    DataFrame
        A row for each fit: ``nobs, df_resid, sigma, r2, adj_r2, rss, loglik, aic, aicc, bic``,
        then ``df, f, p_value`` against the fit above it if either contains the other. F uses the
        covariance of the larger of the two. Where it is NaN, ``attrs["notes"]`` says why.
        With a fit from `linreg.gls` the test is the likelihood ratio, in ``chi_squared``.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 3, 6, 11, 17, 27]}
    >>> line, curve = lr.ols("y ~ x", data), lr.ols("y ~ poly(x, 2)", data)
    >>> lr.compare(line, curve)[["df_resid", "df", "p_value"]].round(3)
                    df_resid   df  p_value
    model
    y ~ x                  4  NaN      NaN
    y ~ poly(x, 2)         3  1.0    0.001
    """
    named = named_fits(fits, "compare")
    names, states = list(named), [fit._state for fit in named.values()]
    for name, state in zip(names, states, strict=True):
        for capability in (Capability.SUMS_OF_SQUARES, Capability.LIKELIHOOD):
            if not state.likelihood:
                state.require(capability, f"Comparing {name!r} by likelihood and F")
    for name, state in zip(names[1:], states[1:], strict=True):
        if difference := _difference(states[0], state) or _difference_of_kind(states[0], state):
            raise DataError(f"{names[0]!r} and {name!r} cannot be compared: {difference}")
    tests = [_Test(), *map(_test, states, states[1:])]
    columns = {name: [_figure(fit, name) for fit in named.values()] for name in _CRITERIA}
    tested = ["df", "f", *["chi_squared"] * any(state.likelihood for state in states), "p_value"]
    columns |= {name: [getattr(test, name) for test in tests] for name in tested}
    table = pd.DataFrame(columns, pd.Index(names, name="model", tupleize_cols=False))
    untested = {name: test for name, test in zip(names, tests, strict=True) if test.reason}
    table.attrs["notes"] = {name: test.reason for name, test in untested.items()}
    for name, test in untested.items():
        if test.df > 0:  # nested, so that a test was to be expected
            warn(f"There is no F test for {name!r}. {test.reason}", ModelWarning)
    return table


def _figure(fit: Any, name: str) -> Any:
    is_lacking = name in ("r2", "adj_r2", "rss") and fit._state.likelihood
    return math.nan if is_lacking else getattr(fit, name)


def _difference_of_kind(first: State, second: State) -> str:
    """A restricted likelihood is of the residuals, so it depends on the terms and their units."""
    restricted = [bool(own and own.is_restricted) for own in (first.likelihood, second.likelihood)]
    if not any(restricted):
        return ""
    if not all(restricted):
        return "only one is by REML. Fit that with method='ml'."
    if sorted(first.design.names) == sorted(second.design.names) and lies_within(first, second):
        spreads = (np.linalg.slogdet(s.solution.mapped[s.kept_square])[1] for s in (first, second))
        if math.isclose(*spreads, abs_tol=1e-6):
            return ""
    return "REML likelihoods of different terms are of different data. Fit both with method='ml'."


def _difference(first: State, second: State) -> str:
    """What makes the two likelihoods those of different data, if anything does."""
    if first.kept_rows is None or second.kept_rows is None:
        return _difference_in_sums(first, second)
    a, b = first.rows, second.rows
    if difference := difference_of_rows(a, b):
        return difference
    names = first.design.response.name, second.design.response.name
    responses = "responses" if names[0] == names[1] else f"responses, {' and '.join(names)},"
    pairs = {
        responses: (first.design.observed(a), second.design.observed(b)),
        "weights": (a.precision, b.precision),
        "frequencies": (a.frequency, b.frequency),
    }
    return difference_of_values(a, pairs)


def difference_of_values(rows: Rows, pairs: dict[str, tuple[Floats | None, Floats | None]]) -> str:
    """Where the first of these named pairs of (n,) values differs, if any does. None is ones."""
    for what, pair in pairs.items():
        if pair[0] is pair[1] or np.array_equal(*pair):  # type: ignore[arg-type]
            continue
        x, y = (np.ones(rows.length) if values is None else values for values in pair)
        if (differs := ~np.isclose(x, y, rtol=1e-13, atol=0)).any():
            row = int(differs.argmax())
            return (
                f"their {what} differ ({x[row]:.15g} and {y[row]:.15g} at {rows.label(row)}). "
                "Fit both with the same."
            )
    return ""


def _difference_in_sums(first: State, second: State) -> str:
    """What shows, without rows, that the two are of different rows, weights or responses."""
    if first.likelihood or second.likelihood:
        raise (second if first.row_facts is None else first).lacks_rows(
            "compare with correlated errors"
        )
    if first.absorbed or second.absorbed:
        raise (second if first.row_facts is None else first).lacks_rows(
            "compare with absorbed effects"
        )
    if first.observations != second.observations or first.counts.length != second.counts.length:
        return (
            f"they use different rows ({first.observations:,} observations in "
            f"{first.counts.length:,}, and {second.observations:,} in {second.counts.length:,}). "
            "Fit both on the same rows."
        )
    if not (
        math.isclose(first.total_weight, second.total_weight, rel_tol=SAME_WITHIN)
        and abs(first.log_precision - second.log_precision) <= SAME_WITHIN * first.observations
    ):
        return "their weights differ. Fit both with the same."
    if set(first.design.model.offsets) != set(second.design.model.offsets):
        # Each knows only the sums of its response less its own offsets.
        raise (second if first.row_facts is None else first).lacks_rows(
            "compare with other offsets"
        )
    sums = _sums(first), _sums(second)
    size = sums[0][0]
    slacks = SAME_WITHIN * size, SAME_WITHIN * size, 1e-15 * size
    for a, b, slack in zip(*sums, slacks, strict=False):
        if not math.isclose(a, b, rel_tol=SAME_WITHIN, abs_tol=slack):
            return (
                f"their responses, {first.design.response.name} and {second.design.response.name}, "
                "have different sums or sums of squares. Fit both to one response on the same rows."
            )
    return ""


def _sums(state: State) -> tuple[float, ...]:
    """The response's length; with a constant, also its lengths along that and across it."""
    coordinates = effects(state)
    whole = math.hypot(*coordinates, state.residual_length)
    if not state.spans_constant:
        return (whole,)
    along = float(coordinates @ state.remember(constant_direction))
    return whole, along, math.hypot(state.explained, state.residual_length)


def difference_of_rows(a: Rows, b: Rows) -> str:
    """How two fits' rows differ, and what to do about it; nothing if they are the same."""
    labels = a.labels(), b.labels()
    if a.source_index is None or b.source_index is None:  # then only positions can be matched
        if a.length == b.length and a.source_length != b.source_length:
            return ""
        first, second = (
            pd.Index(np.arange(rows.length) if rows.positions is None else rows.positions)
            for rows in (a, b)
        )
        labels = first, second
    if labels[0].equals(labels[1]):
        return ""
    flat = [each.to_flat_index() for each in labels]
    odd = flat[0].symmetric_difference(flat[1], sort=False).tolist()
    if not odd and a.length == b.length:
        return "their rows are in different orders. Fit both on the same table."
    only = f", and only one has {listing(odd, 3)}" if odd else ""
    return (
        f"they use different rows ({a.length:,} and {counted(b.length, 'row')}{only}). Fit both "
        "on the same rows, dropping first those with a missing value in a column of either."
    )


def _test(previous: State, current: State) -> _Test:
    small, large = sorted((previous, current), key=lambda state: state.hat_rank)
    for state in (small, large):
        if state.estimate.other_parameters:
            return _Test(reason=state.estimator.why_not("The F test", Capability.SUBMODELS))
    if small.likelihood or large.likelihood:
        return _likelihood_ratio(small, large)
    if {*map(frozenset, small.design.model.absorbed)} != {
        *map(frozenset, large.design.model.absorbed)
    }:
        return _test_of_effects(small, large)
    if small.kept_rows is None or large.kept_rows is None:
        subspace = restriction_by_terms(small, large)
        reason = "Without rows, its terms do not show that it or the fit above contains the other."
    else:
        subspace = restriction(small, large)
        reason = "Neither it nor the fit above contains the other."
    if subspace is None:
        return _Test(reason=reason)
    if not (df := len(subspace.distances)):
        return _Test(0, reason="It is the same model as the fit above.")
    kinds = previous.covariance.name, current.covariance.name
    if kinds[0] != kinds[1]:
        reason = f"Its covariance is {kinds[1]}, and that above is {kinds[0]}. See with_cov()."
        return _Test(df, reason=reason)
    if math.isnan((found := wald_test(large, subspace)).statistic):
        reason = "The larger fit leaves no residual, or its covariance is singular for these terms."
        return _Test(df, reason=reason)
    return _Test(df, found.statistic, found.p_value)


def _likelihood_ratio(one: State, other: State) -> _Test:
    """The test between fits of which one has both the other's terms and its kind of errors."""

    def extra(state: State) -> int:
        return state.likelihood.error_parameters if state.likelihood else 0

    small, large = sorted((one, other), key=lambda state: state.hat_rank + extra(state))
    families = {own.family for own in (small.likelihood, large.likelihood) if own}
    if len(families) > 1 or extra(small) > extra(large) or not lies_within(small, large):
        return _Test(reason="Neither it nor the fit above contains the other.")
    if not (df := large.hat_rank + extra(large) - small.hat_rank - extra(small)):
        return _Test(0, reason="It is the same model as the fit above.")
    statistic = max(2 * (loglik(large) - loglik(small)), 0.0)
    return _Test(df, p_value=float(special.chdtrc(df, statistic)), chi_squared=statistic)


def _test_of_effects(small: State, large: State) -> _Test:
    """The classical F test between fits that do not absorb the same factors."""
    if not lies_within(small, large):
        return _Test(reason="Neither it nor the fit above contains the other.")
    if not (df := large.hat_rank - small.hat_rank):
        return _Test(0, reason="It is the same model as the fit above.")
    if not all(each.covariance.choice.is_classical for each in (small, large)):
        return _Test(df, reason="Only the classical covariance can test absorbed effects.")
    if not large.scale > 0:
        return _Test(df, reason="The larger fit leaves no residual.")
    gained = (small.remember(residuals) - large.remember(residuals)) / large.scale
    mean_square = np.average(gained**2, weights=large.rows.weights) * large.total_weight / df
    found = f_test(float(mean_square), df, large.df_resid)
    return _Test(df, found.statistic, found.p_value)

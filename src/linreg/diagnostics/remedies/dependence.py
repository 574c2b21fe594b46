"""Remedies for errors that are correlated or of unequal variance: a covariance, or GLS."""

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Integers
from linreg.covariance.bootstrap import is_least_squares
from linreg.covariance.cluster import Cluster
from linreg.covariance.hac import HAC
from linreg.data.calendar import calendar_of
from linreg.data.time_order import dates_of, time_order
from linreg.diagnostics.autocorrelation import sequence_of
from linreg.diagnostics.checkup import clusters
from linreg.diagnostics.checkup.diagnosis import Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import ALPHA
from linreg.diagnostics.checkup.order import FEWEST_UNITS
from linreg.diagnostics.remedies.changes import is_tied
from linreg.diagnostics.remedies.refits import is_short, under
from linreg.diagnostics.remedies.remedy import Remedy, call_of, literal
from linreg.errors import DataError
from linreg.formula.syntax import label
from linreg.model.estimator import Capability
from linreg.model.state import State, weighted_residuals

# With fewer clusters, CR2's small-sample correction is worth its cost.
_MANY_CLUSTERS = 50
# Beyond this order, what is left is likelier a season or a trend that the model lacks.
_HIGHEST_ORDER = 3
# The first lag can be estimated from few rows; each further one needs more to be told from chance.
_FEWEST_DF, _DF_PER_LAG = 8, 30
_LAGS_TESTED, _LONGEST_SERIES = 10, 20_000


def for_scatter(state: State) -> Remedy:
    """Errors that allow for unequal variance."""
    other = "other " * (state.rows.weights is not None)
    harm = f"It does not bias the coefficients, but prediction intervals need {other}weights=."
    # With short absorbed levels only clustered errors are consistent (Stock and Watson, 2008).
    if state.absorbed and (call := _clustered(state, unit := _unit_of(state))):
        return Remedy(f"{harm} For tests, cluster by {unit}.", call)
    for name in ("HC3", "HC1"):
        if under(state, name):
            call = call_of("fit.with_cov", literal(name))
            return Remedy(f"{harm} For tests, use errors that allow for it.", call)
    return Remedy("If you know how the variance changes, give its inverse as weights=.")


def for_weights() -> Remedy:
    """For weights that cause the unequal scatter. Only the user knows what they are for."""
    advice = (
        "If they are sampling weights, keep them and use HC3 or clustered errors. If they were "
        "meant as precisions, drop them."
    )
    return Remedy(advice, "fit.update(weights=None)")


def for_correlation(state: State, found: Diagnosis, *, is_unequal: bool) -> Remedy:
    """For errors that are correlated, and whose variance may be unequal too."""
    unit = label(found.variables[0]) if found.variables else _unit_of(state)
    if found.fault is Fault.UNIT_ROOT:
        advice = "If the rows are in time order, fit the changes from row to row: data.diff()."
        if unit or not _takes_gls(state):
            return Remedy(advice)
        advice += " GLS with AR(1) errors comes close to that when the correlation is near 1."
        if state.covariance.choice.is_classical:
            return Remedy(advice, "lr.gls(fit, ar=1)")
        advice += f" Its own errors then take the place of the {state.covariance.name} ones."
        return Remedy(advice, 'lr.gls(fit, ar=1, cov="classical")')
    if state.estimator.has_innovations:
        advice, order = "Look for a season or a trend that the model lacks", _order_of(state)
        if order > vars(state.estimator)["ar"]:
            return Remedy(f"{advice}, or allow {order} lags.", call_of("fit.update", ar=order))
        return Remedy(f"{advice}.")
    if call := _clustered(state, unit):
        return Remedy(f"Cluster by {unit}, which allows any correlation within each.", call)
    if found.fault is Fault.WITHIN_UNITS and not state.absorbed:
        return _for_runs(state, found.period)
    advice = (
        "If the rows are only sorted, look for a missing term; if they come in groups, use "
        "lr.Cluster(groups). If they are in time order,"
    )
    if dates_of(state.rows) is not None:
        advice = "As the rows are a series in time,"
    if found.fault is Fault.ROW_ORDER:
        advice = (
            "Find out what put them in this order. If it is a grouping, add it to the model or use "
            "lr.Cluster(groups); if it is time, lr.gls may be more precise. Until you know,"
        )
    is_unequal = is_unequal or state.covariance.choice.allows_unequal_variance
    is_series = not unit and found.fault is Fault.AUTOCORRELATION
    if is_series and not is_unequal and _takes_gls(state) and (order := _order_of(state)):
        call = call_of("lr.gls", "fit", ar=order)
        return Remedy(f"{advice} fit AR({order}) errors by GLS.", call)
    # On long data HAC errors take longer than the checkup, and only units can have them refused.
    is_sure = not (unit or is_short(state)) and state.supports(Capability.SANDWICH)
    if is_sure or under(state, HAC(unit=unit)):
        call = call_of("fit.with_cov", call_of("lr.HAC", unit=unit))
        return Remedy(f"{advice} use HAC errors, which allow for it.", call)
    return Remedy(
        "This estimator's errors cannot allow for it. Those of least squares can, under "
        "lr.Cluster(groups) or lr.HAC()."
    )


def _for_runs(state: State, length: int) -> Remedy:
    """For units that no variable of the fit names, and that have ``length`` rows each, if not 0."""
    advice = (
        "Cluster by the column that names the units, with lr.Cluster(groups). If units may differ "
        "in ways that go with the predictors, give them effects too, with | unit in the formula."
    )
    rows, index = state.rows, "fit.residuals.index"
    if not rows.source_labels().equals(pd.RangeIndex(rows.source_length)):
        index = "fit.residuals.reset_index(drop=True).index" if rows.positions is None else ""
    if length and index:
        groups = np.arange(rows.source_length)[rows.in_source] // length
        if call := _clustered(state, groups, f"{index} // {length}"):
            return Remedy(f"{advice} This takes each {length} rows as a cluster.", call)
    return Remedy(advice)


def for_few_clusters(state: State, found: Diagnosis) -> Remedy:
    """The correction for few clusters, if they are enough for that."""
    name, *others = state.covariance.choice.columns()
    if not others and (call := _clustered(state, name, kind="CR2")):
        return Remedy("Use CR2 errors, whose tests allow for few clusters.", call)
    if found.fault is Fault.FEW_TREATED:
        return Remedy(
            "No standard error mends this. Get more treated clusters, or rank the estimate among "
            "those that pretend, in turn, that each other cluster was treated."
        )
    if others:
        return Remedy("Give the grouping of few levels effects, and cluster by the other alone.")
    return Remedy(
        "No correction is reliable with so few. Get more clusters, or use finer ones if those are "
        "independent."
    )


def _clustered(
    state: State, by: str | Integers | None, text: str = "", kind: str | None = None
) -> str | None:
    """The call that clusters ``by`` a column, or by codes that ``text`` gives, if they suffice."""
    if by is None or not (new := under(state, Cluster(by, kind or "CR1"))):
        return None
    (codes,) = new.rows.clusters.values()
    are_enough = not clusters.check(new.solved)
    if not kind and (not are_enough or len(pd.unique(codes)) < _MANY_CLUSTERS):
        return _clustered(state, by, text, "CR2")
    call = call_of("fit.with_cov", call_of("lr.Cluster", text or literal(by), kind=kind))
    return call if are_enough else None


def _unit_of(state: State) -> str | None:
    """The factor that looks like a panel's units: the largest whose levels are each one run.

    Failing that, it is the largest that is absorbed.
    """
    rows, absorbed = state.rows, {term[0] for term in state.design.model.absorbed if len(term) == 1}
    merits = {}
    for variable, codes in zip(rows.variables, rows.values, strict=True):
        count = len(variable.levels)
        # If the model has only a mean for each level, no residual is left between them.
        is_sized = FEWEST_UNITS <= count <= rows.length / 3 and count != state.rank
        in_runs = is_sized and np.count_nonzero(np.diff(codes)) < count
        if in_runs or variable.name in absorbed:
            merits[variable.name] = (in_runs, count)
    return max(merits, key=merits.__getitem__, default=None)


def _takes_gls(state: State) -> bool:
    """Whether `gls` suits the fit, and takes it: any times must be whole steps apart."""
    try:
        if (dates := dates_of(state.rows)) is not None:
            calendar_of("the index", dates)
    except DataError:
        return False
    is_plain = is_least_squares(state) and not state.solved.absorbed
    # Of a covariance's times a fit keeps only the order, and not the steps.
    is_series = state.rows.frequency is None and not state.rows.clusters
    return is_plain and is_series and state.df_resid >= _FEWEST_DF and not is_tied(state)


def _order_of(state: State) -> int:
    """The lowest order of autoregression whose innovations pass Ljung and Box's test, or 0."""
    errors = weighted_residuals(state)[sequence_of(state.rows)[:_LONGEST_SERIES]]
    errors = errors / np.abs(errors).max()
    # Gaps, and short series in a panel, may have a higher order refused.
    is_whole = state.rows.positions is None and time_order(state.rows).units is None
    highest = min(_HIGHEST_ORDER if is_whole else 1, 1 + state.df_resid // _DF_PER_LAG)
    for order in range(1, highest + 1):
        lagged = np.lib.stride_tricks.sliding_window_view(errors, order + 1)
        earlier, last = lagged[:, :-1], lagged[:, -1]
        left = last - earlier @ np.linalg.lstsq(earlier, last, rcond=None)[0]
        n, lags = len(left), np.arange(1, max(min(_LAGS_TESTED, len(left) // 4), order + 1) + 1)
        squares = np.square([left[lag:] @ left[:-lag] / max(left @ left, 1e-300) for lag in lags])
        if special.chdtrc(len(lags) - order, n * (n + 2) * np.sum(squares / (n - lags))) >= ALPHA:
            return order
    return 0

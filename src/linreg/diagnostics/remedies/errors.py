"""Remedies that keep the formula, and change the estimator or the standard errors."""

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.covariance.bootstrap import is_least_squares
from linreg.covariance.choice import with_covariance
from linreg.covariance.cluster import Cluster
from linreg.covariance.hac import HAC
from linreg.data.time_order import dates_of, time_order
from linreg.diagnostics.auxiliary import whitened_at
from linreg.diagnostics.checkup import clusters
from linreg.diagnostics.checkup.diagnosis import Diagnosis, Fault
from linreg.diagnostics.remedies.refits import redundant
from linreg.diagnostics.remedies.remedy import Remedy, call_of, literal
from linreg.errors import LinregError
from linreg.model.estimator import Capability
from linreg.model.refitting import on_rows
from linreg.model.state import State

# With fewer clusters, CR2's small-sample correction is worth its cost.
_MANY_CLUSTERS = 50
# A longer list of rows is no call that anyone would read.
_MOST_LISTED = 20
# Beyond this order, what is left is likelier a season or a trend that the model lacks.
_HIGHEST_ORDER = 3
# A robust fit gives up half the rows at worst, and a variance of the rest needs a few df.
_FEWEST_DF = 5
# The other rows must hold at least this share of the information on every coefficient.
_LEAST_SUPPORT = 1e-6


def for_scatter(state: State) -> Remedy:
    """Errors that allow for unequal variance."""
    kept = "The coefficients are sound, but prediction intervals need weights= or another scale."
    # With short absorbed levels only clustered errors are consistent (Stock and Watson, 2008).
    if state.absorbed and (call := _clustered(state, _unit_of(state))):
        return Remedy(f"{kept} For tests, cluster by {_unit_of(state)}.", call)
    for name in ("HC3", "HC1"):
        if _under(state, name):
            call = call_of("fit.with_cov", literal(name))
            return Remedy(f"{kept} For tests, use errors that allow for it.", call)
    return Remedy("If you know how the variance changes, give its inverse as weights=.")


def for_dependence(state: State, found: Diagnosis, *, is_unequal: bool) -> Remedy:
    """For correlated errors, whose variance may be unequal too."""
    unit, order = _unit_of(state), vars(state.estimator).get("ar")
    within = f" within each {unit}" if unit else ""
    if found.fault is Fault.UNIT_ROOT:
        advice = "If the rows are in time order, fit the changes from row to row: data.diff()."
        if not _takes_autoregression(state):
            return Remedy(advice)
        advice += " AR(1) errors come to much the same when the correlation is near 1."
        return Remedy(advice, call_of("lr.gls", "fit", ar=1, unit=unit))
    if order:
        advice = "Look for a season or a trend that the model lacks"
        # With gaps, a higher order may be refused.
        if (
            order >= _HIGHEST_ORDER
            or state.rows.positions is not None
            or state.df_resid < 10 * order
        ):
            return Remedy(f"{advice}.")
        return Remedy(f"{advice}, or allow one more lag.", call_of("fit.update", ar=order + 1))
    if found.fault is not Fault.AUTOCORRELATION and (call := _clustered(state, unit)):
        return Remedy(f"Cluster by {unit}, which allows any correlation within one.", call)
    advice = "" if unit else "If the rows come in groups, cluster by those: lr.Cluster(groups). "
    is_unequal = is_unequal or state.covariance.choice.allows_unequal_variance
    if _takes_autoregression(state) and not is_unequal:
        advice += f"If they are in time order{within}, fit AR(1) errors by GLS."
        return Remedy(
            advice.replace("If they", "If the rows") if unit else advice,
            call_of("lr.gls", "fit", ar=1, unit=unit),
        )
    if _under(state, HAC(unit=unit)):
        advice += f"If the rows are in time order{within}, use errors that allow for it."
        return Remedy(advice, call_of("fit.with_cov", call_of("lr.HAC", unit=unit)))
    return Remedy(
        "These errors cannot allow for it. Least squares can, under lr.Cluster(groups) or lr.HAC()."
    )


def for_few_clusters(state: State, found: Diagnosis) -> Remedy:
    """The correction for few clusters, if they are enough for that."""
    (name, *others), choice = state.covariance.choice.columns(), state.covariance.choice
    if not others and not choice.df_vary and (call := _clustered(state, name, "CR2")):
        return Remedy("Use CR2 errors, whose tests allow for few clusters.", call)
    if found.fault is Fault.FEW_TREATED:
        return Remedy(
            "No standard error mends this. Get more treated clusters, or rank the estimate among "
            "those that pretend, in turn, that each other cluster was treated."
        )
    return Remedy(
        "No correction is reliable with so few. Get more clusters, or use finer ones if those are "
        "independent."
    )


def for_rows(state: State, found: Diagnosis) -> Remedy:
    """A fit that resists the rows at fault, or one without them, to compare with this one."""
    rows, advice = np.array(found.rows), "Check those rows for mistakes."
    if found.fault is Fault.OUTLIERS and _takes_mm(state, rows):
        advice += " If they are right, compare this fit with one that resists them."
        return Remedy(advice, call_of("lr.rlm", "fit", method="mm"))
    advice += " If they are right, report the fit both with and without them."
    # A fit with frequencies may be this remedy's own, and rows are not to be peeled off in turn.
    if len(rows) > _MOST_LISTED or state.rows.frequency is not None or not _can_spare(state, rows):
        return Remedy(advice)
    counts = f"[i not in {sorted(found.rows)} for i in range({state.rows.length})]"
    return Remedy(f"{advice} This leaves them out, by position.", f"fit.update(freq={counts})")


def for_tails(state: State) -> Remedy:
    """An estimator that loses less than least squares does to long tails."""
    advice = "Prediction intervals are unreliable, and least squares wastes information."
    if not _takes_rlm(state):
        return Remedy("Prediction intervals are unreliable; tests suffer less, the more rows.")
    return Remedy(f"{advice} A robust fit gives far rows less weight.", "lr.rlm(fit)")


def _under(state: State, cov: object) -> State | None:
    """The fit under this covariance; None if it is refused."""
    try:
        return with_covariance(state, cov, quiet=True)
    except LinregError:
        return None


def _clustered(state: State, name: str | None, kind: str | None = None) -> str | None:
    """The call that clusters by a column, if that leaves clusters enough."""
    if name is None:
        return None
    if kind is None and (new := _under(state, Cluster(name))):
        (codes,) = new.rows.clusters.values()
        if len(pd.unique(codes)) < _MANY_CLUSTERS or clusters.check(new.solved):
            return _clustered(state, name, "CR2")
    elif not (new := _under(state, Cluster(name, "CR2"))) or clusters.check(new.solved):
        return None
    return call_of("fit.with_cov", call_of("lr.Cluster", literal(name), kind=kind))


def _unit_of(state: State) -> str | None:
    """The factor that looks like a panel's units: the largest whose levels are each one run.

    Failing that, it is the largest that is absorbed.
    """
    rows, absorbed = state.rows, {term[0] for term in state.design.model.absorbed if len(term) == 1}
    if time_order(rows).units is not None and not absorbed:  # the index names them
        return None
    merits = {}
    for variable, codes in zip(rows.variables, rows.values, strict=True):
        count = len(variable.levels)
        in_runs = count > 1 and np.count_nonzero(np.diff(codes)) < count <= rows.length / 3
        if in_runs or variable.name in absorbed:
            merits[variable.name] = (in_runs, count)
    return max(merits, key=merits.__getitem__, default=None)


def _is_plain(state: State) -> bool:
    """Whether it is least squares on columns that another estimator can take as they are."""
    return is_least_squares(state) and not state.solved.absorbed and state.df_resid >= _FEWEST_DF


def _takes_autoregression(state: State) -> bool:
    """Whether `gls` takes the fit, which needs its times to be whole steps apart."""
    dates = dates_of(state.rows)
    if dates is not None and not isinstance(dates, pd.PeriodIndex):
        steps = pd.infer_freq(dates.unique().sort_values()) if dates.nunique() > 2 else None
        if (
            not isinstance(dates, pd.DatetimeIndex)
            or not steps
            or steps.startswith(("B", "C", "b"))
        ):
            return False
    return _is_plain(state) and state.rows.frequency is None and not clusters.is_clustered(state)


def _takes_rlm(state: State) -> bool:
    """Whether `rlm` takes the fit, and loses no covariance and no scale to tied responses."""
    values = state.design.observed(state.rows)[:: 1 + state.rows.length // 10_000]
    is_tied = np.unique(values, return_counts=True)[1].max() > len(values) / 3
    return _is_plain(state) and state.covariance.choice.is_classical and not is_tied


def _takes_mm(state: State, outliers: Integers) -> bool:
    """Whether an MM-estimate can reject these rows, and still estimate every coefficient."""
    if not _takes_rlm(state):
        return False
    points, weights = whitened_at(state, outliers), state.rows.weights
    points = points if weights is None else points * np.sqrt(weights[outliers])
    return bool(np.linalg.eigvalsh(points @ points.T).max() < 1 - _LEAST_SUPPORT)


def _can_spare(state: State, positions: Integers) -> bool:
    """Whether the fit, and its covariance, can do without these rows."""
    if not state.supports(Capability.SANDWICH):
        return False
    kept = np.delete(np.arange(state.rows.length), positions)
    try:
        new = on_rows(state, state.rows.take(kept))
    except LinregError:
        return False
    choice = state.covariance.choice
    takes_cov = choice.refits or choice.has_own_tests or _under(new, choice)
    return bool(redundant(new) <= redundant(state) and new.scale > 0 and takes_cov)

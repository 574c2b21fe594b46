"""Remedies for rows that sway a fit, and for long tails: a robust fit, or one without the rows."""

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.covariance.bootstrap import is_least_squares
from linreg.diagnostics.auxiliary import whitened_at
from linreg.diagnostics.checkup.diagnosis import Diagnosis, Fault
from linreg.diagnostics.checkup.verdicts import diagnose
from linreg.diagnostics.remedies.changes import is_tied
from linreg.diagnostics.remedies.refits import helps, is_short, under, without
from linreg.diagnostics.remedies.remedy import Remedy, literal
from linreg.linalg.high_breakdown import MM_TUNING, mm_estimate
from linreg.model.estimator import Capability
from linreg.model.state import State, weighted_residuals

MM_CALL = 'lr.rlm(fit, method="mm")'

# A longer list of rows is no call that anyone would read.
_MOST_LISTED = 20
# The other rows must hold at least this share of the information on every coefficient.
_LEAST_SUPPORT = 1e-6
# At this share of the bisquare's reach, a row keeps a quarter of its weight.
_REJECTED = 0.7
# With more columns the search for an MM-estimate costs more than the whole checkup.
_WIDEST_TRIED = 60


def for_rows(state: State, found: Diagnosis) -> Remedy:
    """A fit that resists the rows at fault, or one without them, to compare with this one."""
    rows, advice = np.array(found.rows), "Check those rows for mistakes. If they are right,"
    if found.fault is Fault.OUTLIERS and _mm_resists(state, rows):
        return Remedy(f"{advice} compare this fit with one that resists them.", MM_CALL)
    advice += " report the fit both with them and without."
    # A fit with frequencies may be this remedy's own, and rows are not to be peeled off in turn.
    if len(rows) > _MOST_LISTED or state.rows.frequency is not None or not _spares(state, found):
        return Remedy(advice)
    labels, index = state.rows.labels(), "fit.residuals.index"
    if not labels.is_unique or labels.inferred_type not in ("integer", "string"):
        labels, index = pd.RangeIndex(len(labels)), "fit.residuals.reset_index(drop=True).index"
    listed = ", ".join(map(literal, labels[np.sort(rows)].tolist()))
    return Remedy(f"{advice} This leaves them out.", f"fit.update(freq=~{index}.isin([{listed}]))")


def for_tails(state: State, *, is_alone: bool) -> Remedy:
    """A robust fit, if long tails are the errors' only fault, since its own errors need that."""
    advice = "Prediction intervals are unreliable; tests suffer less, the more rows there are."
    if not is_alone or not _takes_rlm(state):
        return Remedy(advice)
    return Remedy(f"{advice} A robust fit is more precise under long tails.", "lr.rlm(fit)")


def _takes_rlm(state: State) -> bool:
    """Whether `rlm` takes the fit, and loses no covariance, and no scale to tied responses."""
    is_plain = is_least_squares(state) and not state.solved.absorbed and state.rank > 0
    return is_plain and state.covariance.choice.is_classical and not is_tied(state)


def _mm_resists(state: State, outliers: Integers) -> bool:
    """Whether an MM-estimate rejects most of these rows, and can estimate all without them."""
    if not _takes_rlm(state):
        return False
    rows = state.rows
    points = whitened_at(state, outliers)
    points = points if rows.weights is None else points * np.sqrt(rows.weights[outliers])
    if np.linalg.eigvalsh(points @ points.T).max() > 1 - _LEAST_SUPPORT:
        return False
    if not is_short(state) or state.rank > _WIDEST_TRIED:
        return True
    roots = 1.0 if rows.precision is None else np.sqrt(rows.precision)
    columns = state.all_rows(state.is_kept) * roots
    found = mm_estimate(columns, weighted_residuals(state), rows.frequency)
    sizes = np.abs(found.residuals[outliers])
    return found.converged and bool(np.median(sizes) > _REJECTED * MM_TUNING * found.scale)


def _spares(state: State, found: Diagnosis) -> bool:
    """Whether the fit and its covariance can do without the rows, and none takes their place."""
    if not state.supports(Capability.SANDWICH) or not (new := without(state, found.rows)):
        return False
    choice = state.covariance.choice
    if not (choice.refits or choice.has_own_tests or under(new, choice)):
        return False
    return not is_short(state) or helps(found, diagnose(new)["influence"])

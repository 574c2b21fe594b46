"""The errors of predictions and means that take in absorbed effects."""

import math
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.errors import ModelError, PredictionWarning, warn
from linreg.inference.combinations import errors_of, warn_of_lost_errors
from linreg.inference.level_combinations import level_variances
from linreg.model.state import State


def state_for_errors(state: State) -> State:
    """The fit that absorbs any large factors, if it can give their errors; or else this one."""
    absorbed, choice = state.solved.absorbed, state.covariance.choice
    is_able = absorbed and absorbed.has_variances and (absorbed.factors or not state.has_sandwich)
    return state.solved if is_able and not (choice.refits or choice.has_own_tests) else state


def variances_with_effects(state: State, rows: Rows) -> Floats:
    """The variances (m,) of the predictions at ``rows`` were sigma 1, with a warning for a NaN."""
    return _with_warnings(state, *_at(state, rows))[0]


def df_with_effects(state: State, rows: Rows) -> Any:
    """The df of t for the predictions at ``rows``, or NaN where they have no errors."""
    try:
        return level_variances(state, *_at(state, rows))[1]
    except ModelError:  # `variances_with_effects` says why
        return math.nan


def errors_with_mean_effect(state: State, whitened: Floats) -> tuple[Floats, Floats]:
    """The errors and df, each (m,), of ``whitened`` (m, r) plus the fitted rows' mean effect."""
    assert state.absorbed is not None
    if state.covariance.meat is None:  # that mean is the response's, whose error needs no rows
        errors = np.hypot(errors_of(state, whitened), state.scale / math.sqrt(state.total_weight))
        return errors, np.full(len(errors), state.df_tests)
    shares = state.absorbed.totals / state.total_weight
    no_levels = scipy.sparse.csr_array((len(whitened), len(shares)))
    variances, df = _with_warnings(state, no_levels, whitened, shares)
    return np.sqrt(variances) * state.scale, np.full(len(whitened), df)


def _at(state: State, rows: Rows) -> tuple[Any, Floats]:
    """The rows' indicators (m, L) and whitened slopes (m, r), which are NaN if not estimable."""
    assert state.absorbed is not None
    with np.errstate(all="ignore"):
        whitened = state.all_rows(state.is_kept, rows).T
    whitened[state.absorbed.is_inestimable(rows)] = np.nan
    return state.absorbed.indicators(rows), whitened


def _with_warnings(
    state: State, levels: Any, whitened: Floats, common: Floats | None = None
) -> tuple[Floats, Any]:
    """`level_variances`. A refusal gives NaN, since the estimates themselves are still of use."""
    try:
        variances, df = level_variances(state, levels, whitened, common)
    except ModelError as refusal:
        warn(f"The standard errors and limits are NaN. {refusal}", PredictionWarning)
        return np.full(len(whitened), np.nan), state.df_tests
    warn_of_lost_errors(state, np.isnan(variances) & np.isfinite(whitened).all(axis=1))
    return variances, df

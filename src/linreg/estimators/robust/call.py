"""`rlm`: regression that resists outliers in the response."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

from linreg.design.preparation import from_call, prepare
from linreg.errors import (
    ModelWarning,
    OptionError,
    check_count,
    check_option,
    checks_arguments,
    counted,
    warn,
)
from linreg.estimators.robust.m_estimation import LOSSES, m_estimate, undecided
from linreg.fit.fit import Fit
from linreg.model.degeneracy import warn_if_degenerate
from linreg.terms.expressions import Functions


@checks_arguments
def rlm(
    first: Any = None,
    second: Any = None,
    /,
    *,
    formula: str | None = None,
    data: Any = None,
    X: Any = None,
    y: Any = None,
    loss: str = "huber",
    tuning: float | None = None,
    max_iterations: int = 200,
    intercept: bool = True,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fit:
    """Fit a linear model by M-estimation: ``rlm(formula, data)`` or ``rlm(X, y)``.

    Rows with large residuals get less weight, which ``fit.robust_weights`` shows. It is no guard
    against rows with outlying predictors. The keywords not listed here are those of `linreg.ols`.

    Parameters
    ----------
    loss
        ``"huber"`` bounds the pull of an outlier; ``"bisquare"`` ignores a gross one altogether.
    tuning
        The residual, in sigmas, at which Huber's weight starts to fall or the bisquare's reaches
        zero. By default 1.345 and 4.685, which lose 5% efficiency if the errors are normal.
    max_iterations
        After this many, the fit is returned with a warning and ``converged`` False.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.rlm([1, 2, 3, 4, 5, 6, 7], [1.1, 1.9, 3.1, 40, 4.9, 6.1, 6.9], loss="bisquare")
    >>> fit.coef.round(2).tolist(), float(fit.robust_weights[3])
    ([0.06, 0.98], 0.0)
    """
    check_option("loss", loss, LOSSES)
    tuning = LOSSES[loss].tuning if tuning is None else tuning
    if not isinstance(tuning, numbers.Real) or not 0 < tuning < math.inf:
        raise OptionError(f"tuning={tuning!r} is not valid. Give a positive number.")
    max_iterations = check_count("max_iterations", max_iterations, 1)
    model, table = from_call(
        "rlm", (first, second), (formula, data), (X, y), intercept, (weights, freq), functions
    )
    design, rows = prepare(
        model,
        table,
        center=center,
        weights=weights,
        freq=freq,
        missing=missing,
        functions=functions,
    )
    state = m_estimate(design, rows, loss, float(tuning), max_iterations)
    warn_if_degenerate(state)
    if not state.robust.converged:
        warn(
            f"The robust fit did not converge in {counted(max_iterations, 'iteration')}, so its "
            "figures are not to be trusted. Raise max_iterations, or try the other loss.",
            ModelWarning,
        )
    elif reason := undecided(state):
        warn(
            f"The robust estimate is not unique: {reason}. Other coefficients fit as well or "
            "better, and rounding may have chosen these. Use loss='huber', or merge levels and "
            "cells that have few rows.",
            ModelWarning,
        )
    return Fit(state)

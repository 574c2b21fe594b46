"""`segmented`: regression with breakpoints that are not known."""

from collections.abc import Iterable
from typing import Any

from linreg.covariance.choice import Cov
from linreg.errors import checks_arguments
from linreg.estimators.segmented.estimator import MAX_BREAKS, Segmented
from linreg.fit.fit import Fit
from linreg.fit.reading import Inputs, Options, fit_call
from linreg.terms.expressions import Functions


@checks_arguments
def segmented(
    first: Any = None,
    second: Any = None,
    /,
    *,
    formula: str | None = None,
    data: Any = None,
    X: Any = None,
    y: Any = None,
    on: str | None = None,
    breaks: int | str = 1,
    jump: bool = False,
    min_size: int | None = None,
    max_breaks: int = MAX_BREAKS,
    intercept: bool = True,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: Cov | None = None,
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fit:
    """Fit a broken line, and find its breaks: ``segmented(formula, data)`` or ``segmented(X, y)``.

    The formula is that of the model without breaks. The search is deterministic and needs no
    starting values. See the fit's ``breakpoints``, ``segments()`` and ``diagnostics.break_test()``.
    The keywords not listed here are those of `linreg.ols`.

    Parameters
    ----------
    on
        The predictor along which the line breaks; by default the only numeric one. A column that
        is not in the formula gives a line that starts flat, or with ``jump``, flat steps.
    breaks
        How many there are, or ``"auto"`` for the number up to ``max_breaks`` with the least BIC.
    jump
        Whether the line may jump at a break as well as bend.
    min_size
        The fewest observations in a segment. By default just enough to determine it; with
        ``breaks="auto"``, 5% of all and at least 4.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1.1, 1.9, 3.0, 4.1, 4.0, 3.1, 1.9, 1.0]}
    >>> lr.segmented("y ~ x", data).breakpoints.round(2)
           estimate    se  lower  upper
    break
    1           4.5  0.08   4.29   4.71
    """
    estimator = Segmented(on, breaks, jump, min_size, max_breaks)
    inputs = Inputs(first, second, formula, data, X, y, intercept)
    options = Options(center, weights, freq, cov, missing, functions)
    return Fit(fit_call(estimator, inputs, options))

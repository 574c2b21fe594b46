"""`rlm`: regression that resists outliers."""

from collections.abc import Iterable
from typing import Any

from linreg.covariance.bootstrap import Bootstrap
from linreg.errors import checks_arguments
from linreg.estimators.robust.estimator import MEstimator
from linreg.fit.fit import Fit
from linreg.fit.reading import Inputs, Options, fit_call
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
    method: str = "m",
    loss: str | None = None,
    tuning: float | None = None,
    max_iterations: int = 200,
    progress: bool = False,
    intercept: bool = True,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: str | Bootstrap | None = None,
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fit:
    """Fit a linear model that resists outliers: ``rlm(formula, data)`` or ``rlm(X, y)``.

    Rows with large residuals get less weight, which ``fit.robust_weights`` shows. The keywords
    not listed here are those of `linreg.ols`.

    Parameters
    ----------
    method
        ``"m"`` resists outliers in the response alone. ``"mm"`` resists up to half of the rows,
        however far out their predictors lie, as R's ``lmrob`` does.
    loss
        ``"huber"``, the default of ``"m"``, bounds the pull of an outlier. ``"bisquare"``, the
        only loss of ``"mm"``, ignores a gross one altogether.
    tuning
        The residual, in sigmas, at which Huber's weight starts to fall or the bisquare's reaches
        zero. By default 1.345 and 4.685, which lose 5% efficiency if the errors are normal.
    max_iterations
        After this many, the fit is returned with a warning and ``converged`` False.
    progress
        Show the steps of an MM-estimate as they are made. It needs the extra ``progress``.
    cov
        ``"classical"`` for the method's own errors, or a pairs `linreg.Bootstrap`.
        A fit that is passed keeps such a bootstrap, and loses a sandwich with a warning.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.rlm([1, 2, 3, 4, 5, 6, 7], [1.1, 1.9, 3.1, 40, 4.9, 6.1, 6.9], loss="bisquare")
    >>> fit.coef.round(2).tolist(), float(fit.robust_weights[3])
    ([0.06, 0.98], 0.0)
    >>> x, y = [1, 2, 3, 4, 5, 6, 70], [1.1, 1.9, 3.1, 4, 4.9, 6.1, 6.9]
    >>> lr.rlm(x, y, method="mm").coef.round(2).tolist()
    [0.03, 1.0]
    """
    estimator = MEstimator(method, loss, tuning, max_iterations, progress)
    inputs = Inputs(first, second, formula, data, X, y, intercept)
    options = Options(center, weights, freq, cov, missing, functions)
    return Fit(fit_call(estimator, inputs, options))

"""`ols`, the way in."""

from collections.abc import Iterable
from typing import Any

from linreg.covariance.choice import Cov
from linreg.errors import checks_arguments
from linreg.fit.fit import Fit
from linreg.fit.reading import Inputs, Options, fit_call, main_arguments
from linreg.model.solving import LeastSquares
from linreg.terms.expressions import Functions


@checks_arguments
def ols(
    first: Any = None,
    second: Any = None,
    /,
    *,
    formula: str | None = None,
    data: Any = None,
    X: Any = None,
    y: Any = None,
    intercept: bool = True,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: Cov | None = None,
    missing: str = "drop",
    solver: str = "auto",
    functions: Functions | None = None,
) -> Fit:
    """Fit a linear model by least squares: ``ols(formula, data)`` or ``ols(X, y)``.

    ``ols(fit)`` takes the formula, rows, weights and covariance of a fit from any estimator.

    Parameters
    ----------
    formula, data
        An R-style formula, such as ``"log(y) ~ x * g"``, and a table: a pandas, polars or Dask
        DataFrame, an Arrow table, or a dict of columns. Factors after a bar, as in
        ``"y ~ x | firm + year"``, are absorbed: their effects are in ``fit.details``.
    X, y
        The predictors, a column each, and the response: arrays, lists or pandas objects.
    intercept
        Whether to add an intercept to X. A formula says ``0 +`` or ``- 1`` instead.
    center
        True, or a list of names: subtract each numeric predictor's mean before powers and
        products are formed. Predictions still take raw units.
    weights
        Precision weights, inversely proportional to the errors' variances: a column name, values,
        or an expression such as ``"1 / x^2"``, which the fit then applies to new rows too.
    freq
        Frequency weights: the same results as repeating each row that many times.
    cov
        The covariance behind every error, test and interval: ``"classical"``, ``"HC0"`` to
        ``"HC3"``, `Cluster`, `HAC`, `DriscollKraay` or `Bootstrap`. By default it is the classical
        one, or that of a fit that is passed.
    missing
        ``"drop"`` the rows with a missing value in a column that is used, or ``"raise"``.
    solver
        ``"auto"`` takes the fastest route that is accurate. ``"qr"`` starts from a Householder QR.
        ``"normal"`` uses the normal equations, and refuses a design on which they lose digits.
    functions
        Your own functions that the formula may call, by name. Each gets NumPy arrays.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).coef.round(3).to_dict()
    {'Intercept': 0.5, 'x': 1.4}
    >>> lr.ols([1, 2, 3, 4], [2, 3, 5, 6], intercept=False).coef.round(3).to_dict()
    {'x1': 1.567}
    >>> fit = lr.ols("y ~ x | g", {"x": [1, 2, 3, 4], "y": [2, 3, 7, 9], "g": list("aabb")})
    >>> fit.coef.round(3).to_dict(), fit.details.effects["g"].round(3).to_dict()
    ({'x': 1.5}, {'a': 0.25, 'b': 2.75})
    """
    estimator, inputs = LeastSquares(solver), Inputs(first, second, formula, data, X, y, intercept)
    options = Options(center, weights, freq, cov, missing, functions)
    if _is_dask_frame(data if second is None else second) and (
        formula is not None or isinstance(first, str)
    ):
        _, first, second = main_arguments("ols", inputs, functions)
        from linreg.estimators.streaming.fitting import fit_source
        from linreg.estimators.streaming.sources import Partitions

        return Fit(fit_source(first, Partitions(second), options, solver))
    return Fit(fit_call(estimator, inputs, options))


def _is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "columns")

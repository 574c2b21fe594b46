"""`ols`, the way in."""

from collections.abc import Iterable
from typing import Any

from linreg.covariance.choice import as_stored, covariance_type, groupings_of, with_covariance
from linreg.covariance.cluster import Cluster
from linreg.covariance.hac import HAC
from linreg.design.preparation import from_arrays, prepare, read_call, to_be_fitted
from linreg.errors import check_option, checks_arguments
from linreg.fit.fit import Fit
from linreg.linalg.solver import SOLVERS
from linreg.model.degeneracy import warn_if_degenerate
from linreg.model.solving import least_squares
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
    cov: str | Cluster | HAC = "classical",
    missing: str = "drop",
    solver: str = "auto",
    functions: Functions | None = None,
) -> Fit:
    """Fit a linear model by least squares: ``ols(formula, data)`` or ``ols(X, y)``.

    Parameters
    ----------
    formula, data
        An R-style formula, such as ``"log(y) ~ x * g"``, and a table: a pandas, polars or Dask
        DataFrame, an Arrow table, or a dict of columns.
    X, y
        The predictors, a column each, and the response: arrays, lists or pandas objects.
    intercept
        Whether to add an intercept to X. A formula says ``0 +`` or ``- 1`` instead.
    center
        True, or a list of names: subtract each numeric predictor's mean before powers and
        products are formed. Predictions still take raw units.
    weights
        Precision weights, inversely proportional to the errors' variances: a column name or values.
    freq
        Frequency weights: the same results as repeating each row that many times.
    cov
        The covariance behind every error, test and interval: ``"classical"``, ``"HC0"`` to
        ``"HC3"``, `Cluster` or `HAC`.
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
    """
    check_option("solver", solver, SOLVERS)
    is_formula, first, second = read_call(
        "ols", (first, second), (formula, data), (X, y), intercept, functions
    )
    if is_formula and _is_dask_frame(second):
        from linreg.estimators.streaming.fitting import Options, fit_source
        from linreg.estimators.streaming.partitions import Partitions

        options = Options(center, weights, freq, cov, missing, functions, solver)
        return Fit(fit_source(first, Partitions(second), options))
    is_classical = covariance_type(cov).is_classical
    groupings = {} if is_classical else groupings_of(cov)
    reserved = (weights, freq, *groupings.values())
    if is_formula:
        model, table = to_be_fitted(first, second, reserved, functions)
    else:
        model, table = from_arrays(first, second, bool(intercept))
    design, rows = prepare(
        model,
        table,
        center=center,
        weights=weights,
        freq=freq,
        groupings=groupings,
        missing=missing,
        functions=functions,
    )
    state = least_squares(design, rows, solver)
    warn_if_degenerate(state)
    return Fit(state if is_classical else with_covariance(state, as_stored(cov)))


def _is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "columns")

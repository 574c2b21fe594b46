"""`ols`, the way in."""

from collections.abc import Iterable
from typing import Any

from linreg.design.expressions import Functions
from linreg.design.preparation import from_arrays, from_formula, prepare, too_few_rows
from linreg.errors import ArgumentError, FormulaError, OptionError, check_option, checks_arguments
from linreg.estimation import estimate
from linreg.fit import Fit
from linreg.inference.degeneracy import warn_if_degenerate
from linreg.linalg.solver import SOLVERS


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
    missing: str = "drop",
    solver: str = "auto",
    functions: Functions | None = None,
) -> Fit:
    """Fit a linear model by least squares: ``ols(formula, data)`` or ``ols(X, y)``.

    Parameters
    ----------
    formula, data
        An R-style formula, such as ``"log(y) ~ x * g"``, and a DataFrame or a dict of columns.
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
    check_option("intercept", intercept, (True, False))
    if isinstance(first, str) or formula is not None:
        _refuse_extra(X, y, None if first is None else formula, None if second is None else data)
        if not intercept:
            raise OptionError("intercept= is for ols(X, y). In a formula, write 'y ~ 0 + x'.")
        formula, data = formula or first, data if second is None else second
        model, table = from_formula(formula, data, (weights, freq), functions)
        if model.response is None:
            raise FormulaError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    else:
        _refuse_extra(data, functions, None if first is None else X, None if second is None else y)
        X, y = X if first is None else first, y if second is None else second
        model, table = from_arrays(X, y, bool(intercept))
    design, rows = prepare(
        model,
        table,
        center=center,
        weights=weights,
        freq=freq,
        missing=missing,
        functions=functions,
    )
    if rows.observations < len(design.columns):
        raise too_few_rows(rows, len(design.columns))
    state = estimate(design, rows, solver)
    warn_if_degenerate(state)
    return Fit(state)


def _refuse_extra(*arguments: object) -> None:
    for argument in arguments:
        if argument is not None:
            raise ArgumentError(
                "Call ols(formula, data) or ols(X, y), and give each once. "
                "data= and functions= go with a formula."
            )

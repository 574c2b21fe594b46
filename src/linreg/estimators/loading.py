"""`from_json`, and the estimators that a saved fit can name."""

from linreg.errors import checks_arguments
from linreg.estimators.gls.estimator import Autoregressive
from linreg.estimators.iv.estimator import TwoStage
from linreg.estimators.penalized.estimator import Lasso, Ridge
from linreg.estimators.quantile.estimator import Quantile
from linreg.estimators.robust.estimator import MEstimator
from linreg.estimators.segmented.estimator import Segmented
from linreg.fit.fit import Fit
from linreg.model.solving import LeastSquares
from linreg.stored.document import from_text
from linreg.terms.expressions import Functions

_SAVED = (Autoregressive, Lasso, LeastSquares, MEstimator, Quantile, Ridge, Segmented, TwoStage)


@checks_arguments
def from_json(text: str | bytes, *, functions: Functions | None = None) -> Fit:
    """Read a fit that `Fit.to_json` wrote. Nothing in the text is run.

    The fit holds no rows, so what needs them, such as ``residuals``, raises `ModelError`. Text
    that is damaged, edited or in a newer format raises `DataError`.

    Parameters
    ----------
    text
        The JSON itself, not the name of a file. It may have been indented or had its keys sorted.
    functions
        Your own functions that the formula calls, as they were given to `linreg.ols`.

    Examples
    --------
    >>> import linreg as lr
    >>> text = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}).to_json()
    >>> lr.from_json(text).predict({"x": 2.5}).round(2).tolist()
    [4.0]
    """
    return Fit(from_text(text, functions, _SAVED))

"""`ols_stream`, for data that do not fit in memory."""

from collections.abc import Callable, Iterable
from typing import Any

from linreg.covariance.choice import Cov
from linreg.errors import checks_arguments
from linreg.estimators.streaming.fitting import fit_source
from linreg.estimators.streaming.sources import Stream
from linreg.fit.fit import Fit
from linreg.fit.reading import Options
from linreg.terms.expressions import Functions


@checks_arguments
def ols_stream(
    formula: str,
    chunks: Iterable[Any] | Callable[[], Iterable[Any]],
    *,
    center: bool | Iterable[str] = False,
    weights: str | None = None,
    freq: str | None = None,
    cov: Cov = "classical",
    missing: str = "drop",
    functions: Functions | None = None,
    progress: bool = False,
) -> Fit:
    """Fit by least squares from a stream of tables, in memory that does not grow with the rows.

    The result is that of `ols` on all the chunks together, however they are cut. It holds no rows,
    so it has no residuals or diagnostics of them.

    Parameters
    ----------
    chunks
        An iterable of tables, such as ``pd.read_csv(path, chunksize=100_000)``. Robust errors and
        terms that learn from the data, such as ``poly()``, read it more than once: then give a
        function that starts it again.
    center, weights, freq, cov, missing, functions
        As for `ols`. Weights and clusters are names of columns; ``weights`` may be an expression.
    progress
        Whether to show the rows read so far. It needs tqdm.

    Examples
    --------
    >>> import linreg as lr
    >>> chunks = iter([{"x": [1, 2], "y": [2, 3]}, {"x": [3, 4], "y": [5, 6]}])
    >>> lr.ols_stream("y ~ x", chunks).coef.round(3).to_dict()
    {'Intercept': 0.5, 'x': 1.4}
    """
    options = Options(center, weights, freq, cov, missing, functions)
    return Fit(fit_source(formula, Stream(chunks, progress), options))

"""`ols_by`: one fit for each group of rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from linreg.covariance.choice import Cov
from linreg.data.totals import refuse_subtotal
from linreg.design.preparation import model_of, to_be_fitted
from linreg.errors import checks_arguments
from linreg.fit.reading import Options
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.keys import read_groups, spans_of
from linreg.many.pairing import Pairing
from linreg.many.solving import solve_all
from linreg.many.source import read_source
from linreg.terms.expressions import Functions

# Subtotals come in every group, while among thousands of small groups some match by chance.
_MOST_EXAMINED = 10


@checks_arguments
def ols_by(
    formula: str,
    data: Any,
    by: Any,
    *,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: Cov = "classical",
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fits:
    """Fit one model to each group of rows, as `ols` would on that group alone.

    A group that is too small or singular gets NaN, and its reason in ``glance()``.

    Parameters
    ----------
    formula, data
        As for `ols`. A ``.`` leaves out the columns that ``by`` names.
    by
        A column's name or a value for each row, or a list of several. Groups are sorted, or in a
        Categorical's order. A row whose key is missing is dropped.
    center, weights, freq, cov, missing, functions
        As for `ols`. Means, bases and knots are learned within each group.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"g": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3], "y": [1, 2, 4, 9, 5, 3]}
    >>> lr.ols_by("y ~ x", data, by="g").coef.round(2)
       Intercept    x
    g
    a      -0.67  1.5
    b      11.67 -3.0
    """
    options = Options(center, weights, freq, cov, missing, functions)
    model, table = to_be_fitted(formula, data, options.reserved, functions)
    model.check_parts("ols_by")
    keys, of_rows, gaps, ways, columns = read_groups(by, table)
    # The data are not read again, since a stream of Arrow batches can be read only once.
    model = model_of(formula, table.names, table.set_aside((*options.reserved, *ways)), functions)
    source = read_source(model, table, options, spans_of(of_rows, len(keys)), gaps)
    for group in np.linspace(0, len(keys) - 1, min(len(keys), _MOST_EXAMINED), dtype=int):
        refuse_subtotal(source.rows, source.spans.rows_of(group))
    results = solve_all(source, overlapping=False)
    warn_of_reasons(results, keys, "group", is_expected=np.zeros(len(keys), dtype=bool))
    return Fits(source, results, keys, Pairing("group", keys, columns))

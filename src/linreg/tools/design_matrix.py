"""`design_matrix`: a formula's columns without a fit."""

from typing import Any, ClassVar

import pandas as pd

from linreg.data.rows import Rows
from linreg.data.subclassing import KeepsMetadata
from linreg.design.design import Design
from linreg.design.preparation import from_formula, prepare
from linreg.errors import checks_arguments
from linreg.terms.expressions import Functions


class DesignMatrix(KeepsMetadata, pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that remembers its `design`. So does its copy, but nothing else derived from it.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.design_matrix("~ g", {"g": ["a", "b", "c"]}).design.levels
    {'g': ['a', 'b', 'c']}
    """

    _metadata: ClassVar[list[str]] = ["design"]
    design: Design

    @checks_arguments
    def transform(self, new: Any) -> pd.DataFrame:  # type: ignore[override]
        """The design's columns for new data, with the levels, means and bases learned before.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.design_matrix("~ center(x)", {"x": [1, 2, 6]}).transform({"x": 10})
           Intercept  center(x)
        0        1.0        7.0
        """
        return self.design.transform(new)


def matrix_of(design: Design, rows: Rows, *, every_row: bool = False) -> DesignMatrix:
    """The design's columns. With ``every_row``, those that were dropped are there as NaN."""
    values = design.matrix(rows)
    labels = rows.source_labels() if every_row else rows.labels()
    values = rows.spread(values) if every_row else values
    matrix = DesignMatrix(values, labels, design.labels(), copy=False)
    matrix.design = design
    return matrix


@checks_arguments
def design_matrix(
    formula: str,
    data: Any,
    *,
    center: Any = False,
    missing: str = "drop",
    functions: Functions | None = None,
) -> DesignMatrix:
    """The columns that a formula makes of a table, for the rows that are complete.

    The response may be left out. The keywords are those of `linreg.ols`.

    Examples
    --------
    >>> import linreg as lr
    >>> X = lr.design_matrix("~ center(x) + g", {"x": [1, 2, 6], "g": ["a", "b", "a"]})
    >>> X
       Intercept  center(x)  g[b]
    0        1.0       -2.0   0.0
    1        1.0       -1.0   1.0
    2        1.0        3.0   0.0
    >>> X.transform({"x": 10, "g": "b"})
       Intercept  center(x)  g[b]
    0        1.0        7.0   1.0
    """
    model, table = from_formula(formula, data, (), functions)
    model.check_parts("design_matrix")
    design, rows = prepare(model, table, center=center, missing=missing, functions=functions)
    return matrix_of(design, rows)

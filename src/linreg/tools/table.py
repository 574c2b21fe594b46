"""`table`: fits side by side."""

from collections.abc import Iterable, Mapping
from typing import Any

from linreg.errors import ArgumentError, check_count, check_option, checks_arguments
from linreg.fit.arguments import named_fits
from linreg.report.report import Report
from linreg.report.side_by_side import side_by_side


@checks_arguments
def table(
    *fits: Any,
    rows: Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    digits: int = 3,
    marks: bool = True,
    fold: bool = True,
) -> Report:
    r"""Coefficients side by side, with errors, marks, n, R² and the kind of covariance.

    The result prints as text and shows in a notebook. It also has ``to_html()``,
    ``to_markdown()`` and ``to_latex()``.

    Parameters
    ----------
    fits
        Fits, a list of them, or a dict whose keys head the columns.
    rows
        The coefficients or terms to show, in order. A factor that is left out gets a line such as
        "firm fixed effects: yes".
    labels
        Other names for some coefficients, such as ``{"wt": "Weight"}``.
    digits
        Significant digits.
    marks
        Whether to mark significance.
    fold
        Whether, without ``rows``, such a line stands for each factor with over 30 coefficients.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]}
    >>> print(lr.table(lr.ols("y ~ 1", data), lr.ols("y ~ x", data)).to_markdown())
    |  | (1) | (2) |
    | :-- | --: | --: |
    | Intercept | 4.00\* | 0.500 |
    |  | (0.913) | (0.387) |
    | x |  | 1.40\* |
    ...
    """
    check_option("marks", marks, (True, False))
    check_option("fold", fold, (True, False))
    if not isinstance(labels, Mapping | None):
        raise ArgumentError("labels= is a dict of old and new names.")
    given = named_fits(fits, "table", lambda each: [f"({i + 1})" for i in range(len(each))])
    states = {str(name): fit._state for name, fit in given.items()}
    if len(states) < len(given):
        raise ArgumentError("Two of the fits' names read the same as text. Rename one.")
    digits = check_count("digits", digits, 1, 15)
    return side_by_side(states, rows, labels or {}, digits, bool(marks), bool(fold))

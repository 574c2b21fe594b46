"""`table`: fits side by side."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import (
    ArgumentError,
    OptionError,
    check_count,
    check_level,
    check_option,
    checks_arguments,
    counted,
    listing,
)
from linreg.fit.arguments import named_fits
from linreg.report.document import as_text
from linreg.report.numbers import MARKS
from linreg.report.report import Report
from linreg.report.side_by_side import BELOW, TableOptions, side_by_side


@checks_arguments
def table(
    *fits: Any,
    rows: Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    digits: int = 3,
    marks: bool | Iterable[float] = True,
    below: str | None = "se",
    level: float = 0.95,
    stats: Iterable[str] | Mapping[str, str] | None = None,
    extra: Mapping[str, Any] | None = None,
    notes: str | Iterable[str] | None = None,
    caption: str | None = None,
    fold: bool = True,
) -> Report:
    r"""Coefficients side by side, with errors, marks, n, R² and how each fit was made.

    The result prints as text and shows in a notebook. It also has ``to_html()``,
    ``to_markdown()``, ``to_latex()`` and ``to_frame()``. Text stays text in all of them, unless it
    is marked as `Latex`.

    Parameters
    ----------
    fits
        Fits, a list of them, or a dict whose keys head the columns.
    rows
        The coefficients or terms to show, in order. What is left out gets a line such as
        "Controls for region: yes".
    labels
        Other names for some rows, responses or instruments, such as ``{"wt": "Weight"}``.
    digits
        Significant digits.
    marks
        The p-values under which an estimate gets each further star, such as
        ``(0.1, 0.05, 0.01)``. True gives the marks of a summary, and False none.
    below
        What goes under an estimate: ``"se"``, ``"t"``, ``"p"``, ``"ci"`` or None.
    level
        The coverage of the intervals of ``below="ci"``.
    stats
        The rows of the footer, in order: names from `Fit.glance`, ``"r2_within"``, or the labels
        that it has by default, such as ``"Covariance"``. A dict gives each a new label.
    extra
        Rows of your own: for each label a value for each fit, as a list or a dict by heading.
    notes
        One or more notes to follow the table's own.
    caption
        The title. In LaTeX it makes the table a numbered float.
    fold
        Whether, without ``rows``, one line stands for each factor with over 30 coefficients.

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
    check_option("fold", fold, (True, False))
    check_option("below", below, (*BELOW, None))
    if not isinstance(labels, Mapping | None):
        raise ArgumentError("labels= is a dict of old and new names.")
    if not isinstance(extra, Mapping | None):
        raise ArgumentError("extra= is a dict of each row's label and its value for each fit.")
    if not isinstance(caption, str | None):
        raise ArgumentError(f"caption= is text, not {type(caption).__name__}.")
    given = named_fits(fits, "table", lambda each: [f"({i + 1})" for i in range(len(each))])
    states = {as_text(name): fit._state for name, fit in given.items()}
    if len(states) < len(given):
        raise ArgumentError("Two of the fits' names read the same as text. Rename one.")
    if stats is not None and not isinstance(stats, Mapping):
        stats = dict.fromkeys(_texts("stats", stats), "")
    layout = TableOptions(
        rows=rows,
        labels=_renaming(labels or {}),
        digits=check_count("digits", digits, 1, 15),
        marks=_thresholds(marks),
        fold=bool(fold),
        below=below,
        level=check_level(level),
        stats=None if stats is None else _renaming(stats),
        extra={as_text(k): _for_each(k, row, list(given)) for k, row in (extra or {}).items()},
        notes=[] if notes is None else _texts("notes", notes),
        caption=caption or "",
    )
    return side_by_side(states, layout)


def _renaming(given: Mapping[Any, Any]) -> dict[str, str]:
    return {str(name): as_text(label) for name, label in given.items()}


def _texts(option: str, given: Any) -> list[str]:
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ArgumentError(f"{option}= is text or a list of texts, not {type(given).__name__}.")
    return [given] if isinstance(given, str) else list(map(as_text, given))


def _thresholds(marks: Any) -> dict[str, float]:
    """The threshold of each mark, the strictest first."""
    if isinstance(marks, str | Mapping) or not isinstance(marks, Iterable):
        if not (isinstance(marks, int | np.bool_) and marks in (True, False)):
            raise OptionError(
                f"marks={marks!r} is not valid. Give True, False or p-values: (0.1, 0.05, 0.01)."
            )
        return MARKS if marks else {}
    levels = sorted({check_level(each, "marks") for each in marks})
    return {"*" * (len(levels) - i): each for i, each in enumerate(levels)}


def _for_each(label: str, row: Any, names: list[Any]) -> list[Any]:
    """A row of ``extra`` as a value for each of the named fits."""
    if isinstance(row, pd.Series) and row.index.isin(names).any():
        row = row.to_dict()
    if isinstance(row, Mapping):
        if unknown := [name for name in row if name not in names]:
            raise OptionError(
                f"extra= gives {label!r} for {unknown[0]!r}, but the fits are {listing(names, 12)}."
            )
        return [row.get(name) for name in names]
    values = [] if isinstance(row, str | Set) or not np.iterable(row) else list(row)
    if len(values) != len(names):
        raise ArgumentError(
            f"extra= needs a list of {counted(len(names), 'value')} for {label!r}, one for each "
            "fit. Use None for a blank."
        )
    return values

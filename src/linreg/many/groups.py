"""`ols_by`: one fit for each group of rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.covariance.choice import Cov
from linreg.data import columns
from linreg.data.tables import Table
from linreg.data.text import warn_of_lookalikes
from linreg.data.totals import refuse_subtotal
from linreg.data.vectors import Vector, named_columns
from linreg.design.preparation import to_be_fitted
from linreg.errors import OptionError, checks_arguments
from linreg.fit.reading import Options
from linreg.formula.model import formula_model
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.solving import solve_all
from linreg.many.source import read_source
from linreg.many.spans import Spans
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
    names, ways = zip(*_ways(by, table), strict=True)
    # The data are not read again, since a stream of Arrow batches can be read only once.
    reserved = table.set_aside((*options.reserved, *ways))
    model = formula_model(formula, table.names, reserved, frozenset(functions or ()))
    codes, levels = zip(*map(_read_key, [table] * len(ways), ways, names), strict=True)
    groups, keys = _combine(codes, levels, list(names))
    gaps = {
        f"key {i + 1}" if name is None else str(name): each < 0
        for i, (name, each) in enumerate(zip(names, codes, strict=True))
        if each.min(initial=0) < 0
    }
    source = read_source(model, table, options, _spans(groups, len(keys)), gaps)
    for group in np.linspace(0, len(keys) - 1, min(len(keys), _MOST_EXAMINED), dtype=int):
        refuse_subtotal(source.rows, source.spans.rows_of(group))
    results = solve_all(source, overlapping=False)
    warn_of_reasons(results, keys, "group", is_expected=np.zeros(len(keys), dtype=bool))
    return Fits(source, results, keys, "group")


def _ways(by: Any, table: Table) -> list[tuple[Any, Any]]:
    """Each way of grouping: its name or None, and a column's name or values."""
    given: list[Any]
    if (name := table.named_by(by)) is not None:
        given = [name]
    elif isinstance(by, pd.MultiIndex):
        given = list(map(by.get_level_values, range(by.nlevels)))
    elif isinstance(by, np.ndarray) and by.ndim == 2:
        given = list(by.T)
    elif not isinstance(by, list | tuple):
        given = [by]
    elif not _are_values(by, table):
        given = list(by)
    else:  # NumPy would take tuples for rows of a table
        given = [pd.Index(by, tupleize_cols=False) if isinstance(by[0], tuple) else by]
    ways = [way for each in given for way in named_columns(each, "by")]
    if not ways or not all(
        isinstance(way, str) or pd.api.types.is_list_like(way) for _, way in ways
    ):
        raise OptionError(
            f"by={str(by)[:60]} is not valid. Give a column's name, a value for each row, or a "
            "list of several of those."
        )
    return [(way if isinstance(way, str) else name, way) for name, way in ways]


def _are_values(by: list[Any] | tuple[Any, ...], table: Table) -> bool:
    """Whether a list is the rows' keys themselves, and not several ways of grouping."""
    if not by or (pd.api.types.is_list_like(by[0]) and not isinstance(by[0], tuple)):
        return False
    if not isinstance(by[0], str):
        return True
    are_names = all(isinstance(each, str) and each in table for each in by)
    return len(by) == table.length and not (are_names and len(set(by)) == len(by))


def _read_key(table: Table, way: Any, name: Any) -> tuple[Integers, pd.Index]:
    """Each row's level, or -1, and the levels in order."""
    values: Vector = table.column(way) if isinstance(way, str) else table.conform(way, "by")
    role = "by" if name is None else str(name)
    labels = columns.read(role, values, as_levels=True)
    assert isinstance(labels, columns.Labels)
    if values.dtype.kind not in "fiubmM":
        warn_of_lookalikes(role, labels.levels)
    levels: pd.Index
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = pd.CategoricalIndex(values.dtype.categories, dtype=values.dtype)
    else:
        levels = pd.Index(labels.levels, tupleize_cols=False)
    return labels.codes.astype(np.intp, copy=False), levels


def _combine(
    codes: tuple[Integers, ...], levels: tuple[pd.Index, ...], names: list[Any]
) -> tuple[Integers, pd.Index]:
    """Each row's group among those that occur, or -1, and their keys."""
    groups = codes[0]
    is_used = np.bincount(groups + 1, minlength=len(levels[0]) + 1)[1:] > 0
    parts = [np.flatnonzero(is_used)]
    if not is_used.all():
        groups = np.append(np.cumsum(is_used, dtype=np.intp) - 1, -1)[groups]
    for more, its_levels in zip(codes[1:], levels[1:], strict=True):
        is_whole = (groups >= 0) & (more >= 0)
        found, cells = pd.factorize(
            (groups.astype(np.int64) * len(its_levels) + more)[is_whole], sort=True
        )
        groups = np.full(len(groups), -1, np.intp)
        groups[is_whole] = found
        earlier, last = np.divmod(cells, max(len(its_levels), 1))
        parts = [*(part[earlier] for part in parts), last]
    if len(parts) == 1:
        return groups, levels[0][parts[0]].rename(names[0])
    return groups, pd.MultiIndex(list(levels), parts, names=names)  # type: ignore[arg-type]


def _spans(groups: Integers, count: int) -> Spans:
    """Rows without a group come first, and are in no span."""
    edges = np.cumsum(np.bincount(groups + 1, minlength=count + 1))
    if (groups[1:] >= groups[:-1]).all():
        return Spans(edges[:-1], edges[1:])
    # Sorting the row's number along with its group is several times quicker than a stable argsort.
    bits = len(groups).bit_length()
    order = groups.astype(np.int64, copy=False) << bits
    order += np.arange(len(groups))
    order.sort()
    order &= (1 << bits) - 1
    return Spans(edges[:-1], edges[1:], order)

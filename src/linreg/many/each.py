"""`ols_each`: one design, and a fit for each of many responses."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.covariance.choice import Cov
from linreg.data.gathering import copy_complete
from linreg.data.numbers import read_numbers
from linreg.data.tables import Table, unused_name
from linreg.data.totals import may_end_in_totals, refuse_total
from linreg.data.variables import Request
from linreg.design.preparation import from_formula, model_of
from linreg.errors import (
    DataError,
    DataWarning,
    FormulaError,
    OptionError,
    checks_arguments,
    counted,
    listing,
    warn,
)
from linreg.fit.reading import Options
from linreg.formula.syntax import quote
from linreg.many.fits import Fits, warn_of_reasons
from linreg.many.pairing import Pairing
from linreg.many.solving import solve_all
from linreg.many.source import read_source
from linreg.many.spans import Spans
from linreg.terms.expressions import Functions

# If the predictors clear so many responses that end in their own sum, they will clear the rest.
_MOST_SUSPECTS = 10


@checks_arguments
def ols_each(
    formula: str,
    data: Any,
    responses: Iterable[Any],
    *,
    center: bool | Iterable[str] = False,
    weights: Any = None,
    freq: Any = None,
    cov: Cov = "classical",
    missing: str = "drop",
    functions: Functions | None = None,
) -> Fits:
    """Fit the same terms to each of many responses, as `ols` would to that response alone.

    Parameters
    ----------
    formula
        The terms without a response, as in ``"~ x + g"``. A ``.`` leaves out the responses.
    data
        As for `ols`.
    responses
        The names of numeric columns. A missing value drops its row from that response's fit only.
    center, weights, freq, cov, missing, functions
        As for `ols`. Means, bases and knots are learned on each response's rows.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"x": [1, 2, 3], "a": [1, 2, 4], "b": [9, 5, 3]}
    >>> lr.ols_each("~ x", data, responses=["a", "b"]).coef.round(2)
              Intercept    x
    response
    a             -0.67  1.5
    b             11.67 -3.0
    """
    options, keys = Options(center, weights, freq, cov, missing, functions), _keys(responses)
    names = tuple(map(str, keys.tolist()))
    model, table = from_formula(formula, data, (*options.reserved, *names), functions)
    model.check_parts("ols_each")
    if model.response is not None:
        raise FormulaError(f"{formula!r} has a response. Write '~ x', and list it in responses=.")
    if both := {request.name for request in model.requests}.intersection(names):
        raise FormulaError(f"{listing(sorted(both), 3)} cannot be both a response and a predictor.")
    values, is_present = _read(table, data, names)

    # The shared rows are read for a stand-in, which drops only those that no response has. Its name
    # is its own, since the weights or the clusters may be read from a response's column.
    stand_in = unused_name("every response", table.names)
    terms = formula.strip() if formula.lstrip().startswith("~") else f"~ {formula}"
    reserved = table.set_aside((*options.reserved, *names))
    model = model_of(f"{quote(stand_in)} {terms}", (*table.names, stand_in), reserved, functions)
    is_used = is_present.any(axis=0)
    table.add(stand_in, np.where(is_used, values[0], np.nan), "responses")
    everything = Spans(np.zeros(len(keys), np.intp), np.full(len(keys), table.length))
    source = read_source(model, table, options, everything, {})
    kept = source.rows.spread(np.ones(source.rows.length), 0)  # as weights, which drop the rest
    for suspect in np.flatnonzero(may_end_in_totals(values, is_present, kept > 0))[:_MOST_SUSPECTS]:
        requests = (*model.predictors, Request(names[suspect]))
        copy_complete(table, requests, None, weights=kept, inspect=refuse_total)
    source = source.with_responses(names, terms, values, is_present)
    _report_missing(table, names, ~is_present & (is_used & ~source.is_weightless), missing)
    results = solve_all(source, overlapping=False)
    warn_of_reasons(results, keys, "response", is_expected=np.zeros(len(keys), dtype=bool))
    return Fits(source, results, keys, Pairing("response"))


def _keys(responses: Any) -> pd.Index:
    is_list = pd.api.types.is_list_like(responses) and getattr(responses, "ndim", 1) == 1
    names = list(responses) if is_list else [responses]
    if not names or not all(isinstance(name, str | int | np.integer) for name in names):
        raise OptionError("responses= takes the names of one or more columns of the data.")
    keys: pd.Index = pd.Index(names, name="response")
    if not keys.is_unique:
        raise OptionError(f"responses= names {keys[keys.duplicated()][0]!r} more than once.")
    return keys


def _read(table: Table, data: Any, names: tuple[str, ...]) -> tuple[Floats, Mask]:
    """A copy of the responses, (k, n), and where they are present; see `Responses`."""
    places: list[Any] = list(map(table.position, names))
    frame = data.iloc[:, places] if isinstance(data, pd.DataFrame) and None not in places else None
    # A Series for each of thousands of columns would take longer than the fits.
    if frame is not None and all(map(_is_plain, set(frame.dtypes.tolist()))):
        values = np.array(frame.to_numpy(np.float64).T, order="C")
    else:
        values = np.array([read_numbers(name, table.column(name)) for name in names])
    is_present = np.isfinite(values)
    if not is_present.all():
        if (is_infinite := np.isinf(values)).any():
            response, row = np.argwhere(is_infinite)[0]
            raise DataError(
                f"{names[response]!r} is infinite at {table.label(row)}. Correct the value, or "
                "make it NaN to drop the row."
            )
        firsts = np.nan_to_num(values[np.arange(len(values)), is_present.argmax(axis=1)])
        np.copyto(values, firsts[:, None], where=~is_present)
    return values, is_present


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _report_missing(table: Table, names: tuple[str, ...], is_missing: Mask, policy: str) -> None:
    lacking = np.flatnonzero(is_missing.any(axis=1))
    if not len(lacking):
        return
    first = f"{names[lacking[0]]!r} is missing at {table.label(is_missing[lacking[0]].argmax())}"
    if policy == "raise":
        raise DataError(f"{first}. To drop such rows from that response's fit, use missing='drop'.")
    warn(
        f"Dropped {counted(int(np.count_nonzero(is_missing)), 'missing value')} in "
        f"{counted(len(lacking), 'response')}, each from that response's fit only. First, {first}.",
        DataWarning,
    )

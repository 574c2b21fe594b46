"""From what the caller passed to a design and its rows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from linreg.data.gathering import MISSING_POLICIES, gather
from linreg.data.rows import Rows
from linreg.data.tables import Table, as_table
from linreg.design.centering import centered
from linreg.design.design import Design
from linreg.design.expressions import Functions
from linreg.design.learning import learn_design
from linreg.errors import ArgumentError, DataError, check_option, counted
from linreg.formula.model import Model, array_model, formula_model
from linreg.formula.syntax import Call, walk

_NO_FUNCTIONS: frozenset[str] = frozenset()


def from_formula(
    formula: str, data: Any, reserved: tuple[Any, ...], functions: Any
) -> tuple[Model, Table]:
    """``reserved`` are options that may name columns, which ``.`` then leaves out."""
    if not isinstance(formula, str):
        raise ArgumentError(f"A formula is text such as 'y ~ x', not {type(formula).__name__}.")
    table = None if data is None or isinstance(data, str) else as_table(data, "data")
    if table is None or not table.is_named:
        raise ArgumentError(
            "A formula needs data with named columns: a pandas DataFrame or a dict, not "
            f"{type(data).__name__}. For arrays, call ols(X, y)."
        )
    own = _NO_FUNCTIONS
    if functions is not None:
        if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
            raise ArgumentError("functions= is a dict of names and functions: {'tanh': np.tanh}.")
        own = frozenset(functions)
    names = tuple(name for name in reserved if isinstance(name, str))
    return formula_model(formula, table.names, names, own), table


def from_arrays(X: Any, y: Any, intercept: bool) -> tuple[Model, Table]:
    if X is None or y is None or isinstance(y, str):
        raise ArgumentError("Call ols(formula, data), with the formula first, or ols(X, y).")
    table = as_table(X, "X")
    named = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] else getattr(y, "name", None)
    response = "y" if named is None else str(named)
    while response in table.names:
        response += "_"
    table.add(response, y, "y")
    return array_model(table.names, response, intercept), table


def prepare(
    model: Model,
    table: Table,
    *,
    center: Any = False,
    weights: Any = None,
    freq: Any = None,
    missing: str = "drop",
    functions: Functions | None = None,
) -> tuple[Design, Rows]:
    """Gather the complete rows and learn the design from them."""
    check_option("missing", missing, MISSING_POLICIES)
    rows = gather(table, model.requests, weights=weights, freq=freq, missing=missing)
    if not rows.length:
        raise too_few_rows(rows, len(model.terms) + model.intercept)
    design, rows = learn_design(model, rows, _called(model, functions) if functions else {})
    return design if center is False else centered(design, rows, center), rows


def _called(model: Model, functions: Functions) -> Functions:
    """Only these are kept, so that an unused one cannot make a fit unpicklable."""
    roots = [*(part for term in model.terms for part in term), *model.offsets, model.response]
    nodes = (node for root in roots if root for node in walk(root))
    names = {node.function for node in nodes if isinstance(node, Call)}
    return {name: function for name, function in functions.items() if name in names}


def too_few_rows(rows: Rows, coefficients: int) -> DataError:
    dropped = rows.source_length - rows.length
    reason = f"missing values in {rows.missing_in}" if rows.missing_count else "zero weights"
    cause = f" after {dropped:,} were dropped for {reason}" if dropped else ""
    return DataError(
        f"The data have {counted(rows.observations, 'usable row')}{cause}, but the model has "
        f"{counted(coefficients, 'coefficient')}. Use more rows or fewer terms."
    )

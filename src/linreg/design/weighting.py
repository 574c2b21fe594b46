"""Precision weights that are written as an expression, such as ``weights="1 / x^2"``."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.data.numbers import read_numbers
from linreg.data.rows import Rows, Weighting
from linreg.data.tables import Table
from linreg.data.variables import Request, Variable
from linreg.errors import DataError, FormulaError, column_advice
from linreg.formula.calls import LEARNING, builtin_name
from linreg.formula.model import Resolver
from linreg.formula.parser import parse
from linreg.formula.syntax import Node, error_at, walk
from linreg.terms.expressions import Frame, Scope


def weighting_of(given: Any, table: Table, others: tuple[str, ...] = ()) -> Weighting | None:
    """The expression that ``weights=`` is; None for values, or for the name of a column.

    It may use the table's columns, and these ``others``.
    """
    if not isinstance(given, str) or given in table:
        return given if isinstance(given, Weighting) else None
    try:
        columns = parsed(given, (*table.names, *others), table.index_levels)[1]
    except FormulaError as error:
        if given.isidentifier():
            return None  # whatever reads the column will say that there is none
        advice = column_advice(given, (*table.names, *others), table.index_levels)
        advice = "" if advice in str(error) else f" {advice}"
        raise DataError(
            f"The data have no column {given!r}.{advice}\nAs an expression for weights: {error}"
        ) from None
    return Weighting(given, columns) if columns else None


@functools.lru_cache(maxsize=64)
def parsed(
    text: str, names: tuple[str, ...], index_levels: tuple[str, ...] = ()
) -> tuple[Node, tuple[str, ...]]:
    """The tree of an expression for weights, and those of the columns ``names`` that it uses."""
    formula = parse(text, names)
    if formula.response or formula.absorbed or formula.endogenous:
        raise FormulaError("Write arithmetic, such as '1 / x^2', with any | in parentheses.")
    requests = Resolver(text, names, (), index_levels).in_arithmetic(formula.terms)
    columns = tuple(dict.fromkeys(request.name for request in requests))
    for node in walk(formula.terms):
        if builtin_name(node, ()) in LEARNING:
            raise error_at(text, node.at, "A weight depends on its row alone. Write the number.")
    return formula.terms, columns


class _Unchecked(Frame):
    def finite(self, node: Node, values: Any, inputs: tuple[Node, ...]) -> Any:
        return values


def evaluated(weighting: Weighting, columns: Mapping[str, Floats]) -> Floats:
    """The weights, (n,), from each column's values. They may be negative, infinite or NaN."""
    names = weighting.columns
    values, variables = np.array([columns[name] for name in names]), tuple(map(Variable, names))
    scope = Scope({Request(name): i for i, name in enumerate(names)}, variables, {})
    frame = _Unchecked(scope, Rows(values, variables, values.shape[1], None))
    weights = frame.column(parsed(weighting.text, names)[0])
    return np.where(np.isnan(values).any(axis=0), np.nan, weights)


def weights_in(table: Table, weighting: Weighting) -> Floats:
    """The weights of a table's rows, (n,); NaN where a column that they use has a missing value."""
    columns = {name: read_numbers(name, table.column(name)) for name in weighting.columns}
    weights = evaluated(weighting, columns)
    is_missing = np.isnan([*columns.values()]).any(axis=0)
    for name, values in columns.items():
        if (is_infinite := np.isinf(values)).any():  # 1 / x would drop the row without a word
            raise DataError(
                f"{name}, in weights={weighting.text!r}, is infinite at "
                f"{table.label(int(is_infinite.argmax()))}. Correct or remove such rows."
            )
    if (is_wrong := ~(is_missing | (np.isfinite(weights) & (weights >= 0)))).any():
        row = int(is_wrong.argmax())
        where = " and ".join(f"{name} = {values[row]:g}" for name, values in columns.items())
        raise DataError(
            f"weights={weighting.text!r} is {weights[row]:g} at {table.label(row)}, where {where}. "
            "A weight must be finite and not negative. Remove such rows, or add a constant to "
            "the variance, as in '1 / (0.01 + x^2)'."
        )
    return weights

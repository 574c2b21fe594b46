"""`center`, `polynomial` and `piecewise`: the terms of a formula, for those who work with arrays.

Each writes a model and leaves the arithmetic to its design. The model is made of nodes rather than
text, so that a column may have any name.
"""

import datetime
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.data.gathering import gather
from linreg.data.tables import Table, as_table
from linreg.data.variables import plain_requests
from linreg.data.vectors import as_vector
from linreg.design.centering import with_means
from linreg.design.learning import learn_design
from linreg.errors import (
    DataError,
    OptionError,
    check_count,
    check_option,
    checks_arguments,
    counted,
)
from linreg.formula.algebra import MOST_COLUMNS, too_many_columns
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Name, Node, Text, number, raised, render
from linreg.terms.polynomial import HIGHEST_DEGREE, exponents
from linreg.tools.centered import remembering, shaped_like
from linreg.tools.design_matrix import DesignMatrix, matrix_of

BASES = ("raw", "centered", "orthogonal")

_Term = tuple[Node, ...]


@checks_arguments
def center(X: Any) -> Any:
    """Subtract each column's mean.

    Parameters
    ----------
    X
        Numbers: an array, a list, a Series, a DataFrame or a dict of columns. As in a fit, the
        means are those of the complete rows. A row with a missing value becomes all NaN.

    Returns
    -------
    Centered
        An array, Series or DataFrame with the shape and labels of X, which also has ``means``,
        ``transform(new)`` and ``inverse_transform(centred)``.

    Examples
    --------
    >>> import linreg as lr
    >>> X = lr.center([[1, 10], [2, 20], [6, 60]])
    >>> X.means
    array([ 3., 30.])
    >>> X.transform([[4, 25]])
    array([[ 1., -5.]])
    """
    table, variables = _read(X, "X")
    matrix = _build(table, [(variable,) for variable in variables], centered=True)
    if dates := [each for each in matrix.design.variables if each.kind != "numbers"]:
        raise DataError(
            f"Column {dates[0].name!r} holds {dates[0].kind}, and center() takes numbers. Convert "
            "it, or fit with center=True."
        )
    return remembering(shaped_like(X, matrix), matrix.design)


@checks_arguments
def polynomial(
    X: Any, degree: int, *, basis: str = "raw", interactions: bool = True
) -> DesignMatrix:
    """The columns of a polynomial in one or several variables, without an intercept.

    Parameters
    ----------
    X
        The variables, a column each. A row with a missing value becomes all NaN.
    degree
        The highest total degree.
    basis
        ``"raw"`` powers, powers of ``"centered"`` variables, or the ``"orthogonal"`` polynomials
        of ``poly()``. With an intercept, all three give the same fitted values.
    interactions
        Whether to include the products of different variables.

    Returns
    -------
    DesignMatrix
        A DataFrame whose ``transform(new)`` makes the same columns of new values.

    Examples
    --------
    >>> import linreg as lr
    >>> X = lr.polynomial({"a": [1, 2, 6], "b": [0, 1, 2]}, 2, basis="centered")
    >>> X.transform({"a": 5, "b": 4})
         a    b  I(a^2)  I(b^2)  a:b
    0  2.0  3.0     4.0     9.0  6.0
    """
    degree = check_count("degree", degree, 1, HIGHEST_DEGREE)
    check_option("basis", basis, BASES)
    check_option("interactions", interactions, (True, False))
    table, variables = _read(X, "X")
    terms: list[_Term]
    if basis == "orthogonal" and interactions and len(variables) > 1:
        terms = [(Call(0, "poly", variables, (("degree", number(degree)),)),)]
    elif basis == "orthogonal":
        terms = [(Call(0, "poly", (variable, number(degree))),) for variable in variables]
    elif interactions:
        products = exponents(len(variables), degree)
        products.sort(key=lambda powers: (sum(powers.values()), len(powers), list(powers)))
        terms = [tuple(raised(variables[i], k) for i, k in each.items()) for each in products]
    else:
        _check_width(degree * len(variables), "Use a lower degree or fewer variables.")
        terms = [(raised(x, k),) for k in range(1, degree + 1) for x in variables]
    return _build(table, terms, centered=basis == "centered")


@checks_arguments
def piecewise(x: Any, knots: Any, *, degree: int = 1, jump: bool = False) -> DesignMatrix:
    """The columns of a broken line or curve: x, then its hinges and jumps, without an intercept.

    Parameters
    ----------
    x
        One variable. A row with a missing value becomes all NaN.
    knots
        Where the pieces meet: one value or several, which are dates if x is.
    degree
        The degree of each piece. Above 1, the powers of x up to it come before the hinges.
    jump
        Whether the curve may also step at each knot.

    Returns
    -------
    DesignMatrix
        A DataFrame whose ``transform(new)`` makes the same columns of new values.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.piecewise([1, 2, 5], 2, jump=True)
        x1  hinge(x1, 2)  jump(x1, 2)
    0  1.0           0.0          0.0
    1  2.0           0.0          0.0
    2  5.0           3.0          1.0
    """
    degree = check_count("degree", degree, 1, HIGHEST_DEGREE)
    check_option("jump", jump, (True, False))
    table, (variable, *others) = _read(x, "x")
    if others:
        raise DataError(f"x must be one variable, but it has {len(others) + 1:,} columns.")
    listed = [knots] if pd.api.types.is_scalar(knots) else as_vector(knots, "knots")
    _check_width(degree + len(listed) * (1 + jump), "Use fewer knots.")
    places = list(map(_knot, listed))
    if len(set(places)) < len(places):
        raise OptionError("knots has the same value twice. Give each knot once.")
    options = (("degree", number(degree)),) if degree > 1 else ()
    parts = [raised(variable, k) for k in range(1, degree + 1)]
    parts += [Call(0, "hinge", (variable, knot), options) for knot in places]
    parts += [Call(0, "jump", (variable, knot)) for knot in places if jump]
    return _build(table, [(part,) for part in parts])


def _read(values: Any, role: str) -> tuple[Table, tuple[Name, ...]]:
    table = as_table(values, role).without_stored_index()
    if not table.names:
        raise DataError(f"{role} has no columns.")
    return table, tuple(Name(0, name, quoted=True) for name in table.names)


def _check_width(columns: int, advice: str) -> None:
    if columns > MOST_COLUMNS:
        raise too_many_columns(f"{columns:,}", advice)


def _build(table: Table, terms: Sequence[_Term], *, centered: bool = False) -> DesignMatrix:
    text = " + ".join(["~ 0", *(":".join(map(render, term)) for term in terms)])
    requests = plain_requests(table.names)
    model = Model(text, None, tuple(terms), (), False, requests, requests, from_arrays=True)
    rows = gather(table, requests, quiet=True)
    if not rows.length:
        raise DataError(f"There is no complete row among {counted(rows.source_length, 'row')}.")
    for variable in rows.variables:
        if variable.is_factor:
            raise DataError(
                f"Column {variable.name!r} holds labels, such as {variable.levels[0]!r}, where "
                "numbers are needed. Leave it out, or use design_matrix() with a formula."
            )
    design, rows = learn_design(model, rows, {})
    if centered:  # with no warning of the missing intercept, which the fit will add
        design = with_means(design, rows)
    return matrix_of(design, rows, every_row=True)


def _knot(value: Any) -> Node:
    if isinstance(value, str):
        return Text(0, str(value))
    if isinstance(value, datetime.date | np.datetime64) and not pd.isna(value):
        return Text(0, pd.Timestamp(value).isoformat().removesuffix("T00:00:00"))
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64)
    if not is_number or not math.isfinite(value):
        raise OptionError(f"knots has the value {value}. Give finite numbers, or dates.")
    return number(value)

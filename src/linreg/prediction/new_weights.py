"""The precision weights of responses that are yet to be observed."""

from typing import Any

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.numbers import read_numbers, read_weights
from linreg.data.rows import Rows, Weighting
from linreg.data.tables import Table
from linreg.design.points import predictor_names
from linreg.design.weighting import evaluated, weighting_of
from linreg.errors import DataError, ModelError, OptionError, PredictionWarning, warn
from linreg.formula.syntax import Name
from linreg.model.state import State


def new_precision(
    state: State, rows: Rows, table: Table | None, weights: Any, mean: Floats
) -> Floats | float:
    """The weights of the responses at ``rows``, whose expected values are ``mean``.

    The rows are those of ``table``, or else the fitted ones.
    """
    weighting = new_weighting(state, table, weights)
    if table is None and weights is None and rows.precision is not None:
        return rows.precision
    if not weighting:
        return given_precision(state, rows, table, weights)
    precision = weights_at(state, weighting, rows, mean, table)
    warn_of_no_weight(weighting, rows, np.isnan(precision) & ~np.isnan(mean))
    return _nonzero(precision, rows)


def new_weighting(state: State, table: Table | None, weights: Any) -> Weighting | None:
    """The expression that ``weights`` is, if any; by default the fit's own."""
    if reason := state.estimator.why_no_prediction_interval:
        raise ModelError(reason)
    if weights is None:
        return state.counts.weighting
    if table is None and isinstance(weights, str):
        raise OptionError(
            "Without new data, weights= takes values; by default it is the fit's own."
        )
    return None if table is None else weighting_of(weights, table, _in_model(state))


def given_precision(state: State, rows: Rows, table: Table | None, weights: Any) -> Floats | float:
    """Weights that are a column of ``table``, values or None, for its complete ``rows``."""
    if weights is None:
        if not state.counts.has_precision:
            return 1.0
        raise OptionError(
            "A prediction interval from a weighted fit needs the weights of the new rows. "
            "Pass weights=, as a column name, an expression, values or one number."
        )
    if (
        table
        and not isinstance(weights, str)
        and table.named_by(weights) in dict(state.design.model.predictors)
    ):
        weights = float(weights)  # the number itself, and not the predictor with that label
    given = read_weights(table or Table({}, [], rows.length, rows.labels()), weights, "weights")
    return _nonzero(given if table is None else given[rows.in_source], rows)


def _nonzero(weights: Floats, rows: Rows) -> Floats:
    if (weights == 0).any():
        raise DataError(
            f"The weight is 0 at {rows.first_label(weights == 0)}, so a prediction "
            "interval there has no bounds."
        )
    return weights


def _response(state: State) -> list[str]:
    """The response's column, unless it is transformed."""
    response = state.design.model.response
    return [response.name] if isinstance(response, Name) else []


def _in_model(state: State) -> tuple[str, ...]:
    return (*predictor_names(state.design), *_response(state))


def unit_noise(state: State, rows: Rows, mean: Floats) -> Floats | float | None:
    """1 / weight for a new response at made-up ``rows``, shaped as ``mean``; None if unknown."""
    weighting = state.counts.weighting
    if state.estimator.why_no_prediction_interval:
        return None
    if weighting and {*weighting.columns} <= {*_in_model(state)}:
        weights = weights_at(state, weighting, rows, mean.ravel())
        return 1 / np.where(weights > 0, weights, np.nan).reshape(mean.shape)
    return None if state.counts.has_precision else 1.0


def weights_at(
    state: State, weighting: Weighting, rows: Rows, mean: Floats, table: Table | None = None
) -> Floats:
    """The expression's value at ``rows``; NaN if it is negative or undefined.

    The response counts as its expected value, ``mean``. Columns outside the model are ``table``'s.
    """
    columns = dict.fromkeys(_response(state), mean)
    for variable, values in zip(rows.variables, rows.values, strict=True):
        if variable.name not in weighting.columns or variable.name in columns:
            continue
        if variable.kind == "numbers":
            columns[variable.name] = values
        elif variable.is_factor and table is None:  # as in C(dose)
            levels = read_numbers(variable.name, np.array(variable.levels, dtype=object))
            columns[variable.name] = levels[values.astype(np.intp)]
    for name in weighting.columns:
        if name in columns:
            continue
        if table is None or name not in table:
            raise OptionError(
                f"The weights are {weighting.text}, and {name!r} is not known for the new rows. "
                "Pass weights=, as values or one number."
            )
        columns[name] = read_numbers(name, table.column(name))[rows.in_source]
    weights = evaluated(weighting, columns)
    return np.where(weights >= 0, weights, np.nan)


def warn_of_no_weight(weighting: Weighting, rows: Rows, lacking: Mask) -> None:
    """Warn of the rows that are ``lacking`` an interval, since the expression gives no weight."""
    if lacking.any():
        warn(
            f"The interval is NaN for {rows.marked(lacking)}, where the weight {weighting.text} "
            "is negative or undefined.",
            PredictionWarning,
        )

"""Predictions and their intervals."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.numbers import read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.errors import (
    DataError,
    OptionError,
    PredictionWarning,
    check_level,
    check_option,
    counted,
    warn,
)
from linreg.inference.aliasing import dependencies, inestimable_rows
from linreg.inference.axes import Points, on_points
from linreg.inference.breakpoints import has_jumps, misplacement_variance, positions
from linreg.inference.coefficients import critical_t
from linreg.inference.digest import require_rows
from linreg.inference.extrapolation import outside_range, warn_of_curves
from linreg.inference.goodness import sigma
from linreg.inference.level_variances import point_variances
from linreg.state import State

INTERVALS = (None, "confidence", "prediction")


def predict(
    state: State, new: Any, interval: str | None, level: float, weights: Any
) -> pd.Series | pd.DataFrame:
    check_option("interval", interval, INTERVALS)
    check_level(level)
    if weights is not None and interval != "prediction":
        raise OptionError("weights= applies only to interval='prediction'.")
    table = None if new is None else state.design.table_of(new)
    if table is None:
        rows = require_rows(state, "predict() without new data").rows
    else:
        rows = state.design.read(table)
    labels = rows.labels() if table is None else rows.source_labels()
    precision = new_precision(state, rows, table, weights) if interval == "prediction" else None

    def spread(values: Any, blank: object = np.nan) -> Any:
        return values if table is None else rows.spread(values, blank)

    mean, unit_variance = expected(state, rows, variance=interval is not None)
    if interval is None:
        return pd.Series(spread(mean), labels, name="fit", copy=False)
    if precision is not None:
        unit_variance += 1 / precision
    se = np.sqrt(unit_variance, out=unit_variance)
    se *= sigma(state)
    margin = critical_t(state.df_tests, level) * se
    columns = {"fit": mean, "se": se, "lower": mean - margin, "upper": mean + margin}
    columns = {name: spread(values) for name, values in columns.items()}
    extrapolated = spread(outside_range(state, rows), False)
    return pd.DataFrame({**columns, "extrapolated": extrapolated}, labels, copy=False)


def expected(state: State, rows: Rows, *, variance: bool = False) -> tuple[Floats, Floats]:
    """The expected response at each row, and, if asked, its variance were sigma 1."""
    mean, unit_variance = np.empty(rows.length), np.empty(rows.length if variance else 0)
    origin = state.basis.response_origin

    def on_block(block: slice, values: Floats) -> None:
        np.subtract(origin, values[-1], out=mean[block])

    def with_variance(block: slice, points: Points, residuals: Floats) -> None:
        on_block(block, residuals[None])
        unit_variance[block] = point_variances(state, points)

    with np.errstate(all="ignore"):
        work, columns = on_points(state, with_variance, rows) if variance else (on_block, [-1])
        state.map_rows(work, columns, rows)
    if state.design.model.offsets:
        mean += state.design.offset(rows)
    if variance and has_jumps(state):
        unit_variance += misplacement_variance(state, positions(state, rows)[None])
    if rows is state.kept_rows:
        return mean, unit_variance
    warn_of_curves(state, rows)
    if state.solution.factor.aliased and (broken := inestimable_rows(state, rows)).any():
        mean[broken] = np.nan
        unit_variance[broken[: len(unit_variance)]] = np.nan
        warn(
            f"The prediction is NaN for {counted(broken.sum(), 'row')} (first "
            f"{rows.label(int(broken.argmax()))}) that the fit cannot estimate, since in the "
            f"fitted data {dependencies(state)}.",
            PredictionWarning,
        )
    return mean, unit_variance


def new_precision(state: State, rows: Rows, table: Table | None, weights: Any) -> Floats | float:
    """The precision weights of the responses to be predicted."""
    if weights is None:
        if not state.counts.has_precision:
            return 1.0
        if table is not None or rows.precision is None:
            raise OptionError(
                "A prediction interval from a weighted fit needs the weights of the new rows. "
                "Pass weights=, as a column name, values or one number."
            )
        return rows.precision
    if table is None and isinstance(weights, str):
        raise OptionError(
            "Without new data, weights= takes values; by default it is the fit's own."
        )
    given = read_weights(table or Table({}, [], rows.length, rows.labels()), weights, "weights")
    if table is not None and rows.positions is not None:
        given = given[rows.positions]
    if (given == 0).any():
        raise DataError(
            f"The weight is 0 at {rows.label(int((given == 0).argmax()))}, so a prediction "
            "interval there has no bounds."
        )
    return given

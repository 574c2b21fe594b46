"""Predictions, their intervals and their error measures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from linreg import metrics
from linreg.arrays import Floats, Mask
from linreg.data.numbers import all_finite
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.design import too_large
from linreg.errors import (
    ArgumentError,
    DataError,
    OptionError,
    PredictionWarning,
    check_level,
    check_option,
    warn,
)
from linreg.inference.combinations import df_of, unit_variances, warn_of_lost_errors
from linreg.model.aliasing import dependencies, inestimable_rows
from linreg.model.estimator import Capability
from linreg.model.goodness import sigma
from linreg.model.leverage import squared_lengths
from linreg.model.row_facts import require_rows
from linreg.model.state import State
from linreg.prediction.extra_variance import has_extra_variance, uncertain_x
from linreg.prediction.extrapolation import are_remote, leverages_of, outside_range, warn_of_curves
from linreg.prediction.new_weights import new_precision
from linreg.prediction.scoring import losses_on, to_score
from linreg.prediction.with_effects import df_with_effects, state_for_errors, variances_with_effects
from linreg.stats.student import critical_t

INTERVALS = (None, "confidence", "prediction")


def predict(
    state: State, new: Any, interval: str | None, level: float, weights: Any
) -> pd.Series | pd.DataFrame:
    """The expected response at new rows or the fitted ones; with an ``interval``, a table."""
    check_option("interval", interval, INTERVALS)
    check_level(level)
    if interval is not None:
        state.require(Capability.WALD, "An interval")
    if weights is not None and interval != "prediction":
        raise OptionError("weights= applies only to interval='prediction'.")
    table = None if new is None else state.design.table_of(new)
    if table is None:
        rows = require_rows(state, "predict() without new data").rows
    else:
        rows = state.design.read(table, borrow=True)
    labels = rows.labels() if table is None else rows.source_labels()

    if interval is None:
        mean, _ = expected(state, rows)
        _carry_forward(state, table, rows, mean)
        mean = mean if table is None else rows.spread(mean)
        return pd.Series(mean, labels, name="fit", copy=False)
    extrapolated = np.zeros(rows.length, dtype=bool)
    mean, unit_variance = expected(state, rows, variance=True, outside=extrapolated)
    if interval == "prediction":
        precision = new_precision(state, rows, table, weights, mean)
        unit_variance += 1 / precision
        _carry_forward(state, table, rows, mean, unit_variance, precision)
    se, lower, upper = _limits(state, rows, mean, unit_variance, level)
    columns = {"fit": mean, "se": se, "lower": lower, "upper": upper}
    if table is not None:
        columns = {name: rows.spread(values) for name, values in columns.items()}
        extrapolated = rows.spread(extrapolated, False)
    return pd.DataFrame({**columns, "extrapolated": extrapolated}, labels, copy=False)


def _carry_forward(
    state: State,
    table: Table | None,
    rows: Rows,
    mean: Floats,
    variance: Floats | None = None,
    precision: Floats | float | None = None,
) -> None:
    """Turn predictions and their variances into any `Estimator.forecasts`, in place."""
    if table is None or not (found := state.estimator.forecasts(state, table, rows)):
        return
    if precision is None and state.counts.weighting:
        precision = new_precision(state, rows, table, None, mean)
    elif precision is None and state.counts.has_precision:
        raise OptionError(
            "A forecast from a weighted fit depends on the weights of the new rows. Pass "
            "interval='prediction' and weights=."
        )
    later = found.places
    sd = np.broadcast_to(1.0 if precision is None else precision**-0.5, rows.length)[later]
    mean[later] += found.errors * sd
    if variance is not None:
        whitened = state.all_rows(state.is_kept, rows.take(later)) - found.whitened * sd
        left = unit_variances(state, whitened) + found.shares * sd**2
        variance[later] = np.where(np.isnan(variance[later]), np.nan, left)


def score(state: State, data: Any, scale: str) -> pd.Series:
    """``data`` is None, a table with the response in it, or a pair ``(X, y)``."""
    design = state.design
    if data is None:
        rows = require_rows(state, "metrics() without data").rows
    else:
        is_pair = isinstance(data, tuple) and len(data) == 2 and design.model.from_arrays
        table = design.table_of(data[0] if is_pair else data)
        if is_pair:
            table.add(design.response.name, data[1], "y")
        elif design.model.from_arrays and design.response.name not in table:
            raise ArgumentError("To score a fit of arrays, pass the pair: fit.metrics((X, y)).")
        rows = design.read(table, response=True)
        if not rows.length:
            raise DataError("There is no complete row to score.")
    predicted, _ = expected(state, rows)
    _carry_forward(state, None if data is None else table, rows, predicted)
    y, predicted = to_score(state, rows, predicted, scale)
    return metrics.all_metrics(y, predicted, rows.frequency, losses_on(state, rows, scale))


def _limits(state: State, rows: Rows, mean: Floats, variance: Floats, level: float) -> list[Floats]:
    """The errors, which take the place of the variances were sigma 1, and the two limits."""
    critical, limits = critical_t(df_at(state, rows), level), np.empty((2, rows.length))
    lower, upper = limits[0], limits[1]
    with np.errstate(all="ignore"):
        se = np.sqrt(variance, out=variance)
        se *= sigma(state)
        margin = np.multiply(se, critical, out=upper)
        np.subtract(mean, margin, out=lower)
        upper += mean
    if not all_finite(limits) and np.isfinite(critical).all():
        _refuse_overflow(rows, np.isinf(lower) | np.isinf(upper), "The interval")
    return [se, lower, upper]


def df_at(state: State, rows: Rows) -> Any:
    """The df of t for the expected response at ``rows``: one number, or one each if they vary."""
    if not (state.covariance.choice.df_vary and rows.length):
        return state.df_tests
    if (state := state_for_errors(state)).absorbed:
        return df_with_effects(state, rows)
    with np.errstate(all="ignore"):
        blocks = state.map_rows(lambda _, values: df_of(state, values.T), state.is_kept, rows)
    return np.concatenate(blocks)


def _refuse_overflow(rows: Rows, overflows: Mask, what: str) -> None:
    if overflows.any():
        raise too_large(what, rows.first_label(overflows))


def expected(
    state: State, rows: Rows, *, variance: bool = False, outside: Mask | None = None
) -> tuple[Floats, Floats]:
    """The expected response at each row, and, if asked, its variance were sigma 1.

    ``outside`` is filled, on the way, with whether each row lies outside the fitted ones.
    """
    mean, unit_variance = np.empty(rows.length), np.empty(rows.length if variance else 0)
    solved = state_for_errors(state) if variance else state.solved
    origin = solved.basis.response_origin
    is_watched = outside is not None and rows is not state.kept_rows
    leverages = np.empty(rows.length) if is_watched and state.has_sandwich else None

    def on_block(block: slice, values: Floats) -> None:
        np.subtract(origin, values[-1], out=mean[block])

    def with_variance(block: slice, values: Floats) -> None:
        on_block(block, values)
        unit_variance[block] = variances = unit_variances(solved, values[:-1])
        if leverages is not None:  # else they are the variances
            leverages[block] = squared_lengths(values[:-1])
        if not all_finite(variances):  # a sandwich has other reasons to give NaN
            unit_variance[block][~np.isfinite(squared_lengths(values[:-1]))] = np.inf

    def watch(block: slice, values: Floats) -> None:
        assert outside is not None
        outside[block] = outside_range(state, rows, values)

    is_withheld = _lacks_means(state, rows) if variance else False
    with np.errstate(all="ignore"):
        columns = solved.whitened_and_residual if variance else [-1]
        work = with_variance if variance else on_block
        solved.map_rows(work, columns, rows, watch if is_watched else None)
        if outside is not None and is_watched:
            distances = unit_variance if leverages is None else leverages
            if solved is not state:  # levels that are written out count in a row's distance
                distances = leverages_of(state, rows)
            outside |= are_remote(state, distances) & np.logical_not(is_withheld)
        if state.design.model.offsets:
            mean += state.design.offset(rows)
    if not all_finite(mean):
        _refuse_overflow(rows, ~np.isfinite(mean), "The prediction")
    if variance and solved.absorbed and not solved.has_sandwich:
        unit_variance += solved.absorbed.variances(rows)
    elif variance and solved.absorbed:
        unit_variance = variances_with_effects(solved, rows)
    elif variance and not all_finite(unit_variance):
        _refuse_overflow(rows, np.isinf(unit_variance), "The prediction's variance")
        warn_of_lost_errors(state, np.isnan(unit_variance))
    if variance and has_extra_variance(state):
        x = uncertain_x(state, rows)[None]
        unit_variance += state.estimator.extra_variance(state, x, 1.0, of_slopes=False)
    if rows is state.kept_rows:
        return mean, unit_variance
    warn_of_curves(state, rows)
    for broken, why in inestimable(state, rows):
        mean[broken] = np.nan
        if outside is not None:
            outside |= broken
        unit_variance[broken[: len(unit_variance)]] = np.nan
        warn(
            f"The prediction is NaN for {rows.marked(broken)} that the fit cannot estimate, "
            f"since {why}.",
            PredictionWarning,
        )
    return mean, unit_variance


def _lacks_means(state: State, rows: Rows) -> Mask | bool:
    """Which rows are of levels whose means a saved fit withholds. It warns of their intervals."""
    if not (absorbed := state.absorbed) or absorbed.withheld is None:
        return False
    is_withheld = absorbed.has_any(rows, absorbed.is_private)
    if is_withheld.any() and len(absorbed.names) == 1:
        warn(
            f"The standard error and limits are NaN for {rows.marked(is_withheld)} whose level of "
            f"{absorbed.names[0]} had one row in the data. They need that row, which a saved fit "
            "does not hold. Fit the model again on the data.",
            PredictionWarning,
        )
    return is_withheld


def inestimable(state: State, rows: Rows) -> Iterator[tuple[Mask, str]]:
    """Each set of new rows that the fit cannot estimate, with the reason."""
    is_known = np.ones(rows.length, dtype=bool)
    if (absorbed := state.absorbed) and (broken := absorbed.is_inestimable(rows)).any():
        is_known, names = ~broken, " or ".join(absorbed.names)
        others = ", or any link between these levels" if len(absorbed.names) > 1 else ""
        yield broken, f"it has not seen that level of {names}{others}"
    if absorbed and absorbed.withheld and absorbed.withheld.hides_aliases:
        is_unchecked = absorbed.has_any(rows, absorbed.is_lone)
        is_known &= ~is_unchecked
        if is_unchecked.any():
            warn(
                f"The prediction for {rows.marked(is_unchecked)} takes it that, as in the fitted "
                f"data, {dependencies(state)}. That cannot be checked for a level that had one "
                "row, which a saved fit does not hold.",
                PredictionWarning,
            )
    if state.has_aliases and (broken := inestimable_rows(state, rows) & is_known).any():
        yield broken, f"in the fitted data {dependencies(state)}"

"""Calibration: the value of a predictor at which the model gives an observed response."""

from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.data.gathering import gather
from linreg.data.rows import Rows, Weighting
from linreg.data.tables import Table, as_table, unused_name
from linreg.data.variables import Request, Variable
from linreg.data.vectors import as_vector
from linreg.design.degree import degrees_in
from linreg.design.design import Design
from linreg.design.points import (
    factor_names,
    names_in,
    predictor_names,
    read_at,
    rows_at,
    stored_at,
)
from linreg.errors import (
    ModelError,
    OptionError,
    PredictionWarning,
    check_level,
    check_option,
    listing,
    warn,
)
from linreg.model.aliasing import dependencies, inestimable_rows
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.prediction.curve import Curve
from linreg.prediction.extra_variance import has_extra_variance
from linreg.prediction.extrapolation import are_remote, leverages_of, outside_range, warn_of_curves
from linreg.prediction.inversion import Inverse, invert_curve, invert_line
from linreg.prediction.new_weights import (
    given_precision,
    new_weighting,
    warn_of_no_weight,
    weights_at,
)

INTERVALS = ("prediction", "confidence")


def inverse_predict(
    state: State, y: Any, interval: str, level: float, weights: Any, at: Any
) -> pd.DataFrame:
    """Solve f(x) = y, and find the x whose band, as `predict` gives it, contains y."""
    state.refuse_absorbed("inverse_predict()")
    check_option("interval", interval, INTERVALS)
    check_level(level)
    if weights is not None and interval != "prediction":
        raise OptionError("weights= applies only to interval='prediction'.")
    design = state.design
    held = read_at(at, predictor_names(design))
    name = _unknown(design, held)
    (position,) = stored_at(design, name)
    table, rows = _read(design, position, y, held)
    noise, readings = np.zeros(rows.length), rows.values[position].copy()
    weighting = new_weighting(state, table, weights) if interval == "prediction" else None
    if interval == "prediction" and not weighting:
        noise += sigma(state) / np.sqrt(given_precision(state, rows, table, weights))
    with np.errstate(all="ignore"):  # a curve is followed until it overflows
        found = _invert(state, position, rows, noise, weighting, level)
    rows.values[position], solved = found.estimate, ~np.isnan(found.estimate)
    if weighting and solved.any():
        points, lacking = rows_at(design, rows.values[:, solved]), solved.copy()
        lacking[solved] = np.isnan(weights_at(state, weighting, points, readings[solved]))
        found.lower[lacking] = found.upper[lacking] = np.nan
        warn_of_no_weight(weighting, rows, lacking)
    _warn_of_failures(state, name, rows, found)

    extrapolated = np.zeros(rows.length, dtype=bool)
    if solved.any():
        warn_of_curves(state, rows)
        points = rows_at(design, rows.values[:, solved])
        remote = are_remote(state, leverages_of(state, points))
        extrapolated[solved] = outside_range(state, points) | remote
    columns = {
        "estimate": rows.spread(found.estimate),
        "lower": rows.spread(found.lower),
        "upper": rows.spread(found.upper),
        "bounded": rows.spread(np.isfinite(found.lower) & np.isfinite(found.upper), False),
        "extrapolated": rows.spread(extrapolated, False),
    }
    return pd.DataFrame(columns, rows.source_labels())


def _unknown(design: Design, held: dict[str, Any]) -> str:
    """The one predictor that ``at`` leaves open."""
    names = predictor_names(design)
    levelled = factor_names(design)
    for category in design.sources.categories:
        if not isinstance(category.source, int):
            levelled |= names_in(category.source)
    numeric = [name for name in names if name not in levelled]
    if not numeric:
        raise ModelError("This model has no numeric predictor, outside C(), to solve for.")
    free = [name for name in names if name not in held]
    if len(free) != 1 or free[0] in levelled:
        raise OptionError(
            f"at= must give every predictor but the numeric one to solve for ({listing(numeric)}), "
            f"and it leaves out {listing(free) or 'none'}."
        )
    return free[0]


def _read(design: Design, position: int, y: Any, held: dict[str, Any]) -> tuple[Table, Rows]:
    """The complete rows of the held predictors, with y in the place of the unknown one."""
    name = unused_name("y", held)
    readings = y if pd.api.types.is_scalar(y) else as_vector(y, "y")
    table = as_table({name: readings, **held}, "y")
    requests = list(design.model.predictors)
    variables = list(design.variables[: len(requests)])
    requests[position], variables[position] = Request(name), Variable(name)
    return table, gather(table, tuple(requests), tuple(variables), quiet=True)


def _invert(
    state: State,
    position: int,
    rows: Rows,
    noise: Floats,
    weighting: Weighting | None,
    level: float,
) -> Inverse:
    """Invert one curve for each setting of the held predictors; NaN if it is not estimable."""
    name = state.design.model.predictors[position].name
    # Fieller's formula has no room for doubt about where a jump lies, or for a t or a weight
    # that moves.
    is_plain = not (weighting or has_extra_variance(state) or state.covariance.choice.df_vary)
    is_line = is_plain and max(degrees_in(state.design, {name}).values(), default=0) <= 1
    invert = invert_line if is_line else invert_curve
    heights = rows.values[position] - state.basis.response_origin
    settings = rows.values.T.copy()
    settings[:, position] = 0.0
    settings, setting_of = np.unique(settings, axis=0, return_inverse=True)
    found = np.full((len(Inverse._fields), rows.length), np.nan)
    for number, fixed in enumerate(settings):
        curve, these = Curve(state, position, fixed, weighting), setting_of.ravel() == number
        if state.solution.factor.aliased:
            probes = curve.rows(np.linspace(*curve.limits, 50))
            if inestimable_rows(state, probes).any():
                continue
        found[:, these] = invert(curve, heights[these], noise[these], level)
    return Inverse(*found)


def _warn_of_failures(state: State, name: str, rows: Rows, found: Inverse) -> None:
    def report(which: Mask, outcome: str, reason: str) -> None:
        if which.any():
            warn(f"{outcome} for {rows.marked(which)}: {reason}.", PredictionWarning)

    if (broken := np.isnan(found.solutions)).any():
        reason = f"the fit cannot estimate that curve, as in the fitted data {dependencies(state)}"
        report(broken, f"{name} is NaN", reason)
    report(found.solutions == 0, f"{name} is NaN", "the fitted curve is flat, or does not reach y")
    report(
        found.solutions > 1,
        f"{name} is NaN",
        f"the fitted curve reaches y at several values of {name}. Fit the rows on one side of "
        "its turn",
    )
    report(
        np.isinf(found.lower) | np.isinf(found.upper),
        "The interval is unbounded",
        f"the curve is too flat, beside its error, for y to confine {name} at this level",
    )

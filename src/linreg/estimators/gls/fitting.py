"""Generalised least squares with AR(p) errors, worked in the least-squares fit's Q coordinates.

The state keeps the factor of the columns as they are, so that means, ranges and collinearity keep
their meaning. The filtered columns give the step from least squares, and the meat.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.data.calendar import Calendar
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ModelError, counted
from linreg.estimators.gls.series import ROWS, SeriesOrder
from linreg.linalg.blocks import map_products
from linreg.linalg.extended import FULL_SLICES, Pair, add, multiply, power_of_two, product
from linreg.linalg.factor import Factor
from linreg.linalg.problem import Problem
from linreg.linalg.solver import slices_for, solve, spectral_norm
from linreg.model.covariance import Classical, Covariance
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Estimator
from linreg.model.goodness import normal_loglik
from linreg.model.solving import least_squares
from linreg.model.state import State, residuals
from linreg.stats.autoregression import Maximum, Process, TimeSpacing, maximum, spacing_of


class ModelBased(Classical):
    """sigma² (X'V⁻¹X)⁻¹, for V the errors' estimated correlations. `generalized` works it out."""

    name = "GLS"


MODEL_BASED = ModelBased()


class FittedErrors(NamedTuple):
    """What the fit found of its errors. A saved fit has all but the ``series``."""

    found: Maximum
    loglik: float
    time: str
    calendar: Calendar
    end: int
    """The last step of the series that ends first."""
    timing: str
    """A sentence on the order, the step and the gaps."""
    series: SeriesOrder | None

    @property
    def process(self) -> Process:
        return Process.of(self.found.partials)


def findings_of(state: State) -> FittedErrors:
    """The `FittedErrors` of a fit from gls."""
    return state.estimate.findings  # type: ignore[no-any-return]


def series_of(state: State) -> SeriesOrder:
    """The time order of a fit from gls that holds its rows."""
    return state.estimate.findings.series  # type: ignore[no-any-return]


def generalized(
    estimator: Estimator,
    design: Design,
    rows: Rows,
    series: SeriesOrder,
    order: int,
    reml: bool,
    on_step: Callable[[], object],
) -> State:
    """The fit with AR(``order``) errors. Its sigma is that of the errors, not the innovations."""
    plain = least_squares(design, rows)
    _require_enough(plain, series, order)
    spacing = spacing_of(series.steps, series.is_first, order)

    # [Q e], with the residuals brought near a length of 1.
    factor, unit = plain.solution.factor, float(power_of_two(np.array(plain.residual_length)))
    mapping = factor.inverse.take(np.s_[:, plain.whitened_and_residual])
    mapping = Pair(*np.broadcast_arrays(*mapping)).scaled(np.append(np.ones(plain.rank), 1 / unit))
    columns = in_time_order(plain, series, plain.all_rows(mapping))
    found = maximum(columns, spacing, reml=reml, on_step=on_step)
    process = Process.of(found.partials)

    filtered, log_determinant = decorrelated(columns, spacing, process)
    solved = _solved(Pair(filtered))
    # Rounding in a column counts beside what the filter and the other columns leave of it.
    in_predictors = plain.rank and factor.growth * spectral_norm(solved.inverse.high[:-1, :-1])
    in_residuals = np.linalg.norm(factor.norms * mapping.high[:, -1]) / solved.residual
    growth = (in_predictors + in_residuals) * (1 + np.abs(process.coefficients).sum())
    if slices_for(len(factor.norms), growth * math.sqrt(rows.length)):
        del columns, filtered
        solved = _solved(_precisely(plain, mapping, series, spacing, process))
    if solved.aliased or solved.perfect:
        raise ModelError(
            f"The residuals follow an AR({order}) recursion exactly, which leaves no innovations "
            "to estimate a variance from. Put that pattern among the terms."
        )

    step, root = solved.inverse.take(np.s_[:, -1:]), solved.inverse.high[:-1, :-1]
    combination = product(mapping, step, FULL_SLICES, np.ones(plain.rank + 1))
    count, length = plain.df_resid if reml else rows.length, solved.residual * unit
    log_variance = 2 * math.log(length) - math.log(count)
    loglik = normal_loglik(log_variance, count, plain.log_precision - log_determinant)
    if reml:  # less half the log determinant of X'V⁻¹X, in the columns that the user sees
        loglik += np.linalg.slogdet(plain.solution.mapped[plain.kept_square])[1]
        loglik += np.log(root.diagonal()).sum()
    end = int(series.steps[np.roll(series.is_first, -1)].min())
    state = with_estimate(
        plain,
        estimator,
        combination.take(np.s_[:, 0]).scaled(unit),
        scale=length * math.sqrt(process.variance / count),
        residual_length=length * math.sqrt(process.variance),
        converged=found.converged,
        findings=FittedErrors(
            found, float(loglik), series.time, series.calendar, end, _timing(series), series
        ),
    )
    # Under ML too, the errors divide by the residual df, as nlme's do.
    meat = root @ root.T * (count / plain.df_resid / process.variance)
    return replace(state, covariance=Covariance(MODEL_BASED.name, meat, choice=MODEL_BASED))


def _require_enough(plain: State, series: SeriesOrder, order: int) -> None:
    if plain.df_resid < order + 2:
        raise ModelError(
            f"AR({order}) errors need at least {order + 2} residual df, and the model leaves "
            f"{plain.df_resid}. Use more rows, fewer terms or a lower ar=."
        )
    if not plain.residual_length:
        raise ModelError("The model fits exactly, so it has no errors to be correlated. Use ols().")
    if series.longest <= order:
        raise ModelError(
            f"AR({order}) errors need a series of over {counted(order, 'row')}, and the longest "
            f"unit has {series.longest}. Check unit=, or use a lower ar=."
        )


def _timing(series: SeriesOrder) -> str:
    step = f"; a step is {series.calendar}" if series.time != ROWS else ""
    text = f"Time order is that of {series.by}{step}."
    if len(skipped := series.skipped):
        gaps, missing = counted(len(skipped), "gap"), counted(int(skipped.sum()), "missing step")
        text += f" The correlations allow for {gaps}, with {missing}."
    return text


def in_time_order(state: State, series: SeriesOrder, columns: Floats) -> Floats:
    """Columns (w, n) times the roots of the precision weights, and in time order."""
    weighted, order = state.rows.times_root_precision(columns), series.positions
    # Indexing would give an array in row order, on which every later pass is slow.
    return weighted if isinstance(order, slice) else weighted.take(order, axis=1)


def _solved(columns: Pair) -> Factor:
    width, length = columns.high.shape
    with np.errstate(all="ignore"):
        return solve(Problem.of_condensed(columns, length, np.zeros(width))).factor


def decorrelated(columns: Floats, spacing: TimeSpacing, process: Process) -> tuple[Floats, float]:
    """The innovations of columns (w, n) in time order, and the log determinant of the errors' V."""
    filtered, order, log_determinant = np.empty(columns.shape), spacing.order, 0.0

    def on_block(block: slice) -> None:
        start, stop = block.start + order, block.stop + order
        own = filtered[:, start:stop]
        own[:] = columns[:, start:stop]
        for lag, weight in enumerate(process.coefficients, 1):
            own -= weight * columns[:, start - lag : stop - lag]

    list(map_products(on_block, columns.shape[1] - order, len(columns)))
    for windows in spacing.others:
        filters, deviations = (each[windows.patterns] for each in windows.filters(process))
        sums = np.einsum("ml,wlm->wm", filters, columns[:, windows.places])
        filtered[:, windows.rows] = sums / deviations
        log_determinant += 2 * np.log(deviations).sum()
    return filtered, log_determinant


def _precisely(
    plain: State, mapping: Pair, series: SeriesOrder, spacing: TimeSpacing, process: Process
) -> Pair:
    """The `decorrelated` columns of ``[X y] @ mapping``, in extended precision."""
    rows, norms = plain.rows, plain.solution.factor.norms
    columns = Pair(*(plain.room_for_rows(plain.rank + 1) for _ in range(2)))

    def read(block: slice) -> None:
        values = plain.basis.precise_block(rows, block)
        values = product(mapping.transposed(), values, FULL_SLICES, norms)
        if rows.precision is not None:
            values = multiply(values, Pair(np.sqrt(rows.precision[block])))
        columns.high[:, block], columns.low[:, block] = values

    list(map_products(read, rows.length, len(norms), FULL_SLICES))
    places = np.flatnonzero(spacing.is_regular) - np.arange(spacing.order + 1)[:, None]
    groups = [(places, np.append(1, -process.coefficients)[None], np.ones(1))]
    for windows in spacing.others:
        filters, deviations = (each[windows.patterns] for each in windows.filters(process))
        groups.append((windows.places, filters, deviations))
    for high, low in zip(*columns, strict=True):
        column = Pair(high[series.positions].copy(), low[series.positions].copy())
        for places, filters, deviations in groups:
            total = column.take(places[0])
            for earlier, weights in zip(places[1:], filters.T[1:], strict=True):
                total = add(total, multiply(column.take(earlier), Pair(weights)))
            high[places[0]], low[places[0]] = multiply(total, Pair(1 / deviations))
    return columns


def innovations(state: State) -> Floats:
    """What the earlier errors do not predict of each, with one variance; in the rows' order."""
    errors, series = state.remember(residuals), series_of(state)
    process = findings_of(state).process
    spacing = spacing_of(series.steps, series.is_first, len(process.coefficients))
    found = np.empty(len(errors))
    in_order = in_time_order(state, series, errors[None])
    found[series.positions] = decorrelated(in_order, spacing, process)[0][0]
    return found

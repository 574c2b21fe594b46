"""Responses that have all the rows, from the ordinary solver's one factor of their design.

With Q in hand, a response's effects are d = Q'y and its coefficients R⁻¹d.
"""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.errors import ModelError
from linreg.linalg.blocks import WIDEST_NARROW, combine, cross
from linreg.linalg.factor import PERFECT_BELOW
from linreg.linalg.passes import summation_error
from linreg.linalg.refinement import combination_error
from linreg.linalg.solver import PROMISE
from linreg.many.results import Results
from linreg.many.source import SharedRows
from linreg.model.aliasing import aliased_columns
from linreg.model.reported import reported_solution
from linreg.model.state import State
from linreg.prediction.predict import inestimable

_FEWEST_PRODUCTS = 250_000
# Q is held whole, so a larger design is left to the routes that work a block at a time.
_MOST_CELLS = 30_000_000


def solve_whole(source: SharedRows, results: Results) -> None:
    """Close the open fits that have all the rows, if their errors are within the promise."""
    rows, width = source.rows, len(source.design.columns)
    whole = np.flatnonzero(results.is_open & (source.spans.lengths == rows.length))
    if len(whole) < 2 or rows.length * width > _MOST_CELLS or not (state := _written_out(source)):
        return
    solution = reported_solution(state)
    factor, unit_errors = solution.factor, solution.unit_errors[:, None]
    roots = np.ones(rows.length) if rows.weights is None else np.sqrt(rows.weights)
    q, origins = _whitened(state, rows) * roots, _origins(source, whole)
    effects, residual = _project(source, whole, q, roots)
    coefficients = solution.mapped[:-1, state.is_kept] @ effects
    coefficients[0] += origins
    coefficients[aliased_columns(state)] = np.nan

    length = np.hypot(residual, np.linalg.norm(effects, axis=0))
    length += np.linalg.norm(source.design.offset(rows) * roots)
    error = 4 * combination_error(width, 0) * factor.growth * length
    error += summation_error(rows.length) * residual
    scales = np.maximum(np.abs(coefficients), unit_errors * residual / state.observations**0.5)
    is_good = ~(error * unit_errors > PROMISE * scales).any(axis=0)
    is_good &= factor.errors.predictors + error / residual <= PROMISE
    # Else the ordinary solver may call the fit perfect, or its squares may be out of range.
    magnitudes = factor.magnitudes @ np.abs(factor.inverse.high[:, state.is_kept])
    sizes = length + np.abs(origins) * state.total_weight**0.5 + magnitudes @ np.abs(effects)
    is_good &= (residual > 4 * PERFECT_BELOW * sizes + 1e-100) & (sizes < 1e100)
    is_good &= np.count_nonzero(np.isfinite(coefficients), axis=0) == state.rank

    good, effects, residual = whole[is_good], effects[:, is_good], residual[is_good]
    results.record_design(good, state)
    results.coefficients[:, good] = coefficients = coefficients[:, is_good]
    errors = unit_errors * residual / np.sqrt(state.df_resid)
    results.errors[:, good] = np.where(np.isnan(coefficients), np.nan, errors)
    results.residual[good], results.combinations[: len(q), good] = residual, effects
    constant = cross(q, roots[None]) * state.spans_constant / np.sqrt(state.total_weight)
    results.explained[good] = np.linalg.norm(effects - constant * (constant.T @ effects), axis=0)
    results.df_t[:, good] = results.df_f[good] = state.df_resid
    results.has_tests[good], results.is_whole[good], results.is_open[good] = True, True, False


def _project(source: SharedRows, fits: Integers, q: Floats, roots: Floats) -> tuple[Floats, Floats]:
    """The effects, (r, fits), and the lengths of the residuals, for Q' with the weights' roots."""
    assert source.responses is not None
    values, offset = source.responses.values, source.design.offset(source.rows)

    def project(batch: Integers) -> tuple[Floats, Floats]:
        left = values[batch]
        left -= _origins(source, batch)[:, None]
        left -= offset
        left *= roots
        effects = cross(left, q)
        left -= combine(effects, q)
        rest = cross(left, q)  # after this step only the rounding of the residuals is left
        return effects + rest, np.sqrt(squares(left) - squares(rest))

    step = max(_FEWEST_PRODUCTS // q.size, WIDEST_NARROW)  # which the BLAS does not thread
    effects, residual = zip(
        *map(project, np.split(fits, range(step, len(fits), step))), strict=True
    )
    return np.concatenate(effects).T, np.concatenate(residual)


def whole_values(source: SharedRows, results: Results, rows: Rows, *, is_residual: bool) -> Floats:
    """The residuals of the fits that it solved, or their predictions less offsets, (n, fits)."""
    fits, state = np.flatnonzero(results.is_whole), _written_out(source)
    assert state is not None
    assert source.responses is not None
    origins = _origins(source, fits)[:, None]
    values = results.combinations[: state.rank, fits].T @ _whitened(state, rows)
    if is_residual:
        return (source.responses.values[fits] - origins - source.design.offset(rows) - values).T
    for broken, _ in inestimable(state, rows):
        values[:, broken] = np.nan
    return (origins + values).T


def squares(values: Floats) -> Floats:
    """The sum of squares of each row."""
    return cross(values[:, None], values[:, None])[:, 0, 0]


def _written_out(source: SharedRows) -> State | None:
    state = source.whole
    if state is None or not (state.df_resid and state.rank):
        return None
    try:
        return state.written.written_out if state.written else state
    except ModelError:
        return None


def _whitened(state: State, rows: Rows) -> Floats:
    return state.all_rows(state.whitened_and_residual[:-1], rows)


def _origins(source: SharedRows, fits: Integers) -> Floats:
    """What is taken from each response and given to its intercept, so that it costs no digits."""
    assert source.responses is not None
    middles: Floats = source.responses.values[fits, source.rows.length // 2]
    return middles * source.design.model.intercept

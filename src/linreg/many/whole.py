"""Responses that have all the rows, from the ordinary solver's one factor of their design.

With Q in hand, a response's effects are d = Q'y and its coefficients R⁻¹d.
"""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.errors import ModelError
from linreg.linalg.blocks import cross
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

_BATCH_CELLS, _FEWEST_RESPONSES = 100_000, 16
# Q is held whole, so a larger design is left to the routes that work a block at a time.
_MOST_CELLS = 30_000_000


def solve_whole(source: SharedRows, results: Results) -> None:
    """Close the open fits that have all the rows, if their errors are within the promise."""
    rows, width = source.rows, len(source.design.columns)
    whole = np.flatnonzero(results.is_open & (source.spans.lengths == rows.length))
    if len(whole) < 2 or rows.length * width > _MOST_CELLS or not (state := _written_out(source)):
        return
    assert source.responses is not None
    solution = reported_solution(state)
    factor, unit_errors = solution.factor, solution.unit_errors[:, None]
    roots = np.ones(rows.length) if rows.weights is None else np.sqrt(rows.weights)
    q, mapped = _whitened(state, rows) * roots, solution.mapped[:-1, state.is_kept]
    constant = cross(q, roots[None]) * state.spans_constant / np.sqrt(state.total_weight)
    magnitudes = factor.magnitudes @ np.abs(factor.inverse.high[:, state.is_kept])
    in_q, offset = 4 * combination_error(width, 0) * factor.growth, source.design.offset(rows)
    step = max(_BATCH_CELLS // rows.length, _FEWEST_RESPONSES)
    for fits in np.split(whole, range(step, len(whole), step)):
        origins, left = _origins(source, fits), source.responses.values[fits]
        left -= origins[:, None]
        left -= offset
        left *= roots
        effects = cross(q, left)
        left -= effects.T @ q
        effects += (rest := cross(q, left))  # which leaves only the rounding of the residuals
        residual = np.sqrt(squares(left) - squares(rest.T))
        coefficients = mapped @ effects
        coefficients[0] += origins

        length = np.hypot(residual, np.linalg.norm(effects, axis=0))
        length += np.linalg.norm(offset * roots)
        error = in_q * length + summation_error(rows.length) * residual
        scales = np.maximum(np.abs(coefficients), unit_errors * residual / state.observations**0.5)
        is_good = (error * unit_errors <= PROMISE * scales).all(axis=0)
        is_good &= factor.errors.predictors + error / residual <= PROMISE
        # Else the ordinary solver may call the fit perfect, or its squares may be out of range.
        sizes = length + np.abs(origins) * state.total_weight**0.5 + magnitudes @ np.abs(effects)
        is_good &= (residual > 4 * PERFECT_BELOW * sizes + 1e-100) & (sizes < 1e100)

        good, effects = fits[is_good], effects[:, is_good]
        results.record_design(good, state)
        results.coefficients[:, good] = coefficients[:, is_good]
        results.errors[:, good] = unit_errors * residual[is_good] / np.sqrt(state.df_resid)
        results.residual[good], results.combinations[: len(q), good] = residual[is_good], effects
        about_mean = effects - constant @ (constant.T @ effects)
        results.explained[good] = np.linalg.norm(about_mean, axis=0)
        results.df_t[:, good] = results.df_f[good] = state.df_resid
        results.has_tests[good], results.is_whole[good], results.is_open[good] = True, True, False
    aliased = np.ix_(np.array(aliased_columns(state), np.intp), results.is_whole)
    results.coefficients[aliased] = results.errors[aliased] = np.nan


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

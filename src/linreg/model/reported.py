"""The coefficients as they are reported, where `aliasing` leaves out other columns than the solver.

Adding a dependency to the coefficients changes no fitted value. So just enough of each is added
to make the coefficients of the aliased columns zero, which gives those of the fit without them.
"""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.rebase import rebase_of
from linreg.linalg.extended import FULL_SLICES, Pair, add, product
from linreg.linalg.solver import Solution, row_lengths
from linreg.model.aliasing import aliases
from linreg.model.state import State

# A difference that keeps a smaller share of its terms is taken again in extended precision.
_LEAST_SHARE = 1e-2


def reported_solution(state: State) -> Solution:
    """The state's solution with its estimate's coefficients, once terms give way to factors."""
    if _has_exchanges(state):
        return state.remember(_exchanged)
    return state.solution._replace(coefficients=state.estimate.coefficients)


def _has_exchanges(state: State) -> bool:
    return bool(state.solution.factor.aliased and len(state.remember(aliases).moved))


def reported_weights(state: State, columns: list[int]) -> Floats:
    """A row for each of these reported coefficients: its weights on the solver's coefficients."""
    weights = 1.0 * np.equal.outer(columns, np.arange(len(state.design.columns)))
    for column, dependency in state.remember(aliases).dependencies:
        weights[:, column] -= dependency[columns]
    return weights


def reported_residual(state: State) -> Pair:
    """The column for `State.map_rows` that gives y less the fit of the reported coefficients."""
    return reported_inverse(state).take(np.s_[:, -1:])


def reported_inverse(state: State) -> Pair:
    """The inverse's `State.whitened_and_residual` columns, in the columns that are not aliased."""
    factor, columns = state.fitted_factor, state.whitened_and_residual
    if not _has_exchanges(state):
        return factor.inverse.take(np.s_[:, columns])
    aliased = [each.column for each in state.remember(aliases).dependencies]
    rows = state.solution.mapped[aliased]
    rows[:, -1] = -state.estimate.coefficients[aliased]
    shares = np.linalg.solve(rows[:, factor.aliased], rows[:, columns])
    moves = factor.inverse.high[:, factor.aliased] @ shares
    return add(factor.inverse.take(np.s_[:, columns]), Pair(-moves))


def _exchanged(state: State) -> Solution:
    solution, found = state.solution, state.remember(aliases)
    factor, kept, moved = solution.factor, state.is_kept, found.moved
    aliased = [each.column for each in found.dependencies]
    rows = _precise_rows(state, aliased, moved)
    null = rows.take(np.s_[:, factor.aliased])
    units = np.where(factor.norms[aliased], factor.norms[aliased], 1.0)
    unmix = np.linalg.inv(null.high[: len(aliased)] * units[:, None]) * units

    def cleared(which: Mask | list[int], slices: int) -> Floats:
        """These columns of the moved rows, once those of the aliased rows are made zero."""
        columns = rows.take(np.s_[:, which])
        for _ in range(slices + 1):  # each round clears the rounding of the one before
            shares = unmix @ columns.high[: len(aliased)]
            if len(used := np.flatnonzero(shares.any(axis=1))):
                sizes = row_lengths(shares[used])
                moves = product(null.take(np.s_[:, used]), Pair(-shares[used]), slices, sizes)
                columns = add(columns, moves)
        return np.asarray(columns.high[len(aliased) :])

    whitened = cleared(kept, 0)
    has_cancelled = row_lengths(whitened) < _LEAST_SHARE * solution.unit_errors[moved]
    if (has_cancelled & found.is_solved[moved]).any():
        whitened = cleared(kept, FULL_SLICES)
    mapped, unit_errors = solution.mapped.copy(), solution.unit_errors.copy()
    mapped[np.ix_(moved, kept)], unit_errors[moved] = whitened, row_lengths(whitened)
    mapped[moved, -1:] = cleared([-1], FULL_SLICES)
    coefficients = state.estimate.coefficients.copy()
    coefficients[moved] = 0.0 - mapped[moved, -1]
    return Solution(factor, mapped, coefficients, unit_errors, solution.method)


def _precise_rows(state: State, aliased: list[int], moved: Integers) -> Pair:
    """Rows that are zero when the ``aliased`` coefficients are, then the ``moved`` ones."""
    factor, rebase = state.fitted_factor, rebase_of(state.basis)
    inverse = Pair(factor.inverse.high, np.broadcast_to(factor.inverse.low, factor.triangle.shape))
    changed = rebase.changed_rows(factor.inverse, FULL_SLICES, factor.norms)
    places = np.full(len(factor.norms), -1)
    places[rebase.rows] = np.arange(len(changed.high))
    wanted = np.append(aliased, moved)
    rows, places = inverse.take(wanted), places[wanted]
    # Raw powers that are all aliased are so about any origin, and the basis tells them apart best.
    takes_in_others = np.delete(rebase.matrix.high, aliased, axis=1).any(axis=1)
    is_changed = places >= 0
    is_changed[: len(aliased)] &= np.append(takes_in_others, False)[places[: len(aliased)]]
    rows.high[is_changed], rows.low[is_changed] = changed.take(places[is_changed])
    return rows

"""Held-out residuals of least squares on fixed columns, without a refit.

In whitened coordinates the whole fit's cross products are the identity, whatever the design's
offsets, units and correlations. A training part's are therefore well conditioned unless that part
is itself nearly singular, and such folds are handed back to be refitted.
"""

import itertools

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.folds import Folds
from linreg.design.sparse_basis import is_sparse
from linreg.linalg.blocks import cross, map_items
from linreg.model.leverage import deletions
from linreg.model.state import State, residuals

# Rounding grows as one over the least share of the information that a training part has in any
# direction.
_LEAST_INFORMATION = 1e-4
# A fold with all but this share of the residual sum of squares has a gross outlier in it, whose
# pull on the whole fit would have to cancel.
_LEAST_RESIDUAL_SHARE = 1e-8
# Many folds make for short runs in each block, and the calls then cost more than joining blocks.
_MOST_FOLDS_BY_BLOCK = 50
# Up to this rank, those few folds' products are too small for the BLAS's threads, and get ours.
_WIDEST_THREADED = 47
# From this rank a large factor is refitted from its codes sooner than its rows are whitened.
_WIDEST_CODED = 300


def leave_one_out(state: State) -> tuple[Floats, list[int]]:
    """The (n,) held-out errors e / (1 - h), NaN at leverage 1, and the rows that need a refit."""
    _, remainder, share = state.remember(deletions)
    is_delicate = (remainder < _LEAST_INFORMATION) | (share < _LEAST_RESIDUAL_SHARE)
    return state.remember(residuals) / remainder, np.flatnonzero(is_delicate).tolist()


def by_folds(state: State, folds: Folds) -> tuple[Floats, list[int]]:
    """The (n,) held-out errors, NaN where there is none, and the folds that need a refit.

    The whole fit's residuals are regressed on the whitened predictors of each training part.
    """
    errors = np.full(state.rows.length, np.nan)
    if state.written or (state.rank >= _WIDEST_CODED and is_sparse(state.basis, len(errors))):
        return errors, list(folds.tested)
    runs, weights, left = _runs(state, folds), state.rows.weights, []
    whole = np.diag([*np.ones(state.rank), state.solution.factor.residual**2])
    earlier = np.zeros_like(whole)

    def products(fold: int) -> Floats:
        own = np.zeros_like(whole)
        for values, rows in runs[fold]:
            own += cross(values, values if weights is None else values * weights[rows])
        return own

    every = list(range(len(folds.labels)))
    is_threaded = len(every) <= _MOST_FOLDS_BY_BLOCK and state.rank <= _WIDEST_THREADED
    cells = len(errors) * len(whole)
    each = map_items(products, every, cells) if is_threaded else map(products, every)
    for fold, own in enumerate(each):
        if fold in folds.tested:
            if folds.ordered:  # sums, in which nothing has cancelled
                step = _step(earlier, earlier.diagonal()[:-1].max(initial=0), state)
            else:
                step = _step(whole - own, 1.0, state)
            if step is None:
                left.append(fold)
            else:
                for values, rows in runs[fold]:
                    errors[rows] = step @ values
        earlier += own
    return errors, left


def _runs(state: State, folds: Folds) -> list[tuple[tuple[Floats, Integers], ...]]:
    """For each fold, its run in each block: whitened predictors and residuals, and which rows."""
    count, columns = len(folds.labels), state.whitened_and_residual

    def by_fold(block: slice, values: Floats) -> list[tuple[Floats, Integers]]:
        codes = folds.codes[block]
        order = codes.astype(np.min_scalar_type(count)).argsort(kind="stable")  # a radix sort
        values, rows = values.take(order, axis=1, mode="clip"), order + block.start
        bounds = [0, *np.bincount(codes, minlength=count).cumsum().tolist()]
        return [(values[:, a:b], rows[a:b]) for a, b in itertools.pairwise(bounds)]

    if count > _MOST_FOLDS_BY_BLOCK:
        return [(run,) for run in by_fold(slice(0, None), state.all_rows(columns))]
    return list(zip(*state.map_rows(by_fold, columns), strict=True))


def _step(training: Floats, size: float, state: State) -> Floats | None:
    """The combination of a block's rows that is the training part's residual, if it is accurate."""
    information, score = training[:-1, :-1], training[:-1, -1]
    try:
        np.linalg.cholesky(information - _LEAST_INFORMATION * size * np.eye(len(score)))
    except np.linalg.LinAlgError:
        return None
    change = np.linalg.solve(information, score)
    least = _LEAST_RESIDUAL_SHARE * state.residual_length**2
    if least and training[-1, -1] - score @ change < least:
        return None
    return np.append(-change, 1.0)

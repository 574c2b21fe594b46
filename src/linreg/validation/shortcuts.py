"""Held-out residuals of least squares on fixed columns, without a refit.

In whitened coordinates the whole fit's cross products are the identity, whatever the design's
offsets, units and correlations. A training part's are therefore well conditioned unless that part
is itself nearly singular, and such folds are handed back to be refitted.
"""

from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.sparse_basis import is_sparse
from linreg.linalg.blocks import cross, map_items
from linreg.model.leverage import deletions
from linreg.model.state import State, residuals
from linreg.validation.folds import Folds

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


class Shortcut(NamedTuple):
    """What could be had without refitting."""

    errors: Floats
    """y less its held-out prediction; NaN where there is none."""
    left: list[int]
    """The folds that need a refit."""


def leave_one_out(state: State) -> Shortcut:
    """Each row's held-out error, e / (1 - h). A row of leverage 1 has none."""
    _, remainder, share = state.remember(deletions)
    is_delicate = (remainder < _LEAST_INFORMATION) | (share < _LEAST_RESIDUAL_SHARE)
    return Shortcut(state.remember(residuals) / remainder, np.flatnonzero(is_delicate).tolist())


class _FoldRuns(NamedTuple):
    """Whitened predictors and residuals, sorted by fold so that each fold is one run."""

    values: Floats
    rows: Integers
    bounds: list[int]

    @classmethod
    def of(cls, values: Floats, first: int, folds: Folds) -> "_FoldRuns":
        count = len(folds.labels)
        codes = folds.codes[first : first + values.shape[1]]
        order = codes.astype(np.min_scalar_type(count)).argsort(kind="stable")  # a radix sort
        ends = np.bincount(codes, minlength=count).cumsum()
        return cls(values.take(order, axis=1, mode="clip"), order + first, [0, *ends.tolist()])

    def run(self, fold: int) -> tuple[Floats, Integers]:
        run = slice(self.bounds[fold], self.bounds[fold + 1])
        return self.values[:, run], self.rows[run]


def by_folds(state: State, folds: Folds) -> Shortcut:
    """Regress the whole fit's residuals on the whitened predictors of each training part."""
    errors = np.full(state.rows.length, np.nan)
    if state.rank >= _WIDEST_CODED and is_sparse(state.basis, state.rows.length):
        return Shortcut(errors, list(folds.tested))
    blocks, weights, left = _blocks(state, folds), state.rows.weights, []
    whole = np.diag([*np.ones(state.rank), state.solution.factor.residual**2])
    earlier = np.zeros_like(whole)

    def products(fold: int) -> Floats:
        own = np.zeros_like(whole)
        for values, rows in (block.run(fold) for block in blocks):
            own += cross(values, values if weights is None else values * weights[rows])
        return own

    every = list(range(len(folds.labels)))
    is_threaded = len(every) <= _MOST_FOLDS_BY_BLOCK and state.rank <= _WIDEST_THREADED
    cells = len(errors) * len(whole)
    for fold, own in enumerate(
        map_items(products, every, cells) if is_threaded else map(products, every)
    ):
        if fold in folds.tested:
            if folds.ordered:  # sums, in which nothing has cancelled
                step = _step(earlier, earlier.diagonal()[:-1].max(initial=0), state)
            else:
                step = _step(whole - own, 1.0, state)
            if step is None:
                left.append(fold)
            else:
                for values, rows in (block.run(fold) for block in blocks):
                    errors[rows] = step @ values
        earlier += own
    return Shortcut(errors, left)


def _blocks(state: State, folds: Folds) -> list[_FoldRuns]:
    columns = state.whitened_and_residual
    if len(folds.labels) <= _MOST_FOLDS_BY_BLOCK:
        return state.map_rows(
            lambda block, values: _FoldRuns.of(values, block.start, folds), columns
        )
    return [_FoldRuns.of(state.all_rows(columns), 0, folds)]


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

"""What a fit's predictors leave of other columns, with no difference of sums to cancel."""

from collections.abc import Callable, Iterator

import numpy as np

from linreg.arrays import Floats
from linreg.linalg.blocks import combine, cross
from linreg.model.state import State

# The fit's blocks are sized for its own columns. A few dozen more stay cached over this many rows.
_RUN = 4096


def residual_products(state: State, columns: Callable[[slice], Floats]) -> tuple[Floats, Floats]:
    """The weighted inner products of the columns' residuals, and their whitened coordinates.

    ``columns`` gives a fresh array for a run of rows, with a row for each column, unweighted.
    """
    weights = state.rows.weights

    def runs(block: slice, whitened: Floats) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, whitened.shape[1], _RUN):
            run = slice(block.start + start, min(block.start + start + _RUN, block.stop))
            yield run, whitened[:, start : start + _RUN]

    def coordinates(run: slice, whitened: Floats) -> Floats:
        return cross(columns(run), whitened if weights is None else whitened * weights[run])

    def products(run: slice, whitened: Floats) -> Floats:
        left = columns(run)
        left -= combine(effects, whitened)
        return cross(left, left if weights is None else left * weights[run])

    def summed(work: Callable[[slice, Floats], Floats]) -> Floats:
        return state.sum_rows(
            lambda block, whitened: np.sum([work(*run) for run in runs(block, whitened)], axis=0),
            state.is_kept,
        )

    effects = summed(coordinates)
    return summed(products), effects

"""Whether the errors have one variance.

Under precision weights these are tests of the transformed model, in which the residuals and every
column of the design are multiplied by the roots of the weights: they ask if the weights suffice.
"""

from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.auxiliary import RowBlock, explained_after, factor_of, untestable
from linreg.errors import ModelError
from linreg.inference.result import HypothesisTest
from linreg.linalg.blocks import combine
from linreg.linalg.factor import Factor
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

_EQUAL = "the errors have equal variance"
# With their squares and products, these make 350 columns.
_MOST_FOR_WHITE = 25


def breusch_pagan(state: State) -> HypothesisTest:
    """n R² of the squared residuals on a constant and the design (Koenker, 1981)."""
    name = "Breusch-Pagan test"
    if reason := why_no_inference(state):
        return untestable(name, _EQUAL, "chi-squared", reason)
    return _test(state, name, state.remember(on_design))


def white(state: State) -> HypothesisTest:
    """n R² of the squared residuals on the design, its squares and products (White, 1980).

    The df are the rank of those columns, so the square of a dummy does not count.
    """
    name = "White test"
    state.refuse_absorbed(f"The {name}", "Use breusch_pagan().")
    if reason := why_no_inference(state):
        return untestable(name, _EQUAL, "chi-squared", reason)
    if (count := state.df_model) > _MOST_FOR_WHITE:
        raise ModelError(
            f"The White test would need {count * (count + 3) // 2:,} columns for this model's "
            f"{count:,}, and takes models of at most {_MOST_FOR_WHITE}. Use breusch_pagan()."
        )
    # Columns that are orthonormal beside the constant have products that are far from collinear.
    linear = state.remember(on_design)
    whitening = np.delete(linear.inverse.high[:-1, :-1], linear.aliased, axis=1).T
    whitening *= np.sqrt(state.observations)
    first, second = np.triu_indices(len(whitening))

    def products(block: RowBlock) -> Floats:
        columns = combine(whitening, _with_constant(state, block))
        return columns[first] * columns[second]  # the constant's are the columns themselves

    return _test(state, name, _squares_on(state, products))


def _with_constant(state: State, block: RowBlock) -> Floats:
    # An unweighted intercept is that constant, and repeating it would force the slow route.
    repeated = int(state.basis.layout.has_ones and state.rows.precision is None)
    return np.vstack([np.ones_like(block.roots), block.predictors[repeated:] * block.roots])


def on_design(state: State) -> Factor:
    """The factor of a constant, the whitened predictors and the squared residuals."""
    return _squares_on(state, lambda block: _with_constant(state, block))


def _squares_on(state: State, columns: Callable[[RowBlock], Floats]) -> Factor:
    """Regress the squared weighted residuals on columns of which the first is constant."""
    return factor_of(
        state, lambda block: np.vstack([columns(block), np.square(block.residuals * block.roots)])
    )


def _test(state: State, name: str, factor: Factor) -> HypothesisTest:
    explained = explained_after(factor, 1, state.observations).checked(name)
    if np.isnan(explained.share):
        return untestable(name, _EQUAL, "chi-squared", "The residuals are all of one size.")
    return explained.score_test(name, _EQUAL, state.observations)

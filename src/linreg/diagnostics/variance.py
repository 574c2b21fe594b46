"""Whether the errors have one variance.

Under precision weights these are tests of the transformed model, in which the residuals and every
column of the design are multiplied by the roots of the weights: they ask if the weights suffice.
If the errors are correlated, the residuals are the innovations.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from linreg.arrays import Floats
from linreg.design.large_factors import fixed_factors
from linreg.diagnostics.auxiliary import (
    NEGLIGIBLE,
    Explained,
    RowBlock,
    explained_after,
    factor_of,
    untestable,
)
from linreg.errors import ModelError
from linreg.inference.result import HypothesisTest
from linreg.linalg.blocks import combine
from linreg.linalg.factor import Factor
from linreg.model.degeneracy import why_no_inference
from linreg.model.leverage import leverages
from linreg.model.solving import absorbing
from linreg.model.state import State, weighted_residuals
from linreg.model.transform import read_basis

_EQUAL = "the errors have equal variance"
# With their squares and products, these make 350 columns.
_MOST_FOR_WHITE = 25


def breusch_pagan(state: State) -> HypothesisTest:
    """n R² of the squared residuals on a constant and the design (Koenker, 1981)."""
    name = "Breusch-Pagan test"
    if reason := why_no_inference(state):
        return untestable(name, _EQUAL, "chi-squared", reason)
    state = _within_levels(state, name)
    if state.absorbed:
        return _test(name, _in_levels(state), state.df_resid)
    return _test(name, _after_constant(state, state.remember(on_design)), state.observations)


def _within_levels(state: State, name: str) -> State:
    """The state with any factor of many levels absorbed, which only least squares allows."""
    if state.estimator.has_innovations and fixed_factors(state.design):
        raise ModelError(
            f"The {name} does not take a fit from {state.estimator.name} with a factor of so many "
            "levels, whose estimated effects leave a pattern in the innovations. Use ols(fit)."
        )
    return state.remember(absorbing)


def _in_levels(state: State, *, with_products: bool = False) -> Explained:
    """The share of the squared residuals that the raw predictors explain, beside absorbed effects.

    The predictors less their effects would miss a variance that differs between the levels. A
    square has the mean (1 - h) σ², and is correlated with the others of its level in the largest
    factor: in a level of two, both are the same.
    """
    assert state.absorbed is not None
    rows, ones = state.rows, np.ones(state.rows.length)
    counts, precision = (ones if w is None else w for w in (rows.frequency, rows.precision))
    left = 1 - leverages(state)
    excess = (weighted_residuals(state) / state.scale) ** 2 - left

    def independent(columns: Floats) -> Floats:
        columns /= np.linalg.norm(columns, axis=1, keepdims=True)
        columns -= np.average(columns, axis=1, weights=counts * left, keepdims=True)
        _, sizes, directions = np.linalg.svd(columns, full_matrices=False)
        return np.asarray(directions[sizes > NEGLIGIBLE])

    raw = read_basis(state.basis, rows, slice(0, rows.length), precise=False, new=False).high
    columns = independent(np.vstack([ones, raw[state.is_kept]]) * np.sqrt(precision))
    if not len(columns):
        return Explained(0.0, 1.0, 0, state.df_resid)
    if with_products:
        first, second = np.triu_indices(len(columns))
        columns = independent(np.vstack([columns, columns[first] * columns[second]]))

    # The scores' covariance is proportional to Z'(M * M)Z, for M that takes out the levels' means.
    codes = max(state.absorbed.groupings, key=lambda each: each.size).codes(rows, slice(None))
    shares = precision / np.bincount(codes, counts * precision)[codes]
    sums = np.array([np.bincount(codes, counts * shares * each) for each in columns])
    covariance = (columns * counts * (1 - 2 * shares)) @ columns.T + sums @ sums.T
    inverse, df = linalg.pinvh(covariance, atol=NEGLIGIBLE, return_rank=True)
    scores, spread = columns @ (counts * excess), counts @ excess**2 / (counts @ (1 - shares) ** 2)
    statistic = scores @ inverse @ scores / spread if spread > NEGLIGIBLE else np.nan
    share = min(float(statistic) / state.df_resid, 1.0)
    return Explained(share, 1 - share, int(df), state.df_resid - int(df))


def white(state: State) -> HypothesisTest:
    """n R² of the squared residuals on the design, its squares and products (White, 1980).

    The df are the rank of those columns, so the square of a dummy does not count.
    """
    name = "White test"
    state = _within_levels(state, name)
    if reason := why_no_inference(state):
        return untestable(name, _EQUAL, "chi-squared", reason)
    if (count := state.rank if state.absorbed else state.df_model) > _MOST_FOR_WHITE:
        raise ModelError(
            f"The White test would need {count * (count + 3) // 2:,} columns for this model's "
            f"{count:,}, and takes models of at most {_MOST_FOR_WHITE}. Use breusch_pagan()."
        )
    if state.absorbed:
        return _test(name, _in_levels(state, with_products=True), state.df_resid)
    # Columns that are orthonormal beside the constant have products that are far from collinear.
    linear = state.remember(on_design)
    whitening = np.delete(linear.inverse.high[:-1, :-1], linear.aliased, axis=1).T
    whitening *= np.sqrt(state.observations)
    first, second = np.triu_indices(len(whitening))

    def products(block: RowBlock) -> Floats:
        columns = combine(whitening, _with_constant(state, block))
        return columns[first] * columns[second]  # the constant's are the columns themselves

    return _test(name, _after_constant(state, _squares_on(state, products)), state.observations)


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


def _after_constant(state: State, factor: Factor) -> Explained:
    return explained_after(factor, 1, state.observations)


def _test(name: str, explained: Explained, observations: int) -> HypothesisTest:
    if np.isnan(explained.checked(name).share):
        return untestable(name, _EQUAL, "chi-squared", "The residuals are all of one size.")
    return explained.score_test(name, _EQUAL, observations)

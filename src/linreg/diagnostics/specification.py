"""Whether the model has the right form."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebvander

from linreg.arrays import AnyArray, Floats, Integers
from linreg.diagnostics.auxiliary import NEGLIGIBLE, Explained, RowBlock, add_columns, untestable
from linreg.errors import ModelError, check_count
from linreg.inference.result import HypothesisTest
from linreg.linalg.solver import PROMISE
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State, residuals
from linreg.terms.expressions import Frame

_HIGHEST_DEGREE = 10


def reset(state: State, degree: int = 3) -> HypothesisTest:
    """The F test for adding powers 2 to ``degree`` of the fitted values (Ramsey, 1969).

    The fitted values are those of the response less any offset.
    """
    name, null = "RESET test", "powers of the fitted values add nothing to the model"
    state = state.solved
    degree = check_count("degree", degree, 2, _HIGHEST_DEGREE)
    if reason := why_no_inference(state):
        return untestable(name, null, "F", reason)
    fitted = _fitted(state)
    low, high = fitted.min(), fitted.max()
    if (high - low) * math.sqrt(state.total_weight) <= PROMISE:
        raise ModelError(f"The {name} does not apply to this model: its fitted values are equal.")

    def powers(block: RowBlock) -> Floats:
        # f times polynomials in f span what its powers span, and stay apart at any offset. Only
        # a model with a constant allows f itself to be centred.
        values = fitted[block.rows]
        centred = (2 * values - (low + high)) / (high - low)
        leading = centred if state.spans_constant else values / max(high, -low)
        return chebvander(centred, degree - 1).T[1:] * leading  # type: ignore[no-any-return]

    return add_columns(state, powers).checked(name).f_test(name, null)


def _fitted(state: State) -> Floats:
    """The fitted values about the response's origin, over the length of the response about it."""
    if absorbed := state.absorbed:
        y = state.basis.block(state.rows, slice(0, state.rows.length))[-1]
        return np.asarray((y - state.remember(residuals)) / absorbed.raw_norms[-1])
    if not state.rank:
        return np.zeros(state.rows.length)
    factor, kept = state.fitted_factor, state.is_kept
    effects = factor.triangle[kept, -1] / factor.norms[-1]
    return np.concatenate(state.map_rows(lambda _, whitened: effects @ whitened, kept))


def lack_of_fit(state: State) -> HypothesisTest:
    """F = (SS lack of fit / (g - k)) / (SS pure error / (n - g)) (Fisher, 1922).

    Pure error is the scatter within the g groups of rows that have equal predictors. Estimated
    breakpoints count among the k parameters.
    """
    name, null = "Lack-of-fit test", "the model gives the mean at each setting of the predictors"
    if reason := why_no_inference(state):
        return untestable(name, null, "F", reason)
    groups, count = _replicates(state)
    if count == state.observations:
        raise ModelError(
            "The lack-of-fit test needs rows with equal predictors, and there are none. "
            "Use reset()."
        )
    if count <= state.parameters:
        raise ModelError(
            "The lack-of-fit test does not apply to this model: it has a coefficient for each "
            "setting of the predictors, so it cannot lack fit."
        )
    # A group has one fitted value, so its residuals scatter as its responses do.
    errors = state.remember(residuals) / state.residual_length
    weights = state.rows.weights_or_ones
    totals = np.bincount(groups, weights)
    means = np.bincount(groups, weights * errors) / totals
    pure = float(weights @ np.square(errors - means[groups]))
    if pure <= NEGLIGIBLE**2:
        raise ModelError(
            "The lack-of-fit test needs pure error, but rows with equal predictors have equal "
            "responses too. Use reset()."
        )
    df = count - state.parameters, state.observations - count
    misfit, counts = float(totals @ np.square(means)), np.array([*df, sum(df)])
    with np.errstate(over="ignore"):
        sums = np.array([misfit, pure, 1]) * np.square(state.residual_length)
    columns = {"df": counts, "sum_sq": sums, "mean_sq": sums / counts}
    table = pd.DataFrame(columns, ["Lack of fit", "Pure error", "Residual"])
    return replace(Explained(misfit, pure, *df).f_test(name, null), table=table)


def _replicates(state: State) -> tuple[Integers, int]:
    """A number for each row, shared by rows of equal predictors, and how many numbers there are."""
    groups, count = np.zeros(state.rows.length, dtype=np.intp), 1
    for values in _predictors(state):
        codes, distinct = pd.factorize(values)
        if len(distinct) == len(groups):
            return codes, len(distinct)
        groups, distinct = pd.factorize(groups * len(distinct) + codes)
        count = len(distinct)
    return groups, count


def _predictors(state: State) -> Iterator[AnyArray]:
    """What the design's columns are made of, before any shift can round two values to one."""
    scope, _, categories, _ = state.design.sources
    frame, columns = Frame(scope, state.rows), state.design.columns
    for node in state.design.degrees():
        yield frame.column(node)
    for category in {code.category for column in columns for code in column.codes}:
        yield categories[category].positions(frame)
    for grouping in state.absorbed.groupings if state.absorbed else ():
        yield grouping.codes(state.rows, slice(None))

"""Serial correlation within the units of a panel whose effects are absorbed."""

from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.data.time_order import times_in
from linreg.diagnostics.autocorrelation import repeated, series
from linreg.diagnostics.auxiliary import NEGLIGIBLE, untestable
from linreg.errors import ModelError, check_option
from linreg.inference.result import HypothesisTest
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

_NAME = "Wooldridge test"
_FEWEST_UNITS = 3
# Random columns stand in for the effects of the other factors, in this much memory if they can.
_FEWEST_COLUMNS, _MOST_COLUMNS, _MOST_CELLS = 4, 40, 20_000_000
_SPARE_COLUMNS = 3


def wooldridge(state: State, unit: str | None = None, order: Any = None) -> HypothesisTest:
    """F for the slope of each residual on its unit's last one (Wooldridge, 2010, section 10.5.4).

    In a unit of T rows, uncorrelated errors leave residuals whose slope is -1 / (T - 1). The test
    is of what exceeds that, with an error that is clustered by unit.
    """
    state = state.solved
    if not (state.absorbed and (factors := state.absorbed.factors)):
        raise ModelError(
            f"The {_NAME} is for a panel whose units are absorbed, as in 'y ~ x | firm'. For other "
            "models use durbin_watson() or breusch_godfrey()."
        )
    rows, times = state.rows, times_in(state.rows, order)
    which = _unit_among(state, unit, times)
    name, codes = state.absorbed.names[which], factors.codes[which]
    null = f"the errors within each level of {name} are uncorrelated"
    if reason := why_no_inference(state):
        return untestable(_NAME, null, "F", reason)
    sequence = repeated(rows, np.lexsort([codes] if times is None else [times, codes]))
    units = codes[sequence]
    # The two residuals of a unit of two rows are opposite, whatever its errors.
    pairs = np.flatnonzero((units[1:] == units[:-1]) & (np.bincount(units)[units[1:]] > 2))
    if (count := np.count_nonzero(np.bincount(units[pairs]))) < _FEWEST_UNITS:
        raise ModelError(
            f"The {_NAME} needs at least {_FEWEST_UNITS} levels of {name} with 3 or more rows "
            "each. Choose the units with unit=, or use durbin_watson()."
        )

    precision = np.ones(len(sequence)) if rows.precision is None else rows.precision[sequence]
    shares = precision / np.bincount(units, precision)[units]
    null_slopes = -np.sqrt(shares[pairs] * shares[pairs + 1]) / (1 - shares[pairs])
    errors = series(state, sequence)
    earlier, excess = errors[pairs], errors[pairs + 1] - null_slopes * errors[pairs]
    earlier -= earlier.mean()
    products = earlier * (excess - excess.mean())
    for column in other_effects(factors, which):  # what they take from each product's mean
        column = column[sequence] * np.sqrt(precision / state.df_resid)
        products += column[pairs] * (column[pairs + 1] - null_slopes * column[pairs])
    if (squares := earlier @ earlier) <= NEGLIGIBLE**2:
        return untestable(_NAME, null, "F", "The units with 3 or more rows are fitted exactly.")
    slope = float(products.sum() / squares)
    scores = np.bincount(units[pairs], products - slope * earlier**2)
    statistic, df = float((slope * squares) ** 2 / (scores @ scores)), (1, int(count) - 1)
    p_value = float(special.fdtrc(*df, statistic * (count - 1) / count))
    return HypothesisTest(_NAME, null, "F", statistic, p_value, df, slope)


def _unit_among(state: State, unit: str | None, times: Integers | None) -> int:
    """The absorbed factor that is named; else that of the clusters, or the largest. Never time."""
    assert state.absorbed is not None
    assert state.absorbed.factors is not None
    names, factors = state.absorbed.names, state.absorbed.factors
    if unit is not None:
        check_option("unit", unit, names)
        return names.index(unit)
    is_time = [False] * len(names) if times is None else factors.nested_in([times])
    return max(
        range(len(names)),
        key=lambda j: (not is_time[j], names[j] in state.rows.clusters, factors.sizes[j]),
    )


def other_effects(factors: AbsorbedFactors, which: int) -> Floats:
    """Unweighted columns Y (k, n), with Y'Y the part of D(D'WD)⁻D' that one factor does not span.

    That is exact if the other factors have few levels, and otherwise true on average.
    """
    codes, length = factors.codes[which], len(factors.codes[which])
    if not (rank := factors.rank - np.count_nonzero(np.bincount(codes))):
        return np.empty((0, length))
    count = min(rank + _SPARE_COLUMNS, _MOST_COLUMNS, max(_MOST_CELLS // length, _FEWEST_COLUMNS))
    roots = 1.0 if factors.weights is None else np.sqrt(factors.weights)
    noise = np.random.default_rng(0).normal(size=(count, length)) / roots
    columns = AbsorbedFactors([codes], [factors.sizes[which]], factors.weights).left_of(noise)
    columns -= factors.left_of(noise)
    if count < rank + _SPARE_COLUMNS:
        return np.asarray(columns / np.sqrt(count))
    squares, vectors = np.linalg.eigh((weighted := columns * roots) @ weighted.T)
    return np.asarray((vectors[:, -rank:] / np.sqrt(squares[-rank:])).T @ columns)

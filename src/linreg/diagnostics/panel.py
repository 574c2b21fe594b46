"""Serial correlation within the units of a panel whose effects are in the model."""

from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.data.time_order import times_in
from linreg.design.large_factors import category_of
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
    is of what exceeds that, with an error that is clustered by unit. That error is too small when
    the slope is high by chance, so the p-value takes it from the scores under the null hypothesis.
    """
    names, factors = _factors_of(state)
    state, rows, times = state.solved, state.rows, times_in(state.rows, order)
    if unit is None:  # never the time; that of the clusters, or else the largest
        is_time = [False] * len(names) if times is None else factors.nested_in([times])
        is_clustered = [name in rows.clusters for name in names]
        merits = list(zip(np.logical_not(is_time), is_clustered, factors.sizes, strict=True))
        unit = names[merits.index(max(merits))]
    check_option("unit", unit, names)
    which = names.index(unit)
    codes = factors.codes[which]
    null = f"the errors within each level of {unit} are uncorrelated"
    if reason := why_no_inference(state):
        return untestable(_NAME, null, "F", reason)
    sequence = repeated(rows, np.lexsort([codes] if times is None else [times, codes]))
    units = codes[sequence]
    # The two residuals of a unit of two rows are opposite, whatever its errors.
    pairs = np.flatnonzero((units[1:] == units[:-1]) & (np.bincount(units)[units[1:]] > 2))
    is_unit = np.bincount(units[pairs]) > 0
    if (count := int(is_unit.sum())) < _FEWEST_UNITS:
        raise ModelError(
            f"The {_NAME} needs at least {_FEWEST_UNITS} levels of {unit} with 3 or more rows "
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
    totals, shifts = (np.bincount(units[pairs], x) for x in (products, slope * earlier**2))
    totals, shifts = totals[is_unit], shifts[is_unit]
    statistic, df = float(totals.sum() ** 2 / np.square(totals - shifts).sum()), (1, count - 1)
    p_value = float(special.fdtrc(*df, count * totals.mean() ** 2 / totals.var(ddof=1)))
    return HypothesisTest(_NAME, null, "F", statistic, p_value, df, slope)


def _factors_of(state: State) -> tuple[list[str], AbsorbedFactors]:
    """The factors whose levels all have effects, whether absorbed or written, and their names."""
    design, absorbed = state.design, state.absorbed
    frame = design.frame(state.rows)
    terms = (term for term in design.terms if term.categorical and len(term.parts) == 1)
    found = {
        each.name: (each.positions(frame), len(each.levels))
        for each in (category_of(design, term) for term in terms if term.columns)
    }
    if absorbed and absorbed.factors:
        if not found:
            return absorbed.names, absorbed.factors
        codes_and_sizes = zip(absorbed.factors.codes, absorbed.factors.sizes, strict=True)
        found |= dict(zip(absorbed.names, codes_and_sizes, strict=True))
    if not found:
        raise ModelError(
            f"The {_NAME} is for a panel whose units have effects, as in 'y ~ x | firm'. For other "
            "models use durbin_watson() or breusch_godfrey()."
        )
    codes, sizes = zip(*found.values(), strict=True)
    return list(found), AbsorbedFactors(codes, sizes, state.rows.weights)


def other_effects(factors: AbsorbedFactors, which: int) -> Floats:
    """Unweighted columns Y (k, n), with Y'Y the part of D(D'WD)⁻D' that one factor does not span.

    That is exact if the other factors have few levels, and otherwise true on average.
    """
    codes, length = factors.codes[which], len(factors.codes[which])
    if not (rank := factors.rank - int(np.count_nonzero(np.bincount(codes)))):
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

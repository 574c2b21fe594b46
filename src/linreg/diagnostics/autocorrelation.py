"""Correlation between the errors of neighbouring rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.covariance.fixed_levels import level_codes
from linreg.data.rows import Rows
from linreg.data.time_order import is_ambiguous, sorted_by, time_order
from linreg.design.large_factors import MOST_ORDINARY_LEVELS
from linreg.diagnostics.auxiliary import RowBlock, add_columns, untestable
from linreg.errors import ModelError, OptionError, check_count, counted
from linreg.inference.result import HypothesisTest
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State, weighted_residuals

_MOST_LAGS_TESTED = 1000
_MOST_REPEATED = 10_000_000
# A chi-squared with 1 df and this noncentrality rejects 5.6% of the time at the 5% level.
_MOST_NONCENTRALITY = 0.05


def sequence_of(rows: Rows, order: Any = None) -> Integers:
    """The row of each observation in turn: by ``order`` if that is given, else by time."""
    turn = time_order(rows).rows if order is None else sorted_by(rows, order)
    return repeated(rows, np.arange(rows.length) if turn is None else turn)


def repeated(rows: Rows, sequence: Integers) -> Integers:
    """The positions in ``sequence``, each as often as its row's frequency."""
    if rows.frequency is None:
        return sequence
    if rows.observations > max(_MOST_REPEATED, rows.length):
        raise ModelError(
            f"This needs the observations one by one, and the frequencies add up to "
            f"{rows.observations:,}, over the limit of {_MOST_REPEATED:,}. If they are not counts "
            "of consecutive rows, they belong in weights=."
        )
    return sequence.repeat(rows.frequency[sequence].astype(np.intp))


def series(state: State, sequence: Integers | slice) -> Floats:
    """The weighted residuals in turn, over the root of the residual sum of squares."""
    return weighted_residuals(state)[sequence] / state.residual_length


def durbin_watson_statistic(state: State, sequence: Integers | slice) -> float:
    """sum((e[t] - e[t-1])²) / sum(e²). The repeats of a row add nothing to the numerator."""
    if not state.residual_length:
        return math.nan
    return float(np.square(np.diff(series(state, sequence))).sum())


def durbin_watson_in_time(state: State) -> float:
    """The statistic for the rows in time order; NaN if that is ambiguous."""
    if is_ambiguous(state.rows):
        return math.nan
    turn = time_order(state.rows).rows
    return durbin_watson_statistic(state, slice(None) if turn is None else turn)


def first_autocorrelation(state: State, sequence: Integers) -> float:
    """sum(e[t] e[t-1]) / sum(e²)."""
    errors = series(state, sequence)
    return float(errors[1:] @ errors[:-1])


def acf(state: State, lags: int | None = None, order: Any = None) -> pd.Series:
    """sum(e[t] e[t-lag]) / sum(e²), about zero, which is the errors' mean under the model."""
    n = state.observations
    if lags is None:
        lags = min(int(10 * math.log10(n)), n - 1)
    lags = check_count("lags", lags, 0, n - 1)
    sequence = sequence_of(state.rows, order)
    values = np.full(lags + 1, np.nan)
    if not why_no_inference(state):
        size = 1 << (n + lags).bit_length()  # padded, so that the series does not wrap round
        power = np.square(np.abs(np.fft.rfft(series(state, sequence), size)))
        sums = np.fft.irfft(power, size)
        values = sums[: lags + 1] / sums[0]
    return pd.Series(values, pd.RangeIndex(lags + 1, name="lag"), name="acf")


def breusch_godfrey(state: State, lags: int = 1, order: Any = None) -> HypothesisTest:
    """n R² of the residuals on the design and their own lags (Breusch, 1978; Godfrey, 1978).

    Residuals before the first count as zero. With a factor of many levels, n is the residual df.
    """
    n = state.observations
    state = state.solved
    lags = check_count("lags", lags, 1, min(max(n - 1, 1), _MOST_LAGS_TESTED))
    if state.estimator.has_innovations:
        return _of_innovations(state, lags, order)
    name, null = "Breusch-Godfrey test", f"the errors are uncorrelated up to lag {lags}"
    sequence = sequence_of(state.rows, order)
    if reason := why_no_inference(state):
        return untestable(name, null, "chi-squared", reason)
    levels, sizes = level_codes(state)
    if _noncentrality(levels, sequence, lags) > _MOST_NONCENTRALITY:
        raise ModelError(
            f"The {name} does not take these fixed effects. What they absorb makes a unit's "
            "residuals correlate even if its errors do not. Use wooldridge() or durbin_watson()."
        )
    padded = np.concatenate([np.zeros(lags), series(state, sequence) * math.sqrt(n)])
    earlier = np.lib.stride_tricks.sliding_window_view(padded, n)[:-1]

    def lagged(block: RowBlock) -> Floats:
        return earlier[:, block.places] / block.roots  # they carry their own rows' weights

    # Many levels take a share of the lags' variance that does not vanish as n grows.
    size = state.df_resid if max(sizes, default=0) > MOST_ORDINARY_LEVELS else n
    test = add_columns(state, lagged, sequence).checked(name).score_test(name, null, size)
    return replace(test, estimate=first_autocorrelation(state, sequence))


def _of_innovations(state: State, lags: int, order: Any) -> HypothesisTest:
    """The test's likelihood-ratio form, which allows for the lags that the fit has already."""
    if order is not None:
        raise OptionError("Innovations have the order of the fit's times. Leave out order=.")
    name = "Breusch-Godfrey test, as a likelihood ratio"
    null = f"{counted(lags, 'more lag')} of the errors would not predict the innovations"
    statistic = state.estimator.further_lags(state, lags)
    p_value = float(special.chdtrc(lags, statistic))
    return HypothesisTest(name, null, "chi-squared", statistic, p_value, lags)


def _noncentrality(levels: list[Integers], sequence: Integers, lags: int) -> float:
    """The noncentrality that fixed effects give n R² under the null hypothesis.

    Two residuals of a level of T rows correlate by about -1 / T, whatever their errors.
    """
    shifts = np.zeros(lags)
    for codes in levels:
        codes = codes[sequence]
        shares = 1 / np.bincount(codes)[codes]
        shifts += [shares[lag:] @ (codes[lag:] == codes[:-lag]) for lag in range(1, lags + 1)]
    return float(shifts @ shifts / len(sequence))

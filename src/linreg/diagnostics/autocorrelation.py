"""Correlation between the errors of neighbouring rows."""

import math

import numpy as np

from linreg.state import State, weighted_residuals


def durbin_watson_statistic(state: State) -> float:
    """sum((e[t] - e[t-1])²) / sum(e²). The repeats of a row add nothing to the numerator."""
    if not state.residual_length:
        return math.nan
    return float(np.square(np.diff(weighted_residuals(state)) / state.residual_length).sum())

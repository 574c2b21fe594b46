"""The mean and standard deviation, in which a row counts as often as its frequency."""

import math

import numpy as np

from linreg.arrays import Floats


def mean_of(values: Floats, frequency: Floats | None) -> float:
    """The mean over observations. The second term recovers what a large offset rounds away."""
    rough = np.average(values, weights=frequency)
    return float(rough + np.average(values - rough, weights=frequency))


def mean_and_sd(values: Floats, frequency: Floats | None) -> tuple[float, float]:
    """The mean and the standard deviation (divisor n - 1) of (n,) values, without overflow."""
    mean = mean_of(values, frequency)
    count = len(values) if frequency is None else float(frequency.sum())
    deviations = values - mean
    largest = float(np.abs(deviations).max()) or 1.0
    square = np.average(np.square(deviations / largest), weights=frequency)
    return mean, largest * math.sqrt(square * count / (count - 1)) if count > 1 else math.nan

"""Measures of prediction error. Each takes ``(y_true, y_pred)`` and returns a float.

Two pandas objects are matched by label. A pair with a missing value is dropped, with a warning.

Examples
--------
>>> from linreg import metrics
>>> metrics.mae([1, 2, 4], [1, 3, 2])
1.0
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.gathering import gather
from linreg.data.numbers import read_numbers
from linreg.data.tables import Table
from linreg.data.variables import plain_requests
from linreg.data.vectors import as_vector, named_vector
from linreg.errors import DataError, DataWarning, checks_arguments, counted, warn

__all__ = ["mae", "mape", "mse", "r2", "rmse", "smape"]

# Above this, the squares that underflow are too small to matter to a mean.
_LEAST_SAFE_SQUARE = 1e-280


@checks_arguments
def mae(y_true: Any, y_pred: Any) -> float:
    """The mean absolute error: the mean of abs(y - ŷ).

    Examples
    --------
    >>> from linreg import metrics
    >>> metrics.mae([1, 2, 4], [1, 3, 2])
    1.0
    """
    return float(_absolute_errors(*_pair(y_true, y_pred)).mean())


@checks_arguments
def mse(y_true: Any, y_pred: Any) -> float:
    """The mean squared error: the sum of (y - ŷ)² divided by n.

    Examples
    --------
    >>> from linreg import metrics
    >>> round(metrics.mse([1, 2, 4], [1, 3, 2]), 3)
    1.667
    """
    return _mse(*_pair(y_true, y_pred))


@checks_arguments
def rmse(y_true: Any, y_pred: Any) -> float:
    """The root of the mean squared error.

    Examples
    --------
    >>> from linreg import metrics
    >>> round(metrics.rmse([1, 2, 4], [1, 3, 2]), 3)
    1.291
    """
    return _rmse(*_pair(y_true, y_pred))


@checks_arguments
def mape(y_true: Any, y_pred: Any) -> float:
    """The mean of abs(y - ŷ) / abs(y), as a fraction. It is not finite if some y is 0.

    Examples
    --------
    >>> from linreg import metrics
    >>> round(metrics.mape([100, 200], [110, 180]), 3)
    0.1
    """
    return _mape(*_pair(y_true, y_pred))


@checks_arguments
def smape(y_true: Any, y_pred: Any) -> float:
    """The mean of 2 abs(y - ŷ) / (abs(y) + abs(ŷ)), between 0 and 2, with 0/0 as 0.

    Examples
    --------
    >>> from linreg import metrics
    >>> metrics.smape([0, 100], [0, 300])
    0.5
    """
    return float(_symmetric_errors(*_pair(y_true, y_pred)).mean())


@checks_arguments
def r2(y_true: Any, y_pred: Any) -> float:
    """1 - MSE / variance of y. It is negative if the mean of y would predict better.

    Examples
    --------
    >>> from linreg import metrics
    >>> round(metrics.r2([1, 2, 3], [1, 2, 4]), 3), round(metrics.r2([1, 2, 3], [3, 2, 1]), 3)
    (0.5, -3.0)
    """
    return _r2(*_pair(y_true, y_pred))


Losses = Callable[[Floats, Floats], dict[str, Floats]]
"""From y and its predictions, any further errors of each row by name, whose means are measures."""


def all_metrics(y: Floats, predicted: Floats, counts: Floats | None, losses: Losses) -> pd.Series:
    """Every measure of finite arrays (n,), in which a row stands for ``counts`` observations."""
    values = [
        np.average(_absolute_errors(y, predicted), weights=counts),
        *(measure(y, predicted, counts) for measure in (_mse, _rmse, _mape)),
        np.average(_symmetric_errors(y, predicted), weights=counts),
        _r2(y, predicted, counts),
    ]
    own = losses(y, predicted)
    values += [np.average(each, weights=counts) for each in own.values()]
    names = ["mae", "mse", "rmse", "mape", "smape", "r2", *own]
    return pd.Series(np.array(values), names, copy=False)


def metrics_by(
    groups: Integers, y: Floats, predicted: Floats, counts: Floats | None, losses: Losses
) -> pd.DataFrame:
    """A row of the count and every measure for each group, with no warning if not finite."""
    found, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    sizes = np.bincount(codes, counts)

    def means(values: Floats) -> Floats:
        return np.bincount(codes, values if counts is None else values * counts) / sizes

    deviations = y - y[first][codes]
    with np.errstate(all="ignore"):
        variance = means(np.square(deviations - means(deviations)[codes]))
        squared = means(np.square(y - predicted))
        columns = {
            "nobs": sizes.astype(np.int64),
            "mae": means(_absolute_errors(y, predicted)),
            "mse": squared,
            "rmse": np.sqrt(squared),
            "mape": means(_relative_errors(y, predicted)),
            "smape": means(_symmetric_errors(y, predicted)),
            "r2": np.where(variance > 0, 1 - squared / variance, np.nan),
            **{name: means(each) for name, each in losses(y, predicted).items()},
        }
    return pd.DataFrame(columns, found)


def _pair(y_true: Any, y_pred: Any) -> tuple[Floats, Floats]:
    y_true = named_vector(y_true, "y_true")[1]  # a stream can be read only once
    table = Table({}, [], len(as_vector(y_true, "y_true")), None)
    pair = {
        name: read_numbers(name, table.conform(values, name))
        for name, values in (("y_true", y_true), ("y_pred", y_pred))
    }
    y, predicted = pair.values()
    if not (np.isfinite(y).all() and np.isfinite(predicted).all()):  # else no copy is needed
        for name, values in pair.items():
            table.add(name, values, name)
        y, predicted = gather(table, plain_requests(tuple(pair))).values
    if not len(y):
        raise DataError("There is no complete pair of y_true and y_pred to score.")
    return y, predicted


def _mean_square(values: Floats, counts: Floats | None) -> float:
    if counts is None:
        return float(np.einsum("i,i", values, values)) / len(values)
    return float(np.einsum("i,i,i", values, values, counts / counts.sum()))


def _root_mean_square(values: Floats, counts: Floats | None) -> float:
    if _LEAST_SAFE_SQUARE < (square := _mean_square(values, counts)) < math.inf:
        return math.sqrt(square)
    largest = float(np.abs(values).max()) or 1.0  # so that squares stay in range
    return largest * math.sqrt(_mean_square(values / largest, counts))


def _absolute_errors(y: Floats, predicted: Floats) -> Floats:
    errors = y - predicted
    return np.abs(errors, out=errors)  # in place: a fresh array costs more than the arithmetic


def _mse(y: Floats, predicted: Floats, counts: Floats | None = None) -> float:
    with np.errstate(over="ignore"):
        return _mean_square(y - predicted, counts)


def _rmse(y: Floats, predicted: Floats, counts: Floats | None = None) -> float:
    return _root_mean_square(y - predicted, counts)


def _mape(y: Floats, predicted: Floats, counts: Floats | None = None) -> float:
    if zeros := int(np.count_nonzero(y == 0)):
        warn(
            f"MAPE is not finite, because y is 0 in {counted(zeros, 'row')}. Use MAE or sMAPE.",
            DataWarning,
        )
    with np.errstate(all="ignore"):
        return float(np.average(_relative_errors(y, predicted), weights=counts))


def _relative_errors(y: Floats, predicted: Floats) -> Floats:
    errors = y - predicted
    errors /= y
    return np.abs(errors, out=errors)


def _symmetric_errors(y: Floats, predicted: Floats) -> Floats:
    size, errors = np.abs(y), _absolute_errors(y, predicted)
    size += np.abs(predicted)
    size[size == 0] = 1.0
    errors /= size
    errors *= 2
    return errors


def _r2(y: Floats, predicted: Floats, counts: Floats | None = None) -> float:
    deviations = y - y[0]  # exact zeros for a constant y, and no offset to round
    deviations -= np.average(deviations, weights=counts)
    spread = _root_mean_square(deviations, counts)
    if not spread:
        warn("R² is NaN, because y does not vary.", DataWarning)
        return math.nan
    ratio = _rmse(y, predicted, counts) / spread
    return 1 - ratio * ratio

"""The variance that a prediction has beyond its coefficients', as near an estimated jump."""

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.model.goodness import sigma
from linreg.model.state import State


def has_extra_variance(state: State) -> bool:
    """Whether the fit's estimator adds variance to predictions, beyond the coefficients'."""
    return state.estimator.uncertain_along(state) is not None


def uncertain_x(state: State, rows: Rows) -> Floats:
    """Each row's value of the expression on which the extra variance depends, shape (n,)."""
    along = state.estimator.uncertain_along(state)
    assert along is not None
    return state.design.frame(rows).column(along)


def with_extra_variance(
    state: State, se: Floats, x: Floats, weights: Floats | float = 1.0, *, of_slopes: bool = False
) -> Floats:
    """Standard errors, shape (m,), widened by `Estimator.extra_variance`."""
    variance = state.estimator.extra_variance(state, x, weights, of_slopes=of_slopes)
    return np.hypot(se, sigma(state) * np.sqrt(variance))

"""The differences of many means from their covariance: var(a - b) = Vaa + Vbb - 2 Vab."""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.inference.combinations import leans, rounding_in
from linreg.linalg.solver import row_lengths
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.prediction.reference_grid import Averages, estimates_of

_MOST_CANCELLED = 1000


def differences(
    state: State, means: Averages, first: Integers, second: Integers
) -> tuple[Floats, Floats, Mask]:
    """The value and error of each ``first`` less its ``second``, and which of them are in doubt.

    Those lost digits by cancelling, or involve a mean that is not estimable. They must be worked
    out one by one, which costs the square of the design's columns each.
    """
    # What all the means share goes first, and exactly, by measuring them from the best known.
    lengths = np.nan_to_num(row_lengths(estimates_of(state, means).whitened), nan=np.inf)
    origin = means.take(np.array([lengths.argmin()]))
    values, whitened, broken = estimates_of(state, means.minus(origin))
    unit = row_lengths(whitened[~broken]).max() or 1.0  # so that squares stay in range
    whitened = whitened / unit

    def variances_from(covariance: Floats) -> tuple[Floats, Mask]:
        own = covariance.diagonal()[first], covariance.diagonal()[second]
        variances = own[0] + own[1] - 2 * covariance[first, second]
        return variances, _MOST_CANCELLED * variances < np.abs(own[0]) + np.abs(own[1])

    classical, in_doubt = variances_from(whitened @ whitened.T)
    variances = classical
    if (meat := state.covariance.meat) is not None:
        variances, is_lost = variances_from(whitened @ meat @ whitened.T)
        is_lost |= variances < _MOST_CANCELLED * rounding_in(meat) * classical
        if (nested := state.covariance.nested) is not None:
            products = nested @ whitened.T
            has_none = leans(products[:, first] - products[:, second], np.sqrt(np.abs(classical)))
            variances[has_none], is_lost[has_none] = np.nan, False
        in_doubt |= is_lost
    estimates = values[first] - values[second]
    errors = unit * sigma(state) * np.sqrt(np.abs(variances))  # a negative one is in doubt
    in_doubt |= _MOST_CANCELLED * np.fmax(np.abs(estimates), errors) < np.abs(values[first])
    return estimates, errors, in_doubt | broken[first] | broken[second]

"""The fitted response as a function of one predictor, with the others held fixed."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Rows, Weighting
from linreg.design.points import rows_at
from linreg.errors import DataError, FormulaError
from linreg.inference.combinations import df_of, errors_of
from linreg.model.goodness import sigma
from linreg.model.row_facts import ranges
from linreg.model.state import State
from linreg.prediction.extra_variance import has_extra_variance, uncertain_x, with_extra_variance
from linreg.prediction.new_weights import weights_at
from linreg.stats.student import critical_t

_POINTS_IN_RANGE = 1025
_MOST_TURNS = 100
_MOST_HALVINGS = 120
# Distances from an end of the fitted range, in its widths: close together at first, then sparse.
_LADDER = 2.0 ** np.concatenate([np.arange(-10, 10, 0.125), np.arange(10, 200.0)])


class Curve(NamedTuple):
    """Heights are counted from the basis's origin of the response, where they keep their digits."""

    state: State
    position: int
    """The stored row of the predictor that varies."""
    fixed: Floats
    """The stored values of all predictors, with any value at ``position``."""
    weighting: Weighting | None = None
    """If given, the band is that of a new response with these weights."""

    @property
    def limits(self) -> tuple[float, float]:
        """The predictor's fitted range, widened if it is a single value."""
        lowest, highest = (float(each[self.position]) for each in self.state.remember(ranges))
        return lowest, highest if highest > lowest else lowest + (abs(lowest) or 1.0)

    def rows(self, x: Floats) -> Rows:
        """The rows of predictors at each x."""
        values = np.repeat(self.fixed[:, None], len(x), axis=1)
        values[self.position] = x
        return rows_at(self.state.design, values)

    def whitened(self, x: Floats) -> tuple[Floats, Floats]:
        """The height and the whitened row at each x."""
        state, rows = self.state, self.rows(x)
        values = state.all_rows(state.whitened_and_residual, rows)
        return state.design.offset(rows) - values[-1], values[:-1].T

    def band(self, x: Floats, level: float) -> tuple[Floats, Floats, Any]:
        """The height, its standard error and the critical t at each x."""
        heights, whitened = self.whitened(x)
        se = errors_of(self.state, whitened)
        if has_extra_variance(self.state):
            se = with_extra_variance(self.state, se, uncertain_x(self.state, self.rows(x))[None])
        if self.weighting:
            mean = heights + self.state.basis.response_origin
            weights = weights_at(self.state, self.weighting, self.rows(x), mean)
            # No response can come from an x without a weight, so the band is closed there.
            se = np.where(np.isnan(weights), 0, np.hypot(se, sigma(self.state) / np.sqrt(weights)))
        return heights, se, critical_t(df_of(self.state, whitened), level)

    def is_defined(self, x: Floats) -> bool:
        """Whether the model has a finite value at every x."""
        try:
            return all(np.isfinite(part).all() for part in self.whitened(x))
        except (DataError, FormulaError):  # such as log(x) at 0, or the caller's own function
            return False

    def scan(self) -> Floats:
        """Sorted points over the curve's domain, between which it is taken to be monotone."""
        lowest, highest = self.limits
        spaced = np.geomspace if 0 < 100 * lowest < highest else np.linspace
        inside = spaced(lowest, highest, _POINTS_IN_RANGE)
        width = highest - lowest
        x = np.unique([*inside, *self._beyond(lowest, -width), *self._beyond(highest, width)])
        return np.union1d(x, self._turns(x))

    def _beyond(self, end: float, width: float) -> Floats:
        """Points outward from an end of the range, as far as the curve is defined."""
        x = end + width * _LADDER
        if end * width < 0:  # zero is where 1/x has its pole, which steps would pass unawares
            x = np.insert(x, np.count_nonzero(x * end > 0), 0.0)
        if self.is_defined(x):
            return x
        good = bisect_left(range(1, len(x)), True, key=lambda count: not self.is_defined(x[:count]))
        last = x[good - 1] if good else end
        edge, _ = bisect(lambda at: np.array([self.is_defined(at)]), np.array([last]), x[[good]])
        return np.concatenate([x[:good], edge + (last - edge) * _LADDER[0] / _LADDER[1:], edge])

    def _turns(self, x: Floats) -> Floats:
        """The peaks and troughs, so that two solutions close to one are not stepped over."""
        slopes = np.sign(np.diff(self.whitened(x)[0]))
        moving = np.flatnonzero(slopes)
        turning = np.flatnonzero(np.diff(slopes[moving]))
        before, after = moving[turning], moving[turning + 1] + 1
        nearest = np.argsort(np.abs(x[before] - np.mean(self.limits)))[:_MOST_TURNS]
        left, right, signs = x[before[nearest]], x[after[nearest]], slopes[before[nearest]]
        for _ in range(6 if len(left) else 0):
            trials = np.linspace(left, right, 33)
            heights = self.whitened(trials.ravel())[0].reshape(trials.shape) * signs
            best, each = heights.argmax(axis=0).clip(1, 31), np.arange(len(left))
            left, right = trials[best - 1, each], trials[best + 1, each]
        return (left + right) / 2


def bisect(holds: Callable[[Floats], Mask], yes: Floats, no: Floats) -> tuple[Floats, Floats]:
    """The neighbouring floats, between ``yes`` and ``no``, at which a condition stops holding."""
    for _ in range(_MOST_HALVINGS):
        middle = yes + (no - yes) / 2
        if ((middle == yes) | (middle == no)).all():
            break
        held = holds(middle)
        yes, no = np.where(held, middle, yes), np.where(held, no, middle)
    return yes, no

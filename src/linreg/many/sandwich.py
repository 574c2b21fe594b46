"""HC0 to HC3 for a batch of fits, in whitened coordinates as `covariance.choice` has them."""

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import cross
from linreg.linalg.solver import PROMISE
from linreg.many.elimination import eliminate, row_squares, times
from linreg.many.reading import Reading
from linreg.many.recipe import combined
from linreg.model.leverage import ORDINARY_LEVERAGE

# A meat nearer to singular than this is left to the ordinary solver, which may call it so.
_MOST_SPREAD = 1e8


def make_robust(reading: Reading, block: Floats, rows: Integers) -> None:
    """Replace the classical errors, given the weighted block that the reading was summed from."""
    recipe, factor, name = reading.recipe, reading.factor, reading.recipe.source.cov
    size = recipe.width - 1
    roots = np.sqrt(reading.weights)
    values = combined(factor.inverse * np.vstack([roots, 1 / reading.sigma]), block)
    whitened, factors = values[:-1], values[-1]
    # The block's weights count each repeat of a row, and a score is that of one repeat.
    frequency = recipe.source.rows.frequency
    counts = 1.0 if frequency is None else frequency[rows]
    factors /= np.sqrt(counts)
    leverage = np.einsum("jfi,jfi->fi", whitened, whitened) / counts
    least_remainder = np.ones(len(reading.count))
    if power := {"HC2": 0.5, "HC3": 1.0}.get(name):
        factors /= (1 - leverage) ** power
        least_remainder = 1 - leverage.max(axis=1)
    scores = (whitened * factors).swapaxes(0, 1)
    meat = np.ascontiguousarray(cross(scores, scores).transpose(1, 2, 0))
    if name == "HC1":
        meat *= reading.count / reading.df

    directions = reading.mapped[:, :-1] * roots / reading.unit_errors[:, None]
    variances = np.einsum("ijf,ijf->if", times(directions, meat), directions)
    variances[reading.is_absent] = 1.0
    largest = np.maximum(meat.max(axis=(0, 1)), 1.0)
    least = variances.min(axis=0)
    # A residual's error is at most that of the fitted values times the root of its leverage.
    in_residuals = reading.fitted_error / reading.sigma * leverage.max(axis=1)
    error = reading.error * np.sqrt(largest / least) + in_residuals / np.sqrt(least)
    error = error / least_remainder + 1e-15 * size * largest / least

    first = int(recipe.layout.has_ones)
    slopes = meat[first:, first:][np.triu_indices(size - first)]
    wald = eliminate(slopes, size - first, reading.is_absent[first:])
    effects = (reading.effects * np.sqrt(np.abs(factor.pivots[:-1])) * (roots > 0))[None, first:]
    statistic = row_squares(times(effects, wald.inverse), wald.reciprocals)[0]
    spread = row_squares(wald.inverse, wald.reciprocals).sum(axis=0) * largest
    is_regular = ((wald.reciprocals > 0) | reading.is_absent[first:]).all(axis=0)
    is_regular &= (spread < _MOST_SPREAD) & (least_remainder >= 1 - ORDINARY_LEVERAGE)

    is_exact = reading.is_exact
    reading.is_good &= is_exact | (is_regular & (error <= PROMISE))
    reading.errors = np.where(is_exact, reading.errors, reading.errors * np.sqrt(variances))
    reading.robust_f = statistic / reading.sigma**2 / (reading.rank - first)

"""Whether rows with outlying predictors have drawn an M-estimate to themselves."""

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.linalg.blocks import combine
from linreg.linalg.high_breakdown import LEAST_SUPPORT, MM_TUNING, bisquare_root, mm_estimate
from linreg.linalg.points import Points
from linreg.model.level_coordinates import weighted_points
from linreg.model.leverage import squared_lengths
from linreg.model.outlying import predictor_distances, remote_rows
from linreg.model.state import State, weighted_residuals

_NONE = np.empty(0, np.intp)
# With fewer rows for each coefficient, half of them often lie close to some plane by chance.
_FEWEST_ROWS_EACH = 3
_LEVEL = 0.001


def capturing_rows(state: State) -> Integers:
    """The leverage points that an MM-estimate rejects, and that this fit goes far to meet.

    Heavy tails alone do not give such rows, since an M-estimate hardly moves for an outlier without
    leverage. For `State.remember`.
    """
    rows, n = state.rows, state.observations
    if not state.scale > 0 or n < _FEWEST_ROWS_EACH * state.rank:
        return _NONE
    if len(remote := remote_rows(state.design, rows)):
        return remote
    columns, own = _columns(state), weighted_residuals(state)
    found = mm_estimate(columns, own, rows.frequency, rough=True)
    sizes = np.abs(found.residuals)
    pulls, reach = sizes - np.abs(own), MM_TUNING * found.scale
    drawn = np.flatnonzero((sizes > reach) & (pulls > np.minimum(sizes / 2, reach)))
    if not len(drawn):
        return _NONE
    # The MM-estimate is itself uncertain out there, and so is its scale.
    weights = bisquare_root(found.residuals, reach) ** 2 * rows.frequency_or_ones
    supports, axes = np.linalg.eigh(Points(columns).gram(weights))
    whitening = (axes / np.sqrt(np.maximum(supports, LEAST_SUPPORT))).T
    variances = squared_lengths(combine(whitening, columns[:, drawn]))
    limit = -special.stdtrit(max(weights.sum() - state.rank, 1), _LEVEL)
    sizes, pulls = sizes[drawn] / found.scale, pulls[drawn] / found.scale
    is_outlier = sizes > limit * np.sqrt(1 + variances)
    is_felt = (pulls > sizes / 2) | (pulls > limit * np.sqrt(variances))
    if not (is_sure := is_outlier & is_felt).any():
        return _NONE
    # The two fits may also differ over a bend or a jump that the model lacks.
    distances, bulk = state.remember(predictor_distances)
    is_outlying = distances[drawn] > bulk
    return drawn[is_outlying] if (is_sure & is_outlying).any() else _NONE


def _columns(state: State) -> Floats:
    """The whitened columns (k, n). The levels of a large factor have one, and so move together."""
    points, rows = weighted_points(state), state.rows
    if not points.levels:
        return points.rest
    shares = points.total(rows.root_precision * rows.frequency_or_ones)[: points.levels]
    together = points.own * shares[points.codes] / (np.linalg.norm(shares) or 1.0)
    return np.vstack([together, points.rest])

"""Whether one model lies within another, judged on what their columns span."""

import numpy as np

from linreg.arrays import Floats
from linreg.inference.subspaces import Subspace
from linreg.model.state import State, residuals

# A direction of length 1 lies in a span if no more than this is left outside it. That leaves room
# for the rounding in a column that was computed from others.
_OUTSIDE_BELOW = 1e-7


def restriction(small: State, large: State) -> Subspace | None:
    """The hypothesis that makes the large model the small one; None if there is none.

    The two have the same rows, weights and response.
    """
    rows = large.rows
    roots = 1.0 if rows.weights is None else np.sqrt(rows.weights)
    q = _orthonormal(large, roots)
    within = _coordinates(_orthonormal(small, roots), q)
    if within is None:
        return None
    # An offset is a column with a fixed coefficient, which the large model must be free to match.
    offsets = small.design.offset(small.rows), large.design.offset(rows)
    gap = np.atleast_2d((offsets[0] - offsets[1]) * roots)
    is_rounding = np.allclose(*offsets, rtol=1e-13, atol=0)
    if not is_rounding and _coordinates(gap / np.linalg.norm(gap), q) is None:
        return None
    directions = np.linalg.qr(within.T, "complete")[0][:, small.rank :].T
    # From the residuals, since a difference of the two sums of squares would cancel.
    return Subspace(directions, directions @ (q @ (small.remember(residuals) * roots)))


def _orthonormal(state: State, roots: Floats | float) -> Floats:
    """The transposed Q of the weighted design, (r, n)."""
    q = state.all_rows(state.is_kept)
    q *= roots
    return q


def _coordinates(vectors: Floats, q: Floats) -> Floats | None:
    """The (k, r) coordinates of (k, n) unit vectors in the rows of q, if those span them."""
    coordinates = vectors @ q.T
    vectors -= coordinates @ q
    outside = np.einsum("ij,ij->i", vectors, vectors).max(initial=0)
    return coordinates if outside <= _OUTSIDE_BELOW**2 else None

"""Conjugate gradients on a singular system, for several right sides at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats

Operator = Callable[[Floats], Floats]


def conjugate_gradients(
    times: Operator,
    diagonal: Floats,
    enough: Floats,
    right: Floats,
    precondition: Operator | None,
    most_steps: int,
) -> tuple[Floats, int, float]:
    """The best x (R, w) found for ``times(x) = right``, the steps taken, and the inflation.

    A column is done when its residual, scaled by the root of the matrix's ``diagonal`` (R,), has
    the length ``enough`` (w,). That diagonal is the preconditioner if there is no other.
    The inflation is the most squared error that a unit of squared residual was seen to stand for.
    """
    scales = (1 / np.where(diagonal > 0, diagonal, np.inf))[:, None]
    x, best, direction = np.zeros((3, *right.shape))
    residual, is_open = np.array(right, order="C"), np.ones(len(enough), dtype=bool)
    least = previous = np.full(len(enough), np.inf)
    inflation = 1.0
    for steps in range(most_steps + 1):
        scaled = residual * scales
        size = product = dots(residual, scaled)
        np.copyto(best, x, where=size < least)
        least = np.minimum(size, least)
        # Rounding puts a little of the right side outside the matrix's span. Once the residual is
        # down to that, it grows again.
        is_lost = (least < 1e8 * enough**2) & (size > 1e4 * least)
        is_open &= (size > enough**2) & ~is_lost
        if steps == most_steps or not is_open.any():
            break
        if precondition is not None:
            scaled = precondition(residual)
            product = dots(residual, scaled)
        direction *= product / np.where(is_open, previous, np.inf)
        direction += scaled
        image = times(direction)
        curvature = dots(direction, image)
        is_open &= curvature > 0
        length, previous = product / np.where(is_open, curvature, np.inf), product
        removed = length * product  # of the squared error
        inflation = max(inflation, (removed / np.where(is_open, size, np.inf)).max())
        x += length * direction
        residual -= length * image
    return best, steps, inflation


def forest_preconditioner(laplacian: Any, diagonal: Floats) -> Operator:
    """A solver for the ``diagonal`` (R,) plus the strongest links that close no loop.

    Its factor has no fill, and it deals at once with the thin branches of a graph.
    """
    links = scipy.sparse.triu(laplacian, 1, "csr")  # negative, so the least are the strongest
    forest = scipy.sparse.csgraph.minimum_spanning_tree(links)
    regular = np.where(diagonal > 0, diagonal * (1 + 1e-8), 1)
    matrix = scipy.sparse.csc_array(forest + forest.T + scipy.sparse.diags_array(regular))
    options = {"SymmetricMode": True}
    lu = scipy.sparse.linalg.splu(
        matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options=options
    )
    return lambda residual: np.multiply(lu.solve(residual), diagonal[:, None] > 0, order="C")


def dots(a: Floats, b: Floats) -> Floats:
    """The product of each column of ``a`` with the same column of ``b``."""
    return np.einsum("ij,ij->j", a, b)  # type: ignore[no-any-return]

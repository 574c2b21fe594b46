"""A second view of a fit whose x has values very far from the rest.

Every hinge that reaches such a row is almost nothing but that row, so running sums, which square
the columns, cannot tell one hinge from another. But the row only fixes the slope of its end of the
line. It still does with a far smaller weight, at which the sums keep their digits.
"""

import math

import numpy as np

from linreg.estimators.segmented.direct import extend
from linreg.estimators.segmented.sample import SortedFit

# A far row keeps the pull of one this many times the length of the near rows' x away.
_REACH = 300


def views_of(fit: SortedFit) -> list[SortedFit]:
    """The fit, followed by a copy with its far rows weighted down if it has any.

    The second is only a guide: the breaks that it suggests are to be judged on the first.
    """
    values = fit.axis.values
    middle = len(values) // 2
    # The half-width of the nearer of the two quarters beside the middle value.
    quarter = max(len(values) // 4, 1)
    quartiles = values.take([middle - quarter, middle + quarter], mode="clip")
    spread = np.abs(quartiles - values[middle]).min()
    reach = _REACH * math.sqrt(len(fit.x)) * spread
    if fit.kind == "jump" or not 0 < reach < np.abs(values[[0, -1]] - values[middle]).max():
        return [fit]
    shares = reach / np.maximum(np.abs(fit.x - values[middle]), reach)
    unfitted = fit._replace(
        roots=fit.roots * shares,
        residuals=fit.residuals * shares,
        basis=fit.basis[:0],
        mirrored=fit.mirrored and middle,
    )
    view = extend(unfitted, list(fit.basis * shares))[0]
    return [fit, view._replace(residuals=view.residuals / (math.sqrt(view.rss) or 1))]

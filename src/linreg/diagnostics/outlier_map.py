"""The outlier map of Rousseeuw and Van Zomeren (1990): robust residuals against distances."""

import numpy as np
import pandas as pd

from linreg.diagnostics.scaled import standardized_residuals
from linreg.errors import ModelError
from linreg.model.outlying import predictor_distances
from linreg.model.state import State, weighted_residuals

RESIDUAL_LIMIT = 2.5
KINDS = ("regular", "vertical outlier", "good leverage", "bad leverage")


def outlier_map(state: State, what: str) -> pd.DataFrame:
    """Each row's residual in sigmas, its robust distance, and which of the `KINDS` it is."""
    if (weights := state.estimator.row_weights(state)) is None:
        raise ModelError(
            f"A fit from {state.estimator.name} has no robust weights, and {what} needs residuals "
            "that outliers have not moved. Use rlm(fit, method='mm')."
        )
    labels = state.rows.labels()
    residuals = standardized_residuals(state)
    if state.scale == 0:  # any row off an exact fit is infinitely far from it
        residuals = np.where(weights, 0.0, np.copysign(np.inf, weighted_residuals(state)))
    distances, limit = state.remember(predictor_distances)
    codes = (np.abs(residuals) > RESIDUAL_LIMIT) + 2 * (distances > limit)
    kinds = pd.Categorical.from_codes(codes, pd.Index(KINDS))
    return pd.DataFrame({"std_residual": residuals, "distance": distances, "kind": kinds}, labels)

"""A response beside its predictions, on the model's scale or in the column's own units."""

import functools

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.errors import ModelError
from linreg.metrics import Losses
from linreg.model.state import State
from linreg.prediction.back_transform import on_scale, response_on, undone


def observed_on(state: State, rows: Rows, scale: str) -> Floats:
    """The response, (n,): as the model has it, or the column that it is made from."""
    return state.design.frame(rows).column(response_on(state, scale))


def to_score(state: State, rows: Rows, predicted: Floats, scale: str) -> tuple[Floats, Floats]:
    """The response and the model's predictions of it, (n,) each, both on the scale."""
    observed = observed_on(state, rows, scale)
    if scale == "original":
        predicted = on_scale(state, scale, pd.Series(predicted, rows.labels())).to_numpy()
        if (is_infinite := np.isinf(predicted)).any():
            raise ModelError(
                f"On the original scale the prediction at {rows.first_label(is_infinite)} "
                f"is infinite, and so is its error. Score {state.design.response.name} with "
                "scale='model', or transform the response in another way."
            )
    return observed, predicted


def losses_on(state: State, rows: Rows, scale: str) -> Losses:
    """The estimator's own losses. A falling response, as 1 / y, turns quantile q into 1 - q."""
    if scale == "original":
        at = state.design.observed(rows)[0]
        below, above = undone(state, at + 1e-6 * (abs(at) or 1) * np.array([-1, 1]))[0]
        if above < below:
            return functools.partial(_mirrored, state.estimator.losses)
    return state.estimator.losses


def _mirrored(losses: Losses, y: Floats, predicted: Floats) -> dict[str, Floats]:
    return losses(-y, -predicted)

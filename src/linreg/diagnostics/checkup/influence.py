"""Whether a few rows sway the fit."""

import numpy as np
import pandas as pd

from linreg.diagnostics import influence
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import ALPHA
from linreg.errors import counted
from linreg.model.state import State

_STANDARD_ERRORS_MOVED = 0.5


def check(state: State) -> Diagnosis:
    table = influence.outliers(state, ALPHA)
    distances = table["cooks_distance"]
    moves_far = distances * state.hat_rank > _STANDARD_ERRORS_MOVED**2
    serious = (distances > 1) | (table["outlier"] & moves_far)
    is_lone = table["leverage"] == 1
    if state.absorbed and is_lone.sum() == state.absorbed.singleton_count:
        is_lone &= False  # singletons move no slope
    minor = table["outlier"] | is_lone
    largest = pd.Series(influence.cooks(state)).max()
    evidence = (
        f"The largest Cook's distance is {largest:.2g}; the Bonferroni test finds "
        f"{counted(table['outlier'].sum(), 'outlier')}."
    )
    if is_lone.any():
        evidence += " A row of leverage 1 alone determines a coefficient."
    at_fault = serious if serious.any() else minor
    if not at_fault.any():
        return Diagnosis(FINE, evidence, size=largest)
    fault = Fault.OUTLIERS if table["outlier"][at_fault].any() else Fault.LEVERAGE
    order = np.argsort(-np.nan_to_num(influence.cooks(state), nan=np.inf), kind="stable")
    order = order[state.rows.labels()[order].isin(table.index[at_fault])]
    verdict = PROBLEM if serious.any() else SLIGHT
    return Diagnosis(verdict, evidence, fault, largest, rows=tuple(order.tolist()))

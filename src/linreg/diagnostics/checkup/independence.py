"""Whether neighbouring rows are unrelated."""

import numpy as np

from linreg.diagnostics.checkup.diagnosis import ALLOWED, FINE, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    available,
    best_of,
    p_text,
    size_of,
    strongest,
    verdict_of,
)
from linreg.diagnostics.durbin_watson import durbin_watson
from linreg.diagnostics.panel import wooldridge
from linreg.errors import ModelError
from linreg.model.state import State

_AUTOCORRELATION = 0.1
_FEWEST_UNITS = 50


def check(state: State) -> Diagnosis:
    if state.observations > state.rows.length:
        raise ModelError("Rows with frequency weights are in no order of time.")
    in_panel = available(state, wooldridge) if state.solved.absorbed else []
    if in_panel and np.max(in_panel[0].df or 0) + 1 >= _FEWEST_UNITS:
        test, p_value = strongest(in_panel)
        evidence = (
            f"Within a unit, neighbouring residuals correlate by {size_of(test):.2f} more than the "
            f"effects explain ({test.name}, {p_text(p_value)})."
        )
    else:
        test, p_value = best_of(state, durbin_watson)
        evidence = (
            f"Their residuals correlate by {size_of(test):.2f} "
            f"(Durbin-Watson {test.statistic:.2f}, {p_text(p_value)})."
        )
    verdict = verdict_of(p_value, abs(size_of(test)) >= _AUTOCORRELATION)
    if verdict != FINE and state.covariance.choice.allows_dependence:
        verdict = ALLOWED
    fault = Fault.WITHIN_UNITS if state.solved.absorbed else Fault.AUTOCORRELATION
    return Diagnosis(verdict, evidence, fault, abs(size_of(test)))

"""Whether the model has the right shape."""

from linreg.diagnostics import specification, suspects
from linreg.diagnostics.checkup.diagnosis import FINE, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    ALPHA,
    adjusted,
    available,
    culprits_of,
    size_of,
    strongest,
    verdict_of,
)
from linreg.formula.syntax import label
from linreg.model.state import State

_CURVED_SHARE = 0.01


def check(state: State) -> Diagnosis:
    by_variable = suspects.curvature_by_variable(state.solved)
    tests = [*available(state, specification.reset), *by_variable.values()]
    best, p_value = strongest(tests)
    if p_value >= ALPHA:
        return Diagnosis(FINE, f"There is no clear sign of a curve ({adjusted(best, p_value)}).")
    share, culprits = max(map(size_of, tests)), culprits_of(by_variable)
    if len(variables := state.design.degrees()) == 1 and not state.design.sources.categories:
        culprits = list(variables)  # whichever test saw the curve, nothing else can be behind it
    fault = Fault.CURVE if culprits else Fault.BENT_RESPONSE
    if not state.spans_constant:
        fault = Fault.NO_INTERCEPT
    evidence = f"A curve would explain {share:.1%} of what is left ({adjusted(best, p_value)})."
    verdict = verdict_of(p_value, share >= _CURVED_SHARE)
    return Diagnosis(verdict, evidence, fault, share, tuple(culprits), tuple(map(label, culprits)))

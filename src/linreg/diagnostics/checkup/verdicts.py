"""A verdict on each assumption, and the order in which to mend those that fail.

A departure is a problem if it is both significant and large. With many rows almost any is
significant, so one that is too small to matter is called slight.
"""

from collections.abc import Mapping

from linreg.diagnostics.checkup import (
    collinearity,
    independence,
    influence,
    linearity,
    normality,
    variance,
)
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, UNTESTED, Diagnosis
from linreg.errors import DataError, ModelError
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State

_CHECKS = {
    "linearity": linearity.check,
    "influence": influence.check,
    "equal variance": variance.check,
    "independence": independence.check,
    "normality": normality.check,
    "collinearity": collinearity.check,
}


def diagnose(state: State) -> dict[str, Diagnosis]:
    """The diagnosis of each assumption, always in the same order."""
    found = {}
    for name, check in _CHECKS.items():
        try:
            if name != "collinearity" and (reason := why_no_inference(state)):
                raise ModelError(reason)
            one = check(state)
        except (ModelError, DataError) as error:
            one = Diagnosis(UNTESTED, str(error))
        found[name] = one if one.verdict != FINE else Diagnosis(FINE, one.evidence, size=one.size)
    return found


def problems(found: Mapping[str, Diagnosis]) -> list[str]:
    """The assumptions that fail, in the order in which to mend them."""
    return [name for name, each in found.items() if each.verdict == PROBLEM]


def headline(found: Mapping[str, Diagnosis]) -> str:
    """The sentences that open the page."""
    failed = problems(found)
    text = f"Needs attention: {', '.join(failed)}." if failed else "No problem was found."
    if len(failed) > 1:
        text += " Mend the first and check again, since one fault can set off several alarms."
    return text

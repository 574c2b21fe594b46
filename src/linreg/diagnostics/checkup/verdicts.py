"""A verdict on each assumption, and the order in which to mend those that fail.

A departure is a problem if it is both significant and large. With many rows almost any is
significant, so one that is too small to matter is called slight.
"""

from collections.abc import Mapping

import numpy as np

from linreg.diagnostics.checkup import account, clusters, collinearity, influence, other_fits
from linreg.diagnostics.checkup.diagnosis import (
    FINE,
    PROBLEM,
    UNTESTED,
    Diagnosis,
    Fault,
)
from linreg.diagnostics.checkup.evidence import DECISIVE_GAIN, FEWEST_DF, in_words
from linreg.diagnostics.checkup.sample import Sample, sample_of
from linreg.errors import DataError, ModelError, counted
from linreg.model.degeneracy import why_no_inference
from linreg.model.estimator import Capability
from linreg.model.state import State

_ASSUMPTIONS = (
    "linearity",
    "influence",
    "equal variance",
    "independence",
    "normality",
    "collinearity",
)
# A fault of shape that explains this share of the residual variance is more than a refinement.
_PLAIN_SHARE = 0.05
_FEW_ROWS = 20


def diagnose(fit: State) -> dict[str, Diagnosis]:
    """The diagnosis of each assumption, always in the same order."""
    found: dict[str, Diagnosis] = {}
    try:
        plain = other_fits.baseline(fit)
        found["collinearity"] = collinearity.check(plain)
        found |= _of_residuals(plain.solved, fit.solved)
        if plain is not fit:
            found = other_fits.credited(fit, plain, found)
    except (ModelError, DataError) as error:
        found = dict.fromkeys(_ASSUMPTIONS, Diagnosis(UNTESTED, str(error))) | found
    ordered = ((name, found[name]) for name in _ASSUMPTIONS)
    return {
        name: Diagnosis(FINE, each.evidence, size=each.size) if each.verdict == FINE else each
        for name, each in ordered
    }


def _of_residuals(state: State, fit: State) -> dict[str, Diagnosis]:
    """All but collinearity, from the baseline ``state`` and the covariance of the ``fit``."""
    if reason := why_no_inference(state):
        raise ModelError(reason)
    if state.df_resid < FEWEST_DF:
        left = counted(state.df_resid, "residual degree")
        raise ModelError(f"With {left} of freedom, the data cannot show a fault.")
    alone = influence.singly(state) if state.supports(Capability.DELETION) else None
    sample = sample_of(state, alone.swaying if alone else np.empty(0, np.intp))
    best = account.likeliest(state, sample)
    found = dict(best.found)
    if len(sample) < state.observations:
        found = {name: _on_sample(each, sample) for name, each in found.items()}
    if len(np.unique(sample.observed)) == 2:
        evidence = "The response takes only two values, so its errors cannot be normal."
        found["normality"] = Diagnosis(PROBLEM, evidence, Fault.FEW_VALUES, found["normality"].size)
    if alone:
        found["influence"] = influence.check(state, sample, best, alone)
    else:
        found["influence"] = other_fits.NO_INFLUENCE
    choice = fit.covariance.choice
    if choice.allows_unequal_variance:
        found["equal variance"] = other_fits.allowed(found["equal variance"])
    if choice.allows_dependence and found["independence"].fault is not Fault.UNIT_ROOT:
        found["independence"] = clusters.check(fit) or other_fits.allowed(found["independence"])
    return found


def _on_sample(found: Diagnosis, sample: Sample) -> Diagnosis:
    if found.verdict == UNTESTED or found.fault is Fault.WITHIN_UNITS:
        return found
    return found._replace(evidence=f"{found.evidence} This is from {len(sample):,} of the rows.")


def problems(found: Mapping[str, Diagnosis]) -> list[str]:
    """The assumptions that fail, in the order in which to mend them.

    Among those of one stage, the fault that accounts for most comes first, since mending it changes
    the others most.
    """
    failed = [name for name, each in found.items() if each.verdict == PROBLEM]
    return sorted(failed, key=lambda name: (_stage(name, found[name]), -found[name].gain))


def _stage(name: str, found: Diagnosis) -> int:
    """What voids the fit, plainly biases it or voids its errors; the rest; what harms least."""
    if found.fault is Fault.UNIT_ROOT or found.gain == np.inf:
        return 0
    if found.follows or found.fault in (Fault.HEAVY_TAILS, Fault.LIGHT_TAILS):
        return 4
    is_decisive = found.gain > DECISIVE_GAIN
    if found.fault is Fault.ROW_ORDER and not is_decisive:  # the order may mean nothing
        return 4
    if is_decisive and name in ("linearity", "influence") and found.size >= _PLAIN_SHARE:
        return 1
    return 2 if is_decisive and found.fault is Fault.WITHIN_UNITS else 3


def headline(found: Mapping[str, Diagnosis], observations: int) -> str:
    """The sentences that open the page."""
    failed = problems(found)
    untested = [name for name, each in found.items() if each.verdict == UNTESTED]
    if not failed and not untested:
        caveat = f" But in {observations} rows only a gross one could show."
        return f"No problem was found.{caveat * (observations < _FEW_ROWS)}"
    sentences = [f"Needs attention: {', '.join(failed)}."] if failed else []
    if len(failed) > 1:
        sentences.append("Mend the first and check again, since that may change the others.")
    if untested:
        sentences.append(f"{in_words(untested).capitalize()} could not be checked.")
    if not failed and len(untested) < len(found):
        sentences.append("The rest shows no problem.")
    return " ".join(sentences)

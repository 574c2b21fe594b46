"""What the checks of least squares mean for a fit by another estimator.

The errors belong to the model, however it is estimated. So the checks are made on the
least-squares fit of the same columns, and then the estimator is credited with what it allows for.
"""

import math
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.autocorrelation import acf
from linreg.diagnostics.checkup import independence, influence, linearity
from linreg.diagnostics.checkup.diagnosis import ALLOWED, FINE, PROBLEM, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import ALPHA, p_text
from linreg.diagnostics.checkup.sample import sample_of
from linreg.diagnostics.checkup.trial import Trial
from linreg.errors import ModelError
from linreg.model.estimator import Capability
from linreg.model.solving import least_squares
from linreg.model.state import State, residuals

# With more columns, least squares and the checks would cost far more than a penalised fit.
_WIDEST = 500
_SMALL_WEIGHT = 0.1
NO_INFLUENCE = Diagnosis(UNTESTED, "Its measures belong to least squares.")


def baseline(fit: State) -> State:
    """The fit on which the checks are made: its own, or that of least squares."""
    if fit.supports(Capability.SUMS_OF_SQUARES) or fit.design.model.endogenous:
        return fit
    if not fit.has_factor and len(fit.design.columns) > min(fit.observations, _WIDEST):
        raise ModelError("There are too many columns for least squares, which the checks need.")
    return least_squares(fit.design, fit.rows)


def credited(fit: State, plain: State, found: dict[str, Diagnosis]) -> dict[str, Diagnosis]:
    """The diagnoses of a fit, given those ``found`` for the ``plain`` least-squares one."""
    estimator, swayed = fit.estimator, found["influence"]
    if swayed.verdict != UNTESTED:
        swayed = swayed._replace(evidence=f"This is for least squares. {swayed.evidence}")
    changes = {"influence": swayed}
    if estimator.has_innovations:
        changes["independence"] = _of_innovations(fit)._replace(gain=found["independence"].gain)
    if estimator.fits_quantile:
        changes["linearity"] = _of_signs(fit, plain)
        changes["influence"] = NO_INFLUENCE
        for name in ("equal variance", "normality"):
            changes[name] = allowed(found[name], "A quantile fit allows for that.")
    elif (weights := estimator.row_weights(fit)) is not None:
        if swayed.rows and swayed.fault is not Fault.LONE_ROWS:
            changes["influence"] = _resisted(fit, plain, swayed, weights)
        if found["normality"].fault is Fault.HEAVY_TAILS:
            changes["normality"] = allowed(found["normality"], "A robust fit is made for that.")
    if fit.estimate.effective_parameters is not None:
        changes["collinearity"] = allowed(found["collinearity"], "The penalty is there for that.")
        changes["normality"] = allowed(
            found["normality"], "A penalised fit needs no normal errors."
        )
    return found | changes


def allowed(found: Diagnosis, why: str = "") -> Diagnosis:
    """The diagnosis of a fault that the fit allows for."""
    if found.verdict in (FINE, UNTESTED):
        return found
    return found._replace(verdict=ALLOWED, evidence=f"{found.evidence} {why}".strip())


def _resisted(fit: State, plain: State, found: Diagnosis, weights: Floats) -> Diagnosis:
    """A robust fit allows for rows if it all but ignores them, or is near the fit without them."""
    rows = np.array(found.rows)
    is_resisted = weights[rows].mean() < _SMALL_WEIGHT
    if not is_resisted and (rest := influence.fit_without(plain, rows)):
        own, usual = (influence.moves(plain, each, rest).max(initial=0) for each in (fit, plain))
        is_resisted = own <= max(usual / 2, 1)
    if is_resisted:
        return allowed(found, "The robust fit resists those rows.")
    return found._replace(evidence=f"{found.evidence} The robust fit does not discount them all.")


def _of_innovations(fit: State) -> Diagnosis:
    """Whether the estimator's model of the errors has left any correlation."""
    if math.isnan(p_value := fit.estimator.innovations_p_value(fit)):
        return Diagnosis(UNTESTED, "The series are too short to test their innovations.")
    evidence = (
        f"The model of the errors leaves {'some' if p_value < ALPHA else 'no clear'} correlation "
        f"(Ljung-Box test of the innovations, {p_text(p_value)})."
    )
    size = float(acf(fit).iloc[1:].abs().max())
    is_left = p_value < ALPHA and size >= independence.LARGE_CORRELATION
    return Diagnosis(PROBLEM if is_left else ALLOWED, evidence, Fault.AUTOCORRELATION, size)


def _of_signs(fit: State, plain: State) -> Diagnosis:
    """The rank-score test: a quantile has the right shape if no curve explains the signs."""
    sample = sample_of(plain, np.empty(0, np.intp))
    errors = fit.remember(residuals)[sample.positions] / plain.scale
    signs = np.sign(errors) * (np.abs(errors) > 1e-9)
    sample = replace(sample, errors=signs, precision=np.ones(len(signs)), is_complete=False)
    is_series = independence.without_series(plain, sample) is None
    found = linearity.examine(Trial(sample), is_series=is_series).found
    words = "residual variance", "variance of the residuals' signs"
    return found._replace(evidence=found.evidence.replace(*words))

"""The likeliest account of the residuals: which faults there are, once each allows for the others.

Outliers look like a curve, a funnel or skew, and each of those looks like outliers. So the faults
are sought with the suspect rows and without them, and the account is kept that makes the data
likelier, after paying for every parameter and every row that it sets aside.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.diagnostics.checkup import independence, linearity, normality, outliers, variance
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import Examined, normal_scores, price
from linreg.diagnostics.checkup.outliers import Outliers
from linreg.diagnostics.checkup.sample import Sample
from linreg.diagnostics.checkup.trial import LEAST_SIGMA, Trial
from linreg.model.state import State

# If a curve explains this much, what stands out from it may be the data's rounding,
# unless the curve is only reaching a far row.
_ALL_BUT_EXACT = 0.9999
# A residual this many times the next is cut off from it.
_WIDE_GAP = 2.0


class Account(NamedTuple):
    found: dict[str, Diagnosis]
    """Of linearity, independence, equal variance and normality."""
    trial: Trial
    """It allows for all that was found."""
    merit: float
    """The mean log-likelihood of an observation, but for a constant."""
    price: float
    outliers: Outliers | None = None
    gain: float = 0.0
    """The log-likelihood that is gained by setting the outliers aside."""

    def has(self, *faults: Fault) -> bool:
        """Whether any of these is a problem."""
        return any(self.found[name].fault in faults for name in self.causes)

    @property
    def causes(self) -> list[str]:
        """The assumptions that fail, but for influence; first that which accounts for most."""
        failed = [name for name, each in self.found.items() if each.verdict == PROBLEM]
        return sorted(failed, key=lambda name: -self.found[name].gain)


def likeliest(state: State, sample: Sample) -> Account:
    """The best account of a fit's ``sample``."""
    order, plain, m = independence.without_series(state, sample), Trial(sample), len(sample)
    explain = functools.partial(_account, order=order, observations=state.observations)
    whole = explain(plain)
    shape = whole.found["linearity"]
    if shape.size > _ALL_BUT_EXACT and plain.leverage.max() < 0.5:
        later = Diagnosis(UNTESTED, "The curve leaves next to nothing to check. Mend it first.")
        return whole._replace(found=dict.fromkeys(whole.found, later) | {"linearity": shape})
    rivals = list(_without_suspects(plain, whole, explain)) if sample.is_complete else []

    def to_blame(cause: str) -> list[Account]:
        # Only a curve can reach far rows at no cost in likelihood, so other faults may outbid them.
        least = -np.inf if cause == "linearity" else score(whole) - price(1)
        return [each for each in rivals if _is_to_blame(each, whole, cause) and score(each) > least]

    def score(account: Account) -> float:
        return m * account.merit - account.price

    blamed = to_blame(whole.causes[0]) if whole.causes else []
    others = [whole, *(each for each in rivals if not (whole.causes and _is_tail(each)))]
    best = max(blamed or to_blame("linearity") or others, key=score)
    # A curve reaches a row or two on any scale, so only more of them can be a sign of the scale.
    if blamed and (m - len(best.trial.sample) <= 2 or not best.has(Fault.FUNNEL, Fault.SKEW)):
        return best
    if not whole.causes or (in_logs := sample.in_logs()) is None:
        return best
    # A response that needs its log has a curve, a funnel and skew at once, and far rows with them.
    if best.outliers:
        logged = explain(Trial(in_logs))
        # A run of outliers is still there in logs, where it passes for a walk with two great steps.
        is_run = logged.has(Fault.HEAVY_TAILS) and "independence" in logged.causes
        return whole if score(logged) - price(1) > score(best) and not is_run else best
    # In sorted rows it makes neighbours alike too, and then the correlation can hide the curve.
    is_hidden = whole.causes[0] == "independence" and "linearity" not in whole.causes
    if is_hidden and order is None and (rescaled := Trial(in_logs)).sigma < plain.sigma:
        logged = explain(rescaled)
        if logged.found["independence"].verdict == FINE and score(logged) - price(1) > score(whole):
            return _on_wrong_scale(whole, plain, rescaled)
    return whole


def _on_wrong_scale(whole: Account, plain: Trial, in_logs: Trial) -> Account:
    """The account in which the response's scale is to blame for the correlation."""
    fall = plain.log_spread - in_logs.log_spread
    share = -math.expm1(-2 * fall)
    evidence = (
        f"On the scale of its log the response would have {share:.1%} less residual variance, in "
        "like units, and no clear correlation between neighbours."
    )
    shape = Diagnosis(PROBLEM, evidence, Fault.BENT_RESPONSE, share, gain=len(plain.sample) * fall)
    serial = whole.found["independence"]
    evidence = f"{serial.evidence} The problem with linearity can account for that."
    serial = serial._replace(verdict=SLIGHT, evidence=evidence, follows="linearity")
    return whole._replace(found=whole.found | {"linearity": shape, "independence": serial})


def _without_suspects(
    plain: Trial, whole: Account, explain: Callable[[Trial], Account]
) -> Iterator[Account]:
    """An account of the other rows, for each group of outliers that can be found."""
    # A curve or a funnel can hide outliers as well as feign them.
    views = [plain, replace(whole.trial, rho=0.0)] if whole.trial.allowed else [plain]
    groups = {each.is_outlier.tobytes(): each for view in views for each in outliers.search(view)}
    for suspects in groups.values():
        rest = Trial(plain.sample.take(~suspects.is_outlier), allowed=("the outliers",))
        gain = len(plain.sample) * (plain.log_spread - rest.log_spread)
        if rest.sigma > LEAST_SIGMA:
            one = explain(rest)
        else:
            exact = Diagnosis(UNTESTED, "Beside the outliers, the residuals are mere rounding.")
            one = Account(dict.fromkeys(whole.found, exact), rest, -rest.log_spread, 0.0)
        # Rows among the others are best judged once a shape that is wrong either way is mended.
        if not suspects.are_apart and "linearity" in whole.causes and "linearity" in one.causes:
            gain = min(gain, one.found["linearity"].gain)
        yield one._replace(price=one.price + suspects.price, outliers=suspects, gain=gain)


def _is_to_blame(rest: Account, whole: Account, cause: str) -> bool:
    """Whether a fault of the whole all but vanishes without rows that stand apart.

    A curve or a funnel can be bent to reach any such rows, so only the others can vouch for one.
    """
    if not (rest.outliers and rest.outliers.are_apart and cause in whole.causes):
        return False
    is_faint = cause == "linearity" and rest.found[cause].size < whole.found[cause].size / 4
    return is_faint or cause not in rest.causes


def _is_tail(rest: Account) -> bool:
    """Whether the outliers only carry on, with no wide gap, the long tail of the other rows."""
    assert rest.outliers is not None
    sizes = np.sort(rest.outliers.sizes[rest.outliers.is_outlier])
    below = np.append(rest.outliers.sizes[~rest.outliers.is_outlier].max(), sizes[:-1])
    return rest.has(Fault.SKEW) and bool(np.all(sizes < _WIDE_GAP * below))


def _account(trial: Trial, order: Diagnosis | None, observations: int) -> Account:
    """Each check on the trial that the last one mended. ``order`` stands in for independence."""
    sample = trial.sample
    order = order or independence.if_sorted(sample)  # which an outlier may have hidden
    shape = linearity.examine(trial, is_series=order is None)
    if shape.found.verdict == PROBLEM:  # a curve may only be chasing the wide end of a funnel
        funnel = variance.examine(trial, _fitted(trial))
        if funnel.price and _net(funnel) > _net(shape):
            weighted = linearity.examine(funnel.trial, is_series=False).found
            shape = shape if weighted.verdict == PROBLEM else Examined(weighted, trial)

    def of_errors(shaped: Trial) -> tuple[Examined, Examined]:
        serial = (
            Examined(order, shaped) if order else independence.examine(shaped, trial, observations)
        )
        return serial, variance.examine(serial.trial, _fitted(shape.trial))

    serial, scatter = of_errors(shape.trial)
    # A curve that was put down to autocorrelation may stand out once the noisy rows weigh less.
    is_doubted = shape.found.follows and scatter.price and serial.found.fault is not Fault.UNIT_ROOT
    if is_doubted and linearity.examine(scatter.trial, is_series=False).price:
        shape = linearity.examine(trial, is_series=False)
        serial, scatter = of_errors(shape.trial)
    tails = normality.examine(scatter.trial)
    # A few rows of a long tail can feign correlation or a funnel, but not in the residuals' ranks.
    if mended := [each for each in (serial, scatter) if each.price]:
        alone = normality.examine(shape.trial)
        if _net(alone) > max(sum(map(_net, [*mended, tails])), 0):
            ranked = of_errors(_ranked(shape.trial))
            if not any(each.price for each in ranked):
                (serial, scatter), tails = ranked, alone
    steps = {
        "linearity": shape,
        "independence": serial,
        "equal variance": scatter,
        "normality": tails,
    }
    merit = tails.found.gain / len(sample) - tails.trial.log_spread
    found = {name: each.found for name, each in steps.items()}
    return Account(found, tails.trial, merit, sum(each.price for each in steps.values()))


def _net(step: Examined) -> float:
    """The log-likelihood that is gained by allowing for a problem, less its price."""
    return step.found.gain - step.price if step.found.verdict == PROBLEM else 0.0


def _ranked(trial: Trial) -> Trial:
    """The trial with normal scores in place of its errors."""
    errors = normal_scores(trial.resistant_residuals)[0] / np.sqrt(trial.sample.precision)
    observed = trial.resistant_fitted + errors
    sample = replace(trial.sample, errors=errors, observed=observed)
    return trial.allowing("the long tail", sample=sample)


def _fitted(trial: Trial) -> Floats | None:
    """The fitted values, unless absorbed effects put much of each row's own error in them."""
    return (
        trial.resistant_fitted if trial.sample.is_complete and not trial.sample.absorbed else None
    )

"""Whether neighbouring rows are unrelated."""

import contextlib
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.data.time_order import time_order
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    ALPHA,
    Examined,
    p_text,
    price,
    sentence,
    verdict_of,
)
from linreg.diagnostics.checkup.order import is_slow, keeps_moving
from linreg.diagnostics.checkup.sample import MOST_OBSERVATIONS, Sample
from linreg.diagnostics.checkup.trial import Trial
from linreg.diagnostics.durbin_watson import durbin_watson
from linreg.diagnostics.panel import wooldridge
from linreg.errors import DataError, ModelError
from linreg.formula.syntax import Name, Node, label
from linreg.model.absorbed import Grouping
from linreg.model.state import State

# This much makes the error of a trend's slope a tenth too small.
LARGE_CORRELATION = 0.1
# Beside predictors that are unlike their neighbours, it harms the intercept's error and no slope's.
_LARGE_IF_SLOPES_SAFE = 0.2
# This much makes a trend's error a third too small, yet can hide in few rows: so a looser level.
_STRONG, _LEVEL_IF_STRONG = 0.4, 0.05
# Wooldridge's test is for many units.
_FEWEST_UNITS = 50
# Short series cannot rule out a unit root whatever they show, so the estimate must be near one
# too. Less is asked beside a predictor that wanders, where a chance relation is the danger.
NEAR_ONE, _NEAR_ONE_IF_SPURIOUS = 0.95, 0.75


class Correlation(NamedTuple):
    """The Durbin-Watson test, and the lag-1 correlation of the residuals and of the errors."""

    statistic: float
    p_value: float
    of_residuals: float
    rho: float

    @property
    def level(self) -> float:
        """That at which it is tested. A far row at either end raises only ``rho``."""
        return _LEVEL_IF_STRONG if min(self.rho, 2 * self.of_residuals) > _STRONG else ALPHA


def correlation(trial: Trial) -> Correlation:
    """d = e'Ae / e'e, referred to the beta distribution that has its exact mean and variance."""
    is_link = np.diff(trial.sample.times) == 1
    links, m, df, errors = int(is_link.sum()), len(trial.sample), trial.df, trial.residuals
    if links < 2:
        return Correlation(math.nan, 1.0, 0.0, 0.0)
    steps = np.diff(trial.basis) * is_link
    applied, inner = np.diff(steps, prepend=0, append=0), steps @ steps.T
    degrees = np.append(is_link, 0) + np.append(0, is_link)
    mean = (2 * links - inner.trace()) / df
    squares = degrees @ degrees + 2 * links - 2 * np.square(applied).sum() + np.square(inner).sum()
    variance = max(2 * (squares - df * mean**2) / (df * (df + 2)), 1e-12)
    d = float(np.square(np.diff(errors)) @ is_link) / (trial.sigma**2 * df)
    total = mean * (4 - mean) / variance - 1
    below = special.betainc(total * mean / 4, total * (1 - mean / 4), d / 4)
    # Fitting lowers the correlation: to `expected` if there is none, and by more if there is some.
    seen, expected = 1 - d * m / (2 * links), 1 - mean * m / (2 * links)
    rho = (seen - expected) / max(1 + min(expected, 0) - 1 / m, 0.5)
    earlier, later = errors[:-1][is_link], errors[1:][is_link]
    plain = earlier @ later / max(math.sqrt((earlier @ earlier) * (later @ later)), 1e-300)
    return Correlation(d, 2 * min(below, 1 - below), plain, float(np.clip(rho, -0.99, 0.99)))


def without_series(state: State, sample: Sample) -> Diagnosis | None:
    """The diagnosis if the rows are not to be taken as series in time; otherwise None."""
    if state.observations > state.rows.length:
        return Diagnosis(UNTESTED, "Rows with frequency weights are in no order of time.")
    try:
        if state.absorbed:
            return _in_panel(state)
        time_order(state.rows)
    except (ModelError, DataError) as error:
        return Diagnosis(UNTESTED, str(error))
    return if_sorted(sample)


def if_sorted(sample: Sample) -> Diagnosis | None:
    """The diagnosis if the rows are sorted by the response; otherwise None."""
    # A series that only grows is sorted too, but then some predictor mostly grows with it.
    trends = (_one_way(x.values) > 0.75 for x in sample.predictors if keeps_moving(x.values))
    if sample.has_times or not sample.predictors or any(trends):
        return None
    share, steps = _one_way(sample.observed), np.diff(sample.observed)
    # Sorted group by group, it rises by many steps and falls back by a few, as a saw's edge does.
    is_saw = share > 0.7 and abs(steps.sum()) < np.abs(steps).sum() / 4
    is_saw &= sample.unit_length is None  # whose response may simply grow
    if share > 0.95 or (is_saw and (2 * share - 1) * np.count_nonzero(steps) ** 0.5 > 4):
        by = "the response" if share > 0.95 else "the response within groups"
        reason = f"The rows are sorted by {by}, which makes neighbours alike in any case."
        return Diagnosis(UNTESTED, f"{reason} If some belong together, use lr.Cluster(groups).")
    return None


def _one_way(values: Floats) -> float:
    """The share of the changes from row to row that go in the commoner direction."""
    steps = np.sign(np.diff(values))
    return 0.5 + abs(float(steps.sum())) / max(2 * int(np.count_nonzero(steps)), 1)


def examine(trial: Trial, plain: Trial, observations: int) -> Examined:
    """The test of a series of so many ``observations``, and the trial with AR(1) errors.

    A curve can follow much of a random walk, so a unit root is judged in the ``plain`` trial.
    """
    d, p_value, seen, rho = test = correlation(trial)
    if math.isnan(d):
        return Examined(Diagnosis(UNTESTED, "Too few rows have a neighbour in time."), trial)
    fault, large, remark = _setting(trial.sample)
    verdict = verdict_of(p_value, is_large=abs(seen) >= large, level=test.level)
    clause = f"their residuals correlate by {seen:.2f} (Durbin-Watson {d:.2f}, {p_text(p_value)})"
    evidence = sentence(trial, clause, verdict) + remark * (verdict != FINE)
    found = Diagnosis(verdict, evidence, fault, abs(seen), period=trial.sample.unit_length or 0)
    if verdict != PROBLEM:
        return Examined(found, trial)
    if seen > 0.5 and _may_have_unit_root(trial, plain, rho, observations):
        evidence = (
            f"{sentence(trial, clause)} That is too near a unit root to be told from one: "
            "series that wander can seem related when they are not, and no standard errors "
            "allow for it."
        )
        found = found._replace(evidence=evidence, fault=Fault.UNIT_ROOT)
    mended = trial.allowing("autocorrelation", rho=rho)
    gain = len(trial.sample) * (trial.log_spread - mended.log_spread)
    return Examined(found._replace(gain=gain), mended, price(1))


def _setting(sample: Sample) -> tuple[Fault, float, str]:
    """What correlated neighbours mean in these rows, how much is large, and a remark on that."""
    if (length := sample.unit_length) is not None:
        runs = f"runs of {length}" if length else "runs"
        remark = f" The rows come in {runs}, like the units of a panel, and that is within them."
        return Fault.WITHIN_UNITS, LARGE_CORRELATION, remark
    slow = [each.values for each in sample.predictors if is_slow(each.values)]
    # Few rows that are listed kind by kind have slow predictors too, so a standard error is added.
    is_series = any(keeps_moving(x) and is_slow(x, 0.5 + len(x) ** -0.5) for x in slow)
    if sample.has_times or not sample.predictors or is_series:
        return Fault.AUTOCORRELATION, LARGE_CORRELATION, ""
    remark = " Nothing shows that the rows are in time order."
    return Fault.ROW_ORDER, LARGE_CORRELATION if slow else _LARGE_IF_SLOPES_SAFE, remark


def _may_have_unit_root(trial: Trial, plain: Trial, rho: float, observations: int) -> bool:
    """Whether n (1 - rho) is as small as it is among unrelated random walks.

    Its 99% point is near 20 for one walk, and grows by about 7 with each that is a predictor.
    """
    sample = plain.sample
    if sample.clusters is not None or sample.times[-1] - sample.times[0] > observations:
        return False  # several series
    numbers = (
        values
        for node, next_power, values in sample.predictors
        if next_power and keeps_moving(values) and not label(node).startswith(("sin(", "cos("))
    )
    is_link = np.diff(sample.times) == 1
    walks = [_wanders(values, np.diff(values)[is_link]) for values in numbers]
    if trial.added and not any(walks):  # what a fitted curve misses of a smooth one wanders too
        return False
    if rho < (_NEAR_ONE_IF_SPURIOUS if any(walks) else NEAR_ONE):
        return False
    rho = max(rho, correlation(plain).rho)
    return rho >= 0.99 or observations * (1 - rho) < 20 + 7 * sum(walks)


def _wanders(values: Floats, steps: Floats) -> bool:
    """Whether a predictor stays near its last value, by steps neither even, nor from sorting."""
    is_persistent = np.mean(steps**2) < 2 * (1 - _NEAR_ONE_IF_SPURIOUS) * values.var()
    spread, drift = np.std(steps), abs(np.mean(steps))
    # Gaps between sorted values vary about as much as they are long, and those of a clock little.
    is_sorted = not steps.min() < 0 < steps.max() and spread > 0.75 * drift
    return bool(is_persistent and spread > 0.3 * drift and not is_sorted)


def _in_panel(state: State) -> Diagnosis:
    """Wooldridge's test if there are units enough, and otherwise that of Durbin and Watson."""
    length = state.scale * math.sqrt(state.df_resid)  # which a fit with instruments lacks
    if math.isnan(state.residual_length):
        state = replace(state, estimate=state.estimate._replace(residual_length=length))
    test = None
    with contextlib.suppress(ModelError):
        test = wooldridge(state)
    if test and np.max(test.df or 0) + 1 >= _FEWEST_UNITS:
        evidence = (
            f"Within a unit, neighbouring residuals correlate by {test.estimate:.2f} more than the "
            f"effects explain ({test.name}, {p_text(test.p_value)})."
        )
    elif math.isnan((test := durbin_watson(state)).p_value):
        raise ModelError(test.note)
    else:
        evidence = (
            f"Their residuals correlate by {test.estimate:.2f} "
            f"(Durbin-Watson {test.statistic:.2f}, {p_text(test.p_value)})."
        )
    size = min(abs(test.estimate or 0.0), 0.99)
    verdict = verdict_of(test.p_value, is_large=size >= LARGE_CORRELATION)
    evidence += " That is small." * (verdict not in (FINE, PROBLEM))
    gain = -min(state.observations, MOST_OBSERVATIONS) / 2 * math.log1p(-(size**2))
    return Diagnosis(verdict, evidence, Fault.WITHIN_UNITS, size, _unit(state), gain=gain)


def _unit(state: State) -> tuple[Node, ...]:
    """The absorbed column whose rows stand together, or else that which has most levels."""
    assert state.absorbed is not None

    def merit(each: Grouping) -> tuple[bool, int]:
        codes = each.codes(state.rows, slice(None))
        return int(np.count_nonzero(np.diff(codes))) < 2 * each.size, each.size

    unit = max(state.absorbed.groupings, key=merit)
    return (Name(0, unit.name, quoted=True),) if len(unit.stored_at) == 1 else ()

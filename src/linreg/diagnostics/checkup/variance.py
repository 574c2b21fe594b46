"""Whether the scatter is the same everywhere."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.diagnostics.checkup import normality
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    DECISIVE_GAIN,
    MOST_LEVELS,
    Examined,
    indicators,
    normal_scores,
    p_text,
    price,
    sentence,
    verdict_of,
)
from linreg.diagnostics.checkup.sample import Sample
from linreg.diagnostics.checkup.trial import Trial, orthonormal
from linreg.formula.syntax import Node, label

WEIGHTS_AT_FAULT = ("the weights",)
"""The ``terms`` of a diagnosis that blames the fit's own weights."""
# From this ratio of standard deviations on, prediction intervals are a fifth off at either end.
_LARGE_RATIO = 1.5
# A group whose residuals are all zero must not get an infinite weight.
_WIDEST_LOG_VARIANCE = 8.0
# The variances and the fit are improved in turn, until the log-likelihood moves less than this.
_MOST_TURNS, _SETTLED = 10, 0.05
# By this lag, squares of errors that correlate by 0.95 are all but unrelated.
_MOST_LAGS = 50


class _Pattern(NamedTuple):
    """Columns (k, m) in which the log of the variance may be linear."""

    words: str
    columns: Floats
    variables: tuple[Node, ...] = ()
    fault: Fault = Fault.UNEQUAL_SCATTER
    is_broad: bool = False
    """Whether it draws on all the predictors."""


def examine(trial: Trial, fitted: Floats | None) -> Examined:
    """The diagnosis of the scatter, and the trial that allows for it."""
    tested = _of_patterns(trial, fitted)
    if tested.found.verdict == PROBLEM:
        return tested._replace(found=_blaming_weights(trial, tested.found))
    if trial.rho > 0 and trial.sample.clusters is not None:
        # Units that drift apart make a funnel of the errors, though not of their innovations.
        found = _of_patterns(replace(trial, rho=0.0), fitted, trial.rho).found
        return Examined(found, trial) if found.verdict == PROBLEM else tested
    return _by_log(trial, fitted) or tested


def _blaming_weights(trial: Trial, found: Diagnosis) -> Diagnosis:
    """The diagnosis, with the weights at fault if dropping them gains half of what a cure would."""
    if not np.ptp(precision := trial.sample.precision):
        return found
    equal = replace(trial, sample=replace(trial.sample, precision=np.ones_like(precision)))
    gain = equal.restricted_likelihood - trial.restricted_likelihood - np.log(precision).sum() / 2
    if gain < max(found.gain / 2, price(1)):
        return found
    evidence = f"{found.evidence} The weights cause that: the scatter is more even without them."
    return found._replace(
        evidence=evidence, fault=Fault.UNEQUAL_SCATTER, variables=(), terms=WEIGHTS_AT_FAULT
    )


def _by_log(trial: Trial, fitted: Floats | None) -> Examined | None:
    """A funnel too faint for its own test, if the response's log is far likelier (Box and Cox).

    In few rows a need for logs is spread over a curve, a funnel and skew, and each may pass.
    """
    if trial.allowed or fitted is None or (in_logs := trial.sample.in_logs()) is None:
        return None
    gain = trial.df * (trial.log_spread - Trial(in_logs).log_spread)
    if gain < DECISIVE_GAIN or normality.examine(trial).found.verdict == PROBLEM:
        return None
    scores = _centred_basis(normal_scores(fitted))
    logs = _log_variances(trial, scores) / 2
    if logs @ fitted <= 0 or (ratio := _ratio(logs)) < _LARGE_RATIO:
        return None
    evidence = (
        f"The scatter seems to grow with the fitted values, by a factor of about {ratio:.1f}, and "
        "the data are far likelier on the scale of the response's log (Box-Cox likelihood ratio, "
        f"{p_text(float(special.chdtrc(1, 2 * gain)))})."
    )
    return Examined(Diagnosis(PROBLEM, evidence, Fault.FUNNEL, ratio, gain=gain), trial)


def _ratio(logs: Floats) -> float:
    """That of standard deviations across 90% of normal scores, or between the extremes if less."""
    return float(np.exp(min(3.29 * logs.std(), np.ptp(logs))))


def _of_patterns(trial: Trial, fitted: Floats | None, rho: float = 0.0) -> Examined:
    """The test of the likeliest pattern, and the trial that is weighted by it.

    It is the better of the likelihood ratio, and Glejser's test, which long tails harm less.
    ``rho`` is a correlation within units that the trial has left in its residuals.
    """
    patterns = [
        each._replace(columns=_centred_basis(each.columns))
        for each in _patterns(trial.sample, fitted)
    ]
    if not (patterns := [each for each in patterns if 0 < len(each.columns) <= trial.df / 2]):
        reason = "The model has no predictor with rows enough to show a change in the scatter."
        return Examined(Diagnosis(UNTESTED, reason), trial)
    (best, explained), tests = _likeliest(trial, patterns), 2 * len(patterns)
    weighted, gain, p_value = _likelihood_ratio(trial, best)
    p_value = min(p_value, float(special.chdtrc(len(best.columns), explained)))
    # A wide funnel throws least squares off, and with it the residuals that chose the pattern.
    for other in [each for each in patterns if each.is_broad and each is not best]:
        rival, more, p_rival = _likelihood_ratio(trial, other)
        if more - gain > (0 if other.fault is Fault.FUNNEL else price(len(other.columns))):
            best, weighted, gain, p_value = other, rival, more, min(p_value, p_rival)
    if rho:
        df, excess = len(best.columns), _design_effect(trial.sample, best.columns, rho)
        p_value = float(special.chdtrc(df, special.chdtri(df, p_value) / excess))
    p_value *= tests
    logs = np.log(weighted.weights) / 2
    ratio = _ratio(logs)
    verdict = verdict_of(p_value, is_large=ratio >= _LARGE_RATIO)
    p = f"adjusted {p_text(p_value)}"
    factor = f"about {ratio:.1f}" if ratio < 100 else "over 100"
    clause = f"the scatter {best.words}, by a factor of {factor} ({p})"
    if verdict == FINE:
        clause = f"there is no clear sign of a change ({p})"
    evidence, terms = sentence(trial, clause, verdict), tuple(map(label, best.variables))
    if best.fault is Fault.FUNNEL:
        assert fitted is not None
        grows = logs @ best.columns[0] * (best.columns[0] @ fitted) < 0
        evidence = evidence.replace("changes", "grows" if grows else "shrinks", 1)
    found = Diagnosis(verdict, evidence, best.fault, ratio, best.variables, terms, gain=gain)
    if verdict != PROBLEM:
        return Examined(found, trial)
    mended = trial.allowing("the unequal scatter", weights=weighted.weights)
    return Examined(found, mended, price(len(best.columns), tests))


def _design_effect(sample: Sample, columns: Floats, rho: float) -> float:
    """The factor by which correlation within units inflates a test of orthonormal ``columns``.

    Squares of normal errors correlate by rho². That may fade with the lag or not: the worse counts.
    """
    assert sample.clusters is not None
    totals = np.array([np.bincount(sample.clusters, each) for each in columns])
    lasting = 1 + rho**2 * (np.square(totals).sum() / len(columns) - 1)
    fading, times = 1.0, sample.times
    for lag in range(1, min(_MOST_LAGS, len(sample))):
        products = (columns[:, lag:] * columns[:, :-lag]).mean(axis=0)
        fading += 2 * products @ rho ** (2 * (times[lag:] - times[:-lag]))
    return float(max(lasting, fading, 1))


def _patterns(sample: Sample, fitted: Floats | None) -> Iterator[_Pattern]:
    """Numbers enter by their normal scores, so that no far row decides the pattern."""
    predictors = sample.predictors
    if fitted is not None and predictors and np.ptp(fitted) > 1e-6:
        only = (predictors[0].node,) if len(predictors) == 1 else ()
        scores = normal_scores(fitted)
        yield _Pattern("changes with the fitted values", scores, only, Fault.FUNNEL, is_broad=True)
    together = []
    for node, next_power, values in predictors:
        if next_power:
            together.append(scores := normal_scores(values))
            if len(predictors) > 1 or fitted is None or next_power > 2:
                yield _Pattern(f"changes with {label(node)}", scores, (node,))
            yield _Pattern(f"changes with {label(node)}", np.vstack([scores, scores**2]), (node,))
        elif len(np.unique(values)) <= MOST_LEVELS:
            together.append(levels := indicators(values))
            yield _Pattern(f"differs between the levels of {label(node)}", levels, (node,))
    if len(together) > 1:
        yield _Pattern("changes with several predictors", np.vstack(together), is_broad=True)
    if np.ptp(sample.precision):
        yield _Pattern("still changes with the weights", normal_scores(sample.precision))
    for codes in sample.absorbed:
        if len(np.unique(codes)) <= MOST_LEVELS:
            yield _Pattern("differs between the absorbed levels", indicators(codes))


def _centred_basis(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=1, keepdims=True)
    return orthonormal(centred / np.sqrt(columns.shape[1]), 1e-6)[0]


def _squares(trial: Trial) -> Floats:
    """e² / (1 - h), whose mean is the variance."""
    return np.asarray(trial.residuals**2 / (1 - trial.leverage).clip(1e-6))


def _likeliest(trial: Trial, patterns: list[_Pattern]) -> tuple[_Pattern, float]:
    """The pattern that best explains the sizes of the residuals, by BIC, and its n R².

    A funnel along the fitted values has the simplest cure, so it is taken if it is nearly as good.
    """
    sizes, m = np.sqrt(_squares(trial)), len(trial.sample)
    # With this, skewed errors leave the test its level (Im, 2000).
    sizes *= 1 - np.sign(trial.residuals) * np.sign(trial.residuals).mean()
    sizes = np.where(trial.is_free, sizes - sizes[trial.is_free].mean(), 0.0)
    explained = [np.square(each.columns @ sizes).sum() / (sizes.var() or 1.0) for each in patterns]
    merits = [
        x - len(each.columns) * np.log(m) for x, each in zip(explained, patterns, strict=True)
    ]
    if patterns[0].fault is Fault.FUNNEL:
        merits[0] += explained[0] / 3
    best = int(np.argmax(merits))
    return patterns[best], float(explained[best])


def _likelihood_ratio(trial: Trial, pattern: _Pattern) -> tuple[Trial, float, float]:
    """The trial that is weighted by the pattern, its gain in log-likelihood, and the p-value."""
    columns, df, weighted, gain = pattern.columns, len(pattern.columns), trial, 0.0
    for _ in range(_MOST_TURNS):
        weighted = replace(trial, weights=np.exp(-_log_variances(weighted, columns)))
        last, gain = gain, weighted.restricted_likelihood - trial.restricted_likelihood
        if abs(gain - last) < _SETTLED:
            break
        if pattern.fault is Fault.FUNNEL and not trial.rho:
            columns = _centred_basis(normal_scores(weighted.fitted))
    # Heavy tails make chance patterns likelier, and so do few df (Box, 1953; Bartlett, 1937).
    squares, gain = _squares(weighted)[weighted.is_free], max(gain, 0)
    excess = max(squares.var() / max(squares.mean() ** 2, 1e-300) / 2, 1)
    excess *= 1 + (df + 2) / (3 * trial.df)
    return weighted, gain, float(special.chdtrc(df, 2 * gain / excess))


def _log_variances(trial: Trial, columns: Floats) -> Floats:
    """Scoring steps of the gamma regression of a trial's squares on orthonormal ``columns``."""
    logs = columns @ (np.zeros(len(trial.sample)) - np.log(trial.weights)) @ columns
    squares, counts = _squares(trial) / trial.weights, (1 - trial.leverage).clip(0)
    for _ in range(4):
        ratios = squares * np.exp(-logs)
        ratios /= max(ratios @ counts / counts.sum(), 1e-300)
        step = columns @ (counts * (ratios - 1)) @ columns / counts.mean()
        logs += step / max(np.abs(step).max() / 2, 1)  # a long step can overshoot
    return np.asarray(logs.clip(-_WIDEST_LOG_VARIANCE, _WIDEST_LOG_VARIANCE))

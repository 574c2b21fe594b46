"""Whether the scatter is the same everywhere."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    MOST_LEVELS,
    Examined,
    indicators,
    p_text,
    price,
    sentence,
    shares_below,
    verdict_of,
)
from linreg.diagnostics.checkup.sample import Sample
from linreg.diagnostics.checkup.trial import Trial, orthonormal
from linreg.formula.syntax import Node, label

# From this ratio of standard deviations on, prediction intervals are a fifth off at either end.
_LARGE_RATIO = 1.5
# A group whose residuals are all zero must not get an infinite weight.
_WIDEST_LOG_VARIANCE = 8.0


class _Pattern(NamedTuple):
    """Columns (k, m) in which the log of the variance may be linear."""

    words: str
    columns: Floats
    variables: tuple[Node, ...] = ()
    fault: Fault = Fault.UNEQUAL_SCATTER


def examine(trial: Trial, fitted: Floats | None) -> Examined:
    """The test of the likeliest pattern, and the trial that is weighted by it.

    It is the better of the likelihood ratio, and Glejser's test, which long tails harm less.
    """
    patterns = [
        each._replace(columns=_centred_basis(each.columns))
        for each in _patterns(trial.sample, fitted)
    ]
    if not (patterns := [each for each in patterns if 0 < len(each.columns) <= trial.df / 2]):
        reason = "The model has no predictor with rows enough to show a change in the scatter."
        return Examined(Diagnosis(UNTESTED, reason), trial)
    (best, explained), tests = _likeliest(trial, patterns), 2 * len(patterns)
    df, weighted = len(best.columns), trial
    for _ in range(4):  # the variances and the fit improve each other
        weighted = replace(trial, weights=np.exp(-_log_variances(weighted, best.columns)))
    # Heavy tails make chance patterns likelier, and so do few df (Box, 1953; Bartlett, 1937).
    squares = _squares(weighted)[weighted.is_free]
    excess = max(squares.var() / max(squares.mean() ** 2, 1e-300) / 2, 1)
    excess *= 1 + (df + 2) / (3 * trial.df)
    gain = max(weighted.restricted_likelihood - trial.restricted_likelihood, 0)
    p_value = float(special.chdtrc(df, max(2 * gain / excess, explained))) * tests
    # The ratio across the middle 90% of normal scores, or between the extremes if that is less.
    logs = np.log(weighted.weights) / 2
    ratio = float(np.exp(min(3.29 * logs.std(), np.ptp(logs))))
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
    return Examined(found, mended, price(df, tests))


def _patterns(sample: Sample, fitted: Floats | None) -> Iterator[_Pattern]:
    """Numbers enter by their normal scores, so that no far row decides the pattern."""
    predictors = sample.predictors
    if fitted is not None and predictors and np.ptp(fitted) > 1e-6:
        only = (predictors[0].node,) if len(predictors) == 1 else ()
        yield _Pattern("changes with the fitted values", _scores(fitted), only, Fault.FUNNEL)
    together = []
    for node, next_power, values in predictors:
        if next_power:
            together.append(scores := _scores(values))
            if len(predictors) > 1 or fitted is None or next_power > 2:
                yield _Pattern(f"changes with {label(node)}", scores, (node,))
            yield _Pattern(f"changes with {label(node)}", np.vstack([scores, scores**2]), (node,))
        elif len(np.unique(values)) <= MOST_LEVELS:
            together.append(levels := indicators(values))
            yield _Pattern(f"differs between the levels of {label(node)}", levels, (node,))
    if len(together) > 1:
        yield _Pattern("changes with several predictors", np.vstack(together))
    if np.ptp(sample.precision):
        yield _Pattern("still changes with the weights", _scores(sample.precision))
    for codes in sample.absorbed:
        if len(np.unique(codes)) <= MOST_LEVELS:
            yield _Pattern("differs between the absorbed levels", indicators(codes))


def _scores(values: Floats) -> Floats:
    return np.asarray(special.ndtri(shares_below(values))[None])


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


def _log_variances(trial: Trial, columns: Floats) -> Floats:
    """Scoring steps of the gamma regression of a trial's squares on orthonormal ``columns``."""
    logs = np.zeros(len(trial.sample)) - np.log(trial.weights)
    squares, counts = _squares(trial) / trial.weights, (1 - trial.leverage).clip(0)
    for _ in range(4):
        ratios = squares * np.exp(-logs)
        ratios /= max(ratios @ counts / counts.sum(), 1e-300)
        step = columns @ (counts * (ratios - 1)) @ columns / counts.mean()
        logs += step / max(np.abs(step).max() / 2, 1)  # a long step can overshoot
    return np.asarray(logs.clip(-_WIDEST_LOG_VARIANCE, _WIDEST_LOG_VARIANCE))

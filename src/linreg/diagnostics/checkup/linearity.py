"""Whether the model has the right shape: the search for columns that it lacks."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from linreg.arrays import AnyArray, Floats, Integers
from linreg.diagnostics.checkup import independence
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import (
    ALPHA,
    MOST_LEVELS,
    Examined,
    indicators,
    p_text,
    price,
    sentence,
    shares_below,
    verdict_of,
)
from linreg.diagnostics.checkup.order import step_of
from linreg.diagnostics.checkup.sample import Predictor, Sample
from linreg.diagnostics.checkup.trial import Trial
from linreg.formula.syntax import Node, label

# Explaining less of the residual variance would narrow no interval by even half a percent.
_LARGE_SHARE = 0.01
# Each addition lets the later checks see past it, but few models lack more.
_MOST_ADDITIONS = 3
# These bound the cost: the columns of all products, and of the settings that have replicates.
_MOST_PRODUCTS, _MOST_SETTINGS = 100, 100
_SMALL_DESIGN = 15
_WAVES = 5
# Quarters, days of the week, months and hours. So many cycles are needed to show a season.
_PERIODS, _FEWEST_CYCLES = (4, 7, 12, 24), 3
# Below this product of the errors' and a column's autocorrelations, a variance is at most doubled.
_LITTLE_SHARED = 1 / 3
# Most faults show in a square or a product, so the other additions get less of the level.
_LESSER = 0.25
# Fewer groups cannot tell how much their rows have in common.
_FEWEST_GROUPS = 10


class _Addition(NamedTuple):
    fault: Fault
    variables: tuple[Node, ...]
    columns: Floats
    part: float = 1.0
    """The part of the tests' level that goes to additions of its kind."""
    period: int = 0


class _Test(NamedTuple):
    addition: _Addition
    share: float
    """Of the residual variance, beyond what as many useless columns would take."""
    statistic: float
    df: int
    p_value: float
    """Multiplied by ``tests``."""
    tests: float
    merit: float
    """The fall in BIC."""


def examine(trial: Trial, *, is_series: bool) -> Examined:
    """The worst fault of shape, and the trial with the columns that mend it and any others."""
    additions = list(_additions(trial))
    start, accepted, cost = trial, list[_Test](), 0.0
    while len(accepted) < _MOST_ADDITIONS and (tests := _tests(trial, additions)):
        best = alone = _unless_curve(trial, _best(tests), tests)
        under = trial
        if is_series and best.p_value < ALPHA:
            # A plain bend may stand out from slow swings, though a freer curve does not.
            plainest = next(x for x in tests if x.addition[:2] == best.addition[:2])
            best, under = _under_autocorrelation(trial, best)
            if best.p_value >= ALPHA > plainest.p_value and plainest.df < best.df:
                best, under = _under_autocorrelation(trial, plainest)
        if not accepted:
            found = _diagnosis(best, under)
            if best.p_value >= ALPHA > alone.p_value and alone.share >= _LARGE_SHARE:
                found = _as_swing(_diagnosis(alone, trial))
        if best.p_value >= ALPHA or best.share < _LARGE_SHARE:
            break
        accepted.append(best)
        cost += price(best.df, best.tests)
        trial = trial.allowing("the shape", added=(*trial.added, best.addition.columns))
    else:
        if not accepted:
            return Examined(_without_tests(trial), trial)
    if found.fault is Fault.CURVE and found.verdict == PROBLEM:
        curves = (each.addition for each in accepted if each.addition.fault is Fault.CURVE)
        variables = tuple(dict.fromkeys(each.variables[0] for each in curves))
        found = found._replace(variables=variables, terms=tuple(map(label, variables)))
    gain = len(trial.sample) * (start.log_spread - trial.log_spread)
    return Examined(found._replace(gain=gain), trial, cost)


def _without_tests(trial: Trial) -> Diagnosis:
    sample = trial.sample
    if sample.is_complete and _settings(sample).max() < len(sample) - trial.df:
        return Diagnosis(FINE, "The model has a mean for each setting of the predictors.")
    return Diagnosis(UNTESTED, "No curve or interaction could be added to this model and tested.")


def _diagnosis(best: _Test, trial: Trial) -> Diagnosis:
    fault, variables, *_ = best.addition
    names, p = tuple(map(label, variables)), f"adjusted {p_text(best.p_value)}"
    verdict = verdict_of(best.p_value, is_large=best.share >= _LARGE_SHARE)
    what = {
        Fault.CURVE: "a curve in {}",
        Fault.INTERACTION: "an interaction of {} and {}",
        Fault.BENT_RESPONSE: "a curve in the fitted values",
        Fault.SEASON: f"a season of {best.addition.period} steps in {{}}",
        Fault.NO_INTERCEPT: "an intercept",
        Fault.LACK_OF_FIT: "the replicates show a lack of fit: a mean for each setting",
    }[fault].format(*names)
    clause = f"{what} would explain {best.share:.1%} of the residual variance ({p})"
    if verdict == FINE:
        clause = f"there is no clear sign of a curve or a missing interaction ({p})"
    evidence, period = sentence(trial, clause, verdict), best.addition.period
    return Diagnosis(verdict, evidence, fault, best.share, variables, names, period=period)


def _as_swing(found: Diagnosis) -> Diagnosis:
    """A fault of shape that is significant only if the errors are independent."""
    doubt = "But autocorrelation could feign that: look at fit.plot() to judge which it is."
    return found._replace(
        verdict=SLIGHT, evidence=f"{found.evidence} {doubt}", follows="independence"
    )


def _best(tests: list[_Test]) -> _Test:
    """The significant addition that BIC prefers, else the nearest to significance.

    A missing intercept comes before the others, and lack of fit, which names no cure, after them.
    """
    significant = [test for test in tests if test.p_value < ALPHA]
    if not significant:
        return min(tests, key=lambda test: test.p_value)
    large = [test for test in significant if test.share >= _LARGE_SHARE]
    ranks = {Fault.NO_INTERCEPT: 1, Fault.LACK_OF_FIT: -1}
    return max(large or significant, key=lambda t: (ranks.get(t.addition.fault, 0), t.merit))


def _unless_curve(trial: Trial, best: _Test, tests: list[_Test]) -> _Test:
    """A curve in place of an interaction that it explains, as it can if predictors correlate."""
    if best.addition.fault is not Fault.INTERACTION:
        return best
    own = [(Fault.CURVE, (each,)) for each in best.addition.variables]
    if curves := [test for test in tests if test.addition[:2] in own and test.p_value < ALPHA]:
        curve = _best(curves)
        curved = replace(trial, added=(*trial.added, curve.addition.columns))
        if all(each.p_value * best.tests >= ALPHA for each in _tests(curved, [best.addition])):
            return curve
    return best


def _under_autocorrelation(trial: Trial, test: _Test) -> tuple[_Test, Trial]:
    """The test again with AR(1) errors, whose slow swings look like curves, if they might be so."""
    plain, m = independence.correlation(trial), len(trial.sample)
    if plain.p_value >= plain.level or plain.rho < 0 or _are_replicates_adjacent(trial.sample):
        return test, trial
    curved = replace(trial, added=(*trial.added, test.addition.columns))
    lead = m * (replace(trial, rho=plain.rho).log_spread - curved.log_spread)
    # A short series has so few slow swings that a curve of several columns can follow them all.
    lead *= (curved.df / trial.df) ** 2
    if lead > price(test.df, test.tests):  # the curve alone is clearly the better account
        return test, trial
    # A false curve takes up part of the correlation, so what is left is raised by its error.
    left = max(independence.correlation(curved).rho, 0) + math.sqrt((1 + test.df) / m)
    # Of a random walk it can take up any part, so then it must show in the differences.
    rho = plain.rho if plain.rho > independence.NEAR_ONE else min(left, plain.rho)
    under = trial.allowing("autocorrelation", rho=rho)
    again = [each.p_value for each in _tests(under, [test.addition])]
    # The filter also blurs a predictor that is no series. Least squares loses little with one.
    part = trial.new_parts([test.addition.columns])[0]
    if (shared := plain.rho * np.sum(part[:, 1:] * part[:, :-1]) / test.df) < _LITTLE_SHARED:
        inflation = max((1 + shared) / (1 - shared), 1)
        again.append(float(special.fdtrc(test.df, curved.df, test.statistic / inflation)))
    test = test._replace(p_value=max(min(again, default=1.0) * test.tests, test.p_value))
    return test, trial if test.p_value < ALPHA else under


def _tests(trial: Trial, additions: list[_Addition]) -> list[_Test]:
    """The F test of each. A kind's part of the level is shared among its members."""
    parts = trial.new_parts([each.columns for each in additions]) if additions else []
    groups = _groups(trial.sample)
    tests = [
        _f_test(trial, addition, part, groups)
        for addition, part in zip(additions, parts, strict=True)
        if 0 < len(part) < trial.df - 1
    ]
    members = Counter((test.addition.fault, test.addition.part) for test in tests)
    total = sum(part for _, part in members)
    factors = [total / t.addition.part * members[t.addition.fault, t.addition.part] for t in tests]
    pairs = zip(tests, factors, strict=True)
    return [test._replace(p_value=test.p_value * factor, tests=factor) for test, factor in pairs]


def _f_test(trial: Trial, addition: _Addition, part: Floats, groups: Integers | None) -> _Test:
    """F, over the factor by which a sandwich exceeds its variance (Rao and Scott, 1981).

    So neither unequal scatter nor clusters make a curve.
    """
    df, left_df, m = len(part), trial.df - len(part), len(trial.sample)
    effects = part @ trial.residuals
    left = trial.residuals - effects @ part
    variance = max(float(left @ left) / left_df, 1e-20 * trial.sigma**2)
    ratio = effects @ effects / df / variance
    p_value = special.fdtrc(df, left_df, ratio)
    if p_value < ALPHA:
        own = np.einsum("ij,ij->j", part, part)
        remainder = 1 - trial.leverage - own
        squares = np.where(remainder > 1e-6, left**2 / remainder.clip(1e-6), variance)
        p_value = special.fdtrc(df, left_df, ratio / max(own @ squares / df / variance, 1))
        if groups is not None:
            totals = [_totals(each, left, (trial.basis, part), groups) for each in part]
            excess = max(np.square(totals).sum() / df / variance, 1)
            p_value = max(p_value, special.fdtrc(df, groups.max(), ratio / excess))
    kept = variance / trial.sigma**2
    merit = -m * math.log(kept * left_df / trial.df) - df * math.log(m)
    return _Test(addition, max(1 - kept, 0), float(ratio), df, float(p_value), 1, merit)


def _totals(column: Floats, errors: Floats, bases: tuple[Floats, ...], groups: Integers) -> Floats:
    """Each group's sum of column times errors, raised by its leverage there as in the jackknife."""
    summing = sparse.csr_array((column, (groups, np.arange(len(groups)))))
    fitted = sum(np.square(np.asarray(summing @ each.T)).sum(axis=1) for each in bases)
    leverage = fitted / np.bincount(groups, column**2).clip(1e-300)
    return np.asarray(np.bincount(groups, column * errors) / (1 - leverage).clip(0.25))


def _groups(sample: Sample) -> Integers | None:
    """Codes of the observations whose errors may be related: clusters, or absorbed levels."""
    for codes in (sample.clusters, *sample.absorbed[:1]):
        if codes is not None and (codes := pd.factorize(codes)[0]).max() + 1 >= _FEWEST_GROUPS:
            return codes
    return None


def _additions(trial: Trial) -> Iterator[_Addition]:
    sample = trial.sample
    if not sample.spans_constant:
        yield _Addition(Fault.NO_INTERCEPT, (), np.ones((1, len(sample))))
    for node, next_power, values in (each for each in sample.predictors if each.next_power):
        if (distinct := len(np.unique(values))) > 2:
            scaled = _standardised(values)
            power = math.prod([scaled] * next_power)
            yield _Addition(Fault.CURVE, (node,), np.array([power]))
        if distinct > 3:
            yield _Addition(Fault.CURVE, (node,), np.array([power, power * scaled]), _LESSER)
        if min(distinct, trial.df / 2) > 2 * _WAVES:  # for bends that no low power follows
            waves: AnyArray = np.polynomial.chebyshev.chebvander(
                np.cos(np.pi * shares_below(values)), _WAVES
            )
            yield _Addition(Fault.CURVE, (node,), waves.T[1:], _LESSER)
    yield from _seasons(sample)
    yield from _products(trial)
    if not sample.is_complete:
        return
    if len(sample.predictors) > 1 and not sample.absorbed and np.ptp(fitted := trial.fitted) > 1e-6:
        fitted = _standardised(fitted)
        yield _Addition(Fault.BENT_RESPONSE, (), np.array([fitted**2, fitted**2 * fitted]), _LESSER)
    if sample.absorbed or sample.clusters is not None:  # related rows are no replicates
        return
    settings = _settings(sample)
    if 0 < settings.max() < _MOST_SETTINGS and _has_pure_error(sample, settings):
        yield _Addition(Fault.LACK_OF_FIT, (), indicators(settings), _LESSER)


def _seasons(sample: Sample) -> Iterator[_Addition]:
    """A mean for each place in the usual cycles, along the first predictor that is a clock."""
    for node, _, values in sample.predictors:
        if step := step_of(values):
            ticks = np.round(np.diff(values, prepend=values[0]) / step).cumsum()
            for period in (each for each in _PERIODS if _FEWEST_CYCLES * each <= len(sample)):
                yield _Addition(Fault.SEASON, (node,), indicators(ticks % period), _LESSER, period)
            return


def _products(trial: Trial) -> Iterator[_Addition]:
    """Products of pairs of predictors. If there are too many, those of the strongest."""

    def columns_of(each: Predictor) -> Floats:
        return _standardised(each.values)[None] if each.next_power else indicators(each.values)

    def strength(columns: Floats) -> float:
        return float(np.max(np.abs(columns @ response) / np.linalg.norm(columns, axis=1)))

    sample = trial.sample
    response = trial.fitted - trial.fitted.mean()
    few = (p for p in sample.predictors if p.next_power or len(np.unique(p.values)) <= MOST_LEVELS)
    columns = {each.node: columns_of(each) for each in few if np.ptp(each.values)}
    ranked = sorted(columns, key=lambda node: -strength(columns[node]))
    room = _MOST_PRODUCTS
    for pair in sorted(itertools.combinations(columns, 2), key=lambda p: max(map(ranked.index, p))):
        first, second = (columns[node] for node in pair)
        if len(first) * len(second) <= room:
            room -= len(first) * len(second)
            products = (first[:, None] * second).reshape(-1, len(sample))
            yield _Addition(Fault.INTERACTION, pair, products)


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean()
    return np.asarray(centred / np.abs(centred).max())


def _settings(sample: Sample) -> Integers:
    """A code from 0 for each observation, shared by those with equal predictors."""
    codes = np.zeros(len(sample), dtype=np.intp)
    for values in (*(each.values for each in sample.predictors), *sample.absorbed):
        codes = pd.factorize(codes * len(sample) + pd.factorize(values)[0])[0]
    return codes


def _has_pure_error(sample: Sample, settings: Integers) -> bool:
    """Whether there are true replicates, and not a few chance ties or mere copies of rows."""
    counts, by_setting = np.bincount(settings), pd.Series(sample.observed).groupby(settings)
    varied = np.count_nonzero(by_setting.max() > by_setting.min())
    # A small design may repeat only its centre. Among many settings, a few ties are rounding.
    expected = np.count_nonzero(counts > 1) if len(counts) <= _SMALL_DESIGN else len(counts)
    return bool(len(sample) - len(counts) >= 3 and 2 * varied > expected)


def _are_replicates_adjacent(sample: Sample) -> bool:
    """Whether the rows stand setting by setting, so that lack of fit makes neighbours alike."""
    return bool(np.mean(np.diff(_settings(sample)) == 0) > 1 / 3)

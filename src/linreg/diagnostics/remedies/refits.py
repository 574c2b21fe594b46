"""Changes to a model are tried before they are advised: on its rows, or on a sample of them."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.covariance.choice import with_covariance
from linreg.design.preparation import learn_like, model_of, rows_for
from linreg.diagnostics.checkup.diagnosis import PROBLEM, UNTESTED, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import price
from linreg.diagnostics.checkup.verdicts import diagnose
from linreg.diagnostics.remedies.changes import Change
from linreg.errors import LinregError
from linreg.formula.updating import with_dots_filled, written_out
from linreg.model.refitting import on_rows
from linreg.model.solving import least_squares
from linreg.model.state import State

# A fault that explains 1% of the variance has an F of 40 in so many rows.
_MOST_ROWS, _FEWEST_PER_COLUMN = 4000, 10
# A sample is taken in runs of neighbours, or in whole levels if it gets so many.
_RUN = _FEWEST_LEVELS = 20
# Diagnoses are what costs. Each problem may have so many, or one if the design is wide.
_MOST_DIAGNOSES, _WIDE = 3, 60
# A change is worth a user's while if it leaves no more than this share of a departure.
_LESSENED = 0.75
# A simpler model is easier to read: each parameter, log or odd power must add a tenth to the gain.
_DISCOUNT = 0.9


class Tried(NamedTuple):
    change: Change
    clears: bool
    """False if it only lessens the problem."""
    rival: Change | None = None
    """Another that the data cannot tell from it."""


class _Refit(NamedTuple):
    state: State
    gain: float
    """In the log-likelihood of an observation. That of a power allows for its Jacobian."""


def helps(before: Diagnosis, after: Diagnosis) -> bool:
    """Whether a problem has been cleared or lessened."""
    if after.verdict == PROBLEM:
        return after.size <= _LESSENED * before.size
    return after.verdict != UNTESTED


def is_short(state: State) -> bool:
    """Whether its rows are few enough to try things on them all."""
    return state.rows.length <= max(_MOST_ROWS, _FEWEST_PER_COLUMN * state.solved.rank)


def under(state: State, cov: object) -> State | None:
    """The fit under this covariance; None if that is refused."""
    try:
        return with_covariance(state, cov, quiet=True)
    except LinregError:
        return None


def without(state: State, positions: Sequence[int]) -> State | None:
    """The fit to the other rows, with classical errors; None if they fix fewer coefficients."""
    try:
        new = on_rows(state, state.rows.take(np.delete(np.arange(state.rows.length), positions)))
    except LinregError:
        return None
    return new if new.rank >= state.rank and new.scale > 0 else None


def refit(state: State, change: Change) -> State | None:
    """What `Fit.update` would give, with classical errors; None if it would fail or alias more."""
    old = state.estimator.written_design(state)
    names, functions = tuple(dict(old.model.requests)), old.sources.scope.functions
    try:
        model = model_of(with_dots_filled(change.formula, old.model)[0], names, (), functions)
        model = model_of(written_out(model), names, (), functions)
        if not set(model.requests) <= set(old.model.requests):
            return None
        estimator = replace(state.estimator, **change.options)
        new = estimator.fit(*learn_like(old, model, rows_for(model, old, state.rows)))
    except LinregError:
        return None
    is_sound = new.df_resid > 0 and new.estimate.converged
    return new if is_sound and redundant(new) <= redundant(state) else None


def redundant(state: State) -> int:
    """How many columns the others determine."""
    return len(state.design.columns) - state.rank


class Refits:
    """The changes that have been tried on one fit, whose diagnoses are ``found``.

    They are tried without the ``outliers``, to which no curve or scale is to be bent.
    """

    def __init__(
        self, state: State, found: Mapping[str, Diagnosis], outliers: Sequence[int] = ()
    ) -> None:
        self._state, self._found, self._outliers = state, found, outliers
        self._refits: dict[str, _Refit | None] = {}
        self._diagnoses: dict[str, dict[str, Diagnosis] | None] = {}

    @functools.cached_property
    def _sample(self) -> State:
        state = (self._outliers and without(self._state, self._outliers)) or self._state
        return state if is_short(state) else _on_sample(state)

    def best(self, name: str, changes: Iterable[Change], least_gain: float = 0.0) -> Tried | None:
        """The first that helps an assumption, of the changes that best repay their complexity.

        Each must raise the log-likelihood by more than ``least_gain``.
        """
        merits = []
        for change in {each.call: each for each in changes}.values():
            new, n = self._refit(change), self._sample.observations
            if new and n * new.gain > least_gain:
                added = new.state.parameters - self._sample.parameters
                complexity = added + bool(change.logs) + (change.power not in (0, 1))
                merit = n * new.gain * _DISCOUNT**complexity - complexity * math.log(n) / 2
                merits.append((merit, new.gain, change))
        merits.sort(key=lambda each: -each[0])
        likeliest = [
            x[2] for x in merits[: 1 if self._state.solved.rank > _WIDE else _MOST_DIAGNOSES]
        ]
        if merits and name == "linearity":  # the last resort is what fits best at any cost
            likeliest.append(max(merits, key=lambda each: each[1])[2])
        tried = next(filter(None, (self.effect(name, change) for change in likeliest)), None)
        if tried or name != "linearity":
            return tried
        # One curve can hide another that is as large a share of the little that it leaves.
        for change in likeliest:
            new = self._refit(change)
            explained = -math.expm1(-2 * new.gain) if new and self._diagnosed(change) else 0
            if explained >= _LESSENED * self._found[name].size:
                return Tried(change, clears=False)
        return None

    def is_as_good(self, change: Change, best: Change) -> bool:
        """Whether it has at most one parameter more than the ``best``, and is not clearly worse."""
        new, old = self._refit(change), self._refit(best)
        if not (new and old and new.state.parameters <= old.state.parameters + 1):
            return False
        return self._sample.observations * (old.gain - new.gain) < price(1)

    def effect(self, name: str, change: Change) -> Tried | None:
        """None unless the change helps this assumption, and bends no shape that was right."""
        found = self._diagnosed(change)
        if not found or found["linearity"].verdict == PROBLEM != self._found["linearity"].verdict:
            return None
        before, after = self._found[name], found[name]
        # A row that is an outlier on both scales is not explained by either.
        stays = after.fault is Fault.OUTLIERS and not set(before.rows[:1]).isdisjoint(after.rows)
        is_clear = after.verdict != PROBLEM and not stays
        return Tried(change, is_clear) if helps(before, after) else None

    def _refit(self, change: Change) -> _Refit | None:
        if change.call not in self._refits:
            old, self._refits[change.call] = self._sample, None
            if (new := refit(old, change)) and _spread(old) > 0:
                # An exact fit is as good as can be told.
                ratio = max(_spread(new) / _spread(old), np.finfo(float).tiny)
                gain = _log_slope(old, change.power) - math.log(ratio)
                self._refits[change.call] = _Refit(new, gain)
        return self._refits[change.call]

    def _diagnosed(self, change: Change) -> dict[str, Diagnosis] | None:
        """None if the fit's covariance would refuse the new model, as HC3 does a leverage of 1."""
        if change.call not in self._diagnoses:
            found, choice = self._refit(change), self._state.covariance.choice
            new = found.state if found else None
            is_quick = is_short(self._state) and not (choice.refits or choice.has_own_tests)
            if new and is_quick and not choice.is_classical:
                new = under(new, choice)
            self._diagnoses[change.call] = diagnose(new) if new else None
        return self._diagnoses[change.call]


def _spread(state: State) -> float:
    """The scale that a better formula lowers. That of a fit with instruments need not fall."""
    is_instrumented = bool(state.design.model.endogenous)
    return (least_squares(state.design, state.rows) if is_instrumented else state).scale


def _log_slope(state: State, power: float) -> float:
    """The mean log of the slope of the response's power (Box and Cox, 1964)."""
    if power == 1:
        return 0.0
    values = state.design.observed(state.rows)
    values = np.maximum(values, values[values > 0].min() / 2)  # a zero is a rounded small value
    mean = np.average(np.log(values), weights=state.rows.frequency)
    return float((power - 1) * mean + math.log(abs(power or 1)))


def _on_sample(state: State) -> State:
    """The fit to some of the rows: whole levels of any large factor, or else runs of neighbours."""
    rows, absorbed = state.rows, state.solved.absorbed
    share = max(_MOST_ROWS, _FEWEST_PER_COLUMN * state.solved.rank) / rows.length
    groups = np.arange(rows.length) // _RUN
    if absorbed and absorbed.factors:
        codes = max(absorbed.factors.codes, key=np.max)
        groups = codes if share * codes.max() >= _FEWEST_LEVELS else groups
    count = groups.max() + 1
    is_taken = np.random.default_rng(0).permutation(count) < share * count
    try:
        # A written factor would keep a column for each of the levels that the sample lacks.
        return on_rows(state.solved, rows.take(np.flatnonzero(is_taken[groups])))
    except LinregError:  # the model needs some rare rows
        return state

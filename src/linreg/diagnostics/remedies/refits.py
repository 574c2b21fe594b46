"""Changes to a model are tried before they are advised: on its rows, or on a sample of them."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.covariance.choice import with_covariance
from linreg.design.preparation import learn_like, model_of, rows_for
from linreg.diagnostics.checkup.diagnosis import PROBLEM, UNTESTED, Diagnosis
from linreg.diagnostics.checkup.verdicts import diagnose
from linreg.diagnostics.remedies.changes import Change
from linreg.errors import LinregError
from linreg.formula.updating import with_dots_filled, written_out
from linreg.model.refitting import on_rows
from linreg.model.state import State

# A fault that explains 1% of the variance has an F of 40 in so many rows.
_MOST_ROWS, _FEWEST_PER_COLUMN = 4000, 10
# Diagnoses are what costs. Each problem may have so many, or one if the design is wide.
_MOST_DIAGNOSES, _WIDE = 3, 60
LESSENED = 0.75
"""A change is worth a user's while if it leaves no more than this share of a departure."""
# A log is easier to read than another power, so it is preferred if it is in the 95% interval.
_PRICE_OF_A_POWER = 3.84


class Tried(NamedTuple):
    change: Change
    clears: bool
    """False if it only lessens the problem."""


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
    """The changes that have been tried on one fit, whose diagnoses are ``found``."""

    def __init__(self, state: State, found: Mapping[str, Diagnosis]) -> None:
        self._state, self._found = state, found
        self._sample: State | None = None
        self._fits: dict[str, State | None] = {}
        self._diagnoses: dict[str, dict[str, Diagnosis] | None] = {}

    @property
    def has_all_rows(self) -> bool:
        return self._state.rows.length <= max(_MOST_ROWS, _FEWEST_PER_COLUMN * self._state.rank)

    def best(
        self, name: str, changes: Iterable[Change], *, must_clear: bool = False
    ) -> Tried | None:
        """Of the likeliest changes, the first that clears an assumption, else one that helps it.

        None may fit worse than the model does, or bend a shape that was right.
        """
        before, lessening = self._found[name], None
        ranked = sorted(self._likelier(changes), key=lambda pair: pair[0])
        for _, change in ranked[: 1 if self._state.solved.rank > _WIDE else _MOST_DIAGNOSES]:
            if not (found := self._diagnosed(change)) or found[name].verdict == UNTESTED:
                continue
            if found["linearity"].verdict == PROBLEM != self._found["linearity"].verdict:
                continue
            after = found[name]
            if after.verdict != PROBLEM:
                return Tried(change, clears=True)
            has_moved_on = name == "linearity" and after.variables[:1] != before.variables[:1]
            if not must_clear and (after.size <= LESSENED * before.size or has_moved_on):
                lessening = lessening or Tried(change, clears=False)
        return lessening

    def clears(self, name: str, change: Change) -> bool:
        """Whether a change that `best` chose for one assumption clears this one too."""
        found = self._diagnoses.get(change.call)
        return bool(found and found[name].verdict not in (PROBLEM, UNTESTED))

    def _likelier(self, changes: Iterable[Change]) -> Iterator[tuple[float, Change]]:
        """The changes that fit better, with their BIC. That of a power allows for its Jacobian."""
        for change in {each.call: each for each in changes}.values():
            if self._sample is None:
                self._sample = self._state if self.has_all_rows else _on_sample(self._state)
            old = self._sample
            if change.call not in self._fits:
                self._fits[change.call] = refit(old, change)
            if (new := self._fits[change.call]) is None or not new.scale > 0 or not old.scale > 0:
                continue
            n, power = old.observations, change.power
            deviance = 2 * n * (math.log(new.scale / old.scale) - _log_slope(old, power))
            if deviance < 0:
                price = (new.parameters - old.parameters) * math.log(n)
                yield deviance + price + _PRICE_OF_A_POWER * (power not in (0, 1)), change

    def _diagnosed(self, change: Change) -> dict[str, Diagnosis] | None:
        """None if the fit's covariance would refuse the new model, as HC3 does a leverage of 1."""
        if change.call not in self._diagnoses:
            new, choice = self._fits[change.call], self._state.covariance.choice
            assert new is not None
            self._diagnoses[change.call] = None
            with contextlib.suppress(LinregError):
                is_resampled = choice.refits or choice.has_own_tests
                if self.has_all_rows and not choice.is_classical and not is_resampled:
                    new = with_covariance(new, choice, quiet=True)
                self._diagnoses[change.call] = diagnose(new)
        return self._diagnoses[change.call]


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
    groups = np.arange(rows.length) // 20
    if absorbed and absorbed.factors:
        codes = max(absorbed.factors.codes, key=np.max)
        groups = codes if share * codes.max() >= 20 else groups
    count = groups.max() + 1
    is_taken = np.random.default_rng(0).permutation(count) < share * count
    try:
        return on_rows(state, rows.take(np.flatnonzero(is_taken[groups])))
    except LinregError:  # the model needs some rare rows
        return state

"""Weighing tests, and putting them in words."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import TypeVar

from linreg.diagnostics.checkup.diagnosis import (
    FINE,
    PROBLEM,
    SLIGHT,
)
from linreg.errors import ModelError
from linreg.inference.result import HypothesisTest
from linreg.model.state import State

_Key = TypeVar("_Key")

# Five tests at this level leave about one clean data set in twenty with a false alarm.
ALPHA = 0.01


def verdict_of(p_value: float, is_large: bool) -> str:
    return FINE if p_value >= ALPHA else PROBLEM if is_large else SLIGHT


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def adjusted(best: HypothesisTest, p_value: float) -> str:
    return f"{best.name}, {'adjusted ' * (p_value != best.p_value)}{p_text(p_value)}"


def available(state: State, *tests: Callable[[State], HypothesisTest]) -> list[HypothesisTest]:
    found = []
    for test in tests:
        with contextlib.suppress(ModelError):
            found.append(test(state))
    return [result for result in found if not math.isnan(result.p_value)]


def best_of(
    state: State, *tests: Callable[[State], HypothesisTest]
) -> tuple[HypothesisTest, float]:
    """`strongest` of the available tests. With absorbed effects, a refusal gives its reason."""
    if not (found := available(state, *tests)) and state.absorbed:
        tests[0](state)
    return strongest(found)


def strongest(tests: list[HypothesisTest]) -> tuple[HypothesisTest, float]:
    """The test with the least p-value, and that p-value allowing for there being several."""
    if not tests:
        raise ModelError("The model has too few rows or predictors for this check, or needs none.")
    best = min(tests, key=lambda test: (test.p_value, -size_of(test)))
    return best, min(best.p_value * len(tests), 1.0)


def size_of(test: HypothesisTest) -> float:
    return test.estimate or 0.0


def culprits_of(tests: Mapping[_Key, HypothesisTest]) -> list[_Key]:
    """Those that are significant alone, and not far behind the worst, which they may only echo."""
    least = max(map(size_of, tests.values()), default=0.0) / 3
    ranked = sorted(tests, key=lambda key: -size_of(tests[key]))
    return [
        k for k in ranked if tests[k].p_value * len(tests) < 0.05 and size_of(tests[k]) >= least
    ]

"""Weighing evidence, and putting it in words."""

from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import AnyArray, Floats
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, Diagnosis
from linreg.diagnostics.checkup.trial import Trial

# Five tests at this level leave about one clean data set in twenty with a false alarm.
ALPHA = 0.01
# A log-likelihood ratio that no chance among a few candidates would give.
DECISIVE_GAIN = 10.0
# With fewer residual degrees of freedom no test has a fair chance of finding anything.
FEWEST_DF = 4
# A factor with more levels is not split by level: most would have too few rows to show anything.
MOST_LEVELS = 20


class Examined(NamedTuple):
    """A diagnosis, and the trial that allows for what it found."""

    found: Diagnosis
    trial: Trial
    price: float = 0.0
    """The `price` of the parameters that this took."""


def price(df: int, tests: float = 1) -> float:
    """The gain in log-likelihood that makes df parameters significant, as the best of ``tests``."""
    return float(special.chdtri(df, ALPHA / tests)) / 2


def verdict_of(p_value: float, *, is_large: bool, level: float = ALPHA) -> str:
    """A departure is a problem if it is both significant and large."""
    return FINE if not p_value < level else PROBLEM if is_large else SLIGHT


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {min(p_value, 1):.2g}"


def in_words(names: tuple[str, ...] | list[str]) -> str:
    """Names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sentence(trial: Trial, clause: str, verdict: str = FINE) -> str:
    """The clause as a sentence, which says what the trial allows for."""
    if trial.allowed:
        clause = f"allowing for {in_words(trial.allowed)}, {clause}"
    return f"{clause[0].upper()}{clause[1:]}.{' That is small.' * (verdict == SLIGHT)}"


def shares_below(values: Floats) -> Floats:
    """Each value's rank as a share from 0 to 1. Those that differ by rounding alone are tied."""
    order = np.argsort(values)
    ranked = values[order]
    starts = np.flatnonzero(np.diff(ranked, prepend=-np.inf) > 1e-9 * (ranked[-1] - ranked[0]))
    counts = np.diff(starts, append=len(values))
    shares = np.empty(len(values))
    shares[order] = np.repeat(starts + counts / 2, counts) / len(values)
    return shares


def normal_scores(values: Floats) -> Floats:
    """The normal quantile at each value's rank, as one column, (1, m)."""
    return np.asarray(special.ndtri(shares_below(values))[None])


def indicators(codes: AnyArray) -> Floats:
    """A column for each level but the first, (levels - 1, m)."""
    return np.asarray(np.equal.outer(np.unique(codes)[1:], codes), float)

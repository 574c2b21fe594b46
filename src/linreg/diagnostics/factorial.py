"""The effects of a two-level factorial without replicates, and Lenth's (1989) test of them.

The effects come from the runs and not from the coefficients, so the coding plays no part.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.design.points import names_in, stored_at
from linreg.errors import ModelError, ModelWarning, counted, listing, warn
from linreg.linalg.extended import ROUNDOFF
from linreg.model.estimator import Capability
from linreg.model.state import State

_MOST_RUNS = 1024
_MOST_INTERACTIONS = 20_000
_SIMULATED_EFFECTS = 2_000_000
# Rounded data give exact ties, which the rounding of a change of units must not break.
_JUST_UNDER = 1 - 1e-9
# In the alphabet's order, each of these pairs has its high level first.
_HIGH_THEN_LOW = {("+", "-"), ("+", "\u2212"), ("high", "low"), ("hi", "lo"), ("h", "l")}
_HIGH_THEN_LOW |= {("large", "small"), ("long", "short"), ("fast", "slow")}

Word = tuple[str, ...]
"""The factors of a main effect or an interaction."""


class _Factor(NamedTuple):
    codes: Integers
    """Each run's level, as a position in ``levels``."""
    levels: list[object]
    is_numeric: bool


def lenth(state: State) -> pd.DataFrame:
    """t = effect / PSE, referred to its own distribution when no effect is active."""
    state.require(Capability.SUMS_OF_SQUARES, "Lenth's test")
    state.refuse_absorbed("Lenth's test", "Write blocks as terms, in factors of two levels.")
    model = state.design.model
    terms = [[name for part in term for name in sorted(names_in(part))] for term in model.terms]
    factors = {name: _factor(state, name) for name in dict.fromkeys(itertools.chain(*terms))}
    is_corner = ~_centre_points(factors, state.rows.length)
    signs, ends = {}, {}
    for name, (codes, levels, _) in factors.items():
        low, high = codes[is_corner].min(), codes[is_corner].max()
        if not _in_order(state, name, levels[low], levels[high]):
            low, high = high, low
        if low != high:  # else it only marks the centre points
            signs[name] = np.where(codes[is_corner] == high, 1.0, -1.0)
            ends[name] = levels[low], levels[high]
    _check_runs(state, signs, is_corner)
    own: list[Word] = [(name,) for name in signs]
    own += [tuple(dict.fromkeys(term)) for term in terms if signs.keys() >= set(term) and term]
    names, contrasts, aliases = _contrasts(state, signs, own)

    y = (state.design.observed(state.rows) - state.design.offset(state.rows))[is_corner]
    effects = contrasts @ (y - y[0]) / (len(y) / 2)
    effects[np.abs(effects) <= 4 * ROUNDOFF * np.abs(y).max()] = 0
    pse = pseudo_standard_errors(np.abs(effects)[None]).item()
    if not pse:
        pse = math.nan
        warn("Too many effects are exactly 0 to judge the rest by, so t is NaN.", ModelWarning)
    t, (null, simultaneous) = effects / pse, _null_distribution(len(effects))
    beyond = len(null) - null.searchsorted(np.abs(t) * _JUST_UNDER)
    p_values = np.where(np.isnan(t), np.nan, (beyond + 1) / (len(null) + 1))
    columns = {"effect": effects, "t": t, "p_value": p_values, "aliases": aliases}
    table = pd.DataFrame(columns, pd.Index(names, name="term"))
    table.attrs = {
        "pse": pse,
        "margin": pse * float(null[int(0.95 * len(null))]),
        "simultaneous_margin": pse * simultaneous,
        "levels": ends,
    }
    return table


def pseudo_standard_errors(sizes: Floats) -> Floats:
    """For each row of |effects|: 1.5 times the median of those under 2.5 s, s = 1.5 * median."""
    sizes, each = np.sort(sizes), np.arange(len(sizes))

    def scale(count: Integers | int) -> Floats:
        return np.asarray(0.75 * (sizes[each, (count - 1) // 2] + sizes[each, count // 2]))

    kept = (sizes < 2.5 * _JUST_UNDER * scale(sizes.shape[1])[:, None]).sum(axis=1)
    return scale(np.maximum(kept, 1))


@functools.lru_cache(maxsize=2)
def _null_distribution(count: int) -> tuple[Floats, float]:
    """Sorted draws of |t| among ``count`` inactive effects, and the 95% point of their largest.

    Lenth's own t with count / 3 df rejects too seldom: 2% of 7 such effects at a nominal 5%.
    """
    random = np.random.default_rng(0)
    sizes = np.abs(random.standard_normal((_SIMULATED_EFFECTS // count, count)))
    sizes /= pseudo_standard_errors(sizes)[:, None]
    return np.sort(sizes, axis=None), float(np.quantile(sizes.max(axis=1), 0.95))


def _factor(state: State, name: str) -> _Factor:
    position = stored_at(state.design, name)[0]
    variable, values = state.rows.variables[position], state.rows.values[position]
    distinct, codes = np.unique(values, return_inverse=True)
    levels = [variable.levels[int(x)] if variable.is_factor else x for x in distinct.tolist()]
    if len(levels) > 3:
        raise _not_two_levels(name, levels)
    return _Factor(codes, levels, all(map(pd.api.types.is_number, levels)))


def _in_order(state: State, name: str, low: object, high: object) -> bool:
    """Whether two levels are the low one and then the high one."""
    for each in state.design.sources.categories:
        if each.name == name and each.contrast == "treatment" and each.reference:
            return bool(each.levels[each.reference] != high)
    return (str(low).lower(), str(high).lower()) not in _HIGH_THEN_LOW


def _not_two_levels(name: str, levels: list[object]) -> ModelError:
    return ModelError(
        f"Lenth's test needs factors of two levels, apart from centre points, and {name!r} has "
        f"{len(levels):,}: {listing(levels, 5)}. Use anova(), or write four blocks as two factors."
    )


def _centre_points(factors: dict[str, _Factor], length: int) -> Mask:
    """The runs in which every factor with three levels is at the one that no other run has."""
    three = {name: each for name, each in factors.items() if len(each.levels) == 3}
    shared: set[bytes] | None = None
    for name, (codes, levels, is_numeric) in three.items():
        middles = [np.argsort(np.array(levels))[1]] if is_numeric else range(3)
        own = {(codes == middle).tobytes() for middle in middles}
        shared = own if shared is None else shared & own
        if not shared or (name == [*three][-1] and len(shared) > 1):
            raise _not_two_levels(name, levels)
    return np.frombuffer(shared.pop(), bool) if shared else np.zeros(length, bool)


def _check_runs(state: State, signs: dict[str, Floats], is_corner: Mask) -> None:
    rows, count = state.rows, int(is_corner.sum())
    if len(signs) < 2:
        raise ModelError("Lenth's test needs a factorial: two or more factors of two levels.")
    if rows.precision is not None and np.ptp(rows.precision[is_corner]):
        raise ModelError(
            "Lenth's test needs independent effects of one variance, which unequal weights do not "
            "give. Use update(weights=None)."
        )
    frequency = None if rows.frequency is None else rows.frequency[is_corner]
    cells = np.unique(np.array([*signs.values()]), axis=1, return_inverse=True)[1].ravel()
    if np.bincount(cells, frequency).min() > 1:
        raise ModelError(
            f"Lenth's test is for runs without replicates, and every setting of "
            f"{listing(signs, 6, str)} is repeated. Use the t tests of summary(), or add any "
            "factor that the model leaves out."
        )
    if frequency is not None and frequency.max() > 1:
        raise _not_orthogonal(state, "freq= repeats some of the runs")
    if count > _MOST_RUNS:
        raise ModelError(
            f"Lenth's test takes at most {_MOST_RUNS:,} runs, and there are {count:,}. Leave out "
            "the highest interactions, and use the t tests of summary()."
        )


def _not_orthogonal(state: State, cause: str) -> ModelError:
    lost = state.counts.source_length - state.counts.length
    dropped = f" The fit dropped {counted(lost, 'run')} of the data." if lost else ""
    return ModelError(
        f"Lenth's test needs an orthogonal design, and here {cause}.{dropped} Supply any run that "
        "is missing, or fit fewer terms and use the t tests of summary()."
    )


def _interactions(names: list[str]) -> Iterator[Word]:
    """From the shortest, for as long as those of one order are not too many."""
    for order in range(2, len(names) + 1):
        if math.comb(len(names), order) > _MOST_INTERACTIONS:
            return
        yield from itertools.combinations(names, order)


def _contrasts(
    state: State, signs: dict[str, Floats], own: list[Word]
) -> tuple[list[str], Floats, list[str]]:
    """The names, columns (m, runs) and aliases of the effects that the runs can tell apart.

    The model's ``own`` come first. The others count too, since the small ones measure the noise.
    """
    words: dict[frozenset[str], Word] = {}
    for word in (*own, *_interactions([*signs])):
        words.setdefault(frozenset(word), word)
    # Words are aliases if their columns are equal, up to the sign.
    groups: dict[bytes, list[tuple[Word, float]]] = {}
    for word in words.values():
        column = functools.reduce(np.multiply, (signs[name] for name in word))
        groups.setdefault((column == column[0]).tobytes(), []).append((word, column[0]))
    runs = len(column)
    groups.pop(np.ones(runs, bool).tobytes(), None)  # the defining relation
    names, aliases, modelled, in_part = ["the mean"], [], set(own), []
    chosen = np.ones((runs, runs))
    for pattern, ((word, sign), *others) in groups.items():
        name, column = ":".join(word), np.where(np.frombuffer(pattern, bool), sign, -sign)
        if not (overlaps := chosen[: len(names)] @ column).any():
            chosen[len(names)] = column
            names.append(name)
            aliases.append({each: bool(its_sign != sign) for each, its_sign in others})
        elif word in modelled and overlaps[0]:
            high = int((column > 0).sum())
            raise _not_orthogonal(state, f"{name} is high in {high} runs and low in {runs - high}")
        elif word in modelled:
            other = np.abs(overlaps).argmax()
            r = overlaps[other] / runs
            raise _not_orthogonal(state, f"{name} has a correlation of {r:.2g} with {names[other]}")
        elif len(word) == 2:
            in_part.append(column)
    contrasts = chosen[1 : len(names)]
    partial = np.count_nonzero(np.reshape(in_part, (-1, runs)) @ contrasts.T, axis=0)
    pairs = zip(aliases, partial.tolist(), strict=True)
    return names[1:], contrasts, [_in_words(each, count, modelled) for each, count in pairs]


def _in_words(is_negative: dict[Word, bool], partial: int, modelled: set[Word]) -> str:
    """An effect's shortest aliases, any in the model, and how many more are ``partial``."""
    longest = 2 if partial else max(2, min(map(len, is_negative), default=0))
    shown = (word for word in is_negative if len(word) <= longest or word in modelled)
    texts = ["-" * is_negative[word] + ":".join(word) for word in shown]
    texts += [f"part of {counted(partial, 'two-factor interaction')}"] if partial else []
    return ", ".join(texts)

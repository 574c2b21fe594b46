"""The differences between marginal means, with p-values that allow for their number."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import ModelError, OptionError, suggestion
from linreg.inference.combinations import leans, rounding_in, with_own_tests
from linreg.linalg.solver import row_lengths
from linreg.model.goodness import sigma
from linreg.model.state import State
from linreg.prediction.extra_variance import with_extra_variance
from linreg.prediction.marginal.averages import (
    Averages,
    estimates_of,
    product_index,
    warn_if_broken,
    warn_if_lost,
    with_errors,
)
from linreg.prediction.marginal.multiplicity import adjusted, with_control
from linreg.stats.dunnett import MOST_COMPARISONS
from linreg.stats.student import t_beyond, t_ratios, two_sided
from linreg.terms.categorical import level_text

_MOST_PAIRS = 1_000_000
_CELLS_AT_ONCE = 1_000_000
# Fewer pairs than this in a group are as quick one by one.
_MANY_PAIRS = 300
_MOST_CANCELLED = 1000


class MeansSource(NamedTuple):
    """What a table of means was made from. Pairs come from this, and never from the table."""

    state: State
    averages: Averages
    groups: dict[str, list[Any]]
    compared: dict[str, list[Any]]
    level: float
    along: Floats | None
    """With estimated jumps, a column for each mean: the places that it averages over."""


def pair_table(source: MeansSource, adjust: str, level: float, control: Any) -> pd.DataFrame:
    """The table of `Means.pairs`: all pairs in each group, or each mean less the ``control``."""
    state = source.state
    names = [_text(cell) for cell in itertools.product(*source.compared.values())]
    starts = np.arange(0, len(source.averages.offsets), len(names))[:, None]
    count = len(starts) * (math.comb(len(names), 2) if control is None else len(names) - 1)
    if not 0 < count <= _MOST_PAIRS:
        raise ModelError(
            f"These means make {count:,} pairs, and pairs() takes from 1 to {_MOST_PAIRS:,}. "
            "Choose the levels to compare with at=."
        )
    if adjust == "dunnett" and count > MOST_COMPARISONS:
        raise ModelError(
            f"These means make {count:,} comparisons, and Dunnett's adjustment takes up to "
            f"{MOST_COMPARISONS}. Use adjust='holm', or choose levels with at=."
        )
    if control is None:
        first, second = np.triu_indices(len(names), 1)
    else:
        second = np.full(len(names) - 1, _control_among(names, control))
        first = np.delete(np.arange(len(names)), second[0])
    texts = np.array(names, object)
    pairs = ((texts + " - ")[first] + texts[second]).tolist()
    index = product_index({**source.groups, "pair_" if "pair" in source.groups else "pair": pairs})
    places = np.stack([(starts + first).ravel(), (starts + second).ravel()])
    take = source.averages.take
    estimate, se, df, broken = _estimate_pairs(state, source.averages, len(names), places)
    warn_if_lost(state, se, broken)
    if (along := source.along) is not None:
        weights = np.repeat([[1.0], [-1.0]], len(along), axis=0) / len(along)
        se = with_extra_variance(state, se, np.vstack([along[:, each] for each in places]), weights)
    warn_if_broken(state, "difference", index, broken)

    t = t_ratios(estimate, se)
    columns = {"estimate": estimate, "se": se, "t": t}
    if (has_own_tests := state.covariance.choice.has_own_tests) or adjust == "dunnett":
        whitened = estimates_of(state, take(places[0]).minus(take(places[1]))).whitened
    if has_own_tests:  # what is adjusted is the t that would have each one's p-value
        own = with_own_tests(state, columns, whitened, None)["p_value"]
        t = np.array([*map(t_beyond, df, own)])
    families, df = t.reshape(len(starts), -1), df.reshape(len(starts), -1)
    if adjust == "dunnett":
        p_values, critical = with_control(
            state, families, df, whitened.reshape(*families.shape, -1), level
        )
    else:
        p_values, critical = adjusted(families, len(names), df, adjust, level)
    margin = np.ravel(critical) * se
    columns |= {"p_value": p_values.ravel(), "lower": estimate - margin, "upper": estimate + margin}
    if has_own_tests:
        levels = 1 - two_sided(critical, df).ravel().round(9)
        columns = with_own_tests(state, columns, whitened, levels) | {"p_value": p_values.ravel()}
    return pd.DataFrame(columns, index)


def _control_among(names: list[str], control: Any) -> int:
    cell = tuple(control) if isinstance(control, tuple | list) else (control,)
    as_numbers = _text(tuple(int(each) if isinstance(each, bool) else each for each in cell))
    text = as_numbers if as_numbers in names else _text(cell)
    if text not in names:
        raise OptionError(f"control={control!r} is not among the means. {suggestion(text, names)}")
    return names.index(text)


def _text(cell: tuple[Any, ...]) -> str:
    text = ", ".join(map(level_text, cell))
    return f"({text})" if len(cell) > 1 or " - " in text else text


def _estimate_pairs(
    state: State, means: Averages, size: int, places: Integers
) -> tuple[Floats, Floats, Floats, Mask]:
    """`with_errors` for the pairs at ``places`` (2, m), the same in each group of ``size``."""
    starts, count = range(0, len(means.offsets), size), places.shape[1]
    first, second = places[:, : count // len(starts)]
    estimate, se, df = np.full((3, count), float(state.df_tests))
    broken, is_left = np.zeros(count, bool), np.ones(count, bool)
    if len(first) > max(_MANY_PAIRS, size) and not state.covariance.choice.df_vary:
        groups = (means.take(start + np.arange(size)) for start in starts)
        found = [_from_covariance(state, group, first, second) for group in groups]
        estimate, se, is_left = map(np.concatenate, zip(*found, strict=True))
    left, step = np.flatnonzero(is_left), _CELLS_AT_ONCE // state.basis.layout.width + 1
    for some in (left[i : i + step] for i in range(0, len(left), step)):
        pairs = means.take(places[0, some]).minus(means.take(places[1, some]))
        estimate[some], se[some], df[some], broken[some] = with_errors(state, pairs, 0.0)
    return estimate, se, df, broken


def _from_covariance(
    state: State, means: Averages, first: Integers, second: Integers
) -> tuple[Floats, Floats, Mask]:
    """The value and error of each ``first`` less its ``second``, and which of them are in doubt.

    The variance is Vaa + Vbb - 2 Vab. Those in doubt lost digits by cancelling, or involve a mean
    that is not estimable. They must be worked out one by one, which costs the square of the
    design's columns each.
    """
    # What all the means share goes first, and exactly, by measuring them from the best known.
    lengths = np.nan_to_num(row_lengths(estimates_of(state, means).whitened), nan=np.inf)
    origin = means.take(np.array([lengths.argmin()]))
    values, whitened, broken = estimates_of(state, means.minus(origin))
    unit = row_lengths(whitened[~broken]).max() or 1.0  # so that squares stay in range
    whitened = whitened / unit

    def variances_from(covariance: Floats) -> tuple[Floats, Mask]:
        own = covariance.diagonal()[first], covariance.diagonal()[second]
        variances = own[0] + own[1] - 2 * covariance[first, second]
        return variances, _MOST_CANCELLED * variances < np.abs(own[0]) + np.abs(own[1])

    classical, in_doubt = variances_from(whitened @ whitened.T)
    variances = classical
    if (meat := state.covariance.meat) is not None:
        variances, is_lost = variances_from(whitened @ meat @ whitened.T)
        is_lost |= variances < _MOST_CANCELLED * rounding_in(meat) * classical
        if (nested := state.covariance.nested) is not None:
            products = nested @ whitened.T
            has_none = leans(products[:, first] - products[:, second], np.sqrt(np.abs(classical)))
            variances[has_none], is_lost[has_none] = np.nan, False
        in_doubt |= is_lost
    estimates = values[first] - values[second]
    errors = unit * sigma(state) * np.sqrt(np.abs(variances))  # a negative one is in doubt
    in_doubt |= _MOST_CANCELLED * np.fmax(np.abs(estimates), errors) < np.abs(values[first])
    return estimates, errors, in_doubt | broken[first] | broken[second]

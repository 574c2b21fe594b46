"""Factors whose levels each occur within only some levels of others, as subjects in sequences.

A mean averages such a factor within those others, since the cells that do not exist have no mean.
"""

import contextlib
import itertools
import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from linreg.errors import ModelError
from linreg.inference.flags import inputs_of_terms
from linreg.prediction.marginal.reference_grid import MOST_NUMBERS, ReferenceGrid, Shares


def nested_shares(
    grid: ReferenceGrid, compared: Collection[str], by: Collection[str], proportional: bool
) -> dict[str, Shares]:
    """For each factor that is averaged within others, its weights in each of their cells."""
    if not grid.state.solution.factor.aliased:  # so there is no empty cell to avoid
        return {}
    whole, named = ReferenceGrid(grid.state, {}, ()), {*compared, *by}
    factors = [x for x, axis in whole.axes.items() if axis.size > 1 and whole.stored_levels(x)]
    determined = {pair for pair in itertools.permutations(factors, 2) if _determines(whole, *pair)}
    terms = inputs_of_terms(grid.state.design)

    def is_nested(inner: str, outer: str) -> bool:
        own = [inner in term for term in terms if outer in term]
        if not all(own) and all(outer in term for term in terms if inner in term):
            return (outer, inner) not in determined
        # Unless the formula nests them, a factor that another determines has no differences.
        return (inner, outer) in determined and outer not in compared

    given: dict[str, list[str]] = {}
    for name in factors:
        outer = [each for each in factors if each != name and is_nested(name, each)]
        if name in named or (grid.axes[name].size == 1 and not proportional):
            given |= {x: [name] for x in outer if (name, x) in determined and x not in named}
        elif outer and (named.intersection(outer) or not proportional):
            nearest = [x for x in outer if not any((other, x) in determined for other in outer)]
            given.setdefault(name, nearest)
    found = {}
    for name, others in given.items():
        with contextlib.suppress(ModelError):  # then the means that need it are not estimable
            found[name] = _conditional(whole, grid, [*others, name], proportional)
    return {name: shares for name, shares in found.items() if shares is not None}


def _determines(whole: ReferenceGrid, inner: str, outer: str) -> bool:
    """Whether ``inner`` has more levels, and each is known to occur with one level of ``outer``."""
    if whole.axes[inner].size > whole.axes[outer].size:
        with contextlib.suppress(ModelError):
            return bool(np.count_nonzero(whole.shares([inner, outer])) == whole.axes[inner].size)
    return False


def _conditional(
    whole: ReferenceGrid, grid: ReferenceGrid, names: list[str], proportional: bool
) -> Shares | None:
    """Weights on the last factor that sum to 1 in each cell of the others, if any is empty."""
    if math.prod(whole.axes[name].size for name in names) > MOST_NUMBERS:
        return None
    shares = (whole.exact_shares if proportional else whole.shares)(names)
    if shares.all():
        return None
    places = (pd.Index(whole.levels(name)).get_indexer(grid.levels(name)) for name in names)
    weights = (shares if proportional else 1.0 * (shares > 0))[np.ix_(*places)]
    weights[~weights.any(axis=-1)] = 1  # a mean that needs such a cell is then not estimable
    return Shares(names, weights / weights.sum(axis=-1, keepdims=True))

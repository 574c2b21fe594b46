"""The ``absorbed`` section: each level's effect on every column, from which predictions follow."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.design.design import Design
from linreg.linalg.extended import FULL_SLICES, Pair, add, product
from linreg.model.absorbed import Absorbed, Grouping, Withheld, stored_positions
from linreg.model.aliasing import breaks_dependency
from linreg.model.state import State
from linreg.stored.fields import Field, Json, write_numbers


def write_absorbed(state: State, absorbed: Absorbed) -> Json:
    """The section, with what rounding took from the effects if predictions need it."""
    # A written factor's every level has an error, for which its means are needed.
    is_needed = state.design.model.absorbs_terms
    if absorbed.withheld is None and absorbed.is_private.any() and not is_needed:
        absorbed = _without_rows(state, absorbed)
    (high, low), withheld = absorbed.effects, absorbed.withheld
    precise = bool(state.solution.factor.slices)
    return {
        "cells": [
            None if each.cells is None else list(map(list, each.cells.tolist()))
            for each in absorbed.groupings
        ],
        "effects": list(map(write_numbers, high)),
        "effects_low": list(map(write_numbers, low)) if precise or absorbed.is_delicate else None,
        "weights": write_numbers(absorbed.totals),
        "null_vectors": list(map(write_numbers, absorbed.null_vectors)),
        "rank": absorbed.parameters,
        "rank_is_exact": bool(absorbed.is_rank_exact),
        "singletons": absorbed.singleton_count,
        "column_lengths": write_numbers(absorbed.raw_norms),
        "delicate": absorbed.is_delicate,
        "withheld": withheld
        and {"means": write_numbers(withheld.means), "aliases": withheld.hides_aliases},
    }


def _without_rows(state: State, absorbed: Absorbed) -> Absorbed:
    """The effects, with their factor's average in place of those of each private level.

    The response's effect makes up the difference, so predictions stay as they are. So does an
    aliased column's, which tells what is estimable, unless the level has one row.
    """
    factor, is_lone, is_private = state.fitted_factor, absorbed.is_lone, absorbed.is_private
    averages = np.empty_like(absorbed.effects.high)
    for start, stop in itertools.pairwise(absorbed.starts):
        own, totals = absorbed.effects.high[:, start:stop], absorbed.totals[start:stop]
        averages[:, start:stop] = np.average(own, axis=1, weights=totals, keepdims=True)
    gaps = add(absorbed.effects, Pair(-averages))
    needed = [*factor.aliased, -1]  # each of these columns of the inverse has its own 1
    combinations = factor.inverse.take(np.s_[:, needed]).transposed()
    shifts = Pair(np.zeros_like(averages), np.zeros_like(averages))
    shifts.high[needed], shifts.low[needed] = product(
        combinations, gaps, FULL_SLICES, absorbed.raw_norms
    )
    shifts.high[:-1, is_lone] = shifts.low[:-1, is_lone] = 0
    parts = zip(add(Pair(averages), shifts), absorbed.effects, strict=True)
    hides_aliases = bool(factor.aliased) and breaks_dependency(state, gaps.high)[is_lone].any()
    return replace(
        absorbed,
        effects=Pair(*(np.where(is_private, new, old) for new, old in parts)),
        totals=np.where(is_lone, 0, absorbed.totals),
        withheld=Withheld(absorbed.means, bool(hides_aliases)),
    )


def read_absorbed(field: Field, design: Design) -> Absorbed:
    """The effects of a design's absorbed factors, without rows."""
    factors, width = design.model.absorbed, len(design.columns) + 1
    entries = zip(field.get("cells").items(len(factors)), factors, strict=True)
    groupings = [_read_grouping(entry, design, names) for entry, names in entries]
    size = sum(each.size for each in groupings)
    high, remainder = field.get("effects").rows(width, size), field.get("effects_low")
    low = np.zeros_like(high) if remainder.is_null else remainder.rows(width, size)
    totals, entry, withheld = field.get("weights").lengths(size), field.get("withheld"), None
    if not entry.is_null:
        withheld = Withheld(entry.get("means").numbers(width), entry.get("aliases").flag())
    return Absorbed(
        groupings,
        Pair(high, low),
        totals,
        field.get("null_vectors").rows(2, size),
        field.get("rank").whole(1, size),
        field.get("rank_is_exact").flag(),
        field.get("singletons").whole(0, size),
        field.get("column_lengths").lengths(width),
        field.get("delicate").flag(),
        lone=totals == 0,
        withheld=withheld,
    )


def _read_grouping(field: Field, design: Design, names: tuple[str, ...]) -> Grouping:
    stored_at = stored_positions(design.model, names)
    sizes = [len(design.variables[i].levels) for i in stored_at]
    if len(names) == 1:
        return Grouping(names[0], stored_at, sizes[0])
    cells = [
        tuple(k.whole(0, size - 1) for k, size in zip(cell.items(len(sizes)), sizes, strict=True))
        for cell in field.items()
    ]
    field.require(cells and len(set(cells)) == len(cells), "different cells")
    return Grouping(":".join(names), stored_at, len(cells), pd.MultiIndex.from_tuples(cells))

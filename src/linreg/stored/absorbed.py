"""The ``absorbed`` section: each level's effect on every column, from which predictions follow."""

import numpy as np
import pandas as pd

from linreg.design.design import Design
from linreg.linalg.extended import Pair
from linreg.model.absorbed import Absorbed, Grouping, stored_positions
from linreg.stored.fields import Field, Json, write_numbers


def write_absorbed(absorbed: Absorbed, *, precise: bool) -> Json:
    """The section, with what rounding took from the effects if predictions need it."""
    high, low = absorbed.effects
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
    }


def read_absorbed(field: Field, design: Design) -> Absorbed:
    """The effects of a design's absorbed factors, without rows."""
    factors, width = design.model.absorbed, len(design.columns) + 1
    entries = zip(field.get("cells").items(len(factors)), factors, strict=True)
    groupings = [_read_grouping(entry, design, names) for entry, names in entries]
    size = sum(each.size for each in groupings)

    def matrix(key: str, height: int) -> np.ndarray:
        return np.array([row.numbers(size) for row in field.get(key).items(height)])

    high = matrix("effects", width)
    low = np.zeros_like(high) if field.get("effects_low").is_null else matrix("effects_low", width)
    return Absorbed(
        groupings,
        Pair(high, low),
        field.get("weights").lengths(size),
        matrix("null_vectors", 2),
        field.get("rank").whole(1, size),
        field.get("rank_is_exact").flag(),
        field.get("singletons").whole(0, size),
        field.get("column_lengths").lengths(width),
        field.get("delicate").flag(),
    )


def _read_grouping(field: Field, design: Design, names: tuple[str, ...]) -> Grouping:
    stored_at = stored_positions(design.model, names)
    sizes = [len(design.sources.scope.variables[i].levels) for i in stored_at]
    if len(names) == 1:
        return Grouping(names[0], stored_at, sizes[0])
    cells = [
        tuple(k.whole(0, size - 1) for k, size in zip(cell.items(len(sizes)), sizes, strict=True))
        for cell in field.items()
    ]
    field.require(cells and len(set(cells)) == len(cells), "different cells")
    return Grouping(":".join(names), stored_at, len(cells), pd.MultiIndex.from_tuples(cells))

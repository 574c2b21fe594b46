"""The ``sample`` section: what a fit knows of its rows without holding them."""

import math
from collections import Counter
from typing import Any

import numpy as np

from linreg.data.rows import Counts, Weighting
from linreg.design.design import Design
from linreg.design.points import numeric_names
from linreg.design.weighting import parsed
from linreg.inference.flags import flag_names
from linreg.model.row_facts import all_ranges, constant_direction, moments, offset_means
from linreg.model.state import Cell, CellCounts, Constraint, RowFacts, State
from linreg.prediction.cells import cell_counts
from linreg.prediction.constraints import constraints
from linreg.prediction.extrapolation import greatest_leverage, leverage_limit
from linreg.prediction.marginal.reference_grid import axis_names
from linreg.stored.fields import Field, Json, write_number, write_numbers

_WHY = "This fit was read from JSON, which holds none. Fit the model again on the data."


def write_sample(state: State) -> Json:
    """The ``sample`` section of a fit: counts, sums, and each variable's range and moments."""
    counts, variables = state.counts, state.design.variables
    rule = counts.weighting
    ranges = np.transpose(state.remember(all_ranges))
    spreads = np.transpose(state.remember(moments))
    described: list[Json] = [None] * len(variables)
    for i, variable in enumerate(variables[: len(ranges)]):
        if not (variable.is_factor or np.isnan(ranges[i, 0])):
            values = write_numbers([*ranges[i], *(spreads[i] if i < len(spreads) else ())])
            described[i] = dict(zip(("min", "max", "mean", "sd"), values, strict=False))
    # A saved fit that absorbs several factors has no leverages to compare with the greatest.
    is_unused = state.written and len(state.written.factors) > 1
    greatest = leverage_limit(counts) if is_unused else state.remember(greatest_leverage)
    is_implied = state.spans_constant and not state.solved.basis.layout.has_ones
    return {
        "observations": int(state.observations),
        "rows_used": int(counts.length),
        "rows_given": int(counts.source_length),
        "rows_missing": int(counts.missing_count),
        "missing_in": [[name, int(count)] for name, count in counts.missing_in.items()],
        "precision_weights": counts.has_precision,
        "weights_expression": rule and {"text": rule.text, "columns": [*rule.columns]},
        "frequency_weights": counts.has_frequency,
        "total_weight": write_number(state.total_weight),
        "sum_log_precision": write_number(state.log_precision),
        "explained_length": None if math.isnan(state.explained) else write_number(state.explained),
        "spans_constant": bool(state.spans_constant),
        "constant": write_numbers(constant_direction(state.solved)) if is_implied else None,
        "variables": described,
        "offset_means": write_numbers(state.remember(offset_means)),
        "greatest_leverage": write_number(greatest),
        "cells": _write_cells(state),
        "constraints": [
            [[name, write_number(weight)] for name, weight in each.items()]
            for each in state.remember(constraints)
        ],
    }


def _levels(design: Design) -> dict[str, tuple[Any, ...]]:
    """Each factor's levels, stored or computed. A cell is saved as positions among them."""
    stored = {each.name: each.levels for each in design.variables if each.is_factor}
    return {**{each.name: each.levels for each in design.sources.categories}, **stored}


def _write_cells(state: State) -> Json:
    if (groups := state.remember(cell_counts)) is None:
        return None
    levels, written = _levels(state.design), []
    numbers = set(numeric_names(state.design)) - state.remember(flag_names)
    factors = set(axis_names(state.design)) - numbers
    for group, counts in groups.items():
        kept = [i for i, name in enumerate(group) if name in factors]
        places = [{x: k for k, x in enumerate(levels.get(group[i], (0, 1)))} for i in kept]
        totals: Counter[Cell] = Counter()
        for cell, count in counts.items():
            totals[tuple(place[cell[i]] for i, place in zip(kept, places, strict=True))] += count
        if kept:
            cells = [[*cell, count] for cell, count in sorted(totals.items())]
            written.append({"of": [group[i] for i in kept], "counts": cells})
    return written


def _read_cells(field: Field, design: Design, observations: int) -> CellCounts:
    levels, names, groups = _levels(design), axis_names(design), {}
    for each in field.items():
        group = tuple(name.choice(names) for name in each.get("of").items())
        choices = [levels.get(name, (0, 1)) for name in group]
        groups[group] = counts = Counter[Cell]()
        for entry in each.get("counts").items():
            *places, count = entry.items(len(group) + 1)
            pairs = zip(places, choices, strict=True)
            counts[tuple(own[k.whole(0, len(own) - 1)] for k, own in pairs)] += count.whole(1)
        each.require(counts.total() == observations, "a count of all the observations")
    return groups


def _read_constraint(field: Field, design: Design) -> Constraint:
    pairs = [each.items(2) for each in field.items()]
    weights = {name.choice(numeric_names(design)): weight.number() for name, weight in pairs}
    field.require(len(weights) > 1 and all(weights.values()), "weights on several predictors")
    return weights


def _read_weighting(sample: Field) -> Weighting | None:
    if (field := sample.optional("weights_expression")).is_null:
        return None
    text, columns = field.get("text").text(), field.get("columns").texts()
    field.require(columns and parsed(text, columns)[1] == columns, "an expression in its columns")
    return Weighting(text, columns)


def read_row_facts(
    field: Field, design: Design, rank: int, *, is_constant_implied: bool
) -> RowFacts:
    """What a ``sample`` section knows of the rows, for a fit of this design and rank."""
    used, missing = field.get("rows_used").whole(1), field.get("rows_missing").whole()
    pairs = (each.items(2) for each in field.get("missing_in").items())
    counts = Counts(
        used,
        field.get("rows_given").whole(used + missing),
        missing,
        {name.text(): count.whole() for name, count in pairs},
        field.get("precision_weights").flag(),
        field.get("frequency_weights").flag(),
        _read_weighting(field),
    )
    variables, predictors = design.variables, len(design.model.predictors)
    lowest, highest, means, spreads = np.full((4, len(variables)), np.nan)
    for i, entry in enumerate(field.get("variables").items(len(variables))):
        if variables[i].is_factor:
            lowest[i], highest[i] = 0, len(variables[i].levels) - 1
        elif i < predictors or not entry.is_null:
            lowest[i] = entry.get("min").number()
            highest[i] = entry.get("max").number(lowest[i])
            if i < predictors:
                means[i] = entry.get("mean").number()
                spreads[i] = entry.get("sd").number(0, finite=False)
    row_facts = RowFacts(
        _WHY,
        counts,
        (lowest, highest),
        (means[:predictors], spreads[:predictors]),
        tuple(field.get("offset_means").numbers(len(design.model.offsets)).tolist()),
        field.get("constant").numbers(rank) if is_constant_implied else None,
        leverage_limit(counts),
    )
    if not field.has("greatest_leverage"):  # format 1
        return row_facts
    cells, observations = field.get("cells"), field.get("observations").whole(1)
    return row_facts._replace(
        greatest_leverage=field.get("greatest_leverage").number(0, finite=False),
        cells=None if cells.is_null else _read_cells(cells, design, observations),
        constraints=tuple(_read_constraint(x, design) for x in field.get("constraints").items()),
    )

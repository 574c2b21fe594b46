"""The ``sample`` section: what a fit knows of its rows without holding them."""

import numpy as np

from linreg.data.rows import Counts
from linreg.design.design import Design
from linreg.inference.digest import all_ranges, constant_direction, moments, offset_means
from linreg.state import Digest, State
from linreg.stored.fields import Field, Json, write_number, write_numbers

_WHY = "This fit was read from JSON, which holds none. Fit the model again on the data."


def write_sample(state: State) -> Json:
    counts, variables = state.counts, state.design.sources.scope.variables
    ranges = np.transpose(state.remember(all_ranges))
    spreads = np.transpose(state.remember(moments))
    described: list[Json] = [None] * len(variables)
    for i, variable in enumerate(variables[: len(ranges)]):
        if not (variable.is_factor or np.isnan(ranges[i, 0])):
            values = write_numbers([*ranges[i], *(spreads[i] if i < len(spreads) else ())])
            described[i] = dict(zip(("min", "max", "mean", "sd"), values, strict=False))
    is_implied = state.spans_constant and not state.basis.layout.has_ones
    return {
        "observations": int(state.observations),
        "rows_used": int(counts.length),
        "rows_given": int(counts.source_length),
        "rows_missing": int(counts.missing_count),
        "missing_in": [[name, int(count)] for name, count in counts.missing_in.items()],
        "precision_weights": counts.has_precision,
        "frequency_weights": counts.has_frequency,
        "total_weight": write_number(state.total_weight),
        "sum_log_precision": write_number(state.log_precision),
        "explained_length": write_number(state.explained),
        "spans_constant": bool(state.spans_constant),
        "constant": write_numbers(state.remember(constant_direction)) if is_implied else None,
        "variables": described,
        "offset_means": write_numbers(state.remember(offset_means)),
    }


def read_digest(field: Field, design: Design, rank: int, *, is_constant_implied: bool) -> Digest:
    used, missing = field.get("rows_used").whole(1), field.get("rows_missing").whole()
    pairs = (each.items(2) for each in field.get("missing_in").items())
    counts = Counts(
        used,
        field.get("rows_given").whole(used + missing),
        missing,
        {name.text(): count.whole() for name, count in pairs},
        field.get("precision_weights").flag(),
        field.get("frequency_weights").flag(),
    )
    variables, predictors = design.sources.scope.variables, len(design.model.predictors)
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
    return Digest(
        _WHY,
        counts,
        (lowest, highest),
        (means[:predictors], spreads[:predictors]),
        tuple(field.get("offset_means").numbers(len(design.model.offsets)).tolist()),
        field.get("constant").numbers(rank) if is_constant_implied else None,
    )

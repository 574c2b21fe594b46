"""How many observations have each combination of the levels that meet a number in a term."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.points import factor_names, names_in
from linreg.formula.syntax import Node, label
from linreg.inference.flags import MOST_FLAGS_TOGETHER, flag_parts, inputs_of_terms
from linreg.model.state import Cell, CellCounts, State
from linreg.terms.expressions import Frame


def computed_factors(design: Design) -> dict[str, Node]:
    """The expression behind each factor that the formula makes: ``C(x > 0)`` or ``I(x > 0)``."""
    sources = {each.name: each.source for each in design.sources.categories}
    atoms = design.sources.atoms
    return {
        **{name: source for name, source in sources.items() if not isinstance(source, int)},
        **{label(part): atoms[atom].node for part, atom in flag_parts(design).items()},
    }


def cell_groups(design: Design) -> list[tuple[str, ...]]:
    """The predictors and computed factors of each term in which a number meets another column."""
    levelled = factor_names(design)
    computed = computed_factors(design)
    groups: dict[tuple[str, ...], None] = {}
    for names in inputs_of_terms(design):
        if len(names) > 1 and (numbers := names - levelled):
            made = (name for name, node in computed.items() if names_in(node) <= names)
            own = names - numbers if len(numbers) > MOST_FLAGS_TOGETHER else names
            groups[(*sorted(own), *sorted(made))] = None
    return [group for group in groups if group]


def cell_counts(state: State) -> CellCounts | None:
    """The counts for each of the `cell_groups`, if they are known; for `State.remember`."""
    if state.row_facts is not None:
        return state.row_facts.cells
    design, frame = state.design, state.design.frame(state.rows)
    return {group: count_cells(design, frame, group) for group in cell_groups(design)}


def observed_shares(state: State, levels: dict[str, list[Any]]) -> Floats | None:
    """Each cell's share of the observations, with an axis for each factor; None if not known."""
    known = state.remember(cell_counts) or {}
    if group := next((each for each in known if levels.keys() <= set(each)), ()):
        counts = known[group]
    elif state.kept_rows is not None:
        group = tuple(levels)
        counts = count_cells(state.design, state.design.frame(state.rows), group)
    else:
        return None
    places = {group.index(name): {x: i for i, x in enumerate(own)} for name, own in levels.items()}
    shares = np.zeros(tuple(map(len, levels.values())))
    for cell, count in counts.items():
        if all(cell[i] in place for i, place in places.items()):
            shares[tuple(place[cell[i]] for i, place in places.items())] += count
    return shares / state.observations


def count_cells(design: Design, frame: Frame, group: Sequence[str]) -> Counter[Cell]:
    """The observations among the frame's rows in each cell of a group of predictors."""
    rows, computed = frame.rows, computed_factors(design)
    by_kind = sorted(enumerate(rows.variables), key=lambda each: each[1].is_factor)
    stored = {variable.name: i for i, variable in by_kind}
    cells = np.zeros(rows.length, dtype=np.intp)
    found: list[Cell] = [()]
    for name in group:
        levels: Sequence[Any]
        if name in computed:
            codes, values = pd.factorize(frame.column(computed[name]))
            levels = values.tolist()
        elif rows.variables[stored[name]].is_factor:
            codes = rows.values[stored[name]].astype(np.intp)
            levels = rows.variables[stored[name]].levels
        elif _is_zero_or_one(rows.values[stored[name]]):
            codes, levels = (rows.values[stored[name]] > 0.5).astype(np.intp), (0, 1)
        else:
            found = [(*cell, None) for cell in found]
            continue
        cells, keys = pd.factorize(cells * len(levels) + codes)
        found = [(*found[key // len(levels)], levels[key % len(levels)]) for key in keys.tolist()]
    counts = np.bincount(cells, rows.frequency).astype(np.int64)
    return Counter(dict(zip(found, counts.tolist(), strict=True)))


def _is_zero_or_one(values: Floats) -> bool:
    """More lenient than `flag_names`, so that no flag is left uncounted."""
    return all(np.abs(np.abs(some - 0.5) - 0.5).max() < 0.1 for some in (values[:16], values))

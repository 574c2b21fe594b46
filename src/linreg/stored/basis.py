"""The origins about which the factor's columns were formed.

They are stored as they were chosen, so that a later release may choose otherwise for new fits.
"""

import math

import numpy as np

from linreg.design.basis import Basis
from linreg.design.design import Design
from linreg.design.hierarchy import Hierarchy
from linreg.design.layout import Built
from linreg.stored.fields import Field, Json, write_number

# The format's own limit, which stays if that for new fits changes.
_MOST_SUMMANDS = 256


def write_basis(basis: Basis) -> Json:
    """The ``basis`` section: each column's origins, and the columns that sum to one."""
    layout = basis.layout
    origins: list[list[Json]] = [[] for _ in range(layout.width)]
    for columns, _ in layout.runs:
        for i in range(columns.start, columns.stop):
            is_moved = np.isnan(layout.fixed_origins[i])
            origins[i] = [write_number(basis.origins.item(i)) if is_moved else None]
    for built in layout.built:
        origins[built.position] = [
            write_number(basis.atom_origins[atom]) if atom in built.moved else None
            for atom, _ in built.column.powers
        ]
    return {"origins": origins, "constant_columns": sorted(layout.constant)}


def read_basis(field: Field, design: Design) -> Basis:
    """The design's basis about the stored origins, which must leave its span as it is."""
    columns, centers = (*design.columns, design.response), design.sources.centers
    entries = field.get("origins").items(len(columns))
    moves = []
    for column, entry in zip(columns, entries, strict=True):
        pairs = zip(column.powers, entry.items(len(column.powers)), strict=True)
        moves.append({atom: each.number() for (atom, _), each in pairs if not each.is_null})
        entry.require(centers.keys().isdisjoint(moves[-1]), "null for what is centred")

    absorbs = bool(design.model.absorbed)
    hierarchy = Hierarchy(columns, design.sources.categories, absorbs)
    listed = field.get("constant_columns")
    positions = {each.whole() for each in listed.items()}
    constant = (hierarchy.express((), frozenset()) or {}) if positions else {}
    listed.require(positions == constant.keys(), "the columns that sum to one")

    unmoved = design.layout(frozenset(range(len(columns))))
    origins, fixed = np.zeros(len(columns)), np.full(len(columns), np.nan)
    for run, _ in unmoved.runs:
        for i in range(run.start, run.stop):
            ((atom, _),) = columns[i].powers
            if moves[i]:
                entries[i].require(
                    absorbs or i > max(constant, default=i), "null before a constant"
                )
                origins[i] = moves[i][atom]
            else:
                origins[i] = fixed[i] = centers.get(atom, 0.0)
    atom_origins: dict[int, float] = {}
    built = []
    for position, column, _, _ in unmoved.built:
        moved, entry = moves[position], entries[position]
        for atom, origin in moved.items():
            entry.require(atom_origins.setdefault(atom, origin) == origin, "as in other columns")
        summands = math.prod(power + 1 for atom, power in column.powers if atom in moved)
        lower = hierarchy.expand(column, moved) if summands <= _MOST_SUMMANDS else None
        if lower is None or any(each.column >= position for each in lower):
            raise entry.wrong("origins that the earlier columns make up for")
        built.append(Built(position, column, frozenset(moved), lower))
    layout = unmoved._replace(built=built, constant=constant, fixed_origins=fixed)
    return Basis(design.sources, layout, origins[:, None], atom_origins)

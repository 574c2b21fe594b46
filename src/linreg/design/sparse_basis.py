"""A basis with large factors, read as dense columns and codes."""

import functools

import numpy as np

from linreg.arrays import Integers
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.design.layout import Built, Layout
from linreg.linalg.extended import Pair
from linreg.linalg.sparse import ColumnFamily, SparseBlock, SparseColumns
from linreg.terms.expressions import Frame

# Below this many cells in the families' columns, writing them out costs less than the set-up.
FEWEST_CELLS = 250_000
# Codes cost each dense column about as much as this many indicators beside it would.
_WIDEST_RIVAL = 128


def is_sparse(basis: Basis, length: int) -> bool:
    """Whether this many rows are better read with the large factors as codes."""
    coded = sum(len(each.columns) for each in basis.layout.families)
    saved = length * (coded - min(basis.layout.width - coded, _WIDEST_RIVAL))
    return coded > 0 and saved >= FEWEST_CELLS


def sparse_columns(basis: Basis, rows: Rows, *, response: bool = True) -> SparseColumns:
    """A reader of the basis's blocks in which each large factor stays a column of codes."""
    layout, sources = basis.layout, basis.sources
    columns = [cells.columns for cells in layout.families]
    positions = np.setdiff1d(np.arange(layout.width), np.concatenate(columns))
    built = {each.position: each for each in layout.built}
    dense = _only(basis, positions, built)
    multipliers = [_multiplier(basis, built[each[0]]) for each in columns]

    def values_of(part: Basis, selection: slice, precise: bool, response: bool) -> Pair:
        if precise:
            return part.precise_block(rows, selection, response=response)
        return Pair(part.block(rows, selection, response=response))

    def read_families(selection: slice, precise: bool) -> list[ColumnFamily]:
        frame, families = Frame(sources.scope, rows, selection), []
        for cells, multiplier in zip(layout.families, multipliers, strict=True):
            levels = (sources.categories[i].positions(frame) for i in cells.categories)
            codes = cells.members[tuple(levels)]
            values = Pair((codes >= 0).astype(np.float64))
            if multiplier is not None:
                high, low = values_of(multiplier, selection, precise, True).take(0)
                values = Pair(high * values.high, low * values.high if precise else 0.0)
            codes = np.maximum(codes, 0)
            families.append(ColumnFamily(cells.columns, codes, values, multiplier is None))
        return families

    def read(selection: slice, precise: bool) -> SparseBlock:
        values = values_of(dense, selection, precise, response)
        return SparseBlock(layout.width, positions, values, read_families(selection, precise))

    is_rounded = np.ones(layout.width, dtype=bool)
    is_rounded[0] = not layout.has_ones
    is_rounded[list(built)] = [bool(each.column.powers) for each in layout.built]
    written_out = functools.partial(basis.block, rows, response=response)
    return SparseColumns(written_out, read, read_families, positions, columns, is_rounded)


def _only(basis: Basis, positions: Integers, built: dict[int, Built]) -> Basis:
    """The basis of just these columns, which include all the plain ones."""
    places = {position: place for place, position in enumerate(positions.tolist())}
    runs = [
        (slice(places[run.start], places[run.stop - 1] + 1), stored)
        for run, stored in basis.layout.runs
    ]
    own = [built[at]._replace(position=place) for at, place in places.items() if at in built]
    layout = Layout(len(positions), basis.layout.has_ones, runs, own, {}, np.empty(0))
    return basis._replace(layout=layout, origins=basis.origins[positions])


def _multiplier(basis: Basis, member: Built) -> Basis | None:
    """The basis whose one column is what a family's indicators are multiplied by, if anything."""
    if not member.column.powers:
        return None
    numeric = member._replace(position=0, column=member.column._replace(codes=frozenset()))
    return basis._replace(layout=Layout(1, False, [], [numeric], {}, np.empty(0)))

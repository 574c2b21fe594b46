"""How many rows a design needs: one for each column that is not zero and repeats no other.

Columns are told apart by a fingerprint, their product with fixed random numbers, so that a design
which is far too wide is refused without being solved.
"""

import numpy as np

from linreg.arrays import AnyArray, Floats, Mask
from linreg.data.rows import Rows
from linreg.design.basis import Basis
from linreg.design.condensed import Condensed
from linreg.design.conversion import Span
from linreg.design.design import Design, own_basis
from linreg.linalg.blocks import map_blocks

_SAME_BELOW = 1e-13
# Changing to coded units cancels some digits.
_SAME_IN_CODED_UNITS = 1e-9


def rows_needed(design: Design, rows: Rows | Condensed, ranges: tuple[Floats, Floats]) -> int:
    """``ranges`` are the least and the greatest value of each variable."""
    if not (ranges[0] < ranges[1]).any():  # in a single row, a zero or a repeat is only chance
        return len(design.columns)
    with np.errstate(all="ignore"):
        prints, sizes = _fingerprints(design, own_basis(design), rows)
        counts = _is_new(prints, _SAME_BELOW * sizes) & (sizes != 0)
        coded, is_product = _in_coded_units(design, prints, ranges)
        counts &= ~is_product | _is_new(coded, _SAME_IN_CODED_UNITS * np.abs(coded))
    return int(np.count_nonzero(counts))


def _fingerprints(design: Design, basis: Basis, rows: Rows | Condensed) -> tuple[AnyArray, Floats]:
    """A complex number for each column, and the size of what was summed to give it."""
    if isinstance(rows, Rows):
        length = rows.length
    else:
        whole = rows.in_terms_of(Span((*design.columns, design.response), basis))[0].high
        length = whole.shape[1]
    probes = np.random.default_rng(0).normal(size=(length, 2))

    def on_block(block: slice) -> Floats:
        values = basis.block(rows, block) if isinstance(rows, Rows) else whole[:, block]
        return np.column_stack([values @ probes[block], np.abs(values).sum(axis=1)])

    sums = np.sum(list(map_blocks(on_block, length, basis.layout.width)), axis=0)[:-1]
    return sums[:, 0] + 1j * sums[:, 1], sums[:, 2]


def _is_new(prints: AnyArray, slack: Floats) -> Mask:
    """Which fingerprints are no earlier one, up to sign."""
    prints = np.where(prints.real < 0, -prints, prints)
    order = np.argsort(prints.real)
    is_apart = ~(np.abs(np.diff(prints[order])) <= slack[order][1:])
    is_new = np.zeros(len(prints), dtype=bool)
    is_new[np.minimum.reduceat(order, np.flatnonzero(np.append(True, is_apart)))] = True
    return is_new


def _in_coded_units(
    design: Design, prints: AnyArray, ranges: tuple[Floats, Floats]
) -> tuple[AnyArray, Mask]:
    """The fingerprints if variables and two-level factors ran from -1 to 1; and which are products.

    Only so coded do the aliased interactions of a fractional factorial repeat one another.
    """
    _, atoms, categories, centers = design.sources
    parts = [frozenset([*column.powers, *column.codes]) for column in design.columns]
    places, coded = {each: i for i, each in enumerate(parts)}, prints.copy()
    ends: dict[object, tuple[float, float]] = {}
    for column in design.columns:
        for atom, power in column.powers:
            if power == 1 and (row := atoms[atom].stored_at) is not None:
                center = centers.get(atom, 0.0)
                ends[atom, power] = ranges[0][row] - center, ranges[1][row] - center
        two_level = (code for code in column.codes if len(categories[code.category].levels) == 2)
        ends |= {code: (0.0, 1.0) for code in two_level if code.is_indicator}
    holders: dict[object, list[int]] = {}
    for position, own in enumerate(parts):
        for part in ends.keys() & own:
            holders.setdefault(part, []).append(position)
    for part, positions in holders.items():
        lowest, highest = ends[part]
        for position in positions:
            if (lower := places.get(parts[position] - {part})) is not None:
                coded[position] = (2 * coded[position] - (lowest + highest) * coded[lower]) / (
                    highest - lowest or 1.0
                )
    return coded, np.array([len(each) > 1 for each in parts])

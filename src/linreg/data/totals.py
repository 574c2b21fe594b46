"""A last row that adds up the others, as a spreadsheet's does, is no observation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.data.variables import Variable
from linreg.data.written import as_written
from linreg.errors import DataError

# With fewer rows or variables, real data match too often: x = 1, 2, 3 with y = 2, 4, 6.
_FEWEST_ROWS, _FEWEST_VARIABLES = 8, 2
# The rounding of a table that was printed may explain this share of a total, and no more.
_MOST_ROUNDING = 1e-3
_MOST_DECIMALS = 12
# Small numbers of both signs often add up by chance. A match must be less likely than this.
_MOST_CHANCE = 1e-4
_FIRST_ROWS = 64


class LastRow(NamedTuple):
    """The last row that a fit would use. Its arrays have a value for each variable."""

    values: Floats
    sums_before: Floats
    rows_before: int
    label: str


class Ending(NamedTuple):
    """Consecutive rows of a table, as far as is needed to tell whether they end in a total."""

    length: int
    sums: Floats
    """Of each variable. A table's total also counts the rows that a fit drops."""
    first: Floats
    """The first few rows, (variables, rows), which show how the values are spread and rounded."""
    last: LastRow | None

    @classmethod
    def of(cls, rows: Rows, dropped: Sequence[int] | Integers = ()) -> "Ending":
        """The ending of rows from which those at ``dropped`` are yet to be removed."""
        place, values = _last_usable(rows.length, dropped), rows.values
        first = values[:, :_FIRST_ROWS].copy()
        if place < 0:
            return cls(rows.length, _sums(values), first, None)
        last = LastRow(values[:, place].copy(), _sums(values[:, :place]), place, rows.label(place))
        with np.errstate(all="ignore"):
            return cls(rows.length, last.sums_before + _sums(values[:, place:]), first, last)

    def joined(self, later: "Ending") -> "Ending":
        """The ending of these rows followed by the later ones."""
        with np.errstate(all="ignore"):
            last = later.last and later.last._replace(
                sums_before=self.sums + later.last.sums_before,
                rows_before=self.length + later.last.rows_before,
            )
            sums = self.sums + later.sums
        first = np.hstack([self.first, later.first])[:, :_FIRST_ROWS]
        return Ending(self.length + later.length, sums, first, last or self.last)

    def refuse_total(self, variables: Sequence[Variable]) -> None:
        """Raise if the last row is the sum of the others, and chance is unlikely to be why."""
        if self.last is None or self.last.rows_before < _FEWEST_ROWS - 1:
            return
        totals, sums, count, label = self.last
        numeric = [i for i, variable in enumerate(variables) if variable.kind == "numbers"]
        telling = [i for i in numeric if totals[i]]  # a zero is no evidence
        chances = (_chance(totals.item(i), count, self.first[i, :count]) for i in telling)
        # Values of both signs cancel, and leave rounding of their own size in a small total.
        sizes = np.fmax.reduce(np.abs(self.first), axis=1, initial=0)
        agree = (
            _adds_up(totals.item(i), sums.item(i), count, variables[i].bits, sizes.item(i))
            for i in numeric
        )
        if len(telling) >= _FEWEST_VARIABLES and all(agree) and math.prod(chances) < _MOST_CHANCE:
            raise DataError(
                f"In every numeric variable used, {label} is the sum of the {count:,} rows before "
                "it, so it looks like a total. Drop it, or if it is a real observation, move it up."
            )


def refuse_total(rows: Rows, dropped: Sequence[int] | Integers = ()) -> None:
    """`Ending.refuse_total` for a whole table, whose labels and dates are zeros as yet."""
    place = _last_usable(rows.length, dropped)
    if place >= 0 and _may_end_in_total(rows.values[-1, : place + 1]):
        Ending.of(rows, dropped).refuse_total(rows.variables)


def refuse_subtotal(rows: Rows, group: Integers) -> None:
    """`Ending.refuse_total` for the rows at the positions ``group``."""
    if rows.variables[-1].kind != "numbers" or _may_end_in_total(rows.values[-1].take(group)):
        Ending.of(rows.take(group)).refuse_total(rows.variables)


def may_end_in_totals(values: Floats, is_present: Mask, is_kept: Mask) -> Mask:
    """`_may_end_in_total` for k responses, (k, n), each up to its last of the kept rows, (n,)."""
    if is_present.all() and is_kept[-1]:  # the masks would add a fifth to the time of the fits
        totals, before = values[:, -1], np.einsum("ij->i", values[:, :-1])
    else:
        places = len(is_kept) - 1 - (is_present & is_kept)[:, ::-1].argmax(axis=1)
        is_before = is_present & (np.arange(len(is_kept)) < places[:, None])
        totals = values[np.arange(len(values)), places]
        before = np.einsum("ij,ij->i", values, is_before)
    with np.errstate(all="ignore"):
        is_near: Mask = np.abs(before - totals) < _MOST_ROUNDING * np.abs(totals)  # never at zero
    return is_near


def _may_end_in_total(values: Floats) -> bool:
    """One variable's sum is enough to clear nearly any table."""
    if len(values) < _FEWEST_ROWS:
        return False
    total, before = values.item(-1), float(np.einsum("i->", values[:-1]))  # sum warns of overflow
    before = _sums(values[None, :-1]).item() if math.isnan(before) else before
    return abs(before - total) <= _MOST_ROUNDING * abs(total)


def _adds_up(total: float, found: float, count: int, bits: int, size: float) -> bool:
    """Whether rounding explains any difference: that of floats of this size, or of decimals."""
    written = np.format_float_positional(as_written(np.array([total]), bits).item())
    decimals = len(written.partition(".")[2])
    printing = 10.0**-decimals if 0 < decimals <= _MOST_DECIMALS else 0.0
    slack = count**0.5 * (
        printing + 8 * float(np.finfo(f"float{bits}").eps) * max(abs(total), size)
    )
    return bool(abs(found - total) <= min(slack, _MOST_ROUNDING * abs(total)))


def _chance(total: float, count: int, sample: Floats) -> float:
    """Roughly how likely a real observation is to equal the sum of ``count`` like the sample.

    It is the normal probability that the sum hits one point of the values' grid, times the
    relative density of an observation as far out as the total.
    """
    with np.errstate(all="ignore"):
        sample = sample / abs(total)
        sample = sample[np.isfinite(sample)]
        step = _grid_step(np.append(sample, [0, np.sign(total)]))
        sd = sample.std() if len(sample) else 0.0
        hit = step / max(sd * math.sqrt(2 * math.pi * count), step)
        return float(hit * np.exp(-0.5 * np.square((1 - 1 / count) / np.fmax(sd, step))))


def _grid_step(values: Floats) -> np.float64:
    """The greatest number of which all are multiples, down to a hundredth of their least gap."""
    gaps = np.diff(np.sort(values))
    steps = gaps[gaps > 1e-6].min(initial=1) / np.arange(1, 101)
    multiples = values / steps[:, None]
    fits = (np.abs(multiples - multiples.round()) < 1e-3).all(axis=1)
    return np.float64(steps[fits].max(initial=steps[-1]))


def _last_usable(length: int, dropped: Sequence[int] | Integers) -> int:
    """``dropped`` are in order, so those at the end are the ones that stand in their own places."""
    if not len(dropped) or dropped[-1] < length - 1:
        return length - 1
    return length - 1 - int(np.count_nonzero(np.arange(length - len(dropped), length) == dropped))


def _sums(values: Floats) -> Floats:
    """Each row's sum, without its missing values."""
    sums: Floats = np.einsum("ij->i", values)
    with np.errstate(all="ignore"):
        for row in np.flatnonzero(np.isnan(sums)):
            sums[row] = np.nansum(values[row])
    return sums

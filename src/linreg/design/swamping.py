"""Rows whose values, such as a fill value of 1e20, leave the other rows' below their rounding.

Rank is judged on whole columns. So two columns that one row swamps look alike, whatever the other
rows hold, and a swamped response looks perfectly fitted.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Rows
from linreg.design.basis import sample_of
from linreg.design.columns import Column
from linreg.design.design import Design
from linreg.errors import DataError
from linreg.formula.calls import builtin_name
from linreg.formula.syntax import Name, Node, children, label, walk
from linreg.linalg.factor import Factor
from linreg.terms.expressions import Frame, Member

# A row is far if it is this many times the other rows' size in some column. That alone hides
# nothing, but with the cancellation among correlated columns it may.
_FAR = 1e6
# Moved by this many times their spread, values keep only half their digits.
LOST_BEYOND = 1e8


class FarRows(NamedTuple):
    """Which rows are far, and the farthest in words, such as ``x is 1e+20 in row 7``."""

    is_far: Mask
    farthest: str


def dependent_columns(design: Design, factor: Factor) -> list[Column]:
    """The terms' columns that were found to follow from others, and a response that does."""
    found = [design.columns[j] for j in factor.aliased if j < design.coefficient_count]
    return found + [design.response] * (factor.perfect and not design.hidden_count)


def doubtful_columns(design: Design, factor: Factor) -> list[Column]:
    """The `dependent_columns` but for those of zeros, about which no row can mislead."""
    zeros = {design.columns[j] for j in factor.aliased if not factor.norms[j]}
    return [column for column in dependent_columns(design, factor) if column not in zeros]


def far_rows(design: Design, rows: Rows, columns: Sequence[Column]) -> FarRows | None:
    """The rows that dwarf the usual ones in any of the columns, by their values or their weight."""
    frame, is_far = design.frame(rows), np.zeros(rows.length, dtype=bool)
    most, farthest = 0.0, ""

    def suspects() -> Iterator[tuple[str, Floats, Floats, float]]:
        for node, degree in highest_degrees(design, columns).items():
            values = frame.column(node)
            centre, spread = centre_and_spread(values, values[sample_of(rows)])
            yield label(node), values, np.abs(values - centre) / spread, degree
        if columns and rows.weights is not None:
            yield "The weight", rows.weights, rows.weights / np.quantile(rows.weights, 0.25), 0.5

    with np.errstate(all="ignore"):
        for name, values, ratios, degree in suspects():
            is_far |= (own := past_a_gap(ratios, _FAR ** (1 / degree)))
            if own[row := int(ratios.argmax())] and ratios[row] > most:
                most, farthest = ratios[row], f"{name} is {values[row]:.6g} in {rows.label(row)}"
    return FarRows(is_far, farthest) if farthest else None


def refuse_far_means(design: Design, rows: Rows) -> None:
    """Refuse a mean, as in ``scale(x)``, that far rows have drawn so far that the rest look alike.

    That matters to a fit that sets the far rows aside, and so rests on the others' differences.
    """
    scope = design.sources.scope
    frame = Frame(scope, rows)
    centred = [children(call)[0] for call in scope.moments if builtin_name(call, ()) != "sd"]
    for node in (*centred, *(node for node, _ in scope.polynomials)):
        values = frame.column(node)
        centre, spread = centre_and_spread(values, values[sample_of(rows)])
        if abs(np.average(values, weights=rows.frequency) - centre) > LOST_BEYOND * spread:
            row = int(np.abs(values - centre).argmax())
            raise swamped(f"{label(node)} is {values[row]:.6g} in {rows.label(row)}")


def past_a_gap(ratios: Floats, gap: float) -> Mask:
    """Which of the ratios to the usual size lie past a jump by this factor or more.

    The jump must also be much of the way to the greatest. A column that only rises steeply, as a
    Gaussian bump does from its tails, has no far rows.
    """
    if not ratios.max() > gap:
        return np.zeros(len(ratios), dtype=bool)
    logs = np.log(np.sort(ratios[ratios > 1]))
    jumps = np.diff(logs, prepend=0.0)
    firsts = logs[jumps > np.maximum(np.log(gap), (logs[-1] - logs) / 2)]
    return np.asarray(ratios > np.exp(firsts.min(initial=np.inf)) / 2)


def highest_degrees(design: Design, columns: Iterable[Column]) -> dict[Node, int]:
    """Each number that the columns are made from, and the highest degree of a column that has it.

    The variables come with the atoms, since ``scale(x)`` has already rounded the near rows away.
    """
    scope, atoms = design.sources.scope, design.sources.atoms
    numeric = {Name(0, each.name) for each in scope.variables if not each.is_factor}
    degrees: dict[Node, int] = {}
    for column in columns:
        factors = [(atoms[atom].node, power) for atom, power in column.powers]
        degree = sum(p * (node.degree if isinstance(node, Member) else 1) for node, p in factors)
        for node, _ in factors:
            root = node.argument if isinstance(node, Member) else node
            for each in (*(part for part in walk(root) if part in numeric), root):
                degrees[each] = max(degrees.get(each, 1), degree)
    return degrees


def centre_and_spread(values: Floats, sample: Floats) -> tuple[float, float]:
    """The middle of a sample's distinct values, and the lower median of their distances from it.

    A fill value counts once, however many rows have it.
    """
    distinct = np.unique(sample)
    if len(distinct) < 3:  # the sample may have missed the rows that differ
        distinct = np.union1d(distinct, values[~np.isin(values, distinct)])
    centre = distinct[(len(distinct) - 1) // 2]
    distances = np.sort(np.abs(distinct - centre))
    return float(centre), float(distances[len(distances) // 2] or np.inf)


def swamped(farthest: str) -> DataError:
    """The error for far rows, given `FarRows.farthest`."""
    return DataError(
        f"{farthest}, which is so far from the other rows that they are lost in its rounding. If "
        "it stands for a missing value, replace it with NaN. Otherwise correct it, leave the row "
        "out, or use a scale such as log()."
    )

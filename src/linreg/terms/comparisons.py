"""Comparisons of numbers as they were written: a float32 0.2, or a whole number beyond 2^53."""

from typing import TYPE_CHECKING

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.variables import Request
from linreg.data.written import lost_digits, remainder_of
from linreg.errors import DataError
from linreg.formula.syntax import Name, Node, constant_of, label, render, walk

if TYPE_CHECKING:
    from linreg.terms.expressions import Frame


def sides(frame: "Frame", left: Node, right: Node) -> tuple[Floats, Floats]:
    """Two expressions' values, which compare as the numbers that were written do.

    Where float64 makes or breaks a tie, the left one is moved by as little as mends that.
    """
    a, b = frame.column(left), frame.column(right)
    if (bits := min(fewest_bits(frame, left), fewest_bits(frame, right))) < 64:
        reach = 2.0 ** (-bits / 3) * (frame.magnitude(left) + frame.magnitude(right))
        if len(near := np.flatnonzero((a != b) & (np.abs(a - b) <= reach))):
            written, a = written_frame(frame, near), a.copy()
            tied = near[written.column(left) == written.column(right)]
            a[tied] = b[tied]
    own, other = remainder(frame, left), remainder(frame, right)
    for node, lost, opposite in ((left, own, other), (right, other, own)):
        if (
            isinstance(node, Name)
            and lost is None
            and isinstance(opposite, float)
            and (a == b).any()
        ):
            raise DataError(
                f"Here, as in at=, {node.name!r} is held as a float, which cannot tell "
                f"{a[(a == b).argmax()]:.0f} from its neighbours. Make the comparison a column "
                f"of the data, or write C({render(node)}), and fit again."
            )
    if own is None or other is None:
        return a, b
    if (is_lost := (a == b) & (np.isnan(own) != np.isnan(other))).any():
        row = int(is_lost.argmax())
        rounded = left if np.isnan(np.broadcast_to(own, a.shape)[row]) else right
        raise lost_digits(label(rounded), a[row])
    excess = np.where(a == b, np.nan_to_num(own - other), 0.0)
    return np.where(excess, np.nextafter(a, np.copysign(np.inf, excess)), a), b


def fewest_bits(frame: "Frame", root: Node) -> int:
    """The bits of the narrowest floats among the columns that an expression uses."""
    used = (Request(node.name) for node in walk(root) if isinstance(node, Name))
    positions = (frame.scope.positions[each] for each in used if each in frame.scope.positions)
    return min((frame.rows.variables[position].bits for position in positions), default=64)


def written_frame(frame: "Frame", which: Integers) -> "Frame":
    """Some of a frame's rows, with each narrow float as its shortest decimal."""
    places = np.arange(*frame.selection.indices(frame.rows.length))[which]
    return type(frame)(frame.scope, frame.rows.take(places).as_written())


def remainder(frame: "Frame", node: Node) -> Floats | float | None:
    """What float64 took from long whole numbers: a column's, or one in the formula."""
    if isinstance(node, Name):
        lost = frame.rows.computed.get(remainder_of(node.name))
        return None if lost is None else lost[frame.selection]
    whole = constant_of(node)
    return float(whole - int(float(whole))) if isinstance(whole, int) else None

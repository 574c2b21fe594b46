"""The columns of ``[X y]`` for many fits, each about the values of one of its own rows.

This is `design.Basis` with an origin for each fit. A row's own values make a good origin, since a
column that is constant in the fit is then exactly zero, and no other fit's rows play any part.
"""

import functools
import math
import operator
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers, Mask
from linreg.covariance.discounted import Discounted
from linreg.data.rows import Rows
from linreg.data.time_order import moments_of
from linreg.design.design import NOTHING_BARRED, Design, unchecked_matrix
from linreg.design.layout import Built, lay_out
from linreg.design.swamping import far_rows
from linreg.linalg.extended import Pair, add, exact_sum, multiply
from linreg.linalg.factor import ALIASED_BELOW
from linreg.linalg.solver import PROMISE
from linreg.many.elimination import Elimination, combined
from linreg.many.powers import Powers
from linreg.many.source import SharedRows
from linreg.terms.expressions import Frame

_SAMPLED_PER_COLUMN = 10

Summands = dict[Any, Floats]
"""By name: blocks (k, runs, rows), whose cross products are summed, and values (runs, rows)."""
Sums = dict[Any, Floats]
"""The sums of `Summands`: packed upper triangles (pairs, fits), and totals (fits,)."""


class Preconditioner(NamedTuple):
    """Rough factors of each run's blocks. Times their inverses, those are nearly orthogonal."""

    rough: dict[Any, Elimination]
    is_precise: bool
    """Whether that product is taken in extended precision."""

    def take(self, runs: Integers) -> "Preconditioner":
        return self._replace(rough={name: each.take(runs) for name, each in self.rough.items()})


class Buffers(threading.local):
    """Each thread's large arrays, kept from batch to batch: fresh pages cost more than the sums."""

    def get(self, name: Any, *shape: int) -> Floats:
        """An array of this shape, which overwrites the last one of this name."""
        kept, size = vars(self), math.prod(shape)
        if len(kept.get(name, ())) < size:
            kept[name] = np.empty(size)
        return np.asarray(kept[name][:size].reshape(shape))


class Columns:
    """Builds what is summed over the fits' rows, and knows the way back to the design's columns."""

    def __init__(self, source: SharedRows, powers: Powers) -> None:
        design, rows, (columns, atoms, self.polynomials) = source.design, source.rows, powers
        scope, _, self._categories, centers = design.sources
        # As if none were stored, so that each column comes with its expansion.
        unstored = [atom._replace(stored_at=None) for atom in atoms]
        layout = lay_out(columns, unstored, self._categories, {}, NOTHING_BARRED)
        self.source, self.centred, self.buffers = source, sorted(centers), Buffers()
        self.width, self.has_ones = layout.width, layout.has_ones
        self.all = [Built(0, columns[0], frozenset(), [])] * self.has_ones + layout.built
        self.built = [self.all[each.position] for each in design.layout(NOTHING_BARRED).built]
        """The columns that `ols` computes. The others it stores."""
        self.degree = max(sum(k for _, k in column.powers) for column in columns)
        frame, used = Frame(scope, rows), {atom for each in columns for atom, _ in each.powers}
        self._values: dict[int, AnyArray] = {i: frame.column(atoms[i].node) for i in used}
        [(self.response, _)] = columns[-1].powers
        """The response's atom. With many responses, its values have a row for each fit."""
        if source.responses:
            self._values[self.response] = source.responses.values
        self._levels = [category.positions(frame) for category in self._categories]
        self._roots = None if rows.weights is None else np.sqrt(rows.weights)
        in_built = {atom for each in self.built for atom, _ in each.column.powers}
        self._sizes = {atom: frame.magnitude(atoms[atom].node) for atom in sorted(in_built)}

        self._earliest: dict[int, AnyArray] = {}
        self.rounded_dates = []
        """The atoms of dates whose days float64 cannot hold."""
        for atom in used:
            if (stored := atoms[atom].stored_at) is not None and stored in source.dates:
                self._values[atom] = moments = moments_of(source.dates[stored])
                self._earliest[atom] = source.spans.minima(moments)
                # A day has 675 times a power of two seconds.
                if np.ptp(moments.real % 675) or np.ptp(moments.imag):
                    self.rounded_dates.append(atom)
        own = {*centers, *self._earliest, *self.polynomials}
        self.can_move_back = all(
            own.intersection(dict(each.column.powers)) <= each.moved for each in self.all
        )
        """Whether each atom that a fit measures from an origin of its own can take any origin."""
        self.spans_constant = (
            bool(layout.constant)
            or any(
                not each.codes and all(np.ptp(self._values[atom]) == 0 for atom, _ in each.powers)
                for each in columns[:-1]
            )
            or (not own and _sums_to_constant(design, rows))
        )
        """Whether all fits are known to. If not, some may still."""

    @functools.cached_property
    def has_far_rows(self) -> Mask:
        """The fits whose dependencies the ordinary solver must judge; see `design.swamping`."""
        design, spans = self.source.design, self.source.spans
        if self.source.responses:  # each response may have far rows of its own
            return np.ones(len(spans.starts), dtype=bool)
        far = far_rows(design, self.source.rows, (*design.columns, design.response))
        return spans.totals(far.is_far) > 0 if far else np.zeros(len(spans.starts), dtype=bool)

    @functools.cached_property
    def squares_can_underflow(self) -> bool:
        """If they cannot, a sum of squares is zero only for a column of zeros."""
        least = {i: np.abs(v).min(where=v != 0, initial=1.0) for i, v in self._values.items()}
        lightest = 1.0 if self._roots is None else min(self._roots.min(), 1.0)
        return any(
            lightest * math.prod((least[atom] * 1e-17) ** k for atom, k in column.powers) < 1e-150
            for _, column, _, _ in self.all
        )

    def summands(
        self,
        places: Integers,
        origins: Integers,
        is_used: Mask,
        first: Preconditioner | None,
        fits: Integers | None = None,
    ) -> Summands:
        """What is summed over the ``places`` (runs, rows) that are used, about ``origins`` (runs,).

        The block ``"columns"`` is the weighted ``[X y]``, times the ``first`` inverse if given.
        With many responses, the runs' ``fits`` choose among them. With a half-life, the origins
        have the weight 1.
        """
        spans, frequency = self.source.spans, self.source.rows.frequency
        rows, origins = spans.rows_at(places), spans.rows_at(origins)[:, None]

        def at_rows(values: Floats | None) -> Any:
            if values is None:
                return None if is_used.all() else is_used.astype(float)
            return values.take(rows, mode="clip") * is_used

        def atom_values(atom: int, is_moved: bool, is_precise: bool = False) -> Any:
            every, own, middle = self._values[atom], rows, origins
            if fits is not None and every.ndim == 2:
                own, middle = (at + fits[:, None] * len(every.T) for at in (rows, origins))
            values, origin = every.take(own, mode="clip"), every.take(middle) if is_moved else 0.0
            if is_precise and atom not in self._earliest:
                return exact_sum(values, -origin)
            values -= origin
            return Pair(_as_numbers(values)) if is_precise else _as_numbers(values)

        def build(is_precise: bool) -> Iterator[Any]:
            exactly, product = (Pair, multiply) if is_precise else (np.asarray, operator.mul)
            levels = [codes.take(rows, mode="clip") for codes in self._levels]
            for _, (_, powers, codes, _), moved, _ in self.all:
                parts: list[Any] = []
                for atom, power in powers:
                    parts += [atom_values(atom, atom in moved, is_precise)] * power
                for code in sorted(codes):
                    category = self._categories[code.category]
                    parts.append(exactly(category.column(code, levels[code.category])))
                yield functools.reduce(product, parts) if parts else exactly(1.0)

        block, roots = self.buffers.get("block", self.width, *rows.shape), at_rows(self._roots)
        if decay := self.source.decay:
            discounts = np.sqrt(decay.weights(rows, origins))
            roots = discounts if roots is None else discounts * roots
        for position, values in enumerate(build(is_precise=False)):
            block[position] = values
        found: Summands = {"columns": block}
        counts = at_rows(frequency) if frequency is not None else is_used
        for atom in self.centred:
            found["mean", atom] = atom_values(atom, True) * counts
            if first:
                found["deviation", atom] = np.abs(found["mean", atom])
        for atom, degree in self.polynomials.items():
            steps = [np.ones(rows.shape) * counts**0.5, *[atom_values(atom, True)] * degree]
            found["powers", atom] = np.cumprod(steps, axis=0)
        for atom, sizes in self._sizes.items():
            is_moved = any(atom in each.moved for each in self.built)
            found["spread", atom] = np.abs(atom_values(atom, is_moved)) * is_used
            found["size", atom] = at_rows(sizes)
        if first or not self.has_ones:
            found["weight"] = np.ones(rows.shape) * (1.0 if roots is None else roots * roots)
            for position, values in enumerate(block):
                found["sum", position] = values * found["weight"]
                if first:
                    found["squares", position] = values * found["sum", position]
        if first and first.is_precise:
            found["columns"] = _combined_precisely(first.rough["columns"], build(True), block.shape)
        elif first:
            found |= {name: combined(its.inverse, found[name]) for name, its in first.rough.items()}
        if roots is not None:
            found["columns"] *= roots
        if isinstance(self.source.cov, Discounted):
            found["discounted"] = found["columns"][:-1] * discounts
        return found

    def origin_values(self, origins: Integers, fits: Integers) -> dict[int, Floats]:
        """Each atom at the fits' origins, (fits,), with dates counted from each fit's earliest."""
        rows = self.source.spans.rows_at(origins)
        found = {i: v[rows] if v.ndim == 1 else v[fits, rows] for i, v in self._values.items()}
        return found | {i: _as_numbers(found[i] - its[fits]) for i, its in self._earliest.items()}

    def moves(
        self, shifts: dict[int, Pair], triangles: dict[int, Floats]
    ) -> Iterator[tuple[int, int, list[Pair]]]:
        """Each summand of a moved column: the design's column, the moved one, and the factors.

        Powers expand by the binomial theorem about the atom's shift, (fits,). Those of an atom
        with a triangle, (k, k, fits), expand by its columns, into monic orthogonal polynomials.
        """
        for position, column, _, lower in self.all:
            for target, weight, taken in lower:
                factors = []
                for atom, k in taken:
                    if atom in triangles:
                        power = dict(column.powers)[atom]
                        factors.append(Pair(triangles[atom][power - k, power]))
                        weight /= math.comb(power, k)
                    else:
                        factors += [shifts[atom]] * k
                        weight *= (-1) ** k
                yield target, position, [Pair(weight), *factors]


def _as_numbers(differences: AnyArray) -> Floats:
    """Differences of moments, which are seconds plus i nanoseconds, in days; others as they are."""
    if differences.dtype.kind != "c":
        return differences
    return np.asarray((differences.real + differences.imag / 1e9) / 86_400)


def _combined_precisely(rough: Elimination, columns: Iterator[Pair], shape: Any) -> Floats:
    """`combined` in extended precision, rounded at the end."""
    high, low = np.zeros((2, *shape))
    for k, values in enumerate(columns):
        for j in range(k, len(high)):
            part = values if j == k else multiply(values, Pair(rough.inverse[k, j][:, None]))
            high[j], low[j] = add(Pair(high[j], low[j]), part)
    return np.asarray(high)


def _sums_to_constant(design: Design, rows: Rows) -> bool:
    """Whether one combination is 1 up to each row's own rounding, and so is constant in any fit.

    The shares of a mixture have one. A test of all the rows together would let the large values of
    one fit hide another's leftover.
    """
    step = max(rows.length // (_SAMPLED_PER_COLUMN * len(design.columns)), 1)
    sample = unchecked_matrix(design, rows.take(np.arange(0, rows.length, step)))
    if not np.isfinite(sample).all():
        return False
    sizes = np.maximum(np.abs(sample).max(axis=0), np.finfo(float).tiny)
    inverse = np.linalg.pinv(sample / sizes) / sizes[:, None]
    combination = inverse.sum(axis=1)
    combination += inverse @ (1 - sample @ combination)
    # Rounding must not stand in for a zero, since other rows may hold far larger values.
    combination[np.abs(combination) * sizes < PROMISE] = 0.0

    def is_constant(matrix: Floats) -> bool:
        limits = ALIASED_BELOW / 4 * (np.abs(matrix) @ np.abs(combination) + 1)
        return bool((np.abs(1 - matrix @ combination) <= limits).all() and limits.max() < PROMISE)

    return is_constant(sample) and is_constant(unchecked_matrix(design, rows))

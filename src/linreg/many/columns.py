"""The columns of ``[X y]`` for many fits, each about the values of one of its own rows.

This is `design.Basis` with an origin for each fit. A row's own values make a good origin, since a
column that is constant in the fit is then exactly zero, and no other fit's rows play any part.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.design.columns import Column
from linreg.design.dependence import is_learned
from linreg.design.design import NOTHING_BARRED, Design, unchecked_matrix
from linreg.design.hierarchy import Lower
from linreg.design.layout import Built
from linreg.design.swamping import far_rows
from linreg.linalg.extended import ROUNDOFF, Pair, add, exact_sum, multiply
from linreg.linalg.factor import ALIASED_BELOW
from linreg.linalg.solver import PROMISE
from linreg.many.elimination import Elimination
from linreg.many.source import SharedRows
from linreg.terms.expressions import Frame

_SECONDS_PER_DAY = 86_400.0
# With more, LAPACK on one fit at a time is as quick.
_MOST_COEFFICIENTS = 150
_SAMPLED_PER_COLUMN = 10


class Preconditioner(NamedTuple):
    """A rough factor for each run of rows. Times its inverse, the columns are nearly orthogonal."""

    rough: Elimination
    is_precise: bool
    """Whether that product is taken in extended precision."""

    def take(self, runs: Integers) -> "Preconditioner":
        return self._replace(rough=Elimination(*(part.take(runs, axis=-1) for part in self.rough)))


class ColumnBuilder:
    """Builds the fits' columns, and the terms of plain sums that they need: the ``extras``."""

    def __init__(self, source: SharedRows) -> None:
        design, rows = source.design, source.rows
        scope, atoms, self._categories, centers = design.sources
        self.source, self.centred = source, sorted(centers)
        self.layout = (design.with_centers({}) if centers else design).layout(NOTHING_BARRED)
        self.width, self.has_sandwich = self.layout.width, not source.cov.is_classical
        self.columns = self._all_columns(design)
        self.degree = max(sum(k for _, k in each.column.powers) for each in self.columns)
        frame = Frame(scope, rows)
        self._values = [frame.column(atom.node) for atom in atoms]
        self._levels = [category.positions(frame) for category in self._categories]
        self._roots = None if rows.weights is None else np.sqrt(rows.weights)
        dated = [i for i, atom in enumerate(atoms) if atom.stored_at in source.dates]
        self._lows = {atom: self._lost_in_days(atom) for atom in dated}
        self.rounds_dates = any(low.any() for low in self._lows.values())
        # Complex numbers are ordered by their real parts first, as these pairs should be.
        moments = [self._values[atom] + 1j * low for atom, low in self._lows.items()]
        self._earliest = source.spans.minima(np.minimum.reduce(moments)) if dated else np.empty(0)
        self.spans_constant = (
            bool(self.layout.constant)
            or any(self._is_constant(each.column) for each in self.columns[:-1])
            or (not (centers or dated) and _sums_to_constant(design, rows))
        )
        """Whether all fits are known to. If not, some may still."""
        in_built = {atom for built in self.layout.built for atom, _ in built.column.powers}
        self.sizes = {atom: frame.magnitude(atoms[atom].node) for atom in sorted(in_built)}
        """For the atoms of built columns, the size of the numbers whose rounding they carry."""

    @functools.cached_property
    def has_far_rows(self) -> Mask:
        """The fits whose dependencies the ordinary solver must judge; see `design.swamping`."""
        design, spans = self.source.design, self.source.spans
        far = far_rows(design, self.source.rows, (*design.columns, design.response))
        return spans.totals(far.is_far) > 0 if far else np.zeros(len(spans.starts), dtype=bool)

    def _all_columns(self, design: Design) -> list[Built]:
        """The plain columns too, as if they were built."""
        layout, found = self.layout, {built.position: built for built in self.layout.built}
        for position, column in enumerate((*design.columns, design.response)):
            if position in found:
                continue
            moved = column.powers if np.isnan(layout.fixed_origins[position]) else ()
            lower = [Lower(i, weight, moved) for i, weight in layout.constant.items() if moved]
            found[position] = Built(position, column, frozenset(dict(moved)), lower)
        return [found[position] for position in range(self.width)]

    def _is_constant(self, column: Column) -> bool:
        return not column.codes and all(
            np.ptp(self._values[atom]) == 0 for atom, _ in column.powers
        )

    def _lost_in_days(self, atom: int) -> Floats:
        """What rounding took from dates when they were counted from the earliest of all fits."""
        stored = self.source.design.sources.atoms[atom].stored_at
        assert stored is not None
        times, origin = self.source.dates[stored], self.source.rows.variables[stored].origin
        high, low = multiply(Pair(self._values[atom]), Pair(_SECONDS_PER_DAY))
        lost = (times.seconds - origin[0] - high) + (times.nanoseconds - origin[1]) / 1e9 - low
        return np.asarray(lost / _SECONDS_PER_DAY)

    @property
    def can_move_back(self) -> bool:
        """Whether each atom that a fit measures from an origin of its own can take any origin."""
        own = {*self.centred, *self._lows}
        return all(
            own.intersection(dict(each.column.powers)) <= each.moved for each in self.columns
        )

    @functools.cached_property
    def squares_can_underflow(self) -> bool:
        """If they cannot, a sum of squares is zero only for a column of zeros."""
        least = [np.abs(v).min(where=v != 0, initial=1.0) * 1e-17 for v in self._values]
        lightest = 1.0 if self._roots is None else min(self._roots.min(), 1.0)
        return any(
            lightest * np.prod([least[atom] ** k for atom, k in each.column.powers]) < 1e-150
            for each in self.columns
        )

    def block(
        self,
        places: Integers,
        origins: Integers,
        is_used: Mask | None = None,
        preconditioner: Preconditioner | None = None,
    ) -> tuple[Floats, dict[Any, Floats]]:
        """The weighted columns and the extras' summands on runs of rows, one origin for each run.

        ``places`` has a row for each run. Those that are not ``is_used`` count as zero.
        """
        spans, frequency = self.source.spans, self.source.rows.frequency
        rows, origins = spans.rows_at(places), spans.rows_at(origins)[:, None]
        raw = [values.take(rows, mode="clip") for values in self._values]

        @functools.cache
        def atom_values(atom: int, is_moved: bool) -> Floats:
            if not is_moved:
                return raw[atom]
            moved: Floats = raw[atom] - self._values[atom][origins]
            if atom in self._lows:
                moved += self._lows[atom].take(rows, mode="clip") - self._lows[atom][origins]
            return moved

        block = np.empty((self.width, *rows.shape))
        for position, values in enumerate(self._build(rows, atom_values, operator.mul, np.asarray)):
            block[position] = values
        roots = _masked(
            None if self._roots is None else self._roots.take(rows, mode="clip"), is_used
        )
        extras: dict[Any, Any] = {}
        if self.centred:
            counts = None if frequency is None else frequency.take(rows, mode="clip")
            for atom in self.centred:
                extras["mean", atom] = _masked(_masked(atom_values(atom, True), counts), is_used)
                if preconditioner:
                    extras["deviation", atom] = np.abs(extras["mean", atom])
        for atom, sizes in self.sizes.items():
            is_moved = any(atom in built.moved for built in self.layout.built)
            extras["spread", atom] = _masked(np.abs(atom_values(atom, is_moved)), is_used)
            extras["size", atom] = _masked(sizes.take(rows, mode="clip"), is_used)
        if preconditioner or not self.layout.has_ones:
            extras["weight"] = weights = np.ones(rows.shape) if roots is None else roots * roots
            for position, values in enumerate(block):
                extras["sum", position] = weighted = values * weights
                if preconditioner:
                    extras["squares", position] = weighted * values
        if preconditioner and preconditioner.is_precise:
            block = self._precisely(rows, origins, raw, preconditioner.rough.inverse)
        elif preconditioner:
            block = combined(preconditioner.rough.inverse, block)
        if roots is not None:
            block *= roots
        return block, extras

    def _precisely(
        self, rows: Integers, origins: Integers, raw: list[Floats], inverse: Floats
    ) -> Floats:
        @functools.cache
        def atom_values(atom: int, is_moved: bool) -> Pair:
            moved = exact_sum(raw[atom], -self._values[atom][origins] * is_moved)
            if atom not in self._lows:
                return moved
            lows = self._lows[atom]
            return add(moved, Pair(lows.take(rows, mode="clip") - lows[origins]))

        high, low = np.zeros((2, self.width, *rows.shape))
        for k, values in enumerate(self._build(rows, atom_values, multiply, Pair)):
            for j in range(k, self.width):
                part = values if j == k else multiply(values, Pair(inverse[k, j][:, None]))
                high[j], low[j] = add(Pair(high[j], low[j]), part)
        return np.asarray(high)

    def _build(
        self,
        rows: Integers,
        atom_values: Callable[[int, bool], Any],
        product: Callable[[Any, Any], Any],
        exactly: Callable[[Any], Any],
    ) -> Iterator[Any]:
        """The columns in the given arithmetic, without their constant scales."""
        levels = [codes.take(rows, mode="clip") for codes in self._levels]
        for _, column, moved, _ in self.columns:
            parts = [
                atom_values(atom, atom in moved) for atom, k in column.powers for _ in range(k)
            ]
            for code in sorted(column.codes):
                category = self._categories[code.category]
                parts.append(exactly(category.column(code, levels[code.category])))
            yield functools.reduce(product, parts) if parts else exactly(1.0)

    def origin_values(self, origins: Integers, fits: Integers | slice) -> list[Floats]:
        """Each atom at the fits' origins, with dates counted from each fit's earliest."""
        rows = self.source.spans.rows_at(origins)
        found = [values[rows] for values in self._values]
        for atom, lows in self._lows.items():
            earliest = self._earliest[fits]
            found[atom] = (found[atom] - earliest.real) + (lows[rows] - earliest.imag)
        return found

    def _moves(self, origins: list[Any]) -> Iterator[tuple[int, int, float, list[Any]]]:
        """The binomial expansions: the lower column, the moved one, and the factors between."""
        for position, _, _, lower in self.columns:
            for target, weight, powers in lower:
                factors = [origins[atom] for atom, power in powers for _ in range(power)]
                yield target, position, weight * (-1) ** len(factors), factors

    def lost_in_dates(self, lengths: Floats, origins: list[Floats]) -> Floats:
        """How far columns of these lengths move when days since each fit's earliest are rounded."""
        is_dated = [[any(a in self._lows for a, _ in each.column.powers)] for each in self.columns]
        unmoved: Floats = lengths * is_dated
        days = [np.abs(origin) * (atom in self._lows) for atom, origin in enumerate(origins)]
        for target, position, weight, factors in self._moves(days):
            unmoved[position] += abs(weight) * np.prod(factors, axis=0) * lengths[target]
        return ROUNDOFF * self.degree * unmoved

    def move_back(self, matrices: Floats, origins: list[Floats], *, bound: bool = False) -> None:
        """Turn upper triangles' rows, in place, into those of the design's own columns.

        For a ``bound``, every summand counts with its absolute value.
        """
        for target, position, weight, factors in self._moves(origins):
            factor = functools.reduce(operator.mul, factors, weight)
            moved = matrices[position, position:]
            matrices[target, position:] += (abs(factor) if bound else factor) * moved

    def move_back_precisely(self, matrices: Pair, origins: list[Pair]) -> None:
        """`move_back` in extended precision."""
        for target, position, weight, factors in self._moves(origins):
            factor, at = functools.reduce(multiply, factors, Pair(weight)), np.s_[target, position:]
            moved = multiply(matrices.take(np.s_[position, position:]), factor)
            matrices.high[at], matrices.low[at] = add(matrices.take(at), moved)


def builder_for(source: SharedRows) -> ColumnBuilder | None:
    """A builder, or None if the fits cannot be batched: a wide design, or a learned basis."""
    design = source.design
    if len(design.columns) > _MOST_COEFFICIENTS:
        return None
    scope, atoms, categories, _ = design.sources
    expressions = [atom.node for atom in atoms if atom.stored_at is None]
    if any(is_learned(scope, node) for node in (*expressions, *(c.source for c in categories))):
        return None
    builder = ColumnBuilder(source)
    return builder if builder.can_move_back else None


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


def combined(matrices: Floats, block: Floats) -> Floats:
    """Each run's columns (i, runs, rows) times its own matrix (i, j, runs): (j, runs, rows)."""
    result = np.empty((matrices.shape[1], *block.shape[1:]))
    by_run = np.ascontiguousarray(matrices.transpose(2, 1, 0))
    np.matmul(by_run, block.swapaxes(0, 1), out=result.swapaxes(0, 1))
    return result


def _masked(values: Any, factors: Any) -> Any:
    """The product, where None stands for ones."""
    if factors is None:
        return values
    return factors * 1.0 if values is None else values * factors

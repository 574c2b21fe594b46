"""The columns that are solved for and predicted from, in blocks.

They span what the design's own columns span, but are formed about origins near the means wherever
that leaves the model the same. So a cubic in calendar years is as easy as one in [-1, 1].
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows, sample_step
from linreg.design.columns import Atom
from linreg.design.layout import Built, Layout
from linreg.linalg.extended import Pair, exact_sum, multiply
from linreg.linalg.solver import SMALLEST_VALUE, OutOfRangeError
from linreg.terms.categorical import Category
from linreg.terms.expressions import Frame, Scope

_MOST_EVEN_WEIGHT = 8
"""The greatest weight, over the mean one, at which a sample will do."""


class _Arithmetic(NamedTuple):
    subtract: Callable[[Floats, float], Any]
    times: Callable[[Any, Any], Any]
    exactly: Callable[[Floats], Any]
    masked: Callable[[Any, Floats], Any]
    """The product with zeros and ones, which is exact."""


_ROUNDED = _Arithmetic(operator.sub, operator.mul, np.asarray, operator.mul)
_PRECISE = _Arithmetic(lambda x, origin: exact_sum(x, -origin), multiply, Pair, Pair.scaled)


class Sources(NamedTuple):
    """What a design's columns are products of."""

    scope: Scope
    atoms: Sequence[Atom]
    categories: Sequence[Category]
    centers: Mapping[int, float]


class Basis(NamedTuple):
    """The columns of ``[X y]`` about their origins. A block of m rows is (p + 1, m)."""

    sources: Sources
    layout: Layout
    origins: Floats
    """What is subtracted from each plain column, as a column vector."""
    atom_origins: Mapping[int, float]
    """What is subtracted from an atom in the built columns that move it."""

    def origin(self, built: Built, atom: int) -> float:
        """What is subtracted from an atom in one built column."""
        if atom in built.moved:
            return self.atom_origins[atom]
        return self.sources.centers.get(atom, 0.0)

    @property
    def response_origin(self) -> float:
        """What is subtracted from the response."""
        built = self.layout.built
        if built and built[-1].position == self.layout.width - 1:
            return self.origin(built[-1], built[-1].column.powers[0][0])
        return self.origins.item(-1)

    def block(self, rows: Rows, selection: slice, *, response: bool = True) -> Floats:
        """The columns on a run of rows; without ``response``, the last is left as zero."""
        block = np.empty((self.layout.width, selection.stop - selection.start))
        if self.layout.has_ones:
            block[0] = 1.0
        for columns, stored in self.layout.runs if response else self._predictor_runs():
            np.subtract(rows.values[stored, selection], self.origins[columns], out=block[columns])
        for position, values in self._build(rows, selection, response, _ROUNDED):
            block[position] = values
        if not response:
            block[-1] = 0.0
        return block

    def precise_block(self, rows: Rows, selection: slice, *, response: bool = True) -> Pair:
        """`block`, with what rounding took from its differences, powers and products."""
        shape = self.layout.width, selection.stop - selection.start
        high, low = np.zeros(shape), np.zeros(shape)
        if self.layout.has_ones:
            high[0] = 1.0
        for columns, stored in self.layout.runs if response else self._predictor_runs():
            high[columns], low[columns] = exact_sum(
                rows.values[stored, selection], -self.origins[columns]
            )
        for position, values in self._build(rows, selection, response, _PRECISE):
            high[position], low[position] = values
        return Pair(high, low)

    def _predictor_runs(self) -> list[tuple[slice, slice]]:
        runs = list(self.layout.runs)
        if runs and runs[-1][0].stop == self.layout.width:
            columns, stored = runs.pop()
            runs.append(
                (slice(columns.start, columns.stop - 1), slice(stored.start, stored.stop - 1))
            )
        return runs

    def _build(
        self, rows: Rows, selection: slice, response: bool, arithmetic: _Arithmetic
    ) -> Iterator[tuple[int, Any]]:
        """The built columns in the given arithmetic, without their constant scales."""
        scope, atoms, categories, _ = self.sources
        frame = Frame(scope, rows, selection)
        subtract, times, exactly, masked = arithmetic
        powers: dict[tuple[int, float], list[Any]] = {}
        levels: dict[int, Integers] = {}
        for built in self.layout.built:
            if built.position == self.layout.width - 1 and not response:
                break
            product = None
            for atom, power in built.column.powers:
                key = atom, self.origin(built, atom)
                if key not in powers:
                    powers[key] = [subtract(frame.column(atoms[atom].node), key[1])]
                ladder = powers[key]
                while len(ladder) < power:
                    ladder.append(times(ladder[-1], ladder[0]))
                part = ladder[power - 1]
                product = part if product is None else times(product, part)
            for code in sorted(built.column.codes):
                category = categories[code.category]
                if code.category not in levels:
                    levels[code.category] = category.positions(frame)
                part = category.column(code, levels[code.category])
                if product is None:
                    product = exactly(part)
                elif code.is_indicator:
                    product = masked(product, part)
                else:
                    product = times(product, exactly(part))
            yield built.position, product


def sample_of(rows: Rows) -> slice:
    """Enough rows to place an origin."""
    return slice(None, None, sample_step(rows.length))


def place_origins(sources: Sources, layout: Layout, rows: Rows, resistant: bool) -> Basis:
    """The basis with origins near the means, or if ``resistant`` the medians."""
    # How near affects only the speed.
    selection, weights = sample_of(rows), rows.weights
    if weights is not None:
        # A sample could miss the few rows that have most of the weight.
        if resistant or weights.max() * rows.length > _MOST_EVEN_WEIGHT * rows.total_weight:
            selection = slice(None)
        weights = weights[selection]

    def typical(values: Floats) -> Any:
        if resistant:  # between two rows, since the origin is saved and no row's value may be
            middle = [max(values.shape[-1] // 2 - 1, 0), values.shape[-1] // 2]
            return (np.partition(values, middle)[..., middle] / 2).sum(axis=-1)
        if weights is None:
            return values.sum(axis=-1) / values.shape[-1]
        return np.einsum("...i,i", values, weights) / weights.sum()

    origins = np.zeros(layout.width)
    for columns, stored in layout.runs:
        if rows.products and not resistant:
            origins[columns] = rows.products.origins[stored, 0]
        else:
            origins[columns] = typical(rows.values[stored, selection])
    frame = Frame(sources.scope, rows, selection)
    atom_origins = {i: float(typical(frame.column(sources.atoms[i].node))) for i in layout.moved}
    return Basis(sources, layout, layout.placed(origins), atom_origins)


def size_and_spread(sources: Sources, rows: Rows, atom: int, origin: float) -> tuple[float, float]:
    """The typical size of the numbers behind an atom, and its typical distance from an origin."""
    node = sources.atoms[atom].node
    for selection in (sample_of(rows), slice(None)):
        frame = Frame(sources.scope, rows, selection)
        size = float(frame.magnitude(node).mean())
        spread = float(np.abs(frame.column(node) - origin).mean())
        if spread > 1e-11 * size:  # else the sample may have missed the rows that differ
            break
    return size, spread


def amplification(basis: Basis, measure: Callable[[int, float], tuple[float, float]]) -> Floats:
    """By how much each column's rounding exceeds that of numbers of its own size, (p + 1,).

    ``measure`` gives an atom's `size_and_spread` about an origin.
    """
    measured: dict[tuple[int, float], tuple[float, float]] = {}
    factors = np.ones(basis.layout.width)
    for built in basis.layout.built:
        total = digits = 0.0
        for atom, power in built.column.powers:
            if (key := (atom, basis.origin(built, atom))) not in measured:
                measured[key] = measure(*key)
            size, spread = measured[key]
            if not (spread and math.isfinite(size)):
                size = spread = 1.0
            total += power * min(size / spread, 1e17)
            digits += power * math.log10(spread)
        if digits < math.log10(SMALLEST_VALUE):  # it could underflow to zero, and seem aliased
            raise OutOfRangeError(built.position)
        factors[built.position] = max(total, 1.0)
    return factors

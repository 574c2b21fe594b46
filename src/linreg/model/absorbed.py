"""Absorbed effects: the columns are solved for less their regression on some factors.

The slopes and residuals are then those of the fit with an indicator for every level (Frisch, Waugh
and Lovell), and the whitened rows are orthogonal to all those indicators.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.data.variables import Request
from linreg.design.basis import Basis
from linreg.errors import ModelError
from linreg.formula.model import Model
from linreg.linalg.blocks import cross
from linreg.linalg.extended import Pair, subtract
from linreg.linalg.fixed_effects.equations import indicators
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.fixed_effects.rank import is_estimable
from linreg.model.transform import Transform, read_basis

# Effects that take more than this share of a column's length are subtracted in extended precision.
MOST_CANCELLED = 100


class Grouping(NamedTuple):
    """One absorbed factor: the levels of a column, or the cells of several that occur."""

    name: str
    stored_at: tuple[int, ...]
    """Where its columns are in `Rows.values`."""
    size: int
    cells: pd.MultiIndex | None = None
    """For several columns, each cell's positions among their levels."""

    def codes(self, rows: Rows, block: slice) -> Integers:
        """Each row's level, (m,), or -1 if the fit has not seen it."""
        parts = [rows.values[i, block].astype(np.intp) for i in self.stored_at]
        if self.cells is None:
            return parts[0]
        return self.cells.get_indexer(pd.MultiIndex.from_arrays(parts))

    def labels(self, rows: Rows) -> pd.Index:
        """The factor's levels as the data spell them, given rows with the fit's variables."""
        variables = [rows.variables[i] for i in self.stored_at]
        levels = [pd.Index(each.levels, name=each.name, tupleize_cols=False) for each in variables]
        if self.cells is None:
            return levels[0]  # type: ignore[no-any-return]
        cells = self.cells
        return pd.MultiIndex.from_arrays(
            [each[cells.get_level_values(i)] for i, each in enumerate(levels)]
        )


class Withheld(NamedTuple):
    """What a saved fit knows in place of the effects that would give its rows away."""

    means: Floats
    """`Absorbed.means`, which the effects that are left do not give."""
    hides_aliases: bool
    """Whether a level of one row lacks the value that it fixes for some aliased column."""


@dataclass(eq=False)
class Absorbed(Transform):
    """The effects of L levels on each column of a basis. `absorb` makes it from rows."""

    groupings: Sequence[Grouping]
    effects: Pair
    """Shape (p + 1, L), with the factors end to end. A row's add up to its columns' fit."""
    totals: Floats
    """The weight of each level, (L,)."""
    null_vectors: Floats
    """Random effects (2, L) that change no fitted row."""
    parameters: int = field()  # or it would inherit a default
    """The rank of the levels' indicators, which span a constant."""
    is_rank_exact: bool
    """If not, ``parameters`` is an upper bound."""
    singleton_count: int
    raw_norms: Floats
    is_delicate: bool
    """Whether the effects cancel so much of a column that they need extended precision."""
    factors: AbsorbedFactors | None = None
    columns: Pair | None = None
    """The fitted rows less their effects, (p + 1, n). It and ``factors`` need the rows."""
    lone: Mask | None = None
    """`is_lone`, if there are no ``factors`` to count."""
    withheld: Withheld | None = None
    """Set if the levels that are `is_private` have only the effects that predictions need."""

    @property
    def absorbed(self) -> "Absorbed":  # type: ignore[override]
        return self

    def read(self, basis: Basis, rows: Rows, block: slice, *, precise: bool, new: bool) -> Pair:
        if self.columns is not None and not new:
            high, low = self.columns.take(np.s_[:, block])
            return Pair(high.copy(), low + np.zeros_like(high) if precise else 0.0)
        precise |= self.is_delicate
        values = read_basis(basis, rows, block, precise=precise, new=new)
        for places in self.places(rows, block):
            if precise:
                values = subtract(values, self.effects.take(np.s_[:, places]))
            else:
                np.subtract(values.high, self.effects.high.take(places, axis=1), out=values.high)
        return values

    @functools.cached_property
    def starts(self) -> Integers:
        """Where each factor's levels begin among all L, and then L."""
        return np.cumsum([0, *(each.size for each in self.groupings)])

    def places(self, rows: Rows, block: slice) -> list[Integers]:
        """For each factor, the rows' positions among all L levels; its first for an unseen one."""
        pairs = zip(self.starts, self.groupings, strict=False)
        return [start + each.codes(rows, block).clip(0) for start, each in pairs]

    @property
    def is_lone(self) -> Mask:
        """Which levels, (L,), have one row, whatever its frequency."""
        if self.factors is None:
            assert self.lone is not None
            return self.lone
        pairs = zip(self.factors.codes, self.factors.sizes, strict=True)
        return np.concatenate([np.bincount(codes, minlength=size) == 1 for codes, size in pairs])

    @property
    def is_private(self) -> Mask:
        """The levels, (L,), whose effects could add up to a row: with several factors, any."""
        return self.is_lone | (len(self.groupings) > 1)

    def has_any(self, rows: Rows, levels: Mask) -> Mask:
        """Which estimable rows, (m,), have one of these ``levels``, (L,)."""
        is_among = np.any([levels[each] for each in self.places(rows, slice(None))], axis=0)
        return np.asarray(is_among & ~self.is_inestimable(rows))

    def is_inestimable(self, rows: Rows) -> Mask:
        """Which rows have an unseen level, or levels that the fitted rows do not connect."""
        is_unseen = np.any([each.codes(rows, slice(None)) < 0 for each in self.groupings], axis=0)
        return np.asarray(is_unseen | ~is_estimable(self.null_vectors, self.indicators(rows)))

    def indicators(self, rows: Rows) -> Any:
        """The rows' sparse indicators d, (m, L). An unseen level counts as its factor's first."""
        codes = [each.codes(rows, slice(None)).clip(0) for each in self.groupings]
        return indicators(codes, np.diff(self.starts))

    @property
    def has_variances(self) -> bool:
        """Whether `variances` can be had."""
        return self.factors.has_variances if self.factors else len(self.groupings) == 1

    def variances(self, rows: Rows) -> Floats:
        """d'(D'WD)⁻d, (m,), for each estimable row's indicators d: its effects' variance."""
        codes = [each.codes(rows, slice(None)).clip(0) for each in self.groupings]
        if self.factors is not None and self.factors.has_variances:
            return self.factors.variances(codes)
        if self.factors is not None:  # it solves for each row, which must have a solution
            variances, known = np.full(rows.length, np.nan), ~self.is_inestimable(rows)
            variances[known] = self.factors.variances([each[known] for each in codes])
            return variances
        if len(codes) > 1:
            raise ModelError(
                "With several absorbed factors, the error of a prediction needs the rows of the "
                "data, and this fit holds none. Fit the model again on the data."
            )
        totals = self.totals[codes[0]]  # 0 if withheld
        return np.asarray(1 / np.where(totals > 0, totals, np.nan))

    @property
    def means(self) -> Floats:
        """The weighted mean of each column of the basis, (p + 1,)."""
        if self.withheld:
            return self.withheld.means
        sums = cross(self.effects.high, self.totals[None])[:, 0]
        return np.asarray(sums / self.totals[: self.starts[1]].sum())

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.groupings]


def absorb(model: Model, basis: Basis, rows: Rows) -> Absorbed:
    """The model's absorbed factors, and their effects on the columns of any basis of its rows."""
    groupings, codes = zip(*(_grouping(model, rows, each) for each in model.absorbed), strict=True)
    factors = AbsorbedFactors(codes, [each.size for each in groupings], rows.weights)
    columns, effects, norms, left = factors.within(
        lambda block, exact: read_basis(basis, rows, block, precise=exact, new=False),
        basis.layout.width,
    )
    return Absorbed(
        groupings,
        effects,
        factors.totals,
        factors.null_vectors,
        factors.rank,
        factors.is_rank_exact,
        int(np.count_nonzero(singletons(factors, rows))),
        norms,
        bool((norms > MOST_CANCELLED * left).any()),
        factors,
        columns,
    )


def singletons(factors: AbsorbedFactors, rows: Rows) -> Mask:
    """The rows that are the only observation of a level, or are once other such rows are gone."""
    return factors.singletons(None if rows.frequency is None else rows.frequency > 1)


def stored_positions(model: Model, names: Sequence[str]) -> tuple[int, ...]:
    """`Grouping.stored_at` for one of the model's absorbed factors."""
    return tuple(model.predictors.index(Request(name, as_levels=True)) for name in names)


def _grouping(model: Model, rows: Rows, names: Sequence[str]) -> tuple[Grouping, Integers]:
    stored_at = stored_positions(model, names)
    parts = [rows.values[i].astype(np.intp) for i in stored_at]
    codes, size, cells = parts[0], len(rows.variables[stored_at[0]].levels), None
    for part, i in zip(parts[1:], stored_at[1:], strict=True):
        codes, keys = pd.factorize(codes * len(rows.variables[i].levels) + part, sort=True)
        size = len(keys)
    if len(parts) > 1:
        a_row = np.empty(size, np.intp)
        a_row[codes] = np.arange(rows.length)
        cells = pd.MultiIndex.from_arrays([part[a_row] for part in parts])
    return Grouping(":".join(names), stored_at, size, cells), codes

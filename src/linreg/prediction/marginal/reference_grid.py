"""The grid of predictor values behind means and effects, and the design's averages over it.

The whole grid is never built. A column depends on few predictors, so it is averaged over those
alone, and the cost follows the size of the design and not the product of all numbers of levels.
"""

import copy
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.gathering import gather
from linreg.data.tables import as_table
from linreg.data.variables import Request, Variable, unseen_level
from linreg.data.vectors import as_vector, in_single_units
from linreg.data.written import NARROW_FLOATS, as_written
from linreg.design.basis import Basis
from linreg.design.degree import degrees_in
from linreg.design.design import Design
from linreg.design.points import names_in, predictor_names, rows_at, stored_at
from linreg.errors import DataError, ModelError, OptionError, listing
from linreg.formula.syntax import Name, Node, label
from linreg.inference.flags import flag_names, flag_parts
from linreg.linalg.extended import Pair
from linreg.model.row_facts import constant_direction, moments, offset_means
from linreg.model.state import State
from linreg.prediction.cells import computed_factors, observed_shares
from linreg.prediction.derivatives import Slopes
from linreg.prediction.extrapolation import warn_of_curves
from linreg.prediction.marginal.averages import Averages

MOST_NUMBERS = 50_000_000


class GridAxis(NamedTuple):
    """The values that one predictor takes in the grid."""

    labels: list[Any] | None
    """None for a number that is held at its mean."""
    stored_at: list[int]
    values: Floats
    """A row for each of ``stored_at``, and a column for each value."""

    @property
    def size(self) -> int:
        return self.values.shape[1]  # type: ignore[no-any-return]


class Shares(NamedTuple):
    """Weights on the levels of some axes, with a dimension for each."""

    names: list[str]
    weights: Floats


def axis_names(design: Design) -> list[str]:
    """The predictors, and the factors that the formula computes, such as ``I(x > 0)``."""
    return list(dict.fromkeys([*predictor_names(design), *computed_factors(design)]))


def compared_flags(state: State) -> set[str]:
    """The 0/1 columns that the model does not take as amounts, as in ``I(treat == 1)``."""
    flags = state.remember(flag_names)
    return {name for name in flags if max(degrees_in(state.design, [name]).values()) > 1}


class ReferenceGrid:
    """Every combination of the predictors' values.

    A factor's levels are averaged with equal weight, and a flag that is not ``named`` counts at its
    share. For the ``effect_of`` a predictor, all levels count at their observed shares, and what
    does not change with that predictor is left out. A computed factor follows its inputs if one of
    them is among the ``moving`` predictors.
    """

    def __init__(
        self,
        state: State,
        at: dict[str, Any],
        named: Collection[str],
        moving: Collection[str] = (),
        effect_of: str | None = None,
    ) -> None:
        design = state.design
        self.state, self.moving, self.effect_of = state, frozenset(moving), effect_of
        self.chosen = frozenset(at)
        self.tied_to: dict[str, str] = {}
        self.proportional: list[str] = []
        """The factors that count at their joint shares, among the rows at the grid's levels."""
        self.nested: dict[str, Shares] = {}
        """The weights of each factor that is averaged within others."""
        flags = state.remember(flag_names) - self.moving - at.keys()
        # Where the model is linear in a flag, its mean stands for its share.
        self.at_shares = set() if effect_of else state.remember(compared_flags) & flags - {*named}
        levelled = flags if effect_of else flags & {*named} | self.at_shares
        at_levels: dict[str, Any] = {name: [0, 1] for name in levelled}
        for name in design.only_absorbed():  # no column depends on it, so one level will do
            at_levels[name] = [design.variables[stored_at(design, name)[0]].levels[0]]
        at_levels |= at
        self.axes = {name: _axis(state, name, at_levels) for name in predictor_names(design)}
        self.depth = len(design.model.predictors)
        self.basis = self._with_computed_axes(at, named)
        if at:
            turns = np.arange(max(axis.size for axis in self.axes.values()))
            choices = {name: turns % axis.size for name, axis in self.axes.items()}
            warn_of_curves(state, rows_at(design, self._values(choices, len(turns))))

    def _with_computed_axes(self, at: dict[str, Any], named: Collection[str]) -> Basis:
        """The basis with each computed factor read from an axis, unless the others settle it."""
        design = self.state.design
        scope, first = design.sources.scope, self.depth
        atoms, categories = list(design.sources.atoms), list(design.sources.categories)

        def add_axis(name: str, node: Node, levels: tuple[Any, ...]) -> bool:
            inputs = names_in(node) & self.axes.keys()
            are_levels = all(self.axes[x].labels and x not in self.at_shares for x in inputs)
            follows = self.moving & inputs or are_levels
            if follows and name not in {*at, *named}:
                return False
            labels = _listed(name, at[name]) if name in at else list(levels)
            for each in labels:
                if each not in levels:
                    raise unseen_level(name, each, levels)
            if name not in self.axes:
                codes = np.array([[levels.index(each) for each in labels]], dtype=np.float64)
                self.axes[name] = GridAxis(labels, [self.depth], codes)
                self.depth += 1
            return True

        for i, each in enumerate(categories):
            if not isinstance(each.source, int) and add_axis(each.name, each.source, each.levels):
                categories[i] = replace(each, source=self.axes[each.name].stored_at[0])
        for part, i in flag_parts(design).items():
            is_factor = self.effect_of or label(part) in {*at, *named}
            if is_factor and add_axis(label(part), design.sources.atoms[i].node, (0, 1)):
                atoms[i] = atoms[i]._replace(node=Name(0, label(part)))
        added = list(self.axes)[len(predictor_names(design)) :]
        scope = scope.for_columns(
            (*design.model.predictors, *map(Request, added)),
            (*scope.variables[:first], *map(Variable, added)),
        )
        sources = design.sources._replace(scope=scope, atoms=atoms, categories=categories)
        return self.state.basis._replace(sources=sources)

    def averaged_over(self, kept: Collection[str]) -> list[str]:
        """The axes, but the ``kept`` and the flags, whose levels are averaged."""
        others = {*kept, *self.at_shares}
        return [name for name, axis in self.axes.items() if axis.size > 1 and name not in others]

    def points(self, names: list[str]) -> Floats:
        """The stored values, a column for each combination of the named axes."""
        return self._values(*self.combinations(names))

    def averages_at(
        self, names: list[str], points: Floats, slope_in: str | None = None
    ) -> Averages:
        """Average over the other axes, with the named ones as they are at each of ``points``."""
        tied = copy.copy(self)
        stored = [position for name in names for position in self.axes[name].stored_at]
        tied.axes = {name: axis for name, axis in self.axes.items() if name not in names}
        tied.axes[names[0]] = GridAxis(list(range(points.shape[1])), stored, points[stored])
        tied.tied_to = dict.fromkeys(names, names[0])
        return tied.averages(names[:1], slope_in)

    def averages(self, kept: list[str], slope_in: str | None = None) -> Averages:
        """Average over all axes but the ``kept``, of which the last varies fastest.

        With ``slope_in``, it is the derivatives in that predictor that are averaged.
        """
        design, width = self.state.design, self.basis.layout.width
        cells, count = self.combinations(kept)
        high, low = np.zeros((2, width, count))
        offsets = np.zeros(count)

        def average(values: Floats, names: list[str]) -> Floats:
            shaped = values.reshape(len(values), *(self.axes[name].size for name in names))
            shaped, names = self._weighted(shaped, names, cells)
            means = shaped.mean(tuple(i + 1 for i, name in enumerate(names) if name not in cells))
            places = [cells[name] for name in names if name in cells]
            return means[:, *places].reshape(len(values), -1)  # type: ignore[no-any-return]

        groups: dict[tuple[str, ...], list[int]] = {}
        for position in range(width - 1):
            inputs = self.inputs(position)
            if self.effect_of in (None, *inputs):
                groups.setdefault(self._varying(inputs), []).append(position)
        for group, positions in groups.items():
            rows, basis = rows_at(design, self.points([*group])), self.only(positions)
            if slope_in is None:
                block = basis.precise_block(rows, slice(0, rows.length), response=False)
            else:
                block = Slopes(self.state, rows, slope_in).of_basis(basis)
            for whole, part in zip((high, low), block, strict=True):
                whole[positions] = average(part[positions], [*group])
        for place, node in enumerate(design.model.offsets):
            if (slope_in or self.effect_of) not in (None, *names_in(node)):
                continue
            inputs = self._axes_of(names_in(node))
            if all(self.axes[name].labels is None for name in inputs):
                # As in emmeans, the offset is held at its own mean, not at that of its inputs.
                offsets += self.state.remember(offset_means)[place]
                continue
            names = [*self._varying(inputs)]
            rows = rows_at(design, self.points(names))
            if slope_in is None:
                values = design.frame(rows).column(node)
            else:
                values = Slopes(self.state, rows, slope_in).of(node)
            offsets += average(values[None], names)[0]
        return Averages(Pair(high, low), offsets)

    def _weighted(
        self, values: Floats, names: list[str], kept: Collection[str]
    ) -> tuple[Floats, list[str]]:
        """Sum out the axes whose weights are unequal. Those left may gain the ones that nest them.

        ``values`` has a dimension for the columns, and then one for each of ``names``.
        """
        involved, tables = list(names), []
        for name in involved:
            if name in self.nested:
                tables.append(self.nested[name])
                involved += [each for each in tables[-1].names if each not in involved]
        free = [name for name in involved if name not in self.nested]
        at_shares = free if self.effect_of else {*self.at_shares, *self.proportional}
        if observed := [name for name in free if name in at_shares and name not in kept]:
            tables.append(Shares(observed, self.shares_among_chosen(observed)))
        if not tables:
            return values, names
        left, dimension = [x for x in free if x not in observed], lambda x: involved.index(x) + 1
        operands: list[Any] = [values, [0, *map(dimension, names)]]
        for table in tables:
            operands += [table.weights, [*map(dimension, table.names)]]
        return np.einsum(*operands, [0, *map(dimension, left)], optimize=True), left

    def shares_among_chosen(self, names: list[str]) -> Floats:
        """`shares`; under proportional weights, among the rows at the levels that ``at`` chose."""
        if not self.proportional:
            return self.shares(names)
        narrowed = (x for x in self.chosen if self.axes[x].size != len(self.stored_levels(x)))
        others = [name for name in narrowed if name not in names and self.is_factor(name)]
        shares = self.exact_shares([*names, *others])
        if not shares.any():
            raise ModelError("No fitted row has the levels in at=, so there are no proportions.")
        return np.asarray(shares.sum(tuple(range(len(names), shares.ndim))) / shares.sum())

    def stored_levels(self, name: str) -> tuple[Any, ...]:
        """All the levels of a predictor that is read as a factor; none for any other axis."""
        design = self.state.design
        variables = (design.variables[i] for i in stored_at(design, name))
        return next((each.levels for each in variables if each.is_factor), ())

    def is_factor(self, name: str) -> bool:
        """Whether an axis is a factor, of the data or of the formula's making."""
        return bool(self.stored_levels(name)) or not stored_at(self.state.design, name)

    def levels(self, name: str) -> list[Any]:
        """An axis's levels as the fit has them, however ``at`` spelled them."""
        axis, variables = self.axes[name], self.basis.sources.scope.variables
        for position, codes in zip(axis.stored_at, axis.values, strict=True):
            if variables[position].is_factor:
                return [variables[position].levels[int(code)] for code in codes]
        return axis.labels or []

    def exact_shares(self, names: list[str]) -> Floats:
        """`shares`, unless they would rest on the columns' means under precision weights."""
        return self.shares(names, may_imply=not self.state.counts.has_precision)

    def shares(self, names: list[str], *, may_imply: bool = True) -> Floats:
        """The share of the observations in each combination of these axes' levels."""
        shares = observed_shares(self.state, {name: self.levels(name) for name in names})
        if shares is None and may_imply and self.chosen.isdisjoint(names):
            shares = self._implied_shares(names)
        if shares is None:
            raise ModelError(
                f"This fit has no rows, and was made or saved without the counts of the levels of "
                f"{listing(names)}, by which they are weighted. Choose levels with at=, or fit "
                "the model again."
            )
        return shares.reshape([self.axes[name].size for name in names])

    def _implied_shares(self, names: list[str]) -> Floats | None:
        """For a fit without its counts: the shares that give the columns their means, if unique."""
        state, rows = self.state, rows_at(self.state.design, self.points(names))
        if len(names) == 1 and names[0] in state.remember(flag_names):
            mean = state.remember(moments)[0][self.axes[names[0]].stored_at[0]]
            return np.array([1 - mean, mean])
        own = [i for i in range(len(state.design.columns)) if self.inputs(i) <= {*names}]
        if state.spans_constant and len(own) + 1 >= rows.length:
            block = self.only(own).block(rows, slice(0, rows.length), response=False)[own]
            whitened = state.solution.factor.triangle[:, own][state.is_kept]
            means = state.remember(constant_direction) @ whitened / math.sqrt(state.total_weight)
            block, means = np.vstack([block, np.ones(rows.length)]), np.append(means, 1)
            shares, _, rank, _ = np.linalg.lstsq(block, means, rcond=1e-10)
            if rank == rows.length:
                return np.where(shares > 1e-12, shares, 0.0)
        return None

    def inputs(self, position: int) -> set[str]:
        """The predictors and computed factors on which a column depends."""
        column, sources = self.state.design.columns[position], self.basis.sources
        names = set().union(*(names_in(sources.atoms[atom].node) for atom, _ in column.powers))
        for code in column.codes:
            source = sources.categories[code.category].source
            if isinstance(source, int):
                names.add(sources.scope.variables[source].name)
            else:
                names.update(names_in(source))
        return names

    def _axes_of(self, names: set[str]) -> set[str]:
        return {self.tied_to.get(name, name) for name in names} & self.axes.keys()

    def _varying(self, names: set[str]) -> tuple[str, ...]:
        return tuple(sorted(name for name in self._axes_of(names) if self.axes[name].size > 1))

    def only(self, positions: list[int]) -> Basis:
        """The basis without the work of building other columns."""
        layout, wanted = self.basis.layout, set(positions)
        built = [each for each in layout.built if each.position in wanted]
        return self.basis._replace(layout=layout._replace(built=built))

    def combinations(self, names: list[str]) -> tuple[dict[str, Integers], int]:
        """Which value of each named axis each of their combinations has, and how many there are."""
        count = stride = math.prod(self.axes[name].size for name in names)
        if count * max(self.basis.layout.width, self.depth) > MOST_NUMBERS:
            raise ModelError(
                f"The levels of {listing(names)} have {count:,} combinations, which is too many. "
                "Name fewer factors, or hold some at chosen levels with at=."
            )
        choices = {}
        for name in names:
            stride //= self.axes[name].size
            choices[name] = np.arange(count) // stride % self.axes[name].size
        return choices, count

    def _values(self, choices: dict[str, Integers], count: int) -> Floats:
        """Stored values of points, at the first value of each axis that has no choice."""
        values = np.empty((self.depth, count))
        for name, axis in self.axes.items():
            values[axis.stored_at] = axis.values[:, choices.get(name, slice(1))]
        return values


def _axis(state: State, name: str, at: dict[str, Any]) -> GridAxis:
    design = state.design
    positions = stored_at(design, name)
    variables = tuple(design.variables[i] for i in positions)
    levels = [variable.levels for variable in variables if variable.is_factor]
    if name not in at and not levels:
        mean = state.remember(moments)[0][positions[0]]
        return GridAxis(None, positions, np.array([[mean]]))
    labels = _listed(name, at[name]) if name in at else list(levels[0])
    requests = tuple(design.model.predictors[i] for i in positions)
    column = pd.Series(labels, dtype=object if len(levels) == len(variables) else None)
    rows = gather(as_table({name: column}, "at"), requests, variables, quiet=True)
    if rows.missing_count:
        raise DataError(f"at= has a missing value for {name!r}.")
    return GridAxis(labels, positions, rows.values)


def _listed(name: str, values: Any) -> list[Any]:
    vector = as_vector([values] if pd.api.types.is_scalar(values) else values, f"at[{name!r}]")
    if not len(vector):
        raise OptionError(f"at= has no value for {name!r}.")
    distinct = pd.Series(in_single_units(vector)).drop_duplicates()
    if distinct.dtype.type in NARROW_FLOATS:
        narrow = distinct.to_numpy(distinct.dtype.type, na_value=np.nan)
        return list(as_written(narrow, 8 * narrow.itemsize).tolist())
    return distinct.tolist()

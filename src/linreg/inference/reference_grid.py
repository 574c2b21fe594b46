"""The grid of predictor values behind marginal means, and the design's averages over it.

The whole grid is never built. A column depends on few predictors, so it is averaged over those
alone, and the cost follows the size of the design and not the product of all numbers of levels.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.gathering import gather
from linreg.data.tables import as_table, as_vector
from linreg.data.variables import unseen_level
from linreg.design.basis import Basis
from linreg.design.categorical import Category
from linreg.design.design import Design
from linreg.design.expressions import Frame, mean_of
from linreg.errors import DataError, ModelError, OptionError, listing
from linreg.inference.extrapolation import warn_of_curves
from linreg.inference.points import names_in, predictor_names, rows_at, stored_at
from linreg.linalg.extended import Pair
from linreg.state import State

_MOST_NUMBERS = 50_000_000


class Axis(NamedTuple):
    """The values that one predictor takes in the grid."""

    labels: list[Any] | None
    """None for a number that is held at its mean."""
    stored_at: list[int]
    values: Floats
    """A row for each of ``stored_at``, and a column for each value."""

    @property
    def size(self) -> int:
        return self.values.shape[1]  # type: ignore[no-any-return]


class Averages(NamedTuple):
    """The averages of the basis, a column for each mean, and of the offset."""

    columns: Pair
    offsets: Floats


def axis_names(design: Design) -> list[str]:
    """The predictors, and the factors that the formula computes, such as ``C(x > 0)``."""
    computed = (each.name for each in design.sources.categories if not isinstance(each.source, int))
    return list(dict.fromkeys([*predictor_names(design), *computed]))


class Grid:
    """Every combination of the predictors' values."""

    def __init__(self, state: State, at: dict[str, Any], named: Collection[str]) -> None:
        design = state.design
        self.state = state
        self.axes = {name: _axis(state, name, at) for name in predictor_names(design)}
        self.depth = len(design.model.predictors)
        categories = [self._with_axis(each, at, named) for each in design.sources.categories]
        self.basis = state.basis._replace(sources=design.sources._replace(categories=categories))
        if at:
            turns = np.arange(max(axis.size for axis in self.axes.values()))
            choices = {name: turns % axis.size for name, axis in self.axes.items()}
            warn_of_curves(state, rows_at(design, self._values(choices, len(turns))))

    def _with_axis(
        self, category: Category, at: dict[str, Any], named: Collection[str]
    ) -> Category:
        """Give a computed factor an axis of its own, unless the other axes settle its level."""
        name, levels = category.name, category.levels
        if isinstance(category.source, int):
            return category
        inputs = (self.axes[each] for each in names_in(category.source) & self.axes.keys())
        if name not in {*at, *named} and all(axis.labels is not None for axis in inputs):
            return category
        labels = _listed(name, at[name]) if name in at else list(levels)
        for label in labels:
            if label not in levels:
                raise unseen_level(name, label, levels)
        codes = np.array([[levels.index(label) for label in labels]], dtype=np.float64)
        self.axes[name] = Axis(labels, [self.depth], codes)
        self.depth += 1
        return replace(category, source=self.depth - 1)

    def averages(self, kept: list[str]) -> Averages:
        """Average over all axes but the ``kept``, of which the last varies fastest."""
        design, width = self.state.design, self.basis.layout.width
        cells, count = self._combinations(kept)
        high, low = np.zeros((2, width, count))
        offsets = np.zeros(count)

        def average(values: Floats, names: list[str]) -> Floats:
            shaped = values.reshape(len(values), *(self.axes[name].size for name in names))
            over = tuple(i + 1 for i, name in enumerate(names) if name not in cells)
            places = [cells[name] for name in names if name in cells]
            means: Floats = shaped.mean(over)[:, *places]
            return means.reshape(len(values), -1)

        groups: dict[tuple[str, ...], list[int]] = {}
        for position in range(width - 1):
            groups.setdefault(self._varying(self._inputs(position)), []).append(position)
        for group, positions in groups.items():
            rows = rows_at(design, self._values(*self._combinations([*group])))
            block = self._only(positions).precise_block(rows, slice(0, rows.length), response=False)
            for whole, part in zip((high, low), block, strict=True):
                whole[positions] = average(part[positions], [*group])
        for node in design.model.offsets:
            inputs = names_in(node) & self.axes.keys()
            if all(self.axes[name].labels is None for name in inputs):
                # As in emmeans, the offset is held at its own mean, not at that of its inputs.
                rows = self.state.rows
                offsets += mean_of(Frame(design.sources.scope, rows).column(node), rows.frequency)
                continue
            names = [*self._varying(inputs)]
            rows = rows_at(design, self._values(*self._combinations(names)))
            offsets += average(Frame(design.sources.scope, rows).column(node)[None], names)[0]
        return Averages(Pair(high, low), offsets)

    def _inputs(self, position: int) -> set[str]:
        """The axes on which a column depends."""
        column, sources = self.state.design.columns[position], self.basis.sources
        names = set().union(*(names_in(sources.atoms[atom].node) for atom, _ in column.powers))
        for code in column.codes:
            source = sources.categories[code.category].source
            if isinstance(source, int):
                names.update(name for name, axis in self.axes.items() if source in axis.stored_at)
            else:
                names.update(names_in(source))
        return names

    def _varying(self, names: set[str]) -> tuple[str, ...]:
        return tuple(sorted(name for name in names & self.axes.keys() if self.axes[name].size > 1))

    def _only(self, positions: list[int]) -> Basis:
        """The basis without the work of building other columns."""
        layout, wanted = self.basis.layout, set(positions)
        built = [each for each in layout.built if each.position in wanted]
        return self.basis._replace(layout=layout._replace(built=built))

    def _combinations(self, names: list[str]) -> tuple[dict[str, Integers], int]:
        """Which value of each named axis each of their combinations has, and how many there are."""
        count = stride = math.prod(self.axes[name].size for name in names)
        if count * max(self.basis.layout.width, self.depth) > _MOST_NUMBERS:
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


def _axis(state: State, name: str, at: dict[str, Any]) -> Axis:
    design = state.design
    positions = stored_at(design, name)
    variables = tuple(design.sources.scope.variables[i] for i in positions)
    levels = [variable.levels for variable in variables if variable.is_factor]
    if name not in at and not levels:
        mean = mean_of(state.rows.values[positions[0]], state.rows.frequency)
        return Axis(None, positions, np.array([[mean]]))
    labels = _listed(name, at[name]) if name in at else list(levels[0])
    requests = tuple(design.model.predictors[i] for i in positions)
    column = pd.Series(labels, dtype=object if len(levels) == len(variables) else None)
    rows = gather(as_table({name: column}, "at"), requests, variables, quiet=True)
    if rows.missing_count:
        raise DataError(f"at= has a missing value for {name!r}.")
    return Axis(labels, positions, rows.values)


def _listed(name: str, values: Any) -> list[Any]:
    vector = [values] if pd.api.types.is_scalar(values) else as_vector(values, f"at[{name!r}]")
    if not len(vector):
        raise OptionError(f"at= has no value for {name!r}.")
    return pd.Series(vector).drop_duplicates().tolist()

"""The rows behind many fits, and the ordinary solver on those of one."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.covariance.choice import as_stored, groupings_of, with_covariance
from linreg.data import columns, variables
from linreg.data.numbers import read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.centering import centered
from linreg.design.design import Design
from linreg.design.preparation import called_by, learn_like, to_be_fitted, usable_rows
from linreg.errors import LinregError
from linreg.formula.model import Model
from linreg.many.naming import learn_names
from linreg.many.spans import Spans
from linreg.model.aliasing import aliased_columns
from linreg.model.covariance import CovarianceType
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.terms.expressions import Functions


class Options(NamedTuple):
    """The keywords that mean what they mean to `ols`."""

    center: bool | Iterable[str]
    weights: Any
    freq: Any
    cov: Any
    missing: str
    functions: Functions | None

    @property
    def reserved(self) -> tuple[Any, ...]:
        """The options that may name columns, which ``.`` then leaves out."""
        return self.weights, self.freq, *groupings_of(self.cov).values()


@dataclass(frozen=True, eq=False)
class SharedRows:
    """All the rows, and which are each fit's. The design serves only to name the coefficients."""

    design: Design
    rows: Rows
    spans: Spans
    given: Spans
    """The spans over the caller's rows, dropped ones included."""
    dates: Mapping[int, columns.Times]
    """The exact moments behind each variable of dates, to be counted from a fit's own origin."""
    is_weightless: Mask
    """Which of the caller's rows have a weight of zero."""
    cov: CovarianceType

    def state(self, fit: int, *, for_caller: bool = False) -> State:
        """What `ols` gives on one fit's rows. Only the caller's has dropped rows, and warns."""
        rows = self._rows_of(fit)
        if for_caller:
            rows = self._among_dropped(rows, fit)
        state = least_squares(*learn_like(self.design, self.design.model, rows))
        if self.cov.is_classical:
            return state
        return with_covariance(state, self.cov, quiet=not for_caller)

    @functools.cached_property
    def aliased_by_design(self) -> frozenset[str]:
        """The interactions that not even all the rows can estimate, as in a nested design."""
        design = self.design
        products = [i for term in design.terms if len(term.parts) > 1 for i in term.columns]
        if not products:
            return frozenset()
        try:
            aliased = aliased_columns(least_squares(design, self.rows))
        except LinregError:
            return frozenset()
        return frozenset(design.columns[i].name for i in set(aliased).intersection(products))

    def _rows_of(self, fit: int) -> Rows:
        """The rows with the levels and the origin of dates that they alone would give."""
        which = self.spans.rows_of(fit)
        rows = self.rows.take(which)
        if rows.are_all_numbers:
            return rows
        own = list(variables.learn(rows.variables, self.dates, which))
        for position, variable in enumerate(own):
            if position in self.dates:
                rows.values[position] = variables.encode(variable, self.dates[position], which)
            elif variable.is_factor:
                used, rows.values[position] = np.unique(rows.values[position], return_inverse=True)
                levels = tuple(variable.levels[int(code)] for code in used)
                own[position] = variable._replace(levels=levels)
        return replace(rows, variables=tuple(own))

    def _among_dropped(self, rows: Rows, fit: int) -> Rows:
        given, index = self.given.rows_of(fit), self.rows.source_index
        if self.rows.positions is None or len(given) == rows.length:
            return rows
        kept, turn = self.rows.positions[self.spans.rows_of(fit)], np.argsort(given)
        missing = len(given) - rows.length - int(self.is_weightless[given].sum())
        return replace(
            rows,
            source_length=len(given),
            source_index=pd.Index(given) if index is None else index[given],
            positions=turn[np.searchsorted(given, kept, sorter=turn)],
            missing_count=missing,
            missing_in={"the columns used": missing},
        )


def read_model(formula: str, data: Any, options: Options, *more: Any) -> tuple[Model, Table]:
    """The model and the table. ``more`` may name further columns for ``.`` to leave out."""
    return to_be_fitted(formula, data, (*options.reserved, *more), options.functions)


def read_source(
    model: Model, table: Table, options: Options, given: Spans, gaps: Mapping[str, Mask]
) -> SharedRows:
    """Read the rows of the ``given`` spans. ``gaps`` marks, by column, more to drop as missing."""
    clusters = groupings_of(options.cov)
    marks = {
        f"{name} (by)" if name in clusters else name: np.where(gap, np.nan, 0.0)
        for name, gap in gaps.items()
    }
    groupings = clusters | marks
    rows = usable_rows(model, table, options.weights, options.freq, groupings, options.missing)
    if marks:
        rows = replace(rows, clusters={name: rows.clusters[name] for name in clusters})
    spans = given.among(rows.positions, table.length)
    design, rows = learn_names(model, rows, called_by(model, options.functions), spans)
    if options.center is not False:
        design = centered(design, rows, options.center)
    kept = slice(None) if rows.positions is None else rows.positions
    dates = {}
    for position, variable in enumerate(rows.variables):
        if variable.start is not None:
            times = columns.read(variable.name, table.column(variable.name))
            assert isinstance(times, columns.Times)
            parts = times.seconds[kept], times.nanoseconds[kept], times.missing[kept]
            dates[position] = columns.Times(*parts, times.kind)
    is_weightless = np.zeros(table.length, dtype=bool)
    for role, weights in (("weights", options.weights), ("freq", options.freq)):
        if weights is not None and rows.positions is not None:
            is_weightless |= read_weights(table, weights, role) == 0
    return SharedRows(design, rows, spans, given, dates, is_weightless, as_stored(options.cov))

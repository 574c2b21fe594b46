"""The rows behind many fits, and the ordinary solver on those of one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.data import columns, variables
from linreg.data.numbers import read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.design import Design
from linreg.design.expressions import Frame, Functions, Member
from linreg.design.preparation import from_formula, learn_like, prepare
from linreg.errors import FormulaError
from linreg.estimation import estimate
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Name, Node, walk
from linreg.inference.covariance import as_stored, groupings_of, with_covariance
from linreg.many.spans import Spans
from linreg.state import State


class Options(NamedTuple):
    """The keywords that mean what they mean to `ols`."""

    center: bool | Iterable[str]
    weights: Any
    freq: Any
    cov: Any
    missing: str
    functions: Functions | None


@dataclass(frozen=True, eq=False)
class Source:
    """The design as all the rows give it names the coefficients. No fit uses what it learned."""

    design: Design
    rows: Rows
    spans: Spans
    given: Spans
    """The spans over the caller's rows, dropped ones included."""
    dates: Mapping[int, columns.Times]
    """The exact moments behind each variable of dates, to be counted from a fit's own origin."""
    is_weightless: Mask
    """Which of the caller's rows have a weight of zero."""
    cov: Any

    def state(self, fit: int, *, with_dropped: bool = False) -> State:
        """What `ols` gives on one fit's rows."""
        rows = self._rows_of(fit)
        if with_dropped:
            rows = self._among_dropped(rows, fit)
        state = estimate(*learn_like(self.design, self.design.model, rows))
        return state if self.cov == "classical" else with_covariance(state, self.cov)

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
        missing = len(given) - rows.length - int(self.is_weightless[given].sum())
        return replace(
            rows,
            source_length=len(given),
            source_index=pd.Index(given) if index is None else index[given],
            positions=np.searchsorted(given, self.rows.positions[self.spans.rows_of(fit)]),
            missing_count=missing,
            missing_in={"the columns used": missing},
        )


def read_model(
    formula: str, data: Any, options: Options, reserved: Iterable[Any]
) -> tuple[Model, Table]:
    """``reserved`` may name more columns for ``.`` to leave out."""
    named = (options.weights, options.freq, *groupings_of(options.cov).values(), *reserved)
    model, table = from_formula(formula, data, named, options.functions)
    if model.response is None:
        raise FormulaError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    return model, table


def read_source(
    model: Model, table: Table, options: Options, given: Spans, gaps: Mapping[str, Mask]
) -> Source:
    """``gaps`` marks, by the name of a column, more rows to drop as missing."""
    clusters = groupings_of(options.cov)
    marks = {
        f"{name} (by)" if name in clusters else name: np.where(gap, np.nan, 0.0)
        for name, gap in gaps.items()
    }
    design, rows = prepare(
        model,
        table,
        center=options.center,
        weights=options.weights,
        freq=options.freq,
        groupings=clusters | marks,
        missing=options.missing,
        functions=options.functions,
    )
    rows = replace(rows, clusters={name: rows.clusters[name] for name in clusters})
    _refuse_bad_values(design, rows)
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
    spans = given.among(rows.positions, table.length)
    return Source(design, rows, spans, given, dates, is_weightless, as_stored(options.cov))


def _refuse_bad_values(design: Design, rows: Rows) -> None:
    """The log of a negative number is an error in the data, and no failure of one fit."""
    frame = Frame(design.sources.scope, rows)
    pending = [atom.node for atom in design.sources.atoms]
    while pending:
        node = pending.pop(0)
        if isinstance(node, Member):
            pending.append(node.argument)
        elif not is_learned(design, node):
            frame.column(node)


def is_learned(design: Design, root: Node | int) -> bool:
    """Whether a row's value depends on which other rows are in the fit. Stored codes do not."""
    if isinstance(root, int):
        return False
    if isinstance(root, Member):
        return root.family.kind != "knot" or is_learned(design, root.argument)
    scope = design.sources.scope
    dates = design.date_origins
    return any(
        node.name in dates
        if isinstance(node, Name)
        else isinstance(node, Call)
        and (node in scope.moments or scope.own_calls.get(node) is False)
        for node in walk(root)
    )

"""The rows behind many fits, and the ordinary solver on those of one."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.covariance.choice import as_stored, groupings_of, with_covariance
from linreg.covariance.discounted import too_light, variance_ratio
from linreg.data import columns, variables
from linreg.data.numbers import read_weights
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.centering import centered
from linreg.design.dependence import is_learned
from linreg.design.design import Design
from linreg.design.learning import Learner, learn_design
from linreg.design.preparation import called_by, learn_like, usable_rows
from linreg.design.weighting import weights_in
from linreg.errors import DataError, LinregError, ModelError
from linreg.fit.reading import Options
from linreg.formula.model import Model
from linreg.formula.syntax import Call, Chain, Name, children, quote
from linreg.many.decay import Decay
from linreg.many.spans import Spans
from linreg.model.aliasing import aliased_columns
from linreg.model.covariance import CovarianceType
from linreg.model.degeneracy import why_no_inference
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.terms.expressions import Frame, Functions, Member, Scope

# This many fits are tried at even steps, and as many at growing ones, for windows that expand.
_TRIES = 40


class Responses(NamedTuple):
    """A response for each fit, to take the place of the shared rows' last variable."""

    names: tuple[str, ...]
    terms: str
    """The formula from its ``~`` on."""
    values: Floats
    """(fits, n). A gap holds another value of its response, so that any row makes an origin."""
    is_present: Mask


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
    decay: Decay | None = None
    responses: Responses | None = None

    def with_responses(
        self, names: tuple[str, ...], terms: str, values: Floats, is_present: Mask
    ) -> "SharedRows":
        """These rows with `Responses`, given for all the caller's rows. Each fit has its own."""
        values, is_present = values[:, self.rows.in_source], is_present[:, self.rows.in_source]
        spans = self.spans
        if not is_present.all():
            stops = np.cumsum(lengths := np.count_nonzero(is_present, axis=1))
            order = np.broadcast_to(np.arange(self.rows.length), values.shape)[is_present]
            spans = Spans(stops - lengths, stops, order)
        return replace(self, spans=spans, responses=Responses(names, terms, values, is_present))

    def state(self, fit: int, *, for_caller: bool = False) -> State:
        """What `ols` gives on one fit's rows. Only the caller's has dropped rows, and warns."""
        rows = self._rows_of(fit)
        if for_caller:
            rows = self._among_dropped(rows, fit)
        state = least_squares(*learn_like(self.design, self._model_of(fit), rows))
        if self.decay and not why_no_inference(state):
            return self._on_effective_df(state, fit, for_caller)
        if self.cov.is_classical:
            return state
        return with_covariance(state, self.cov, quiet=not for_caller)

    def _on_effective_df(self, state: State, fit: int, for_caller: bool) -> State:
        total, effective = self.worth[0][fit], int(self.worth[1][fit])
        if effective <= state.rank:
            if for_caller:
                raise ModelError(f"{too_light(effective)} Only its coefficients are known.")
            return state
        if for_caller:  # so that sigma is that of the errors, and a new row has the weight 1
            ratio = variance_ratio(total, effective, state.rank, state.df_resid)
            state = least_squares(
                state.design, _times(state.rows, np.full(state.rows.length, ratio))
            )
        state = with_covariance(state, self.cov, quiet=not for_caller)
        return replace(state, covariance=state.covariance._replace(df=effective - state.rank))

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Of the coefficients, by name."""
        return {name: position for position, name in enumerate(self.design.names)}

    @functools.cached_property
    def worth(self) -> tuple[Floats, Integers]:
        """`Decay.worth` of each fit."""
        assert self.decay is not None
        return self.decay.worth(self.spans, self.rows.frequency)

    def _model_of(self, fit: int) -> Model:
        model = self.design.model
        if not self.responses:
            return model
        name = self.responses.names[fit]
        return replace(
            model,
            text=f"{quote(name)} {self.responses.terms}",
            response=Name(0, name, quoted=True),
            requests=(*model.predictors, variables.Request(name)),
        )

    @functools.cached_property
    def aliased_by_design(self) -> frozenset[str]:
        """The interactions that not even all the rows can estimate, as in a nested design.

        Among responses any term counts, since their fits all have the one design.
        """
        design = self.design
        terms = (term for term in design.terms if len(term.parts) > 1 or self.responses)
        products = [i for term in terms for i in term.columns]
        if not (products and self.whole):
            return frozenset()
        aliased = aliased_columns(self.whole)
        return frozenset(design.columns[i].name for i in aliased if i in products)

    @functools.cached_property
    def whole(self) -> State | None:
        """The fit to all the rows, if there is one."""
        try:
            return least_squares(self.design, self.rows)
        except LinregError:
            return None

    def _rows_of(self, fit: int) -> Rows:
        """The rows with the levels and the origin of dates that they alone would give."""
        which = self.spans.rows_of(fit)
        rows = self.rows.take(which)
        if self.decay:
            rows = _times(rows, self.decay.weights(which, which[-1:]))
        if self.responses:
            rows.values[-1] = self.responses.values[fit, which]
            response = rows.variables[-1]._replace(name=self.responses.names[fit])
            rows = replace(rows, variables=(*rows.variables[:-1], response))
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
        if len(given) == rows.length:
            return rows
        kept, turn = self.spans.rows_of(fit), np.argsort(given)
        if self.rows.positions is not None:
            kept = self.rows.positions[kept]
        missing = len(given) - rows.length - int(self.is_weightless[given].sum())
        return replace(
            rows,
            source_length=len(given),
            source_index=pd.Index(given) if index is None else index[given],
            positions=turn[np.searchsorted(given, kept, sorter=turn)],
            missing_count=missing,
            missing_in={"the columns used": missing},
        )


def _times(rows: Rows, factors: Floats) -> Rows:
    """The rows with their precision weights multiplied by ``factors``, (n,)."""
    precision = factors if rows.precision is None else factors * rows.precision
    weights = precision if rows.frequency is None else precision * rows.frequency
    return replace(rows, precision=precision, weights=weights, weighting=None)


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
    design, rows = _learn_names(model, rows, called_by(model, options.functions), spans)
    if options.center is not False:
        design = centered(design, rows, options.center)
    kept = rows.in_source
    dates = {}
    for position, variable in enumerate(rows.variables):
        if variable.start is not None:
            times = columns.read(variable.name, table.column(variable.name))
            assert isinstance(times, columns.Times)
            parts = times.seconds[kept], times.nanoseconds[kept], times.missing[kept]
            dates[position] = columns.Times(*parts, times.kind)
    is_weightless = np.zeros(table.length, dtype=bool)
    precision = weights_in(table, rows.weighting) if rows.weighting else options.weights
    for role, weights in (("weights", precision), ("freq", options.freq)):
        if weights is not None and rows.positions is not None:
            is_weightless |= read_weights(table, weights, role) == 0
    return SharedRows(design, rows, spans, given, dates, is_weightless, as_stored(options.cov))


def _learn_names(
    model: Model, rows: Rows, functions: Functions, spans: Spans
) -> tuple[Design, Rows]:
    """`learn_design`, where ties or outliers that rule out a basis in some fits spoil no other.

    The design only names the coefficients: no fit uses its means, bases or knots.
    """
    try:
        design, rows = learn_design(model, rows, functions)
    except DataError:
        if (scope := _scope_of_any_fit(model, rows, functions, spans)) is None:
            raise
        learner = Learner(model, rows, replace(scope, levels={}))
        design, rows = learner.design(), learner.rows
    _refuse_bad_values(design, rows)
    return design, rows


def _scope_of_any_fit(model: Model, rows: Rows, functions: Functions, spans: Spans) -> Scope | None:
    fits = np.flatnonzero(spans.lengths)
    if not len(fits):
        return None
    steps = np.linspace(1, len(fits), _TRIES), np.geomspace(1, len(fits), _TRIES)
    for fit in fits[np.unique(np.rint(steps)).astype(np.intp) - 1]:
        with contextlib.suppress(DataError):
            return learn_design(model, rows.take(spans.rows_of(fit)), functions)[0].sources.scope
    return None


def _refuse_bad_values(design: Design, rows: Rows) -> None:
    """The log of a negative number is an error in the data, and no failure of one fit."""
    scope = design.sources.scope
    frame = Frame(scope, rows)
    pending = [atom.node for atom in design.sources.atoms if atom.stored_at is None]
    while pending:
        node = pending.pop(0)
        if isinstance(node, Member):
            pending.append(node.argument)
        elif isinstance(node, Call | Chain) and not is_learned(scope, node):
            frame.column(node)
        else:
            pending += children(node)

"""A fit from a source: what the formula learns, then the cross products, then robust errors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.covariance.choice import as_stored, covariance_type, with_sandwich
from linreg.data import columns
from linreg.data.gathering import MISSING_POLICIES
from linreg.data.tables import Table
from linreg.data.time_order import TIME
from linreg.data.variables import Variable
from linreg.design.basis import amplification
from linreg.design.centering import atoms_to_center, warn_if_model_changed
from linreg.design.condensed import Condensed
from linreg.design.conversion import Converter, Span
from linreg.design.design import Design
from linreg.design.large_factors import within_design
from linreg.design.learning import recall_design
from linreg.design.preparation import called_by, to_be_fitted
from linreg.design.weighting import weighting_of
from linreg.errors import ArgumentError, DataError, FormulaError, check_option
from linreg.estimators.streaming.accumulation import Accumulation
from linreg.estimators.streaming.learning import learn_in_passes
from linreg.estimators.streaming.part import Part, means_of
from linreg.estimators.streaming.pass_record import PassRecord, dated
from linreg.estimators.streaming.reading import Passes, Reader
from linreg.estimators.streaming.row_statistics import Moments
from linreg.estimators.streaming.sandwich import StreamSums
from linreg.estimators.streaming.sources import ChunkSource
from linreg.estimators.streaming.swamping import refuse_if_swamped
from linreg.fit.reading import Options
from linreg.formula.calls import builtin_name
from linreg.formula.model import Model
from linreg.formula.syntax import Name, Node, children, render, walk
from linreg.linalg.solver import row_lengths
from linreg.model.degeneracy import warn_if_degenerate
from linreg.model.solving import as_written, least_squares_condensed, with_transform
from linreg.model.state import RowFacts, State
from linreg.prediction.constraints import constraints_in, may_hide_constraints
from linreg.prediction.extrapolation import leverage_limit
from linreg.terms.expressions import Scope
from linreg.terms.polynomial import monomial


def fit_source(formula: str, source: ChunkSource, options: Options, solver: str = "auto") -> State:
    """The least-squares fit of all the source's chunks, in as few passes as the call allows."""
    center, weights, freq, cov, missing, functions = options
    check_option("missing", missing, MISSING_POLICIES)
    choice = covariance_type(cov)
    choice.require_chunks(source.piece)
    needed = choice.columns()
    groupings = tuple(needed.values())
    for role, given in (
        ("weights", weights),
        ("freq", freq),
        *(("time" if key.endswith(TIME) else type(cov).__name__, by) for key, by in needed.items()),
    ):
        if pd.api.types.is_list_like(given):
            raise ArgumentError(
                f"Give {role} as a column's name, since each {source.piece} must bring its own."
            )
    if not choice.is_classical:
        source.require_repeats(f"cov={cov!r}")
    if isinstance(center, Iterator):
        center = list(center)
    model, first = to_be_fitted(formula, source.first(), options.reserved, functions)
    model.check_parts("ols_stream", absorbed=True)
    if len(model.absorbed) > 1:
        raise FormulaError(
            f"Only one factor can be absorbed a {source.piece} at a time. Keep the largest after "
            "the bar, and write the others as factors: + C(year)."
        )
    weights, freq = (first.named_by(each) or each for each in (weights, freq))
    weights = weighting_of(weights, first) or weights
    variables, may_be = _kinds(model, first)
    del first
    passes = Passes(source, Reader(model, weights, freq, groupings, missing))
    scope = Scope({}, (), called_by(model, functions), awaits_levels=True)
    if term := _term_of_dates(model, scope, variables):
        source.require_repeats(f"{term} counts days from the earliest date, so it")
    if source.can_repeat and (term := _term_of_dates(model, scope, may_be)):
        record = passes.fold(bool, max)[0]
        variables = dated(record.variables or variables, record.earliest)
        passes.reader = replace(passes.reader, origin=record.earliest)
    scope = scope.for_columns(model.requests, variables)
    learn_in_passes(passes, scope)

    plan = Accumulation(model, scope, center, absorb=choice.is_classical)
    passes.reader = replace(passes.reader, is_only_pass=not passes.record and choice.is_classical)
    record, part = passes.run(plan.summarise, Part.joined)
    if not part.is_whole:  # only partitions disagree, and those can be read again
        plan = replace(plan, absorb=part.summed.large or False)
        record, part = passes.run(plan.summarise, Part.joined)
    if not term and (term := _term_of_dates(model, scope, part.variables)):
        raise DataError(
            f"{term} uses dates, which the first {source.piece} did not show. Give the reader "
            "that column's type, and chunks as a callable that starts the stream again."
        )
    state = _solved(plan, record, part, solver, source.why_no_rows)
    refuse_if_swamped(state.solved, part.statistics, passes)
    warn_if_degenerate(state)
    if choice.is_classical:
        return state
    passes.reader = replace(passes.reader, variables=state.design.variables)
    return with_sandwich(state, as_stored(cov), StreamSums(passes))


def _kinds(model: Model, table: Table) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
    """As they seem, and as they would be if the columns that show no kind later held dates."""
    seen, may_be = [], []
    for name, as_levels in model.requests:
        raw = table.column(name)
        reading = columns.read(name, raw, as_levels=as_levels)
        seen.append(Variable(name, columns.kind_of(reading)))
        is_blank = isinstance(reading, np.ndarray) and (
            np.isnan(reading).all() if len(reading) else raw.dtype == object
        )
        may_be.append(Variable(name, columns.LOCAL_DATES) if is_blank else seen[-1])
    return tuple(seen), tuple(may_be)


def _term_of_dates(model: Model, scope: Scope, variables: tuple[Variable, ...]) -> str | None:
    """One that changes with the dates' origin in a way that cannot be undone after the pass."""
    dates = {Name(0, variable.name) for variable in variables if variable.holds_dates}
    for root in model.expressions(response=True) if dates else ():
        parts = monomial(root, scope.functions)[1]
        is_polynomial = root != model.response and root not in model.offsets
        others = [part for part in parts if not (is_polynomial and part in dates)]
        if any(not dates.isdisjoint(walk(part)) for part in others) and not _is_levels(root, scope):
            return render(root)[:80]
    return None


def _is_levels(node: Node, scope: Scope) -> bool:
    return builtin_name(node, scope.functions) == "C" and isinstance(children(node)[0], Name)


def _solved(plan: Accumulation, record: PassRecord, part: Part, solver: str, why: str) -> State:
    record.counts.warn_of_missing()
    variables = record.final_variables()
    part = part.redated(variables)
    computed = {
        each.source: tuple(sorted(part.levels[each.name]))
        for each in part.summed.categories
        if not isinstance(each.source, int)
    }
    design = recall_design(
        plan.model, variables, replace(plan.learned, levels=computed, awaits_levels=False)
    )
    moments = {**part.weighted_moments(), **part.statistics.moments}
    atoms = design.sources.atoms
    if chosen := atoms_to_center(design, plan.center):
        design = design.with_centers({i: moments[atoms[i].node].mean.high for i in chosen})
        warn_if_model_changed(design)
    row_facts = _row_facts(design, record, part, moments, why)
    if not (large := [term for term in design.terms if term.label == part.summed.large]):
        return _fitted(design, part, row_facts, solver)
    within = _fitted(within_design(design, large), part, row_facts, solver)
    return as_written(design, large, within, solver)


def _fitted(design: Design, part: Part, row_facts: RowFacts, solver: str) -> State:
    part, condensed = _about_means(part)
    if may_hide_constraints(design):
        rows, columns = condensed.rows.high, condensed.span.columns[:-1]
        row_facts = row_facts._replace(
            constraints=constraints_in(
                design, row_facts.moments[0], columns, part.summed.atoms, rows, rows[0]
            )
        )
    totals, lowest, highest, sample = part.statistics[:4]
    sample = np.c_[lowest, highest, sample[:-1]]
    if means := part.level_means:
        within = Condensed(condensed.span, means.within, condensed.magnitudes, False)
        state = least_squares_condensed(design, within, totals, row_facts, solver, sample)
        own = Span((*design.columns, design.response), state.basis)
        means = means.restated(Converter(condensed.span).matrix(own))
        norms = row_lengths(condensed.in_terms_of(own)[0].high)
        name = ":".join(design.model.absorbed[0])
        means = means.recoded(part.variables, design.variables)
        state = with_transform(state, means.absorbed(name, norms))
    else:
        state = least_squares_condensed(design, condensed, totals, row_facts, solver, sample)
    assert state.row_facts is not None
    leverage = min(_greatest_leverage(state, part), row_facts.greatest_leverage)
    return replace(state, row_facts=state.row_facts._replace(greatest_leverage=leverage))


def _greatest_leverage(state: State, part: Part) -> float:
    """A bound on x'(X'WX)⁻¹x in the data; see `outer_rows`."""
    if part.outer is None:
        return math.inf
    design, factor, absorbed = state.design, state.solution.factor, state.absorbed
    weights = Converter(part.span).matrix(Span((*design.columns, design.response), state.basis))
    whitening = factor.inverse.high[:-1, state.is_kept].T
    found = part.outer.restated(weights.high[:-1, :-1]).restated(whitening).greatest_length()
    if absorbed:  # a row is no further from its level's mean than both are from the origin
        found += row_lengths((whitening @ absorbed.effects.high[:-1]).T).max()
    of_levels = 1 / float(absorbed.totals.min()) if absorbed and part.summed.large else 0.0
    return (found * (1 + 1e-14 * factor.growth)) ** 2 + of_levels  # the outer rows are float64


def _row_facts(
    design: Design, record: PassRecord, part: Part, moments: Mapping[Node, Moments], why: str
) -> RowFacts:
    variables = design.variables
    lowest, highest = part.statistics.lowest.copy(), part.statistics.highest.copy()
    means, spreads = np.zeros((2, len(design.model.predictors)))
    for i, variable in enumerate(variables):
        if variable.is_factor:
            lowest[i], highest[i] = 0, len(variable.levels) - 1
        elif i < len(means):
            means[i], spreads[i] = moments[Name(0, variable.name)].mean_and_sd
    offsets = tuple(moments[node].mean.high for node in design.model.offsets)
    described = (lowest, highest), (means, spreads), offsets, None
    leverage = leverage_limit(record.counts)
    return RowFacts(why, record.counts, *described, leverage, part.statistics.cells, ())


def _about_means(part: Part) -> tuple[Part, Condensed]:
    """The part about the origins of a fit in memory, and its rows as the solver takes them."""
    summed, weighted = part.summed, part.weighted_moments()
    part = part.moved(part.variables, part.levels, means_of(weighted))
    span, rows = part.span, part.rows
    root_weight = math.sqrt(part.statistics.totals.total_weight)

    def size_and_spread(atom: int, origin: float) -> tuple[float, float]:
        node = summed.atoms[atom].node
        spread = weighted[node].length / root_weight
        return part.statistics.sizes.get(node, abs(origin) + spread), spread

    with part.naming_columns():
        magnitudes = row_lengths(rows.high) * amplification(span.basis, size_and_spread)
    magnitudes += np.abs(span.basis.origins[:, 0]) * root_weight
    return part, Condensed(span, rows, magnitudes, True)

"""The observations of a fit as plain arrays, in time order, on which remedies can be tried."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.time_order import TIME, UNIT, time_order, times_of
from linreg.diagnostics.auxiliary import runs, whitened_at
from linreg.diagnostics.checkup.order import stacked, units_in
from linreg.errors import DataError
from linreg.formula.syntax import Call, Name, Node, label, walk
from linreg.model.state import State, residuals
from linreg.terms.expressions import Frame

# A departure that is large enough to matter is unmistakable in this many observations. A design
# of many columns gets fewer, since each trial costs their number squared.
MOST_OBSERVATIONS, _MOST_MULTIPLIES, _FEWEST_PER_COLUMN = 20_000, 50_000_000, 10
# They are taken in runs, so that rows keep their neighbours and short units stay whole.
_RUN = 50
# Past this many predictors the search costs more than the fit, for a list that nobody would read.
_MOST_PREDICTORS = 60


class Predictor(NamedTuple):
    """A numeric expression, with the least power that the model lacks; or a factor, with 0."""

    node: Node
    next_power: int
    values: Floats


@dataclass(frozen=True)
class Sample:
    """m observations. A row of frequency f is there f times. Nothing here is weighted."""

    positions: Integers
    """The fit's row behind each."""
    columns: Floats
    """The whitened design, (r, m)."""
    errors: Floats
    """The fit's residuals, in units of its sigma. They serve as the response of every trial."""
    observed: Floats
    """The response less any offsets, in the same units."""
    logs: Floats
    """Its log times its geometric mean, which keeps those units; NaN if it has none."""
    precision: Floats
    predictors: list[Predictor]
    absorbed: list[Integers]
    """The codes of each absorbed factor, the largest first."""
    clusters: Integers | None
    """Those of the covariance, or else the units that the order of the rows shows."""
    times: Floats
    """Neighbours differ by 1, and rows of different series by far more."""
    spans_constant: bool
    is_complete: bool
    """Whether the terms are made of the ``predictors`` alone."""
    other_parameters: int
    """Those that take a degree of freedom, but have no column."""
    unit_length: int | None
    """None unless the order of the rows shows units; then as in `Units`."""
    has_times: bool
    """Whether dates or a covariance's times put the rows in order."""
    last_place: float
    """A unit in the last decimal place of `observed` as it was recorded; 0 if it is unrounded."""

    def __len__(self) -> int:
        return len(self.positions)

    def in_logs(self) -> "Sample | None":
        """The sample of the response's log; None without one, or a constant to take up its mean."""
        has_log = self.spans_constant and np.isfinite(self.logs[0])
        return replace(self, errors=self.logs, observed=self.logs) if has_log else None

    def take(self, which: Mask) -> "Sample":
        """The sample with only these observations."""
        plain = ("positions", "columns", "errors", "observed", "logs", "precision", "times")
        return replace(
            self,
            **{name: getattr(self, name)[..., which] for name in plain},
            predictors=[each._replace(values=each.values[which]) for each in self.predictors],
            absorbed=[codes[which] for codes in self.absorbed],
            clusters=None if self.clusters is None else self.clusters[which],
        )


def sample_of(state: State, wanted: Integers) -> Sample:
    """All of a fit's observations, or if they are many, even runs of them and ``wanted`` rows."""
    rows, design = state.rows, state.design
    factors = state.absorbed.factors if state.absorbed else None
    absorbed = sorted(factors.codes if factors else [], key=lambda codes: -codes.max())
    turn, series = _in_turn(state, absorbed)
    counts = np.ones(rows.length) if rows.frequency is None else rows.frequency[turn]
    ends = counts.cumsum()
    places = _places(state.observations, state.rank)
    if len(places) < state.observations:
        places = np.union1d(places, ends[np.isin(turn, wanted)] - 1)
    steps = ends.searchsorted(places, side="right")
    positions = turn[steps]
    some = rows.take(positions)
    scored = state.estimator.scoring(state) if design.model.endogenous else state
    observed = design.observed(some) - design.offset(some)
    precision = np.ones(len(positions)) if some.precision is None else some.precision
    unit = state.scale / math.sqrt(precision.mean())
    predictors = _predictors(state, Frame(design.sources.scope, some))
    errors = state.remember(residuals)[positions] / unit
    has_times = times_of(rows)[0] is not None
    clusters = min(some.clusters.values(), key=np.max) if is_clustered(state) else None
    series, units = None if series is None else series[steps], None
    if series is None and clusters is None and not has_times and len(turn) == state.observations:
        in_data = positions if rows.positions is None else rows.positions[positions]
        units = units_in(in_data, rows.source_length, errors, [each.values for each in predictors])
        series = next((s for x in predictors if (s := stacked(x.values)) is not None), None)
    if units:
        series = clusters = units.codes
    return Sample(
        positions,
        _whitened(scored, positions),
        errors,
        (observed - np.median(observed) * state.spans_constant) / unit,
        _scaled_logs(observed) / unit,
        precision / precision.mean(),
        predictors[:_MOST_PREDICTORS],
        [codes[positions] for codes in absorbed],
        clusters,
        places + (0.0 if series is None else 1e6 * series),
        state.spans_constant,
        len(predictors) <= _MOST_PREDICTORS and not design.model.endogenous,
        len(state.estimate.other_parameters) - design.hidden_count,
        units.length if units else None,
        has_times,
        _last_place(observed) / unit,
    )


def _last_place(values: Floats) -> float:
    places = (k for k in range(-9, 10) if (values.round(k) == values).all())
    return 10.0 ** -next(places, math.inf)


def _scaled_logs(values: Floats) -> Floats:
    if values.min() == 0 < values.max():  # as with counts
        values = values + values[values > 0].min()
    logs = np.log(values) if values.min() > 0 else np.full(len(values), np.nan)
    return np.asarray((logs - logs.mean()) * np.exp(logs.mean()))


def is_clustered(state: State) -> bool:
    """Whether the fit's covariance takes the rows in clusters."""
    keys = state.covariance.choice.columns()
    return bool(keys) and not any(key.endswith((TIME, UNIT)) for key in keys)


def _whitened(state: State, positions: Integers) -> Floats:
    """The whitened predictors at these rows, (r, m)."""
    if not state.rank:
        return np.empty((0, len(positions)))
    if state.transform:  # which knows the fit's own rows only by their places
        return state.all_rows(state.is_kept)[:, positions]
    return np.hstack([whitened_at(state, positions[run]) for run in runs(len(positions))])


def _in_turn(state: State, absorbed: list[Integers]) -> tuple[Integers, Integers | None]:
    """The rows by series and time, and the series of each: a unit, or an absorbed level."""
    try:
        turn, series, _ = time_order(state.rows)
    except DataError:  # the check of independence reports it
        turn = series = None
    turn = np.arange(state.rows.length) if turn is None else turn
    if not absorbed:
        return turn, series
    turn = turn[np.argsort(absorbed[0][turn], kind="stable")]
    return turn, absorbed[0][turn]


def _places(observations: int, rank: int) -> Floats:
    """Which of so many observations in turn are taken."""
    most = min(MOST_OBSERVATIONS, _MOST_MULTIPLIES // max(rank, 1) ** 2)
    most = max(most, _FEWEST_PER_COLUMN * rank)
    if observations <= most:
        return np.arange(float(observations))
    starts = np.linspace(0, observations - _RUN, most // _RUN).round()
    return np.add.outer(starts, np.arange(_RUN)).ravel()


def _predictors(state: State, frame: Frame) -> list[Predictor]:
    """What the terms are made of, but for anything endogenous."""
    design = state.design
    found = [Predictor(node, k + 1, frame.column(node)) for node, k in design.degrees().items()]
    categories = {each.name: each for each in design.sources.categories}
    factors = {
        part: categories[_category_name(part)]
        for term in design.terms
        for part in term.parts
        if part in term.categorical
    }
    found += [
        Predictor(node, 0, each.positions(frame).astype(float)) for node, each in factors.items()
    ]
    if design.model.endogenous:
        known = {node for term in design.model.exogenous for part in term for node in walk(part)}
        found = [
            each
            for each in found
            if all(node in known for node in walk(each.node) if isinstance(node, Name))
        ]
    return [each for each in found if np.ptp(each.values)]


def _category_name(part: Node) -> str:
    """That of the `Category` behind a factor as it is written, with or without ``C()``."""
    node = part.arguments[0] if isinstance(part, Call) and part.function == "C" else part
    return label(node) if isinstance(node, Name | Call) else f"C({label(node)})"

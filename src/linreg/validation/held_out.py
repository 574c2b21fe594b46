"""Each row's prediction from a fit that has not seen its fold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.folds import Folds
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.design.preparation import rows_for
from linreg.errors import DataError, LinregError, OptionError
from linreg.formula.syntax import Node
from linreg.model.aliasing import dependencies
from linreg.model.estimator import Capability
from linreg.model.refitting import on_rows
from linreg.model.solving import WithinEstimator
from linreg.model.state import State
from linreg.prediction.predict import expected, inestimable
from linreg.prediction.scoring import to_score
from linreg.selection.result import Search
from linreg.validation import shortcuts
from linreg.validation.invariance import has_fixed_span

_MOST_REFITS = 2000


class HeldOut(NamedTuple):
    """The outcome of one partition, with a value for each of the n rows in its arrays."""

    folds: Folds
    observed: Floats
    """The response as each row's training fit has it: scale(y) differs from fold to fold."""
    predicted: Floats
    unconverged: int
    """How many refits did not converge."""
    dependency: str
    """One that held in a training part and left rows without a prediction, if it is known."""
    is_choice_repeated: bool
    """Whether the refits made anew the choice that `State.note` tells of."""
    chosen: dict[int, str]
    """The formula that a search chose for each fold, by the fold's position."""


def hold_out(
    state: State, search: Search | None, folds: Folds, scale: str, limit_refits: bool
) -> HeldOut:
    """Predict every fold, by a shortcut where one is exact and otherwise by refitting.

    With a ``search``, which starts from the state, each training part chooses its own model.
    """
    design, rows = state.design, state.rows
    if not all(design.sources.scope.own_calls.values()):  # refused, as it is in any prediction
        design.sources.scope.prepare(rows, design.model.expressions(response=True))
    is_fixed = not search and state.estimator.knot_search(state) is None and has_fixed_span(design)
    by_leverage = (
        state.absorbed and folds.one_by_one and isinstance(state.estimator, WithinEstimator)
    )
    if not (
        is_fixed and state.supports(Capability.DELETION if by_leverage else Capability.SUBMODELS)
    ):
        errors, left = np.full(rows.length, np.nan), list(folds.tested)
    elif folds.one_by_one:
        errors, left = shortcuts.leave_one_out(state)
        errors[left] = np.nan  # too inexact to be put on another scale
    else:
        errors, left = shortcuts.by_folds(state, folds)
    if limit_refits and len(left) > _MOST_REFITS:
        raise OptionError(
            f"folds='loo' would fit this model {len(left):,} times, since it has to be learned "
            f"again without each. Use folds=10, or folds={len(folds.labels)} to make every refit."
        )
    observed, predicted = to_score(state, rows, design.observed(rows) - errors, scale)
    observed, predicted = observed.copy(), np.require(predicted, requirements="W")
    unconverged, dependency, is_choice_repeated, chosen = 0, "", False, {}
    for fold in left:
        held = np.flatnonzero(folds.codes == fold)
        training, testing = folds.training(rows, fold), rows.take(held)
        try:
            trained, testing = _refit(state, search, training, testing, is_fixed)
            observed[held], predicted[held] = _predict(trained, testing, scale)
        except LinregError as error:
            label = folds.labels[fold : fold + 1].tolist()[0]
            name = rows.label(fold) if folds.one_by_one else f"fold {label!r}"
            message = f"With {name} held out: {error}"
            if folds.ordered:
                message += " An ordered fold has only the rows before it: fewer folds give it more."
            raise type(error)(message) from None
        unconverged += not trained.estimate.converged
        is_choice_repeated |= bool(trained.note)
        if search:
            chosen[fold] = trained.design.formula
        if not dependency and trained.has_aliases and np.isnan(predicted[held]).any():
            dependency = dependencies(trained)
    return HeldOut(folds, observed, predicted, unconverged, dependency, is_choice_repeated, chosen)


def _refit(
    state: State, search: Search | None, training: Rows, testing: Rows, is_fixed: bool
) -> tuple[State, Rows]:
    """The fit of the training rows, and the testing rows as that fit would read them."""
    own, later = training.with_dates_from(training), testing.with_dates_from(training)
    if search:
        trained = search.on_rows(own)
        return trained, rows_for(trained.design.model, state.design, later)
    try:
        return on_rows(state, own), later
    except DataError:
        if not is_fixed:
            raise
    # Too few distinct values are left to learn from. In the whole fit's columns, which span the
    # same, that is a dependency, and only the rows that break it go without a prediction.
    return state.estimator.fit(state.design, training), testing


def _predict(trained: State, rows: Rows, scale: str) -> tuple[Floats, Floats]:
    """The response and its prediction, which is NaN where the fit cannot estimate it."""
    design = trained.design
    rows = design.sources.scope.prepare(rows, design.model.expressions(response=True))
    predicted = np.full(rows.length, np.nan)
    if len(known := np.flatnonzero(_has_known_levels(design, rows))):
        some = rows if len(known) == rows.length else rows.take(known)
        # Taken as the fit's own rows, they give no warning of extrapolation, which some fold
        # always needs and which is part of what is being measured.
        values = expected(replace(trained.solved, kept_rows=some), some)[0]
        for broken, _ in inestimable(trained, some):
            values[broken] = np.nan
        predicted[known] = values
    return to_score(trained, rows, predicted, scale)


def _has_known_levels(design: Design, rows: Rows) -> Mask:
    """Only a computed factor forgets levels. A stored one keeps them, as aliased columns."""
    frame, known = design.frame(rows), np.ones(rows.length, dtype=bool)
    for category in design.sources.categories:
        if isinstance(category.source, Node):
            known &= np.isin(frame.as_levels(category.source), category.levels)
    return known

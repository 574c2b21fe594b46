"""`cross_validate`: how well a model predicts rows that it was not fitted on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from linreg.data.folds import partitions
from linreg.data.rows import Rows
from linreg.data.time_order import TIME, UNIT, name_among
from linreg.errors import (
    ArgumentError,
    DataError,
    LinregError,
    LinregWarning,
    ModelError,
    ModelWarning,
    PredictionWarning,
    check_option,
    checks_arguments,
    counted,
    warn,
)
from linreg.fit.arguments import told_apart
from linreg.fit.fit import Fit
from linreg.model.row_facts import require_rows
from linreg.model.state import State
from linreg.prediction.back_transform import SCALES
from linreg.prediction.scoring import losses_on, observed_on
from linreg.selection.result import Search, Selection
from linreg.validation.comparison import difference_of_rows, difference_of_values
from linreg.validation.held_out import HeldOut, hold_out
from linreg.validation.paired import CrossValidations
from linreg.validation.result import CrossValidation

_SELECTED_ONCE = (
    "This model was selected on all its rows, and the selection is not repeated in each fold, "
    "so the measures are optimistic. Pass the Selection itself, in place of its .best."
)


class _Entry(NamedTuple):
    """What is validated: a fit, or a search and the model that it starts from."""

    state: State
    search: Search | None

    def name(self, with_estimator: bool) -> str:
        estimator, design = self.state.estimator, self.state.design
        if self.search:
            return f"{self.search.title} for {design.response.name}"
        return f"{estimator.name}: " * with_estimator + estimator.written_design(self.state).formula


@overload
def cross_validate(
    fit: Fit | Selection,
    folds: Any = ...,
    *,
    repeats: int = ...,
    groups: Any = ...,
    ordered: bool = ...,
    seed: Any = ...,
    scale: str = ...,
) -> CrossValidation: ...
@overload
def cross_validate(
    fit: Sequence[Fit | Selection] | Mapping[Any, Fit | Selection],
    folds: Any = ...,
    *,
    repeats: int = ...,
    groups: Any = ...,
    ordered: bool = ...,
    seed: Any = ...,
    scale: str = ...,
) -> CrossValidations: ...
@checks_arguments
def cross_validate(
    fit: Any,
    folds: Any = 10,
    *,
    repeats: int = 1,
    groups: Any = None,
    ordered: bool = False,
    seed: Any = 0,
    scale: str = "model",
) -> CrossValidation | CrossValidations:
    """Predict each fold of a fit's rows from the same model fitted on the others.

    The result is that of refitting on each training part: knots, breakpoints and means are
    learned again. A row that its training part cannot estimate, such as one with a new level, is
    NaN and is left out of the measures, with a warning.

    Parameters
    ----------
    fit
        A fit from any estimator, or a `Selection`, whose search is made again in each training
        part. A list or a dict of these, all of one response on the same rows, are compared.
    folds
        A number of random folds, ``"loo"`` to leave out one observation at a time, or a label
        for each row. The repeats of a row with ``freq`` share a fold, except under ``"loo"``.
    repeats
        How many times to draw the random folds.
    groups
        A label for each row, or the name of a column in the model. A group is never split
        between folds, and ``"loo"`` leaves out one group at a time.
    ordered
        Predict each fold from the earlier ones only. The order is that of the sorted labels or
        groups; else of the fit's ``HAC(time=)``, of a date index, or of the rows. The earliest part
        is only trained on.
    seed
        The same seed gives the same folds to all fits on the same rows.
    scale
        ``"original"`` undoes a transformation of the response before scoring, as `Fit.predict`
        does, so that fits of ``y`` and ``log(y)`` can be compared.

    Returns
    -------
    CrossValidation or CrossValidations
        The second for a list or a dict.

    Examples
    --------
    >>> import linreg as lr
    >>> fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [2, 3, 5, 6, 9, 9]})
    >>> float(lr.cross_validate(fit, "loo").metrics["rmse"].round(3))
    0.818
    """
    check_option("scale", scale, SCALES)
    is_several = isinstance(fit, Mapping | Sequence) and not isinstance(fit, str)
    entries = _named(fit) if is_several else {"": _entry(fit)}
    _require_comparable(entries, scale)
    rows = _rows_for_folds([each.state.rows for each in entries.values()], groups)
    parts = partitions(rows, folds, repeats, groups, ordered, seed)
    held, notes = {}, {}
    for name, entry in entries.items():
        prefix = f"For {name!r}: " if is_several else ""
        try:
            held[name] = [hold_out(*entry, each, scale, isinstance(folds, str)) for each in parts]
            found = _notes(entry.state, held[name])
        except LinregError as error:
            raise type(error)(f"{prefix}{error}") from None
        notes[name] = [prefix + note for note in found]
        for note, category in found.items():
            warn(prefix + note, category)
    if _keep_shared_rows(list(held.values())):
        for own in notes.values():
            own.append("A row that any of the fits cannot predict is left out for all.")
    results = {}
    for name, (state, search) in entries.items():
        title = f"{search.title} in each fold, from " if search else ""
        title, losses = title + state.design.formula, losses_on(state, state.rows, scale)
        results[name] = CrossValidation(title, state.rows, held[name], scale, losses, notes[name])
    return CrossValidations(results) if is_several else results[""]


def _entry(given: Any) -> _Entry:
    if not isinstance(given, Fit | Selection):
        raise ArgumentError(
            "cross_validate takes a Fit or a Selection, or a list or a dict of them, "
            f"not {type(given).__name__}."
        )
    entry = (
        _Entry(given._state, None)
        if isinstance(given, Fit)
        else _Entry(given._search.start, given._search)
    )
    require_rows(entry.state, "cross_validate")
    return entry


def _named(given: Any) -> dict[Any, _Entry]:
    """A dict's entries by its keys; a list's by their formulas or searches."""
    if not given:
        raise ArgumentError(f"cross_validate got an empty {type(given).__name__}. Give it fits.")
    if isinstance(given, Mapping):
        return {name: _entry(each) for name, each in given.items()}
    entries = list(map(_entry, given))
    is_mixed = len({each.state.estimator.name for each in entries}) > 1
    names = told_apart([each.name(is_mixed) for each in entries])
    return dict(zip(names, entries, strict=True))


def _require_comparable(entries: dict[Any, _Entry], scale: str) -> None:
    """Errors compare only on the same observations of one quantity. Weights may differ."""
    (first, (one, _)), *others = entries.items()
    for name, (other, _) in others:
        a, b = one.rows, other.rows
        difference = difference_of_rows(a, b) or difference_of_values(
            a, {"frequencies": (a.frequency, b.frequency)}
        )
        if not difference:
            responses = observed_on(one, a, scale), observed_on(other, b, scale)
            difference = difference_of_values(a, {"responses": responses})
            names = one.design.response.name, other.design.response.name
            if difference and names[0] != names[1]:
                difference = (
                    f"errors in {names[0]} and in {names[1]} are on different scales. If both are "
                    "made from one column, scale='original' scores them in its units."
                    if scale == "model"
                    else f"{names[0]} and {names[1]} are not made from the same values."
                )
        if difference:
            raise DataError(f"{first!r} and {name!r} cannot be compared: {difference}")


def _rows_for_folds(every: list[Rows], groups: Any) -> Rows:
    """The rows of the first fit that keeps the column named by ``groups``, or else keeps times."""

    def keeps(rows: Rows) -> tuple[bool, bool]:
        names = [each.name for each in rows.variables]
        names += [key.removesuffix(TIME).removesuffix(UNIT) for key in rows.clusters]
        return isinstance(groups, str) and groups in names, bool(name_among(rows.clusters, TIME))

    return max(every, key=keeps)


def _keep_shared_rows(fits: list[list[HeldOut]]) -> bool:
    """Blank, in place, each prediction that another fit lacks, and say whether there was any."""
    is_changed = False
    for repeat in zip(*fits, strict=True) if len(fits) > 1 else ():
        absent = np.isnan([each.predicted for each in repeat])
        if (lacking := absent.any(axis=0)).all():
            raise ModelError("No row can be predicted by all of the fits. Use fewer terms.")
        is_changed |= bool((absent != lacking).any())
        for each in repeat:
            each.predicted[lacking] = np.nan
    return is_changed


def _notes(state: State, held: list[HeldOut]) -> dict[str, type[LinregWarning]]:
    """What the user must be told of one fit's validation, with the kind of each warning."""
    notes: dict[str, type[LinregWarning]] = {}
    if note := _of_absent_rows(state.rows, held):
        notes[note] = PredictionWarning
    if count := sum(each.unconverged for each in held):
        note = f"The fit did not converge in {counted(count, 'fold')}. Raise max_iterations."
        notes[note] = ModelWarning
    if state.note and not held[0].is_choice_repeated:
        notes[_SELECTED_ONCE] = ModelWarning
    return notes


def _of_absent_rows(rows: Rows, held: list[HeldOut]) -> str:
    absent = np.array([np.isnan(each.predicted) for each in held])
    is_hopeless = absent.all()
    if held[0].folds.ordered:
        absent &= held[0].folds.codes > 0
    if not absent.any():
        return ""
    dependency = max(each.dependency for each in held)
    reason = "a level that its training part lacks, or breaks a dependency that holds there"
    reason += f" ({dependency})" if dependency else ""
    if is_hopeless:
        raise ModelError(
            f"No row can be predicted: each has {reason}. Use fewer terms, and leave out a factor "
            "that the folds or groups follow."
        )
    affected = absent.any(axis=0)
    return (
        f"The held-out prediction is NaN for {counted(affected.sum(), 'row')} (first "
        f"{rows.label(int(affected.argmax()))}), which the measures leave out. Each has {reason}."
    )

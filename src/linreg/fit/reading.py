"""The one way from the call of a fitting function to its state."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from linreg.covariance.choice import as_stored, covariance_type, groupings_of, with_covariance
from linreg.data.clusters import with_named
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.design.preparation import from_arrays, prepare, to_be_fitted
from linreg.errors import (
    ArgumentError,
    ModelError,
    ModelWarning,
    OptionError,
    check_option,
    listing,
    warn,
)
from linreg.fit.reusing import reused, table_like
from linreg.model.degeneracy import warn_if_degenerate
from linreg.model.estimator import Estimator
from linreg.model.state import State
from linreg.terms.expressions import Functions


class Options(NamedTuple):
    """The keywords that all fitting functions share; see `linreg.ols`."""

    center: Any = False
    weights: Any = None
    freq: Any = None
    cov: Any = "classical"
    missing: str = "drop"
    functions: Functions | None = None

    @property
    def reserved(self) -> tuple[Any, ...]:
        """Those that may name columns, which ``.`` then leaves out."""
        return self.weights, self.freq, *groupings_of(self.cov).values()


DEFAULTS = Options._field_defaults


class Inputs(NamedTuple):
    """What is to be fitted, as it was passed: a formula and data, X and y, or a fit."""

    first: Any
    second: Any
    formula: Any
    data: Any
    X: Any
    y: Any
    intercept: Any


def fit_call(estimator: Estimator, inputs: Inputs, options: Options) -> State:
    """Read the call, estimate, warn, and take the covariance."""
    keywords = options._asdict()
    if isinstance(old := getattr(inputs.first, "_state", None), State):
        formula, data = _beside_a_fit(estimator.name, inputs)
        changes = {key: value for key, value in keywords.items() if not _is_default(key, value)}
        return fit_again(estimator, old, formula, data, changes | {"cov": options.cov})
    is_formula, first, second = main_arguments(estimator.name, inputs, options.functions)
    cov, own = keywords.pop("cov"), estimator.columns()
    if is_formula:
        reserved = (*options.reserved, *own.values())
        model, table = to_be_fitted(first, second, reserved, options.functions)
    else:
        model, table = from_arrays(first, second, bool(inputs.intercept))
    model.check_parts(estimator.name, estimator.takes_absorbed, estimator.takes_instruments)
    design, rows = prepare(
        estimator.model_for(model, table),
        table,
        groupings=groupings_of(cov) | own,
        for_factor=estimator.needs_factor,
        **keywords,
    )
    rows = with_named(rows, own, table) if own else rows
    return _under(_estimated(estimator, design, rows, keywords), as_stored(cov))


def fit_again(
    estimator: Estimator, old: State, formula: Any, data: Any, changes: Mapping[str, Any]
) -> State:
    """Estimate an ``old`` fit's model on its rows, but for what the other arguments change.

    If ``changes`` give no ``cov``, it keeps the old covariance, or warns that it cannot.
    """
    keywords = {**old.keywords, **changes}
    given = keywords.pop("cov", None)
    cov = old.covariance.choice if given is None else given
    is_same = formula is None and data is None and changes.keys() <= {"cov"}
    if is_same and old.kept_rows is None and (state := estimator.fit_without_rows(old)):
        return replace(state, note=old.note, keywords=keywords)
    design, rows, cov = reused(estimator, old, formula, data, changes, cov)
    if own := estimator.columns():
        rows = with_named(rows, own, None if data is None else table_like(design, data))
    state = _estimated(estimator, design, rows, keywords)
    try:
        state = _under(state, cov)
    except ModelError as refusal:
        if given is not None:
            raise
        warn(
            f"{estimator.name} cannot keep the fit's {old.covariance.name} covariance, so the "
            "errors are its default ones. Give cov='classical' to accept them, or "
            f"cov=Bootstrap(cluster=...) if the rows come in groups. {refusal}",
            ModelWarning,
        )
    if formula is None and data is None and old.estimator.written_design(old) is old.design:
        state.note = state.note or old.note  # the terms are still those chosen on these rows
    return state


def updated(old: State, formula: Any, data: Any, options: Mapping[str, Any]) -> State:
    """`fit_again` with the old fit's estimator and covariance, which ``options`` may change too."""
    estimator = old.estimator
    valid = [*vars(estimator), *DEFAULTS]
    if unknown := [key for key in options if key not in valid]:
        raise ArgumentError(
            f"update() of a fit from {estimator.name} has no keyword {unknown[0]!r}. "
            f"Valid keywords: formula, data, {listing(valid, 20, str)}."
        )
    own = {key: value for key, value in options.items() if key not in DEFAULTS}
    changes = {"cov": old.covariance.choice}
    changes |= {key: value for key, value in options.items() if key in DEFAULTS}
    return fit_again(replace(estimator, **own), old, formula, data, changes)


def _estimated(
    estimator: Estimator, design: Design, rows: Rows, keywords: Mapping[str, Any]
) -> State:
    state = estimator.fit(design, rows)
    warn_if_degenerate(state)
    estimator.warn(state)
    # Only names and flags are remembered, so that a fit holds none of the caller's data.
    state.keywords = {
        key: value
        for key, value in keywords.items()
        if isinstance(value, str | bool) and not _is_default(key, value)
    }
    return state


def _under(state: State, cov: Any) -> State:
    return state if covariance_type(cov).is_classical else with_covariance(state, cov)


def _is_default(key: str, value: Any) -> bool:
    return value is DEFAULTS[key] or (isinstance(value, str) and value == DEFAULTS[key])


def _beside_a_fit(caller: str, inputs: Inputs) -> tuple[Any, Any]:
    _, second, formula, data, X, y, intercept = inputs
    if second is not None or X is not None or y is not None or intercept is not True:
        raise ArgumentError(
            f"{caller}(fit) takes the fit's model and rows. To change those, give formula= or "
            "data= by name."
        )
    return formula, data


def main_arguments(caller: str, inputs: Inputs, functions: Any) -> tuple[bool, Any, Any]:
    """Whether the call has a formula, and its formula and data, or X and y."""
    first, second, formula, data, X, y, intercept = inputs
    check_option("intercept", intercept, (True, False))
    is_formula = isinstance(first, str) or formula is not None
    named, other = ((formula, data), (X, y)) if is_formula else ((X, y), (data, functions))
    if (
        other[0] is not None
        or other[1] is not None
        or (first is not None and named[0] is not None)
        or (second is not None and named[1] is not None)
    ):
        raise ArgumentError(
            f"Call {caller}(formula, data) or {caller}(X, y), and give each once. "
            "data= and functions= go with a formula."
        )
    first, second = named[0] if first is None else first, named[1] if second is None else second
    if is_formula and not intercept:
        raise OptionError(f"intercept= is for {caller}(X, y). In a formula, write 'y ~ 0 + x'.")
    if not is_formula and (first is None or second is None or isinstance(second, str)):
        raise ArgumentError(
            f"Call {caller}(formula, data), with the formula first, or {caller}(X, y)."
        )
    return is_formula, first, second

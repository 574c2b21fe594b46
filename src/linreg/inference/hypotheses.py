"""Tests of linear hypotheses about the coefficients."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import AnyArray, Floats
from linreg.data import interchange
from linreg.data.tables import as_array, as_table, as_vector
from linreg.design.columns import Term
from linreg.errors import ArgumentError, ModelError, OptionError, check_level, suggestion
from linreg.formula.equations import equations
from linreg.inference.aliasing import dependencies, in_words
from linreg.inference.coefficients import critical_t
from linreg.inference.estimable import is_estimable, weights_on
from linreg.inference.goodness import sigma
from linreg.inference.linear import errors_of
from linreg.inference.result import HypothesisTest
from linreg.inference.subspaces import (
    combine_coefficients,
    f_p_value,
    has_too_few_groups,
    regression_subspace,
    subspace_of,
    wald_f,
)
from linreg.inference.term_names import term_named
from linreg.state import State

# Weights are typed numbers, so a hypothesis that follows from others does so to rounding.
_REDUNDANT_BELOW = 1e-13


def overall_f(state: State) -> HypothesisTest:
    """Classically, F = (ESS / model df) / (RSS / residual df)."""
    df = state.df_model
    if has_too_few_groups(state, tested := state.rank - state.spans_constant):
        df, statistic = tested, math.nan
    elif state.covariance.meat is not None:
        subspace = regression_subspace(state)
        df, statistic = len(subspace.distances), wald_f(state, subspace)
    elif df and sigma(state):
        ratio = state.explained / sigma(state)
        statistic = ratio * ratio / df
    else:
        statistic = math.nan
    null = "no predictor matters" if state.spans_constant else "every coefficient is zero"
    found = _f_test(state, "Overall F test", null, df, statistic)
    if state.breaks is not None and state.breaks.found and not math.isnan(statistic):
        # Under the null a break has no place, so the search gains more than its df allow for.
        note = "The p-value of F is too small, since the breaks were placed to make F large."
        return replace(found, note=note)
    return found


def _f_test(state: State, name: str, null: str, df: int, statistic: float) -> HypothesisTest:
    is_unsupported = df and math.isnan(statistic) and state.residual_length
    note = why_untestable(state) if is_unsupported else ""
    p_value = f_p_value(state, df, statistic)
    return HypothesisTest(name, null, "F", statistic, p_value, (df, state.df_tests), note=note)


def why_untestable(state: State) -> str:
    return (
        f"The {state.covariance.name} covariance has no positive variance in some direction of "
        "this hypothesis, as with fewer groups than coefficients, so it cannot be tested."
    )


def test(state: State, hypotheses: tuple[Any, ...], value: Any, level: float) -> HypothesisTest:
    """t with an interval for one equation, and F for several."""
    check_level(level)
    if value is not None and (len(hypotheses) != 1 or isinstance(hypotheses[0], str)):
        raise OptionError("value= goes with one matrix. In words, write it in: 'x1 + x2 = 1'.")
    if not hypotheses:
        return overall_f(state)
    parts = [_read(state, each, value) for each in hypotheses]
    null = "; ".join(text for text, _, _ in parts)
    weights = np.vstack([each for _, each, _ in parts])
    values = np.concatenate([each for _, _, each in parts])
    # Powers of two bring every equation to one size without rounding it.
    sizes = np.ldexp(0.5, np.frexp(np.abs(weights).max(axis=1))[1])
    try:
        with np.errstate(over="raise"):
            weights, values = weights / sizes[:, None], values / sizes
            kept = _independent(weights, values)
            if len(kept) == 1:
                return _t_test(state, null, weights[:1], values[:1], float(sizes[0]), level)
            subspace = subspace_of(combine_coefficients(state, weights[kept], values[kept]))
            return _f_test(state, "F test", null, len(kept), wald_f(state, subspace))
    except FloatingPointError:
        raise OptionError(f"The numbers in {null!r} are too far apart in size.") from None


def _t_test(
    state: State, null: str, weights: Floats, values: Floats, size: float, level: float
) -> HypothesisTest:
    """For one equation, which was divided by ``size``."""
    offsets = combine_coefficients(state, weights, values).high
    se = float(errors_of(state, offsets[:, :-1])[0])
    t = float(offsets[0, -1]) / se if se else math.nan
    estimate, se = size * float(combine_coefficients(state, weights).high[0, -1]), size * se
    margin = critical_t(state.df_tests, level) * se
    lower, upper = estimate - margin, estimate + margin
    p_value = 2 * float(special.stdtr(state.df_tests, -abs(t)))
    note = (
        f"Estimate of {in_words(state, size * weights[0])}: {estimate:.6g} (se {se:.4g}), "
        f"{100 * level:.6g}% interval {lower:.6g} to {upper:.6g}"
    )
    if math.isnan(se) and state.residual_length:
        note += f"\n{why_untestable(state)}"
    return HypothesisTest(
        "t test", null, "t", t, p_value, state.df_tests, estimate, se, lower, upper, note
    )


def _read(state: State, hypothesis: Any, value: Any) -> tuple[str, Floats, Floats]:
    """A hypothesis in words, its rows of weights, and what they are said to equal."""
    names = state.design.names
    if not isinstance(hypothesis, str):
        weights, values = _matrix(names, hypothesis, value)
        shown = [f"{in_words(state, w)} = {v:g}" for w, v in zip(weights[:6], values, strict=False)]
        text = "; ".join(shown) + ("; ..." if len(weights) > 6 else "")
    elif hypothesis in names:  # whatever else it could be read as
        weights, values = _matrix(names, {hypothesis: 1}, None)
        text = f"{hypothesis} = 0"
    elif term := _term(state, hypothesis):
        weights = weights_on(state, term.columns)
        if not len(weights):
            raise _not_estimable(state, term.label)
        return f"the coefficients of {term.label} are zero", weights, np.zeros(len(weights))
    else:
        found = list(equations(hypothesis, dict.fromkeys(names)))
        weights, values = _matrix(names, [each.weights for each in found], [e.value for e in found])
        text = hypothesis.strip() if "=" in hypothesis else f"{hypothesis.strip()} = 0"
    weights = np.pad(weights, ((0, 0), (0, state.design.tangents)))
    if not is_estimable(state, weights).all():
        raise _not_estimable(state, text)
    return text, weights, values


def _not_estimable(state: State, text: str) -> ModelError:
    return ModelError(
        f"The fit cannot estimate {text!r}, because in these data {dependencies(state)}. "
        "Remove an aliased term from the model."
    )


def _term(state: State, text: str) -> Term | None:
    """The term of this name, unless a coefficient has it too."""
    is_coefficient = text.strip().strip("`") in state.design.names
    return None if is_coefficient else term_named(state.design, text)


def _matrix(names: list[str], given: Any, value: Any) -> tuple[Floats, Floats]:
    """Weights by name, or a row or matrix with a column for each coefficient."""
    if interchange.is_arrow(given):
        given = _from_arrow(given)
    elif isinstance(given, pd.DataFrame) and isinstance(value, pd.Series):
        value = as_table(given, "A hypothesis").conform(value, "value")
    if isinstance(given, pd.Series):
        given = given.to_frame().T
    if isinstance(given, Mapping):
        given = [given]
    if isinstance(given, list) and given and all(isinstance(row, Mapping) for row in given):
        zeros = {name: 0 for row in given for name in row}
        given = pd.DataFrame([{**zeros, **row} for row in given])
    if isinstance(given, pd.DataFrame):
        for name in given.columns[given.columns.duplicated()]:
            raise OptionError(f"The hypothesis has a weight for {name!r} twice.")
        for name in given.columns.difference(names):
            raise OptionError(f"There is no coefficient {name!r}. {suggestion(str(name), names)}")
        given = given.reindex(columns=names, fill_value=0)
    try:
        weights = np.atleast_2d(_real(as_array(given, "A hypothesis")))
        values = np.broadcast_to(_real(np.ravel(0.0 if value is None else value)), len(weights))
    except (TypeError, ValueError):
        raise ArgumentError(
            "A hypothesis is text such as 'x1 = x2', a term's name, or a matrix of numbers with "
            "one value= for each row. Pass several as separate arguments."
        ) from None
    if weights.shape[1:] != (len(names),) or not len(weights):
        raise OptionError(
            f"The hypothesis has shape {weights.shape}, but needs a column for each of the "
            f"{len(names):,} coefficients, in their order."
        )
    if not (np.isfinite(weights).all() and np.isfinite(values).all() and weights.any(axis=1).all()):
        raise OptionError("Each row of a hypothesis needs finite numbers, not all of them zero.")
    return weights, values


def _from_arrow(given: Any) -> pd.DataFrame | AnyArray:
    """A table's columns name coefficients. A lone column has no labels, and is a row of weights."""
    source, names = interchange.opened(given, "A hypothesis")
    if names is None:
        return np.asarray(as_vector(source, "A hypothesis"))
    table = as_table(source, "A hypothesis")
    return pd.DataFrame({name: table.column(name) for name in names})


def _real(values: AnyArray) -> Floats:
    return values.astype(np.float64, casting="unsafe" if values.dtype == object else "same_kind")


def _independent(weights: Floats, values: Floats) -> list[int]:
    """The equations that do not follow from earlier ones. It is an error to contradict them."""
    work = np.column_stack([weights, values])
    sizes, kept = np.abs(work), []
    for i, row in enumerate(work):  # Gaussian elimination, which tracks what each entry cancelled
        row[np.abs(row) <= _REDUNDANT_BELOW * sizes[i]] = 0
        if not row[:-1].any():
            if row[-1]:
                raise OptionError("The hypotheses contradict one another.")
            continue
        kept.append(i)
        pivot = np.divide(np.abs(row), sizes[i], out=np.zeros_like(row), where=row != 0)[
            :-1
        ].argmax()
        later = i + 1 + np.flatnonzero(work[i + 1 :, pivot])
        factors = work[later, pivot, None] / row[pivot]
        work[later] -= factors * row
        sizes[later] += np.abs(factors) * sizes[i]
    return kept

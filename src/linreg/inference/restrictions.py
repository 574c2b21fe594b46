"""A hypothesis, in words or numbers, read as rows of weights on the coefficients."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import AnyArray, Floats
from linreg.data import interchange
from linreg.data.tables import as_table
from linreg.data.vectors import as_array, as_vector
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.term_names import coefficient_named, parts_of, term_named
from linreg.errors import ArgumentError, FormulaError, ModelError, OptionError, suggestion
from linreg.formula.equations import Equation, equations
from linreg.inference.estimable import is_estimable, weights_on
from linreg.inference.subspaces import combine_coefficients
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import dependencies, in_words
from linreg.model.state import State

# Weights are typed numbers, so a hypothesis that follows from others does so to rounding.
_REDUNDANT_BELOW = 1e-13
_NEWTON_STEPS, _MERGED_BELOW = 8, 1e-9


class Restriction(NamedTuple):
    """A hypothesis in words, its rows of weights (m, p), and what they are said to equal (m,)."""

    text: str
    weights: Floats
    values: Floats
    tangents: tuple[Equation, ...] = ()
    """The nonlinear equations, whose tangents are among the rows."""


def read_restriction(
    state: State, hypothesis: Any, value: Any, step: Floats | None = None
) -> Restriction:
    """One argument of `Fit.test`, which must be estimable.

    Tangents are taken at the estimates, or a whitened ``step`` (r,) away from them.
    """
    names, found = state.design.names, []
    if not isinstance(hypothesis, str):
        weights, values = _matrix(state.design, hypothesis, value)
        weights = np.pad(weights, ((0, 0), (0, state.design.hidden_count)))
        first = [f"{in_words(state, w)} = {v:g}" for w, v in zip(weights[:6], values, strict=False)]
        text = "; ".join(first) + ("; ..." if len(weights) > 6 else "")
    elif hypothesis in names:  # whatever else it could be read as
        weights, values = as_rows(state, [Equation({hypothesis: 1.0}, 0.0)])
        text = f"{hypothesis} = 0"
    elif term := term_in(state, hypothesis):
        weights = weights_on(state, term.columns)
        if not len(weights):
            raise _not_estimable(state, term.label)
        text = f"the coefficients of {term.label} are zero"
        return Restriction(text, weights, np.zeros(len(weights)))
    else:
        parts = dict.fromkeys(part for name in names for part in parts_of(state.design, name))
        words = dict.fromkeys(names) | parts
        unknowns = _Coefficients(state, set(names), hypothesis, step)
        found = list(equations(hypothesis, words, unknowns))
        weights, values = as_rows(state, found)
        text = hypothesis.strip() if "=" in hypothesis else f"{hypothesis.strip()} = 0"
    if not is_estimable(state, weights).all():
        raise _not_estimable(state, text)
    return Restriction(text, weights, values, tuple(each for each in found if each.function))


class _Coefficients(NamedTuple):
    """The unknowns of the equations in ``text``."""

    state: State
    names: set[str]
    text: str
    step: Floats | None

    def named(self, written: str) -> str | None:
        return written if written in self.names else coefficient_named(self.state.design, written)

    def why_unknown(self, written: str) -> str:
        return _no_coefficient(self.state.design, written)

    def estimate(self, equation: Equation) -> float:
        weights, values = as_rows(self.state, [equation])
        if not is_estimable(self.state, weights).all():
            raise _not_estimable(self.state, self.text)
        with np.errstate(all="ignore"):
            (row,) = combine_coefficients(self.state, weights, values).high
        return float(row[-1] if self.step is None else row[-1] + row[:-1] @ self.step)


def _no_coefficient(design: Design, name: str) -> str:
    return f"There is no coefficient {name!r}. {suggestion(name, design.names)}"


def as_rows(state: State, found: Sequence[Equation]) -> tuple[Floats, Floats]:
    """The weights (m, p) of equations on the design's columns, and their values (m,)."""
    names, hidden = state.design.names, [0.0] * state.design.hidden_count
    weights = [[each.weights.get(name, 0.0) for name in names] + hidden for each in found]
    return np.array(weights), np.array([each.value for each in found])


def _not_estimable(state: State, text: str) -> ModelError:
    return ModelError(
        f"The fit cannot estimate {text!r}, because in these data {dependencies(state)}. "
        "Remove an aliased term from the model."
    )


def term_in(state: State, text: str) -> Term | None:
    """The term of this name, unless a coefficient has it too."""
    is_coefficient = coefficient_named(state.design, text.strip().strip("`"))
    return None if is_coefficient else term_named(state.design, text)


def _matrix(design: Design, given: Any, value: Any) -> tuple[Floats, Floats]:
    """Weights by name, or a row or matrix with a column for each coefficient."""
    names = design.names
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
        respelled = map(str, given.columns.difference(names))
        given = given.rename(columns={n: coefficient_named(design, n) or n for n in respelled})
        for name in given.columns[given.columns.duplicated()]:
            raise OptionError(f"The hypothesis has a weight for {name!r} twice.")
        for name in given.columns.difference(names):
            raise OptionError(_no_coefficient(design, str(name)))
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


def check_distinct(state: State, hypotheses: Sequence[Any], kept: list[int]) -> None:
    """Refuse nonlinear equations that become one where they hold, as a / b = 2 and a = 2*b do.

    Their tangents at the estimates would count as two. Newton's method finds where they hold.
    """
    step, least = np.zeros(state.rank), []
    with contextlib.suppress(FormulaError, ValueError), np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):  # if one leaves the domain, nothing is learned
            _, weights, values, _ = zip(
                *(read_restriction(state, each, None, step) for each in hypotheses), strict=True
            )
            rows = combine_coefficients(state, np.vstack(weights), np.hstack(values)).high[kept]
            rows = np.asarray_chkfinite(rows / row_lengths(rows[:, :-1])[:, None])
            step, _, _, sizes = np.linalg.lstsq(rows[:, :-1], -rows[:, -1], rcond=None)
            least.append(sizes[-1])
    if least and min(least) < _MERGED_BELOW * least[0]:
        raise OptionError("Where these equations hold, one follows from the others. Leave it out.")


def independent(weights: Floats, values: Floats) -> list[int]:
    """The equations that do not follow from earlier ones. It is an error to contradict them."""
    if len(weights) == 1:
        return [0]
    work = np.column_stack([weights, values])
    sizes, kept = np.abs(work), []
    for i, row in enumerate(work):  # Gaussian elimination, which tracks what each entry cancelled
        row[np.abs(row) <= _REDUNDANT_BELOW * sizes[i]] = 0
        if not row[:-1].any():
            if row[-1]:
                raise OptionError(
                    "The hypotheses contradict one another, or two nonlinear ones fix the same "
                    "quantity. Leave one out."
                )
            continue
        kept.append(i)
        shares = np.divide(np.abs(row), sizes[i], out=np.zeros_like(row), where=row != 0)
        pivot = shares[:-1].argmax()
        later = i + 1 + np.flatnonzero(work[i + 1 :, pivot])
        factors = work[later, pivot, None] / row[pivot]
        work[later] -= factors * row
        sizes[later] += np.abs(factors) * sizes[i]
    return kept

"""Analysis of variance. Sums of squares are those of least squares; F follows the covariance."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import ModelWarning, check_option, listing, warn
from linreg.inference.estimable import NEGLIGIBLE, dropping
from linreg.inference.hypotheses import regression_f, why_untestable
from linreg.inference.subspaces import Subspace, effects, extra_length
from linreg.inference.type_three import type_three_subspaces
from linreg.inference.wald import f_test, wald_test
from linreg.inference.written import factor_test, gain, with_only
from linreg.model import goodness
from linreg.model.effects import within_explained
from linreg.model.estimator import Capability
from linreg.model.row_facts import constant_direction
from linreg.model.state import State

TYPES = (1, 2, 3, "overall")


class _Line(NamedTuple):
    df: int
    length: float
    """The root of the sum of squares."""
    f: float = math.nan
    p_value: float = math.nan
    holds_mean: bool = False
    """Whether the sum of squares takes in some of the mean's, which a centred total leaves out."""


# A hypothesis, and the part of it that is taken as given.
_Nested = tuple[Subspace, Subspace | None]


def anova(state: State, kind: int | str, effect_sizes: bool) -> pd.DataFrame:
    """The table of one of the `TYPES`, with a row for each term and one for the residuals."""
    check_option("type", kind, TYPES)
    check_option("effect_sizes", effect_sizes, (True, False))
    state.require(Capability.SUMS_OF_SQUARES, "An analysis of variance")
    if kind == "overall":
        labels = ["Regression"]
        found = regression_f(state)
        lines = [_Line(state.df_model, state.explained, found.statistic, found.p_value)]
        if state.absorbed:
            lines = [lines[0]._replace(df=state.rank, length=within_explained(state))]
    else:
        labels = [term.label for term in state.design.terms]
        lines = _absorbing(state, int(kind)) or _lines(state, int(kind), effect_sizes)
    untested = [
        name for name, (df, _, f, *_) in zip(labels, lines, strict=True) if df and math.isnan(f)
    ]
    if untested and state.residual_length:
        warn(f"F is NaN for {listing(untested, 4, str)}. {why_untestable(state)}", ModelWarning)

    tested = len(lines)
    if kind != "overall":  # each takes a df, but what it gains is in the terms' lines
        labels += state.estimate.other_parameters
        lines += [_Line(1, math.nan, math.nan)] * len(state.estimate.other_parameters)
    if state.absorbed and kind in (1, "overall"):  # they come before every term
        within = within_explained(state)
        between = math.sqrt(max(state.explained - within, 0) * (state.explained + within))
        labels.append("Absorbed effects")
        lines.append(_Line(state.absorbed.parameters - 1, between))
    labels.append("Residuals")
    lines.append(_Line(state.df_resid, state.residual_length))
    total = math.hypot(state.explained, state.residual_length)
    if kind == "overall":
        labels.append("Total")
        lines.append(_Line(state.df_model + state.df_resid, total))
    df, length, f, p_value, holds_mean = map(np.array, zip(*lines, strict=True))
    if kind != "overall" and (columns := state.estimator.untested_columns(state)):
        p_value[:tested][[term.columns.start in columns for term in state.design.terms]] = np.nan
    with np.errstate(all="ignore"):
        table = {"df": df, "sum_sq": length**2, "mean_sq": length**2 / np.where(df, df, np.nan)}
        table |= {"f": f, "p_value": p_value}
        if effect_sizes:
            length[tested:] = np.nan
            share, noise = (length / total) ** 2, np.divide(goodness.sigma(state), total) ** 2
            share[holds_mean] = np.nan
            table["eta_sq"] = share
            table["partial_eta_sq"] = (length / np.hypot(length, state.residual_length)) ** 2
            table["omega_sq"] = (share - df * noise) / (1 + noise)
    return pd.DataFrame(table, index=labels)


def _lines(state: State, kind: int, effect_sizes: bool) -> list[_Line]:
    """A line for each term."""
    is_hidden = effect_sizes and state.spans_constant and not state.basis.layout.has_ones
    constant = state.remember(constant_direction) if is_hidden else None
    hypotheses = {1: _sequential, 2: _hierarchical, 3: _marginal}[kind](state)
    return [_line(state, *each, constant) for each in hypotheses]


def _absorbing(state: State, kind: int) -> list[_Line] | None:
    """`_lines` where large factors are absorbed, by refitting without them; None if that fails."""
    written, terms = state.written, state.design.terms
    if not (written and state.design.model.intercept and state.kept_rows and state.scale > 0):
        return None
    if state.has_sandwich if kind == 1 else kind == 3 and any(len(t.parts) > 1 for t in terms):
        return None
    others = (term for term in terms if term not in written.factors)
    lines = dict(zip(others, _lines(state.solved, kind, False), strict=True))
    if kind == 1:  # the absorbed fit has the lines that come after all its factors
        count = terms.index(written.factors[-1]) + 1
        fits = (with_only(state, terms[:i]) for i in range(count + 1))
        for term, pair in zip(terms, itertools.pairwise(fits), strict=False):
            df, length = gain(*pair)
            f = (length / state.scale) ** 2 / df if df else math.nan
            lines[term] = _Line(df, length, f, f_test(f, df, state.df_tests).p_value)
    else:
        for term in written.factors:
            if not (found := factor_test(state, term)):
                return None
            length, (f, df, _, p_value) = found
            lines[term] = _Line(df, length, f, p_value)
    return [lines[term] for term in terms]


def _line(state: State, whole: Subspace, part: Subspace | None, constant: Floats | None) -> _Line:
    f, df, _, p_value = wald_test(state, whole, part)
    if not df:
        return _Line(0, 0.0)
    holds_mean = constant is not None and (
        extra_length(whole._replace(distances=whole.directions @ constant), part) > NEGLIGIBLE
    )
    return _Line(df, extra_length(whole, part), f, p_value, holds_mean)


def _sequential(state: State) -> Iterator[_Nested]:
    """Type I: each term after those before it. Its sum of squares is that of its own effects."""
    distances, identity = effects(state), np.eye(state.rank)
    before = np.cumsum([0, *state.is_kept])
    for term in state.design.terms:
        first, last = before[term.columns.start], before[term.columns.stop]
        if state.covariance.meat is None:
            yield Subspace(identity[first:last], distances[first:last]), None
        else:
            later = Subspace(identity[last:], distances[last:])
            yield Subspace(identity[first:], distances[first:]), later


def _hierarchical(state: State) -> Iterator[_Nested]:
    """Type II: each term after all the others that do not contain it."""
    terms = [(frozenset(term.parts), term.columns) for term in state.design.terms]
    for parts, own in terms:
        higher = [column for other, columns in terms if other > parts for column in columns]
        part = dropping(state, higher) if higher else None
        yield dropping(state, [*own, *higher]), part


def _marginal(state: State) -> Iterator[_Nested]:
    """Type III: each term after all the others, with equal weight on every cell."""
    return ((subspace, None) for subspace in type_three_subspaces(state))

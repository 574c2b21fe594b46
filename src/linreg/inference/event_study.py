"""A term's effect in each period, less that in its reference period."""

import math
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.points import names_in
from linreg.design.term_names import term_named
from linreg.errors import ArgumentError, ModelError, OptionError, check_level, suggestion
from linreg.formula.parser import parse
from linreg.inference.estimable import is_estimable
from linreg.inference.hypotheses import test
from linreg.inference.subspaces import combine_coefficients
from linreg.model.aliasing import dependencies
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.terms.categorical import Category


def period_effects(state: State, text: Any, level: float) -> tuple[Category, pd.DataFrame]:
    """The term's factor of periods, and for each period ``estimate, lower, upper``.

    Each is a contrast with the reference period, and so does not depend on which column the coding
    or the aliasing left out. One that the fit cannot estimate is NaN.
    """
    check_level(level)
    term = _term(state.design, text)
    time, weights = _contrasts(state.design, term)
    table = np.full((len(weights), 3), math.nan)
    known = np.flatnonzero(is_estimable(state, weights) & weights.any(axis=1))
    if not len(known):
        raise ModelError(
            f"The fit cannot compare any period of {term.label} with the reference, since in "
            f"these data {dependencies(state)}. If every unit is treated at some time, merge two "
            "early periods into the reference, or add units that never are."
        )
    table[known, 0] = combine_coefficients(state, weights[known]).high[:, -1]
    table[time.reference, 0] = 0.0
    for i in known if state.supports(Capability.WALD) else ():
        found = test(state, (weights[i, : state.design.coefficient_count],), None, level)
        table[i, 1:] = found.lower, found.upper
    return time, pd.DataFrame(table, list(time.levels), ["estimate", "lower", "upper"])


def _term(design: Design, text: Any) -> Term:
    """The term with levels that is so spelled, or else the one in just the same columns."""
    if not isinstance(text, str):
        raise ArgumentError(f"term= is the name of a term, not {type(text).__name__}.")
    terms = [term for term in design.terms if term.categorical]
    if (named := term_named(design, text)) in terms:
        return named
    wanted = names_in(parse(text)[1])
    alike = [term for term in terms if set().union(*map(names_in, term.parts)) == wanted]
    if len(alike) != 1:
        raise OptionError(
            f"{text!r} is no term with a level for each period, such as C(rel, ref=-1) or "
            f"treated:C(year, ref=2000). {suggestion(text, [term.label for term in terms])}"
        )
    return alike[0]


def _contrasts(design: Design, term: Term) -> tuple[Category, Floats]:
    """The factor of periods, and a row of weights on the columns for each of its levels.

    Another factor in the term must have two levels, and then the difference of those is taken.
    """
    categories, columns = design.sources.categories, [design.columns[i] for i in term.columns]
    used = {code.category for code in columns[0].codes}
    *groups, time = sorted(used, key=lambda i: (len(categories[i].levels), i))
    if any(len(categories[i].levels) > 2 for i in groups) or len({c.powers for c in columns}) > 1:
        raise OptionError(
            f"{term.label} has several effects in each period. An event study takes a factor of "
            "periods, alone or times one number or one factor of two levels."
        )
    weights = np.zeros((len(categories[time].levels), len(design.columns)))
    weights[:, term.columns] = 1.0
    for position, column in zip(term.columns, columns, strict=True):
        for code in column.codes:
            category = categories[code.category]
            values = category.column(code, np.arange(len(category.levels)))
            has_reference = code.category == time or category.contrast == "treatment"
            base = category.reference if has_reference else 0
            changes = values - values[base]
            weights[:, position] *= changes if code.category == time else changes[1 - base]
    return categories[time], weights

"""Which coefficients a summary, a table or a plot shows, and which of their figures."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from linreg.covariance.nested_effects import takes_in_nested
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.term_names import coefficient_named, term_named
from linreg.errors import ArgumentError, OptionError, suggestion
from linreg.formula.syntax import label
from linreg.inference import coefficients
from linreg.model.aliasing import is_aliased
from linreg.model.state import State

_MOST_UNFOLDED = 30


def coefficient_table(state: State, level: float) -> pd.DataFrame:
    """`tidy`, with columns ``aliased`` and ``nested``, which say why figures are NaN."""
    table = coefficients.tidy(state, level)
    return table.assign(aliased=is_aliased(state), nested=state.remember(takes_in_nested))


def long_terms(design: Design) -> list[Term]:
    """The terms with so many levels that by default one line stands for each."""
    return [t for t in design.terms if t.categorical and len(t.columns) > _MOST_UNFOLDED]


def outside(design: Design, terms: Iterable[Term]) -> list[int]:
    """The positions of the coefficients that belong to none of these terms."""
    return sorted(
        set(range(design.coefficient_count)).difference(*(term.columns for term in terms))
    )


def heading(design: Design, term: Term) -> str:
    """The line that stands for a term with levels, however the formula spells or codes it."""
    codes = design.columns[term.columns.start].codes
    factors = _product(design.sources.categories[code.category].name for code in codes)
    numbers = _product(label(part) for part in term.parts if part not in term.categorical)
    return f"{numbers} slopes by {factors}" if numbers else f"{factors} fixed effects"


def _product(names: Iterable[str]) -> str:
    return ":".join(sorted(re.sub(r"(?<![\w.])np\.(?=\w+\()", "", name) for name in names))


def chosen_names(
    option: str, given: Any, designs: Sequence[Design], known: Collection[str]
) -> list[str]:
    """The ``known`` names that were asked for; a term's name stands for all its coefficients."""
    if not isinstance(given, Iterable):
        raise ArgumentError(f"{option}= is a list of names, not {type(given).__name__}.")

    def meaning(name: str) -> list[str]:
        if name in known:
            return [name]
        if spelled := [own for design in designs if (own := coefficient_named(design, name))]:
            return spelled
        terms = [(design, term) for design in designs if (term := term_named(design, name))]
        if not terms:
            choices = [*(term.label for design in designs for term in design.terms), *known]
            raise OptionError(
                f"{option}= names {name!r}, which is no coefficient or term. "
                f"{suggestion(name, choices)}"
            )
        return [design.columns[i].name for design, term in terms for i in term.columns]

    names = [given] if isinstance(given, str) else map(str, given)
    return list(dict.fromkeys(each for name in names for each in meaning(name)))

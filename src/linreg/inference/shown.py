"""Which coefficients a summary, a table or a plot shows, and which of their figures."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.errors import ArgumentError, OptionError, suggestion
from linreg.formula.syntax import label
from linreg.inference import coefficients
from linreg.inference.nested_effects import factors_of, nested_in_clusters
from linreg.inference.term_names import term_named
from linreg.state import State

_MOST_UNFOLDED = 30
WHY_NO_ERROR = (
    "Effects nested within the clusters, and what they absorb, have no standard error: the "
    "clusters cannot measure it."
)


def shown_figures(state: State, level: float) -> pd.DataFrame:
    """`tidy`, with columns ``aliased`` and ``nested``. A nested effect has only its estimate."""
    table = coefficients.tidy(state, level)
    aliased = ~state.is_kept[: len(table)]
    nested = state.remember(nested_in_clusters) & ~aliased
    figures = table.to_numpy(copy=True)
    figures[nested, 1:] = np.nan
    columns = dict(zip(table.columns.tolist(), figures.T, strict=True))
    return pd.DataFrame({**columns, "aliased": aliased, "nested": nested}, table.index, copy=False)


def long_terms(design: Design) -> list[Term]:
    """The terms with so many levels that by default one line stands for each."""
    return [t for t in design.terms if t.categorical and len(t.columns) > _MOST_UNFOLDED]


def outside(design: Design, terms: Iterable[Term]) -> list[int]:
    """The positions of the coefficients that belong to none of these terms."""
    return sorted(set(range(design.shown)).difference(*(term.columns for term in terms)))


def heading(design: Design, term: Term) -> str:
    """The line that stands for a term with levels, however the formula spells or codes it."""
    factors = ":".join(sorted(factor.name for factor in factors_of(design, term)))
    numbers = ":".join(sorted(label(part) for part in term.parts if part not in term.categorical))
    return f"{numbers} slopes by {factors}" if numbers else f"{factors} fixed effects"


def chosen_names(
    option: str, given: Any, designs: Sequence[Design], known: Collection[str]
) -> list[str]:
    """The ``known`` names that were asked for; a term's name stands for all its coefficients."""
    if not isinstance(given, Iterable):
        raise ArgumentError(f"{option}= is a list of names, not {type(given).__name__}.")

    def meaning(name: str) -> list[str]:
        if name in known:
            return [name]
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

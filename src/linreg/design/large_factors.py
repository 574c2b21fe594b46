"""Factors that are written as terms, ``+ C(firm)``, with so many levels that they are absorbed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Integers
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.sparse_basis import FEWEST_CELLS
from linreg.terms.categorical import Category

MOST_ORDINARY_LEVELS = 32
_MOST_WEIGHTS = 2_000_000


def fixed_factors(design: Design) -> list[Term]:
    """The terms with so many levels that robust errors and checks treat them as after a bar."""
    if len(design.columns) < MOST_ORDINARY_LEVELS:
        return []
    factors = _plain_factors(design, design.terms)
    many = [t for t in factors if len(category_of(design, t).levels) > MOST_ORDINARY_LEVELS]
    return _spanning_constant(design, many)


def large_factors(design: Design, length: int) -> list[Term]:
    """The `fixed_factors`, if absorbing them is the quicker way to fit ``length`` rows."""
    found = absorbable(design, fixed_factors(design)) if len(design.columns) < length else []
    return found if length * sum(len(term.columns) for term in found) >= FEWEST_CELLS else []


def absorbable(design: Design, terms: list[Term]) -> list[Term]:
    """The ``terms`` that can be absorbed without changing the fit."""
    model = design.model
    if not terms or model.absorbed or model.endogenous or design.hidden_count:
        return []
    return _spanning_constant(design, _plain_factors(design, terms))


def _plain_factors(design: Design, terms: Iterable[Term]) -> list[Term]:
    """The ``terms`` that are a column with levels, and in no interaction."""
    crossed = {part for term in design.terms if len(term.parts) > 1 for part in term.parts}
    factors = (t for t in terms if t.categorical and t.columns and crossed.isdisjoint(t.parts))
    return [term for term in factors if isinstance(category_of(design, term).source, int)]


def _spanning_constant(design: Design, factors: list[Term]) -> list[Term]:
    """The factors, or none if they span no constant, as absorbed effects would."""
    has_constant = design.model.intercept or design.model.absorbed
    return factors if has_constant or any(has_every_level(design, t) for t in factors) else []


def category_of(design: Design, term: Term) -> Category:
    """The levels and coding of a term that is one factor."""
    (code,) = design.columns[term.columns.start].codes
    return design.sources.categories[code.category]


def has_every_level(design: Design, term: Term) -> bool:
    """Whether a factor has an indicator for each level, as it does in place of an intercept."""
    return len(term.columns) == len(category_of(design, term).levels)


def slope_positions(design: Design, factors: list[Term]) -> Integers:
    """The positions of the columns that are neither the intercept nor those of the ``factors``."""
    others = (term.columns for term in design.terms if term not in factors)
    return np.array([position for columns in others for position in columns], dtype=np.intp)


def keeping_terms(design: Design, terms: Sequence[Term], **changes: Any) -> Design:
    """The design with only some of its terms, as they are coded there. It reads the same rows.

    ``changes`` are to the fields of its model.
    """
    model = replace(design.model, terms=tuple(term.parts for term in terms), **changes)
    columns, moved = list(design.columns[: model.intercept and not model.absorbed]), []
    for term in terms:
        moved.append(term._replace(columns=range(len(columns), len(columns) + len(term.columns))))
        columns += design.columns[term.columns.start : term.columns.stop]
    return Design(model, design.sources, tuple(columns), design.response, tuple(moved))


def within_design(design: Design, factors: list[Term]) -> Design:
    """The design with these terms after a bar. It reads the same rows."""
    predictors, absorbed = list(design.model.predictors), []
    for source in (category_of(design, term).source for term in factors):
        assert isinstance(source, int)
        predictors[source] = predictors[source]._replace(as_levels=True)  # as text is without C()
        absorbed.append((predictors[source].name,))
    others = [term for term in design.terms if term not in factors]
    return keeping_terms(
        design, others, predictors=tuple(predictors), absorbed=tuple(absorbed), absorbs_terms=True
    )


def level_weights(design: Design, factors: list[Term], positions: Integers) -> Any:
    """The coefficients at these ``positions`` as weights on the factors' L effects: sparse (m, L).

    Each factor's baseline goes to the intercept, or else to every coefficient of the factor
    that stands in for it. A slope's row is zero.
    """
    takes_baselines = (positions == 0) & design.model.intercept
    for term in factors:
        if has_every_level(design, term):
            takes_baselines = (positions >= term.columns.start) & (positions < term.columns.stop)
    blocks = []
    for term in factors:
        category, is_full = category_of(design, term), has_every_level(design, term)
        size, (first, last) = len(category.levels), term.columns[:: len(term.columns) - 1]
        is_own = (positions >= first) & (positions <= last)
        levels = np.where(is_own, positions - first, 0)
        if is_full:
            blocks.append(_sparse(is_own, levels, 1.0, size))
            continue
        levels += levels >= category.reference
        baseline = np.full(size, 1 / size)
        if category.contrast == "treatment":
            baseline = 1.0 * (np.arange(size) == category.reference)
        if category.contrast == "helmert":  # a level less the mean of those before it, scaled
            own = _sparse(is_own, levels, 1 / (levels + 1), size)
            before = (np.arange(size) < levels[:, None]) * (is_own / levels / (levels + 1))[:, None]
            own, shares = own - scipy.sparse.csr_array(before), 1.0 * takes_baselines
        else:
            own, shares = _sparse(is_own, levels, 1.0, size), 1.0 * takes_baselines - is_own
        column, row = map(scipy.sparse.csr_array, (shares[:, None], baseline[None]))
        blocks.append(own + column @ row)
    return scipy.sparse.hstack(blocks, format="csr")


def in_runs(
    design: Design, factors: list[Term], positions: Integers
) -> Iterator[tuple[Integers, Any]]:
    """Runs of the positions with their `level_weights`, which only treatment contrasts make few."""
    codings = {category_of(design, term).contrast for term in factors}
    count = 1 if codings == {"treatment"} else len(positions) ** 2 // _MOST_WEIGHTS + 1
    for some in np.array_split(positions, count):
        yield some, level_weights(design, factors, some)


def _sparse(is_used: Any, levels: Integers, values: Any, size: int) -> Any:
    """A row for each of the ``levels``, which has its value there if it ``is_used``."""
    rows = np.flatnonzero(is_used)
    values = np.broadcast_to(values, len(levels))[rows]
    return scipy.sparse.csr_array((values, (rows, levels[rows])), (len(levels), size))

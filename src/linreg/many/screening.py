"""What counting alone settles: fits with too few rows, and levels that a fit lacks."""

import functools

import numpy as np

from linreg.arrays import Integers, Mask
from linreg.design.dependence import is_learned
from linreg.design.design import Design
from linreg.errors import counted
from linreg.many.results import Results
from linreg.many.source import SharedRows
from linreg.terms.categorical import Category
from linreg.terms.expressions import Frame


def screen_fits(source: SharedRows, least: int, is_filling: Mask | None) -> Results:
    """Blank results, with those fits closed that counting rules out, and windows not yet full."""
    design, rows, spans = source.design, source.rows, source.spans
    counts = spans.lengths
    if rows.frequency is not None:
        counts = spans.totals(rows.frequency.astype(np.intp))
    frame = Frame(design.sources.scope, rows)
    lacks: dict[int, Mask] = {}
    for position, category in enumerate(design.sources.categories):
        if not is_learned(design.sources.scope, category.source):
            lacks[position] = spans.lacks(category.positions(frame), len(category.levels))
    is_absent = np.zeros((len(design.columns), len(counts)), dtype=bool)
    for absent, column in zip(is_absent, design.columns, strict=True):
        for code in column.codes:
            if code.is_indicator and code.category in lacks:
                absent |= lacks[code.category][code.number]
    results = Results(counts, is_absent, source.cov.df_vary)

    if is_filling is not None:
        results.reasons[is_filling] = "The window is not full yet."
        results.is_open[is_filling] = False
    few = np.flatnonzero(results.is_open & (counts < least))
    results.refuse(few, counts[few], functools.partial(_below_minimum, least))
    spare = 0
    if (results.is_open & (counts < len(design.columns))).any():
        spare = len(source.aliased_by_design)
    _refuse_too_few(results, counts + spare < len(design.terms) + design.model.intercept)
    for position, lacking in lacks.items():
        _refuse_changed_meaning(results, design, position, lacking)
    _refuse_too_few(results, counts + spare < results.rank)
    return results


def _below_minimum(least: int, count: int) -> str:
    if not count:
        return "Too few rows: there are no usable rows."
    return f"Too few rows: {counted(count, 'usable row')}, where min_nobs is {least:,}."


def _refuse_too_few(results: Results, which: Mask) -> None:
    fits, base = np.flatnonzero(which & results.is_open), len(results.is_absent) + 1
    if not len(fits):
        return
    ranks = np.maximum(results.rank[fits], results.observations[fits] + 1)

    def explain(cause: int) -> str:
        count, rank = divmod(cause, base)
        return f"Too few rows: {counted(count, 'usable row')} for {counted(rank, 'coefficient')}."

    results.refuse(fits, results.observations[fits] * base + ranks, explain)


def _refuse_changed_meaning(results: Results, design: Design, position: int, lacking: Mask) -> None:
    category = design.sources.categories[position]

    def refuse(which: Mask, levels: Integers, words: str) -> None:
        results.refuse(
            np.flatnonzero(which),
            levels[which],
            lambda level: words.format(name=category.name, level=category.levels[level]),
        )

    alone = lacking.sum(axis=0) == len(lacking) - 1
    refuse(alone, lacking.argmin(axis=0), "{name!r} has only one level, {level!r}, in these rows.")
    if not _has_contrasts(design, position, category):
        return
    consequence = "is absent, so the coefficients would not mean what they do in the other fits."
    if category.contrast == "treatment":
        reference = np.full(lacking.shape[1], category.reference)
        words = "The reference level {level!r} of {name!r} "
        refuse(lacking[category.reference], reference, words + consequence)
    else:
        words = "The level {level!r} of {name!r} "
        refuse(lacking.sum(axis=0) > 0, lacking.argmax(axis=0), words + consequence)


def _has_contrasts(design: Design, position: int, category: Category) -> bool:
    """Whether some term compares the category's levels, and does not give each its own column."""
    for term in design.terms:
        codes = (code for column in term.columns for code in design.columns[column].codes)
        if 0 < len({code for code in codes if code.category == position}) < len(category.levels):
            return True
    return False

"""Coefficients whose clustered errors mean nothing, since each rests on single clusters.

The residuals of a level sum to zero. If the level lies within one cluster, the sandwich therefore
sees none of the noise in its effect, and what is left is the error of the other coefficients.
"""

import math

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.categorical import Category
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.expressions import Frame
from linreg.formula.syntax import Node
from linreg.inference.covariance import groupings_of
from linreg.inference.points import names_in, predictor_names, stored_at
from linreg.state import State


def factors_of(design: Design, term: Term) -> list[Category]:
    codes = design.columns[term.columns.start].codes
    return [design.sources.categories[i] for i in sorted(code.category for code in codes)]


def nested_in_clusters(state: State) -> Mask:
    """The coefficients of nested terms, and of those that they absorb, such as the intercept."""
    design = state.design
    nested = np.zeros(design.shown, dtype=bool)
    if not (clusters := list(groupings_of(state.covariance.choice))):
        return nested
    for term in design.terms:
        fixed = _fixed_within_levels(state, term, clusters) if term.categorical else None
        if fixed is None:
            continue
        varying = _varying(term, fixed) - term.categorical
        nested[0] |= design.model.intercept and not varying
        for other in design.terms:
            if _varying(other, fixed) - term.categorical == varying:
                nested[other.columns] = True
    return nested


def _varying(term: Term, fixed: set[str]) -> set[Node]:
    return {part for part in term.parts if not names_in(part) <= fixed}


def _fixed_within_levels(state: State, term: Term, clusters: list[str]) -> set[str] | None:
    """The predictors with one value in each level of a term; None unless a cluster has too."""
    design, factors = state.design, factors_of(state.design, term)
    if state.kept_rows is None:  # only the names can tell
        names = {factor.name for factor in factors}
        return names if names & set(clusters) else None
    rows = state.rows
    frame, sizes = Frame(design.sources.scope, rows), [len(each.levels) for each in factors]
    cells = np.ravel_multi_index([factor.positions(frame) for factor in factors], sizes)

    def is_fixed(values: Floats | Integers) -> bool:
        one_of_each = np.empty(math.prod(sizes), values.dtype)
        one_of_each[cells] = values
        return np.array_equal(one_of_each[cells], values)

    if not any(is_fixed(rows.clusters[name]) for name in clusters):
        return None
    predictors = predictor_names(design)
    return {name for name in predictors if is_fixed(rows.values[stored_at(design, name)[0]])}

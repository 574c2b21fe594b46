"""The connected components of two factors' levels, which rows link to one another.

Within a component a constant can move from the effects of one factor to those of the other. Setting
the effect of one level, its reference, to zero settles that.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers
from linreg.linalg.fixed_effects.equations import LevelEquations


class Components(NamedTuple):
    """The connected components of the levels of a factor and of a larger one, its partner."""

    levels: slice
    partner_levels: slice
    labels: Integers
    partner_labels: Integers
    references: Integers
    """For each component, the position among all L of the factor's first level in it, or -1."""


def components_of(equations: LevelEquations) -> list[Components]:
    """`Components` for each factor but the largest, with the partner that gives it the most."""
    order, found = equations.order, []
    for at in range(1, len(order)):
        with_each = (_components(equations, partner, order[at]) for partner in order[:at])
        found.append(max(with_each, key=lambda each: sum(each.references >= 0)))
    return found


def _components(equations: LevelEquations, partner: int, factor: int) -> Components:
    table, levels = equations.tables[partner, factor], equations.levels[factor]
    height, width = table.shape
    labels: Any
    partner_labels: Any
    if not isinstance(table, np.ndarray):  # a node for each level of either factor
        starts = np.r_[np.zeros(width, table.indptr.dtype), table.indptr]
        graph = scipy.sparse.csr_array((table.data, table.indices, starts), (width + height,) * 2)
        count, labels = scipy.sparse.csgraph.connected_components(graph, directed=False)
        labels, partner_labels = labels[:width], labels[width:]
    else:
        is_cell = (table > 0).astype(np.float32)
        count, labels = scipy.sparse.csgraph.connected_components(
            is_cell.T @ is_cell, directed=False
        )
        partner_labels = labels[is_cell.argmax(axis=1)]
    references = _first_in_each(labels, count, np.arange(width), levels)
    return Components(levels, equations.levels[partner], labels, partner_labels, references)


def _first_in_each(labels: Integers, count: int, order: Integers, levels: slice) -> Integers:
    present, first = np.unique(labels[order], return_index=True)
    references = np.full(count, -1)
    references[present] = levels.start + order[first]
    return references


def with_heaviest(each: Components, totals: Floats) -> Components:
    """The components with their heaviest levels for references, which conditions S best."""
    order = np.argsort(-totals[each.levels], kind="stable")
    heaviest = _first_in_each(each.labels, len(each.references), order, each.levels)
    return each._replace(references=heaviest)


def with_references(components: list[Components], effects: Floats) -> Floats:
    """Move ``effects`` (w, L), in place, to those with the same sums and zero at each reference."""
    for each in reversed(components):
        constants = effects[:, each.references] * (each.references >= 0)
        effects[:, each.levels] -= constants.take(each.labels, axis=1)
        effects[:, each.partner_levels] += constants.take(each.partner_labels, axis=1)
    return effects

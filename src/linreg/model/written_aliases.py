"""The dependencies among a design's columns, from the fit that absorbs its large factors."""

from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.design.columns import Term
from linreg.design.design import Design
from linreg.design.large_factors import in_runs, slope_positions
from linreg.design.precedence import NEGLIGIBLE, Precedence, eliminate
from linreg.linalg.factor import ALIASED_BELOW
from linreg.model.absorbed import Absorbed
from linreg.model.aliasing import Aliases, null_vectors
from linreg.model.effects import weighted_effects
from linreg.model.state import State


def _spare_levels(absorbed: Absorbed) -> int:
    """The number of dependencies among the levels, but for each factor's spanning a constant."""
    return len(absorbed.totals) - absorbed.parameters - len(absorbed.groupings) + 1


def are_dependencies_known(within: State) -> bool:
    """Whether any among the levels are those of two factors' connected components."""
    absorbed = within.absorbed
    assert absorbed is not None
    are_two = len(absorbed.groupings) == 2 and bool(absorbed.totals.all())
    return absorbed.is_rank_exact and (are_two or not _spare_levels(absorbed))


def written_aliases(design: Design, factors: list[Term], within: State) -> Aliases:
    """The design's `Aliases`, but for ``moved``, given its fit ``within`` these ``factors``."""
    null, is_solved = _null_vectors(design, factors, within), np.ones(len(design.columns), bool)
    if not null.size:
        return Aliases([], {}, is_solved, np.empty(0, np.intp))
    precedence = Precedence(design, _reduce(null), null)
    found = precedence.dependencies()
    is_solved[[each.column for each in found]] = False
    return Aliases(found, precedence.within_factors(found), is_solved, np.empty(0, np.intp))


def _null_vectors(design: Design, factors: list[Term], within: State) -> Floats:
    """Combinations (p, d) of the columns that are zero: for aliased slopes, and then components."""
    absorbed, factor = within.absorbed, within.solution.factor
    assert absorbed is not None
    aliased, count = list(factor.aliased), len(factor.aliased)
    null = np.zeros((len(design.columns), count + _spare_levels(absorbed)))
    if not null.size:
        return null
    cancelling, in_basis = _cancelling_effects(absorbed), factor.inverse.take(np.s_[:, aliased])
    unmix = np.linalg.inv(within.solution.mapped[np.ix_(aliased, aliased)])
    # A weight is real if it stands clear of what rounding in the columns could have put there.
    rounding = factor.magnitudes @ np.abs(in_basis.high) @ np.abs(unmix)
    noise = ALIASED_BELOW * rounding / np.sqrt(absorbed.totals.min())
    for some, weights in in_runs(design, factors, np.arange(len(null))):
        values = (weights @ cancelling).toarray()
        null[some, count:] = values * (np.abs(values) > NEGLIGIBLE)
        if aliased:
            values = -weighted_effects(within, weights, in_basis) @ unmix
            null[some, :count] = values * (np.abs(values) > noise)
    if aliased:
        null[slope_positions(design, factors), :count] = within.remember(null_vectors)
    return null


def _cancelling_effects(absorbed: Absorbed) -> Any:
    """Effects that cancel on one connected component, for all but the last: sparse (L, d).

    A random null vector has a constant of its own on each component, with a sign for each factor.
    """
    vector = absorbed.null_vectors[0]
    cells = np.arange(len(vector)), np.unique(np.abs(vector), return_inverse=True)[1]
    return scipy.sparse.csc_array((np.sign(vector), cells))[:, : _spare_levels(absorbed)]


def _reduce(null: Floats) -> tuple[int, ...]:
    """Make each vector end at a column that the others lack, as the solver's do. Return those."""
    lasts = []
    for i in range(null.shape[1]):
        lasts.append(last := int(np.flatnonzero(null[:, i])[-1]))
        eliminate(null.T, i, last)
    null[:] = null[:, np.argsort(lasts)]
    return tuple(sorted(lasts))

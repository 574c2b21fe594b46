"""What a fit with aliased columns can still estimate, and why it cannot estimate the rest."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.data.rows import Rows
from linreg.design.columns import Term
from linreg.design.precedence import Dependency, Precedence
from linreg.design.rebase import rebase_of
from linreg.design.sparse_basis import is_sparse, sparse_columns
from linreg.errors import listing
from linreg.linalg.blocks import combine, map_products
from linreg.linalg.extended import Pair
from linreg.linalg.factor import ALIASED_BELOW
from linreg.model.state import State
from linreg.model.transform import read_basis

# New data may have been rounded on the way, so they keep a dependency less exactly than the fit's.
_RELATIVE_SLACK = 1e-11
_ROUNDING_SLACK = 1e-13


class Aliases(NamedTuple):
    """The columns without a coefficient. They need not be those that the factor leaves out."""

    dependencies: list[Dependency]
    within: dict[int, list[Term]]
    """For each aliased column that lies within a factor, the terms that determine it."""
    is_solved: Mask
    """The columns that are left, which are as many as the rank."""
    moved: Integers
    """The columns whose coefficients are not the solver's."""


def aliases(state: State) -> Aliases:
    """Which columns have no coefficient, and what each follows from; for `State.remember`."""
    dropped, is_solved = state.solution.factor.aliased, np.ones(len(state.design.columns), bool)
    if not dropped:
        return Aliases([], {}, is_solved, np.empty(0, np.intp))
    precedence = Precedence(state.design, dropped, state.remember(null_vectors))
    found, is_moved, is_kept = precedence.dependencies(), ~is_solved, state.is_kept
    for column, weights in found:
        is_solved[column] = False
        if is_kept[column]:
            is_moved |= weights != 0
    return Aliases(found, precedence.within_factors(found), is_solved, np.flatnonzero(is_moved))


def _reported_aliases(state: State) -> Aliases:
    return state.written.aliases if state.written else state.remember(aliases)


def aliased_columns(state: State) -> list[int]:
    """The positions of the coefficients that are NaN."""
    if not state.has_aliases:
        return []
    found = _reported_aliases(state)
    return sorted({*found.within, *(each.column for each in found.dependencies)})


def is_aliased(state: State) -> Mask:
    """Which coefficients are NaN."""
    mask = np.zeros(state.design.coefficient_count, dtype=bool)
    mask[aliased_columns(state)] = True
    return mask


def aliased_names(state: State) -> list[str]:
    """The names of the coefficients that are NaN."""
    return [state.design.columns[position].name for position in aliased_columns(state)]


def null_vectors(state: State) -> Floats:
    """For each column that the factor leaves out, the combination that is zero and has it once."""
    solution, aliased = state.solution, list(state.solution.factor.aliased)
    null = solution.mapped_by(lambda rows: rows[:, aliased])[:-1]
    own = null[aliased, range(len(aliased))]
    # A weight is real if it stands clear of what rounding in the columns could have put there.
    rounding = solution.factor.magnitudes @ np.abs(solution.factor.inverse.high[:, aliased])
    noise = ALIASED_BELOW * rounding * solution.unit_errors[:, None]
    null[np.abs(null) <= noise] = 0
    # Moving an origin mixes them: that of an empty cell's slope takes in that of the cell's mean.
    null /= own
    null[aliased, range(len(aliased))] = 1
    unmix = np.linalg.inv(null[aliased])
    separate: Floats = np.dot(null, unmix)
    slack = (_ROUNDING_SLACK * np.abs(null) + noise / np.abs(own)) @ np.abs(unmix)
    separate[np.abs(separate) <= slack] = 0
    separate[aliased] = np.eye(len(aliased))
    return separate


def in_words(state: State, weights: Floats) -> str:
    """A combination of the design's columns, such as ``2*x - z``."""
    used, summands = np.flatnonzero(weights), []
    for i in used[:8]:
        size, name = f"{abs(weights[i]):.6g}*", state.design.columns[i].name
        summands.append(f"{'-' if weights[i] < 0 else '+'} {'' if size == '1*' else size}{name}")
    return (" ".join(summands).removeprefix("+ ") or "0") + (" ..." if len(used) > 8 else "")


def dependencies(state: State, limit: int = 5) -> str:
    """How the aliased columns follow from the others, such as ``x2 = 2*x``. Factors come first."""
    columns, found = state.design.columns, _reported_aliases(state)
    reasons = []
    for term in state.design.terms:
        own = {i: found.within[i] for i in term.columns if i in found.within}
        if len(own) == len(term.columns) > 1:
            terms = dict.fromkeys(each for terms in own.values() for each in terms)
            reasons.append(_follows(term.label, list(terms)))
        else:
            reasons += [_follows(columns[i].name, terms) for i, terms in own.items()]
    equations = [each for each in found.dependencies if each.column not in found.within]
    count = len(reasons) + len(equations)
    for column, weights in equations[:limit]:
        others = np.where(np.arange(len(weights)) == column, 0.0, -weights)
        name, equal = columns[column].name, in_words(state, others)
        if not (factors := _absorbed_in(state, weights)):
            reasons.append(f"{name} = {equal}")
        else:
            numeric = [columns[i].name for i in np.flatnonzero(others)]
            beside = f", with {listing(numeric, 4, str)}" if numeric else ""
            kind = "levels of" if state.design.model.absorbs_terms else "absorbed"
            reasons.append(f"{name} follows from the {kind} {' and '.join(factors)}{beside}")
    shown = "; ".join(reasons[:limit])
    return shown if count <= limit else f"{shown}; and {count - limit:,} more"


def _absorbed_in(state: State, weights: Floats) -> list[str]:
    """The absorbed factors that make up a combination of the columns with no variation left."""
    if not (absorbed := state.absorbed):
        return []
    rows, matrix = rebase_of(state.basis)
    mapping = np.eye(len(weights) + 1)
    mapping[rows] = matrix.high
    in_basis = np.linalg.solve(mapping, np.append(weights, 0))
    effects = np.split(in_basis @ absorbed.effects.high, absorbed.starts[1:-1])
    rounding = _RELATIVE_SLACK * np.abs(in_basis) @ state.solution.factor.magnitudes
    varies = (np.ptp(each) * math.sqrt(state.total_weight) > rounding for each in effects)
    names = list(itertools.compress(absorbed.names, varies))
    is_constant = not names and np.count_nonzero(weights) == 1
    return absorbed.names[:1] if is_constant else names


def _follows(name: str, terms: list[Term]) -> str:
    factors = [term.label for term in terms if term.categorical]
    numeric = [term.label for term in terms if not term.categorical]
    beside = f", with {listing(numeric, 4, str)}" if numeric else ""
    by = " and ".join(factors) if len(factors) < 3 else listing(factors, 4, str)
    return f"{name} follows from the levels of {by}{beside}"


def breaks_dependency(state: State, points: Floats) -> Mask:
    """Which points of the basis get a value that depends on which column was called aliased."""
    null = _null_rows(state)
    return _is_broken(state, null, combine(null, points), combine(np.abs(null), np.abs(points)))


def _null_rows(state: State) -> Floats:
    factor = state.solution.factor
    return factor.inverse.high[:, factor.aliased].T  # type: ignore[no-any-return]


def _is_broken(state: State, null: Floats, values: Floats, sizes: Floats) -> Mask:
    """Given each dependency's ``values`` at the points, and the ``sizes`` of its terms."""
    factor = state.solution.factor
    typical = _RELATIVE_SLACK * factor.norms + _ROUNDING_SLACK * factor.magnitudes
    slack = np.abs(null) @ typical[:, None] / math.sqrt(state.total_weight)
    return np.asarray((np.abs(values) > slack + _RELATIVE_SLACK * sizes).any(axis=0))


def inestimable_rows(state: State, new: Rows) -> Mask:
    """Which new rows, (m,), break a dependency among the columns."""
    if state.written and (absorbed := state.solved.absorbed):
        return absorbed.is_inestimable(new) | inestimable_rows(state.solved, new)
    if not state.has_aliases:
        return np.zeros(new.length, dtype=bool)
    if not state.transform and is_sparse(state.basis, new.length):
        null, norms = _null_rows(state), state.solution.factor.norms
        columns, broken = sparse_columns(state.basis, new, response=False), []
        for block, _ in columns.blocks(new.length, None, len(null), False):
            sizes = block.absolute().combine(Pair(np.abs(null)), 0, norms)
            broken.append(_is_broken(state, null, block.combine(Pair(null), 0, norms), sizes))
        return np.concatenate(broken)

    def on_block(block: slice) -> Mask:
        read = state.transform.read if state.transform else read_basis
        return breaks_dependency(state, read(state.basis, new, block, precise=False, new=True).high)

    return np.concatenate(list(map_products(on_block, new.length, state.basis.layout.width)))

"""What a fit with aliased columns can still estimate, and why it cannot estimate the rest."""

import math

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.blocks import combine, map_products
from linreg.data.rows import Rows
from linreg.design.sparse_basis import is_sparse, sparse_columns
from linreg.linalg.extended import Pair
from linreg.linalg.factor import ALIASED_BELOW
from linreg.state import State

# New data may have been rounded on the way, so they keep a dependency less exactly than the fit's.
_RELATIVE_SLACK = 1e-11
_ROUNDING_SLACK = 1e-13


def aliased_names(state: State) -> list[str]:
    return [state.design.columns[position].name for position in state.solution.factor.aliased]


def null_vectors(state: State) -> Floats:
    """A column for each aliased one: the combination that is zero, with weight 1 on that column."""
    solution, aliased = state.solution, list(state.solution.factor.aliased)
    null = solution.mapped_by(lambda rows: rows[:, aliased])[:-1]
    own = null[aliased, range(len(aliased))]
    # A weight is real if it stands clear of what rounding in the columns could have put there.
    rounding = solution.factor.magnitudes @ np.abs(solution.factor.inverse.high[:, aliased])
    null[np.abs(null) <= ALIASED_BELOW * rounding * solution.unit_errors[:, None]] = 0
    # Moving an origin mixes them: that of an empty cell's slope takes in that of the cell's mean.
    null /= own
    null[aliased, range(len(aliased))] = 1
    unmix = np.linalg.inv(null[aliased])
    separate: Floats = np.dot(null, unmix)
    separate[np.abs(separate) <= _ROUNDING_SLACK * (np.abs(null) @ np.abs(unmix))] = 0
    return separate


def in_words(state: State, weights: Floats) -> str:
    """A combination of the design's columns, such as ``2*x - z``."""
    used, summands = np.flatnonzero(weights), []
    for i in used[:8]:
        size, name = f"{abs(weights[i]):.6g}*", state.design.columns[i].name
        summands.append(f"{'-' if weights[i] < 0 else '+'} {'' if size == '1*' else size}{name}")
    return (" ".join(summands).removeprefix("+ ") or "0") + (" ..." if len(used) > 8 else "")


def dependencies(state: State, limit: int = 5) -> str:
    """How the aliased columns follow from the earlier ones, such as ``x2 = 2*x``."""
    aliased = state.solution.factor.aliased
    shown = "; ".join(
        f"{state.design.columns[column].name} = {in_words(state, -null[:column])}"
        for column, null in zip(aliased[:limit], state.remember(null_vectors).T, strict=False)
    )
    return shown if len(aliased) <= limit else f"{shown}; and {len(aliased) - limit:,} more"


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
    if is_sparse(state.basis, new.length):
        null, norms = _null_rows(state), state.solution.factor.norms
        columns, broken = sparse_columns(state.basis, new, response=False), []
        for block, _ in columns.blocks(new.length, None, len(null), False):
            sizes = block.absolute().combine(Pair(np.abs(null)), 0, norms)
            broken.append(_is_broken(state, null, block.combine(Pair(null), 0, norms), sizes))
        return np.concatenate(broken)

    def on_block(block: slice) -> Mask:
        return breaks_dependency(state, state.basis.block(new, block, response=False))

    return np.concatenate(list(map_products(on_block, new.length, state.basis.layout.width)))

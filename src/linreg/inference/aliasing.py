"""What a fit with aliased columns can still estimate, and why it cannot estimate the rest."""

import math

import numpy as np

from linreg.arrays import Mask
from linreg.blocks import combine, map_products
from linreg.data.rows import Rows
from linreg.linalg.factor import ALIASED_BELOW
from linreg.state import State

# New data may have been rounded on the way, so they keep a dependency less exactly than the fit's.
_RELATIVE_SLACK = 1e-9
_ROUNDING_SLACK = 1e-13


def aliased_names(state: State) -> list[str]:
    return [state.design.columns[position].name for position in state.solution.factor.aliased]


def dependency(state: State, column: int) -> str:
    """How an aliased column follows from the earlier ones, such as ``x2 = 2*x``."""
    names, solution = state.design.names, state.solution
    combination = solution.mapped[: column + 1, column]
    # A weight is real if it stands clear of what rounding in the columns could have put there.
    rounding = solution.factor.magnitudes @ np.abs(solution.factor.inverse.high[:, column])
    real = np.abs(combination[:-1]) > ALIASED_BELOW * rounding * solution.unit_errors[:column]
    summands = []
    for i in np.flatnonzero(real):
        weight = -combination[i] / combination[-1]
        size = f"{abs(weight):.6g}*"
        summands.append(f"{'-' if weight < 0 else '+'} {'' if size == '1*' else size}{names[i]}")
    shown = " ".join(summands[:8]).removeprefix("+ ") or "0"
    return f"{names[column]} = {shown}{' ...' if len(summands) > 8 else ''}"


def dependencies(state: State, limit: int = 5) -> str:
    aliased = state.solution.factor.aliased
    shown = "; ".join(dependency(state, column) for column in aliased[:limit])
    return shown if len(aliased) <= limit else f"{shown}; and {len(aliased) - limit:,} more"


def breaks_dependency(state: State, new: Rows) -> Mask:
    """The new rows whose prediction would depend on which column had been called aliased."""
    factor = state.solution.factor
    null = factor.inverse.high[:, factor.aliased].T
    typical = _RELATIVE_SLACK * factor.norms + _ROUNDING_SLACK * factor.magnitudes
    slack = (np.abs(null) @ typical / math.sqrt(state.total_weight))[:, None]

    def on_block(block: slice) -> Mask:
        values = state.basis.block(new, block, response=False)
        allowed = slack + _RELATIVE_SLACK * combine(np.abs(null), np.abs(values))
        return (np.abs(combine(null, values)) > allowed).any(axis=0)  # type: ignore[no-any-return]

    return np.concatenate(list(map_products(on_block, new.length, len(typical))))

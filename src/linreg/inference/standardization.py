"""Coefficients in standard deviations."""

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import ModelWarning, warn
from linreg.inference.coefficients import tidy
from linreg.inference.reported_columns import reported_columns
from linreg.linalg.blocks import map_blocks
from linreg.linalg.solver import row_lengths
from linreg.model.aliasing import aliases
from linreg.model.estimator import Capability
from linreg.model.row_facts import require_rows
from linreg.model.state import State


def standardized(state: State, level: float) -> pd.DataFrame:
    """b * sd(column) / sd(response less offsets), with the fit's weights in both.

    The standard deviations count as known, so t and p are those of the raw coefficients.
    """
    table = tidy(state, level)
    spreads = _spreads(state)
    is_flat = not state.residual_length and state.spans_constant and not state.explained
    if not spreads[-1] or is_flat:
        warn("The response is constant, so standardized coefficients are NaN.", ModelWarning)
        spreads[-1] = np.nan
    values, first = table.to_numpy(copy=True), int(state.design.has_intercept)
    in_units = [name not in ("t", "p_value") for name in table.columns.tolist()]
    with np.errstate(all="ignore"):
        values[:, in_units] = values[:, in_units] * spreads[: len(table), None] / spreads[-1]
    return pd.DataFrame(values[first:], table.index[first:], table.columns, copy=False)


def _spreads(state: State) -> Floats:
    """The length of each centred column of ``[X y]``: the triangle's, without its first row."""
    has_sums = state.supports(Capability.SUMS_OF_SQUARES)  # or a saved factor is not of y
    is_centred = state.basis.layout.has_ones and has_sums
    spreads = row_lengths(state.solution.factor.triangle[1:].T)
    if not (is_centred and _is_only_shifted(state)):
        if is_centred and state.kept_rows is None:
            is_solved = state.remember(aliases).is_solved
            spreads[:-1][is_solved] = row_lengths(reported_columns(state)[1:].T)
            return spreads
        kind = "a fit without an intercept" if has_sums else f"a fit from {state.estimator.name}"
        spreads = _from_rows(require_rows(state, f"standardized() of {kind}"))
    spreads[:-1] *= [abs(column.scale) for column in state.design.columns]
    return spreads


def _is_only_shifted(state: State) -> bool:
    """Whether the factor's columns differ from the design's only by constants."""
    moved = (built.column for built in state.basis.layout.built if built.moved)
    return all(sum(k for _, k in each.powers) == 1 and not each.codes for each in moved)


def _from_rows(state: State) -> Floats:
    """`_spreads` from the rows. Powers and products stay unrounded until they are centred."""
    rows, sources, width = state.rows, state.design.sources, state.basis.layout.width
    unmoved = {atom: sources.centers.get(atom, 0.0) for atom in state.basis.atom_origins}
    basis = state.basis._replace(atom_origins=unmoved)
    weights = rows.weights_or_ones
    heaviest = int(weights.argmax())
    start = basis.precise_block(rows, slice(heaviest, heaviest + 1))

    def shifted(block: slice) -> Floats:
        high, low = basis.precise_block(rows, block)
        return (high - start.high) + (low - start.low)  # type: ignore[no-any-return]

    def lengths(block: slice) -> Floats:
        return row_lengths((shifted(block) - means) * np.sqrt(weights[block]))

    sums = map_blocks(lambda block: (shifted(block) * weights[block]).sum(1), rows.length, width)
    means = np.sum(list(sums), axis=0)[:, None] / rows.total_weight
    return row_lengths(np.array(list(map_blocks(lengths, rows.length, width))).T)

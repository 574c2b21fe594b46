"""Linear equations that the predictors kept in every row, as a mixture's parts sum to 1."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from linreg.arrays import Floats
from linreg.design.columns import Atom, Column
from linreg.design.degree import degrees_in
from linreg.design.design import Design
from linreg.design.points import numeric_names, stored_at
from linreg.formula.syntax import Name
from linreg.linalg.solver import row_lengths
from linreg.model.row_facts import constant_direction, moments
from linreg.model.state import Constraint, State

# The spread of a combination that counts as constant, in standard deviations of its parts. A plain
# sum is allowed more, since shares are written with few digits: a third as 0.33.
_EXACT, _ROUNDED = 1e-6, 1e-2
_LIKE_WEIGHTS = 0.02


def constraints(state: State) -> tuple[Constraint, ...]:
    """Those among a curved model's numeric predictors; for use with `State.remember`."""
    design, row_facts = state.design, state.row_facts
    names = numeric_names(design)
    if row_facts is not None and row_facts.constraints is not None:
        return tuple(each for each in row_facts.constraints if each.keys() <= set(names))
    if not is_curved(design):
        return ()
    if row_facts is not None:  # saved without them, it knows those among its plain columns
        if not state.spans_constant:
            return ()
        block = state.solution.factor.triangle[state.is_kept].T
        ones = state.remember(constant_direction)
        return constraints_in(design.columns, design.sources.atoms, block, ones)
    stored, weights = [stored_at(design, name)[0] for name in names], state.rows.weights
    values = state.rows.values[stored] - state.remember(moments)[0][stored, None]
    ones = np.ones(state.rows.length) if weights is None else np.sqrt(weights)
    return _among(names, np.multiply(values, ones, out=values), ones)


def is_curved(design: Design) -> bool:
    """Whether there is a square or a product of numbers, without which there is no optimum."""
    return any(1 < k < np.inf for k in degrees_in(design, set(numeric_names(design))).values())


def constraints_in(
    columns: Sequence[Column], atoms: Sequence[Atom], block: Floats, ones: Floats
) -> tuple[Constraint, ...]:
    """From a block with the cross products of these columns, and what became of a constant."""
    plain = {
        node.name: i
        for i, (_, powers, codes, scale) in enumerate(columns)
        if [k for _, k in powers] == [1] and scale == 1 and not codes
        if isinstance(node := atoms[powers[0][0]].node, Name)
    }
    return _among(list(plain), block[list(plain.values())], ones)


def _among(names: list[str], values: Floats, ones: Floats) -> tuple[Constraint, ...]:
    """From the small eigenvalues of the correlations. ``values`` has a row for each name."""
    values = values - np.outer(values @ ones / (ones @ ones), ones)
    lengths = row_lengths(values)
    lengths[lengths == 0] = 1.0
    values /= lengths[:, None]
    squares, axes = np.linalg.eigh(values @ values.T)
    thin = axes[:, squares < _ROUNDED**2].T
    if not len(thin):
        return ()
    # Each is solved for a predictor of its own, which keeps separate mixtures apart.
    pivots = scipy.linalg.qr(thin, mode="r", pivoting=True)[1][: len(thin)]
    found = []
    for weights in np.linalg.solve(thin[:, pivots], thin):
        weights /= np.linalg.norm(weights)
        spread = row_lengths(weights[None] @ values).item()
        used = np.flatnonzero(np.abs(weights) > max(10 * spread, 1e-12))
        if len(used) < 2:
            continue
        raw = weights[used] / lengths[used] / (weights[used[0]] / lengths[used[0]])
        if spread > _EXACT:
            if np.abs(raw - 1).max() > _LIKE_WEIGHTS:
                continue
            raw[:] = 1.0
        found.append(dict(zip((names[i] for i in used), raw.tolist(), strict=True)))
    return tuple(found)

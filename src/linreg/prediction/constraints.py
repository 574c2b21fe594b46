"""Linear equations that the predictors kept in every row, as a mixture's parts sum to 1."""

from collections.abc import Collection, Sequence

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
# sum is allowed more, since its parts may have been rounded; and a sum to 1 or 100 more again, if
# shares that were written as whole percents would vary as much.
_EXACT, _PLAIN_SUM, _SUM_OF_SHARES = 1e-6, 0.05, 0.3
_HALF_A_PERCENT = 0.005


def constraints(state: State) -> tuple[Constraint, ...]:
    """The equations among the numeric predictors, as weights by name; for `State.remember`."""
    design, row_facts = state.design, state.row_facts
    names = numeric_names(design)
    if row_facts is not None and row_facts.constraints is not None:
        return tuple(each for each in row_facts.constraints if each.keys() <= set(names))
    # With no more rows than predictors, any data keep some equations.
    if not may_hide_constraints(design) or len(names) > state.counts.length:
        return ()
    means, atoms = state.remember(moments)[0], design.sources.atoms
    are_plain = _plain_columns(design.columns, atoms).keys() >= set(names)
    is_in_factor = state.has_factor and not (state.solved.absorbed or design.model.endogenous)
    if state.spans_constant and is_in_factor and (are_plain or row_facts is not None):
        block = state.solution.factor.triangle[state.is_kept].T
        ones = state.remember(constant_direction)
        return constraints_in(design, means, design.columns, atoms, block, ones)
    if row_facts is not None:
        return ()
    stored, ones = [stored_at(design, name)[0] for name in names], state.rows.root_weights
    values = state.rows.values[stored] - means[stored, None]
    return _among(names, means[stored], np.multiply(values, ones, out=values), ones)


def may_hide_constraints(design: Design) -> bool:
    """False for a plane with an intercept, in which a constraint shows as an aliased column."""
    if len(names := set(numeric_names(design))) < 2:
        return False
    return not design.model.intercept or max(degrees_in(design, names).values()) > 1


def constraints_on(state: State, names: Collection[str]) -> list[Constraint]:
    """The constraints in which any of these predictors takes part."""
    return [each for each in state.remember(constraints) if not each.keys().isdisjoint(names)]


def equation(state: State, constraint: Constraint) -> str:
    """A constraint as text, such as ``a + b + c = 1``."""
    means = state.remember(moments)[0]
    parts = [w * means[stored_at(state.design, name)[0]] for name, w in constraint.items()]
    total = sum(parts) if abs(sum(parts)) > 1e-12 * max(map(abs, parts)) else 0
    summands = (f" {'-+'[w > 0]} {abs(w):.6g}*{name}" for name, w in constraint.items())
    return f"{''.join(summands).replace(' 1*', ' ').removeprefix(' + ')} = {total:.6g}"


def constraints_in(
    design: Design,
    means: Floats,
    columns: Sequence[Column],
    atoms: Sequence[Atom],
    block: Floats,
    ones: Floats,
) -> tuple[Constraint, ...]:
    """The constraints among those ``columns`` that are predictors as they stand.

    The rows of ``block``, one for each column, have the columns' cross products with each other
    and with the constant ``ones``. ``means`` are those of the design's stored predictors.
    """
    plain = _plain_columns(columns, atoms)
    names = [name for name in numeric_names(design) if name in plain]
    stored = [stored_at(design, name)[0] for name in names]
    return _among(names, means[stored], block[[plain[name] for name in names]], ones)


def _plain_columns(columns: Sequence[Column], atoms: Sequence[Atom]) -> dict[str, int]:
    return {
        node.name: i
        for i, (_, powers, codes, scale) in enumerate(columns)
        if [k for _, k in powers] == [1] and scale == 1 and not codes
        if isinstance(node := atoms[powers[0][0]].node, Name)
    }


def _among(names: list[str], means: Floats, values: Floats, ones: Floats) -> tuple[Constraint, ...]:
    """From the small eigenvalues of the correlations. ``values`` has a row for each name."""
    values = values - np.outer(values @ ones / (ones @ ones), ones)
    lengths = row_lengths(values)
    lengths[lengths == 0] = 1.0
    values /= lengths[:, None]
    correlations, sds = values @ values.T, lengths / np.linalg.norm(ones)
    squares, axes = np.linalg.eigh(correlations)
    found, is_free = [], correlations.diagonal() > 0
    for weights in _separated(axes[:, squares < _EXACT**2].T):
        weights /= np.linalg.norm(weights)
        spread = row_lengths(weights[None] @ values).item()
        used = np.flatnonzero(np.abs(weights) > max(10 * spread, 1e-12))
        if len(used) > 1:
            raw = weights[used] / sds[used] / (weights[used[0]] / sds[used[0]])
            found.append(dict(zip((names[i] for i in used), raw.tolist(), strict=True)))
            is_free[used] = False
    thin = axes[:, squares < _SUM_OF_SHARES**2].T
    for weights in (*_separated(thin), *thin):
        order = np.argsort(-np.abs(weights))
        order = order[is_free[order] & (weights[order] * weights[order[0]] > 0)]
        if count := _parts_of_sum(correlations[np.ix_(order, order)], means[order], sds[order]):
            found.append({names[i]: 1.0 for i in sorted(order[:count])})
            is_free[order[:count]] = False
    return tuple(found)


def _separated(rows: Floats) -> Floats:
    """The rows' span, each solved for a predictor of its own, which keeps two mixtures apart."""
    if not len(rows):
        return rows
    pivots = scipy.linalg.qr(rows, mode="r", pivoting=True)[1][: len(rows)]
    return np.asarray(np.linalg.solve(rows[:, pivots], rows), np.float64)


def _parts_of_sum(correlations: Floats, means: Floats, sds: Floats) -> int:
    """How many of the first predictors have a sum that is constant but for rounding; or 0."""
    if len(sds) < 2:
        return 0
    counts, totals, sizes = np.arange(1, len(sds) + 1), means.cumsum(), sds / sds.max()
    variances = np.abs((correlations * np.outer(sizes, sizes)).cumsum(0).cumsum(1).diagonal())
    with np.errstate(invalid="ignore"):
        spreads = np.sqrt(variances / np.square(sizes).cumsum())
    slack = _HALF_A_PERCENT * np.sqrt(counts) * totals
    are_shares = np.minimum(np.abs(totals - 1), np.abs(totals - 100)) < slack
    are_shares &= np.sqrt(variances) * sds.max() < slack
    is_constant = spreads < np.where(are_shares, _SUM_OF_SHARES, _PLAIN_SUM)
    if not is_constant.any():
        return 0
    # A predictor that is no part of the sum may still lower its spread a little, by chance.
    return int(counts[is_constant & (spreads <= 1.25 * spreads[is_constant].min())][0])

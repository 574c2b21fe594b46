"""Whether one model lies within another, judged on what their columns span, or else on terms."""

import math
from collections import Counter
from collections.abc import Hashable

import numpy as np

from linreg.arrays import Floats
from linreg.design.columns import Column
from linreg.design.design import Design
from linreg.formula.calls import standard_spelling
from linreg.formula.syntax import Call, Node, render
from linreg.inference.estimable import dropping
from linreg.inference.subspaces import Subspace
from linreg.linalg.extended import Pair
from linreg.linalg.solver import PROMISE
from linreg.model.row_facts import moments
from linreg.model.state import State, residuals
from linreg.terms.expressions import Member

# A direction of length 1 lies in a span if no more than this is left outside it. That leaves room
# for the rounding in a column that was computed from others.
_OUTSIDE_BELOW = 1e-7
# Each of two sums is within the promise, and a little is lost in putting it together.
SAME_WITHIN = 10 * PROMISE
_CONSTANT: Hashable = frozenset(), frozenset()


def restriction(small: State, large: State) -> Subspace | None:
    """The hypothesis that makes the large model the small one; None if there is none.

    The two have the same rows, weights and response.
    """
    rows = large.rows
    roots = 1.0 if rows.weights is None else np.sqrt(rows.weights)
    # The transposed Q of each weighted design, (r, n).
    q, inner = large.all_rows(large.is_kept), small.all_rows(small.is_kept)
    q *= roots
    inner *= roots
    within = _coordinates(inner, q)
    if within is None:
        return None
    if not _matches_offset(small, large):
        return None
    directions = np.linalg.qr(within.T, "complete")[0][:, small.rank :].T
    # From the residuals, since a difference of the two sums of squares would cancel.
    return Subspace(directions, directions @ (q @ (small.remember(residuals) * roots)))


def lies_within(small: State, large: State) -> bool:
    """Whether the large model spans a random mixture of the small one's columns and effects."""
    random = np.random.default_rng(0)
    mixture = random.normal(size=small.rank) @ small.all_rows(small.is_kept)
    mixture *= math.sqrt(small.total_weight)
    for each in small.absorbed.groupings if small.absorbed else ():
        mixture += random.normal(size=each.size)[each.codes(small.rows, slice(None))]
    return _spans(large, mixture) and _matches_offset(small, large)


def _matches_offset(small: State, large: State) -> bool:
    """Whether the large model is free to match the small one's offset, a fixed column."""
    own, other = small.design.offset(small.rows), large.design.offset(large.rows)
    return np.allclose(own, other, rtol=1e-13, atol=0) or _spans(large, np.subtract(own, other))


def _spans(state: State, column: Floats) -> bool:
    """Whether a column, (n,), is a combination of the model's own and its absorbed effects."""
    weights, left = (
        state.rows.weights_or_ones,
        column,
    )
    if state.absorbed and (factors := state.absorbed.factors):
        left = factors.within(lambda block, _: Pair(column[None, block]), 1).columns.high[0]
    q = state.all_rows(state.is_kept)
    left = left - q @ (weights * left) @ q
    return bool(weights @ left**2 <= _OUTSIDE_BELOW**2 * (weights @ column**2))


def _coordinates(vectors: Floats, q: Floats) -> Floats | None:
    """The (k, r) coordinates of (k, n) unit vectors in the rows of q, if those span them."""
    coordinates = vectors @ q.T
    vectors -= coordinates @ q
    outside = np.einsum("ij,ij->i", vectors, vectors).max(initial=0)
    return coordinates if outside <= _OUTSIDE_BELOW**2 else None


def restriction_by_terms(small: State, large: State) -> Subspace | None:
    """The hypothesis that drops the terms which only the large model has, if that gives the small.

    Names and codings can mislead, so it must also give the small model's rank and residual.
    """
    wanted = {_kind(small.design, column) for column in small.design.columns}
    kinds = [_kind(large.design, column) for column in large.design.columns]
    if not wanted <= {*kinds, _CONSTANT} or not _share_predictors(small, large):
        return None
    if small.spans_constant:
        wanted.add(_CONSTANT)
    subspace = dropping(large, [i for i, kind in enumerate(kinds) if kind not in wanted])
    residual = math.hypot(large.residual_length, *subspace.distances)
    rounding = 1e-15 * large.solution.factor.magnitudes[-1] if not small.residual_length else 0.0
    is_same = math.isclose(residual, small.residual_length, rel_tol=SAME_WITHIN, abs_tol=rounding)
    return subspace if is_same and len(subspace.distances) == large.rank - small.rank else None


def _kind(design: Design, column: Column) -> Hashable:
    """The powers and factors in a column, whatever their coding: poly(x, 3)[2] counts as x^2."""
    powers: Counter[Node | str] = Counter()
    for atom, power in column.powers:
        node = design.sources.atoms[atom].node
        if isinstance(node, Member) and not node.is_piecewise:
            power, node = power * node.degree, node.argument
        own = design.sources.scope.functions
        powers[standard_spelling(render(node), own) if isinstance(node, Call) else node] += power
    factors = (design.sources.categories[code.category].name for code in column.codes)
    return frozenset(powers.items()), frozenset(factors)


def _share_predictors(small: State, large: State) -> bool:
    """Whether each number that the small model uses has the same spread in the large one."""
    spreads = dict(zip(large.design.model.predictors, large.remember(moments)[1], strict=True))
    model, variables = small.design.model, small.design.variables
    return all(
        variable.is_factor or np.isclose(spread, spreads.get(request, np.nan), SAME_WITHIN, 0)
        for request, variable, spread in zip(
            model.predictors, variables, small.remember(moments)[1], strict=False
        )
    )

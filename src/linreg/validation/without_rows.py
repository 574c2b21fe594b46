"""Whether two fits are of the same data, and nested, when there are no rows to compare."""

import math
from collections import Counter
from collections.abc import Hashable

import numpy as np

from linreg.design.columns import Column
from linreg.design.design import Design
from linreg.formula.calls import standard_spelling
from linreg.formula.syntax import Call, Node, render
from linreg.inference.estimable import dropping
from linreg.inference.subspaces import Subspace, effects
from linreg.linalg.solver import PROMISE
from linreg.model.row_facts import constant_direction, moments
from linreg.model.state import State
from linreg.terms.expressions import Member

# Each of two sums is within the promise, and a little is lost in putting it together.
_SAME_WITHIN = 10 * PROMISE
_CONSTANT: Hashable = frozenset(), frozenset()


def difference_in_sums(first: State, second: State) -> str:
    """What shows that the two are of different rows, weights or responses, if anything does."""
    if first.observations != second.observations or first.counts.length != second.counts.length:
        return (
            f"they use different rows ({first.observations:,} observations in "
            f"{first.counts.length:,}, and {second.observations:,} in {second.counts.length:,}). "
            "Fit both on the same rows."
        )
    if not (
        math.isclose(first.total_weight, second.total_weight, rel_tol=_SAME_WITHIN)
        and abs(first.log_precision - second.log_precision) <= _SAME_WITHIN * first.observations
    ):
        return "their weights differ. Fit both with the same."
    if set(first.design.model.offsets) != set(second.design.model.offsets):
        # Each knows only the sums of its response less its own offsets.
        raise (second if first.row_facts is None else first).lacks_rows(
            "compare with other offsets"
        )
    sums = _sums(first), _sums(second)
    size = sums[0][0]
    slacks = _SAME_WITHIN * size, _SAME_WITHIN * size, 1e-15 * size
    for a, b, slack in zip(*sums, slacks, strict=False):
        if not math.isclose(a, b, rel_tol=_SAME_WITHIN, abs_tol=slack):
            return (
                f"their responses, {first.design.response.name} and {second.design.response.name}, "
                "have different sums or sums of squares. Fit both to one response on the same rows."
            )
    return ""


def _sums(state: State) -> tuple[float, ...]:
    """The response's length; with a constant, also its lengths along that and across it."""
    coordinates = effects(state)
    whole = math.hypot(*coordinates, state.residual_length)
    if not state.spans_constant:
        return (whole,)
    along = float(coordinates @ state.remember(constant_direction))
    return whole, along, math.hypot(state.explained, state.residual_length)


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
    is_same = math.isclose(residual, small.residual_length, rel_tol=_SAME_WITHIN, abs_tol=rounding)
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
    model, variables = small.design.model, small.design.sources.scope.variables
    return all(
        variable.is_factor or np.isclose(spread, spreads.get(request, np.nan), _SAME_WITHIN, 0)
        for request, variable, spread in zip(
            model.predictors, variables, small.remember(moments)[1], strict=False
        )
    )

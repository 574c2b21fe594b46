"""What a fit with absorbed effects reports of them."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import no_rows
from linreg.design.columns import Column
from linreg.design.hierarchy import Hierarchy
from linreg.design.precedence import NEGLIGIBLE
from linreg.errors import listing
from linreg.linalg.extended import FULL_SLICES, Pair, product, rounded_product, subtract
from linreg.model.estimator import Details
from linreg.model.reported import reported_residual
from linreg.model.state import State


@dataclass(frozen=True)
class AbsorbedDetails(Details):
    """The effects of each absorbed factor by its name, and the R² of what they leave."""

    effects: dict[str, pd.Series]
    r2_within: float

    def __repr__(self) -> str:
        sizes = (f"{name} ({len(each):,} levels)" for name, each in self.effects.items())
        effects = listing(sizes, 6, str)
        return f"AbsorbedDetails(effects of {effects}, r2_within={self.r2_within:.4f})"


def within_explained(state: State) -> float:
    """The root of the sum of squares that the slopes explain beyond the absorbed effects."""
    return math.hypot(*state.fitted_factor.triangle[state.is_kept, -1].tolist())


def r2_within(state: State) -> float:
    """The share of what the absorbed effects leave of the response that the slopes explain."""
    explained = within_explained(state)
    total = math.hypot(explained, state.residual_length)
    return (explained / total) ** 2 if total else math.nan


def level_effects(state: State) -> dict[str, pd.Series]:
    """Each factor's effects. With the slopes' terms, a row's add up to its fitted value."""
    absorbed = state.absorbed
    assert absorbed is not None
    combination = reported_residual(state).transposed()
    values = rounded_product(combination, absorbed.effects, FULL_SLICES, absorbed.raw_norms)[0]
    effects = np.split(values, absorbed.starts[1:-1])
    largest = max(effects, key=len)
    largest -= math.fsum(_basis_at_zero(state) * combination.high[0])
    rows = no_rows(state.design.variables)
    return {
        each.name: pd.Series(own, each.labels(rows), name="effect")
        for each, own in zip(absorbed.groupings, effects, strict=True)
    }


def weighted_effects(state: State, weights: Any, combinations: Pair) -> Floats:
    """Sparse ``weights`` (m, L) on the effects of ``combinations`` (p + 1, k) of the basis: (m, k).

    These are the effects that go with the design's own columns, whose origins are not moved.
    """
    absorbed = state.absorbed
    assert absorbed is not None
    effects, at_zero = (
        product(combinations.transposed(), each, FULL_SLICES, absorbed.raw_norms)
        for each in (absorbed.effects, Pair(_basis_at_zero(state)[:, None]))
    )
    # A factor's effects may share a vast constant, which rounded weights would not cancel. So each
    # is measured from that of its factor's heaviest level.
    spans = list(itertools.pairwise(absorbed.starts))
    heaviest = np.array([a + absorbed.totals[a:b].argmax() for a, b in spans])
    shared = effects.take(np.s_[:, heaviest])
    own = subtract(effects, effects.take(np.s_[:, heaviest.repeat(np.diff(absorbed.starts))]))
    sums = np.column_stack([weights[:, a:b].sum(axis=1) for a, b in spans])
    sums = np.where(np.abs(sums - sums.round()) < NEGLIGIBLE, sums.round(), sums)
    high, low = (sums @ a.T - sums[:, :1] * b.T for a, b in zip(shared, at_zero, strict=True))
    return np.asarray((high + weights @ own.high.T) + (low + weights @ own.low.T))


def _basis_at_zero(state: State) -> Floats:
    """The basis, (p + 1,), where the design's own columns are zero. The effects take that in."""
    design, (_, layout, origins, atom_origins) = state.design, state.basis
    constants = np.where(np.isnan(layout.fixed_origins), -origins[:, 0], 0.0)
    with_intercept = Hierarchy((Column(""), *design.columns), design.sources.categories)
    for built in layout.built:
        constants[built.position] = math.fsum(
            weight * math.prod((-atom_origins[atom]) ** k for atom, k in powers)
            for lower, weight, powers in with_intercept.expand(built.column, built.moved) or ()
            if lower == 0
        )
    return constants

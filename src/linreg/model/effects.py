"""What a fit with absorbed effects reports of them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg.data.rows import no_rows
from linreg.design.columns import Column
from linreg.design.hierarchy import Hierarchy
from linreg.errors import listing
from linreg.linalg.extended import FULL_SLICES, rounded_product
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
    largest += _constant_left_out(state)
    rows = no_rows(state.design.sources.scope.variables)
    return {
        each.name: pd.Series(own, each.labels(rows), name="effect")
        for each, own in zip(absorbed.groupings, effects, strict=True)
    }


def _constant_left_out(state: State) -> float:
    """The intercept that moving the basis's origins adds, which the effects have to take in."""
    design, (_, layout, origins, atom_origins) = state.design, state.basis
    constants = np.where(np.isnan(layout.fixed_origins), -origins[:, 0], 0.0)
    with_intercept = Hierarchy((Column(""), *design.columns), design.sources.categories)
    for built in layout.built:
        constants[built.position] = math.fsum(
            weight * math.prod((-atom_origins[atom]) ** k for atom, k in powers)
            for lower, weight, powers in with_intercept.expand(built.column, built.moved) or ()
            if lower == 0
        )
    return -math.fsum(constants * reported_residual(state).high[:, 0])

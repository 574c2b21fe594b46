"""The fixed effects of a fit, as a sandwich counts them: absorbed factors and `fixed_factors`.

Their singletons count in neither n nor the clusters, and those nested in the clusters count in k as
one constant. That holds whether a large factor was absorbed, written out or streamed.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.design.large_factors import category_of, fixed_factors
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.model.leverage import ROUNDING_OF_EFFECTS, is_absorbed_whole
from linreg.model.state import State


def level_codes(state: State) -> tuple[list[Integers], list[int]]:
    """For each of the fixed effects, the level of each row, (n,), and the number of levels."""
    design, rows = state.design, state.rows
    absorbed = state.absorbed.groupings if state.absorbed else ()
    large = [category_of(design, term) for term in fixed_factors(design)]
    frame = design.frame(rows)
    return (
        [each.codes(rows, slice(None)) for each in absorbed] + [c.positions(frame) for c in large],
        [each.size for each in absorbed] + [len(each.levels) for each in large],
    )


class LevelCells:
    """The combinations of levels that occur in a state's rows. Those of chunks add up."""

    def __init__(self, state: State) -> None:
        rows, (codes, self.sizes) = state.rows, level_codes(state)
        totals = {"observations": rows.frequency_or_ones, "weight": rows.weights_or_ones}
        self.totals = _pooled(pd.DataFrame(totals, pd.MultiIndex.from_arrays(codes)))

    def __add__(self, later: "LevelCells") -> "LevelCells":
        self.totals = _pooled(pd.concat([self.totals, later.totals]))
        return self


def _pooled(totals: pd.DataFrame) -> pd.DataFrame:
    return totals.groupby(level=list(range(totals.index.nlevels)), sort=False).sum()


class FixedLevels(NamedTuple):
    """The rank, singletons and nesting of written-out fixed effects, from their `LevelCells`."""

    factors: AbsorbedFactors
    """With a row for each cell."""
    counted: AbsorbedFactors
    """With a row for each cell that is no singleton."""
    singleton_count: int

    @classmethod
    def of(cls, cells: LevelCells) -> "FixedLevels":
        index, sizes = cells.totals.index, cells.sizes
        codes = [index.get_level_values(j).to_numpy() for j in range(len(sizes))]
        factors = AbsorbedFactors(codes, sizes, cells.totals["weight"].to_numpy(float))
        is_single = factors.singletons(cells.totals["observations"].to_numpy() > 1)
        counted = AbsorbedFactors([each[~is_single] for each in codes], sizes, None)
        return cls(factors, counted, int(is_single.sum()))

    def is_counted(self, codes: list[Integers]) -> Mask:
        """Which rows, given their `level_codes`, are no singletons."""
        totals = self.counted.split(self.counted.totals)
        return np.asarray(np.all([*map(np.take, totals, codes)], axis=0))


def is_fitted_by_levels(state: State) -> Mask | bool:
    """Which rows the fixed effects alone give leverage 1, as they do a singleton."""
    if not (levels := state.fixed_levels):
        return bool(state.absorbed) and is_absorbed_whole(state)
    variances: Floats = levels.factors.variances(level_codes(state)[0])
    precision = state.rows.precision
    return (variances if precision is None else variances * precision) > 1 - ROUNDING_OF_EFFECTS

"""Averages of the design's rows, and what a fit makes of them: for means, effects and optima."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import PredictionWarning, listing, warn
from linreg.inference.combinations import df_of, quiet_errors_of, warn_of_lost_errors
from linreg.linalg.extended import Pair, rounded_product, subtract
from linreg.linalg.solver import slices_for_rows
from linreg.model.aliasing import breaks_dependency, dependencies
from linreg.model.state import State


class Averages(NamedTuple):
    """The averages of the basis, a column for each mean, and of the offset."""

    columns: Pair
    offsets: Floats

    def take(self, places: Integers) -> "Averages":
        """The averages at some places."""
        return Averages(self.columns.take((slice(None), places)), self.offsets[places])

    def minus(self, other: "Averages") -> "Averages":
        """Taken before the coefficients are applied, so that what both share cancels exactly."""
        return Averages(subtract(self.columns, other.columns), self.offsets - other.offsets)


class GridEstimates(NamedTuple):
    """A fit's estimates of some `Averages`. One that it cannot estimate is ``broken``, and NaN."""

    values: Floats
    whitened: Floats
    """A row for each, for `errors_of`."""
    broken: Mask


def estimates_of(
    state: State, averages: Averages, origin: float = 0.0, stretch: float = 1.0
) -> GridEstimates:
    """l'b for each combination l of the basis. A difference or a slope has no ``origin``.

    Estimability is judged against the sizes of the fitted rows, to which ``stretch`` brings l.
    """
    factor, (columns, offsets) = state.fitted_factor, averages
    slices = slices_for_rows(factor, residuals=False)
    values = rounded_product(factor.inverse.transposed(), columns, slices, factor.norms)
    broken = breaks_dependency(state, columns.high * stretch)
    values[:, broken] = np.nan
    return GridEstimates(origin - values[-1] + offsets, values[state.is_kept].T, broken)


def with_errors(
    state: State, averages: Averages, origin: float
) -> tuple[Floats, Floats, Floats, Mask]:
    """The value, error and df of each combination of the basis, and which are not estimable."""
    values, whitened, broken = estimates_of(state, averages, origin)
    df = np.full(len(values), df_of(state, whitened))
    return values, quiet_errors_of(state, whitened), df, broken


def warn_if_lost(state: State, se: Floats, broken: Mask) -> None:
    """Warn of errors (m,) that the covariance cannot give, apart from the ``broken`` ones."""
    if state.covariance.meat is not None:
        warn_of_lost_errors(state, np.isnan(se) & ~broken)


def warn_if_broken(state: State, noun: str, index: pd.Index, broken: Mask) -> None:
    """Warn of the rows of ``index`` that the fit cannot estimate, which ``broken`` marks."""
    if broken.any():
        warn(
            f"The fit cannot estimate the {noun} for {listing(index[broken].tolist(), 4)}, so it "
            f"is NaN. An empty cell is the usual cause: in the fitted data {dependencies(state)}.",
            PredictionWarning,
        )


def product_index(labels: dict[str, list[Any]]) -> pd.Index:
    """An index of all combinations of the labels, the last varying fastest."""
    index = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
    return index if len(labels) > 1 else index.get_level_values(0)

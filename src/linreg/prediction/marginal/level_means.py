"""Marginal means of a fit with large factors, from the fit that absorbs them."""

from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.inference.combinations import warn_of_lost_errors
from linreg.inference.level_combinations import combine_levels, level_errors
from linreg.model.state import State
from linreg.prediction.marginal.averages import Averages
from linreg.prediction.marginal.reference_grid import ReferenceGrid


def every_level(state: State) -> dict[str, Any]:
    """An ``at=`` that gives a grid all the levels of each absorbed column."""
    assert state.absorbed is not None
    variables = state.design.variables
    return {x.name: list(variables[x.stored_at[0]].levels) for x in state.absorbed.groupings}


def means_with_levels(
    grid: ReferenceGrid, named: list[str], averages: Averages
) -> tuple[Floats, Floats, Floats]:
    """The estimates, errors and df of the slopes' ``averages`` plus the grid's absorbed effects.

    Each mean has its own level of a ``named`` factor, and all share the average of any other.
    """
    state, absorbed = grid.state, grid.state.absorbed
    assert absorbed is not None
    cells, count = grid.combinations(named)
    common = np.zeros(len(absorbed.totals))
    levels: Any = scipy.sparse.csr_array((count, len(common)))
    for name, start in zip(absorbed.names, absorbed.starts, strict=False):
        places = start + grid.axes[name].values[0].astype(np.intp)
        if name in named:
            own = np.ones(count), places[cells[name]], np.arange(count + 1)
            levels += scipy.sparse.csr_array(own, levels.shape)
        elif name in grid.proportional:
            common[places] = grid.shares_among_chosen([name])
        else:
            common[places] = 1 / len(places)
    estimates, whitened = combine_levels(state, levels, averages.columns, common)
    errors, df = level_errors(state, levels, whitened, common)
    warn_of_lost_errors(state, np.isnan(errors))
    return estimates + state.basis.response_origin + averages.offsets, errors, np.full(count, df)

"""The four plots to look at first."""

from typing import TYPE_CHECKING, Any

from linreg.diagnostics.scaled import plain_residuals
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.plot import influence, residuals
from linreg.plot.canvas import grid, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def panel(state: State, ax: Any) -> "Figure":
    plain_residuals(state)  # a fit without rows fails here, before a figure is opened
    figure, cells = grid(ax, 2, 2, (9.5, 7.5))
    residuals.residuals(state, None, cells[0])
    residuals.qq(state, 0.95, cells[1])
    residuals.scale_location(state, cells[2])
    if state.supports(Capability.DELETION):
        influence.influence(state, cells[3])
    elif (weights := state.estimator.row_weights(state)) is not None:
        influence.robust_weights(state, weights, cells[3])
    else:
        cells[3].set_axis_off()
    if ax is None:
        figure.suptitle(plain(state.design.formula, 90))
    return figure

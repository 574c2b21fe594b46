"""What a segmented fit has besides its terms."""

from typing import NamedTuple

from linreg.design.design import Design
from linreg.estimators.segmented.profile import Profile
from linreg.formula.syntax import Node
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Estimator
from linreg.model.state import State


class Break(NamedTuple):
    """An estimated breakpoint, and the positions of the columns that go with it."""

    at: float
    hinge: int | None
    jump: int | None
    hidden: int | None
    """None for a jump, and for a bend that the data do not pin down."""
    profile: Profile | None = None
    """For a jump, where it may lie."""


class Breaks(NamedTuple):
    """The findings of a segmented fit."""

    on: Node
    found: tuple[Break, ...]
    without: Design
    """The model without the breaks."""


def breaks_of(state: State) -> Breaks:
    """Those of a segmented fit."""
    breaks: Breaks = state.estimate.findings
    return breaks


def with_breaks(state: State, estimator: Estimator, breaks: Breaks) -> State:
    """A fit with known knots as one in which each was estimated, and so takes a df."""
    names = tuple(f"break {i}" for i in range(1, len(breaks.found) + 1))
    return with_estimate(state, estimator, other_parameters=names, findings=breaks)

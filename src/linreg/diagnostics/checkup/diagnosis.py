"""The record of what a check found, from which the advice is written."""

import enum
from typing import NamedTuple

from linreg.formula.syntax import Node

FINE, SLIGHT, PROBLEM, ALLOWED, UNTESTED = "fine", "slight", "problem", "allowed for", "not tested"


class Fault(enum.Enum):
    """The ways in which an assumption fails. Each names what its `Diagnosis` holds."""

    CURVE = enum.auto()
    """``variables`` need a higher power, the worst first."""
    INTERACTION = enum.auto()
    """The product of the two ``variables``, numbers or factors, is missing."""
    BENT_RESPONSE = enum.auto()
    """The response curves along the fitted values, and no one predictor is behind it."""
    SEASON = enum.auto()
    """The response repeats itself every ``period`` steps of the clock in ``variables``."""
    NO_INTERCEPT = enum.auto()
    LACK_OF_FIT = enum.auto()
    """Replicates show that the means are missed, though by no simple curve."""

    OUTLIERS = enum.auto()
    """``rows`` lie far from the fit to the others."""
    LEVERAGE = enum.auto()
    """``rows`` are no clear outliers, but stand so far out in the predictors that they sway it."""
    LONE_ROWS = enum.auto()
    """Each of ``rows`` has leverage 1: it alone fixes a coefficient of ``terms``."""

    FUNNEL = enum.auto()
    """The scatter changes with the fitted values."""
    UNEQUAL_SCATTER = enum.auto()
    """The scatter changes with ``terms``, if any can be named."""

    AUTOCORRELATION = enum.auto()
    ROW_ORDER = enum.auto()
    """Neighbours are correlated, though nothing shows that the rows are in time order."""
    UNIT_ROOT = enum.auto()
    """The residuals wander like a random walk, which no covariance allows for."""
    WITHIN_UNITS = enum.auto()
    """The residuals of a panel are correlated within its units, perhaps of ``period`` rows each."""
    FEW_CLUSTERS = enum.auto()
    FEW_TREATED = enum.auto()
    """The coefficients of ``terms`` rest on one cluster, or on very few."""

    SKEW = enum.auto()
    HEAVY_TAILS = enum.auto()
    LIGHT_TAILS = enum.auto()
    FEW_VALUES = enum.auto()
    """The response takes two values, or so few that no errors could be normal."""

    ALIASED = enum.auto()
    """``terms`` are the names of the columns that were left out."""
    OVERLAP = enum.auto()
    WEAK_INSTRUMENTS = enum.auto()


class Diagnosis(NamedTuple):
    """What the check of one assumption found."""

    verdict: str
    evidence: str
    """Whole sentences; if the verdict is `UNTESTED`, the reason."""
    fault: Fault | None = None
    """None if the verdict is `FINE` or `UNTESTED`, or if the departure does no harm."""
    size: float = 0.0
    """How large the departure is, whatever the verdict. Only one assumption's sizes compare."""
    variables: tuple[Node, ...] = ()
    terms: tuple[str, ...] = ()
    """The labels of the terms or variables at fault."""
    rows: tuple[int, ...] = ()
    """The positions, among the fit's rows, of those at fault, the worst first."""
    follows: str = ""
    """The assumption whose failure explains this departure, which needs no remedy of its own."""
    gain: float = 0.0
    """The log-likelihood that is gained by allowing for the fault, which orders the problems.

    It is infinite for a fault that spoils every test, whatever the likelihood.
    """
    period: int = 0

"""What an estimator tells the rest of the package. It has no capability unless it says so."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.design.design import Design
from linreg.errors import ModelError
from linreg.formula.model import Model
from linreg.formula.syntax import Node
from linreg.model.covariance import CLASSICAL, CovarianceType

if TYPE_CHECKING:
    from linreg.model.state import State

INTERVAL_COLUMNS = ["estimate", "se", "lower", "upper"]


class Capability(enum.Enum):
    """A piece of theory that an estimator may have. Each value ends "... needs "."""

    WALD = "standard errors"
    """Errors, tests and intervals, from the covariance that the estimator gives its state."""
    SANDWICH = "least-squares scores"
    """Any ``cov=``: the scores are the whitened rows times the residuals, and the bread is I."""
    SUMS_OF_SQUARES = "least-squares residuals"
    """R², ANOVA and the residual tests: the residuals are orthogonal to the design."""
    LIKELIHOOD = "a likelihood"
    DELETION = "a hat matrix"
    """Leverage and influence: e / (1 - h) is a row's residual when it is left out."""
    SUBMODELS = "least squares on fixed columns"
    """Selection and quick validation: a fit to some terms or rows follows from the factor."""


class KnotSearch(NamedTuple):
    """Where an estimator looked for knots to add to the model, and whether they may be jumps."""

    along: Node
    jump: bool


class Likelihood(NamedTuple):
    """The maximum of a likelihood that is not that of independent errors."""

    log: float
    error_parameters: int
    """How many describe the errors, besides their variance."""
    observations: int
    is_restricted: bool
    """Whether it is REML's, which is that of the residuals and so depends on the terms."""
    family: str
    """Within one family, errors with fewer parameters are a special case of those with more."""


class Forecasts(NamedTuple):
    """What the fitted rows' errors say of those of some m new rows, were their weights 1."""

    places: Integers
    errors: Floats
    """The expected errors (m,): combinations of the fit's residuals."""
    whitened: Floats
    """The fit's whitened rows, combined as its residuals are in ``errors``: (r, m)."""
    shares: Floats
    """The share of each error's variance that is left, (m,)."""


@dataclass(frozen=True)
class Details:
    """What only a fit's own estimator has, as `Fit.details` gives it."""


@dataclass(frozen=True)
class Estimator:
    """A way to estimate a linear model. Its fields are the options of its public function.

    A subclass gives ``name``, ``title`` and `fit`. All else has a default that is safe.
    """

    name: ClassVar[str]
    """The name of its public function."""
    title: ClassVar[str]
    capabilities: ClassVar[frozenset[Capability]] = frozenset()
    needs_factor: ClassVar[bool] = True
    """Whether it starts from least squares. If not, see `model.unfactored`."""
    takes_absorbed: ClassVar[bool] = False
    takes_instruments: ClassVar[bool] = False
    """This and ``takes_absorbed`` admit those parts of a formula."""
    drops_instruments: ClassVar[bool] = False
    """Whether it takes a fit with instruments and leaves them out, as a baseline for that fit."""
    has_innovations: ClassVar[bool] = False
    """Whether its errors are correlated, so that checks and plots read its `innovations`."""
    fits_quantile: ClassVar[bool] = False
    """Whether its fitted values are a quantile, so that checks read the residuals' signs."""
    why_untested: ClassVar[str] = ""
    """Why its `untested_columns` have no p-values."""
    why_no_scale: ClassVar[str] = ""
    """What a scale of 0 means, if not that the fit is perfect."""
    why_no_prediction_interval: ClassVar[str] = ""
    """The refusal of one, if new responses do not scatter by sigma about its predictions."""
    own_covariance: ClassVar[CovarianceType] = CLASSICAL
    """What the default ``cov=`` stands for in its fits."""
    section: ClassVar[str | None] = None
    """The estimator's key in a saved fit, for what `write` gives."""

    # Fitting

    def model_for(self, model: Model, table: Table) -> Model:
        """The model, made to read any other column of the table that the options name."""
        return model

    def columns(self) -> dict[str, Any]:
        """The time and unit that its rows must hold, as `time_order.time_and_unit` has them."""
        return {}

    def fit(self, design: Design, rows: Rows) -> State:
        """Estimate, without warnings. See `model.estimate` for the way to build the result."""
        raise NotImplementedError

    def fit_without_rows(self, old: State) -> State | None:
        """`fit` from the factor of an ``old`` fit that holds no rows, if that is enough."""
        return None

    def warn(self, state: State) -> None:
        """Give the warnings that a user's own call should have, and a refit should not."""

    def refit(self, state: State, design: Design) -> State:
        """The state's fit again, in other columns with the same span."""
        return self.fit(design, state.rows)

    def on_draw(self, state: State, rows: Rows) -> tuple[State, Floats | float]:
        """The refit to resampled rows, with the state's coefficients in the state's places.

        The second result is what it makes of the coefficients of any hidden columns.
        """
        return self.fit(self.written_design(state), rows), 0.0

    def scoring(self, state: State) -> State:
        """The state as a sandwich must read it: a row's score is its whitened row times e."""
        return state

    def written_design(self, state: State) -> Design:
        """The design that `fit` was given, without any terms that it added."""
        return state.design

    def why_not(self, what: str, capability: Capability) -> str:
        """The message that refuses ``what``, a user's call, for want of this capability."""
        return f"{what} needs {capability.value}, which a fit from {self.name} does not have."

    # What it found besides the coefficients

    def details(self, state: State) -> Details:
        """What `Fit.details` gives."""
        return Details()

    def likelihood(self, state: State) -> Likelihood | None:
        """The fit's likelihood; None if it follows from the residual sum of squares."""
        return None

    def row_weights(self, state: State) -> Floats | None:
        """The weight from 0 to 1 that it gave each row, shape (n,), if it weighs them."""
        return None

    def losses(self, y: Floats, predicted: Floats) -> dict[str, Floats]:
        """The estimator's losses for each prediction, (n,) each; their means join the metrics."""
        return {}

    # If it `has_innovations`

    def innovations(self, state: State) -> Floats:
        """The weighted residuals (n,) made uncorrelated, with the variance sigma²."""
        raise NotImplementedError

    def innovations_p_value(self, state: State) -> float:
        """The p-value of the Ljung-Box test that its `innovations` are uncorrelated."""
        raise NotImplementedError

    def further_lags(self, state: State, lags: int) -> float:
        """Chi-squared on ``lags`` df, for that many more lags in the model of its errors."""
        raise NotImplementedError

    def forecasts(self, state: State, table: Table, rows: Rows) -> Forecasts | None:
        """For those complete ``rows`` of a new table whose errors are correlated with the fit's."""
        return None

    # If it estimates parameters that are no coefficients, such as breaks

    def parameter_table(self, state: State, level: float) -> pd.DataFrame:
        """`INTERVAL_COLUMNS` for each of `Estimate.other_parameters`."""
        return pd.DataFrame(columns=INTERVAL_COLUMNS, dtype=float)

    def knot_search(self, state: State) -> KnotSearch | None:
        """Where it looked for knots, if it did."""
        return None

    def untested_columns(self, state: State) -> list[int]:
        """The positions of coefficients whose t ratio does not follow t when they are zero."""
        return []

    def uncertain_along(self, state: State) -> Node | None:
        """The expression on which `extra_variance` depends, if predictions have any."""
        return None

    def extra_variance(
        self, state: State, x: Floats, weights: Floats | float, *, of_slopes: bool
    ) -> Floats:
        """The variance of sum(weights * f(x)) beyond the coefficients', over sigma².

        Each column of ``x``, shape (k, m), holds the values of `uncertain_along` at the points of
        one sum. f is the prediction, or if ``of_slopes`` its slope in x. The result has shape (m,).
        """
        raise NotImplementedError

    # Its part of the summary

    def heading(self, state: State) -> str:
        """The name of the method at the top of the summary."""
        return self.title

    def in_brief(self, state: State) -> str:
        """What a fit's ``repr`` shows if there is no R²."""
        return self.title

    def facts(self, state: State) -> list[tuple[str, str]]:
        """Labelled figures for the head of the summary."""
        return []

    def footer(self, state: State) -> dict[str, str]:
        """Labelled figures for its column in a table of several fits."""
        return {}

    def unselected_columns(self, state: State) -> list[int]:
        """The positions of coefficients that it set to zero, which a summary leaves out."""
        return []

    def sections(self, state: State, level: float) -> list[Any]:
        """Sections of `report.document` to follow the coefficients."""
        return []

    def notes(self, state: State) -> list[str]:
        """Sentences for the foot of the summary, among which any `caution` belongs."""
        return []

    def caution(self, state: State) -> str:
        """Why its errors and tests are not to be trusted, if they are not; tables show it too."""
        return ""

    def note_on_f(self, state: State) -> str:
        """Why the overall F test is not to be taken as it stands, if it is not."""
        return ""

    # Its part of a saved fit

    def write(self, state: State) -> Any:
        """What `read` needs besides the design, coefficients and covariance, as JSON values."""
        raise ModelError(f"to_json() has no format for a fit from {self.name}. Use pickle.")

    @classmethod
    def read(cls, field: Any, state: State) -> State:
        """The saved state, given its ``section`` and the state as least squares would have it."""
        raise NotImplementedError

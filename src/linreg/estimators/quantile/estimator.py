"""The estimator behind `quantreg`."""

import functools
import numbers
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ModelWarning, OptionError, check_option, warn
from linreg.estimators.quantile import errors
from linreg.estimators.quantile.vertex import VertexSearch
from linreg.model.covariance import Covariance
from linreg.model.deferred import deferred
from linreg.model.degeneracy import require_in_range
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Capability, Details, Estimator
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.progress import step_counter
from linreg.stats.quantiles import median_scale
from linreg.stored.fields import Field, Json, write_number

_NOT_UNIQUE = (
    "The solution is not unique: other coefficients have the same loss, as any value between the "
    "middle two of an even count is a median. These give the lowest fitted values."
)


@dataclass(frozen=True)
class QuantileDetails(Details):
    """The quantile, the least weighted sum of check losses, and whether only this fit has it.

    ``on_fit`` counts the observations with no residual: one for each coefficient, and any ties.
    """

    q: float
    loss: float
    unique: bool
    on_fit: int


@dataclass(frozen=True)
class Quantile(Estimator):
    """Minimises the weighted sum of check losses. See `linreg.quantreg` for the fields."""

    name = "quantreg"
    title = "Quantile regression"
    capabilities = frozenset({Capability.WALD})
    fits_quantile = True
    section = "quantile"
    own_covariance = errors.NID
    why_no_prediction_interval = (
        "A fit from quantreg describes one quantile, and not the scatter about it. Use "
        "interval='confidence', or for a 90% prediction interval the fits at q=0.05 and q=0.95."
    )

    q: float
    progress: bool = False

    def __post_init__(self) -> None:
        check_option("progress", self.progress, (True, False))
        if pd.api.types.is_list_like(self.q):
            raise OptionError(
                "q= is one quantile. For several, make fits = {q: fit.update(q=q) for q in "
                "(0.1, 0.5, 0.9)}, which table(fits) and plot_fits(fits) show together."
            )
        if not isinstance(self.q, numbers.Real) or not 1e-6 <= float(self.q) <= 1 - 1e-6:
            raise OptionError(f"q={self.q!r} is not valid. Give a share, from 1e-6 to 1 - 1e-6.")
        object.__setattr__(self, "q", float(self.q))

    def fit(self, design: Design, rows: Rows) -> State:
        state = require_in_range(least_squares(design, rows, resistant=True))
        if not state.residual_length:
            found = QuantileDetails(self.q, 0.0, True, state.observations)
            state = with_estimate(state, self, scale=state.scale, findings=found)
            return replace(state, covariance=Covariance(errors.NID.name, choice=errors.NID))
        with step_counter(self.progress, "pivots") as on_pivot:
            search = VertexSearch(state, on_pivot)
            best = search.lowest(self.q)
            is_unique = search.is_unique(self.q, best)
        losses, sizes = self._check(best.residuals), np.abs(best.residuals)
        is_off, counts = sizes > search.rounding, rows.frequency
        off_fit = np.count_nonzero(is_off) if counts is None else counts[is_off].sum()
        loss = float(np.sum(losses if rows.weights is None else losses * rows.weights))
        found = QuantileDetails(self.q, loss, is_unique, state.observations - int(off_fit))
        scale = 0.0
        if off_fit:
            counts = None if counts is None else counts[is_off]
            scale = median_scale(rows.times_root_precision(sizes)[is_off], counts)
        state = with_estimate(state, self, best.combination, scale=scale, findings=found)
        coefficients = search.without_rounding(state.estimate.coefficients)
        state = with_estimate(state, self, coefficients=coefficients, scale=scale)
        find = functools.partial(self._covariance, state)  # which takes two more fits
        return replace(state, covariance=deferred(find, name=errors.NID.name, choice=errors.NID))

    def _covariance(self, state: State) -> Covariance:
        if not state.scale or not state.rank:
            return Covariance(errors.NID.name, choice=errors.NID)
        if reason := self._why_no_errors(state):
            return errors.without_errors(state, reason)
        with step_counter(self.progress, "pivots") as on_pivot:
            return errors.sandwich(state, self.q, VertexSearch(state, on_pivot))

    def _why_no_errors(self, state: State) -> str:
        on_fit = self.details(state).on_fit
        return errors.why_no_errors(state, self.q, on_fit) if state.scale > 0 else ""

    def _check(self, residuals: Floats) -> Floats:
        return residuals * (self.q - (residuals < 0))

    def losses(self, y: Floats, predicted: Floats) -> dict[str, Floats]:
        return {"check_loss": self._check(y - predicted)}

    def warn(self, state: State) -> None:
        if not self.details(state).unique:
            warn(_NOT_UNIQUE, ModelWarning)
        if reason := self._why_no_errors(state):
            warn(f"No standard error is valid, and the default is NaN: {reason}", ModelWarning)

    def why_not(self, what: str, capability: Capability) -> str:
        if capability is Capability.SANDWICH:
            return (
                f"{what} does not apply to a fit from quantreg, whose own errors allow for unequal "
                "spread. For clusters, use cov=Bootstrap(cluster=...)."
            )
        return (
            f"{what} belongs to least squares, and does not apply to a fit from quantreg. Compare "
            "such fits by test(), or by the check_loss of cross_validate(); or use ols(fit)."
        )

    def details(self, state: State) -> QuantileDetails:
        return cast(QuantileDetails, state.estimate.findings)

    def in_brief(self, state: State) -> str:
        return f"quantile {self.q:g}"

    def facts(self, state: State) -> list[tuple[str, str]]:
        found = self.details(state)
        return [
            ("Quantile", f"{self.q:g}"),
            ("Sum of check losses", f"{found.loss:.6g}"),
            ("On the fit", f"{found.on_fit:,}"),
        ]

    def footer(self, state: State) -> dict[str, str]:
        unique = "" if self.details(state).unique else "no"
        return {"Estimator": "Quantile", "Quantile": f"{self.q:g}", "Unique": unique}

    def notes(self, state: State) -> list[str]:
        sigma = "Sigma is the median absolute residual of the rows off the fit, over 0.6745."
        notes = "" if self.details(state).unique else _NOT_UNIQUE, self.caution(state), sigma
        return list(filter(None, notes))

    def caution(self, state: State) -> str:
        if not state.covariance.choice.refits:
            return ""
        reason = self._why_no_errors(state)
        return reason and f"The bootstrap's errors are not to be trusted: {reason}"

    def write(self, state: State) -> Json:
        found = self.details(state)
        return vars(found) | {"loss": write_number(found.loss), "scale": write_number(state.scale)}

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        q, loss = field.get("q").positive(), field.get("loss").number(0, finite=False)
        found = QuantileDetails(q, loss, field.get("unique").flag(), field.get("on_fit").whole())
        scale = field.get("scale").number(0, finite=False)
        return with_estimate(state, cls(q), scale=scale, findings=found)

"""The estimator behind `rlm`."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import (
    ModelWarning,
    OptionError,
    check_count,
    check_option,
    counted,
    listing,
    warn,
)
from linreg.estimators.robust.capture import capturing_rows
from linreg.estimators.robust.m_estimation import LOSSES, Loss, Reweighting, m_estimate, undecided
from linreg.estimators.robust.mm_estimation import mm_fit
from linreg.linalg.high_breakdown import MM_TUNING, S_TUNING
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Capability, Details, Estimator
from linreg.model.state import State
from linreg.progress import step_counter
from linreg.stored.fields import Field, Json, write_number

_METHODS = {"m": "huber", "mm": "bisquare"}  # with the loss of each, unless another is chosen


@dataclass(frozen=True)
class RobustDetails(Details):
    """The method, the loss and its tuning constant, and how many times the rows were reweighted."""

    method: str
    loss: str
    tuning: float
    iterations: int


@dataclass(frozen=True)
class MEstimator(Estimator):
    """Minimises the sum of a loss of the scaled residuals. See `linreg.rlm` for the fields."""

    name = "rlm"
    title = "Robust regression"
    capabilities = frozenset({Capability.WALD})
    section = "robust"
    why_no_scale = "Over half of the rows are fitted exactly, so the scale is 0, and tests are NaN."

    method: str
    loss: str | None
    tuning: float | None
    max_iterations: int
    progress: bool = False

    def __post_init__(self) -> None:
        check_option("progress", self.progress, (True, False))
        check_option("method", self.method, _METHODS)
        check_option("loss", self._loss_name, LOSSES)
        tuning = self._loss.tuning if self.tuning is None else self.tuning
        if not isinstance(tuning, numbers.Real) or not 0 < tuning < math.inf:
            raise OptionError(f"tuning={tuning!r} is not valid. Give a positive number.")
        check_count("max_iterations", self.max_iterations, 1)
        if self.method == "mm" and (self._loss_name != "bisquare" or tuning < S_TUNING):
            raise OptionError(
                f"method='mm' resists outliers only with loss='bisquare' and a tuning of "
                f"{S_TUNING} or more. Leave both as None, or use method='m'."
            )

    @property
    def _loss_name(self) -> str:
        return _METHODS[self.method] if self.loss is None else self.loss

    @property
    def _loss(self) -> Loss:
        loss = LOSSES[self._loss_name]
        usual = MM_TUNING if self.method == "mm" else loss.tuning
        return loss._replace(tuning=usual if self.tuning is None else float(self.tuning))

    def fit(self, design: Design, rows: Rows) -> State:
        if self.method == "m":
            return m_estimate(self, design, rows, self._loss, self.max_iterations)
        with step_counter(self.progress, "steps") as on_step:
            return mm_fit(self, design, rows, self._loss.tuning, self.max_iterations, on_step)

    def _capturing(self, state: State) -> int:
        saved: int | None = state.estimate.findings.capturing
        if self.method == "mm" or state.kept_rows is None:
            return saved or 0
        return len(state.remember(capturing_rows))

    def caution(self, state: State) -> str:
        if not (count := self._capturing(state)):
            return ""
        return (
            f"The M-estimate is drawn towards {counted(count, 'row')} with outlying predictors, "
            "against the trend of the rest, so its coefficients and tests are not to be trusted. "
            "Use rlm(fit, method='mm')."
        )

    def notes(self, state: State) -> list[str]:
        return [caution] if (caution := self.caution(state)) else []

    def warn(self, state: State) -> None:
        if caution := self.caution(state):
            labels = state.rows.labels()[state.remember(capturing_rows)]
            warn(f"{caution} Row labels: {listing(labels, 10, str)}.", ModelWarning)
        if not state.estimate.converged:
            limit = counted(self.max_iterations, "iteration")
            warn(
                f"The robust fit did not converge in {limit}, so its figures are not to be "
                "trusted. Raise max_iterations, or try another loss or method.",
                ModelWarning,
            )
        elif self._loss_name == "bisquare" and (reason := undecided(state, self._loss)):
            warn(
                f"The robust estimate is not unique: {reason}. Other coefficients fit as well or "
                "better, and rounding may have chosen these. Use loss='huber' with method='m', or "
                "merge levels and cells that have few rows.",
                ModelWarning,
            )

    def why_not(self, what: str, capability: Capability) -> str:
        return (
            f"{what} belongs to least squares, and does not apply to a robust fit from rlm. See "
            "its sigma, robust_weights and metrics(), or use ols(fit)."
        )

    def details(self, state: State) -> RobustDetails:
        iterations = state.estimate.findings.iterations
        return RobustDetails(self.method, self._loss_name, self._loss.tuning, iterations)

    def row_weights(self, state: State) -> Floats:
        findings: Reweighting = state.estimate.findings
        return findings.weights

    def heading(self, state: State) -> str:
        return f"{self.title} (MM)" if self.method == "mm" else self.title

    def in_brief(self, state: State) -> str:
        return "MM-estimate" if self.method == "mm" else f"{self._loss_name} loss"

    def facts(self, state: State) -> list[tuple[str, str]]:
        return [
            ("Loss", self._loss_name),
            ("Tuning constant", f"{self._loss.tuning:g}"),
            ("Iterations", str(state.estimate.findings.iterations)),
            ("Converged", "yes" if state.estimate.converged else "NO"),
        ]

    def footer(self, state: State) -> dict[str, str]:
        converged = "" if state.estimate.converged else "NO"
        name = f"Robust {self.method.upper()}"
        return {"Estimator": name, "Loss": self._loss_name, "Converged": converged}

    def write(self, state: State) -> Json:
        return {
            "method": self.method,
            "loss": self._loss_name,
            "tuning": write_number(self._loss.tuning),
            "scale": write_number(state.scale),
            "iterations": int(state.estimate.findings.iterations),
            "iteration_limit": int(self.max_iterations),
            "converged": bool(state.estimate.converged),
            "capturing_rows": self._capturing(state),
        }

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        loss, tuning = field.get("loss").choice(LOSSES), field.get("tuning").positive()
        method = field.get("method").choice(_METHODS) if field.has("method") else "m"
        capturing = field.get("capturing_rows").whole() if field.has("capturing_rows") else 0
        return with_estimate(
            state,
            cls(method, loss, tuning, field.get("iteration_limit").whole(1)),
            scale=field.get("scale").number(0, finite=False),
            converged=field.get("converged").flag(),
            findings=Reweighting(np.empty(0), field.get("iterations").whole(), capturing),
        )

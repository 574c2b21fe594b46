"""The estimator behind `rlm`."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ModelWarning, OptionError, check_count, check_option, counted, warn
from linreg.estimators.robust.m_estimation import LOSSES, Loss, Reweighting, m_estimate, undecided
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Capability, Details, Estimator
from linreg.model.state import State
from linreg.stored.fields import Field, Json, write_number


@dataclass(frozen=True)
class RobustDetails(Details):
    """The loss and its tuning constant, and how many times the rows were reweighted."""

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

    loss: str
    tuning: float | None
    max_iterations: int

    def __post_init__(self) -> None:
        check_option("loss", self.loss, LOSSES)
        tuning = LOSSES[self.loss].tuning if self.tuning is None else self.tuning
        if not isinstance(tuning, numbers.Real) or not 0 < tuning < math.inf:
            raise OptionError(f"tuning={tuning!r} is not valid. Give a positive number.")
        check_count("max_iterations", self.max_iterations, 1)

    @property
    def _loss(self) -> Loss:
        loss = LOSSES[self.loss]
        return loss if self.tuning is None else loss._replace(tuning=float(self.tuning))

    def fit(self, design: Design, rows: Rows) -> State:
        return m_estimate(self, design, rows, self._loss, self.max_iterations)

    def warn(self, state: State) -> None:
        if not state.estimate.converged:
            limit = counted(self.max_iterations, "iteration")
            warn(
                f"The robust fit did not converge in {limit}, so its figures are not to be "
                "trusted. Raise max_iterations, or try the other loss.",
                ModelWarning,
            )
        elif self.loss == "bisquare" and (reason := undecided(state, self._loss)):
            warn(
                f"The robust estimate is not unique: {reason}. Other coefficients fit as well or "
                "better, and rounding may have chosen these. Use loss='huber', or merge levels and "
                "cells that have few rows.",
                ModelWarning,
            )

    def why_not(self, what: str, capability: Capability) -> str:
        return (
            f"{what} belongs to least squares, and does not apply to a robust fit from rlm. See "
            "its sigma, robust_weights and metrics(), or use ols(fit)."
        )

    def details(self, state: State) -> RobustDetails:
        return RobustDetails(self.loss, self._loss.tuning, state.estimate.findings.iterations)

    def row_weights(self, state: State) -> Floats:
        findings: Reweighting = state.estimate.findings
        return findings.weights

    def in_brief(self, state: State) -> str:
        return f"{self.loss} loss"

    def facts(self, state: State) -> list[tuple[str, str]]:
        return [
            ("Loss", self.loss),
            ("Tuning constant", f"{self._loss.tuning:g}"),
            ("Iterations", str(state.estimate.findings.iterations)),
            ("Converged", "yes" if state.estimate.converged else "NO"),
        ]

    def why_no_scale(self) -> str:
        return "Over half of the rows are fitted exactly, so the scale is 0, and tests are NaN."

    def write(self, state: State) -> Json:
        return {
            "loss": self.loss,
            "tuning": write_number(self._loss.tuning),
            "scale": write_number(state.scale),
            "iterations": int(state.estimate.findings.iterations),
            "iteration_limit": int(self.max_iterations),
            "converged": bool(state.estimate.converged),
        }

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        loss, tuning = field.get("loss").choice(LOSSES), field.get("tuning").positive()
        return with_estimate(
            state,
            cls(loss, tuning, field.get("iteration_limit").whole(1)),
            scale=field.get("scale").number(0, finite=False),
            converged=field.get("converged").flag(),
            findings=Reweighting(np.empty(0), field.get("iterations").whole()),
        )

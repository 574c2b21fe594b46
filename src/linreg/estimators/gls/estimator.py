"""The estimator behind `gls`."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.calendar import UNITS, Calendar
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.time_order import TIME, UNIT, name_among, time_and_unit
from linreg.design.design import Design
from linreg.errors import ModelError, ModelWarning, check_count, check_option, warn
from linreg.estimators.gls import details
from linreg.estimators.gls.fitting import (
    MODEL_BASED,
    FittedErrors,
    findings_of,
    generalized,
    innovations,
)
from linreg.estimators.gls.forecast import forecasts
from linreg.estimators.gls.series import in_series
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Capability, Estimator, Forecasts, Likelihood
from linreg.model.state import State
from linreg.progress import step_counter
from linreg.report.numbers import number
from linreg.stats.autoregression import HIGHEST_ORDER, Maximum
from linreg.stored.fields import Field, Json, write_matrix, write_number, write_numbers

METHODS = ("reml", "ml")
# Short series often leave a unit root open. With a root below this, a note is enough.
_WARNED_ROOT = 0.9
_DRAWN = "step" + TIME, "series" + UNIT

_INSTEAD = {
    Capability.SANDWICH: "Its errors allow for the autocorrelation; for others, use ols(fit).",
    Capability.SUMS_OF_SQUARES: (
        "Test terms with test(), and its innovations with diagnostics.breusch_godfrey(), which "
        "unlike durbin_watson() allows for the fitted AR coefficients. For the rest, use ols(fit)."
    ),
}


@dataclass(frozen=True, eq=False)
class Autoregressive(Estimator):
    """Maximises the exact likelihood of AR(p) errors. See `linreg.gls` for the fields."""

    name = "gls"
    title = "Generalised least squares"
    capabilities = frozenset({Capability.WALD, Capability.LIKELIHOOD})
    has_innovations = True
    own_covariance = MODEL_BASED
    section = "autoregression"

    ar: int
    method: str
    time: Any = None
    unit: Any = None
    progress: bool = False

    def __post_init__(self) -> None:
        check_count("ar", self.ar, 1, HIGHEST_ORDER)
        check_option("method", self.method, METHODS)
        check_option("progress", self.progress, (True, False))

    def columns(self) -> dict[str, Any]:
        return time_and_unit(self.time, self.unit)

    def fit(self, design: Design, rows: Rows) -> State:
        rows, series = in_series(rows)
        keys = rows.clusters  # by which the rows hold them, so that the caller's values can go
        named = replace(self, time=name_among(keys, TIME), unit=name_among(keys, UNIT))
        order, reml = int(self.ar), self.method == "reml"
        with step_counter(self.progress, "likelihoods") as on_step:
            return generalized(named, design, rows, series, order, reml, on_step)

    def warn(self, state: State) -> None:
        is_near = details.largest_root(state) > _WARNED_ROOT
        if (message := self.caution(state)) and (is_near or not state.estimate.converged):
            warn(message, ModelWarning)

    def scoring(self, state: State) -> State:
        """The state for a bootstrap of whole series, with each row's step and unit as columns."""
        rows, series = state.rows, state.estimate.findings.series
        drawn = [codes for key, codes in rows.clusters.items() if not key.endswith((TIME, UNIT))]
        if not drawn or np.diff(drawn[0][series.positions])[~series.is_first[1:]].any():
            raise ModelError(
                "This bootstrap would break up the series of a fit from gls. In a panel, draw "
                "whole units, as in Bootstrap(cluster='firm')."
            )
        places = np.empty((2, rows.length), np.int64)
        places[:, series.positions] = series.steps, series.units
        named = dict(zip(_DRAWN, map(pd.Index, places), strict=True))
        return replace(state, kept_rows=replace(rows, named=named))

    def on_draw(self, state: State, rows: Rows) -> tuple[State, float]:
        """Each copy of a unit is a unit of its own."""
        steps, units = (rows.named[key].to_numpy() for key in _DRAWN)
        copies = pd.Series(units).groupby([units, steps]).cumcount().to_numpy()
        places = steps, units + copies * (units.max() + 1)
        named = dict(zip(_DRAWN, map(pd.Index, places), strict=True))
        return self.fit(state.design, replace(rows, named=named, clusters={})), 0.0

    def why_not(self, what: str, capability: Capability) -> str:
        return f"{super().why_not(what, capability)} {_INSTEAD.get(capability, 'Use ols(fit).')}"

    def details(self, state: State) -> details.AutoregressionDetails:
        return details.AutoregressionDetails(state)

    def likelihood(self, state: State) -> Likelihood:
        findings, is_restricted = state.estimate.findings, self.method == "reml"
        count = state.df_resid if is_restricted else state.observations
        return Likelihood(findings.loglik, self.ar, count, is_restricted, findings.timing)

    def innovations(self, state: State) -> Floats:
        return state.remember(innovations) * math.sqrt(findings_of(state).process.variance)

    def innovations_p_value(self, state: State) -> float:
        return self.details(state).ljung_box().p_value

    def further_lags(self, state: State, lags: int) -> float:
        return details.further_lags(state, lags)

    def forecasts(self, state: State, table: Table, rows: Rows) -> Forecasts | None:
        return forecasts(state, table, rows)

    def heading(self, state: State) -> str:
        return f"{self.title}, {self.in_brief(state)}"

    def in_brief(self, state: State) -> str:
        return f"AR({self.ar}) errors by {self.method.upper()}"

    def facts(self, state: State) -> list[tuple[str, str]]:
        return [("Innovation sd", number(self.details(state).innovation_sd, 4))]

    def footer(self, state: State) -> dict[str, str]:
        ar = self.details(state).ar
        return {"Errors": f"AR({self.ar})"} | {f"ar{i}": number(r, 3) for i, r in enumerate(ar, 1)}

    def sections(self, state: State, level: float) -> list[Any]:
        return [details.coefficients_table(state, level)]

    def notes(self, state: State) -> list[str]:
        timing = state.estimate.findings.timing
        return list(filter(None, (timing, details.about_innovations(state), self.caution(state))))

    def caution(self, state: State) -> str:
        return details.caution(state)

    def write(self, state: State) -> Json:
        found, loglik, time, calendar, end, timing, _ = state.estimate.findings
        return {
            "method": self.method,
            "time": self.time,
            "unit": self.unit,
            "scale": write_number(state.scale),
            "partial_autocorrelations": write_numbers(found.partials),
            "covariance": write_matrix(found.covariance),
            "from_unit_root": write_number(found.from_unit_root),
            "converged": bool(found.converged),
            "loglik": write_number(loglik),
            "calendar": {"of": time, **calendar._asdict(), "end": end, "note": timing},
        }

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        partials, times = field.get("partial_autocorrelations").numbers(), field.get("calendar")
        field.require(len(partials) and np.abs(partials).max() < 1, "a stationary process")
        found = Maximum(
            partials,
            field.get("covariance").matrix(len(partials), finite=False),
            np.nan,
            field.get("from_unit_root").number(0, finite=False),
            field.get("converged").flag(),
        )
        unit, step = times.get("unit").choice(UNITS), times.get("step").positive()
        findings = FittedErrors(
            found,
            field.get("loglik").number(),
            times.get("of").text(),
            Calendar(unit, times.get("origin").number(), step),
            times.get("end").whole(),
            times.get("note").text(),
            None,
        )
        time, units = field.get("time").text_or_null(), field.get("unit").text_or_null()
        return with_estimate(
            state,
            cls(len(partials), field.get("method").choice(METHODS), time, units),
            scale=field.get("scale").positive(),
            converged=found.converged,
            findings=findings,
        )

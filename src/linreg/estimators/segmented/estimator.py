"""The estimator behind `segmented`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.variables import Request
from linreg.design.design import Design
from linreg.design.knots import choose_predictor
from linreg.diagnostics.davies import break_test
from linreg.errors import ModelWarning, OptionError, check_count, check_option, warn
from linreg.estimators.segmented.breaks import (
    break_rows,
    breakpoints,
    breaks_of,
    misplacement_variance,
    with_breaks,
)
from linreg.estimators.segmented.fitting import BreakSearch, without_hidden
from linreg.estimators.segmented.several import MOST_BREAKS
from linreg.estimators.segmented.stored import read_breaks, write_breaks
from linreg.formula.model import Model
from linreg.formula.syntax import Node, label
from linreg.model.estimator import Capability, Details, Estimator, KnotSearch
from linreg.model.solving import least_squares
from linreg.model.state import State
from linreg.report.document import Section
from linreg.report.numbers import p_value
from linreg.stored.fields import Field, Json

MAX_BREAKS = 4
"""The default of ``max_breaks``."""


@dataclass(frozen=True, eq=False)
class SegmentedDetails(Details):
    """The predictor along which the line breaks, whether it may jump, and `Fit.breakpoints`."""

    on: str
    jump: bool
    breakpoints: pd.DataFrame


@dataclass(frozen=True)
class Segmented(Estimator):
    """Least squares over the breaks' places too. See `linreg.segmented` for the fields.

    Near its optimum it is least squares on the design with the hidden columns (Muggeo, 2003).
    """

    name = "segmented"
    title = "Segmented regression"
    capabilities = frozenset(Capability) - {Capability.SUBMODELS}
    why_untested = (
        "Hinges and jumps have no p-values, since the breaks were placed to make them large. "
        "Davies's test, diagnostics.break_test(), says whether there is a break at all."
    )
    section = "breaks"

    on: str | None
    breaks: int | str
    jump: bool
    min_size: int | None
    max_breaks: int

    def __post_init__(self) -> None:
        check_option("jump", self.jump, (True, False))
        if isinstance(self.breaks, str):
            check_option("breaks", self.breaks, ("auto",))
        else:
            check_count("breaks", self.breaks, 0, MOST_BREAKS)
        check_count("max_breaks", self.max_breaks, 0, MOST_BREAKS)

    def model_for(self, model: Model, table: Table) -> Model:
        request = Request(str(self.on))
        if self.on is None or request in model.predictors or request.name not in table:
            return model
        if request in model.requests:
            raise OptionError(f"on={self.on!r} is the response. The breaks lie along a predictor.")
        predictors = (*model.predictors, request)
        rest = model.requests[len(model.predictors) :]
        return replace(model, predictors=predictors, requests=(*predictors, *rest))

    def _search(self, design: Design, rows: Rows) -> BreakSearch:
        size = self.min_size
        size = None if size is None else check_count("min_size", size, 1, rows.observations)
        base, on = least_squares(design, rows), choose_predictor(design, self.on)
        return BreakSearch(self, base, on, bool(self.jump), size)

    def fit(self, design: Design, rows: Rows) -> State:
        search = self._search(design, rows)
        if self.breaks == "auto":
            return search.choose(int(self.max_breaks))
        return search.fit(int(self.breaks))

    def warn(self, state: State) -> None:
        if not self.jump and state.design.hidden_count < len(breaks_of(state).found):
            warn(
                "A break lies where too few distinct values pin it down, so its standard error is "
                "NaN. Use fewer breaks, a larger min_size, or jump=True if the line jumps.",
                ModelWarning,
            )

    def refit(self, state: State, design: Design) -> State:
        breaks = breaks_of(state)
        breaks = breaks._replace(without=breaks.without.with_centers({}))
        wide = with_breaks(least_squares(design, state.rows), self, breaks)
        return without_hidden(wide, not state.residual_length)

    def on_draw(self, state: State, rows: Rows) -> tuple[State, Floats]:
        """It has as many breaks. To move one is to give its hidden column the slope's change."""
        search, old = self._search(self.written_design(state), rows), breaks_of(state).found
        draw = search.fit(len(old), search.size_when_choosing if self.breaks == "auto" else 1)
        hidden = [
            (was.at - now.at) * state.estimate.coefficients[was.hinge]
            for was, now in zip(old, breaks_of(draw).found, strict=True)
            if was.hidden is not None
        ]
        return draw, np.array(hidden)

    def written_design(self, state: State) -> Design:
        return breaks_of(state).without

    def why_not(self, what: str, capability: Capability) -> str:
        return (
            f"{what} does not allow for the estimated breakpoints of a fit from segmented. Use "
            "known knots, such as hinge(x, t); to compare, use BIC or diagnostics.break_test()."
        )

    def details(self, state: State) -> SegmentedDetails:
        return SegmentedDetails(label(breaks_of(state).on), bool(self.jump), breakpoints(state))

    def parameter_table(self, state: State, level: float) -> pd.DataFrame:
        return breakpoints(state, level).set_axis(list(state.estimate.other_parameters))

    def knot_search(self, state: State) -> KnotSearch:
        return KnotSearch(breaks_of(state).on, bool(self.jump))

    def untested_columns(self, state: State) -> list[int]:
        columns = (column for each in breaks_of(state).found for column in (each.hinge, each.jump))
        return [column for column in columns if column is not None]

    def uncertain_along(self, state: State) -> Node | None:
        breaks = breaks_of(state)
        return breaks.on if self.jump and breaks.found else None

    def extra_variance(
        self, state: State, x: Floats, weights: Floats | float, *, of_slopes: bool
    ) -> Floats:
        return misplacement_variance(state, x, weights, of_slopes=of_slopes)

    def sections(self, state: State, level: float) -> list[Section]:
        return [break_rows(state, level)] if breaks_of(state).found else []

    def footer(self, state: State) -> dict[str, str]:
        return {"Estimator": "Segmented"}

    def notes(self, state: State) -> list[str]:
        if state.kept_rows is None:
            return [f"{self.why_untested} It needs the rows."]
        test = break_test(state, None, None)
        return [f"{self.why_untested} It gives p = {p_value(test.p_value)}."]

    def note_on_f(self, state: State) -> str:
        # Under the null a break has no place, so the search gains more than its df allow for.
        note = "The p-value of F is too small, since the breaks were placed to make F large."
        return note if breaks_of(state).found else ""

    def write(self, state: State) -> Json:
        return write_breaks(breaks_of(state)) | {
            "jump": bool(self.jump),
            "min_size": None if self.min_size is None else int(self.min_size),
            "limit": int(self.max_breaks) if self.breaks == "auto" else None,
        }

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        breaks, jump = read_breaks(field, state.design), field.get("jump").flag()
        size, limit = (field.get(key).whole_or_null() for key in ("min_size", "limit"))
        count = len(breaks.found) if limit is None else "auto"
        estimator = cls(label(breaks.on), count, jump, size, MAX_BREAKS if limit is None else limit)
        return with_breaks(state, estimator, breaks)

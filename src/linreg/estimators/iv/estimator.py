"""The estimator behind `iv`."""

from dataclasses import dataclass, replace
from typing import Any

from linreg.data.rows import Rows
from linreg.design.centering import why_model_changed
from linreg.design.design import Design
from linreg.errors import FormulaError, ModelError, ModelWarning, listing, warn
from linreg.estimators.iv.auxiliary import reduced_form
from linreg.estimators.iv.details import InstrumentDetails, labelled_tests, tests_table, weakness
from linreg.estimators.iv.stored import read_instruments, write_instruments
from linreg.estimators.iv.two_stages import two_stage
from linreg.model.estimate import with_estimate
from linreg.model.estimator import Capability, Estimator
from linreg.model.row_facts import require_rows
from linreg.model.state import State
from linreg.report.numbers import number
from linreg.stored.fields import Field, Json


@dataclass(frozen=True)
class TwoStage(Estimator):
    """Least squares on what the instruments explain of the terms. It has no options."""

    name = "iv"
    title = "Two-stage least squares"
    capabilities = frozenset({Capability.WALD, Capability.SANDWICH})
    takes_absorbed = takes_instruments = True
    section = "instruments"

    def fit(self, design: Design, rows: Rows) -> State:
        if not design.model.endogenous:
            raise FormulaError(
                "iv() needs a formula with instruments, such as 'y ~ x | d ~ z' for an endogenous "
                "d, an instrument z and an exogenous x. From a fit, give formula='. ~ . | d ~ z'."
            )
        return two_stage(self, design, rows)

    def warn(self, state: State) -> None:
        if redundant := state.estimate.findings.redundant:
            warn(
                f"Left out of the instruments, since the exogenous terms and the other instruments "
                f"determine them: {listing(redundant, 6, str)}.",
                ModelWarning,
            )

    def refit(self, state: State, design: Design) -> State:
        if reason := why_model_changed(reduced_form(state.design, state.rows)[0]):
            raise ModelError(f"The first stage is not the same in raw units: {reason}")
        return self.fit(design, state.rows)

    def scoring(self, state: State) -> State:
        require_rows(state, "Another covariance, with its tests of the instruments,")
        return replace(state, transform=state.estimate.findings.projected)

    def why_not(self, what: str, capability: Capability) -> str:
        return f"{super().why_not(what, capability)} See its test(), details and metrics()."

    def details(self, state: State) -> InstrumentDetails:
        return InstrumentDetails(state)

    def in_brief(self, state: State) -> str:
        return "two-stage least squares"

    def footer(self, state: State) -> dict[str, str]:
        found = self.details(state).conditional_f
        # With one endogenous column the conditional F is the first stage's.
        label = "First-stage F" if len(found) == 1 else "Conditional F ({})"
        return {label.format(name): number(test.statistic, 3) for name, test in found.items()}

    def sections(self, state: State, level: float) -> list[Any]:
        return [tests_table(self.details(state))]

    def notes(self, state: State) -> list[str]:
        details = self.details(state)
        reasons = [f"{label}: {t.note}" for label, t in labelled_tests(details).items() if t.note]
        return [note for note in (self.caution(state), *reasons) if note]

    def caution(self, state: State) -> str:
        return weakness(self.details(state))

    def write(self, state: State) -> Json:
        return write_instruments(state, self.details(state))

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        model, checks = read_instruments(field, state.design.model)
        return with_estimate(
            replace(state, design=replace(state.design, model=model)),
            cls(),
            scale=field.get("scale").number(0, finite=False),
            explained=state.explained,
            findings=checks,
        )

"""The estimators behind `ridge` and `lasso`."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from linreg.arrays import Mask
from linreg.data.rows import Rows
from linreg.data.time_order import time_and_unit
from linreg.design.design import Design
from linreg.errors import (
    ModelError,
    ModelWarning,
    OptionError,
    check_count,
    check_option,
    counted,
    listing,
    warn,
)
from linreg.estimators.penalized import columns as reading
from linreg.estimators.penalized.choosing import Validation, best_position, held_as, held_out_errors
from linreg.estimators.penalized.columns import PenalizedColumns
from linreg.estimators.penalized.details import (
    PathFits,
    PenalizedDetails,
    details_of,
    read_findings,
    write_findings,
)
from linreg.estimators.penalized.paths import penalty_grid, solve_path
from linreg.model.estimator import Capability, Estimator
from linreg.model.solving import Totals
from linreg.model.state import Estimate, RowFacts, State
from linreg.model.unfactored import NO_COVARIANCE, unfactored
from linreg.report.coefficient_rows import chosen_names
from linreg.report.numbers import number
from linreg.stored.fields import Field, Json, write_number

_RULES = {
    "cv": "the one with the least error",
    "cv1se": "the greatest within one standard error of the best",
}


@dataclass(frozen=True)
class Lasso(Estimator):
    """Minimises RSS / 2n plus a penalty on the standardised coefficients; see `linreg.lasso`."""

    name = "lasso"
    title = "Lasso"
    section = "penalized"
    needs_factor = False
    why_no_scale = "The fit leaves no residuals or no degrees of freedom, so sigma is 0 or NaN."

    penalty: Any
    l1_ratio: float
    keep: Any
    folds: Any
    groups: Any
    ordered: bool
    seed: int
    progress: bool = False

    def __post_init__(self) -> None:
        is_rule = isinstance(self.penalty, str) and self.penalty in _RULES
        if not (is_rule or _is_up_to(self.penalty, np.finfo(float).max)):
            raise OptionError(
                f"penalty={self.penalty!r} is not valid. Give a number from 0 up, 'cv' or 'cv1se'."
            )
        if not _is_up_to(self.l1_ratio, 1):
            raise OptionError(
                f"l1_ratio={self.l1_ratio!r} is not valid. Give a number from 0 to 1."
            )
        check_option("ordered", self.ordered, (True, False))
        check_option("progress", self.progress, (True, False))
        check_count("seed", self.seed, 0)

    # Fitting

    def columns(self) -> dict[str, Any]:
        is_named = isinstance(self.groups, str) and self.groups != held_as("groups")
        return time_and_unit(None, self.groups) if is_named and self.penalty in _RULES else {}

    def fit(self, design: Design, rows: Rows) -> State:
        # Folds play no part beside a given penalty, and may be the caller's own data.
        own = replace(self, keep=self._kept(design), folds=None, groups=None)
        free, validation = own._free(design, rows.length), None
        if isinstance(self.penalty, str):
            validation = Validation.of(rows, self)
            own, rows = replace(own, **validation.options), validation.rows
        columns = reading.of_rows(design, rows, free, validation.codes if validation else None)
        return own._solved(columns, validation, Totals.of(rows), rows, None)

    def fit_without_rows(self, old: State) -> State | None:
        if not old.supports(Capability.SUBMODELS):  # then its factor is not that of [X y]
            return None
        if isinstance(self.penalty, str):
            raise old.lacks_rows("A number will do for penalty=, but choosing one by validation")
        own = replace(self, keep=self._kept(old.design), folds=None, groups=None)
        columns = reading.of_factor(old, own._free(old.design, old.counts.length))
        totals = Totals(old.observations, old.total_weight, old.log_precision)
        return own._solved(columns, None, totals, None, old.row_facts)

    def refit(self, state: State, design: Design) -> State:
        centred = state.design.sources.centers.keys()
        for column in design.columns:
            is_product = column.codes or sum(power for _, power in column.powers) > 1
            if (is_product or not design.has_intercept) and centred & dict(column.powers).keys():
                raise ModelError(
                    f"The penalty is on the centred {column.name}, so in raw units this is another "
                    "model. For that one, use fit.update(center=False)."
                )
        return self.fit(design, state.rows)

    def _kept(self, design: Design) -> tuple[str, ...]:
        """``keep`` as checked names."""
        given = () if self.keep is None else self.keep
        names = tuple(map(str, given)) if is_list_like(given) else (str(given),)
        chosen_names("keep", names, [design], design.labels())
        return names

    def _free(self, design: Design, length: float) -> Mask:
        """Which columns after the intercept have no penalty, given ``length`` rows."""
        labels = design.labels()
        free = labels.isin(chosen_names("keep", self.keep, [design], labels)) | (self.penalty == 0)
        free[0] |= design.has_intercept
        if free.sum() > length:
            raise ModelError(
                f"The data have {counted(length, 'usable row')}, but {free.sum():,} coefficients "
                "have no penalty. Give a positive penalty=, and fewer terms in keep=."
            )
        return np.asarray(free[design.has_intercept :])

    def _solved(
        self,
        columns: PenalizedColumns,
        validation: Validation | None,
        totals: Totals,
        rows: Rows | None,
        row_facts: RowFacts | None,
    ) -> State:
        design, basis, sample, *_ = columns
        first, ratio = int(design.has_intercept), float(self.l1_ratio)
        if sample.redundant.any():
            names = listing(design.labels()[first:][sample.redundant], 6, str)
            raise ModelError(
                f"{names} cannot be estimated: in these rows, other columns without a penalty "
                "determine it. Remove it, or give it a penalty."
            )
        penalties = penalty_grid(sample, ratio)
        if validation:
            errors = held_out_errors(sample, ratio, penalties, validation, self.progress)
            chosen = best_position(errors, self.penalty)
        else:
            penalties = np.union1d(penalties if self.penalty else [], [self.penalty])[::-1]
            errors = np.full((2, len(penalties)), np.nan)
            chosen = int(np.argmax(penalties == self.penalty))
        # A penalty of 0 has freed every column, so that any other gives the same fit.
        path = solve_path(sample, ratio, np.where(penalties, penalties, 1.0))
        root = math.sqrt(totals.total_weight)
        combination = columns.combinations(path.coefficients[[chosen]])
        length = root * math.sqrt(path.mse[chosen])
        solution = unfactored(basis, combination, root * columns.sizes, length)
        coefficients = columns.coefficients(path.coefficients)
        coefficients[chosen] = solution.coefficients
        scales = np.append(np.zeros(first), sample.scales[:-1])
        scales *= [abs(column.scale) for column in design.columns]
        folds = validation.tested if validation else 0
        ties = self._ties(columns, path.coefficients[chosen] != 0)
        df, selected = path.df + first, np.count_nonzero(coefficients[:, first:], axis=1)
        found = PathFits(penalties, coefficients, selected, df, errors, scales, chosen, folds, ties)
        count, weight, log_precision = totals
        estimate = Estimate(self, solution.coefficients, math.nan, math.nan, math.nan)
        state = State(
            design, basis, solution, estimate, count, weight, bool(first), log_precision, rows
        )
        return self._with_findings(replace(state, row_facts=row_facts), found)

    def _ties(self, columns: PenalizedColumns, is_selected: Mask) -> str:
        """The lasso's objective is the same however duplicates share their coefficient."""
        if self.l1_ratio < 1 or is_selected.all() or not is_selected.any():
            return ""
        names = columns.design.labels()[int(columns.design.has_intercept) :]
        pairs = [f"{names[j]} repeats {names[i]}" for j, i in columns.twins(is_selected)]
        if not pairs:
            return ""
        return (
            f"The selection is not unique: {listing(pairs, 4, str)}, and could as well take its "
            "place. With an l1_ratio below 1, they share."
        )

    def _with_findings(self, state: State, found: PathFits) -> State:
        df = float(found.df[found.chosen])
        # Residuals that have not one degree of freedom are shrunken too, and tell nothing of sigma.
        left = state.observations - df
        estimate = state.estimate._replace(
            estimator=self,
            scale=state.solution.factor.residual / math.sqrt(left) if left >= 1 else math.nan,
            residual_length=math.nan,
            explained=math.nan,
            findings=found,
            effective_parameters=df,
        )
        return replace(state, estimate=estimate, covariance=NO_COVARIANCE)

    # What it tells

    def warn(self, state: State) -> None:
        if ties := state.estimate.findings.ties:
            warn(ties, ModelWarning)

    def why_not(self, what: str, capability: Capability) -> str:
        return (
            f"{what} does not apply to a fit from {self.name}, whose coefficients are biased on "
            "purpose. Judge it by cross_validate(fit) and metrics(), or use ols(fit)."
        )

    def details(self, state: State) -> PenalizedDetails:
        return details_of(state, float(self.l1_ratio))

    def unselected_columns(self, state: State) -> list[int]:
        zeros = np.flatnonzero(state.estimate.coefficients == 0).tolist()
        return [i for i in zeros if i >= state.design.has_intercept]

    def heading(self, state: State) -> str:
        return {0.0: "Ridge regression", 1.0: "Lasso"}.get(self.l1_ratio, "Elastic net")

    def in_brief(self, state: State) -> str:
        return f"{self.heading(state).lower()}, penalty = {state.estimate.findings.penalty:.4g}"

    def facts(self, state: State) -> list[tuple[str, str]]:
        found: PathFits = state.estimate.findings
        facts = [("Penalty", number(found.penalty, 4))]
        if 0 < self.l1_ratio < 1:
            facts.append(("L1 ratio", f"{self.l1_ratio:g}"))
        if self.l1_ratio:
            count = len(state.design.columns) - state.design.has_intercept
            selected = count - len(self.unselected_columns(state))
            facts.append(("Selected", f"{selected:,} of {count:,}"))
        if found.is_validated:
            facts.append(("Held-out RMSE", number(math.sqrt(found.errors[0, found.chosen]), 4)))
        return facts

    def footer(self, state: State) -> dict[str, str]:
        name = self.heading(state).removesuffix(" regression")
        return {"Estimator": name, **dict(self.facts(state))}

    def notes(self, state: State) -> list[str]:
        found: PathFits = state.estimate.findings
        notes = ["The estimates are shrunken, and have no errors or tests. The df are effective."]
        if math.isnan(state.scale):
            notes.append("Sigma is NaN, as less than one degree of freedom is left for it.")
        if found.is_validated:
            kind = counted(found.folds, "ordered fold" if self.ordered else "fold")
            notes.append(
                f"The penalty is {_RULES[self.penalty]}, by "
                f"{kind if found.folds else 'leave-one-out'}. That flatters its held-out RMSE; "
                "cross_validate(fit) does not."
            )
            if found.chosen == len(found.penalties) - 1 > 0:
                notes.append("It is the least that was tried, and a smaller one may do better.")
        if self.keep:
            notes.append(f"Not penalised: {listing(self.keep, 10, str)}.")
        return [*notes, found.ties] if found.ties else notes

    # Saving

    def write(self, state: State) -> Json:
        is_chosen = isinstance(self.penalty, str)
        return {
            "penalty": self.penalty if is_chosen else write_number(self.penalty),
            "l1_ratio": write_number(self.l1_ratio),
            "keep": list(self.keep),
            "folds": self.folds if isinstance(self.folds, str | None) else int(self.folds),
            "groups": self.groups,
            "ordered": bool(self.ordered),
            "seed": int(self.seed),
            "path": write_findings(state.estimate.findings),
        }

    @classmethod
    def read(cls, field: Field, state: State) -> State:
        penalty, folds, groups = map(field.get, ("penalty", "folds", "groups"))
        field.require(not state.has_factor, "that of a fit without a factor")
        found = read_findings(field.get("path"), len(state.design.columns))
        is_chosen = isinstance(penalty.value, str)
        penalty.require(is_chosen == found.is_validated, "in accord with the path")
        estimator = cls(
            penalty.choice(_RULES) if is_chosen else penalty.number(0),
            field.get("l1_ratio").number(0),
            field.get("keep").texts(),
            folds.value if isinstance(folds.value, str) else folds.whole_or_null(1),
            groups.text_or_null(),
            field.get("ordered").flag(),
            field.get("seed").whole(),
        )
        return estimator._with_findings(state, found)


@dataclass(frozen=True)
class Ridge(Lasso):
    """The `Lasso` whose ``l1_ratio`` is 0; see `linreg.ridge`."""

    name = "ridge"
    title = "Ridge regression"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.l1_ratio:
            raise OptionError("Ridge has an l1_ratio of 0. For another, use lasso(fit, l1_ratio=).")


def _is_up_to(value: Any, most: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and bool(0 <= value <= most)

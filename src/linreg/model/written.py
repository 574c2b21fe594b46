"""A fit whose large factors are written as terms, and absorbed: ``y ~ x + C(firm)``.

Its state has the design as written, and in `Written` the fit of ``y ~ x | firm``, whose effects
give every level's coefficient. Code that knows of `Written` reads that fit. Any other code that
reads the factor or the meat of all p columns triggers `written_out`, which is slow but right.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats, Integers, Mask
from linreg.design.columns import Column, Term
from linreg.design.condensed import Condensed
from linreg.design.conversion import Span
from linreg.design.design import Design
from linreg.design.large_factors import category_of, in_runs, level_weights, slope_positions
from linreg.errors import ModelError
from linreg.linalg.extended import Pair, multiply
from linreg.model.aliasing import Aliases, aliases
from linreg.model.deferred import deferred
from linreg.model.effects import weighted_effects
from linreg.model.estimator import Estimator
from linreg.model.reported import reported_residual, reported_solution
from linreg.model.state import State
from linreg.model.written_aliases import are_dependencies_known, written_aliases


class SavedErrors(NamedTuple):
    """What a saved fit has in place of the covariance of all p columns. Each array is (p,)."""

    errors: Floats
    df: Floats
    takes_in_nested: Mask
    overall: tuple[Any, ...]
    """The `inference.wald.FTest` of all the predictors."""


@dataclass(eq=False)
class Written:
    """Large factors as the formula has them, and the fit that absorbs them."""

    design: Design
    factors: list[Term]
    within: State
    estimator: Estimator
    solve: Callable[["Written"], State]
    """Gives the classical fit of all the columns."""
    with_sandwich: Callable[[State], State] | None = None
    """Gives that fit the covariance of ``within``."""
    fixed_effects: Mask | None = None
    """`Covariance.fixed_effects`, for all p coefficients."""
    saved: SavedErrors | None = None
    is_folded: bool = False
    """If so, the levels' errors are not worked out, and are NaN."""

    @functools.cached_property
    def slopes(self) -> Integers:
        """Where the columns of ``within`` are in the design."""
        return slope_positions(self.design, self.factors)

    @functools.cached_property
    def written_out(self) -> State:
        """The same fit with a column for each level, which takes some p x p matrices."""
        state = self.solve(self)
        if state.rank != self.within.hat_rank:
            raise ModelError(
                f"Some terms so nearly follow from the levels of {self.factors[0].label} that they "
                "cannot be told from them accurately. Remove them."
            )
        return state

    @property
    def are_all_nested(self) -> bool:
        """Whether the large factors lie within the clusters so that no level has an error."""
        if self.fixed_effects is None or self.within.covariance.fixed_effects is not None:
            return False  # the mask may then be a small factor's doing
        return bool(np.delete(self.fixed_effects | ~self.aliases.is_solved, self.slopes).all())

    def condensed(self) -> Condensed:
        """Rows that stand in for all, given one factor: each level's means, and what they leave."""
        within, (term,) = self.within, self.factors
        assert within.absorbed is not None
        roots, factor = np.sqrt(within.absorbed.totals), within.solution.factor
        sources, category = within.design.sources, category_of(self.design, term)
        codes = category.codes(at := sources.categories.index(category), full=True)
        columns = (*within.design.columns, within.design.response)
        left = Condensed.of_factor(Span(columns, within.basis), factor, False).rows
        means = multiply(within.absorbed.effects, Pair(roots))
        below = np.zeros((len(roots), len(columns)))
        rows = (
            np.block([[left.high, means.high], [below, np.diag(roots)]]),
            np.block([[left.low, means.low], [below, np.zeros((len(roots), len(roots)))]]),
        )
        categories = list(sources.categories)
        categories[at] = replace(category, contrast="treatment")  # whose codes are indicators
        basis = within.basis._replace(sources=sources._replace(categories=categories))
        span = Span((*columns, *(Column("", codes=frozenset([code])) for code in codes)), basis)
        return Condensed(span, Pair(*rows), np.append(factor.magnitudes, roots), True)

    @functools.cached_property
    def covariance(self) -> Any:
        """The covariance of all the columns."""
        whole = self.written_out  # which refuses a fit that was saved under a sandwich
        assert self.with_sandwich is not None
        return self.with_sandwich(whole).covariance

    @functools.cached_property
    def aliases(self) -> Aliases:
        """The columns without a coefficient, chosen as they are when all are written out."""
        return written_aliases(self.design, self.factors, self.within)

    def runs(self, *, with_levels: bool = True) -> Iterator[tuple[Integers, Any]]:
        """The positions of the intercept and the levels' coefficients, with their `level_weights`.

        An aliased level's effect is zero, so the others' are measured from it.
        """
        design, factors = self.design, self.factors
        positions = np.delete(np.arange(len(design.columns)), self.slopes)
        positions = positions if with_levels else positions[: design.model.intercept]
        among = {i: each for i, each in self.aliases.dependencies if i not in self.slopes}
        if among:
            shares = scipy.sparse.csr_array(np.transpose(list(among.values())))
            aliased = level_weights(design, factors, np.array(list(among)))
        for some, weights in in_runs(design, factors, positions):
            yield some, weights - shares[some] @ aliased if among else weights

    @property
    def is_faithful(self) -> bool:
        """Whether ``within`` leaves out the slopes that the written-out fit would."""
        if not are_dependencies_known(self.within):
            return False
        is_solved = self.within.remember(aliases).is_solved
        return np.array_equal(self.aliases.is_solved[self.slopes], is_solved)

    @functools.cached_property
    def coefficients(self) -> Floats:
        """The p coefficients. The value of an aliased one means nothing."""
        values, residual = np.empty(len(self.design.columns)), reported_residual(self.within)
        values[self.slopes] = reported_solution(self.within).coefficients
        for positions, weights in self.runs():
            values[positions] = weighted_effects(self.within, weights, residual)[:, 0]
        return values

    def state(self, note: str = "", keywords: Mapping[str, str | bool] | None = None) -> State:
        """The state of the model as it is written."""
        within, covariance = self.within, self.within.covariance
        if covariance.meat is not None:
            known = _without(covariance, "meat", "nested", "meat_variance")
            known["fixed_effects"] = self.fixed_effects
            covariance = deferred(lambda: self.covariance, **known)
        estimate = _without(within.estimate._replace(estimator=self.estimator), "coefficients")
        state = replace(
            within,
            design=self.design,
            basis=deferred(lambda: self.written_out.basis),
            solution=deferred(lambda: self.written_out.solution, method=within.solution.method),
            estimate=deferred(lambda: self.written_out.estimate, **estimate),
            covariance=covariance,
            note=note,
            keywords=keywords or {},
            transform=None,
        )
        state.written = self
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without what was written out."""
        return Written, tuple(getattr(self, name) for name in self.__match_args__)


def without_level_errors(state: State, hidden: list[Term]) -> State:
    """The fit for a report that leaves out these terms. Several factors' errors are costly."""
    written = state.written
    if not written or len(written.factors) == 1 or any(t not in hidden for t in written.factors):
        return state
    return replace(written, is_folded=True).state(state.note, state.keywords)


def _without(record: Any, *names: str) -> dict[str, Any]:
    return {key: value for key, value in record._asdict().items() if key not in names}

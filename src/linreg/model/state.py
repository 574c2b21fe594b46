"""The one record behind a fit. Every statistic is a plain function of it."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.data.rows import Counts, Rows
from linreg.design.basis import Basis
from linreg.design.design import Design
from linreg.design.sparse_basis import is_sparse, sparse_columns
from linreg.errors import ModelError
from linreg.linalg.blocks import map_products, sum_blocks
from linreg.linalg.extended import FULL_SLICES, Pair, rounded_product
from linreg.linalg.factor import Factor
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.solver import Solution, slices_for_rows
from linreg.model.absorbed import Absorbed
from linreg.model.covariance import Covariance
from linreg.model.estimator import Capability, Estimator, Likelihood
from linreg.model.transform import Transform, read_basis

if TYPE_CHECKING:
    from linreg.model.written import Written

_Result = TypeVar("_Result")
_Watch = Callable[[slice, Floats], None]

Cell = tuple[Any, ...]
"""A level of each of some predictors. That of a number is 0, 1, or None if it may be neither."""
CellCounts = Mapping[tuple[str, ...], Counter[Cell]]
"""For each of some groups of predictors, the observations in each cell."""
Constraint = Mapping[str, float]
"""Weights on some predictors, with which their sum is the same in every row."""


class Estimate(NamedTuple):
    """What an estimator found. The design's geometry is apart from it, in the factor."""

    estimator: Estimator
    coefficients: Floats
    """Shape (p,); zero for an aliased column."""
    scale: float
    """Sigma."""
    residual_length: float
    """The root of the residual sum of squares; zero if that is only rounding."""
    explained: float
    """The root of the explained sum of squares. Both are NaN if the estimator has no such sums."""
    combination: Pair | None = None
    """``[-beta, 1]``, which gives the residuals from the basis; None if it is the factor's own."""
    other_parameters: tuple[str, ...] = ()
    """The names of those that take a degree of freedom each, but are no coefficients."""
    converged: bool = True
    findings: Any = None
    """The estimator's own record, which nothing else reads."""
    effective_parameters: Any = None
    """The trace of the hat matrix, if a penalty makes that less than the number of coefficients."""


class RowFacts(NamedTuple):
    """What a fit that holds no rows knows of them. `model.row_facts` reads it, or the rows."""

    why: str
    """Why there are no rows, and how to get them: the end of an error's message."""
    counts: Counts
    ranges: tuple[Floats, Floats]
    """The least and the greatest value of each variable. Those of the response may be lacking."""
    moments: tuple[Floats, Floats]
    """Each predictor's mean and standard deviation. Those of a factor mean nothing."""
    offset_means: tuple[float, ...]
    constant: Floats | None
    """The whitened coordinates of a constant of length 1, if it is spanned but is no column."""
    greatest_leverage: float = math.inf
    """No row has a greater x'(X'WX)⁻¹x."""
    cells: CellCounts | None = None
    constraints: tuple[Constraint, ...] | None = None
    """This and ``cells`` are None if the fit was saved without them."""


@dataclass(slots=True, eq=False)
class State:
    """A solved model. Nothing in it changes, and its arrays are never handed out."""

    design: Design
    basis: Basis
    solution: Solution
    """The least-squares solution, whatever the estimator, if the state `has_factor`."""
    estimate: Estimate
    observations: int
    total_weight: float
    spans_constant: bool
    log_precision: float
    """The sum over observations of the log of the precision weight."""
    kept_rows: Rows | None
    covariance: Covariance = Covariance()  # noqa: RUF009 - it is immutable
    note: str = ""
    """How the model was chosen, which its errors and p-values do not allow for."""
    row_facts: RowFacts | None = None
    """Stands in for ``kept_rows`` if that is None."""
    keywords: Mapping[str, str | bool] = field(default_factory=dict)
    """The shared keywords of the call that were names or flags, for `Fit.update`."""
    transform: Transform | None = None
    """What changes the basis's columns before they are solved for, if anything."""
    fixed_levels: Any = None
    """Under a sandwich, the `covariance.fixed_levels.FixedLevels` of written-out fixed effects."""
    written: "Written | None" = field(default=None, init=False)
    """Set if large factors among the terms were absorbed. A changed copy of the state lacks it."""
    _cache: dict[object, Any] = field(default_factory=dict, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the cache."""
        if self.written:
            return self.written.state, (self.note, self.keywords)
        return State, tuple(getattr(self, name) for name in self.__match_args__)

    @property
    def rows(self) -> Rows:
        if self.kept_rows is None:
            raise self.lacks_rows("This")
        return self.kept_rows

    def lacks_rows(self, what: str) -> ModelError:
        assert self.row_facts is not None
        return ModelError(f"{what} needs the rows of the data. {self.row_facts.why}")

    @property
    def counts(self) -> Counts:
        return self.rows.counts if self.row_facts is None else self.row_facts.counts

    @property
    def rank(self) -> int:
        if self.written:
            return self.solved.hat_rank
        return len(self.design.columns) - len(self.solution.factor.aliased)

    @property
    def has_factor(self) -> bool:
        """False if it was made by `model.unfactored`, and has no whitened coordinates."""
        return bool(self.solved.solution.factor.triangle.size)

    @property
    def has_aliases(self) -> bool:
        return self.rank < len(self.design.columns)

    @property
    def solved(self) -> "State":
        """The fit that was solved, which absorbs any large factors. Its residuals are these."""
        return self.written.within if self.written else self

    @property
    def has_sandwich(self) -> bool:
        """Whether the covariance has a meat, which this does not work out."""
        return self.solved.covariance.meat is not None

    @property
    def absorbed(self) -> Absorbed | None:
        return self.transform.absorbed if self.transform else None

    @property
    def absorbed_factors(self) -> AbsorbedFactors:
        """The rows' levels and their equations, for a fit that has absorbed effects and rows."""
        assert self.absorbed is not None
        assert self.absorbed.factors is not None
        return self.absorbed.factors

    @property
    def hat_rank(self) -> int:
        """The rank with that of any absorbed effects, which is the sum of the leverages."""
        return self.rank + (self.absorbed.parameters if self.absorbed else 0)

    @property
    def sandwich_observations(self) -> int:
        """The observations that have a score: all but the singletons of fixed effects."""
        effects = self.fixed_levels or self.solved.absorbed
        return self.observations - (effects.singleton_count if effects else 0)

    @property
    def parameters(self) -> int:
        """The coefficients and the other parameters, which hidden columns would count twice."""
        if (effective := self.estimate.effective_parameters) is not None:
            return effective  # type: ignore[no-any-return]
        taken = self.transform.parameters if self.transform else 0
        return self.rank - self.design.hidden_count + len(self.estimate.other_parameters) + taken

    @property
    def df_resid(self) -> int:
        return self.observations - self.parameters

    @property
    def df_tests(self) -> int:
        """The degrees of freedom of t and F, unless the covariance has others for a hypothesis."""
        return self.covariance.df or self.df_resid

    @property
    def df_model(self) -> int:
        return self.parameters - self.spans_constant

    @property
    def residual_length(self) -> float:
        return self.estimate.residual_length

    @property
    def explained(self) -> float:
        return self.estimate.explained

    @property
    def scale(self) -> float:
        return self.estimate.scale

    @property
    def estimator(self) -> Estimator:
        return self.estimate.estimator

    @property
    def likelihood(self) -> Likelihood | None:
        return self.estimator.likelihood(self)

    @property
    def fitted_factor(self) -> Factor:
        """The factor of a response that least squares would fit as the estimate fits the real one.

        For least squares that is the real one. Predictions and residuals come from its inverse.
        """
        is_own = self.estimate.combination is None
        return self.solution.factor if is_own else self.remember(_fitted_factor)

    @property
    def is_kept(self) -> Mask:
        """Which columns of the factor's inverse are predictors that are not aliased."""
        kept = np.zeros(self.solution.factor.inverse.high.shape[1], dtype=bool)
        kept[:-1] = True
        if aliased := self.solution.factor.aliased:
            kept[list(aliased)] = False
        return kept

    @property
    def kept_square(self) -> Any:
        """The index of the kept predictors' rows and columns, which copies only if it must."""
        if self.solution.factor.aliased:
            return np.ix_(self.is_kept, self.is_kept)
        return np.s_[:-1, :-1]

    @property
    def whitened_and_residual(self) -> list[int]:
        """The columns for `map_rows` that give the whitened predictors and then the residuals."""
        return [*np.flatnonzero(self.is_kept).tolist(), -1]

    def supports(self, *capabilities: Capability) -> bool:
        """Whether the estimator has them all. A covariance that refits gives it errors."""
        given = {Capability.WALD} if self.covariance.choice.refits else set()
        return self.estimator.capabilities >= set(capabilities) - given

    def require(self, capability: Capability, what: str) -> "State":
        """The state, unless its estimator lacks what the user's call ``what`` needs."""
        if capability not in self.estimator.capabilities and not self.supports(capability):
            raise ModelError(self.estimator.why_not(what, capability))
        return self

    def require_factor(self, what: str) -> "State":
        """The state, unless it lacks the factor, which the user's call ``what`` needs."""
        return self if self.has_factor else self.require(Capability.SUMS_OF_SQUARES, what)

    def refuse_absorbed(self, what: str, advice: str = "") -> "State":
        """The state, unless it has absorbed effects, which the user's call ``what`` cannot take."""
        if self.absorbed:
            advice = advice or "Write them as factors: + C(firm)."
            raise ModelError(f"{what} does not take absorbed effects. {advice}")
        return self

    def remember(self, compute: Callable[["State"], _Result]) -> _Result:
        """``compute(self)``, computed once. Threads that race compute the same value."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return self._cache[compute]  # type: ignore[no-any-return]

    def map_rows(
        self,
        work: Callable[[slice, Floats], _Result],
        columns: Any,
        new: Rows | None = None,
        watch: _Watch | None = None,
    ) -> list[_Result]:
        """Call ``work`` on blocks of ``[X y] @ inverse[:, columns]``, transposed and unweighted.

        The kept columns give whitened predictors, and the last the residuals. For ``new`` rows y
        counts as its origin. The product is as precise as the design's conditioning requires.
        ``columns`` may also be a `Pair` of combinations of the inverse's columns. ``watch`` is
        shown each block's stored values too, while they are in the cache.
        """
        return list(map_products(*self._pass(work, columns, new, watch)))

    def all_rows(self, columns: Any, new: Rows | None = None) -> Floats:
        """The blocks of `map_rows` side by side, for work that needs every row at once."""
        is_pair = isinstance(columns, Pair)
        count = (columns.high[0] if is_pair else self.solution.factor.norms[columns]).size
        whole = self.room_for_rows(count, new)
        self.map_rows(lambda block, values: np.copyto(whole[:, block], values), columns, new)
        return whole

    def room_for_rows(self, count: int, new: Rows | None = None) -> Floats:
        """An empty array of ``count`` numbers for each row, unless that is far too large."""
        return (self.rows if new is None else new).room_for(count)

    def sum_rows(self, work: Callable[[slice, Floats], Floats], columns: Any) -> Floats:
        """The sum of what `map_rows` would give, without holding it all."""
        return sum_blocks(*self._pass(work, columns, None, None))

    def _pass(
        self,
        work: Callable[[slice, Floats], _Result],
        columns: Any,
        new: Rows | None,
        watch: _Watch | None,
    ) -> tuple[Callable[[slice], _Result], int, int, int]:
        factor, basis = self.fitted_factor, self.basis
        rows, response = (self.rows, True) if new is None else (new, False)
        if not isinstance(columns, Pair):
            columns = factor.inverse.take((slice(None), columns))
        combinations = columns.transposed()
        slices = slices_for_rows(factor, residuals=response)
        if (absorbed := self.absorbed) and absorbed.withheld and absorbed.is_delicate:
            slices = FULL_SLICES  # what the effects would have cancelled is left to the product
        read = self.transform.read if self.transform else read_basis
        if not self.transform and is_sparse(basis, rows.length):
            sparse = sparse_columns(basis, rows, response=response)

            def on_sparse_block(block: slice) -> _Result:
                if watch:
                    watch(block, rows.values[:, block])
                values = sparse.read(block, bool(slices))
                return work(block, values.combine(combinations, slices, factor.norms))

            width = max(len(combinations.high), len(sparse.positions) + len(sparse.families))
            return on_sparse_block, rows.length, width, slices

        def on_block(block: slice) -> _Result:
            some, span = rows.packed(block)
            if watch:
                watch(block, some.values[:, span])
            values = read(basis, some, span, precise=bool(slices), new=not response)
            return work(block, rounded_product(combinations, values, slices, factor.norms))

        return on_block, rows.length, basis.layout.width, slices


def _fitted_factor(state: State) -> Factor:
    factor, combination = state.solution.factor, state.estimate.combination
    assert combination is not None
    inverse = Pair(
        *(np.broadcast_to(part, factor.triangle.shape).copy() for part in factor.inverse)
    )
    inverse.high[:, -1], inverse.low[:, -1] = combination
    length = state.scale * math.sqrt(state.df_resid) if state.scale > 0 else 0.0
    triangle = factor.triangle.copy()
    triangle[:, -1] = np.append(-triangle[:-1, :-1] @ combination.high[:-1], length)
    return factor._replace(triangle=triangle, inverse=inverse, residual=length, perfect=not length)


def residuals(state: State) -> Floats:
    """y - fitted, for use with `State.remember`."""
    if state.written:
        return state.solved.remember(residuals)
    return np.concatenate(state.map_rows(lambda _, values: values[0], [-1]))


def weighted_residuals(state: State) -> Floats:
    """Residuals times the roots of the precision weights, so that all have one variance.

    If the errors are correlated, they are the innovations.
    """
    if state.estimator.has_innovations:
        return state.estimator.innovations(state)
    return state.rows.times_root_precision(state.remember(residuals))

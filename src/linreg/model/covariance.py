"""What a covariance offers: `CovarianceType` is the rule, and `Covariance` its result on a fit.

Shapes are in whitened coordinates, of which there are r, the fit's rank.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.errors import ModelError, OptionError

if TYPE_CHECKING:
    from linreg.model.state import State


class CovarianceType:
    """What ``cov=`` stands for. A subclass gives `name` and `estimate`, and opts in to the rest."""

    name: str

    # The faults that it allows for, which the checkup then does not hold against the fit.
    allows_unequal_variance: ClassVar[bool] = False
    allows_dependence: ClassVar[bool] = False

    is_classical: ClassVar[bool] = False
    """Whether it needs nothing but the triangular factor."""
    in_batches: ClassVar[bool] = False
    """Whether `ols_by` and `rolling` may work out many at once, from `score_weights`."""
    df_vary: ClassVar[bool] = False
    """Whether each contrast has its own degrees of freedom, from `contrast_df`."""
    has_own_tests: ClassVar[bool] = False
    """Whether p-values and limits come from `t_test` and `joint_p_value`, and not from t and F."""
    refits: ClassVar[bool] = False
    """Whether it needs only the estimator's refit, and so gives errors to any estimator."""
    time: Any = None
    """What orders the rows, if it is told."""
    stands_for_values: bool = False
    """Whether its keys replaced the caller's values, and so name no column of other data."""

    # Sentences for the user about the estimates that take in `Covariance.nested`.
    why_nested: str = ""
    remedy: str = ""

    def columns(self) -> dict[str, Any]:
        """The groupings that it needs, by their key in `Rows.clusters`: a name or values each."""
        return {}

    def has_values(self) -> bool:
        """Whether any of its `columns` came as values, which `with_keys` must remember."""
        given = self.columns().values()
        return self.stands_for_values or not all(isinstance(each, str) for each in given)

    def with_keys(self, keys: Sequence[str]) -> Self:
        """This type without the caller's data, for rows that hold its `columns` as ``keys``."""
        return self

    def with_index(self, index: pd.Index) -> Self:
        """This type with whatever it takes from the rows' labels, which are about to be lost."""
        return self

    def require_chunks(self, piece: str) -> None:
        """Refuse a stream, unless `estimate` reads the rows only through its ``sums``."""
        raise OptionError(
            f"The {self.name} covariance needs all the rows at once, and cannot take a {piece} at "
            "a time. Fit the data in memory, or use another covariance."
        )

    def estimate(self, state: "State", sums: Any) -> "Covariance":
        """The covariance of a fit. ``sums`` is a `covariance.sums.Sums` over its rows."""
        raise NotImplementedError

    def row_meat(self, state: "State") -> "RowMeat":
        """The covariance of a fit with rows, for estimates that take in its absorbed effects."""
        raise ModelError(
            f"The {self.name} covariance is that of the slopes, and has no errors for estimates "
            "that take in absorbed effects. Use another, such as 'HC1' or Cluster(by)."
        )

    def score_weights(self, remainders: Any, n: Any, df_resid: Any) -> Any:
        """The weight of each row's squared score in the meat, given its 1 - leverage."""
        raise NotImplementedError

    def contrast_df(self, state: "State", contrasts: Floats) -> Floats:
        """The df of t, shape (m,), for each row of length 1 in ``contrasts``, shape (m, r)."""
        raise NotImplementedError

    def joint_df(self, state: "State", directions: Floats) -> tuple[float, float]:
        """A factor for Wald's F and its denominator df, for orthonormal ``directions`` (q, r)."""
        return 1.0, state.df_tests

    def t_test(
        self, state: "State", direction: Floats, t: float, level: float | None
    ) -> tuple[float, float, float]:
        """The p-value of t along a ``direction`` (r,) of length 1, and then the interval's reach.

        That is how many standard errors it goes below the estimate and above; NaN with no level.
        """
        raise NotImplementedError

    def joint_p_value(self, state: "State", directions: Floats, distances: Floats) -> float:
        """Wald's p-value for a fit ``distances`` (q,) off the null along ``directions`` (q, r)."""
        raise NotImplementedError

    def greatest_rank(self, state: "State") -> int:
        """The most equations that it can test together."""
        return state.rank

    def why_no_variance(self) -> str:
        """Sentences for the user on why an estimate with no nested effect may have no variance."""
        return (
            "There is no variance with too few groups, or when an estimate rests on rows or whole "
            "clusters that are fitted exactly. Merge such levels, or use another covariance."
        )

    def settings(self) -> dict[str, Any]:
        """What a saved fit must hold of it besides its name, as JSON."""
        return {}

    def with_settings(self, field: Any) -> Self:
        """This type with the `settings` that are in a `stored.fields.Field`."""
        return self

    def infer_nested(self, state: "State") -> Floats | None:
        """`Covariance.nested` for a fit that was saved without it."""
        return None


class Classical(CovarianceType):
    """sigma² (X'WX)⁻¹, for independent errors of equal variance."""

    name = "classical"
    is_classical = in_batches = True

    def require_chunks(self, piece: str) -> None:
        """A stream will do, since the classical covariance needs no rows."""

    def estimate(self, state: "State", sums: Any) -> "Covariance":
        return Covariance()


CLASSICAL = Classical()


class RowMeat(NamedTuple):
    """A meat along any unweighted column v (n,) that the model spans: s'Ks, for s = ``sums`` v."""

    sums: Any
    """Sparse, (G, n): it makes scores of a column, and adds them up by cluster if there are any."""
    kernel: Any
    """K: sparse and symmetric, (G, G)."""
    nested: Floats
    """A few rows (j, n) that give zero on v, unless it takes in noise that the meat lacks."""
    meat_variance: Any = None
    """`Covariance.meat_variance`, with ``axes`` (k, n) that map v."""


class Covariance(NamedTuple):
    """The coefficients' covariance is sigma² times ``meat``, in whitened coordinates."""

    name: str = CLASSICAL.name
    meat: Floats | None = None
    """Shape (r, r). None stands for the identity."""
    df: int | None = None
    """For t and F, if not the residual df. The ``choice`` may refine it for each hypothesis."""
    detail: str = ""
    choice: CovarianceType = CLASSICAL
    """The type that gave it, without any data of the caller's."""
    nested: Floats | None = None
    """Rows (3, r) that mix the effects within one cluster or row, whose noise the meat lacks."""
    fixed_effects: Mask | None = None
    """The coefficients that take in a wholly nested factor. Their NaN errors need no warning."""
    warning: str = ""
    """Why some errors are not to be trusted, though they are given."""
    doubted: tuple[str, ...] = ()
    """The coefficients that the warning is about, unless it is about all."""
    meat_variance: Any = None
    """What CR2's df follow from: a record of `covariance.meat_variance`, along its ``axes``."""
    corrections: tuple[float, ...] = ()
    """What multiplies the squared totals of each grouping, which a fit with rows knows."""
    lags: int = 0
    """The last lag between those totals, if they are periods."""
    units: Any = None
    """The sums by cluster from which `covariance.wild` makes its draws."""
    saved_tests: Any = None
    """A `covariance.saved_tests.SavedTests`, in a saved fit whose tests would need the rows."""

    @property
    def tests(self) -> CovarianceType:
        """What to ask for `contrast_df`, `joint_df`, `t_test` and `joint_p_value`."""
        return self.saved_tests or self.choice

"""CR1: errors that may be correlated within clusters.

With s the sum of the scores in each of G clusters, the meat is (n - 1) / (n - k) G / (G - 1)
sum(s s'). For two groupings it is that of each, less that of their intersection (Cameron, Gelbach
and Miller, 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.covariance.blind_columns import nested_columns
from linreg.covariance.effective_clusters import few_clusters_warning
from linreg.covariance.nested_effects import WHY_NESTED, find_nested, nested_without_rows
from linreg.covariance.scores import squared_totals, summing_matrix, with_intersection
from linreg.covariance.sums import Sums
from linreg.data.clusters import as_groupings, readable_again
from linreg.errors import DataError, check_option
from linreg.model.covariance import Covariance, CovarianceType, RowMeat
from linreg.model.degeneracy import why_no_inference
from linreg.model.state import State


@dataclass(frozen=True, eq=False)
class Cluster:
    """Errors that may be correlated within groups: ``cov=Cluster("firm")``.

    Effects nested in the clusters, such as ``C(firm)``, have NaN errors of their own.

    Parameters
    ----------
    by
        A column's name or its values, or under CR1 a list of two for two-way clusters.
    kind
        ``"CR1"`` is the usual estimator, whose tests have one df fewer than there are groups. With
        few or unequal groups use ``"CR2"``, which allows for their leverage and gives each test
        Bell and McCaffrey's df. ``"CR3"`` is the jackknife, with the df of CR1.

    Examples
    --------
    >>> import linreg as lr
    >>> data = {"y": [1, 2, 4, 5, 9, 7], "x": [1, 2, 3, 4, 5, 6], "g": list("aabbcc")}
    >>> lr.ols("y ~ x", data, cov=lr.Cluster("g")).test("x = 0").df
    2
    >>> round(lr.ols("y ~ x", data, cov=lr.Cluster("g", kind="CR2")).test("x = 0").df, 2)
    1.24
    """

    by: Any
    kind: str = "CR1"

    def __post_init__(self) -> None:
        check_option("kind", self.kind, ("CR1", "CR2", "CR3"))
        object.__setattr__(self, "by", readable_again(self.by))


@dataclass(frozen=True, eq=False)
class CR1(CovarianceType):
    """The type behind `Cluster`."""

    by: Any = None
    stands_for_values: bool = False

    name = "clustered"
    allows_unequal_variance = allows_dependence = True
    why_nested = WHY_NESTED
    remedy = (
        "A level or a treatment whose rows are all in one cluster is such an effect. Merge it with "
        "another, or use finer clusters. If the terms are indicators made by hand, write them as a "
        "factor, such as C(firm), which does not inflate the other errors."
    )
    if_few = "Cluster(by, kind='CR2') allows for that."

    def estimate(self, state: State, sums: Sums) -> Covariance:
        totals, find_nesting, concentrations, counts, absorbed_within = sums.by_cluster(state)
        covariance = Covariance(self.name, None, *self.df_and_detail(counts), self)
        if why_no_inference(state):
            return covariance
        meats = [squared_totals(each) for each in totals]
        nested, fixed_effects, uncounted = find_nested(
            state, totals[:2], meats[:2], find_nesting, lambda fit: sums.by_cluster(fit).totals[:2]
        )
        of_rows = (state.sandwich_observations - 1) / (state.df_resid + uncounted + absorbed_within)
        corrections = tuple(
            sign * g / (g - 1) * of_rows for sign, g in zip((1, 1, -1), counts, strict=False)
        )
        meat: Any = sum(times * each for times, each in zip(corrections, meats, strict=True))
        covariance = covariance._replace(
            meat=meat, nested=nested, fixed_effects=fixed_effects, corrections=corrections
        )
        covariance = self.adjusted(state, covariance, totals[0], counts[0])
        if self.df_vary:  # its df allow for few clusters
            return covariance
        few, doubted = few_clusters_warning(state, covariance.nested, counts[:2], concentrations)
        if few:
            warning = f"{few} {self.if_few}"
            detail = f"{covariance.detail} {warning}"
            return covariance._replace(detail=detail, warning=warning, doubted=doubted)
        return covariance

    def row_meat(self, state: State) -> RowMeat:
        ways = [*state.rows.clusters.values()]
        sums = [summing_matrix(state, codes) for codes in with_intersection(ways)]
        corrections = np.repeat(state.covariance.corrections, [each.shape[0] for each in sums])
        kernel = scipy.sparse.diags_array(corrections)
        return RowMeat(scipy.sparse.vstack(sums, "csr"), kernel, nested_columns(state, ways))

    def adjusted(self, state: State, plain: Covariance, totals: Floats, count: int) -> Covariance:
        """What a subclass makes of CR1, ``plain``, given the ``count`` clusters' scores (r, G)."""
        return plain

    def df_and_detail(self, counts: Sequence[int]) -> tuple[int, str]:
        """The tests' df and the summary's sentence, given each grouping's number of clusters."""
        ways, df = dict(zip(self.by, counts, strict=False)), min(counts) - 1
        for name, count in ways.items():
            if count < 2:
                raise DataError(
                    f"Clustered errors need at least 2 groups, but {name!r} has only one."
                )
        by = " and ".join(f"{name} ({count:,} groups)" for name, count in ways.items())
        kind = "" if self.name == CR1.name else f" with {self.name}"
        tests = "each test has its own" if self.df_vary else f"tests have {df:,}"
        return df, f"Errors are clustered by {by}{kind}, so {tests} df."

    def greatest_rank(self, state: State) -> int:
        # The G totals of one grouping sum to zero.
        return state.df_tests if len(self.by) == 1 else state.rank

    def why_no_variance(self) -> str:
        if len(self.by) == 1:
            return super().why_no_variance()
        return (
            "The variance under two-way clusters is zero or negative there, as it can be with few "
            "groups. Cluster one way, or use another covariance."
        )

    def columns(self) -> dict[str, Any]:
        return as_groupings(self.by)

    def with_keys(self, keys: Sequence[str]) -> Self:
        return replace(self, by=list(keys), stands_for_values=self.has_values())

    def require_chunks(self, piece: str) -> None:
        """A cluster's total may be spread over any chunks."""

    def settings(self) -> dict[str, Any]:
        return {"clusters": list(self.by)}

    def with_settings(self, field: Any) -> Self:
        return replace(self, by=field.get("clusters").texts())

    def infer_nested(self, state: State) -> Floats | None:
        return nested_without_rows(state, self.by)

"""What is known of each fit, in arrays that the solvers fill in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linreg.arrays import AnyArray, Floats, Integers, Mask


def singular(name: str) -> str:
    """The reason for a fit in which the named column is aliased."""
    return f"The design is singular: in these rows {name} follows from the columns before it."


@dataclass(eq=False)
class Results:
    """An array for each result, with the fits along the last axis. No two threads share a fit."""

    observations: Integers
    rank: Integers
    """The coefficients that a fit is to have: all but those of the levels that it lacks."""
    is_absent: Mask
    """For each coefficient, the fits that lack its level."""
    is_open: Mask
    """The fits that have neither a result nor a reason yet."""
    has_tests: Mask
    """The fits that have estimates and tests. The others end up with a reason."""
    is_singular: Mask
    """The fits that have an aliased column. Those that have not failed are NaN there alone."""
    reasons: AnyArray
    coefficients: Floats
    errors: Floats
    residual: Floats
    """The root of the residual sum of squares. It is NaN for a fit that failed."""
    explained: Floats
    spans_constant: Mask
    df_t: Floats
    """A row for each coefficient, or a single row if all have the same degrees of freedom."""
    df_f: Floats
    """The denominator's, in the overall F test."""
    wald_f: Floats
    """The overall F statistic, under a covariance other than the classical one."""

    @classmethod
    def blank(cls, observations: Integers, is_absent: Mask, df_vary: bool) -> "Results":
        """All fits open, given their observations and the coefficients (p, fits) that they lack."""
        width, count = is_absent.shape
        rank = width - is_absent.sum(axis=0) if is_absent.any() else np.full(count, width)
        return cls(
            observations,
            rank,
            is_absent,
            is_open=np.ones(count, dtype=bool),
            has_tests=np.zeros(count, dtype=bool),
            is_singular=np.zeros(count, dtype=bool),
            reasons=np.empty(count, dtype=object),
            coefficients=np.full((width, count), np.nan),
            errors=np.full((width, count), np.nan),
            residual=np.full(count, np.nan),
            explained=np.full(count, np.nan),
            spans_constant=np.zeros(count, dtype=bool),
            df_t=np.tile((observations - rank).astype(float), (width if df_vary else 1, 1)),
            df_f=(observations - rank).astype(float),
            wald_f=np.full(count, np.nan),
        )

    @property
    def has_failed(self) -> Mask:
        return np.isnan(self.residual)

    def refuse(self, fits: Integers, causes: Integers, explain: Callable[[int], str]) -> None:
        """Close those of the fits that are open, with the words for each one's cause."""
        is_open = self.is_open[fits]
        if is_open.any():
            self.explain(fits[is_open], causes[is_open], explain)
            self.is_open[fits] = False

    def explain(self, fits: Integers, causes: Integers, words: Callable[[int], str]) -> None:
        """Give the fits their reasons, which are worded once for each cause."""
        distinct, which = np.unique(causes, return_inverse=True)
        self.reasons[fits] = np.array(list(map(words, distinct.tolist())), dtype=object)[which]

    def copy(self, originals: Integers, fits: Integers) -> None:
        """Give each of the fits all that is known of its original."""
        for values in vars(self).values():
            values[..., fits] = values[..., originals]

"""What is known of each fit, in arrays that the solvers fill in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.model.aliasing import dependencies
from linreg.model.state import State


def singular(name: str) -> str:
    """The reason for a fit in which the named column is aliased."""
    return f"The design is singular: in these rows {name} follows from the columns before it."


class Results:
    """An array for each result, with the fits along the last axis. No two threads share a fit."""

    def __init__(self, observations: Integers, is_absent: Mask, df_vary: bool) -> None:
        """All fits open, given their observations and the coefficients (p, fits) that they lack."""
        width, count = is_absent.shape
        self.observations, self.is_absent = observations, is_absent
        self.rank = width - is_absent.sum(axis=0) if is_absent.any() else np.full(count, width)
        """The coefficients that a fit is to have: all but those of the levels that it lacks."""
        self.is_open = np.ones(count, dtype=bool)
        """The fits that have neither a result nor a reason yet."""
        self.has_tests = np.zeros(count, dtype=bool)
        """The fits that have estimates and tests. The others end up with a reason."""
        self.is_singular = np.zeros(count, dtype=bool)
        """The fits that have an aliased column. Those that have not failed are NaN there alone."""
        self.reasons = np.empty(count, dtype=object)
        # As one array they get huge pages, which are several times quicker to come by.
        table = np.full((3 * width + (width if df_vary else 1) + 5, count), np.nan)
        self.combinations, table = table[: width + 1], table[width + 1 :]
        """``[-beta, 1]`` for the `Columns` about a fit's origin; Q'y if it `is_whole`."""
        self.is_whole = np.zeros(count, dtype=bool)
        """The responses that were solved by the factor of the whole design."""
        self.origins = np.full(count, -1)
        """The row about which a fit was solved in a batch; else -1."""
        self.coefficients, self.errors = table[:width], table[width : 2 * width]
        self.residual: Floats = table[-3]
        """The root of the residual sum of squares. It is NaN for a fit that failed."""
        self.explained = table[-2]
        self.spans_constant = np.zeros(count, dtype=bool)
        self.df_f, self.df_t = table[-4], table[2 * width : -4]
        """Those of the overall F test, and of t: one row, or a row for each coefficient."""
        table[2 * width : -3] = observations - self.rank
        self.wald_f = table[-1]
        """The overall F statistic, under a covariance other than the classical one."""

    @property
    def has_failed(self) -> Mask:
        return np.isnan(self.residual)

    def record_design(self, fits: Any, state: State) -> None:
        """Enter what follows from the design of a state, for fits that no batch has solved."""
        is_singular = bool(state.solution.factor.aliased)
        reason = f"Aliased: in these rows {dependencies(state)}." if is_singular else None
        self.rank[fits], self.is_singular[fits], self.origins[fits] = state.rank, is_singular, -1
        self.spans_constant[fits], self.reasons[fits] = state.spans_constant, reason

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

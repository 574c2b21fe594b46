"""Least squares on some of a fit's columns, from its factor alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import ModelError
from linreg.fit.arguments import state_behind
from linreg.fit.fit import Fit
from linreg.linalg.extended import ROUNDOFF
from linreg.linalg.factor import ALIASED_BELOW, PERFECT_BELOW, invert, rounding_limit
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.selection.marginality import members

# Triangularising again rounds again, so the solver's limits on rounding need some room.
_SLACK = 4


class Candidate(NamedTuple):
    """A model, as its set of terms (a bit for each), its rank and its RSS."""

    terms: int
    rank: int
    rss: float
    """In units of `Candidates.unit` squared; zero if it is only rounding."""


def state_of(fit: Fit, caller: str) -> State:
    """The state of a fit, if selection applies to it."""
    state = state_behind(fit, caller).require(Capability.SUBMODELS, caller)
    if state.kept_rows is None and not state.covariance.choice.is_classical:
        raise ModelError(
            f"{caller} needs the rows for the {state.covariance.name} errors of another model, and "
            "this fit does not hold them. Select with fit.with_cov('classical'), then fit the "
            "chosen formula with cov=."
        )
    return require_spare_rows(state)


def require_spare_rows(state: State) -> State:
    """The state, unless it is saturated."""
    if not state.df_resid:
        raise ModelError(
            f"The fit has as many coefficients as observations ({state.observations:,}), so it "
            "would win on any data. Start from fewer terms."
        )
    return state


class Candidates:
    """The models made of some ``groups`` of columns, by default the terms, and of all the rest.

    The triangle has the inner products of the weighted ``[X y]``, so it stands in for the rows.
    """

    def __init__(self, state: State, groups: Sequence[Sequence[int]] | None = None) -> None:
        self.state, factor = state, state.solution.factor
        self.groups = groups or [term.columns for term in state.design.terms]
        self.everything = (1 << len(self.groups)) - 1
        grouped = {column for group in self.groups for column in group}
        self.always = [i for i in range(len(state.design.columns)) if i not in grouped]
        self._norms = np.where(factor.norms > 0, factor.norms, 1.0)
        self.unit = float(self._norms[-1])
        self._matrix = np.triu(factor.triangle) / self._norms
        self._matrix[list(factor.aliased)] = 0.0
        self._matrix[-1, -1] = state.residual_length / self.unit
        self.floor = 0.0
        """The largest sum of squares that is only rounding."""
        if factor.perfect:
            noise = PERFECT_BELOW * factor.magnitudes + len(self._norms) * ROUNDOFF * factor.norms
            cancelled = noise @ np.abs(factor.inverse.high[:, -1])
            self.floor = float(_SLACK * cancelled / self.unit) ** 2

    def columns(self, terms: int) -> list[int]:
        """The positions of the design's columns in the model with this set of terms."""
        return [*self.always, *(column for i in members(terms) for column in self.groups[i])]

    def triangle(self, columns: Sequence[int]) -> Floats:
        """The (k + 1, k + 1) triangular factor of k columns and the response."""
        return np.asarray(np.linalg.qr(self._matrix[:, [*columns, -1]], mode="r"), float)

    def independent(self, columns: Sequence[int]) -> list[int]:
        """The columns less those that are aliased with earlier ones, by the solver's own test."""
        factor = self.state.solution.factor
        if not factor.aliased:
            return list(columns)
        kept = [column for column in columns if factor.norms[column]]
        while kept:
            triangle, norms = self.triangle(kept)[:-1, :-1], self._norms[kept]
            left = np.abs(triangle.diagonal())
            combinations = np.zeros((len(self._norms), len(kept)))
            with np.errstate(all="ignore"):  # only those up to the first aliased one matter
                pivots = np.where(left, triangle.diagonal(), 1.0)
                np.fill_diagonal(triangle, pivots)
                combinations[kept] = np.abs(invert(triangle) * pivots) * norms / norms[:, None]
                limits = rounding_limit(factor, _SLACK * ALIASED_BELOW, combinations, kept)
            if not (is_aliased := left * norms <= limits).any():
                break
            del kept[int(is_aliased.argmax())]
        return kept

    def solve(self, terms: int) -> Candidate:
        """The rank and RSS of the model with this set of terms."""
        columns = self.independent(self.columns(terms))
        return self._candidate(terms, len(columns), self.triangle(columns).item(-1) ** 2)

    def without_each(self, model: Candidate, terms: Sequence[int]) -> list[Candidate]:
        """The model less each of the terms in turn.

        Dropping a column adds its squared coefficient over its unit variance to the RSS.
        """
        quick: dict[int, float] = {}
        if terms and not self.state.solution.factor.aliased:
            columns = self.columns(model.terms)
            triangle = self.triangle(columns)
            inverse = invert(triangle[:-1, :-1])
            costs = (inverse @ triangle[:-1, -1]) ** 2 / np.square(inverse).sum(axis=1)
            quick = dict(zip(columns, (model.rss + costs).tolist(), strict=True))
        return [self._neighbour(model, term, quick, -1) for term in terms]

    def with_each(self, model: Candidate, terms: Sequence[int]) -> list[Candidate]:
        """The model plus each of the terms in turn.

        Adding a column regresses the residuals on what the model leaves of that column.
        """
        quick: dict[int, float] = {}
        if terms and not self.state.solution.factor.aliased:
            columns, new = self.columns(model.terms), [self.groups[term][0] for term in terms]
            left = self.triangle([*columns, *new])[model.rank :, model.rank :]
            x, y = left[:, :-1], left[:, -1:]
            residuals = y - x * ((x * y).sum(axis=0) / np.square(x).sum(axis=0))
            quick = dict(zip(new, np.square(residuals).sum(axis=0).tolist(), strict=True))
        return [self._neighbour(model, term, quick, 1) for term in terms]

    def _neighbour(
        self, model: Candidate, term: int, quick: dict[int, float], change: int
    ) -> Candidate:
        terms, group = model.terms ^ 1 << term, self.groups[term]
        if quick and len(group) == 1:
            return self._candidate(terms, model.rank + change, quick[group[0]])
        found = self.solve(terms)
        # The same span must tie exactly, or rounding would decide.
        return model._replace(terms=terms) if found.rank == model.rank else found

    def _candidate(self, terms: int, rank: int, rss: float) -> Candidate:
        return Candidate(terms, rank, rss if rss > self.floor else 0.0)

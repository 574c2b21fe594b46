"""The tests of a saved fit, if its covariance takes each one's df or p-value from the rows.

The answers for the coefficient table and the overall F are saved, and other questions are refused.
"""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import ModelError, listing
from linreg.inference.combinations import df_of, quiet_errors_of
from linreg.inference.hypotheses import regression_f
from linreg.inference.subspaces import regression_subspace
from linreg.linalg.solver import row_lengths
from linreg.model.reported import reported_solution
from linreg.model.state import State

LEVELS = (0.8, 0.9, 0.95, 0.99)
"""The confidence levels at which limits are saved, if they do not follow from the df."""

# Two questions that differ by less than this are one question, rounded in two ways.
_SAME = 1e-9


class SavedTests(NamedTuple):
    """Stands in for the methods of `CovarianceType` with the same names, for m coefficients."""

    positions: Integers
    """Of the columns, hidden ones too, whose coefficients have errors."""
    directions: Floats
    """Those coefficients' whitened rows, of length 1, shape (m, r)."""
    t: Floats
    answers: Floats
    """For each, its df; or if the covariance has its own tests, its p-value and then how many
    errors the limits are below and above it at each of the `LEVELS`."""
    overall: Floats
    """The overall test's `joint_df`, and then its p-value."""

    def contrast_df(self, state: State, contrasts: Floats) -> Floats:
        df, has_error = np.full(len(contrasts), np.nan), quiet_errors_of(state, contrasts) > 0
        df[has_error] = self.answers[self._places(state, contrasts[has_error]), 0]
        return df

    def t_test(
        self, state: State, direction: Floats, t: float, level: float | None
    ) -> tuple[float, float, float]:
        (place,) = self._places(state, direction[None])
        way = 1 if direction @ self.directions[place] > 0 else -1
        if not math.isclose(way * t, self.t[place], rel_tol=_SAME):
            _refuse(state)
        p_value, reaches = self.answers[place, 0], self.answers[place, 1:].reshape(-1, 2)
        if level is None:
            return float(p_value), math.nan, math.nan
        if (level := round(level, 14)) not in LEVELS:
            raise ModelError(
                f"An interval at level {level} needs the rows of the data. A saved "
                f"{state.covariance.name} has those at {listing(LEVELS)}."
            )
        below, above = reaches[LEVELS.index(level), ::way].tolist()
        return float(p_value), below, above

    def joint_df(self, state: State, directions: Floats) -> tuple[float, float]:
        if not state.covariance.choice.df_vary:
            return state.covariance.choice.joint_df(state, directions)
        if len(directions) == 1:
            return 1.0, self.contrast_df(state, directions).item()
        whole = regression_subspace(state).directions
        if not _is_close(whole.T @ whole, directions.T @ directions):
            _refuse(state)
        return float(self.overall[0]), float(self.overall[1])

    def joint_p_value(self, state: State, directions: Floats, distances: Floats) -> float:
        whole, its_distances, _ = regression_subspace(state)
        is_overall = _is_close(whole.T @ whole, directions.T @ directions)
        if is_overall and _is_close(its_distances @ whole, distances @ directions):
            return float(self.overall[2])
        if len(directions) > 1:
            _refuse(state)
        t = distances / quiet_errors_of(state, directions)
        return self.t_test(state, directions[0], t.item(), None)[0]

    def _places(self, state: State, contrasts: Floats) -> Integers:
        """The coefficient that each contrast, of length 1, lies along."""
        places = np.empty(len(contrasts), dtype=np.intp)
        for i, cosines in enumerate(contrasts @ self.directions.T):
            # A cosine is too coarse to tell the coefficients of collinear columns apart.
            near = np.flatnonzero(np.abs(cosines) > 1 - _SAME)
            gaps = row_lengths(self.directions[near] * np.sign(cosines[near, None]) - contrasts[i])
            if not gaps.min(initial=1) < _SAME:
                _refuse(state)
            places[i] = near[gaps.argmin()]
        return places


def directions_and_t(state: State, positions: Any) -> tuple[Floats, Floats]:
    """The whitened rows of length 1, (m, r), and the t ratios of the columns at ``positions``."""
    solution = reported_solution(state)
    rows = solution.mapped[:-1][positions][:, state.is_kept]
    with np.errstate(all="ignore"):
        t = solution.coefficients[positions] / quiet_errors_of(state, rows)
        return rows / row_lengths(rows)[:, None], t


def tests_to_save(state: State) -> SavedTests:
    """Ask the fit's covariance everything that a summary or a table would."""
    tests, (directions, t) = state.covariance.tests, directions_and_t(state, slice(None))
    positions = np.flatnonzero(np.isfinite(t))
    directions, t = directions[positions], t[positions]
    if not state.covariance.choice.has_own_tests:
        answers = df_of(state, directions)[:, None]
    else:
        answers = np.empty((len(t), 1 + 2 * len(LEVELS)))
        for row, direction, own in zip(answers, directions, t, strict=True):
            found = np.array([tests.t_test(state, direction, own, level) for level in LEVELS])
            row[:] = found[0, 0], *found[:, 1:].ravel()
    overall, factor = regression_f(state), math.nan
    if not math.isnan(overall.statistic):
        factor = tests.joint_df(state, regression_subspace(state).directions)[0]
    return SavedTests(positions, directions, t, answers, np.array([factor, *overall[2:]]))


def _is_close(a: Floats, b: Floats) -> bool:
    return bool(np.linalg.norm(a - b) <= _SAME * np.linalg.norm(a))


def _refuse(state: State) -> NoReturn:
    raise state.lacks_rows(
        f"Under the {state.covariance.name} covariance, a test or interval other than those of the "
        "coefficient table and the overall F"
    )

"""Whether a few rows sway the fit."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers
from linreg.diagnostics import influence
from linreg.diagnostics.auxiliary import whitened_at
from linreg.diagnostics.checkup.account import Account
from linreg.diagnostics.checkup.diagnosis import FINE, PROBLEM, SLIGHT, Diagnosis, Fault
from linreg.diagnostics.checkup.evidence import ALPHA, FEWEST_DF, in_words, p_text
from linreg.diagnostics.checkup.outliers import LISTED_AT
from linreg.diagnostics.checkup.sample import Sample
from linreg.diagnostics.checkup.trial import Trial
from linreg.errors import LinregError, counted
from linreg.model.aliasing import is_aliased
from linreg.model.leverage import deletions
from linreg.model.reported import reported_solution
from linreg.model.solving import least_squares
from linreg.model.state import State, residuals, weighted_residuals
from linreg.stats.student import t_beyond

# Outliers matter if they move a coefficient by so many standard errors, or widen every interval so.
_LARGE_MOVE, _LARGE_WIDENING = 0.5, 1.05
# Past this Cook's distance the fit leaves about its own 50% confidence region.
_LARGE_DISTANCE = 1.0
# Groups of up to three are tried among so many rows of highest leverage.
_MOST_REMOTE, _LARGEST_GROUP = 6, 3
_MOST_WANTED = 50


class Singly(NamedTuple):
    """What leaving out one row at a time shows. Rows are positions, the most influential first."""

    distances: Floats
    outliers: Integers
    """As ``diagnostics.outliers()`` finds them."""
    swaying: Integers
    """Those of them that are far enough out to move the coefficients."""


def singly(state: State) -> Singly:
    """Cook's distances and Bonferroni's test, on all the rows."""
    distances = np.nan_to_num(influence.cooks(state))
    tests = max(state.observations - int(np.isnan(state.remember(deletions).remainder).sum()), 1)
    limit = t_beyond(state.df_resid - 1, LISTED_AT / tests)
    rows = np.flatnonzero(np.abs(state.remember(influence.student_residuals)) > limit)
    rows = rows[np.argsort(-distances[rows], kind="stable")]
    swaying = rows[distances[rows] * state.hat_rank > _LARGE_MOVE**2]
    return Singly(distances, rows, swaying[:_MOST_WANTED])


def check(state: State, sample: Sample, account: Account, alone: Singly) -> Diagnosis:
    """The gravest of: outliers, rows that fix a slope, and rows that sway the fit."""
    largest = float(alone.distances.max())
    usual = (
        f"One row at a time, the largest Cook's distance is {largest:,.2f} and the Bonferroni test "
        f"finds {counted(len(alone.outliers), 'outlier')}."
    )
    cause = next(iter(account.causes), "")
    found = [
        _outliers(state, sample, account),
        _lone_rows(state),
        _swaying(state, account, alone, cause),
        None if account.outliers else _listed(state, alone, cause),
    ]
    ranked = sorted(filter(None, found), key=lambda each: each.verdict != PROBLEM)
    worst = ranked[0] if ranked else Diagnosis(FINE, "")
    evidence = f"{worst.evidence} {usual}".strip()
    return worst._replace(evidence=evidence, size=max(worst.size, largest))


def _outliers(state: State, sample: Sample, account: Account) -> Diagnosis | None:
    if not (found := account.outliers):
        return None
    order = np.argsort(-found.sizes[found.is_outlier], kind="stable")
    rows = sample.positions[found.is_outlier][order]
    if len(sample) < state.observations:
        rows = np.append(rows, _like_them(state, sample, account))
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    change = _without(state, rows)
    is_large = change.move >= _LARGE_MOVE or change.widening >= _LARGE_WIDENING
    evidence = (
        f"{counted(len(rows), 'row')} {'lies' if len(rows) == 1 else 'lie'} far from the fit to "
        f"the others (adjusted {p_text(found.p_value)}). {change.words}"
    )
    verdict, at_fault = PROBLEM if is_large else SLIGHT, tuple(rows.tolist())
    return Diagnosis(
        verdict, evidence, Fault.OUTLIERS, change.distance, rows=at_fault, gain=account.gain
    )


def _like_them(state: State, sample: Sample, account: Account) -> Integers:
    """The rows, among all, that are as far from the fit to the sample's other rows."""
    assert account.outliers is not None
    rest, is_outlier = account.trial.sample, account.outliers.is_outlier
    roots = np.sqrt(rest.precision)
    errors = state.remember(residuals)
    step = np.linalg.lstsq((rest.columns * roots).T, errors[rest.positions] * roots, rcond=None)[0]
    if state.rank:
        errors = errors - np.concatenate(state.map_rows(lambda _, q: step @ q, state.is_kept))
    sizes = np.abs(errors if state.rows.precision is None else errors * state.rows.precision**0.5)
    level = max(LISTED_AT / state.observations, ALPHA * is_outlier.mean())
    limit = -special.ndtri(level / 2) * math.sqrt(np.mean(sizes[rest.positions] ** 2))
    rows = np.flatnonzero(sizes > max(limit, sizes[rest.positions].max()))
    return rows[np.argsort(-sizes[rows], kind="stable")]


def _swaying(state: State, account: Account, alone: Singly, cause: str) -> Diagnosis | None:
    """Rows that move the fit but are no outliers: singly, or a few of high leverage together."""
    rows = np.flatnonzero(alone.distances > _LARGE_DISTANCE)
    rows = rows[np.argsort(-alone.distances[rows], kind="stable")]
    # Any row of high leverage would move the fit if it were left out. It is suspect if it also
    # misses the others' fit, or is so far out that they say nothing about it.
    is_suspect = np.abs(state.remember(influence.student_residuals)[rows]) > 2
    is_unchecked = state.remember(deletions).leverage[rows] > 0.9
    is_grave = bool(np.any(is_suspect | is_unchecked))
    # An outlier out there sets the slope by itself, and any curve would only be bent to reach it.
    voids_fit = bool(np.isin(rows[is_unchecked], alone.outliers).any())
    cause = "" if voids_fit else cause
    evidence = ""
    group, p_value = _remote_group(account.trial)
    if p_value < ALPHA and not account.outliers:
        is_grave = True
        rows = np.array(list(dict.fromkeys([*rows, *account.trial.sample.positions[group]])))
        evidence = (
            f"At high leverage, {counted(len(group), 'row')} {'does' if len(group) == 1 else 'do'} "
            f"not follow the others (adjusted {p_text(p_value)}). "
        )
    if not len(rows):
        return None
    evidence = evidence or f"The fit leans on {counted(len(rows), 'row')}. "
    if (change := _without(state, rows)).distance <= _LARGE_DISTANCE:
        if alone.distances[rows[0]] <= _LARGE_DISTANCE or np.isin(rows, alone.outliers).any():
            return None
        # Rows that pull opposite ways still leave the fit at the mercy of each.
        change = _without(state, rows[:1])
        evidence += "Their pulls partly cancel, so take the first alone. "
    evidence += change.words
    if not is_grave:
        evidence += " The other rows do not contradict the fit there."
    elif cause:
        evidence += f" That may come from the problem with {cause}."
    at_fault = tuple(rows.tolist())
    return Diagnosis(
        PROBLEM if is_grave else SLIGHT,
        evidence,
        Fault.LEVERAGE,
        change.distance,
        rows=at_fault,
        gain=math.inf if voids_fit else 0.0,
        follows=cause,
    )


def _remote_group(trial: Trial) -> tuple[Integers, float]:
    """The group of high leverage that departs most from the other rows, and its adjusted p-value.

    The predictors alone say which groups are tried, so there are few to allow for.
    """
    leverage = np.einsum("ij,ij->j", trial.basis, trial.basis) * trial.is_free
    remote = np.argsort(-leverage, kind="stable")[:_MOST_REMOTE]
    remote = remote[leverage[remote] > 2 * leverage.mean()]
    hat = trial.basis[:, remote].T @ trial.basis[:, remote]
    np.fill_diagonal(hat, trial.leverage[remote])
    total, tests = trial.sigma**2 * trial.df, list[tuple[Integers, float]]()
    for size in range(1, min(_LARGEST_GROUP, trial.df - FEWEST_DF) + 1):
        if size <= len(remote):
            groups = np.array(list(itertools.combinations(range(len(remote)), size)))
            errors = trial.residuals[remote[groups]]
            left = np.eye(size) - hat[groups[:, :, None], groups[:, None]]
            inverse = np.linalg.pinv(left, rcond=1e-6, hermitian=True)
            taken = np.einsum("gi,gij,gj->g", errors, inverse, errors)
            p_values = special.betainc((trial.df - size) / 2, size / 2, (1 - taken / total).clip(0))
            tests += zip(remote[groups], p_values, strict=True)
    group, p_value = min(tests, key=lambda each: each[1], default=(remote, math.inf))
    return group, float(p_value) * max(len(tests), 1)


def _listed(state: State, alone: Singly, cause: str) -> Diagnosis | None:
    """Outliers by the usual test alone. Another fault may explain them, or they are borderline."""
    if not (rows := tuple(alone.outliers.tolist())):
        return None
    if cause:
        evidence = f"The problem with {cause} can account for the rows that stand out."
        return Diagnosis(SLIGHT, evidence, Fault.OUTLIERS, rows=rows, follows=cause)
    change = _without(state, alone.outliers)
    evidence = f"The usual test picks out {counted(len(rows), 'row')}. {change.words}"
    # The evidence is weaker, so twice the effect is asked for.
    verdict = PROBLEM if change.move >= 2 * _LARGE_MOVE else SLIGHT
    return Diagnosis(verdict, evidence, Fault.OUTLIERS, change.distance, rows=rows)


def _lone_rows(state: State) -> Diagnosis | None:
    """Rows of leverage 1. That is a problem for a slope, but to be expected of a rare level."""
    rows = np.flatnonzero(np.isnan(state.remember(deletions).remainder))
    if not len(rows) or not state.rank:
        return None
    design, solution = state.design, reported_solution(state)
    whitened = whitened_at(state, rows)
    if state.rows.precision is not None:
        whitened *= np.sqrt(state.rows.precision[rows])
    with np.errstate(all="ignore"):  # each row's share in the variance of each coefficient
        roots = solution.mapped[:-1, state.is_kept] @ whitened / solution.unit_errors[:, None]
    rests = roots**2 > 0.25
    terms = [term for term in design.terms if rests[term.columns].any()]
    if state.absorbed:  # singletons move no slope
        rows = rows[rests.any(axis=0)]
    if not len(rows):
        return None
    some = design.matrix(state.rows.take(np.union1d(rows, np.arange(min(state.rows.length, 100)))))
    slopes = [
        term
        for term in terms
        if not term.categorical and not np.isin(some[:, term.columns], (0, 1)).all()
    ]
    is_grave = bool(slopes) or state.df_model == 1
    labels = tuple(term.label for term in slopes or terms)
    evidence = (
        f"Part of {in_words(labels) if labels else 'the fit'} rests on {counted(len(rows), 'row')} "
        "of leverage 1, which no other row can check."
    )
    verdict, at_fault = PROBLEM if is_grave else SLIGHT, tuple(rows.tolist())
    size = math.inf if is_grave else 0.0
    return Diagnosis(verdict, evidence, Fault.LONE_ROWS, size, terms=labels, rows=at_fault)


class _Change(NamedTuple):
    """What leaving out some rows does."""

    distance: float
    """Cook's, for the rows together."""
    move: float
    """The largest of a coefficient other than the intercept, in standard errors."""
    widening: float
    """Sigma with the rows, over sigma without them."""
    words: str


def fit_without(state: State, rows: Integers) -> State | None:
    """Least squares without these rows, unless the others cannot estimate the model."""
    kept = np.delete(np.arange(state.rows.length), rows)
    try:
        rest = least_squares(state.design, state.rows.take(kept))
    except LinregError:
        return None
    return rest if rest.rank == state.rank and rest.df_resid else None


def moves(state: State, first: State, second: State) -> Floats:
    """How far two fits' coefficients differ, in a state's classical errors; 0 for the intercept."""
    count = state.design.coefficient_count
    one, other = (reported_solution(each).coefficients[:count] for each in (first, second))
    gaps = np.abs(one - other) * ~is_aliased(state)
    with np.errstate(all="ignore"):
        found = np.nan_to_num(gaps / (reported_solution(state).unit_errors[:count] * state.scale))
    found[: int(state.design.has_intercept and count > 1)] = 0
    return np.asarray(found)


def _without(state: State, rows: Integers) -> _Change:
    design, them = state.design, "it" if len(rows) == 1 else "them"
    if not (rest := fit_without(state, rows)):
        return _Change(math.inf, math.inf, 1.0, f"Without {them} the model cannot be estimated.")
    before, after = (reported_solution(each).coefficients for each in (state, rest))
    moved = moves(state, state, rest)
    widening = state.scale / rest.scale if rest.scale else math.inf
    # The fitted values move by the change in the residuals; here, at the rows that are kept.
    shift = weighted_residuals(rest) - np.delete(weighted_residuals(state), rows)
    counts = 1.0 if rest.rows.frequency is None else rest.rows.frequency
    kept = float(np.sum(counts * (shift / state.scale) ** 2))
    distance = max(kept, float(moved.max(initial=0)) ** 2) / state.hat_rank
    if len(rows) == 1:
        distance = max(distance, float(influence.cooks(state)[rows[0]]))
    clauses = [f"sigma goes from {state.scale:.3g} to {rest.scale:.3g}"]
    if len(moved):
        i, kind = int(moved.argmax()), "classical " * state.has_sandwich
        move = f"from {before[i]:.3g} to {after[i]:.3g} ({moved[i]:.1f} {kind}standard errors)"
        clauses.insert(0, f"the coefficient of {design.names[i]} moves {move}")
    words = f"Without {them} {', and '.join(clauses)}."
    return _Change(distance, float(moved.max(initial=0)), widening, words)

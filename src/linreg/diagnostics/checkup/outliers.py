"""The search for outliers, which may hide one another from least squares."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats, Mask
from linreg.diagnostics.checkup.evidence import ALPHA, FEWEST_DF, price
from linreg.diagnostics.checkup.trial import Trial
from linreg.linalg.high_breakdown import mm_estimate
from linreg.stats.student import two_sided

LISTED_AT = 0.05
"""The level of ``diagnostics.outliers()``, at which rows are named."""
# Rows this many robust sigmas out are set aside, and then tested against the others.
_SUSPECT = 2.5
# More than this share are a second population, or a sign of the wrong model.
_LARGEST_SHARE = 1 / 3
# With more columns a random start is seldom free of outliers, and costs more than all the rest.
_WIDEST_FOR_MM = 30
# If one value of the response is this common, a robust fit would take it for the model.
_LARGEST_TIE = 1 / 3
# In median absolute deviations. A normal sample of 50 has such a gap about one time in twenty.
_GAP = 2.0


class Outliers(NamedTuple):
    """Observations of a sample that do not belong with the others."""

    is_outlier: Mask
    sizes: Floats
    """Each observation's t, from the fit to the others."""
    p_value: float
    """That of the group, allowing for every other that might have been chosen."""
    price: float
    """The log-likelihood that it costs to call them outliers, beyond that of ordinary rows."""
    are_apart: bool
    """Whether they are one row, or mostly stand apart from the others in the predictors."""


def search(trial: Trial) -> Iterator[Outliers]:
    """The groups of rows that are significantly far from the fit to the others.

    The suspects are those far from an MM fit, or from least squares if many responses are tied; and
    those beyond a gap in a predictor, since a tight cluster there can carry either fit away.
    """
    is_beyond = _is_beyond_gap(trial)
    ties = np.unique(trial.sample.observed, return_counts=True)[1]
    if ties.max() <= max(_LARGEST_TIE * len(is_beyond), 2):
        groups = [_far_from_robust_fit(trial), is_beyond]
    elif 0 < ties.argmax() < len(ties) - 1:
        groups = [_far_from_least_squares(trial), is_beyond]
    else:  # a pile at a floor or a ceiling makes a long tail of all the other rows
        groups = [is_beyond]
    for aside in groups:
        if found := _confirmed(trial, aside, is_beyond):
            yield found


def _far_from_least_squares(trial: Trial) -> Mask:
    """Whose studentized residual is large, at once or when the first such rows are left out."""
    aside = np.zeros(len(trial.sample), dtype=bool)
    for _ in range(2):
        misses, leverage, sigma = _from_others(trial, aside)
        taken, df = (leverage < 1 - 1e-6) * misses**2 / (1 - leverage).clip(1e-6), trial.df
        df -= int(aside.sum())
        aside |= taken * (df - 1) > _SUSPECT**2 * (sigma**2 * df - taken)
    # Rows that share a value are a step of a coarse scale.
    _, codes, counts = np.unique(trial.sample.observed, return_inverse=True, return_counts=True)
    return np.asarray(aside & (counts[codes] == 1))


def _far_from_robust_fit(trial: Trial) -> Mask:
    errors, free = trial.residuals * trial.is_free, trial.is_free
    scale = 1.4826 * float(np.median(np.abs(errors[free])))
    if 0 < len(trial.basis) <= _WIDEST_FOR_MM:
        used = free | (not trial.sample.absorbed)  # singletons would pass for an exact fit
        robust = mm_estimate(trial.basis[:, used], errors[used], rough=True)
        errors[used], scale = robust.residuals, robust.scale
    return np.asarray(np.abs(errors) > _SUSPECT * scale)


def _is_beyond_gap(trial: Trial) -> Mask:
    is_beyond = np.zeros(len(trial.sample), dtype=bool)
    for values in (each.values for each in trial.sample.predictors if each.next_power):
        away = np.abs(values - np.median(values))
        ranked, half = np.sort(away), len(away) // 2
        gaps = np.flatnonzero(np.diff(ranked[half:]) > _GAP * ranked[half])
        if len(gaps) and ranked[half]:
            is_beyond |= away > ranked[half + gaps[0]]
    return is_beyond


def _is_distant(trial: Trial, aside: Mask) -> Mask:
    """Whose Mahalanobis distance from the rows not ``aside`` is rare for normal predictors."""
    numbers = [each.values for each in trial.sample.predictors if each.next_power]
    varied = np.reshape([x for x in numbers if len(np.unique(x[~aside])) > 2], (-1, len(aside)))
    varied -= varied[:, ~aside].mean(axis=1, keepdims=True)
    varied /= varied[:, ~aside].std(axis=1, keepdims=True)
    inverse = np.linalg.pinv(varied[:, ~aside] @ varied[:, ~aside].T / np.sum(~aside))
    squares = np.einsum("ij,ij->j", inverse @ varied, varied)
    return np.asarray(squares > special.chdtri(max(len(varied), 1), 0.001))


def _confirmed(trial: Trial, aside: Mask, is_beyond: Mask) -> Outliers | None:
    """Those of the rows ``aside`` that the fit to the others does not take back."""
    m = len(aside)
    # When the others fit all but exactly, the rounding of the response can look far.
    rounding = np.sqrt(trial.sample.precision * trial.weights) * trial.sample.last_place / 2
    for step in range(4):
        count = int(aside.sum())
        if not 0 < count <= trial.df - FEWEST_DF:
            return None
        misses, leverage, sigma = _from_others(trial, aside)
        sizes = np.abs(misses) / (sigma * np.sqrt(1 + leverage))
        # In a large group, one row in a hundred may be there by chance.
        # Rows beyond a gap were not chosen by their residuals, so only they share the level.
        level = max(LISTED_AT, ALPHA * count) / np.where(is_beyond, is_beyond.sum(), m)[aside]
        is_far = aside & (np.abs(misses) > rounding)
        is_far[aside] &= two_sided(sizes[aside], trial.df - count) < level
        if is_far.sum() == count or step == 3:
            break
        aside = is_far
    is_remote = aside & (is_beyond | _is_distant(trial, aside))
    # The predictors alone single out remote rows, so those count as one choice among m.
    chosen = count - int(is_remote.sum()) + int(is_remote.any())
    # The log of the number of such groups, where those of each size k share 1 / k² of the level.
    choices = -special.betaln(chosen + 1, m - chosen + 1) + math.log(chosen**2 / (m + 1))
    p_value = math.exp(min(_log_p_value(trial, aside, sigma) + choices, 0))
    # A curve can reach one row that outweighs all the others, so that row is judged as in the list.
    is_lever = count == 1 and leverage[aside][0] > 1
    if count > _LARGEST_SHARE * m or p_value >= (LISTED_AT if is_lever else ALPHA):
        return None
    are_apart = count == 1 or is_remote.sum() >= count / 2
    cost = float(choices) + _price(aside, misses / sigma)
    return Outliers(aside, sizes, p_value, cost, bool(are_apart))


def _from_others(trial: Trial, aside: Mask) -> tuple[Floats, Floats, float]:
    """The residuals and x'(X'X)⁻¹x of all rows, and sigma, in the fit without those ``aside``."""
    # Next to no weight keeps them in the arrays; the solver of absorbed effects needs a little.
    weights = np.where(aside, 1e-8 if trial.sample.absorbed else 1e-24, 1.0)
    others = replace(trial, weights=trial.weights * weights)
    sigma = others.sigma * math.sqrt(others.df / max(others.df - aside.sum(), 1))
    return others.residuals / np.sqrt(weights), others.leverage / weights, sigma


def _log_p_value(trial: Trial, aside: Mask, sigma: float) -> float:
    """From the better F test that the rows are shifted: each its own way, or alike."""
    count, df = int(aside.sum()), trial.df
    total = trial.sigma**2 * df
    logs = [_log_tail(sigma**2 * (df - count) / total, count, df - count)]
    if count > 1:
        shift = aside / np.sqrt(trial.sample.precision * trial.weights)
        taken = np.square(trial.new_parts([shift[None]])[0] @ trial.residuals).sum()
        logs.append(_log_tail(1 - taken / total, 1, df - 1))
    return min(logs) + math.log(len(logs))


def _log_tail(left: float, df: int, df_resid: int) -> float:
    """The log of F's p-value, given the share of the squares that is ``left``."""
    a, b, left = df_resid / 2, df / 2, min(max(left, 1e-300), 1 - 1e-12)
    if (p_value := special.betainc(a, b, left)) > 1e-300:
        return math.log(p_value)
    return float(a * math.log(left) + (b - 1) * math.log1p(-left) - special.betaln(a, b))


def _price(aside: Mask, misses: Floats) -> float:
    """Where the rows lie must be paid for, as in a mixture of two laws."""
    count = int(aside.sum())
    # They are spread evenly over the range, or lie together. A normal law is 4.13 sigmas wide.
    even = math.log(max(np.ptp(misses) / 4.13, 1))
    together = even + count * math.log(max(misses[aside].std(), 1))
    return float(min(count * even, together) + price(1))

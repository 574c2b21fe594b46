"""What each row does to the fit (Belsley, Kuh and Welsch, 1980; Cook, 1977).

Below, e is the weighted residual, h the leverage, k the rank, and s(i) is sigma without the row.
A measure is NaN where it is 0/0: at leverage 1, and in a perfect fit.
"""

import math

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats, Mask
from linreg.errors import check_level
from linreg.linalg.blocks import combine
from linreg.model.aliasing import aliased_columns
from linreg.model.goodness import sigma
from linreg.model.leverage import deletions, hat_matrix, polished_residuals
from linreg.model.reported import reported_solution
from linreg.model.state import State, weighted_residuals
from linreg.stats.quantiles import quantiles
from linreg.stats.student import t_beyond, two_sided


def std_residuals(state: State) -> Floats:
    """e / (sigma sqrt(1 - h))."""
    scale = (sigma(state) or math.nan) * np.sqrt(state.remember(deletions).remainder)
    return state.remember(polished_residuals) / scale


def _variance_ratios(state: State) -> Floats:
    """s(i)² / sigma²."""
    df = state.df_resid
    return state.remember(deletions).share * (df / (df - 1) if df > 1 else math.nan)


def student_residuals(state: State) -> Floats:
    """e / (s(i) sqrt(1 - h)); infinite if the other rows fit perfectly."""
    with np.errstate(divide="ignore"):
        return state.remember(std_residuals) / np.sqrt(_variance_ratios(state))


def cooks(state: State) -> Floats:
    """std_residual² h / (k (1 - h))."""
    leverage, remainder, _ = state.remember(deletions)
    return (
        state.remember(std_residuals) ** 2 * leverage / (remainder * (state.hat_rank or math.nan))
    )


def dffits(state: State) -> Floats:
    """student_residual sqrt(h / (1 - h))."""
    leverage, remainder, _ = state.remember(deletions)
    with np.errstate(invalid="ignore"):
        return state.remember(student_residuals) * np.sqrt(leverage / remainder)


def hat_table(state: State) -> pd.DataFrame:
    """The hat matrix, with the rows' labels on both sides."""
    return pd.DataFrame(hat_matrix(state), state.rows.labels(), state.rows.labels(), copy=False)


def influence(state: State) -> pd.DataFrame:
    """Every measure but DFBETAS, for each row. COVRATIO is (s(i) / sigma)^2k / (1 - h)."""
    leverage, remainder, _ = state.remember(deletions)
    with np.errstate(all="ignore"):
        table = {
            "leverage": leverage,
            "std_residual": state.remember(std_residuals),
            "student_residual": state.remember(student_residuals),
            "cooks_distance": cooks(state),
            "dffits": dffits(state),
            "covratio": _variance_ratios(state) ** state.hat_rank / remainder,
        }
    return pd.DataFrame(table, state.rows.labels())


def cooks_distance(state: State) -> pd.Series:
    """Cook's distance of each row, with the rows' labels."""
    return pd.Series(cooks(state), state.rows.labels(), name="cooks_distance")


def dfbetas(state: State) -> pd.DataFrame:
    """(b - b(i)) / (s(i) sqrt(diag((X'WX)^-1))), where b - b(i) = (X'WX)^-1 x w r / (1 - h)."""
    solution, precision = reported_solution(state), state.rows.precision
    changes = state.room_for_rows(len(state.design.columns))
    with np.errstate(all="ignore"):
        directions = solution.mapped[:-1, state.is_kept] / solution.unit_errors[:, None]
        directions[aliased_columns(state)] = np.nan
        factors = student_residuals(state) / np.sqrt(state.remember(deletions).remainder)
        factors *= 1.0 if precision is None else np.sqrt(precision)

        def on_block(block: slice, whitened: Floats) -> None:
            np.multiply(combine(directions, whitened), factors[block], out=changes[:, block])

        state.map_rows(on_block, state.is_kept)
    table = changes[: state.design.coefficient_count].T
    return pd.DataFrame(table, state.rows.labels(), state.design.labels(), copy=False)


def press(state: State) -> float:
    """sum((e / (1 - h))²) (Allen, 1974)."""
    errors = state.remember(polished_residuals) / state.remember(deletions).remainder
    with np.errstate(over="ignore"):
        mean = np.average(
            np.square(errors * bool(state.residual_length)), weights=state.rows.frequency
        )
    return float(mean) * state.observations


def outliers(state: State, alpha: float) -> pd.DataFrame:
    """Unusual rows, and among them those that matter: abs(DFFITS) over 2 sqrt(k / n).

    One row in twenty passes that mark in clean data, so it is not enough alone. A Cook's distance
    over the median of F(k, df) is, since the row then moves the fit out of its 50% confidence
    region. A row of leverage 1 has no residual to test, so Bonferroni's factor does not count it.
    """
    check_level(alpha, "alpha")
    n, k, df = state.observations, state.hat_rank, state.df_resid
    leverage, remainder, _ = state.remember(deletions)
    student, distances = state.remember(student_residuals), cooks(state)
    tests = max(n - int(np.isnan(remainder).sum()), 1)
    is_outlier = np.abs(student) > t_beyond(df - 1, alpha / tests)
    beyond_fences = _beyond_fences(state)
    high_leverage = (leverage > min(3 * k / n, (1 + k / n) / 2)) & (df > 0)
    is_unusual = is_outlier | beyond_fences | high_leverage
    is_influential = is_unusual | (leverage > 2 * k / n)
    is_influential &= np.abs(dffits(state)) > 2 * math.sqrt(k / n)
    is_influential |= distances > special.fdtri(k, df, 0.5)
    is_influential |= np.isnan(remainder) & (df > 0)
    listed = np.flatnonzero(is_unusual | is_influential)
    listed = listed[np.argsort(-np.nan_to_num(distances[listed], nan=np.inf), kind="stable")]
    table = {
        "student_residual": student[listed],
        "p_value": np.minimum(tests * two_sided(student[listed], df - 1), 1),
        "leverage": leverage[listed],
        "cooks_distance": distances[listed],
        "outlier": is_outlier[listed],
        "beyond_fences": beyond_fences[listed],
        "high_leverage": high_leverage[listed],
        "influential": is_influential[listed],
    }
    return pd.DataFrame(table, state.rows.labels()[listed])


def _beyond_fences(state: State) -> Mask:
    """Tukey's rule: more than 1.5 interquartile ranges outside the residuals' quartiles."""
    residuals = weighted_residuals(state)
    lower, upper = quantiles(residuals, state.rows.frequency, np.array([0.25, 0.75]))
    # Equal quartiles differ by rounding, which must not make outliers of the rows between them.
    reach = max(1.5 * (upper - lower), 1e-10 * sigma(state)) if state.residual_length else math.inf
    return np.asarray((residuals < lower - reach) | (residuals > upper + reach))

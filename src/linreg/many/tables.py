"""The statistics of `inference.coefficients` and `inference.goodness`, for all fits at once."""

import math

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level
from linreg.inference.coefficients import critical_t
from linreg.many.ledger import Ledger
from linreg.many.source import Source


def t_values(ledger: Ledger) -> Floats:
    return ledger.coefficients / np.where(ledger.errors == 0, np.nan, ledger.errors)


def p_values(ledger: Ledger) -> Floats:
    return np.asarray(2 * special.stdtr(ledger.df_tests, -np.abs(t_values(ledger))))


def per_coefficient(ledger: Ledger, level: float) -> dict[str, Floats]:
    level = check_level(level)
    distinct, which = np.unique(ledger.df_tests, return_inverse=True)
    critical = [critical_t(df, level) if df > 0 else math.nan for df in distinct.tolist()]
    margins = np.array(critical)[which] * ledger.errors
    return {
        "estimate": ledger.coefficients,
        "se": ledger.errors,
        "t": t_values(ledger),
        "p_value": p_values(ledger),
        "lower": ledger.coefficients - margins,
        "upper": ledger.coefficients + margins,
    }


def per_model(source: Source, ledger: Ledger) -> dict[str, Floats]:
    """A fit that failed has only its number of observations."""
    n, residual = ledger.observations.astype(np.float64), ledger.residual
    k = np.where(ledger.has_failed, np.nan, ledger.rank)
    explained = np.where(ledger.has_failed, np.nan, ledger.explained)
    df_model, df_resid = k - ledger.spans_constant, n - k
    rows, log_precision = source.rows, np.zeros(len(n))
    if rows.precision is not None:
        counts = 1.0 if rows.frequency is None else rows.frequency
        log_precision = source.spans.totals(np.log(rows.precision) * counts)
    with np.errstate(all="ignore"):
        sigma = residual / np.sqrt(_positive(df_resid))
        r2 = (explained / np.hypot(explained, residual)) ** 2
        f = (explained / sigma) ** 2 / df_model if source.cov == "classical" else ledger.robust_f
        f = np.where((sigma > 0) & (df_model > 0), f, np.nan)
        log_variance = 2 * np.log(_positive(residual)) - np.log(n)
        loglik = (log_precision - n * (math.log(2 * math.pi) + log_variance + 1)) / 2
        aic = 2 * k - 2 * loglik
        return {
            "nobs": n,
            "df_model": df_model,
            "df_resid": df_resid,
            "sigma": sigma,
            "r2": r2,
            "adj_r2": r2 - (1 - r2) * df_model / _positive(df_resid),
            "f": f,
            "p_value": np.asarray(special.fdtrc(df_model, ledger.df_tests, f)),
            "rss": residual**2,
            "ess": explained**2,
            "tss": explained**2 + residual**2,
            "loglik": loglik,
            "aic": aic,
            "aicc": aic + 2 * k * (k + 1) / _positive(df_resid - 1),
            "bic": k * np.log(n) - 2 * loglik,
        }


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)

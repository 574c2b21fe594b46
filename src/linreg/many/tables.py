"""The statistics of `inference.coefficients` and `model.goodness`, for all fits at once."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import check_level
from linreg.many.ledger import Ledger
from linreg.many.source import Source
from linreg.model import goodness
from linreg.model.estimator import Capability
from linreg.stats.student import critical_t, t_ratios, t_table, two_sided


def t_values(ledger: Ledger) -> Floats:
    return t_ratios(ledger.coefficients, ledger.errors)


def p_values(ledger: Ledger) -> Floats:
    return two_sided(t_values(ledger), ledger.df_tests)


def per_coefficient(ledger: Ledger, level: float) -> dict[str, Floats]:
    level = check_level(level)
    distinct, which = np.unique(ledger.df_tests, return_inverse=True)
    critical = [critical_t(df, level) if df > 0 else math.nan for df in distinct.tolist()]
    return t_table(ledger.coefficients, ledger.errors, ledger.df_tests, np.array(critical)[which])


class _Figures(NamedTuple):
    """`goodness.Figures` of all fits."""

    residual_length: Floats
    explained: Floats
    observations: Floats
    parameters: Floats
    df_model: Floats
    df_resid: Floats
    log_precision: Floats

    @property
    def scale(self) -> Floats:
        return self.residual_length / np.sqrt(np.where(self.df_resid > 0, self.df_resid, np.nan))

    def require(self, capability: Capability, what: str) -> None:
        """Least squares has them all."""


def _figures(source: Source, ledger: Ledger) -> _Figures:
    n = ledger.observations.astype(np.float64)
    k, explained = np.where(ledger.has_failed, np.nan, [ledger.rank, ledger.explained])
    rows, log_precision = source.rows, np.zeros(len(n))
    if rows.precision is not None:
        counts = 1.0 if rows.frequency is None else rows.frequency
        log_precision = source.spans.sums(np.log(rows.precision) * counts)
    df_model = k - ledger.spans_constant
    return _Figures(ledger.residual, explained, n, k, df_model, n - k, log_precision)


@np.errstate(all="ignore")
def per_model(source: Source, ledger: Ledger) -> dict[str, Floats]:
    """A fit that failed has only its number of observations."""
    figures = _figures(source, ledger)
    f = goodness.classical_f(figures)
    if source.cov != "classical":
        f = np.where(np.isnan(f), np.nan, ledger.robust_f)
    return {
        "nobs": figures.observations,
        "df_model": figures.df_model,
        "df_resid": figures.df_resid,
        "sigma": goodness.sigma(figures),
        "r2": goodness.r2(figures),
        "adj_r2": goodness.adj_r2(figures),
        "f": f,
        "p_value": np.asarray(special.fdtrc(figures.df_model, ledger.df_tests, f)),
        "rss": goodness.rss(figures),
        "ess": goodness.ess(figures),
        "tss": goodness.tss(figures),
        "loglik": goodness.loglik(figures),
        "aic": goodness.aic(figures),
        "aicc": goodness.aicc(figures),
        "bic": goodness.bic(figures),
    }

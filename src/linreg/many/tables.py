"""The statistics of `inference.coefficients` and `model.goodness`, for all fits at once."""

from typing import NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.many.results import Results
from linreg.many.source import SharedRows
from linreg.model import goodness
from linreg.model.estimator import Capability
from linreg.stats.student import t_ratios, t_table, two_sided


def t_values(results: Results) -> Floats:
    """Each coefficient over its standard error: (p, fits)."""
    return t_ratios(results.coefficients, results.errors)


def p_values(results: Results) -> Floats:
    """The coefficients' two-sided p-values: (p, fits)."""
    return two_sided(t_values(results), results.df_t)


def per_coefficient(results: Results, level: float) -> dict[str, Floats]:
    """The columns of `Fit.tidy`, each (p, fits)."""
    return t_table(results.coefficients, results.errors, results.df_t, level)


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


def _figures(source: SharedRows, results: Results) -> _Figures:
    n = results.observations.astype(np.float64)
    k, explained = np.where(results.has_failed, np.nan, [results.rank, results.explained])
    rows, log_precision = source.rows, np.zeros(len(n))
    if rows.precision is not None:
        counts = 1.0 if rows.frequency is None else rows.frequency
        log_precision = source.spans.sums(np.log(rows.precision) * counts)
    df_model = k - results.spans_constant
    return _Figures(results.residual, explained, n, k, df_model, n - k, log_precision)


@np.errstate(all="ignore")
def per_model(source: SharedRows, results: Results) -> dict[str, Floats]:
    """The columns of `Fit.glance`, each (fits,). A fit that failed has only its ``nobs``."""
    figures = _figures(source, results)
    f = goodness.classical_f(figures)
    if not source.cov.is_classical:
        f = np.where(np.isnan(f), np.nan, results.wald_f)
    return {
        "nobs": figures.observations,
        "df_model": figures.df_model,
        "df_resid": figures.df_resid,
        "sigma": goodness.sigma(figures),
        "r2": goodness.r2(figures),
        "adj_r2": goodness.adj_r2(figures),
        "f": f,
        "p_value": np.asarray(special.fdtrc(figures.df_model, results.df_f, f)),
        "rss": goodness.rss(figures),
        "ess": goodness.ess(figures),
        "tss": goodness.tss(figures),
        "loglik": goodness.loglik(figures),
        "aic": goodness.aic(figures),
        "aicc": goodness.aicc(figures),
        "bic": goodness.bic(figures),
    }

"""The statistics of `model.goodness`, for all fits at once."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.inference.coefficients import tidy
from linreg.inference.hypotheses import regression_f
from linreg.many.results import Results
from linreg.many.source import SharedRows
from linreg.model import goodness
from linreg.model.estimator import Capability
from linreg.model.state import State
from linreg.prediction.marginal.multiplicity import holm
from linreg.stats.student import t_table


class _Figures:
    """`goodness.Figures` of all fits."""

    def __init__(self, source: SharedRows, results: Results) -> None:
        self.observations = results.observations.astype(np.float64)
        self.residual_length = results.residual
        self.explained = np.where(results.has_failed, np.nan, results.explained)
        if source.decay:  # as if the weights were counts that add up to the effective rows
            total, effective = source.worth
            self.observations, scale = effective.astype(np.float64), np.sqrt(effective / total)
            self.residual_length, self.explained = results.residual * scale, self.explained * scale
        self.parameters = np.where(results.has_failed, np.nan, results.rank)
        self.df_model = self.parameters - results.spans_constant
        self.df_resid = np.maximum(self.observations - self.parameters, 0)
        df = np.where(self.df_resid > 0, self.df_resid, np.nan)
        self.scale = self.residual_length / np.sqrt(df)
        rows, self.log_precision = source.rows, np.zeros(len(self.observations))
        if source.decay:  # such weights are no precisions, so there is no likelihood
            self.log_precision[:] = np.nan
        elif rows.precision is not None:
            counts = 1.0 if rows.frequency is None else rows.frequency
            self.log_precision = source.spans.sums(np.log(rows.precision) * counts)

    likelihood = None

    def require(self, capability: Capability, what: str) -> None:
        """Least squares has them all."""


def per_coefficient(source: SharedRows, results: Results, level: float = 0.95) -> dict[str, Floats]:
    """The columns of `Fit.tidy`, each (p, fits)."""
    columns = t_table(results.coefficients, results.errors, results.df_t, level)
    for fit, state in _with_own_tests(source, results):
        own = tidy(state, level).reindex(source.design.labels())
        for name in ("p_value", "lower", "upper"):
            columns[name][:, fit] = own[name]
    return columns


def adjusted(p_values: Floats, adjust: str) -> Floats:
    """P-values (p, fits) by ``"holm"`` or ``"bh"``. A family is one term's tests that exist."""
    from scipy.stats import false_discovery_control  # slow to import

    found = p_values.copy()
    for family in found:
        if (exists := ~np.isnan(family)).any():
            family[exists] = (holm if adjust == "holm" else false_discovery_control)(family[exists])
    return found


def _with_own_tests(source: SharedRows, results: Results) -> Iterator[tuple[int, State]]:
    """The fits whose p-values do not follow from t and F, solved again."""
    if source.cov.has_own_tests:
        yield from (
            (fit, source.state(fit)) for fit in np.flatnonzero(~results.has_failed).tolist()
        )


@np.errstate(all="ignore")
def per_model(source: SharedRows, results: Results) -> dict[str, Floats]:
    """The columns of `Fit.glance`, each (fits,). A fit that failed has only its ``nobs``."""
    figures = _Figures(source, results)
    f = goodness.classical_f(figures)
    if not source.cov.is_classical:
        f = np.where(np.isnan(f), np.nan, results.wald_f)
    p_values = np.asarray(special.fdtrc(figures.df_model, results.df_f, f))
    for fit, state in _with_own_tests(source, results):
        p_values[fit] = regression_f(state).p_value
    return {
        "nobs": figures.observations,
        "df_model": figures.df_model,
        "df_resid": figures.df_resid,
        "sigma": goodness.sigma(figures),
        "r2": goodness.r2(figures),
        "adj_r2": goodness.adj_r2(figures),
        "f": f,
        "p_value": p_values,
        "rss": goodness.rss(figures),
        "ess": goodness.ess(figures),
        "tss": goodness.tss(figures),
        "loglik": goodness.loglik(figures),
        "aic": goodness.aic(figures),
        "aicc": goodness.aicc(figures),
        "bic": goodness.bic(figures),
    }

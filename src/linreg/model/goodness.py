"""How well the model fits as a whole. Each formula serves one fit, and arrays of many."""

import math
from typing import Any, Protocol, TypeVar

import numpy as np

from linreg.arrays import Floats
from linreg.model.estimator import Capability, Likelihood

_Number = TypeVar("_Number", float, Floats, covariant=True)
_LOG_2_PI = math.log(2 * math.pi)


class Figures(Protocol[_Number]):
    """The part of a `State` that these statistics come from."""

    @property
    def residual_length(self) -> _Number: ...
    @property
    def explained(self) -> _Number: ...
    @property
    def observations(self) -> _Number: ...
    @property
    def parameters(self) -> _Number: ...
    @property
    def df_model(self) -> _Number: ...
    @property
    def df_resid(self) -> _Number: ...
    @property
    def log_precision(self) -> _Number: ...
    @property
    def scale(self) -> _Number: ...
    @property
    def likelihood(self) -> Likelihood | None: ...
    def require(self, capability: Capability, what: str) -> object: ...


def _maths(values: object) -> Any:
    """On a single number, NumPy takes many times as long."""
    return np if type(values) is np.ndarray else math


def _positive(values: Any) -> Any:
    """NaN in place of what can be neither a divisor nor have a logarithm."""
    if type(values) is np.ndarray:
        return np.where(values > 0, values, np.nan)
    return values if values > 0 else math.nan


def sigma(state: Figures[_Number]) -> _Number:
    """The estimator's scale: for least squares, sqrt(RSS / residual df)."""
    return state.scale


def rss(state: Figures[_Number]) -> _Number:
    state.require(Capability.SUMS_OF_SQUARES, "A sum of squares")
    return state.residual_length * state.residual_length


def ess(state: Figures[_Number]) -> _Number:
    state.require(Capability.SUMS_OF_SQUARES, "A sum of squares")
    return state.explained * state.explained


def tss(state: Figures[_Number]) -> _Number:
    return ess(state) + rss(state)


def r2(state: Figures[_Number]) -> _Number:
    """ESS / TSS, which are about the mean if the design spans a constant."""
    state.require(Capability.SUMS_OF_SQUARES, "R-squared")
    explained = state.explained
    total: _Number = _positive(_maths(explained).hypot(explained, state.residual_length))
    return (explained / total) ** 2


def multiple_r(state: Figures[float]) -> float:
    """The root of R²."""
    state.require(Capability.SUMS_OF_SQUARES, "Multiple R")
    return math.sqrt(r2(state))


def adj_r2(state: Figures[_Number]) -> _Number:
    """1 - (RSS / residual df) / (TSS / total df)."""
    plain = r2(state)
    df: _Number = _positive(state.df_resid)
    return plain - (1 - plain) * state.df_model / df


def classical_f(state: Figures[_Number]) -> _Number:
    """(ESS / model df) / (RSS / residual df)."""
    ratio: _Number = state.explained / _positive(sigma(state))
    df: _Number = _positive(state.df_model)
    return ratio * ratio / df


def normal_loglik(log_variance: _Number, n: Any, log_precision: Any) -> _Number:
    """The greatest log-likelihood of n normal errors, from ln(RSS / n) and the sum of ln w."""
    total: _Number = log_precision - n * (_LOG_2_PI + log_variance + 1)
    return total / 2


def akaike(loglik: _Number, k: _Number) -> _Number:
    """AIC = -2 loglik + 2k, for k estimated parameters."""
    return 2 * k - 2 * loglik


def schwarz(loglik: _Number, k: _Number, n: _Number) -> _Number:
    """BIC = -2 loglik + k ln n."""
    log_n: _Number = _maths(n).log(n)
    return k * log_n - 2 * loglik


def loglik(state: Figures[_Number]) -> _Number:
    """The normal log-likelihood at its maximum, where the variance is RSS / n."""
    state.require(Capability.LIKELIHOOD, "The likelihood, like AIC and BIC,")
    if own := state.likelihood:
        return own.log  # type: ignore[return-value]
    n, log = state.observations, _maths(state.observations).log
    log_variance: _Number = 2 * log(_positive(state.residual_length)) - log(n)
    return normal_loglik(log_variance, n, state.log_precision)


def _counts(state: Figures[_Number]) -> tuple[Any, Any]:
    """The k and the n of the criteria."""
    if own := state.likelihood:
        return state.parameters + own.error_parameters, own.observations
    return state.parameters, state.observations


def aic(state: Figures[_Number]) -> _Number:
    """Akaike's criterion, with k the estimated parameters but for the variance."""
    return akaike(loglik(state), _counts(state)[0])


def aicc(state: Figures[_Number]) -> _Number:
    """AIC + 2k(k + 1) / (n - k - 1) (Hurvich and Tsai, 1989)."""
    k, n = _counts(state)
    penalty: _Number = 2 * k * (k + 1) / _positive(n - k - 1)
    return aic(state) + penalty


def bic(state: Figures[_Number]) -> _Number:
    """Schwarz's criterion, with k as in `aic`."""
    return schwarz(loglik(state), *_counts(state))

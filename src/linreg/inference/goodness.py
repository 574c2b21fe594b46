"""How well the model fits as a whole."""

import math

from linreg.state import State


def sigma(state: State) -> float:
    """sqrt(RSS / residual df), or a robust fit's scale."""
    if state.robustness is not None:
        return state.robustness.scale
    df = state.df_resid
    return state.residual_length / math.sqrt(df) if df else math.nan


def rss(state: State) -> float:
    state.require_least_squares("A sum of squares")
    return state.residual_length * state.residual_length


def ess(state: State) -> float:
    state.require_least_squares("A sum of squares")
    return state.explained * state.explained


def tss(state: State) -> float:
    return ess(state) + rss(state)


def r2(state: State) -> float:
    """ESS / TSS, which are about the mean if the design spans a constant."""
    state.require_least_squares("R-squared")
    total = math.hypot(state.explained, state.residual_length)
    return (state.explained / total) ** 2 if total else math.nan


def adj_r2(state: State) -> float:
    """1 - (RSS / residual df) / (TSS / total df)."""
    plain = r2(state)
    return plain - (1 - plain) * state.df_model / state.df_resid if state.df_resid else math.nan


def loglik(state: State) -> float:
    """The normal log-likelihood at its maximum, where the variance is RSS / n."""
    state.require_least_squares("The likelihood, like AIC and BIC,")
    if not state.residual_length:
        return math.nan
    n = state.observations
    log_variance = 2 * math.log(state.residual_length) - math.log(n)
    return (state.log_precision - n * (math.log(2 * math.pi) + log_variance + 1)) / 2


def aic(state: State) -> float:
    """-2 loglik + 2k, for k estimated coefficients."""
    return 2 * state.parameters - 2 * loglik(state)


def aicc(state: State) -> float:
    """AIC + 2k(k + 1) / (n - k - 1) (Hurvich and Tsai, 1989)."""
    k, plain = state.parameters, aic(state)
    return plain + 2 * k * (k + 1) / (state.df_resid - 1) if state.df_resid > 1 else math.nan


def bic(state: State) -> float:
    """-2 loglik + k ln n."""
    return state.parameters * math.log(state.observations) - 2 * loglik(state)

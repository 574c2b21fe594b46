"""What to tell someone who asks a `Fit` for a name that it does not have."""

from linreg.errors import UnknownAttributeError, suggestion

# What statsmodels, scikit-learn and R call these.
_ELSEWHERE = {
    "coef": ("params", "coef_", "coefficients"),
    "coef['Intercept']": ("intercept", "intercept_"),
    "se": ("bse",),
    "t_values": ("tvalues",),
    "p_values": ("pvalues",),
    "vcov": ("cov_params",),
    "conf_int()": ("confint",),
    "fitted": ("fittedvalues",),
    "residuals": ("resid",),
    "r2": ("rsquared",),
    "adj_r2": ("rsquared_adj",),
    "rss": ("ssr",),
    "loglik": ("llf",),
    "sigma ** 2": ("scale", "mse_resid"),
    "test()": ("fvalue", "f_pvalue", "t_test", "f_test", "wald_test"),
    "predict(new, interval=...)": ("get_prediction", "forecast", "get_forecast"),
    "with_cov(...)": ("get_robustcov_results",),
    "metrics(data)": ("score",),
    "design.formula": ("formula",),
    "diagnostics.influence()": ("get_influence", "leverage", "hatvalues"),
}


def unknown_attribute(kind: type, name: str) -> UnknownAttributeError:
    """The error for a name that the class lacks, with what to use in its place."""
    from linreg.fit.diagnostics import Diagnostics

    own = next((ours for ours, theirs in _ELSEWHERE.items() if name in theirs), None)
    if name.startswith("_"):  # asked by notebooks and by pickle, which need no advice
        advice = ""
    elif own or hasattr(Diagnostics, name):
        advice = f" Use fit.{own or f'diagnostics.{name}()'}."
    elif name == "fit":
        advice = " It is fitted already."
    else:
        advice = f" {suggestion(name, (each for each in dir(kind) if each[0] != '_'))}"
    return UnknownAttributeError(f"A Fit has no attribute {name!r}.{advice}")

"""Fits of generated data against statsmodels, and the metrics against scikit-learn."""

import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.stattools import durbin_watson, jarque_bera, omni_normtest
from statsmodels.tools.eval_measures import aicc

import linreg as lr

RTOL = 1e-10

SKLEARN = {
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mape": sk.mean_absolute_percentage_error,
    "r2": sk.r2_score,
}

# Each formula's columns, made without a formula parser.
COLUMNS = {
    "y ~ x": lambda d: [d.x**0, d.x],
    "y ~ x * z + I(x^2)": lambda d: [d.x**0, d.x, d.z, d.x**2, d.x * d.z],
    "y ~ 0 + x + z": lambda d: [d.x, d.z],
    "y ~ g + x": lambda d: [d.x**0, d.g == "b", d.g == "c", d.x],
    "y ~ 0 + g + x": lambda d: [d.g == "a", d.g == "b", d.g == "c", d.x],
}


class Pair(NamedTuple):
    fit: lr.Fit
    peer: object
    new: pd.DataFrame
    new_columns: np.ndarray
    new_weights: object


def generate(n, seed):
    """Skewed errors of unequal variance, so that no residual statistic is trivial."""
    random = np.random.default_rng(seed)
    x, z, w = random.normal(2, 1, n), random.uniform(-3, 5, n), random.uniform(0.2, 5, n)
    g = random.permutation(np.resize(["a", "b", "c"], n))
    y = 10 + 0.5 * x - 0.1 * z + 0.3 * (g == "b") + random.gamma(6, 1, n) / np.sqrt(w)
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "w": w, "k": random.integers(1, 4, n)})


def columns(formula, data):
    return np.column_stack(COLUMNS[formula](data)).astype(float)


@pytest.fixture(scope="module", params=COLUMNS)
def formula(request):
    return request.param


@pytest.fixture(
    scope="module",
    params=[
        (25, {}),
        (400, {"solver": "qr"}),
        (20_000, {}),
        (25, {"weights": "w"}),
        (400, {"weights": "w", "solver": "normal"}),
        (60, {"freq": "k"}),
        (60, {"weights": "w", "freq": "k"}),
    ],
    ids=lambda param: "-".join(map(str, [param[0], *param[1].values()])),
)
def pair(request, formula):
    """The same model from both libraries. statsmodels gets repeated rows for ``freq``."""
    n, options = request.param
    data = generate(n, seed=n)
    rows = data.loc[data.index.repeat(data["k"])] if "freq" in options else data
    X = columns(formula, rows)
    model = sm.WLS(rows["y"], X, rows["w"]) if "weights" in options else sm.OLS(rows["y"], X)
    new = generate(6, seed=1).assign(x=np.linspace(1.5, 2.5, 6), z=np.linspace(3, -1, 6))
    weights = new["w"].to_numpy() if "weights" in options else None
    return Pair(lr.ols(formula, data, **options), model.fit(), new, columns(formula, new), weights)


def test_glance_agrees_with_statsmodels(pair):
    peer = pair.peer
    expected = {
        "nobs": peer.nobs,
        "df_model": peer.df_model,
        "df_resid": peer.df_resid,
        "sigma": np.sqrt(peer.scale),
        "r2": peer.rsquared,
        "adj_r2": peer.rsquared_adj,
        "f": peer.fvalue,
        "p_value": peer.f_pvalue,
        "rss": peer.ssr,
        "ess": peer.ess,
        "tss": peer.centered_tss if peer.k_constant else peer.uncentered_tss,
        "loglik": peer.llf,
        "aic": peer.aic,
        "aicc": aicc(peer.llf, peer.nobs, len(peer.params)),
        "bic": peer.bic,
    }
    assert pair.fit.glance().to_dict() == pytest.approx(expected, rel=RTOL, abs=0)


def limits(centre, se, df, level):
    """statsmodels's own rest on SciPy's t quantile, which has eight digits before SciPy 1.17."""
    quantile = stats.t.isf((1 - level) / 2, df)
    quantile += (stats.t.sf(quantile, df) - (1 - level) / 2) / stats.t.pdf(quantile, df)
    return np.column_stack([centre - quantile * se, centre + quantile * se])


def test_coefficients_and_their_covariance_agree_with_statsmodels(pair):
    peer = pair.peer
    expected = [peer.params, peer.bse, peer.tvalues, peer.pvalues]
    expected.append(limits(peer.params, peer.bse, peer.df_resid, 0.99))
    assert_allclose(pair.fit.tidy(level=0.99), np.column_stack(expected), rtol=RTOL)
    assert_allclose(pair.fit.vcov, peer.cov_params(), rtol=RTOL)


def test_fitted_values_and_residuals_agree_with_statsmodels(pair):
    once = ~pair.peer.resid.index.duplicated()
    assert_allclose(pair.fit.fitted, pair.peer.fittedvalues[once], rtol=0, atol=1e-11)
    assert_allclose(pair.fit.residuals, pair.peer.resid[once], rtol=0, atol=1e-11)


def test_intervals_at_new_points_agree_with_statsmodels(pair):
    peer = pair.peer.get_prediction(pair.new_columns, weights=pair.new_weights)
    confidence = pair.fit.predict(pair.new, interval="confidence")
    prediction = pair.fit.predict(pair.new, interval="prediction", weights=pair.new_weights)
    for band, se in ((confidence, peer.se_mean), (prediction, peer.se_obs)):
        ends = limits(peer.predicted_mean, se, pair.peer.df_resid, 0.95)
        expected = np.column_stack([peer.predicted_mean, se, ends])
        assert_allclose(band[["fit", "se", "lower", "upper"]], expected, rtol=RTOL)


def test_summary_shows_the_residual_statistics_of_statsmodels(pair):
    residuals = np.asarray(pair.peer.wresid)
    omnibus, omnibus_p = omni_normtest(residuals)
    jb, jb_p, skew, kurtosis = jarque_bera(residuals)
    quartiles = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum")
    expected = {
        **dict(
            zip(quartiles, np.percentile(residuals, [[0], [25], [50], [75], [100]]), strict=True)
        ),
        "Omnibus": [omnibus],
        "Jarque-Bera": [jb],
        "p-value": [omnibus_p, jb_p],
        "Skew": [skew],
        "Kurtosis": [kurtosis],
        "Durbin-Watson": [durbin_watson(residuals)],
        "Condition number": [pair.peer.condition_number],
    }
    summary = str(pair.fit.summary())
    for label, values in expected.items():
        shown = re.findall(rf"{label} +(<?-?\d\S*)", summary[summary.index("Minimum") :])
        for text, value in zip(shown, values, strict=True):
            if text.startswith("<"):
                assert value < float(text[1:]), label
            else:
                half_unit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
                assert float(text) == pytest.approx(value, rel=0, abs=half_unit), label


def test_metrics_of_a_fit_agree_with_scikit_learn_on_fitted_and_new_rows(pair):
    peer = pair.peer
    for actual, y, predicted in (
        (pair.fit.metrics(), peer.model.endog, peer.fittedvalues),
        (pair.fit.metrics(pair.new), pair.new["y"], peer.predict(pair.new_columns)),
    ):
        expected = [measure(y, predicted) for measure in SKLEARN.values()]
        assert_allclose(actual[list(SKLEARN)], expected, rtol=RTOL)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_fit_of_arrays_agrees_with_statsmodels(intercept):
    random = np.random.default_rng(2)
    X = random.normal(1, 2, (300, 40))
    y = X @ random.normal(size=40) + random.normal(size=300)
    fit = lr.ols(X, y, intercept=intercept)
    peer = sm.OLS(y, sm.add_constant(X) if intercept else X).fit()
    assert_allclose(fit.coef, peer.params, rtol=RTOL)
    assert_allclose(fit.se, peer.bse, rtol=RTOL)
    assert_allclose([fit.r2, fit.test().statistic], [peer.rsquared, peer.fvalue], rtol=RTOL)


@pytest.mark.parametrize("noise", [0.01, 1, 30])
@pytest.mark.parametrize("name", SKLEARN)
def test_metrics_agree_with_scikit_learn(name, noise):
    random = np.random.default_rng(3)
    y = random.normal(1, 3, 200)
    predicted = y + random.normal(0.2, noise, 200)
    assert_allclose(
        getattr(lr.metrics, name)(y, predicted), SKLEARN[name](y, predicted), rtol=1e-13
    )


def test_smape_is_the_absolute_error_weighted_by_the_reciprocal_of_the_mean_size():
    y, predicted = np.random.default_rng(4).normal(1, 3, (2, 200))
    weights = 2 / (np.abs(y) + np.abs(predicted))
    expected = sk.mean_absolute_error(y, predicted, sample_weight=weights) * weights.mean()
    assert_allclose(lr.metrics.smape(y, predicted), expected, rtol=1e-13)

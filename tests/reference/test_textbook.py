"""Worked results printed in course texts, each to the digits that were printed."""

import math
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import train_test_split

import linreg as lr

CAKES = "Y ~ X1*X2 + I(X1^2) + I(X2^2)"


def assert_printed(values, printed):
    """Each value is within half a unit of the last digit of its printed figure."""
    for value, text in zip(np.atleast_1d(values), printed.split(), strict=True):
        half_unit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
        # A tie, such as -0.041625 printed as -0.04163, may fall on either side in binary.
        assert value == pytest.approx(float(text), rel=0, abs=half_unit * (1 + 1e-9))


def shown(fit, label):
    """The figures that follow a label in the summary."""
    return re.findall(rf"{label} +(-?[\d.]+)(?!\S)", str(fit.summary()))


@pytest.fixture(scope="module")
def two_predictors():
    random = np.random.RandomState(42)
    x1, x2, e = random.normal(10, 2, 100), random.normal(20, 3, 100), random.normal(0, 1, 100)
    return pd.DataFrame({"X1": x1, "X2": x2, "Y": 2.5 + 1.5 * x1 - 0.8 * x2 + e})


def test_two_predictors_give_the_printed_fit(two_predictors):
    fit = lr.ols("Y ~ X1 + X2", two_predictors)
    assert_printed(fit.coef, "1.540047 1.613045 -0.804092")
    assert_printed(fit.se, "1.032 0.060 0.038")
    assert_printed([fit.r2, fit.test().statistic], "0.933 672.9")
    assert_printed([fit.loglik, fit.aic, fit.bic], "-147.62 301.2 309.1")


def test_two_predictors_give_the_printed_residual_statistics(two_predictors):
    fit = lr.ols("Y ~ X1 + X2", two_predictors)
    assert shown(fit, "Omnibus") == ["3.125"]
    assert shown(fit, "Jarque-Bera") == ["3.080"]
    assert shown(fit, "p-value") == ["0.210", "0.214"]
    assert shown(fit, "Durbin-Watson") == ["2.220"]
    assert shown(fit, "Skew") == ["0.108"]
    assert shown(fit, "Kurtosis") == ["3.832"]
    assert shown(fit, "Condition number") == ["216"]


def test_centering_makes_the_intercept_the_mean_and_lowers_the_condition(two_predictors):
    fit = lr.ols("Y ~ X1 + X2", two_predictors, center=True)
    assert_printed([fit.coef["Intercept"], fit.se["Intercept"]], "1.199826 0.108")
    assert_allclose(fit.coef["Intercept"], two_predictors["Y"].mean(), rtol=1e-12)
    assert shown(fit, "Condition number") == ["2.86"]


def test_centering_keeps_the_slopes_and_predictions(two_predictors):
    raw = lr.ols("Y ~ X1 + X2", two_predictors)
    centred = lr.ols("Y ~ X1 + X2", two_predictors, center=True)
    new = {"X1": [8, 12.5], "X2": [24, 17]}
    assert_printed(centred.coef[["X1", "X2"]], "1.613045 -0.804092")
    assert_allclose(centred.predict(new), raw.predict(new), rtol=1e-12)


def test_held_out_error_is_as_printed():
    random = np.random.RandomState(100)
    x = random.rand(100)
    data = pd.DataFrame({"x": x, "y": 1 + x + random.normal(0, 0.1, 100)})
    train, test = train_test_split(data, test_size=0.2, random_state=42)
    fit = lr.ols("y ~ x", train)
    assert_printed([*fit.coef, fit.aic], "0.9805 1.0099 -134.9")
    assert shown(fit, "Durbin-Watson") == ["1.753"]
    errors = fit.metrics(test)[["mae", "mse", "rmse", "mape", "smape"]]
    assert_printed(errors, "0.1028 0.0171 0.1309 0.067733 0.067991")


def test_cakes_give_the_printed_surface(textbook):
    fit = lr.ols(CAKES, textbook("cakes"))
    assert_printed(fit.coef, "-2204 25.92 9.918 -0.1569 -0.01195 -0.04163")
    assert_printed([fit.sigma, fit.r2], "0.4288 0.9487")


@pytest.mark.parametrize("formula", [CAKES, "Y ~ quadratic(X1, X2)"])
def test_cakes_are_centred_before_squares_and_products_are_formed(textbook, formula):
    fit = lr.ols(formula, textbook("cakes"), center=True)
    assert_printed(fit.coef, "8.070000 0.367558 0.096392 -0.156875 -0.011950 -0.041625")
    assert_printed(fit.uncentered().coef, "-2204 25.92 9.918 -0.1569 -0.01195 -0.04163")


@pytest.mark.parametrize("cubic", ["poly(dis, 3, raw=True)", "dis + I(dis^2) + I(dis^3)"])
def test_boston_gives_the_printed_centred_cubic(textbook, cubic):
    fit = lr.ols(f"nox^-1.5 ~ {cubic}", textbook("boston"), center=True)
    assert_printed(fit.coef, "2.7939644 0.3675414 -0.0461689 0.0020017")
    assert_printed([fit.r2, fit.test().statistic], "0.7826 602.4")


def test_father_son_gives_the_printed_line(textbook):
    fit = lr.ols("sheight ~ fheight", textbook("father_son"))
    assert_printed(fit.coef, "33.88660 0.514093")


@pytest.mark.parametrize(("interval", "own_variance"), [("confidence", 0), ("prediction", 1)])
def test_father_son_bands_follow_the_formula_for_a_line(textbook, interval, own_variance):
    data, at = textbook("father_son"), np.linspace(60, 75, 7)
    x, y, n = data["fheight"], data["sheight"], len(data)
    line = np.poly1d(np.polyfit(x, y, 1))
    leverage = 1 / n + (at - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum()
    se = np.sqrt(((y - line(x)) ** 2).sum() / (n - 2) * (own_variance + leverage))
    band = lr.ols("sheight ~ fheight", data).predict({"fheight": at}, interval=interval)
    assert_allclose(band["se"], se, rtol=1e-11)
    assert_allclose(band["lower"], line(at) - stats.t.ppf(0.975, n - 2) * se, rtol=1e-11)
    assert_allclose(band["upper"], line(at) + stats.t.ppf(0.975, n - 2) * se, rtol=1e-11)


def test_oxygen_purity_gives_the_printed_sums_of_squares(textbook):
    fit = lr.ols("purity ~ hydrocarbon", textbook("oxygen_purity_course"))
    assert_printed(fit.coef, "74.267 14.966")
    assert_printed([fit.ess, fit.tss], "152.498001 173.636295")
    # The printed 21.138293 is cut off, not rounded: rational arithmetic gives 21.13829355246.
    assert math.floor(fit.rss * 1e6) == 21_138293
    assert_printed(math.sqrt(fit.r2), "0.937155851")


def test_plant_power_gives_the_printed_fit_and_prediction(textbook):
    fit = lr.ols("power ~ .", textbook("plant_power"))
    assert_printed(fit.coef, "-102.713236 0.60537054 8.9236442 1.43745673 0.01360931")
    assert_printed(fit.adj_r2, "0.59889252")
    new = {"temperature": 75, "days": 24, "purity": 90, "tons": 98}
    assert_printed(fit.predict(new), "287.5618328")


def test_liver_volume_gives_the_printed_line(textbook):
    fit = lr.ols("volume ~ age", textbook("liver_volume_course"))
    assert_printed(fit.coef, "45.822078 -1.14589796")

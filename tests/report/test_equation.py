"""The equation, evaluated as it is written, gives the predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.PredictionWarning")


def table(seed=0, n=80):
    random = np.random.default_rng(seed)
    x, z, year = random.uniform(1, 9, n), random.normal(-2, 1, n), random.uniform(1990, 2020, n)
    g, k = np.resize(list("abc"), n), np.resize([1, 2, 4, 8], n)
    y = 20 + np.sin(x) + z + (g == "b") + (year - 2000) ** 2 / 99 + random.normal(size=n) / 3
    return pd.DataFrame({"x": x, "z": z, "year": year, "g": g, "k": k, "b": z > -2, "y": y})


DATA = table()


def evaluated(equation, data):
    names = {"max": np.maximum, "log": np.log, "sin": np.sin, "sqrt": np.sqrt}
    names |= {name: np.asarray(values) for name, values in data.items()}
    return [eval(side.replace("^", "**"), names) for side in equation.split(" = ")]


def assert_reproduces(fit, data=DATA):
    response, fitted = evaluated(fit.equation(), data)
    assert_allclose(response, fit.fitted + fit.residuals)
    assert_allclose(fitted, fit.fitted, rtol=0, atol=1e-6 * fit.sigma)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ x * z + I(-x^2 / 3) + b",
        "y^-1.5 ~ poly(x, 4) * g",
        "log(y) ~ poly(log(x), z, degree=2) + offset(z - x)",
        "y ~ poly(year, 6)",
        "y ~ year + I(year^2) + I(year^3)",
        "y ~ bs(x, df=7) + ns(z, df=4):g",
        "y ~ 0 + bs(year, knots=[2000, 2000, 2010], intercept=True) + bs(z, df=3, degree=1)",
        "y ~ x + hinge(x, 4, degree=2) + jump(z, -2) + hinge(x - z, 7)",
        "y ~ C(g, contrast='sum') * C(k, contrast='poly') + C(x > 5, contrast='helmert')",
        "scale(y) ~ center(z) * scale(x) + I((z - mean(z))^2 / sd(x)) + I(g == 'a') + I(1 / x)",
    ],
)
def test_the_equation_reproduces_the_fitted_values(formula, center):
    assert_reproduces(lr.ols(formula, DATA, center=center))


def test_splines_hold_beyond_their_boundary():
    fit, new = lr.ols("y ~ ns(x, df=4) + bs(z, df=5)", DATA), DATA.assign(x=2 * DATA.x - 5)
    new["z"] = 1.2 * new.z
    assert_allclose(evaluated(fit.equation(15), new)[1], fit.predict(new), rtol=1e-9)


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-8)])
def test_units_and_origins_do_not_cost_digits(origin, unit):
    data = DATA.assign(x=origin + unit * DATA.x, y=unit * DATA.y)
    assert_reproduces(lr.ols("y ~ x + I(x^2)", data, center=True), data)
    assert_reproduces(lr.ols("y ~ ns(x, df=3)", data), data)


def test_it_reads_as_in_a_textbook():
    data = {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6], "a b": list("uvuv")}
    assert lr.ols("y ~ x", data).equation() == "y = 0.5 + 1.4 * x"
    assert lr.ols("-y ~ x", data, center=True).equation() == "-y = -4 - 1.4 * (x - 2.5)"
    assert lr.ols("y ~ `a b`", data).equation() == "y = 3.5 + 1 * (`a b` == 'v')"
    assert lr.ols("y ~ 0 + x", data).equation(digits=2) == "y = 1.6 * x"


def test_dates_are_said_to_be_days():
    fit = lr.ols("y ~ day", {"day": pd.date_range("2024-03-01", periods=4), "y": [2, 3, 5, 6]})
    assert fit.equation() == "y = 1.9 + 1.4 * day\nwhere day is in days since 2024-03-01 00:00:00"


def test_a_large_factor_has_a_term_for_each_level():
    data = table(n=900).assign(g=np.arange(900) % 300)
    assert_reproduces(lr.ols("y ~ x + C(g)", data), data)


@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x | g", "absorbed effects"),
        ("y ~ x + I(2 * x)", "Drop the aliased"),
        ("y ~ poly(year, 6, raw=True)", "center=True"),
    ],
)
def test_what_has_no_true_equation_is_refused(formula, message):
    with pytest.raises(lr.ModelError, match=re.escape(message)):
        lr.ols(formula, DATA).equation()


def test_a_saved_fit_has_the_equation_if_it_knows_the_ranges():
    fit = lr.ols("log(y) ~ poly(log(x), 2) * g + ns(z, df=3)", DATA)
    assert lr.from_json(fit.to_json()).equation() == fit.equation()
    with pytest.raises(lr.ModelError, match=r"equation\(\) with sin\(x\) needs the rows"):
        lr.from_json(lr.ols("y ~ sin(x)", DATA).to_json()).equation()

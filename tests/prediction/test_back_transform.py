"""Predictions on the original scale."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr


@pytest.fixture
def data():
    random = np.random.default_rng(5)
    x = random.uniform(0, 1, 50)
    return pd.DataFrame({"x": x, "y": 2 + x + random.normal(0, 0.05, 50)})


@pytest.mark.parametrize(
    ("response", "forward"),
    [
        ("y", lambda y: y),
        ("log(y + 1)", np.log1p),
        ("log1p(y)", np.log1p),
        ("np.log2(sqrt(y))", lambda y: np.log2(y) / 2),
        ("-log10(y)", lambda y: -np.log10(y)),
        ("exp(-y)", lambda y: np.exp(-y)),
        ("0.5^y", lambda y: 0.5**y),
        ("y^-1.5", lambda y: y**-1.5),
        ("I((y^(1/3) - 1) * 3)", lambda y: (y ** (1 / 3) - 1) * 3),
        ("I(7 - 6 / y / 2 + 1)", lambda y: 8 - 3 / y),
        ("I((y - 2.5)^3)", lambda y: (y - 2.5) ** 3),
        ("I((y - 9)^2)", lambda y: (y - 9) ** 2),
        ("I(1 / (1 - y))", lambda y: 1 / (1 - y)),
    ],
)
def test_the_transformation_takes_the_result_back_to_the_model_scale(data, response, forward):
    fit, new = lr.ols(f"{response} ~ x", data), {"x": [0.2, np.nan, 0.8]}
    model, original = (fit.predict(new, "prediction", scale=s) for s in ("model", "original"))
    assert_allclose(forward(original.fit), model.fit)
    ends = ["lower", "upper"]
    assert_allclose(np.sort(forward(original[ends])), model[ends])
    assert original.dropna().eval("lower < fit < upper").all()
    slope = (forward(original.fit + 1e-6) - forward(original.fit - 1e-6)) / 2e-6
    assert_allclose(original.se * slope.abs(), model.se)
    assert_allclose(fit.predict(new, scale="original"), original.fit, rtol=1e-14)


@pytest.mark.parametrize("response", ["scale(y)", "center(y)", "I((y - mean(y)) / -sd(y))"])
def test_a_linear_transformation_changes_nothing(data, response):
    found = lr.ols(f"{response} ~ x", data).predict(interval="confidence", scale="original")
    pd.testing.assert_frame_equal(found, lr.ols("y ~ x", data).predict(interval="confidence"))


def test_an_offset_is_part_of_what_is_undone(data):
    fit = lr.ols("log(y) ~ x + offset(x^2)", data)
    assert_allclose(fit.predict(scale="original"), np.exp(fit.fitted))


@pytest.mark.parametrize(
    ("response", "end", "limit"),
    [
        ("sqrt(y)", "lower", 0),
        ("y^2", "lower", 0),
        ("1/y", "upper", np.inf),
        ("y^-2", "upper", np.inf),
        ("-1/y", "upper", np.inf),
        ("exp(y)", "lower", -np.inf),
        ("sqrt(y + 1)", "lower", -1),
    ],
)
def test_an_end_beyond_the_range_is_the_limit(response, end, limit):
    fit = lr.ols(f"{response} ~ 1", {"y": [0.1, 1, 9]})
    row = fit.predict(interval="prediction", scale="original").iloc[0]
    assert row[end] == limit
    assert row.lower < row.fit < row.upper


def test_a_prediction_beyond_the_range_is_the_limit_with_a_warning(data):
    with pytest.warns(lr.PredictionWarning, match="cannot take in 1 row"):
        found = lr.ols("sqrt(y) ~ x", data).predict({"x": -99}, "confidence", scale="original")
    assert_allclose(found[["fit", "se", "lower", "upper"]], [[0, np.nan, 0, 0]])


@pytest.mark.parametrize(
    "response",
    [
        "abs(y)",
        "sin(y)",
        "I(y > 2.5)",
        "I(y / x)",
        "I(y * log(y))",
        "center(y)^2",
        "1/center(y)",
        "log(own(y))",
    ],
)
def test_what_cannot_be_undone_is_refused(data, response):
    fit = lr.ols(f"{response} ~ 1", data, functions={"own": np.cbrt})
    with pytest.raises(lr.ModelError, match="cannot undo"):
        fit.predict(scale="original")


def test_an_unknown_scale_is_refused(data):
    with pytest.raises(lr.OptionError, match="'model', 'original'"):
        lr.ols("y ~ x", data).predict(scale="response")


def test_the_prediction_is_a_median_and_its_interval_covers():
    random, n = np.random.default_rng(6), 2000
    x = random.uniform(0, 1, 21 * n)
    rows = pd.DataFrame({"x": x, "y": np.exp(x + random.normal(size=len(x)))})
    found = lr.ols("log(y) ~ x", rows[n:]).predict(rows[:n], "prediction", scale="original")
    y = rows.y[:n]
    for count, share in [
        ((y < found.fit).sum(), 0.5),
        (y.between(found.lower, found.upper).sum(), 0.95),
    ]:
        low, high = stats.binom.interval(0.999, n, share)
        assert low <= count <= high

"""Tests of equal variance."""

import math

import numpy as np
import pytest

import linreg as lr


def test_the_estimate_is_the_r2_of_the_squared_residuals(textbook):
    cars = textbook("mtcars")
    fit = lr.ols("mpg ~ wt + hp", cars)
    cars["square"] = fit.residuals**2
    linear, quadratic = (lr.ols(f"square ~ {x}", cars) for x in ("wt + hp", "quadratic(wt, hp)"))
    assert fit.diagnostics.breusch_pagan().estimate == pytest.approx(linear.r2, rel=1e-10)
    assert fit.diagnostics.white().estimate == pytest.approx(quadratic.r2, rel=1e-10)


@pytest.mark.parametrize(
    ("terms", "df"),
    [("g", 5), ("0 + g", 5), ("g + x", 12), ("g * x", 17), ("x + I(x^2)", 4), ("poly(x, 4)", 8)],
)
def test_white_counts_only_the_distinct_columns(terms, df):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(2, 9000))
    fit = lr.ols(f"y ~ {terms}", {"y": y, "x": x + 2000, "g": rng.choice(list("abcdef"), 9000)})
    assert fit.diagnostics.white().df == df


def test_white_refuses_a_wide_model():
    rng = np.random.default_rng(4)
    fit = lr.ols(rng.normal(size=(60, 26)), rng.normal(size=60))
    with pytest.raises(lr.ModelError, match=r"377 columns.*breusch_pagan"):
        fit.diagnostics.white()


def test_white_refuses_to_fit_the_squares_exactly():
    rng = np.random.default_rng(5)
    with pytest.raises(lr.ModelError, match="more observations"):
        lr.ols(rng.normal(size=(12, 4)), rng.normal(size=12)).diagnostics.white()


@pytest.mark.parametrize("name", ["breusch_pagan", "white"])
def test_a_model_without_predictors_is_refused(name):
    with pytest.raises(lr.ModelError, match="does not apply"):
        getattr(lr.ols("y ~ 1", {"y": [1, 4, 2, 8]}).diagnostics, name)()


@pytest.mark.parametrize("name", ["breusch_pagan", "white"])
def test_residuals_of_one_size_give_nan(name):
    x = np.repeat(np.arange(6.0), 2)
    test = getattr(lr.ols(x, 0.7 * x + np.tile([0.1, -0.1], 6)).diagnostics, name)()
    assert math.isnan(test.p_value)
    assert "one size" in test.note

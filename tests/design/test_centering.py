"""``center=`` changes the coefficients and not the model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(11).uniform(3, 6, (36, 4)), columns=list("xzyw"))
DATA["g"], DATA["h"] = list("abc") * 12, list("uv") * 18


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "right",
    [
        "x + z",
        "quadratic(x, z)",
        "poly(x, 3, raw=True)",
        "poly(x, 2) * z",
        "log(x) * z + offset(w)",
        "x * g",
        "g / x",
        "0 + g + x",
        "0 + g + g:x",
        "g + h + g:x + h:x",
        "C(g, contrast='sum') / x",
        "x + I(x^2 / 100)",
    ],
)
def test_centering_changes_no_prediction_and_can_be_undone(right, weights):
    raw = lr.ols(f"y ~ {right}", DATA, weights=weights)
    fit = lr.ols(f"y ~ {right}", DATA, weights=weights, center=True)
    new = DATA.iloc[:3]
    assert_frame_equal(fit.predict(new, "confidence"), raw.predict(new, "confidence"), rtol=1e-10)
    assert_series_equal(fit.glance(), raw.glance(), rtol=1e-10)
    assert_frame_equal(fit.uncentered().tidy(), raw.tidy(), rtol=1e-10)
    assert fit.uncentered().centers.empty


def test_means_are_subtracted_before_powers_and_products():
    by_hand = DATA.assign(x=DATA["x"] - DATA["x"].mean(), z=DATA["z"] - DATA["z"].mean())
    formula = "y ~ quadratic(x, z) + g"
    fit = lr.ols(formula, DATA, center=True)
    assert_frame_equal(fit.tidy(), lr.ols(formula, by_hand).tidy(), rtol=1e-10)
    assert_allclose(fit.centers, DATA[["x", "z"]].mean(), rtol=1e-15)
    matrix = lr.design_matrix(formula, DATA, center=True)
    assert_allclose(matrix, lr.design_matrix(formula, by_hand), atol=1e-13)
    assert_allclose(matrix.transform(DATA.iloc[:2]), matrix.iloc[:2], rtol=1e-15)


def test_only_the_named_predictors_are_centred():
    fit = lr.ols("y ~ x * z", DATA, center=["z"])
    assert fit.centers.index.tolist() == ["z"]
    by_hand = lr.ols("y ~ x * z", DATA.assign(z=DATA["z"] - DATA["z"].mean()))
    assert_series_equal(fit.coef, by_hand.coef, rtol=1e-10)


def test_the_intercept_of_centred_arrays_is_the_mean_response():
    fit = lr.ols(DATA[["x", "z"]].to_numpy(), DATA["y"], center=True)
    assert_allclose(fit.coef["Intercept"], DATA["y"].mean(), rtol=1e-14)


@pytest.mark.parametrize("right", ["0 + x", "x:z", "I(x^2)", "g:x"])
def test_centering_that_changes_the_model_warns_and_cannot_be_undone(right):
    with pytest.warns(lr.ModelWarning, match="Centering changes this model"):
        fit = lr.ols(f"y ~ {right}", DATA, center=True)
    assert_allclose(fit.design.transform(DATA) @ fit.coef, fit.fitted, atol=1e-12)
    with pytest.raises(lr.ModelError, match="not the same model"):
        fit.uncentered()


@pytest.mark.parametrize("center", [["g"], ["y"], ["z"], 3, None, {"x": 4}])
def test_what_cannot_be_centred_is_an_error(center):
    with pytest.raises(lr.OptionError, match="center"):
        lr.ols("y ~ x + g", DATA, center=center)

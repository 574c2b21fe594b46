"""Standardized coefficients."""

import statistics
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.integers(1, 30, (200, 4)), columns=["x", "z", "w", "f"])
    return table.assign(y=table.x - table.z + rng.integers(0, 20, 200), g=list("ab") * 100)


@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}])
def test_they_are_the_coefficients_of_standardized_data(data, options):
    scaled = lr.ols("scale(y) ~ scale(x) + scale(z)", data, **options).tidy(0.9).iloc[1:]
    assert_allclose(lr.ols("y ~ x + z", data, **options).standardized(0.9), scaled, rtol=1e-10)


def test_a_robust_fit_is_scaled_by_the_plain_standard_deviations(data):
    fit = lr.rlm("y ~ x + z", data)
    expected = fit.coef.iloc[1:] * data[["x", "z"]].std() / data.y.std()
    assert_allclose(fit.standardized().estimate, expected, rtol=1e-12)


def test_one_slope_becomes_the_weighted_correlation(data):
    r = lr.correlations(data[["x", "y", "w"]], weights="w").r.loc["x", "y"]
    assert_allclose(lr.ols("y ~ x", data, weights="w").standardized().estimate, r, rtol=1e-12)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x * (z + g)", "y ~ 0 + g + I(x / 3)"])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.usefixtures("small_blocks")
def test_the_scale_is_that_of_the_design_on_repeated_rows(data, formula, center):
    repeated = data.loc[data.index.repeat(data.f)]
    fit = lr.ols(formula, data, freq="f", center=center)
    expected = fit.coef * fit.design.transform(repeated).std() / repeated.y.std()
    expected = expected.drop("Intercept", errors="ignore")
    assert_allclose(fit.standardized().estimate, expected, rtol=1e-11)
    assert fit.standardized().index.equals(expected.index)


def test_an_offset_is_taken_off_the_response(data):
    with_offset = lr.ols("y ~ x + offset(z)", data).standardized()
    assert_allclose(with_offset, lr.ols("I(y - z) ~ x", data).standardized())


def test_huge_offsets_cost_no_digits(data):
    far = data.assign(x=data.x + 10**14, y=data.y + 10**14)
    plain = lr.ols("y ~ x + z", data).standardized()
    assert_allclose(lr.ols("y ~ x + z", far).standardized(), plain, rtol=1e-10)
    fit = lr.ols("y ~ x + I(x^2)", far)
    ratio = statistics.stdev(Fraction(x) ** 2 for x in far.x.tolist()) / data.y.std()
    assert_allclose(fit.standardized().estimate.iloc[1], fit.coef.iloc[2] * ratio, rtol=1e-12)


def test_a_constant_response_has_none(data):
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ x", data.assign(y=0.1))
    with pytest.warns(lr.ModelWarning, match="constant"):
        assert fit.standardized().estimate.isna().all()


def test_a_model_of_the_mean_has_no_rows(data):
    assert lr.ols("y ~ 1", data).standardized().empty

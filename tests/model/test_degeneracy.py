"""Fits with aliased columns, too few rows or no error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(13).normal(size=(18, 3)), columns=list("xzy"))
DATA = DATA.assign(twice=2 * DATA["x"], seven=7.0, a=[1, 0] * 9, b=[0, 1] * 9)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    ("names", "dependency"),
    [
        (["x", "twice", "z"], r"twice = 2\*x"),
        (["a", "b", "z"], "b = (Intercept )?- a"),
        (["x", "seven", "z"], r"seven = (7\*Intercept|0)"),
    ],
)
def test_the_later_of_dependent_columns_is_aliased(names, dependency, center):
    expected = lr.ols(DATA[names[::2]], DATA["y"], center=center)
    for arguments in ((f"y ~ {' + '.join(names)}", DATA), (DATA[names], DATA["y"])):
        with pytest.warns(lr.ModelWarning, match=dependency) as caught:
            fit = lr.ols(*arguments, center=center)
        assert len(caught) == 1
        assert fit.aliased == [names[1]]
        assert fit.tidy().loc[names[1]].isna().all()
        assert fit.vcov[names[1]].isna().all()
        assert_allclose(fit.tidy().drop(names[1]), expected.tidy(), rtol=1e-10)
        assert_allclose(fit.glance(), expected.glance(), rtol=1e-10)
        assert "Aliased, and so not estimated" in str(fit.summary())


def test_a_prediction_that_breaks_a_dependency_is_nan_with_a_warning():
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ x + twice", DATA)
    with pytest.warns(lr.PredictionWarning, match=r"row 1.*twice = 2\*x"):
        result = fit.predict({"x": [1, 1], "twice": [2, 3]}, "confidence").iloc[:, :4]
    expected = lr.ols("y ~ x", DATA).predict(1, "confidence").iloc[0, :4].astype(float)
    assert_allclose(result.iloc[0], expected, rtol=1e-10)
    assert result.iloc[1].isna().all()


def test_an_empty_cell_cannot_be_predicted():
    data = DATA.assign(g=list("aab") * 6, h=list("uvu") * 6)
    with pytest.warns(lr.ModelWarning, match=r"g\[b\]:h\[v\] = 0"):
        fit = lr.ols("y ~ g * h", data)
    with pytest.warns(lr.PredictionWarning):
        assert fit.predict({"g": "b", "h": ["u", "v"]}).isna().tolist() == [False, True]


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_too_few_rows_are_an_error_with_both_counts(rows):
    data = DATA.iloc[:rows]
    for arguments in (("y ~ x + z", data), (data[["x", "z"]].to_numpy(), data["y"].to_numpy())):
        with pytest.raises(lr.DataError, match=f"{rows} usable row.*3 coefficients"):
            lr.ols(*arguments)


@pytest.mark.parametrize(
    ("x", "coefficients", "reason"),
    [
        (np.array([0.3, 1.7]), [0.1, 0.7], "as many coefficients"),
        (DATA["x"], [0.1, 0.7], "perfect"),
        (DATA["x"], [0.1, 0], "constant"),
    ],
)
def test_an_exact_fit_has_coefficients_a_warning_and_no_noise(x, coefficients, reason):
    with pytest.warns(lr.ModelWarning, match=reason) as caught:
        fit = lr.ols(x, coefficients[0] + coefficients[1] * x)
    assert len(caught) == 1
    assert_allclose(fit.coef, coefficients, atol=1e-14)
    assert np.isnan([*fit.t_values, *fit.p_values, fit.test().p_value, fit.loglik, fit.aic]).all()
    assert np.isnan(fit.r2) == (reason == "constant")
    assert reason in str(fit.summary())

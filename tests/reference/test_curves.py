"""Splines and polynomials against R, whose values `curves.R` wrote to `curves.json`."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("curves.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def boston(textbook):
    return textbook("boston")


@pytest.mark.parametrize("right", R["cases"])
def test_coefficients_and_predictions_within_and_beyond_the_data_agree_with_r(boston, right):
    fit, expected = lr.ols(f"nox ~ {right}", boston), R["cases"][right]
    assert_allclose(fit.coef, expected["coef"], rtol=1e-8)
    assert_allclose(fit.se, expected["se"], rtol=1e-8)
    with pytest.warns(lr.PredictionWarning, match="dis lies outside its fitted range"):
        predicted = fit.predict(R["new"], "confidence")
    assert_allclose(predicted["fit"], expected["fit"], rtol=1e-8)
    assert_allclose(predicted["se"], expected["se_fit"], rtol=1e-8)


@pytest.mark.parametrize("right", [right for right in R["cases"] if right.startswith("poly")])
def test_a_polynomial_in_several_variables_names_its_powers_as_r_does(boston, right):
    names = lr.design_matrix(f"~ 0 + {right}", boston).columns
    assert [name.split("[")[1][:-1] for name in names] == R["cases"][right]["names"][1:]


def test_lot_cost_bends_at_a_known_knot(textbook):
    lots = textbook("lot_cost")
    fit = lr.ols("y ~ x + hinge(x, 200)", lots)
    assert fit.coef.round(6).tolist() == [15.116481, -0.050199, 0.038852]
    assert round(fit.sigma, 4) == 0.3157
    assert_allclose(lr.ols(lr.piecewise(lots["x"], 200), lots["y"]).coef, fit.coef, rtol=1e-10)

"""Tests of residuals against R's, whose values `residual_tests.R` wrote to a JSON file."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("residual_tests.json").read_text(encoding="utf-8"))
RTOL = 1e-8

pytestmark = pytest.mark.filterwarnings(
    "ignore:Dropped:linreg.DataWarning", "ignore:Aliased:linreg.ModelWarning"
)


def cases(test):
    return pytest.mark.parametrize(
        "case",
        [case for case in R["cases"] if case[test]],
        ids=lambda case: f"{case['data']}: {case['formula']}, weights={case['weights']}",
    )


@pytest.fixture
def diagnostics(case, textbook):
    return lr.ols(case["formula"], textbook(case["data"]), weights=case["weights"]).diagnostics


def figures(test):
    return [test.statistic, test.p_value, *([] if test.df is None else np.ravel(test.df)[:1])]


@cases("durbin_watson")
def test_durbin_watson_is_dwtest(case, diagnostics):
    test = diagnostics.durbin_watson("positive", order=case["order"])
    assert_allclose(figures(test), case["durbin_watson"], RTOL)
    assert_allclose(test.estimate, case["acf"][1], RTOL)


@cases("breusch_godfrey")
def test_breusch_godfrey_is_bgtest(case, diagnostics):
    test = diagnostics.breusch_godfrey(3, order=case["order"])
    assert_allclose(figures(test), case["breusch_godfrey"], RTOL)
    assert_allclose(test.estimate, case["acf"][1], RTOL)


@cases("acf")
def test_acf_is_acf_about_zero(case, diagnostics):
    assert_allclose(diagnostics.acf(order=case["order"]), case["acf"], RTOL)


@cases("shapiro_wilk")
def test_shapiro_wilk_is_shapiro_test(case, diagnostics):
    assert_allclose(figures(diagnostics.shapiro_wilk()), case["shapiro_wilk"], RTOL)


@cases("breusch_pagan")
def test_breusch_pagan_is_bptest(case, diagnostics):
    assert_allclose(figures(diagnostics.breusch_pagan()), case["breusch_pagan"], RTOL)


@cases("white")
def test_white_is_bptest_on_squares_and_products(case, diagnostics):
    assert_allclose(figures(diagnostics.white()), case["white"], RTOL)


@cases("reset")
def test_reset_is_resettest(case, diagnostics):
    assert_allclose(figures(diagnostics.reset()), case["reset"], RTOL)


@cases("lack_of_fit")
def test_lack_of_fit_is_anova_against_a_mean_for_each_setting(case, diagnostics):
    assert_allclose(figures(diagnostics.lack_of_fit()), case["lack_of_fit"], RTOL)

"""Collinearity, influence and M-estimates against R, whose values `influence.R` wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("influence.json").read_text(encoding="utf-8"))
RTOL = 1e-9
CAKES = "Y ~ X1*X2 + I(X1^2) + I(X2^2)"

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")


def cases_with(key):
    cases = [case for case in R["cases"] if key in case]
    ids = [f"{case['data']}: {case['formula']}" for case in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


@pytest.fixture
def diagnostics(case, textbook):
    return lr.ols(case["formula"], textbook(case["data"]), weights=case["weights"]).diagnostics


@cases_with("vif")
def test_vif_and_gvif_agree_with_car(diagnostics, case):
    assert_allclose(diagnostics.vif(), case["vif"], rtol=RTOL)


@cases_with("condition_indices")
def test_condition_indices_and_variance_proportions_agree_with_r(diagnostics, case):
    assert diagnostics.condition_number() == pytest.approx(case["condition_number"], rel=RTOL)
    table, expected = diagnostics.condition_indices(), np.array(case["condition_indices"])
    assert_allclose(table.iloc[:, :2], expected[:, :2], rtol=RTOL)
    # Equal singular values have no axes of their own, so only their summed proportions are defined.
    ties = np.isclose(expected[:, :1], expected[:, 0], rtol=RTOL, atol=0)
    assert_allclose(ties @ table.to_numpy()[:, 2:], ties @ expected[:, 2:], rtol=0, atol=RTOL)


@cases_with("eigenvalues")
def test_principal_axes_have_the_eigenvalues_of_the_correlation_matrix(diagnostics, case):
    assert_allclose(diagnostics.principal_axes().eigenvalue, case["eigenvalues"], rtol=RTOL)


@cases_with("influence")
def test_deletion_measures_agree_with_r(diagnostics, case):
    rows, expected = case["rows"], np.array(case["influence"], float)
    assert_allclose(diagnostics.influence().loc[rows], expected, rtol=RTOL)
    assert_allclose(diagnostics.cooks_distance()[rows], expected[:, 3], rtol=RTOL)
    assert_allclose(diagnostics.press(), np.array(case["press"], float), rtol=RTOL)


@cases_with("dfbetas")
def test_dfbetas_agree_with_r_but_are_nan_and_not_zero_at_leverage_one(diagnostics, case):
    expected = np.array(case["dfbetas"], float)
    expected[[row[0] == 1 for row in case["influence"]]] = np.nan
    assert_allclose(diagnostics.dfbetas().loc[case["rows"]], expected, rtol=RTOL, atol=1e-12)


@cases_with("outlier")
def test_the_bonferroni_test_agrees_with_car(diagnostics, case):
    expected, table = case["outlier"], diagnostics.outliers(alpha=0.999)
    found = table.loc[expected["row"], ["student_residual", "p_value"]].astype(float)
    assert_allclose(found, [expected["t"], expected["p_value"]], rtol=RTOL)


@cases_with("huber")
@pytest.mark.parametrize("loss", ["huber", "bisquare"])
def test_m_estimates_agree_with_mass(case, loss, textbook):
    fit = lr.rlm(case["formula"], textbook(case["data"]), weights=case["weights"], loss=loss)
    estimate, se = np.transpose(case[loss]["coef"])
    # The iteration stops at steps of 1e-8 standard errors, and the steps left sum to a few more.
    assert_allclose(fit.coef / se, estimate / se, rtol=0, atol=1e-6)
    assert_allclose(fit.se, se, rtol=1e-7)
    assert fit.sigma == pytest.approx(case[loss]["scale"], rel=1e-7)
    assert_allclose(fit.robust_weights[case["rows"]], case[loss]["weights"], rtol=0, atol=1e-7)


def test_the_cakes_have_the_printed_vifs_raw_and_centred(textbook):
    order = ["X1", "X2", "I(X1^2)", "I(X2^2)", "X1:X2"]
    raw, centred = (
        lr.ols(CAKES, textbook("cakes"), center=center).diagnostics.vif().vif[order]
        for center in (False, True)
    )
    assert raw.round(3).tolist() == [3778.083, 5921.833, 1328.089, 5309.339, 3063.5]
    assert centred.round(6).tolist() == [1, 1, 1.005952, 1.005952, 1]


def test_the_mistyped_age_in_the_liver_data_is_flagged(textbook):
    liver = textbook("liver_volume_course")
    table = lr.ols("volume ~ age", liver).diagnostics.outliers()
    assert liver.age[table.index[table.influential]].tolist() == [21.1]
    assert round(table.cooks_distance.iloc[0], 2) == 1.20
    corrected = lr.ols("volume ~ age", textbook("liver_volume")).diagnostics.outliers()
    assert not corrected.influential.any()


@pytest.fixture
def planted():
    """Ten points far above the line y = 1 + x, and two moved outwards along it."""
    random = np.random.RandomState(100)
    x = random.rand(100)
    data = pd.DataFrame({"x": x, "y": 1 + x + random.normal(0, 0.1, 100)})
    data.loc[:9, "y"] = 3.1
    data.loc[10] -= 1
    data.loc[11] += 1
    return data


def test_the_ten_points_that_pull_the_line_are_told_from_the_two_that_do_not(planted):
    table = lr.ols("y ~ x", planted).diagnostics.outliers()
    assert sorted(table.index[table.influential]) == list(range(10))
    assert table.index[table.high_leverage].tolist() == [11]


@pytest.mark.parametrize(("loss", "share_left"), [("huber", 0.25), ("bisquare", 0.05)])
def test_a_robust_fit_resists_the_ten_points(planted, loss, share_left):
    clean = lr.ols("y ~ x", planted[10:]).predict(planted)
    pull = (lr.ols("y ~ x", planted).fitted - clean).abs().max()
    fit = lr.rlm("y ~ x", planted, loss=loss)
    assert (fit.fitted - clean).abs().max() < share_left * pull
    assert sorted(fit.robust_weights.nsmallest(10).index) == list(range(10))

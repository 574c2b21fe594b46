"""Tests and covariances against car and sandwich, whose values are in `inference.json`."""

import json
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr

CASES = json.loads(Path(__file__).with_name("inference.json").read_text(encoding="utf-8"))["cases"]
RTOL = 1e-8


def for_each(cases):
    ids = [f"{c['data']}: {c['formula']}, weights={c['weights']}, cov={c['cov']}" for c in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


full_rank = for_each([case for case in CASES if not case["aliased"]])


@pytest.fixture
def fit(case, textbook):
    cov = case["cov"]
    cov = {list: lr.Cluster, int: lr.HAC, str: str}[type(cov)](cov)
    with ExitStack() as expected:
        if case["aliased"]:
            expected.enter_context(pytest.warns(lr.ModelWarning, match="(?i)aliased"))
        if case["data"] == "airquality":
            expected.enter_context(pytest.warns(lr.DataWarning, match="Dropped 37 of"))
        return lr.ols(case["formula"], textbook(case["data"]), weights=case["weights"], cov=cov)


def as_f(result):
    if result.symbol == "t":
        return [1, result.statistic**2, result.p_value]
    return [result.df[0], result.statistic, result.p_value]


@for_each(CASES)
def test_anova_tables_agree_with_r(fit, case):
    for kind, expected in case["anova"].items():
        table = fit.anova(int(kind)).drop("Residuals")
        assert_allclose(table[["df", "f", "p_value"]], expected["tests"], rtol=RTOL)
        if case["cov"] == "classical":
            assert_allclose(table.sum_sq, expected["sum_sq"], rtol=RTOL)


@full_rank
def test_errors_p_values_and_intervals_agree_with_r(fit, case):
    table = fit.tidy()[["se", "p_value", "lower", "upper"]]
    assert_allclose(table, case["coefficients"], rtol=RTOL)
    assert_allclose(fit.conf_int(), np.array(case["coefficients"])[:, 2:], rtol=RTOL)
    unit = fit.se * fit.se.iloc[-1]  # a covariance can be exactly zero
    assert_allclose(fit.vcov.iloc[-1] / unit, case["last_covariances"] / unit, rtol=0, atol=RTOL)


@full_rank
def test_hypotheses_agree_with_r(fit, case):
    assert_allclose(as_f(fit.test()), case["overall"], rtol=RTOL)
    assert fit.test().df[1] == case["df"]
    assert_allclose(fit.glance()[["f", "p_value"]], case["overall"][1:], rtol=RTOL)
    assert_allclose(fit.anova("overall").iloc[0, [0, 3, 4]], case["overall"], rtol=RTOL)
    for hypotheses, expected in zip(case["tests"], case["results"], strict=True):
        assert_allclose(as_f(fit.test(*hypotheses)), expected, rtol=RTOL)


@full_rank
def test_prediction_bands_follow_the_covariance(fit, case, textbook):
    new, se = textbook(case["data"])[:2], np.array(case["mean_se"])
    mean = fit.predict(new, interval="confidence")
    assert_allclose(mean.upper - mean.fit, case["t"] * se, rtol=RTOL)
    one = fit.predict(new, interval="prediction", weights=4)
    assert_allclose(one.fit - one.lower, case["t"] * np.hypot(se, case["sigma"] / 2), rtol=RTOL)


def test_oxygen_purity_gives_the_printed_anova(textbook):
    table = lr.ols("purity ~ hydrocarbon", textbook("oxygen_purity_course")).anova("overall")
    assert list(table.index) == ["Regression", "Residuals", "Total"]
    assert list(table.df) == [1, 18, 19]
    # The printed figures are cut off after six decimals.
    assert_allclose(table.sum_sq, [152.498001, 21.138293, 173.636295], rtol=0, atol=1e-6)

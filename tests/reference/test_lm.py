"""Fits of real data against R's `lm`, whose values `lm.R` wrote to `lm.json`."""

import json
import math
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("lm.json").read_text(encoding="utf-8"))
RTOL = 1e-10


def case_id(case):
    weights = f", weights={case['weights']}" if case["weights"] else ""
    return f"{case['data']}: {case['formula']}{weights}"


@pytest.fixture(scope="module", params=R["cases"], ids=case_id)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fit(case, textbook):
    """The fit, which must warn where R silently drops a column or a row, and nowhere else."""
    with ExitStack() as expected:
        if any(row[0] is None for row in case["tidy"]):
            expected.enter_context(pytest.warns(lr.ModelWarning, match="(?i)aliased"))
        if count := case["incomplete"]:
            expected.enter_context(pytest.warns(lr.DataWarning, match=f"Dropped {count} of"))
        return lr.ols(case["formula"], textbook(case["data"]), weights=case["weights"])


def bare(name):
    """A coefficient's name without the marks in which R and linreg differ."""
    name = re.sub(r"factor\((\w+)\)", r"\1", name)
    return re.sub(r"[][()` ]|TRUE|True", "", name).replace('"', "'")


def assert_figures_agree(fit, expected):
    actual = fit.glance()[list(expected)]
    assert_allclose(actual, np.array(list(expected.values()), float), rtol=RTOL)


def test_coefficient_table_agrees_with_r(fit, case):
    expected = np.array(case["tidy"], float)
    estimate, se, t, p_value = expected.T[:4]
    # An estimate that is exactly zero has no relative error, so its standard error is the unit.
    unit = np.maximum(np.abs(estimate), se)
    assert_allclose(fit.coef / unit, estimate / unit, rtol=0, atol=RTOL)
    assert_allclose(fit.t_values * se / unit, t * se / unit, rtol=0, atol=RTOL)
    assert_allclose(fit.se, se, rtol=RTOL)
    assert_allclose(fit.p_values, p_value, rtol=RTOL)
    assert_allclose(fit.conf_int(), expected[:, -2:], rtol=RTOL)
    assert fit.aliased == list(fit.coef.index[np.isnan(estimate)])
    if case["r"] == case["formula"]:
        assert list(map(bare, fit.coef.index)) == list(map(bare, case["names"]))


def test_degrees_of_freedom_sigma_r2_and_f_agree_with_r(fit, case):
    assert {name: getattr(fit, name) for name in case["counts"]} == case["counts"]
    assert_figures_agree(fit, case["overall"])


def test_likelihood_agrees_with_r_but_sigma_is_not_counted_as_a_parameter(fit, case):
    r, n = case["likelihood"], case["counts"]["nobs"]
    expected = {"loglik": r["loglik"], "aic": r["aic"] - 2, "bic": r["bic"] - math.log(n)}
    assert_figures_agree(fit, expected)


def test_predictions_and_intervals_at_new_points_agree_with_r(fit, case):
    new, columns = pd.DataFrame(R["new_points"][case["data"]]), ["fit", "lower", "upper"]
    confidence = fit.predict(new, interval="confidence")
    prediction = fit.predict(new, interval="prediction", level=0.9, weights=case["weights"])
    assert_allclose(fit.predict(new), np.array(case["confidence_95"])[:, 0], rtol=RTOL)
    assert_allclose(confidence[columns], case["confidence_95"], rtol=RTOL)
    assert_allclose(prediction[columns], case["prediction_90"], rtol=RTOL)

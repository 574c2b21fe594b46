"""Means, calibration, standardized coefficients and correlations against what `means.R` wrote."""

import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("means.json").read_text(encoding="utf-8"))
RTOL = 1e-8

pytestmark = [
    pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning"),
    pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning"),
]


def cases(section):
    return pytest.mark.parametrize(
        "case", R[section], ids=lambda case: f"{case['data']}: {case.get('formula', '')}"
    )


def fit_of(case, textbook):
    options = {name: case[name] for name in ("weights", "cov") if case.get(name)}
    return lr.ols(case["formula"], textbook(case["data"]), **options)


def warning_if_blank(table):
    blank = np.isnan(table).any()
    return pytest.warns(lr.PredictionWarning, match="cannot estimate") if blank else nullcontext()


@cases("means")
@pytest.mark.parametrize("adjust", ["tukey", "holm", "none"])
def test_means_and_pairs_are_those_of_emmeans(case, adjust, textbook):
    expected = np.array(case["means"], float)
    with warning_if_blank(expected):
        means = fit_of(case, textbook).means(case["factor"], case["by"], at=case["at"])
    assert_allclose(means.drop(columns="df"), expected, rtol=RTOL)
    expected = np.array(case["pairs"][adjust], float)
    with warning_if_blank(expected):
        pairs = means.pairs(adjust, level=0.9).to_numpy()
    if adjust != "tukey":
        assert_allclose(pairs, expected, rtol=RTOL)
        return
    assert_allclose(pairs[:, :3], expected[:, :3], rtol=RTOL)
    # R takes the upper tail from the lower, and stops qtukey at four decimals. The digits beyond
    # are checked against exact integrals in test_means.py.
    assert_allclose(pairs[:, 3], expected[:, 3], rtol=0, atol=1e-8)
    critical = ((table[:, 5] - table[:, 0]) / table[:, 1] for table in (pairs, expected))
    assert_allclose(*critical, rtol=0, atol=1e-4)


@cases("calibration")
@pytest.mark.parametrize("interval", ["prediction", "confidence"])
def test_calibration_limits_are_where_the_band_of_r_meets_y(case, interval, textbook):
    weights = case["w"] if interval == "prediction" else None
    found = fit_of(case, textbook).inverse_predict(
        case["y"], interval=interval, weights=weights, at=case["at"]
    )
    assert_allclose(found[["estimate", "lower", "upper"]], [case[interval]], rtol=RTOL)


@cases("standardized")
def test_standardized_coefficients_are_those_of_r(case, textbook):
    table = fit_of(case, textbook).standardized().drop(columns=["t", "p_value"])
    assert_allclose(table, np.array(case["table"], float), rtol=RTOL)


@cases("correlations")
def test_correlations_are_those_of_cor_test(case, textbook):
    found = lr.correlations(textbook(case["data"])[case["columns"]], case["method"])
    assert_allclose(found.tidy(), case["tidy"], rtol=RTOL)

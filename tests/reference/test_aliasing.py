"""Designs with terms that a factor determines, or with more columns than rows, against R."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import linreg as lr

CASES = json.loads(Path(__file__).with_name("aliasing.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_the_fit_is_rs_and_the_coefficients_are_those_without_the_aliased_terms(case):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.ols(case["formula"], case["data"])
    assert_allclose(fit.fitted, case["fitted"], atol=1e-12)
    table = fit.anova(1).query("df > 0")
    assert table["df"].tolist() == case["df"]
    assert_allclose(table["sum_sq"], case["sum_sq"], rtol=1e-10)
    assert_allclose(fit.tidy()[["estimate", "se"]].dropna(), case["without"], atol=1e-12)

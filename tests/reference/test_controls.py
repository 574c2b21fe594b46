"""Comparisons with a control, and Bonferroni's adjustment, against what `controls.R` wrote."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("controls.json").read_text(encoding="utf-8"))

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")


@pytest.fixture(params=R["cases"], ids=lambda case: case["formula"])
def case(request):
    return request.param


@pytest.fixture
def means(case, textbook):
    fit = lr.ols(case["formula"], textbook(case["data"]), cov=case["cov"] or "classical")
    return fit.means(case["factor"], case["by"])


def test_bonferroni_and_holm_are_those_of_emmeans(case, means):
    assert_allclose(means.pairs("bonferroni"), case["all_pairs"], rtol=1e-8)
    for adjust in ("bonferroni", "holm"):
        assert_allclose(means.pairs(adjust, control=case["control"]), case[adjust], rtol=1e-8)


def test_dunnett_is_the_multivariate_t_of_r(case, means):
    found, expected = means.pairs(control=case["control"]), np.array(case["mvt"])
    is_sampled = "Temp" in case["formula"]
    assert_allclose(found["p_value"], case["dunnett"], rtol=0, atol=1e-4 if is_sampled else 1e-6)
    assert_allclose(found.iloc[:, :3], expected[:, :3], rtol=1e-8)
    # R's quantile is simulated, to about two decimals.
    critical = ((table[:, 5] - table[:, 0]) / table[:, 1] for table in (found.to_numpy(), expected))
    assert_allclose(*critical, rtol=0, atol=0.01)

"""Comparisons with a control."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import linreg as lr
from linreg.stats.dunnett import dunnett


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    g = np.repeat(list("abcd"), [9, 4, 6, 13])
    return pd.DataFrame({"g": g, "h": np.resize([1, 2], 32), "y": rng.normal(size=32) + (g == "c")})


def test_dunnett_agrees_with_scipy(data):
    found = lr.ols("y ~ g", data).means("g").pairs(control="b")
    samples = (data.y[data.g == level] for level in "acd")
    expected = stats.dunnett(*samples, control=data.y[data.g == "b"], random_state=0)
    assert list(found.index) == ["a - b", "c - b", "d - b"]
    assert_allclose(found["t"], expected.statistic, rtol=1e-10)
    assert_allclose(found["p_value"], expected.pvalue, atol=1e-3)  # SciPy simulates
    assert_allclose(found["upper"], expected.confidence_interval().high, atol=1e-2)


@pytest.mark.parametrize("df", [1, 4, 60, 100_000])
@pytest.mark.parametrize("rho", [0, 0.5, -0.97])
def test_two_comparisons_match_an_integral_over_directions(df, rho):
    """The squared length of a bivariate t has a tail in closed form."""
    q, angle = np.array([0.3, 9.0]), math.acos(abs(rho)) / 2

    def tail(q):
        def beyond(a):
            return math.exp(-df / 2 * math.log1p(q * q / (df * math.cos(a) ** 2)))

        ends = (angle, math.pi / 2 - angle)
        return sum(integrate.quad(beyond, 0, end, epsabs=0)[0] for end in ends) * 2 / math.pi

    p_values, critical = dunnett(q, np.array([[1, rho], [rho, 1]]), df, 0.95)
    assert_allclose([*p_values, 0.05], list(map(tail, [*q, critical])), rtol=1e-9)


def test_one_comparison_needs_no_adjustment(data):
    means = lr.ols("y ~ C(h)", data).means("h")
    assert_allclose(means.pairs(control=2), means.pairs("none"), rtol=1e-9)


def test_a_sampled_p_value_is_repeatable_and_within_its_bounds(data):
    table = data.assign(x=np.arange(32), y=data.y + 30 * (data.g == "d"))
    fit = lr.ols("y ~ g + x", table)
    found = fit.means("g").pairs(control="a")
    single = 2 * special.stdtr(fit.df_resid, -found["t"].abs())
    assert (found["p_value"] / single).between(1, 3 + 1e-12).all()
    assert found.equals(fit.means("g").pairs(control="a"))


def test_the_control_of_several_factors_is_a_cell(data):
    found = lr.ols("y ~ g * C(h)", data).means(["g", "h"]).pairs(control=("b", 2))
    assert (len(found), found.index[0]) == (7, "(a, 1) - (b, 2)")


def test_a_comparison_with_an_empty_cell_leaves_the_family(data):
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ g * C(h)", data[(data.g != "d") | (data.h == 1)])
    with pytest.warns(lr.PredictionWarning):
        found = fit.means("g", at={"h": 2}).pairs(control="a")
    expected = fit.means("g", at={"h": 2, "g": list("abc")}).pairs(control="a")
    assert_allclose(found[:2], expected, rtol=1e-9)
    assert found.iloc[2].isna().all()


@pytest.mark.parametrize(
    "options", [{"adjust": "dunnett"}, {"adjust": "tukey", "control": "a"}, {"control": "e"}]
)
def test_a_control_goes_with_its_adjustment_and_must_be_a_level(data, options):
    with pytest.raises(lr.OptionError, match="control="):
        lr.ols("y ~ g", data).means("g").pairs(**options)


def test_too_many_comparisons_are_refused():
    means = lr.ols("y ~ C(g)", {"g": np.arange(104) // 2, "y": np.sin(range(104))}).means("g")
    with pytest.raises(lr.ModelError, match="up to 50"):
        means.pairs(control=0)
    assert len(means.pairs("holm", control=0)) == 51

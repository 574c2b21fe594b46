"""The distribution of the Durbin-Watson statistic, and its bounds."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import linreg as lr
from linreg.diagnostics import durbin_watson
from linreg.stats.quadratic_ratio import Spectrum, tails


def autocorrelated(n, k, rho, seed=0):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=n)
    for t in range(1, n):
        errors[t] += rho * errors[t - 1]
    w = rng.uniform(0.5, 2, n)
    return lr.ols(rng.normal(size=(n, k - 1)).cumsum(axis=0), errors / np.sqrt(w), weights=w)


@pytest.mark.parametrize(("ones", "zeros"), [(1, 1), (1, 6), (5, 2), (40, 60), (900, 700)])
@pytest.mark.parametrize("ratio", [1e-6, 0.05, 0.3, 0.5, 0.8, 0.999])
def test_two_distinct_eigenvalues_give_a_beta_distribution_far_into_its_tails(ones, zeros, ratio):
    found = tails(Spectrum(np.array([1.0, 0.0]), np.array([ones, zeros], float)), ratio)
    shape = ones / 2, zeros / 2
    assert_allclose(found, [special.betainc(*shape, ratio), special.betaincc(*shape, ratio)], 1e-10)


@pytest.mark.parametrize("rho", [-0.8, -0.1, 0, 0.3, 0.8])
def test_determinants_give_the_p_value_that_eigenvalues_do(rho, monkeypatch):
    fit = autocorrelated(520, 6, rho)
    found = fit.diagnostics.durbin_watson().p_value
    monkeypatch.setattr(durbin_watson, "_SHORT", 520)
    assert found > 0
    assert_allclose(found, fit.diagnostics.durbin_watson().p_value, 1e-10)


@pytest.mark.parametrize(("rho", "error"), [(0.02, 1e-4), (-0.06, 1e-3)])
def test_the_approximation_is_close_and_says_that_it_is_one(rho, error, monkeypatch):
    fit = autocorrelated(9000, 4, rho)
    exact = fit.diagnostics.durbin_watson()
    monkeypatch.setattr(durbin_watson, "_LONGEST_EXACT", 0)
    approximate = fit.diagnostics.durbin_watson()
    assert_allclose(approximate.p_value, exact.p_value, error)
    assert "approximation" in approximate.note
    assert "approximation" not in exact.note


def test_the_alternatives_share_one_distribution():
    test = autocorrelated(30, 2, 0.4).diagnostics.durbin_watson
    assert test("positive").p_value + test("negative").p_value == pytest.approx(1)
    assert test().p_value == 2 * test("positive").p_value


@pytest.mark.parametrize(
    ("n", "predictors", "alpha", "published"),
    [
        (6, 1, 0.05, (0.610, 1.400)),
        (15, 1, 0.05, (1.077, 1.361)),
        (20, 2, 0.05, (1.100, 1.537)),
        (50, 3, 0.05, (1.421, 1.674)),
        (100, 5, 0.05, (1.571, 1.780)),
        (200, 10, 0.05, (1.665, 1.874)),
        (15, 1, 0.01, (0.811, 1.070)),
        (100, 5, 0.01, (1.441, 1.647)),
    ],
)
def test_the_bounds_are_those_of_savin_and_white(n, predictors, alpha, published):
    rng = np.random.default_rng(0)
    fit = lr.ols(rng.normal(size=(n, predictors)), rng.normal(size=n))
    test = fit.diagnostics.durbin_watson(alpha=alpha)
    assert (round(test.lower, 3), round(test.upper, 3)) == published
    assert f"dL = {test.lower:.4f}" in test.note


@pytest.mark.parametrize("n", [12, 400])
@pytest.mark.parametrize("has_constant", [True, False])
def test_designs_of_the_extreme_cosines_attain_the_bounds(n, has_constant):
    cosines = np.cos(np.outer(np.arange(n), np.arange(n) + 0.5) * np.pi / n)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    extremes = [0 if has_constant else -3, -2, -1], [0, 1, 2]
    for bound, chosen in zip(durbin_watson.bounds(n, 3, has_constant, 0.05), extremes, strict=True):
        assert_allclose(tails(durbin_watson.by_eigenvalues(cosines[chosen]), bound)[0], 0.05, 1e-8)


def test_one_residual_degree_of_freedom_gives_no_test():
    test = lr.ols([1, 2, 4], [1, 3, 2]).diagnostics.durbin_watson()
    assert math.isnan(test.p_value)
    assert "design alone" in test.note


@pytest.mark.parametrize("option", [{"alternative": "greater"}, {"alpha": 5}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(lr.OptionError, match=next(iter(option))):
        autocorrelated(20, 2, 0).diagnostics.durbin_watson(**option)


@pytest.mark.parametrize("rho", [0, 0.03, -0.1])
def test_the_power_series_for_a_long_table_gives_the_p_value_of_the_determinants(rho, monkeypatch):
    fit = autocorrelated(12_000, 4, rho)
    by_series = fit.diagnostics.durbin_watson().p_value
    monkeypatch.setattr("linreg.stats.quadratic_ratio._SLOWEST_FALL", 0)
    assert by_series == pytest.approx(fit.diagnostics.durbin_watson().p_value, rel=1e-11, abs=0)

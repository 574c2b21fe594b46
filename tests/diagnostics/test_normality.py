"""Tests of normal errors."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr


def sample(n):
    return lr.ols("y ~ 1", {"y": np.random.default_rng(n).standard_t(20, n)})


@pytest.mark.parametrize("n", [20, 300, 50_000])
@pytest.mark.parametrize(
    ("name", "peer"), [("jarque_bera", stats.jarque_bera), ("omnibus", stats.normaltest)]
)
def test_the_moment_tests_are_those_of_scipy(n, name, peer):
    fit = sample(n)
    test = getattr(fit.diagnostics, name)()
    assert_allclose([test.statistic, test.p_value], tuple(peer(fit.residuals)), 1e-8)


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 200])
def test_shapiro_wilk_has_the_digits_of_scipy_in_each_range_of_sizes(n):
    """SciPy's normal scores have seven digits."""
    fit = sample(n)
    test = fit.diagnostics.shapiro_wilk()
    assert_allclose([test.statistic, test.p_value], tuple(stats.shapiro(fit.residuals)), 1e-6)


@pytest.mark.parametrize("freq", [1251, 10**12])
def test_shapiro_wilk_points_a_large_sample_to_jarque_bera(freq):
    with pytest.raises(lr.ModelError, match="jarque_bera"):
        lr.ols([1, 2, 3, 4], [1, 3, 2, 7], freq=freq).diagnostics.shapiro_wilk()


@pytest.mark.parametrize("name", ["jarque_bera", "omnibus", "shapiro_wilk"])
def test_residuals_that_are_all_equal_give_nan(name):
    x = np.arange(-5, 6) / 10
    fit = lr.ols(x, 3 * x + 0.7, intercept=False)
    assert math.isnan(getattr(fit.diagnostics, name)().p_value)

"""Designs on which the rank, the constant or the error estimate is easily misjudged."""

import numpy as np
import pytest

import linreg as lr
from tests.exact import least_squares, promise_error, rationals


def bumps(length, count, width):
    t = np.linspace(0, 1, length)
    y = np.sin(12 * t) + 0.01 * np.random.default_rng(0).normal(size=length)
    return np.exp(-((t[:, None] - np.linspace(0, 1, count)) ** 2) / width), y


@pytest.mark.parametrize(("count", "width"), [(60, 0.02), (80, 0.02), (100, 0.005)])
def test_a_column_far_from_the_span_is_never_dropped_as_aliased(count, width):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        assert lr.ols(*bumps(600, count, width)).sigma == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("count", [12, 20, 30, 50])
@pytest.mark.parametrize("length", [600, 20_000])
def test_sorted_rows_without_an_intercept_fit_as_shuffled_ones_do(length, count):
    X, y = bumps(length, count, 2 / count**2)
    order = np.random.default_rng(1).permutation(length)
    fit, shuffled = lr.ols(X, y, intercept=False), lr.ols(X[order], y[order], intercept=False)
    assert fit.r2 == pytest.approx(shuffled.r2, rel=1e-10)


def test_shares_saved_with_fifteen_digits_span_a_constant():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet([1, 2, 3, 4], 50), 100 + rng.normal(size=50)
    fit = lr.ols(np.vectorize(lambda v: float(f"{v:.15g}"))(shares), y, intercept=False)
    assert (fit.df_model, fit.r2) == (3, pytest.approx(lr.ols(shares[:, 1:], y).r2))


@pytest.mark.parametrize("length", [200, 4000])
def test_counts_the_size_of_a_population_are_not_refused(length):
    x = np.arange(length) % 2.0
    y, counts = np.arange(length) // 2 % 2 * 0.7, np.full(length, 8e9 // length)
    exact = least_squares([np.ones(length), x], y, counts, int(counts.sum()))
    assert promise_error(lr.ols(x, y, freq=counts), exact) < 1e-10


def test_a_curve_in_a_group_far_from_the_overall_mean_is_not_aliased():
    rng = np.random.default_rng(0)
    x, y = np.append(rng.random(30), 1e5 * (1 + rng.random(30))), rng.normal(size=60)
    b = np.arange(60) < 30
    fit = lr.ols("y ~ (x + I(x^2) + I(x^3)) * g", {"x": x, "y": y, "g": np.where(b, "b", "a")})
    powers = [rationals(x) ** k for k in range(4)]
    exact = least_squares([*powers, *(power * rationals(1.0 * b) for power in powers)], y)
    assert promise_error(fit, exact) < 1e-10


def test_a_broken_dependency_is_seen_at_a_large_offset():
    a = 1.7e9 + np.arange(50.0)
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ 0 + a + b", {"a": a, "b": a, "y": np.arange(50) % 3})
    with pytest.warns(lr.PredictionWarning):
        predicted = fit.predict({"a": 1.7e9, "b": [1.7e9, 1.7e9 + 3]})
    assert predicted.isna().tolist() == [False, True]


def test_a_power_that_underflows_is_refused_and_not_called_aliased():
    with pytest.raises(lr.DataError, match=r"I\(x\^2\).*Change its units"):
        lr.ols("y ~ x + I(x^2)", {"x": np.arange(9) * 1e-170, "y": np.arange(9) % 2})

"""The accuracy promise, against exact rational arithmetic."""

import numpy as np
import pytest

import linreg as lr
from tests.exact import least_squares, promise_error, rationals
from tests.linalg.problems import array_problem, formula_problem

PROMISE = 1e-10


@pytest.mark.parametrize("make", [array_problem, formula_problem])
@pytest.mark.parametrize("seed", range(150))
def test_every_solver_keeps_the_promise_or_refuses(make, seed):
    first, second, keywords, exact = make(seed)
    for solver in ("auto", "qr"):
        assert promise_error(lr.ols(first, second, solver=solver, **keywords), exact) < PROMISE
    try:
        fit = lr.ols(first, second, solver="normal", **keywords)
    except lr.ModelError:
        assert lr.ols(first, second, **keywords).solver == "qr"
    else:
        assert fit.solver == "normal"
        assert promise_error(fit, exact) < PROMISE


@pytest.mark.parametrize("seed", range(8))
def test_the_promise_holds_across_blocks_and_threads(seed, small_blocks):
    for make in (array_problem, formula_problem):
        first, second, keywords, exact = make(seed, n=3000)
        for solver in ("auto", "qr"):
            assert promise_error(lr.ols(first, second, solver=solver, **keywords), exact) < PROMISE


def test_zero_coefficients_of_a_long_close_fit_keep_the_promise():
    rng = np.random.default_rng(0)
    X = rng.choice([0.1, 0.7], size=(100_000, 3))
    y = 3 * X[:, 0] + 1e-4 * rng.normal(size=len(X))
    assert promise_error(lr.ols(X, y), least_squares([np.ones(len(X)), *X.T], y)) < PROMISE


def test_a_cubic_in_unix_time_is_exact():
    t = 1.7e9 + np.arange(40.0) / 3
    y = np.sin(np.arange(40.0) / 9)
    exact = least_squares([rationals(t) ** k for k in range(4)], y)
    assert promise_error(lr.ols("y ~ t + I(t^2) + I(t^3)", {"t": t, "y": y}), exact) < PROMISE


def test_predictions_and_residuals_are_accurate_on_a_nearly_singular_design():
    rng = np.random.default_rng(1)
    x = rng.normal(size=60)
    X = np.column_stack([x, x + 1e-11 * rng.normal(size=60)])
    y = x + rng.normal(size=60)
    columns = np.array([rationals(column) for column in (np.ones(60), *X.T)])
    exact = least_squares(columns, y)
    fitted = np.dot(exact.coef, columns)
    leverage = (np.dot(exact.inverse, columns) * columns).sum(axis=0)
    fit = lr.ols(X, y)
    predicted = fit.predict(X, interval="confidence")
    np.testing.assert_allclose(predicted["fit"], fitted.astype(float), rtol=0, atol=1e-12)
    np.testing.assert_allclose(fit.residuals, (rationals(y) - fitted).astype(float), atol=1e-12)
    np.testing.assert_allclose((predicted["se"] / fit.sigma) ** 2, leverage.astype(float), PROMISE)


@pytest.mark.parametrize("unit", [1e-200, 1e-155, 1e155, 1e200])
@pytest.mark.parametrize("solver", ["auto", "qr"])
def test_units_whose_squares_leave_float64_change_nothing(unit, solver):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(30, 2)) + 4, rng.normal(size=30)
    plain = lr.ols(X, y)
    for x_units, y_unit in (([unit, 1], 1), ([1, 1], unit), ([unit, unit], unit)):
        fit = lr.ols(X * x_units, y * y_unit, solver=solver)
        np.testing.assert_allclose(fit.coef * [1, *x_units] / y_unit, plain.coef, rtol=1e-11)
        np.testing.assert_allclose(fit.t_values, plain.t_values, rtol=1e-11)
        np.testing.assert_allclose(fit.fitted / y_unit, plain.fitted, rtol=1e-10)
        assert fit.r2 == pytest.approx(plain.r2, rel=1e-11)
        assert "x1" in str(fit.summary())


def test_values_past_the_range_are_refused_by_name():
    with pytest.raises(lr.DataError, match=r"I\(x\^4\).*Change its units"):
        lr.ols("y ~ I(x^4)", {"x": np.arange(9) * 1e90, "y": np.arange(9) % 2})

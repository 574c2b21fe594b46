"""Which columns are aliased, and when a fit is perfect."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.exact import least_squares, promise_error, rationals


@pytest.mark.parametrize("seed", range(120))
def test_planted_dependencies_are_found_and_the_rest_is_exact(seed):
    rng = np.random.default_rng(seed)
    n, columns, planted = int(rng.choice([25, 200, 2000])), [], []
    for position in range(int(rng.integers(3, 8))):
        if position and (rng.random() < 0.3 or (position == 2 and not planted)):
            sources = [each for i, each in enumerate(columns) if i not in planted]
            weights = rng.normal(size=len(sources)) * (rng.random(len(sources)) < 0.7)
            columns.append(weights @ np.array(sources) + rng.choice([0, 0.3]))
            planted.append(position)
        elif position and position - 1 not in planted and rng.random() < 0.2:
            wobble = 10 ** rng.uniform(-11, -3) * np.abs(columns[-1]).max()
            columns.append(columns[-1] + wobble * rng.normal(size=n))
        else:
            offset = rng.choice([0, 1e3, 1e9])
            columns.append((rng.normal(size=n) + offset) * 10 ** rng.uniform(-5, 5))
    y, weights = rng.normal(size=n), rng.uniform(0.1, 9, n) if seed % 3 == 0 else None
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.ols(np.array(columns).T, y, weights=weights, solver=["auto", "qr"][seed % 2])
    assert fit.aliased == [f"x{position + 1}" for position in planted]
    kept = [each for i, each in enumerate(columns) if i not in planted]
    assert promise_error(fit, least_squares([np.ones(n), *kept], y, weights)) < 1e-10


def test_a_dependency_survives_being_saved_with_fifteen_digits():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(1e6 + rng.normal(size=(50, 3)), columns=["y", "x1", "x2"])
    data["x3"] = 0.1 * data.x1 + 0.7 * data.x2
    with pytest.warns(lr.ModelWarning, match=r"x3 = 0.1\*x1 \+ 0.7\*x2"):
        lr.ols("y ~ .", data.map(lambda value: float(f"{value:.15g}")))


def test_a_dependency_at_a_large_offset_carries_into_interactions():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(
        rng.normal(size=(80, 4)) + np.array([0, 1e8, 1e8, 50]), columns=list("yabz")
    )
    data["c"] = 0.1 * data.a + 0.7 * data.b
    with pytest.warns(lr.ModelWarning):
        assert lr.ols("y ~ (a + b + c) * z", data).aliased == ["c", "c:z"]


def test_a_product_of_an_aliased_column_is_still_exact():
    rng = np.random.default_rng(2)
    x, z, y = rng.normal(size=(3, 40)) + np.array([[100], [1000], [0]])
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ x + u * z", {"x": x, "u": 2 * x, "z": z, "y": y})
    columns = [np.ones(40), x, z, rationals(2 * x) * rationals(z)]
    assert fit.aliased == ["u"]
    assert promise_error(fit, least_squares(columns, y)) < 1e-10


def test_a_column_that_varies_only_by_rounding_is_a_constant():
    data = {"x": [0.3, 0.1 + 0.2] * 10, "y": np.arange(20.0) % 3}
    for formula in ("y ~ x", "y ~ center(x)", "y ~ I(2 * x)"):
        with pytest.warns(lr.ModelWarning, match="Aliased"):
            assert len(lr.ols(formula, data).aliased) == 1


@pytest.mark.parametrize("n", [12, 30_000])
@pytest.mark.parametrize("solver", ["auto", "qr", "normal"])
def test_a_perfect_fit_has_its_exact_coefficients_zeros_included(n, solver):
    X = np.random.default_rng(3).integers(-50, 50, (n, 3))
    with pytest.warns(lr.ModelWarning, match="perfect"):
        fit = lr.ols(X, X @ [2, 0, -5], solver=solver)
    assert fit.coef.tolist() == [0, 2, 0, -5]
    assert (fit.sigma, fit.r2) == (0, 1)
    assert fit.p_values.isna().all()


def test_small_real_residuals_are_not_called_perfect():
    x = 1.7e9 + np.arange(40.0)
    y = np.arange(40.0) + 1e-5 * np.random.default_rng(4).normal(size=40)
    assert promise_error(lr.ols(x, y), least_squares([np.ones(40), x], y)) < 1e-10


@pytest.mark.parametrize("n", [20, 5000])
def test_r2_is_centred_exactly_when_the_columns_span_a_constant(n):
    rng = np.random.default_rng(5)
    x, dummy, y = rng.normal(size=n), np.arange(n) % 2, 1e6 + rng.normal(size=n)
    centred = lr.ols(np.column_stack([x, dummy]), y)
    for columns in ([x, dummy, np.full(n, 3.0)], [dummy, x, 1 - dummy]):
        fit = lr.ols(np.column_stack(columns), y, intercept=False)
        assert (fit.df_model, fit.r2) == (2, pytest.approx(centred.r2, rel=1e-9))
    late_change = np.append(np.ones(n - 1), 2.0)
    for column in (late_change, 1.7e9 + np.arange(n)):
        fit = lr.ols(column, y, intercept=False)
        assert (fit.df_model, fit.tss) == (1, pytest.approx(y @ y, rel=1e-12))


def test_the_normal_equations_are_used_when_safe_and_refused_when_not():
    rng = np.random.default_rng(6)
    x, z, y = rng.normal(size=(3, 500))
    assert lr.ols(np.column_stack([x + 1e9, z * 1e-8]), y).solver == "normal"
    close = np.column_stack([x, x + 1e-6 * z])
    assert lr.ols(close, y).solver == "qr"
    with pytest.raises(lr.ModelError, match="solver='qr'"):
        lr.ols(close, y, solver="normal")

"""A dependency within the rounding of float32 values is aliased, and no other is."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg as lr

ROUTES = {
    "pandas": lr.ols,
    "arrays": lambda formula, data: lr.ols(formula, {k: data[k].to_numpy() for k in data}),
    "polars": lambda formula, data: lr.ols(formula, pl.from_pandas(data)),
    "Arrow": lambda formula, data: lr.ols(formula, pa.Table.from_pandas(data)),
    "stream": lambda formula, data: lr.ols_stream(formula, [data[:7], data[7:]]),
    "qr": lambda formula, data: lr.ols(formula, data, solver="qr"),
    "weights": lambda formula, data: lr.ols(formula, data, weights=1.0 + data.index % 7),
}


def table(random, **columns):
    data = pd.DataFrame(columns).astype("float32")
    return data.assign(y=random.normal(size=len(data)), g=np.arange(len(data)) % 3)


def dependent(seed, n):
    """Tables in which t follows from a and b but for rounding."""
    random = np.random.default_rng(seed)
    units, offsets = 10 ** random.uniform(-1, 1, (2, 1)), random.uniform(-100, 100, (2, 1))
    a, b = (random.normal(size=(2, n)) + offsets) * units * 10 ** random.uniform(-9, 9)
    yield table(random, a=a, b=b, t=a + b)
    a, b = np.float32([a, b])
    yield table(random, a=a, b=b, t=a + b)
    yield table(random, a=a, b=b, t=0.3 * a - 1.7 * b)
    a, b = random.lognormal(0, 2, (2, n))
    yield table(random, a=a, b=b, t=a + b)
    a, b, t = random.dirichlet([2, 3, 4], n).T
    yield table(random, a=a, b=b, t=t)
    a, b = random.integers(10**7, 10**9, (2, n))
    yield table(random, a=a, b=b, t=a + b)
    a, b = random.integers(-10, 40, n), random.normal(size=n)
    yield table(random, a=a, b=b, t=1.8 * a + 32)


def sound(seed, n):
    """Formulas and tables that are ill-conditioned, but not by rounding."""
    random = np.random.default_rng(seed)
    steps, (a, b) = np.arange(n), random.normal(size=(2, n))
    for years in (1990 + steps % 30, 1990 + steps % 30 / 12, random.uniform(1990, 2020, n)):
        yield "y ~ x + I(x^2) + I(x^3) + a", table(random, x=years, a=a)
        yield "y ~ 0 + poly(x, 4, raw=True)", table(random, x=years)
    for step in (1, 0.25, 0.1, 0.0625):
        yield "y ~ a + x + I(x^2)", table(random, x=1e6 + step * (steps % 4), a=a)
        yield "y ~ 0 + one + x", table(random, one=1, x=1e6 + step * (steps % 2))
        yield "y ~ x | g", table(random, x=1e6 + step * (steps % 2))
    yield "y ~ a + poly(x, 9, raw=True)", table(random, x=random.lognormal(size=n), a=a)
    yield "y ~ a + b + t", table(random, a=a, b=b, t=a + b + 1e-5 * random.normal(size=n))
    yield "y ~ a + b + t", table(random, a=a, b=b).assign(t=lambda d: d.a + 1e-4 * d.y**2)
    whole = random.integers(10**6, 8 * 10**6, (2, n))
    for unit, (a, b) in ((1, whole), (0.25, whole // 8)):
        yield "y ~ a + b + t", table(random, a=a * unit, b=b * unit, t=(a + b + steps % 2) * unit)


def widened(data):
    return data.astype(dict.fromkeys(data.select_dtypes("float32"), "float64"))


@pytest.mark.parametrize("seed", range(20))
def test_a_rounded_combination_is_aliased(seed):
    routes = list(ROUTES.values())
    for case, data in enumerate(dependent(seed, (12, 40, 300, 3000)[seed % 4])):
        with pytest.warns(lr.ModelWarning, match="Aliased: 1 coefficient .* t = "):
            fit = routes[(seed + case) % len(routes)]("y ~ a + b + t", data)
        without = routes[(seed + case) % len(routes)]("y ~ a + b", data)
        np.testing.assert_allclose(fit.coef, [*without.coef, np.nan], rtol=1e-8)
        np.testing.assert_allclose(fit.se, [*without.se, np.nan], rtol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_sound_design_is_fitted_as_its_float64_values_are(seed):
    routes = list(ROUTES.values())
    for case, (formula, data) in enumerate(sound(seed, (40, 300, 3000)[seed % 3])):
        route = routes[(seed + case) % len(routes)]
        np.testing.assert_array_equal(route(formula, data).coef, route(formula, widened(data)).coef)


DATA = next(dependent(0, 400)).assign(many=np.arange(400) % 100)


@pytest.mark.parametrize(
    ("formula", "aliased"),
    [
        ("y ~ t + a + b", ["b"]),
        ("y ~ 0 + a + b + t", ["t"]),
        ("y ~ a + b + t | g", ["t"]),
        ("y ~ a + b + t + C(many)", ["t"]),
        ("y ~ I(a + b) + t", ["t"]),
        ("y ~ a + I(a^2) + b + t + I(t^2)", ["t"]),
        ("y ~ quadratic(a, b, t)", ["t", "a:b", "a:t", "b:t"]),
        ("y ~ C(g) * (a + b + t)", ["t", "g[1]:t", "g[2]:t"]),
    ],
)
def test_it_is_found_in_any_model(formula, aliased):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        assert list(lr.ols(formula, DATA).aliased) == aliased


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_each_of_several_dependencies_in_an_array_is_found(dtype):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    X = np.c_[X, X @ random.normal(size=(3, 4)), random.normal(size=200)].astype(dtype)
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        assert list(lr.ols(X, random.normal(size=200)).aliased) == ["x4", "x5", "x6", "x7"]


def test_rows_that_keep_the_dependency_are_predicted_also_after_saving():
    with pytest.warns(lr.ModelWarning, match=r"t = a \+ [.\d*]*b\.$"):
        fit = lr.ols("y ~ a + b + t", DATA)
    for each in (fit, lr.from_json(fit.to_json())):
        np.testing.assert_allclose(each.predict(DATA), lr.ols("y ~ a + b", DATA).fitted)
        with pytest.warns(lr.PredictionWarning):
            assert np.isnan(each.predict(DATA.assign(t=DATA.t * 1.01))).all()


def test_groups_and_windows_find_it_too():
    with pytest.warns(lr.ModelWarning):
        assert lr.ols_by("y ~ a + b + t", DATA, by="g").coef.t.isna().all()
    with pytest.warns(lr.ModelWarning):
        assert lr.rolling("y ~ a + b + t", DATA, window=390).coef.t.isna().all()


def test_residuals_below_the_predictors_rounding_are_real():
    data = DATA.assign(y=DATA.a.astype(float) * (1 + 1e-11 * DATA.y))
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        assert lr.ols("y ~ a + b + t", data).sigma > 0


@pytest.mark.parametrize("route", ["pandas", "stream"])
def test_a_fill_value_in_two_columns_is_no_dependency(route):
    data = table(np.random.default_rng(0), a=np.sin(np.arange(50)), b=np.cos(np.arange(50)))
    data.loc[20, ["a", "b"]] = 1e9
    with pytest.raises(lr.DataError, match="row 20"):
        ROUTES[route]("y ~ a + b", data)

"""Each of many fits is the one that `ols` gives on its rows."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.many.samples import assert_equal_to_ols, groups_of, panel, quietly, windows_of

TOGETHER = [
    "y ~ 1",
    "y ~ x + z",
    "y ~ x * z + I(x^2)",
    "y ~ log(p) + I(-3 * x) + hinge(p, 1.5) + offset(p)",
    "y ~ x * f",
    "y ~ f * h + z",
    "y ~ 0 + f + x",
    "y ~ 0 + x + p",
    "y ~ f / x",
    "y ~ C(f, contrast='sum') + C(p > 2) + x",
    "y ~ day + x",
    "y ~ poly(x, 3) * h",
    "y ~ 0 + h + poly(x, p, degree=2)",
    "y ~ poly(day, 2) + poly(log(p), 2)",
]
LEARNED = [
    "y ~ poly(scale(x), 2) + f",
    "scale(y) ~ scale(z) + I(x - mean(x))",
    "y ~ bs(p, df=4)",
    "y ~ C(x > mean(x))",
    "y ~ 0 + day",
    "y ~ 0 + poly(x, 2)",
    "y ~ sqrt(day)",
]
OPTIONS = [
    {},
    {"center": True},
    {"weights": "w"},
    {"freq": "k", "center": True},
    {"weights": "w", "freq": "k", "center": True},
]


@pytest.mark.parametrize("seed", range(len(OPTIONS)))
@pytest.mark.parametrize("formula", TOGETHER + LEARNED)
def test_groups_equal_ols_at_any_offsets(formula, seed):
    data = panel(seed, offset=[0, 1e9, 1e4][seed % 3], noise=10.0**-seed, gaps=seed > 1)
    fits = quietly(lr.ols_by, formula, data, by="key", **OPTIONS[seed])
    assert assert_equal_to_ols(fits, formula, groups_of(data), **OPTIONS[seed]) >= 4


@pytest.mark.parametrize("seed", range(len(OPTIONS)))
@pytest.mark.parametrize("formula", TOGETHER + LEARNED[:2])
def test_windows_equal_ols_at_any_offsets(formula, seed):
    data = panel(seed, 90, 2, offset=[0, 1e9, 1e4][seed % 3], noise=10.0**-seed, gaps=seed > 1)
    data, window = data.sort_values("day"), [21, None, 30, 17, 33][seed]
    fits = quietly(lr.rolling, formula, data, window, **OPTIONS[seed])
    assert assert_equal_to_ols(fits, formula, windows_of(data, window, 5), **OPTIONS[seed]) >= 4


@pytest.mark.parametrize("window", [7, 64, None])
@pytest.mark.parametrize("noise", [1, 1e-4, 1e-9])
def test_long_windows_are_the_same_in_pieces(small_batches, solved_alone, window, noise):
    data, options = panel(1, 300, noise=noise, gaps=True), {"weights": "w", "center": True}
    fits = quietly(lr.rolling, "y ~ x + z", data, window, **options)
    assert len(solved_alone) < 5
    assert assert_equal_to_ols(fits, "y ~ x + z", windows_of(data, window, 7), **options) > 30


@pytest.mark.parametrize("cov", ["HC0", "HC1", "HC2", "HC3", lr.HAC(2), lr.Cluster("f")], ids=str)
@pytest.mark.parametrize(
    "formula", ["y ~ 1", "y ~ x * f", "y ~ 0 + x + z", "y ~ 0 + h + x", "y ~ poly(x, 2)"]
)
@pytest.mark.parametrize("seed", [0, 4])
def test_robust_errors_equal_those_of_ols(cov, formula, seed):
    data, options = panel(seed, offset=1e3 * seed, gaps=seed > 0), {"cov": cov, **OPTIONS[seed]}
    data = data[(data.key != 2) | (data.f != "c")]
    fits = quietly(lr.ols_by, formula, data, by="key", **options)
    assert assert_equal_to_ols(fits, formula, groups_of(data), **options) >= 4
    data = panel(seed, 50)
    fits = quietly(lr.rolling, formula, data, 40, **options)
    assert assert_equal_to_ols(fits, formula, windows_of(data, 40, 4), **options) == 3


@pytest.mark.parametrize(
    "formula", ["y ~ x", "y ~ x + f", "y ~ x * h", "y ~ 0 + f", "y ~ k + x", "y ~ poly(k, 2)"]
)
def test_tiny_groups_and_windows_fail_just_where_ols_does(formula):
    data = panel(3, 200, 45)
    fits = quietly(lr.ols_by, formula, data, by="key")
    assert 5 < assert_equal_to_ols(fits, formula, groups_of(data)) < len(fits)
    fits = quietly(lr.rolling, formula, data[:60], 4)
    assert assert_equal_to_ols(fits, formula, windows_of(data[:60], 4)) > 5


@pytest.mark.parametrize("unit", [1e-200, 1e-70, 1e70, 1e200])
def test_extreme_units_change_nothing(unit):
    data = panel(0).eval(f"x = x * {unit}")
    assert assert_equal_to_ols(lr.ols_by("y ~ x", data, "key"), "y ~ x", groups_of(data)) == 8


def test_a_function_of_several_rows_sees_only_those_of_its_fit():
    data, options = panel(0, 60, 3), {"functions": {"rank": lambda x: x.argsort().argsort()}}
    fits = lr.rolling("y ~ rank(x)", data, 20, **options)
    assert assert_equal_to_ols(fits, "y ~ rank(x)", windows_of(data, 20, 5), **options) == 9


def test_a_column_of_ones_counts_as_a_constant():
    data, formula = panel(0).assign(one=1.0), "y ~ 0 + one + x"
    assert assert_equal_to_ols(lr.ols_by(formula, data, "key"), formula, groups_of(data)) == 8


def test_tidy_stacks_that_of_each_fit():
    data = panel(2)
    fits = lr.ols_by("y ~ x + z", data, by="key", cov="HC1")
    each = {key: lr.ols("y ~ x + z", rows, cov="HC1") for key, rows in groups_of(data).items()}
    expected = pd.concat({key: fit.tidy(0.9) for key, fit in each.items()}, names=["key", "term"])
    pd.testing.assert_frame_equal(fits.tidy(0.9), expected, rtol=1e-9)
    np.testing.assert_allclose(fits.t_values.to_numpy().ravel(), expected.t, 1e-9)
    np.testing.assert_allclose(fits.p_values.to_numpy().ravel(), expected.p_value, 1e-9)
    assert list(fits.glance()) == [*each[0].glance().index, "reason"]


@pytest.mark.parametrize("predictors", [20, 160])
def test_wide_designs_equal_ols(predictors):
    values = np.random.default_rng(0).normal(size=(2 * predictors + 8, predictors + 1))
    data = pd.DataFrame(values.cumsum(axis=1)).add_prefix("x")
    fits, parts = lr.rolling("x0 ~ .", data, 2 * predictors), windows_of(data, 2 * predictors, 4)
    assert assert_equal_to_ols(fits, "x0 ~ .", parts) == 3


@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ x + z", {"center": True}), ("y ~ day * f + I(day^2)", {})]
)
@pytest.mark.sweep
def test_it_follows_ols_where_the_last_bit_of_a_mean_or_a_date_shows(formula, options):
    for seed in range(6):
        data = panel(seed, 100, 12, offset=1e13, noise=1e-3).sort_values("day")
        fits = quietly(lr.rolling, formula, data, 14, **options)
        assert assert_equal_to_ols(fits, formula, windows_of(data, 14, 4), **options) > 10

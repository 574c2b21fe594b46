"""Marginal means and their pairs."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special, stats

import linreg as lr
from linreg.stats import studentized_range


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"g": rng.choice(list("abc"), 90), "h": rng.choice(list("uv"), 90)})
    table = table.assign(x=rng.integers(1, 40, 90), k=rng.integers(1, 4, 90))
    return table.assign(y=rng.normal(size=90) + table.x / 9, f=rng.integers(0, 4, 90))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ g * h * x + C(k)",
        "y ~ C(g, contrast='sum') * C(k, contrast='poly') + h:log(x)",
        "y ~ 0 + h + g:poly(x, 2) + offset(x * (h == 'u')) + C(k)",
        "y ~ g + I((h == 'u') * x^2) + C(k):x + k + C(g == 'a'):x",
        "y ~ g + h + own(x) + C(k)",
    ],
)
@pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning")
def test_a_mean_is_the_average_prediction_over_the_whole_grid(data, formula):
    fit = lr.ols(formula, data, functions={"own": np.cbrt})
    grid = pd.DataFrame(itertools.product("abc", "uv", [1, 2, 3]), columns=["g", "h", "k"])
    predictions = fit.predict(grid.assign(x=data.x.mean()))
    assert_allclose(fit.means("g").estimate, predictions.groupby(grid.g).mean(), rtol=1e-11)
    by_both = predictions.groupby([grid.k, grid.g]).mean()
    assert_allclose(fit.means("g", "C(k)").estimate[by_both.index], by_both, rtol=1e-11)


def test_a_computed_factor_is_a_factor(data):
    computed = lr.ols("y ~ g * C(x > 20)", data)
    stored = lr.ols("y ~ g * C(big)", data.assign(big=data.x > 20))
    assert_allclose(computed.means("g"), stored.means("g"))
    assert_allclose(computed.means("C(x > 20)"), stored.means("big"))
    assert_allclose(computed.means("g", at={"x": 30}), stored.means("g", at={"big": True}))


def test_frequency_weights_equal_repeated_rows(data):
    counted = lr.ols("y ~ g * x + h", data, freq="f", weights="k").means("g")
    repeated = lr.ols("y ~ g * x + h", data.loc[data.index.repeat(data.f)], weights="k").means("g")
    assert_allclose(counted, repeated, rtol=1e-10)
    assert_allclose(counted.pairs(), repeated.pairs(), rtol=1e-10)


@pytest.mark.parametrize("center", [False, True])
def test_centering_and_huge_offsets_change_no_pair(data, center):
    formula = "y ~ g * (x + I(x^2)) + h"
    data = data.assign(y=np.round(data.y * 64))
    far = lr.ols(formula, data.assign(x=data.x + 1.7e9, y=data.y + 1e12), center=center)
    near = lr.ols(formula, data).means("g", at={"x": 9})
    assert_allclose(far.means("g", at={"x": 1.7e9 + 9}).pairs(), near.pairs(), rtol=1e-9)


def test_a_difference_of_means_that_are_not_estimable_may_be(data):
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ g + h * C(k)", data[(data.h != "u") | (data.k != 2)])
    with pytest.warns(lr.PredictionWarning, match="cannot estimate the mean for 'a', 'b', 'c'"):
        means = fit.means("g")
    assert means.estimate.isna().all()
    assert_allclose(means.pairs().loc["a - b", ["estimate", "se"]].abs(), _size(fit, "g[b]"))


def _size(fit, name):
    return fit.tidy().loc[name, ["estimate", "se"]].abs()


def test_no_change_to_the_table_gives_wrong_pairs(data):
    means = lr.ols("y ~ g + h", data).means("g", level=0.8)
    pairs = means.pairs()
    assert_frame_equal(pairs, means.pairs(level=0.8))
    assert_frame_equal(pairs, pickle.loads(pickle.dumps(means)).pairs())
    assert type(means.iloc[::-1]) is type(means.sort_values("se")) is pd.DataFrame
    means.index = means.index[::-1]
    means["estimate"] = 0.0
    assert_frame_equal(means.pairs(), pairs)


def test_many_factors_are_averaged_without_their_grid():
    rng = np.random.default_rng(2)
    table = {f"g{i}": rng.choice(list("abc"), 400) for i in range(60)}
    fit = lr.ols("y ~ .", {**table, "y": rng.normal(size=400)})
    assert_allclose(fit.means("g0").pairs().estimate.iloc[0], -fit.coef["g0[b]"])
    with pytest.raises(lr.ModelError, match="too many"):
        fit.means(list(table))


def test_fifty_levels_give_the_p_values_of_scipy():
    rng = np.random.default_rng(3)
    g = np.arange(200) % 50
    pairs = lr.ols("y ~ C(g)", {"g": g, "y": rng.normal(size=200) + g / 15}).means("g").pairs()
    assert len(pairs) == 1225
    some = pairs.iloc[4:49:11]
    expected = stats.studentized_range.sf(some.t.abs() * math.sqrt(2), 50, 150)
    assert_allclose(some.p_value, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("df", [1, 2, 7, 300, 10**7])
def test_the_range_of_two_means_is_student_t_far_into_the_tail(df):
    t = np.array([0, 0.01, 1, 3, 10, 30])
    tails = studentized_range.upper_tail(t * math.sqrt(2), 2, df)
    assert_allclose(tails, 2 * special.stdtr(df, -t), rtol=1e-11)


def _tail_by_gauss(q, k, df):
    """By another route: the range's density against the chi-squared distribution function."""
    points, weights = np.polynomial.legendre.leggauss(20)
    w, z = (
        (np.arange(a, b, 0.25)[:, None] + (points + 1) / 8).ravel() for a, b in [(0, 24), (-8, 8)]
    )
    high, low = z + w[:, None] / 2, z - w[:, None] / 2
    between = (special.ndtr(high) - special.ndtr(low)) ** (k - 2)
    density = (np.exp(-(high**2 + low**2) / 2) * between) @ np.resize(weights / 8, len(z))
    integrand = density * k * (k - 1) / (2 * math.pi) * special.chdtr(df, df * (w / q) ** 2)
    return integrand @ np.resize(weights / 8, len(w))


@pytest.mark.parametrize(("k", "df"), [(3, 1), (3, 48), (6, 5), (50, 2), (50, 150), (1000, 30)])
@pytest.mark.sweep
def test_the_studentized_range_matches_an_independent_integral(k, df):
    q = np.array([1.0, 3, 5, 8, 15])
    expected = [_tail_by_gauss(each, k, df) for each in q]
    assert_allclose(studentized_range.upper_tail(q, k, df), expected, rtol=1e-10)
    assert_allclose(_tail_by_gauss(studentized_range.quantile(0.9, k, df), k, df), 0.1, rtol=1e-10)


@pytest.mark.sweep
def test_tukey_intervals_cover_all_differences_together():
    rng = np.random.default_rng(4)
    g = np.repeat(list("abcd"), 4)
    fits = (lr.ols("y ~ g", {"g": g, "y": rng.normal(size=16)}) for _ in range(200))
    tables = [fit.means("g").pairs(level=0.8) for fit in fits]
    covered = [((table.lower < 0) & (table.upper > 0)).all() for table in tables]
    assert covered == [(table.p_value > 0.2).all() for table in tables]
    assert abs(np.mean(covered) - 0.8) < 3 * math.sqrt(0.16 / 200)


def test_a_fit_without_residual_df_has_differences_but_no_tests():
    with pytest.warns(lr.ModelWarning):
        pairs = lr.ols("y ~ g", {"g": list("abc"), "y": [1, 2, 4]}).means("g").pairs()
    assert_allclose(pairs.estimate, [-1, -3, -2])
    assert pairs.drop(columns="estimate").isna().all(axis=None)


def test_a_polynomial_held_beyond_the_data_warns(data):
    with pytest.warns(lr.PredictionWarning, match="Extrapolating"):
        lr.ols("y ~ g + poly(x, 2)", data).means("g", at={"x": 99})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.means("gg"), "Did you mean 'g'"),
        (lambda fit: fit.means("x"), r"C\(x\)"),
        (lambda fit: fit.means("g", "g"), "twice"),
        (lambda fit: fit.means([]), "at least one"),
        (lambda fit: fit.means("g", at={"y": 1}), "not a predictor"),
        (lambda fit: fit.means("g", at={"h": "w"}), "has not seen"),
        (lambda fit: fit.means("g", at={"x": None}), "missing"),
        (lambda fit: fit.means("g", at={"x": []}), "no value"),
        (lambda fit: fit.means("g", at=3), "dict"),
        (lambda fit: fit.means("g", level=95), "fraction"),
        (lambda fit: fit.means("g").pairs("sidak"), "'holm'"),
        (lambda fit: fit.means("g").pairs(method="holm"), "adjust"),
        (lambda fit: fit.means("g", at={"g": "a"}).pairs(), "0 pairs"),
    ],
)
def test_a_mistake_is_named(data, call, message):
    with pytest.raises(lr.LinregError, match=message):
        call(lr.ols("y ~ g + h + x", data))

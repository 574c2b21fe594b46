"""Box-Cox on generated data. Agreement with R is in `reference/test_surfaces.py`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr


def generate(power, n=120, seed=7):
    random = np.random.default_rng(seed)
    x, w = (random.uniform(0, 4, n) * 1024).round() / 1024, random.uniform(0.5, 2, n)
    line = 1 + x + random.normal(0, 0.1, n)
    y = line ** (1 / power) if power else np.exp(line)
    g, count = np.resize(list("abcdef"), n), random.integers(1, 4, n)
    return pd.DataFrame({"x": x, "y": y, "w": w, "g": g, "count": count})


@pytest.fixture
def data():
    return generate(-2)


def figures(found):
    return [found.power, found.lower, found.upper]


@pytest.mark.parametrize(
    ("power", "response"), [(-1, "y^-1"), (0, "log(y)"), (0.5, "sqrt(y)"), (1, "y"), (2, "y^2")]
)
def test_the_refit_is_the_fit_that_one_would_write(power, response):
    data = generate(power, n=600)
    data.loc[3, "x"] = np.nan
    options = {"center": True, "weights": "w", "freq": "count", "cov": lr.Cluster("g")}
    with pytest.warns(lr.DataWarning):
        fit, expected = (lr.ols(f"{y} ~ quadratic(x)", data, **options) for y in ("y", response))
    found = pickle.loads(pickle.dumps(lr.boxcox(fit)))
    assert found.convenient == power
    assert str(found.fit.summary()) == str(expected.summary())
    assert_allclose(
        found.fit.predict(data, scale="original"), expected.predict(data, scale="original")
    )
    assert_allclose(found.fit.metrics(data.dropna()), expected.metrics(data.dropna()))


def test_the_profile_is_the_likelihood_of_each_refit_with_its_jacobian(data):
    fit = lr.ols("y ~ x + g", data, weights="w")
    found = lr.boxcox(fit, level=0.9)

    def loglik(p):
        refit = lr.ols("y ~ x + g", data.assign(y=(data.y**p - 1) / p), weights="w")
        return refit.loglik + (p - 1) * np.log(data.y).sum()

    profile = found.profile.set_index("power").loglik
    assert profile.idxmax() == pytest.approx(found.power)
    assert_allclose(profile[[1.0, found.power]], [fit.loglik, loglik(found.power)], rtol=1e-10)
    drops = [2 * (profile.max() - loglik(end)) for end in (found.lower, found.upper)]
    assert_allclose(drops, stats.chi2.ppf(0.9, 1), rtol=1e-8)


def test_frequency_weights_equal_repeated_rows(data):
    expected = lr.boxcox(lr.ols("y ~ x", data.loc[data.index.repeat(data["count"])], weights="w"))
    found = lr.boxcox(lr.ols("y ~ x", data, weights="w", freq="count"))
    assert_allclose(figures(found), figures(expected), rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_no_unit_or_origin_changes_the_power_or_stops_the_refit(data, unit):
    expected = lr.boxcox(lr.ols("y ~ quadratic(x)", data))
    found = lr.boxcox(lr.ols("y ~ quadratic(x)", data.assign(y=data.y * unit, x=data.x + 1.7e9)))
    assert_allclose(figures(found), figures(expected), rtol=1e-8)
    assert_allclose(
        *(each.fit.predict(scale="original") / u for each, u in [(found, unit), (expected, 1)])
    )


def test_a_response_over_a_hundred_decades_does_not_overflow():
    data = generate(0)
    assert abs(lr.boxcox(lr.ols("y ~ x", data.assign(y=(data.y / 20) ** 90))).power) < 1e-3


def test_a_power_that_fits_exactly_is_found(data):
    found = lr.boxcox(lr.ols("y ~ x", data.assign(y=(1 + data.x) ** 2)))
    assert_allclose(figures(found), 0.5, rtol=1e-8)


def test_the_blocked_route_aliasing_and_another_constant_change_nothing(data, request):
    expected = figures(lr.boxcox(lr.ols("y ~ x + g", data, weights="w")))
    request.getfixturevalue("small_blocks")
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.ols("y ~ 0 + g + x + I(2 * x)", data, weights="w")
    assert_allclose(figures(lr.boxcox(fit)), expected, rtol=1e-8)


def test_arrays_and_awkward_names_can_be_refitted(data):
    assert (
        lr.boxcox(lr.ols(data.x.to_numpy(), data.y.rename("a ~ b"))).fit.design.formula
        == "`a ~ b`^-2 ~ x1"
    )


def test_a_maximum_at_the_edge_of_the_search_is_reported():
    with pytest.warns(lr.ModelWarning, match="edge of the search"):
        found = lr.boxcox(lr.ols("y ~ x", generate(9)))
    assert (found.power, found.upper) == (5, np.inf)
    assert "edge" in repr(found)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(y) ~ x", "transformed already"),
        ("y ~ x + offset(w)", "offset"),
        ("y ~ 0 + x", "Without a constant"),
        ("zero ~ x", "positive response, and zero is 0"),
    ],
)
def test_a_model_to_which_it_does_not_apply_is_refused(data, formula, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.boxcox(lr.ols(formula, data.assign(zero=data.y - data.y.min())))


def test_only_a_least_squares_fit_with_errors_will_do(data):
    with pytest.warns(lr.ModelWarning):
        constant = lr.ols("y ~ x", data.assign(y=2))
    for wrong, message in [
        (lr.rlm("y ~ x", data), "robust"),
        (constant, "constant"),
        (data.y, "a Fit"),
    ]:
        with pytest.raises(lr.LinregError, match=message):
            lr.boxcox(wrong)


def test_intervals_cover():
    found = [lr.boxcox(lr.ols("y ~ x", generate(0.5, seed=i)), level=0.8) for i in range(100)]
    low, high = stats.binom.interval(0.999, len(found), 0.8)
    assert low <= sum(each.lower < 0.5 < each.upper for each in found) <= high


@pytest.mark.parametrize("noise", [1e-5, 0.01, 0.5])
@pytest.mark.parametrize("decades", [0.01, 1, 12])
def test_the_profile_of_a_long_table_is_that_of_refitting_at_each_power(decades, noise):
    random = np.random.default_rng(1)
    x, w = random.uniform(0, 1, 9000), random.uniform(0.5, 2, 9000)
    logs = decades * np.log(10) * (x - 0.5 + noise * random.normal(size=9000))
    profile = lr.boxcox(lr.ols(x, np.exp(logs), weights=w)).profile
    for power, loglik in profile.iloc[::3].to_numpy():
        z = np.expm1(power * logs) / power if power else logs
        expected = lr.ols(x, z, weights=w).loglik + (power - 1) * logs.sum()
        assert loglik == pytest.approx(expected, rel=1e-10, abs=1e-6)


@pytest.mark.parametrize("power", [0, 0.5, -1, 2])
def test_the_advice_to_add_a_constant_gives_the_result_for_that_column(power):
    random = np.random.default_rng(3)
    x = random.uniform(1, 4, 200)
    line = 1 + x + 0.03 * random.normal(size=200)
    y = line ** (1 / power) if power else np.exp(line)
    data = {"x": x, "y": y, "pi": y - 30}
    with pytest.raises(lr.DataError, match=r"fit I\(pi \+ \d+\)") as caught:
        lr.boxcox(lr.ols("pi ~ x", data))
    lr.boxcox(lr.ols(f"{str(caught.value).split('fit ')[1][:-1]} ~ x", data))
    shifted, plain = (lr.boxcox(lr.ols(f"{left} ~ x", data)) for left in ("I(pi + 30)", "y"))
    assert (shifted.power, shifted.convenient) == (pytest.approx(plain.power, abs=1e-6), power)
    assert_allclose(shifted.fit.coef, plain.fit.coef, rtol=1e-9)
    original = [each.fit.predict(data, scale="original") for each in (shifted, plain)]
    assert_allclose(original[0] + 30, original[1], rtol=1e-9)

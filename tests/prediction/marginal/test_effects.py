"""Effects and slopes on generated data. Agreement with R is in `reference/test_surfaces.py`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, stats

import linreg as lr

changes_and_slopes = pytest.mark.parametrize("delta", [0, 0.3])


@pytest.fixture
def data():
    random = np.random.default_rng(1)
    x, z = (random.uniform(1, 5, (2, 90)) * 1024).round() / 1024
    y = np.sin(x) + x * z + random.normal(size=90)
    g, count = np.resize(list("abc"), 90), random.integers(1, 4, 90)
    return pd.DataFrame({"x": x, "z": z, "g": g, "y": y, "count": count})


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster(np.arange(90) // 9), lr.HAC(2)])
@pytest.mark.parametrize("delta", [0, 1])
def test_the_effect_of_a_plain_predictor_is_its_coefficient(data, cov, delta):
    fit = lr.ols("y ~ z + x + g", data, cov=cov)
    assert_allclose(fit.effect("x", delta).iloc[0], fit.tidy().loc["x"], rtol=1e-10)


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 4) * g + z",
        "quadratic(x, z)",
        "0 + log(x):z + g",
        "I(z / x) + I(x^z) + I(2^-x) + sin(x):cos(x * z) + abs(x - 3)",
        "scale(x) + log2(x):z + sqrt(x) + exp(-center(x)) + log1p(x):log10(x)",
        "poly(log(x), 2) + offset(x^2) + offset(z)",
        "x * C(x > 2.2) + I(x - mean(x)):z",
        "tanh(x / 2):z",
        "x + hinge(x, 2.2) + jump(x, 2.6) + hinge(x, 3, degree=2):g",
        "bs(x, df=6) * z",
        "ns(log(x), df=4) + g",
        "ns(x, df=3, boundary=[1.8, 3.5])",
    ],
)
def test_effects_are_differences_of_predictions_and_slopes_are_their_limit(data, terms):
    fit = lr.ols(f"y ~ {terms}", data, functions={"tanh": np.tanh})
    at = pd.DataFrame({"x": [1.5, 2.05, 3.9], "z": [2, 3, 4], "g": list("bca")}, list("pqr"))

    def change(step):
        return fit.predict(at.assign(x=at.x + step)) - fit.predict(at)

    found = fit.effect("x", 0.7, at)
    assert found.index.equals(at.index)
    assert_allclose(found.estimate, change(0.7), rtol=1e-9)
    h = 2.0**-10
    limit = (8 * (change(h) - change(-h)) - (change(2 * h) - change(-2 * h))) / (12 * h)
    assert_allclose(fit.effect("x", 0, at).estimate, limit, rtol=1e-8)


def test_beside_a_knot_the_slope_is_that_of_the_piece_and_on_it_that_to_the_right(data):
    fit = lr.ols("y ~ x + hinge(x, 3)", data)
    left, right = fit.coef.iloc[1:].cumsum()
    slopes = fit.effect("x", 0, [3 - 1e-15, 3, 3 + 1e-15]).estimate
    assert_allclose(slopes, [left, right, right], rtol=1e-10)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_the_slope_of_a_spline_keeps_its_digits_near_a_knot(data, degree):
    fit = lr.ols(f"y ~ bs(x, knots=[2, 3], degree={degree}, boundary=[1, 5])", data)
    x, y = data.sort_values("x")[["x", "y"]].to_numpy().T
    knots = [1] * (degree + 1) + [2, 3] + [5] * (degree + 1)
    curve = interpolate.make_lsq_spline(x, y, knots, degree)
    at = [*(3 - 10.0 ** -np.arange(14)), 3, 3.001, 4.5]
    assert_allclose(fit.effect("x", 0, at).estimate, curve(at, 1), rtol=1e-8)


def test_what_is_left_out_is_held_as_means_holds_it(data):
    fit = lr.ols("y ~ poly(x, 2) * g + x:z", data)
    expected = fit.means("x", at={"x": [3, 2]}).pairs("none")
    assert_allclose(fit.effect("x", at=2), expected, rtol=1e-10)
    assert_allclose(fit.effect("x", at=pd.DataFrame({"x": [2]})), expected, rtol=1e-10)
    assert_allclose(fit.effect("x"), fit.effect("x", at=data.x.mean()), rtol=1e-10)


def test_a_dict_gives_every_combination_and_a_table_keeps_its_gaps(data):
    fit = lr.ols("y ~ poly(x, 2) * g", data)
    crossed = fit.effect("x", at={"g": ["a", "c"], "x": [2, 3]})
    assert crossed.index.tolist() == [(2, "a"), (2, "c"), (3, "a"), (3, "c")]
    rows = fit.effect("x", at=pd.DataFrame({"x": [3, None], "g": ["a", "b"]}))
    assert_allclose(rows, [crossed.loc[3, "a"], [np.nan] * 6])
    assert_allclose(fit.effect("x", 0, data.iloc[0]), fit.effect("x", 0, data[:1]))
    assert fit.effect("x", at=data[:0]).shape == (0, 6)


@changes_and_slopes
def test_frequency_weights_equal_repeated_rows(data, delta):
    formula, repeated = "y ~ poly(x, 2) * z + g", data.loc[data.index.repeat(data["count"])]
    expected = lr.ols(formula, repeated).effect("x", delta)
    assert_allclose(lr.ols(formula, data, freq="count").effect("x", delta), expected, rtol=1e-9)


@changes_and_slopes
@pytest.mark.parametrize("terms", ["poly(x, 3, raw=True) * z", "poly(x, 3)", "bs(x, df=4)"])
@pytest.mark.parametrize(("shift", "unit"), [(1.7e9, 1), (0, 2.0**-40), (0, 2.0**40)])
def test_no_origin_or_unit_changes_an_effect(data, terms, delta, shift, unit):
    expected = lr.ols(f"y ~ {terms}", data).effect("x", delta, 2.5)
    fit = lr.ols(f"y ~ {terms}", data.assign(x=data.x * unit + shift))
    found = fit.effect("x", delta * unit, 2.5 * unit + shift)
    assert_allclose(found.t, expected.t, rtol=1e-9)
    assert_allclose(found.estimate * (1 if delta else unit), expected.estimate, rtol=1e-9)


@changes_and_slopes
@pytest.mark.parametrize("unit", [1, 1e12])
def test_an_effect_that_aliasing_hides_is_nan_and_the_others_stand(data, delta, unit):
    data = data.assign(x=data.x * unit, twice=2 * data.x * unit)
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.ols("y ~ x + twice + z + I(2 * z)", data)
    with pytest.warns(lr.PredictionWarning, match="cannot estimate the effect of x"):
        assert fit.effect("x", delta).isna().all(axis=None)
    assert_allclose(fit.effect("z", delta), lr.ols("y ~ x + z", data).effect("z", delta), rtol=1e-9)


def test_an_infinite_slope_and_a_move_beyond_the_data_are_reported(data):
    with pytest.warns(lr.PredictionWarning, match="not finite"):
        slopes = lr.ols("y ~ sqrt(x)", data).effect("x", 0, [0, 1])
    assert slopes.se.isna().tolist() == [True, False]
    with pytest.warns(lr.PredictionWarning, match="Extrapolating"):
        lr.ols("y ~ poly(x, 2)", data).effect("x", 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("xx",), "Did you mean 'x'"),
        (("g",), "pairs"),
        (("x", np.nan), "delta"),
        (("x", [1, 2]), "delta"),
        (("x", 1, {"w": 1}), "not a predictor"),
        (("x", 1, {"g": "d"}), "has not seen"),
        (("x", 1, pd.DataFrame({"w": [1]})), "none of the predictors"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(data, arguments, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols("y ~ x + g", data).effect(*arguments)


def test_intervals_cover(data):
    random, runs, covered = np.random.default_rng(2), 200, 0
    for errors in random.normal(size=(runs, 90)):
        fit = lr.ols("y ~ poly(x, 2)", {"x": data.x, "y": data.x**2 + errors})
        lower, upper = fit.effect("x", 0, 2, level=0.8).iloc[0, -2:]
        covered += lower < 4 < upper
    low, high = stats.binom.interval(0.999, runs, 0.8)
    assert low <= covered <= high

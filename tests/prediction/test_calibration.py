"""Inverse prediction."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

NUMBERS = ["estimate", "lower", "upper"]


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    x = np.arange(1.0, 41)
    noise = rng.normal(size=40)
    table = pd.DataFrame({"x": x, "y": 2 * x + x**2 / 50 + noise, "noise": noise})
    return table.assign(g=list("ab") * 20, w=rng.uniform(1, 3, 40), f=rng.integers(1, 4, 40))


@pytest.mark.parametrize("cov", ["classical", "HC3"])
@pytest.mark.parametrize(
    "terms", ["x", "scale(x)", "poly(x, 3)", "x + sqrt(x)", "x + offset(x^2 / 50)", "x + own(x)"]
)
def test_the_band_meets_y_at_the_limits(data, terms, cov):
    fit = lr.ols(f"y ~ {terms}", data, weights="w", functions={"own": np.log}, cov=cov)
    y, weights = [30, 50, 90], [1, 2, 3]
    found = fit.inverse_predict(y, weights=weights, level=0.9)
    for limit, edge in [("estimate", "fit"), ("lower", "upper"), ("upper", "lower")]:
        band = fit.predict({"x": found[limit]}, "prediction", 0.9, weights)
        assert_allclose(band[edge], y, rtol=1e-12)
    assert found.bounded.all()
    assert not found.extrapolated.any()


def test_a_robust_fit_is_inverted_with_its_own_band(data):
    fit = lr.rlm("y ~ x", data)
    found = fit.inverse_predict(50)
    assert_allclose(fit.predict({"x": found.lower}, "prediction").upper, 50, rtol=1e-12)


def test_a_curve_in_log_x_is_the_line_in_its_logarithm(data):
    data = data.assign(u=np.log(data.x), y=9 * np.log(data.x) + data.noise)
    y = [-200, -5, 20, 60, 300]
    curve, line = (lr.ols(f"y ~ {term}", data).inverse_predict(y) for term in ("log(x)", "u"))
    assert_allclose(curve[NUMBERS], np.exp(line[NUMBERS]), rtol=1e-11)
    assert curve.extrapolated.tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("term", ["x", "log(x)"])
def test_a_slope_that_may_be_zero_gives_an_unbounded_interval(data, term):
    fit = lr.ols(f"noise ~ {term}", data)
    assert fit.p_values.iloc[1] > 0.05
    with pytest.warns(lr.PredictionWarning, match="unbounded"):
        found = fit.inverse_predict([0.0, 3.0])
    assert (
        found[["lower", "upper", "bounded"]].to_numpy().tolist() == [[-np.inf, np.inf, False]] * 2
    )
    assert np.isfinite(found.estimate).all()


def test_a_height_reached_twice_or_never_has_no_estimate(data):
    fit = lr.ols("y ~ x + I(x^2)", data.assign(y=data.noise - (data.x - 20) ** 2))
    a, b, c = fit.coef
    peak = a - b * b / (4 * c)
    for y in (-50, peak - 1e-7, -5000):
        with pytest.warns(lr.PredictionWarning, match="several values"):
            assert fit.inverse_predict(y)[NUMBERS].isna().all(axis=None)
    with pytest.warns(lr.PredictionWarning, match="does not reach"):
        assert fit.inverse_predict(peak + 1e-7)[NUMBERS].isna().all(axis=None)
    assert 39 < fit.inverse_predict(-390).estimate[0] < 40  # its twin lies outside the data


def test_a_polynomial_is_followed_beyond_the_data_with_a_warning(data):
    with pytest.warns(lr.PredictionWarning, match="Extrapolating"):
        found = lr.ols("y ~ poly(x, 2)", data).inverse_predict([-10, 150])
    assert_allclose(found.estimate, [-5.3, 50], atol=0.6)
    assert found.extrapolated.all()


def test_a_jump_over_y_is_no_solution(data):
    fit = lr.ols("y ~ x + I(x > 20)", data.assign(y=data.x + 50 * (data.x > 20) + data.noise))
    with pytest.warns(lr.PredictionWarning, match="does not reach"):
        assert fit.inverse_predict([45, 10]).estimate.isna().tolist() == [True, False]


@pytest.mark.parametrize("terms", ["x", "x + I(x^2) + I(x^3)"])
@pytest.mark.parametrize("center", [False, True])
def test_a_huge_offset_only_moves_the_answer(data, terms, center):
    near = lr.ols(f"y ~ {terms}", data).inverse_predict([20, 70])
    far = lr.ols(f"y ~ {terms}", data.assign(x=data.x + 1.7e9), center=center)
    moved = far.inverse_predict([20, 70])[NUMBERS] - 1.7e9
    assert_allclose(moved, near[NUMBERS], rtol=0, atol=np.spacing(1.7e9))


@pytest.mark.parametrize("terms", ["x", "poly(x, 2)"])
def test_frequency_weights_equal_repeated_rows(data, terms):
    counted = lr.ols(f"y ~ {terms}", data, freq="f").inverse_predict(50)
    repeated = lr.ols(f"y ~ {terms}", data.loc[data.index.repeat(data.f)]).inverse_predict(50)
    assert_allclose(counted[NUMBERS], repeated[NUMBERS], rtol=1e-11)


@pytest.mark.parametrize("terms", ["x * g", "poly(x, 2) * g"])
def test_each_row_has_its_label_its_own_setting_and_nan_if_missing(data, terms):
    fit = lr.ols(f"y ~ {terms}", data)
    y = pd.Series([40, None, 40, 40], list("pqrs"))
    found = fit.inverse_predict(y, at={"g": ["b", "a", "a", None]})
    assert found.bounded.to_dict() == {"p": True, "q": False, "r": True, "s": False}
    assert_allclose(fit.predict({"x": found.estimate[["p", "r"]], "g": ["b", "a"]}), 40)
    assert fit.inverse_predict(y.to_frame(), at={"g": "a"}).index.equals(y.index)
    assert fit.inverse_predict([], at={"g": "a"}).empty
    assert fit.inverse_predict(np.nan, at={"g": "a"}).estimate.isna().all()


def test_aliasing_matters_only_where_the_curve_is_not_estimable(data):
    with pytest.warns(lr.ModelWarning):
        harmless = lr.ols("y ~ x + I(2 * x)", data)
    plain = lr.ols("y ~ x", data).inverse_predict(50)
    assert_allclose(harmless.inverse_predict(50)[NUMBERS], plain[NUMBERS])
    with pytest.warns(lr.ModelWarning):
        tied = lr.ols("y ~ x + z", data.assign(z=2 * data.x))
    with pytest.warns(lr.PredictionWarning, match="z = 2"):
        assert tied.inverse_predict(50, at={"z": 3}).estimate.isna().all()


@pytest.mark.parametrize("terms", ["x", "x + I(x^2)"])
def test_a_perfect_fit_gives_a_point(data, terms):
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols(f"y ~ {terms}", data.assign(y=3 * data.x))
    assert_allclose(fit.inverse_predict(31.5)[NUMBERS], 10.5)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("term", "truth"), [("x", lambda x: x), ("log(x)", lambda x: 5 * np.log(x))]
)
def test_intervals_cover_the_true_x(term, truth):
    rng = np.random.default_rng(2)
    x, covered = np.arange(1.0, 11), []
    for _ in range(100):
        fit = lr.ols(f"y ~ {term}", {"x": x, "y": truth(x) + rng.normal(size=10)})
        found = fit.inverse_predict(truth(7.0) + rng.normal(size=20), level=0.8)
        covered.append(((found.lower < 7) & (found.upper > 7)).mean())
    assert abs(np.mean(covered) - 0.8) < 3 * np.std(covered) / math.sqrt(100)


@pytest.mark.parametrize(
    ("terms", "y", "options", "message"),
    [
        ("x + g", 1, {"weights": 1}, "leaves out 'x', 'g'"),
        ("x + g", 1, {"weights": 1, "at": {"x": 1}}, "leaves out 'g'"),
        ("g", 1, {"weights": 1}, "no numeric predictor"),
        ("x", 1, {}, "needs the weights"),
        ("x", 1, {"weights": 0}, "weight is 0"),
        ("x", 1, {"weights": 1, "interval": "confidence"}, "applies only"),
        ("x", 1, {"interval": None}, "'prediction'"),
        ("x", np.inf, {"weights": 1}, "infinite"),
        ("x", "high", {"weights": 1}, "labels"),
    ],
)
def test_a_mistake_is_named(data, terms, y, options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols(f"y ~ {terms}", data, weights="w").inverse_predict(y, **options)

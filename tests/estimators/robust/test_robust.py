"""M-estimates on generated data. Agreement with R is in `reference/test_influence.py`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr

both_losses = pytest.mark.parametrize("loss", ["huber", "bisquare"])


def generate(n):
    random = np.random.default_rng(4)
    x, z, e = (random.normal(size=(3, n)) * 1024).round() / 1024
    w, count = random.uniform(0.2, 5, n), random.integers(1, 4, n)
    y = 1 + 2 * x + e + 30 * (np.arange(n) == 4)
    columns = {"x": x, "z": z, "g": np.resize(list("abc"), n), "y": y, "w": w, "count": count}
    return pd.DataFrame(columns, [f"row {i}" for i in range(n)])


@pytest.fixture
def data():
    return generate(60)


def assert_same_estimate(fit, expected):
    """To the tolerance of the iteration, as in the comparison with R."""
    se = expected.se.to_numpy()
    assert fit.converged
    assert_allclose(fit.coef.dropna() / se, expected.coef / se, rtol=0, atol=1e-6)
    assert_allclose(fit.se.dropna(), se, rtol=1e-7)
    assert fit.sigma == pytest.approx(expected.sigma, rel=1e-7)


@both_losses
@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ 0 + x", "y ~ 0 + g + x", "y ~ 1"])
def test_the_estimate_is_least_squares_under_its_own_final_weights(data, formula, loss):
    fit = lr.rlm(formula, data, loss=loss, weights="w")
    reweighted = lr.ols(formula, data, weights=data.w * fit.robust_weights)
    assert_allclose(fit.coef / fit.se, reweighted.coef / fit.se, rtol=0, atol=1e-7)
    assert fit.sigma == pytest.approx((fit.residuals * data.w**0.5).abs().median() / 0.6745)


@both_losses
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ g", "y ~ 0 + g", "y ~ x * g"])
@pytest.mark.parametrize("size", [1e6, 1e12, 1e15])
def test_how_gross_an_outlier_is_makes_no_difference(data, formula, size, loss):
    expected = lr.rlm(formula, data, loss=loss)
    data.loc["row 4", "y"] = size
    fit = lr.rlm(formula, data, loss=loss)
    assert_same_estimate(fit, expected)
    assert_allclose(fit.residuals.drop("row 4"), expected.residuals.drop("row 4"), atol=1e-6)
    assert fit.test().statistic == pytest.approx(expected.test().statistic, rel=1e-6)


def test_a_level_of_two_rows_far_apart_defeats_the_bisquare_but_not_huber(data):
    data.loc[["row 4", "row 5"], "g"] = "pair"
    with pytest.raises(lr.ModelError, match="loss='huber'"):
        lr.rlm("y ~ x + g", data, loss="bisquare")
    assert lr.rlm("y ~ x + g", data).converged


@both_losses
@pytest.mark.parametrize("line", [(0, 0), (1, 2), (0.1, 0.7), (1e9, 1)])
def test_if_most_rows_are_exact_they_are_the_fit_and_the_scale_is_zero(data, line, loss):
    is_exact = np.arange(60) >= 10
    data["y"] = line[0] + line[1] * data.x + 5 * data.z * ~is_exact
    with pytest.warns(lr.ModelWarning, match="Over half"):
        fit = lr.rlm("y ~ x", data, loss=loss)
    assert_allclose(fit.coef, line, rtol=0, atol=1e-14 * max(line[0], 1))
    assert (fit.sigma, fit.converged) == (0, True)
    assert fit.robust_weights.tolist() == is_exact.tolist()
    assert fit.p_values.isna().all()


def test_inexact_rows_have_no_weight_even_if_least_squares_fits_the_others():
    with pytest.warns(lr.ModelWarning, match="Over half"):
        fit = lr.rlm("y ~ 1", {"y": [0, 5, 5, 5, 10]})
    assert fit.robust_weights.tolist() == [0, 1, 1, 1, 0]


def test_perfect_and_saturated_fits_keep_every_row(data):
    with pytest.warns(lr.ModelWarning, match="fitted exactly"):
        perfect = lr.rlm("y ~ x", data.assign(y=0.1 * data.x))
    with pytest.warns(lr.ModelWarning, match="as many coefficients"):
        saturated = lr.rlm("y ~ x", data[:2])
    assert_allclose([perfect.sigma, saturated.sigma], [0, np.nan])
    assert {*perfect.robust_weights, *saturated.robust_weights} == {1}


@both_losses
def test_failure_to_converge_is_reported_everywhere(data, loss):
    with pytest.warns(lr.ModelWarning, match="did not converge in 2 iterations"):
        fit = lr.rlm("y ~ x", data, loss=loss, max_iterations=2)
    assert fit.converged is False
    assert "NOT CONVERGED" in repr(fit)
    assert "NO" in str(fit.summary()).split()


@both_losses
def test_frequency_weights_equal_repeated_rows(data, loss):
    repeated = data.loc[data.index.repeat(data["count"])]
    assert_same_estimate(
        lr.rlm("y ~ x + g", data, loss=loss, weights="w", freq="count"),
        lr.rlm("y ~ x + g", repeated, loss=loss, weights="w"),
    )


@both_losses
def test_precision_weights_equal_rescaled_rows(data, loss):
    scaled = data[["x", "y"]].assign(one=1).mul(data.w**0.5, axis=0)
    assert_same_estimate(
        lr.rlm("y ~ x", data, loss=loss, weights="w"),
        lr.rlm(scaled[["one", "x"]], scaled.y, loss=loss, intercept=False),
    )


def test_offsets_aliased_columns_and_missing_rows_are_set_aside(data):
    expected = lr.rlm("I(y - z) ~ x + g", data[1:])
    data.loc["row 0", "x"] = np.nan
    with pytest.warns(lr.DataWarning), pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.rlm("y ~ x + I(2 * x) + g + offset(z)", data)
    assert_same_estimate(fit, expected)
    assert fit.robust_weights.index.equals(data.index[1:])
    assert_allclose(fit.fitted, expected.fitted + data.z[1:], atol=1e-7)


@both_losses
@pytest.mark.parametrize(("shift", "unit"), [(1.7e9, 1), (0, 2.0**-300), (0, 2.0**300)])
@pytest.mark.parametrize("column", ["x", "y"])
def test_no_origin_or_unit_changes_the_fit(data, column, shift, unit, loss):
    plain = lr.rlm("y ~ x + I(x^2)", data, loss=loss)
    moved = lr.rlm(
        "y ~ x + I(x^2)", data.assign(**{column: data[column] * unit + shift}), loss=loss
    )
    assert_allclose(moved.robust_weights, plain.robust_weights, atol=1e-7)
    assert_allclose(moved.residuals / moved.sigma, plain.residuals / plain.sigma, atol=1e-6)
    assert moved.t_values.iloc[2] == pytest.approx(plain.t_values.iloc[2], abs=1e-6)


@both_losses
def test_uncentered_gives_the_raw_robust_fit(data, loss):
    options = {"formula": "y ~ x * z", "data": data, "loss": loss, "tuning": 3}
    centred, raw = lr.rlm(**options, center=True), lr.rlm(**options)
    assert_same_estimate(centred.uncentered(), raw)
    assert_allclose(centred.fitted, raw.fitted, atol=1e-7)


def test_the_blocked_route_gives_the_same_estimate(request):
    data = generate(400)
    expected = lr.rlm("y ~ x + g", data, weights="w", freq="count")
    request.getfixturevalue("small_blocks")
    assert_same_estimate(lr.rlm("y ~ x + g", data, weights="w", freq="count"), expected)


def test_a_pickled_fit_is_the_same_and_editing_its_weights_changes_nothing(data):
    fit = lr.rlm("y ~ x + g", data, loss="bisquare")
    copy, weights = pickle.loads(pickle.dumps(fit)), fit.robust_weights
    weights.iloc[:] = -1
    assert copy.robust_weights.equals(fit.robust_weights)
    assert str(copy.summary()) == str(fit.summary())


@pytest.mark.parametrize(
    "option",
    [{"loss": "l1"}, {"tuning": 0}, {"tuning": np.nan}, {"tuning": "2"}, {"max_iterations": 0}],
)
def test_an_invalid_option_is_named(data, option):
    with pytest.raises(lr.OptionError, match=next(iter(option))):
        lr.rlm("y ~ x", data, **option)


@both_losses
@pytest.mark.parametrize("df", [3, np.inf], ids=["heavy tails", "normal"])
@pytest.mark.sweep
def test_intervals_cover(loss, df):
    random, runs = np.random.default_rng(5), 300
    x = random.normal(size=(60, 2))
    errors = stats.t.rvs(min(df, 1e9), size=(runs, 60), random_state=random)
    covered = sum(lr.rlm(x, e, loss=loss).p_values["x1"] > 0.1 for e in errors)
    low, high = stats.binom.interval(0.999, runs, 0.9)
    assert low <= covered <= high


@pytest.mark.parametrize("tilt", [0, 1e-3, -1e-3])
def test_the_bisquare_says_when_it_might_as_well_have_kept_another_row(tilt):
    # A cell of two rows, each 2.7 sigmas from their mean: a ridge, with a minimum at either row.
    noise = np.random.default_rng(0).normal(size=200)
    table = {"y": [*noise, -2.7, 2.7], "g": ["a"] * 200 + ["b"] * 2}
    weights = [1] * 201 + [1 + tilt]
    with pytest.warns(lr.ModelWarning, match="The robust estimate is not unique"):
        lr.rlm("y ~ g", table, loss="bisquare", weights=weights)


def test_a_level_of_one_row_beside_a_rejected_outlier_leaves_the_bisquare_unique():
    noise = np.random.default_rng(0).normal(size=200)
    fit = lr.rlm("y ~ g", {"y": [*noise, 50, 3], "g": ["a"] * 201 + ["b"]}, loss="bisquare")
    assert_allclose(fit.robust_weights.iloc[-2:], [0, 1], atol=1e-12)


@pytest.mark.parametrize("n", [8, 20])
@pytest.mark.parametrize("fit", [lr.rlm, lr.segmented])
def test_a_huge_constant_column_is_refused_where_it_would_overflow(fit, n):
    table = {"x": np.arange(n), "y": np.sin(np.arange(n))}
    with pytest.raises(lr.DataError, match=r"abs\(1e300\), or its coefficient, lie outside"):
        fit("y ~ x + abs(1e300)", table)


@pytest.mark.parametrize("fitter", [lr.rlm, lr.segmented])
@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        (([1, 2, 3], "y ~ x"), {}),
        (("y ~ x", [1, 2, 3]), {}),
        (("y ~ x",), {"X": [1, 2, 3]}),
        (("y ~ x", {"x": [1], "y": [1]}), {"intercept": False}),
    ],
)
def test_a_wrong_call_is_not_sent_to_another_estimator(fitter, arguments, keywords):
    with pytest.raises(lr.LinregError, match="formula") as caught:
        fitter(*arguments, **keywords)
    assert "ols" not in str(caught.value)

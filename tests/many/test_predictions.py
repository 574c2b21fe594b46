"""Fitted values, forecasts and predictions are those of a loop of `ols`."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.many.samples import groups_of, panel, quietly

MODELS = [
    ("y ~ x + z", {}),
    ("y ~ x * f + offset(p)", {"weights": "w", "freq": "k"}),
    ("y ~ poly(x, 2) + day", {}),
    ("y ~ x * p", {"center": True, "cov": "HC1"}),
    ("y ~ 0 + h + log(p)", {}),
    ("y ~ ns(p, df=2) + f", {}),
]


def assert_close(found, expected, scale):
    assert_allclose(found, expected, 1e-10, 1e-10 * scale)


@pytest.mark.parametrize(("formula", "options"), MODELS)
@pytest.mark.parametrize("offset", [pytest.param(0, marks=pytest.mark.sweep), 1e9])
def test_each_row_is_fitted_and_predicted_by_its_own_group(formula, options, offset):
    data = panel(1, n=150, groups=3, offset=offset, gaps=True)
    fits = quietly(lr.ols_by, formula, data, "key", **options)
    new = data.assign(p=data.p + 0.1)
    fitted, residuals, predicted = fits.fitted, fits.residuals, quietly(fits.predict, new)
    assert all(each.index.equals(data.index) for each in (fitted, residuals, predicted))
    for rows in groups_of(data).values():
        fit = quietly(lr.ols, formula, rows, **options)
        assert_close(fitted[rows.index], fit.fitted.reindex(rows.index), fit.sigma)
        assert_close(residuals[rows.index], fit.residuals.reindex(rows.index), fit.sigma)
        assert_close(predicted[rows.index], quietly(fit.predict, new.loc[rows.index]), fit.sigma)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_a_forecast_is_the_prediction_of_the_window_before(formula, options):
    data = panel(2, n=50, groups=1, offset=1e6, gaps=True)
    data.iloc[-1, data.columns.get_loc("y")] = np.nan
    fits = quietly(lr.rolling, formula, data, 35, **options)
    forecast, residuals = pickle.loads(pickle.dumps(fits)).forecast, fits.residuals
    assert forecast.iloc[:35].isna().all()
    assert np.isfinite(forecast.iloc[-1])
    for end in [*range(35, 50, 4), 49]:
        fit = quietly(lr.ols, formula, data.iloc[end - 35 : end], **options)
        assert_close(forecast.iloc[end], quietly(fit.predict, data.iloc[[end]]), fit.sigma)
        expected = fit.residuals.get(data.index[end - 1], np.nan)
        assert_close(residuals.iloc[end - 1], expected, fit.sigma)
    last = quietly(lr.ols, formula, data.iloc[-35:], **options)
    assert_close(quietly(fits.predict, data), quietly(last.predict, data), last.sigma)


@pytest.mark.parametrize("formula", ["y ~ poly(x, 2) + f", "y ~ scale(x)"])
@pytest.mark.parametrize("options", [{"window": 20}, {"halflife": "3D"}, {"by": "h"}])
def test_a_forecast_has_seen_no_response_of_its_own_time_or_later(formula, options):
    data = panel(6, n=60).assign(day=pd.date_range("2020", periods=20).repeat(3))
    changed = data.assign(y=data.y.mask(data.day >= "2020-01-15", 1e6))
    changed["x"] = data.x.mask(data.day > "2020-01-15", data.x * 50)
    before, after = (
        quietly(lr.rolling, formula, each, on="day", **options).forecast for each in (data, changed)
    )
    assert before.iloc[42:45].notna().all()
    assert_allclose(after.iloc[:45], before.iloc[:45], 1e-9)
    assert not np.isclose(after.iloc[45:], before.iloc[45:]).any()


def test_a_curve_warns_beyond_the_range_of_its_own_group():
    data = panel(7, groups=2).assign(x=lambda d: d.p + 10 * d.key)
    fits = lr.ols_by("y ~ poly(x, 2)", data, "key")
    assert fits.predict({"x": [2, 12, np.nan], "key": [0, 1, 1]}).count() == 2
    with pytest.warns(
        lr.PredictionWarning, match=r"range, 10.5\d* to 12.9\d*, in 1 row \(2 at row 1"
    ):
        fits.predict({"x": [2, 2], "key": [0, 1]})
    each = quietly(lr.ols_each, "~ poly(x, 2)", data.assign(z=data.z[data.key == 0]), ["y", "z"])
    with pytest.warns(lr.PredictionWarning, match="Extrapolating a curve"):
        each.predict({"x": 12})


def test_keys_that_only_bear_the_name_of_a_column_are_not_read_from_it():
    data = panel(8, groups=4)
    assert lr.ols_by("y ~ x", data, data.key).predict(data).notna().all()
    fits = lr.ols_by("y ~ x", data, data.key // 2)
    assert_allclose(fits.predict(data, by=data.key // 2), fits.fitted)
    with pytest.raises(lr.DataError, match="each row's group as by="):
        fits.predict(data[data.key < 2])


def test_a_forecast_outlives_changes_to_the_buffer_under_the_data():
    x = np.arange(9.0) ** 2
    data = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(x)), "y": np.sqrt(x)})
    fits = lr.rolling("y ~ x", data, 4)
    before = fits.forecast
    x[:] = 0
    assert fits.forecast.equals(before)


def test_offsets_and_learned_polynomials_need_no_second_solution(solved_alone):
    data = panel(3, n=80, groups=1, offset=1e9)
    fits = lr.rolling("y ~ poly(x, 2) + z", data, 40)
    solved_alone.clear()
    assert fits.forecast.count() == 40
    assert not solved_alone


@pytest.mark.parametrize("x", ["x", "scale(x)"])
def test_a_level_that_the_window_lacks_has_no_forecast(x):
    data = panel(4, n=30, groups=1).assign(f=[*"ab" * 13, *"cabd"])
    data.iloc[-1, data.columns.get_loc("y")] = np.nan
    forecast = quietly(lr.rolling, f"y ~ {x} + f", data, 20).forecast
    assert forecast.iloc[-5:].isna().tolist() == [False, True, False, False, True]


def test_new_rows_need_a_group_that_has_a_fit():
    data = panel(5, groups=2)
    data.iloc[0, 0] = 7
    fits = quietly(lr.ols_by, "y ~ x", data, "key")
    assert fits.predict({"x": 1}, by=[1]).tolist() == fits.predict({"x": 1, "key": 1}).tolist()
    assert np.isnan(fits.predict(pd.DataFrame({"x": [1], "key": [np.nan]})).item())
    with pytest.raises(lr.DataError, match="own group's fit"):
        fits.predict({"x": 1})
    with pytest.raises(lr.DataError, match="group 9 of 'key'"):
        fits.predict({"x": 1, "key": 9})
    with pytest.warns(lr.PredictionWarning, match="has no fit"):
        assert np.isnan(fits.predict({"x": 1, "key": 7}).item())
    with pytest.raises(lr.DataError, match="too large for float64 at row 1"):
        lr.ols_by("I(9 * y) ~ x", data.iloc[1:], "key").predict({"x": [1, 1e308], "key": 1})
    with pytest.raises(lr.ModelError, match="Only rolling"):
        _ = fits.forecast

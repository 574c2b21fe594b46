"""A prediction after the end of a series is the best linear unbiased one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.estimators.gls.test_autoregressive_errors import errors, fit_of, panel
from tests.textbook import ar_covariance

NEW = pd.DataFrame({"firm": [0, 2, 1, 0, 9], "t": [40, 41, 47, 500, 40], "x": 1.0, "w": 0.7})


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_forecasts_are_goldbergers(seed, order):
    data = panel(seed)
    fit, both, n = fit_of(data, ar=order, weights="w"), pd.concat([data, NEW]), len(data)
    V = ar_covariance(fit.details.ar, both.t) * np.equal.outer(*[both.firm.to_numpy()] * 2)
    V *= fit.details.innovation_sd**2 / np.sqrt(np.outer(both.w, both.w))
    X, pull = np.c_[np.ones(len(both)), both.x, both.t], np.linalg.solve(V[:n, :n], V[:n, n:]).T
    left = X[n:] - pull @ X[:n]
    variance = V[n:, n:] - pull @ V[:n, n:] + left @ fit.vcov.to_numpy() @ left.T
    found = fit.predict(NEW, "prediction", weights="w")
    assert_allclose(found["fit"], X[n:] @ fit.coef + pull @ fit.residuals)
    assert_allclose(found.se**2, variance.diagonal())
    with pytest.raises(lr.OptionError, match="weights of the new rows"):
        fit.predict(NEW)


def test_only_later_rows_of_known_units_are_forecast_and_a_mean_is_not():
    fit = fit_of(data := panel())
    assert_allclose(fit.predict(data), fit.fitted)
    line, found = fit.predict(NEW.assign(firm=9)), fit.predict(NEW)
    assert np.isclose(found, line, rtol=1e-9).tolist() == [False] * 3 + [True] * 2
    assert_allclose(fit.predict(NEW, "confidence")["fit"], line)
    assert fit.metrics(NEW.assign(y=found))["mae"] == 0
    assert_allclose(fit.predict(NEW.assign(x=[np.nan, 1, 1, 1, 1]))[1:], found[1:])


@pytest.mark.parametrize("index", [["day"], ["firm", "day"]])
@pytest.mark.parametrize("old_as", [pd.DataFrame, pa.table])
def test_an_index_that_pandas_stored_gives_the_times_and_units(index, old_as):
    old, new = (
        each.assign(day=pd.Timestamp("2020") + pd.to_timedelta(each.t, "D"))
        .loc[lambda d: (d.firm == 0) | ("firm" in index)]
        .set_index(index)
        for each in (panel(), NEW)
    )
    fit = lr.gls("y ~ x", old)
    assert not np.allclose(fit.predict(new), fit.predict(new, "confidence")["fit"])
    assert_allclose(lr.gls("y ~ x", old_as(old)).predict(pa.table(new)), fit.predict(new))


def test_a_saved_fit_and_a_time_between_steps_say_that_they_give_the_regression_alone():
    fit = fit_of(panel())
    with pytest.warns(lr.PredictionWarning, match="saved fit holds no residuals"):
        found = lr.from_json(fit.to_json()).predict(NEW, "prediction")
    assert found.equals(fit.predict(NEW.assign(firm=9), "prediction"))
    with pytest.warns(lr.PredictionWarning, match="which unit"):
        fit.predict(NEW.drop(columns="firm"))
    with pytest.warns(lr.PredictionWarning, match="steps of 1"):
        fit.predict(NEW.assign(t=40.5))


def test_rows_that_go_on_from_a_fit_but_lack_its_times_are_said_to_be_no_forecast():
    data = panel(units=1, kept=1).sort_index()
    past, later = data[:35], data[35:]
    for formula, new in (("y ~ x", later), ("y ~ x + t", {"x": 0, "t": 35})):
        with pytest.warns(lr.PredictionWarning, match="the fit has no times"):
            lr.gls(formula, past).predict(new)
    with pytest.warns(lr.PredictionWarning, match="the new rows have no times"):
        lr.gls("y ~ x", past, time="t").predict(later[["x"]])
    fit, grid = lr.gls("y ~ x", past), np.linspace(-9, 9, 100)
    assert_allclose(fit.predict({"x": grid}), fit.coef @ np.array([grid**0, grid]))


@pytest.mark.sweep
@pytest.mark.filterwarnings("ignore:The errors")
def test_forecast_intervals_cover():
    covered, t = [], np.arange(110)
    for y in errors(np.random.default_rng(0), (600, 110), [0.8]):
        fit = lr.gls("y ~ t", {"y": y[:100], "t": t[:100]}, time="t")
        found = fit.predict({"t": t[100:]}, "prediction")
        covered.append((found.lower < y[100:]) & (y[100:] < found.upper))
    assert np.abs(np.mean(covered, axis=0) - 0.945).max() < 0.03

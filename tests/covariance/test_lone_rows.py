"""What takes in a row of leverage 1 has no sandwich error, and all else keeps its own."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.covariance.lone_rows import lone_without_rows
from linreg.inference.combinations import leans

COVARIANCES = ["HC0", "HC1", lr.HAC(), lr.HAC(3)]


def events(n=100):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "y"])
    return data.assign(p=1.0 * (data.index == 10), q=1.0 * (data.index == 60))


def halves(data):
    return lambda: [data[:50], data[50:]]


ROUTES = {
    "ols": lr.ols,
    "stream": lambda formula, data, cov: lr.ols_stream(formula, halves(data), cov=cov),
    "dask": lambda formula, data, cov: lr.ols(formula, dd.from_pandas(data, 2), cov=cov),
    "saved": lambda formula, data, cov: lr.from_json(lr.ols(formula, data, cov=cov).to_json()),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("cov", COVARIANCES, ids=repr)
def test_an_event_of_one_row_has_no_error_and_a_slope_keeps_its_own(cov, route):
    with pytest.warns(lr.ModelWarning, match="no variance for p, q.*leverage 1"):
        fit = ROUTES[route]("y ~ x + p + q", events(), cov=cov)
    assert fit.se.isna().tolist() == [False, False, True, True]
    assert np.isnan([fit.test("p = q").p_value, fit.test().p_value]).all()
    with pytest.warns(lr.PredictionWarning, match="leverage 1"):
        new = fit.predict({"x": [1, 1], "p": [0, 1], "q": [0, 0]}, interval="confidence")
    assert new.se.isna().tolist() == [False, True]
    assert "leverage 1" in str(fit.summary())
    if cov == "HC0":
        assert_allclose(fit.se[:2], lr.ols("y ~ x", events().drop([10, 60]), cov=cov).se)


@pytest.mark.parametrize("cov", COVARIANCES, ids=repr)
def test_groups_and_windows_lose_the_same_errors(cov):
    data = events().assign(p=lambda d: d.p + d.q, half=np.arange(100) // 50)
    with pytest.warns(lr.ModelWarning, match="leverage 1"):
        groups = lr.ols_by("y ~ x + p", data, "half", cov=cov)
    with pytest.warns(lr.ModelWarning, match="leverage 1"):
        windows = lr.rolling("y ~ x + p", data, window=50, cov=cov)
    for errors in (groups.se, windows.se[49:]):
        assert errors.p.isna().all()
        assert errors.x.notna().all()


@pytest.mark.parametrize("levels", [5, 40])
def test_only_the_levels_with_one_row_lose_their_errors(levels):
    data = events(200).assign(g=np.arange(200) % levels, w=np.linspace(1, 3, 200))
    data.loc[[7, 8], "g"] = [98, 99]
    with pytest.warns(lr.ModelWarning, match="leverage 1"):
        fit = lr.ols("y ~ x + C(g)", data, weights="w", cov="HC1")
    assert fit.se.index[fit.se.isna()].tolist() == ["g[98]", "g[99]"]


def test_an_outlier_or_a_group_of_equal_responses_is_no_lone_row():
    data = events()
    data.loc[0, "x"] = 1e6
    assert lr.ols("y ~ x", data, cov="HC1").se.notna().all()
    data = events().assign(d=lambda d: d.index < 5)
    assert lr.ols("y ~ d", data.assign(y=data.y * ~data.d), cov="HC1").se.notna().all()


def test_a_file_that_does_not_name_them_shows_them_by_its_matrix():
    with pytest.warns(lr.ModelWarning):
        state = lr.ols("y ~ x + p", events(), cov="HC1")._state
    products = lone_without_rows(state) @ state.solution.mapped[:-1, :-1].T
    assert leans(products, state.solution.unit_errors).tolist() == [False, False, True]
    assert lone_without_rows(lr.ols("y ~ x", events(), cov="HC1")._state) is None

"""Autocorrelation, and the order of the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(2, 40))
    columns = {"x": x, "y": y, "t": rng.integers(0, 15, 40), "count": rng.integers(1, 4, 40)}
    return pd.DataFrame(columns, index=rng.permutation(40) + 100)


def figures(fit, order=None):
    tests = (
        fit.diagnostics.durbin_watson(order=order),
        fit.diagnostics.breusch_godfrey(2, order=order),
    )
    return [*(test.p_value for test in tests), *fit.diagnostics.acf(order=order)]


@pytest.mark.parametrize(
    "order",
    [
        lambda t: "t",
        lambda t: t.tolist(),
        lambda t: t.sort_index(),
        lambda t: t + 2**60,
        lambda t: pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(t, "h"),
        lambda t: pd.Categorical(t.astype(str), [str(i) for i in range(15)]),
    ],
    ids=["name", "list", "labels", "integers", "dates", "categorical"],
)
def test_order_is_a_stable_sort_of_the_rows(data, order):
    fit = lr.ols("y ~ x + t", data, freq="count")
    in_order = lr.ols("y ~ x + t", data.sort_values("t", kind="stable"), freq="count")
    assert_allclose(figures(fit, order(data.t)), figures(in_order), 1e-9)


def test_order_may_cover_the_source_or_the_rows_used(data):
    data.loc[data.index[5], ["x", "t"]] = np.nan
    with pytest.warns(lr.DataWarning):
        fit = lr.ols("y ~ x", data)
    expected = figures(lr.ols("y ~ x", data.dropna().sort_values("t", kind="stable")))
    for order in (data.t, data.t.dropna().sort_index(), data.t.dropna().to_numpy()):
        assert_allclose(figures(fit, order), expected, 1e-9)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (lambda t: "t", "not a variable of the model"),
        (lambda t: t.head(7), "7 values in order"),
        (lambda t: t.reset_index(drop=True), "row labels of order"),
        (lambda t: t.where(t > 3), "order is missing"),
        (lambda t: t.astype(str), "holds text"),
        (lambda t: 3, "order must be"),
    ],
)
def test_an_order_that_cannot_be_used_is_refused(data, order, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols("y ~ x", data).diagnostics.acf(order=order(data.t))


@pytest.mark.parametrize("name", ["acf", "breusch_godfrey", "durbin_watson"])
def test_huge_frequencies_are_not_expanded(data, name):
    fit = lr.ols("y ~ x", data, freq=data["count"] * 10**9)
    with pytest.raises(lr.ModelError, match="frequencies add up"):
        getattr(fit.diagnostics, name)()


@pytest.mark.parametrize("name", ["acf", "breusch_godfrey"])
@pytest.mark.parametrize("lags", [-1, 40, 1.5, True, "2"])
def test_lags_are_a_whole_number_below_the_length(data, name, lags):
    with pytest.raises(lr.OptionError, match="lags="):
        getattr(lr.ols("y ~ x", data).diagnostics, name)(lags)


def test_too_many_lags_for_the_residual_df_are_refused(data):
    with pytest.raises(lr.ModelError, match="more observations"):
        lr.ols("y ~ x", data).diagnostics.breusch_godfrey(38)


def test_the_longest_lag_does_not_wrap_round(data):
    fit = lr.ols("y ~ x", data)
    e = fit.residuals.to_numpy()
    assert_allclose(fit.diagnostics.acf(39), np.correlate(e, e, "full")[39:] / fit.rss, atol=1e-14)

"""Which rows the windows of `rolling` hold, and what it does with those that fail."""

import datetime
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.rolling import RollingOLS

import linreg as lr
from tests.many.samples import assert_equal_to_ols, panel, quietly, windows_of


@pytest.fixture
def data():
    return panel(0, 120)


@pytest.fixture
def timed(data):
    """Bursts, pauses and ties."""
    gaps = np.random.default_rng(1).choice(
        [0, 1, 6, 24, 200], len(data), p=[0.1, 0.4, 0.3, 0.17, 0.03]
    )
    return data.assign(
        day=pd.Timestamp("2020-03-01", tz="Europe/Paris") + pd.to_timedelta(gaps.cumsum(), "h")
    )


def test_it_agrees_with_statsmodels_when_rows_are_missing(data):
    data.loc[data.index[[3, 40, 41, 119]], "x"] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 4 of 120") as caught:
        fits = lr.rolling("y ~ x + p", data, window=15)
    assert len(caught) == 1
    theirs = RollingOLS(data.y, data[["x", "p"]].assign(one=1).iloc[:, [2, 0, 1]], 15).fit()
    assert fits.coef.index.equals(data.index)
    np.testing.assert_allclose(fits.coef, theirs.params, 1e-8)
    np.testing.assert_allclose(fits.se, theirs.bse, 1e-8)
    np.testing.assert_allclose(fits.glance().r2, theirs.rsquared, 1e-8)
    assert fits[data.index[41]].dropped_rows.equals(data.index[40:42])


@pytest.mark.parametrize("window", [None, "expanding"])
def test_an_expanding_window_warms_up_in_silence_and_ends_as_ols(data, window):
    fits = lr.rolling("y ~ x + f", data, window)
    assert fits.coef[:2].isna().all(axis=None)
    np.testing.assert_allclose(fits.coef.iloc[-1], lr.ols("y ~ x + f", data).coef, 1e-10)


@pytest.mark.parametrize("window", [10, 500, None])
def test_min_nobs_counts_as_the_min_periods_of_pandas(data, window):
    data.loc[data.index[30:36], "y"] = np.nan
    with pytest.warns(lr.DataWarning):
        fits = lr.rolling("y ~ 1", data, window, min_nobs=6)
    expected = data.y.rolling(window or len(data), min_periods=6).mean()
    np.testing.assert_allclose(fits.coef.Intercept, expected, 1e-10)


@pytest.mark.parametrize("span", ["3D", "30h", datetime.timedelta(days=9), pd.offsets.Day(4)])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_span_of_time_holds_the_rows_that_it_does_in_pandas(timed, span, in_pieces, request):
    if in_pieces:
        request.getfixturevalue("small_batches")
    fits = quietly(lr.rolling, "y ~ .", timed[["y", "x", "day"]], span, on="day")
    sizes = timed.rolling(span, on="day").y.count().astype(int)
    parts = {key: timed[i + 1 - size : i + 1] for i, (key, size) in enumerate(sizes.items())}
    assert assert_equal_to_ols(fits, "y ~ x", parts) > 80
    indexed = quietly(lr.rolling, "y ~ x", timed.set_index("day"), span)
    np.testing.assert_array_equal(indexed.coef, fits.coef)


def test_singular_windows_give_one_warning(data):
    data.loc[data.index[50:70], "x"] = 1.5
    with pytest.warns(lr.ModelWarning, match="120 windows: 11 with no fit.*singular") as caught:
        fits = lr.rolling("y ~ x", data, 10)
    assert len(caught) == 1
    assert fits.coef.x.isna().sum() == 9 + 11


def test_it_warns_if_the_warm_up_never_ends(data):
    with pytest.warns(lr.ModelWarning, match="120 with no fit"):
        lr.rolling("y ~ x + I(2 * x)", data, None)


def test_a_window_is_found_by_its_last_label(data):
    daily = data.set_axis(pd.date_range("2020-01-01", periods=len(data)))
    fits = lr.rolling("y ~ x", daily, 10)
    assert fits["2020-02-10"].fitted.index.equals(pd.date_range("2020-02-01", "2020-02-10"))
    with pytest.raises(lr.ModelError, match="not full yet"):
        fits["2020-01-02"]
    repeated = lr.rolling("y ~ x", data.set_index("h"), 10)
    assert repeated.tidy().loc["u"].shape == (2 * (data.h == "u").sum(), 6)
    with pytest.raises(KeyError, match="windows have the key 'u'"):
        repeated["u"]


with warnings.catch_warnings(action="ignore"):  # newer NumPy deprecates it
    WITHOUT_UNIT = np.timedelta64(30)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        *(({"window": bad}, "is not valid") for bad in (0, 2.5, True, "30", "1M", "-3D", "soon")),
        ({"window": WITHOUT_UNIT}, "is not valid"),
        ({"window": 1}, "too short for 2 coefficients"),
        ({"window": 121}, "the data have 120"),
        ({"window": 5, "min_nobs": 6}, "more than a window"),
        ({"window": 5, "min_nobs": 0}, "min_nobs=0"),
        ({"window": 5, "on": ["b", "a"] * 60}, "on holds text"),
        ({"window": "3D"}, "none in the index"),
        ({"window": "3D", "on": "x"}, "none in x"),
        ({"window": "3D", "on": np.tile(np.arange(60).astype("M8[D]"), 2)}, "go back at row"),
        ({"window": "3D", "on": np.full(120, "NaT", "M8[s]")}, "is missing at row"),
    ],
)
def test_a_bad_window_names_its_cause(data, keywords, words):
    with pytest.raises(lr.LinregError, match=words):
        lr.rolling("y ~ x", data, **keywords)


@pytest.mark.parametrize("key", [..., (), (1, 2, 3)])
def test_an_odd_key_is_just_not_found(data, key):
    fits = lr.rolling("y ~ x", data.set_index("day"), 10)
    assert key not in fits
    with pytest.raises(KeyError, match="No window has"):
        fits[key]


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ scale(x)"])
@pytest.mark.parametrize("window", [15, None])
def test_windows_that_gaps_leave_with_the_same_rows_have_the_same_fit(data, formula, window):
    data["x"] = data.x.mask(np.random.default_rng(0).random(len(data)) < 0.7)
    fits = quietly(lr.rolling, formula, data, window)
    assert assert_equal_to_ols(fits, formula, windows_of(data, window)) > 80


def test_a_long_gap_takes_no_more_memory_than_its_results():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 21))).add_prefix("x")
    data.iloc[100:, 0] = np.nan
    tracemalloc.start()
    try:
        quietly(lr.rolling, "x0 ~ .", data, None)
        assert tracemalloc.get_traced_memory()[1] < 10 * data.to_numpy().nbytes
    finally:
        tracemalloc.stop()


def test_a_perfect_fit_with_products_is_told_without_solving_each_window(data, solved_alone):
    data["y"] = 1 + 2 * data.x
    fits = quietly(lr.rolling, "y ~ x * p", data, None)
    assert len(solved_alone) < len(data) / 4
    reasons = fits.glance().reason
    for label, rows in list(windows_of(data, None).items())[3::20]:
        with pytest.warns(lr.ModelWarning) as caught:
            lr.ols("y ~ x * p", rows)
        assert reasons[label] == str(caught[0].message)

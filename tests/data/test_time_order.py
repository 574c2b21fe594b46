"""Whatever depends on time gives the result for sorted rows, or an error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import signal

import linreg as lr

N = 90
DAYS = pd.bdate_range("2020-01-01", periods=N, name="day")
INDEXES = {
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
    "periods": pd.period_range("2000-01", periods=N, freq="M"),
    "objects": pd.Index(DAYS.date),
    "categories": pd.CategoricalIndex(DAYS, DAYS[::-1]),
    "durations": DAYS - DAYS[0],
    "nanoseconds": pd.date_range("2020-01-01", periods=N, freq="ns"),
    "a level": pd.MultiIndex.from_arrays([np.arange(N) % 3, DAYS]),
    "text": DAYS.strftime("%Y-%m-%d"),
    "months as text": pd.period_range("2000-01", periods=N, freq="M").astype(str),
}
IN_TIME = {
    "HAC()": lambda fit: fit.with_cov(lr.HAC()).p_values,
    "HAC(3)": lambda fit: fit.with_cov(lr.HAC(3)).se,
    "durbin_watson": lambda fit: fit.diagnostics.durbin_watson().statistic,
    "breusch_godfrey": lambda fit: fit.diagnostics.breusch_godfrey(2).statistic,
    "acf": lambda fit: fit.diagnostics.acf(4),
}


@pytest.fixture
def data():
    x, y = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(2, N)))
    return pd.DataFrame({"x": x, "y": y, "t": np.arange(N)})


def shuffled(data):
    return data.sample(frac=1, random_state=1)


def stacked(data):
    """Three firms with the same dates."""
    return data.assign(firm=np.arange(N) // 30).set_axis(DAYS[np.arange(N) % 30])


def line_of(report, word):
    return next(line for line in str(report).splitlines() if word in line).split(word)[1].strip()


@pytest.mark.parametrize("index", INDEXES)
def test_a_date_index_gives_the_order(data, index):
    data.loc[[5, 40], "x"] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 2"):
        fit = lr.ols("y ~ x", shuffled(data.set_axis(INDEXES[index])))
    plain = lr.ols("y ~ x", data.dropna())
    for of in IN_TIME.values():
        assert_allclose(of(fit), of(plain), rtol=1e-9)
    assert line_of(fit.summary(), "Durbin-Watson") == line_of(plain.summary(), "Durbin-Watson")
    found = [each.diagnostics.summary().table.loc[["independence"]] for each in (fit, plain)]
    if index == "nanoseconds":  # steps that gls does not take, so it is not advised
        found = [each.drop(columns=["advice", "call"]) for each in found]
    assert_frame_equal(*found)
    assert_allclose(*(lr.cross_validate(each, 4, ordered=True).metrics for each in (fit, plain)))


@pytest.mark.parametrize(
    "times",
    [
        np.arange(N) / 7,
        2**60 + np.arange(N),
        DAYS,
        pd.Categorical.from_codes(range(N), [f"week {i}" for i in range(N)]),
    ],
    ids=["floats", "long integers", "dates", "categories"],
)
def test_the_time_of_hac_outranks_the_index_and_orders_the_tests_too(data, times):
    given = shuffled(data.assign(when=times)).set_axis(DAYS)
    fit, plain = lr.ols("y ~ x", given, cov=lr.HAC(3, "when")), lr.ols("y ~ x", data, cov=lr.HAC(3))
    assert_allclose(fit.se, plain.se)
    assert_allclose(fit.diagnostics.acf(), plain.diagnostics.acf())
    assert_allclose(lr.ols("y ~ x", given).diagnostics.acf(order=given.when), fit.diagnostics.acf())
    assert_allclose(*(lr.cross_validate(each, 4, ordered=True).metrics for each in (fit, plain)))


def test_time_and_unit_may_be_levels_of_the_index(data):
    panel = stacked(data)
    expected = lr.ols("y ~ x", panel.reset_index(), cov=lr.HAC(unit="firm")).se
    panel = shuffled(panel.set_index("firm", append=True))
    for cov in (lr.HAC(unit="firm"), lr.HAC(time="day", unit="firm")):
        assert_allclose(lr.ols("y ~ x", panel, cov=cov).se, expected)
        assert_allclose(lr.ols("y ~ x", panel).with_cov(cov).se, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (stacked, "same time in the index as row 2020-01-01"),
        (lambda data: stacked(data).sort_index(), "same time"),
        (lambda data: data.set_axis(DAYS.where(np.arange(N) != 4)), "no date at"),
        (lambda data: data.set_index([DAYS, DAYS[::-1]]), "2 levels of the index"),
    ],
)
def test_an_ambiguous_order_is_an_error_only_where_it_matters(data, change, message):
    fit = lr.ols("y ~ x", change(data))
    for of in IN_TIME.values():
        with pytest.raises(lr.DataError, match=message):
            of(fit)
    assert not line_of(fit.summary(), "Durbin-Watson")[:1].isdigit()
    assert fit.diagnostics.summary().table.loc["independence", "verdict"] == "not tested"
    assert_allclose(
        fit.diagnostics.acf(order=range(N)),
        lr.ols("y ~ x", change(data).reset_index(drop=True)).diagnostics.acf(),
    )


def test_times_are_checked(data):
    text = data.assign(t=[f"{i % 30 + 1}/{i // 30 + 1}" for i in range(N)], g=list("abc") * 30)
    for table, time, message in [
        (text, "t", "t holds text"),
        (data.assign(t=data.t // 2), "t", "same time in t as row 0"),
        (data.assign(t=data.t.replace(3, np.inf)), "t", "infinite at row 3"),
        (data, "tt", "no column 'tt'"),
        (data, 3, "time=3 is not valid"),
    ]:
        with pytest.raises(lr.LinregError, match=message):
            lr.ols("y ~ x", table, cov=lr.HAC(time=time))
    with pytest.raises(lr.DataError, match="g holds text"):
        lr.ols("y ~ g", text).with_cov(lr.HAC(time="g"))
    with pytest.warns(lr.DataWarning, match=r"Dropped 1 of 90 rows .* t \(time\)"):
        lr.ols("y ~ x", data.assign(t=data.t.replace(3, np.nan)), cov=lr.HAC(time="t"))


def test_ordered_folds_keep_the_rows_of_one_date_together(data):
    folds = lr.cross_validate(lr.ols("y ~ x", shuffled(stacked(data))), 6, ordered=True).folds
    by_date = folds.groupby(level=0)
    assert (by_date.nunique() == 1).all()
    assert by_date.first().is_monotonic_increasing


@pytest.mark.parametrize("window", [30, "40D", "expanding"])
@pytest.mark.parametrize("cov", ["classical", "HC1", lr.HAC(1)], ids=str)
@pytest.mark.parametrize("disorder", [shuffled, lambda data: data[::-1]])
def test_windows_never_hold_the_future(data, window, cov, disorder):
    data = data.assign(w=data.t % 7).set_axis(DAYS)
    options = {"cov": cov, "weights": "w", "min_nobs": 9}
    expected, given = lr.rolling("y ~ x", data, window, **options), disorder(data)
    fits = lr.rolling("y ~ x", given, window, **options)
    assert_frame_equal(fits.se, expected.se.loc[given.index], check_freq=False)
    assert_frame_equal(fits.glance(), expected.glance().loc[given.index], check_freq=False)
    one, same = fits[DAYS[50]], expected[DAYS[50]]
    assert one.residuals.index.equals(same.residuals.index)
    assert one.dropped_rows.equals(same.dropped_rows)
    by_column = lr.rolling("y ~ x", given.reset_index(), window, on="day", **options)
    assert_allclose(by_column.se, fits.se)


def test_windows_follow_the_time_of_hac_and_refuse_a_panel(data):
    fits = lr.rolling("y ~ x", data[::-1], 30, cov=lr.HAC(time="t"))
    assert_allclose(fits.se[::-1], lr.rolling("y ~ x", data, 30, cov=lr.HAC()).se)
    with pytest.raises(lr.DataError, match="ambiguous"):
        lr.rolling("y ~ x", stacked(data), 10)


@pytest.mark.parametrize("lags", [None, 0, 25])
@pytest.mark.parametrize("time", [None, "t"])
def test_a_stream_follows_its_times_or_says_that_it_cannot(data, lags, time):
    expected, cov = lr.ols("y ~ x", data, cov=lr.HAC(lags)).tidy(), lr.HAC(lags, time)
    data = data if time else data.set_axis(DAYS)
    chunks = [shuffled(data[start : start + 20]) for start in range(0, N, 20)]
    for ordered in (chunks, chunks[::-1]):
        assert_allclose(lr.ols_stream("y ~ x", ordered, cov=cov).tidy(), expected, rtol=1e-9)
    for mixed in ([data[::2], data[1::2]], [chunks[0], chunks[2], chunks[1]], [data, data[-1:]]):
        with pytest.raises(lr.DataError, match="chunks in time order"):
            lr.ols_stream("y ~ x", mixed, cov=cov)


def test_a_stream_refuses_units_and_text(data):
    with pytest.raises(lr.OptionError, match="Cluster"):
        lr.ols_stream("y ~ x", [stacked(data)], cov=lr.HAC(unit="firm"))
    with pytest.raises(lr.DataError, match="holds text"):
        lr.ols_stream("y ~ x", [data.assign(t=DAYS.strftime("%d %b"))], cov=lr.HAC(time="t"))


def test_dask_follows_its_index(data):
    dd = pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(data.set_axis(DAYS)[::-1], npartitions=11, sort=False)
    assert_allclose(*(lr.ols("y ~ x", each, cov=lr.HAC()).se for each in (frame, data)), rtol=1e-9)


def test_the_scikit_learn_estimator_follows_a_date_index(data):
    pytest.importorskip("sklearn")
    from linreg.sklearn import LinearRegressor

    given = shuffled(data.set_axis(DAYS))
    model = LinearRegressor(cov=lr.HAC()).fit(given[["x"]], given.y)
    assert_allclose(model.fit_.se, lr.ols("y ~ x", data, cov=lr.HAC()).se)
    panel = shuffled(stacked(data).set_index("firm", append=True))
    model.fit(panel[["x"]], panel.y)
    assert_allclose(model.fit_.se, lr.ols("y ~ x", panel, cov=lr.HAC(unit="firm")).se)


@pytest.mark.parametrize("index", INDEXES)
def test_an_index_that_is_stored_in_arrow_gives_the_order(data, index):
    table = pa.table(shuffled(data.set_axis(INDEXES[index])))
    fit, plain = lr.ols("y ~ x", table), lr.ols("y ~ x", data)
    for of in IN_TIME.values():
        assert_allclose(of(fit), of(plain), rtol=1e-9)
    assert fit.residuals.index.equals(pd.RangeIndex(N))


def test_a_stored_index_orders_windows_groups_chunks_and_arrays(data):
    data, cov = data.set_axis(DAYS), lr.HAC(2)
    table, expected = pa.table(data[::-1]), lr.ols("y ~ x", data, cov=cov).se
    assert_allclose(*(lr.rolling("y ~ x", each, 30).coef for each in (table, data[::-1])))
    chunks = [pa.table(shuffled(data[start : start + 30])) for start in (0, 30, 60)]
    whole = pa.concat_tables(chunks)
    for fit in (
        lr.ols_stream("y ~ x", chunks, cov=cov),
        lr.ols_by("y ~ x", whole, np.zeros(N), cov=cov)[0],
        lr.ols(whole.drop_columns(["y", "t"]), whole["y"], cov=cov),
    ):
        assert_allclose(fit.se, expected)


@pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])
def test_the_other_levels_of_the_index_are_the_unit_if_dates_repeat(data, kind):
    panel = stacked(data)
    plain = lr.ols("y ~ x", panel.reset_index(drop=True))
    given = shuffled(panel.set_index("firm", append=True))
    fit = lr.ols("y ~ x", kind(given))
    for name in ("durbin_watson", "breusch_godfrey", "acf"):
        assert_allclose(IN_TIME[name](fit), IN_TIME[name](plain))
    assert_allclose(fit.diagnostics.acf(order=given.t.to_numpy() % 30), plain.diagnostics.acf())
    assert fit.diagnostics.summary().table.loc["independence", "verdict"] == "problem"
    for lags in (None, 3):
        named = plain.with_cov(lr.HAC(lags, unit=panel.firm.to_numpy()))
        assert_allclose(fit.with_cov(lr.HAC(lags)).tidy(), named.tidy())
    assert "units (firm)" in " ".join(str(fit.with_cov(lr.HAC()).summary()).split())
    with pytest.raises(lr.DataError, match="panel"):
        lr.ols_stream("y ~ x", [kind(given)], cov=lr.HAC())


def test_a_level_that_numbers_the_rows_is_no_unit(data):
    with pytest.raises(lr.DataError, match="ambiguous"):
        lr.ols("y ~ x", stacked(data).set_index("t", append=True), cov=lr.HAC())


def test_the_years_of_a_panel_without_units_are_no_order(data):
    fit, years = lr.ols("y ~ x", data), data.t % 30
    with pytest.raises(lr.DataError, match="as in a panel"):
        fit.diagnostics.durbin_watson(order=years)
    by_year = lr.ols("y ~ x", data.iloc[np.argsort(years, kind="stable")])
    assert_allclose(
        fit.diagnostics.acf(order=years.rank(method="first")), by_year.diagnostics.acf()
    )

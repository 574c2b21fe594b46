"""However the times are given, gls finds the same steps and the same gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

N = 70
X, SHOCKS = np.random.default_rng(0).normal(size=(2, N))
WHOLE = pd.DataFrame({"x": X, "y": X + signal.lfilter([1], [1, -0.5], SHOCKS), "k": range(N)})
KEPT = np.delete(np.arange(N), [3, 10, 11, 12, 40, 42])
DATA, STEPS = WHOLE.iloc[KEPT], np.arange(N + 2)
FREQUENCIES = ["D", "B", "W", "2W", "28D", "36h", "h", "15min", "250ms"]
FREQUENCIES += ["MS", "ME", "BMS", "BME", "WOM-3FRI", "QS", "QE", "YS", "YE"]
TIMES = {name: pd.date_range("2019-02-01", periods=N + 2, freq=name) for name in FREQUENCIES}
TIMES |= {
    "periods": pd.period_range("1601Q1", periods=N + 2, freq="Q"),
    "days over summer time": TIMES["D"].tz_localize("Europe/Berlin"),
    "hours over summer time": pd.date_range("2019-10-26", periods=N + 2, freq="h", tz="CET"),
    "durations": pd.to_timedelta(STEPS, "min"),
    "date objects": pd.Index(TIMES["MS"].date),
    "every fifth year": pd.Index(1650 + 5 * STEPS),
    "decimal years": pd.Index((1949 + STEPS / 12).round(3)),
    "far numbers": pd.Index(STEPS + 1e12),
    "categories": pd.CategoricalIndex([f"w{k}" for k in STEPS], [f"w{k}" for k in STEPS]),
}


def assert_same(fit, other=None):
    other = other or lr.gls("y ~ x", DATA, time="k")
    assert_allclose([fit.loglik, *fit.se], [other.loglik, *other.se], rtol=1e-7)


@pytest.mark.parametrize("name", TIMES)
def test_every_calendar_gives_the_same_fit_and_forecast(name):
    times, plain = TIMES[name], lr.gls("y ~ x", DATA, time="k")
    fit = lr.gls("y ~ x", DATA.assign(t=times[KEPT]).sample(frac=1, random_state=0), time="t")
    assert_same(fit, plain)
    new = pd.DataFrame({"x": 0, "k": STEPS[-2:], "t": times[-2:]})
    assert_allclose(fit.predict(new), plain.predict(new), rtol=1e-7)


def test_rows_that_are_dropped_or_weightless_leave_gaps():
    gappy, is_kept = WHOLE.assign(y=DATA.y), WHOLE.k.isin(KEPT)
    assert_same(lr.gls("y ~ x", gappy))
    assert_same(lr.gls(lr.ols("y ~ x + I(k^2)", gappy)).update("y ~ x"))
    assert_same(lr.gls("y ~ x", WHOLE, weights=1.0 * is_kept))
    assert_same(lr.gls("y ~ x", WHOLE.assign(k=DATA.k), time="k"))
    assert "4 gaps, with 6 missing steps" in " ".join(str(lr.gls("y ~ x", gappy).summary()).split())


def test_times_come_from_the_index_from_values_or_from_an_earlier_fit():
    dates, shuffled = TIMES["MS"][KEPT], np.random.default_rng(0).permutation(len(KEPT))
    for index in (dates, dates.strftime("%Y-%m-%d"), dates.to_period("M")):
        assert_same(lr.gls("y ~ x", DATA.set_axis(index).iloc[shuffled]))
    assert_same(lr.gls("y ~ x", DATA.set_index("k"), time="k"))
    assert_same(lr.gls("y ~ .", DATA, time="k"))
    assert_same(lr.gls(DATA.x, DATA.y, time=KEPT).update(ar=2).update(ar=1))
    assert_same(lr.gls(lr.ols("y ~ x", DATA), time=DATA.k[::-1]))
    assert_same(lr.gls(lr.ols("y ~ x", DATA), time="k", data=DATA[["k"]]))
    under_hac = lr.ols("y ~ x", DATA, cov=lr.HAC(time="k"))
    assert_same(lr.gls(under_hac, time="k", data=DATA, cov="classical"))
    with pytest.warns(lr.ModelWarning, match="gls cannot keep the fit's HAC covariance"):
        assert_same(lr.gls(under_hac))
    assert_same(lr.gls(under_hac.update(data=DATA[::-1]), cov="classical"))
    with pytest.raises(lr.DataError, match="does not keep the values"):
        lr.gls(under_hac.with_cov(lr.HAC(time=DATA.k * 2)))
    with pytest.raises(lr.DataError, match="pass them as time="):
        lr.gls(DATA.x, DATA.y, time=KEPT).update(data=(DATA.x, DATA.y))


def test_a_panel_may_be_laid_out_in_any_way():
    data = WHOLE.assign(firm=np.repeat(list("ab"), 35), t=np.tile(TIMES["QS"][:35], 2))
    fit, by_time = lr.gls("y ~ x", data, time="t", unit="firm"), data.sort_values("t")
    assert_same(lr.gls("y ~ x", data, unit="firm"), fit)
    assert_same(lr.gls("y ~ x", by_time, unit="firm"), fit)
    assert_same(indexed := lr.gls("y ~ x", by_time.set_index(["firm", "t"])), fit)
    new = pd.DataFrame({"x": 0, "firm": list("bac"), "t": TIMES["QS"][35]})
    assert_allclose(indexed.predict(new.set_index(["firm", "t"])), fit.predict(new))
    with pytest.raises(lr.DataError, match="not known where the gaps are"):
        lr.gls("y ~ x", by_time.assign(y=DATA.y), unit="firm")


def test_irregular_days_are_counted_in_days_and_even_gaps_give_a_positive_correlation():
    days = np.cumsum(np.resize([2, 3, 7], N))
    fit = lr.gls("y ~ x", WHOLE, time=pd.Timestamp("2020") + pd.to_timedelta(days, "D"))
    spread = WHOLE.set_axis(days).reindex(range(days[-1] + 1))
    assert_same(fit, lr.gls("y ~ x", spread))
    with pytest.raises(lr.ModelError, match="too many gaps for AR"):
        fit.update(ar=2)
    doubled = lr.gls("y ~ x", WHOLE.set_axis(2 * WHOLE.k).reindex(range(2 * N)))
    assert_allclose(doubled.details.ar**2, lr.gls("y ~ x", WHOLE).details.ar, rtol=1e-6)
    assert doubled.details.ar > 0


def test_the_rows_that_a_fold_holds_out_are_gaps():
    data = WHOLE.set_axis([f"row {k}" for k in range(N)])
    found = lr.cross_validate(lr.gls("y ~ x", data), 3)
    held = found.folds == found.folds.iloc[0]
    trained = lr.gls("y ~ x", data[~held], time="k")
    assert_allclose(found.predictions[held], trained.predict(data[held][["x"]]))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (np.random.default_rng(0).uniform(size=N), "not whole steps apart"),
        (TIMES["D"][:N] + pd.to_timedelta(np.arange(N) ** 3, "s"), "not whole steps apart"),
        (TIMES["MS"][:N].strftime("%Y%m").astype(int), "a year and a part"),
        (TIMES["D"][:N].shift(-60).strftime("%Y%m%d").astype(int), "a year and a part"),
        ([f"week {k}" for k in range(N)], "holds text"),
    ],
)
def test_times_whose_steps_are_unclear_are_refused(times, message):
    with pytest.raises(lr.DataError, match=message):
        lr.gls("y ~ x", WHOLE.assign(t=times), time="t")

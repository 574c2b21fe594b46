"""Dates and durations are days."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DAYS = np.array([3, 0, 4, 1, 15, 9, 2, 6, 25, 13])
Y = np.array([2.0, 7, 1, 8, 2, 8, 1, 8, 2, 9])
START = pd.Timestamp("2021-03-20")
DATES = pd.Series(START + pd.to_timedelta(DAYS, unit="D"))

FORMS = {
    **{unit: DATES.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")},
    "NumPy days": DATES.to_numpy().astype("datetime64[D]"),
    "date objects": DATES.dt.date,
    "timestamp objects": DATES.astype(object),
    "periods": DATES.dt.to_period("D"),
    "period objects": list(DATES.dt.to_period("D")),
    "Arrow": DATES.astype("timestamp[ms][pyarrow]"),
}


@pytest.mark.parametrize("dates", FORMS.values(), ids=FORMS)
def test_dates_are_days_from_the_first_whatever_their_form(dates):
    expected = lr.ols(DAYS, Y)
    fit = lr.ols("y ~ t", {"t": dates, "y": Y})
    assert_allclose(fit.coef, expected.coef, rtol=1e-13)
    assert_allclose(lr.ols(dates, Y).coef, expected.coef, rtol=1e-13)
    assert fit.design.date_origins == {"t": START}
    from_other_form = lr.ols("y ~ t", {"t": DATES, "y": Y}).predict({"t": dates})
    assert_allclose(from_other_form, expected.fitted, rtol=1e-13)


def test_the_origin_is_stated_and_reused():
    fit = lr.ols("y ~ t", {"t": DATES, "y": Y})
    assert "t is in days since 2021-03-20" in str(fit.summary())
    assert fit.design.transform({"t": pd.Timestamp("2021-03-30 12:00")})["t"].tolist() == [10.5]


def test_the_time_zone_leaves_no_trace_even_across_a_change_of_clocks():
    utc = DATES.dt.tz_localize("UTC")
    matrix = lr.design_matrix("~ t", {"t": utc.dt.tz_convert("Europe/Madrid")})
    assert matrix["t"].tolist() == DAYS.tolist()
    assert matrix.transform({"t": utc.dt.tz_convert("Asia/Tokyo")})["t"].tolist() == DAYS.tolist()


@pytest.mark.parametrize("new", [5, "2021-03-25", pd.Timestamp("2021-03-25", tz="UTC")])
def test_new_dates_must_be_of_the_fitted_kind(new):
    with pytest.raises(lr.DataError, match="'t' held dates without a time zone"):
        lr.ols("y ~ t", {"t": DATES, "y": Y}).predict({"t": new})


@pytest.mark.parametrize("dtype", ["timedelta64[s]", "timedelta64[ns]", object])
def test_durations_are_days_from_zero(dtype):
    durations = pd.Series(pd.to_timedelta([36, 48], unit="h")).astype(dtype)
    assert lr.design_matrix("~ d", {"d": durations})["d"].tolist() == [1.5, 2]


def test_dates_are_no_response():
    with pytest.raises(lr.DataError, match="response 't' holds dates"):
        lr.ols("t ~ y", {"t": DATES, "y": Y})


def test_the_difference_of_two_date_columns_is_the_days_between_them():
    stay = 100 + Y
    data = {"start": DATES, "end": DATES + pd.to_timedelta(stay, unit="D")}
    assert_allclose(lr.design_matrix("~ 0 + I(end - start)", data).iloc[:, 0], stay, rtol=1e-13)
    assert_allclose(lr.ols("I(end - start) ~ 1", data).coef, stay.mean(), rtol=1e-13)


def test_two_date_columns_compare_as_dates():
    data = {"due": DATES, "paid": DATES + pd.to_timedelta(Y - 7, unit="D")}
    assert lr.design_matrix("~ 0 + I(paid > due)", data).iloc[:, 0].tolist() == (Y > 7).tolist()


@pytest.mark.parametrize("kind", ["timedelta64", "datetime64"])
@pytest.mark.parametrize("holder", [np.array, list, lambda values: np.fromiter(values, object)])
def test_a_unit_of_several_hours_counts_them_all(kind, holder):
    times = (2 * DAYS).astype(f"{kind}[12h]")
    fit, expected = lr.ols("y ~ t", {"t": holder(times), "y": Y}), lr.ols(DAYS, Y)
    assert_allclose(fit.coef, expected.coef)
    assert_allclose(fit.predict({"t": times[0]}), expected.fitted[0])
    assert_allclose(fit.predict([{"t": each} for each in times]), expected.fitted)
    assert_allclose(fit.means("t", at={"t": times[0]})["estimate"], expected.fitted[0])
    levels = lr.design_matrix("~ C(t)", {"t": holder(times)}).design.levels["t"]
    assert levels[1] - levels[0] == pd.Timedelta(days=1)


def test_a_window_in_such_units_counts_them_too():
    data = pd.DataFrame({"y": Y}, pd.date_range(START, periods=10))
    fits = lr.rolling("y ~ 1", data, window=np.timedelta64(6, "12h"))
    assert_allclose(fits.coef["Intercept"], data.y.rolling("3D").mean())

"""Dates beyond the years 1677 to 2262, to which pandas 2 keeps by default."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DATES = [dt.date(1500 + 40 * i, 1, 1) for i in range(12)]
DAYS = np.array([(each - DATES[0]).days for each in DATES])
Y = np.array([2.0, 3, 1, 2, 3, 2, 4, 7, 8, 11, 12, 15])
FORMS = {
    "dates": DATES,
    "datetimes": [dt.datetime(each.year, 1, 1) for each in DATES],
    "zoned": [dt.datetime(each.year, 1, 1, tzinfo=dt.UTC) for each in DATES],
    "numpy": np.array(DATES, "datetime64[D]"),
    "numpy objects": np.array(list(map(np.datetime64, DATES)), object),
    "periods": pd.period_range("1500", periods=12, freq="40Y"),
}


@pytest.mark.parametrize("form", FORMS)
def test_they_count_in_days_like_any_others(form):
    data = {"x": FORMS[form], "y": Y}
    fit, by_hand = lr.ols("y ~ x", data), lr.ols(DAYS, Y)
    assert_allclose(fit.coef, by_hand.coef, rtol=1e-12)
    assert_allclose(lr.from_json(fit.to_json()).predict(data), by_hand.fitted, rtol=1e-12)


def test_one_can_be_a_knot():
    fit = lr.ols("y ~ x + hinge(x, '1620-01-01')", {"x": DATES, "y": Y})
    by_hand = lr.ols(f"y ~ x + hinge(x, {DAYS[3]})", {"x": DAYS, "y": Y})
    assert_allclose(fit.coef, by_hand.coef, rtol=1e-12)


def test_a_duration_that_pandas_cannot_hold_is_an_error_that_names_the_column():
    with pytest.raises(lr.DataError, match="'x' holds a value beyond the range"):
        lr.ols("y ~ x", {"x": [dt.timedelta.max] * 12, "y": Y})


def test_a_break_among_them_is_shown_as_a_date():
    fit = lr.segmented("y ~ x", {"x": DATES, "y": Y})
    date = DATES[0] + dt.timedelta(fit.breakpoints["estimate"][1])
    assert date.isoformat() in str(fit.summary())

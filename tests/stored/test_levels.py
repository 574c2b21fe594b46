"""Levels keep their values and their types."""

import datetime as dt
import uuid
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from linreg.stored.fields import Field
from linreg.stored.levels import read_levels

DAYS = pd.date_range("2021-10-30", periods=4)
BERLIN = ZoneInfo("Europe/Berlin")
LEVELS = {
    "text": ["1", "NaN", "é\n", "\U0001f600"],
    "integers": [-1, 0, 2**53 + 1, 2**62],
    "huge integers": pd.Series([1, 10**30, 10**30 + 1], dtype=object),
    "floats": [-0.0, 0.1, 1.0, 1e200],
    "float32": np.float32([0.1, 0.2, 3]),
    "bools": [True, False],
    "mixed": pd.Series(["a", 2, 2.5, True], dtype=object),
    "numpy objects": pd.Series([np.int64(1), np.float64(2.5), np.str_("c")], dtype=object),
    "decimals": [Decimal("1.10"), Decimal("2"), Decimal("1E+3")],
    "dates": list(DAYS.date),
    "times": [dt.time(9), dt.time(17, 30, 1, 5)],
    "datetimes": pd.Series([dt.datetime(1500, 1, 1), dt.datetime(2020, 1, 1, 3)], dtype=object),
    "zoned datetimes": pd.Series(
        [dt.datetime(2020, k, 1, tzinfo=BERLIN) for k in (1, 7)], dtype="O"
    ),
    "timestamps": DAYS.as_unit("s"),
    "nanoseconds": DAYS.as_unit("ns") + pd.Timedelta(1, "ns"),
    "zoned": DAYS.tz_localize("Europe/Berlin"),
    "repeated hour": pd.date_range("2021-10-31", periods=3, freq="h", tz="UTC").tz_convert(BERLIN),
    "utc": DAYS.tz_localize("UTC"),
    "offset": DAYS.tz_localize("+05:30"),
    "durations": pd.to_timedelta([1, 10**9, -5], "ns"),
    "timedeltas": pd.Series([dt.timedelta(1), dt.timedelta(0, 0, 1)], dtype=object),
    "periods": pd.period_range("2020Q1", periods=3, freq="Q"),
    "weeks": pd.period_range("2020-01-01", periods=3, freq="W"),
    "cut": pd.cut([1, 5, 9], [-np.inf, 2.5, 6, np.inf]),
    "cut integers": pd.cut([1, 5, 9], [0, 3, 6, 10], right=False),
    "cut dates": pd.cut(DAYS.tz_localize(BERLIN)[1:], DAYS.tz_localize(BERLIN)),
    "tuples": [("a", 1), ("a", 2.5), ("b", (None, True))],
    "numpy tuples": [(np.int64(1), np.float32(0.1)), (np.int64(2), np.float32(0.1))],
    "bytes": [b"a", b"\xff"],
    "uuids": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "ordered": pd.Categorical(["low", "high"], ["low", "unused", "high"], ordered=True),
}


def fit_on(levels):
    g = pd.concat([pd.Series(levels)] * 3, ignore_index=True)
    data = pd.DataFrame({"g": g, "y": np.sin(np.arange(len(g)))})
    return lr.ols("y ~ C(g)", data), data


@pytest.mark.parametrize("kind", LEVELS)
def test_new_data_find_their_levels(kind):
    fit, data = fit_on(LEVELS[kind])
    again = lr.from_json(text := fit.to_json())
    assert again.design.levels == fit.design.levels
    assert again.predict(data, "confidence").equals(fit.predict(data, "confidence"))
    assert again.coef.equals(fit.coef)
    assert again.means("g").to_dict() == fit.means("g").to_dict()
    assert again.to_json() == text


def test_a_level_of_another_type_is_refused_when_saving():
    with pytest.raises(lr.DataError, match=r"'g' has the level Fraction.*Convert the column"):
        fit_on([Fraction(1, 3), Fraction(1, 2)])[0].to_json()


@pytest.mark.parametrize("zone", ["Atlantis/Capital", "Asia/Tokyo"])
def test_a_moment_outlives_its_time_zone(zone):
    moment = "2020-01-01 09:00:00+01:00"
    (level,) = read_levels(Field([{"timestamp": moment, "unit": "s", "zone": zone}]))
    assert str(level) == moment

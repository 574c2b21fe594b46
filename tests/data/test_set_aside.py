"""Columns that are no predictors: pandas' stored index, and those that an option names."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import linreg as lr

RNG = np.random.default_rng(5)
DATA = pd.DataFrame(RNG.normal(size=(30, 2)), RNG.permutation(30), ["x", "y"])
INDEXED = {
    "unnamed": DATA,
    "named": DATA.rename_axis("id"),
    "two levels": DATA.set_index(pd.Index(RNG.normal(size=30), name="t"), append=True),
    "intervals": DATA.set_axis(pd.interval_range(0, 30)),
    "dates": DATA.set_axis(pd.date_range("2020-01-01", periods=30)),
    "a range": DATA.reset_index(drop=True),
}


@pytest.mark.parametrize("index", INDEXED)
def test_a_stored_index_is_no_part_of_all_the_columns(index, tmp_path):
    INDEXED[index].to_parquet(path := tmp_path / "data.parquet")
    table = pq.read_table(path)
    for fit in (
        lr.ols("y ~ .", table),
        lr.ols("y ~ .", table.to_reader()),
        lr.ols(table.drop_columns("y"), table["y"]),
        lr.ols_stream("y ~ .", pq.ParquetFile(path).iter_batches(8)),
        lr.ols_by("y ~ .", table, np.zeros(30))[0],
    ):
        pd.testing.assert_series_equal(fit.coef, lr.ols("y ~ x", DATA).coef)
    assert list(lr.correlations(table).r) == ["x", "y"]
    assert lr.polynomial(table, 1).shape == (30, 2)


def test_an_unnamed_index_is_known_without_pandas_notes():
    frame = pl.from_arrow(pa.table(DATA))
    for data in (frame, frame.to_pandas()):
        assert list(lr.ols("y ~ .", data).coef.index) == ["Intercept", "x"]
        assert list(lr.ols(data[["x", "__index_level_0__"]], data["y"]).coef.index) == [
            "Intercept",
            "x",
        ]


def test_a_stored_index_may_be_named():
    fit = lr.ols("y ~ . + id", pa.table(INDEXED["named"]))
    assert_allclose(fit.coef, lr.ols("y ~ x + id", INDEXED["named"].reset_index()).coef)


NUMBERED = DATA.set_axis([0, 1], axis=1).reset_index(drop=True)
NUMBERED[2] = RNG.integers(1, 4, 30)


@pytest.mark.parametrize("option", ["weights", "freq"])
def test_a_number_names_the_column_that_has_it_for_a_label(option):
    expected = lr.ols("`1` ~ `0`", NUMBERED, **{option: NUMBERED[2]})
    for fit in (
        lr.ols("`1` ~ .", NUMBERED, **{option: 2}),
        lr.ols("`1` ~ .", dict(NUMBERED.items()), **{option: np.int64(2)}),
        lr.ols("`1` ~ .", dd.from_pandas(NUMBERED, 2), **{option: 2}),
        lr.ols_stream("`1` ~ .", [NUMBERED], **{option: 2}),
        lr.ols_by("`1` ~ .", NUMBERED, np.zeros(30), **{option: 2})[0],
    ):
        assert_allclose([fit.coef, fit.se], [expected.coef, expected.se])
    assert_allclose(
        lr.correlations(NUMBERED, **{option: 2}).r,
        lr.correlations(NUMBERED[[0, 1]], **{option: NUMBERED[2]}).r,
    )
    assert list(lr.ols_by("`1` ~ .", NUMBERED, 2).coef.index) == [1, 2, 3]


def test_any_other_number_is_every_row_s_weight():
    assert lr.ols("`1` ~ `0`", NUMBERED, freq=3).nobs == 90
    assert lr.ols("`1` ~ `0`", NUMBERED, freq=2.0).nobs == 60


def test_a_number_that_labels_a_predictor_is_ambiguous_only_in_the_fit():
    X, y = NUMBERED[[0, 2]], NUMBERED[1]
    with pytest.raises(lr.OptionError, match=r"weights='2' for the column, or weights=2\.0"):
        lr.ols(X, y, weights=2)
    fit = lr.ols(X, y, weights="2")
    found, expected = (fit.predict(X, interval="prediction", weights=each) for each in (2, 2.0))
    pd.testing.assert_frame_equal(found, expected)

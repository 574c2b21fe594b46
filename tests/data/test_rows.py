"""Which rows stay in a fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr

FORMULA = "y ~ scale(x) + poly(z, 2) + g + t"


@pytest.fixture
def data():
    """The first row would move every mean, level and origin."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.uniform(1, 2, (20, 4)), range(100, 120), ["x", "z", "y", "w"])
    data["g"] = ["a", *"bc" * 9, "b"]
    data["t"] = pd.date_range("2020-01-01", periods=20)
    data.loc[100, ["x", "z"]] = 1000
    return data


@pytest.mark.parametrize("name", ["x", "y", "g", "t", "w"])
@pytest.mark.parametrize("blank", [np.nan, None, pd.NA, pd.NaT])
def test_a_row_with_a_missing_value_goes_before_anything_is_learned(data, name, blank):
    expected = lr.ols(FORMULA, data.iloc[1:], weights="w")
    data[name] = pd.Series([blank, *data[name].iloc[1:]], data.index, dtype=object)
    with pytest.warns(lr.DataWarning, match="Dropped 1 of 20 rows") as caught:
        fit = lr.ols(FORMULA, data, weights="w")
    assert [warning.filename for warning in caught] == [__file__]
    assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-12)
    assert_series_equal(fit.residuals, expected.residuals, rtol=1e-12)
    assert fit.dropped_rows.tolist() == [100]
    assert "Dropped 1 row with missing values" in str(fit.summary())
    assert "Dropped 1 row with missing values" in fit.summary().to_html()


@pytest.mark.parametrize("dtype", ["float64", "int64"])
@pytest.mark.parametrize("role", ["X", "y", "weights", "freq"])
def test_a_masked_entry_is_missing(role, dtype):
    rng = np.random.default_rng(2)
    arrays = {name: rng.integers(1, 9, 12).astype(dtype) for name in ("X", "y", "weights", "freq")}
    expected = lr.ols(**{name: values[1:] for name, values in arrays.items()})
    arrays[role] = np.ma.array(arrays[role], mask=np.arange(12) == 0)
    with pytest.warns(lr.DataWarning, match="Dropped 1 of 12"):
        fit = lr.ols(**arrays)
    assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-12)


def test_a_design_matrix_and_a_score_drop_incomplete_rows_too(data):
    complete, fit = data.iloc[1:].copy(), lr.ols("y ~ x", data)
    data.loc[100, "x"] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 1"):
        assert_frame_equal(lr.design_matrix(FORMULA, data), lr.design_matrix(FORMULA, complete))
    with pytest.warns(lr.DataWarning, match="Dropped 1"):
        assert_series_equal(fit.metrics(data), fit.metrics(complete))


def test_unused_columns_do_not_matter(data):
    messy = data.assign(gaps=np.nan, huge=np.inf, text="5,7", imaginary=1j)
    assert_series_equal(lr.ols(FORMULA, messy).coef, lr.ols(FORMULA, data).coef)
    assert lr.ols("y ~ . - gaps", data.assign(gaps=np.nan)).nobs == 20


def test_missing_values_can_be_an_error_that_names_column_and_row(data):
    data.loc[107, "z"] = np.nan
    for call in (
        lambda: lr.ols(FORMULA, data, missing="raise"),
        lambda: lr.ols(data[["x", "z"]], data["y"], missing="raise"),
        lambda: lr.design_matrix(FORMULA, data, missing="raise"),
    ):
        with pytest.raises(lr.DataError, match="'z' at row 107"):
            call()


def test_the_column_that_empties_the_data_is_named(data):
    with pytest.raises(lr.DataError, match="income"):
        lr.ols("y ~ x + income", data.assign(income=np.nan))


@pytest.mark.parametrize("role", ["weights", "freq"])
def test_rows_of_zero_weight_leave_the_fit_and_every_df(data, role):
    data["w"] = [0, *[1, 2] * 9, 3]
    fit, expected = (lr.ols(FORMULA, rows, **{role: "w"}) for rows in (data, data.iloc[1:]))
    assert_series_equal(fit.glance(), expected.glance(), rtol=1e-12)
    assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-12)
    assert fit.dropped_rows.tolist() == [100]
    assert "1 row of zero weight" in str(fit.summary())


@pytest.mark.parametrize(
    ("role", "weight", "rule"),
    [("weights", -1, "negative"), ("freq", -1, "negative"), ("freq", 1.5, "whole")],
)
def test_an_impossible_weight_is_an_error_that_names_its_row(data, role, weight, rule):
    with pytest.raises(lr.DataError, match=f"row 103.*{rule}"):
        lr.ols("y ~ x", data, **{role: np.where(data.index == 103, weight, 1)})


def test_the_scale_of_precision_weights_changes_no_inference(data):
    light, heavy = (lr.ols(FORMULA, data, weights=data["w"] * size) for size in (1e-30, 1e30))
    assert_frame_equal(light.tidy(), heavy.tidy(), rtol=1e-9, atol=0)
    assert_allclose(light.loglik, heavy.loglik, rtol=1e-10)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("column", [0, 3, 4])
def test_a_long_array_in_either_order_has_every_value_checked(order, column):
    values = np.random.default_rng(2).normal(size=(150_000, 5))
    values[140_001, column] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 1 of"):
        fit = lr.ols(np.array(values[:, :4], order=order), values[:, 4])
    assert fit.dropped_rows.tolist() == [140_001]
    values[140_001, column] = np.inf
    with pytest.raises(lr.DataError, match="infinite at row 140001"):
        lr.ols(np.array(values[:, :4], order=order), values[:, 4])


def test_the_rows_of_a_long_table_close_up_in_order():
    x, y = np.random.default_rng(3).normal(size=(2, 130_000))
    x[::7] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped 18,572 of"):
        fit = lr.ols(x, y)
    assert_allclose(fit.fitted + fit.residuals, y[~np.isnan(x)], atol=1e-12)
    assert_allclose(fit.coef[::-1], np.polyfit(x[~np.isnan(x)], y[~np.isnan(x)], 1))


@pytest.mark.parametrize("x", [0, 1, -1, 2])
def test_one_row_is_too_few_for_a_line(x):
    with pytest.raises(lr.DataError, match="1 usable row, but the model has 2 coefficients"):
        lr.ols("y ~ x", {"x": [x], "y": [2]})

"""The shapes in which people give new data."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import linreg as lr


@pytest.fixture
def data():
    values = np.random.default_rng(4).uniform(1, 2, (12, 3))
    data = pd.DataFrame(values, range(100, 112), ["x", "z", "y"])
    return data.assign(g=list("abc") * 4, t=pd.date_range("2020-01-01", periods=12))


@pytest.mark.parametrize(
    "first_row",
    [
        lambda data: data.iloc[:1, ::-1].assign(extra=np.nan),
        lambda data: data.iloc[0],
        lambda data: data.iloc[0].to_dict(),
        lambda data: data.iloc[:1].to_dict("records"),
        lambda data: data.iloc[:1].astype({"g": pd.CategoricalDtype(["q", "c", "a"])}),
    ],
)
def test_one_row_in_any_form_is_matched_by_name(data, first_row):
    fit = lr.ols("y ~ poly(x, 2) + scale(z) + g + t", data)
    assert_allclose(fit.predict(first_row(data)), fit.fitted.iloc[:1], rtol=1e-12)
    matrix = lr.design_matrix(fit.design.formula, data)
    assert_allclose(matrix.transform(first_row(data)), matrix.iloc[:1], rtol=1e-12)


def test_a_fit_of_a_frame_matches_new_columns_by_name(data):
    fit = lr.ols(data[["x", "z"]], data["y"])
    assert_allclose(fit.predict(data[["z", "y", "x"]]), fit.fitted, rtol=1e-12)
    with pytest.raises(lr.DataError, match="no column 'z'"):
        fit.predict(data[["x", "y"]])


def test_named_columns_of_another_library_are_not_taken_by_position(data):
    fit = lr.ols(data[["x", "z"]], data["y"])
    reordered = pa.table({"z": data["z"].to_numpy(), "x": data["x"].to_numpy()})
    assert_allclose(fit.predict(reordered), fit.fitted, rtol=1e-12)


def test_a_fit_of_an_array_takes_one_flat_row(data):
    X = data[["x", "z"]]
    fit = lr.ols(X.to_numpy(), data["y"])
    for row in (X.iloc[0].tolist(), X.to_numpy()[0], X.iloc[0]):
        assert_allclose(fit.predict(row), fit.fitted.iloc[:1], rtol=1e-12)
    with pytest.raises(lr.DataError, match="3 columns, but the fit has 2 predictors"):
        fit.predict([[1, 2, 3]])


@pytest.mark.parametrize("name", ["x", "g", "t"])
def test_a_single_predictor_takes_a_bare_value_or_a_list(data, name):
    fit = lr.ols(f"y ~ {name}", data)
    assert_allclose(fit.predict(data[name].iloc[0]), fit.fitted.iloc[:1], rtol=1e-12)
    assert_allclose(fit.predict(data[name].tolist()), fit.fitted, rtol=1e-12)


def test_a_formula_with_several_predictors_needs_names(data):
    with pytest.raises(lr.DataError, match="named columns"):
        lr.ols("y ~ x + z", data).predict([[1, 2]])


def test_a_scalar_is_repeated_beside_a_list(data):
    matrix = lr.design_matrix("~ 0 + x + z", data).transform({"x": [1, 2], "z": 5})
    assert matrix.to_numpy().tolist() == [[1, 5], [2, 5]]


@pytest.mark.parametrize("name", ["x", "g", "t"])
def test_a_missing_value_gives_nan_in_its_row_and_keeps_the_index(data, name):
    fit = lr.ols("y ~ log(x) + g + t", data)
    new = data.assign(**{name: data[name].where(data.index != 103)})
    assert_allclose(fit.predict(new), fit.fitted.where(data.index != 103), rtol=1e-12)
    for result in (fit.predict(new, "prediction").iloc[:, :4], fit.design.transform(new)):
        assert result.index.equals(data.index)
        assert result.isna().all(axis=1).tolist() == (data.index == 103).tolist()
    assert fit.predict(data.assign(**{name: None})).isna().tolist() == [True] * 12


def test_no_new_rows_give_no_predictions(data):
    assert lr.ols("y ~ poly(x, 2) + g", data).predict(data.iloc[:0], "confidence").shape == (0, 5)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"g": "q"}, "'g'.*'q'"), ({"g": 1.5}, "'g'.*1.5"), ({"x": "high"}, "'x'.*'high'")],
)
def test_an_unseen_level_or_a_changed_kind_names_column_and_value(data, change, message):
    fit = lr.ols("y ~ x + g", data)
    for entry_point in (fit.predict, fit.metrics, fit.design.transform):
        with pytest.raises(lr.DataError, match=message):
            entry_point(data.assign(**change))

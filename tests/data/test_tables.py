"""Frames, dicts, lists and arrays: their shapes, names and labels."""

import io
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_series_equal

import linreg as lr


@pytest.fixture
def data():
    values = np.random.default_rng(3).uniform(1, 2, (12, 4))
    return pd.DataFrame(values, list("abcdefghijkl"), ["x", "z", "y", "w"])


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.to_numpy().tolist(),
        lambda X: np.asfortranarray(X),
        lambda X: np.repeat(X.to_numpy(), 2, axis=0)[::2],
        lambda X: X.to_numpy().astype(object),
        lambda X: X.to_dict("list"),
        lambda X: X.to_dict("records"),
        lambda X: X.to_records(index=False),
        lambda X: X.set_axis([0, 1], axis=1),
    ],
)
def test_any_form_of_table_gives_the_same_fit_and_predictions(data, form):
    expected, X = lr.ols("y ~ x + z", data), form(data[["x", "z"]])
    fit = lr.ols(X, data["y"].tolist())
    assert_allclose(fit.coef, expected.coef, rtol=1e-12)
    assert_allclose(fit.predict(X), expected.fitted, rtol=1e-12)
    assert_allclose(fit.metrics((X, data["y"].tolist())), expected.metrics(), rtol=1e-11)


def test_one_dimensional_x_and_a_column_of_y_work(data):
    expected = lr.ols("y ~ x", data).coef
    assert_allclose(lr.ols(data["x"].to_numpy(), data[["y"]].to_numpy()).coef, expected, rtol=1e-13)
    assert_series_equal(lr.ols(data["x"], data[["y"]]).coef, expected)


def test_read_only_memory_mapped_arrays_work_and_stay_as_they_were(data, tmp_path):
    data.iloc[0, 0] = np.nan
    np.save(tmp_path / "data.npy", data.to_numpy())
    mapped = np.load(tmp_path / "data.npy", mmap_mode="r")
    with pytest.warns(lr.DataWarning):
        fit = lr.ols(mapped[:, :2], mapped[:, 2], weights=mapped[:, 3], center=True)
    expected = lr.ols("y ~ x + z", data.iloc[1:], weights="w")
    assert_allclose(fit.predict(mapped[1:, :2]), expected.fitted, rtol=1e-12)
    assert_array_equal(mapped, data)


def test_pandas_objects_in_another_order_are_aligned_by_label(data):
    expected = lr.ols("y ~ x", data, weights="w")
    y, w = data["y"].iloc[::-1], data["w"].sort_values()
    for fit in (
        lr.ols(data[["x"]], y, weights=w),
        lr.ols(data["x"], y.to_frame(), weights=w),
        lr.ols("y ~ x", data, weights=w),
    ):
        assert_series_equal(fit.residuals, expected.residuals)
    assert_series_equal(lr.ols(data[["x"]], y, weights=w).metrics((data, y)), expected.metrics())


def test_a_dict_keeps_its_own_order_whatever_that_of_the_response_or_weights(data):
    expected = lr.ols("y ~ x + z", data, weights="w")
    X, w = {"x": data["x"], "z": data["z"].to_numpy()}, data["w"].sort_values()
    for fit in (
        lr.ols(X, data["y"].iloc[::-1], weights=w),
        lr.ols("y ~ x + z", {**X, "y": data["y"]}, weights=w),
    ):
        assert_series_equal(fit.coef, expected.coef)
        assert_series_equal(fit.residuals, expected.residuals)


def test_different_labels_are_an_error(data):
    other = data.rename(index={"c": "zz"})
    with pytest.raises(lr.DataError, match="labels of y lack 'c'"):
        lr.ols(data[["x"]], other["y"])
    with pytest.raises(lr.DataError, match="labels of weights lack 'c'"):
        lr.ols("y ~ x", data, weights=other["w"])


def test_repeated_labels_are_fine_only_in_an_identical_index(data):
    data.index = [0, 1, 2] * 4
    assert lr.ols(data[["x"]], data["y"], weights=data["w"]).fitted.index.equals(data.index)
    with pytest.raises(lr.DataError, match="some repeat"):
        lr.ols(data[["x"]], data["y"].iloc[::-1])


def test_unequal_lengths_are_an_error_with_both(data):
    with pytest.raises(lr.DataError, match="11 values in y but 12 rows"):
        lr.ols(data[["x"]], data["y"].tolist()[1:])


@pytest.mark.parametrize(
    "name", ["a.b", "año", "class", "C", "scale", "I", "np", "身長", "`a b`", "`2020`", "`a:b`"]
)
def test_awkward_names_work(data, name):
    bare = name.strip("`")
    renamed = data.rename(columns={"x": bare})
    fit = lr.ols(f"y ~ {name} + scale({name}):z", renamed)
    assert fit.coef.index[1] == bare
    assert_allclose(fit.predict(renamed), lr.ols("y ~ x + scale(x):z", data).fitted, rtol=1e-12)
    assert lr.ols(renamed[[bare]], data["y"]).coef.index[1] == bare


@pytest.mark.parametrize(("typed", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_matches_however_it_is_encoded(data, typed, stored):
    renamed = data.rename(columns={"x": unicodedata.normalize(stored, "año")})
    fit = lr.ols(unicodedata.normalize(typed, "y ~ año"), renamed)
    assert_allclose(fit.predict(renamed), lr.ols("y ~ x", data).fitted, rtol=1e-12)


def test_a_mistyped_name_gets_the_nearest_ones(data):
    data = data.rename(columns={"x": "Income"})
    for call in (
        lambda: lr.ols("y ~ incme", data),
        lambda: lr.ols("y ~ z", data, weights="incme"),
        lambda: lr.ols("y ~ Income", data, center=["incme"]),
        lambda: lr.design_matrix("~ log(incme)", data),
    ):
        with pytest.raises(lr.LinregError, match="Did you mean 'Income'"):
            call()


def test_a_duplicate_name_is_an_error_if_it_is_used(data):
    twice = data.rename(columns={"z": "x"})
    for call in (
        lambda: lr.ols("y ~ x", twice),
        lambda: lr.ols("y ~ .", twice),
        lambda: lr.ols(twice[["x"]], data["y"]),
        lambda: lr.ols("y ~ x", data).predict(twice),
    ):
        with pytest.raises(lr.DataError, match="2 columns named 'x'"):
            call()
    assert lr.ols("y ~ w", twice).nobs == 12


PANEL = pd.DataFrame({"firm": [1, 1, 2, 2], "x": [1, 2, 3, 5.0], "y": [1, 3, 2, 5.0]})


@pytest.mark.parametrize(
    "call",
    [
        lambda data: lr.ols("y ~ x + C(firm)", data),
        lambda data: lr.ols("y ~ x | firm", data),
        lambda data: lr.ols("y ~ x", data, cov=lr.Cluster("firm")),
        lambda data: lr.ols("y ~ x", data, weights="firm"),
        lambda data: lr.ols_stream("y ~ firm", [data]),
        lambda data: lr.ols("y ~ x + firm", PANEL).predict(data),
    ],
)
def test_a_name_that_is_a_level_of_the_index_is_told_to_reset_it(call):
    with pytest.raises(lr.LinregError, match=r"no column 'firm'.*reset_index\(\)"):
        call(PANEL.set_index("firm"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("x;y\n1;2\n2;3\n3;5", 'sep=";"'),
        ("x\ty\n1\t2\n2\t3\n3\t5", r'sep="\t"'),
        ("Sales by month,\nx,y\n1,2\n2,3\n3,5", "skiprows="),
    ],
)
def test_a_file_that_was_read_wrongly_is_told_how_to_read_it(text, advice):
    with pytest.raises(lr.FormulaError, match=re.escape(advice)):
        lr.ols("y ~ x", pd.read_csv(io.StringIO(text)))

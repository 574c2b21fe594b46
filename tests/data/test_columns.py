"""A column gives the same fit whatever its dtype."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr
from linreg.data import columns

X = np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])
Y = np.array([2.0, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5])
LABELS = list("bacabcabcabc")

DTYPES = ["int8", "uint8", "float16", "float32", "longdouble", "Int64", "Float32", "object"]
DTYPES += ["Sparse[float]", "int32[pyarrow]", "float64[pyarrow]"]
NUMBERS = {dtype: lambda values, dtype=dtype: pd.Series(values).astype(dtype) for dtype in DTYPES}
NUMBERS |= {
    "Decimal": lambda values: pd.Series(map(Decimal, values)),
    "Fraction": lambda values: pd.Series(map(Fraction, values)),
    "Arrow decimal": lambda values: pd.Series(
        list(map(Decimal, values)), dtype=pd.ArrowDtype(pa.decimal128(9, 2))
    ),
    "big-endian": lambda values: values.astype(">f8"),
}


@pytest.mark.parametrize("convert", NUMBERS.values(), ids=NUMBERS)
def test_any_kind_of_number_equals_float64_at_every_entry_point(convert):
    plain, data = {"x": X, "y": Y}, {"x": convert(X), "y": convert(Y)}
    expected = lr.ols("y ~ x", plain, weights=X)
    fit = lr.ols("y ~ x", data, weights=convert(X))
    assert_frame_equal(fit.tidy(), expected.tidy(), check_exact=True)
    assert lr.ols(data["x"], data["y"]).coef.tolist() == lr.ols(X, Y).coef.tolist()
    assert_series_equal(fit.predict(data), expected.predict(plain), check_exact=True)
    assert_series_equal(fit.metrics(data), expected.metrics(plain), check_exact=True)
    assert lr.design_matrix("~ x", data)["x"].tolist() == X.tolist()
    assert lr.metrics.mse(data["y"], data["x"]) == lr.metrics.mse(Y, X)


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]", "object"])
def test_booleans_are_zeros_and_ones_on_either_side(dtype):
    truths = pd.DataFrame({"x": X > 3, "y": Y > 3})
    expected = lr.ols("y ~ x", truths.astype(float)).tidy()
    assert_frame_equal(lr.ols("y ~ x", truths.astype(dtype)).tidy(), expected, check_exact=True)


def test_products_and_powers_of_narrow_types_are_computed_in_float64():
    data = {
        "a": np.int8([100, -120]),
        "b": np.int8([100, 120]),
        "k": np.int32([100_000, 3]),
        "s": np.float32([4097, 3]),
    }
    matrix = lr.design_matrix("~ 0 + I(k^2) + I(s^2) + a:b", data)
    expected = [[1e10, 4097**2, 10_000], [9, 9, -14_400]]
    assert matrix.to_numpy().tolist() == expected
    assert matrix.transform(data).to_numpy().tolist() == expected


@pytest.mark.parametrize("values", [X + 0j, (X + 1j).astype(object), [1j, *X[1:]]])
def test_complex_numbers_are_refused_at_every_entry_point(values):
    fit = lr.ols("y ~ x", {"x": X, "y": Y})
    for call in (
        lambda: lr.ols("y ~ x", {"x": values, "y": Y}),
        lambda: lr.ols(values, Y),
        lambda: lr.ols(X, values),
        lambda: lr.ols(X, Y, weights=values),
        lambda: fit.predict({"x": values}),
        lambda: lr.design_matrix("~ x", {"x": values}),
        lambda: lr.metrics.mae(Y, values),
    ):
        with pytest.raises(lr.DataError, match="complex"):
            call()


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinity_is_an_error_that_names_the_column_and_row(infinity):
    data = pd.DataFrame({"x": X, "y": Y}, index=range(100, 112))
    fit = lr.ols("y ~ x", data)
    data.loc[104, "x"] = infinity
    for call in (
        lambda: lr.ols("y ~ x", data),
        lambda: lr.ols("x ~ y", data),
        lambda: lr.ols("y ~ C(x)", data),
        lambda: lr.ols(data[["x"]], data["y"]),
        lambda: lr.ols("y ~ 1", data, weights="x"),
        lambda: fit.predict(data),
        lambda: fit.metrics(data),
        lambda: lr.design_matrix("~ x", data),
    ):
        with pytest.raises(lr.DataError, match=r"'x'.*inf.*row 104"):
            call()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(LABELS),
        pd.Series(LABELS, dtype=object),
        pd.Series(LABELS, dtype="string"),
        pd.Series(LABELS, dtype=pd.ArrowDtype(pa.string())),
        pd.Categorical(LABELS),
    ],
)
def test_any_kind_of_text_gives_the_same_levels(labels):
    expected = lr.ols("y ~ g", {"g": LABELS, "y": Y})
    assert_series_equal(lr.ols("y ~ g", {"g": labels, "y": Y}).coef, expected.coef)
    assert_allclose(expected.predict({"g": labels}), expected.fitted, rtol=1e-13)


@pytest.mark.parametrize("dtype", [">i4", ">f8", "int8", "float32"])
def test_numbers_of_any_dtype_give_the_same_levels(dtype):
    matrix = lr.design_matrix("~ C(k)", {"k": np.array([10, 2, 1], dtype)})
    assert list(matrix) == ["Intercept", "k[2]", "k[10]"]


def test_a_column_of_lists_is_refused():
    with pytest.raises(lr.DataError, match="'x' holds lists"):
        lr.ols("y ~ x", pd.DataFrame({"x": [[1, 2]] * 12, "y": Y}))


@pytest.mark.parametrize("term", ["x", "C(x)"])
def test_a_signalling_nan_is_an_error(term):
    x = [Decimal(1), Decimal("sNaN"), Decimal(2), Decimal(2)]
    with pytest.raises(lr.DataError, match="'x' holds a signalling NaN"):
        lr.ols(f"y ~ {term}", {"x": x, "y": [1, 2, 4, 3]})


@pytest.mark.filterwarnings("ignore:.*generic.*:DeprecationWarning")
@pytest.mark.parametrize("dtype", ["m8", "m8[M]"])
def test_durations_without_a_fixed_unit_are_an_error(dtype):
    x = np.array([1, 2, 3, 5]).astype(dtype)
    for column in (x, np.array([*x[:3], None], dtype=object)):
        with pytest.raises(lr.DataError, match="'x' holds durations without a unit"):
            lr.ols("y ~ x", {"x": column, "y": [1, 2, 4, 3]})


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", "Int64", float])
def test_many_labels_are_sorted_as_python_sorts_them(dtype):
    rng = np.random.default_rng(5)
    values = rng.integers(0, 900, 2000).tolist()
    if dtype not in ("Int64", float):
        values = ["".join(rng.choice([*"aZé \u2003\uffee\U0001f600"], 3)) for _ in values]
    codes, levels, _ = columns.read("g", pd.Series([*values, None], dtype=dtype), as_levels=True)
    expected = [value if str(value).strip() else None for value in values]
    assert levels == sorted(set(expected) - {None})
    assert [levels[code] if code >= 0 else None for code in codes] == [*expected, None]


@pytest.mark.parametrize("dtype", ["float64", "Float64", "float64[pyarrow]"])
def test_an_infinite_level_is_named_by_its_row_label(dtype):
    data = pd.DataFrame({"x": [1, np.inf, 2, 1], "y": [1, 2, 4, 3]}, list("abcd"), dtype=dtype)
    with pytest.raises(lr.DataError, match="'x' is infinite at row 'b'"):
        lr.ols("y ~ C(x)", data)

"""`design_matrix`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(12).uniform(1, 3, (30, 2)), range(5, 35), ["x", "y"])
DATA["g"] = list("abc") * 10


def test_fitting_the_matrix_equals_fitting_the_formula():
    matrix = lr.design_matrix("y ~ poly(x, 2) * g", DATA)
    fit = lr.ols("y ~ poly(x, 2) * g", DATA)
    assert matrix.index.equals(DATA.index)
    by_matrix = lr.ols(matrix, DATA["y"], intercept=False)
    pd.testing.assert_frame_equal(by_matrix.tidy(), fit.tidy(), rtol=1e-10)
    assert_allclose(by_matrix.glance(), fit.glance(), rtol=1e-10)


@pytest.mark.parametrize("origin", [0, 2000, 1.7e9])
def test_poly_is_orthonormal_whatever_the_origin(origin):
    matrix = lr.design_matrix("~ poly(x, 5)", {"x": origin + np.arange(40.0)}).to_numpy()
    assert_allclose(matrix.T @ matrix, np.diag([40, 1, 1, 1, 1, 1]), atol=1e-12)


def test_poly_needs_more_distinct_values_than_its_degree():
    with pytest.raises(lr.DataError, match="needs 4 distinct values, but x has 3"):
        lr.design_matrix("~ poly(x, 3)", {"x": [1, 2, 3] * 5})


def test_a_matrix_remembers_what_it_learned_through_a_pickle_and_an_edit():
    matrix = lr.design_matrix("~ scale(x) + g", DATA)
    expected = matrix.to_numpy(copy=True)[:2]
    matrix.iloc[:, :] = 0.0
    assert_allclose(pickle.loads(pickle.dumps(matrix)).transform(DATA.iloc[:2]), expected)


def test_an_unknown_keyword_lists_the_valid_ones():
    with pytest.raises(lr.ArgumentError, match="center, missing"):
        lr.design_matrix("~ x", DATA, centre=True)
    with pytest.raises(lr.ArgumentError, match="Valid keywords: new"):
        lr.design_matrix("~ x", DATA).transform(x=1)


def test_a_copy_remembers_too_and_shares_no_values():
    for made in (lr.design_matrix("~ scale(x)", DATA), lr.center(DATA[["x"]]), lr.center(DATA.x)):
        copy, expected = made.copy(), made.to_numpy(copy=True)
        copy.iloc[0] = 99.0
        assert_allclose(copy.transform(DATA.x).squeeze(), expected.squeeze())
        assert_allclose(made, expected)
    assert type(lr.design_matrix("~ x", DATA).assign(k=1)) is pd.DataFrame


@pytest.mark.parametrize(
    "call",
    [
        lambda huge: lr.design_matrix("~ I(x^2)", huge),
        lambda huge: lr.design_matrix("~ x:y", huge),
        lambda huge: lr.polynomial(huge[["x"]], 2),
        lambda huge: lr.piecewise(huge.x, 2, degree=2),
        lambda huge: lr.design_matrix("~ poly(x, 2)", DATA).transform(huge),
    ],
)
def test_a_column_that_overflows_is_an_error_that_names_its_row(call):
    huge = DATA.copy()
    huge.loc[7, ["x", "y"]] = 1e200
    with pytest.raises(lr.DataError, match=r"x.* is too large for float64 at row 7"):
        call(huge)


@pytest.mark.parametrize("right", ["x + I(x^2)", "g:I(x^2)"])
def test_a_fits_design_refuses_new_rows_that_overflow(right):
    new = pd.DataFrame({"x": [1, None, 1e200], "g": "b"}, index=list("pqr"))
    with pytest.raises(lr.DataError, match="too large for float64 at row 'r'"):
        lr.ols(f"y ~ {right}", DATA).design.transform(new)


@pytest.mark.parametrize("level", ["7", None])
def test_a_matrix_far_larger_than_the_data_is_refused(monkeypatch, level):
    design = lr.design_matrix("~ C(g)", {"g": list(map(str, range(50)))}).design
    monkeypatch.setattr("linreg.data.rows._MOST_HELD_CELLS", 1000)
    assert design.transform({"g": [level] * 20}).shape == (20, 50)
    with pytest.raises(lr.ModelError, match="50 numbers for each of 21 rows"):
        design.transform({"g": [level] * 21})

"""`center`, `polynomial` and `piecewise` give the columns of the formula terms."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr

RNG = np.random.default_rng(9)
X = pd.DataFrame(RNG.uniform(3, 6, (30, 2)), [f"r{k}" for k in range(30)], ["a", "b"])
Y = pd.Series(RNG.normal(size=30), X.index)
BUILDERS = [
    lr.center,
    lambda x: lr.polynomial(x, 2, basis="centered"),
    lambda x: lr.polynomial(x, 2, basis="orthogonal"),
    lambda x: lr.piecewise(x, [4, 5], jump=True),
]


@pytest.mark.parametrize(
    "given",
    [X, X["a"], X["a"].rename(None), X.to_numpy(), X["a"].to_numpy(), pd.DataFrame(X.to_numpy())],
)
def test_center_keeps_the_container_and_can_be_undone(given):
    centred = pickle.loads(pickle.dumps(lr.center(given)))
    expected = given - given.mean(axis=0)
    for result, wanted in [
        (centred, expected),
        (centred.transform(given[:3]), expected[:3]),
        (centred.inverse_transform(centred), given),
    ]:
        assert isinstance(result, type(given))
        assert result.shape == wanted.shape
        assert_allclose(np.asarray(result), wanted, atol=1e-14)
        assert all(map(pd.Index.equals, getattr(result, "axes", ()), getattr(wanted, "axes", ())))
        assert getattr(result, "name", None) == getattr(wanted, "name", None)
    assert np.shape(centred.means) == np.shape(given.mean(axis=0))
    assert_allclose(centred.means, given.mean(axis=0), rtol=1e-15)
    assert type(centred * 2) is type(centred[:2]) is type(given)
    assert_allclose(
        lr.ols(centred, Y.to_numpy()).coef, lr.ols(given, Y.to_numpy(), center=True).coef
    )


def test_center_matches_new_columns_by_name_and_takes_a_single_row():
    centred = lr.center(X)
    assert_frame_equal(centred.transform(X[["b", "a"]].assign(c="text")), X - X.mean())
    assert_allclose(centred.transform([4, 5]), [4, 5] - X.mean().to_numpy())
    assert lr.center([1, 2, 6]).transform(10) == 7


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({}, "quadratic(a, b)"),
        ({"interactions": False}, "quadratic(a, b, interactions=False)"),
        ({"basis": "centered"}, "quadratic(a, b)"),
        ({"basis": "orthogonal"}, "poly(a, b, degree=2)"),
        ({"basis": "orthogonal", "interactions": False}, "poly(a, 2) + poly(b, 2)"),
    ],
)
def test_polynomial_gives_the_very_columns_of_the_formula(options, right):
    expected = lr.design_matrix(f"~ {right}", X, center=options.get("basis") == "centered")
    built = lr.polynomial(X, 2, **options)
    assert_frame_equal(built[:], expected.iloc[:, 1:], check_exact=True, check_frame_type=False)
    assert_array_equal(built.transform(X[:2]), built[:2])


@pytest.mark.parametrize("basis", ["raw", "centered", "orthogonal"])
def test_every_basis_of_a_cubic_surface_gives_the_same_fit(basis):
    built = lr.polynomial(X.to_numpy(), 3, basis=basis)
    expected = lr.ols("y ~ poly(a, b, degree=3, raw=True)", X.assign(y=Y)).fitted
    assert_allclose(lr.ols(built, Y.to_numpy()).fitted, expected, atol=1e-10)


def test_piecewise_gives_the_very_columns_of_the_formula():
    right = (
        "a + I(a^2) + hinge(a, -1, degree=2) + hinge(a, 4.5, degree=2) + jump(a, -1) + jump(a, 4.5)"
    )
    built = lr.piecewise(X["a"], np.array([-1, 4.5]), degree=2, jump=True)
    assert_frame_equal(built, lr.design_matrix(f"~ 0 + {right}", X), check_exact=True)


@pytest.mark.parametrize(
    "knot", ["2020-01-03", datetime.date(2020, 1, 3), np.datetime64("2020-01-03")]
)
def test_piecewise_takes_dates(knot):
    days = pd.Series(pd.date_range("2020-01-01", periods=4), name="day")
    assert lr.piecewise(days, knot)["hinge(day, '2020-01-03')"].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("name", ["a", "TRUE", "odd `name`", 3])
def test_a_missing_value_gives_a_row_of_nan_and_teaches_nothing(build, name):
    x = X["a"].rename(name).to_frame()
    gapped = x.copy()
    gapped.iloc[0] = np.nan
    built = build(gapped)
    assert built.index.equals(X.index)
    assert built.iloc[0].isna().all()
    assert_array_equal(built[1:], build(x[1:]))
    assert_array_equal(built.transform(gapped), built)


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["u", "v", "w"], "holds labels"),
        ([1, 2, np.inf], "infinite"),
        ([np.nan], "no complete row"),
        ([], "no complete row"),
        ({}, "no columns"),
        (None, "must be a pandas object"),
    ],
)
def test_values_that_cannot_be_used_are_an_error(build, x, message):
    with pytest.raises(lr.LinregError, match=message):
        build(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lr.center(pd.date_range("2020", periods=3)), "takes numbers"),
        (lambda: lr.center(X).transform(np.ones((2, 3))), "3 columns"),
        (lambda: lr.polynomial(X, 0), "degree"),
        (lambda: lr.polynomial(X, 2, basis="centred"), "'centered'"),
        (lambda: lr.polynomial(X, 2, raw=True), "Valid keywords"),
        (lambda: lr.polynomial(np.ones((3, 50)), 9), "limit is 10,000"),
        (lambda: lr.piecewise(X, 4), "one variable"),
        (lambda: lr.piecewise(X["a"], [4, 4.0]), "same value twice"),
        (lambda: lr.piecewise(X["a"], [np.nan]), "finite numbers"),
        (lambda: lr.piecewise(X["a"], "4"), "cannot be a knot"),
    ],
)
def test_options_that_make_no_sense_are_an_error(call, message):
    with pytest.raises(lr.LinregError, match=message):
        call()


def test_editing_the_means_changes_nothing():
    centred = lr.center(X)
    means = centred.means
    means[:] = 0
    assert_series_equal(centred.means, X.mean(), check_names=False)

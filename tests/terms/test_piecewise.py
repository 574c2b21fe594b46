"""``hinge`` and ``jump`` are single columns in raw units, and are never taken for polynomials."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from linreg.design.knots import knot_of
from tests.exact import least_squares, promise_error, rationals

RNG = np.random.default_rng(3)
X = np.arange(-10.0, 30)
DATA = pd.DataFrame({"x": X, "g": list("ab") * 20, "z": RNG.normal(size=40)})
DATA["y"] = X + 2 * np.maximum(X - 8, 0) + RNG.normal(size=40)
DAYS = DATA.assign(day=pd.date_range("2020-03-01", periods=40))


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("hinge(x, 8)", np.maximum(X - 8, 0)),
        ("hinge(x, -2.5, degree=3)", np.maximum(X + 2.5, 0) ** 3),
        ("hinge(abs(x), 4)", np.maximum(abs(X) - 4, 0)),
        ("hinge(center(x), 0)", np.maximum(X - X.mean(), 0)),
        ("jump(x, 8)", X > 8),
        ("hinge(x, 8):jump(x, 20)", (X - 8) * (X > 20)),
    ],
)
def test_a_term_is_one_column_under_its_own_name_that_centering_leaves(term, expected, center):
    matrix = lr.design_matrix(f"~ x + {term}", DATA, center=center)
    assert_array_equal(matrix[term], expected)
    assert_array_equal(matrix.transform(DATA[-2:])[term], expected[-2:])


def test_knot_of_tells_hinges_and_jumps_from_other_parts():
    design = lr.ols("y ~ x + hinge(x, -1, 2) + jump(x, 8)", DATA).design
    plain, hinge, jump = (knot_of(design, term.parts[0]) for term in design.terms)
    assert plain is None
    assert (hinge.argument.name, hinge.at, hinge.degree) == ("x", -1, 2)
    assert (jump.at, jump.degree) == (8, 0)


@pytest.mark.parametrize("degree", [1, 3])
def test_the_fit_is_exact_at_the_size_of_a_unix_time(degree):
    x, knot = X + 1.7e9, 1_700_000_008.25
    formula = f"y ~ x + hinge(x, {knot}, {degree}) + jump(x, {knot})"
    beyond = rationals(np.maximum(x - knot, 0))
    exact = least_squares([np.ones(40), x, beyond**degree, (x > knot) * 1.0], DATA["y"])
    assert promise_error(lr.ols(formula, DATA.assign(x=x)), exact) < 1e-10


@pytest.mark.parametrize(("zone", "suffix"), [(None, ""), ("Asia/Tokyo", " 00:00+09:00")])
def test_a_column_of_dates_takes_a_date_for_its_knot(zone, suffix):
    data, knot = DAYS.assign(day=DAYS["day"].dt.tz_localize(zone)), f"'2020-03-19{suffix}'"
    fit = lr.ols(f"y ~ day + hinge(day, {knot}) + jump(day, {knot})", data)
    assert_allclose(fit.fitted, lr.ols("y ~ x + hinge(x, 8) + jump(x, 8)", DATA).fitted)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("hinge(x)", "needs its t"),
        ("hinge(x, z)", "Expected a number"),
        ("hinge(x, 1e999)", "finite"),
        ("hinge(x, [1, 2])", "cannot be a knot"),
        ("hinge(x, '2020-03-19')", "cannot be a knot"),
        ("hinge(x, 1, degree=0)", "whole number"),
        ("jump(g, 1)", "holds labels"),
        ("jump(day, '03/04/2020')", "not a date"),
        ("jump(day, 'today')", "not a date"),
        ("jump(day, '2020-03-19 00:00Z')", "without a time zone"),
        ("log(hinge(x, 1))", "whole term"),
    ],
)
def test_a_knot_that_makes_no_sense_is_an_error(term, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols(f"y ~ {term}", DAYS)


@pytest.mark.parametrize("knot", [-50, 50])
def test_a_hinge_outside_the_data_is_aliased(knot):
    with pytest.warns(lr.ModelWarning):
        assert lr.ols(f"y ~ x + hinge(x, {knot})", DATA).aliased == [f"hinge(x, {knot})"]


def test_only_curved_pieces_warn_beyond_the_data():
    lr.ols("y ~ x + hinge(x, 8) + jump(x, 8) + x:jump(x, 20)", DATA).predict({"x": 99})
    for term in ("hinge(x, 8, 2)", "x:hinge(x, 8)"):
        with pytest.warns(lr.PredictionWarning, match="Extrapolating a curve"):
            lr.ols(f"y ~ x + {term}", DATA).predict({"x": 99})


@pytest.mark.parametrize("curve", ["x + hinge(x, 8)", "bs(x, df=5)", "ns(x, df=3)"])
def test_inverse_prediction_and_means_follow_the_bends(curve):
    fit = lr.ols(f"y ~ g * ({curve})", DATA.assign(y=DATA["y"] + 3 * X))
    new = pd.DataFrame({"x": [-4.0, 7.5, 21.0], "g": "b"})
    assert_allclose(fit.inverse_predict(fit.predict(new), at={"g": "b"})["estimate"], new["x"])
    expected = fit.predict({"x": X.mean(), "g": ["a", "b"]})
    assert_allclose(fit.means("g").iloc[:, 0], expected)


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("x + hinge(x, -6)", "Add the square of x"),
        ("jump(x, 8)", "Fit a spline"),
        ("bs(x, df=2, degree=1)", "more knots"),
    ],
)
def test_the_advice_on_a_missed_curve_suits_the_term(right, advice):
    fit = lr.ols(f"y ~ {right}", DATA.assign(y=DATA["y"] + X**2 / 4))
    finding = fit.diagnostics.summary().findings["linearity"]
    assert advice in finding.advice
    assert "- hinge" not in finding.call
    assert "- jump" not in finding.call
    assert eval(finding.call).sigma < fit.sigma


def test_the_overlap_of_a_variable_with_its_hinges_is_no_problem():
    fit = lr.ols("y ~ z + x + hinge(x, 8) + hinge(x, 12)", DATA)
    assert fit.diagnostics.summary().table.verdict["collinearity"] == "slight"

"""``bs``, ``ns`` and polynomials in several variables. Their values are checked against R's too."""

import pickle
import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.formula.parser import parse
from linreg.formula.syntax import render

RNG = np.random.default_rng(5)
X = RNG.permutation(60) / 4
DATA = pd.DataFrame({"x": X, "z": RNG.normal(size=60), "n": RNG.integers(0, 4, 60)})
DATA["y"], DATA["g"] = np.sin(X / 2) + RNG.normal(size=60) / 5, list("abc") * 20
DATA["tied"] = np.maximum(X, 10)
SPLINES = ["bs(x, df=6)", "ns(x, df=4)"]


def test_a_cubic_b_spline_spans_a_cubic_and_its_hinges():
    hinges = lr.ols("y ~ poly(x, 3) + hinge(x, 4, 3) + hinge(x, 9, 3)", DATA)
    assert_allclose(lr.ols("y ~ bs(x, knots=[4, 9])", DATA).fitted, hinges.fitted, atol=1e-12)


@pytest.mark.parametrize("term", SPLINES)
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e-200), (0, 1e200)])
def test_the_columns_depend_on_neither_origin_nor_unit(term, origin, unit):
    moved = lr.design_matrix(f"~ {term}", {"x": origin + X * unit})
    assert_allclose(moved, lr.design_matrix(f"~ {term}", DATA), atol=1e-13)


@pytest.mark.parametrize("term", [*SPLINES, "ns(x, 3, boundary=[2, 12])", "poly(x, z, degree=2)"])
def test_frequency_weights_equal_repeated_rows(term):
    repeated = lr.ols(f"y ~ {term}", DATA.loc[DATA.index.repeat(DATA["n"])])
    assert_allclose(lr.ols(f"y ~ {term}", DATA, freq="n").tidy(), repeated.tidy(), rtol=1e-9)


@pytest.mark.parametrize("term", SPLINES)
def test_a_pickled_fit_predicts_single_rows_with_the_knots_it_learned(term, small_blocks):
    data = pd.concat([DATA] * 4)
    fit = lr.ols(f"y ~ {term} + offset(z)", data, center=True)
    assert_allclose(fit.coef, lr.ols(f"I(y - z) ~ {term}", data).coef, rtol=1e-10)
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(DATA[:1]), fit.fitted[:1])
    assert fit.predict(DATA[:0]).empty


@pytest.mark.parametrize("term", SPLINES)
def test_a_spline_holds_the_straight_line(term):
    with pytest.warns(lr.ModelWarning):
        assert lr.ols(f"y ~ {term} + x", DATA).aliased == ["x"]
    with pytest.warns(lr.ModelWarning):
        assert len(lr.ols(f"y ~ x + {term}", DATA).aliased) == 1


def test_knots_may_be_dates():
    data = DATA.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X, "D"))
    fit = lr.ols("y ~ ns(day, knots=['2020-01-05', '2020-01-10'])", data)
    assert_allclose(fit.coef, lr.ols("y ~ ns(x, knots=c(4, 9))", DATA).coef)


def test_hypotheses_can_name_a_term_that_holds_a_list():
    fit = lr.ols("y ~ g + ns(x, knots=[4, 9])", DATA)
    for name in ("ns(x, knots=[4, 9])[2]", "g[b]"):
        assert fit.test(f"{name} = 0").p_value == pytest.approx(fit.p_values[name])
    whole = fit.anova()["p_value"]["ns(x, knots=[4, 9])"]
    assert fit.test("ns(x, knots=[4,9])").p_value == pytest.approx(whole)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("ns(tied, df=4)", "tied at 10"),
        ("bs(n, df=4)", "needs 5 distinct values, but n has 4"),
        ("bs(x, df=2)", "too few"),
        ("bs(x, df=1e9)", "from 1 to 1,000"),
        (f"bs(x, knots={list(range(1000))})", "can have 1,000 columns"),
        ("bs(x, degree=21)", "from 1 to 20"),
        ("bs(x, df=6, knots=[4])", "make 4 columns"),
        ("bs(x, knots=[4, 99])", "99 is not strictly within"),
        ("bs(x, knots=[4, 4], degree=1)", "given 2 times"),
        ("bs(x, knots=[4, z])", "Expected a number"),
        ("bs(x, knots=[4, 5)", "or ']'"),
        ("ns(x, boundary=3)", "two different values"),
        ("ns(x, 3, boundary=[50, 60])", "No value of x"),
        ("ns(x, degree=2)", "cannot take degree"),
        ("ns(g, 2)", "holds labels"),
        ("I(x + [1])", "value of an option"),
        ("x[1]", "takes no index"),
        ("I(" + "[" * 500, "nested more than"),
        ("poly(x, z)", "needs its degree"),
        ("poly(x, z, n, degree=100)", "limit is 10,000"),
        ("quadratic(x, g)", r"no powers.*\+ g"),
        ("quadratic(x, C(n))", r"numeric variables.*\+ C\(n\)"),
    ],
    ids=lambda text: text[:30],
)
def test_a_curve_that_cannot_be_made_is_an_error(term, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols(f"y ~ {term}", DATA)


def test_any_arguments_give_a_fit_or_one_of_our_errors():
    rng, fits = random.Random(2), 0
    values = [*"1234334xg", "-1", "1e999", "TRUE", "'a'", "[]", "[2, 9]", "c(3)", "[[1]]"]
    keywords = ["", "", "", "", "df=", "knots=", "degree=", "boundary=", "ref=", "contrast="]
    for _ in range(1000):
        options = [rng.choice(keywords) + rng.choice(values) for _ in range(rng.randrange(3))]
        arguments = ", ".join([rng.choice([*"xxxxng1", "tied"]), *options])
        formula = f"y ~ {rng.choice(['bs', 'ns', 'hinge', 'jump', 'poly', 'C'])}({arguments})"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lr.LinregWarning)
            try:
                fit = lr.ols(formula, DATA)
            except lr.LinregError:
                continue
            assert_allclose(fit.predict(DATA), fit.fitted, atol=1e-9, err_msg=formula)
        tree = parse(formula)[1]
        assert parse(render(tree))[1] == tree
        fits += 1
    assert fits > 100


def test_importing_linreg_does_not_import_the_splines_of_scipy():
    code = "import sys, linreg; sys.exit('scipy.interpolate' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_boundary_too_wide_to_measure_is_refused():
    with pytest.raises(lr.FormulaError, match="can span at most"):
        lr.design_matrix("~ ns(x, boundary=[-1e308, 1e308])", DATA)

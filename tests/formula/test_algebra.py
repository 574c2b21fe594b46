"""What a formula's operators mean."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(5).uniform(1, 2, (30, 4)), columns=list("yabc"))


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("1", "Intercept"),
        ("b + a + b", "Intercept b a"),
        ("a:b + c", "Intercept c a:b"),
        ("a:b + b:a", "Intercept a:b"),
        ("a * b * c", "Intercept a b c a:b a:c b:c a:b:c"),
        ("a * b - a", "Intercept b a:b"),
        ("(a + b):c", "Intercept a:c b:c"),
        ("(a + b)^2", "Intercept a b a:b"),
        ("(a + b + c)**2", "Intercept a b c a:b a:c b:c"),
        ("a / b", "Intercept a a:b"),
        ("(a + b) / c", "Intercept a b a:b:c"),
        ("a + b %in% a", "Intercept a a:b"),
        (". - b", "Intercept a c"),
        (".^2 - a:b", "Intercept a b c a:c b:c"),
        ("0 + a", "a"),
        ("a - 1", "a"),
        ("-1 + a", "a"),
        ("0 + a + 1", "Intercept a"),
        ("a + offset(b)", "Intercept a"),
        ("quadratic(a, b)", "Intercept a b I(a^2) I(b^2) a:b"),
        ("quadratic(a, b, interactions=FALSE)", "Intercept a b I(a^2) I(b^2)"),
        ("I(a ** 2) + I(a^2)", "Intercept I(a^2)"),
        ("\n a +\n\t b ", "Intercept a b"),
    ],
)
def test_operators_expand_as_in_r(right, names):
    assert list(lr.design_matrix(f"y ~ {right}", DATA)) == names.split()


def test_the_dot_leaves_out_the_response_and_the_weights():
    assert lr.ols("log(y) ~ .", DATA, weights="c").terms == ["a", "b"]


@pytest.mark.parametrize("right", [".^2", ". * .", "a * ."])
def test_crossing_the_dot_works_when_it_is_a_single_column(right):
    assert lr.ols(f"y ~ {right}", DATA[["y", "a"]]).terms == ["a"]


@pytest.mark.parametrize("right", ["a + a^2", "a + a**2", "a + a*a", "a:a", "log(a)^2", "b:a^2"])
def test_a_bare_power_is_an_error_that_points_to_i_and_poly(right):
    with pytest.raises(lr.FormulaError, match=r"write I\(.*\^2\).*poly\("):
        lr.ols(f"y ~ {right}", DATA)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + y", "response cannot also"),
        ("y ~ a:y", "response cannot also"),
        ("log(y) ~ I(y^2)", "response cannot also"),
        ("y ~ a - nosuch", "no column 'nosuch'"),
        ("y + a ~ b", "one response"),
        ("~ a", "no response"),
        ("y ~ 0", "no term"),
        ("y ~ 2 * a", "not a term"),
        ("y ~ a:offset(b)", "offset cannot"),
        ("y ~ log(poly(a, 2))", "whole term"),
        ("y ~ poly(a)", "needs its degree"),
        ("y ~ poly(a, 1.5)", "whole number"),
        ("y ~ poly(a, 2, rwa=True)", "raw=False"),
    ],
)
def test_a_formula_that_makes_no_sense_is_an_error(formula, message):
    with pytest.raises(lr.FormulaError, match=message):
        lr.ols(formula, DATA)


def test_a_column_named_like_a_constant_needs_backticks():
    data = DATA.rename(columns={"a": "TRUE"})
    with pytest.raises(lr.FormulaError, match="write `TRUE`"):
        lr.ols("y ~ TRUE", data)
    assert lr.ols("y ~ `TRUE`", data).coef.tolist() == lr.ols("y ~ a", DATA).coef.tolist()


def test_a_backtick_in_a_name_is_written_twice():
    data = {"y": [1, 3, 2, 5, 4], "a` + `b": [1, 2, 3, 4, 6], "a": [0, 1, 0, 1, 1]}
    fit = lr.ols("y ~ `a`` + ``b`", data)
    assert list(fit.coef.index) == ["Intercept", "a` + `b"]
    assert list(fit.update("log(.) ~ .").coef.index) == ["Intercept", "a` + `b"]

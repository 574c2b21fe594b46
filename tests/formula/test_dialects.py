"""The syntax of other packages gets an error that says what to write."""

import re

import numpy as np
import pandas as pd
import pytest

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(6).uniform(1, 2, (24, 4)), columns=[*"yxz", "a b"])
DATA = DATA.assign(g=list("abc") * 8, firm=[1, 2, 3, 4] * 6)


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("C(g, Treatment('b'))", "C(g, ref='b')"),
        ("C(g, Treatment(reference='b'))", "C(g, ref='b')"),
        ("C(g, contr.sum)", "C(g, contrast='sum')"),
        ("Q('a b')", "`a b`"),
        ("'a b'", "`a b`"),
        ("as.factor(firm)", "C(firm)"),
        ("relevel(factor(g), ref='c')", "C(g, ref='c')"),
        ("i.g", "C(g)"),
        ("ib2.firm", "C(firm, ref=2)"),
        ("np.power(x + 1, 3)", "I((x + 1)^3)"),
        ("s(x)", "ns(x, df=4)"),
        ("ln(x)", "log(x)"),
        ("min(x, z)", "pmin(x, z)"),
        ("max(x, 1.5)", "pmax(x, 1.5)"),
        ("Error(firm/g)", "C(firm)/C(g)"),
        ("Error(firm/(g + factor(x > 1.5)))", "C(firm)/(C(g) + factor(x > 1.5))"),
        ("absorb(firm + g)", "C(firm) + C(g)"),
        ("(1 | firm/g)", "C(firm)/C(g)"),
    ],
)
@pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning")
def test_the_advice_is_a_formula_that_fits(right, advice):
    with pytest.raises(lr.FormulaError, match=re.escape(advice)):
        lr.ols(f"y ~ {right}", DATA)
    assert lr.ols(f"y ~ {advice}", DATA).df_model > 0


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("y ~ x + (1 | g)", "no mixed models"),
        ("y ~ (1 | g)", "no mixed models"),
        ("y ~ (x || g)", "no mixed models"),
        ("y ~ x ~ z", "endogenous ~ instruments"),
        ("y ~ x | firm^g", "write firm:g"),
        ("y ~ (x > 1) | (z > 1)", "inside I()"),
        ("cbind(y, z) ~ x", "one response"),
        ("y = x + z", "Write ~"),
        ("y x z", "y ~ x + z"),
        ("y ~ c.x##i.g", "a * b"),
        ("y ~ lag(x)", "shift()"),
        ("y ~ L2.x", "shift()"),
        ("y ~ sinh(x)", "functions={'sinh': np.sinh}"),
        ("y ~ np.tanh(x)", "functions={'tanh': np.tanh}"),
    ],
)
def test_what_has_no_translation_is_named(formula, advice):
    with pytest.raises(lr.FormulaError, match=re.escape(advice)):
        lr.ols(formula, DATA)


def test_a_column_or_a_function_of_the_callers_keeps_such_a_name():
    fit = lr.ols("y ~ i.g + s(x)", DATA.assign(**{"i.g": DATA.z}), functions={"s": np.sin})
    assert fit.terms == ["i.g", "s(x)"]

import re

import pytest

import linreg as lr
from linreg.formula.model import formula_model
from linreg.formula.updating import with_dots_filled, written_out

NAMES = ("y", "x", "w", "d", "e", "z", "v", "firm", "year")
DATA = {name: [1.0, 2, 4, 3, 7, 5] for name in NAMES}


def model(text):
    return formula_model(text, NAMES, (), frozenset())


def test_prediction_needs_the_absorbed_columns_as_levels_and_no_instrument():
    found = model("y ~ x | C(firm) + firm:year | d + d:x ~ z + z:x")
    assert found.absorbed == (("firm",), ("firm", "year"))
    assert found.predictors == (("x", False), ("d", False), ("firm", True), ("year", True))
    assert found.requests[4:] == (("y", False), ("z", False))
    assert found.terms == (*found.exogenous, *found.endogenous)


def test_the_dot_leaves_out_what_follows_a_bar():
    text = written_out(model("y ~ . | firm:year | d ~ log(z) + v"))
    assert text == "y ~ x + w + e | firm:year | d ~ log(z) + v"


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ x | firm | d ~ z", "log(.) ~ . + w", "log(y) ~ x + w | firm | d ~ z"),
        ("y ~ x | firm | d ~ z", ". ~ . | . + year", "y ~ x | firm + year | d ~ z"),
        ("y ~ x | firm | d ~ z", ". ~ . | 0", "y ~ x | d ~ z"),
        ("y ~ x | firm | d ~ z", ". ~ . | . + x ~ . + v", "y ~ 1 | firm | d + x ~ z + v"),
        ("y ~ x | firm | d ~ z", "y ~ x + d", "y ~ x + d"),
        ("y ~ x | firm | d ~ z", ". ~ w", "y ~ w | firm | d ~ z"),
        ("y ~ x | firm", "~ w", "y ~ w | firm"),
        ("y ~ x | firm", ". ~ w | 0", "y ~ w"),
        ("y ~ x | d ~ z", "~ . | year", "y ~ x | year | d ~ z"),
        ("y ~ 0 + x + d", ". ~ . | d ~ z", "y ~ 0 + x | d ~ z"),
    ],
)
def test_a_dot_in_an_update_keeps_the_parts(old, change, new):
    assert written_out(model(with_dots_filled(change, model(old))[0])) == new


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x | firm | year", "in that order"),
        ("y ~ x | d ~ z | firm", "in that order"),
        ("y ~ x | log(firm)", "log(firm) cannot be absorbed"),
        ("y ~ x | firn", "no column 'firn'"),
        ("y ~ x | .", "Name the columns"),
        ("y ~ x | y", "The response cannot"),
        ("y ~ x | d ~ y", "The response cannot"),
        ("y ~ x | d ~ z + offset(v)", "before the first bar"),
        ("y ~ x | d ~ 1", "no instrument"),
        ("y ~ x | 1 ~ z", "no endogenous term"),
        ("y ~ x + d | d ~ z", "d is endogenous"),
        ("y ~ x + x:d | d ~ z", "x:d depends on d"),
        ("y ~ x | d ~ z + d", "its own instrument"),
    ],
)
def test_a_misplaced_part_is_refused(formula, message):
    with pytest.raises(lr.FormulaError, match=re.escape(message)):
        model(formula)


def test_a_function_refuses_the_parts_that_it_does_not_take():
    for call in (
        lr.ols,
        lr.rlm,
        lr.design_matrix,
        lambda formula, data: lr.ols_by(formula, data, by="year"),
        lambda formula, data: lr.rolling(formula, data, window=4),
        lambda formula, data: lr.ols_stream(formula, [data]),
    ):
        with pytest.raises(lr.FormulaError, match=r"takes no instruments.*iv\(\)"):
            call("y ~ x | d ~ z", DATA)
    with pytest.raises(lr.FormulaError, match=r"rlm\(\) does not absorb.*C\(firm\):C\(year\)"):
        lr.rlm("y ~ x | firm:year", DATA)

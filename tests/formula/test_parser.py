"""A formula is read and never run, and has limits."""

import random
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from linreg.formula.parser import parse
from linreg.formula.syntax import render

DATA = pd.DataFrame(np.random.default_rng(6).uniform(1, 2, (24, 3)), columns=list("yxz"))
DATA["g"] = list("abc") * 8


@pytest.mark.parametrize(
    ("formula", "place"),
    [
        ("y ~ z + x.mean()", "x.mean"),
        ("y ~ z + x.__class__", "x.__class__"),
        ("y ~ __import__('os')", "__import__"),
        ("y ~ I(eval('1'))", "eval"),
        ("y ~ np.linalg.norm(x)", "np.linalg"),
        ("y ~ x[0]", "[0]"),
        ("y ~ I(lambda: 1)", ": 1"),
        ("y ~ x; z", "; z"),
        ("y ~ x z", "z"),
        ("y ~ `x", "`x"),
        ("y ~ x ~ z", "~ z"),
        ("y ~ " + "x + " * 50 + "lg(x)", "lg(x)"),
    ],
)
def test_what_is_not_formula_syntax_gets_a_caret_under_its_place(formula, place):
    with pytest.raises(lr.FormulaError) as caught:
        lr.ols(formula, DATA)
    *_, shown, caret = str(caught.value).splitlines()
    assert shown[caret.index("^") :].startswith(place)


def test_nothing_in_a_formula_is_run(tmp_path):
    with pytest.raises(lr.FormulaError):
        lr.ols(f"y ~ I(open('{(tmp_path / 'made').as_posix()}', 'w'))", DATA)
    assert not list(tmp_path.iterdir())


def test_names_are_columns_and_never_the_callers_variables():
    with pytest.raises(lr.FormulaError, match="no column 'DATA'"):
        lr.ols("y ~ DATA", DATA)


def test_a_formula_of_over_100_000_characters_is_refused():
    assert lr.ols("y ~ x".ljust(100_000), DATA).terms == ["x"]
    with pytest.raises(lr.FormulaError, match="100,000"):
        lr.ols("y ~ x".ljust(100_001), DATA)


@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("abs(", ")"), ("-", ""), ("1^", "")])
def test_nesting_is_fine_up_to_100_and_refused_beyond(before, after):
    def nested(depth):
        return f"~ I({before * depth}x{after * depth})"

    assert lr.design_matrix(nested(99), DATA).shape == (24, 2)
    for depth in (101, 10_000):
        with pytest.raises(lr.FormulaError, match="nested more than 100"):
            lr.design_matrix(nested(depth), DATA)


def test_a_flat_sum_of_5_000_names_works():
    data = {f"v{k}": [k, 1] for k in range(5000)}
    assert list(lr.design_matrix("~ 0 + " + " + ".join(data), data)) == list(data)
    total = lr.design_matrix(f"~ 0 + I({' + '.join(data)})", data)
    assert total.iloc[:, 0].tolist() == [sum(range(5000)), 5000]


@pytest.mark.parametrize("right", [".^40", " * ".join(f"v{k}" for k in range(40)), ".:.:.:.:."])
def test_an_expansion_to_over_10_000_terms_is_refused(right):
    with pytest.raises(lr.FormulaError, match="limit is 10,000"):
        lr.design_matrix(f"~ {right}", {f"v{k}": [1.0] for k in range(40)})


@pytest.mark.parametrize("right", ["id", "C(y)", "a:b"])
def test_an_identifier_as_a_factor_is_refused_before_its_columns_exist(right):
    y = np.arange(12_000)
    data = {"y": y, "id": [f"id{k}" for k in y], "a": pd.Categorical(y % 120)}
    data["b"] = pd.Categorical(y // 120)
    tracemalloc.start()
    try:
        with pytest.raises(lr.FormulaError, match=r"limit is 10,000.*identifier"):
            lr.design_matrix(f"~ {right}", data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50e6  # the matrix would take over 1e9 bytes


def random_expression(rng, depth):
    if not depth or rng.random() < 0.25:
        return rng.choice([*"xxxzzzgg.012", "0.5", "'a'", "TRUE", "1e300"])
    left, right = (random_expression(rng, depth - 1) for _ in range(2))
    function = rng.choice(
        [
            "I",
            "I",
            "I",
            "log",
            "exp",
            "C",
            "scale",
            "center",
            "mean",
            "sd",
            "offset",
            "quadratic",
            "abs",
        ]
    )
    operator = rng.choice(
        ["+", "+", "+", "-", "*", "*", ":", "/", "^", "**", "%in%", "==", ">", "&", "|"]
    )
    forms = [f"{left} {operator} {right}"] * 4 + [f"{function}({left})"] * 3
    return rng.choice([*forms, f"({left})", f"-{left}", f"!{left}", f"poly({left}, 2)"])


def test_the_standard_form_of_an_expression_reads_back_as_itself():
    rng = random.Random(7)
    for _ in range(500):
        tree = parse(f"({random_expression(rng, 4)})").terms
        assert parse(f"({render(tree)})").terms == tree


def test_any_text_gives_a_fit_or_one_of_our_errors():
    rng, fits = random.Random(8), 0
    for _ in range(2000):
        formula = f"y ~ {random_expression(rng, 3)}"
        if rng.random() < 0.3:
            at = rng.randrange(len(formula))
            formula = formula[:at] + rng.choice("()`'\",=~.e9 é\0\n%") + formula[at + 1 :]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lr.LinregWarning)
            try:
                fit = lr.ols(formula, DATA, center=rng.random() < 0.3)
            except lr.LinregError:
                continue
            assert np.allclose(fit.predict(DATA), fit.fitted, rtol=1e-9, atol=0), formula
        fits += 1
    assert fits > 300

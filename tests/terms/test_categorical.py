"""Levels and their codings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(10).normal(size=(24, 2)), columns=["x", "y"])
DATA["g"], DATA["h"] = list("bca") * 8, list("uv") * 12


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("g", "Intercept g[b] g[c]"),
        ("0 + g + h", "g[a] g[b] g[c] h[v]"),
        ("C(g, ref='b')", "Intercept g[a] g[c]"),
        ("factor(g)", "Intercept g[b] g[c]"),
        ("x * g", "Intercept x g[b] g[c] x:g[b] x:g[c]"),
        ("h / x", "Intercept h[v] h[u]:x h[v]:x"),
        ("g * h", "Intercept g[b] g[c] h[v] g[b]:h[v] g[c]:h[v]"),
    ],
)
def test_coefficients_are_named_for_their_levels(right, names):
    assert lr.ols(f"y ~ {right}", DATA).coef.index.tolist() == names.split()


def test_text_is_sorted_by_code_point():
    assert lr.design_matrix("~ g", {"g": ["a", "é", "Z"]}).design.levels == {"g": ["Z", "a", "é"]}


def test_a_categorical_keeps_its_order_and_loses_its_unused_levels():
    data = DATA.assign(g=pd.Categorical(DATA["g"], ["unused", "c", "a", "b"]))
    assert lr.ols("y ~ g", data).design.levels == {"g": ["c", "a", "b"]}
    assert lr.ols(data[["g"]], data["y"]).coef.index.tolist() == ["Intercept", "g[a]", "g[b]"]


@pytest.mark.parametrize("g", ["a", pd.Categorical(["a"] * 24, ["a", "b"])])
def test_a_factor_with_one_level_is_an_error(g):
    with pytest.raises(lr.DataError, match="'g' has only one level, 'a'"):
        lr.ols("y ~ x + g", DATA.assign(g=g))


@pytest.mark.parametrize("contrast", ["treatment", "sum", "helmert", "poly"])
@pytest.mark.parametrize("form", ["{} * x", "{} * h", "0 + h + {}", "h / {}"])
def test_the_coding_changes_no_prediction(contrast, form):
    fit = lr.ols("y ~ " + form.format(f"C(g, contrast='{contrast}')"), DATA)
    expected = lr.ols("y ~ " + form.format("g"), DATA)
    assert_allclose(fit.predict(DATA), expected.fitted, atol=1e-12)
    assert_allclose(fit.design.transform(DATA) @ fit.coef, expected.fitted, atol=1e-12)
    assert_allclose(fit.glance(), expected.glance(), rtol=1e-10)


def test_a_wrong_reference_or_contrast_lists_the_valid_ones():
    with pytest.raises(lr.FormulaError, match="'a', 'b', 'c'"):
        lr.ols("y ~ C(g, ref='q')", DATA)
    with pytest.raises(lr.OptionError, match="'treatment', 'sum'"):
        lr.ols("y ~ C(g, contrast='Sum')", DATA)


def test_numeric_levels_match_whether_they_are_integers_or_floats():
    fit = lr.ols("y ~ C(k)", DATA.assign(k=[4, 6, 8] * 8))
    assert_allclose(fit.predict({"k": [4.0, 6.0]}), fit.fitted[:2], rtol=1e-12)
    with pytest.raises(lr.DataError, match="'k' has the level 5"):
        fit.predict({"k": 5})


def test_levels_that_are_equal_but_written_otherwise_keep_their_own_names():
    for levels, name in [((0, 1), "1"), ((False, True), "True"), ((0.0, 1.0), "1")] * 2:
        fit = lr.ols("y ~ C(k)", DATA.assign(k=levels * 12))
        assert fit.design.names == ["Intercept", f"k[{name}]"]
        assert repr(fit.design.levels["k"]) == repr(list(levels))


@pytest.mark.parametrize("right", ["g + center(x)", "g + poly(x, 2)", "C(x > 0) + I(x - mean(x))"])
def test_one_fit_learns_nothing_from_an_earlier_one_of_the_same_formula(right):
    for data in (DATA, DATA.assign(x=3 * DATA.x + 1)):
        last = lr.ols(f"y ~ {right}", data).design.transform(data).iloc[:, -1]
        assert abs(last.mean()) < 1e-14


@pytest.mark.parametrize("dtype", ["int8", "int64"])
@pytest.mark.parametrize("gap", [1, 3, 120])
def test_whole_numbers_are_levels_in_order_however_far_apart(dtype, gap):
    k = np.array([gap, -gap, 0] * 8, dtype)
    fit = lr.ols("y ~ 0 + C(k)", DATA.assign(k=k))
    assert fit.design.levels["k"] == [-gap, 0, gap]
    assert_allclose(fit.coef, DATA.y.groupby(k).mean())

"""`Fit.test`: how hypotheses are read, and that the statistics are those of restricted fits."""

import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests import exact
from tests.inference.samples import every_covariance, sample, with_aliasing


@pytest.fixture
def data():
    return sample()


@pytest.fixture(scope="module")
def fit():
    return lr.ols("y ~ x + z + g", sample())


def f_between(restricted, full):
    return (restricted.rss - full.rss) / (restricted.df_resid - full.df_resid) / full.sigma**2


@every_covariance
def test_one_coefficient_gives_its_row_of_the_table(data, cov):
    fit = lr.ols("y ~ x * g + I(x^2) + log(w) + poly(z, 2)", data, cov=cov)
    for name, row in fit.tidy(0.9).iterrows():
        r = fit.test(name, level=0.9)
        assert_allclose(
            [r.estimate, r.se, r.statistic, r.p_value, r.lower, r.upper], row, rtol=1e-9
        )


def test_f_is_that_of_the_restricted_fit(data):
    full = lr.ols("y ~ x + z + g", data, weights="w")
    restricted = lr.ols("y ~ I(x + z) + I(g == 'c') + offset(2 * (g == 'b'))", data, weights="w")
    result = full.test("x = z", "g[b] = 2")
    assert result.statistic == pytest.approx(f_between(restricted, full), rel=1e-10)
    assert result.df == (2, 295)
    assert "x = z; g[b] = 2" in repr(result)


@pytest.mark.parametrize(
    "text",
    [
        "2*x - z == 1",
        "2*x = z + 1",
        "x*2 - 1 - z",
        "x - z/2 = .5",
        "-(z - 2*`x`) = 3 - 2",
        "x+x-z=1",
    ],
)
def test_an_equation_may_be_written_in_any_way(fit, text):
    assert fit.test(text).statistic == pytest.approx(fit.test("2*x - z = 1").statistic, rel=1e-12)


def test_words_matrices_and_named_weights_agree(fit):
    matrix = [[0, 1, -1, 0, 0], [0, 0, 1, 0, 0]]
    named = [{"x": 1, "z": -1}, {"z": 1}]
    results = [
        fit.test("x = z = 1"),
        fit.test("x = 1, z = 1"),
        fit.test("x = 1", "z = 1", "x + z = 2", "0.1*x + 0.2*z = 0.3"),
        fit.test(matrix[0], "z = 1"),
        fit.test(pd.Series(named[0]), "z = 1"),
        fit.test(named, value=[0, 1]),
        fit.test(pd.DataFrame(named).fillna(0)[["z", "x"]], value=[0, 1]),
    ]
    expected = fit.test(np.array(matrix), value=[0, 1])
    assert_allclose([result.statistic for result in results], expected.statistic, rtol=1e-12)
    assert {result.df for result in results} == {(2, 295)}


@pytest.mark.parametrize(
    ("term", "rest"),
    [
        ("g", "h + poly(x, 2)"),
        ("C(h, ref='v')", "g + poly(x, 2)"),
        ("h", "g + poly(x, 2)"),
        ("poly(x,2)", "g + h"),
    ],
)
def test_a_terms_name_tests_dropping_it(data, term, rest):
    full = lr.ols("y ~ g + C(h, ref='v') + poly(x, 2)", data)
    expected = f_between(lr.ols(f"y ~ {rest}", data), full)
    assert full.test(term).statistic == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("term", ["x:g:h", "h:g:x", "g:x:h", "h : `x` : g"])
def test_an_interactions_parts_may_come_in_any_order(data, term):
    fit = lr.ols("y ~ x * g * h", data)
    assert fit.test(term).statistic == pytest.approx(fit.anova().f["x:g:h"], rel=1e-10)


AWKWARD = ["my var", "año", "class", "a.b", "a-b", "2020", "x = 1", "a:b", "w (kg)", "#[", "a,b"]


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_column_is_named_in_backticks_or_alone(data, name):
    X = pd.DataFrame({name: data.x, "a": data.z, "b": data.w, "x": data.period})
    for fit in (lr.ols(X, data.y), lr.ols("y ~ .", X.assign(y=data.y))):
        assert fit.test(f"2*`{name}` = a").estimate == pytest.approx(fit.coef @ [0, 2, -1, 0, 0])
        assert fit.test(f"`{name}`").estimate == pytest.approx(fit.coef.iloc[1])
        assert fit.test(fit.coef.index[1]).estimate == pytest.approx(fit.coef.iloc[1])


@pytest.mark.parametrize("level", ["b c", "x = 1", "1-2", "(0, 5]", "it's", "a`b", "é#", "a]", ""])
def test_a_coefficient_is_named_as_the_table_shows_it(data, level):
    data["my g"] = pd.Categorical(data.g).rename_categories(["first", level, "c"])
    fit = lr.ols("y ~ `my g` * log(w) + I(x^2) + I(x > 3)", data)
    for name, estimate in fit.coef.iloc[1:].items():
        result = fit.test(f"2*{name} - Intercept = 1")
        assert result.estimate == pytest.approx(2 * estimate - fit.coef["Intercept"])
        if "`" not in name:
            assert fit.test(f"`{name}` = 1").estimate == pytest.approx(estimate)


def test_levels_that_differ_by_a_space_are_told_apart(data):
    fit = lr.ols("y ~ g", data.assign(g=data.g.map({"a": "a", "b": "b c", "c": "bc"})))
    assert fit.test("`g[b c]` - `g[bc]`").estimate == pytest.approx(fit.coef @ [0, 1, -1])


@every_covariance
def test_an_aliased_fit_tests_what_it_can_estimate_and_refuses_the_rest(data, cov):
    fit = with_aliasing("y ~ x + double + z", data.assign(double=2 * data.x), cov=cov)
    expected = lr.ols("y ~ x + z", data, cov=cov).test("x = 1", "z").statistic
    assert fit.test("x + 2*double = 1", "z").statistic == pytest.approx(expected, rel=1e-9)
    for hypothesis in ("x", "double = 0", "x + double = 1", [0, 1, 0, 0]):
        with pytest.raises(lr.ModelError, match=r"cannot estimate.*double = 2\*x"):
            fit.test(hypothesis)


def test_a_term_with_an_empty_cell_loses_a_degree_of_freedom(data):
    data = data.query("g != 'a' or h != 'u'")
    fit = with_aliasing("y ~ g * h", data)
    assert fit.test("g:h").df[0] == 3
    assert fit.test("g:h").statistic == pytest.approx(f_between(lr.ols("y ~ g + h", data), fit))


def test_an_empty_cells_mean_and_slope_are_separate_dependencies(data):
    data = data.query("g != 'a' or h != 'u'")
    fit = with_aliasing("y ~ g * h * x", data)
    X = pd.DataFrame(np.asarray(lr.design_matrix("~ g * h * x", data)), columns=fit.coef.index)
    rest = X.drop(columns=X.filter(regex=r"^g\[.\]:h\[.\]$").columns)
    restricted = with_aliasing(rest, data.y.to_numpy(), intercept=False)
    assert fit.test("g:h").df[0] == 3
    assert fit.test("g:h").statistic == pytest.approx(f_between(restricted, fit), rel=1e-9)


@pytest.mark.parametrize("product", ["z:copy", "I(copy^2)"])
def test_an_aliased_part_of_a_kept_product_changes_nothing(data, product):
    data["copy"] = 2 * data.x + 1
    fit = with_aliasing(f"y ~ x + z + {product} + copy", data)
    plain = lr.ols(f"y ~ x + z + {product}", data)
    result = fit.test("x + 2*copy = 1")
    assert result.statistic == pytest.approx(plain.test("x = 1").statistic, rel=1e-9)
    for kind in (2, 3):
        assert_allclose(fit.anova(kind).loc[product], plain.anova(kind).loc[product], rtol=1e-9)
    assert_allclose(fit.tidy().drop("copy"), plain.tidy(), rtol=1e-9)


@pytest.mark.parametrize("origin", [1990, 1_700_000_000])
def test_joint_tests_of_a_raw_polynomial_far_from_zero_are_exact(origin):
    t, y = origin + np.arange(30), np.random.default_rng(2).normal(size=30)
    fit = lr.ols("y ~ t + I(t^2) + I(t^3)", {"t": t, "y": y})
    columns = [exact.rationals(t) ** power for power in range(4)]
    rss = exact.least_squares(columns, y).rss
    for dropped in ([2, 3], [1, 2], [0, 1], [1, 3], [1, 2, 3], [0, 1, 2]):
        rest = exact.least_squares([c for i, c in enumerate(columns) if i not in dropped], y).rss
        expected = float((rest - rss) / len(dropped) / (rss / 26))
        assert fit.test(*fit.coef.index[dropped]).statistic == pytest.approx(expected, rel=1e-10)


@every_covariance
def test_a_combination_that_cancels_equals_the_prediction(data, cov):
    data["t"] = 1990 + data.period
    fit = lr.ols("y ~ t + I(t^2) + I(t^3)", data, cov=cov)
    result = fit.test([2000**power for power in range(4)])
    expected = fit.predict({"t": 2000}, interval="confidence").iloc[0, :4].astype(float)
    assert_allclose([result.estimate, result.se, result.lower, result.upper], expected, rtol=1e-10)


@pytest.mark.parametrize("size", ["1e-300", "1e300"])
def test_the_size_of_the_weights_changes_no_statistic(fit, size):
    assert fit.test(f"{size}*x = {size}").statistic == pytest.approx(fit.test("x = 1").statistic)
    both = fit.test(f"{size}*x + {size}*z", f"x / {size}")
    assert both.statistic == pytest.approx(fit.test("x", "z").statistic)


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        (["xx = 0"], "Did you mean 'x'"),
        (["g[a] = 0"], "level"),
        (["g = 0"], "no coefficient 'g'"),
        (["x / 0 = 1"], "other than 0"),
        (["(x > 1) = 1"], "is an equation"),
        (["x > 0"], "operator"),
        (["x = x"], "says nothing"),
        (["x = 1e999"], "too large"),
        (["x = 1", "2*x = 3"], "contradict"),
        ([""], "ends"),
        ([[0, 1]], "5 coefficients"),
        ([[0, 0, 0, 0, 0]], "not all of them zero"),
        ([[0, np.nan, 1, 0, 0]], "finite"),
        ([{"x": np.nan, "z": 1}], "finite"),
        ([{"xx": 1}], "Did you mean"),
        ([[0, 1j, 1, 0, 0]], "matrix of"),
        ([["x = 0", "z = 0"]], "separate arguments"),
        ([pd.DataFrame([[1, 2]], columns=["x", "x"])], "twice"),
        ([pd.Series([1, 2], ["x", "x"])], "twice"),
        ([None], "hypothesis"),
    ],
)
def test_a_bad_hypothesis_says_what_is_wrong(fit, hypotheses, message):
    with pytest.raises(lr.LinregError, match=message):
        fit.test(*hypotheses)


@pytest.mark.parametrize("value", [[1, 2], 1j, np.nan, "one"])
def test_a_bad_value_is_an_error(fit, value):
    with pytest.raises(lr.LinregError):
        fit.test([0, 1, 0, 0, 0], value=value)
    with pytest.raises(lr.OptionError, match="write it in"):
        fit.test("x", value=value)


def test_any_text_gives_a_result_or_an_error_of_the_library():
    fit, rng = lr.ols("y ~ x * g + I(z^2)", sample(60)), random.Random(0)
    operands = [*fit.coef.index, "g", "`x`", "0", "2", "1e308", "1e-320", "(x - 1)", "f(x, a=1)"]
    operators = [*"++--**/==,:", "=="]
    junk = [*"()[]`'\"^~!<&|.\\\n é", "%in%", "**", "'a'", "", "(" * 150, "-" * 300]
    answered = 0
    for _ in range(3000):
        pieces = [
            rng.choice(junk if rng.random() < 0.1 else operators if i % 2 else operands)
            for i in range(rng.choice([1, 3, 3, 5, 7, 9]))
        ]
        try:
            result = fit.test("".join(pieces))
        except lr.LinregError:
            continue
        assert 0 <= result.p_value <= 1, pieces
        answered += 1
    assert answered > 300


def test_terms_whose_names_differ_only_by_a_space_are_told_apart():
    data = {"y": np.arange(12) ** 2 % 7, "a b": list("pqr") * 4, "ab": list("ssttuu") * 2}
    fit = lr.ols("y ~ `a b` + ab", data)
    assert_allclose([fit.test("a b").statistic, fit.test("ab").statistic], fit.anova().f[:2])

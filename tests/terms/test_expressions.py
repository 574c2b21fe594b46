"""Arithmetic in formulas, what it learns, and the caller's own functions."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

x, z, y = np.random.default_rng(9).uniform(1, 3, (3, 30))
k = np.resize([1.0, 2, 3, 4, 5], 30)
g = np.resize(list("abc"), 30)
DATA = pd.DataFrame({"x": x, "z": z, "y": y, "k": k, "g": g})
STANDARD = (x - x.mean()) / x.std(ddof=1)

VALUES = {
    "I(k^2)": k**2,
    "I(-x^2)": -(x**2),
    "I(2^k^2)": 2 ** (k**2),
    "I(x^-1)": 1 / x,
    "I(x - z - k)": x - z - k,
    "I(x / z * k)": x / z * k,
    "I((2 * x * z)^3 / 4)": (2 * x * z) ** 3 / 4,
    "I(x > 2 & !(k == 3))": (x > 2) & (k != 3),
    "I(g != 'a' | k <= 2)": (g != "a") | (k <= 2),
    "np.log(x)": np.log(x),
    "sqrt(abs(sin(x) - cos(z)))": np.sqrt(np.abs(np.sin(x) - np.cos(z))),
    "sin(2 * pi * x / 7)": np.sin(2 * np.pi * x / 7),
    "I(np.pi * x^2)": np.pi * x**2,
    "pmin(x, 2)": np.minimum(x, 2),
    "pmax(1.5, x, z)": np.max([x, z], axis=0).clip(1.5),
    "np.maximum(np.minimum(x, mean(x)), 1.2)": x.clip(1.2, x.mean()),
    "log(x, 3)": np.log(x) / np.log(3),
    "log(x, base=exp(1))": np.log(x),
    "log(k, z)": np.log(k) / np.log(z),
    "I(log(10^k, 10) == 3)": k == 3,
    "I(x - mean(x))": x - x.mean(),
    "I(x / sd(x))": x / x.std(ddof=1),
    "center(log(x))": np.log(x) - np.log(x).mean(),
    "I(scale(x)^2)": STANDARD**2,
    "center(scale(x)^2)": STANDARD**2 - np.mean(STANDARD**2),
}


@pytest.mark.parametrize("term", VALUES)
def test_an_expression_has_its_value_in_the_fit_and_on_a_few_new_rows(term):
    expected = VALUES[term].astype(float)
    matrix = lr.design_matrix(f"~ 0 + {term}", DATA)
    assert_allclose(matrix.iloc[:, 0], expected, rtol=1e-12)
    assert_allclose(matrix.transform(DATA.iloc[:2]).iloc[:, 0], expected[:2], rtol=1e-12)
    fit, by_hand = lr.ols(f"y ~ {term}", DATA), lr.ols(expected, y)
    assert_allclose(fit.coef, by_hand.coef, rtol=1e-10)
    assert_allclose(fit.predict(DATA.iloc[:2]), by_hand.fitted[:2], rtol=1e-12)


@pytest.mark.parametrize("value", [0, -1])
def test_the_log_of_a_value_that_is_not_positive_names_the_term_and_row(value):
    fit = lr.ols("y ~ log(x)", DATA)
    data = DATA.assign(x=np.where(DATA.index == 17, value, x))
    for call in (
        lambda: lr.ols("y ~ log(x)", data),
        lambda: lr.ols("log(x) ~ y", data),
        lambda: lr.ols("y ~ offset(log(x))", data),
        lambda: lr.ols("y ~ I(log(x) > 0)", data),
        lambda: lr.design_matrix("~ log(x)", data),
        lambda: fit.predict(data),
        lambda: fit.metrics(data),
    ):
        with pytest.raises(lr.DataError, match=r"log\(x\) is not a finite number at row 17"):
            call()


def test_an_offset_has_coefficient_one_in_the_fit_and_in_predictions():
    fit, by_hand = lr.ols("y ~ x + offset(2 * z)", DATA), lr.ols(x, y - 2 * z)
    assert_allclose(fit.tidy(), by_hand.tidy(), rtol=1e-10)
    assert_allclose(fit.fitted + fit.residuals, y, rtol=1e-12)
    assert_allclose(fit.predict({"x": 2, "z": 50}), by_hand.predict(2) + 100, rtol=1e-12)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(g)", "'g' holds labels"),
        ("I(g == 'q')", "'q' is not a level of 'g'"),
        ("I(1 < x < 2)", "join two comparisons"),
        ("log(x, 1)", r"log\(x, 1\) is not a finite number"),
        ("log(x, 0)", r"log\(x, 0\) is not a finite number"),
        ("log(x, b=2)", r"Write log\(x\) or log\(x, base\)"),
        ("pmin(x)", "wrong number of arguments"),
        ("pmax(g, 1)", "'g' holds labels"),
        ("x + pi", "no column 'pi'"),
        ("scale(0 * x)", "all the same"),
    ],
)
def test_a_misused_expression_is_explained(term, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols(f"y ~ {term}", DATA)


def test_own_functions_get_columns_constants_and_keywords():
    functions = {"clip": np.clip, "is_": lambda labels, level: labels == level}
    fit = lr.ols("y ~ clip(x, 1.5, a_max=2) + is_(g, 'b')", DATA, functions=functions)
    by_hand = lr.ols(np.c_[x.clip(1.5, 2), g == "b"], y)
    assert_allclose(fit.coef, by_hand.coef, rtol=1e-12)
    assert_allclose(fit.predict({"x": 9, "g": "b"}), by_hand.predict([2, 1]), rtol=1e-12)


def test_a_function_that_writes_to_its_argument_harms_nothing():
    functions = {"square": lambda values: np.square(values, out=values)}
    fit = lr.ols("y ~ square(x) + x", DATA, functions=functions)
    assert_allclose(fit.coef, lr.ols("y ~ I(x^2) + x", DATA).coef, rtol=1e-10)


@pytest.mark.parametrize("name", ["x", "z", "k"])
@pytest.mark.parametrize(
    "function",
    [
        lambda values: values - values.mean(),
        lambda values: values / values.max(),
        lambda values: values - values.min(),
        lambda values: values / values.std(ddof=1),
        lambda values: values > np.median(values),
        np.cumsum,
    ],
)
def test_a_function_that_looks_at_other_rows_fits_but_does_not_predict(function, name):
    fit = lr.ols(f"y ~ f({name})", DATA, functions={"f": function})
    assert_allclose(fit.fitted, lr.ols(function(DATA[name]), y).fitted, rtol=1e-12)
    with pytest.raises(lr.FormulaError, match="depends on the other rows"):
        fit.predict(DATA.iloc[:1])


def test_an_error_in_a_function_names_the_call_and_keeps_its_cause():
    with pytest.raises(lr.FormulaError, match=r"erf\(x\) raised TypeError.*array") as caught:
        lr.ols("y ~ erf(x)", DATA, functions={"erf": math.erf})
    assert isinstance(caught.value.__cause__, TypeError)


def test_a_function_is_not_called_when_no_new_row_is_complete():
    fit = lr.ols("y ~ erf(x)", DATA, functions={"erf": np.vectorize(math.erf)})
    assert fit.predict({"x": np.nan}).isna().tolist() == [True]


@pytest.mark.parametrize(
    "function", [np.diff, np.mean, lambda values: values * np.nan, lambda values: np.c_[x, x]]
)
def test_a_function_must_return_a_finite_number_for_each_row(function):
    with pytest.raises(lr.LinregError, match=r"f\(x\)"):
        lr.ols("y ~ f(x)", DATA, functions={"f": function})


def test_an_unused_lambda_does_not_stop_a_fit_from_being_pickled():
    fit = lr.ols("y ~ tanh(x)", DATA, functions={"tanh": np.tanh, "unused": lambda values: values})
    assert pickle.loads(pickle.dumps(fit)).predict(2).equals(fit.predict(2))


def test_a_column_named_pi_wins_over_the_number_and_the_fit_remembers_which_it_was():
    with_pi = DATA.assign(pi=z)
    column, number = (lr.ols("y ~ I(x - pi)", data) for data in (with_pi, DATA))
    assert_allclose(column.coef, lr.ols(x - z, y).coef, rtol=1e-12)
    for fit in (column, number):
        assert_allclose(lr.from_json(fit.to_json()).predict(with_pi), fit.fitted, rtol=1e-12)
    assert lr.design_matrix("~ I(np.pi * pi)", with_pi).iloc[0, 1] == math.pi * z[0]


def test_extremes_bases_and_pi_work_in_streams_groups_and_saved_fits():
    formula = "log(y, 3) ~ pmin(x, z, 2.5) + pmax(x, mean(x)) + cos(pi * z) + log(k, base=2)"
    fit = lr.ols(formula, DATA)
    streamed = lr.ols_stream(formula, lambda: [DATA[:7], DATA[7:]])
    for other in (streamed, lr.from_json(fit.to_json())):
        assert_allclose(other.predict(DATA, scale="original"), 3**fit.fitted, rtol=1e-10)
    in_group = lr.ols(formula, DATA[g == "b"])
    assert_allclose(lr.ols_by(formula, DATA, by="g").coef.loc["b"], in_group.coef, rtol=1e-10)


@pytest.mark.parametrize(
    ("term", "slopes"),
    [
        ("pmin(x^2, 4)", [3, 0, 0]),
        ("pmax(x^2, 4)", [0, 4, 5]),
        ("pmin(x, 4 - x)", [1, -1, -1]),
        ("log(x, 3)", 1 / (np.array([1.5, 2, 2.5]) * np.log(3))),
        ("log(3, x)", -np.log(3) / (np.array([1.5, 2, 2.5]) * np.log([1.5, 2, 2.5]) ** 2)),
        ("sin(pi * x)", [0, np.pi, 0]),
    ],
)
def test_slopes_are_exact_and_at_a_corner_look_towards_larger_values(term, slopes):
    fit = lr.ols(f"y ~ {term} + x", DATA)
    found = fit.effect("x", 0, at=[1.5, 2, 2.5])["estimate"]
    assert_allclose(found, fit.coef.iloc[1] * np.array(slopes) + fit.coef["x"], rtol=1e-13)


def test_a_base_below_one_is_undone_and_a_capped_response_is_not():
    falling, rising = (
        lr.ols(f"{left} ~ x", DATA).predict(DATA, "prediction", scale="original")
        for left in ("log(y, 0.5)", "log(y)")
    )
    pd.testing.assert_frame_equal(falling, rising, rtol=1e-10)
    for left in ("pmin(y, 2)", "log(2, y)"):
        with pytest.raises(lr.ModelError, match="no known inverse"):
            lr.ols(f"{left} ~ x", DATA).predict(DATA, scale="original")

"""A fit that is saved and read back is the fit without its rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.fit.test_without_rows import ANSWERED, assert_same, outcome, stripped
from tests.kinds_of_fit import FUNCTIONS, KINDS, fit_of, intervals, new_data, table

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")


@pytest.mark.parametrize("kind", KINDS)
def test_every_answer_is_the_same_to_the_last_bit(kind):
    fit, new = fit_of(kind), new_data(kind)
    again = lr.from_json(fit.to_json(), functions=FUNCTIONS)
    for name, ask in ANSWERED.items():
        print(name)
        assert_same(outcome(ask, again, new), outcome(ask, fit, new))
    assert str(again.summary()) == str(stripped(fit).summary())


@pytest.mark.parametrize("kind", KINDS)
def test_saving_again_gives_the_same_text(kind):
    text = fit_of(kind).to_json()
    assert lr.from_json(text.encode(), functions=FUNCTIONS).to_json() == text


@pytest.mark.parametrize("seed", range(40))
def test_random_designs_at_any_scale_predict_bit_for_bit(seed):
    random = np.random.default_rng(seed)
    n, p = random.choice([30, 3000]), random.integers(2, 8)
    X = random.normal(size=(n, p))
    X[:, -1] = X[:, 0] + X[:, -1] * random.choice([0, 1e-9, 1e-4, 1])
    y = X.sum(axis=1) + random.normal(size=n) * random.choice([0, 1e-8, 1])
    units = 10.0 ** random.integers(-70, 70, p + 1)
    X = (X + random.choice([0, 1e3, 1e6], p)) * units[1:]
    data = pd.DataFrame(X).add_prefix("x").assign(y=y * units[0], g=np.resize(list("abc"), n))
    formula = random.choice(["y ~ .", "y ~ 0 + .", "y ~ . + x0:x1 + x0:g"])
    fit = lr.ols(str(formula), data, cov=str(random.choice(["classical", "HC1"])))
    again = lr.from_json(fit.to_json())
    for ask in (lambda f: intervals(f, data), lambda f: intervals(f, data[:1]), lr.Fit.tidy):
        assert_same(ask(again), ask(fit))
    assert_same(again.vcov, fit.vcov)


def test_a_segmented_fit_keeps_the_model_without_its_breaks():
    ours = lr.from_json(fit_of("bend").to_json())._state.estimate.findings.without
    theirs = fit_of("bend")._state.estimate.findings.without
    assert ours.formula == theirs.formula
    assert_same(ours.transform(table()), theirs.transform(table()))


@pytest.mark.parametrize("make", [lr.ols, lr.rlm, lambda *given: lr.segmented(*given, on="x")])
def test_the_text_does_not_grow_with_the_rows_and_names_none(make):
    few, many = (make("y ~ x + g", table(0, n)).to_json() for n in (80, 8000))
    assert len(many) < 1.3 * len(few) < 6000
    assert "row1" not in many


def test_columns_that_the_model_does_not_use_are_not_named():
    data = table()[["y", "x", "w", "h"]].rename(columns={"w": "secret"})
    best = lr.stepwise(lr.ols("y ~ x + center(secret) + h", data), criterion="bic").best
    assert "secret" not in best.to_json() + lr.ols("y ~ x", data).to_json()


@pytest.mark.parametrize("kind", ["saturated", "perfect", "aliased", "named arrays"])
def test_the_text_is_strict_json_in_ascii(kind):
    text = fit_of(kind).to_json()
    assert text.isascii()
    assert json.loads(text, parse_constant=pytest.fail)["format"] == 2


def test_own_functions_are_asked_for_and_not_called_by_reading():
    text = fit_of("own functions").to_json()
    with pytest.raises(lr.ArgumentError, match=r"your own 'log', 'twice'.*functions="):
        lr.from_json(text, functions={"tanh": np.tanh})
    with pytest.raises(lr.ArgumentError, match="dict of names"):
        lr.from_json(text, functions=[np.tanh])
    assert lr.from_json(text, functions=dict.fromkeys(FUNCTIONS, pytest.fail)).nobs == 80


def test_a_function_that_depends_on_other_rows_still_cannot_predict():
    functions = {"demean": lambda x: x - x.mean()}
    text = lr.ols("y ~ demean(x)", table(), functions=functions).to_json()
    with pytest.raises(lr.FormulaError, match="depends on the other rows"):
        lr.from_json(text, functions=functions).predict({"x": [1, 2]})


def test_a_fit_that_was_read_can_be_pickled_and_says_why_it_has_no_rows():
    again = pickle.loads(pickle.dumps(lr.from_json(fit_of("splines").to_json())))
    assert_same(again.tidy(), fit_of("splines").tidy())
    with pytest.raises(lr.ModelError, match=r"residuals needs the rows.*read from JSON"):
        _ = again.residuals


def test_the_deepest_formula_can_be_saved():
    fit = lr.ols(f"y ~ {'abs(' * 100}x{')' * 100}", table())
    assert_same(lr.from_json(fit.to_json()).predict(table()), fit.predict(table()))

"""A fit made from another is the fit that the whole call would give."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

import linreg as lr
from tests.kinds_of_fit import FUNCTIONS, table

DATA = table().assign(
    flag=lambda d: d.z > 0,
    dose=lambda d: (d.k / 10).astype("float32"),
    ordered=lambda d: pd.Categorical(d.g, ["c", "a", "b"]),
)


def assert_same(ours, theirs):
    assert_frame_equal(ours.tidy(), theirs.tidy(), rtol=1e-9)
    assert_index_equal(ours.residuals.index, theirs.residuals.index)
    assert ours.summary().to_text().split(":")[0] == theirs.summary().to_text().split(":")[0]


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ x + z", "log(.) ~ . - x + poly(x, 2)", "log(y) ~ z + poly(x, 2)"),
        ("y ~ x + z", "~ .^2", "y ~ x + z + x:z"),
        ("y ~ x + z", ". - z", "y ~ x"),
        ("y ~ x + g", ". ~ . - 1", "y ~ 0 + x + g"),
        ("y ~ 0 + x + offset(z)", ". ~ . + I(x^2)", "y ~ 0 + x + I(x^2) + offset(z)"),
        ("y ~ 0 + x", ". ~ . + 1", "y ~ x"),
        ("y ~ 1", "I(2 * .) ~ .", "I(2 * y) ~ 1"),
        ("y + 1 ~ x", "I(2 * .) ~ .", "I(2 * (y + 1)) ~ x"),
        ("y ~ x + z", "z ~ x", "z ~ x"),
        ("y ~ k", ". ~ C(k)", "y ~ C(k)"),
        ("y ~ C(k)", ". ~ k", "y ~ k"),
        ("y ~ x + ordered + flag", ". ~ . + x:ordered", "y ~ x + ordered + flag + x:ordered"),
        ("y ~ dose", ". ~ I(dose > 0.2)", "y ~ I(dose > 0.2)"),
        ("y ~ day + wait", ". ~ . + I(day^2)", "y ~ day + wait + I(day^2)"),
        ("y ~ `TRUE` + x", ". ~ . - x", "y ~ `TRUE`"),
        ("y ~ moment + x", ". ~ . - x", "y ~ moment"),
        ("y ~ `größe (m²)` + z", ". ~ . - z", "y ~ `größe (m²)`"),
    ],
)
def test_a_dot_is_what_was_there(old, change, new):
    fit = lr.ols(old, DATA).update(change)
    assert fit.design.formula == new
    assert_same(fit, lr.ols(new, DATA))
    np.testing.assert_allclose(fit.predict(DATA), fit.fitted, rtol=1e-9)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lr.ols, {"weights": "w", "freq": "k", "center": True, "cov": lr.Cluster("firm")}),
        (lr.ols, {"weights": DATA.w, "cov": lr.HAC(2, time="day")}),
        (lr.rlm, {"loss": "bisquare", "tuning": 4, "weights": "w"}),
        (lr.segmented, {"on": "x", "cov": "HC1", "center": True}),
    ],
)
def test_the_estimator_and_its_options_stay(function, options):
    fit, whole = (function(text, DATA, **options) for text in ("y ~ x + g", "y ~ x + g + z"))
    assert_same(fit.update(), fit)
    assert_same(fit.update(". ~ . + z", DATA), whole)
    assert_same(fit.update(". ~ . + z", DATA[["z"]].iloc[::-1]), whole)
    assert_same(whole.update(". ~ . - z"), fit)


def test_new_rows_take_the_options_that_name_columns():
    options = {"weights": "w", "cov": lr.Cluster("firm"), "center": True}
    fit, other = lr.ols("y ~ poly(x, 2) + z", DATA, **options), table(1, 50)
    assert_same(fit.update(data=other), lr.ols("y ~ poly(x, 2) + z", other, **options))
    with pytest.raises(lr.OptionError, match="Give weights= too"):
        lr.ols("y ~ x", DATA, weights=DATA.w).update(data=other)


@pytest.mark.parametrize(
    "options",
    [
        {"cov": lr.Cluster(DATA.firm // 2)},  # still named "firm", as another column is
        {"cov": lr.Cluster(["k", DATA.firm.to_numpy()])},
        {"cov": lr.HAC(2, time=DATA.day.to_numpy())},
        {"weights": DATA.w},
        {"freq": DATA.k},
    ],
)
@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
def test_values_hold_for_the_rows_that_had_them_and_for_no_others(options):
    for old, new in [("y ~ x", "y ~ gappy"), ("y ~ gappy", "y ~ gappy + z:x")]:
        fit = lr.ols(old, DATA, **options)
        assert_same(fit.update(new, DATA), lr.ols(new, DATA, **options))
    for formula, data in [("y ~ x", DATA), (None, table(1, 50))]:
        with pytest.raises(lr.OptionError, match=f"Give {next(iter(options))}= too"):
            fit.update(formula, data)


@pytest.mark.parametrize(
    "derive", [lr.Fit.uncentered, lambda fit: lr.stepwise(fit).best, lambda fit: lr.boxcox(fit).fit]
)
def test_a_derived_fit_remembers_the_name_of_its_weights(derive):
    derived, other = (
        derive(lr.ols("line ~ x + h", DATA.assign(line=DATA.y**2), weights="w", center=True)),
        table(1, 50),
    )
    expected = lr.ols("y ~ x", other, weights="w")
    assert_same(derived.update("y ~ x", other, center=False), expected)


def test_a_selected_model_says_so_while_its_terms_and_rows_stay():
    best = lr.stepwise(lr.ols("y ~ x + z + h", DATA)).best
    fits = best.update(cov="HC3"), lr.rlm(best), best.update(data=table(1))
    assert ["selection" in str(fit.summary()) for fit in fits] == [True, True, False]


def test_an_option_may_name_the_old_weights_or_an_added_column():
    fit = lr.ols("y ~ z", DATA, weights="w")
    assert_same(lr.rlm(fit, weights="w"), lr.rlm("y ~ z", DATA, weights="w"))
    broken = lr.segmented(fit, on="x", data=DATA[["x"]])
    assert_same(broken, lr.segmented("y ~ z", DATA, on="x", weights="w"))


def test_options_can_be_changed_and_taken_away():
    fit = lr.ols("y ~ x * z", DATA, weights="w", center=True, cov="HC3")
    plain = fit.update(weights=None, center=False, cov="classical")
    assert_same(plain, lr.ols("y ~ x * z", DATA))
    assert_same(plain.update(weights=DATA.w, center=True, cov="HC3"), fit)
    assert_same(plain.update(data=DATA[["w"]], weights="w", center=True, cov="HC3"), fit)
    assert_same(lr.rlm(plain).update(loss="bisquare"), lr.rlm("y ~ x * z", DATA, loss="bisquare"))
    twice = plain.update(". ~ twice(x)", functions=FUNCTIONS).update(". ~ . + I(x^2)")
    assert_same(twice, lr.ols("y ~ twice(x) + I(x^2)", DATA, functions=FUNCTIONS))


BY_FIRM, PAIRS = lr.Cluster("firm"), lr.Bootstrap(cluster="firm", draws=19)
WILD = lr.Bootstrap("wild", "firm", draws=19)


@pytest.mark.parametrize(
    ("estimator", "options", "cov"),
    [
        (lr.ols, {}, WILD),
        (lr.ols, {"weights": "w"}, "HC3"),
        (lr.segmented, {"on": "x"}, BY_FIRM),
        (lr.rlm, {}, PAIRS),
        (lr.quantreg, {}, PAIRS),
        (lr.gls, {"unit": DATA.firm}, PAIRS),
    ],
)
def test_a_fit_hands_its_covariance_on(estimator, options, cov):
    fit = lr.ols("y ~ x + z", DATA, cov=cov, weights=options.get("weights"))
    assert_same(estimator(fit, **options), estimator("y ~ x + z", DATA, cov=cov, **options))
    assert_same(estimator(fit, cov="classical", **options), estimator("y ~ x + z", DATA, **options))


def test_a_covariance_is_handed_on_to_other_terms_and_rows():
    fit, other = lr.ols("y ~ x + z", DATA, cov=BY_FIRM), table(1)
    assert_same(lr.ols(fit, data=other), lr.ols("y ~ x + z", other, cov=BY_FIRM))
    assert_same(fit.update(cov=None), fit)
    two_stages = lr.iv(fit, formula=". ~ . | z ~ w", data=DATA[["w"]])
    assert_same(two_stages, lr.iv("y ~ x | z ~ w", DATA, cov=BY_FIRM))
    assert_same(lr.ols(two_stages), fit)


@pytest.mark.parametrize(
    ("estimator", "options", "cov"),
    [
        (lr.rlm, {}, BY_FIRM),
        (lr.quantreg, {}, BY_FIRM),
        (lr.gls, {}, "HC1"),
        (lr.gls, {}, lr.Bootstrap(draws=19)),
        (lr.segmented, {"on": "x"}, WILD),
    ],
)
def test_a_covariance_that_cannot_be_kept_is_lost_with_a_warning(estimator, options, cov):
    fit = lr.ols("y ~ x + z", DATA, cov=cov)
    with pytest.warns(lr.ModelWarning, match=r"cannot keep the fit's .* covariance"):
        assert_same(estimator(fit, **options), estimator("y ~ x + z", DATA, **options))
    with pytest.raises(lr.ModelError, match=r"[Bb]ootstrap"):
        estimator(fit, cov=cov, **options)


def test_a_penalty_has_no_errors_to_warn_of():
    fit = lr.ols("y ~ x + z", DATA, cov=BY_FIRM)
    with warnings.catch_warnings(action="error"):
        assert lr.ridge(fit).coef.equals(lr.ridge("y ~ x + z", DATA).coef)


def test_without_data_the_rows_stay_those_of_the_fit():
    with warnings.catch_warnings(action="ignore", category=lr.DataWarning):
        fit = lr.ols("y ~ x + gappy", DATA)
    smaller = fit.update(". ~ x")
    assert_same(smaller, lr.ols("y ~ x", DATA.dropna()))
    assert_index_equal(smaller.dropped_rows, fit.dropped_rows)
    assert lr.compare(smaller, fit)["df"].iloc[1] == 1
    assert fit.update(". ~ x", DATA).nobs == len(DATA)
    clustered = fit.update(cov=lr.Cluster(DATA.firm), weights=DATA.w)
    assert_same(
        clustered, lr.ols("y ~ x + gappy", DATA.dropna(), cov=lr.Cluster("firm"), weights="w")
    )


def test_arrays_stay_arrays():
    X, y = DATA[["x", "z"]].to_numpy(), DATA.y.to_numpy()
    fit = lr.ols(X, y).update(". ~ . + I(x1^2)")
    np.testing.assert_allclose(fit.predict(X), lr.ols("y ~ x + z + I(x^2)", DATA).fitted)
    assert_same(lr.ols(X, y).update(data=(X[:30], y[:30])), lr.ols(X[:30], y[:30]))


@pytest.mark.parametrize("first", [lr.ols, lr.rlm, lr.segmented])
@pytest.mark.parametrize("second", [lr.ols, lr.rlm, lr.segmented])
def test_any_estimator_takes_a_fit_for_its_model_rows_and_weights(first, second):
    options = {"weights": "w", "freq": "k", "center": True}
    fit = first("y ~ x + g", DATA, **options)
    assert_same(second(fit), second("y ~ x + g", DATA, **options))
    assert_same(second(fit, formula=". ~ . - g"), second("y ~ x", DATA, **options))


def test_a_saved_fit_is_updated_from_data():
    saved = lr.from_json(lr.rlm("y ~ x", DATA, loss="bisquare").to_json())
    assert_same(saved.update(data=DATA[:50]), lr.rlm("y ~ x", DATA[:50], loss="bisquare"))
    with pytest.raises(lr.ModelError, match="needs the rows"):
        saved.update(". ~ 1")


def test_a_joined_table_leaves_no_unused_column_in_the_fit():
    secret = DATA[["z"]].assign(salary=123456.789)
    fit = lr.ols("y ~ x", DATA).update(". ~ . + z", secret)
    assert b"salary" not in pickle.dumps(fit)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.update(". ~ . + z"), "no column 'z'.*data="),
        (lambda fit: fit.update(loss="huber"), "from ols has no keyword 'loss'"),
        (lambda fit: lr.rlm(fit).update(solver="qr"), "from rlm has no keyword 'solver'"),
        (lambda fit: lr.rlm(fit).update(loss="l1"), "loss='l1' is not valid"),
        (lambda fit: fit.update(3), "formula is text"),
        (lambda fit: fit.update(". ~ . + z", DATA[["z"]][:9]), "9 values"),
        (lambda fit: lr.rlm(fit, DATA), "data= by name"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, message):
    with pytest.raises(lr.LinregError, match=message):
        call(lr.ols("y ~ x", DATA))

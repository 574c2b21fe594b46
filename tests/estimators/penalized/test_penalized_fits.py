"""`ridge` and `lasso` as fits: what they minimise, on which rows, and what follows from it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import linreg as lr
from tests.kinds_of_fit import table

DATA = table()
FORMULA = "y ~ x * g + z + double + poly(w, 2) + offset(k / 10)"
BOTH = pytest.mark.parametrize("function", [lr.ridge, lr.lasso])


def wide(n=30, p=80, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ [3, -2, 2] + rng.normal(size=n) / 2


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("formula", [FORMULA, "y ~ 0 + g + x + z", "y ~ x + I(x^2 / 4) + flat"])
def test_the_coefficients_meet_the_conditions_of_the_stated_objective(formula, l1_ratio):
    fit = lr.lasso(formula, DATA, penalty=0.1, l1_ratio=l1_ratio, keep="x", weights="w")
    X, w = fit.design.transform(DATA), DATA.w / DATA.w.sum()
    sd = np.sqrt(w @ (X - w @ X) ** 2).round(14)
    assert_allclose(fit.details.scales, sd, atol=1e-13)
    offset = DATA.k / 10 * ("offset" in formula)
    assert_allclose(fit.fitted, X @ fit.coef + offset, rtol=1e-12)
    sd["x"] = 0
    pull = (w * fit.residuals) @ X - 0.1 * (1 - l1_ratio) * sd**2 * fit.coef
    bound = 0.1 * l1_ratio * sd
    assert_allclose(pull[fit.coef != 0], (bound * np.sign(fit.coef))[fit.coef != 0], atol=1e-10)
    assert (pull.abs() <= bound + 1e-10).all()


def test_the_df_of_ridge_are_the_trace_of_its_hat_matrix_and_give_sigma():
    X, y = wide(12, 20)
    fit = lr.ridge(X, y, penalty=0.3)
    Z = (X - X.mean(0)) / X.std(0)
    df = 1 + np.trace(Z @ np.linalg.solve(Z.T @ Z + 12 * 0.3 * np.eye(20), Z.T))
    assert_allclose([fit.details.df, fit.df_model, fit.df_resid], [df, df - 1, 12 - df])
    assert_allclose(fit.sigma**2, fit.residuals @ fit.residuals / (12 - df))
    assert np.isnan(fit.update(penalty=1e-3).sigma)


@BOTH
def test_no_penalty_is_least_squares(function):
    assert_allclose(function("y ~ x * g", DATA, penalty=0).coef, lr.ols("y ~ x * g", DATA).coef)
    with pytest.raises(lr.ModelError, match="double cannot be estimated"):
        function("y ~ x + double", DATA, penalty=0)


def test_ridge_shares_among_duplicates_and_the_lasso_says_that_it_chose():
    fit = lr.ridge("y ~ x + double", DATA, penalty=0.1)
    assert (fit.aliased, fit.coef.x) == ([], pytest.approx(2 * fit.coef.double))
    with pytest.warns(lr.ModelWarning, match="double.* x"):
        assert lr.lasso("y ~ x + double", DATA, penalty=0.1).details.selected == ["x"]


@BOTH
@pytest.mark.parametrize("move", [lambda v: v + 1e9, lambda v: v * 1e-8])
@pytest.mark.parametrize("name", ["x", "y"])
def test_neither_units_nor_origins_change_the_choice_or_the_residuals(function, move, name):
    data = (DATA[["x", "z", "w", "y"]] * 1024).round() / 1024  # which 1e9 does not round
    plain, moved = (
        function("y ~ .", each) for each in (data, data.assign(**{name: move(data[name])}))
    )
    assert moved.details.selected == plain.details.selected
    assert_allclose(moved.details.df, plain.details.df, rtol=1e-9)
    assert_allclose(moved.residuals / moved.sigma, plain.residuals / plain.sigma, atol=1e-9)


@pytest.mark.parametrize(("function", "penalty"), [(lr.ridge, "cv1se"), (lr.lasso, 0.05)])
def test_frequency_weights_equal_repeated_rows(function, penalty):
    repeated = function("y ~ x + z + g", DATA.loc[DATA.index.repeat(DATA.k)], penalty=penalty)
    fit = function("y ~ x + z + g", DATA, penalty=penalty, freq="k")
    assert_allclose(fit.details.curve, repeated.details.curve, rtol=1e-9)
    assert_allclose([*fit.coef, *fit.glance()], [*repeated.coef, *repeated.glance()], rtol=1e-9)


@pytest.mark.parametrize(
    "folds", [{"folds": 4, "seed": 3}, {"folds": 3, "groups": DATA.firm}, {"folds": DATA.k}]
)
def test_the_curve_is_what_cross_validate_finds_at_that_penalty(folds):
    fit = lr.lasso("y ~ x + z + g", DATA, l1_ratio=0.5, **folds)
    found = lr.cross_validate(fit.update(penalty=fit.details.penalty), **folds)
    assert_allclose(fit.details.curve.mse.min(), found.metrics["mse"], rtol=1e-9)


def test_ordered_folds_are_predicted_from_the_earlier_ones():
    fit = lr.ridge("y ~ x + z", DATA, folds=3, ordered=True)
    found = lr.cross_validate(fit.update(penalty=fit.details.penalty), 3, ordered=True)
    assert_allclose(fit.details.curve.mse.min(), found.metrics["mse"], rtol=1e-9)


def test_cross_validate_chooses_the_penalty_again_within_each_fold():
    options = {"folds": 3, "penalty": "cv1se"}
    found = lr.cross_validate(lr.lasso("y ~ x + z + w", DATA, groups=DATA.firm, **options), 2)
    for _, held in DATA.groupby(found.folds):
        rest = DATA.drop(held.index)
        trained = lr.lasso("y ~ x + z + w", rest, groups=rest.firm, **options)
        assert_allclose(found.predictions[held.index], trained.predict(held), rtol=1e-10)


def test_folds_given_as_values_follow_their_rows_and_no_others():
    with pytest.warns(lr.DataWarning, match="Dropped"):
        fit = lr.ridge("y ~ x + gappy", DATA, folds=DATA.k[::-1])
    complete = lr.ridge("y ~ x + gappy", DATA.dropna(), folds=DATA.dropna().k)
    assert_allclose(fit.details.curve, complete.details.curve)
    assert fit.update(". ~ . - x").coef.equals(complete.update(". ~ . - x").coef)
    with pytest.raises(lr.OptionError, match="folds=, but not for these rows"):
        complete.update(data=table(1).dropna())


@pytest.mark.sweep
@BOTH
def test_a_wide_fit_forms_nothing_square(function):
    X, y = wide(12, 1500)
    tracemalloc.start()
    fit = function(X, y, penalty=0.5)
    answers = str(fit.summary()), fit.predict(X), fit.standardized(), fit.effect("x1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500**2
    assert_allclose(answers[1], X @ fit.coef[1:] + fit.coef.iloc[0], atol=1e-12)


def test_the_lasso_finds_three_columns_among_more_than_rows_and_shows_only_its_choice():
    fit = lr.lasso(*wide(), penalty="cv1se")
    assert {"x1", "x2", "x3"} <= set(fit.details.selected)
    text = str(fit.summary())
    shown = [line.split()[0] for line in text.splitlines() if line.startswith("x")]
    assert shown == fit.details.selected
    assert "p-value" not in text
    assert_array_equal(fit.details.path.loc[fit.details.penalty], fit.coef)
    with pytest.raises(lr.DataError, match="ridge or lasso"):
        lr.ols(*wide())


@BOTH
def test_a_saved_or_pickled_fit_is_the_same(function):
    X, y = wide(12, 20)
    fit = function(X + 1e9, y, keep="x2", folds=np.arange(12) % 3)
    for again in (lr.from_json(fit.to_json()), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(again.predict(X + 1e9), fit.predict(X + 1e9))
        assert_frame_equal(again.details.path, fit.details.path, check_exact=True)
        assert_frame_equal(again.details.curve, fit.details.curve, check_exact=True)
        assert repr(again) == repr(fit)


@pytest.mark.parametrize("l1_ratio", [0.5, 0.001])
def test_the_elastic_nets_penalties_reach_a_nearly_free_fit_of_a_large_response(l1_ratio):
    X, y = wide(60, 4)
    fit, free = lr.lasso(X, y * 1e5, l1_ratio=l1_ratio, folds=3), lr.ols(X, y * 1e5)
    assert_allclose(fit.details.path.iloc[-1], free.coef, atol=100)
    assert fit.sigma < 1.05 * free.sigma


def test_a_large_path_is_saved_at_some_penalties_and_its_curve_at_all():
    fit = lr.ridge(*wide(8, 2000))
    again = lr.from_json(text := fit.to_json())
    path = again.details.path
    assert 8 <= len(path) <= 21
    assert {fit.details.penalty, *fit.details.path.index[[0, -1]]} <= {*path.index}
    assert_frame_equal(path, fit.details.path.loc[path.index], check_exact=True)
    assert_frame_equal(again.details.curve, fit.details.curve, check_exact=True)
    assert again.to_json() == text


@pytest.mark.parametrize("formula", ["y ~ x * g + double + I(year^2)", "y ~ 0 + g + x"])
@pytest.mark.filterwarnings("ignore:Aliased")
def test_the_factor_of_a_stream_or_a_saved_fit_gives_the_fit_of_the_rows(formula):
    options = {"penalty": 0.05, "l1_ratio": 0.5, "keep": "x"}
    expected = lr.lasso(formula, DATA, weights="w", **options)
    streamed = lr.ols_stream(formula, [DATA[:30], DATA[30:]], weights="w")
    for old in (streamed, lr.from_json(lr.ols(formula, DATA, weights="w").to_json())):
        fit = lr.from_json(lr.lasso(old, **options).to_json())
        assert_allclose([*fit.coef, fit.sigma], [*expected.coef, expected.sigma], rtol=1e-8)
        assert_allclose(fit.predict(DATA), expected.fitted, rtol=1e-10)
    with pytest.raises(lr.ModelError, match=r"number will do for penalty=.* needs the rows"):
        lr.ridge(streamed)


def test_the_factor_of_another_estimator_is_not_taken_for_the_datas():
    with pytest.raises(lr.ModelError, match="needs the rows"):
        lr.ridge(lr.from_json(lr.rlm("y ~ x", DATA).to_json()), penalty=1)


def test_a_centred_product_cannot_be_put_in_raw_units():
    with pytest.raises(lr.ModelError, match="centred x:z"):
        lr.ridge("y ~ x * z", DATA, center=True).uncentered()


def test_the_plots_show_the_path_and_the_curve():
    fit = lr.lasso("y ~ z + x", DATA)
    found = fit.details
    ax = fit.plot.path(ax=Figure().subplots())
    assert_allclose(ax.lines[0].get_ydata(), found.path.x * DATA.x.std(ddof=0))
    assert [text.get_text() for text in ax.get_legend().texts][:2] == ["x", "z"]
    curve, mark = fit.plot.validation(ax=Figure().subplots()).lines
    assert_array_equal(curve.get_data(), [found.curve.index, found.curve.mse])
    assert mark.get_xdata()[0] == found.penalty


@BOTH
def test_a_constant_response_gives_no_slopes_and_a_warning(function):
    with pytest.warns(lr.ModelWarning, match="sigma is 0"):
        assert function("flat ~ x + z", DATA).coef.tolist() == [1.5, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": -1}, "penalty=-1 is not valid"),
        ({"penalty": "loo"}, "'cv' or 'cv1se'"),
        ({"penalty": np.nan}, "not valid"),
        ({"l1_ratio": 2}, "from 0 to 1"),
        ({"keep": "doubel"}, "'double'"),
        ({"keep": ["x", "double"]}, "double cannot be estimated"),
        ({"folds": 81}, "too few for folds=81"),
        ({"folds": "loo", "freq": "k"}, "Use folds=10"),
        ({"alpha": 1}, "penalty"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.lasso("y ~ x + double", DATA, **options)


def test_a_table_holds_it_beside_least_squares():
    fit = lr.ols("y ~ x + z", DATA)
    assert pd.Series(str(lr.table(fit, lr.ridge(fit))).splitlines()).str.count(r"\*\*\*")[2] == 1


def test_the_differences_of_many_levels_have_no_errors_either():
    fit = lr.ridge("y ~ x + C(i)", table(1, 600).assign(i=np.arange(600) % 300), penalty=0.1)
    pairs = fit.means("i").pairs()
    assert_allclose(pairs.estimate.iloc[0], -fit.coef["i[1]"])
    assert pairs.drop(columns="estimate").isna().all(axis=None)


def test_extreme_units_give_the_same_fit():
    plain, extreme = lr.lasso("y ~ x + z", DATA), lr.lasso("vast ~ huge + tiny", DATA)
    assert_allclose(extreme.coef / [1e100, 1e-20, 1e210], plain.coef, rtol=1e-9)
    assert_allclose(lr.from_json(extreme.to_json()).predict(DATA) / 1e100, plain.fitted, rtol=1e-9)


def test_groups_may_be_named_and_are_then_no_predictor():
    data = DATA[["y", "x", "z", "firm"]]
    fit, expected = (
        lr.ridge("y ~ .", data, groups="firm"),
        lr.ridge("y ~ x + z", data, groups=data.firm),
    )
    for each in (fit, fit.update(), fit.update(data=data), fit.update(". ~ . + x")):
        assert_frame_equal(each.details.curve, expected.details.curve)
    assert lr.cross_validate(fit, 2).metrics.equals(lr.cross_validate(expected, 2).metrics)
    assert str(lr.ols(fit).summary()) == str(lr.ols("y ~ .", data[["y", "x", "z"]]).summary())

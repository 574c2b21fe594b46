"""Predictions and their intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(14).uniform(1, 3, (20, 3)), columns=list("xyw"))
NEW = pd.DataFrame({"x": [1.5, 2.5, 9], "w": [1, 4, 0.5]}, index=list("pqr"))


@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_intervals_follow_from_the_covariance(interval):
    fit = lr.ols("y ~ x", DATA, weights="w")
    is_prediction = interval == "prediction"
    result = fit.predict(NEW, interval, level=0.9, weights="w" if is_prediction else None)
    X = np.c_[np.ones(3), NEW["x"]]
    se = np.sqrt(np.diag(X @ fit.vcov.to_numpy() @ X.T) + is_prediction * fit.sigma**2 / NEW["w"])
    mean, margin = X @ fit.coef, stats.t.ppf(0.95, 18) * se
    assert list(result) == ["fit", "se", "lower", "upper", "extrapolated"]
    assert_allclose(result.iloc[:, :4], np.c_[mean, se, mean - margin, mean + margin], rtol=1e-10)
    assert result["extrapolated"].to_dict() == {"p": False, "q": False, "r": True}


def test_a_prediction_interval_from_a_weighted_fit_needs_the_new_weights():
    fit = lr.ols("y ~ x", DATA, weights="w")
    with pytest.raises(lr.OptionError, match="weights of the new rows"):
        fit.predict(NEW, "prediction")
    expected = fit.predict(NEW, "prediction", weights="w")
    for weights in (NEW["w"].tolist(), NEW["w"].iloc[::-1]):
        assert fit.predict(NEW, "prediction", weights=weights).equals(expected)
    with_gap = fit.predict(NEW.assign(x=[np.nan, 2.5, 9]), "prediction", weights="w")
    assert_allclose(with_gap["se"].iloc[1:], expected["se"].iloc[1:], rtol=1e-13)


@pytest.mark.parametrize("right", ["poly(x, 2)", "poly(x, 2, raw=True)", "x + I(x^2)"])
def test_a_polynomial_beyond_its_range_gives_the_value_with_a_warning(right):
    fit = lr.ols(f"y ~ {right}", DATA)
    with pytest.warns(lr.PredictionWarning, match="x lies outside.*9 at row 'r'"):
        result = fit.predict(NEW)
    assert_allclose(result, np.polyval(np.polyfit(DATA["x"], DATA["y"], 2), NEW["x"]), rtol=1e-9)


def test_a_model_of_the_mean_predicts_once_for_each_new_row():
    result = lr.ols("y ~ 1", DATA).predict(NEW)
    assert result.index.equals(NEW.index)
    assert_allclose(result, DATA["y"].mean(), rtol=1e-14)


def test_a_transformed_response_is_predicted_and_scored_on_the_models_scale():
    fit = lr.ols("log(y) ~ x", DATA)
    by_hand = lr.ols(DATA["x"], np.log(DATA["y"]))
    assert_allclose(fit.predict(NEW), by_hand.predict(NEW), rtol=1e-12)
    assert_allclose(fit.metrics(DATA), by_hand.metrics(), rtol=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "conf"}, "'confidence', 'prediction'"),
        ({"level": 95}, "such as 0.95"),
        ({"alpha": 0.05}, "interval, level"),
        ({"weights": 2}, "only to interval='prediction'"),
        ({"interval": "prediction", "weights": -1}, "negative"),
        ({"interval": "prediction", "weights": 0}, "weight is 0"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols("y ~ x", DATA).predict(NEW, **options)


@pytest.mark.parametrize("cov", ["classical", "HC3"])
@pytest.mark.parametrize(
    ("right", "x", "interval"),
    [("x + I(x^2)", 1e200, None), ("x", 1e307, None), ("x", 1e200, "confidence")],
)
def test_a_prediction_that_overflows_is_refused(cov, right, x, interval):
    fit = lr.ols(f"y ~ {right}", DATA.assign(y=1e6 * DATA.y), cov=cov)
    with pytest.raises(lr.DataError, match="too large for float64 at row 2"):
        fit.predict({"x": [2, None, x]}, interval)


def test_an_interval_that_overflows_is_refused():
    fit = lr.ols("y ~ x", {"x": [1, 2, 3, 4], "y": 1e200 * np.array([1, 2, 2, 1])})
    with pytest.raises(lr.DataError, match="The interval is too large for float64 at row 0"):
        fit.predict({"x": 1e110}, "confidence")


@pytest.mark.parametrize("level", [10**400, -(10**400)], ids=["huge", "negative"])
def test_a_level_beyond_float64_is_an_invalid_option(level):
    with pytest.raises(lr.OptionError, match="Give a fraction"):
        lr.ols("y ~ x", DATA).predict(NEW, "confidence", level)


def test_renaming_the_labels_of_one_table_leaves_the_next_alone():
    fit = lr.ols("y ~ x", DATA)
    for make in (fit.tidy, fit.conf_int, lambda: fit.predict(interval="confidence")):
        table = make()
        table.index.name = table.columns.name = "mine"
        assert make().index.name is make().columns.name is DATA.index.name is None


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("gap", [False, True])
def test_a_long_array_predicts_as_its_frame_does_and_is_left_alone(order, gap):
    rng = np.random.default_rng(15)
    X, new = rng.normal(size=(500, 6)), np.array(rng.normal(size=(200_000, 6)), order=order)
    fit = lr.ols(X, X.sum(axis=1) + rng.normal(size=500))
    new[150_000, 2] = np.nan if gap else 0
    new.flags.writeable = False
    result = fit.predict(new, "prediction")
    frame = pd.DataFrame(new, columns=fit.terms)
    pd.testing.assert_frame_equal(result, fit.predict(frame, "prediction"), check_exact=True)
    assert_allclose(fit.predict(new), fit.coef.iloc[0] + new @ fit.coef.iloc[1:], atol=1e-12)
    outside = ((new < X.min(axis=0)) | (new > X.max(axis=0))).any(axis=1)
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(X.T))).T
    own, others = (np.square((each - X.mean(axis=0)) @ whitening).sum(axis=1) for each in (X, new))
    outside |= others > own.max()
    assert (result["extrapolated"] == outside & result["fit"].notna()).all()
    assert not any(np.shares_memory(new, column.to_numpy()) for _, column in result.items())

"""Weights that are an expression act as its values do, and follow the fit to new rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, stats

import linreg as lr

RANDOM = np.random.default_rng(0)
X = np.tile([1.0, 2, 5, 10, 20, 50], 6)
DATA = pd.DataFrame(
    {"x": X, "y": 1 + X * RANDOM.normal(2, 0.1, 36), "g": np.repeat(["a", "b"], 18)}
)
DATA["z"], DATA["sd"] = X + RANDOM.normal(size=36), RANDOM.uniform(1, 2, 36)
NEW, RULE = pd.DataFrame({"x": [3, np.nan, 40], "g": "a", "z": 3, "sd": [1, 2, 3]}), "1 / x^2"


def fitted(weights=RULE):
    return lr.ols("y ~ x", DATA, weights=weights)


def band(fit, **options):
    return fit.predict(NEW, interval="prediction", **options)[["lower", "upper"]]


ROUTES = {
    "ols": fitted,
    "arrays": lambda w: lr.ols(DATA[["x"]], DATA.y, weights=w),
    "absorbed": lambda w: lr.ols("y ~ x | g", DATA, weights=w),
    "rlm": lambda w: lr.rlm("y ~ x", DATA, weights=w),
    "gls": lambda w: lr.gls("y ~ x", DATA, weights=w),
    "iv": lambda w: lr.iv("y ~ 1 | x ~ z", DATA, weights=w),
    "segmented": lambda w: lr.segmented("y ~ x", DATA, on="x", weights=w),
    "group": lambda w: lr.ols_by("y ~ x", DATA, by="g", weights=w)["a"],
    "of a fit": lambda w: lr.rlm(fitted(w)),
    "reweighted": lambda w: fitted(None).update(weights=w),
    "new terms": lambda w: fitted(w).update(". ~ . + g", data=DATA[["g"]]),
    "cov": lambda w: fitted(w).with_cov("HC1"),
    "selected": lambda w: lr.stepwise(lr.ols("y ~ x + z", DATA, weights=w)).best,
    "pickle": lambda w: pickle.loads(pickle.dumps(fitted(w))),
    "json": lambda w: lr.from_json(fitted(w).to_json()),
}


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_every_route_remembers_the_expression(route):
    assert_allclose(band(route(RULE)), band(route(1 / X**2), weights=1 / NEW.x**2))


def test_a_stream_and_a_saved_fit_take_it_to_new_data():
    streamed = lr.ols_stream("y ~ x", [DATA[:20], DATA[20:]], weights="1 / (sd * x)")
    assert_allclose(band(streamed), band(fitted("1 / (sd * x)")))
    again = lr.from_json(streamed.to_json()).update(data=DATA[:20])
    assert_allclose(band(again), band(lr.ols("y ~ x", DATA[:20], weights="1 / (sd * x)")))


def test_it_validates_and_is_penalised_as_its_values_are():
    a, b = fitted(), fitted(1 / X**2)
    assert_allclose(lr.cross_validate(a, 4).metrics, lr.cross_validate(b, 4).metrics)
    for function in (lr.quantreg, lr.ridge):
        assert_allclose(function("y ~ x", DATA, weights=RULE).coef, function(b).coef)


@pytest.mark.filterwarnings("ignore::linreg.PredictionWarning")
def test_an_update_keeps_replaces_or_drops_it():
    assert_allclose(band(fitted().update("y ~ 1")), band(lr.ols("y ~ 1", DATA, weights=RULE)))
    assert_allclose(
        band(fitted().update(weights="1 / sd", data=DATA[["sd"]])), band(fitted("1 / sd"))
    )
    assert_allclose(band(fitted("1 / sd").update(center=True)), band(fitted("1 / sd")))
    assert_allclose(band(fitted().update(weights=None)), band(fitted(None)))
    with pytest.raises(lr.OptionError, match="needs the weights"):
        band(fitted().update(weights=X))


def test_a_column_of_that_name_wins():
    fit = lr.ols("y ~ x", DATA.assign(**{RULE: DATA.sd}), weights=RULE)
    assert_allclose(fit.coef, fitted("sd").coef)


def test_the_response_counts_as_its_expected_value():
    fit = fitted("1 / y^2")
    assert_allclose(band(fit), band(fit, weights=fit.predict(NEW) ** -2))


def test_a_column_outside_the_model_comes_from_the_new_data():
    fit = lr.ols("y ~ x", DATA.assign(pi=DATA.sd), weights="1 / pi")
    with pytest.raises(lr.OptionError, match="'pi' is not known for the new rows"):
        band(fit)
    with pytest.raises(lr.OptionError, match="'pi' is not known for the new rows"):
        fit.inverse_predict(10)


@pytest.mark.parametrize(("weights", "count"), [(None, 1), ("3 / x^2", 3)])
def test_a_calibration_takes_the_weight_at_each_unknown_x(weights, count):
    fit = fitted()
    b, V = (
        fit.coef.to_numpy(),
        fit.sigma**2 * np.linalg.inv(np.c_[1 / X, X**0].T @ np.c_[1 / X, X**0]),
    )

    def excess(x, y):
        variance = [1, x] @ V @ [1, x] + (fit.sigma * x) ** 2 / count
        return (y - b @ [1, x]) ** 2 - stats.t.ppf(0.975, 34) ** 2 * variance

    for y, found in zip(
        [3, 80], fit.inverse_predict([3, 80], weights=weights).itertuples(), strict=True
    ):
        x = (y - b[0]) / b[1]
        limits = [optimize.brentq(excess, x, end, (y,), xtol=1e-14) for end in (0, 999)]
        assert_allclose([found.estimate, found.lower, found.upper], [x, *limits], rtol=1e-10)


def test_the_curve_has_the_prediction_band():
    fit = fitted()
    bands = fit.plot.curve(ax=Figure().subplots())
    x, y = np.concatenate([each.get_xydata() for each in bands.lines]).T
    upper = fit.predict(50, interval="prediction").upper[0]
    assert y[x == 50].max() == pytest.approx(upper)


def test_where_there_is_no_weight_there_is_no_interval():
    fit = fitted("1 / x")
    with pytest.warns(lr.PredictionWarning, match="1 / x is negative or undefined"):
        found = fit.inverse_predict([0, fit.coef.iloc[0] + 1e-3])
    assert found.estimate[0] < 0
    assert found.lower.tolist() == pytest.approx([np.nan, 0], nan_ok=True)
    with pytest.warns(lr.PredictionWarning, match="negative or undefined"):
        assert fit.predict(-1, interval="prediction").lower.isna().all()


def test_a_missing_value_drops_the_row():
    with pytest.warns(lr.DataWarning, match="Dropped 1 of"):
        lr.ols("y ~ x", DATA.assign(sd=DATA.sd.shift()), weights="1 + (sd > 1.5)")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("1 / (x - 1)", "is inf at row 0, where x = 1"),
        ("1.5 - x", "is -0.5 at row 1"),
        ("1 / xx", "no column 'xx'"),
        ("my weights", "no column 'my weights'"),
        ("1 / mean(x)", "its row alone"),
        ("open('file')", "open"),
        ("1 / g", "'g' must hold numbers"),
        ("y ~ x", "Write arithmetic"),
    ],
)
def test_a_wrong_expression_is_refused_with_the_cause(weights, message):
    with pytest.raises(lr.DataError, match=message):
        fitted(weights)


def test_lack_of_fit_has_its_weighted_sums_of_squares():
    fit, cells = fitted(), lr.ols("y ~ C(x)", DATA, weights=RULE)
    whole, pure = (each.sigma**2 * each.df_resid for each in (fit, cells))
    table = fit.diagnostics.lack_of_fit().table
    assert_allclose(table[["df", "sum_sq"]], [[4, whole - pure], [30, pure], [34, whole]])
